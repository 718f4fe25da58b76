#include "Sync/Induction/Periods.h"

#include "Semantics/PrimitiveKinds.h"
#include "Symbolic/TermKinds.h"
#include "Sync/Induction/EventActions.h"

#include <numeric>

namespace kopt {

using Kind = Term::Kind;

/// A comparison that changes further than this many iterations from a loop's
/// ends would make the runs too long.
static constexpr int64_t farthestChange = 40;

Periods::Periods(SyncModel &model, bool runsCluster, int64_t longestRunInFull,
                 bool isPipeline, const llvm::BitVector &exchanges)
    : model(model), runsCluster(runsCluster),
      finder([this](Term part, int64_t modulus) -> std::optional<int64_t> {
        if (grows(part) || isLoopBound(part))
          return modulus;
        if (isComparison(part))
          return periodOfComparison(part);
        return std::nullopt;
      }),
      plans(model.loops.size()) {
  constexpr int64_t mostGroupsInFlight = 64;
  chooseEvents(exchanges);
  classifyLoops(longestRunInFull);
  // The exit tests come first, so that it is they that set the rates.
  for (auto [loop, plan] : llvm::zip(model.loops, plans))
    if (plan.isVisited && !include(loop.continues) && !foundObstacle)
      foundObstacle = &model.events[loop.begin];
  int64_t groupsInFlight = 0;
  for (const Event &event : model.events) {
    if (!isRun[event.position])
      continue;
    bool repeats = include(event);
    if (event.kind == Primitive::WaitGroups) {
      int64_t depth = event.operands[0]->range.high;
      if (depth > mostGroupsInFlight)
        repeats = false;
      else
        groupsInFlight = std::max(groupsInFlight, depth);
    }
    if (!repeats && event.kind == Primitive::Access && isPipeline)
      addUnplacedShared(event);
    else if (!repeats && event.kind == Primitive::Access)
      isRun.reset(event.position);
    // The result of a test that is not retried depends on the schedule.
    else if (!repeats || event.kind == Primitive::MbarrierTest)
      foundObstacle = &event;
  }
  if (isPipeline)
    addGlobalAccesses();
  for (auto [loop, plan] : llvm::zip(model.loops, plans)) {
    if (!sampledCounters.contains(loop.counter))
      continue;
    bool leavesAccessInFlight = llvm::any_of(
        ArrayRef(model.events).slice(loop.begin, loop.end - loop.begin),
        [&](const Event &event) {
          return isRun[event.position] && event.has(InAnyQueue);
        });
    plan.sampledTrips = commonPeriod * (leavesAccessInFlight ? 2 : 1);
  }
  // Some cached answers date from before a comparison was found undecidable.
  computable.clear();
  // An mbarrier's parity repeats after two phases.
  commonPeriod = std::lcm(commonPeriod, 2);
  mostTrips = std::max<int64_t>(rates.size(), 1) *
              (2 * reach + groupsInFlight + 2 * commonPeriod);
  mostTrips = std::max(mostTrips, longestTested + reach + 2 * commonPeriod);
}

bool Periods::isUnbounded(const LoopModel &loop) const {
  constexpr int64_t longestBounded = 1024;
  return loop.counter->range.high > longestBounded &&
         !countersRunInFull.contains(loop.counter);
}

/// A bound that is never small, such as `big ? 4096 : 2048`, would let no run
/// finish its loop. So it is given small values too, which stand for the real
/// ones as they do for any other bound.
Interval Periods::rangeToRun(Term uniform) const {
  Interval range = uniform->range;
  return isLoopBound(uniform) ? Interval{std::min<int64_t>(range.low, 1),
                                         std::max<int64_t>(range.high, -1)}
                              : range;
}

Terms Periods::boundsOf(const LoopModel &loop) {
  Terms bounds;
  forEachPart(loop.continues, OnCounter, [&](Term part) {
    if (std::optional<SplitComparison> parts =
            isComparison(part) ? split(part) : std::nullopt;
        parts && parts->uniform)
      bounds.push_back(parts->uniform);
  });
  return bounds;
}

void Periods::chooseEvents(const llvm::BitVector &exchanges) {
  isRun = chooseEventsToRun(model, exchanges,
                            [&](Term mask) { return isComputable(mask); });
  for (unsigned position : isRun.set_bits()) {
    const Event &event = model.events[position];
    for (int loop : model.loopsAround(event)) {
      plans[loop].isVisited = true;
      plans[loop].synchronizes |= event.kind != Primitive::Access;
    }
  }
}

/// The conjuncts of `guard` that depend on nothing but the thread's id.
static Term threadPartOf(Term guard) {
  Terms conjuncts = conjunctsOf(guard);
  llvm::erase_if(conjuncts,
                 [](Term each) { return each.dependsOn(~OnThread); });
  return allOf(*guard->pool, conjuncts);
}

void Periods::addUnplacedShared(const Event &access) {
  unplacedGuards[access.position] =
      include(access.guard) ? access.guard : threadPartOf(access.guard);
  for (auto [part, factor] : Linear(access.offset).parts)
    if (isComputable(part) && include(part))
      repeatingParts.insert(part);
}

/// Global memory that threads hand to each other may be ordered by a named
/// barrier or an mbarrier too. An array with many accesses, or with one in a
/// loop that is not run, is mostly an output that needs no such order.
void Periods::addGlobalAccesses() {
  constexpr size_t mostAccesses = 8;
  llvm::DenseMap<const MemoryObject *, SmallVector<const Event *>> byObject;
  for (const Event &event : model.events)
    if (event.kind == Primitive::Access && event.object->isWritten &&
        event.object->space == Space::Global &&
        (event.loop < 0 || plans[event.loop].isVisited))
      byObject[event.object].push_back(&event);
  for (ArrayRef<const Event *> accesses : llvm::make_second_range(byObject)) {
    if (accesses.size() < 2 || accesses.size() > mostAccesses)
      continue;
    for (const Event *access : accesses) {
      isRun.set(access->position);
      unplacedGuards[access->position] = threadPartOf(access->guard);
    }
  }
}

void Periods::classifyLoops(int64_t longestRunInFull) {
  for (auto [loop, plan] : llvm::zip(model.loops, plans)) {
    if (plan.synchronizes && loop.counter->range.high <= longestRunInFull &&
        !loop.continues.dependsOn(~(OnCounter | OnThread)))
      countersRunInFull.insert(loop.counter);
    if (!isUnbounded(loop))
      continue;
    unboundedCounters.insert(loop.counter);
    if (!plan.synchronizes) {
      sampledCounters.insert(loop.counter);
      continue;
    }
    loopBounds.insert_range(boundsOf(loop));
  }
}

bool Periods::include(Term term) {
  constexpr int64_t longestPeriod = 64;
  int64_t own = finder.periodOf(term);
  if (own == 0 || std::lcm(commonPeriod, own) > longestPeriod)
    return false;
  commonPeriod = std::lcm(commonPeriod, own);
  return true;
}

bool Periods::include(const Event &event) {
  bool repeats = include(event.guard);
  for (Term operand : operandsToCompute(event))
    repeats &= include(operand);
  // Mbarriers that are used in turn have their parities again after two turns.
  if (repeats && event.kind == Primitive::MbarrierArrive)
    commonPeriod =
        std::lcm(commonPeriod, 2 * finder.periodOf(event.operands[0]));
  return repeats;
}

bool Periods::grows(Term part) const {
  auto loop = model.loopEndings.find(part->symbol);
  return unboundedCounters.contains(part) ||
         (loop != model.loopEndings.end() && isUnbounded(loop->second));
}

bool Periods::isComputable(Term term) {
  if (auto known = computable.find(term); known != computable.end())
    return known->second;
  bool result = true;
  if (isComparison(term) && term.dependsOn(OnVariables & ~OnBlock))
    result = split(term).has_value();
  else if (!term.is(Kind::Apply) || model.loopEndings.contains(term->symbol))
    result = llvm::all_of(term->operands,
                          [&](Term operand) { return isComputable(operand); });
  else
    result =
        term->operands.empty() &&
        (term.dependsOn(OnThread | OnCounter) || term == model.remoteUnit ||
         (runsCluster && llvm::is_contained(model.clusterRank, term)) ||
         llvm::any_of(model.objects, [&](const MemoryObject &object) {
           return object.base == term && object.space == Space::Shared;
         }));
  return computable[term] = result;
}

std::optional<SplitComparison> Periods::split(Term comparison) {
  assert(isComparison(comparison) && "only a comparison has one sum to split");
  if (undecidable.contains(comparison))
    return std::nullopt;
  std::optional<SplitComparison> parts = splitSum(
      comparison->operands[0], [&](Term part) { return isComputable(part); });
  // One decision must hold for all threads and iterations of a run.
  if (Term rest = parts ? parts->uniform : Term();
      rest && (rest.dependsOn(OnThread | OnCounter | OnProbe) ||
               (runsCluster && llvm::any_of(model.clusterRank, [&](Term rank) {
                  return !rank.constant() && mentions(rest, rank);
                }))))
    return std::nullopt;
  return parts;
}

/// A comparison that goes either way has the period 1, since a run treats it
/// alike in every iteration.
int64_t Periods::periodOfComparison(Term comparison) {
  std::optional<SplitComparison> parts = split(comparison);
  if (!parts)
    return 1;
  int64_t own = finder.periodOf(parts->known);
  if (own == 0)
    return periodOfLinearComparison(comparison, *parts);
  if (parts->uniform && isLoopBound(parts->uniform))
    noteTestOfLoopBound(comparison, *parts);
  return own;
}

/// A test such as `n > 8` changes its answer at some length of the loop, and
/// the runs must go past that length.
void Periods::noteTestOfLoopBound(Term comparison,
                                  const SplitComparison &parts) {
  Interval range = parts.known->range;
  int64_t bound = range.isFinite()
                      ? std::max(-range.low, range.high) / std::abs(parts.scale)
                      : INT32_MAX;
  auto [growth, iterations] = rates.lookup_or(parts.uniform, std::pair(1, 1));
  int64_t trips = std::min<int64_t>(bound, INT32_MAX) * iterations / growth;
  if (trips > farthestChange)
    undecidable.insert(comparison);
  else
    longestTested = std::max(longestTested, trips);
}

/// A comparison such as `k > 0`, `k + 2 < n` or `k + 1 == trips` does not
/// repeat, but it is constant away from the loop's two ends.
int64_t Periods::periodOfLinearComparison(Term comparison,
                                          const SplitComparison &parts) {
  Linear growing = Linear(parts.known).filter([&](Term part, int64_t) {
    return grows(part);
  });
  Term rest = parts.known - growing.build(model.pool);
  int64_t step = growing.content(), restPeriod = finder.periodOf(rest);
  bool isLinear = step > 0 && restPeriod > 0 && rest->range.isFinite() &&
                  (growing.parts.size() == 1 ||
                   (growing.parts.size() == 2 && !parts.uniform &&
                    growing.parts[0].second == -growing.parts[1].second));
  int64_t distance =
      isLinear ? std::max(-rest->range.low, rest->range.high) / step + 1 : 0;
  // At another rate than the loop's own, as in `2 * k < n` inside `k < n`, it
  // would change in the middle of the loop.
  if (isLinear && parts.uniform) {
    int64_t common = std::gcd(step, parts.scale);
    std::pair rate(step / common, std::abs(parts.scale) / common);
    isLinear = rates.try_emplace(parts.uniform, rate).first->second == rate;
  }
  if (!isLinear || distance > farthestChange ||
      llvm::any_of(growing.parts, [&](const auto &part) {
        return sampledCounters.contains(part.first);
      })) {
    undecidable.insert(comparison);
    return 1;
  }
  reach = std::max(reach, distance);
  return restPeriod;
}

} // namespace kopt
