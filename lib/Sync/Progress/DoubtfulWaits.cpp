#include "Sync/Progress/DoubtfulWaits.h"

#include "Sync/Prover/BarrierOrder.h"
#include "Sync/Prover/Writers.h"

namespace kopt {

/// Whether `term` has the loop's counter in an iteration after the first, other
/// than as an operand of what is read there.
static bool countsIterations(Term term, const LoopModel &loop) {
  Term later = substitute(term, loop.counter, loop.counter + 1);
  Substitution withoutData;
  forEachPart(later, OnData, [&](Term part) {
    if (part.is(Term::Kind::Apply))
      withoutData.set(part,
                      part->pool->variable({"read", part->range, OnData}));
  });
  return mentions(withoutData(later), loop.counter);
}

/// An address that is not resolved is loaded anew in each iteration, and is
/// taken to be the same one.
static bool movesOn(const Event &read, const LoopModel &loop) {
  return read.object->base ? mentions(read.offset, loop.counter)
                           : countsIterations(read.offset, loop);
}

const Event *findPollBeforeItsWriters(const Prover &prover,
                                      const LoopModel &loop) {
  const SyncModel &model = prover.model;
  ArrayRef<Event> rest = ArrayRef(model.events).drop_front(loop.begin);
  const Event *poll = nullptr;
  for (const Event &event : rest.take_front(loop.end - loop.begin)) {
    if (event.kind != Primitive::Access)
      continue;
    if (!event.has(IsAtomic | IsVolatile) ||
        (event.has(Writes) && !keepsValue(event)) || movesOn(event, loop) ||
        (poll && poll->object != event.object))
      return nullptr;
    poll = &event;
  }
  const Event *barrier = llvm::find_if(rest, isWholeBarrier);
  if (!poll || barrier == rest.end() || loop.parent >= 0 ||
      countsIterations(loop.continues, loop) ||
      (poll->object->space != Space::Shared && !model.blockVariables.empty()))
    return nullptr;
  bool isSetLater = false;
  for (const Event *write : prover.flags.writersOf(poll->object)) {
    if (keepsValue(*write) || (overwrites(*write) && write->value().isFalse()))
      continue;
    if (write->position < barrier->position)
      return nullptr;
    isSetLater = true;
  }
  return isSetLater ? poll : nullptr;
}

bool waitsForTooManyBlocks(Prover &prover, const SpinLoop &spin) {
  // Well above the multiprocessors of any GPU, and the limits of each.
  constexpr int64_t mostMultiprocessors = 256, mostBlocks = 32,
                    mostThreads = 2048;
  const SyncModel &model = prover.model;
  const Poll &poll = spin.polls.front();
  std::optional<Dim3> block = model.constantBlock();
  if (!block || spin.polls.size() != 1 || poll.writes.size() != 1 ||
      poll.read->object->space == Space::Shared ||
      (spin.loop->entry & spin.stays).dependsOn(OnBlock))
    return false;
  const Event &add = *poll.writes.front();
  if (!add.increment || add.increment.constant() != 1 || add.loop >= 0)
    return false;
  int64_t resident =
      mostMultiprocessors * std::min(mostBlocks, mostThreads / block->count());
  int64_t reached =
      resident * (model.soleThreadOf(add.guard) ? 1 : block->count());
  Term isWithinReach = ~less(poll.value, 0) & lessEqual(poll.value, reached);
  return prover.canHold(spin.loop->entry & isWithinReach & ~spin.stays) ==
             Solver::Answer::No &&
         prover.canHold(spin.loop->entry) != Solver::Answer::No;
}

} // namespace kopt
