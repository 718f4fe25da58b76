// The order that barriers give. Two accesses are ordered if some run of some
// barrier lies between them. Only the runs next to either access are tried,
// which can miss an order but never invent one.
#include "Prover.h"

namespace kopt {

static size_t commonDepth(ArrayRef<int> a, ArrayRef<int> b) {
  return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first -
         a.begin();
}

bool isWholeBarrier(const Event &event) {
  return event.kind == Primitive::Barrier && !event.has(OnlyArrives) &&
         event.operands[1].isFalse() && !event.operands[0].dependsOn(OnThread);
}

Term Prover::precedes(const Instance &a, const Instance &b) const {
  SmallVector<int, 4> loops = model.loopsAround(a.event);
  loops.truncate(commonDepth(loops, model.loopsAround(b.event)));
  Term result = pool.number(a.event.position < b.event.position);
  for (int loop : llvm::reverse(loops)) {
    Term x = a.view(model.loops[loop].counter),
         y = b.view(model.loops[loop].counter);
    result =
        result.isTrue() ? lessEqual(x, y) : less(x, y) | (equal(x, y) & result);
  }
  return result;
}

void Prover::findBarriers(
    llvm::function_ref<bool(const Event &)> isConvergent) {
  const Event *arrival = nullptr;
  for (const Event &event : model.events) {
    if (event.kind == Primitive::ClusterArrive)
      arrival = &event;
    if (event.kind == Primitive::Access || !isConvergent(event))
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

  auto isSure = [&](const Barrier &barrier, const Event &event) {
    SmallVector<int, 4> loops = model.loopsAround(event);
    return barrier.scope >= Scope::Block && barrier.arrive == barrier.wait &&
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
      if (before < 0 && step < next && isSure(barriers[next - 1 - step], event))
        before = barriers[next - 1 - step].wait->position;
      if (after < 0 && next + step < barriers.size() &&
          isSure(barriers[next + step], event))
        after = barriers[next + step].wait->position;
    }
    barrierBefore.push_back(before);
    barrierAfter.push_back(after);
  }
}

bool Prover::hasWideBarrier() const {
  return llvm::any_of(barriers, [](const Barrier &barrier) {
    return barrier.scope > Scope::Block;
  });
}

bool Prover::areParted(const Event &a, const Event &b) const {
  if (a.position > b.position)
    return areParted(b, a);
  if (barrierBefore[b.position] < static_cast<int>(a.position) ||
      ((a.flags | b.flags) & InAnyQueue))
    return false;
  SmallVector<int, 4> loops = model.loopsAround(a);
  size_t depth = commonDepth(loops, model.loopsAround(b));
  if (depth == 0)
    return true;
  // The way round their loop, from b to a, needs a barrier too.
  const LoopModel &loop = model.loops[loops[depth - 1]];
  int after = barrierAfter[b.position];
  return barrierBefore[a.position] >= static_cast<int>(loop.begin) ||
         (after >= 0 && after < static_cast<int>(loop.end) && depth == 1 &&
          !model.events[after].guard.dependsOn(OnThread));
}

/// Whether the run of `barrier` in the iterations `counters` orders a before b.
Term Prover::separates(const Barrier &barrier, const Instance &a,
                       const Instance &b, ArrayRef<Term> counters) {
  View first = a.view.copy(), second = b.view.copy();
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
  Instance arrival{*barrier.arrive, first}, wait{*barrier.wait, second};
  conditions.push_back(precedes(wait, b));
  if (conditions.back().isFalse())
    return conditions.back();
  Term isAfterA = precedes(a, arrival);
  if (barrier.scope == Scope::Block) {
    // A thread that does not come has exited before the barrier lets go.
    conditions.push_back(isAfterA | ~arrival.runs());
  } else {
    conditions.append({isAfterA, arrival.runs()});
  }
  conditions.push_back(wait.runs());
  if (barrier.scope <= Scope::Block)
    conditions.push_back(isSameBlock(a.view, b.view));
  if (barrier.scope == Scope::Thread)
    conditions.append({isSameWarp(a.view, b.view),
                       names(barrier.wait->operands[0], second, first)});
  for (size_t axis = 0; barrier.scope == Scope::Cluster && axis < 3; ++axis)
    conditions.push_back(
        isSame(a.view, b.view, model.blockId[axis] - model.clusterRank[axis]));
  return allOf(pool, conditions);
}

/// Whether the thread of `a` commits it and waits for all its groups, and that
/// wait comes before `b`.
Term Prover::isDrainedBefore(const Instance &a, const Instance &b) {
  Terms ways;
  Term isCommitted = pool.number(0);
  SmallVector<int, 4> loops = model.loopsAround(a.event);
  for (const Event &event : llvm::drop_begin(model.events, a.event.position)) {
    if (!(event.flags & a.event.flags & InAnyQueue) ||
        (event.loop >= 0 && !llvm::is_contained(loops, event.loop)))
      continue;
    Instance run{event, a.view};
    if (event.kind == Primitive::Commit)
      isCommitted = isCommitted | run.runs();
    if (event.kind != Primitive::WaitGroups ||
        (event.has(OnlyReads) && a.event.has(Writes)))
      continue;
    Event done = event;
    done.flags = 0;
    ways.push_back(isCommitted & run.runs() &
                   a.view(equal(event.operands[0], 0)) &
                   isOrdered({done, a.view}, b));
  }
  return anyOf(pool, ways);
}

Term Prover::isOrdered(const Instance &a, const Instance &b) {
  constexpr size_t mostBarriers = 24;
  if (a.event.has(InAnyQueue))
    return isDrainedBefore(a, b);
  // Which write a proxy fence covers is known only for shared memory.
  if (b.event.has(InAsyncProxy) && a.event.has(Writes) &&
      llvm::none_of(llvm::drop_begin(model.events, a.event.position),
                    [&](const Event &event) {
                      return event.kind == Primitive::ProxyFence &&
                             (event.position < b.event.position ||
                              (event.loop >= 0 && event.loop == b.event.loop));
                    }))
    return pool.number(0);
  Term isOneBlock = isSameBlock(a.view, b.view);
  Terms ways{isOneBlock & isSameThread(a.view, b.view) & precedes(a, b)};
  SmallVector<int, 4> loopsA = model.loopsAround(a.event),
                      loopsB = model.loopsAround(b.event);
  unsigned begin =
               loopsA.empty() ? a.event.position : model.loops[loopsA[0]].begin,
           end = loopsB.empty() ? b.event.position : model.loops[loopsB[0]].end;
  SmallVector<const Barrier *> near;
  for (const Barrier &barrier : barriers)
    if (barrier.wait->position < end &&
        (barrier.scope > Scope::Block || isOneBlock.isTrue()) &&
        (barrier.arrive->position >= begin ||
         (barrier.scope == Scope::Block &&
          barrier.wait->guard.dependsOn(OnThread) &&
          !plainlyImplies(a.event.guard, barrier.wait->guard))))
      near.push_back(&barrier);
  budget.spend(1 + barriers.size() / 8);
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
  for (const Barrier *barrier : near) {
    SmallVector<int, 4> loops = model.loopsAround(*barrier->wait);
    SmallVector<Terms> tried;
    // In the iterations of a or of b, and in the one after a or before b.
    for (auto [side, sideLoops, step] :
         {std::tuple(&a, &loopsA, 1), std::tuple(&b, &loopsB, -1)}) {
      size_t shared = commonDepth(loops, *sideLoops);
      for (size_t moved = 0; moved <= shared; ++moved) {
        Terms counters(loops.size(), pool.number(0));
        for (size_t level = 0; level < std::min(moved + 1, shared); ++level)
          counters[level] = side->view(model.loops[loops[level]].counter) +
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
