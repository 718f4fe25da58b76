// Kernels that tempt a wrong proof.
// RUN: %twins %s --kopt-arch=ascend950 --kopt-cores=2
#include "common.h"
// -----
// An element that is assigned another is a read and a write, and no copy of a reference.
KERNEL element_to_element(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe);
  a.SetValue(0, 1.0f);
  auto out = Own(y); // with Own => Global: core-race
  out(0) = a(0);
}
// -----
KERNEL depth(GM_ADDR x) {
  TPipe pipe;
  TQue<TPosition::VECIN, 2> queue; // with 2 => 1: sync-invalid
  pipe.InitBuffer(queue, 2, TILE * sizeof(float));
  auto a = queue.AllocTensor<float>(), b = queue.AllocTensor<float>();
  queue.EnQue(a);
  queue.EnQue(b); // here
  queue.FreeTensor(queue.DeQue<float>());
  queue.FreeTensor(queue.DeQue<float>());
}
// -----
// After a reset, a new buffer has the memory of an old one. Together they would not fit.
KERNEL reset(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe, 200);
  DataCopy(Own(y), a, TILE);
  PipeBarrier<PIPE_ALL>(); // without: unknown
  pipe.Reset(); // without: launch-invalid
  auto b = Local(pipe, 200);
  DataCopy(b, Own(x), TILE); // with ; => ; Abs(a, a, TILE);: unknown
}
// -----
KERNEL second_pipe(GM_ADDR x, GM_ADDR y) {
  {
    TPipe pipe;
    DataCopy(Own(y), Local(pipe), TILE);
    Order<HardEvent::MTE3_S>(); // without: unknown
  }
  TPipe pipe;
  DataCopy(Local(pipe), Own(x), TILE);
}
// -----
// The cube core writes a vector core's UB.
KERNEL into_another_core(GM_ADDR y) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  auto a = Local(pipe), c = Local<float, TPosition::CO1>(pipe);
  FixpipeParamsV220 shape(16, 16, 16, 16);
  Fixpipe(Global(y, (64 + GetBlockIdx()) * TILE), c, shape); // with Global(y, (64 + GetBlockIdx()) * TILE) => a: unknown
  DataCopy(Own(y), a, TILE);
}
// -----
// With `isSetMask` false, the mask that is passed does not bound the elements.
KERNEL mask_in_register(GM_ADDR x) {
  TPipe pipe;
  auto a = Local(pipe);
  DataCopy(a[32], Own(x), 32);
  Add<float, true>(a, a, a, 8, 1, {}); // with true => false: unknown
}
// -----
KERNEL two_task_types(GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
  KERNEL_TASK_TYPE(1, KERNEL_TYPE_AIV_ONLY); // with AIV_ONLY => MIX_AIC_1_2: unknown
}
// -----
// A buffer that is allocated and used under one condition, with a count from the tiling data.
struct Choices { int32_t hasBias, buffers; };
KERNEL optional_buffer(GM_ADDR x, GM_ADDR settings) {
  GET_TILING_DATA_WITH_STRUCT(Choices, data, settings);
  TPipe pipe;
  TQue<TPosition::VECIN, 1> queue;
  int32_t hasBias = data.hasBias;
  if (hasBias > 0)
    pipe.InitBuffer(queue, data.buffers == 2 ? 2 : 1, TILE * sizeof(float));
  WaitPreTaskEnd();
  if (hasBias > 1) { // with 1 => -1: unknown
    auto a = queue.AllocTensor<float>();
    DataCopy(a, Own(x), TILE);
    queue.EnQue(a); a = queue.DeQue<float>(); // without: pipe-race
    Abs(a, a, TILE);
    queue.FreeTensor(a);
  }
}
// -----
// Sizes of 17 with a base of 16 make four tiles, though they have the area of two.
KERNEL ragged_tiles(GM_ADDR x, GM_ADDR y) {
  using Matrix = MatmulType<TPosition::GM, CubeFormat::ND, float>;
  TPipe pipe;
  Matmul<Matrix, Matrix, Matrix> mm;
  TCubeTiling shape{2, 17, 17, 16, 16, 17, 17, 16, 16, 16, 16};
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &shape);
  mm.SetTensorA(Global(x));
  mm.SetTensorB(Global(x));
  auto c = Local(pipe);
  for (int tile = 0; mm.Iterate(); ++tile) {
    mm.GetTensorC(c);
    if (tile == 4) // with 4 => 3: sync-invalid
      PipeBarrier<PIPE_S>();
  }
}
// -----
KERNEL pools(GM_ADDR x) {
  TPipe pipe; // with pipe; => pipe, other;: unknown
  TBufPool<TPosition::VECCALC> pool;
  pipe.InitBufPool(pool, 1024); // with ; => ; pipe.Reset();: unknown
  TBuf<> buffer;
  pool.InitBuffer(buffer, 1024); // with 1024 => 2048: unknown
  DataCopy(buffer.Get<float>(), Own(x), TILE);
}
// -----
// An index takes four bytes, whatever the type.
KERNEL indices(GM_ADDR y) {
  TPipe pipe;
  auto a = Local<half>(pipe, 8), b = Local<half>(pipe);
  DataCopy(Global<half>(y, GetBlockIdx() * TILE), b[16], 16);
  WholeReduceMax(b, a, 128, 16, 1, 1, 8, ReduceOrder::ORDER_ONLY_VALUE); // with VALUE => INDEX: pipe-race
}
// -----
KERNEL bias_queue(GM_ADDR x) {
  TPipe pipe;
  TQue<TPosition::C2, 1> queue;
  pipe.InitBuffer(queue, 1, 64);
  auto bias = queue.AllocTensor<float>();
  DataCopy(bias, Local<float, TPosition::C1>(pipe), 16);
  queue.EnQue(bias); bias = queue.DeQue<float>(); // without: pipe-race
  Mmad(Local<float, TPosition::CO1>(pipe), Local<half, TPosition::A2>(pipe), Local<half, TPosition::B2>(pipe), bias, MmadParams(16, 16, 16));
  queue.FreeTensor(bias);
}
// -----
// A replay must give one word of tiling data one value, however its index is computed.
struct Counts { int32_t of[8]; };
KERNEL indexed_tiling(GM_ADDR tiling, int32_t tiles) {
  GET_TILING_DATA_WITH_STRUCT(Counts, counts, tiling);
  if (counts.of[0] > 0 && GetBlockIdx() == 0)
    SetFlag<HardEvent::MTE2_V>(0);
  if (counts.of[GetBlockIdx()] > 0 && GetBlockIdx() == 0) // with > 0 => > 1: flag-unpaired
    WaitFlag<HardEvent::MTE2_V>(0);
}
// -----
KERNEL no_buffer(GM_ADDR x, int32_t mode) {
  TPipe pipe;
  TBuf<> buffer;
  if (mode >= 1) // with >= => ==: unknown
    pipe.InitBuffer(buffer, TILE * sizeof(float));
  if (mode >= 2)
    DataCopy(buffer.Get<float>(), Own(x), TILE);
}
// -----
// Only the host knows that there are never more than eight buffers.
struct Ring { uint32_t buffers; };
KERNEL ids_from_tiling(GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(Ring, ring, tiling);
  for (uint32_t id = 0; id < ring.buffers && id < 8; ++id) { // with  && id < 8 => : unknown
    SetFlag<HardEvent::MTE2_V>(id); // with (id) => (id + 8): sync-invalid
    WaitFlag<HardEvent::MTE2_V>(id);
  }
}
