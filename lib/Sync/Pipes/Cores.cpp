#include "Cores.h"

namespace kopt::pipes {
namespace {

using Do = Effect::Kind;

/// A pipe has an agent for its accesses to each of these, since a data barrier
/// waits for one kind.
enum Memory : uint8_t { Global, Unified, Other, MemoryCount };
constexpr unsigned scalarReads = pipeCount * MemoryCount;

struct Unit {
  /// With what was complete when each was issued.
  std::deque<std::pair<const Instruction *, Clock>> queue;
  Clock known;
  /// What was complete when its last access of each kind started.
  std::array<Clock, MemoryCount> lastStart;
};

struct Core {
  size_t next = 0;
  std::array<Unit, pipeCount> units;
  std::array<uint32_t, scalarReads + 1> epochs{};
  std::map<Carrier, std::deque<Clock>> signals;
  std::map<Channel, std::vector<std::pair<const Instruction *, Clock>>> sent;
  std::map<Channel, size_t> received;
};

class Executor {
public:
  Executor(Lifted &lifted, ArrayRef<Trace> traces)
      : lifted(lifted), traces(traces), cores(traces.size()) {}

  Execution run(bool isReversed) {
    for (bool isMoving = true; isMoving && !lifted.prover.budget.isSpent();) {
      isMoving = false;
      for (unsigned index = 0; index < cores.size(); ++index)
        while (advance(isReversed ? cores.size() - 1 - index : index))
          isMoving = true;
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
            lifted.pool.number(traces[core].lane)};
  }

  ArrayRef<unsigned> feedersOf(const Channel &channel, unsigned waiter) {
    auto [entry, isNew] = feeders.try_emplace({channel, waiter});
    for (unsigned setter = 0; isNew && setter < cores.size(); ++setter)
      if (feeds(channel, idOf(setter), idOf(waiter), lifted).isTrue())
        entry->second.push_back(setter);
    return entry->second;
  }

  /// Whoever waits for a slot clears it for all.
  size_t &taken(const Channel &channel, unsigned waiter) {
    return cores[channel.kind == Channel::Kind::Slot ? 0 : waiter]
        .received[channel];
  }
  int64_t credit(const Channel &channel, unsigned waiter) const {
    return creditOf(channel, idOf(waiter), lifted)->value;
  }

  int64_t available(const Channel &channel, unsigned waiter) {
    ArrayRef<unsigned> setters = feedersOf(channel, waiter);
    if (setters.empty())
      return channel.kind == Channel::Kind::Barrier;
    size_t least = SIZE_MAX;
    for (unsigned setter : setters)
      least = std::min(least, cores[setter].sent[channel].size());
    return least + credit(channel, waiter) - taken(channel, waiter);
  }

  /// All that the pipe has been given so far, once it is complete.
  void addWork(ClockBuilder &into, unsigned core, unsigned pipe,
               std::optional<Memory> only = std::nullopt) const {
    const Unit &unit = cores[core].units[pipe];
    into.add(only ? unit.lastStart[*only] : unit.known);
    for (unsigned memory = 0; memory < MemoryCount; ++memory)
      if (unsigned agent = pipe * MemoryCount + memory;
          (!only || memory == *only) && cores[core].epochs[agent] > 0)
        into.add(Moment{core, agent, cores[core].epochs[agent]});
  }

  Clock workOf(unsigned core, Pipe pipe) const {
    ClockBuilder all;
    addWork(all, core, static_cast<unsigned>(pipe));
    return all.take();
  }

  void access(unsigned core, const Instruction &instruction, Unit &unit) {
    const Access &access = *instruction.access;
    Memory memory = access.isGlobal() ? Global
                    : lifted.buffers[access.event->object].store == Store::UB
                        ? Unified
                        : Other;
    bool isScalarRead = access.pipe == Pipe::S && !access.writes();
    unsigned agent =
        isScalarRead
            ? scalarReads
            : static_cast<unsigned>(access.pipe) * MemoryCount + memory;
    Moment moment{core, agent, ++cores[core].epochs[agent]};
    result.accesses[&access].push_back(
        {{core, &instruction}, moment, unit.known});
    unit.lastStart[memory] = unit.known;
    if (isScalarRead)
      unit.known = ClockBuilder().add(unit.known).add(moment).take();
  }

  bool receive(unsigned core, Channel channel, Unit &unit) {
    constexpr int64_t lastMode = 2;
    while (available(channel, core) < 1)
      if (channel.kind != Channel::Kind::Flag || ++channel.second > lastMode)
        return false;
    ClockBuilder all;
    if (int64_t index = taken(channel, core)++ - credit(channel, core);
        index >= 0)
      for (unsigned setter : feedersOf(channel, core))
        all.add(cores[setter].sent[channel][index].second);
    unit.known = all.add(unit.known).take();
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

  bool drain(unsigned core, const Effect &effect, Unit &scalar) {
    ClockBuilder all;
    for (unsigned pipe = 0; pipe < pipeCount; ++pipe) {
      if (effect.pipe == Pipe::All ? Pipe(pipe) >= Pipe::Matmul
                                   : effect.pipe != Pipe(pipe))
        continue;
      if (!cores[core].units[pipe].queue.empty())
        return false;
      addWork(all, core, pipe,
              effect.kind == Do::Drain
                  ? std::nullopt
                  : std::optional(effect.kind == Do::DrainGlobal ? Global
                                                                 : Unified));
    }
    scalar.known = all.add(scalar.known).take();
    return true;
  }

  /// Returns false if the pipe must wait.
  bool perform(unsigned core, const Instruction &instruction, Unit &unit) {
    lifted.prover.budget.spend(10);
    const Effect &effect = instruction.effect;
    if (instruction.access) {
      access(core, instruction, unit);
    } else if (effect.kind == Do::Signal) {
      cores[core].signals[effect.carrier].push_back(workOf(core, effect.pipe));
    } else if (effect.kind == Do::Await) {
      std::deque<Clock> &signals = cores[core].signals[effect.carrier];
      if (signals.empty())
        return false;
      unit.known = join(unit.known, signals.front());
      signals.pop_front();
    } else if (effect.kind == Do::Send) {
      send(core, instruction);
    } else if (effect.kind == Do::Receive) {
      return receive(core, effect.channel, unit);
    } else if (effect.kind == Do::Hold) {
      unit.known = workOf(core, effect.pipe);
    } else if (effect.kind == Do::ReleaseTask) {
      result.releases[core] = {{core, &instruction}, workOf(core, effect.pipe)};
    } else {
      return drain(core, effect, unit);
    }
    return true;
  }

  bool advance(unsigned index) {
    Core &core = cores[index];
    bool hasMoved = false;
    for (Unit &unit : core.units)
      for (; !unit.queue.empty(); unit.queue.pop_front(), hasMoved = true) {
        unit.known =
            join(unit.known, std::exchange(unit.queue.front().second, {}));
        if (!perform(index, *unit.queue.front().first, unit))
          break;
      }
    if (core.next == traces[index].instructions.size())
      return hasMoved;
    const Instruction &next = traces[index].instructions[core.next];
    Unit &scalar = core.units[0];
    if (next.pipe() != Pipe::S)
      core.units[static_cast<unsigned>(next.pipe())].queue.emplace_back(
          &next, scalar.known);
    else if (!perform(index, next, scalar))
      return hasMoved;
    ++core.next;
    return true;
  }

  /// The wait that keeps `pipe` of `core` from its later work, if any does.
  std::optional<Place> obstacleOf(unsigned core, Pipe pipe) const {
    const Core &own = cores[core];
    if (const auto &queue =
            own.units[static_cast<unsigned>(pipe) % pipeCount].queue;
        !queue.empty())
      return Place{core, queue.front().first};
    if (own.next < traces[core].instructions.size())
      return Place{core, &traces[core].instructions[own.next]};
    return std::nullopt;
  }

  /// What holds up the instruction that `wait` needs.
  std::optional<Place> causeOf(const Place &wait) {
    const Effect &effect = wait.instruction->effect;
    auto findLater = [&](unsigned core, auto isWanted) -> std::optional<Place> {
      for (const Unit &unit : cores[core].units)
        for (const Instruction *queued : llvm::make_first_range(unit.queue))
          if (!queued->access && isWanted(queued->effect))
            return obstacleOf(core, queued->pipe());
      for (const Instruction &later :
           llvm::drop_begin(traces[core].instructions, cores[core].next))
        if (!later.access && isWanted(later.effect))
          return obstacleOf(core, Pipe::S);
      return std::nullopt;
    };
    if (effect.kind == Do::Await)
      return findLater(wait.core, [&](const Effect &other) {
        return other.kind == Do::Signal && other.carrier == effect.carrier;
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

  void findStall() {
    std::optional<Place> wait;
    for (unsigned core = 0; core < cores.size() && !wait; ++core)
      for (unsigned pipe = 0; pipe < pipeCount; ++pipe)
        if (std::optional<Place> own = obstacleOf(core, Pipe(pipe));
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

  Lifted &lifted;
  ArrayRef<Trace> traces;
  std::vector<Core> cores;
  std::map<std::pair<Channel, unsigned>, SmallVector<unsigned>> feeders;
  Execution result;
};

} // namespace

Execution execute(Lifted &lifted, ArrayRef<Trace> traces, bool isReversed) {
  return Executor(lifted, traces).run(isReversed);
}

} // namespace kopt::pipes
