#include "Sync/Ordering/HappensBeforeMachine.h"

#include "Semantics/PrimitiveKinds.h"
#include "Sync/Ordering/Deadlock.h"

namespace kopt {

HappensBeforeMachine::HappensBeforeMachine(MachineSetup given, Budget &budget)
    : setup(std::move(given)), budget(budget) {}

/// Tells the parts that watch a block's exit of an access to shared memory.
void HappensBeforeMachine::checkLifetimeOf(const AccessRecord &record) {
  unsigned flags = record.by.flags;
  if (MachineSetup::ownerOf(record.start) != setup.blockOf(record.by.thread))
    clusters.addRemoteAccess(record);
  else if ((flags & OnMbarrier) && (flags & (Writes | InAsyncProxy)))
    clusters.addOwnCopy(record);
  if (flags & InBulkQueue)
    queues.noteBulkRead(record.by);
}

AccessRecord HappensBeforeMachine::accessAnywhere(unsigned thread,
                                                  const Action &action,
                                                  bool isShared,
                                                  bool isRemote) {
  AccessRecord record{.by = participantOf(thread, action),
                      .epoch = clocks.epochOf(thread),
                      .token = action.flags & InAnyQueue
                                   ? queues.issue(thread, action.flags)
                                   : 0,
                      .start = firstGlobal};
  if (!isShared)
    return record;
  unsigned first = isRemote ? setup.clusterOf(thread) * setup.clusterBlocks
                            : setup.blockOf(thread),
           end = first + (isRemote ? setup.clusterBlocks : 1);
  for (unsigned block = first; block < end; ++block) {
    record.start = static_cast<int64_t>(block) * SharedLayout::remoteUnit;
    checkLifetimeOf(record);
  }
  return record;
}

std::optional<AccessRecord> HappensBeforeMachine::access(unsigned thread,
                                                         const Action &action) {
  unsigned flags = action.flags;
  int64_t start = locate(thread, action.operands[0]),
          bytes = action.operands[1];
  if (flags & IsUnsized) {
    TileSizes::Tile tile = tiles.resolve(start, flags);
    start = tile.start;
    bytes = tile.bytes;
  }
  AsyncToken token = flags & InAnyQueue ? queues.issue(thread, flags) : 0;
  // Every lane of a wgmma names the same tile, so one stands for its warp.
  if (bytes <= 0 || ((flags & InWgmmaQueue) && setup.laneOf(thread) != 0))
    return std::nullopt;
  // An access that is left out could hide a race, so the run must not finish.
  if (!memory.hasRoomFor(bytes)) {
    budget.spend(budget.stepsLeft());
    return std::nullopt;
  }

  AccessRecord record{.by = participantOf(thread, action),
                      .epoch = clocks.epochOf(thread),
                      .token = token,
                      .value = action.operands[2],
                      .start = start,
                      .bytes = static_cast<int32_t>(bytes),
                      .scope = action.scope,
                      .isCertain = action.isCertain};
  if (MachineSetup::isShared(start))
    checkLifetimeOf(record);
  if (usesTensorMemory(flags))
    tensorColumns.checkAccess(record.by, start, bytes);
  // A tile's size is a guess, which must not destroy an mbarrier next to it.
  if ((flags & Writes) && !(flags & (OnlyInits | IsUnsized)))
    mbarriers.overwrite(start, bytes);

  // An acquire orders the access itself, and a release publishes it.
  bool synchronizes = fences.synchronizes(flags);
  if (synchronizes && (flags & Reads))
    fences.read(thread, action, start);
  memory.add(record);
  if (synchronizes && (flags & Writes))
    fences.write(thread, action, start);
  return record;
}

/// An mbarrier is memory too. With its initialisation as a write and every
/// other use as an atomic read, a use that may come too early is a race. A
/// copy counts its bytes there when they arrive, which is within the phase.
void HappensBeforeMachine::accessMbarrier(unsigned thread,
                                          const Action &action) {
  unsigned flags = Reads | IsAtomic;
  if (action.kind == Primitive::MbarrierInit)
    flags = Writes | OnlyInits;
  else if (action.kind == Primitive::MbarrierCompleteTx)
    flags |= OnMbarrier;
  access(thread,
         {Primitive::Access,
          flags,
          Scope::Device,
          action.site,
          action.tag,
          {action.operands[0], Mbarriers::objectBytes, action.operands[1]}});
}

void HappensBeforeMachine::dispatch(unsigned thread, const Action &action) {
  if (action.kind == Primitive::SetRegisters ||
      (action.flags & (NeedsWarpgroup | NeedsWholeBlock)))
    return warpgroups.arrive(thread);
  if (isWarpCollective(action.kind))
    return warps.arrive(thread);
  if (isMbarrierOperation(action.kind)) {
    accessMbarrier(thread, action);
    return mbarriers.perform(thread);
  }
  switch (action.kind) {
  case Primitive::Barrier:
  case Primitive::GridBarrier:
    return barriers.arrive(thread);
  case Primitive::ClusterArrive:
    return clusters.arrive(thread);
  case Primitive::ClusterWait:
    return clusters.wait(thread);
  case Primitive::WaitGroups:
    return queues.wait(thread);
  case Primitive::AllocateTensorMemory:
    return tensorColumns.perform(thread);
  // The rest never block.
  case Primitive::Fence:
    fences.fence(thread, action.flags, action.scope);
    break;
  case Primitive::ProxyFence:
    clocks.fenceProxy(thread, action.flags);
    break;
  case Primitive::Commit:
    queues.commit(thread, action.flags);
    break;
  // These order nothing between the threads of this kernel.
  case Primitive::WgmmaFence:
  case Primitive::GridWait:
  case Primitive::Site:
    break;
  default:
    return abandon(thread);
  }
  scheduler.proceed(thread);
}

std::optional<int64_t> HappensBeforeMachine::perform(unsigned thread,
                                                     const Action &action) {
  if (action.kind == Primitive::Access) {
    access(thread, action);
    return 0;
  }
  constexpr int64_t stepsPerAction = 2;
  budget.spend(stepsPerAction);
  scheduler.block(thread, action);
  dispatch(thread, action);
  return scheduler.isReady(thread) ? std::optional(takeResult(thread))
                                   : std::nullopt;
}

void HappensBeforeMachine::exit(unsigned thread) {
  scheduler.exit(thread);
  clocks.onExit(thread);
  warps.onExit(thread);
  warpgroups.onExit(thread);
  barriers.onExit(thread);
  queues.onExit(thread);
  clusters.onExit(thread);
  tensorColumns.onExit(thread);
}

bool HappensBeforeMachine::run(ThreadProgram &program,
                               llvm::function_ref<bool()> isDone) {
  auto resume = [&](unsigned thread) { program.resume(thread, *this); };
  auto finishBackgroundWork = [&](bool isIdle) {
    bool hasFinishedWgmma = queues.finishWgmmaWaits();
    bool hasFinishedCopy =
        isIdle && !hasFinishedWgmma && mbarriers.finishUnsizedCopies();
    return hasFinishedWgmma || hasFinishedCopy;
  };
  Scheduler::Outcome outcome =
      scheduler.run(resume, finishBackgroundWork, isDone);
  if (outcome == Scheduler::Outcome::Deadlocked) {
    std::optional<Hazard> registers = warpgroups.explainDeadlock();
    report(registers ? *registers
                     : explainDeadlock(setup, scheduler, barriers, mbarriers));
  }
  return outcome != Scheduler::Outcome::Unfinished;
}

HappensBeforeMachine::Snapshot HappensBeforeMachine::snapshot() {
  constexpr int64_t stepsPerThread = 8;
  budget.spend(stepsPerThread * setup.threadCount() +
               static_cast<int64_t>(memory.cellCount()) / 4);
  return parts();
}

void HappensBeforeMachine::restore(Snapshot &snapshot) {
  // A part has references as members, so it is rebuilt in place.
  auto replace = [&]<typename Part>(Part &part) {
    std::destroy_at(&part);
    std::construct_at(&part, std::move(std::get<Part>(snapshot)));
  };
  std::apply([&](auto &...part) { (replace(part), ...); }, parts());
}

std::vector<int64_t> HappensBeforeMachine::finalState() const {
  std::vector<int64_t> state;
  mbarriers.appendState(state);
  barriers.appendState(state);
  warpgroups.appendState(state);
  for (unsigned thread = 0; thread < setup.threadCount(); ++thread) {
    state.push_back(clusters.openArrivals(thread));
    queues.appendState(thread, state);
  }
  return state;
}

} // namespace kopt
