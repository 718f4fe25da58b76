// The machine's background work. An access in a queue is made when it is issued
// and stays unordered until its token is known to be complete.
//
// One schedule speaks for all of them if each arrival and wait belongs to the
// same phase in every one. That holds if an arrival follows the completion of
// the phase before its own, and a wait both follows the completion of the phase
// before the one it sees and precedes the completion of the one after.
#include "Machine.h"

#include "kernel-opt/Target/Arch.h"

namespace kopt {

static constexpr unsigned warpgroupThreads = 4 * warpSize;

uint32_t Machine::tokenFor(unsigned thread, unsigned flags) {
  Queue &queue = threads[thread].queues[flags & InAnyQueue];
  uint32_t &token = queue.open[(flags & Writes) != 0];
  // A warpgroup's product is over once any of its threads has waited for it.
  uint32_t &source =
      flags & InMmaQueue
          ? productTokens[{thread - numberOf(thread) % warpgroupThreads,
                           queue.commits}]
          : token;
  if (!source) {
    source = tokens.size();
    tokens.emplace_back();
  }
  return token = source;
}

void Machine::commit(unsigned thread, unsigned flags) {
  Queue &queue = threads[thread].queues[flags & InAnyQueue];
  queue.tracked.push_back(std::exchange(queue.open, {}));
  queue.committed.emplace_back(ArrayRef(queue.tracked));
  queue.tracked.clear();
  ++queue.commits;
}

void Machine::waitForGroups(unsigned thread, const Action &action) {
  Queue &queue = threads[thread].queues[action.flags & InAnyQueue];
  int64_t count = static_cast<int64_t>(queue.committed.size()) -
                  std::max<int64_t>(action.operands[0], 0);
  auto complete = [&](uint32_t &token) {
    if (token)
      tokens[std::exchange(token, 0)].push_back(now(thread));
  };
  for (; static_cast<int64_t>(queue.haveRead) < count; ++queue.haveRead)
    for (Group &group : queue.committed[queue.haveRead])
      complete(group[0]);
  for (; count > 0 && !(action.flags & OnlyReads); --count, --queue.haveRead) {
    for (Group &group : queue.committed.front())
      complete(group[1]);
    queue.committed.pop_front();
  }
}

/// A warpgroup's threads all issue a product before any sees it complete, so
/// none of them gets ahead of the others' commits.
bool Machine::tryFinishProducts(unsigned thread) {
  const Action &action = threads[thread].waitsFor;
  unsigned first = thread - numberOf(thread) % warpgroupThreads;
  int64_t needed =
      threads[thread].queues[InMmaQueue].commits - action.operands[0];
  for (unsigned other = std::min(first + warpgroupThreads,
                                 (blockOf(thread) + 1) * setup.blockThreads);
       other-- > first;)
    if (threads[other].state != State::Exited &&
        threads[other].queues[InMmaQueue].commits < needed)
      return false;
  waitForGroups(thread, action);
  wake(thread);
  return true;
}

bool Machine::tryPass(Phase &phase, unsigned thread) {
  const Action &action = threads[thread].waitsFor;
  if (!phase.isInitialized ||
      (action.operands[1] & 1) == (phase.moment.epoch & 1))
    return false;
  Moment earlier = phase.moment;
  earlier.epoch -= earlier.epoch > 0;
  if (!threads[thread].clock.knows(earlier))
    report({Hazard::Kind::LoosePhase, partyOf(thread, action), phase.last});
  if (action.flags & IsRelaxed) {
    Clock &observed =
        threads[thread].observed[static_cast<size_t>(Scope::Block)];
    observed = kopt::join(observed, phase.completed);
  } else {
    learn(thread, phase.completed);
  }
  phase.passed.emplace_back(partyOf(thread, action), now(thread));
  wake(thread, 1);
  return true;
}

void Machine::advance(Phase &phase) {
  if (phase.pending != 0 || phase.bytes != 0 || phase.hasUnsized)
    return;
  ++phase.moment.epoch;
  phase.pending = phase.expected;
  phase.completed = phase.arrivals.add(phase.moment).take();
  auto passed = std::exchange(phase.passed, {});
  // One thread may speak for a warpgroup that has run a product together.
  llvm::SmallDenseSet<std::pair<uint32_t, uint32_t>> groups;
  for (const auto &[party, moment] : passed)
    if (threads[party.thread].queues.contains(InMmaQueue) &&
        phase.completed.knows(moment))
      groups.insert({moment.block, moment.agent / warpgroupThreads});
  for (const auto &[party, moment] : passed)
    if (!phase.completed.knows(moment) &&
        !groups.contains({moment.block, moment.agent / warpgroupThreads}))
      report({Hazard::Kind::LoosePhase, party, phase.last});
  llvm::erase_if(phase.waiting,
                 [&](unsigned thread) { return tryPass(phase, thread); });
}

void Machine::contribute(Phase &phase, unsigned thread, const Action &action) {
  Thread &self = threads[thread];
  if (!self.clock.knows(phase.moment))
    report({Hazard::Kind::LoosePhase, partyOf(thread, action), phase.last});
  auto completeHere = [&](const Group &group) {
    for (uint32_t token : group)
      if (token && tokens[token].size() < 4)
        tokens[token].push_back(
            {phase.moment.block, phase.moment.agent, phase.moment.epoch + 1});
  };
  int64_t arrivals = 0;
  if (action.kind == Primitive::PhaseComplete) {
    completeHere(std::exchange(self.queues[OnPhase].open, {}));
    phase.bytes -= action.operands[1];
    phase.hasUnsized |= (action.flags & IsUnsized) != 0;
  } else if (action.kind == Primitive::PhaseArriveAfterCopies) {
    // The copies stay in their group, but later ones are not covered here.
    Queue &queue = self.queues[InCopyQueue];
    if (queue.open != Group{})
      queue.tracked.push_back(std::exchange(queue.open, {}));
    for (ArrayRef<Group> groups : queue.committed)
      llvm::for_each(groups, completeHere);
    llvm::for_each(queue.tracked, completeHere);
    arrivals = !(action.flags & IsExtra);
  } else {
    arrivals = action.operands[1];
    phase.bytes += action.operands[2];
    mostExpectedBytes = std::max(mostExpectedBytes, action.operands[2]);
  }
  if (arrivals > phase.pending) {
    report({Hazard::Kind::Deadlock, partyOf(thread, action), phase.last, 0, 0,
            "phase " + std::to_string(phase.moment.epoch) +
                " of the mbarrier gets more than its " +
                std::to_string(phase.expected) + " arrivals"});
    return abandon(thread);
  }
  if (arrivals > 0)
    publish(thread, phase.arrivals, action.flags & IsRelaxed);
  phase.pending -= arrivals;
  phase.expected -= action.flags & Drops ? arrivals : 0;
  if (action.operands[2] != 0 || phase.bytes == 0 || !phase.last.site)
    phase.last = partyOf(thread, action);
  wake(thread, phase.moment.epoch);
  advance(phase);
}

void Machine::usePhase(unsigned thread, const Action &action) {
  constexpr int64_t barrierBytes = 8;
  uint64_t location = locate(thread, action.operands[0]);
  Phase &phase = phases[location];
  bool initializes = action.kind == Primitive::PhaseInit;
  Action touch{Primitive::Access,
               initializes ? Writes | OnlyInits : Reads | IsAtomic,
               Scope::Device,
               action.site,
               action.tag,
               {action.operands[0], barrierBytes, action.operands[1]}};
  access(thread, touch);
  if (initializes) {
    unsigned block = location / SharedLayout::remoteUnit;
    SmallVector<unsigned> waiting = std::move(phase.waiting);
    phase = {true, action.operands[1], action.operands[1], 0,
             Moment{block, blocks[block].agents++, 0}};
    llvm::erase_if(waiting,
                   [&](unsigned each) { return tryPass(phase, each); });
    phase.waiting = std::move(waiting);
    return wake(thread);
  }
  if (action.kind == Primitive::PhaseTest) {
    if (!tryPass(phase, thread)) {
      threads[thread].state = State::Ready;
      threads[thread].result = 0;
    }
  } else if (action.kind == Primitive::PhaseWait) {
    if (!tryPass(phase, thread))
      phase.waiting.push_back(thread);
  } else if (phase.isInitialized) {
    contribute(phase, thread, action);
  } else if (phase.moment.agent != 0) {
    report({Hazard::Kind::Deadlock,
            partyOf(thread, action),
            {thread},
            0,
            0,
            "the mbarrier has been invalidated or overwritten"});
    abandon(thread);
  } else {
    abandon(thread);
  }
}

/// Lets products finish. Once every arrival is in, copies of unknown size have
/// brought the rest of the bytes.
bool Machine::finishBackgroundWork() {
  size_t before = productWaits.size();
  llvm::erase_if(productWaits,
                 [&](unsigned thread) { return tryFinishProducts(thread); });
  bool isSettled = productWaits.size() < before;
  for (auto &[location, phase] : phases) {
    if (!phase.hasUnsized || phase.pending != 0 || phase.bytes <= 0)
      continue;
    phase.hasUnsized = false;
    phase.bytes = 0;
    advance(phase);
    isSettled = true;
  }
  return isSettled;
}

int64_t Machine::sizeUnsized(int64_t address, unsigned flags, int64_t &start) {
  constexpr int64_t leastBytes = 16;
  unsized[address] |= !(flags & InMmaQueue);
  auto tile = setup.extents.upper_bound(address);
  if (tile == setup.extents.begin() ||
      std::prev(tile)->first + std::prev(tile)->second <= address)
    return leastBytes;
  --tile;
  start -= address - tile->first;
  return tile->second;
}

std::map<int64_t, int64_t> Machine::inferExtents(const SharedLayout &layout,
                                                 bool onlyCopies) const {
  // A tile ends where the next one, an mbarrier or its variable does. A product
  // reads the whole of the tile that its descriptor points into.
  std::map<int64_t, int64_t> extents;
  for (bool isCopy : {true, false}) {
    for (auto [address, byCopy] : unsized) {
      auto inside = extents.upper_bound(address);
      const SharedLayout::Variable *variable = layout.at(address);
      if (byCopy != isCopy || (onlyCopies && !isCopy) || !variable ||
          (inside != extents.begin() &&
           std::prev(inside)->first + std::prev(inside)->second > address))
        continue;
      int64_t end = variable->address + variable->bytes.value_or(INT32_MAX);
      if (isCopy && mostExpectedBytes > 0)
        end = std::min(end, address + mostExpectedBytes);
      for (auto [other, otherByCopy] : unsized)
        if (other > address && (otherByCopy || !isCopy))
          end = std::min(end, other);
      if (auto barrier = phases.upper_bound(address); barrier != phases.end())
        end = std::min<int64_t>(end, barrier->first);
      // With no tile after it, a copy's is as large as the one before.
      bool isOpen = end - address > SharedLayout::remoteUnit / 2;
      if (inside != extents.begin() &&
          layout.at(std::prev(inside)->first) == variable &&
          (isOpen || (isCopy && !unsized.contains(end))))
        end = std::min(end, address + std::prev(inside)->second);
      else if (isOpen)
        end = address + 16;
      extents[address] = end - address;
    }
  }
  return extents;
}

} // namespace kopt
