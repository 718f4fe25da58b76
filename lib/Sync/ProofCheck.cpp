// Replays a proved kernel on sampled launches, and runs each prover on it.
#include "Sync/ProofCheck.h"

#include "Model/Assumptions.h"
#include "Sync/Induction/Induction.h"
#include "Sync/Inspection.h"
#include "Sync/Prover/Concretize.h"
#include "Sync/Prover/Convergence.h"
#include "Sync/Prover/Pitches.h"
#include "Sync/Prover/RaceChecker.h"
#include "Sync/Replay/Confirm.h"
#include "Sync/Replay/Describe.h"
#include "Sync/Replay/Replayer.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Instruction.h"

namespace kopt {
namespace {

class ProofChecker {
public:
  ProofChecker(SyncModel &model, const Kernel &kernel, const Arch &arch,
               const std::set<std::string> &assumptions, Budget &budget)
      : model(model), kernel(kernel), budget(budget),
        prover(model, budget, /*isLockstep=*/arch.major() < 7),
        assumesPitches(assumptions.contains(spell(Assumption::PitchCoversRow))),
        assumesAlignment(
            assumptions.contains(spell(Assumption::AccessesAreAligned))) {
    for (const Event &event : model.events)
      lifted.insert(event.instruction);
  }

  std::optional<Diagnostic> check() {
    constexpr unsigned sampleCount = 4;
    // Each part gets an equal share of what the earlier ones have left.
    for (unsigned sample = 0; sample < sampleCount && !found; ++sample)
      budget.withPart(sampleCount + 1 - sample, [&] {
        bool disagrees = replaySample(sample);
        isCutShort |= budget.isSpent();
        return disagrees;
      });
    if (!found)
      crossCheck();
    isCutShort |= budget.isSpent();
    return found;
  }

  /// Whether the steps ran out, or a replay stopped before the kernel ended.
  bool wasCutShort() const { return isCutShort; }

private:
  /// Values for what the launch leaves open. The samples differ in their size,
  /// and in whether the arguments are equal, round, or neither.
  SmallVector<std::pair<Term, int64_t>> preferredValues(unsigned sample) const {
    static constexpr int64_t blockExtents[] = {64, 96, 256, 33};
    static constexpr int64_t arguments[] = {257, 3, 64, 19, 1200, 1, 130, 0, 8};
    SmallVector<std::pair<Term, int64_t>> values{
        {model.blockSize[0], blockExtents[sample]},
        {model.blockSize[1], 2},
        {model.blockSize[2], 2}};
    Terms open = model.hostVariables;
    for (const Input &input : model.inputs)
      open.push_back(input.term);
    for (auto [index, value] : llvm::enumerate(open))
      values.emplace_back(
          value,
          arguments[(2 * sample + sample * index) % std::size(arguments)]);
    for (auto [extent, cluster] :
         llvm::zip(model.gridSize, model.clusterSize.extents))
      values.emplace_back(extent, (2 + sample % 2) * cluster);
    return values;
  }

  /// A launch with those values where the facts allow them, and with two blocks
  /// where the grid has them.
  std::optional<Scenario> findSample(unsigned sample) {
    auto preferred = preferredValues(sample);
    Term facts = prover.withAllFacts(model.pool.number(1));
    std::optional<Substitution> values =
        concretize(prover, facts, {}, preferred);
    Term condition = model.pool.number(1);
    for (Term variable : llvm::make_first_range(preferred))
      if (values)
        condition = condition & equal(variable, (*values)(variable));
    Term twoBlocks = ~prover.isSameBlock(prover.self, prover.otherBlockThread);
    PotentialFault goal{PotentialFault::Kind::Execution};
    goal.other = &prover.otherBlockThread;
    goal.condition = condition & twoBlocks;
    if (prover.canHold(goal.condition) != Solver::Answer::Maybe)
      goal.condition = condition;
    return findScenario(prover, goal);
  }

  bool replaySample(unsigned sample) {
    std::optional<Scenario> scenario = findSample(sample);
    if (!scenario)
      return false;
    PotentialFault any{PotentialFault::Kind::Execution};
    Replayer replayer(prover, any, *scenario);
    const llvm::Instruction *missing = nullptr;
    replayer.lookForAnyFault(
        [&](const Witness &witness) { return keepsAssumptions(witness); },
        [&](const llvm::Instruction &site, unsigned flags, uint64_t location) {
          // A read of a parameter or of constant memory needs no event.
          if (location < ReplayMemory::firstLocal && !lifted.contains(&site) &&
              (MachineSetup::isShared(location) || (flags & Writes)))
            missing = &site;
        });
    for (Contents contents :
         {Contents::Random,
          sample % 2 ? Contents::Zeros : Contents::Ascending}) {
      Replayer::Result result = replayer.run(contents);
      // A thread that leaves its array or fails an assertion is stopped there,
      // so the others may lack its barriers.
      if (result.isInvalid)
        continue;
      if (result.witness)
        return report(*result.witness, "a replay shows");
      isCutShort |= !result.isFinished;
      if (missing) {
        found = Diagnostic{"internal-error", Severity::Error,
                           "'" + kernel.name +
                               "' was proved, but a replay makes this access, "
                               "which the proof left out",
                           kernel.name, locationOf(*missing)};
        return true;
      }
      replayer.reverseSchedule();
    }
    return false;
  }

  /// False for a race that one of the proof's assumptions may rule out. Those
  /// that are facts of the model hold in every sample, which leaves three.
  bool keepsAssumptions(const Witness &witness) const {
    const Hazard &hazard = witness.hazard;
    if (!isBetweenAccesses(hazard))
      return true;
    return llvm::none_of(model.events, [&](const Event &event) {
      if (!event.object || (event.instruction != hazard.first.site &&
                            event.instruction != hazard.second.site))
        return false;
      std::optional<int64_t> bytes = event.object->bytes;
      bool isOutOfBounds =
          bytes && witness.object == event.object->value &&
          (witness.offsetBytes < 0 || witness.offsetBytes >= *bytes);
      // Two aligned vectors of one size overlap in whole or not at all.
      bool isMisaligned =
          assumesAlignment &&
          (witness.offsetBytes | hazard.bytes) % alignmentOf(&event) != 0;
      return isOutOfBounds || isMisaligned ||
             (assumesPitches &&
              !isInSameRow(event.offset - prover.otherBlockThread(event.offset))
                   .isTrue());
    });
  }

  /// A proof takes each access from one prover. This gives every access to
  /// both, and replays what either cannot prove.
  void crossCheck() {
    auto replay = [&](const PotentialFault &fault, StringRef finder) {
      std::optional<Witness> witness =
          fault.condition ? confirm(prover, fault, /*isThorough=*/false)
                          : std::nullopt;
      return witness && keepsAssumptions(*witness) && report(*witness, finder);
    };
    std::optional<Convergence> convergence = checkConvergence(
        prover, isPipeline(model), [](const PotentialFault &) { return true; });
    if (!convergence || convergence->needsExecution || !model.constantBlock() ||
        model.shared.variables.empty() || model.events.empty() ||
        prover.isLockstep)
      return;
    ExecutionProof proof = budget.withPart(
        2, [&] { return proveByExecution(prover, /*isPipeline=*/true); });
    if (proof.potentialFault &&
        replay(*proof.potentialFault, "the induction finds"))
      return;
    llvm::BitVector global(model.events.size());
    for (const Event &event : model.events)
      global[event.position] =
          event.object && event.object->space == Space::Global;
    checkRaces(prover, BarrierOrder(prover, convergence->barriers), {},
               {global}, [&](const PotentialFault &fault) {
                 return !replay(fault, "the race prover finds");
               });
  }

  bool report(const Witness &witness, StringRef finder) {
    Diagnostic fault = describe(witness, model, {kernel.isMLIR()});
    found = Diagnostic{"internal-error",
                       Severity::Error,
                       "'" + kernel.name + "' was proved, but " + finder.str() +
                           " a " + fault.id + ": " + fault.message,
                       kernel.name,
                       fault.location,
                       fault.related};
    return true;
  }

  SyncModel &model;
  const Kernel &kernel;
  Budget &budget;
  Prover prover;
  const bool assumesPitches, assumesAlignment;
  /// The instructions that have an event.
  llvm::DenseSet<const llvm::Instruction *> lifted;
  std::optional<Diagnostic> found;
  bool isCutShort = false;
};

} // namespace

std::optional<Diagnostic>
findDisagreement(SyncModel &model, const Kernel &kernel, const Arch &arch,
                 const std::set<std::string> &assumptions, Budget &budget) {
  return ProofChecker(model, kernel, arch, assumptions, budget).check();
}

std::optional<Diagnostic> checkProof(const llvm::Function &function,
                                     const Kernel &kernel, const Launch &launch,
                                     const LaunchVerdict &verdict,
                                     const VerifyOptions &options) {
  // Of the block sizes that are proved one by one, the smallest and the
  // largest.
  std::vector<Launch> launches = verdict.provedLaunches;
  if (launches.empty())
    launches = {launch};
  if (launches.size() > 2)
    launches.erase(launches.begin() + 1, launches.end() - 1);
  for (const Launch &each : launches) {
    Budget budget(options.budgetSteps / 4 / std::ssize(launches));
    EngineMeter meter(options.inspection, "proof check", budget);
    std::unique_ptr<SyncModel> model =
        llvm::expectedToOptional(
            liftKernel(function, kernel, each, options.assumptions, budget))
            .value_or(nullptr);
    if (!model) {
      meter.count("launches too large to check");
      continue;
    }
    ProofChecker checker(*model, kernel, options.arch, verdict.assumptions,
                         budget);
    std::optional<Diagnostic> disagreement = checker.check();
    meter.count(checker.wasCutShort() ? "launches checked only in part"
                                      : "launches checked");
    if (disagreement)
      return disagreement;
  }
  return std::nullopt;
}

} // namespace kopt
