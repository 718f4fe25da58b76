// The cost of one warp's request, given the address of each lane.
//
// Shared memory has 32 banks of 4-byte words, and a bank delivers one word in
// each pass, or wavefront. `tile[lane]` takes one pass, and `tile[lane * 32]`
// takes 32. Global memory is fetched in 32-byte sectors, so its cost is the
// number of distinct sectors. docs/measurements.md compares both with the
// hardware's counters.
#include "kernel-opt/Target/MemoryCost.h"

#include <bit>

namespace kopt {

/// Whether all active lanes whose numbers differ in just the bit `distance`
/// have the same address.
static bool isPaired(const WarpRequest &request, unsigned distance) {
  for (unsigned lane = 0; lane < warpSize; ++lane)
    if (request.isActive(lane) && request.isActive(lane ^ distance) &&
        request.addresses[lane] != request.addresses[lane ^ distance])
      return false;
  return true;
}

SharedCost sharedCost(const WarpRequest &request, const Arch &arch,
                      bool isLoad) {
  assert(request.bytes <= 16 && "no access is wider than 16 bytes");
  unsigned banks = arch.major() == 1 ? 16 : 32;
  unsigned words = std::max(request.bytes / 4, 1U);
  // The lanes are served in groups that could just fill the banks.
  unsigned groupLanes = banks / words;
  if (isLoad && words > 1 && (isPaired(request, 1) || isPaired(request, 2)))
    groupLanes *= 2;

  SharedCost cost;
  for (unsigned first = 0; first < warpSize; first += groupLanes) {
    SmallVector<uint64_t, 2 * warpSize> touched;
    for (unsigned lane = first; lane < first + groupLanes; ++lane)
      for (unsigned word = 0; word < words && request.isActive(lane); ++word)
        touched.push_back(request.addresses[lane] / 4 + word);
    llvm::sort(touched);
    touched.erase(llvm::unique(touched), touched.end());
    std::array<int64_t, warpSize> perBank{};
    for (uint64_t word : touched)
      ++perBank[word % banks];
    cost.wavefronts += *llvm::max_element(perBank);
    cost.fewest += !touched.empty();
  }
  return cost;
}

SmallVector<std::pair<uint64_t, uint32_t>, warpSize>
sectorsOf(const WarpRequest &request) {
  SmallVector<std::pair<uint64_t, uint32_t>, warpSize> sectors;
  auto add = [&](uint64_t sector, uint32_t bytes) {
    auto known = llvm::find_if(llvm::reverse(sectors), [&](const auto &entry) {
      return entry.first == sector;
    });
    (known == sectors.rend() ? sectors.emplace_back(sector, 0) : *known)
        .second |= bytes;
  };
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    if (!request.isActive(lane))
      continue;
    uint64_t address = request.addresses[lane];
    uint64_t bytes = ((uint64_t{1} << request.bytes) - 1)
                     << (address % sectorBytes);
    add(address / sectorBytes, static_cast<uint32_t>(bytes));
    // A misaligned access continues in the next sector.
    if (bytes >> sectorBytes)
      add(address / sectorBytes + 1,
          static_cast<uint32_t>(bytes >> sectorBytes));
  }
  llvm::sort(sectors);
  return sectors;
}

GlobalCost globalCost(const WarpRequest &request) {
  GlobalCost cost;
  std::optional<uint64_t> lastLine;
  for (auto [sector, bytes] : sectorsOf(request)) {
    uint64_t line = sector / (cacheLineBytes / sectorBytes);
    ++cost.sectors;
    cost.lines += std::exchange(lastLine, line) != line;
    cost.wastedBytes += sectorBytes - std::popcount(bytes);
  }
  return cost;
}

} // namespace kopt
