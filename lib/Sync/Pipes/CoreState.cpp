#include "CoreState.h"

#include "llvm/IR/Function.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt::pipes {

using llvm::formatv;
using Cell = Carrier::Kind;
using Do = Effect::Kind;

std::string describe(const Step &step, int64_t x, int64_t y) {
  constexpr StringRef names[] = {"SetFlag",
                                 "WaitFlag",
                                 "PipeBarrier",
                                 "DataSyncBarrier",
                                 "Mutex::Lock",
                                 "Mutex::Unlock",
                                 "AllocTensor",
                                 "EnQue",
                                 "DeQue",
                                 "FreeTensor",
                                 "CrossCoreSetFlag",
                                 "CrossCoreWaitFlag",
                                 "SyncAll",
                                 "IBSet",
                                 "IBWait",
                                 "InitDetermineComputeWorkspace",
                                 "WaitPreBlock",
                                 "NotifyNextBlock",
                                 "WaitPreTaskEnd",
                                 "SetNextTaskStart",
                                 "SetAtomic",
                                 "WaitIterateAll"};
  StringRef name = names[static_cast<size_t>(step.operation)];
  switch (step.operation) {
  case PipeOp::Set:
  case PipeOp::Wait:
    return formatv("'{0}<{1}_{2}>({3})'", name, spell(step.pipe),
                   spell(Pipe(step.other)), x);
  case PipeOp::Barrier:
    return formatv("'{0}<PIPE_{1}>'", name, spell(step.pipe));
  case PipeOp::Lock:
  case PipeOp::Unlock:
    return formatv("'{0}<PIPE_{1}>({2})'", name, spell(step.pipe),
                   x % allocatedMutex);
  case PipeOp::CrossSet:
    return formatv("'{0}<{1}, PIPE_{2}>({3})'", name, step.other,
                   spell(step.pipe), x);
  case PipeOp::CrossWait:
    return formatv("'{0}({1})'", name, x);
  case PipeOp::SlotSet:
  case PipeOp::SlotWait:
    return formatv("'{0}' of core {1}, event {2}", name, x, y);
  default:
    return formatv("'{0}'", name);
  }
}

static int64_t vectorsPerBlock(const Lifted &lifted) {
  return lifted.mix == CoreMix::CubeAndTwoVectors ? 2 : 1;
}

Term vectorIndexOf(const CoreId &core, const Lifted &lifted) {
  return vectorsPerBlock(lifted) == 2 ? core.block * 2 + core.lane - 1
                                      : core.block;
}

Term feeds(const Channel &channel, const CoreId &setter, const CoreId &waiter,
           const Lifted &lifted) {
  auto isCube = [&](const CoreId &core) {
    return lifted.pool.number(lifted.isCube(0)) & equal(core.lane, 0);
  };
  Term areVectors = ~isCube(setter) & ~isCube(waiter),
       isAlike = areVectors | (isCube(setter) & isCube(waiter)),
       isMate = equal(setter.block, waiter.block),
       from = vectorIndexOf(setter, lifted), to = vectorIndexOf(waiter, lifted);
  switch (channel.kind) {
  case Channel::Kind::Flag:
    return channel.second == 0   ? isAlike
           : channel.second == 1 ? isMate & areVectors
                                 : isMate & ~isAlike;
  case Channel::Kind::Barrier:
    return channel.second & WithCubes ? lifted.pool.number(1)
           : channel.first == 0       ? areVectors
                                      : areVectors & less(from, channel.first) &
                                            less(to, channel.first);
  case Channel::Kind::Slot:
    return areVectors & equal(from, channel.first);
  case Channel::Kind::Order:
    return areVectors &
           (equal(from + 1, to) |
            (equal(to, 0) & equal(from + 1, lifted.model.gridSize[0] *
                                                vectorsPerBlock(lifted))));
  }
  llvm_unreachable("every kind has a case");
}

Term creditOf(const Channel &channel, const CoreId &waiter,
              const Lifted &lifted) {
  TermPool &pool = lifted.pool;
  return select(pool.number(channel.kind == Channel::Kind::Order) &
                    equal(vectorIndexOf(waiter, lifted), 0),
                pool.number(1), pool.number(0));
}

SmallVector<Effect, 3> crossCoreEffects(const Step &step, int64_t x, int64_t y,
                                        bool isCube, const Lifted &lifted) {
  Effect drain{Do::Drain, Pipe::All};
  auto send = [](Channel channel) {
    return Effect{Do::Send, Pipe::S, {}, channel};
  };
  auto receive = [](Channel channel) {
    return Effect{Do::Receive, Pipe::S, {}, channel};
  };
  Channel all{Channel::Kind::Barrier, x, step.other},
      slot{Channel::Kind::Slot, x, y}, order{Channel::Kind::Order};
  switch (step.operation) {
  case PipeOp::CrossSet:
    return {{Do::Send, step.pipe, {}, {Channel::Kind::Flag, x, step.other}}};
  case PipeOp::CrossWait:
    return {{Do::Receive,
             lifted.options.arch.waitsOnPipes && step.pipe != Pipe::All
                 ? step.pipe
                 : Pipe::S,
             {},
             {Channel::Kind::Flag, x}}};
  case PipeOp::SyncAll:
    if (isCube && !(step.other & WithCubes))
      return {};
    return {drain, send(all), receive(all)};
  case PipeOp::SlotSet:
    return {drain, send(slot)};
  case PipeOp::SlotWait:
    return {drain, receive(slot)};
  case PipeOp::InitOrder:
    return {drain};
  case PipeOp::WaitPrevious:
    return {drain, receive(order)};
  case PipeOp::NotifyNext:
    return {drain, send(order)};
  default:
    return {};
  }
}

int64_t CoreState::get(const Carrier &key) const {
  auto cell = cells.find(key);
  return cell == cells.end() ? 0 : cell->second;
}

void CoreState::put(const Carrier &key, int64_t value) {
  if (value == 0)
    cells.erase(key);
  else
    cells[key] = value;
}

std::optional<Carrier> CoreState::awaited() const {
  auto cell = cells.lower_bound({Cell::Awaited});
  return cell != cells.end() && cell->first.kind == Cell::Awaited
             ? std::optional(cell->first)
             : std::nullopt;
}

std::optional<Misuse> CoreState::stall(const Lifted &lifted) const {
  std::optional<Carrier> flag = awaited();
  if (!flag)
    return std::nullopt;
  Step wait{&lifted.model.events[get(*flag) - 1],
            {},
            PipeOp::Wait,
            Pipe(flag->group / pipeCount),
            flag->group % pipeCount};
  return Misuse{deadlock,
                describe(wait, flag->index, 0) + " has no set before it",
                wait.event, nullptr,
                PipeAction{PipeOp::Set, wait.pipe, wait.other, flag->index}};
}

class CoreState::Applier {
public:
  Applier(CoreState &state, const Step &step, int64_t x, int64_t y, bool isCube,
          const Lifted &lifted)
      : state(state), step(step), x(x), y(y), isCube(isCube), lifted(lifted),
        arch(lifted.options.arch), here(step.event->position + 1) {}

  Outcome apply(bool looksAhead) {
    if (std::optional<Carrier> flag = state.awaited();
        flag &&
        (!step.is(PipeOp::Set) || step.pipe == Pipe(flag->group % pipeCount))) {
      outcome.misuse = state.stall(lifted);
      state.put(*flag, 0);
    }
    if (step.operation <= PipeOp::Wait)
      useFlag(looksAhead);
    else if (step.operation <= PipeOp::DataBarrier)
      useBarrier();
    else if (step.operation <= PipeOp::Unlock)
      useMutex();
    else if (step.operation <= PipeOp::Free)
      useQueue();
    else if (step.operation <= PipeOp::NotifyNext)
      useOtherCores();
    else if (step.operation <= PipeOp::StartTask)
      useTask();
    else if (step.is(PipeOp::Atomic))
      state.put(call(), step.other);
    else
      outcome.effects.push_back({Do::Drain, step.pipe});
    return std::move(outcome);
  }

private:
  Carrier call() const {
    return {Cell::Called, static_cast<unsigned>(step.operation)};
  }

  /// `mark` is the value of a cell that holds a position.
  void fail(StringRef id, const Twine &what, int64_t mark = 0) {
    outcome.misuse = {id, (describe(step, x, y) + " " + what).str(), step.event,
                      mark > 0 ? &lifted.model.events[mark - 1] : nullptr};
    if (step.operation <= PipeOp::Wait && id != invalid)
      outcome.misuse->flag = {PipeOp::Set, step.pipe, step.other, x};
  }

  void useFlag(bool looksAhead) {
    if (step.pipe == Pipe::All || step.other >= pipeCount ||
        Pipe(step.other) == Pipe::All)
      return fail(invalid, "needs two single pipes");
    if (x < 0 || x >= AscendArch::eventIds)
      return fail(invalid, "has an id outside 0 to 7");
    Carrier flag{Cell::Flag,
                 static_cast<unsigned>(step.pipe) * pipeCount + step.other, x};
    int64_t now = state.get(flag);
    Carrier early{Cell::Awaited, flag.group, x};
    if (step.is(PipeOp::Set) && state.get(early)) {
      state.put(early, 0);
      outcome.effects = {{Do::Signal, step.pipe, flag},
                         {Do::Await, Pipe(step.other), flag}};
    } else if (step.is(PipeOp::Set)) {
      if (now > 0)
        fail(unpaired, "sets a flag that is still set", now);
      state.put(flag, now < 0 ? now + 1 : here);
      outcome.effects.push_back({Do::Signal, step.pipe, flag});
    } else if (now <= 0 && !looksAhead) {
      if (Pipe(step.other) == Pipe::S)
        return fail(deadlock, "has no set before it");
      state.put(early, here);
    } else {
      state.put(flag, now > 0 ? 0 : now - 1);
      outcome.effects.push_back({Do::Await, Pipe(step.other), flag});
    }
  }

  void useBarrier() {
    if (step.is(PipeOp::DataBarrier))
      outcome.effects.push_back({step.other == 0   ? Do::Drain
                                 : step.other == 1 ? Do::DrainGlobal
                                                   : Do::DrainUnified,
                                 Pipe::All});
    else if (step.pipe == Pipe::S)
      fail(invalid, "is illegal: the scalar unit keeps its own order");
    else
      outcome.effects.push_back(
          {step.pipe == Pipe::All ? Do::Drain : Do::Hold, step.pipe});
  }

  void useMutex() {
    bool isLiteral = x < allocatedMutex || !lifted.model.kernel.hasFnAttribute(
                                               allocatesMutexesAttribute);
    int64_t id = isLiteral ? x : x - allocatedMutex;
    if (!arch.hasMutexes)
      return fail(invalid, "needs ascend950");
    if (id < 0 || id >= AscendArch::mutexIds)
      return fail(invalid, "has an id outside 0 to 27");
    if (step.pipe == Pipe::All)
      return fail(invalid, "needs a single pipe");
    if (isLiteral && lifted.usesQueues)
      return fail(invalid, "has a literal id, which a 'TQue' may use too");
    Carrier mutex{Cell::Mutex, 0, id}, lock{Cell::Locked, 0, id};
    int64_t holder = state.get(lock);
    if (step.is(PipeOp::Lock)) {
      if (holder)
        return fail(invalid, "locks a mutex that is still locked", holder);
      if (state.get(mutex))
        outcome.effects.push_back({Do::Await, step.pipe, mutex});
      state.put(mutex, 0);
      return state.put(lock, here);
    }
    if (!holder || lifted.model.events[holder - 1].operands[1]->value !=
                       static_cast<int64_t>(step.pipe))
      return fail(invalid, "unlocks a mutex that this pipe has not locked",
                  holder);
    state.put(lock, 0);
    state.put(mutex, 1);
    outcome.effects.push_back({Do::Signal, step.pipe, mutex});
  }

  void useQueue() {
    int64_t count = lifted.buffers.find(step.event->object)->second.count;
    auto cell = [&](Cell kind, int64_t index = 0) {
      return Carrier{kind, step.event->object->number, index};
    };
    Pipe producer = step.pipe, consumer = Pipe(step.other % pipeCount);
    if (step.is(PipeOp::Take)) {
      for (int64_t tried = 0; tried < count; ++tried) {
        int64_t slot = (state.get(cell(Cell::Rotation)) + tried) % count;
        if (state.get(cell(Cell::Taken, slot)))
          continue;
        state.put(cell(Cell::Taken, slot), 1);
        state.put(cell(Cell::Rotation), (slot + 1) % count);
        outcome.slot = slot;
        // A buffer that has never been freed has nothing to wait for.
        outcome.effects.push_back(
            {Do::Await, producer, cell(Cell::Emptied, slot)});
        return;
      }
      return fail(deadlock, "finds no free buffer in its queue");
    }
    if (step.is(PipeOp::Dequeue)) {
      if (!state.get(cell(Cell::Queued)))
        return fail(deadlock, "finds its queue empty");
      outcome.slot = state.get(cell(Cell::Queued)) - 1;
      for (int64_t place = 0; place < count; ++place)
        state.put(cell(Cell::Queued, place),
                  state.get(cell(Cell::Queued, place + 1)));
      state.put(cell(Cell::Filled, outcome.slot), 0);
      outcome.effects.push_back(
          {Do::Await, consumer, cell(Cell::Filled, outcome.slot)});
      return;
    }
    if (!state.get(cell(Cell::Taken, x)))
      return fail(unpaired, "is given a tensor that is already free");
    if (step.is(PipeOp::Free)) {
      state.put(cell(Cell::Taken, x), 0);
      outcome.effects.push_back({Do::Signal, consumer, cell(Cell::Emptied, x)});
      return;
    }
    if (int64_t earlier = state.get(cell(Cell::Filled, x)))
      return fail(unpaired, "is given a tensor that is still in the queue",
                  earlier);
    int64_t place = 0;
    while (state.get(cell(Cell::Queued, place)))
      ++place;
    state.put(cell(Cell::Queued, place), x + 1);
    state.put(cell(Cell::Filled, x), here);
    outcome.effects.push_back({Do::Signal, producer, cell(Cell::Filled, x)});
  }

  void useOtherCores() {
    if (step.operation <= PipeOp::CrossWait &&
        (x < 0 || x > arch.lastCrossCoreId))
      return fail(invalid,
                  "has an id outside 0 to " + Twine(arch.lastCrossCoreId));
    if (step.is(PipeOp::CrossSet) && step.other > 2)
      return fail(invalid, "has a mode other than 0, 1 and 2");
    if (step.is(PipeOp::CrossSet) &&
        (step.pipe == Pipe::S || step.pipe == Pipe::All))
      return fail(invalid, "cannot be set on that pipe");
    if (step.is(PipeOp::SyncAll) && step.other == (WithCubes | InSoftware))
      return fail(invalid, "in software cannot include the cube cores");
    if (step.is(PipeOp::SyncAll) && !isCube && lifted.blocks() &&
        x > *lifted.blocks() * vectorsPerBlock(lifted))
      return fail(deadlock, "waits for " + Twine(x) + " cores, more than run");
    if (step.operation >= PipeOp::InitOrder && isCube)
      return fail(invalid, "is only for vector cores");
    if (step.is(PipeOp::InitOrder))
      state.put(call(), 1);
    else if (step.operation > PipeOp::InitOrder &&
             !state.called(PipeOp::InitOrder))
      return fail(invalid, "needs 'InitDetermineComputeWorkspace' before it");
    outcome.effects = crossCoreEffects(step, x, y, isCube, lifted);
  }

  void useTask() {
    if (int64_t earlier = state.get(call()))
      return fail(invalid, "is called twice on one core", earlier);
    state.put(call(), here);
    if (step.is(PipeOp::StartTask))
      outcome.effects.push_back(
          {Do::ReleaseTask, isCube ? Pipe(step.other % pipeCount) : step.pipe});
  }

  CoreState &state;
  const Step &step;
  int64_t x, y;
  bool isCube;
  const Lifted &lifted;
  const AscendArch &arch;
  int64_t here;
  Outcome outcome;
};

Outcome CoreState::apply(const Step &step, int64_t x, int64_t y, unsigned lane,
                         const Lifted &lifted, bool looksAhead) {
  return Applier(*this, step, x, y, lifted.isCube(lane), lifted)
      .apply(looksAhead);
}

std::vector<Misuse> CoreState::finish(const Lifted &lifted) const {
  std::vector<Misuse> left;
  if (std::optional<Misuse> misuse = stall(lifted))
    left.push_back(*misuse);
  for (const auto &[key, value] : cells) {
    const Event *event =
        value > 0 && (key.kind == Cell::Flag || key.kind == Cell::Filled ||
                      key.kind == Cell::Locked)
            ? &lifted.model.events[value - 1]
            : nullptr;
    if (!event)
      continue;
    Misuse &misuse = left.emplace_back(
        Misuse{unpaired,
               key.kind == Cell::Filled ? "a tensor is still in its queue"
                                        : "a mutex is still locked",
               event});
    if (key.kind == Cell::Flag) {
      misuse.flag = {PipeOp::Wait, Pipe(key.group / pipeCount),
                     key.group % pipeCount, key.index};
      misuse.message = formatv("the flag {0}_{1} with id {2} is still set",
                               spell(misuse.flag->pipe),
                               spell(Pipe(misuse.flag->other)), key.index);
    }
    misuse.message += " when the kernel exits";
  }
  for (auto [isUsed, operation] :
       {std::pair(lifted.waitsForTask, PipeOp::WaitTask),
        std::pair(lifted.startsTask, PipeOp::StartTask)}) {
    if (!isUsed || called(operation))
      continue;
    auto call = llvm::find_if(lifted.model.events, [&](const Event &event) {
      return event.kind == Primitive::PipeSync &&
             event.operands[0].constant() == static_cast<int64_t>(operation);
    });
    left.push_back({invalid,
                    "a core exits without calling " +
                        describe({nullptr, {}, operation}, 0, 0),
                    &*call});
  }
  return left;
}

bool CoreState::isOutsideTask(const Access &access,
                              const Lifted &lifted) const {
  return access.isGlobal() &&
         ((lifted.waitsForTask && !called(PipeOp::WaitTask) &&
           !Lifted::isTiling(*access.event->object)) ||
          (access.writes() && called(PipeOp::StartTask)));
}

} // namespace kopt::pipes
