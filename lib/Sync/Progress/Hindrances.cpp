#include "Sync/Progress/Hindrances.h"

#include "Semantics/PrimitiveKinds.h"
#include "Sync/Prover/BarrierOrder.h"
#include "Sync/Prover/Writers.h"

namespace kopt {

/// Whether a thread may have to wait here for other threads.
static bool mayBlock(const Event &event) {
  if (event.kind == Primitive::WaitGroups)
    return event.has(InWgmmaQueue);
  if (isMbarrierOperation(event.kind))
    return event.kind == Primitive::MbarrierWait;
  return !event.has(OnlyArrives) &&
         !llvm::is_contained({Primitive::Access, Primitive::Fence,
                              Primitive::ProxyFence, Primitive::Commit,
                              Primitive::ClusterArrive, Primitive::WgmmaFence,
                              Primitive::Accumulate, Primitive::GridWait,
                              Primitive::Site},
                             event.kind);
}

/// Whether the threads that `event` waits for release it by running it too, and
/// not by an arrival somewhere else.
static bool isMeeting(const Event &event) {
  return isWholeBarrier(event) || isWarpCollective(event.kind) ||
         event.kind == Primitive::GridBarrier;
}

/// Whether one thread may come to `position` before it runs `event`.
bool Hindrances::mayPrecede(unsigned position, const Event &event) const {
  SmallVector<int, 4> loops = model.loopsAround(event);
  return position <
         (loops.empty() ? event.position : model.loops[loops[0]].end);
}

Term Hindrances::mayBeStuck(const SymbolicThread &thread,
                            const SpinLoop &other) const {
  Term enters = thread(other.loop->entry);
  if (&other != &spin || spin.loop->parent >= 0)
    return enters;
  Term comesFirst = prover.pool.number(0);
  for (Term id : {model.threadNumber, model.blockId[0], model.blockId[1],
                  model.blockId[2]})
    comesFirst = (isDescending ? less(id, thread(id)) : less(thread(id), id)) |
                 (equal(thread(id), id) & comesFirst);
  return enters & ~comesFirst;
}

/// Whether `wait` may be for `other`, directly or through further threads.
Term Hindrances::isWaitedFor(const EventInstance &wait,
                             const SymbolicThread &other) const {
  bool hasOnlyMeetings = llvm::all_of(model.events, [](const Event &event) {
    return !mayBlock(event) || isMeeting(event);
  });
  if (wait.event.kind == Primitive::GridBarrier ||
      (!hasOnlyMeetings && model.clusterSize.count() > 1))
    return prover.pool.number(1);
  Term isSameBlock = prover.isSameBlock(wait.thread, other);
  return hasOnlyMeetings && isWarpCollective(wait.event.kind)
             ? isSameBlock & prover.isSameWarp(wait.thread, other)
             : isSameBlock;
}

/// `thread`, in the iterations that `iterations` is in.
static SymbolicThread inIterationsOf(const SyncModel &model,
                                     const SymbolicThread &thread,
                                     const SymbolicThread &iterations) {
  SymbolicThread result;
  for (Term id :
       llvm::concat<const Term>(model.threadVariables, model.blockVariables))
    result.set(id, thread(id));
  for (const LoopModel &loop : model.loops)
    result.set(loop.counter, iterations(loop.counter));
  return result;
}

Term Hindrances::mayHoldUp(const EventInstance &write) const {
  const SymbolicThread &other = addAnyThread(prover),
                       &earlier =
                           prover.addThread(prover.self, Prover::NewCounters);
  SymbolicThread writer = inIterationsOf(model, write.thread, earlier),
                 otherAlongside = inIterationsOf(model, other, earlier);
  Terms ways;
  for (const SpinLoop *loop : unproved) {
    unsigned begin = loop->loop->begin;
    if (mayPrecede(begin, write.event))
      ways.push_back(mayBeStuck(writer, *loop));
    Term isStuck = mayBeStuck(other, *loop);
    // Before sm_70, a lane that spins keeps the others of its warp from
    // running.
    if (prover.isLockstep && mayPrecede(begin, write.event))
      ways.push_back(isStuck & prover.isSameBlock(writer, other) &
                     prover.isSameWarp(writer, other));
    for (const Event &event : model.events) {
      if (!mayBlock(event) || !mayPrecede(event.position, write.event))
        continue;
      prover.budget.spend(model.events.size());
      if (prover.budget.isSpent())
        return prover.pool.number(1);
      EventInstance wait{event, writer};
      Term hasArrived = isMeeting(event) && !mayPrecede(begin, event)
                            ? otherAlongside(event.guard)
                            : prover.pool.number(0);
      ways.push_back(wait.runs() & isStuck & ~hasArrived &
                     isWaitedFor(wait, other));
    }
  }
  return anyOf(prover.pool, ways);
}

bool Hindrances::isFreedAtOnce(const Event &write) const {
  const auto *taken = llvm::find_if(unproved, [&](const SpinLoop *other) {
    return llvm::any_of(other->polls,
                        [&](const Poll &poll) { return poll.read == &write; });
  });
  if (taken == unproved.end() || prover.isLockstep)
    return false;
  const LoopModel &loop = *(*taken)->loop;
  // If one thread takes the lock for its block, no other there spins, so they
  // all come to the block's barriers.
  bool barriersPass = unproved.size() == 1 && model.soleThreadOf(loop.entry) &&
                      llvm::all_of(model.events, [](const Event &event) {
                        return !mayBlock(event) || isWholeBarrier(event) ||
                               isWarpCollective(event.kind);
                      });
  for (const Event &event : llvm::drop_begin(model.events, loop.end)) {
    if ((mayBlock(event) && !barriersPass) ||
        llvm::any_of(unproved, [&](const SpinLoop *other) {
          return other->loop->begin == event.position;
        }))
      return false;
    if (event.object == write.object && event.has(Writes) &&
        (overwrites(event) || isUpdate(event, llvm::AtomicRMWInst::And)) &&
        event.offset == write.offset && event.loop == loop.parent &&
        plainlyImplies(loop.entry, event.guard))
      return true;
  }
  return false;
}

} // namespace kopt
