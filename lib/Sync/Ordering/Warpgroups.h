// The instructions that a warpgroup runs as one: wgmma and `setmaxnreg`.
//
//   if (threadIdx.x < 128) setmaxnreg.dec 24;  else setmaxnreg.inc 240;
//
// Neither waits for the other warps, but all 128 threads must run the same ones
// in the same order. So the first thread to get to each adds it to its
// warpgroup's list, and the others are compared with that. An operation that
// needs the whole block is checked in the same way.
//
// `setmaxnreg.dec` gives registers to a pool of the block, which starts empty,
// and `.inc` waits until it can take them from there. If two increases compete
// for the same registers, another schedule may serve them in the other order,
// and that is reported as a LoosePhase.
#pragma once

#include "Sync/Ordering/Scheduler.h"
#include "Sync/Ordering/ThreadClocks.h"

namespace kopt {

class Warpgroups {
public:
  Warpgroups(const MachineSetup &setup, Scheduler &scheduler,
             const ThreadClocks &clocks, HazardLog &hazards)
      : setup(setup), scheduler(scheduler), clocks(clocks), hazards(hazards),
        ofWarpgroups{std::vector<uint32_t>(setup.threadCount())},
        ofBlocks(ofWarpgroups), freeRegisters(setup.blocks) {}

  /// The thread has blocked at a SetRegisters, or at a ballot with the flag
  /// NeedsWarpgroup or NeedsWholeBlock.
  void arrive(unsigned thread);
  void onExit(unsigned thread);

  /// For a run that has ended in a deadlock: a wait for registers, if there is
  /// one.
  std::optional<Hazard> explainDeadlock() const;
  /// Appends the number of registers that each warp has, if it has set it.
  void appendState(std::vector<int64_t> &state) const;

  void summarize(StateSummary &summary) const;

private:
  struct Step {
    Participant first;
    /// The count that a `setmaxnreg` sets; 0 for a wgmma.
    int64_t registers = 0;
  };
  struct Group {
    std::vector<Step> steps;
    /// A thread that has exited, and so takes no further step.
    std::optional<unsigned> exited;
  };
  struct Steps {
    /// By thread.
    std::vector<uint32_t> taken;
    /// By the first thread of the group.
    std::map<unsigned, Group> groups;
  };
  struct Change {
    Moment moment;
    const llvm::Instruction *site = nullptr;
    /// The registers of each thread. `before` is 0 if it is not known.
    int64_t before = 0, after = 0;
  };

  void takeStep(unsigned thread);
  void leave(unsigned thread, Steps &steps, unsigned first);
  void checkBarrierBefore(unsigned thread, const Change &change);
  void checkCompetitors(unsigned thread);
  Change changeAt(unsigned thread) const;
  bool tryChange(unsigned thread);

  const MachineSetup &setup;
  Scheduler &scheduler;
  const ThreadClocks &clocks;
  HazardLog &hazards;
  Steps ofWarpgroups, ofBlocks;
  /// By a warp's first lane, which changes the registers for all of them.
  std::map<unsigned, std::vector<Change>> changes;
  /// By block, in units of one register for each lane of a warp.
  std::vector<int64_t> freeRegisters;
  std::vector<unsigned> waiting;
};

} // namespace kopt
