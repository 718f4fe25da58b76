// What the happens-before machine finds. The replay turns a hazard into a
// diagnostic; the induction takes any hazard as a failed proof.
#pragma once

#include "Sync/Ordering/FormalFault.h"
#include "Sync/Ordering/MachineSetup.h"
#include "kernel-opt/Symbolic/Solver.h"

#include <set>

namespace kopt {

/// One side of a hazard: a thread, and the action that it ran.
struct Participant {
  unsigned thread = 0;
  const llvm::Instruction *site = nullptr;
  unsigned tag = 0;
  unsigned flags = 0;
};

inline Participant participantOf(unsigned thread, const Action &action) {
  return {thread, action.site, action.tag, action.flags};
}

struct Hazard {
  enum class Kind {
    /// Two unordered accesses to one byte, at least one of them a write.
    Race,
    /// Two unordered stores of one value, which is no fault.
    SameValue,
    /// A race in which an access is asynchronous, such as a `cp.async`.
    AsyncRace,
    /// A bulk copy or wgmma accesses memory after an ordinary write,
    /// with no `fence.proxy.async` between them.
    ProxyFence,
    /// The result of a wgmma is used before a wait covers it.
    Accumulator,
    /// A wgmma starts with no `wgmma.fence` after its accumulators were set.
    UnfencedAccumulator,
    /// A block may exit while a bulk copy still uses its shared memory.
    Abandoned,
    /// Threads that must reach one barrier do not all reach it.
    Divergence,
    /// The mask of a warp operation does not match the lanes that run it.
    Mask,
    /// A named barrier, an mbarrier or a `setmaxnreg` gets the wrong count.
    Deadlock,
    /// An access to the shared memory of a block that may not be running.
    ClusterExit,
    /// Tensor memory is allocated or freed wrongly, or used while it is free.
    TensorColumns,
    /// Another schedule may count an arrival or a wait in another phase of its
    /// barrier. That is no fault, but this run no longer speaks for all others.
    LoosePhase,
  };

  Kind kind = Kind::Race;
  /// `second` has no site if it is a thread that has exited.
  Participant first, second;
  /// The location and size of the bytes concerned, for the kinds about memory.
  uint64_t address = 0;
  int64_t bytes = 0;
  /// What went wrong, in words for the diagnostic, if the kind does not say.
  std::string detail;
};

/// The hazards of one run, in the order in which they were found.
class HazardLog {
public:
  HazardLog(const MachineSetup &setup, Budget &budget)
      : setup(setup), budget(budget) {}

  /// Keeps the first hazard of each kind at each pair of instructions. A full
  /// log spends the whole budget, so a lost hazard cannot pass for a proof.
  void report(Hazard hazard);
  void report(Hazard::Kind kind, const Participant &first,
              const Participant &second, std::string detail = {}) {
    report(
        {kind, first, second, /*address=*/0, /*bytes=*/0, std::move(detail)});
  }
  const std::vector<Hazard> &all() const { return hazards; }

  /// Keeps the first formal fault of each kind. They are no hazards.
  void note(const FormalFault &fault);
  ArrayRef<FormalFault> formalFaults() const { return formal; }

private:
  const MachineSetup &setup;
  Budget &budget;
  std::vector<Hazard> hazards;
  SmallVector<FormalFault, 0> formal;
  /// The kind, the two sites and the two tags of each.
  std::set<
      std::tuple<Hazard::Kind, const void *, const void *, unsigned, unsigned>>
      seen;
};

} // namespace kopt
