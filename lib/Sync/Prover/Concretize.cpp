// Fixes the variables of a condition one at a time.
#include "Sync/Prover/Concretize.h"

namespace kopt {

using Answer = Solver::Answer;

std::optional<Substitution>
concretize(Prover &prover, Term &condition, ArrayRef<Term> differences,
           ArrayRef<std::pair<Term, int64_t>> preferred) {
  Substitution values;
  Terms left(differences);
  auto tryValue = [&](Term variable, int64_t value) {
    Substitution one;
    one.set(variable, variable.number(value));
    Terms moved;
    for (Term difference : left)
      moved.push_back(one(difference));
    Term rest = one(condition);
    if (rest != condition &&
        prover.solver.canHold(rest, moved, /*isQuick=*/true) != Answer::Maybe)
      return false;
    values.set(variable, variable.number(value));
    condition = rest;
    left = moved;
    return true;
  };
  for (auto [variable, wanted] : preferred) {
    if (variable.constant() || values(variable).constant())
      continue;
    bool isFixed = tryValue(variable, wanted);
    for (Interval range : {Interval{1, 8},
                           {1, 128},
                           {1, 2048},
                           {1, 1 << 16},
                           {1, 1 << 24},
                           {0, INT64_MAX - 1},
                           {-(1 << 24), 0}}) {
      if (isFixed)
        break;
      // A large preferred value is not replaced by a much smaller one, except
      // as the last resort.
      if (wanted > range.high && range.low == 1)
        continue;
      isFixed = prover.solver.canHold(condition & ~less(variable, range.low) &
                                          (range.high < INT32_MAX
                                               ? lessEqual(variable, range.high)
                                               : variable.number(1)),
                                      left) == Answer::Maybe &&
                tryValue(variable, prover.solver.valueOf(variable));
    }
    if (!isFixed)
      return std::nullopt;
  }
  return values;
}

} // namespace kopt
