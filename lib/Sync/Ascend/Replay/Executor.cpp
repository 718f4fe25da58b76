#include "Sync/Ascend/Replay/Executor.h"

#include "Sync/Ascend/Channels.h"

namespace kopt::pipes {
namespace {

using Do = Effect::Kind;

/// A pipe has an entry in the vector clocks for each of these memories, since
/// `DataSyncBarrier` can wait for the accesses to just one.
enum Memory : uint8_t { Global, Unified, Other, MemoryCount };
/// Scalar reads have an entry of their own, since they are complete at once,
/// while the scalar writes before them may not be.
constexpr unsigned scalarReads = pipeCount * MemoryCount;

struct PipeState {
  /// The instructions that wait to start, each with the scalar unit's clock
  /// when it was issued.
  std::deque<std::pair<const Instruction *, VectorClock>> queue;
  /// What is complete before its next instruction starts.
  VectorClock known;
  /// What was complete when its last access to each memory started.
  std::array<VectorClock, MemoryCount> lastStart;
  /// The accesses that automatic synchronisation may make the scalar unit wait
  /// for, each with the pipe's work up to it.
  std::vector<std::pair<const Instruction *, VectorClock>> unawaited;
};

struct Core {
  /// The instruction of the trace that is issued next.
  size_t next = 0;
  std::array<PipeState, pipeCount> pipeStates;
  std::array<uint32_t, scalarReads + 1> epochs{};
  std::map<SyncObject, std::deque<VectorClock>> signals;
  std::map<Channel, std::vector<std::pair<const Instruction *, VectorClock>>>
      sent;
  std::map<Channel, size_t> received;
};

class Executor {
public:
  Executor(LiftedKernel &lifted, ArrayRef<Trace> traces)
      : lifted(lifted), traces(traces), cores(traces.size()) {
    for (const Access &access : lifted.accesses)
      if (access.pipe == Pipe::S && lifted.options.hasAutoSync)
        scalarObjects.insert(access.event->object);
  }

  Execution run(bool isReversed) {
    for (bool isMoving = true; isMoving && !lifted.prover.budget.isSpent();) {
      isMoving = false;
      for (unsigned index = 0; index < cores.size(); ++index)
        while (advance(isReversed ? cores.size() - 1 - index : index))
          isMoving = true;
      // A deadlock is reported at the kernel's own waits.
      isMoving = isMoving || std::exchange(waitsAutomatically, false);
    }
    if (lifted.prover.budget.isSpent() ||
        !llvm::all_of(traces, [](const Trace &trace) { return trace.isWhole; }))
      return std::move(result);
    findStall();
    for (unsigned core = 0; core < cores.size() && !result.stall; ++core)
      for (const auto &[channel, sets] : cores[core].sent)
        for (unsigned waiter = 0; waiter < cores.size(); ++waiter)
          if (channel.kind == Channel::Kind::Flag && !result.leftOver &&
              llvm::is_contained(feedersOf(channel, waiter), core) &&
              available(channel, waiter) > 0)
            result.leftOver = {core, sets.back().first};
    return std::move(result);
  }

private:
  CoreId idOf(unsigned core) const {
    return {lifted.pool.number(traces[core].block),
            lifted.pool.number(traces[core].coreInBlock)};
  }

  ArrayRef<unsigned> feedersOf(const Channel &channel, unsigned waiter) {
    auto [entry, isNew] = feeders.try_emplace({channel, waiter});
    for (unsigned setter = 0; isNew && setter < cores.size(); ++setter)
      if (feeds(channel, idOf(setter), idOf(waiter), lifted).isTrue())
        entry->second.push_back(setter);
    return entry->second;
  }

  /// The receives so far. Whoever waits for a slot clears it for all cores, so
  /// that count is kept with core 0.
  size_t &taken(const Channel &channel, unsigned waiter) {
    return cores[channel.kind == Channel::Kind::Slot ? 0 : waiter]
        .received[channel];
  }
  int64_t credit(const Channel &channel, unsigned waiter) const {
    return creditOf(channel, idOf(waiter), lifted)->value;
  }

  /// How many more receives could pass now. A core that a barrier leaves out
  /// always passes it.
  int64_t available(const Channel &channel, unsigned waiter) {
    ArrayRef<unsigned> setters = feedersOf(channel, waiter);
    if (setters.empty())
      return channel.kind == Channel::Kind::Barrier;
    size_t least = SIZE_MAX;
    for (unsigned setter : setters)
      least = std::min(least, cores[setter].sent[channel].size());
    return least + credit(channel, waiter) - taken(channel, waiter);
  }

  /// Adds what is complete once the pipe has finished the work that it has
  /// started, or just its accesses to the memory `only`.
  void addWork(VectorClockBuilder &into, unsigned core, unsigned pipe,
               std::optional<Memory> only = std::nullopt) const {
    const PipeState &state = cores[core].pipeStates[pipe];
    into.add(only ? state.lastStart[*only] : state.known);
    for (unsigned memory = 0; memory < MemoryCount; ++memory)
      if (unsigned agent = pipe * MemoryCount + memory;
          (!only || memory == *only) && cores[core].epochs[agent] > 0)
        into.add(Moment{core, agent, cores[core].epochs[agent]});
  }

  VectorClock workOf(unsigned core, Pipe pipe) const {
    VectorClockBuilder all;
    addWork(all, core, static_cast<unsigned>(pipe));
    return all.take();
  }

  Memory memoryOf(const Access &access) const {
    return access.isGlobal()                                   ? Global
           : lifted.bufferOf(*access.event).store == Store::UB ? Unified
                                                               : Other;
  }

  void access(unsigned core, const Instruction &instruction, PipeState &state) {
    const Access &access = *instruction.access;
    Memory memory = memoryOf(access);
    bool isScalarRead = access.isScalarRead();
    unsigned agent =
        isScalarRead
            ? scalarReads
            : static_cast<unsigned>(access.pipe) * MemoryCount + memory;
    Moment moment{core, agent, ++cores[core].epochs[agent]};
    result.accesses[&access].push_back(
        {{core, &instruction}, moment, state.known});
    state.lastStart[memory] = state.known;
    if (isScalarRead)
      state.known = VectorClockBuilder().add(state.known).add(moment).take();
    if (access.pipe == Pipe::S)
      return;
    if (scalarObjects.contains(access.event->object))
      state.unawaited.emplace_back(&instruction, VectorClock());
    // An instruction completes as a whole.
    for (auto &[own, work] : llvm::reverse(state.unawaited)) {
      if (own->serial != instruction.serial)
        break;
      work = workOf(core, access.pipe);
    }
  }

  /// Whether automatic synchronisation makes `scalar` wait for `earlier`. A
  /// size from the inputs is taken to reach it, since a replay's are seldom
  /// real.
  bool mustAwait(const Instruction &scalar, const Instruction &earlier) const {
    const Access *a = earlier.access, *b = scalar.access;
    if (!a || isAwaitedIfOverlapping(*a, *b, lifted) == false)
      return false;
    const Footprint &x = earlier.footprint, &y = scalar.footprint;
    return x.meet(y) || (x.slot == y.slot && x.start <= y.start &&
                         !(a->bytes.constant() && a->rows.constant()));
  }

  /// The compiler puts a flag between a scalar access and an instruction that
  /// it conflicts with, which holds all that is issued later too. Returns false
  /// while that instruction has not run.
  bool awaitConflicts(unsigned core, const Instruction &scalar,
                      VectorClock &known) {
    for (PipeState &state : cores[core].pipeStates) {
      lifted.prover.budget.spend((state.queue.size() + state.unawaited.size()) /
                                 8);
      if (waitsAutomatically &&
          llvm::any_of(state.queue, [&](const auto &queued) {
            return mustAwait(scalar, *queued.first);
          }))
        return false;
      auto last =
          llvm::find_if(llvm::reverse(state.unawaited), [&](const auto &entry) {
            return mustAwait(scalar, *entry.first);
          });
      if (last == state.unawaited.rend())
        continue;
      known = join(known, last->second);
      state.unawaited.erase(state.unawaited.begin(), last.base());
    }
    return true;
  }

  bool receive(unsigned core, Channel channel, PipeState &state) {
    // A wait for a flag takes a set of any mode.
    while (available(channel, core) < 1)
      if (channel.kind != Channel::Kind::Flag ||
          ++channel.second == crossCoreModeCount)
        return false;
    VectorClockBuilder all;
    if (int64_t index = taken(channel, core)++ - credit(channel, core);
        index >= 0)
      for (unsigned setter : feedersOf(channel, core))
        all.add(cores[setter].sent[channel][index].second);
    state.known = all.add(state.known).take();
    return true;
  }

  void send(unsigned core, const Instruction &instruction) {
    const Channel &channel = instruction.effect.channel;
    cores[core].sent[channel].emplace_back(
        &instruction, workOf(core, instruction.effect.pipe));
    for (unsigned waiter = 0; waiter < cores.size(); ++waiter)
      if (channel.kind == Channel::Kind::Flag && !result.overflow &&
          available(channel, waiter) > AscendArch::mostSignals)
        result.overflow = {core, &instruction};
  }

  bool drain(unsigned core, const Effect &effect, PipeState &scalar) {
    std::optional<Memory> only;
    if (effect.kind != Do::Drain)
      only = effect.kind == Do::DrainGlobal    ? Global
             : effect.kind == Do::DrainUnified ? Unified
                                               : Other;
    auto isAwaited = [&](const auto &queued) {
      const Access *access = queued.first->access;
      return !only || (access && memoryOf(*access) == *only);
    };
    VectorClockBuilder all;
    for (unsigned pipe = 0; pipe < pipeCount; ++pipe) {
      if (effect.pipe == Pipe::All ? isMatmul(Pipe(pipe))
                                   : effect.pipe != Pipe(pipe))
        continue;
      if (llvm::any_of(cores[core].pipeStates[pipe].queue, isAwaited))
        return false;
      addWork(all, core, pipe, only);
    }
    scalar.known = all.add(scalar.known).take();
    return true;
  }

  /// Returns false if the pipe must wait.
  bool perform(unsigned core, const Instruction &instruction,
               PipeState &state) {
    lifted.prover.budget.spend(10);
    const Effect &effect = instruction.effect;
    if (instruction.access) {
      if (instruction.pipe() == Pipe::S &&
          scalarObjects.contains(instruction.access->event->object) &&
          !awaitConflicts(core, instruction, state.known))
        return false;
      access(core, instruction, state);
    } else if (effect.kind == Do::Signal) {
      cores[core].signals[effect.object].push_back(workOf(core, effect.pipe));
    } else if (effect.kind == Do::Await) {
      std::deque<VectorClock> &signals = cores[core].signals[effect.object];
      if (signals.empty())
        return false;
      state.known = join(state.known, signals.front());
      signals.pop_front();
    } else if (effect.kind == Do::Send) {
      send(core, instruction);
    } else if (effect.kind == Do::Receive) {
      return receive(core, effect.channel, state);
    } else if (effect.kind == Do::Hold) {
      state.known = workOf(core, effect.pipe);
    } else if (effect.kind == Do::ReleaseTask) {
      result.releases[core] = {{core, &instruction}, workOf(core, effect.pipe)};
    } else {
      return drain(core, effect, state);
    }
    return true;
  }

  /// Lets each pipe of a core run until it blocks, and issues one more
  /// instruction. Returns whether anything moved.
  bool advance(unsigned index) {
    Core &core = cores[index];
    bool hasMoved = false;
    for (PipeState &state : core.pipeStates)
      for (; !state.queue.empty(); state.queue.pop_front(), hasMoved = true) {
        state.known =
            join(state.known, std::exchange(state.queue.front().second, {}));
        if (!perform(index, *state.queue.front().first, state))
          break;
      }
    if (core.next == traces[index].instructions.size())
      return hasMoved;
    const Instruction &next = traces[index].instructions[core.next];
    PipeState &scalar = core.pipeStates[static_cast<unsigned>(Pipe::S)];
    if (next.pipe() != Pipe::S)
      core.pipeStates[static_cast<unsigned>(next.pipe())].queue.emplace_back(
          &next, scalar.known);
    else if (!perform(index, next, scalar))
      return hasMoved;
    ++core.next;
    return true;
  }

  /// The wait that keeps `pipe` of `core` from its later work, if any does.
  std::optional<Place> blockerOf(unsigned core, Pipe pipe) const {
    const Core &own = cores[core];
    if (const auto &queue =
            own.pipeStates[static_cast<unsigned>(pipe) % pipeCount].queue;
        !queue.empty())
      return Place{core, queue.front().first};
    if (own.next < traces[core].instructions.size())
      return Place{core, &traces[core].instructions[own.next]};
    return std::nullopt;
  }

  /// The wait that holds up the signal that `wait` needs. Nothing if no such
  /// signal is left to come.
  std::optional<Place> causeOf(const Place &wait) {
    const Effect &effect = wait.instruction->effect;
    auto findLater = [&](unsigned core, auto isWanted) -> std::optional<Place> {
      for (const PipeState &state : cores[core].pipeStates)
        for (const Instruction *queued : llvm::make_first_range(state.queue))
          if (!queued->access && isWanted(queued->effect))
            return blockerOf(core, queued->pipe());
      for (const Instruction &later :
           llvm::drop_begin(traces[core].instructions, cores[core].next))
        if (!later.access && isWanted(later.effect))
          return blockerOf(core, Pipe::S);
      return std::nullopt;
    };
    if (effect.kind == Do::Await)
      return findLater(wait.core, [&](const Effect &other) {
        return other.kind == Do::Signal && other.object == effect.object;
      });
    if (effect.kind != Do::Receive)
      return findLater(wait.core, [](const Effect &) { return true; });
    for (unsigned setter = 0; setter < cores.size(); ++setter)
      if (std::optional<Place> cause =
              findLater(setter, [&](const Effect &other) {
                Channel channel = effect.channel;
                if (channel.kind == Channel::Kind::Flag)
                  channel.second = other.channel.second;
                return other.kind == Do::Send && other.channel == channel &&
                       llvm::is_contained(feedersOf(channel, wait.core),
                                          setter) &&
                       cores[setter].sent[channel].size() +
                               credit(channel, wait.core) <=
                           taken(channel, wait.core);
              }))
        return cause;
    return std::nullopt;
  }

  /// Starts at the first blocked core's oldest wait, and follows the causes.
  void findStall() {
    std::optional<Place> wait;
    for (unsigned core = 0; core < cores.size() && !wait; ++core)
      for (unsigned pipe = 0; pipe < pipeCount; ++pipe)
        if (std::optional<Place> own = blockerOf(core, Pipe(pipe));
            own && (!wait || own->instruction < wait->instruction))
          wait = own;
    if (!wait)
      return;
    std::vector<Place> chain;
    for (; wait; wait = causeOf(*wait)) {
      auto again = llvm::find_if(chain, [&](const Place &place) {
        return place.instruction == wait->instruction;
      });
      if (again != chain.end()) {
        result.stall = {{again, chain.end()}, true};
        return;
      }
      chain.push_back(*wait);
    }
    result.stall = {chain, false};
  }

  LiftedKernel &lifted;
  ArrayRef<Trace> traces;
  std::vector<Core> cores;
  std::map<std::pair<Channel, unsigned>, SmallVector<unsigned>> feeders;
  /// What the scalar unit accesses, if automatic synchronisation is on.
  llvm::DenseSet<const MemoryObject *> scalarObjects;
  bool waitsAutomatically = true;
  Execution result;
};

} // namespace

Execution execute(LiftedKernel &lifted, ArrayRef<Trace> traces,
                  bool isReversed) {
  return Executor(lifted, traces).run(isReversed);
}

} // namespace kopt::pipes
