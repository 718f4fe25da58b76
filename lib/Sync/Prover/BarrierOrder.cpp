// Builds the condition under which a barrier lies between two accesses.
#include "Sync/Prover/BarrierOrder.h"

#include "Semantics/PrimitiveKinds.h"

namespace kopt {

bool isWholeBarrier(const Event &event) {
  return event.kind == Primitive::Barrier && !event.has(OnlyArrives) &&
         event.operands[1].isFalse() && !event.operands[0].dependsOn(OnThread);
}

bool needsProxyFence(const Event &earlier, const Event &later) {
  return later.has(InAsyncProxy) && earlier.has(Writes) &&
         !earlier.has(InAsyncProxy) && !earlier.has(OnlyInits);
}

bool isProxyFenceFor(const Event &fence, const Event &access) {
  Space space = access.object->space;
  return fence.kind == Primitive::ProxyFence &&
         (!fence.has(OnlyGlobal) || space == Space::Global) &&
         (!fence.has(OnlyShared) || space == Space::Shared);
}

BarrierOrder::BarrierOrder(Prover &prover,
                           const llvm::DenseSet<const Event *> &convergent,
                           std::vector<HandMadeBarrier> handMade)
    : handMade(std::move(handMade)), prover(prover), model(prover.model),
      pool(prover.pool) {
  // A wait pairs with the oldest arrival that the thread has not waited for.
  const Event *arrival = nullptr;
  SmallVector<const Event *> open;
  for (const Event &event : model.events) {
    if (event.kind == Primitive::ClusterArrive) {
      llvm::erase_if(open, [&](const Event *earlier) {
        return prover.canHold(earlier->guard & event.guard) ==
               Solver::Answer::No;
      });
      open.push_back(&event);
    }
    if (event.kind == Primitive::ClusterWait && !open.empty()) {
      arrival = open.front();
      open.erase(open.begin());
    }
    for (const HandMadeBarrier &barrier : this->handMade)
      if (barrier.wait == &event && barrier.arrive)
        barriers.push_back({barrier.arrive, &event, Scope::Device});
    if (!convergent.contains(&event))
      continue;
    if (isWholeBarrier(event))
      barriers.push_back({&event, &event, Scope::Block});
    else if (event.kind == Primitive::GridBarrier)
      barriers.push_back({&event, &event, Scope::Device});
    else if (event.kind == Primitive::WarpBarrier &&
             event.operands[0]->symbol != model.activeMask)
      barriers.push_back({&event, &event, Scope::Thread});
    else if (event.kind == Primitive::ClusterWait && arrival &&
             arrival->guard == event.guard && arrival->loop == event.loop &&
             !arrival->has(IsRelaxed))
      barriers.push_back({arrival, &event, Scope::Cluster});
  }
  findNearestBarriers();
}

void BarrierOrder::findNearestBarriers() {
  auto isAlwaysRunWith = [&](const Barrier &barrier, const Event &event) {
    SmallVector<int, 4> loops = model.loopsAround(event);
    return barrier.scope != Scope::Thread && barrier.arrive == barrier.wait &&
           (barrier.wait->loop < 0 ||
            llvm::is_contained(loops, barrier.wait->loop)) &&
           plainlyImplies(event.guard, barrier.wait->guard);
  };
  constexpr size_t farthest = 16;
  size_t next = 0;
  for (const Event &event : model.events) {
    while (next < barriers.size() &&
           barriers[next].wait->position <= event.position)
      ++next;
    int before = -1, after = -1;
    for (size_t step = 0; step < farthest; ++step) {
      if (before < 0 && step < next &&
          isAlwaysRunWith(barriers[next - 1 - step], event))
        before = barriers[next - 1 - step].wait->position;
      if (after < 0 && next + step < barriers.size() &&
          isAlwaysRunWith(barriers[next + step], event))
        after = barriers[next + step].wait->position;
    }
    barrierBefore.push_back(before);
    barrierAfter.push_back(after);
  }
}

bool BarrierOrder::hasWideBarrier() const {
  return llvm::any_of(
      barriers, [](const Barrier &barrier) { return barrier.spansBlocks(); });
}

bool BarrierOrder::alwaysSeparates(const Event &a, const Event &b) const {
  if (a.position > b.position)
    return alwaysSeparates(b, a);
  if (barrierBefore[b.position] < static_cast<int>(a.position) ||
      ((a.flags | b.flags) & (InAnyQueue | IsNonCoherent)))
    return false;
  SmallVector<int, 4> loops = model.loopsAround(a);
  size_t depth = commonDepth(loops, model.loopsAround(b));
  if (depth == 0)
    return true;
  // The back edge of their loop leads from `b` to `a`, and needs a barrier too.
  const LoopModel &loop = model.loops[loops[depth - 1]];
  int after = barrierAfter[b.position];
  return barrierBefore[a.position] >= static_cast<int>(loop.begin) ||
         (after >= 0 && after < static_cast<int>(loop.end) && depth == 1 &&
          !model.events[after].guard.dependsOn(OnThread));
}

/// Whether the execution of `barrier` in the iterations `counters` orders `a`
/// before `b`.
Term BarrierOrder::separates(const Barrier &barrier, const EventInstance &a,
                             const EventInstance &b,
                             ArrayRef<Term> counters) const {
  SymbolicThread first = a.thread.copy(), second = b.thread.copy();
  Terms conditions;
  for (auto [loop, value] :
       llvm::zip(model.loopsAround(*barrier.wait), counters)) {
    Term counter = model.loops[loop].counter;
    first.set(counter, value);
    second.set(counter, value);
    conditions.push_back(~less(value, 0));
    if (counter->range.isFinite())
      conditions.push_back(lessEqual(value, counter->range.high));
  }
  EventInstance arrival{*barrier.arrive, first}, wait{*barrier.wait, second};
  conditions.push_back(prover.precedes(wait, b));
  if (conditions.back().isFalse())
    return conditions.back();
  Term isAfterA = prover.precedes(a, arrival);
  if (barrier.scope == Scope::Block) {
    // The barrier is convergent, so a thread that skips it has exited by the
    // time that it completes.
    conditions.push_back(isAfterA | ~arrival.runs());
  } else {
    conditions.append({isAfterA, arrival.runs()});
  }
  conditions.push_back(wait.runs());
  if (!barrier.spansBlocks())
    conditions.push_back(prover.isSameBlock(a.thread, b.thread));
  if (barrier.scope == Scope::Thread)
    conditions.append(
        {prover.isSameWarp(a.thread, b.thread),
         maskNamesLane(model, barrier.wait->operands[0], second, first)});
  for (size_t axis = 0; barrier.scope == Scope::Cluster && axis < 3; ++axis)
    conditions.push_back(prover.isSame(
        a.thread, b.thread, model.blockId[axis] - model.clusterRank[axis]));
  return allOf(pool, conditions);
}

/// For an asynchronous access `a`: whether its thread commits it and then waits
/// for all of its groups, in a wait that happens before `b`.
Term BarrierOrder::isDrainedBefore(const EventInstance &a,
                                   const EventInstance &b) const {
  Terms ways;
  Term isCommitted = pool.number(0);
  SmallVector<int, 4> loops = model.loopsAround(a.event);
  for (const Event &event : llvm::drop_begin(model.events, a.event.position)) {
    if (queueIn(event.flags) != queueIn(a.event.flags) ||
        (event.loop >= 0 && !llvm::is_contained(loops, event.loop)))
      continue;
    EventInstance run{event, a.thread};
    if (event.kind == Primitive::Commit)
      isCommitted = isCommitted | run.runs();
    if (event.kind != Primitive::WaitGroups ||
        (event.has(OnlyReads) && a.event.has(Writes)))
      continue;
    // Without its queue's flag, the wait is ordered as a plain event is.
    Event done = event;
    done.flags = 0;
    ways.push_back(isCommitted & run.runs() &
                   a.thread(equal(event.operands[0], 0)) &
                   isOrdered({done, a.thread}, b));
  }
  return anyOf(pool, ways);
}

/// The barriers that may lie between `a` and `b`; of too many, the nearest.
SmallVector<const BarrierOrder::Barrier *>
BarrierOrder::candidatesBetween(const EventInstance &a, const EventInstance &b,
                                bool isOneBlock) const {
  constexpr size_t mostBarriers = 24;
  SmallVector<int, 4> loopsA = model.loopsAround(a.event),
                      loopsB = model.loopsAround(b.event);
  unsigned begin =
               loopsA.empty() ? a.event.position : model.loops[loopsA[0]].begin,
           end = loopsB.empty() ? b.event.position : model.loops[loopsB[0]].end;
  SmallVector<const Barrier *> near;
  // A barrier before `a` counts too if the thread of `a` may skip it, since it
  // then completes only once that thread has exited.
  for (const Barrier &barrier : barriers)
    if (barrier.wait->position < end && (barrier.spansBlocks() || isOneBlock) &&
        (barrier.arrive->position >= begin ||
         (barrier.scope == Scope::Block &&
          barrier.wait->guard.dependsOn(OnThread) &&
          !plainlyImplies(a.event.guard, barrier.wait->guard))))
      near.push_back(&barrier);
  prover.budget.spend(1 + barriers.size() / 8);
  if (near.size() > mostBarriers) {
    auto distance = [&](const Barrier *barrier) {
      int64_t position = barrier->wait->position;
      return std::min(std::abs(position - a.event.position),
                      std::abs(position - b.event.position));
    };
    llvm::stable_sort(near, [&](const Barrier *x, const Barrier *y) {
      return distance(x) < distance(y);
    });
    near.truncate(mostBarriers);
  }
  return near;
}

Term BarrierOrder::isOrdered(const EventInstance &a,
                             const EventInstance &b) const {
  if (a.event.has(Writes) && b.event.has(IsNonCoherent))
    return pool.number(0);
  if (a.event.has(InAnyQueue))
    return isDrainedBefore(a, b);
  if (!needsProxyFence(a.event, b.event))
    return isOrderedInOneProxy(a, b);
  // The fence may be run by the thread of either access.
  Terms ways;
  for (const Event &fence : model.events) {
    if (!isProxyFenceFor(fence, b.event))
      continue;
    for (const EventInstance *owner : {&a, &b})
      if (EventInstance run{fence, owner->thread}; !prover.budget.isSpent())
        ways.push_back(run.runs() & isOrderedInOneProxy(a, run) &
                       isOrderedInOneProxy(run, b));
  }
  return anyOf(pool, ways);
}

Term BarrierOrder::isOrderedInOneProxy(const EventInstance &a,
                                       const EventInstance &b) const {
  Term isOneBlock = prover.isSameBlock(a.thread, b.thread);
  Terms ways{isOneBlock & prover.isSameThread(a.thread, b.thread) &
             prover.precedes(a, b)};
  SmallVector<int, 4> loopsA = model.loopsAround(a.event),
                      loopsB = model.loopsAround(b.event);
  for (const Barrier *barrier : candidatesBetween(a, b, isOneBlock.isTrue())) {
    SmallVector<int, 4> loops = model.loopsAround(*barrier->wait);
    SmallVector<Terms> tried;
    // Try it in the iterations of `a` and of `b` and, at each depth, in the one
    // after `a` and the one before `b`.
    for (auto [side, sideLoops, step] :
         {std::tuple(&a, &loopsA, 1), std::tuple(&b, &loopsB, -1)}) {
      size_t shared = commonDepth(loops, *sideLoops);
      for (size_t moved = 0; moved <= shared; ++moved) {
        Terms counters(loops.size(), pool.number(0));
        for (size_t level = 0; level < std::min(moved + 1, shared); ++level)
          counters[level] = side->thread(model.loops[loops[level]].counter) +
                            (level == moved ? step : 0);
        if (llvm::is_contained(tried, counters))
          continue;
        tried.push_back(counters);
        ways.push_back(separates(*barrier, a, b, counters));
      }
    }
  }
  return anyOf(pool, ways);
}

} // namespace kopt
