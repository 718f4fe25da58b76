#include "Sync/Replay/Scenario.h"

#include "Sync/Prover/Concretize.h"

namespace kopt {

/// The ids of a thread or a block from its linear number, with x the fastest.
static Dim3 idsOf(int64_t number, const Dim3 &extents) {
  return {number % extents[0], number / extents[0] % extents[1],
          number / extents[0] / extents[1]};
}

Dim3 Scenario::threadIdOf(unsigned thread) const {
  return idsOf(thread % block.count(), block);
}

/// Whether blocks may wait for each other, so that a replay needs all of them.
static bool needsWholeGrid(const Prover &prover) {
  return prover.hasSignals() ||
         llvm::any_of(prover.model.events, [](const Event &event) {
           return event.kind == Primitive::GridBarrier;
         });
}

void addCluster(Scenario &scenario, Dim3 block, const Dim3 &cluster) {
  for (int64_t rank = 0; rank < cluster.count(); ++rank) {
    int64_t left = rank;
    for (auto [id, size] : llvm::zip(block.extents, cluster.extents)) {
      id += left % size - id % size;
      left /= size;
    }
    if (rank == 0 && llvm::is_contained(scenario.blocks, block))
      return;
    scenario.blocks.push_back(block);
  }
}

/// The variables to fix, in order, each with the value to try first.
static SmallVector<std::pair<Term, int64_t>>
listPreferredValues(const Prover &prover, const SymbolicThread &other,
                    int64_t preferredArgument) {
  constexpr int64_t preferredBlockExtent = 2 * warpSize;
  const SyncModel &model = prover.model;
  SmallVector<std::pair<Term, int64_t>> preferred;
  for (Term extent : model.blockSize)
    preferred.emplace_back(extent, preferredBlockExtent);
  // A power of two is linear only once its exponent is known.
  forEachPart(model.facts, OnArgument, [&](Term part) {
    if (part.is(Term::Kind::Pow2))
      for (Term exponent : variablesOf(part, OnArgument))
        preferred.emplace_back(exponent, llvm::Log2_64(preferredArgument));
  });
  for (Term variable : model.hostVariables)
    preferred.emplace_back(variable, preferredArgument);
  for (const Input &input : model.inputs)
    if (input.term.is(Term::Kind::Apply))
      preferred.emplace_back(input.term, preferredArgument);
  for (auto [extent, cluster] :
       llvm::zip(model.gridSize, model.clusterSize.extents))
    preferred.emplace_back(extent, cluster);
  for (const SymbolicThread *thread : {&prover.self, &other})
    for (Term id : model.blockVariables)
      preferred.emplace_back((*thread)(id), 0);
  return preferred;
}

std::optional<Scenario> findScenario(Prover &prover,
                                     const PotentialFault &fault,
                                     int64_t preferredArgument) {
  constexpr int64_t mostBlockThreads = 1024, mostGridThreads = 1 << 16;
  const SyncModel &model = prover.model;
  const SymbolicThread &other = fault.other ? *fault.other : prover.self;
  SmallVector<std::pair<Term, int64_t>> preferred =
      listPreferredValues(prover, other, preferredArgument);
  Term condition = prover.withAllFacts(fault.condition);
  std::optional<Substitution> values =
      concretize(prover, condition, fault.differences, preferred);
  if (!values || prover.solver.canHold(condition) != Solver::Answer::Maybe)
    return std::nullopt;
  auto valueOf = [&](Term term) {
    return prover.solver.valueOf((*values)(term));
  };
  auto valuesOf = [&](const std::array<Term, 3> &terms,
                      const SymbolicThread &thread) {
    return Dim3(valueOf(thread(terms[0])), valueOf(thread(terms[1])),
                valueOf(thread(terms[2])));
  };
  Scenario scenario{valuesOf(model.blockSize, prover.self),
                    valuesOf(model.gridSize, prover.self)};
  int64_t blockThreads = scenario.block.count();
  if (blockThreads < 1 || blockThreads > mostBlockThreads)
    return std::nullopt;
  for (const Input &input : model.inputs)
    scenario.inputs.push_back(valueOf(input.term));
  if (needsWholeGrid(prover) &&
      scenario.grid.count() <= mostGridThreads / blockThreads)
    for (int64_t index = 0; index < scenario.grid.count(); ++index)
      addCluster(scenario, idsOf(index, scenario.grid), model.clusterSize);
  for (const SymbolicThread *thread : {&prover.self, &other}) {
    Dim3 block = valuesOf(model.blockId, *thread);
    addCluster(scenario, block, model.clusterSize);
    int64_t number = valueOf((*thread)(model.threadNumber));
    if (fault.kind == PotentialFault::Kind::Race && number < blockThreads)
      scenario.threads.push_back(
          (llvm::find(scenario.blocks, block) - scenario.blocks.begin()) *
              blockThreads +
          number);
  }
  return scenario;
}

} // namespace kopt
