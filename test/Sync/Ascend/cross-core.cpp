// CrossCoreSetFlag and CrossCoreWaitFlag.
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=2
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=2 --repair
#include "common.h"
// -----
KERNEL all_vectors(GM_ADDR work) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe);
  constexpr uint16_t id = 10; // with 10 => 11: sync-invalid
  DataCopy(Own(work), a, TILE);
  CrossCoreSetFlag<0, PIPE_MTE3>(id); // without: sync-deadlock // with MTE3 => V: core-race // with MTE3 => S: sync-invalid // with MTE3 => ALL: sync-invalid // with <0 => <3: sync-invalid // with Cross => if (GetBlockIdx() > 0) Cross: sync-deadlock
  CrossCoreWaitFlag(id); // without: flag-unpaired // with id => 9: sync-deadlock
  DataCopy(b, Global(work, (GetBlockIdx() + 1) % GetBlockNum() * TILE), TILE);
}
// -----
// A flag that is never set, and has no closed form, does not hide a deadlock.
KERNEL dead_flag(GM_ADDR work, int32_t m, int32_t n) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
  if (m < n && n < 0 && m > 0)
    for (int32_t i = 0; i < n + 100; ++i)
      if (i * i % 7 == m) CrossCoreSetFlag<0, PIPE_MTE3>(1);
  CrossCoreSetFlag<0, PIPE_MTE3>(2); // with (2) => (3): sync-deadlock
  CrossCoreWaitFlag(2); // here
}
// -----
KERNEL two_vectors(GM_ADDR work, int32_t rounds) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  if ASCEND_IS_AIC
    return; // with return => {}: sync-deadlock
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe);
  for (int32_t i = 0; i < rounds; ++i) {
    DataCopy(Own(work), a, TILE);
    CrossCoreSetFlag<1, PIPE_MTE3>(0);
    CrossCoreWaitFlag(0);
    DataCopy(b, Global(work, (GetBlockIdx() ^ 1) * TILE), TILE); // with ^ 1 => ^ 2: core-race
    CrossCoreSetFlag<1, PIPE_MTE2>(1); CrossCoreWaitFlag(1); // without: core-race
  }
}
// -----
KERNEL vectors_to_cube(GM_ADDR work) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  if ASCEND_IS_AIV {
    DataCopy(Own(work), Local(pipe), TILE);
    CrossCoreSetFlag<2, PIPE_MTE3>(3); // without: sync-deadlock // with Cross => if (GetSubBlockIdx() == 0) Cross: sync-deadlock // with <2 => <1: sync-deadlock
  } else {
    CrossCoreWaitFlag(3); // with ; => ; CrossCoreWaitFlag(3);: sync-deadlock // with (3) => <2, PIPE_FIX>(3): proved
    DataCopy(Local<float, TPosition::A1>(pipe, 2), Own(work, 2), 2 * TILE); // with Own(work, 2) => Global(work): core-race
  }
}
// -----
// The cube core fills two halves of the workspace in turn.
KERNEL ping_pong(GM_ADDR work, GM_ADDR y, int32_t tiles) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  constexpr uint16_t FULL = 0, FREE = 2;
  TPipe pipe;
  if ASCEND_IS_AIC {
    auto c = Local<float, TPosition::CO1>(pipe);
    for (int32_t i = 0; i < tiles; ++i) {
      if (i >= 2) // with >= 2 => >= 4: flag-unpaired // with >= 2 => >= 1: sync-deadlock
        CrossCoreWaitFlag(FREE + i % 2);
      Store(Own(work, 2)[i % 2 * TILE], c); // with i % 2 * TILE => 0: core-race
      CrossCoreSetFlag<2, PIPE_FIX>(FULL + i % 2); // with FIX => M: core-race
    }
  }
  if ASCEND_IS_AIV {
    auto a = Local(pipe);
    auto part = Global(work, GetBlockIdx() / 2 * 2 * TILE + GetSubBlockIdx() * TILE / 2);
    for (int32_t i = 0; i < tiles; ++i) {
      CrossCoreWaitFlag(FULL + i % 2);
      DataCopy(a, part[i % 2 * TILE], TILE / 2);
      if (i + 2 < tiles) // without: flag-unpaired
        CrossCoreSetFlag<2, PIPE_MTE2>(FREE + i % 2); // with MTE2 => V: core-race
      Order<HardEvent::MTE2_MTE3>();
      DataCopy(Own(y, tiles)[i * TILE], a, TILE / 2);
      Order<HardEvent::MTE3_MTE2>();
    }
  }
}
// -----
// One id each way, with two credits at the start, and a side that toggles.
KERNEL credits(GM_ADDR work, uint32_t tiles) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  constexpr int credits = 2; // with 2 => 3: core-race // with 2 => 0: sync-deadlock
  TPipe pipe;
  uint32_t side = 0;
  if ASCEND_IS_AIC {
    auto c = Local<float, TPosition::CO1>(pipe);
    for (uint32_t i = 0; i < tiles; ++i, side ^= 1) {
      CrossCoreWaitFlag(1);
      Store(Own(work, 2)[side * TILE], c);
      CrossCoreSetFlag<2, PIPE_FIX>(0);
    }
    for (int i = 0; i < credits; ++i) CrossCoreWaitFlag(1); // without: flag-unpaired
  } else {
    auto a = Local(pipe);
    for (int i = 0; i < credits; ++i)
      CrossCoreSetFlag<2, PIPE_MTE2>(1);
    for (uint32_t i = 0; i < tiles; ++i, side ^= 1) {
      CrossCoreWaitFlag(0);
      DataCopy(a, Global(work, (GetBlockIdx() / 2 * 2 + side) * TILE), TILE);
      CrossCoreSetFlag<2, PIPE_MTE2>(1);
      PipeBarrier<PIPE_MTE2>();
    }
  }
}
// -----
// Nothing holds the cube core back.
KERNEL runs_ahead(GM_ADDR work, int32_t wanted) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  int32_t tiles = 15; // with 15 => 16: sync-invalid // with 15 => wanted: sync-invalid // with 15 => wanted < 12 ? wanted : 12: proved
  for (int32_t i = 0; i < tiles; ++i) {
    if ASCEND_IS_AIC
      CrossCoreSetFlag<2, PIPE_FIX>(0);
    else
      CrossCoreWaitFlag(0);
  }
}
// -----
// A cube core's result reaches the other block's vector cores through its own.
KERNEL relayed(GM_ADDR work) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  if ASCEND_IS_AIC {
    Store(Own(work), Local<float, TPosition::CO1>(pipe));
    CrossCoreSetFlag<0, PIPE_FIX>(0); CrossCoreWaitFlag(0); // without: core-race
    CrossCoreSetFlag<2, PIPE_FIX>(1); // with Cross => CrossCoreWaitFlag(1); Cross: sync-deadlock
  } else {
    CrossCoreWaitFlag(1);
    DataCopy(Local(pipe, 2), Global(work), GetBlockNum() * TILE);
  }
}
// -----
// One id serves for a barrier of the vector cores, and then for the cube core's signal.
KERNEL one_id_in_two_modes(GM_ADDR work) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  if ASCEND_IS_AIV {
    DataCopy(Own(work), Local(pipe), TILE);
    CrossCoreSetFlag<0, PIPE_MTE3>(0); CrossCoreWaitFlag(0); // without: core-race
    CrossCoreSetFlag<2, PIPE_MTE3>(0);
  } else {
    CrossCoreWaitFlag(0);
    DataCopy(Local<float, TPosition::A1>(pipe, 4), Global(work), 4 * TILE);
  }
}
// -----
// Each block takes every other tile, so the blocks' counts differ.
KERNEL dealt_out(GM_ADDR work, int32_t tiles) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  if ASCEND_IS_AIC {
    auto c = Local<float, TPosition::CO1>(pipe);
    for (int32_t i = GetBlockIdx(); i < tiles; i += GetBlockNum()) {
      Store(Own(work), c);
      CrossCoreSetFlag<2, PIPE_FIX>(0);
      CrossCoreWaitFlag(1);
    }
  } else {
    auto a = Local(pipe);
    for (int32_t i = GetBlockIdx() / 2; i < tiles; i += GetBlockNum()) { // with  / 2 => : sync-deadlock
      CrossCoreWaitFlag(0);
      DataCopy(a, Global(work, GetBlockIdx() / 2 * TILE), TILE);
      CrossCoreSetFlag<2, PIPE_MTE2>(1); // without: sync-deadlock
    }
  }
}
