// Finds a kernel's flags and ticket counters.
#include "Sync/Prover/Flags.h"

namespace kopt {

/// Whether a thread may wait here for what another does further down. At a
/// barrier that all threads run, they wait only for what comes before it.
static bool mayWaitForLaterCode(const Event &event) {
  if (event.kind == Primitive::Barrier)
    return !event.operands[1].isFalse() ||
           (event.has(AtAnySite) && event.guard.dependsOn(OnThread));
  return event.kind == Primitive::MbarrierWait;
}

Flags::Flags(const SyncModel &model) : model(model) {
  llvm::DenseSet<const Symbol *> tested;
  Terms conditions;
  for (const Event &event : model.events) {
    conditions.push_back(event.guard);
    if (event.kind == Primitive::Fence)
      fences.push_back(&event);
    if (event.kind == Primitive::Access && event.has(Writes))
      writers[event.object].push_back(&event);
  }
  for (const LoopModel &loop : model.loops)
    conditions.push_back(loop.continues);
  forEachPart(conditions, OnData,
              [&](Term part) { tested.insert(part->symbol); });
  // A write through an unresolved pointer may be to any flag.
  bool writesAnywhere = llvm::any_of(writers, [](const auto &entry) {
    return entry.first->space == Space::Generic;
  });
  auto isTested = [&](const Event &event) {
    return event.has(IsAtomic) && event.result &&
           tested.contains(event.result->symbol);
  };
  firstHandOver =
      llvm::find_if(model.events,
                    [&](const Event &event) {
                      return isTested(event) || mayWaitForLaterCode(event);
                    }) -
      model.events.begin();
  for (const Event &event : model.events) {
    if (writesAnywhere || !event.has(IsAtomic) || !event.result ||
        !event.result->symbol || !event.object->base)
      continue;
    if (isTested(event))
      observations.push_back(&event);
    if (event.increment && onlyGrows(event))
      tickets[event.result->symbol] = &event;
  }
}

ArrayRef<const Event *> Flags::writersOf(const MemoryObject *object) const {
  auto found = writers.find(object);
  return found == writers.end() ? ArrayRef<const Event *>() : found->second;
}

/// Whether a plain `store` to the counter comes before all executions of
/// `addition` or after them all. It is ordered with each of them, or the kernel
/// has a race. To fall between two, it needs a loop around both, or a hand-over
/// that lets one thread pass both while another has reached neither.
bool Flags::isOutsideAdditions(const Event &store,
                               const Event &addition) const {
  SmallVector<int, 4> loops = model.loopsAround(addition);
  if (!loops.empty() && llvm::is_contained(model.loopsAround(store), loops[0]))
    return false;
  auto [first, last] = std::minmax(store.position, addition.position);
  auto holdsBackWholeBlock = [](const Event &event) {
    return event.kind == Primitive::Barrier && !event.has(OnlyArrives) &&
           event.operands[1].isFalse() && event.guard.isTrue();
  };
  // A hand-over later in a loop comes before the next iteration's access.
  auto endOf = [&](const Event &event) {
    SmallVector<int, 4> around = model.loopsAround(event);
    return around.empty() ? event.position : model.loops[around[0]].end;
  };
  return firstHandOver >= std::min(endOf(store), endOf(addition)) ||
         (addition.object->space == Space::Shared &&
          llvm::any_of(ArrayRef(model.events).slice(first, last - first),
                       holdsBackWholeBlock));
}

/// Whether the counter only grows while `addition` runs, and so repeats no
/// value.
bool Flags::onlyGrows(const Event &addition) const {
  // Another addition would bring `atomicInc` to its limit sooner.
  bool mayWrap = addition.has(Wraps) && addition.value().constant() != -1;
  return llvm::all_of(writersOf(addition.object), [&](const Event *write) {
    if (write->increment)
      return write->increment->range.low >= 0 &&
             (write == &addition || (!write->has(Wraps) && !mayWrap));
    return !write->has(IsAtomic) && isOutsideAdditions(*write, addition);
  });
}

Term Flags::ticketsDiffer(Term condition) const {
  constexpr size_t mostRuns = 6;
  TermPool &pool = *condition->pool;
  SmallVector<std::pair<Term, SymbolicThread>, 2> runs;
  Terms facts;
  if (tickets.empty())
    return pool.number(1);
  forEachPart(condition, OnData, [&](Term part) {
    const Event *event = tickets.lookup(part->symbol);
    if (!event || runs.size() == mostRuns)
      return;
    // A result's operands are the ids and counters of the execution.
    SymbolicThread thread;
    for (auto [formal, actual] :
         llvm::zip(event->result->operands, part->operands))
      thread.set(formal, actual);
    Term isUnique = pool.number(1);
    if (event->has(Wraps) && event->value().constant() != -1) {
      // `atomicInc` must not wrap before each block has had its one ticket.
      auto [width, height, depth] = model.gridSize;
      isUnique = event->loop < 0 && model.soleThreadOf(event->guard)
                     ? lessEqual(width * height * depth - 1, event->value())
                     : pool.number(0);
    }
    for (const auto &[other, otherThread] : runs) {
      if (other->symbol != part->symbol)
        continue;
      Term isOneCounter =
          haveSameValues(pool, thread, otherThread, event->offset);
      if (event->object->space == Space::Shared)
        isOneCounter = isOneCounter & haveSameValues(pool, thread, otherThread,
                                                     model.blockVariables);
      facts.push_back(
          implies(thread(isUnique) & isOneCounter & thread(event->guard) &
                      otherThread(event->guard) &
                      ~haveSameValues(pool, thread, otherThread,
                                      event->result->operands),
                  lessEqual(part + thread(event->increment), other) |
                      lessEqual(other + otherThread(event->increment), part)));
    }
    runs.emplace_back(part, std::move(thread));
  });
  return allOf(pool, facts);
}

} // namespace kopt
