// Ascend C: two correct kernels and two faulty ones.
#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void queued(GM_ADDR x, int32_t scratchBytes) {
  GlobalTensor<float> data;
  data.SetGlobalBuffer((__gm__ float *)x + GetBlockIdx() * 256);
  TPipe pipe;
  TQue<TPosition::VECIN, 1> queue;
  TBuf<TPosition::VECCALC> scratch;
  pipe.InitBuffer(queue, 2, 1024);
  pipe.InitBuffer(scratch, scratchBytes);
  LocalTensor<float> tile = queue.AllocTensor<float>();
  DataCopy(tile, data, 256);
  queue.EnQue(tile);
  tile = queue.DeQue<float>();
  Exp(tile, tile, 256);
  queue.FreeTensor(tile);
}

template <bool setsFlag, bool waitsForFlag>
__aicore__ inline void load(GM_ADDR x) {
  GlobalTensor<float> data;
  data.SetGlobalBuffer((__gm__ float *)x);
  TPipe pipe;
  TBuf<TPosition::VECCALC> buffer;
  pipe.InitBuffer(buffer, 1024);
  LocalTensor<float> tile = buffer.Get<float>();
  DataCopy(tile, data, 256);
  if (setsFlag)
    SetFlag<HardEvent::MTE2_V>(0);
  if (waitsForFlag)
    WaitFlag<HardEvent::MTE2_V>(0);
  Exp(tile, tile, 256);
}

extern "C" __global__ __aicore__ void flagged(GM_ADDR x) {
  load<true, true>(x);
}
extern "C" __global__ __aicore__ void racy(GM_ADDR x) { load<false, false>(x); }
extern "C" __global__ __aicore__ void stuck(GM_ADDR x) { load<false, true>(x); }
