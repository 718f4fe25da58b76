#include "Performance/Time/TypicalBlock.h"

#include "llvm/Support/MathExtras.h"

#include <cmath>

namespace kopt {

Dim3 placeIn(const Dim3 &extents, int64_t linear) {
  return {linear % extents[0], linear / extents[0] % extents[1],
          linear / extents[0] / extents[1]};
}

Dim3 middleOf(const Dim3 &grid) {
  return {(grid[0] - 1) / 2, (grid[1] - 1) / 2, (grid[2] - 1) / 2};
}

TypicalBlock findTypicalBlock(const Dim3 &grid,
                              llvm::function_ref<double(const Dim3 &)> workOf) {
  constexpr int64_t mostSamples = 24;
  constexpr double tolerance = 0.1;
  struct Sample {
    Dim3 place;
    double work, standsFor;
  };
  // The first block often has work of its own, so it stands only for itself.
  Dim3 first{0, 0, 0};
  SmallVector<Sample> samples{{first, workOf(first), 1}};
  int64_t others = grid.count() - 1, count = std::min(others, mostSamples);
  double stretch = static_cast<double>(others) / std::max<int64_t>(count, 1);
  for (int64_t index = 0; index < count; ++index) {
    // Equal steps would keep to one column of a two-dimensional grid.
    double into = std::fmod(0.5 + index * llvm::numbers::phi, 1.0);
    Dim3 place =
        placeIn(grid, 1 + static_cast<int64_t>((index + into) * stretch));
    samples.push_back({place, workOf(place), stretch});
  }
  double total = 0, blocks = static_cast<double>(grid.count());
  for (const Sample &sample : samples)
    total += sample.work * sample.standsFor;
  if (std::abs(workOf(middleOf(grid)) * blocks - total) <= tolerance * total)
    return {middleOf(grid)};

  // Half of the work is in blocks that do no more than the typical one.
  llvm::stable_sort(
      samples, [](const auto &a, const auto &b) { return a.work < b.work; });
  double left = total / 2;
  const Sample *typical = llvm::find_if(samples, [&](const Sample &sample) {
    left -= sample.work * sample.standsFor;
    return left <= 0;
  });
  return {typical->place, std::min(total / typical->work / blocks, 1.0)};
}

} // namespace kopt
