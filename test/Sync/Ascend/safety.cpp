// Accesses stay within their tensors and buffers, and keep the rules on blocks of 32 bytes.
// RUN: %twins %s --safety --kopt-arch=ascend910b --kopt-cores=4
#include "common.h"
// -----
KERNEL fixed_sizes(GM_ADDR x) {
  TPipe pipe;
  auto a = Local(pipe);
  DataCopy(a, Own(x), TILE); // with TILE => TILE + 8: out-of-bounds // with TILE => TILE - 1: misaligned-access // with (a => (a[8]: out-of-bounds
  DataCopy(a[8], Own(x), 8); // with [8] => [4]: misaligned-access // with [8] => [-8]: out-of-bounds
  DataCopyPad(a, Own(x)[1], DataCopyExtParams(2, 20, 0, 30), DataCopyPadExtParams<float>()); // with 30 => 31: out-of-bounds
  Abs(a[8], a, 7); // with [8] => [9]: misaligned-access
  a.SetValue(TILE - 1, 0); // with - 1 => - 0: out-of-bounds
  WholeReduceSum(a[3], a, 64, 1, 1, 1, 8); // with 64, 1 => 64, 5: out-of-bounds
}
// -----
KERNEL part_of_a_buffer(GM_ADDR x) {
  TPipe pipe;
  TBuf<> buffer;
  pipe.InitBuffer(buffer, 1024);
  auto a = buffer.GetWithOffset<float>(64, 256); // with 64 => 56: out-of-bounds // with 256 => 800: out-of-bounds
  DataCopy(a, Own(x), 64);
}
// -----
KERNEL global_size(GM_ADDR x) {
  TPipe pipe;
  GlobalTensor<float> in;
  in.SetGlobalBuffer((__gm__ float *)x, 4 * TILE); // with 4 => 3: out-of-bounds
  DataCopy(Local(pipe), in[GetBlockIdx() * TILE], TILE);
}
// -----
KERNEL tiles_of_a_queue(GM_ADDR x, int32_t tiles) {
  TPipe pipe;
  TQue<TPosition::VECIN, 1> queue;
  pipe.InitBuffer(queue, 2, TILE * sizeof(float)); // with * sizeof(float) => * 2: out-of-bounds
  GlobalTensor<float> in;
  in.SetGlobalBuffer((__gm__ float *)x, int64_t(tiles) * TILE);
  for (int32_t i = 0; i < tiles; ++i) { // with < => <=: out-of-bounds
    auto a = queue.AllocTensor<float>();
    DataCopy(a, in[i * TILE], TILE);
    queue.FreeTensor(a);
  }
}
// -----
// The host may keep a size small and round, so neither is a fault.
KERNEL open_sizes(GM_ADDR x, int32_t blocks) {
  TPipe pipe;
  auto a = Local(pipe);
  if (blocks >= 0 && blocks <= TILE / 8) // with / 8 => / 4: unknown
    DataCopy(a, Own(x), blocks * 8); // with * 8 => * 4: unknown
}
// -----
KERNEL size_from_the_host(GM_ADDR x, uint32_t bytes) {
  TPipe pipe;
  TBuf<> buffer;
  pipe.InitBuffer(buffer, 1024); // with 1024 => bytes: unknown
  auto a = buffer.Get<float>();
  DataCopy(a, Own(x), 128 - 8 * GetBlockIdx()); // with 128 => 16: unknown
  Abs(a, a, TILE); // with Abs(a, a => Power(a, a, a: unknown
}
// -----
KERNEL one_row(GM_ADDR x) {
  TPipe pipe;
  Mmad(Local<float, TPosition::CO1>(pipe), Local<half, TPosition::A2>(pipe), Local<half, TPosition::B2>(pipe, 16), MmadParams(1, 16, 256)); // with (1, => (2,: out-of-bounds
}
