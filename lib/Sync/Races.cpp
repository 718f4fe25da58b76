// Pairs of accesses, for two symbolic threads. Accesses that differ only by a
// fixed offset are asked about as one family, which is halved only if it may
// race, so that the work grows with the kernel and not with its square.
#include "Prover.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Argument.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instruction.h"

namespace kopt {

using Answer = Solver::Answer;
using Family = ArrayRef<const Event *>;

static Term varyingPartOf(Term offset) {
  return Linear(offset)
      .filter([](Term part, int64_t) { return part.dependsOn(OnVariables); })
      .build(*offset->pool);
}

namespace {

class RaceChecker {
public:
  RaceChecker(Prover &prover, const llvm::BitVector &settled)
      : prover(prover), model(prover.model), pool(prover.pool),
        settled(settled) {
    unsigned slot = 0;
    for (const Event &event : model.events) {
      slot += event.kind != Primitive::Access ||
              (event.has(IsAtomic) && prover.hasSignals());
      slots.push_back(slot);
      if (event.kind == Primitive::Access && !event.guard.isFalse())
        byObject[event.object].push_back(&event);
    }
  }

  bool check(DoubtSink doubts) {
    sink = doubts;
    if (!checkUnnamed() || (prover.isStrict && !checkAliases()))
      return false;
    // A block's barriers matter to other blocks only through flags.
    bool hasOtherBlocks =
        !model.blockVariables.empty() &&
        (!prover.listsAll || prover.hasSignals() || prover.hasWideBarrier());
    for (auto &[object, accesses] : byObject) {
      if (!object->isWritten)
        continue;
      noteAssumptions(*object);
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
    for (auto &[object, accesses] : byObject)
      if (object->space == Space::Shared)
        forEachPair(accesses, /*isOneBlock=*/true,
                    [&](Family, Family) { return ++count < 1000; });
    return count;
  }

private:
  bool isSettled(const Event &event) const {
    return event.position < settled.size() && settled[event.position] &&
           !(prover.ordersAtomics && event.has(IsAtomic));
  }

  void noteAssumptions(const MemoryObject &object) {
    prover.assumptions.insert("index arithmetic does not overflow");
    prover.assumptions.insert("accesses are in bounds");
    if (object.space == Space::Global &&
        llvm::count_if(byObject, [](const auto &entry) {
          return entry.first->space == Space::Global;
        }) > 1)
      prover.assumptions.insert("pointer arguments do not alias");
  }

  static bool mayAlias(const MemoryObject &a, const MemoryObject &b) {
    auto isApart = [](const MemoryObject &object) {
      const auto *parameter =
          llvm::dyn_cast_or_null<llvm::Argument>(object.value);
      return object.space != Space::Global ||
             (parameter && parameter->hasNoAliasAttr());
    };
    return !isApart(a) && !isApart(b) &&
           !(llvm::isa_and_nonnull<llvm::Constant>(a.value) &&
             llvm::isa_and_nonnull<llvm::Constant>(b.value));
  }

  static Term doOverlap(const Instance &a, const Instance &b) {
    Term difference = a.view(a.event.offset) - b.view(b.event.offset);
    return less(difference, b.view(b.event.bytes())) &
           less(difference * -1, a.view(a.event.bytes()));
  }

  /// Accesses through two pointers that may be one conflict unless ordered.
  bool checkAliases() {
    auto all = byObject.getArrayRef();
    for (auto [index, one] : llvm::enumerate(all))
      for (const auto &other : all.drop_front(index + 1))
        for (const Event *x :
             mayAlias(*one.first, *other.first) ? Family(one.second) : Family())
          for (const Event *y : other.second) {
            if (!((x->flags | y->flags) & Writes) || prover.areParted(*x, *y))
              continue;
            Instance a{*x, prover.self}, b{*y, prover.peer};
            Term isUnordered =
                ~prover.isOrdered(a, b) & ~prover.isOrdered(b, a);
            // Each thread has one element of both arrays, so arrays that were
            // shifted against each other would already race between blocks.
            if (x->offset == y->offset && x->bytes() == y->bytes() &&
                x->offset.dependsOn(OnBlock))
              isUnordered = isUnordered & doOverlap(a, b);
            if (prover.canHold(a.runs() & b.runs() & isUnordered &
                               areRivals(*x, *y, prover.peer, true)) !=
                    Answer::No &&
                !sink({Doubt::Kind::Race, x, y, Term(), {}, &prover.peer}))
              return false;
          }
    return true;
  }

  /// An address with no known object may be in any other.
  bool checkUnnamed() {
    for (auto &[object, accesses] : byObject)
      for (const Event *event : accesses) {
        if ((object->base || object->isFamily) && !event->isRemote)
          continue;
        for (auto &[other, others] : byObject)
          for (const Event *second : others) {
            bool mayAlias =
                event->isRemote
                    ? other == object
                    : other != object && (object->space == Space::Generic ||
                                          other->space == object->space);
            if (!mayAlias || !((event->flags | second->flags) & Writes) ||
                (isSettled(*event) && isSettled(*second)))
              continue;
            Doubt doubt{Doubt::Kind::Execution, event, second, event->guard};
            doubt.reason =
                event->isRemote
                    ? "this access to another block's shared memory "
                      "could not be followed"
                    : "which array this address points into is not known";
            return sink(doubt);
          }
      }
    return true;
  }

  bool forEachPair(Family accesses, bool isOneBlock,
                   llvm::function_ref<bool(Family, Family)> visit) {
    bool needsOrder =
        isOneBlock || prover.hasWideBarrier() || prover.hasSignals();
    using Key = std::tuple<Term, Term, unsigned, int, unsigned, unsigned>;
    llvm::MapVector<Key, SmallVector<const Event *>> families;
    for (const Event *event : accesses)
      families[{varyingPartOf(event->offset), event->bytes(), event->flags,
                event->loop, needsOrder ? slots[event->position] : 0,
                2 * static_cast<unsigned>(event->scope) + isSettled(*event)}]
          .push_back(event);
    auto all = families.getArrayRef();
    for (auto [index, earlier] : llvm::enumerate(all)) {
      const Event &a = *earlier.second.front();
      for (const auto &later : all.drop_front(index)) {
        const Event &b = *later.second.front();
        if (!((a.flags | b.flags) & Writes) || (isSettled(a) && isSettled(b)) ||
            ((a.flags & b.flags & IsAtomic) && !prover.ordersAtomics &&
             std::min(a.scope, b.scope) >=
                 (isOneBlock ? Scope::Block : Scope::Device)))
          continue;
        prover.budget.spend(1);
        if (isOneBlock && areParted(earlier.second, later.second))
          continue;
        if (!visit(earlier.second, later.second))
          return false;
      }
    }
    return true;
  }

  bool areParted(Family a, Family b) const {
    return llvm::all_of(
               a,
               [&](const Event *x) { return prover.areParted(*x, *b[0]); }) &&
           llvm::all_of(
               b, [&](const Event *y) { return prover.areParted(*a[0], *y); });
  }

  /// One event that makes every access of the family, and perhaps more.
  Event summarize(Family family, Term &choice) const {
    Event summary = *family.front();
    if (family.size() == 1)
      return summary;
    Term varying = varyingPartOf(summary.offset);
    Terms common = conjunctsOf(summary.guard), offsets;
    for (const Event *member : family) {
      llvm::erase_if(common, [&](Term condition) {
        return !plainlyImplies(member->guard, condition);
      });
      offsets.push_back(member->offset - varying);
    }
    summary.guard = allOf(pool, common);
    if (llvm::all_of(offsets,
                     [&](Term o) { return (o - offsets[0]).constant(); }))
      llvm::sort(offsets, [&](Term x, Term y) { return (x - y)->value < 0; });
    offsets.erase(llvm::unique(offsets), offsets.end());
    Term index = pool.variable(
        {"member", {0, static_cast<int64_t>(offsets.size()) - 1}, OnProbe});
    Term step = offsets.size() > 1 ? offsets[1] - offsets[0] : pool.number(0);
    bool isEven = true;
    for (size_t each = 1; each < offsets.size(); ++each)
      isEven &= offsets[each] - offsets[each - 1] == step;
    if (isEven) {
      summary.offset = varying + offsets[0] + index * step;
      return summary;
    }
    Term any = pool.variable({"offset", {}, OnProbe});
    Terms cases;
    for (Term offset : offsets)
      cases.push_back(equal(any, offset));
    choice = choice & anyOf(pool, cases);
    summary.offset = varying + any;
    return summary;
  }

  static Term isInBounds(const Event &event) {
    const MemoryObject &object = *event.object;
    Term always = event.offset.number(1);
    if (!object.base || event.isRemote ||
        (object.space != Space::Shared && !object.bytes))
      return always;
    return ~less(event.offset, 0) &
           (object.bytes
                ? lessEqual(event.offset + event.bytes(), *object.bytes)
                : always);
  }

  /// That the two belong to threads that can race.
  Term areRivals(const Event &a, const Event &b, const View &other,
                 bool isOneBlock) const {
    const View &self = prover.self;
    if (!isOneBlock)
      return ~prover.isSameBlock(self, other);
    if (a.flags & b.flags & IsCollective)
      return ~prover.isSameWarp(self, other);
    // A thread races with its own background accesses, but for the very same.
    Terms identity = model.threadVariables;
    if ((a.flags | b.flags) & InAnyQueue) {
      if (a.position != b.position)
        return pool.number(1);
      for (int loop : model.loopsAround(a))
        identity.push_back(model.loops[loop].counter);
    }
    return ~prover.isSame(self, other, identity);
  }

  /// Before sm_70, a warp runs one instruction at a time, though its lanes take
  /// the two sides of a branch in no fixed order.
  Term isInLockstep(const Instance &a, const Instance &b) const {
    if (!prover.isLockstep || (a.event.guard & b.event.guard).isFalse())
      return pool.number(0);
    return prover.isSameWarp(a.view, b.view) &
           (prover.precedes(a, b) | prover.precedes(b, a));
  }

  /// The multiples of arguments that an access adds, whatever the thread.
  static Term stepsOf(const Event &event) {
    return Linear(event.offset)
        .filter([](Term part, int64_t) { return !part.dependsOn(OnVariables); })
        .build(*event.offset->pool);
  }

  /// For the unrolled runs of one store in an array whose pitch is already
  /// assumed: the steps that the host has worked out for it are pitches too.
  bool areInOwnRows(Family first, Family second, bool isOneBlock) {
    const Event &lead = *first[0];
    if (!pitched.contains(lead.object))
      return false;
    llvm::MapVector<Term, SmallVector<const Event *, 2>> rows;
    for (const Event *member :
         llvm::concat<const Event *const>(first, second)) {
      if (member->flags != Writes || !isSameStatement(*member, lead))
        return false;
      rows[stepsOf(*member)].push_back(member);
    }
    const View &other = isOneBlock ? prover.peer : prover.stranger;
    for (Family row : llvm::make_second_range(rows))
      for (auto [index, a] : llvm::enumerate(row))
        for (const Event *b : row.drop_front(index)) {
          // Only the bounds of their loops are needed, so most questions
          // repeat.
          Substitution alike;
          for (auto [side, event] : llvm::enumerate(std::array{a, b}))
            for (auto [level, loop] :
                 llvm::enumerate(model.loopsAround(*event))) {
              Term counter = model.loops[loop].counter;
              Term &standIn = standIns[{side, level, counter->range.high}];
              if (!standIn)
                standIn = pool.variable(*counter->symbol);
              alike.set(side ? other(counter) : counter, standIn);
            }
          Term difference = alike(a->offset - other(b->offset));
          Terms bounds = conjunctsOf(alike(a->guard & other(b->guard)));
          llvm::erase_if(bounds,
                         [](Term c) { return c->dependence != OnCounter; });
          if (prover.canHold(allOf(pool, bounds) &
                                 less(difference, other(b->bytes())) &
                                 less(difference * -1, a->bytes()) &
                                 isInSameRow(difference) &
                                 areRivals(*a, *b, other, isOneBlock),
                             difference) != Answer::No)
            return false;
        }
    return true;
  }

  static bool isSameStatement(const Event &a, const Event &b) {
    const llvm::DebugLoc &x = a.instruction->getDebugLoc(),
                         &y = b.instruction->getDebugLoc();
    return x && y && x.getLine() == y.getLine() && x.getCol() == y.getCol() &&
           x->getFile() == y->getFile();
  }

  bool checkFamilies(Family first, Family second, bool isOneBlock) {
    if (prover.budget.isSpent())
      return false;
    const View &other = isOneBlock ? prover.peer : prover.stranger;
    if (areInOwnRows(first, second, isOneBlock))
      return true;
    bool isSingle = first.size() == 1 && second.size() == 1;
    Term choice = pool.number(1);
    Event x = summarize(first, choice), y = summarize(second, choice);
    Instance a{x, prover.self}, b{y, other};
    Term difference = x.offset - other(y.offset);
    Term overlaps = less(difference, other(y.bytes())) &
                    less(difference * -1, x.bytes()) & ~less(x.bytes(), 1) &
                    ~less(other(y.bytes()), 1);
    if (overlaps.isFalse())
      return true;
    Term bothRun = a.runs() & b.runs() & choice;
    Term race = bothRun & overlaps & isInBounds(x) & other(isInBounds(y)) &
                (isSingle || !((x.flags | y.flags) & InAnyQueue) ||
                         (first.data() == second.data() && haveOwnBytes(first))
                     ? areRivals(x, y, other, isOneBlock)
                 : isOneBlock ? pool.number(1)
                              : areRivals(x, y, other, isOneBlock));
    if (isSingle && !((x.flags | y.flags) & Reads))
      race =
          race & ~(equal(difference, 0) & equal(x.bytes(), other(y.bytes())) &
                   equal(x.value(), other(y.value())));
    Term unordered = pool.number(1);
    // Members of one family have no barrier between them, so its first stands
    // for all of them against another thread.
    if ((isOneBlock || prover.hasWideBarrier()) &&
        (isSingle || !((x.flags | y.flags) & InAnyQueue)))
      unordered = ~prover.isOrdered(a, b) & ~prover.isOrdered(b, a);
    if (isOneBlock && isSingle)
      unordered = unordered & ~isInLockstep(a, b);
    race = race & unordered;
    Term sameRow = isSingle ? isInSameRow(difference) : pool.number(1);
    bool isQuick = !isSingle || !sameRow.isTrue();
    Answer answer = prover.canHold(race, difference, isQuick);
    if (isSingle && isQuick && answer != Answer::No) {
      if (assumesPitch({Doubt::Kind::Race,
                        first[0],
                        second[0],
                        race,
                        {difference},
                        &other},
                       bothRun, sameRow))
        return true;
      answer = prover.canHold(race, difference);
    }
    if (answer != Answer::No && prover.hasSignals()) {
      race = race & prover.isNotSignalled(a, b) & prover.isNotSignalled(b, a);
      if (answer = prover.canHold(race, difference); answer == Answer::No)
        prover.assumptions.insert(
            "a flag or counter starts a launch at its initial value, which for "
            "an argument is 0");
    }
    if (answer == Answer::No)
      return true;
    if (!isSingle && !pitched.contains(x.object) &&
        !isInSameRow(first[0]->offset - other(second[0]->offset)).isTrue()) {
      if (!checkFamilies(first.take_front(), second.take_front(), isOneBlock))
        return false;
      if (areInOwnRows(first, second, isOneBlock))
        return true;
    }
    if (!isSingle)
      return checkHalves(first, second, isOneBlock);
    return settle(
        {Doubt::Kind::Race, first[0], second[0], race, {difference}, &other},
        bothRun, answer);
  }

  /// Whether no two members of the family touch one byte in one thread.
  static bool haveOwnBytes(Family family) {
    std::optional<int64_t> bytes = family[0]->bytes().constant();
    for (size_t index = 1; index < family.size(); ++index)
      if (!bytes ||
          (family[index]->offset - family[index - 1]->offset).constant() <
              bytes)
        return false;
    return true;
  }

  bool checkHalves(Family first, Family second, bool isOneBlock) {
    bool isOneFamily =
        first.data() == second.data() && first.size() == second.size();
    bool splitsFirst = first.size() >= second.size();
    Family whole = splitsFirst ? first : second,
           rest = splitsFirst ? second : first;
    Family low = whole.take_front(whole.size() / 2),
           high = whole.drop_front(low.size());
    SmallVector<std::pair<Family, Family>> pairs{{low, rest}, {high, rest}};
    if (isOneFamily)
      pairs = {{low, low}, {low, high}, {high, high}};
    for (auto [a, b] : pairs) {
      if (!splitsFirst)
        std::swap(a, b);
      if (!doubted.contains(causeOf(*a[0], *b[0], isOneBlock)) &&
          !checkFamilies(a, b, isOneBlock))
        return false;
    }
    return true;
  }

  using Cause = std::tuple<const MemoryObject *, unsigned, unsigned, unsigned>;
  Cause causeOf(const Event &a, const Event &b, bool isOneBlock) const {
    auto [low, high] = std::minmax(slots[a.position], slots[b.position]);
    return {a.object, low, high, 2 * (a.flags & b.flags & Writes) + isOneBlock};
  }

  /// Whether the kernel itself compares the index within a row with its only
  /// pitch, which leaves nothing to assume.
  static bool boundsOwnColumn(const Event &event, Term sameRow) {
    Terms pitches = variablesOf(varyingPartOf(event.offset), OnArgument),
          rows = variablesOf(sameRow), all = variablesOf(event.offset);
    return pitches.size() == 1 &&
           llvm::any_of(conjunctsOf(event.guard), [&](Term condition) {
             Terms used = variablesOf(condition);
             return mentions(condition, pitches[0]) && !used.empty() &&
                    llvm::all_of(used, [&](Term variable) {
                      return llvm::is_contained(all, variable) &&
                             !llvm::is_contained(rows, variable);
                    });
           });
  }

  /// Whether the race needs a pitch that is too small, which the launch does
  /// not force.
  bool assumesPitch(const Doubt &race, Term bothRun, Term sameRow) {
    if (prover.isStrict || boundsOwnColumn(*race.first, sameRow) ||
        prover.canHold(race.condition & sameRow, race.differences) !=
            Answer::No ||
        (!pitchedPairs.contains(race.differences[0]) &&
         !dependsOnArguments(prover, bothRun, race)))
      return false;
    prover.assumptions.insert(
        "a runtime pitch is at least the range of the index added to it");
    pitched.insert(race.first->object);
    pitchedPairs.insert(race.differences[0]);
    return true;
  }

  bool settle(Doubt doubt, Term bothRun, Answer answer) {
    if (prover.listsAll)
      return sink(doubt);
    const Event &a = *doubt.first, &b = *doubt.second;
    std::string name = "'" + a.object->name + "'";
    if (dependsOnArguments(prover, bothRun, doubt)) {
      doubt.condition = Term();
      doubt.reason = "whether threads meet in " + name +
                     " depends on the arguments or the grid";
      doubt.remedy =
          "--assume with a fact that relates them, or --grid, would settle it";
    } else if (a.offset.dependsOn(OnData) || b.offset.dependsOn(OnData)) {
      doubt.reason =
          "an index into " + name +
          " depends on values in memory, or on arithmetic that is not modelled";
      doubt.remedy =
          "no option settles it: only a run can check that the indices differ";
    } else if (a.guard.dependsOn(OnData) || b.guard.dependsOn(OnData)) {
      doubt.reason =
          "whether threads meet in " + name + " depends on values in memory";
    } else {
      doubt.reason =
          "accesses to " + name +
          (answer == Answer::GaveUp
               ? " are too hard for the solver"
               : " could not be told apart, though no replay shows a race");
    }
    // The rest of these two families would only show the same cause again.
    doubted.insert(causeOf(a, b, doubt.other == &prover.peer));
    return sink(doubt);
  }

  Prover &prover;
  const SyncModel &model;
  TermPool &pool;
  const llvm::BitVector &settled;
  DoubtSink sink;
  /// For each event, how many that synchronise come before it.
  std::vector<unsigned> slots;
  llvm::MapVector<const MemoryObject *, std::vector<const Event *>> byObject;
  std::set<Cause> doubted;
  /// The objects for which a pitch has been assumed.
  llvm::DenseSet<const MemoryObject *> pitched;
  llvm::DenseSet<Term> pitchedPairs;
  /// A counter for each thread, depth and bound.
  std::map<std::tuple<size_t, size_t, int64_t>, Term> standIns;
};

} // namespace

bool checkRaces(Prover &prover, const llvm::BitVector &settled,
                DoubtSink sink) {
  return RaceChecker(prover, settled).check(sink);
}

size_t countSharedPairs(Prover &prover) {
  return RaceChecker(prover, llvm::BitVector()).countShared();
}

} // namespace kopt
