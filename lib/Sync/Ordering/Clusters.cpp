#include "Sync/Ordering/Clusters.h"

namespace kopt {

void Clusters::arrive(unsigned thread) {
  Barrier &barrier = barriers[setup.clusterOf(thread)];
  // A second arrival before the wait may count in the same phase as the first.
  if (openArrivals(thread) > 0)
    hazards.report(Hazard::Kind::LoosePhase, scheduler.participant(thread),
                   {thread});
  uint32_t number = threads[thread].arrivals++;
  if (number == barrier.phases.size())
    barrier.phases.emplace_back();
  Phase &phase = barrier.phases[number];
  bool isRelaxed = scheduler.actionOf(thread).flags & IsRelaxed;
  fences.arrive(thread, isRelaxed, phase.released);
  phase.releasedInits.add(fences.releasedInits(thread));
  scheduler.wake(thread);
  tryComplete(setup.clusterOf(thread));
}

void Clusters::wait(unsigned thread) {
  if (barriers[setup.clusterOf(thread)].completedPhases > threads[thread].waits)
    finishWait(thread);
}

void Clusters::finishWait(unsigned thread) {
  const Phase &phase =
      barriers[setup.clusterOf(thread)].phases[threads[thread].waits];
  clocks.learn(thread, phase.completed);
  fences.acquireInits(thread, phase.completedInits);
  uint32_t &most = blocks[setup.blockOf(thread)].waits;
  most = std::max(most, ++threads[thread].waits);
  scheduler.wake(thread);
}

bool Clusters::tryCompletePhase(unsigned cluster) {
  Barrier &barrier = barriers[cluster];
  if (barrier.completedPhases == barrier.phases.size())
    return false;
  unsigned size = setup.clusterBlocks * setup.blockThreads,
           first = cluster * size;
  for (; barrier.nextToArrive < size; ++barrier.nextToArrive)
    if (unsigned thread = first + barrier.nextToArrive;
        !scheduler.hasExited(thread) &&
        threads[thread].arrivals <= barrier.completedPhases)
      return false;
  barrier.nextToArrive = 0;
  Phase &phase = barrier.phases[barrier.completedPhases];
  if (barrier.completedPhases > 0)
    phase.releasedInits.add(
        barrier.phases[barrier.completedPhases - 1].completedInits);
  phase.completed = phase.released.take();
  phase.completedInits = phase.releasedInits.take();
  ++barrier.completedPhases;
  for (unsigned thread = first; thread < first + size; ++thread)
    if (scheduler.isBlocked(thread) &&
        scheduler.actionOf(thread).kind == Primitive::ClusterWait)
      wait(thread);
  return true;
}

void Clusters::tryComplete(unsigned cluster) {
  while (tryCompletePhase(cluster)) {
  }
}

void Clusters::reportLifetime(const AccessRecord &access, unsigned owningThread,
                              StringRef detail) {
  hazards.report(
      {Hazard::Kind::ClusterExit, access.by, Participant{owningThread},
       static_cast<uint64_t>(access.start), access.bytes, detail.str()});
}

void Clusters::addRemoteAccess(const AccessRecord &access) {
  unsigned thread = access.by.thread,
           owner = MachineSetup::ownerOf(access.start);
  assert(owner != setup.blockOf(thread) && "the access is not remote");
  if (threads[thread].waits == 0 && !clocks.of(thread).knowsAnyOf(owner))
    reportLifetime(access, owner * setup.blockThreads, "may not have started");
  else if (scheduler.liveThreads(owner) == 0)
    reportLifetime(access, owner * setup.blockThreads, "may have exited");
  blocks[owner].remoteAccesses.push_back({access, threads[thread].arrivals});
}

/// The block's memory lasts until all its threads have exited, so it is enough
/// that any one of them is ordered after a remote access. For a synchronous
/// access, a wait for a later arrival of its thread will do, even a relaxed
/// one.
void Clusters::checkLifetime(unsigned lastThread) {
  const Block &block = blocks[setup.blockOf(lastThread)];
  if (block.remoteAccesses.empty() && block.ownCopies.empty())
    return;
  clocks.adopt(lastThread, clocks.ofExitedThreads(setup.blockOf(lastThread)));
  for (const auto &[record, arrivals] : block.remoteAccesses)
    if (!memory.happensBefore(record, lastThread) &&
        (record.token || block.waits <= arrivals))
      reportLifetime(record, lastThread, "may have exited");
  for (const AccessRecord &copy : block.ownCopies) {
    if (memory.happensBefore(copy, lastThread))
      continue;
    // One that reads the block's memory is on its way to another block.
    if (copy.by.flags & Writes)
      hazards.report(Hazard::Kind::Abandoned, copy.by, {lastThread});
    else
      reportLifetime(copy, lastThread, "may have exited");
  }
}

void Clusters::onExit(unsigned thread) {
  if (scheduler.liveThreads(setup.blockOf(thread)) == 0)
    checkLifetime(thread);
  tryComplete(setup.clusterOf(thread));
}

} // namespace kopt
