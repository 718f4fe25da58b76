// On ascend950, CrossCoreWaitFlag holds only the pipe that it names.
// RUN: %twins %s --kopt-arch=ascend950 --kopt-cores=2
#include "common.h"
// -----
KERNEL held_pipe(GM_ADDR work, int32_t tiles) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  if ASCEND_IS_AIC {
    auto c = Local<float, TPosition::CO1>(pipe);
    for (int32_t i = 0; i < tiles; ++i) {
      Store(Own(work), c);
      CrossCoreSetFlag<2, PIPE_FIX>(0);
      CrossCoreWaitFlag<2, PIPE_FIX>(1); // with FIX => M: core-race
    }
  } else {
    auto a = Local(pipe);
    for (int32_t i = 0; i < tiles; ++i) {
      CrossCoreWaitFlag<2, PIPE_MTE2>(0); // with MTE2 => V: core-race // with MTE2 => S: proved
      DataCopy(a, Global(work, GetBlockIdx() / 2 * TILE), TILE);
      CrossCoreSetFlag<2, PIPE_MTE2>(1);
      PipeBarrier<PIPE_MTE2>();
    }
  }
}
// -----
// The held pipe passes the order on.
KERNEL passed_on(GM_ADDR work) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  if ASCEND_IS_AIC {
    Store(Own(work), Local<float, TPosition::CO1>(pipe));
    CrossCoreSetFlag<2, PIPE_FIX>(0);
  } else {
    auto a = Local(pipe);
    auto part = Global(work, GetBlockIdx() * TILE / 2);
    CrossCoreWaitFlag<2, PIPE_MTE2>(0);
    DataCopy(a, part, TILE / 2);
    Order<HardEvent::MTE2_MTE3>(); // without: core-race
    DataCopy(part, a, TILE / 2);
  }
}
// -----
// A wait on an idle pipe does not hold the answer back, so its counter can grow.
KERNEL answers_early(int32_t tiles) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  for (int32_t i = 0; i < tiles; ++i) {
    if ASCEND_IS_AIC {
      CrossCoreSetFlag<2, PIPE_FIX>(0);
      CrossCoreWaitFlag(1);
    } else {
      CrossCoreWaitFlag<2, PIPE_MTE2>(0); // with MTE2 => V: sync-invalid
      CrossCoreSetFlag<2, PIPE_MTE2>(1);
    }
  }
}
