// The expected figures are worked out from NVIDIA's tables of limits and
// allocation units; each comment shows the working.
#include "kernel-opt/Target/Card.h"
#include "kernel-opt/Target/CoResidency.h"

#include <gtest/gtest.h>
#include <random>

using namespace kopt;
using Limiters = std::vector<Limiter>;

static const Arch &arch(StringRef name) {
  return *llvm::cantFail(findArch(name));
}

static int64_t blocks(StringRef name, const BlockDemand &demand) {
  return computeOccupancy(arch(name), demand).blocksPerSM;
}

TEST(Occupancy, TeslaAllocatesRegistersPerBlock) {
  // 256 x 10 = 2,560, three times in 8,192; 256 x 11 = 2,816, twice.
  EXPECT_EQ(blocks("1.0", {256, 10}), 3);
  EXPECT_EQ(blocks("1.0", {256, 11}), 2);
  // 3 warps count as 4: 4 x 32 x 21 = 2,688, rounded to 3,072, five times in
  // 16,384.
  EXPECT_EQ(blocks("1.3", {96, 21}), 5);
  // 4,097 bytes round to 4,608, three times in 16,384.
  EXPECT_EQ(blocks("1.3", {64, 8, 4097}), 3);
  EXPECT_EQ(blocks("1.3", {513, 8}), 0);
}

TEST(Occupancy, Fermi) {
  // 20 x 32 = 640 a warp: 25 in each half of the file, so 48 warps fit.
  EXPECT_EQ(blocks("2.0", {256, 20}), 6);
  // 21 x 32 = 672 rounds to 768: 21 a half, 42 warps, five blocks of 8.
  EXPECT_EQ(blocks("2.0", {256, 21}), 5);
  EXPECT_EQ(computeOccupancy(arch("2.1"), {64, 16}).limiters,
            Limiters{Limiter::Blocks});
  EXPECT_EQ(blocks("2.0", {32, 64}), 0);
}

TEST(Occupancy, KeplerAndMaxwell) {
  // 37 x 32 rounds to 1,280: 12 warps a quarter, 48 in all.
  EXPECT_EQ(blocks("3.0", {128, 37}), 12);
  EXPECT_EQ(blocks("3.0", {128, 64}), 0);
  EXPECT_EQ(blocks("3.5", {128, 64}), 8);
  // The K80 has twice the registers, and 112 KiB.
  EXPECT_EQ(blocks("3.7", {128, 64}), 16);
  EXPECT_EQ(blocks("3.7", {128, 16, 48 * 1024}), 2);
  // A block on 5.3 gets only half the file.
  EXPECT_EQ(blocks("5.2", {1024, 40}), 1);
  EXPECT_EQ(blocks("5.3", {1024, 40}), 0);
}

TEST(Occupancy, CoresPerSM) {
  for (auto [name, cores] : {std::pair("1.1", 8U),
                             {"2.0", 32U},
                             {"2.1", 48U},
                             {"3.5", 192U},
                             {"5.2", 128U}})
    EXPECT_EQ(arch(name).cores, cores) << name;
}

TEST(Occupancy, SharedReservationAndCarveOut) {
  // 164 KiB holds four blocks of 40 KiB with 1 KiB each reserved, and no byte
  // more.
  EXPECT_EQ(blocks("8.0", {128, 16, 40 * 1024}), 4);
  EXPECT_EQ(blocks("8.0", {128, 16, 40 * 1024 + 1}), 3);
  // 25% of 164 KiB is 41, and the next size is 64.
  EXPECT_EQ(blocks("8.0", {128, 16, 15 * 1024, 0, 25}), 4);
  // A carve-out too small for one block is raised.
  EXPECT_EQ(
      computeOccupancy(arch("8.0"), {128, 16, 40 * 1024, 0, 0}).carveOutBytes,
      64 * 1024);
}

TEST(Occupancy, BarriersLimitFromHopper) {
  EXPECT_EQ(blocks("8.0", {32, 16, 0, 16}), 32);
  Occupancy hopper = computeOccupancy(arch("9.0"), {32, 16, 0, 16});
  EXPECT_EQ(hopper.blocksPerSM, 4);
  EXPECT_EQ(hopper.limiters, Limiters{Limiter::Barriers});
}

TEST(Occupancy, PartialWarpCountsWhole) {
  Occupancy occupancy = computeOccupancy(arch("8.0"), {100, 16});
  EXPECT_EQ(occupancy.warpsPerSM, 64);
  EXPECT_EQ(occupancy.blocksPerSM, 16);
  EXPECT_EQ(occupancy.idleLanes, 28);
}

TEST(Occupancy, AbsurdDemandsFitNothing) {
  EXPECT_EQ(blocks("8.0", {INT64_MAX, 32}), 0);
  EXPECT_EQ(blocks("8.0", {0, 32}), 0);
  EXPECT_EQ(blocks("8.0", {32, 32, INT64_MAX}), 0);
  EXPECT_EQ(Dim3(UINT32_MAX, UINT32_MAX, UINT32_MAX).count(), INT64_MAX);
}

TEST(Occupancy, InversesAndMixesAgreeWithTheForwardModel) {
  std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 3000; ++trial) {
    const Arch &target = allArchs()[random() % allArchs().size()];
    auto upTo = [&](unsigned most) {
      return static_cast<int64_t>(1 + random() % most);
    };
    BlockDemand demand{upTo(512), upTo(63), upTo(16000)};
    int64_t fit = computeOccupancy(target, demand).blocksPerSM;
    if (fit == 0)
      continue;
    for (auto [field, most] :
         {std::pair(&BlockDemand::registersPerThread,
                    mostRegistersFor(target, demand.threads, fit)),
          std::pair(&BlockDemand::sharedBytes,
                    mostSharedBytesFor(target, demand, fit))}) {
      BlockDemand edge = demand;
      edge.*field = most;
      ASSERT_EQ(computeOccupancy(target, edge).blocksPerSM, fit) << trial;
      ++(edge.*field);
      ASSERT_LT(computeOccupancy(target, edge).blocksPerSM, fit) << trial;
    }
    ASSERT_EQ(findFullMixes(target, demand).front().blocks[0], fit) << trial;
  }
}

TEST(Occupancy, BestBlockSize) {
  EXPECT_EQ(bestBlockSize(arch("8.0"), {0, 32}, 1024), 256);
  // Four blocks fit whatever their size, so only 512 threads fill the SM.
  EXPECT_EQ(bestBlockSize(arch("8.0"), {0, 32, 40 * 1024}, 1024), 512);
}

TEST(Waves, OneBlockUsesASeventhOfAGTX660Ti) {
  Card card = llvm::cantFail(CardCatalog().find("GeForce gtx-660ti"));
  EXPECT_DOUBLE_EQ(computeWaves(1, 8, card.sms).busyShare, 1.0 / 7);
  Waves waves = computeWaves(120, 8, card.sms);
  EXPECT_EQ(waves.waves, 3);
  EXPECT_EQ(waves.tailBlocks, 8);
  EXPECT_EQ(llvm::cantFail(CardCatalog().find("GTX 980")).sms, 16U);
}

TEST(CoResidency, RoomForASmallBlockBesideTheLargeOnes) {
  // Two blocks of 768 threads leave 16 of 64 warps: none for a third, two for
  // 256.
  std::vector<BlockMix> mixes =
      findFullMixes(arch("8.0"), {{768, 16}, {256, 16}});
  ASSERT_EQ(mixes.size(), 3U);
  EXPECT_EQ(mixes[0].blocks, (std::vector<int64_t>{2, 2}));
  EXPECT_EQ(mixes[1].blocks, (std::vector<int64_t>{1, 5}));
  EXPECT_EQ(mixes[2].blocks, (std::vector<int64_t>{0, 8}));
}
