// Builds what follows if no release and acquire order two accesses.
#include "Sync/Prover/FlagOrder.h"

#include "Model/Assumptions.h"
#include "Model/Lift/GivenValues.h"
#include "Semantics/PrimitiveKinds.h"
#include "Sync/Prover/Writers.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/Instruction.h"

namespace kopt {

/// False for a write that stores or adds 0, and so cannot raise a flag.
static bool changesValue(const Event &write) {
  return !keepsValue(write) && !(overwrites(write) && write.value().isFalse());
}

/// A variable's initialiser says so. For a buffer that an argument points to,
/// it is the listed assumption about flags. Neither holds if the host's code
/// leaves the flag raised.
bool startsAtZero(const SyncModel &model, const MemoryObject &object) {
  if (model.given->raisedFlags.contains(&object))
    return false;
  const auto *global =
      llvm::dyn_cast_or_null<llvm::GlobalVariable>(object.value);
  return !global || object.space == Space::Shared ||
         !global->hasInitializer() || global->getInitializer()->isNullValue();
}

/// Whether the flag's `write` releases `a`. The fence may be that of the thread
/// of `a`, with a barrier after it, or the writer's, with a barrier before it.
Term FlagOrder::isReleased(const EventInstance &a, const EventInstance &write,
                           Scope scope) const {
  if (!includes(write.event.scope, scope))
    return pool.number(0);
  if (a.event.position == write.event.position && a.event.loop < 0)
    return prover.isSameThread(a.thread, write.thread);
  if (write.event.has(Releases))
    return barriers.isOrdered(a, write);
  Terms ways;
  for (const Event *fence : prover.flags.fences)
    for (const EventInstance *owner : {&a, &write})
      if (EventInstance run{*fence, owner->thread};
          fence->has(Releases) && includes(fence->scope, scope))
        ways.push_back(run.runs() & barriers.isOrdered(a, run) &
                       barriers.isOrdered(run, write));
  return anyOf(pool, ways);
}

/// Whether the thread that reads the flag, or the one that makes `access`, is
/// sure to run an acquiring fence between the two.
static bool isPlainlyFenced(const Prover &prover, const Event &read,
                            const Event &access, Scope scope) {
  Term reads = read.loop < 0 ? read.guard : prover.model.loops[read.loop].entry;
  return llvm::any_of(prover.flags.fences, [&](const Event *fence) {
    return fence->has(Acquires) && includes(fence->scope, scope) &&
           read.position < fence->position &&
           fence->position < access.position &&
           (plainlyImplies(reads, fence->guard) ||
            plainlyImplies(access.guard, fence->guard));
  });
}

/// Whether `b` sees what was released to `observation`.
Term FlagOrder::isAcquired(const EventInstance &observation,
                           const EventInstance &b, Scope scope,
                           bool mayLackFence) {
  // `__ldg` reads through a cache that no fence refreshes.
  if (!includes(observation.event.scope, scope) ||
      b.event.instruction->hasMetadata(llvm::LLVMContext::MD_invariant_load))
    return pool.number(0);
  if (observation.event.has(Acquires))
    return barriers.isOrdered(observation, b);
  // PTX asks for a fence before any access. Kernels commonly do without it
  // before a volatile or atomic one, which no stale cache serves. NVIDIA's own
  // last-block pattern also writes with no fence after taking its ticket.
  bool isTicket = observation.event.has(Writes) && observation.event.loop < 0;
  if (mayLackFence && (b.event.has(IsVolatile | IsAtomic) ||
                       (isTicket && !b.event.has(Reads)))) {
    if (!isPlainlyFenced(prover, observation.event, b.event, scope))
      relyOn(prover.model, b.event.has(Writes)
                               ? Assumption::DependentWriteNeedsNoFence
                               : Assumption::VolatileReadNeedsNoFence);
    return barriers.isOrdered(observation, b);
  }
  Terms ways;
  for (const Event *fence : prover.flags.fences)
    for (const EventInstance *owner : {&observation, &b})
      if (EventInstance run{*fence, owner->thread};
          fence->has(Acquires) && includes(fence->scope, scope))
        ways.push_back(run.runs() & barriers.isOrdered(observation, run) &
                       barriers.isOrdered(run, b));
  return anyOf(pool, ways);
}

const SymbolicThread &FlagOrder::anyWriter(size_t index) {
  while (writers.size() <= index)
    writers.push_back(&prover.addThread(prover.self, Prover::NewThread |
                                                         Prover::NewBlock |
                                                         Prover::NewCounters));
  return *writers[index];
}

Term FlagOrder::ifUnordered(const EventInstance &a, const EventInstance &b) {
  constexpr size_t mostObservations = 4;
  bool isOneBlock = prover.isSameBlock(a.thread, b.thread).isTrue();
  Scope scope = isOneBlock ? Scope::Block : Scope::Device;
  // An access in the async proxy also needs a proxy fence: its own thread's
  // after the flag is seen, or the writer's before the flag is raised.
  if (needsProxyFence(a.event, b.event)) {
    Terms fenced;
    Event plain = b.event;
    plain.flags &= ~InAsyncProxy;
    for (const Event &fence : model.events) {
      if (!isProxyFenceFor(fence, b.event))
        continue;
      // As a read, the fence needs the acquire that the access would.
      Event read = fence;
      read.flags = Reads;
      EventInstance early{fence, a.thread}, late{read, b.thread};
      fenced.append({implies(early.runs() & prover.precedes(a, early),
                             ifUnordered(early, {plain, b.thread})),
                     implies(late.runs() & prover.precedes(late, b),
                             ifUnordered(a, late))});
    }
    return allOf(pool, fenced);
  }
  Terms facts;
  for (auto [index, read] : llvm::enumerate(
           ArrayRef(prover.flags.observations).take_front(mostObservations))) {
    bool isShared = read->object->space == Space::Shared;
    if (isShared && !isOneBlock)
      continue;
    // The loops around a polling loop are in the iterations of `b`.
    SmallVector<int, 4> outer = model.loopsAround(*read);
    if (commonDepth(outer, model.loopsAround(b.event)) + 1 < outer.size())
      continue;
    SymbolicThread reader =
        soleThreadRunning(model, *read, b.thread).value_or(b.thread.copy());
    // A polling loop acts on the value that it reads last.
    if (read->loop >= 0)
      reader.set(model.loops[read->loop].counter,
                 reader(model.loops[read->loop].last));
    EventInstance observation{*read, reader};
    Term sees = observation.runs() & isAcquired(observation, b, scope),
         value = reader(read->result);
    SmallVector<const Event *> raises;
    // Shared memory starts with any value, so a store must have cleared it.
    Term isCleared = pool.number(!isShared);
    for (const Event *write : prover.flags.writersOf(read->object)) {
      if (changesValue(*write))
        raises.push_back(write);
      else if (isShared && overwrites(*write))
        for (const Writer &writer : findWriters(model, *write, observation))
          isCleared = isCleared | (writer.exists &
                                   barriers.isOrdered({*write, writer.thread},
                                                      observation));
    }
    sees = sees & isCleared;
    if (sees.isFalse() || !startsAtZero(model, *read->object) ||
        !llvm::all_of(raises, [](const Event *w) { return w->has(IsAtomic); }))
      continue;

    // A flag that is no longer 0 was raised by some thread.
    const SymbolicThread &anyone =
        anyWriter(2 * index + (&a.thread != &prover.self));
    SymbolicThread inBlockOfA = anyone.copy();
    for (Term id : model.blockVariables)
      inBlockOfA.set(id, a.thread(id));
    const SymbolicThread &writer = isShared ? inBlockOfA : anyone;
    // If every write replaces the whole flag, its value tells which one did.
    bool tellsWriter =
        llvm::all_of(prover.flags.writersOf(read->object), [&](const Event *w) {
          return keepsValue(*w) ||
                 (overwrites(*w) && w->bytes() == read->bytes());
        });
    Terms unreleased;
    for (const Event *write : raises)
      unreleased.push_back(
          writer(write->guard) &
          (tellsWriter ? equal(writer(write->value()), value)
                       : pool.number(1)) &
          // A thread cannot see what it writes only later.
          ~(prover.isSameBlock(writer, reader) &
            prover.isSameThread(writer, reader) &
            ~prover.precedes({*write, writer}, observation)) &
          less(writer(write->offset), reader(read->offset + read->bytes())) &
          less(reader(read->offset), writer(write->offset + write->bytes())) &
          ~(prover.isSameBlock(writer, a.thread) &
            isReleased(a, {*write, inBlockOfA}, scope)));
    // A flag in global memory that no thread sets is the host's, or another
    // kernel's. That it is raised says nothing of this kernel's threads.
    Term isOwnFlag = pool.number(isShared);
    for (const Event *write : raises)
      if (!isShared)
        for (const Writer &raiser : findWriters(model, *write, observation))
          isOwnFlag = isOwnFlag | raiser.exists;
    facts.push_back(
        implies(sees & isOwnFlag & ~equal(value, 0), anyOf(pool, unreleased)));

    // In the last-block pattern, a count that has reached the number of blocks
    // includes the addition by the block of `a`. That needs each block to add
    // at most 1: in one place, in one thread, and in no loop.
    const Event *count = raises.size() == 1 ? raises[0] : nullptr;
    if (std::optional<SymbolicThread> counter =
            count ? soleThreadRunning(model, *count, a.thread) : std::nullopt;
        counter && !isShared && count->loop < 0 && count->increment &&
        count->increment.isTrue() && count->offset == read->offset &&
        count->bytes() == read->bytes() &&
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
