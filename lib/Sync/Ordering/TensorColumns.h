// Which columns of its tensor memory each block has allocated.
//
// An allocation that does not fit waits for ever, and so does the next block's
// if this one exits without freeing its columns. Allocating and freeing also
// write the columns, so an order that depends on the schedule is a race.
#pragma once

#include "Semantics/TensorMemory.h"
#include "Sync/Ordering/Scheduler.h"

#include <bitset>

namespace kopt {

class TensorColumns {
public:
  TensorColumns(const MachineSetup &setup, Scheduler &scheduler,
                HazardLog &hazards)
      : setup(setup), scheduler(scheduler), hazards(hazards) {}

  /// Runs the AllocateTensorMemory at which the thread has blocked.
  void perform(unsigned thread);
  /// Reports an access to columns that are not allocated.
  void checkAccess(const Participant &by, int64_t location, int64_t bytes);
  void onExit(unsigned thread);

  void summarize(StateSummary &summary) const;

private:
  using Columns = std::bitset<tensorColumns>;
  struct Block {
    Columns allocated;
    bool mayAllocate = true;
    Participant lastAllocation;
  };

  void report(const Participant &by, std::string detail) {
    hazards.report(Hazard::Kind::TensorColumns, by, {by.thread},
                   std::move(detail));
  }

  const MachineSetup &setup;
  Scheduler &scheduler;
  HazardLog &hazards;
  std::map<unsigned, Block> blocks;
};

} // namespace kopt
