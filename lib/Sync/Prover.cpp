// Completes a question with what is known, and puts it to the solver.
#include "Prover.h"

#include "llvm/ADT/SetVector.h"

namespace kopt {

using Kind = Term::Kind;

Prover::Prover(SyncModel &model, Budget &budget, bool isLockstep)
    : model(model), pool(model.pool), budget(budget), solver(budget),
      isLockstep(isLockstep), self(views.front()),
      peer(addView(self, NewThread | NewCounters)),
      stranger(addView(self, NewThread | NewBlock | NewCounters)),
      assumptions(model.assumptions) {
  findSignals();
}

const View &Prover::addView(const View &base, unsigned renames) {
  View &view = views.emplace_back(base.copy());
  Terms variables = model.threadVariables;
  llvm::append_range(variables, model.blockVariables);
  for (const LoopModel &loop : model.loops)
    variables.push_back(loop.counter);
  for (Term variable : variables) {
    if (!variable.dependsOn(renames))
      continue;
    Symbol symbol = *variable->symbol;
    symbol.name += "'" + std::to_string(views.size());
    view.set(variable, pool.variable(std::move(symbol)));
  }
  return view;
}

Term Prover::isSame(const View &a, const View &b, ArrayRef<Term> terms) const {
  Terms equalities;
  for (Term term : terms)
    equalities.push_back(equal(a(term), b(term)));
  return allOf(pool, equalities);
}

Term Prover::names(Term mask, const View &caller, const View &member) const {
  if (mask.is(Kind::Select))
    return select(caller(mask->operands[0]),
                  names(mask->operands[1], caller, member),
                  names(mask->operands[2], caller, member));
  // A ballot's bit is that lane's predicate.
  Term source = mask;
  forEachPart(mask, OnData, [&](Term part) {
    if (model.ballots.contains(part->symbol) &&
        floorMod(mask - part, int64_t(1) << warpSize).isFalse())
      source = part;
  });
  if (auto found = model.ballots.find(source->symbol);
      found != model.ballots.end() &&
      source == model.events[found->second].result) {
    const Event &ballot = model.events[found->second];
    View there = caller.copy();
    for (Term id : model.threadVariables)
      there.set(id, member(id));
    return there(ballot.guard) & there(ballot.operands[1]) &
           names(ballot.operands[0], caller, member);
  }
  if (!mask.constant())
    return ~equal(floorMod(floorDiv(caller(mask), pow2(laneOf(member))), 2), 0);
  Terms lanes;
  uint32_t left = mask->value;
  while (left != 0) {
    unsigned first = llvm::countr_zero(left),
             end = first + llvm::countr_one(left >> first);
    lanes.push_back(within(laneOf(member), first, end - 1));
    left &= ~llvm::maskTrailingOnes<uint32_t>(end);
  }
  return anyOf(pool, lanes);
}

/// Each iteration before the last goes on, and the last does not.
Term Prover::describeLoopEnd(Term last, const LoopModel &loop,
                             ArrayRef<const View *> threads) {
  auto continuesAt = [&](Term iteration) {
    Substitution at;
    for (auto [formal, actual] : llvm::zip(loop.lastOperands, last->operands))
      at.set(formal, actual);
    at.set(loop.counter, iteration);
    return at(loop.continues);
  };
  Term zero = pool.number(0);
  Terms facts{
      implies(less(zero, last), continuesAt(zero) & continuesAt(last - 1))};
  for (const View *thread : threads) {
    Term counter = (*thread)(loop.counter);
    facts.push_back(implies(less(counter, last), continuesAt(counter)));
    if (loop.continues.isTrue())
      continue;
    View entering = thread->copy();
    for (auto [formal, actual] : llvm::zip(loop.lastOperands, last->operands))
      entering.set(formal, actual);
    facts.push_back(implies(entering(loop.entry), ~continuesAt(last)));
    assumptions.insert("every loop ends");
  }
  return allOf(pool, facts);
}

/// The facts that share a variable with `condition`, or with one that does.
static Term relevantFacts(Term condition, ArrayRef<Term> facts) {
  constexpr unsigned anyInput = OnVariables | OnArgument | OnExtent | OnData;
  llvm::DenseSet<Term> known;
  known.insert_range(variablesOf(condition, anyInput));
  std::vector<std::pair<Term, Terms>> left;
  for (Term fact : facts)
    left.emplace_back(fact, variablesOf(fact, anyInput));
  Terms kept;
  for (size_t before = SIZE_MAX; before != kept.size();) {
    before = kept.size();
    llvm::erase_if(left, [&](const auto &entry) {
      // A fact about a thread matters only if that thread does.
      bool isAboutThread = entry.first.dependsOn(OnVariables);
      if (llvm::none_of(entry.second,
                        [&](Term variable) {
                          return known.contains(variable) &&
                                 variable.dependsOn(OnVariables) ==
                                     isAboutThread;
                        }) &&
          !(isAboutThread && entry.first.is(Kind::Or) &&
            llvm::any_of(entry.second,
                         [&](Term v) { return known.contains(v); })))
        return false;
      known.insert_range(entry.second);
      kept.push_back(entry.first);
      return true;
    });
  }
  return allOf(*condition->pool, kept);
}

/// The facts that bring in no more of the host's variables. The others often
/// have products that the proof does not need, and that stall the solver.
static Term nearFacts(Term condition, ArrayRef<Term> facts) {
  llvm::DenseSet<Term> known;
  known.insert_range(variablesOf(condition, OnArgument));
  Terms kept;
  for (Term fact : facts)
    if (llvm::all_of(variablesOf(fact, OnArgument),
                     [&](Term variable) { return known.contains(variable); }))
      kept.push_back(fact);
  return relevantFacts(condition, kept);
}

Term Prover::complete(Term condition, bool isNear) {
  constexpr unsigned mostRounds = 3;
  if (condition.constant())
    return condition;
  llvm::DenseSet<Term> variables, described;
  variables.insert_range(variablesOf(condition));
  SmallVector<const View *> threads{&self};
  for (const View &view : llvm::drop_begin(views))
    if (llvm::any_of(view.renamed(), [&](Term variable) {
          return variables.contains(variable);
        }))
      threads.push_back(&view);
  llvm::SetVector<Term> facts(model.facts.begin(), model.facts.end());
  for (const View *thread : threads)
    for (Term fact : model.threadFacts)
      facts.insert((*thread)(fact));
  condition = condition & ticketsDiffer(condition);
  Term added = condition;
  for (unsigned round = 0; round < mostRounds; ++round) {
    Terms ends;
    forEachPart(added, 0, [&](Term part) {
      if (auto loop = model.loopEndings.find(part->symbol);
          loop != model.loopEndings.end() && described.insert(part).second)
        ends.push_back(describeLoopEnd(part, loop->second, threads));
    });
    added = allOf(pool, ends);
    condition = condition & added;
  }
  return condition &
         (isNear ? nearFacts : relevantFacts)(condition, facts.getArrayRef());
}

Term Prover::withAllFacts(Term condition) {
  return complete(condition & allOf(pool, model.facts) &
                  allOf(pool, model.threadFacts));
}

/// Stored values and the guards on them can be large, and seldom part addresses
/// that do not depend on memory.
static Term withoutData(Term condition, ArrayRef<Term> differences) {
  auto isOnData = [](Term term) { return term.dependsOn(OnData); };
  if (differences.empty() || llvm::any_of(differences, isOnData))
    return condition;
  Terms kept = conjunctsOf(condition);
  llvm::erase_if(kept, isOnData);
  return allOf(*condition->pool, kept);
}

Solver::Answer Prover::canHold(Term condition, ArrayRef<Term> differences,
                               bool isQuick) {
  size_t before = pool.size();
  Term whole = complete(condition),
       near = complete(withoutData(condition, differences), /*isNear=*/true);
  Solver::Answer answer =
      near != whole && solver.canHold(near, differences, /*isQuick=*/true) ==
                           Solver::Answer::No
          ? Solver::Answer::No
          : solver.canHold(whole, differences, isQuick);
  budget.spend(20 + 10 * (pool.size() - before));
  return answer;
}

} // namespace kopt
