// What the vendor's automatic synchronisation orders, and what it cannot see.
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=4
#include "common.h"
// -----
KERNEL covered(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe), c = Local(pipe);
  DataCopy(a, Own(x), TILE);
  Duplicate(b, a.GetValue(0), TILE); // with Duplicate(b, a.GetValue(0) => Abs(b, a: pipe-race
  Exp(b, b, TILE);
  c.SetValue(0, b.GetValue(0));
  DataCopy(Own(y), c, 8); // with DataCopy(Own(y), c, => Abs(b, b, 8); DataCopy(Own(y), b,: pipe-race
}
// -----
__aicore__ inline void Square(LocalTensor<float> a) { // with inline => : pipe-race // with inline => static: pipe-race // with inline => __attribute__((noinline)): pipe-race
  Mul(a, a, a, TILE);
}
struct Steps {
  __aicore__ void Root(LocalTensor<float> a) { Sqrt(a, a, TILE); }
  __aicore__ void Negate(LocalTensor<float> a);
};
__aicore__ inline void Steps::Negate(LocalTensor<float> a) { // with inline => : pipe-race
  Muls(a, a, -1.f, TILE);
}
template <typename T> __aicore__ inline void Halve(LocalTensor<T> a) { // with inline => : unknown
  Muls(a, a, T(0.5), TILE);
}
KERNEL in_functions(GM_ADDR x) {
  TPipe pipe;
  auto a = Local(pipe);
  Duplicate(a, 2.f, TILE);
  Square(a);
  Steps().Root(a);
  Steps().Negate(a);
  Halve(a);
}
// -----
__attribute__((noinline)) __aicore__ float First(const LocalTensor<float> &a) {
  return a.GetValue(0); // here
}
KERNEL ordered_by_hand(GM_ADDR x) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe);
  DataCopy(a, Own(x), TILE);
  Order<HardEvent::MTE2_S>(); // without: pipe-race
  Duplicate(b, First(a), TILE);
}
// -----
KERNEL raw_pointers(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe);
  __ubuf__ float *from = (__ubuf__ float *)a.GetPhyAddr(), *to = (__ubuf__ float *)b.GetPhyAddr();
  Duplicate(a, 1.f, TILE);
  Order<HardEvent::V_S>(); // without: pipe-race
  for (int i = 0; i < 8; ++i)
    to[i] = from[i] + 1; // here
  Order<HardEvent::S_MTE3>(); // without: pipe-race
  DataCopy(Own(y), b, 8);
}
// -----
// The values go only to the header, which does not look at them.
__aicore__ inline float Peek(GM_ADDR x) { return ((__gm__ float *)x)[GetBlockIdx() * TILE]; }
KERNEL raw_scalars(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe), c = Local(pipe);
  DataCopy(a, Own(x), TILE);
  Order<HardEvent::MTE2_S>(); // without: pipe-race
  Duplicate(b, 1 / *(__ubuf__ float *)a.GetPhyAddr(), TILE);
  DataCopy(Own(y), c, TILE);
  Order<HardEvent::MTE3_S>(); // without: pipe-race
  Muls(b, b, Peek(y), TILE);
}
// -----
// The scalar unit waits for the copy before it reads, and issues the next copy only then.
KERNEL through_a_scalar_read(GM_ADDR x, GM_ADDR y, int32_t rows, int32_t length) {
  TPipe pipe;
  auto a = Local(pipe, 2);
  float sum = 0;
  for (int32_t row = 0; row < rows; ++row) {
    DataCopy(a[8], Own(x), TILE); // with TILE => length: proved
    sum += a.GetValue(8); // with (8) => (9): proved // with (8) => (0): pipe-race // with (8) => (8 + TILE): pipe-race // with (8) => (8 + row): pipe-race
  }
  Own(y).SetValue(0, sum);
}
// -----
// Reading a result waits for the whole instruction, and so for the read of its source.
KERNEL through_a_result(GM_ADDR x, GM_ADDR y, int32_t rows) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe), c = Local(pipe);
  float sum = 0;
  for (int32_t row = 0; row < rows; ++row) {
    DataCopy(a, Own(x), TILE);
    PipeBarrier<PIPE_MTE2>();
    Order<HardEvent::MTE2_V>();
    Abs(b, a, TILE);
    sum += b.GetValue(0); // with b.Get => c.Get: pipe-race
  }
  Own(y).SetValue(0, sum);
}
// -----
// The barrier has finished the copy's read, so the scalar write need not wait for its write.
KERNEL after_half_a_copy(GM_ADDR y, int32_t rows) {
  TPipe pipe;
  auto a = Local(pipe);
  for (int32_t row = 0; row < rows; ++row) {
    a.SetValue(0, 1.f);
    DataCopy(Own(y), a, TILE);
    DataSyncBarrier<MemDsbT::ALL>(); // with ALL => UB: unknown
  }
}
