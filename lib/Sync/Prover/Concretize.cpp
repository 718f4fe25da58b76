// Fixes the variables of a condition one at a time.
#include "Sync/Prover/Concretize.h"

namespace kopt {

using Answer = Solver::Answer;

/// Fixes a variable, and then each that the facts tie to it. Returns false, and
/// changes nothing, if that plainly refutes `condition`.
static bool propagate(Term variable, int64_t value, Term &condition,
                      llvm::SmallVectorImpl<std::pair<Term, Term>> &fixed) {
  SmallVector<std::pair<Term, Term>> added{{variable, variable.number(value)}};
  Term rest = condition;
  for (size_t next = 0; next < added.size(); ++next) {
    rest = substitute(rest, added[next].first, added[next].second);
    if (next + 1 < added.size())
      continue;
    for (Term fact : conjunctsOf(rest))
      if (Linear sum(fact.is(Term::Kind::Zero) ? fact->operands[0] : fact);
          fact.is(Term::Kind::Zero) && sum.parts.size() == 1 &&
          sum.parts[0].first->operands.empty() && sum.parts[0].second == 1 &&
          fact.dependsOn(OnArgument | OnExtent) &&
          !fact.dependsOn(OnVariables) &&
          !llvm::is_contained(llvm::make_first_range(added),
                              sum.parts[0].first)) {
        added.emplace_back(sum.parts[0].first, fact.number(-sum.constant));
        break;
      }
  }
  if (rest.isFalse() || !variable->range.contains({value, value}))
    return false;
  condition = rest;
  llvm::append_range(fixed, added);
  return true;
}

/// Gives all arguments their preferred values at once, or at least `least`. The
/// solver is then asked once, about a condition that is linear.
static bool fixArguments(Prover &prover, Term &condition, Terms &differences,
                         ArrayRef<std::pair<Term, int64_t>> preferred,
                         int64_t least, Substitution &values) {
  SmallVector<std::pair<Term, Term>> fixed;
  Term rest = condition;
  for (auto [variable, wanted] : preferred)
    if (!variable.constant() && !variable.dependsOn(OnVariables) &&
        !llvm::is_contained(prover.model.gridSize, variable) &&
        !llvm::is_contained(llvm::make_first_range(fixed), variable))
      propagate(variable, std::max(wanted, least), rest, fixed);
  Substitution all;
  for (auto [variable, value] : fixed)
    all.set(variable, value);
  Terms moved;
  for (Term difference : differences)
    moved.push_back(all(difference));
  if (fixed.empty() ||
      prover.solver.canHold(rest, moved, /*isQuick=*/true) != Answer::Maybe)
    return false;
  values = std::move(all);
  condition = rest;
  differences = moved;
  return true;
}

unsigned degreeOf(Term term) {
  size_t degree = 1;
  forEachPart(term, /*dependence=*/0, [&](Term part) {
    if (part.is(Term::Kind::Product))
      degree = std::max(degree, part->operands.size());
  });
  return degree;
}

bool holdsForSmallArguments(Prover &prover, Term condition, Term difference) {
  if (degreeOf(condition) <= 2)
    return false;
  condition = prover.withAllFacts(condition);
  SmallVector<std::pair<Term, int64_t>> preferred;
  for (Term extent : prover.model.blockSize)
    preferred.emplace_back(extent, 2);
  for (Term variable : llvm::concat<const Term>(
           prover.model.hostVariables, variablesOf(condition, OnArgument)))
    preferred.emplace_back(variable, 3);
  Terms differences{difference};
  Substitution values;
  return fixArguments(prover, condition, differences, preferred, INT64_MIN,
                      values) &&
         degreeOf(condition) == 1;
}

std::optional<Substitution>
concretize(Prover &prover, Term &condition, ArrayRef<Term> differences,
           ArrayRef<std::pair<Term, int64_t>> preferred) {
  Substitution values;
  Terms left(differences);
  // With products of several arguments, fixing one at a time is too slow. Sizes
  // of 1 then often leave no two threads to meet.
  if (!fixArguments(prover, condition, left, preferred, INT64_MIN, values) &&
      degreeOf(condition) > 2)
    for (int64_t least : {2, 3, 33})
      if (fixArguments(prover, condition, left, preferred, least, values))
        break;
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
