#include "LaunchVerifier.h"

#include "Witness.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Instruction.h"
#include "llvm/IR/Metadata.h"

namespace kopt {

/// Whether the kernel orders threads in ways that only a run can follow.
static bool isPipeline(const SyncModel &model) {
  return llvm::any_of(model.events, [](const Event &event) {
    if (event.kind == Primitive::Access)
      return event.isRemote ||
             (event.has(InAnyQueue) && event.object->space != Space::Global);
    return (event.kind == Primitive::Barrier && !isWholeBarrier(event)) ||
           event.kind == Primitive::ClusterArrive ||
           event.kind == Primitive::ClusterWait ||
           (event.kind >= Primitive::PhaseInit &&
            event.kind <= Primitive::PhaseWait);
  });
}

namespace {

class LaunchVerifier {
public:
  LaunchVerifier(SyncModel &model, const Kernel &kernel, const Launch &launch,
                 const VerifyOptions &options, Effort effort, Budget &budget)
      : model(model), kernel(kernel), launch(launch), options(options),
        effort(effort), budget(budget),
        prover(model, budget, options.arch.major() < 7) {
    prover.isStrict = options.isStrict;
    prover.ordersAtomics = options.ordersAtomics;
    prover.listsAll = effort == Effort::Survey;
  }

  LaunchVerdict verify() {
    Term facts =
        allOf(model.pool, model.facts) & allOf(model.pool, model.threadFacts);
    if (!facts.isTrue() && prover.canHold(facts) == Solver::Answer::No) {
      verdict.isImpossible = verdict.isSurveyed = true;
      return verdict;
    }
    if (effort == Effort::Explore && !model.shared.variables.empty())
      verdict.isPlausible = isPlausibleLaunch(prover);
    for (const Event &event : model.events) {
      if (event.kind == Primitive::Unknown)
        doubt(event,
              describeUnknown(*event.instruction).str() + " is not modelled");
      if (event.has(Elects))
        prover.assumptions.insert("'elect.sync' elects the lowest lane");
    }
    if (!verdict.unknown || effort != Effort::Prove)
      runEngines();
    if (budget.isSpent())
      verdict.unknown = {"the verifier's budget is spent",
                         "a larger --sync-budget may settle it",
                         kernel.location};
    verdict.assumptions = std::move(prover.assumptions);
    // What is not modelled may need any barrier that is there.
    verdict.isSurveyed = !isStopped && !budget.isSpent() &&
                         !(options.ordersAtomics && verdict.unknown);
    if (effort == Effort::Survey &&
        (verdict.unknown || !verdict.faults.empty()))
      verdict.isSurveyed &=
          list(verdict.unknown ? verdict.unknown->reason : "fault");
    return verdict;
  }

private:
  void doubt(const Event &event, std::string reason, std::string remedy = "") {
    if (!verdict.unknown)
      verdict.unknown = {std::move(reason), std::move(remedy),
                         locationOf(*event.instruction)};
  }

  void runEngines() {
    // Beyond this many questions, a run of the model is the cheaper proof.
    constexpr size_t fewPairs = 12;
    auto sink = [&](const Doubt &each) { return take(each); };
    bool needsExecution = isPipeline(model);
    if (!checkConvergence(prover, sink, needsExecution))
      return;
    checkGridDependency(prover, launch, options, verdict);
    if (std::optional<Doubt> early = checkAccumulators(model);
        early && !take(*early))
      return;
    llvm::BitVector settled;
    if (needsExecution && !model.constantBlock()) {
      doubt(model.events.front(), "the block's size is not known",
            "--block would settle it");
      return;
    }
    if (needsExecution) {
      ExecutionProof proof = proveByExecution(prover, /*isPipeline=*/true);
      settled = std::move(proof.settled);
      if (proof.doubt && !take(*proof.doubt))
        return;
      // The solver would only doubt what the pipeline orders.
      if (proof.doubt) {
        settled.resize(model.events.size());
        for (const Event &event : model.events)
          settled[event.position] =
              event.object && event.object->space == Space::Shared;
      }
    } else if (model.constantBlock() && !prover.isLockstep &&
               verdict.faults.empty() && countSharedPairs(prover) > fewPairs) {
      settled = tryExecution();
    }
    checkRaces(prover, settled, sink);
  }

  /// With a part of the budget, since the solver may still succeed.
  llvm::BitVector tryExecution() {
    ExecutionProof proof = budget.withPart(
        4, [&] { return proveByExecution(prover, /*isPipeline=*/false); });
    return proof.doubt ? llvm::BitVector() : proof.settled;
  }

  /// Two races have one cause if the same missing barrier would cure both.
  using Cause = std::tuple<int, size_t, size_t>;
  Cause causeOf(const Doubt &each) const {
    if (each.kind != Doubt::Kind::Race)
      return {static_cast<int>(each.kind), 0, 0};
    auto barriersBefore = [&](const Event *event) -> size_t {
      return llvm::count_if(ArrayRef(model.events).take_front(event->position),
                            [](const Event &other) {
                              return other.kind >= Primitive::Barrier &&
                                     other.kind <= Primitive::WarpBarrier;
                            });
    };
    bool isOneBlock = each.other == &prover.peer;
    return {isOneBlock ? -1 : -2, isOneBlock ? barriersBefore(each.first) : 0,
            isOneBlock ? barriersBefore(each.second) : 0};
  }

  bool list(const std::string &name) {
    isStopped |= options.tolerated && !options.tolerated->contains(name);
    verdict.doubts.insert(name);
    return !isStopped;
  }

  /// A doubt that a barrier bears on in part is another once that barrier goes.
  std::string nameOf(const Doubt &each) const {
    std::string name = std::to_string(static_cast<int>(each.kind)) +
                       (each.other == &prover.stranger ? "b" : "t");
    for (const Event *event : {each.first, each.second})
      if (const llvm::MDNode *identity =
              event ? event->instruction->getMetadata(identityMetadata)
                    : nullptr)
        name += " " + llvm::cast<llvm::MDString>(identity->getOperand(0))
                          ->getString()
                          .str();
    if (!options.ordersAtomics)
      return name;
    unsigned begin = 0, end = model.events.size();
    if (each.kind == Doubt::Kind::Race && each.other == &prover.peer &&
        !prover.hasSignals()) {
      std::tie(begin, end) =
          std::minmax(each.first->position, each.second->position);
      for (const Event *event : {each.first, each.second})
        for (int loop : model.loopsAround(*event))
          std::tie(begin, end) =
              std::pair(std::min(begin, model.loops[loop].begin),
                        std::max(end, model.loops[loop].end));
    }
    for (const Event &event : ArrayRef(model.events).slice(begin, end - begin))
      if (event.kind != Primitive::Access)
        name += "|" + std::to_string(static_cast<int>(event.kind));
    return name;
  }

  bool take(const Doubt &each) {
    if (effort == Effort::Survey)
      return list(nameOf(each));
    constexpr unsigned mostReplays = 8;
    if (causes.contains(causeOf(each)))
      return true;
    std::optional<Witness> witness;
    if (effort != Effort::Prove && each.condition && replays++ < mostReplays)
      witness = confirm(prover, each, /*isThorough=*/replays <= 2);
    if (!witness) {
      doubt(each.second && each.second->has(Writes) ? *each.second
                                                    : *each.first,
            each.reason, each.remedy);
      return effort != Effort::Prove && ++doubts < 2 * mostReplays;
    }
    causes.insert(causeOf(each));
    // One statement that is inlined or unrolled many times is still one cause.
    auto places =
        std::minmax({locationOf(*witness->hazard.first.site).line,
                     witness->hazard.second.site
                         ? locationOf(*witness->hazard.second.site).line
                         : 0});
    if (reported.insert(places).second)
      verdict.faults.push_back(
          describe(*witness, model, {kernel.parameters.has_value()}));
    // Past a barrier that goes wrong, nothing else can be trusted.
    return each.kind == Doubt::Kind::Race;
  }

  SyncModel &model;
  const Kernel &kernel;
  const Launch &launch;
  const VerifyOptions &options;
  Effort effort;
  Budget &budget;
  Prover prover;
  LaunchVerdict verdict;
  std::set<Cause> causes;
  std::set<std::pair<int64_t, int64_t>> reported;
  unsigned replays = 0, doubts = 0;
  /// A survey has met a doubt that is not tolerated.
  bool isStopped = false;
};

} // namespace

LaunchVerdict verifyLaunch(const llvm::Function &function, const Kernel &kernel,
                           const Launch &launch, const VerifyOptions &options,
                           Effort effort, Budget &budget) {
  Expected<std::unique_ptr<SyncModel>> model = liftKernel(
      function, kernel, launch, options.assumptions, budget, options.isStrict);
  if (!model)
    return {{},
            Uncertainty{toString(model.takeError()),
                        "a larger --sync-budget may settle it",
                        kernel.location}};
  return LaunchVerifier(**model, kernel, launch, options, effort, budget)
      .verify();
}

} // namespace kopt
