// The footprints of the high-level functions.
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=2
#include "common.h"
// -----
KERNEL broadcast(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe, 2);
  uint32_t to[2] = {8, 32}, from[2] = {8, 1}; // with 32} => 40}: pipe-race
  DataCopy(Own(y), b[TILE], TILE);
  DataCopy(a, Own(x), 8);
  Order<HardEvent::MTE2_V>(); // without: pipe-race
  Broadcast<float, 2, 1>(b, a, to, from);
}
// -----
KERNEL reduce_rows(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe), sums = Local(pipe);
  uint32_t shape[2] = {8, 32};
  DataCopy(Own(y), a, TILE);
  ReduceSum<float, Pattern::Reduce::AR, false>(sums, a, shape, true); // with false => true: unknown // with (sums => (a: pipe-race
}
// -----
KERNEL operators(GM_ADDR x) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe);
  if (likely(Std::min(TILE, 300U) == TILE))
    DataCopy(a, Own(x), TILE);
  Order<HardEvent::MTE2_V>(); // without: pipe-race
  b = b - a;
}
// -----
KERNEL whole_tensors(GM_ADDR x, GM_ADDR y, GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(SoftMaxTiling, data, tiling);
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe);
  DataCopy(a, Own(x), TILE);
  Order<HardEvent::MTE2_V>(); // without: unknown
  SoftMax<float, true>(b, a, data, SoftMaxShapeInfo{8, 32, 8, 32});
  Order<HardEvent::V_MTE3>(); // without: pipe-race
  DataCopy(Own(y), b, TILE);
}
// -----
KERNEL cleared(GM_ADDR y) {
  InitOutput(Own(y), TILE); // with TILE => 2 * TILE: core-race
}
// -----
KERNEL further_forms(GM_ADDR x) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe);
  auto bits = Local<uint8_t>(pipe);
  auto offsets = Local<uint32_t>(pipe);
  uint64_t kept = 0;
  DataCopy(b, Own(x), TILE);
  Abs(a, a, B32_DATA_NUM_PER_REPEAT); // with Abs(a, a, B32_DATA_NUM_PER_REPEAT) => bits = a <= b: pipe-race
  Abs(a, a, 8); // with Abs(a, a, 8) => Sum(a, b, {1, 8, 8}): unknown // with Abs(a, a, 8) => Sum(b, a, {1, 8, 8}): pipe-race
  Gather(a, a, offsets, 0, 64, 1, 8); // with Gather(a => Gather(b: pipe-race
  CreateVecIndex(a, 0.f, 64, 1, 1, 8); // with (a => (b: pipe-race
  RepeatReduceSum(a, a, 1, 64, 0, 1, 1, 8); // with a, 1, => b, 1,: pipe-race
  GatherMask<float, uint32_t>(a, a, offsets, true, 64, {}, kept); // with (a, a => (a, b: unknown
  UnPad(a, a, UnPadParams(), UnPadTiling()); // with UnPad(a => UnPad(b: pipe-race
}
