#include "Sync/Ascend/CoreState.h"

#include "Sync/Ascend/Channels.h"
#include "Sync/Ascend/Spelling.h"
#include "llvm/IR/Function.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt::pipes {

using Do = Effect::Kind;

/// A flag's two pipes are packed into the `group` of its cells.
static unsigned groupOfFlag(Pipe from, unsigned to) {
  return static_cast<unsigned>(from) * pipeCount + to;
}
static Pipe sourceOf(unsigned group) { return Pipe(group / pipeCount); }
static unsigned destinationOf(unsigned group) { return group % pipeCount; }

static const Event &eventAt(int64_t mark, const LiftedKernel &lifted) {
  assert(mark > 0 && static_cast<size_t>(mark) <= lifted.model.events.size() &&
         "a mark is an event's position plus one");
  return lifted.model.events[mark - 1];
}

int64_t CoreState::get(const Cell &cell) const {
  auto found = cells.find(cell);
  return found == cells.end() ? 0 : found->second;
}

void CoreState::put(const Cell &cell, int64_t value) {
  if (value == 0)
    cells.erase(cell);
  else
    cells[cell] = value;
}

std::optional<CoreState::Cell> CoreState::deferredWait() const {
  auto found = cells.lower_bound({Cell::Kind::DeferredWait});
  return found != cells.end() && found->first.kind == Cell::Kind::DeferredWait
             ? std::optional(found->first)
             : std::nullopt;
}

std::optional<Misuse> CoreState::stall(const LiftedKernel &lifted) const {
  std::optional<Cell> flag = deferredWait();
  if (!flag)
    return std::nullopt;
  Step wait{&eventAt(get(*flag), lifted),
            {},
            PipeOp::Wait,
            sourceOf(flag->group),
            destinationOf(flag->group)};
  return Misuse{deadlock,
                describe(wait, flag->index, 0) + " has no set before it",
                wait.event, nullptr,
                PipeAction{PipeOp::Set, wait.pipe, wait.other, flag->index}};
}

/// Applies one step to a state.
class CoreState::Applier {
public:
  Applier(CoreState &state, const Step &step, int64_t x, int64_t y,
          unsigned coreInBlock, const LiftedKernel &lifted)
      : state(state), step(step), x(x), y(y), coreInBlock(coreInBlock),
        isCube(lifted.isCube(coreInBlock)), lifted(lifted),
        arch(lifted.options.arch), ownMark(step.event->position + 1) {}

  Outcome apply(EarlyWait earlyWait) {
    // Only a set on another pipe is sure not to depend on the held one.
    if (std::optional<Cell> flag = state.deferredWait();
        flag && (!step.is(PipeOp::Set) ||
                 step.pipe == Pipe(destinationOf(flag->group)))) {
      outcome.misuse = state.stall(lifted);
      state.put(*flag, 0);
    }
    switch (*familyOf(step.operation)) {
    case PipeOpFamily::Flag:
      useFlag(earlyWait);
      break;
    case PipeOpFamily::Barrier:
      useBarrier();
      break;
    case PipeOpFamily::Mutex:
      useMutex();
      break;
    case PipeOpFamily::Queue:
      useQueue();
      break;
    case PipeOpFamily::CrossCore:
      useOtherCores();
      break;
    case PipeOpFamily::Task:
      useTask();
      break;
    case PipeOpFamily::AtomicMode:
      state.put(ownCall(), step.other);
      break;
    case PipeOpFamily::Finish:
      outcome.effects.push_back({Do::Drain, step.pipe});
      break;
    case PipeOpFamily::BufferReset:
      break;
    case PipeOpFamily::IdAllocation:
    case PipeOpFamily::Declaration:
      llvm_unreachable("LiftedKernel makes no step of these");
    }
    return std::move(outcome);
  }

private:
  using Kind = Cell::Kind;

  Cell ownCall() const {
    return {Kind::Called, static_cast<unsigned>(step.operation)};
  }

  void fail(StringRef id, const Twine &what, int64_t relatedMark = 0) {
    outcome.misuse = {id, (describe(step, x, y) + " " + what).str(), step.event,
                      relatedMark > 0 ? &eventAt(relatedMark, lifted)
                                      : nullptr};
    if (step.is(PipeOpFamily::Flag) && id != invalid)
      outcome.misuse->flag = {PipeOp::Set, step.pipe, step.other, x};
  }

  void useFlag(EarlyWait earlyWait) {
    if (step.pipe == Pipe::All || step.other >= pipeCount ||
        Pipe(step.other) == Pipe::All)
      return fail(invalid, "needs two single pipes");
    if (x < 0 || x >= AscendArch::eventIds)
      return fail(invalid, "has an id outside 0 to 7");
    unsigned group = groupOfFlag(step.pipe, step.other);
    SyncObject object{SyncObject::Kind::Flag, group, x};
    Effect signal{Do::Signal, step.pipe, object},
        await{Do::Await, Pipe(step.other), object};
    Cell flag{Kind::Flag, group, x}, deferred{Kind::DeferredWait, group, x};
    int64_t now = state.get(flag);
    if (step.is(PipeOp::Set) && state.get(deferred)) {
      state.put(deferred, 0);
      outcome.effects = {signal, await};
    } else if (step.is(PipeOp::Set)) {
      if (now > 0)
        fail(unpaired, "sets a flag that is still set", now);
      state.put(flag, now < 0 ? now + 1 : ownMark);
      outcome.effects.push_back(signal);
    } else if (now <= 0 && earlyWait == EarlyWait::Defer) {
      // A scalar unit that waits can never issue the set.
      if (Pipe(step.other) == Pipe::S)
        return fail(deadlock, "has no set before it");
      state.put(deferred, ownMark);
    } else {
      state.put(flag, now > 0 ? 0 : now - 1);
      outcome.effects.push_back(await);
    }
  }

  void useBarrier() {
    if (step.is(PipeOp::DataBarrier) && step.other == ReachAll)
      outcome.effects = {{Do::DrainGlobal, Pipe::All},
                         {Do::DrainUnified, Pipe::All},
                         {Do::DrainCube, Pipe::All}};
    else if (step.is(PipeOp::DataBarrier))
      outcome.effects.push_back(
          {step.other == ReachGM ? Do::DrainGlobal : Do::DrainUnified,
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
    SyncObject mutex{SyncObject::Kind::Mutex, 0, id};
    Cell locked{Kind::Locked, 0, id}, unlocked{Kind::Unlocked, 0, id};
    int64_t holder = state.get(locked);
    if (step.is(PipeOp::Lock)) {
      if (holder)
        return fail(invalid, "locks a mutex that is still locked", holder);
      if (state.get(unlocked))
        outcome.effects.push_back({Do::Await, step.pipe, mutex});
      state.put(unlocked, 0);
      return state.put(locked, ownMark);
    }
    if (!holder || pipeOf(eventAt(holder, lifted)) != step.pipe)
      return fail(invalid, "unlocks a mutex that this pipe has not locked",
                  holder);
    state.put(locked, 0);
    state.put(unlocked, 1);
    outcome.effects.push_back({Do::Signal, step.pipe, mutex});
  }

  void useQueue() {
    if (step.is(PipeOp::Take))
      takeBuffer();
    else if (step.is(PipeOp::Dequeue))
      dequeue();
    else if (!state.get(queueCell(Kind::Taken, x)))
      fail(unpaired, "is given a tensor that is already free");
    else if (step.is(PipeOp::Free))
      freeBuffer();
    else
      enqueue();
  }

  Cell queueCell(Kind kind, int64_t index = 0) const {
    return {kind, step.event->object->number, index};
  }
  SyncObject filled(int64_t slot) const {
    return {SyncObject::Kind::Filled, step.event->object->number, slot};
  }
  SyncObject emptied(int64_t slot) const {
    return {SyncObject::Kind::Emptied, step.event->object->number, slot};
  }
  int64_t bufferCount() const { return lifted.bufferOf(*step.event).count; }
  Pipe producer() const { return step.pipe; }
  Pipe consumer() const { return Pipe(step.other % pipeCount); }

  void takeBuffer() {
    int64_t count = bufferCount();
    for (int64_t tried = 0; tried < count; ++tried) {
      int64_t slot = (state.get(queueCell(Kind::NextBuffer)) + tried) % count;
      if (state.get(queueCell(Kind::Taken, slot)))
        continue;
      state.put(queueCell(Kind::Taken, slot), 1);
      state.put(queueCell(Kind::NextBuffer), (slot + 1) % count);
      outcome.slot = slot;
      // The state does not record whether the buffer has ever been freed. If it
      // has not, this orders nothing in the proof, and the replay leaves it
      // out.
      outcome.effects.push_back({Do::Await, producer(), emptied(slot)});
      return;
    }
    fail(deadlock, "finds no free buffer in its queue");
  }

  void enqueue() {
    if (int64_t earlier = state.get(queueCell(Kind::Filled, x)))
      return fail(unpaired, "is given a tensor that is still in the queue",
                  earlier);
    int64_t place = 0;
    while (state.get(queueCell(Kind::Queued, place)))
      ++place;
    assert(place < bufferCount() && "each buffer is in the queue at most once");
    if (int64_t depth = lifted.bufferOf(*step.event).depth;
        depth > 0 && place >= depth)
      fail(invalid, "puts tensor " + Twine(place + 1) +
                        " into a queue whose depth is " + Twine(depth));
    state.put(queueCell(Kind::Queued, place), x + 1);
    state.put(queueCell(Kind::Filled, x), ownMark);
    outcome.effects.push_back({Do::Signal, producer(), filled(x)});
  }

  void dequeue() {
    if (!state.get(queueCell(Kind::Queued)))
      return fail(deadlock, "finds its queue empty");
    outcome.slot = state.get(queueCell(Kind::Queued)) - 1;
    for (int64_t place = 0, count = bufferCount(); place < count; ++place)
      state.put(queueCell(Kind::Queued, place),
                state.get(queueCell(Kind::Queued, place + 1)));
    state.put(queueCell(Kind::Filled, outcome.slot), 0);
    outcome.effects.push_back({Do::Await, consumer(), filled(outcome.slot)});
  }

  void freeBuffer() {
    state.put(queueCell(Kind::Taken, x), 0);
    outcome.effects.push_back({Do::Signal, consumer(), emptied(x)});
  }

  /// Returns whether the cross-core flag's mode, id and pipe are legal.
  bool checkCrossCoreFlag() {
    bool isSet = step.is(PipeOp::CrossSet),
         isForOneVector =
             arch.signalsOneVectorCore && step.other == BetweenCubeAndOneVector;
    int64_t id = isForOneVector && isCube && x >= secondVectorIds
                     ? x - secondVectorIds
                     : x;
    if (isSet && step.other > BetweenCubeAndVectors && !isForOneVector)
      fail(invalid, arch.signalsOneVectorCore
                        ? "has a mode other than 0, 1, 2 and 4"
                        : "has a mode other than 0, 1 and 2");
    else if (id < 0 || id > arch.lastCrossCoreId)
      fail(invalid, "has an id outside 0 to " + Twine(arch.lastCrossCoreId) +
                        (isForOneVector && isCube ? " and 16 to 26" : ""));
    else if (isSet && (step.pipe == Pipe::All ||
                       (step.pipe == Pipe::S && !arch.signalsOneVectorCore)))
      fail(invalid, "cannot be set on that pipe");
    else
      return true;
    return false;
  }

  void useOtherCores() {
    if (isCrossCoreFlag(step.operation) && !checkCrossCoreFlag())
      return;
    if (step.is(PipeOp::SyncAll) && step.other == (WithCubes | InSoftware))
      return fail(invalid, "in software cannot include the cube cores");
    if (step.is(PipeOp::SyncAll) && !isCube && lifted.blocks() &&
        x > *lifted.blocks() * lifted.vectorsPerBlock())
      return fail(deadlock, "waits for " + Twine(x) + " cores, more than run");
    if (isBlockChainOperation(step.operation)) {
      if (isCube)
        return fail(invalid, "is only for vector cores");
      if (step.is(PipeOp::InitOrder))
        state.put(ownCall(), 1);
      else if (!state.called(PipeOp::InitOrder))
        return fail(invalid, "needs 'InitDetermineComputeWorkspace' before it");
    }
    outcome.effects = crossCoreEffects(step, x, y, coreInBlock, lifted);
  }

  void useTask() {
    if (int64_t earlier = state.get(ownCall()))
      return fail(invalid, "is called twice on one core", earlier);
    state.put(ownCall(), ownMark);
    if (step.is(PipeOp::StartTask))
      outcome.effects.push_back(
          {Do::ReleaseTask, isCube ? Pipe(step.other % pipeCount) : step.pipe});
  }

  CoreState &state;
  const Step &step;
  int64_t x, y;
  unsigned coreInBlock;
  bool isCube;
  const LiftedKernel &lifted;
  const AscendArch &arch;
  int64_t ownMark;
  Outcome outcome;
};

Outcome CoreState::apply(const Step &step, int64_t x, int64_t y,
                         unsigned coreInBlock, const LiftedKernel &lifted,
                         EarlyWait earlyWait) {
  assert(step.isSync() && "an access does not change the state");
  return Applier(*this, step, x, y, coreInBlock, lifted).apply(earlyWait);
}

std::vector<Misuse> CoreState::finish(const LiftedKernel &lifted) const {
  using Kind = Cell::Kind;
  std::vector<Misuse> left;
  if (std::optional<Misuse> misuse = stall(lifted))
    left.push_back(*misuse);
  for (Kind kind : {Kind::Flag, Kind::Filled, Kind::Locked})
    for (const auto &[cell, mark] : cells) {
      if (cell.kind != kind || mark <= 0)
        continue;
      Misuse &misuse = left.emplace_back(
          Misuse{unpaired,
                 kind == Kind::Filled ? "a tensor is still in its queue"
                                      : "a mutex is still locked",
                 &eventAt(mark, lifted)});
      if (kind == Kind::Flag) {
        misuse.flag = {PipeOp::Wait, sourceOf(cell.group),
                       destinationOf(cell.group), cell.index};
        misuse.message =
            llvm::formatv("the flag {0}_{1} with id {2} is still set",
                          spell(misuse.flag->pipe),
                          spell(Pipe(misuse.flag->other)), cell.index);
      }
      misuse.message += " when the kernel exits";
    }
  for (auto [isUsed, operation] :
       {std::pair(lifted.waitsForTask, PipeOp::WaitTask),
        std::pair(lifted.startsTask, PipeOp::StartTask)})
    if (isUsed && !called(operation))
      left.push_back({invalid,
                      "a core exits without calling " +
                          describe({nullptr, {}, operation}, 0, 0),
                      lifted.findCall(operation)});
  return left;
}

/// The host writes tiling data before the launch, so no earlier task does. A
/// kernel that casts the pointer itself shows that only by the argument's name.
static bool isTilingData(const MemoryObject &object,
                         const LiftedKernel &lifted) {
  return !object.isWritten &&
         (lifted.tilingData.contains(&object) ||
          StringRef(object.name).contains_insensitive("tiling"));
}

bool CoreState::isOutsideTask(const Access &access,
                              const LiftedKernel &lifted) const {
  return access.isGlobal() &&
         ((lifted.waitsForTask && !called(PipeOp::WaitTask) &&
           !isTilingData(*access.event->object, lifted)) ||
          (access.writes() && called(PipeOp::StartTask)));
}

} // namespace kopt::pipes
