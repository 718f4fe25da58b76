// Which mixes of blocks from several kernels fit on one SM at once?
//
// The search tries every count of each kernel's blocks, up to what that kernel
// reaches alone, and keeps the mixes that fit and have no room for another
// block. Warps, block slots, shared memory and barriers simply add up.
// Registers are a bin-packing problem, which is solved greedily, so a mix that
// is listed does fit but a very tight one may be missed.
#include "kernel-opt/Target/CoResidency.h"

namespace kopt {
namespace {

class MixSearch {
public:
  MixSearch(const Arch &arch, ArrayRef<BlockDemand> kernels)
      : arch(arch), kernels(kernels), blocks(kernels.size()) {
    for (BlockDemand demand : kernels) {
      demand.carveOutPercent.reset();
      alone.push_back(computeOccupancy(arch, demand));
    }
  }

  /// Tries every count for `kernel` and the kernels after it.
  void search(size_t kernel, std::vector<BlockMix> &mixes) {
    if (kernel == kernels.size()) {
      int64_t warps = total([&](size_t each) { return kernels[each].warps(); });
      if (warps > 0 && isFull())
        mixes.push_back(
            {blocks, warps, static_cast<double>(warps) / arch.warpsPerSM});
      return;
    }
    for (int64_t count = alone[kernel].blocksPerSM; count >= 0; --count) {
      blocks[kernel] = count;
      if (fits())
        search(kernel + 1, mixes);
    }
  }

private:
  int64_t total(llvm::function_ref<int64_t(size_t)> perBlock) const {
    int64_t sum = 0;
    for (auto [kernel, count] : llvm::enumerate(blocks))
      sum += count * perBlock(kernel);
    return sum;
  }

  /// All of a warp's registers must lie in one partition of the register file.
  /// This places the largest warps first, each in the emptiest partition, which
  /// is exact for one kernel and errs towards "no" for several.
  bool registersFit() const {
    if (arch.major() == 1)
      return total([&](size_t kernel) {
               return alone[kernel].allocatedRegistersPerBlock;
             }) <= arch.registersPerSM;
    SmallVector<int64_t, 64> warps;
    for (auto [demand, count] : llvm::zip_equal(kernels, blocks))
      if (count > 0)
        warps.append(
            count * demand.warps(),
            allocatedRegistersPerWarp(arch, demand.registersPerThread));
    llvm::sort(warps, std::greater<>());
    SmallVector<int64_t, 4> free(arch.registerPartitions,
                                 arch.registersPerSM / arch.registerPartitions);
    return llvm::all_of(warps, [&](int64_t registers) {
      return (*llvm::max_element(free) -= registers) >= 0;
    });
  }

  bool fits() const {
    return total([](size_t) { return 1; }) <= arch.blocksPerSM &&
           total([&](size_t kernel) { return kernels[kernel].warps(); }) <=
               arch.warpsPerSM &&
           total([&](size_t kernel) {
             return alone[kernel].allocatedSharedBytesPerBlock;
           }) <= arch.sharedBytesPerSM() &&
           (arch.barriersPerSM() == 0 || total([&](size_t kernel) {
                                           return kernels[kernel].barriers;
                                         }) <= arch.barriersPerSM()) &&
           total([&](size_t kernel) {
             return kernels[kernel].tensorColumns;
           }) <= tensorColumnsPerSM &&
           registersFit();
  }

  bool isFull() {
    for (auto [count, occupancy] : llvm::zip_equal(blocks, alone)) {
      ++count;
      bool room = count <= occupancy.blocksPerSM && fits();
      --count;
      if (room)
        return false;
    }
    return true;
  }

  const Arch &arch;
  ArrayRef<BlockDemand> kernels;
  /// Each kernel's occupancy when it has the SM to itself.
  std::vector<Occupancy> alone;
  /// The mix that is being tried.
  std::vector<int64_t> blocks;
};

} // namespace

std::vector<BlockMix> findFullMixes(const Arch &arch,
                                    ArrayRef<BlockDemand> kernels) {
  std::vector<BlockMix> mixes;
  MixSearch(arch, kernels).search(/*kernel=*/0, mixes);
  return mixes;
}

} // namespace kopt
