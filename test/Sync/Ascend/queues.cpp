// The flags inside TQue.
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=4
#include "common.h"
// -----
struct Tiling { uint32_t tiles, tileLength; };
template <typename T> class Doubler {
public:
  __aicore__ inline void Init(GM_ADDR x, GM_ADDR y, const Tiling &tiling) {
    tiles = tiling.tiles;
    length = tiling.tileLength;
    xGm.SetGlobalBuffer((__gm__ T *)x + GetBlockIdx() * tiles * length, tiles * length);
    yGm.SetGlobalBuffer((__gm__ T *)y + GetBlockIdx() * tiles * length, tiles * length);
    pipe.InitBuffer(in, 2, length * sizeof(T)); // with 2 => 1: proved
    pipe.InitBuffer(out, 2, length * sizeof(T));
  }
  __aicore__ inline void Process() {
    for (uint32_t i = 0; i < tiles; ++i) {
      CopyIn(i); // without: sync-deadlock
      Compute();
      CopyOut(i);
    }
  }

private:
  __aicore__ inline void CopyIn(uint32_t i) {
    LocalTensor<T> a = in.AllocTensor<T>();
    DataCopy(a, xGm[i * length], length);
    in.EnQue(a); // without: sync-deadlock // with ; => ; in.EnQue(a);: flag-unpaired
  }
  __aicore__ inline void Compute() {
    LocalTensor<T> a = in.DeQue<T>(), b = out.AllocTensor<T>();
    Add(b, a, a, length); // with Add => out.EnQue(b); b = out.DeQue<T>(); Add: proved
    out.EnQue<T>(b); // with ; => ; Abs(b, b, length);: pipe-race
    in.FreeTensor(a); // without: sync-deadlock // with ; => ; Abs(a, a, length);: pipe-race
  }
  __aicore__ inline void CopyOut(uint32_t i) {
    LocalTensor<T> b = out.DeQue<T>();
    DataCopy(yGm[i * length], b, length); // with i * length => 0: pipe-race
    out.FreeTensor(b);
  }
  TPipe pipe;
  TQue<QuePosition::VECIN, 2> in;
  TQue<QuePosition::VECOUT, 2> out;
  GlobalTensor<T> xGm, yGm;
  uint32_t tiles, length;
};
KERNEL three_stages(GM_ADDR x, GM_ADDR y, GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(Tiling, data, tiling);
  Doubler<half> op;
  op.Init(x, y, data);
  op.Process();
}
// -----
// VECIN orders MTE2 with V, and with no other pipe.
KERNEL wrong_consumer(GM_ADDR x, GM_ADDR y, int32_t tiles) {
  TPipe pipe;
  TQueBind<TPosition::VECIN, TPosition::VECOUT, 2> queue; // with TQueBind<TPosition::VECIN, TPosition::VECOUT => TQue<TPosition::VECIN: pipe-race
  pipe.InitBuffer(queue, 2, TILE * sizeof(float));
  for (int32_t i = 0; i < tiles; ++i) {
    auto a = queue.AllocTensor<float>();
    DataCopy(a, Own(x, tiles)[i * TILE], TILE);
    queue.EnQue(a);
    a = queue.DeQue<float>();
    DataCopy(Own(y, tiles)[i * TILE], a, TILE); // here
    queue.FreeTensor(a);
  }
}
// -----
KERNEL one_ahead(GM_ADDR x, GM_ADDR y, int32_t tiles) {
  TPipe pipe;
  TQue<TPosition::VECIN, 2> queue;
  pipe.InitBuffer(queue, 2, TILE * sizeof(float)); // with 2 => 1: sync-deadlock
  auto sum = Local(pipe);
  auto load = [&](int32_t i) {
    auto a = queue.AllocTensor<float>();
    DataCopy(a, Own(x, tiles)[i * TILE], TILE);
    queue.EnQue(a);
  };
  if (tiles > 0) // without: flag-unpaired
    load(0);
  for (int32_t i = 0; i < tiles; ++i) {
    if (i + 1 < tiles) // with + 1 => + 2: sync-deadlock
      load(i + 1);
    auto a = queue.DeQue<float>();
    Add(sum, sum, a, TILE);
    queue.FreeTensor(a);
  }
  Order<HardEvent::V_MTE3>(); // without: pipe-race
  DataCopy(Own(y), sum, TILE);
}
// -----
// A tensor that is held for the whole loop.
KERNEL weights(GM_ADDR w, GM_ADDR y, int32_t tiles) {
  TPipe pipe;
  TQue<TPosition::VECIN, 1> in;
  TQue<TPosition::VECOUT, 1> out;
  pipe.InitBuffer(in, 1, TILE * sizeof(float));
  pipe.InitBuffer(out, 2, TILE * sizeof(float));
  auto weight = in.AllocTensor<float>();
  DataCopy(weight, Global(w), TILE);
  in.EnQue(weight); weight = in.DeQue<float>(); // without: pipe-race
  for (int32_t i = 0; i < tiles; ++i) {
    auto b = out.AllocTensor<float>();
    Muls(b, weight, float(i), TILE);
    out.EnQue(b); b = out.DeQue<float>(); // without: pipe-race
    DataCopy(Own(y, tiles)[i * TILE], b, TILE);
    out.FreeTensor(b); // with ; => ; out.FreeTensor(b);: flag-unpaired
  }
  in.FreeTensor(weight);
}
// -----
KERNEL cube_queues(GM_ADDR x, GM_ADDR w, GM_ADDR y, int32_t tiles, int32_t steps) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
  TPipe pipe;
  TQue<TPosition::A1, 2> a1;
  TQue<TPosition::B1, 2> b1;
  TQue<TPosition::A2, 2> a2;
  TQue<TPosition::B2, 2> b2;
  TQue<TPosition::CO1, 1> co1;
  pipe.InitBuffer(a1, 2, 512);
  pipe.InitBuffer(b1, 2, 512);
  pipe.InitBuffer(a2, 2, 512);
  pipe.InitBuffer(b2, 2, 512);
  pipe.InitBuffer(co1, 1, 1024);
  LoadData2DParams load;
  load.repeatTimes = 1;
  for (int32_t i = 0; i < tiles; ++i) {
    auto c = co1.AllocTensor<float>();
    for (int32_t k = 0; k < steps; ++k) {
      auto left = a1.AllocTensor<half>(), right = b1.AllocTensor<half>();
      DataCopy(left, Global<half>(x, k * TILE), TILE);
      a1.EnQue(left); left = a1.DeQue<half>();
      DataCopy(right, Global<half>(w, k * TILE), TILE);
      b1.EnQue(right); right = b1.DeQue<half>(); // without: pipe-race
      auto a = a2.AllocTensor<half>(), b = b2.AllocTensor<half>();
      LoadData(a, left, load);
      a2.EnQue(a); a = a2.DeQue<half>();
      LoadData(b, right, load);
      b2.EnQue(b); b = b2.DeQue<half>(); // without: pipe-race
      a1.FreeTensor(left);
      b1.FreeTensor(right); // with ; => ; LoadData(b, right, load);: pipe-race
      MmadParams shape;
      shape.m = shape.n = shape.k = 16;
      shape.cmatrixInitVal = k == 0; // with k == 0 => true: pipe-race
      Mmad(c, a, b, shape);
      a2.FreeTensor(a); // without: sync-deadlock
      b2.FreeTensor(b);
    }
    co1.EnQue(c); c = co1.DeQue<float>(); // without: pipe-race
    Store(Own(y, tiles)[i * TILE], c);
    co1.FreeTensor(c);
  }
}
