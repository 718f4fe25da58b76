#include "Pins.h"

#include <numeric>

namespace kopt::pipes {

using Kind = Term::Kind;

static int64_t periodIn(Term term, Term counter) {
  return PeriodFinder([&](Term part, int64_t modulus) {
           return part == counter ? std::optional(modulus) : std::nullopt;
         })
      .periodOf(term);
}

Pins::Pins(const Lifted &lifted, ArrayRef<Step> steps) {
  constexpr int64_t longest = 16;
  const SyncModel &model = lifted.model;
  Terms steering, all;
  for (const Step &step : steps) {
    Terms own{step.event->guard};
    if (step.accesses.empty()) {
      own.append({step.x, step.y});
      steering.append(own);
    }
    for (const Access *access : step.accesses)
      own.append({access->event->guard, access->event->offset});
    all.append(own);
    // A use in a loop that the queue's step is not in comes round again.
    SmallVector<int, 4> loops = model.loopsAround(*step.event);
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
  forEachCycle(steering, [&](Term, Term counter, int64_t period) {
    if (int64_t both = std::lcm(periods.lookup_or(counter, 1), period);
        both <= longest)
      periods[counter] = both;
  });
  forEachCycle(all, [&](Term part, Term counter, int64_t period) {
    if (periods.lookup_or(counter, 1) % period == 0)
      periodic[part].push_back(counter);
  });
  intern({});
}

unsigned Pins::intern(const Values &pinned) {
  auto [number, isNew] = numbers.try_emplace(pinned, entries.size());
  if (!isNew)
    return number->second;
  Entry &entry = entries.emplace_back(Entry{pinned});
  for (auto [id, value] : pinned)
    if (Term variable = variables[id]; !periods.contains(variable))
      entry.values.set(variable, variable.number(value));
  for (const auto &[part, counters] : periodic) {
    Term value = part;
    for (Term counter : counters)
      if (auto residue = pinned.find(counter->id); residue != pinned.end())
        value = substitute(value, counter, counter.number(residue->second));
    if (value != part)
      entry.values.set(part, value);
  }
  return number->second;
}

unsigned Pins::with(unsigned set, Term variable, int64_t value) {
  if (variable.constant())
    return set;
  Values pinned = entries[set].pinned;
  variables[variable->id] = variable;
  pinned[variable->id] = value;
  return intern(pinned);
}

Pins::Values Pins::withoutSlotsOf(unsigned set, Term counter) const {
  Values pinned = entries[set].pinned;
  std::erase_if(pinned, [&](const auto &entry) {
    return llvm::is_contained(variables.lookup(entry.first)->operands, counter);
  });
  return pinned;
}

unsigned Pins::enter(unsigned set, Term counter) {
  set = intern(withoutSlotsOf(set, counter));
  return periods.contains(counter) ? with(set, counter, 0) : set;
}

unsigned Pins::advance(unsigned set, Term counter) {
  Values pinned = withoutSlotsOf(set, counter);
  if (int64_t period = periods.lookup(counter))
    pinned[counter->id] = (pinned[counter->id] + 1) % period;
  return intern(pinned);
}

unsigned Pins::forgetSlots(unsigned set, unsigned position) {
  Values pinned = entries[set].pinned;
  return std::erase_if(pinned,
                       [&](const auto &entry) {
                         Term variable = variables[entry.first];
                         return variable.dependsOn(OnData) &&
                                lastUses.lookup(variable) <= position;
                       })
             ? intern(pinned)
             : set;
}

} // namespace kopt::pipes
