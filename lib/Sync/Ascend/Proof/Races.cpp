#include "Sync/Ascend/Proof/Races.h"

#include "Model/Assumptions.h"
#include "Sync/Ascend/Spelling.h"
#include "Sync/Prover/ArgumentDependence.h"
#include "Sync/Prover/CallersPitches.h"
#include "Sync/Prover/Rows.h"

namespace kopt::pipes {
namespace {

using Answer = Solver::Answer;

/// One of the two accesses of a pair, in some iteration of some core.
struct Side {
  const Access &access;
  const SymbolicThread &core;
  /// In the variables of `core`.
  Term offset;
};

struct Overlap {
  /// That both accesses run, and that they also share a byte.
  Term bothRun, condition;
  /// The distance between their starts.
  Term difference;
  /// That they overlap even if each size that depends on the inputs is 1.
  Term isCertain;
  /// The two parts of `bothRun`: the kernel's tests, and what is assumed of the
  /// signs of its inputs.
  Term ownGuards, signs;
  std::array<Term, 2> starts, sizes;
};

/// The length of an access without the cases in which it has overflowed. A
/// negative count would be gigabytes, which is out of bounds on chip. Appends
/// to `conditions` what that takes for granted.
Term withoutOverflow(Term bytes, Terms &conditions) {
  constexpr int64_t wordValues = int64_t(1) << 32;
  Substitution plain;
  forEachPart(bytes, /*dependence=*/0, [&](Term part) {
    if (part.is(Term::Kind::Mod) &&
        part->operands[1].constant() == wordValues) {
      // A larger value is cut to its low word, which is no longer than it.
      conditions.push_back(~less(part->operands[0], 0));
      plain.set(part, part->operands[0]);
    }
  });
  bytes = plain(bytes);
  for (auto [isNegative, factor] : Linear(bytes).parts)
    if (isNegative.isTruthValue() && factor > INT32_MAX) {
      conditions.push_back(~isNegative);
      bytes = bytes - isNegative * factor;
    }
  return bytes;
}

class RaceFinder {
public:
  RaceFinder(LiftedKernel &lifted, const DataflowResult &dataflow,
             CrossCoreOrder &crossCore,
             std::vector<PotentialPipeFault> &potentialFaults)
      : lifted(lifted), prover(lifted.prover), pool(lifted.pool),
        dataflow(dataflow), crossCore(crossCore),
        potentialFaults(potentialFaults) {}

  void find() {
    // A race between two pipes says more about the cause than one within a
    // pipe, so those come first.
    for (bool isOnePipe : {false, true})
      for (const UnorderedPair &pair : dataflow.unorderedPairs)
        if ((pair.earlier->pipe == pair.later->pipe) == isOnePipe &&
            !prover.budget.isSpent())
          checkInCore(pair);
    if (lifted.skipsGlobalRaces || lifted.skipsCoreRaces)
      return;
    for (auto [index, a] : llvm::enumerate(lifted.accesses))
      for (const Access &b : llvm::drop_begin(lifted.accesses, index))
        if (a.isGlobal() && b.isGlobal() && (a.writes() || b.writes()) &&
            (a.event->object == b.event->object || lifted.isStrict) &&
            canRun(a) && canRun(b) && !prover.budget.isSpent())
          checkBetweenCores(a, b);
  }

private:
  bool canRun(const Access &access) const {
    return dataflow.atomicModes.contains(&access);
  }

  Overlap overlapOf(const Side &a, const Side &b) const {
    Terms runs, slots, starts, sizes, least;
    for (auto [side, anyRow] : llvm::zip(std::array{&a, &b}, lifted.rowOf)) {
      const Access &access = side->access;
      const SymbolicThread &core = side->core;
      Term row = access.rows.isTrue() ? pool.number(0) : anyRow;
      auto [slot, start] = access.isGlobal()
                               ? std::pair(pool.number(0), side->offset)
                               : lifted.splitOffset(side->offset);
      start = start + row * core(access.stride);
      Term bytes = isMatmul(access.pipe)
                       ? core(access.bytes)
                       : withoutOverflow(core(access.bytes), runs);
      runs.append({core(access.event->guard), less(row, core(access.rows)),
                   ~less(bytes, 1)});
      // Accesses are assumed to stay within their buffer.
      if (!access.isGlobal() && lifted.bufferOf(*access.event).count > 0)
        runs.push_back(within(start, 0, slotUnit / 2) &
                       lessEqual(start + core(access.certainBytes),
                                 lifted.bufferOf(*access.event).bytes +
                                     (bufferAlignment - 1)));
      slots.push_back(slot);
      starts.push_back(start);
      sizes.push_back(bytes);
      least.push_back(sizes.back().dependsOn(OnArgument | OnData)
                          ? pool.number(1)
                          : sizes.back());
    }
    Term difference = starts[0] - starts[1], guards = allOf(pool, runs),
         signs = lifted.signsOfInputsIn({difference, sizes[0], sizes[1]});
    signs = a.core(signs) & b.core(signs);
    Term bothRun = guards & signs, zero = pool.number(0);
    // Only a strict proof compares two objects, which may then overlap
    // anywhere.
    if (a.access.event->object != b.access.event->object)
      return {bothRun, bothRun, zero,         pool.number(1),
              guards,  signs,   {zero, zero}, {sizes[0], sizes[1]}};
    auto meet = [&](ArrayRef<Term> bytes) {
      return less(difference, bytes[1]) & less(difference * -1, bytes[0]);
    };
    return {bothRun,
            bothRun & equal(slots[0], slots[1]) & meet(sizes),
            difference,
            meet(least),
            guards,
            signs,
            {starts[0], starts[1]},
            {sizes[0], sizes[1]}};
  }

  bool isPossible(Term condition, const Overlap &overlap) {
    if (lifted.possible.contains(condition))
      return true;
    if (prover.canHold(condition, overlap.difference) == Answer::No)
      return false;
    if (!prover.budget.isSpent())
      lifted.possible.insert(condition);
    return true;
  }

  /// What comparing the rows shows of a race.
  struct RowVerdict {
    bool isRefuted = true;
    /// If not, the part of the race that is left.
    Term race;
    /// Either holds only if these are wide.
    Terms widePitches;
  };

  RowVerdict compareAllRows(Term race, const Overlap &overlap) {
    constexpr size_t mostPitchesTried = 4;
    RowVerdict verdict;
    SmallVector<RowQuestion> cases =
        splitIntoCases({overlap.ownGuards, race, overlap.signs, overlap.starts,
                        overlap.sizes, mostPitchesTried});
    for (const RowQuestion &each : cases) {
      if (cases.size() > 1 &&
          prover.canHold(each.race, each.difference()) == Answer::No)
        continue;
      if (isInSameRow(each.difference()).isTrue())
        return {false, race};
      RowQuestion question = settleChoices(prover, each);
      SameRows rows = compareRows(prover, question);
      if (rows.condition.isTrue() ||
          prover.canHold(question.race & rows.condition) != Answer::No)
        return cases.size() > 1
                   ? RowVerdict{false, race}
                   : RowVerdict{false, race & rows.condition, rows.widePitches};
      verdict.widePitches.append(rows.widePitches);
    }
    return verdict;
  }

  /// What is left of `race` if the addresses are compared row by row. That may
  /// take the assumption about pitches, if they are unconstrained or if
  /// `mayAssume` agrees.
  std::optional<Term> narrowByRows(Term race, const Overlap &overlap,
                                   llvm::function_ref<bool()> mayAssume) {
    RowVerdict verdict = compareAllRows(race, overlap);
    if (verdict.widePitches.empty())
      return verdict.isRefuted ? std::nullopt : std::optional(race);
    bool areUnconstrained = llvm::all_of(verdict.widePitches, [&](Term pitch) {
      return isUnconstrainedPitch(lifted.model, pitch, overlap.ownGuards);
    });
    if (lifted.isStrict ||
        !(areUnconstrained || (verdict.isRefuted && mayAssume())) ||
        !assume(prover.model, Assumption::PitchCoversRow))
      return race;
    if (areUnconstrained)
      lifted.widePitches.insert_range(verdict.widePitches);
    return verdict.isRefuted ? std::nullopt : std::optional(verdict.race);
  }

  /// Whether the two accesses may overlap under `context`, other than through
  /// rows that a small pitch makes overlap.
  bool mayMeet(Term context, const Overlap &overlap) {
    Term meet = overlap.condition & context;
    return isPossible(meet, overlap) &&
           narrowByRows(meet, overlap, [] { return true; });
  }

  /// For a race that the solver could not refute, decides whether a replay may
  /// confirm it. `context` is the path, or that the cores differ. Nothing if
  /// comparing rows rules the race out after all.
  std::optional<PotentialPipeFault> judge(StringRef id, const Side &a,
                                          const Side &b, const Overlap &overlap,
                                          Term race, Term context) {
    const Event &first = *a.access.event, &second = *b.access.event;
    std::string name = lifted.nameOf(*first.object);
    Term sizes = overlap.sizes[0] + overlap.sizes[1];
    auto dependsOnInputs = [&] {
      return dependsOnArguments(prover, overlap.bothRun & context,
                                {PotentialFault::Kind::Race,
                                 &first,
                                 &second,
                                 race,
                                 {overlap.difference, sizes}});
    };
    std::optional<Term> left = narrowByRows(race, overlap, dependsOnInputs);
    if (!left)
      return std::nullopt;
    race = *left;
    PotentialPipeFault potential{
        id, &first, &second, race,
        "accesses to " + name +
            " could not be told apart, though no replay shows a race"};
    bool isOpen = overlap.difference.dependsOn(OnArgument | OnData);
    potential.needsOrdinaryInputs = isOpen;
    // Whether it depends on loads that differ from core to core, or from
    // iteration to iteration, as in a scatter. A replay would have to invent
    // those.
    bool isScattered = false;
    forEachPart({overlap.difference, id == coreRace ? overlap.bothRun : sizes},
                OnData, [&](Term part) {
                  isScattered |=
                      part.is(Term::Kind::Apply) &&
                      (part->symbol->dependence & OnData) &&
                      part.dependsOn(id == coreRace ? OnVariables : OnCounter);
                });
    if (lifted.isStrict) {
      // Nothing is assumed, and nothing is replayed.
    } else if (first.object->isFamily && overlap.difference.dependsOn(OnData)) {
      // A replay would have to invent the addresses.
      potential.condition = {};
      potential.reason =
          "whether the tensors in a list overlap depends on values in memory";
    } else if (isScattered && isOpen) {
      potential.condition = {};
      potential.reason =
          "which part of " + name + " is accessed depends on values in memory";
    } else if (isOpen ? dependsOnInputs()
                      : !isPossible(race & overlap.isCertain, overlap)) {
      potential.condition = {};
      bool hasNames = race.dependsOn(OnArgument);
      potential.reason = "whether accesses meet in " + name + " depends on " +
                         (hasNames ? "the arguments" : "values in memory");
      if (hasNames)
        potential.remedy = "--assume with facts about " +
                           quoteInputsOf(lifted.model, race) +
                           " would settle it";
    } else if (isScattered && id == coreRace) {
      potential.condition = {};
      potential.reason =
          "whether cores meet in " + name + " depends on values in memory";
    } else if (id == pipeRace &&
               !isImplicitlyOrdered(a.access, b.access, lifted)) {
      potential.condition = {};
      potential.reason = "automatic synchronisation may not see an access in a "
                         "function that is not inline";
      potential.remedy = "declaring that function 'inline' would settle it";
    }
    return potential;
  }

  /// Records what `judge` makes of `race`. Returns false if it is ruled out.
  bool add(StringRef id, const Side &a, const Side &b, const Overlap &overlap,
           Term race, Term context, std::string detail = "") {
    std::tuple key(a.access.event, b.access.event, race,
                   unsigned(lifted.isStrict));
    auto known = lifted.judgedRaces.find(key);
    std::optional<PotentialPipeFault> potential =
        known != lifted.judgedRaces.end()
            ? known->second
            : judge(id, a, b, overlap, race, context);
    if (!prover.budget.isSpent())
      lifted.judgedRaces.try_emplace(key, potential);
    if (!potential)
      return false;
    potential->detail = std::move(detail);
    potentialFaults.push_back(std::move(*potential));
    return true;
  }

  /// `race`, and that synchronisation between cores does not order `a` before
  /// `b`, nor with `isEitherWay` `b` before `a`. Null if that is impossible.
  /// The cheaper questions are asked first.
  Term withCrossCoreOrder(Term race, const Overlap &overlap, const Side &a,
                          const Side &b, bool isEitherWay) {
    if (!isPossible(race, overlap))
      return {};
    Term unordered = race;
    for (bool seesAllCores : {false, true}) {
      if (crossCore.isEmpty())
        break;
      unordered = race & crossCore.isNotAfter(a.access, a.core, b.access,
                                              b.core, /*copy=*/0, seesAllCores);
      if (isEitherWay)
        unordered =
            unordered & crossCore.isNotAfter(b.access, b.core, a.access, a.core,
                                             /*copy=*/1, seesAllCores);
      if (!isPossible(unordered, overlap))
        return {};
    }
    return unordered;
  }

  /// An access that is paired with itself ran in another iteration of some
  /// loop. Paths that were merged no longer say so.
  Term areTwoRuns(const UnorderedPair &pair) const {
    if (pair.earlier != pair.later)
      return pool.number(1);
    Terms sameIterations;
    for (int loop : lifted.model.loopsAround(*pair.later->event)) {
      Term counter = lifted.model.loops[loop].counter;
      sameIterations.push_back(equal(counter, lifted.earlier(counter)));
    }
    return ~allOf(pool, sameIterations);
  }

  void checkInCore(const UnorderedPair &pair) {
    if (!lifted.isStrict && reported.contains({pair.earlier, pair.later}))
      return;
    Side a{*pair.earlier, lifted.earlier, pair.earlierOffset},
        b{*pair.later, prover.self, pair.laterOffset};
    Overlap overlap = overlapOf(a, b);
    if (overlap.condition.isFalse())
      return;
    for (const Ranges &ranges : pair.paths) {
      Term path = toTerm(ranges, pool) & areTwoRuns(pair);
      Term race = withCrossCoreOrder(overlap.condition & path, overlap, a, b,
                                     /*isEitherWay=*/false);
      if (race && add(pipeRace, a, b, overlap, race, path,
                      lifted.isStrict ? distancesIn(ranges) : "")) {
        reported.insert({pair.earlier, pair.later});
        if (!lifted.isStrict)
          return;
      }
    }
  }

  /// How many iterations apart the accesses are at least, in each loop. This
  /// goes into the potential fault's `detail`, so that removing a flag counts
  /// as harmful if it lets a pair that was already unordered come closer.
  std::string distancesIn(const Ranges &ranges) const {
    std::string text;
    for (const LoopModel &loop : lifted.model.loops)
      for (auto [form, range] : ranges)
        if (form == loop.counter - lifted.earlier(loop.counter))
          text += std::to_string(loop.begin) + ":" + std::to_string(range.low) +
                  " ";
    return text;
  }

  void checkBetweenCores(const Access &first, const Access &second) {
    const SymbolicThread &self = prover.self, &other = lifted.anyCore;
    Side a{first, self, first.event->offset},
        b{second, other, other(second.event->offset)};
    Overlap overlap = overlapOf(a, b);
    Term isAnother =
        ~(prover.isSameBlock(self, other) & prover.isSameThread(self, other));
    size_t before = potentialFaults.size();
    // Writes that are always atomic in the same way do not race.
    constexpr unsigned neverAtomic = 1;
    unsigned modes =
        dataflow.atomicModes.at(&first) | dataflow.atomicModes.at(&second);
    if (modes == neverAtomic || !llvm::has_single_bit(modes))
      if (Term race = withCrossCoreOrder(overlap.condition & isAnother, overlap,
                                         a, b, /*isEitherWay=*/true))
        add(coreRace, a, b, overlap, race, isAnother);

    // The scalar unit writes GM through a data cache, which other pipes and
    // cores do not read. Order alone does not make such a write visible.
    for (auto [writer, reader] :
         {std::pair(&first, &second), {&second, &first}})
      if (writer->pipe == Pipe::S && writer->writes() && !reader->writes() &&
          !lifted.isStrict && potentialFaults.size() == before &&
          mayMeet(reader->pipe == Pipe::S ? isAnother : pool.number(1),
                  overlap))
        potentialFaults.push_back(
            {"",
             writer->event,
             reader->event,
             {},
             "a scalar write to " + lifted.nameOf(*first.event->object) +
                 " that is read elsewhere passes through the data "
                 "cache, which is not modelled"});
  }

  LiftedKernel &lifted;
  Prover &prover;
  TermPool &pool;
  const DataflowResult &dataflow;
  CrossCoreOrder &crossCore;
  std::vector<PotentialPipeFault> &potentialFaults;
  std::set<std::pair<const Access *, const Access *>> reported;
};

} // namespace

void findRaces(LiftedKernel &lifted, const DataflowResult &dataflow,
               CrossCoreOrder &crossCore,
               std::vector<PotentialPipeFault> &potentialFaults) {
  RaceFinder(lifted, dataflow, crossCore, potentialFaults).find();
}

} // namespace kopt::pipes
