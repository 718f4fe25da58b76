// Walks the pairs of access families, and builds the question for each.
#include "Sync/Prover/RaceChecker.h"

#include "Model/Assumptions.h"
#include "Semantics/PrimitiveKinds.h"
#include "Sync/Prover/Aliases.h"
#include "Sync/Prover/Concretize.h"
#include "Sync/Prover/Digits.h"
#include "Sync/Prover/Locks.h"
#include "Sync/Prover/Pitches.h"
#include "Sync/Prover/RaceReasons.h"
#include "Sync/Prover/SimplerQuestions.h"

#include <numeric>

namespace kopt {
namespace {

using Answer = Solver::Answer;

class RaceChecker {
public:
  RaceChecker(Prover &prover, const BarrierOrder &barriers,
              const RaceOptions &options, const Settled &settled,
              PotentialFaultSink sink)
      : prover(prover), model(prover.model), pool(prover.pool),
        barriers(barriers), options(options), settled(settled), sink(sink),
        byObject(groupByObject(model)), flagOrder(prover, barriers),
        locks(prover, flagOrder), pitches(prover) {
    unsigned interval = 0;
    for (const Event &event : model.events) {
      interval += event.kind != Primitive::Access ||
                  (event.has(IsAtomic) && prover.hasSignals());
      intervals.push_back(interval);
    }
  }

  /// This and the other checks return false to stop the search.
  bool check() {
    // An address that is not resolved may be a shared one.
    if (options.isGlobal != true &&
        !checkUnresolvedAddresses(
            prover, barriers, byObject, options.listsAll,
            [&](const Event &a, const Event &b) {
              return (isSettled(a) && isSettled(b)) || settled.hasPair(a, b);
            },
            sink))
      return false;
    if (mayArgumentsAlias() && options.isGlobal != false &&
        !checkAliasedArguments(prover, barriers, byObject, sink))
      return false;
    // A repair can order different blocks only through flags or a wide barrier,
    // so without those it has no use for a list of their races.
    bool hasOtherBlocks =
        !model.blockVariables.empty() &&
        (!options.listsAll || options.listsOtherBlocks || ordersBlocks());
    for (const auto &[object, accesses] : byObject) {
      if (!object->isWritten ||
          options.isGlobal == (object->space != Space::Global))
        continue;
      relyOn(prover.model, Assumption::NoOverflow);
      relyOn(prover.model, Assumption::InBounds);
      if (mixesAtomicSizes(accesses))
        relyOn(prover.model, Assumption::MixedAtomicsAreAtomic);
      for (bool isOneBlock : {true, false})
        if ((isOneBlock ||
             (hasOtherBlocks && object->space != Space::Shared)) &&
            !forEachPair(accesses, isOneBlock, [&](Family a, Family b) {
              return checkFamilies(a, b, isOneBlock);
            }))
          return false;
    }
    return true;
  }

  size_t countShared() {
    size_t count = 0;
    for (const auto &[object, accesses] : byObject)
      if (object->space == Space::Shared)
        forEachPair(accesses, /*isOneBlock=*/true,
                    [&](Family, Family) { return ++count < 1000; });
    return count;
  }

  RaceCounts counts;

private:
  /// PTX makes two atomics atomic to each other only on exactly the same bytes.
  static bool mixesAtomicSizes(Family accesses) {
    llvm::SmallDenseSet<Term> sizes;
    for (const Event *access : accesses)
      if (access->has(IsAtomic))
        sizes.insert(access->bytes());
    return sizes.size() > 1;
  }

  bool ordersBlocks() const {
    return prover.hasSignals() || barriers.hasWideBarrier();
  }

  bool isSettled(const Event &event) const {
    return event.position < settled.accesses.size() &&
           settled.accesses[event.position] &&
           !(options.ordersAtomics && event.has(IsAtomic));
  }

  /// Whether a write to one global array must be checked against another.
  bool mayArgumentsAlias() {
    auto globals = llvm::make_filter_range(
        llvm::make_first_range(byObject),
        [](const MemoryObject *each) { return each->space == Space::Global; });
    return llvm::hasNItemsOrMore(globals, 2) &&
           llvm::any_of(
               globals,
               [](const MemoryObject *each) { return each->isWritten; }) &&
           !assume(prover.model, Assumption::ArgumentsDoNotAlias);
  }

  /// Whether the kinds of two accesses allow a race at all.
  bool mayConflict(const Event &a, const Event &b, bool isOneBlock) const {
    bool areMutuallyAtomic =
        (a.flags & b.flags & IsAtomic) && !options.ordersAtomics &&
        includes(narrower(a.scope, b.scope),
                 isOneBlock ? Scope::Block : Scope::Device);
    return ((a.flags | b.flags) & Writes) && !areMutuallyAtomic &&
           !(isSettled(a) && isSettled(b));
  }

  /// Visits the pairs of families that need a question to the solver.
  bool forEachPair(Family accesses, bool isOneBlock,
                   llvm::function_ref<bool(Family, Family)> visit) {
    bool needsOrder = isOneBlock || ordersBlocks();
    auto families = groupIntoFamilies(accesses, [&](const Event &event) {
      return 2 * (needsOrder ? intervals[event.position] : 0) +
             isSettled(event);
    });
    for (auto [index, earlier] : llvm::enumerate(families))
      for (Family later : llvm::drop_begin(families, index)) {
        if (!mayConflict(*earlier.front(), *later.front(), isOneBlock))
          continue;
        prover.budget.spend(1);
        if (isOneBlock && areAlwaysSeparated(earlier, later))
          ++counts.separatedByBarriers;
        else if (!visit(earlier, later))
          return false;
      }
    return true;
  }

  bool areOrderedByRun(Family a, Family b) const {
    return llvm::all_of(a, [&](const Event *x) {
      return llvm::all_of(
          b, [&](const Event *y) { return settled.hasPair(*x, *y); });
    });
  }

  bool areAlwaysSeparated(Family a, Family b) const {
    return llvm::all_of(a,
                        [&](const Event *x) {
                          return barriers.alwaysSeparates(*x, *b[0]);
                        }) &&
           llvm::all_of(b, [&](const Event *y) {
             return barriers.alwaysSeparates(*a[0], *y);
           });
  }

  /// Before sm_70 a warp runs one instruction at a time, so program order holds
  /// between its lanes. The two sides of a branch still run in no fixed order.
  Term isInLockstep(const EventInstance &a, const EventInstance &b) const {
    Term first = a.event.guard, second = b.event.guard;
    if (!prover.isLockstep || ((a.event.flags | b.event.flags) & IsNonCoherent))
      return pool.number(0);
    if (!plainlyImplies(first, second) && !plainlyImplies(second, first) &&
        prover.canHold(first & second) != Answer::Maybe)
      return pool.number(0);
    return prover.isSameWarp(a.thread, b.thread) &
           (prover.precedes(a, b) | prover.precedes(b, a));
  }

  /// The condition that two summaries race, and the parts that it is made of.
  struct Question {
    Term race, bothRun, unordered;
    /// The first offset minus the second.
    Term difference;
    /// The condition that they are accesses of different agents.
    Term areTwo;
    /// The values of `difference` at which they overlap, if their sizes are
    /// constants, and those of them that aligned addresses can have.
    std::optional<Interval> window, alignedWindow;
  };

  /// Nothing if the bytes plainly cannot overlap.
  std::optional<Question> buildQuestion(const EventInstance &a,
                                        const EventInstance &b, Family first,
                                        Family second, Term constraint,
                                        bool isOneBlock) const {
    const Event &x = a.event, &y = b.event;
    const SymbolicThread &other = b.thread;
    bool isSingle = first.size() == 1 && second.size() == 1;
    // Members of an asynchronous family can race with each other in one thread,
    // and each has its own wait, so their summary gets no credit for either.
    // Non-coherent reads race within a thread too.
    bool isAsyncFamily =
        !isSingle && ((x.flags | y.flags) & (InAnyQueue | IsNonCoherent));
    Term difference = x.offset - other(y.offset);
    Term overlaps = less(difference, other(y.bytes())) &
                    less(difference * -1, x.bytes()) & ~less(x.bytes(), 1) &
                    ~less(other(y.bytes()), 1);
    if (overlaps.isFalse())
      return std::nullopt;
    Term bothRun = a.runs() & b.runs() & constraint;
    Term areTwo =
        (isAsyncFamily && isOneBlock &&
                 !(first.data() == second.data() && haveDisjointBytes(first))
             ? pool.number(1)
             : areDifferentAgents(prover, x, y, other, isOneBlock));
    Term race =
        bothRun & overlaps & isInBounds(x) & other(isInBounds(y)) & areTwo;
    // Two stores of the same value to the same bytes are no fault.
    if (isSingle && !((x.flags | y.flags) & Reads))
      race =
          race & ~(equal(difference, 0) & equal(x.bytes(), other(y.bytes())) &
                   equal(x.value(), other(y.value())));
    // No barrier lies between the members of a family, so the position of the
    // first stands for all of them.
    Term unordered = pool.number(1);
    if ((isOneBlock || barriers.hasWideBarrier()) && !isAsyncFamily)
      unordered = ~barriers.isOrdered(a, b) & ~barriers.isOrdered(b, a);
    if (isOneBlock && isSingle)
      unordered = unordered & ~isInLockstep(a, b);
    Question question{race & unordered, bothRun, unordered, difference, areTwo};
    if (x.bytes().constant() && y.bytes().constant()) {
      Interval window{1 - x.bytes()->value, y.bytes()->value - 1};
      int64_t unit = std::min(alignmentOf(first), alignmentOf(second));
      question.window = window;
      question.alignedWindow = {window.low / unit * unit,
                                window.high / unit * unit};
    }
    return question;
  }

  /// Whether the digits of the two addresses refute the race, given `sameRow`.
  /// `digits` gets what they show in any case.
  bool isRefutedByDigits(const Question &question, Term sameRow,
                         DigitEquations &digits) {
    digits = {pool.number(1)};
    if (!question.window)
      return false;
    // With constant radices, only a few questions are hard for the solver.
    if (!hasDigits(question.difference))
      if (Answer answer = prover.budget.withPart(
              /*divisor=*/256,
              [&] {
                return question.difference.dependsOn(OnBlock)
                           ? prover.canHold(question.race, question.difference,
                                            /*isQuick=*/true)
                           : Answer::Maybe;
              });
          answer != Answer::GaveUp)
        return answer == Answer::No;
    digits = splitIntoDigits(prover, question.bothRun, question.difference,
                             *question.alignedWindow, sameRow);
    // Alignment adds nothing where the index steps by whole vectors anyway.
    Linear steps(question.difference);
    int64_t unit = std::gcd(steps.content(), steps.constant);
    if (-question.window->low / unit != -question.alignedWindow->low / unit ||
        question.window->high / unit != question.alignedWindow->high / unit)
      relyOn(prover.model, Assumption::AccessesAreAligned);
    return prover.canHold(question.bothRun & question.unordered &
                              question.areTwo & digits.condition,
                          digits.differences, /*isQuick=*/true) == Answer::No;
  }

  /// Tries the ways to refute a question, the cheapest first. If it fails,
  /// `race.condition` has all that is known of the race.
  Answer refute(const EventInstance &a, const EventInstance &b,
                const Question &question, PotentialFault &race, bool isSingle) {
    Term difference = question.difference;
    Term sameRow = isSingle ? isInSameRow(difference) : pool.number(1);
    Term meet = question.bothRun & question.unordered;
    auto plainlyHolds = [&](Term condition) {
      return !prover.hasSignals() &&
             prover.budget.withPart(/*divisor=*/128, [&] {
               return holdsForSmallArguments(prover, condition, difference);
             });
    };
    bool canMeet = plainlyHolds(race.condition);
    if (canMeet && (sameRow.isTrue() || plainlyHolds(race.condition & sameRow)))
      return Answer::Maybe;
    DigitEquations digits{pool.number(1)};
    if (!canMeet &&
        (isRefutedByDigits(question, /*sameRow=*/pool.number(1), digits) ||
         (race.other == &prover.sameBlockThread
              ? isRefutedInSameIteration(prover, a, b, meet, race.condition,
                                         difference)
              : isRefutedOnFlatGrid(prover, a, b, race.condition, difference))))
      return Answer::No;
    // A family can still be halved, and a pitch assumed, so neither gets the
    // solver's full effort at once.
    bool isQuick = !isSingle || !sameRow.isTrue();
    race.condition = race.condition & digits.condition;
    auto ask = [&](bool isQuick) {
      return canMeet ? Answer::Maybe
                     : prover.canHold(race.condition, difference, isQuick);
    };
    Answer answer = ask(isQuick);
    if (isSingle && isQuick && answer != Answer::No) {
      auto isRefutedInRow = [&] {
        return isRefutedByDigits(question, sameRow, digits) ||
               prover.canHold(race.condition & sameRow, difference) ==
                   Answer::No;
      };
      if (!model.isStrict &&
          pitches.refutes(race, question.bothRun, sameRow, isRefutedInRow))
        return Answer::No;
      answer = ask(/*isQuick=*/false);
    }
    if (answer == Answer::No || !prover.hasSignals())
      return answer;
    if (Term isLocked = locks.exclude(a, b); !isLocked.isFalse()) {
      race.condition = race.condition & ~isLocked;
      if (prover.canHold(race.condition, difference) == Answer::No)
        return Answer::No;
    }
    race.condition = race.condition & flagOrder.ifUnordered(a, b) &
                     flagOrder.ifUnordered(b, a);
    answer = prover.canHold(race.condition, difference);
    if (answer == Answer::No)
      relyOn(prover.model, Assumption::FlagStartsAtInitialValue);
    return answer;
  }

  bool checkFamilies(Family first, Family second, bool isOneBlock) {
    if (prover.budget.isSpent())
      return false;
    if (isOneBlock && areOrderedByRun(first, second))
      return true;
    auto refuted = [&] {
      ++counts.refutedBySolver;
      return true;
    };
    const SymbolicThread &other =
        isOneBlock ? prover.sameBlockThread : prover.otherBlockThread;
    if (pitches.separatesCopies(first, second, isOneBlock))
      return refuted();
    bool isSingle = first.size() == 1 && second.size() == 1;
    Term constraint = pool.number(1);
    Event x = summarize(first, constraint), y = summarize(second, constraint);
    EventInstance a{x, prover.self}, b{y, other};
    std::optional<Question> question =
        buildQuestion(a, b, first, second, constraint, isOneBlock);
    if (!question)
      return refuted();
    PotentialFault race{
        PotentialFault::Kind::Race, first[0], second[0], question->race,
        {question->difference},     &other};
    Answer answer = refute(a, b, *question, race, isSingle);
    if (answer == Answer::No)
      return refuted();
    if (isSingle) {
      if (!options.listsAll) {
        explainRace(prover, race, question->bothRun, answer);
        raised.insert(causeOf(*first[0], *second[0], isOneBlock));
      }
      return sink(race);
    }
    // If the first members need a pitch assumed, that may settle all the rest.
    if (!pitches.isAssumedFor(x.object, isOneBlock) &&
        !isInSameRow(first[0]->offset - other(second[0]->offset)).isTrue()) {
      if (!checkFamilies(first.take_front(), second.take_front(), isOneBlock))
        return false;
      if (pitches.separatesCopies(first, second, isOneBlock))
        return refuted();
    }
    return checkHalves(first, second, isOneBlock);
  }

  bool checkHalves(Family first, Family second, bool isOneBlock) {
    bool isOneFamily =
        first.data() == second.data() && first.size() == second.size();
    bool splitsFirst = first.size() >= second.size();
    Family whole = splitsFirst ? first : second,
           rest = splitsFirst ? second : first;
    assert(whole.size() > 1 && "a single pair is never halved");
    Family low = whole.take_front(whole.size() / 2),
           high = whole.drop_front(low.size());
    SmallVector<std::pair<Family, Family>> pairs{{low, rest}, {high, rest}};
    if (isOneFamily)
      pairs = {{low, low}, {low, high}, {high, high}};
    for (auto [a, b] : pairs) {
      if (!splitsFirst)
        std::swap(a, b);
      // The launch is already unproved, and more pairs would only repeat why.
      if (!raised.contains(causeOf(*a[0], *b[0], isOneBlock)) &&
          !checkFamilies(a, b, isOneBlock))
        return false;
    }
    return true;
  }

  /// Races have one cause if they are of one kind, on one object, and between
  /// the same two intervals.
  using Cause = std::tuple<const MemoryObject *, unsigned, unsigned, unsigned>;
  Cause causeOf(const Event &a, const Event &b, bool isOneBlock) const {
    auto [low, high] =
        std::minmax(intervals[a.position], intervals[b.position]);
    return {a.object, low, high, 2 * (a.flags & b.flags & Writes) + isOneBlock};
  }

  Prover &prover;
  const SyncModel &model;
  TermPool &pool;
  const BarrierOrder &barriers;
  const RaceOptions &options;
  const Settled &settled;
  PotentialFaultSink sink;
  const AccessesByObject byObject;
  FlagOrder flagOrder;
  Locks locks;
  PitchAssumption pitches;
  /// For each event, the number of synchronising events up to it. Accesses with
  /// the same number have none between them.
  std::vector<unsigned> intervals;
  std::set<Cause> raised;
};

} // namespace

RaceCounts checkRaces(Prover &prover, const BarrierOrder &barriers,
                      const RaceOptions &options, const Settled &settled,
                      PotentialFaultSink sink) {
  RaceChecker checker(prover, barriers, options, settled, sink);
  checker.check();
  return checker.counts;
}

size_t countSharedPairs(Prover &prover, const BarrierOrder &barriers,
                        const RaceOptions &options) {
  return RaceChecker(prover, barriers, options, Settled(), nullptr)
      .countShared();
}

} // namespace kopt
