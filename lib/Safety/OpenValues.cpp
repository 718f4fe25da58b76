#include "Safety/OpenValues.h"

namespace kopt {

static constexpr unsigned onLaunch = OnArgument | OnExtent;

static Terms plainVariablesOf(ArrayRef<Term> roots) {
  Terms found = variablesOf(roots, onLaunch);
  llvm::erase_if(found, [](Term variable) {
    return variable.dependsOn(~onLaunch) || variable->symbol->name == "last";
  });
  return found;
}

/// The variable that `fact` defines, and its value. Null if there is none.
static std::pair<Term, Term> definitionIn(Term fact, const SyncModel &model) {
  if (!fact.is(Term::Kind::Zero) || fact.dependsOn(~onLaunch))
    return {};
  Term sum = fact->operands[0];
  std::pair<Term, Term> found;
  for (auto [part, factor] : Linear(sum).parts)
    if (Term value = part - sum * factor;
        part.is(Term::Kind::Apply) && part->operands.empty() &&
        (factor == 1 || factor == -1) && !mentions(value, part) &&
        (!found.first || llvm::is_contained(model.hostVariables, found.first)))
      found = {part, value};
  return found;
}

OpenValues::OpenValues(Prover &prover) : prover(prover) {
  const SyncModel &model = prover.model;
  Terms left = conjunctsOf(allOf(prover.pool, model.facts));
  // The list grows as it is read.
  for (size_t next = 0; next != left.size();) {
    auto [variable, value] = definitionIn(left[next++], model);
    if (!variable)
      continue;
    Substitution one;
    one.set(variable, value);
    for (Term &fact : left)
      fact = one(fact);
    for (Term &earlier : llvm::make_second_range(defined))
      earlier = one(earlier);
    defined.emplace_back(variable, value);
    if (variable->range.isFinite())
      left.push_back(within(value, variable->range.low, variable->range.high));
  }
  for (auto [variable, value] : defined)
    definitions.set(variable, value);
  facts = allOf(prover.pool, left);

  Terms grid, roots{facts};
  for (Term extent : model.gridSize)
    grid.push_back(definitions(extent));
  inGrid = plainVariablesOf(grid);
  llvm::append_range(roots, grid);
  for (Term term :
       llvm::concat<const Term>(model.hostVariables, model.blockSize))
    roots.push_back(definitions(term));
  for (const Input &input : model.inputs)
    roots.push_back(definitions(input.term));
  variables = plainVariablesOf(roots);
}

Terms OpenValues::variablesIn(Term condition) {
  // A block's id stands for the grid that it is in.
  Terms roots{definitions(condition)};
  for (auto [id, extent] :
       llvm::zip(prover.model.blockId, prover.model.gridSize))
    if (llvm::any_of(variablesOf(id),
                     [&](Term part) { return mentions(condition, part); }))
      roots.push_back(definitions(extent));
  for (Term extent : prover.model.blockSize)
    roots.push_back(definitions(extent));
  roots.push_back(definitions(boundElements(prover.model, condition)));
  forEachPart(condition, /*dependence=*/0, [&](Term part) {
    if (auto loop = prover.model.loopEndings.find(part->symbol);
        loop != prover.model.loopEndings.end())
      roots.push_back(definitions(loop->second.continues));
  });
  return plainVariablesOf(roots);
}

Terms OpenValues::variablesOfTerm(Term term) {
  return term ? plainVariablesOf(definitions(term)) : Terms();
}

std::optional<int64_t> OpenValues::largestOf(Term variable) {
  constexpr int64_t small = 1 << 16;
  auto [entry, isNew] = largest.try_emplace(variable);
  auto reaches = [&](int64_t value) {
    return prover.solver.canHold(facts & ~less(variable, value), {},
                                 /*isQuick=*/true) != Solver::Answer::No;
  };
  // The hardware's limit on a grid is nothing that the host has said.
  if (!isNew || variable.dependsOn(OnExtent) || !mentions(facts, variable) ||
      reaches(small - 1))
    return entry->second;
  auto values = llvm::seq<int64_t>(0, small);
  return entry->second = *llvm::partition_point(values, reaches) - 1;
}

std::optional<OpenValues::Choice>
OpenValues::choose(llvm::function_ref<int64_t(Term)> wanted) {
  Choice choice;
  Substitution fixed;
  Term rest = facts;
  for (Term variable : variables) {
    int64_t value = wanted(variable);
    SmallVector<int64_t> candidates{value};
    for (int64_t multiple : {2, 8, 32, 256})
      candidates.push_back(llvm::alignTo(value, multiple));
    for (int64_t smaller : {65535, 1024, 256, 32, 1, 0})
      if (smaller < value)
        candidates.push_back(smaller);
    auto *fits = llvm::find_if(candidates, [&](int64_t each) {
      return variable->range.contains({each, each}) &&
             !substitute(rest, variable, variable.number(each)).isFalse();
    });
    if (fits != candidates.end())
      value = *fits;
    else if (prover.solver.canHold(rest) == Solver::Answer::Maybe)
      value = prover.solver.valueOf(variable);
    else
      return std::nullopt;
    prover.budget.spend(300);
    rest = substitute(rest, variable, variable.number(value));
    choice.apply.set(variable, variable.number(value));
    fixed.set(variable, variable.number(value));
  }
  if (rest.isFalse())
    return std::nullopt;
  for (auto [variable, value] : defined)
    choice.apply.set(variable, fixed(value));
  return choice;
}

} // namespace kopt
