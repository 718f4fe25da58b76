// Weakens a race's condition into forms that the solver finds easy.
#include "Sync/Prover/SimplerQuestions.h"

namespace kopt {

using Answer = Solver::Answer;

bool isRefutedInSameIteration(Prover &prover, const EventInstance &a,
                              const EventInstance &b, Term meet, Term race,
                              Term difference) {
  const SyncModel &model = prover.model;
  bool hasStride = false;
  forEachPart(difference, OnCounter,
              [&](Term part) { hasStride |= part.is(Term::Kind::Pow2); });
  if (!hasStride)
    return false;
  if (prover.canHold(meet, {}, /*isQuick=*/true) == Answer::No)
    return true;
  Substitution together;
  SmallVector<int, 4> loops = model.loopsAround(b.event);
  for (int loop : model.loopsAround(a.event)) {
    Term counter = model.loops[loop].counter;
    if (!llvm::is_contained(loops, loop) ||
        prover.canHold(together(meet) & ~equal(counter, b.thread(counter)), {},
                       /*isQuick=*/true) != Answer::No)
      break;
    together.set(b.thread(counter), counter);
  }
  return together(race) != race &&
         prover.canHold(together(race), together(difference)) == Answer::No;
}

bool isRefutedOnFlatGrid(Prover &prover, const EventInstance &a,
                         const EventInstance &b, Term race, Term difference) {
  const SyncModel &model = prover.model;
  TermPool &pool = prover.pool;
  auto [x, y, z] = model.blockId;
  auto [width, height, depth] = model.gridSize;
  Term rest = (y + z * height) * width;
  if (!x.is(Term::Kind::Apply) || width.constant() || rest.constant() ||
      model.clusterSize.count() > 1)
    return false;
  Substitution flat;
  Terms numbers;
  for (const SymbolicThread *thread : {&a.thread, &b.thread}) {
    numbers.push_back(pool.variable({"block", {0, INT64_MAX}, OnBlock}));
    flat.set((*thread)(x), numbers.back() - (*thread)(rest));
  }
  if (variablesOf(flat(difference), OnBlock) != numbers)
    return false;
  Terms kept{~equal(numbers[0], numbers[1])};
  for (Term condition : conjunctsOf(flat(race)))
    if (llvm::all_of(variablesOf(condition, OnBlock), [&](Term variable) {
          return llvm::is_contained(numbers, variable);
        }))
      kept.push_back(condition);
  return prover.canHold(allOf(pool, kept), flat(difference),
                        /*isQuick=*/true) == Answer::No;
}

} // namespace kopt
