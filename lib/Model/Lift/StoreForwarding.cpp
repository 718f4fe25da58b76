#include "Model/Lift/StoreForwarding.h"

namespace kopt::lift {

void StoreForwarding::noteWrite(const Place &place, Term bytes) {
  // A write to an unknown object may hit any variable.
  if (!place.object->base && !place.object->isFamily)
    forgetAll();
  std::optional<int64_t> offset = place.offset.constant();
  llvm::erase_if(stores[place.object], [&](const Store &store) {
    return !offset || !bytes.constant() ||
           (*offset < store.offset + store.bytes &&
            store.offset < *offset + bytes->value);
  });
}

void StoreForwarding::noteStore(const Place &place, int64_t bytes, Term value,
                                Term guard, bool followsWait) {
  std::optional<int64_t> offset = place.offset.constant();
  if (place.object->space != Space::Shared || !offset)
    return;
  std::optional<Substitution> inWriter = model.soleThreadOf(guard);
  if (!inWriter)
    return;
  // The store is made only if the block has a thread with the writer's ids.
  Terms conditions = conjunctsOf(guard & place.condition);
  for (auto [id, extent] : llvm::zip(model.threadId, model.blockSize))
    conditions.push_back(less(id, extent) & ~less(id, 0));
  // Inside a loop the guard still has a placeholder for "this iteration runs",
  // which must not get into a value.
  if (Term isMade = (*inWriter)(allOf(model.pool, conditions));
      !isMade.dependsOn(OnProbe))
    stores[place.object].push_back({*offset, bytes, isMade, (*inWriter)(value),
                                    model.events.size(), followsWait});
}

/// Whether a thread for which `guard` holds has passed a barrier since `store`.
bool StoreForwarding::hasBarrierSince(const Store &store, Term guard) const {
  return llvm::any_of(llvm::drop_begin(model.events, store.position),
                      [&](const Event &event) {
                        return event.kind == Primitive::Barrier &&
                               plainlyImplies(guard, event.guard);
                      });
}

Term StoreForwarding::forward(const Place &place, unsigned bits, Term unknown,
                              Term guard, bool precedesSignal) {
  if (overtaken.contains(place.object))
    return unknown;
  for (const Store &store : stores.lookup(place.object)) {
    if (store.offset != place.offset.constant() || store.bytes * 8 != bits)
      continue;
    // The store may be waiting for this very load to be over.
    if (store.followsWait && precedesSignal && !hasBarrierSince(store, guard))
      return unknown;
    uses.push_back({place.object,
                    {store.offset, store.offset + store.bytes - 1},
                    store.position,
                    model.events.size(),
                    guard});
    return select(store.isMade, store.value, unknown);
  }
  return unknown;
}

/// The tests of the thread's id under which a warp, block or cluster barrier is
/// run. Null for any other event.
static Term threadsAt(const Event &barrier) {
  if (barrier.kind != Primitive::Barrier &&
      barrier.kind != Primitive::WarpBarrier &&
      barrier.kind != Primitive::ClusterWait)
    return {};
  Terms tests = conjunctsOf(barrier.guard);
  llvm::erase_if(tests, [](Term test) { return !test.dependsOn(OnThread); });
  return allOf(*barrier.guard->pool, tests);
}

/// Whether the store follows a barrier that the load's thread skips, with no
/// barrier of both threads after it. The first may then wait for the load.
bool StoreForwarding::mayComeTooLate(const Use &use) const {
  ArrayRef<Event> events = model.events;
  return llvm::any_of(events.take_front(use.stored), [&](const Event &skipped) {
    Term threads = threadsAt(skipped);
    return threads && !plainlyImplies(use.guard, threads) &&
           llvm::none_of(events.slice(use.stored, use.loaded - use.stored),
                         [&](const Event &later) {
                           Term both = threadsAt(later);
                           return both && plainlyImplies(use.guard, both) &&
                                  plainlyImplies(threads, both);
                         });
  });
}

/// Whether a later write can be made by a thread that skips a barrier between
/// the store and the load. That barrier may then wait for the write.
bool StoreForwarding::mayBeOvertaken(const Use &use) const {
  ArrayRef<Event> events = model.events;
  for (const Event &barrier :
       events.slice(use.stored, use.loaded - use.stored)) {
    Term runsBarrier = threadsAt(barrier);
    if (!runsBarrier || runsBarrier.isTrue())
      continue;
    for (const Event &write : events.drop_front(use.loaded))
      if (write.object == use.object && write.has(Writes) &&
          overlap(use.offsets,
                  write.offset->range +
                      Interval{0, (write.bytes() - 1)->range.high}) &&
          !plainlyImplies(write.guard, runsBarrier))
        return true;
  }
  return false;
}

bool StoreForwarding::finishPass() {
  size_t before = overtaken.size();
  for (const Use &use : std::exchange(uses, {}))
    if (!overtaken.contains(use.object) &&
        (mayComeTooLate(use) || mayBeOvertaken(use)))
      overtaken.insert(use.object);
  return overtaken.size() > before;
}

} // namespace kopt::lift
