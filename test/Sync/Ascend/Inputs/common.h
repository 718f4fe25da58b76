// Shorthands for the kernels of these tests.
#pragma once

#include "kernel_operator.h"

using namespace AscendC;

#define KERNEL extern "C" __global__ __aicore__ void
constexpr int32_t TILE = 256;

template <typename T = float>
__aicore__ inline GlobalTensor<T> Global(GM_ADDR address, int64_t offset = 0) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer((__gm__ T *)address + offset);
  return tensor;
}

/// This core's `tiles` tiles.
__aicore__ inline GlobalTensor<float> Own(GM_ADDR address, int64_t tiles = 1) {
  return Global(address, GetBlockIdx() * tiles * TILE);
}

template <typename T = float, TPosition position = TPosition::VECCALC>
__aicore__ inline LocalTensor<T> Local(TPipe &pipe, int32_t tiles = 1) {
  TBuf<position> buffer;
  pipe.InitBuffer(buffer, tiles * TILE * sizeof(T));
  return buffer.template Get<T>();
}

template <HardEvent event> __aicore__ inline void Order() {
  SetFlag<event>(EVENT_ID7);
  WaitFlag<event>(EVENT_ID7);
}

/// A cube core writes a tile of 16 by 16.
__aicore__ inline void Store(GlobalTensor<float> to, LocalTensor<float> result) {
  FixpipeParamsV220 shape;
  shape.nSize = shape.mSize = shape.srcStride = shape.dstStride = 16;
  Fixpipe(to, result, shape);
}
