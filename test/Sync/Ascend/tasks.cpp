// RUN: %twins %s --kopt-arch=ascend910_93 --kopt-cores=4
#include "common.h"
// -----
struct Tiling { int32_t tiles; };
KERNEL sub_kernel(GM_ADDR x, GM_ADDR y, GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(Tiling, data, tiling);
  TPipe pipe;
  auto a = Local(pipe);
  int32_t tiles = data.tiles; // with data.tiles => Global<int32_t>(x).GetValue(0): task-race
  WaitPreTaskEnd(); // without: proved // with ; => ; WaitPreTaskEnd();: sync-invalid // with Wait => if (GetBlockIdx() == 0) Wait: sync-invalid
  for (int32_t i = 0; i < tiles; ++i) {
    DataCopy(a, Own(x, tiles)[i * TILE], TILE);
    Order<HardEvent::MTE2_MTE3>();
    DataCopy(Own(y, tiles)[i * TILE], a, TILE);
    Order<HardEvent::MTE3_MTE2>(); // with ; => ; SetNextTaskStart();: sync-invalid
  }
  SetNextTaskStart(); // without: proved // with () => <PIPE_MTE2>(): proved // with () => <PIPE_V>(): task-race // with Set => if (tiles > 0) Set: sync-invalid
}
// -----
KERNEL late_write(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe);
  SetNextTaskStart();
  DataCopy(a, Own(x), TILE); // with a, Own(x) => Own(y), a: task-race
}
// -----
KERNEL mixed(GM_ADDR y) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  WaitPreTaskEnd();
  if ASCEND_IS_AIC
    Store(Own(y), Local<float, TPosition::CO1>(pipe));
  SetNextTaskStart<PIPE_V, PIPE_FIX>(); // with FIX => M: task-race // with Set => if ASCEND_IS_AIC Set: sync-invalid
}
