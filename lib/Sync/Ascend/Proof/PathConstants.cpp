#include "Sync/Ascend/Proof/PathConstants.h"

#include "llvm/ADT/SmallVectorExtras.h"

#include <numeric>

namespace kopt::pipes {

using Kind = Term::Kind;

static Terms findParts(Term term, llvm::function_ref<bool(Term)> isWanted) {
  Terms found;
  forEachPart(term, /*dependence=*/0, [&](Term part) {
    if (isWanted(part))
      found.push_back(part);
  });
  return found;
}

PathConstants::PathConstants(const LiftedKernel &lifted, ArrayRef<Step> steps)
    : model(lifted.model), carried(lifted.carried) {
  std::vector<Use> ofSteps;
  for (const Step &step : steps) {
    auto add = [&](Term term) {
      ofSteps.push_back(
          {term, step.event->loop, step.event->position, step.isSync()});
    };
    add(step.event->guard);
    if (step.isSync())
      for (Term operand : {step.x, step.y})
        add(operand);
    for (const Access *access : step.accesses)
      for (Term term : {access->event->guard, access->event->offset})
        add(term);
  }
  findEnds();
  choosePeriods(ofSteps);
  llvm::DenseSet<Term> seen;
  for (const Use &use : withCarried(ofSteps)) {
    noteLifetimes(use);
    if (seen.insert(use.term).second)
      forEachCycle(use.term, [&](Term part, Term variable, int64_t period) {
        if (periods.lookup_or(variable->symbol, 1) % period == 0 &&
            !llvm::is_contained(periodic[part], variable))
          periodic[part].push_back(variable);
      });
  }
  for (Term used : llvm::make_first_range(lastUses))
    if (carried.contains(used->symbol) &&
        (!carried.lookup(used->symbol).isRunningSum ||
         periods.contains(used->symbol)))
      followed.try_emplace(used->symbol);
  for (const auto &[symbol, unknown] : carried)
    if (followed.contains(symbol)) {
      carriers.insert(unknown.loop->counter);
      lastUses[unknown.value] = unknown.loop->end;
    }
  [[maybe_unused]] Set empty = intern({});
  assert(empty == none && "the empty set is interned first");
}

/// The lifter goes through an inner loop once more to find the closed forms of
/// the outer one, and those have that pass's own term for the inner loop's end.
void PathConstants::findEnds() {
  for (const LoopModel &loop : model.loops) {
    Terms &own = ends[loop.counter];
    for (const LoopModel &other : llvm::make_second_range(model.loopEndings))
      if (other.location == loop.location && !other.last.constant() &&
          substitute(other.continues, other.counter, loop.counter) ==
              loop.continues)
        own.push_back(other.last);
  }
}

void PathConstants::forEachCycle(
    Term term, llvm::function_ref<void(Term, Term, int64_t)> visit) const {
  auto mayGrow = [&](Term part) {
    return part.is(Kind::Apply) &&
           (ends.contains(part) || model.loopEndings.contains(part->symbol) ||
            carried.lookup(part->symbol).isRunningSum);
  };
  forEachPart(term, /*dependence=*/0, [&](Term part) {
    if (!part.is(Kind::Mod) && !part.is(Kind::BitAnd))
      return;
    for (Term variable : findParts(part, mayGrow)) {
      PeriodFinder finder([&](Term each, int64_t modulus) {
        return each == variable ? std::optional(modulus) : std::nullopt;
      });
      if (int64_t period = finder.periodOf(part); period > 1)
        visit(part, variable, period);
    }
  });
}

void PathConstants::addPeriod(const Symbol *symbol, int64_t period) {
  constexpr int64_t longestPeriod = 16;
  period = std::lcm(periods.lookup_or(symbol, 1), period);
  if (period > longestPeriod)
    return;
  periods[symbol] = period;
  for (const auto &[counter, own] : ends)
    if (llvm::any_of(own, [&](Term end) { return end->symbol == symbol; }))
      addPeriod(counter->symbol, period);
}

/// The solver can tell addresses apart by their loop counters, so only
/// synchronisation makes a counter's period worth its extra states. Of other
/// variables the solver knows nothing.
void PathConstants::choosePeriods(ArrayRef<Use> ofSteps) {
  // The period of a running sum brings in the variables that it adds up.
  for (decltype(periods) before;; before = periods) {
    std::array<llvm::DenseSet<Term>, 2> seen;
    for (const Use &use : withCarried(ofSteps)) {
      if (!seen[use.isOfSync].insert(use.term).second)
        continue;
      forEachCycle(use.term, [&](Term part, Term variable, int64_t period) {
        if (use.isOfSync || !findParts(part, [&](Term each) {
                               return carried.contains(each->symbol) ||
                                      model.loopEndings.contains(each->symbol);
                             }).empty())
          addPeriod(variable->symbol, period);
      });
    }
    if (periods == before)
      return;
  }
}

std::vector<PathConstants::Use>
PathConstants::withCarried(ArrayRef<Use> ofSteps) const {
  std::vector<Use> uses = ofSteps;
  llvm::DenseSet<Term> seen;
  llvm::DenseSet<const Symbol *> added;
  for (size_t index = 0; index < uses.size(); ++index) {
    if (!seen.insert(uses[index].term).second)
      continue;
    forEachPart(Term(uses[index].term), OnData, [&](Term part) {
      CarriedUnknown unknown = carried.lookup(part->symbol);
      int64_t period = periods.lookup(part->symbol);
      if (!unknown.value || (unknown.isRunningSum && period == 0) ||
          !added.insert(part->symbol).second)
        return;
      uses.push_back({period ? floorMod(unknown.next, period) : unknown.next,
                      unknown.loop->parent, unknown.loop->end,
                      /*isOfSync=*/true});
    });
  }
  return uses;
}

/// A value that is used in a loop, but comes from outside it, is needed until
/// that loop ends.
void PathConstants::noteLifetimes(const Use &use) {
  forEachPart(use.term, /*dependence=*/0, [&](Term part) {
    if (!model.slots.contains(part->symbol) &&
        !carried.contains(part->symbol) &&
        !model.loopEndings.contains(part->symbol))
      return;
    unsigned end = use.position;
    for (int loop = use.loop;
         loop >= 0 && !mentions(part, model.loops[loop].counter);
         loop = model.loops[loop].parent)
      end = model.loops[loop].end;
    auto keep = [&](Term term) {
      lastUses[term] = std::max(lastUses[term], end);
    };
    keep(part);
    if (model.loopEndings.contains(part->symbol))
      keep(equal(part, 0));
  });
}

PathConstants::Set PathConstants::intern(const Values &values) {
  auto [number, isNew] = numbers.try_emplace(values, entries.size());
  if (!isNew)
    return number->second;
  Entry &entry = entries.emplace_back(Entry{values});
  for (auto [id, value] : values)
    if (Term variable = variablesById[id]; !periods.contains(variable->symbol))
      entry.substitution.set(variable, variable.number(value));
  // A part comes after those that it holds.
  for (const auto &[part, variables] : periodic) {
    Term value =
        rebuild(part, llvm::map_to_vector(part->operands, [&](Term each) {
                  return entry.substitution(each);
                }));
    for (Term variable : variables)
      if (auto residue = values.find(variable->id); residue != values.end())
        value = substitute(value, variable, variable.number(residue->second));
    if (value != part)
      entry.substitution.set(part, value);
  }
  return number->second;
}

PathConstants::Set PathConstants::with(Set set, Term variable, int64_t value) {
  if (variable.constant())
    return set;
  Values values = entries[set].values;
  variablesById[variable->id] = variable;
  values[variable->id] = value;
  return intern(values);
}

PathConstants::Values
PathConstants::withoutIteration(Set set, const LoopModel &loop) const {
  Values values = entries[set].values;
  std::erase_if(values, [&](const auto &entry) {
    Term variable = variablesById.lookup(entry.first);
    return variable != loop.counter && mentions(variable, loop.counter);
  });
  return values;
}

PathConstants::Set PathConstants::startIteration(Values values,
                                                 const LoopModel &loop,
                                                 bool isFirst) {
  variablesById[loop.counter->id] = loop.counter;
  if (int64_t period = periods.lookup(loop.counter->symbol))
    values[loop.counter->id] =
        isFirst ? 0 : (values[loop.counter->id] + 1) % period;
  Set set = intern(values);
  return carriers.contains(loop.counter)
             ? with(set, equal(loop.counter, 0), isFirst)
             : set;
}

PathConstants::Set PathConstants::enterLoop(Set set, const LoopModel &loop) {
  return startIteration(withoutIteration(set, loop), loop, /*isFirst=*/true);
}

PathConstants::Set PathConstants::advance(Set set, const LoopModel &loop) {
  return startIteration(withoutIteration(set, loop), loop, /*isFirst=*/false);
}

std::optional<PathConstants::Set>
PathConstants::leaveLoop(Set set, const LoopModel &loop) {
  Values after = withoutIteration(set, loop);
  after.erase(loop.counter->id);
  // Code after the loop has the last iteration's number for the counter.
  auto hand = [&](Term variable, int64_t value) {
    if (!lastUses.contains(variable))
      return true;
    variablesById[variable->id] = variable;
    return after.try_emplace(variable->id, value).first->second == value;
  };
  for (auto [id, value] : entries[set].values) {
    Term variable = variablesById[id];
    if (variable == loop.counter) {
      for (Term end : ends[variable])
        if (int64_t period = periods.lookup(end->symbol);
            period && periods.lookup(variable->symbol) % period == 0 &&
            !hand(end, value % period))
          return std::nullopt;
    } else if (mentions(variable, loop.counter) &&
               !hand(substitute(variable, loop.counter, loop.last), value)) {
      return std::nullopt;
    }
  }
  return intern(after);
}

PathConstants::Set PathConstants::forgetUnused(Set set, unsigned position) {
  Values values = entries[set].values;
  return std::erase_if(values,
                       [&](const auto &entry) {
                         Term variable = variablesById[entry.first];
                         return (lastUses.contains(variable) ||
                                 variable.dependsOn(OnData)) &&
                                lastUses.lookup(variable) <= position;
                       })
             ? intern(values)
             : set;
}

SmallVector<std::pair<Term, Term>>
PathConstants::carriedBy(const LoopModel &loop) const {
  SmallVector<std::pair<Term, Term>> unknowns;
  for (const auto &[symbol, unknown] : carried)
    if (unknown.loop == &loop && followed.contains(symbol))
      unknowns.emplace_back(unknown.value,
                            unknown.isRunningSum
                                ? floorMod(unknown.next, periods.lookup(symbol))
                                : unknown.next);
  return unknowns;
}

PathConstants::Set PathConstants::carry(Set set, Term unknown,
                                        std::optional<int64_t> value) {
  constexpr size_t mostValues = 8;
  auto seen = followed.find(unknown->symbol);
  if (seen == followed.end())
    return set;
  if (value)
    seen->second.insert(*value);
  if (value && seen->second.size() <= mostValues)
    return with(set, unknown, *value);
  followed.erase(seen);
  return set;
}

} // namespace kopt::pipes
