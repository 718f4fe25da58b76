#include "Sync/RaisedFlags.h"

#include "Model/Lift/GivenValues.h"
#include "Sync/Replay/ReplayInterpreter.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/Instructions.h"

namespace kopt {
namespace {

/// Where an object starts, among the host's buffers.
struct Position {
  std::string buffer;
  std::optional<int64_t> offsetBytes;
};

/// Bytes from `first` up to `second`, counted from the start of a flag's
/// object.
using Range = std::pair<int64_t, int64_t>;

/// The way back from a launch to one step of its history.
struct Path {
  size_t step = 0;
  /// What later writes have reset.
  std::set<Range> cleared;
  /// Nothing on the way may have changed the flag unnoticed.
  bool isCertain = true;

  auto operator<=>(const Path &) const = default;
};

/// An earlier launch, lifted.
struct EarlierLaunch {
  std::unique_ptr<SyncModel> model;
  std::unique_ptr<Prover> prover;
};

class FlagHistory {
public:
  FlagHistory(Prover &prover, const VerifyOptions &options)
      : prover(prover), given(*prover.model.given), options(options) {}

  void walk(const MemoryObject &flag, ArrayRef<DeviceStep> steps);

private:
  /// These return whether the steps before this one still matter.
  bool passWrite(const DeviceStep &write, Path &path);
  bool passLaunch(const DeviceStep &launch, const Path &path);

  Prover *lift(const DeviceStep &launch);
  /// The condition that `offset` in the flag's object is read as a flag, and is
  /// not reset on `path`.
  Term isLive(Term offset, const Path &path) const;
  void replay(Prover &earlier, const MemoryObject &object, int64_t shift,
              const Path &path);
  void leave(int64_t offsetBytes, unsigned bytes, int64_t bits,
             const Path &path);

  Prover &prover;
  GivenValues &given;
  const VerifyOptions &options;
  std::map<const Launch *, EarlierLaunch> lifted;
  /// The flag that is being followed.
  const MemoryObject *flag = nullptr;
  Position position;
};

} // namespace

static SmallVector<Position, 1> positionsOf(const SyncModel &model,
                                            const MemoryObject &object,
                                            const DeviceStep &launch) {
  if (llvm::isa_and_nonnull<llvm::GlobalVariable>(object.value))
    return {{HostValue::variableMark + object.value->getName().str(), 0}};
  SmallVector<Position, 1> positions;
  for (const auto &[slot, offset] : model.given->slotsInto(object)) {
    for (const HostValue &pointer : launch.pointers)
      if (pointer.slot == slot && !pointer.buffer.empty())
        positions.push_back(
            {pointer.buffer, offset.constant()
                                 ? Expr::binary(Expr::Op::Subtract,
                                                pointer.value, offset->value)
                                       .constant()
                                 : std::nullopt});
    if (!positions.empty())
      break;
  }
  return positions;
}

/// How far `other` lies beyond the start of the flag's object, if that is known
/// and small enough to compute with.
static std::optional<int64_t> shiftOf(std::optional<int64_t> other,
                                      const Position &flag) {
  return other && flag.offsetBytes && llvm::isInt<48>(*other) &&
                 llvm::isInt<48>(*flag.offsetBytes)
             ? std::optional(*other - *flag.offsetBytes)
             : std::nullopt;
}

Term FlagHistory::isLive(Term offset, const Path &path) const {
  Term isRead = offset.number(0);
  for (const Event *read : prover.flags.observations)
    if (Interval range = read->offset->range; read->object == flag)
      isRead = isRead | (range.isFinite() ? ~less(offset, range.low) &
                                                lessEqual(offset, range.high)
                                          : offset.number(1));
  for (auto [first, last] : path.cleared)
    isRead = isRead & (less(offset, first) | ~less(offset, last));
  return isRead;
}

void FlagHistory::leave(int64_t offsetBytes, unsigned bytes, int64_t bits,
                        const Path &path) {
  if (bits == 0 || isLive(prover.pool.number(offsetBytes), path).isFalse())
    return;
  given.raisedFlags.insert(flag);
  // An open argument may tell this launch's flag, or its value, from those of
  // earlier launches, and a replay would not choose it as the host does.
  bool isOpen =
      llvm::any_of(prover.flags.writersOf(flag), [](const Event *write) {
        return write->offset.dependsOn(OnArgument) ||
               write->value().dependsOn(OnArgument);
      });
  if (path.isCertain && !isOpen)
    given.leftovers.push_back({flag, offsetBytes, bytes, bits});
}

bool FlagHistory::passWrite(const DeviceStep &write, Path &path) {
  for (const HostValue &target : write.pointers) {
    if (target.buffer != position.buffer)
      continue;
    std::optional<int64_t> shift = shiftOf(target.value.constant(), position),
                           bytes = write.bytes.constant();
    for (const HostValue &number : write.nonZeros)
      if (shift && llvm::isInt<48>(number.slot.offsetBytes.value_or(0)))
        leave(*shift + number.slot.offsetBytes.value_or(0),
              std::clamp<int64_t>(number.bytes, 1, 8),
              number.value.constant().value_or(0), path);
    if (!shift)
      return false;
    // A write whose size is not known is taken to reach the buffer's end.
    bool isSized = bytes && llvm::isInt<48>(*bytes);
    if (!isSized && *shift <= 0)
      return false;
    path.cleared.emplace(*shift, isSized ? *shift + *bytes : int64_t{1} << 48);
  }
  return true;
}

Prover *FlagHistory::lift(const DeviceStep &launch) {
  auto [entry, isNew] = lifted.try_emplace(launch.launch.get());
  EarlierLaunch &earlier = entry->second;
  auto [function, kernel] = isNew && options.findKernel
                                ? options.findKernel(launch.kernel)
                                : NormalKernel();
  if (function)
    earlier.model = prover.budget.withPart(4, [&] {
      return llvm::expectedToOptional(liftKernel(*function, kernel,
                                                 *launch.launch, {},
                                                 prover.budget))
          .value_or(nullptr);
    });
  if (function && earlier.model)
    earlier.prover = std::make_unique<Prover>(*earlier.model, prover.budget,
                                              prover.isLockstep);
  return earlier.prover.get();
}

/// Runs the whole of an earlier launch, if it is fixed and small, and notes
/// what it leaves in `object`, which starts `shift` bytes into the flag's.
void FlagHistory::replay(Prover &earlier, const MemoryObject &object,
                         int64_t shift, const Path &path) {
  constexpr int64_t mostThreads = 1 << 14;
  const SyncModel &model = earlier.model;
  auto isFixed = [](Term term) { return term.constant().has_value(); };
  if (!model.constantBlock() || !llvm::all_of(model.gridSize, isFixed) ||
      model.clusterSize.count() != 1 ||
      llvm::any_of(earlier.flags.writersOf(&object), [](const Event *write) {
        return write->guard.dependsOn(OnArgument) ||
               write->offset.dependsOn(OnArgument) ||
               write->value().dependsOn(OnArgument);
      }))
    return;
  std::optional<Scenario> scenario =
      findScenario(earlier, {PotentialFault::Kind::Execution, nullptr, nullptr,
                             earlier.pool.number(1)});
  if (!scenario ||
      scenario->grid.count() > mostThreads / scenario->block.count())
    return;
  scenario->blocks.clear();
  for (int64_t z = 0; z < scenario->grid[2]; ++z)
    for (int64_t y = 0; y < scenario->grid[1]; ++y)
      for (int64_t x = 0; x < scenario->grid[0]; ++x)
        scenario->blocks.emplace_back(x, y, z);

  ReplayMemory memory(model, *scenario, Contents::Zeros);
  std::optional<int64_t> start = memory.addressOf(object);
  std::map<int64_t, unsigned> written;
  ReplayOptions replayOptions;
  replayOptions.onAccess = [&](const llvm::Instruction &site, unsigned flags,
                               uint64_t location) {
    for (const Event *write : earlier.flags.writersOf(&object))
      if (start && write->instruction == &site && (flags & Writes) &&
          llvm::isInt<32>(location - *start))
        written[location - *start] =
            std::clamp<int64_t>(write->bytes().constant().value_or(1), 1, 8);
  };
  ReplayInterpreter interpreter(model, *scenario, memory, prover.budget,
                                std::move(replayOptions));
  MachineSetup setup;
  setup.blockThreads = scenario->block.count();
  setup.blocks = scenario->blocks.size();
  if (!HappensBeforeMachine(setup, prover.budget).run(interpreter) || !start)
    return;
  for (auto [offset, bytes] : written)
    if (Datum value = memory.load(*start + offset, {0, 8 * bytes});
        value.isExact())
      leave(shift + offset, bytes, value.bits, path);
}

static bool storesZero(const Event &write) {
  return !write.increment && write.value().isFalse();
}

/// Whether the kernel takes back what `raise` does: it counts down again, lets
/// `atomicInc` wrap, or stores 0 later or in another thread.
static bool isUndone(const Event &raise, ArrayRef<const Event *> writes) {
  return llvm::any_of(writes, [&](const Event *other) {
    Term apart = other->offset - raise.offset;
    if (apart.constant().value_or(0) != 0)
      return false;
    const auto *update =
        llvm::dyn_cast<llvm::AtomicRMWInst>(other->instruction);
    return (other->has(Wraps) && other->value().constant() != -1) ||
           (other->increment && other->increment->range.high < 0) ||
           (update && update->getOperation() == llvm::AtomicRMWInst::Sub) ||
           (storesZero(*other) && (other->position > raise.position ||
                                   (other->guard & raise.guard).isFalse()));
  });
}

bool FlagHistory::passLaunch(const DeviceStep &launch, const Path &path) {
  bool isVariable = position.buffer.starts_with(HostValue::variableMark);
  if (!isVariable && llvm::none_of(launch.pointers, [&](const HostValue &each) {
        return each.buffer == position.buffer;
      }))
    return true;
  Prover *earlier = lift(launch);
  if (!earlier) {
    // It was given the flag, and nothing says what it does with it.
    if (!isVariable)
      given.raisedFlags.insert(flag);
    return isVariable;
  }
  bool isDecided = false;
  for (const MemoryObject &object : earlier->model.objects) {
    SmallVector<Position, 1> positions =
        positionsOf(earlier->model, object, launch);
    for (const Position &theirs : positions) {
      if (theirs.buffer != position.buffer)
        continue;
      std::optional<int64_t> shift = shiftOf(theirs.offsetBytes, position);
      ArrayRef<const Event *> writes = earlier->flags.writersOf(&object);
      bool isRaised = false;
      for (const Event *write : writes) {
        if ((write->increment && write->increment.isFalse()) ||
            (shift && earlier->canHold(write->guard &
                                       isLive(write->offset + *shift, path)) ==
                          Solver::Answer::No))
          continue;
        isDecided = true;
        isRaised |= !storesZero(*write) && !isUndone(*write, writes);
      }
      if (!isRaised)
        continue;
      given.raisedFlags.insert(flag);
      if (shift && positions.size() == 1 && given.leftovers.empty())
        prover.budget.withPart(4, [&] {
          replay(*earlier, object, *shift, path);
          return true;
        });
    }
  }
  return !isDecided;
}

void FlagHistory::walk(const MemoryObject &object, ArrayRef<DeviceStep> steps) {
  constexpr size_t mostPaths = 1024;
  flag = &object;
  SmallVector<Position, 1> positions =
      positionsOf(prover.model, object, steps.front());
  for (const Position &each : positions) {
    position = each;
    std::set<Path> seen;
    std::vector<Path> work{{0, {}, positions.size() == 1}};
    while (!work.empty() && seen.size() < mostPaths &&
           !prover.budget.isSpent()) {
      Path path = std::move(work.back());
      work.pop_back();
      if (path.step >= steps.size() || !seen.insert(path).second)
        continue;
      prover.budget.spend(1);
      const DeviceStep &step = steps[path.step];
      path.isCertain &= !step.isUnseen;
      if (path.step != 0 &&
          !(step.launch ? passLaunch(step, path) : passWrite(step, path)))
        continue;
      path.isCertain &= !step.followsChoice;
      for (int64_t before : step.before) {
        path.step = before;
        work.push_back(path);
      }
    }
    if (!work.empty())
      given.raisedFlags.insert(flag);
  }
}

void findRaisedFlags(Prover &prover, const Launch &launch,
                     const VerifyOptions &options) {
  const ArgumentCase *own = soleCaseOf(launch);
  if (!own)
    return;
  llvm::SetVector<const MemoryObject *> flags;
  for (const Event *read : prover.flags.observations)
    if (read->object->space == Space::Global)
      flags.insert(read->object);
  const GivenValues &given = *prover.model.given;
  FlagHistory history(prover, options);
  for (const MemoryObject *flag : flags)
    for (const LaunchHistory &each : own->histories)
      if (!each.steps.empty() && !given.raisedFlags.contains(flag))
        history.walk(*flag, each.steps);
}

} // namespace kopt
