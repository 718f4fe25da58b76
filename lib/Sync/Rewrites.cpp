// Forms of a race's condition that have fewer variables. Each holds whenever
// the race does, so refuting one refutes the race.
#include "RaceChecker.h"

namespace kopt {

using Answer = Solver::Answer;

/// If barriers keep both threads in one iteration, a stride that is made of the
/// counter is one term, and the solver need not go through its values.
bool RaceChecker::isRefutedInStep(const Instance &a, const Instance &b,
                                  Term meet, Term race, Term difference) {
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
        prover.canHold(together(meet) & ~equal(counter, b.view(counter)), {},
                       /*isQuick=*/true) != Answer::No)
      break;
    together.set(b.view(counter), counter);
  }
  return together(race) != race &&
         prover.canHold(together(race), together(difference)) == Answer::No;
}

/// A kernel that numbers the blocks of a grid in the usual way needs only that
/// different blocks have different numbers.
bool RaceChecker::isRefutedOnFlatGrid(const Instance &a, const Instance &b,
                                      Term race, Term difference) {
  auto [x, y, z] = model.blockId;
  auto [width, height, depth] = model.gridSize;
  Term rest = (y + z * height) * width;
  if (!x.is(Term::Kind::Apply) || width.constant() || rest.constant() ||
      model.clusterSize.count() > 1)
    return false;
  Substitution flat;
  Terms numbers;
  for (const View *view : {&a.view, &b.view}) {
    numbers.push_back(pool.variable({"block", {0, INT64_MAX}, OnBlock}));
    flat.set((*view)(x), numbers.back() - (*view)(rest));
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

bool RaceChecker::isRefutedSimply(const Instance &a, const Instance &b,
                                  Term meet, Term race, Term difference) {
  return &b.view == &prover.peer ? isRefutedInStep(a, b, meet, race, difference)
                                 : isRefutedOnFlatGrid(a, b, race, difference);
}

} // namespace kopt
