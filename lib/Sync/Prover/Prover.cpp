// Completes a question with what is known, and puts it to the solver.
#include "Sync/Prover/Prover.h"

#include "Model/Assumptions.h"
#include "Model/Lift/GivenValues.h"
#include "llvm/ADT/SetVector.h"

namespace kopt {

Prover::Prover(SyncModel &model, Budget &budget, bool isLockstep)
    : model(model), pool(model.pool), budget(budget), solver(budget),
      isLockstep(isLockstep), self(threads.front()),
      sameBlockThread(addThread(self, NewThread | NewCounters)),
      otherBlockThread(addThread(self, NewThread | NewBlock | NewCounters)),
      flags(model) {}

const SymbolicThread &Prover::addThread(const SymbolicThread &base,
                                        unsigned renames) {
  SymbolicThread &thread = threads.emplace_back(base.copy());
  Terms variables = model.threadVariables;
  llvm::append_range(variables, model.blockVariables);
  for (const LoopModel &loop : model.loops)
    variables.push_back(loop.counter);
  for (Term variable : variables) {
    if (!variable.dependsOn(renames))
      continue;
    Symbol symbol = *variable->symbol;
    symbol.name += "'" + std::to_string(threads.size());
    thread.set(variable, pool.variable(std::move(symbol)));
  }
  return thread;
}

size_t commonDepth(ArrayRef<int> a, ArrayRef<int> b) {
  return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first -
         a.begin();
}

Term Prover::precedes(const EventInstance &a, const EventInstance &b) const {
  SmallVector<int, 4> loops = model.loopsAround(a.event);
  loops.truncate(commonDepth(loops, model.loopsAround(b.event)));
  Term result = pool.number(a.event.position < b.event.position);
  for (int loop : llvm::reverse(loops)) {
    Term x = a.thread(model.loops[loop].counter),
         y = b.thread(model.loops[loop].counter);
    result =
        result.isTrue() ? lessEqual(x, y) : less(x, y) | (equal(x, y) & result);
  }
  return result;
}

/// For each test such as `i != n` that keeps `loop` going, the iteration in
/// which it would fail.
static Terms solveInequalities(const LoopModel &loop) {
  Terms iterations;
  for (Term test : conjunctsOf(loop.continues)) {
    if (!test.is(Term::Kind::Not) || !test->operands[0].is(Term::Kind::Zero))
      continue;
    Term gap = test->operands[0]->operands[0];
    int64_t step = Linear(gap).coefficientOf(loop.counter);
    if (Term start = gap - loop.counter * step;
        step != 0 && !mentions(start, loop.counter))
      iterations.push_back(
          floorDiv(step > 0 ? start * -1 : start, std::abs(step)));
  }
  return iterations;
}

/// What is known of `last`, the iteration in which `loop` ends: each earlier
/// one goes on, and that one does not. "Each" is a quantifier, so it is stated
/// only for the first, the one before `last`, and those that the threads are
/// in.
Term Prover::describeLoopEnd(Term last, const LoopModel &loop,
                             ArrayRef<const SymbolicThread *> involved,
                             bool isInside) {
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
  for (const SymbolicThread *thread : involved) {
    Term counter = (*thread)(loop.counter);
    facts.push_back(implies(less(counter, last), continuesAt(counter)));
    if (isInside && doubtsLoopEnds)
      for (Term end : solveInequalities(loop)) {
        for (auto [formal, actual] :
             llvm::zip(loop.lastOperands, last->operands))
          end = substitute(end, formal, actual);
        facts.push_back(
            implies(~less(end, 0) & ~continuesAt(end), lessEqual(last, end)));
      }
    if (loop.continues.isTrue() || (isInside && doubtsLoopEnds))
      continue;
    SymbolicThread entering = thread->copy();
    for (auto [formal, actual] : llvm::zip(loop.lastOperands, last->operands))
      entering.set(formal, actual);
    facts.push_back(implies(entering(loop.entry), ~continuesAt(last)));
    relyOn(model, Assumption::LoopsEnd);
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
      // A fact about a thread matters only if the question has that thread's
      // variables. A disjunction may also bear on the arguments in it.
      bool isAboutThread = entry.first.dependsOn(OnVariables);
      if (llvm::none_of(entry.second,
                        [&](Term variable) {
                          return known.contains(variable) &&
                                 variable.dependsOn(OnVariables) ==
                                     isAboutThread;
                        }) &&
          !(isAboutThread && entry.first.is(Term::Kind::Or) &&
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

/// For the loads in `condition` from an array whose elements the user says are
/// all different: equal values come from one element.
static Term elementsDiffer(SyncModel &model, Term condition) {
  constexpr size_t mostLoads = 16;
  Terms loads, facts;
  if (!model.distinctArrays.empty())
    forEachPart(condition, OnData, [&](Term part) {
      const MemoryObject *array = model.origins.lookup(part->symbol).object;
      if (!array || !model.distinctArrays.contains(array->name) ||
          loads.size() == mostLoads)
        return;
      relyOn(model, Assumption::UserFact, "distinct(" + array->name + ")");
      for (Term other : loads)
        if (other->symbol == part->symbol)
          facts.push_back(
              implies(equal(part, other),
                      equal(part->operands[0], other->operands[0])));
      loads.push_back(part);
    });
  return allOf(model.pool, facts);
}

Term boundElements(SyncModel &model, Term condition) {
  Terms facts;
  for (const GivenValues::ElementFact &each : model.given->elementFacts)
    forEachPart(condition, OnData, [&](Term part) {
      const MemoryObject *array = model.origins.lookup(part->symbol).object;
      if (!array || array->name != each.array)
        return;
      relyOn(model, Assumption::UserFact, each.text);
      facts.push_back(substitute(each.fact, each.element, part));
    });
  return allOf(model.pool, facts);
}

Term Prover::complete(Term condition, bool onlyNearFacts) {
  constexpr unsigned mostRounds = 3;
  if (condition.constant())
    return condition;
  llvm::DenseSet<Term> variables, described;
  variables.insert_range(variablesOf(condition));
  SmallVector<const SymbolicThread *> involved{&self};
  for (const SymbolicThread &thread : llvm::drop_begin(threads))
    if (llvm::any_of(thread.renamed(), [&](Term variable) {
          return variables.contains(variable);
        }))
      involved.push_back(&thread);
  llvm::SetVector<Term> facts(model.facts.begin(), model.facts.end());
  for (const SymbolicThread *thread : involved)
    for (Term fact : model.threadFacts)
      facts.insert((*thread)(fact));
  condition = condition & flags.ticketsDiffer(condition) &
              elementsDiffer(model, condition) &
              boundElements(model, condition);
  // The facts about one loop's end may mention the end of another.
  Term added = condition;
  for (unsigned round = 0; round < mostRounds; ++round) {
    Terms ends;
    forEachPart(added, 0, [&](Term part) {
      if (auto loop = model.loopEndings.find(part->symbol);
          loop != model.loopEndings.end() && described.insert(part).second)
        ends.push_back(
            describeLoopEnd(part, loop->second, involved,
                            variables.contains(loop->second.counter)));
    });
    added = allOf(pool, ends);
    condition = condition & added;
  }
  return condition & (onlyNearFacts ? nearFacts : relevantFacts)(
                         condition, facts.getArrayRef());
}

Term Prover::withAllFacts(Term condition) {
  return complete(condition & allOf(pool, model.facts) &
                  allOf(pool, model.threadFacts));
}

/// Weakens `condition` by dropping what depends on values in memory. Those
/// parts can be large, and seldom help to tell apart addresses that depend on
/// none.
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
  // The weaker form is often much easier, and refuting it is enough.
  Term whole = complete(condition),
       near = complete(withoutData(condition, differences),
                       /*onlyNearFacts=*/true);
  Solver::Answer answer =
      near != whole && solver.canHold(near, differences, /*isQuick=*/true) ==
                           Solver::Answer::No
          ? Solver::Answer::No
          : solver.canHold(whole, differences, isQuick);
  budget.spend(20 + 10 * (pool.size() - before));
  return answer;
}

} // namespace kopt
