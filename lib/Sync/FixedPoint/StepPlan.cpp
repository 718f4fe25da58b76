#include "Sync/FixedPoint/StepPlan.h"

#include "Symbolic/TermKinds.h"
#include "Sync/Induction/EventActions.h"

#include <numeric>

namespace kopt {

/// A loop that does not synchronise is run to its end, if this bounds it.
static constexpr int64_t longestPlainLoop = 1024;

bool isLongLoop(const LoopModel &loop) {
  constexpr int64_t longestShort = 32;
  return loop.counter->range.high > longestShort;
}

StepPlan::StepPlan(const SteppedModel &given, const llvm::BitVector &exchanges,
                   bool runsCluster)
    : model(*given.model), runsCluster(runsCluster),
      guards(model.events.size()), loops(model.loops.size()) {
  for (const SteppedValue &value : given.values)
    stepped[value.term->symbol] = value;
  llvm::BitVector isRun = chooseEventsToRun(
      model, exchanges, [](Term mask) { return !mask.dependsOn(~OnThread); });
  for (const Event &event : model.events)
    if (isRun[event.position] && event.kind != Primitive::Access)
      for (int loop : model.loopsAround(event))
        loops[loop].synchronizes = true;
  for (auto [index, loop] : llvm::enumerate(model.loops)) {
    loops[index].pauses = loops[index].synchronizes && isLongLoop(loop);
    if (loop.parent >= 0)
      loops[index].depth = loops[loop.parent].depth + loops[loop.parent].pauses;
    loopNumbers[loop.counter->symbol] = static_cast<int>(index);
    if (loop.last->symbol)
      loopNumbers[loop.last->symbol] = static_cast<int>(index);
  }
  for (unsigned position : isRun.set_bits()) {
    const Event &event = model.events[position];
    if (!canRun(event.loop)) {
      skipped.push_back(&event);
      continue;
    }
    visit(event.loop);
    guards[position] = withoutLoopConditions(event.guard, event.loop);
    Terms terms = operandsToCompute(event);
    terms.push_back(guards[position]);
    for (Term term : terms)
      uses.push_back({.term = term,
                      .position = position,
                      .synchronizes = event.kind != Primitive::Access});
    usesTokens |= event.kind == Primitive::MbarrierWait && !event.has(ByParity);
    if (event.kind == Primitive::WaitGroups)
      deepestWait =
          std::max(deepestWait,
                   std::min<int64_t>(event.operands[0]->range.high, INT32_MAX));
  }
  // A slot brings further uses.
  for (size_t next = 0; next < uses.size();)
    addSlotsIn(uses[next++].term);
  findModuli();
}

bool StepPlan::canRun(int loop) const {
  return loop < 0 || loops[loop].synchronizes ||
         (model.loops[loop].counter->range.high <= longestPlainLoop &&
          canRun(model.loops[loop].parent));
}

Term StepPlan::withoutLoopConditions(Term guard, int loop) const {
  Terms conjuncts = conjunctsOf(guard);
  for (; loop >= 0; loop = model.loops[loop].parent)
    for (Term implied : {model.loops[loop].entry, model.loops[loop].running})
      for (Term conjunct : conjunctsOf(implied))
        llvm::erase(conjuncts, conjunct);
  return allOf(*guard->pool, conjuncts);
}

void StepPlan::visit(int index) {
  if (index < 0 || std::exchange(loops[index].isVisited, true))
    return;
  const LoopModel &loop = model.loops[index];
  visit(loop.parent);
  Term entry = loops[index].entry =
      withoutLoopConditions(loop.entry, loop.parent);
  bool synchronizes = loops[index].synchronizes;
  uses.push_back({entry, loop.begin, index, /*isAtEntry=*/true, synchronizes});
  uses.push_back(
      {loop.continues, loop.end, index, /*isAtEntry=*/false, synchronizes});
  addSlot({{index, loop.counter, entry.number(0), loop.counter + 1},
           /*isCounter=*/true});
}

void StepPlan::addSlot(const Slot &slot) {
  unsigned number = slots.size();
  slotNumbers[slot.term->symbol] = number;
  slots.push_back(slot);
  loops[slot.loop].slots.push_back(number);
  const LoopModel &loop = model.loops[slot.loop];
  uses.push_back({slot.initial, loop.begin, slot.loop, /*isAtEntry=*/true,
                  /*synchronizes=*/true, number});
  uses.push_back({slot.next, loop.end, slot.loop, /*isAtEntry=*/false,
                  /*synchronizes=*/true, number});
}

void StepPlan::addSlotsIn(Term term) {
  if (!searched.insert(term).second)
    return;
  if (auto value = stepped.find(term->symbol);
      value != stepped.end() && canRun(value->second.loop)) {
    visit(value->second.loop);
    if (!slotNumbers.contains(term->symbol))
      addSlot({value->second});
  } else if (auto loop = loopNumbers.find(term->symbol);
             loop != loopNumbers.end() && canRun(loop->second)) {
    visit(loop->second);
  }
  for (Term operand : term->operands)
    addSlotsIn(operand);
}

/// Whether `part` is about the thread's own present iteration of each loop, or
/// its last one. A shuffle or a forwarded store may put other operands there.
bool StepPlan::isCurrent(Term part, ArrayRef<Term> formals) const {
  return llvm::all_of(llvm::zip(formals, part->operands), [&](auto pair) {
    auto [formal, actual] = pair;
    if (formal == actual)
      return true;
    auto loop = loopNumbers.find(formal->symbol);
    if (loop == loopNumbers.end())
      return false;
    const LoopModel &outer = model.loops[loop->second];
    return actual == outer.last ||
           (actual->symbol && actual->symbol == outer.last->symbol &&
            isCurrent(actual, outer.lastOperands));
  });
}

std::optional<unsigned> StepPlan::slotOf(Term part) const {
  if (auto slot = slotNumbers.find(part->symbol); slot != slotNumbers.end())
    return isCurrent(part, slots[slot->second].term->operands)
               ? std::optional(slot->second)
               : std::nullopt;
  // After a loop, its counter's slot still has the last iteration.
  auto loop = loopNumbers.find(part->symbol);
  if (loop == loopNumbers.end() || !loops[loop->second].isVisited ||
      !isCurrent(part, model.loops[loop->second].lastOperands))
    return std::nullopt;
  return loops[loop->second].slots.front();
}

const StepPlan::Contents &StepPlan::contentsOf(Term term) {
  if (auto known = contents.find(term); known != contents.end())
    return *known->second;
  auto all = std::make_unique<Contents>();
  bool isApply = term.is(Term::Kind::Apply);
  if (isApply && slotOf(term)) {
    *all = {.leaves = {term}, .hasSlot = true};
  } else if (isApply && term->operands.empty()) {
    bool isThreadId = llvm::is_contained(model.threadId, term);
    if (isThreadId || term == model.remoteUnit ||
        (runsCluster && llvm::is_contained(model.clusterRank, term)) ||
        llvm::any_of(model.objects, [&](const MemoryObject &object) {
          return object.base == term && object.space == Space::Shared;
        }))
      *all = {.leaves = {term}, .hasThreadId = isThreadId};
    else
      (term.dependsOn(OnThread | OnCounter) ? all->hasPrivate
                                            : all->hasUniform) = true;
  } else {
    for (Term operand : term->operands) {
      const Contents &own = contentsOf(operand);
      for (Term leaf : own.leaves)
        if (!llvm::is_contained(all->leaves, leaf))
          all->leaves.push_back(leaf);
      all->hasSlot |= own.hasSlot;
      all->hasThreadId |= own.hasThreadId;
      all->hasUniform |= own.hasUniform || isApply;
      all->hasPrivate |= own.hasPrivate || (isApply && own.hasThreadId);
    }
  }
  return *(contents[term] = std::move(all));
}

void StepPlan::findModuli() {
  constexpr int64_t longestPeriod = 64;
  auto widen = [&](unsigned number) {
    Slot &slot = slots[number];
    const LoopModel &loop = model.loops[slot.loop];
    if (slot.modulus == 0)
      return false;
    if (slot.isCounter && !loops[slot.loop].pauses)
      return std::exchange(slot.modulus, 0) != 0;
    PeriodFinder *self = nullptr;
    PeriodFinder finder([&](Term part, int64_t modulus) -> TermValue {
      if (std::optional<unsigned> own = slotOf(part))
        return own == number ? modulus : 1;
      if (!contentsOf(part).hasSlot || part.is(Term::Kind::Apply))
        return 1;
      if (isComparison(part))
        return std::max<int64_t>(self->periodOf(part->operands[0]), 1);
      return std::nullopt;
    });
    self = &finder;
    // A long loop's counter cannot be kept whole, so an address that needs it
    // is left to the race prover.
    bool mayBeExact =
        !slot.isCounter || loop.counter->range.high <= longestPlainLoop;
    int64_t before = slot.modulus;
    for (const Use &use : uses) {
      int64_t period = finder.periodOf(
          use.term, use.target ? slots[*use.target].modulus : 0);
      if (int64_t both = std::lcm(slot.modulus, period);
          both <= longestPeriod && (both != 0 || mayBeExact))
        slot.modulus = both;
    }
    return slot.modulus != before;
  };
  for (bool hasChanged = true; hasChanged;) {
    hasChanged = false;
    for (unsigned number = 0; number < slots.size(); ++number)
      hasChanged |= widen(number);
  }
}

} // namespace kopt
