#include "Periods.h"

#include <numeric>

namespace kopt {

using Kind = Term::Kind;

static bool isComparison(Term term) {
  return term.is(Kind::NonPositive) || term.is(Kind::Zero);
}

bool Periods::isUnbounded(const LoopModel &loop) {
  constexpr int64_t mostTrips = 1024;
  return loop.counter->range.high > mostTrips;
}

bool Periods::isMoving(Term part) const {
  auto loop = model.loopEndings.find(part->symbol);
  return movingCounters.contains(part) ||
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
  if (undecidable.contains(comparison))
    return std::nullopt;
  Term sum = comparison->operands[0];
  Linear open = Linear(sum).filter(
      [&](Term part, int64_t) { return !isComputable(part); });
  Term rest = open.build(model.pool);
  if (open.parts.empty())
    return SplitComparison{sum};
  if (rest.dependsOn(OnThread | OnCounter | OnProbe) ||
      (runsCluster && llvm::any_of(model.clusterRank, [&](Term rank) {
         return !rank.constant() && mentions(rest, rank);
       })))
    return std::nullopt;
  int64_t scale = open.parts[0].second < 0 ? -open.content() : open.content();
  for (auto &part : open.parts)
    part.second /= scale;
  return SplitComparison{sum - rest, open.build(model.pool), scale};
}

/// A comparison that is linear in a counter is constant between the loop's
/// ends. Any other that does not repeat may go either way.
std::optional<int64_t> Periods::periodOfComparison(Term comparison) {
  constexpr int64_t farthest = 40;
  std::optional<SplitComparison> parts = split(comparison);
  if (!parts)
    return 1;
  if (int64_t own = finder.periodOf(parts->known)) {
    // A test of the trip count itself changes at some length of the loop, and
    // the runs must go past that.
    Interval range = parts->known->range;
    if (!parts->form || !tripForms.contains(parts->form))
      return own;
    int64_t value = range.isFinite() ? std::max(-range.low, range.high) /
                                           std::abs(parts->scale)
                                     : INT32_MAX;
    auto [step, per] = paces.lookup_or(parts->form, std::pair(1, 1));
    if (int64_t trips = std::min<int64_t>(value, INT32_MAX) * per / step;
        trips > farthest)
      undecidable.insert(comparison);
    else
      threshold = std::max(threshold, trips);
    return own;
  }
  Linear moving = Linear(parts->known).filter([&](Term part, int64_t) {
    return isMoving(part);
  });
  Term rest = parts->known - moving.build(model.pool);
  int64_t step = moving.content(), restPeriod = finder.periodOf(rest);
  bool isLinear = step > 0 && restPeriod > 0 && rest->range.isFinite() &&
                  (moving.parts.size() == 1 ||
                   (moving.parts.size() == 2 && !parts->form &&
                    moving.parts[0].second == -moving.parts[1].second));
  int64_t distance =
      isLinear ? std::max(-rest->range.low, rest->range.high) / step + 1 : 0;
  if (isLinear && parts->form) {
    int64_t common = std::gcd(step, parts->scale);
    std::pair pace(step / common, std::abs(parts->scale) / common);
    isLinear = paces.try_emplace(parts->form, pace).first->second == pace;
  }
  if (!isLinear || distance > farthest ||
      llvm::any_of(moving.parts, [&](const auto &part) {
        return sampledCounters.contains(part.first);
      })) {
    undecidable.insert(comparison);
    return 1;
  }
  reach = std::max(reach, distance);
  return restPeriod;
}

bool Periods::include(Term term) {
  int64_t own = finder.periodOf(term);
  if (own == 0 || std::lcm(period, own) > 64)
    return false;
  period = std::lcm(period, own);
  return true;
}

void Periods::chooseEvents() {
  bool hasRelaxedSync = llvm::any_of(model.events, [](const Event &event) {
    return event.has(IsRelaxed) && (event.kind != Primitive::PhaseArrive ||
                                    !event.operands[1].isFalse());
  });
  for (const Event &event : model.events) {
    bool isAccess = event.kind == Primitive::Access;
    if (isAccess ? event.object->space != Space::Shared
                 : (event.kind >= Primitive::Shuffle &&
                    event.kind <= Primitive::WarpCombine) ||
                       event.kind == Primitive::GridWait ||
                       (event.kind == Primitive::Fence && !hasRelaxedSync) ||
                       (event.kind == Primitive::WarpBarrier &&
                        !isComputable(event.operands[0])))
      continue;
    isRun.set(event.position);
    for (int loop : model.loopsAround(event)) {
      isVisited.set(loop);
      synchronizes[loop] = synchronizes[loop] || !isAccess;
    }
  }
}

Periods::Periods(SyncModel &model, bool runsCluster)
    : isRun(model.events.size()), isVisited(model.loops.size()),
      synchronizes(model.loops.size()), sampledTrips(model.loops.size()),
      model(model), runsCluster(runsCluster),
      finder([this](Term part, int64_t modulus) -> std::optional<int64_t> {
        if (isMoving(part) || tripForms.contains(part))
          return modulus;
        return isComparison(part) ? periodOfComparison(part) : std::nullopt;
      }) {
  chooseEvents();
  for (auto [index, loop] : llvm::enumerate(model.loops)) {
    if (!isUnbounded(loop))
      continue;
    movingCounters.insert(loop.counter);
    if (!synchronizes[index]) {
      sampledCounters.insert(loop.counter);
      continue;
    }
    forEachPart(loop.continues, OnCounter, [&](Term part) {
      if (std::optional<SplitComparison> parts =
              isComparison(part) ? split(part) : std::nullopt;
          parts && parts->form)
        tripForms.insert(parts->form);
    });
  }
  // The loops' own tests come first, since they set the paces.
  for (auto [index, loop] : llvm::enumerate(model.loops))
    if (isVisited[index] && !include(loop.continues) && !obstacle)
      obstacle = &model.events[loop.begin];
  int64_t lag = 0;
  for (const Event &event : model.events) {
    if (!isRun[event.position])
      continue;
    bool isAccess = event.kind == Primitive::Access,
         repeats = include(event.guard);
    // A phase's number comes from the run, and a value is no one's concern.
    bool isLastOpen =
        isAccess || event.kind == Primitive::Barrier ||
        (event.kind == Primitive::PhaseWait && !event.has(ByParity));
    for (auto [index, operand] :
         llvm::enumerate(ArrayRef(event.operands).drop_back(isLastOpen)))
      repeats &= include(event.kind == Primitive::PhaseWait && index == 1
                             ? floorMod(operand, 2)
                             : operand);
    if (event.kind == Primitive::WaitGroups)
      lag = std::max(lag, std::min<int64_t>(event.operands[0]->range.high, 16));
    if (!repeats && isAccess)
      isRun.reset(event.position);
    else if (!repeats || event.kind == Primitive::PhaseTest)
      obstacle = &event;
  }
  for (auto [index, loop] : llvm::enumerate(model.loops))
    if (sampledCounters.contains(loop.counter))
      sampledTrips[index] = period;
  computable.clear();
  // An mbarrier's parity repeats after two phases.
  period = std::lcm(period, 2);
  cutOff = std::max<int64_t>(paces.size(), 1) * (2 * reach + lag + 2 * period);
  cutOff = std::max(cutOff, threshold + 2 * period);
}

} // namespace kopt
