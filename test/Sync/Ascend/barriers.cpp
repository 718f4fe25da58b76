// SyncAll, IBSet and IBWait, the WaitPreBlock chain, and atomic adds.
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=4
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=4 --repair
#include "common.h"
// -----
KERNEL hardware(GM_ADDR work, int32_t rounds) {
  TPipe pipe;
  auto a = Local(pipe), all = Local(pipe, 4);
  for (int32_t i = 0; i < rounds; ++i) { // with rounds => rounds + GetBlockIdx(): sync-deadlock
    DataCopy(Own(work), a, TILE); // here
    SyncAll(); // without: core-race // with SyncAll() => PipeBarrier<PIPE_ALL>(): core-race // here
    DataCopy(all, Global(work), GetBlockNum() * TILE);
    SyncAll(); // without: core-race // here
  }
}
// -----
// Barriers pair by count, and a core that has exited never arrives.
KERNEL by_count(GM_ADDR work, int32_t used) {
  TPipe pipe;
  auto a = Local(pipe);
  if (GetBlockIdx() == 0) {
    DataCopy(Global(work), a, TILE);
    SyncAll();
  } else {
    SyncAll(); // with Sync => if (GetBlockIdx() >= used) return; Sync: sync-deadlock
    DataCopy(a, Global(work), TILE);
  }
}
// -----
KERNEL with_cubes(GM_ADDR work) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  if ASCEND_IS_AIC
    Store(Own(work), Local<float, TPosition::CO1>(pipe));
  SyncAll<false>(); // without: core-race // with false => true: core-race // with Sync => if ASCEND_IS_AIV Sync: sync-deadlock
  if ASCEND_IS_AIV
    DataCopy(Local(pipe, 4), Global(work), 4 * TILE);
}
// -----
KERNEL software(GM_ADDR work, GM_ADDR state) {
  TPipe pipe;
  auto a = Local(pipe);
  auto gm = Global<int32_t>(state);
  auto ub = Local<int32_t>(pipe);
  if (GetBlockIdx() >= 3)
    return;
  DataCopy(Own(work), a, TILE);
  SyncAll(gm, ub, 3); // with 3 => 0: sync-deadlock // with 3 => 2: core-race // with 3 => 5: sync-deadlock // with All => All<false>: sync-invalid
  if (GetBlockIdx() == 0)
    DataCopy(a, Global(work, 2 * TILE), TILE);
}
// -----
KERNEL neighbours(GM_ADDR work, GM_ADDR state) {
  TPipe pipe;
  auto a = Local(pipe);
  auto gm = Global<int32_t>(state);
  auto ub = Local<int32_t>(pipe);
  int32_t core = GetBlockIdx();
  if (core > 0) { // with > 0 => >= 0: sync-invalid
    IBWait(gm, ub, core - 1, 0); // with core - 1 => core: sync-invalid // with , 0) => , 1): sync-deadlock // with IBWait => (void): core-race
    DataCopy(a, Global(work, (core - 1) * TILE), TILE);
    Order<HardEvent::MTE2_MTE3>();
  }
  DataCopy(Own(work), a, TILE);
  if (core + 1 < GetBlockNum())
    IBSet(gm, ub, core, 0); // without: sync-deadlock
}
// -----
KERNEL gather(GM_ADDR work, GM_ADDR state) {
  TPipe pipe;
  auto a = Local(pipe, 4);
  auto gm = Global<int32_t>(state);
  auto ub = Local<int32_t>(pipe);
  if (GetBlockIdx() != 0) {
    DataCopy(Own(work), a, TILE);
    IBSet(gm, ub, GetBlockIdx(), 0);
    return;
  }
  for (int32_t core = 1; core < GetBlockNum(); ++core) { // with < Get => <= Get: sync-invalid
    IBWait(gm, ub, core, 0); // with IBWait => if (core < 3) IBWait: core-race
    DataCopy(a[core * TILE], Global(work, core * TILE), TILE);
  }
}
// -----
KERNEL ring(GM_ADDR work, GM_ADDR state, int32_t rounds) {
  TPipe pipe;
  auto a = Local(pipe);
  auto gm = Global<int32_t>(state);
  auto ub = Local<int32_t>(pipe);
  int32_t core = GetBlockIdx(), next = (core + 1) % 4, previous = (core + 3) % 4;
  for (int32_t i = 0; i < rounds; ++i) {
    DataCopy(Own(work), a, TILE);
    IBSet(gm, ub, core, 0); // with IBSet => IBWait(gm, ub, next, 0); IBSet: sync-deadlock
    IBWait(gm, ub, next, 0);
    DataCopy(a, Global(work, next * TILE), TILE);
    IBSet(gm, ub, core, 1);
    IBWait(gm, ub, previous, 1); // with previous => next: core-race
  }
}
// -----
// The first core to wait clears the slot.
KERNEL one_slot_for_all(GM_ADDR state) {
  TPipe pipe;
  auto gm = Global<int32_t>(state);
  auto ub = Local<int32_t>(pipe);
  if (GetBlockIdx() == 0)
    IBSet(gm, ub, 0, 0);
  if (GetBlockIdx() == 1) // with == => >=: sync-deadlock
    IBWait(gm, ub, 0, 0);
}
// -----
KERNEL chain(GM_ADDR total, GM_ADDR state, int32_t tiles) {
  TPipe pipe;
  auto a = Local(pipe);
  auto gm = Global<int32_t>(state);
  auto ub = Local<int32_t>(pipe);
  InitDetermineComputeWorkspace(gm, ub); // without: sync-invalid
  for (int32_t i = 0; i < tiles; ++i) {
    WaitPreBlock(gm, ub); // without: sync-deadlock // with Wait => if (GetBlockIdx() > 0) Wait: sync-deadlock
    DataCopy(a, Global(total, i * TILE), TILE);
    Order<HardEvent::MTE2_MTE3>();
    DataCopy(Global(total, i * TILE), a, TILE);
    NotifyNextBlock(gm, ub); // without: sync-deadlock // with ; => ; DataCopy(Global(total, i * TILE), a, TILE);: core-race
  }
}
// -----
KERNEL chain_on_a_cube(GM_ADDR state) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY); // with AIV => AIC: sync-invalid
  TPipe pipe;
  InitDetermineComputeWorkspace(Global<int32_t>(state), Local<int32_t>(pipe));
}
// -----
KERNEL atomic_adds(GM_ADDR total, int32_t tiles) {
  TPipe pipe;
  auto a = Local(pipe);
  if (GetBlockIdx() == 0)
    DataCopy(Global(total), a, TILE);
  SyncAll(); // without: core-race
  SetAtomicAdd<float>(); // with SetAtomicAdd<float> => SetAtomicNone: core-race
  for (int32_t i = 0; i < tiles; ++i)
    DataCopy(Global(total), a, TILE);
  SetAtomicNone();
  SyncAll(); // without: core-race
  DataCopy(a, Global(total), TILE);
}
// -----
// The last core takes what is left over.
KERNEL shares(GM_ADDR y, uint32_t length) {
  TPipe pipe;
  auto a = Local(pipe);
  uint32_t tiles = (length + TILE - 1) / TILE, each = (tiles + GetBlockNum() - 1) / GetBlockNum();
  uint32_t first = GetBlockIdx() * each, last = first + each < tiles ? first + each : tiles;
  for (uint32_t i = first; i < last; ++i) // with < => <=: core-race
    DataCopy(Global(y, i * TILE), a, TILE);
}
// -----
// Only as many cores as there are tiles take part.
KERNEL some_cores(GM_ADDR work, GM_ADDR state, int32_t used) {
  TPipe pipe;
  auto a = Local(pipe);
  used = used < GetBlockNum() ? used : GetBlockNum(); // without: sync-deadlock
  if (GetBlockIdx() >= used) return;
  DataCopy(Own(work), a, TILE);
  SyncAll(Global<int32_t>(state), Local<int32_t>(pipe), used); // with SyncAll => (void): core-race
  DataCopy(a, Global(work), TILE);
}
// -----
KERNEL nested(int32_t rows, int32_t tiles) {
  for (int32_t row = 0; row < rows; ++row) {
    SyncAll();
    for (int32_t i = 0; i < tiles; ++i) // with i = 0 => i = GetBlockIdx(): sync-deadlock
      SyncAll();
  }
}
