#include "Sync/Progress/SpinLoops.h"

#include "Model/Assumptions.h"
#include "Symbolic/TermKinds.h"
#include "Sync/Progress/MissingWriters.h"
#include "Sync/Prover/Writers.h"
#include "llvm/IR/Instructions.h"

namespace kopt {

using namespace llvm;

static Term overlaps(const EventInstance &write, const Event &read) {
  return less(write.thread(write.event.offset), read.offset + read.bytes()) &
         less(read.offset,
              write.thread(write.event.offset + write.event.bytes()));
}

Term writesBytesOf(const Prover &prover, const EventInstance &write,
                   const Event &read) {
  Term touches = write.runs() & overlaps(write, read);
  return read.object->space == Space::Shared
             ? touches & prover.isSameBlock(write.thread, prover.self)
             : touches;
}

/// Whether `event` reads one address in every iteration of `loop`, and does not
/// count there.
static bool canPoll(const Event &event, const LoopModel &loop) {
  return event.kind == Primitive::Access && event.result &&
         event.result->symbol && !mentions(event.offset, loop.counter) &&
         (event.has(IsAtomic | IsVolatile) || event.object->isWritten ||
          event.object->space == Space::Shared) &&
         (!event.has(Writes) || keepsValue(event) || overwrites(event) ||
          (isIdempotent(event) && !mentions(event.value(), loop.counter)) ||
          isa<AtomicCmpXchgInst>(event.instruction));
}

/// Whether two accesses are at different fixed places of one object.
static bool areApart(const Event &a, const Event &b) {
  return !a.offset.dependsOn(OnThread | OnCounter) &&
         (lessEqual(a.offset + a.bytes(), b.offset).isTrue() ||
          lessEqual(b.offset + b.bytes(), a.offset).isTrue());
}

static std::optional<SpinLoop> asSpinLoop(SyncModel &model, int index) {
  const LoopModel &loop = model.loops[index];
  ArrayRef<Event> body =
      ArrayRef(model.events).slice(loop.begin, loop.end - loop.begin);
  // The first iteration may test a value that was read before the loop. So
  // look at a later one, in which that value is the last iteration's.
  Substitution inNext, handedOn;
  inNext.set(loop.counter, loop.counter + 1);
  for (auto [found, left] : loop.carried)
    if (Term value = inNext(found);
        value.is(Term::Kind::Apply) && value.dependsOn(OnCounter))
      handedOn.set(value, left);
  Term continues = handedOn(inNext(loop.continues));
  SpinLoop spin{&loop};
  Substitution withValues;
  for (const Event &event : body) {
    if (event.loop != index || !canPoll(event, loop))
      continue;
    // Once nothing changes, all reads of one address give the same value.
    auto *same = find_if(spin.polls, [&](const Poll &poll) {
      return poll.read->object == event.object &&
             poll.read->offset == event.offset &&
             poll.read->bytes() == event.bytes();
    });
    Term value =
        same != spin.polls.end()
            ? same->value
            : model.pool.variable({"polled", event.result->range, OnData});
    bool isTested = false;
    forEachPart(continues, OnData, [&](Term part) {
      if (part->symbol != event.result->symbol)
        return;
      withValues.set(part, value);
      isTested = true;
    });
    if (isTested)
      spin.polls.push_back({&event, value});
  }
  spin.stays = withValues(continues);
  auto changesPolledObject = [&](const Event &event) {
    return event.object && event.has(Writes) && !keepsValue(event) &&
           none_of(spin.polls,
                   [&](const Poll &poll) { return poll.read == &event; }) &&
           any_of(spin.polls, [&](const Poll &poll) {
             return poll.read->object == event.object &&
                    !areApart(*poll.read, event);
           });
  };
  if (!spin.polls.empty() && !spin.stays.isFalse() &&
      !mentions(spin.stays, loop.counter) && none_of(body, changesPolledObject))
    return spin;
  auto mayWaitForValue = [&](const Event &event) {
    if (event.kind != Primitive::Access || !event.result)
      return false;
    bool isFixed = !mentions(event.offset, loop.counter),
         isTested = mentions(loop.continues, event.result);
    return event.has(IsAtomic | IsVolatile)
               ? isFixed || isTested
               : isFixed && isTested && event.object->isWritten;
  };
  if (continues.dependsOn(OnData) && any_of(body, mayWaitForValue))
    relyOn(model, Assumption::LoopsEnd);
  return std::nullopt;
}

/// Whether `write`, were some thread to run it, could end the wait.
static bool isMeantToEnd(Prover &prover, const SpinLoop &spin, const Poll &poll,
                         const EventInstance &write) {
  const Event &event = write.event;
  const LoopModel &loop = *spin.loop;
  // In a single block, `while (*turn != mine); ...; atomicAdd(turn, 1);` passes
  // the turn on to another launch.
  if (&event == poll.read ||
      (event.increment && event.position >= loop.end &&
       event.offset == poll.read->offset && event.guard == loop.entry &&
       !spin.stays.dependsOn(OnVariables | OnExtent) &&
       prover.model.blockVariables.empty()))
    return false;
  Terms conditions{loop.entry, overlaps(write, *poll.read)};
  for (Term condition : conjunctsOf(event.guard))
    if (!condition.dependsOn(OnVariables | OnExtent))
      conditions.push_back(condition);
  if (overwrites(event))
    conditions.push_back(
        ~substitute(spin.stays, poll.value, write.thread(event.value())));
  return prover.canHold(allOf(prover.pool, conditions)) != Solver::Answer::No;
}

/// The condition that the loop goes on, whichever way the outside turns the
/// comparisons of what it sets.
static Term staysDespiteOutside(const SpinLoop &spin) {
  constexpr size_t mostTests = 4;
  Terms tests;
  auto isFromOutside = [&](Term term) {
    return any_of(spin.polls, [&](const Poll &poll) {
      return poll.setter == Setter::Outside && mentions(term, poll.value);
    });
  };
  forEachPart(spin.stays, OnData, [&](Term part) {
    if (isComparison(part) && isFromOutside(part))
      tests.push_back(part);
  });
  Term stays = spin.stays, never = stays.number(0);
  if (tests.size() > mostTests)
    return never;
  for (Term test : tests)
    stays = substitute(stays, test, never) & substitute(stays, test, ~never);
  return isFromOutside(stays) ? never : stays;
}

/// As `keepsValue`, and also for `atomicMax(flag, 0)` if no write can make the
/// flag negative.
static bool onlyReads(const Prover &prover, const Event &write) {
  auto isMaxWithZero = [](const Event &event) {
    return isUpdate(event, AtomicRMWInst::Max) && event.value().isFalse();
  };
  return keepsValue(write) ||
         (isMaxWithZero(write) &&
          all_of(prover.flags.writersOf(write.object), [&](const Event *other) {
            return isMaxWithZero(*other) ||
                   ((overwrites(*other) || other->increment) &&
                    other->value()->range.low >= 0);
          }));
}

/// Sets `Poll::writes`, `Poll::setter` and `isEndedFromOutside`.
static void findWrites(Prover &prover, SpinLoop &spin) {
  const SymbolicThread &anyone = addAnyThread(prover);
  for (Poll &poll : spin.polls) {
    const Event &read = *poll.read;
    bool hasProducer = read.object->space == Space::Shared;
    for (const Event *write : prover.flags.writersOf(read.object)) {
      if (onlyReads(prover, *write))
        continue;
      EventInstance run{*write, anyone};
      hasProducer = hasProducer || isMeantToEnd(prover, spin, poll, run);
      if (prover.canHold(spin.loop->entry & writesBytesOf(prover, run, read)) !=
          Solver::Answer::No)
        poll.writes.push_back(write);
    }
    // A lock that nothing frees is not left to the outside.
    bool takesLock = read.has(Writes) && !keepsValue(read) &&
                     !read.value().isFalse() &&
                     (!isIdempotent(read) || isUpdate(read, AtomicRMWInst::Or));
    if (!hasProducer && !takesLock && !hasWriterOutsideLaunch(prover, read))
      poll.setter = pollsFlagPastGrid(prover, spin, read) ? Setter::Unclear
                                                          : Setter::Outside;
  }
  if (none_of(spin.polls,
              [](const Poll &poll) { return poll.setter == Setter::Outside; }))
    return;
  Term stays = staysDespiteOutside(spin);
  spin.isEndedFromOutside = prover.canHold(stays) == Solver::Answer::No;
  if (!spin.isEndedFromOutside)
    spin.stays = stays;
}

std::vector<SpinLoop> findSpinLoops(Prover &prover) {
  std::vector<SpinLoop> spins;
  for (auto [index, loop] : enumerate(prover.model.loops)) {
    if (!loop.continues.dependsOn(OnData) || prover.budget.isSpent())
      continue;
    prover.budget.spend(loop.end - loop.begin);
    if (std::optional<SpinLoop> spin = asSpinLoop(prover.model, index)) {
      findWrites(prover, *spin);
      spins.push_back(std::move(*spin));
    }
  }
  return spins;
}

} // namespace kopt
