#include "Sync/Ordering/Barriers.h"

#include "Semantics/PrimitiveKinds.h"

namespace kopt {

static int64_t idOf(const Action &action) { return action.operands[0]; }
static int64_t countOf(const Action &action) { return action.operands[1]; }

void Barriers::addArrival(Barrier &barrier, unsigned thread) {
  const Action &action = scheduler.actionOf(thread);
  if (barrier.arrived == 0)
    barrier.firstArrival = scheduler.participant(thread);
  // An aligned barrier needs the lanes of a warp at one instruction.
  if ((action.flags & IsWarpUniform) && !barrier.waiting.empty()) {
    unsigned previous = barrier.waiting.back();
    if (setup.warpOf(previous).first == setup.warpOf(thread).first &&
        scheduler.actionOf(previous).site != action.site)
      hazards.report(Hazard::Kind::Divergence, scheduler.participant(previous),
                     scheduler.participant(thread));
  }
  clocks.publish(thread, barrier.published);
  barrier.released.add(fences.releasedToDevice(thread));
  barrier.truePredicates += action.operands[2] != 0;
  ++barrier.arrived;
  if (action.flags & OnlyArrives)
    scheduler.wake(thread);
  else
    barrier.waiting.push_back(thread);
}

void Barriers::complete(Barrier &barrier) {
  VectorClock clock = barrier.published.take(),
              released = barrier.released.take();
  for (unsigned thread : std::exchange(barrier.waiting, {})) {
    clocks.adopt(thread, clock);
    fences.setReleasedToDevice(thread, released);
    scheduler.wake(thread, barrier.truePredicates);
  }
  barrier.arrived = barrier.truePredicates = 0;
}

void Barriers::tryCompleteBlock(unsigned block, Barrier &barrier) {
  unsigned live = scheduler.liveThreads(block);
  if (barrier.expected != 0 || barrier.arrived == 0 || barrier.arrived < live)
    return;
  const Participant &first = barrier.firstArrival;
  if ((first.flags & NeedsEveryThread) && live < setup.blockThreads)
    hazards.report(Hazard::Kind::Divergence, first,
                   {scheduler.lastToExit(block)});
  for (unsigned thread : barrier.waiting) {
    const Action &action = scheduler.actionOf(thread);
    if (action.site == first.site || (action.flags & first.flags & AtAnySite))
      continue;
    // PTX lets a `__syncthreads()` pair with another warp's inline `bar.sync`,
    // and CUDA does not say. So that is neither a fault nor proved.
    bool isInlineBar =
        ((action.flags | first.flags) & AtAnySite) &&
        (action.flags & first.flags & IsWarpUniform) &&
        setup.warpOf(thread).first != setup.warpOf(first.thread).first;
    hazards.report(isInlineBar ? Hazard::Kind::LoosePhase
                               : Hazard::Kind::Divergence,
                   first, scheduler.participant(thread));
  }
  // An exit counts as an arrival, so it orders what the thread did.
  barrier.published.add(clocks.ofExitedThreads(block));
  complete(barrier);
}

void Barriers::tryCompleteGrid() {
  if (grid.arrived == 0)
    return;
  int64_t live = 0;
  for (unsigned block = 0; block < setup.blocks; ++block) {
    // `grid.sync()` has each block add to a counter. One that has exited never
    // does, and the others wait for ever.
    if (scheduler.liveThreads(block) == 0)
      return;
    live += scheduler.liveThreads(block);
  }
  if (grid.arrived < live)
    return;
  for (unsigned block = 0; block < setup.blocks; ++block)
    grid.published.add(clocks.ofExitedThreads(block));
  complete(grid);
}

/// Whether each live lane of the warp waits, still uncounted, at barrier `id`.
bool Barriers::isWholeWarpAt(unsigned thread, int64_t id) const {
  auto [first, end] = setup.warpOf(thread);
  for (unsigned other = end; other-- > first;)
    if (const Action &action = scheduler.actionOf(other);
        !scheduler.hasExited(other) &&
        (!scheduler.isBlocked(other) || action.kind != Primitive::Barrier ||
         idOf(action) != id || isCounted[other]))
      return false;
  return true;
}

/// At a barrier with a count, a warp arrives as one, and counts as a full warp
/// however many lanes it has left.
void Barriers::tryCountWarp(unsigned thread) {
  const Action &action = scheduler.actionOf(thread);
  if (action.kind != Primitive::Barrier || countOf(action) == 0 ||
      !scheduler.isBlocked(thread) || isCounted[thread] ||
      !isWholeWarpAt(thread, idOf(action)))
    return;
  unsigned block = setup.blockOf(thread);
  Barrier &barrier = blockBarriers[block][idOf(action)];
  if (!barrier.lastPhase)
    barrier.lastPhase = clocks.addAgent(block);
  if (!clocks.of(thread).knows(*barrier.lastPhase))
    hazards.report(Hazard::Kind::LoosePhase, scheduler.participant(thread),
                   barrier.firstArrival);
  if (barrier.arrived > 0 && barrier.expected != countOf(action))
    return hazards.report(Hazard::Kind::Deadlock, scheduler.participant(thread),
                          barrier.firstArrival,
                          "barrier " + std::to_string(idOf(action)) +
                              " is given two different counts");
  barrier.expected = countOf(action);
  int64_t before = barrier.arrived;
  auto [first, end] = setup.warpOf(thread);
  Participant self = scheduler.participant(thread);
  for (unsigned other = first; other < end; ++other)
    if (scheduler.isBlocked(other)) {
      // An aligned `bar.arrive` too needs the lanes at one instruction.
      if (Participant lane = scheduler.participant(other);
          (lane.flags & IsWarpUniform) && (lane.flags & OnlyArrives) &&
          lane.site != self.site)
        hazards.report(Hazard::Kind::Divergence, lane, self);
      isCounted[other] = true;
      addArrival(barrier, other);
    }
  barrier.arrived = before + warpSize;
  if (barrier.arrived >= barrier.expected) {
    ++barrier.lastPhase->epoch;
    barrier.published.add(*barrier.lastPhase);
    complete(barrier);
  }
}

/// What is wrong with the operands of a block barrier; empty if nothing is.
static std::string describeBadOperands(const Action &action) {
  constexpr int64_t barriersPerBlock = 16;
  int64_t id = idOf(action), count = countOf(action);
  if (!(action.flags & tileBarrierFlag) && (id < 0 || id >= barriersPerBlock))
    return "a block has no barrier " + std::to_string(id);
  if (count < 0 || count % warpSize != 0 ||
      (count == 0 && (action.flags & OnlyArrives)))
    return "its count, " + std::to_string(count) +
           ", is not a positive multiple of " + std::to_string(warpSize);
  return "";
}

void Barriers::arrive(unsigned thread) {
  const Action &action = scheduler.actionOf(thread);
  if (action.kind == Primitive::GridBarrier) {
    addArrival(grid, thread);
    return tryCompleteGrid();
  }
  assert(action.kind == Primitive::Barrier && "the action is no barrier");
  if (std::string detail = describeBadOperands(action); !detail.empty()) {
    hazards.report(Hazard::Kind::Deadlock, scheduler.participant(thread),
                   {thread}, std::move(detail));
    return scheduler.abandon(thread);
  }
  isCounted[thread] = false;
  if (countOf(action) != 0)
    return tryCountWarp(thread);
  unsigned block = setup.blockOf(thread);
  Barrier &barrier = blockBarriers[block][idOf(action)];
  // One phase with arrivals both with and without a count is not modelled.
  if (barrier.arrived > 0 && barrier.expected != 0)
    return scheduler.abandon(thread);
  barrier.expected = 0;
  addArrival(barrier, thread);
  tryCompleteBlock(block, barrier);
}

void Barriers::onExit(unsigned thread) {
  auto [first, end] = setup.warpOf(thread);
  for (unsigned other = first; other < end; ++other)
    if (scheduler.isBlocked(other))
      tryCountWarp(other);
  unsigned block = setup.blockOf(thread);
  for (Barrier &barrier : llvm::make_second_range(blockBarriers[block]))
    tryCompleteBlock(block, barrier);
  tryCompleteGrid();
}

int64_t Barriers::arrivedAt(unsigned block, int64_t id) const {
  auto found = blockBarriers[block].find(id);
  return found == blockBarriers[block].end() ? 0 : found->second.arrived;
}

void Barriers::appendState(std::vector<int64_t> &state) const {
  for (const auto &barriers : blockBarriers)
    for (const Barrier &barrier : llvm::make_second_range(barriers))
      state.push_back(barrier.arrived);
}

} // namespace kopt
