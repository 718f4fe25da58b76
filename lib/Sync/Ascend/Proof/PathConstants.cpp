#include "Sync/Ascend/Proof/PathConstants.h"

#include <numeric>

namespace kopt::pipes {

using Kind = Term::Kind;

static int64_t periodIn(Term term, Term counter) {
  return PeriodFinder([&](Term part, int64_t modulus) {
           return part == counter ? std::optional(modulus) : std::nullopt;
         })
      .periodOf(term);
}

PathConstants::PathConstants(const LiftedKernel &lifted, ArrayRef<Step> steps) {
  constexpr int64_t longestPeriod = 16;
  const SyncModel &model = lifted.model;
  Terms ofSync, all;
  for (const Step &step : steps) {
    Terms own{step.event->guard};
    if (step.isSync()) {
      own.append({step.x, step.y});
      ofSync.append(own);
    }
    for (const Access *access : step.accesses)
      own.append({access->event->guard, access->event->offset});
    all.append(own);
    SmallVector<int, 4> loops = model.loopsAround(*step.event);
    // A buffer that is used in a loop, but was returned outside it, is needed
    // until that loop ends.
    forEachPart(own, OnData, [&](Term part) {
      if (size_t depth = part->operands.size();
          model.slots.contains(part->symbol))
        lastUses[part] = depth < loops.size() ? model.loops[loops[depth]].end
                                              : step.event->position;
    });
  }
  auto forEachCycle = [&](ArrayRef<Term> roots, auto visit) {
    forEachPart(roots, OnCounter, [&](Term part) {
      if (part.is(Kind::Mod) || part.is(Kind::BitAnd))
        for (Term counter : variablesOf(part, OnCounter))
          if (int64_t period = periodIn(part, counter); period > 1)
            visit(part, counter, period);
    });
  };
  // Only synchronisation makes a period worth its extra states, but addresses
  // then profit from it too.
  forEachCycle(ofSync, [&](Term, Term counter, int64_t period) {
    if (int64_t both = std::lcm(periods.lookup_or(counter, 1), period);
        both <= longestPeriod)
      periods[counter] = both;
  });
  forEachCycle(all, [&](Term part, Term counter, int64_t period) {
    if (periods.lookup_or(counter, 1) % period == 0)
      periodic[part].push_back(counter);
  });
  [[maybe_unused]] Set empty = intern({});
  assert(empty == none && "the empty set is interned first");
}

PathConstants::Set PathConstants::intern(const Values &values) {
  auto [number, isNew] = numbers.try_emplace(values, entries.size());
  if (!isNew)
    return number->second;
  Entry &entry = entries.emplace_back(Entry{values});
  for (auto [id, value] : values)
    if (Term variable = variablesById[id]; !periods.contains(variable))
      entry.substitution.set(variable, variable.number(value));
  for (const auto &[part, counters] : periodic) {
    Term value = part;
    for (Term counter : counters)
      if (auto residue = values.find(counter->id); residue != values.end())
        value = substitute(value, counter, counter.number(residue->second));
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

PathConstants::Values PathConstants::withoutSlotsOf(Set set,
                                                    Term counter) const {
  Values values = entries[set].values;
  std::erase_if(values, [&](const auto &entry) {
    return llvm::is_contained(variablesById.lookup(entry.first)->operands,
                              counter);
  });
  return values;
}

PathConstants::Set PathConstants::enterLoop(Set set, Term counter) {
  set = intern(withoutSlotsOf(set, counter));
  return periods.contains(counter) ? with(set, counter, 0) : set;
}

PathConstants::Set PathConstants::advance(Set set, Term counter) {
  Values values = withoutSlotsOf(set, counter);
  if (int64_t period = periods.lookup(counter))
    values[counter->id] = (values[counter->id] + 1) % period;
  return intern(values);
}

PathConstants::Set PathConstants::forgetSlots(Set set, unsigned position) {
  Values values = entries[set].values;
  return std::erase_if(values,
                       [&](const auto &entry) {
                         Term variable = variablesById[entry.first];
                         return variable.dependsOn(OnData) &&
                                lastUses.lookup(variable) <= position;
                       })
             ? intern(values)
             : set;
}

} // namespace kopt::pipes
