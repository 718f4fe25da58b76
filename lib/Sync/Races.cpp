#include "RaceChecker.h"
#include <numeric>

namespace kopt {

using Answer = Solver::Answer;

Term varyingPartOf(Term offset) {
  return Linear(offset)
      .filter([](Term part, int64_t) { return part.dependsOn(OnVariables); })
      .build(*offset->pool);
}

RaceChecker::RaceChecker(Prover &prover, const llvm::BitVector &settled)
    : prover(prover), model(prover.model), pool(prover.pool), settled(settled) {
  unsigned slot = 0;
  for (const Event &event : model.events) {
    slot += event.kind != Primitive::Access ||
            (event.has(IsAtomic) && prover.hasSignals());
    slots.push_back(slot);
    if (event.kind == Primitive::Access && !event.guard.isFalse())
      byObject[event.object].push_back(&event);
  }
}

bool RaceChecker::check(DoubtSink doubts) {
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
      if ((isOneBlock || (hasOtherBlocks && object->space != Space::Shared)) &&
          !forEachPair(accesses, isOneBlock, [&](Family a, Family b) {
            return checkFamilies(a, b, isOneBlock);
          }))
        return false;
  }
  return true;
}

size_t RaceChecker::countShared() {
  size_t count = 0;
  for (auto &[object, accesses] : byObject)
    if (object->space == Space::Shared)
      forEachPair(accesses, /*isOneBlock=*/true,
                  [&](Family, Family) { return ++count < 1000; });
  return count;
}

bool RaceChecker::isSettled(const Event &event) const {
  return event.position < settled.size() && settled[event.position] &&
         !(prover.ordersAtomics && event.has(IsAtomic));
}

void RaceChecker::noteAssumptions(const MemoryObject &object) {
  prover.assumptions.insert("index arithmetic does not overflow");
  prover.assumptions.insert("accesses are in bounds");
  if (object.space == Space::Global &&
      llvm::count_if(byObject, [](const auto &entry) {
        return entry.first->space == Space::Global;
      }) > 1)
    prover.assumptions.insert("pointer arguments do not alias");
}

bool RaceChecker::forEachPair(Family accesses, bool isOneBlock,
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

bool RaceChecker::areParted(Family a, Family b) const {
  return llvm::all_of(
             a, [&](const Event *x) { return prover.areParted(*x, *b[0]); }) &&
         llvm::all_of(
             b, [&](const Event *y) { return prover.areParted(*a[0], *y); });
}

/// If the offsets lie whole runtime pitches from the first, any such distance
/// in their range.
static Term anyMultiple(ArrayRef<Term> offsets) {
  TermPool &pool = *offsets[0]->pool;
  Linear unit(offsets[1] - offsets[0]);
  if (unit.parts.size() != 1 || unit.constant != 0)
    return {};
  Term pitch = unit.parts[0].first;
  int64_t common = 0;
  Interval range{0, 0};
  for (Term offset : offsets) {
    int64_t factor = Linear(offset - offsets[0]).coefficientOf(pitch);
    if (offset != offsets[0] + pitch * factor || factor == INT64_MIN)
      return {};
    common = std::gcd(common, factor);
    range = {std::min(range.low, factor), std::max(range.high, factor)};
  }
  return pool.variable(
             {"member", {range.low / common, range.high / common}, OnProbe}) *
         pitch * common;
}

Event RaceChecker::summarize(Family family, Term &choice) const {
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
  if (Term multiple = anyMultiple(offsets)) {
    summary.offset = varying + offsets[0] + multiple;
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

Term RaceChecker::isInBounds(const Event &event) {
  const MemoryObject &object = *event.object;
  Term always = event.offset.number(1);
  if (!object.base || event.isRemote ||
      (object.space != Space::Shared && !object.bytes))
    return always;
  return ~less(event.offset, 0) &
         (object.bytes ? lessEqual(event.offset + event.bytes(), *object.bytes)
                       : always);
}

Term RaceChecker::areRivals(const Event &a, const Event &b, const View &other,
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

Term RaceChecker::isInLockstep(const Instance &a, const Instance &b) const {
  if (!prover.isLockstep || (a.event.guard & b.event.guard).isFalse())
    return pool.number(0);
  return prover.isSameWarp(a.view, b.view) &
         (prover.precedes(a, b) | prover.precedes(b, a));
}

bool RaceChecker::checkFamilies(Family first, Family second, bool isOneBlock) {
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
    race = race & ~(equal(difference, 0) & equal(x.bytes(), other(y.bytes())) &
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
  if (isRefutedSimply(a, b, bothRun & unordered, race, difference))
    return true;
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

bool RaceChecker::haveOwnBytes(Family family) {
  std::optional<int64_t> bytes = family[0]->bytes().constant();
  for (size_t index = 1; index < family.size(); ++index)
    if (!bytes ||
        (family[index]->offset - family[index - 1]->offset).constant() < bytes)
      return false;
  return true;
}

bool RaceChecker::checkHalves(Family first, Family second, bool isOneBlock) {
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

RaceChecker::Cause RaceChecker::causeOf(const Event &a, const Event &b,
                                        bool isOneBlock) const {
  auto [low, high] = std::minmax(slots[a.position], slots[b.position]);
  return {a.object, low, high, 2 * (a.flags & b.flags & Writes) + isOneBlock};
}

bool RaceChecker::readsOwnValue(const Doubt &race) {
  const Event &write = *race.first, &read = *race.second;
  if (write.has(Reads) || read.has(Writes) ||
      ((write.flags | read.flags) & InAnyQueue) ||
      write.position > read.position)
    return false;
  const View &other = *race.other;
  return prover.canHold(race.condition &
                            ~(other(write.guard) &
                              equal(write.offset, other(write.offset)) &
                              equal(write.value(), other(write.value()))),
                        race.differences, /*isQuick=*/true) == Answer::No;
}

bool RaceChecker::settle(Doubt doubt, Term bothRun, Answer answer) {
  if (prover.listsAll)
    return sink(doubt);
  const Event &a = *doubt.first, &b = *doubt.second;
  std::string name = "'" + a.object->name + "'";
  if (readsOwnValue(doubt)) {
    doubt.condition = Term();
    doubt.reason =
        "threads store one value in " + name +
        " and read it back with no barrier, which is harmless but not ordered";
  } else if (prover.budget.withPart(4, [&] {
               bool depends = dependsOnArguments(prover, bothRun, doubt);
               doubt.needsUsualSizes = prover.budget.isSpent();
               return depends;
             })) {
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

bool checkRaces(Prover &prover, const llvm::BitVector &settled,
                DoubtSink sink) {
  return RaceChecker(prover, settled).check(sink);
}

size_t countSharedPairs(Prover &prover) {
  return RaceChecker(prover, llvm::BitVector()).countShared();
}

} // namespace kopt
