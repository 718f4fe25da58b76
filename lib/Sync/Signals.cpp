// The order that flags and tickets give: a fence and an atomic write on one
// side, and on the other an atomic read whose value shows that write.
#include "Prover.h"

#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/Instruction.h"

namespace kopt {

static bool changesValue(const Event &write) {
  return !(write.increment ? write.increment : write.value()).isFalse() ||
         (write.has(Reads) && !write.increment);
}

/// For an argument, this is the standing assumption about counters.
static bool startsAtZero(const MemoryObject &object) {
  const auto *global =
      llvm::dyn_cast_or_null<llvm::GlobalVariable>(object.value);
  return !global || object.space == Space::Shared ||
         !global->hasInitializer() || global->getInitializer()->isNullValue();
}

void Prover::findSignals() {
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
  bool writesAnywhere = llvm::any_of(writers, [](const auto &entry) {
    return entry.first->space == Space::Generic;
  });
  for (const Event &event : model.events) {
    if (writesAnywhere || !event.has(IsAtomic) || !event.result ||
        !event.result->symbol || !event.object->base)
      continue;
    if (tested.contains(event.result->symbol) &&
        (event.loop < 0 || model.loops[event.loop].parent < 0))
      observations.push_back(&event);
    // A counter that only grows while the additions run repeats no value.
    SmallVector<int, 4> loops = model.loopsAround(event);
    if (event.increment &&
        llvm::all_of(writers[event.object], [&](const Event *write) {
          return write->increment
                     ? write->increment->range.low >= 0 &&
                           (write == &event || !write->has(Wraps))
                     : !write->has(IsAtomic) &&
                           (loops.empty() ||
                            !llvm::is_contained(model.loopsAround(*write),
                                                loops[0]));
        }))
      tickets[event.result->symbol] = &event;
  }
}

Term Prover::ticketsDiffer(Term condition) const {
  constexpr size_t mostRuns = 6;
  SmallVector<std::pair<Term, View>, 2> runs;
  Terms facts;
  if (tickets.empty())
    return pool.number(1);
  forEachPart(condition, OnData, [&](Term part) {
    const Event *event = tickets.lookup(part->symbol);
    if (!event || runs.size() == mostRuns)
      return;
    View view;
    for (auto [formal, actual] :
         llvm::zip(event->result->operands, part->operands))
      view.set(formal, actual);
    Term isUnique = pool.number(1);
    if (event->has(Wraps) && event->value().constant() != -1) {
      // It must not wrap before each block has had its one ticket.
      auto [width, height, depth] = model.gridSize;
      isUnique = event->loop < 0 && model.soleThreadOf(event->guard)
                     ? lessEqual(width * height * depth - 1, event->value())
                     : pool.number(0);
    }
    for (const auto &[other, otherView] : runs) {
      if (other->symbol != part->symbol)
        continue;
      Term isOneCounter = isSame(view, otherView, event->offset);
      if (event->object->space == Space::Shared)
        isOneCounter = isOneCounter & isSameBlock(view, otherView);
      facts.push_back(
          implies(view(isUnique) & isOneCounter & view(event->guard) &
                      otherView(event->guard) &
                      ~isSame(view, otherView, event->result->operands),
                  lessEqual(part + view(event->increment), other) |
                      lessEqual(other + otherView(event->increment), part)));
    }
    runs.emplace_back(part, std::move(view));
  });
  return allOf(pool, facts);
}

std::optional<View> Prover::soleRunner(const Event &event,
                                       const View &view) const {
  std::optional<Substitution> ids = model.soleThreadOf(event.guard);
  if (!ids)
    return std::nullopt;
  View runner = view.copy();
  for (auto [id, extent] : llvm::zip(model.threadId, model.blockSize)) {
    Term fixed = (*ids)(id);
    if (!(less(fixed, extent) & ~less(fixed, 0)).isTrue())
      return std::nullopt;
    runner.set(id, fixed);
  }
  return runner;
}

/// The fence may be the accessing thread's, with a barrier after it, or the
/// signalling thread's, with a barrier before it.
Term Prover::isReleased(const Instance &a, const Instance &signal,
                        Scope scope) {
  if (signal.event.scope < scope)
    return pool.number(0);
  if (a.event.position == signal.event.position && a.event.loop < 0)
    return isSameThread(a.view, signal.view);
  if (signal.event.has(Releases))
    return isOrdered(a, signal);
  Terms ways;
  for (const Event *fence : fences)
    for (const Instance *owner : {&a, &signal})
      if (Instance run{*fence, owner->view};
          fence->has(Releases) && fence->scope >= scope)
        ways.push_back(run.runs() & isOrdered(a, run) & isOrdered(run, signal));
  return anyOf(pool, ways);
}

Term Prover::isAcquired(const Instance &observation, const Instance &b,
                        Scope scope) {
  // `__ldg` reads through a cache that no fence refreshes.
  if (observation.event.scope < scope ||
      b.event.instruction->hasMetadata(llvm::LLVMContext::MD_invariant_load))
    return pool.number(0);
  // Only a plain read can be served by a stale cache. A write cannot move
  // before the read that its branch depends on.
  if (!observation.event.has(Acquires) && b.event.has(IsVolatile) &&
      b.event.has(Reads))
    assumptions.insert(
        "a volatile read after a flag is seen needs no fence of its own");
  if (observation.event.has(Acquires) || b.event.has(IsVolatile | IsAtomic) ||
      !b.event.has(Reads))
    return isOrdered(observation, b);
  Terms ways;
  for (const Event *fence : fences)
    for (const Instance *owner : {&observation, &b})
      if (Instance run{*fence, owner->view};
          fence->has(Acquires) && fence->scope >= scope)
        ways.push_back(run.runs() & isOrdered(observation, run) &
                       isOrdered(run, b));
  return anyOf(pool, ways);
}

Term Prover::isNotSignalled(const Instance &a, const Instance &b) {
  constexpr size_t mostObservations = 4;
  bool isOneBlock = isSameBlock(a.view, b.view).isTrue();
  Scope scope = isOneBlock ? Scope::Block : Scope::Device;
  Terms facts;
  for (auto [index, read] :
       llvm::enumerate(ArrayRef(observations).take_front(mostObservations))) {
    bool isShared = read->object->space == Space::Shared;
    if (isShared && !isOneBlock)
      continue;
    View reader = soleRunner(*read, b.view).value_or(b.view.copy());
    if (read->loop >= 0)
      reader.set(model.loops[read->loop].counter,
                 reader(model.loops[read->loop].last));
    Instance observation{*read, reader};
    Term sees = observation.runs() & isAcquired(observation, b, scope),
         value = reader(read->result);
    SmallVector<const Event *> signals;
    bool isCleared = false;
    for (const Event *write : writers[read->object]) {
      if (changesValue(*write))
        signals.push_back(write);
      isCleared |= !changesValue(*write) && write->position < read->position;
    }
    if (sees.isFalse() || (isShared && !isCleared) ||
        !startsAtZero(*read->object) ||
        !llvm::all_of(signals, [](const Event *w) { return w->has(IsAtomic); }))
      continue;

    // A flag that is no longer 0 was raised by some thread.
    while (signallers.size() <= 2 * index + (&a.view != &self))
      signallers.push_back(&addView(self, NewThread | NewBlock | NewCounters));
    const View &anyone = *signallers[2 * index + (&a.view != &self)];
    View neighbour = anyone.copy();
    for (Term id : model.blockVariables)
      neighbour.set(id, a.view(id));
    const View &writer = isShared ? neighbour : anyone;
    Terms unreleased;
    for (const Event *write : signals)
      unreleased.push_back(
          writer(write->guard) &
          less(writer(write->offset), reader(read->offset + read->bytes())) &
          less(reader(read->offset), writer(write->offset + write->bytes())) &
          ~(isSameBlock(writer, a.view) &
            isReleased(a, {*write, neighbour}, scope)));
    facts.push_back(implies(sees & ~equal(value, 0), anyOf(pool, unreleased)));

    // A count of all the blocks includes that of a.
    const Event *count = signals.size() == 1 ? signals[0] : nullptr;
    if (std::optional<View> counter =
            count ? soleRunner(*count, a.view) : std::nullopt;
        counter && !isShared && count->loop < 0 && count->increment &&
        count->increment.isTrue() && count->offset == read->offset &&
        !count->offset.dependsOn(OnVariables)) {
      auto [width, height, depth] = model.gridSize;
      facts.push_back(
          ~(sees & lessEqual(width * height * depth, value + (count == read)) &
            isReleased(a, {*count, *counter}, scope)));
    }
  }
  return allOf(pool, facts);
}

} // namespace kopt
