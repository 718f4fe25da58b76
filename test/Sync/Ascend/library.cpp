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
