#include "Sync/Ordering/TensorColumns.h"

namespace kopt {

/// Nothing if they are not all in tensor memory.
static std::optional<std::bitset<tensorColumns>> columnsFrom(int64_t first,
                                                             int64_t count) {
  if (first < 0 || count < 0 || count > tensorColumns - first)
    return std::nullopt;
  return std::bitset<tensorColumns>().set() >> (tensorColumns - count) << first;
}

void TensorColumns::perform(unsigned thread) {
  constexpr int64_t fewestColumns = 32;
  const Action &action = scheduler.actionOf(thread);
  Participant self = scheduler.participant(thread);
  Block &block = blocks[setup.blockOf(thread)];
  int64_t count = action.operands[0];
  std::optional<Columns> columns = columnsFrom(action.operands[1], count);
  if (action.flags & OnlyArrives) {
    block.mayAllocate = false;
  } else if (count < fewestColumns || !llvm::isPowerOf2_64(count) || !columns) {
    report(self, "the number of columns is no power of two from 32 to 512");
  } else if (action.flags & Releases) {
    if ((*columns & ~block.allocated).any())
      report(self, "this frees columns that the block has not allocated");
    block.allocated &= ~*columns;
  } else {
    if (!block.mayAllocate)
      report(self, "the block has given up its permit to allocate");
    else if ((*columns & block.allocated).any())
      report(self, "the block allocates again, and loses the address of the "
                   "columns that it has");
    block.allocated |= *columns;
    block.lastAllocation = self;
  }
  scheduler.wake(thread, action.operands[1]);
}

void TensorColumns::checkAccess(const Participant &by, int64_t location,
                                int64_t bytes) {
  std::optional<Columns> columns = columnsFrom(location % tensorColumns, bytes);
  if (!columns ||
      (*columns & ~blocks[MachineSetup::ownerOf(location)].allocated).any())
    report(by, "this uses columns that are not allocated");
  constexpr int64_t warpsInGroup = 4;
  int64_t lane = location / tensorColumns % tensorRows * lanesPerTensorRow;
  if (!(by.flags & InTensorCore) &&
      lane / warpSize !=
          setup.indexInBlock(by.thread) / warpSize % warpsInGroup)
    report(by, "a warp reaches only its own 32 lanes of tensor memory, and "
               "these are another's");
}

void TensorColumns::onExit(unsigned thread) {
  auto found = blocks.find(setup.blockOf(thread));
  if (found != blocks.end() && found->second.allocated.any() &&
      scheduler.liveThreads(found->first) == 0)
    report(found->second.lastAllocation,
           "the block exits without freeing these columns, so a later block "
           "may wait for them for ever");
}

} // namespace kopt
