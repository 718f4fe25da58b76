// Ascend C: y = exp(x), in two buffers that take turns. A buffer is refilled
// with no wait for the copy that empties it, which races from the third tile
// on. docs/ascend.md shows how to find and repair that.
#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t tileLength = 4096;

extern "C" __global__ __aicore__ void exponential(GM_ADDR x, GM_ADDR y,
                                                  int32_t tiles) {
  int64_t start = GetBlockIdx() * tiles * tileLength;
  GlobalTensor<float> in, out;
  in.SetGlobalBuffer((__gm__ float *)x + start);
  out.SetGlobalBuffer((__gm__ float *)y + start);
  TPipe pipe;
  TBuf<TPosition::VECCALC> both;
  pipe.InitBuffer(both, 2 * tileLength * sizeof(float));

  for (int32_t i = 0; i < tiles; ++i) {
    LocalTensor<float> tile = both.Get<float>()[i % 2 * tileLength];
    DataCopy(tile, in[i * tileLength], tileLength);
    SetFlag<HardEvent::MTE2_V>(i % 2);
    WaitFlag<HardEvent::MTE2_V>(i % 2);
    Exp(tile, tile, tileLength);
    SetFlag<HardEvent::V_MTE3>(i % 2);
    WaitFlag<HardEvent::V_MTE3>(i % 2);
    DataCopy(out[i * tileLength], tile, tileLength);
  }
}
