// Compares a kernel's accesses before `griddepcontrol.wait` with those of the
// kernels that may still be running.
#include "Sync/GridDependency.h"

#include "Model/Assumptions.h"
#include "Sync/CooperativeLaunch.h"
#include "Sync/Inspection.h"
#include "Sync/Replay/ReplayInterpreter.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Argument.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt {

/// A GridWait that only arrives is `griddepcontrol.launch_dependents`, the
/// trigger that lets the next kernel start.
static bool isWait(const Event &event) {
  return event.kind == Primitive::GridWait && !event.has(OnlyArrives);
}

static bool isWaitBefore(const SyncModel &model, const Event &event) {
  return llvm::any_of(ArrayRef(model.events).take_front(event.position),
                      isWait);
}

/// The accesses to global memory that some thread may make before any wait.
static SmallVector<const Event *>
findEarlyAccesses(Prover &prover, const BarrierOrder &barriers) {
  SmallVector<const Event *> waits, early;
  for (const Event &event : prover.model.events) {
    if (isWait(event))
      waits.push_back(&event);
    if (!event.object || event.object->space == Space::Shared)
      continue;
    EventInstance access{event, prover.self};
    Term isEarly = event.guard;
    // The wait may be the thread's own, or that of one thread before a barrier.
    for (const Event *wait : waits)
      for (const SymbolicThread &waiter :
           {prover.self.copy(),
            soleThreadRunning(prover.model, *wait, prover.self)
                .value_or(prover.self.copy())})
        isEarly = isEarly & ~(waiter(wait->guard) &
                              barriers.isOrdered({*wait, waiter}, access));
    if (prover.canHold(isEarly) != Solver::Answer::No)
      early.push_back(&event);
  }
  return early;
}

/// What the host calls the buffer that `object` is, or "".
static std::string bufferOf(const llvm::Value *object, const Launch &launch) {
  const auto *parameter = llvm::dyn_cast_or_null<llvm::Argument>(object);
  if (object && !parameter)
    return "@" + object->getName().str();
  for (const LaunchArgument &buffer : launch.buffers)
    if (parameter && buffer.index == parameter->getArgNo())
      return buffer.name;
  return "";
}

/// How far into that buffer `object` starts, if that is known. Parameters that
/// share a buffer are one object, so it is known only for the lowest of them.
static std::optional<int64_t> startOf(const llvm::Value *object,
                                      const Launch &launch) {
  const auto *parameter = llvm::dyn_cast_or_null<llvm::Argument>(object);
  if (!parameter)
    return 0;
  std::string buffer = bufferOf(object, launch);
  std::optional<int64_t> start;
  for (const LaunchArgument &pointer : launch.buffers)
    if (pointer.index == parameter->getArgNo())
      start = pointer.value.constant();
  bool isLowest =
      llvm::all_of(launch.buffers, [&](const LaunchArgument &other) {
        return other.name != buffer || other.value.constant() >= start;
      });
  return start && isLowest && llvm::isUInt<48>(*start) ? start : std::nullopt;
}

namespace {

struct WordAccess {
  const llvm::Instruction *site = nullptr;
  bool writes = false;
};
/// By the name of a buffer and the index of a 4-byte word in it.
using Footprint = std::map<std::pair<std::string, int64_t>, WordAccess>;

} // namespace

/// What a replay of the first block touches, before its wait if `onlyEarly`.
static Footprint replayFootprint(Prover &prover, const Launch &launch,
                                 bool onlyEarly) {
  constexpr size_t mostWords = 1 << 20;
  Footprint footprint;
  std::optional<Scenario> scenario =
      findScenario(prover,
                   {PotentialFault::Kind::Execution, nullptr, nullptr,
                    prover.pool.number(1)},
                   /*preferredArgument=*/64);
  if (!scenario)
    return footprint;
  ReplayMemory memory(prover.model, *scenario, Contents::Random);
  ReplayOptions options{.stopsAtGridWait = onlyEarly};
  options.onAccess = [&](const llvm::Instruction &site, unsigned flags,
                         uint64_t location) {
    std::string buffer = bufferOf(memory.objectAt(location), launch);
    std::optional<int64_t> start = startOf(memory.objectAt(location), launch);
    if (buffer.empty() || !start || footprint.size() == mostWords)
      return;
    WordAccess &touch =
        footprint[{buffer, (*start + ReplayMemory::offsetAt(location)) / 4}];
    if (!touch.writes)
      touch = {&site, (flags & Writes) != 0};
  };
  ReplayInterpreter interpreter(prover.model, *scenario, memory, prover.budget,
                                std::move(options));
  MachineSetup setup;
  setup.blockThreads = scenario->block.count();
  setup.blocks = setup.clusterBlocks = scenario->blocks.size();
  HappensBeforeMachine(setup, prover.budget).run(interpreter);
  return footprint;
}

static std::optional<Diagnostic>
findConflict(Prover &prover, const Launch &launch, Prover &before,
             const Launch &earlier, const std::string &name,
             const std::string &relation) {
  Footprint theirs = replayFootprint(before, earlier, /*onlyEarly=*/false);
  for (const auto &[place, own] :
       replayFootprint(prover, launch, /*onlyEarly=*/true)) {
    auto other = theirs.find(place);
    if (other == theirs.end() || (!own.writes && !other->second.writes))
      continue;
    std::string buffer =
        StringRef(place.first).ltrim('@').split('\'').first.str();
    Location location = locationOf(*own.site);
    Diagnostic fault{"grid-dependency",
                     Severity::Error,
                     llvm::formatv("{0} of '{1}' does not wait for {2}, {3}",
                                   own.writes ? "write" : "read", buffer, name,
                                   relation),
                     "",
                     location,
                     callersOf(*own.site)};
    fault.related.push_back(
        {name + (other->second.writes ? " writes" : " reads") +
             " the same bytes, from byte " + std::to_string(4 * place.second) +
             " on, and may still be running",
         locationOf(*other->second.site)});
    fault.related.push_back(
        {"this launch may overlap the one before", launch.location});
    fault.related.push_back(
        {"call 'cudaGridDependencySynchronize()' before this statement",
         location});
    return fault;
  }
  return std::nullopt;
}

namespace {

/// Whether a kernel lets the next one start while the one before it still runs.
enum class Overlap : uint8_t { Never, Possible, Certain };

} // namespace

static Overlap findOverlapAcross(Prover &prover) {
  const SyncModel &model = prover.model;
  if (llvm::none_of(model.events, isWait))
    return Overlap::Certain;
  // The next kernel starts once every block has run the trigger or has exited.
  // So it is enough that the first block waits before it does either.
  Term isFirstBlock = prover.pool.number(1);
  for (Term id : model.blockId)
    isFirstBlock = isFirstBlock & equal(id, 0);
  Term hasWaited = prover.pool.number(0);
  Overlap overlap = Overlap::Never;
  for (const Event &event : model.events) {
    if (isWait(event) && model.loopsAround(event).empty())
      hasWaited = hasWaited | event.guard;
    if (event.kind != Primitive::GridWait || isWait(event))
      continue;
    // One thread's trigger counts for its block.
    if (!event.guard.dependsOn(OnBlock | OnData | OnArgument) &&
        !isWaitBefore(model, event))
      return Overlap::Certain;
    if (prover.canHold(isFirstBlock & event.guard & ~hasWaited) !=
        Solver::Answer::No)
      overlap = Overlap::Possible;
  }
  Term mayExitEarly = isFirstBlock & equal(model.threadNumber, 0) & ~hasWaited;
  return prover.canHold(mayExitEarly) == Solver::Answer::No ? overlap
                                                            : Overlap::Possible;
}

/// The first of `early` whose buffer the earlier kernel may use too, where one
/// of the two writes. Null if there is none.
static const Event *findSharedBuffer(ArrayRef<const Event *> early,
                                     const Launch &launch,
                                     const SyncModel &earlierModel,
                                     const Launch &earlier) {
  for (const Event *access : early) {
    std::string buffer = bufferOf(access->object->value, launch);
    if (llvm::any_of(earlierModel.events, [&](const Event &other) {
          if (!other.object || other.object->space == Space::Shared)
            return other.kind == Primitive::Unknown;
          std::string theirs = bufferOf(other.object->value, earlier);
          return ((access->flags | other.flags) & Writes) &&
                 (buffer.empty() || theirs.empty() || buffer == theirs);
        }))
      return access;
  }
  return nullptr;
}

/// Checks the `early` accesses against each kernel that may still be running.
static void checkChain(Prover &prover, ArrayRef<const Event *> early,
                       const Launch &launch, const VerifyOptions &options,
                       LaunchVerdict &verdict) {
  auto setUnknown = [&](const Event &event, const std::string &reason) {
    if (!verdict.unknown)
      verdict.unknown = {reason, "", locationOf(*event.instruction)};
  };
  bool isCertain = true;
  for (const PreviousLaunch *link = launch.previous.get();
       !link || !link->symbol.empty(); link = link->launch.previous.get()) {
    std::string relation = link == launch.previous.get()
                               ? "the kernel before this one"
                               : "an earlier kernel in the stream";
    auto [function, kernel] = link && options.findKernel
                                  ? options.findKernel(link->symbol)
                                  : NormalKernel();
    std::unique_ptr<SyncModel> model =
        function ? llvm::expectedToOptional(liftKernel(*function, kernel,
                                                       link->launch, {},
                                                       prover.budget))
                       .value_or(nullptr)
                 : nullptr;
    if (!model)
      return setUnknown(*early[0], "this access may overlap " + relation +
                                       ", which is not known");
    Prover before(*model, prover.budget, prover.isLockstep);
    std::string name = "'" + kernel.name + "'";
    if (const Event *access =
            findSharedBuffer(early, launch, *model, link->launch)) {
      if (std::optional<Diagnostic> fault =
              isCertain ? findConflict(prover, launch, before, link->launch,
                                       name, relation)
                        : std::nullopt)
        return verdict.faults.push_back(std::move(*fault));
      setUnknown(*access,
                 llvm::formatv("this access may touch data of {0}, {1}", name,
                               relation));
    }
    Overlap overlap = link->launch.overlapsPrevious ? findOverlapAcross(before)
                                                    : Overlap::Never;
    if (overlap == Overlap::Never)
      break;
    isCertain &= overlap == Overlap::Certain;
  }
  relyOn(prover.model, Assumption::HostPointersDoNotAlias);
}

void checkGridDependency(Prover &prover, const BarrierOrder &barriers,
                         const Launch &launch, const VerifyOptions &options,
                         LaunchVerdict &verdict) {
  bool mayOverlap = launch.overlapsPrevious ||
                    llvm::any_of(prover.model.events, isWait) ||
                    (hasUnreadAttributes(launch) && options.arch.hasClusters());
  if (!mayOverlap || (launch.previous && launch.previous->symbol.empty()))
    return;
  EngineMeter meter(options.inspection, "dependent launch", prover.budget);
  SmallVector<const Event *> early = findEarlyAccesses(prover, barriers);
  meter.count("accesses before the wait", early.size());
  if (early.empty())
    return;
  if (launch.overlapsPrevious)
    checkChain(prover, early, launch, options, verdict);
  else
    relyOn(prover.model, Assumption::PreviousKernelIsDone);
}

} // namespace kopt
