// The tiling structs of the library functions. The host fills them in.
#pragma once

#include <cstdint>

struct TCubeTiling {
  int32_t usedCoreNum, M, N, Ka, Kb, singleCoreM, singleCoreN, singleCoreK, baseM, baseN, baseK,
      depthA1, depthB1, stepM, stepN, isBias, transLength, iterateOrder, shareMode, shareL1Size,
      shareL0CSize, shareUbSize, batchM, batchN, singleBatchM, singleBatchN, stepKa, stepKb,
      depthAL1CacheUB, depthBL1CacheUB, dbL0A, dbL0B, dbL0C, ALayoutInfoB, ALayoutInfoS,
      ALayoutInfoN, ALayoutInfoG, ALayoutInfoD, BLayoutInfoB, BLayoutInfoS, BLayoutInfoN,
      BLayoutInfoG, BLayoutInfoD, CLayoutInfoB, CLayoutInfoS1, CLayoutInfoN, CLayoutInfoG,
      CLayoutInfoS2, BatchNum;
};

// Only the library reads these.
struct SoftMaxTiling {
  uint32_t words[16];
};
using LogSoftMaxTiling = SoftMaxTiling;
using LayerNormTiling = SoftMaxTiling;
using RmsNormTiling = SoftMaxTiling;
using DeepNormTiling = SoftMaxTiling;
using GroupNormTiling = SoftMaxTiling;
using TopkTiling = SoftMaxTiling;
using PadTiling = SoftMaxTiling;
using UnPadTiling = SoftMaxTiling;
using CopyTransposeTiling = SoftMaxTiling;

namespace AscendC::tiling {
using ::LayerNormTiling;
using ::RmsNormTiling;
using ::SoftMaxTiling;
using ::TCubeTiling;
using ::TopkTiling;
} // namespace AscendC::tiling
