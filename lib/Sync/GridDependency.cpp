// A programmatic dependent launch starts while the kernel before it still runs,
// and may touch that kernel's data only after `griddepcontrol.wait`.
#include "Witness.h"

#include "LaunchVerifier.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Argument.h"

namespace kopt {

/// The accesses to global memory that some thread may make before any wait.
static SmallVector<const Event *> findEarlyAccesses(Prover &prover) {
  SmallVector<const Event *> waits, early;
  for (const Event &event : prover.model.events) {
    if (event.kind == Primitive::GridWait)
      waits.push_back(&event);
    if (!event.object || event.object->space == Space::Shared)
      continue;
    Instance access{event, prover.self};
    Term isEarly = event.guard;
    for (const Event *wait : waits)
      for (const View &view :
           {prover.self.copy(),
            prover.soleRunner(*wait, prover.self).value_or(prover.self.copy())})
        isEarly = isEarly & ~(view(wait->guard) &
                              prover.isOrdered({*wait, view}, access));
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

namespace {

struct Touch {
  const llvm::Instruction *site = nullptr;
  bool writes = false;
};
/// By buffer and word.
using Footprint = std::map<std::pair<std::string, int64_t>, Touch>;

} // namespace

/// What a replay of the first block touches, before its wait if `onlyEarly`.
static Footprint replayFootprint(Prover &prover, const Launch &launch,
                                 bool onlyEarly) {
  constexpr size_t mostWords = 1 << 20;
  Footprint footprint;
  std::optional<Scenario> scenario = findScenario(
      prover, {Doubt::Kind::Execution, nullptr, nullptr, prover.pool.number(1)},
      64);
  if (!scenario)
    return footprint;
  Interpreter interpreter(prover.model, *scenario, Contents::Random,
                          prover.budget);
  interpreter.stopsAtGridWait = onlyEarly;
  interpreter.onAccess = [&](const llvm::Instruction &site, unsigned flags,
                             uint64_t location) {
    std::string buffer =
        bufferOf(interpreter.memory.objectAt(location), launch);
    if (buffer.empty() || footprint.size() == mostWords)
      return;
    Touch &touch = footprint[{buffer, ReplayMemory::offsetAt(location) / 4}];
    if (!touch.writes)
      touch = {&site, (flags & Writes) != 0};
  };
  MachineSetup setup;
  setup.blockThreads = scenario->block.count();
  setup.blocks = setup.clusterBlocks = scenario->blocks.size();
  Machine(setup, prover.budget).run(interpreter);
  return footprint;
}

static std::optional<Diagnostic> findClash(Prover &prover, const Launch &launch,
                                           Prover &before, StringRef name) {
  Footprint theirs = replayFootprint(before, launch.previous->launch, false);
  for (const auto &[place, own] : replayFootprint(prover, launch, true)) {
    auto other = theirs.find(place);
    if (other == theirs.end() || (!own.writes && !other->second.writes))
      continue;
    std::string buffer =
        StringRef(place.first).ltrim('@').split('\'').first.str();
    Location location = locationOf(*own.site);
    Diagnostic fault{"grid-dependency",
                     Severity::Error,
                     std::string(own.writes ? "write" : "read") + " of '" +
                         buffer + "' does not wait for '" + name.str() +
                         "', the kernel before this one",
                     "",
                     location,
                     callersOf(*own.site)};
    fault.related.push_back(
        {"'" + name.str() + (other->second.writes ? "' writes" : "' reads") +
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

void checkGridDependency(Prover &prover, const Launch &launch,
                         const VerifyOptions &options, LaunchVerdict &verdict) {
  bool waits = llvm::any_of(prover.model.events, [](const Event &event) {
    return event.kind == Primitive::GridWait;
  });
  if ((!launch.overlapsPrevious && !waits) ||
      (launch.previous && launch.previous->symbol.empty()))
    return;
  SmallVector<const Event *> early = findEarlyAccesses(prover);
  if (early.empty())
    return;
  if (!launch.overlapsPrevious) {
    prover.assumptions.insert(
        "the kernel before this one has finished with what "
        "is accessed before 'griddepcontrol.wait'");
    return;
  }
  auto doubt = [&](const Event &event, const std::string &reason) {
    if (!verdict.unknown)
      verdict.unknown = {reason, "", locationOf(*event.instruction)};
  };
  auto [function, kernel] = launch.previous && options.findKernel
                                ? options.findKernel(launch.previous->symbol)
                                : NormalKernel();
  std::unique_ptr<SyncModel> model =
      function ? llvm::expectedToOptional(liftKernel(*function, kernel,
                                                     launch.previous->launch,
                                                     {}, prover.budget))
                     .value_or(nullptr)
               : nullptr;
  if (!model)
    return doubt(*early[0],
                 "this access may overlap the kernel before this one, "
                 "which is not known");
  for (const Event *access : early) {
    std::string buffer = bufferOf(access->object->value, launch);
    if (llvm::none_of(model->events, [&](const Event &other) {
          if (!other.object || other.object->space == Space::Shared)
            return other.kind == Primitive::Unknown;
          std::string theirs =
              bufferOf(other.object->value, launch.previous->launch);
          return ((access->flags | other.flags) & Writes) &&
                 (buffer.empty() || theirs.empty() || buffer == theirs);
        }))
      continue;
    Prover before(*model, prover.budget, prover.isLockstep);
    if (std::optional<Diagnostic> fault =
            findClash(prover, launch, before, kernel.name))
      verdict.faults.push_back(std::move(*fault));
    else
      doubt(*access, "this access may touch data of '" + kernel.name +
                         "', the kernel before this one");
    return;
  }
  prover.assumptions.insert(
      "the host's differently named pointers do not alias");
}

} // namespace kopt
