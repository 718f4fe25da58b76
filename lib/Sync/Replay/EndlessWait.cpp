#include "Sync/Replay/EndlessWait.h"

#include "Sync/Progress/SpinLoops.h"
#include "Sync/Prover/Writers.h"
#include "Sync/Replay/ReplayInterpreter.h"

namespace kopt {
namespace {

/// Runs the kernel, and notes the access with which each thread ends its turn.
class WatchedKernel : public ThreadProgram {
public:
  WatchedKernel(const SyncModel &model, const Scenario &scenario,
                Contents contents, ArrayRef<SpinLoop> spins, Budget &budget)
      : memory(model, scenario, contents),
        interpreter(model, scenario, memory, budget, makeOptions()),
        lastAccesses(scenario.blocks.size() * scenario.block.count()) {
    for (const SpinLoop &spin : spins)
      for (const Poll &poll : spin.polls)
        polls.insert(poll.read->instruction);
  }

  void resume(unsigned thread, HappensBeforeMachine &machine) override {
    latest = nullptr;
    polled.clear();
    interpreter.resume(thread, machine);
    lastAccesses[thread] = latest;
  }

  /// Null if the thread's last turn made none.
  const llvm::Instruction *lastAccessOf(unsigned thread) const {
    return lastAccesses[thread];
  }

private:
  ReplayOptions makeOptions() {
    ReplayOptions options;
    options.onAccess = [this](const llvm::Instruction &site, unsigned,
                              uint64_t location) {
      latest = &site;
      // What a loop polls is a flag, whatever the instruction.
      if (polls.contains(&site))
        memory.noteAtomicAccess(location);
    };
    options.endsTurn = [this](const llvm::Instruction &site,
                              uint64_t location) {
      return polls.contains(&site) && !polled.insert({&site, location}).second;
    };
    return options;
  }

  ReplayMemory memory;
  ReplayInterpreter interpreter;
  std::vector<const llvm::Instruction *> lastAccesses;
  const llvm::Instruction *latest = nullptr;
  llvm::DenseSet<const llvm::Instruction *> polls;
  /// The polls of this turn, with their locations. It ends when one repeats.
  llvm::DenseSet<std::pair<const llvm::Instruction *, uint64_t>> polled;
};

} // namespace

/// Whether a thread that polls in `spin` again and again, and changes nothing,
/// has not left it. It might else be going round a loop outside it.
static bool isLeftVisibly(const SyncModel &model, const SpinLoop &spin) {
  const LoopModel &loop = *spin.loop;
  const Event &read = *spin.polls.front().read;
  auto isElsewhere = [&](Term offset) {
    return (offset - read.offset).constant().value_or(0) != 0;
  };
  // Going round an outer loop, unrolled or not, may lead to another flag.
  if (loop.parent < 0)
    return llvm::all_of(model.events, [&](const Event &event) {
      return &event == &read || event.instruction != read.instruction ||
             isElsewhere(event.offset);
    });
  if (const LoopModel &outer = model.loops[loop.parent];
      outer.parent < 0 &&
      isElsewhere(substitute(read.offset, outer.counter, outer.counter + 1)))
    return true;
  return llvm::any_of(model.events, [&](const Event &event) {
    return event.loop == loop.parent &&
           plainlyImplies(loop.entry, event.guard) &&
           (event.kind == Primitive::Barrier ||
            (event.has(Writes) && !event.has(Reads)));
  });
}

/// The polls at which only a thread of `scenario` can end the wait.
static llvm::DenseSet<const llvm::Instruction *>
findClosedPolls(const SyncModel &model, ArrayRef<SpinLoop> spins,
                const Scenario &scenario) {
  bool hasWholeGrid =
      static_cast<int64_t>(scenario.blocks.size()) == scenario.grid.count();
  llvm::DenseSet<const llvm::Instruction *> closed;
  for (const SpinLoop &spin : spins)
    if (isLeftVisibly(model, spin) &&
        llvm::all_of(spin.polls, [&](const Poll &poll) {
          return poll.setter == Setter::Launch &&
                 (hasWholeGrid || poll.read->object->space == Space::Shared);
        }))
      for (const Poll &poll : spin.polls)
        closed.insert(poll.read->instruction);
  return closed;
}

/// The deadlock in which a replay leaves a thread at `read`, if it does.
static std::optional<Hazard> runUntilStuck(Prover &prover, const Event &read,
                                           ArrayRef<SpinLoop> spins,
                                           const Scenario &scenario,
                                           Contents contents) {
  MachineSetup setup;
  setup.blockThreads = scenario.block.count();
  setup.blocks = scenario.blocks.size();
  setup.clusterBlocks = prover.model.clusterSize.count();
  Budget budget = prover.budget.part(/*divisor=*/8);
  int64_t before = budget.stepsLeft();
  WatchedKernel kernel(prover.model, scenario, contents, spins, budget);
  HappensBeforeMachine machine(setup, budget);
  machine.run(kernel);
  prover.budget.spend(before - budget.stepsLeft());
  const Scheduler &threads = machine.threadStates();
  if (!threads.hasStalled())
    return std::nullopt;

  llvm::DenseSet<const llvm::Instruction *> closed =
      findClosedPolls(prover.model, spins, scenario);
  std::optional<unsigned> spinner;
  for (unsigned thread = 0; thread < setup.threadCount(); ++thread) {
    if (!threads.isReady(thread))
      continue;
    if (!closed.contains(kernel.lastAccessOf(thread)))
      return std::nullopt;
    if (!spinner && kernel.lastAccessOf(thread) == read.instruction)
      spinner = thread;
  }
  if (!spinner)
    return std::nullopt;
  Hazard hazard{Hazard::Kind::Deadlock,
                {*spinner, read.instruction, /*tag=*/0, read.flags},
                {*spinner}};
  hazard.detail = "no thread is left to change '" + read.object->name + "'";
  unsigned first = setup.blockOf(*spinner) * setup.blockThreads;
  for (unsigned thread = first + setup.blockThreads; thread-- > first;)
    if (threads.isBlocked(thread))
      hazard.second = threads.participant(thread);
  return hazard;
}

std::optional<Witness> confirmEndlessWait(Prover &prover,
                                          const PotentialFault &fault) {
  // Enough for a test such as `i < n` to pass in the first block.
  constexpr int64_t largeArgument = 1200, largeGrid = 16;
  const SyncModel &model = prover.model;
  const Event &read = *fault.first;
  // Which flags belong to this launch may be the caller's to say, unless
  // there is only one, and the kernel sets that too.
  auto setsSameFlag = [&](const Event *write) {
    return write->position > read.position && overwrites(*write) &&
           write->offset == read.offset && !write->value().isFalse();
  };
  if (read.object->space != Space::Shared &&
      read.offset.dependsOn(OnArgument | OnData) &&
      (read.offset.dependsOn(OnVariables) ||
       llvm::none_of(prover.flags.writersOf(read.object), setsSameFlag)))
    return std::nullopt;
  std::vector<SpinLoop> spins = findSpinLoops(prover);
  auto attempt = [&](Term condition,
                     int64_t argument) -> std::optional<Witness> {
    std::optional<Scenario> scenario =
        prover.budget.withPart(/*divisor=*/4, [&] {
          return findScenario(
              prover, {fault.kind, &read, /*second=*/nullptr, condition},
              argument);
        });
    if (!scenario)
      return std::nullopt;
    std::optional<Hazard> hazard;
    for (Contents contents :
         {Contents::Random, Contents::Ascending, Contents::Zeros}) {
      hazard = runUntilStuck(prover, read, spins, *scenario, contents);
      if (!hazard)
        return std::nullopt;
    }
    return Witness{*scenario, *hazard};
  };
  std::optional<Witness> witness = attempt(fault.condition, /*argument=*/1);
  if (!witness || !fault.condition.dependsOn(OnArgument | OnExtent))
    return witness;
  Term isReached = model.loops[read.loop].entry,
       isLarge = isReached & ~less(model.gridSize[0], largeGrid);
  bool canBeLarge = prover.canHold(isLarge) != Solver::Answer::No;
  return attempt(canBeLarge ? isLarge : isReached, largeArgument)
             ? witness
             : std::nullopt;
}

} // namespace kopt
