#include "Sync/Progress/Progress.h"

#include "Model/Assumptions.h"
#include "Sync/Progress/DoubtfulWaits.h"
#include "Sync/Progress/FinalValue.h"
#include "Sync/Prover/FlagOrder.h"
#include "Sync/Prover/Writers.h"
#include "llvm/IR/Instructions.h"

namespace kopt {

/// Whether a try that fails may destroy what a later one needs, as
/// `atomicExch(&count, 0)` does to a sum, or as taking the first of two locks
/// does. The final values allow only for a poll that writes as it succeeds.
static bool mayUndoProgress(Prover &prover, const SpinLoop &spin) {
  return llvm::any_of(spin.polls, [&](const Poll &poll) {
    const Event &read = *poll.read;
    bool accumulates = llvm::any_of(poll.writes, [&](const Event *write) {
      return write != &read &&
             (write->increment || isUpdate(*write, llvm::AtomicRMWInst::Sub) ||
              isUpdate(*write, llvm::AtomicRMWInst::Or));
    });
    if (!read.has(Writes) || keepsValue(read) ||
        (spin.polls.size() == 1 && !accumulates))
      return false;
    Term changes = ~equal(poll.value, read.value());
    if (const auto *swap =
            llvm::dyn_cast<llvm::AtomicCmpXchgInst>(read.instruction))
      if (const auto *old =
              llvm::dyn_cast<llvm::ConstantInt>(swap->getCompareOperand());
          old && old->getBitWidth() <= 64)
        changes = changes & equal(poll.value, old->getSExtValue());
    return prover.canHold(spin.stays & changes) != Solver::Answer::No;
  });
}

/// A condition that can hold if the model's own thread never leaves `spin`.
/// Null if it surely does leave.
static Term mayNeverEnd(Prover &prover, const BarrierOrder &barriers,
                        const SpinLoop &spin,
                        ArrayRef<const SpinLoop *> unproved) {
  bool pollsGlobal = llvm::any_of(spin.polls, [](const Poll &poll) {
    return poll.read->object->space != Space::Shared;
  });
  if (mayUndoProgress(prover, spin))
    return spin.loop->entry;
  Term isStuck;
  // The initial value is used last, since that needs an assumption.
  for (bool usesInitialValue : {false, true})
    for (bool isDescending : {false, true}) {
      if (usesInitialValue && !pollsGlobal)
        continue;
      Hindrances hindrances(prover, spin, unproved, isDescending);
      isStuck = spin.loop->entry & spin.stays;
      for (const Poll &poll : spin.polls) {
        const MemoryObject &object = *poll.read->object;
        isStuck = isStuck &
                  describeFinalValue(prover, barriers, hindrances, poll,
                                     usesInitialValue &&
                                         object.space == Space::Global &&
                                         startsAtZero(prover.model, object));
      }
      if (prover.canHold(isStuck) != Solver::Answer::No)
        continue;
      if (usesInitialValue)
        relyOn(prover.model, Assumption::FlagStartsAtInitialValue);
      if (pollsGlobal && !prover.model.blockVariables.empty())
        relyOn(prover.model, Assumption::AwaitedBlocksRun);
      return {};
    }
  return isStuck;
}

/// Raises, with no condition to replay, the waits that could only be proved
/// with an assumption that the source contradicts.
static void checkAssumedWaits(Prover &prover, ArrayRef<SpinLoop> spins,
                              PotentialFaultSink sink) {
  for (const LoopModel &loop : prover.model.loops) {
    if (!loop.continues.dependsOn(OnData) || prover.budget.isSpent())
      continue;
    const SpinLoop *spin = llvm::find_if(
        spins, [&](const SpinLoop &each) { return each.loop == &loop; });
    PotentialFault fault{PotentialFault::Kind::EndlessWait};
    if (spin == spins.end()) {
      fault.first = findPollBeforeItsWriters(prover, loop);
      fault.reason = "what this loop waits for is set only after a barrier "
                     "that waits for the loop";
    } else if (!spin->isEndedFromOutside &&
               waitsForTooManyBlocks(prover, *spin)) {
      fault.first = spin->polls.front().read;
      fault.reason = "this loop waits for more blocks than a GPU runs at once";
    }
    if (fault.first && !sink(fault))
      return;
  }
}

void checkProgress(Prover &prover, const BarrierOrder &barriers,
                   PotentialFaultSink sink) {
  std::vector<SpinLoop> spins = findSpinLoops(prover);
  SmallVector<const SpinLoop *> unproved;
  for (const SpinLoop &spin : spins) {
    if (!spin.isEndedFromOutside)
      unproved.push_back(&spin);
    for (const Poll &poll : spin.polls)
      if (const MemoryObject &object = *poll.read->object;
          poll.setter == Setter::Outside)
        relyOn(prover.model, Assumption::WaitIsEndedFromOutside, object.name);
  }

  auto isGridBarrier = [&](const SpinLoop *spin) {
    return llvm::any_of(barriers.handMade, [&](const HandMadeBarrier &barrier) {
      return barrier.spin == spin->loop;
    });
  };
  llvm::DenseMap<const SpinLoop *, Term> doubts;
  for (size_t before = SIZE_MAX; before != unproved.size();) {
    before = unproved.size();
    for (const SpinLoop *spin : SmallVector<const SpinLoop *>(unproved)) {
      if (prover.budget.isSpent())
        return;
      // Grid barriers complete if nothing else keeps a block from them.
      doubts[spin] = llvm::all_of(unproved, isGridBarrier)
                         ? Term()
                         : mayNeverEnd(prover, barriers, *spin, unproved);
      if (!doubts[spin])
        llvm::erase(unproved, spin);
    }
  }

  for (const SpinLoop *spin : unproved) {
    const Poll *poll = llvm::find_if(spin->polls, [](const Poll &each) {
      return each.setter != Setter::Outside;
    });
    const Event &read =
        *(poll == spin->polls.end() ? spin->polls.front() : *poll).read;
    PotentialFault fault{PotentialFault::Kind::EndlessWait, &read,
                         /*second=*/nullptr, doubts[spin]};
    fault.reason =
        "no thread is sure to end this wait for '" + read.object->name + "'";
    if (!sink(fault))
      return;
  }
  if (unproved.empty())
    checkAssumedWaits(prover, spins, sink);
}

} // namespace kopt
