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
// -----
// Mode 4 pairs the cube core with one vector core. It knows the second by ids from 16.
KERNEL one_vector_core(GM_ADDR work) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  if ASCEND_IS_AIC {
    auto c = Local<float, TPosition::CO1>(pipe);
    Store(Own(work, 2), c);
    CrossCoreSetFlag<4, PIPE_FIX>(3); // with (3) => (11): sync-invalid // with <4 => <3: sync-invalid
    Store(Own(work, 2)[TILE], c); // with [TILE] => [TILE / 2]: pipe-race
    CrossCoreSetFlag<4, PIPE_FIX>(19); // without: sync-deadlock // with FIX => M: core-race // with 19 => 27: sync-invalid
    CrossCoreWaitFlag<4>(5); // with <4> => <2>: unknown
    CrossCoreWaitFlag<4>(21); // without: flag-unpaired // with 21 => 5: sync-deadlock
  } else {
    CrossCoreWaitFlag<4>(3);
    DataCopy(Local(pipe), Own(work), TILE); // with Own(work) => Global(work, GetBlockIdx() / 2 * 2 * TILE + TILE): core-race
    CrossCoreSetFlag<4, PIPE_S>(5); // with (5) => (21): sync-invalid // with PIPE_S => PIPE_ALL: sync-invalid
  }
}
// -----
// A data barrier waits for accesses, and not for a wait that holds an idle pipe.
KERNEL data_barrier(GM_ADDR work) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  if ASCEND_IS_AIC {
    Store(Own(work), Local<float, TPosition::CO1>(pipe));
    CrossCoreSetFlag<2, PIPE_FIX>(0);
  } else {
    auto a = Local(pipe), b = Local(pipe);
    CrossCoreWaitFlag<2, PIPE_V>(0);
    Abs(b, b, TILE); // without: core-race
    DataSyncBarrier<MemDsbT::ALL>();
    DataCopy(a, Global(work, GetBlockIdx() / 2 * TILE), TILE);
  }
}
// -----
// On an idle pipe, the last wait can take the signal that the loop needs to start.
KERNEL overtaken_wait(int32_t tiles) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  if ASCEND_IS_AIC {
    for (int32_t i = 0; i < tiles; ++i) {
      CrossCoreWaitFlag<2, PIPE_FIX>(1);
      CrossCoreSetFlag<2, PIPE_FIX>(0);
    }
    CrossCoreWaitFlag<2, PIPE_FIX>(1); // with FIX => M: sync-deadlock
  } else {
    CrossCoreSetFlag<2, PIPE_MTE2>(1);
    for (int32_t i = 0; i < tiles; ++i) {
      CrossCoreWaitFlag<2, PIPE_S>(0);
      CrossCoreSetFlag<2, PIPE_MTE2>(1);
    }
  }
}
