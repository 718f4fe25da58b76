// Compares footprints with a count of their sectors, made byte by byte.
#include "Performance/Time/Footprint.h"

#include <gtest/gtest.h>
#include <random>
#include <set>

using namespace kopt;

TEST(Footprint, IsExactWhileItHasFewRuns) {
  constexpr int64_t sectorBytes = 32;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): failures must repeat.
  std::mt19937 random(1);
  auto upTo = [&](int64_t most) {
    return std::uniform_int_distribution<int64_t>(1, most)(random);
  };
  for (int trial = 0; trial < 200; ++trial) {
    int64_t width = upTo(40);
    Footprint footprint;
    footprint.add(0, width);
    std::set<int64_t> starts{0};
    for (int level = 0; level < 2; ++level) {
      int64_t stride = 4 * upTo(60), count = upTo(5);
      footprint.repeat({stride, static_cast<double>(count)});
      for (int64_t start : std::set(starts))
        for (int64_t copy = 1; copy < count; ++copy)
          starts.insert(start + copy * stride);
    }
    std::set<int64_t> sectors;
    for (int64_t start : starts)
      for (int64_t byte = start; byte < start + width; ++byte)
        sectors.insert(byte / sectorBytes);
    EXPECT_EQ(footprint.bytes(sectorBytes), sectors.size() * sectorBytes)
        << "trial " << trial;
    EXPECT_EQ(footprint.extentBytes(), *starts.rbegin() + width);
  }
}

TEST(Footprint, CountsATileOfALargeMatrix) {
  Footprint tile;
  tile.add(0, 4);
  tile.repeat({4, 128});
  tile.repeat({16384, 100000});
  EXPECT_EQ(tile.bytes(32), 512 * 100000);
}
