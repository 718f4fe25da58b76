// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=4 --kopt-auto-sync=off
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=4 --kopt-auto-sync=off --repair
#include "common.h"
// -----
KERNEL by_hand(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe), c = Local(pipe);
  DataCopy(a, Own(x), TILE);
  Order<HardEvent::MTE2_S>(); // without: pipe-race
  Duplicate(a, a.GetValue(0), TILE);
  PipeBarrier<PIPE_V>(); // without: pipe-race
  ReduceSum(b, a, c, TILE);
  Order<HardEvent::V_S>(); // without: pipe-race
  b.SetValue(1, b.GetValue(0));
  b.SetValue(2, b.GetValue(1));
  Order<HardEvent::S_MTE3>(); // without: pipe-race
  DataCopy(Own(y), b, 8);
}
// -----
KERNEL running_sum(GM_ADDR x, int32_t tiles) {
  TPipe pipe;
  TQue<TPosition::VECIN, 2> queue;
  pipe.InitBuffer(queue, 2, TILE * sizeof(float));
  auto sum = Local(pipe);
  Duplicate(sum, 0.f, TILE);
  for (int32_t i = 0; i < tiles; ++i) {
    auto a = queue.AllocTensor<float>();
    DataCopy(a, Own(x, tiles)[i * TILE], TILE);
    queue.EnQue(a);
    a = queue.DeQue<float>();
    PipeBarrier<PIPE_V>(); // without: pipe-race
    Add(sum, sum, a, TILE);
    queue.FreeTensor(a);
  }
}
