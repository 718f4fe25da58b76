// Flags and barriers in one core.
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=4
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=4 --repair
#include "common.h"
// -----
KERNEL one_tile(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe);
  DataCopy(a, Own(x), TILE);
  Order<HardEvent::MTE2_V>(); // without: pipe-race // with MTE2_V => V_MTE2: pipe-race
  Abs(a, a, TILE); // here
  SetFlag<HardEvent::V_MTE3>(EVENT_ID0); // without: sync-deadlock // with EVENT_ID0 => 8: sync-invalid // here
  WaitFlag<HardEvent::V_MTE3>(EVENT_ID0); // without: flag-unpaired // with EVENT_ID0 => -1: sync-invalid // here
  DataCopy(Own(y), a, TILE); // here
}
// -----
// Races are by byte range, and one pipe overlaps its own work.
KERNEL byte_ranges(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe, 2);
  DataCopy(a, Own(x), TILE); // here
  Duplicate(a[TILE], 0.f, TILE); // with a[TILE] => a[TILE - 8]: pipe-race
  PipeBarrier<PIPE_MTE2>(); // without: pipe-race // with MTE2 => V: pipe-race // with MTE2 => S: sync-invalid
  DataCopy(a, Own(y), 8);
}
// -----
KERNEL padded_copy(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe);
  DataCopyExtParams row{1, 100, 0, 0, 0}; // with 100 => 132: pipe-race
  DataCopyPad(a, Own(x), row, DataCopyPadExtParams<float>{false, 0, 0, 0});
  Duplicate(a[32], 0.f, 32);
  PipeBarrier<PIPE_ALL>(); // with ALL => V: pipe-race
  DataCopyPad(Own(y), a, {1, 256, 0, 0, 0});
}
// -----
KERNEL set_twice(GM_ADDR x) {
  SetFlag<HardEvent::V_MTE2>(EVENT_ID0);
  SetFlag<HardEvent::V_MTE2>(EVENT_ID1); // with ID1 => ID0: flag-unpaired
  WaitFlag<HardEvent::V_MTE2>(EVENT_ID0);
  WaitFlag<HardEvent::V_MTE2>(EVENT_ID1); // with V_MTE2 => V_MTE3: sync-deadlock
}
// -----
// Order is transitive, and a set covers only the work before it.
KERNEL transitive(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe);
  DataCopy(a, Own(x), TILE);
  SetFlag<HardEvent::MTE2_V>(0);
  WaitFlag<HardEvent::MTE2_V>(0); // with WaitFlag => SetFlag<HardEvent::V_MTE3>(0); WaitFlag: flag-unpaired
  SetFlag<HardEvent::V_MTE3>(0); // with (0); => (0); DataCopy(a, Own(x), 8);: pipe-race
  WaitFlag<HardEvent::V_MTE3>(0);
  DataCopy(Own(y), a, TILE);
}
// -----
KERNEL data_barriers(GM_ADDR x, GM_ADDR y, GM_ADDR work) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe);
  Duplicate(a, 1.f, TILE);
  DataSyncBarrier<MemDsbT::UB>(); // with UB => DDR: pipe-race // with UB => ALL: proved
  DataCopy(Own(work), a, TILE);
  DataSyncBarrier<MemDsbT::DDR>(); // with DDR => UB: pipe-race // with DDR => ALL: proved
  DataCopy(b, Own(work), TILE);
  DataSyncBarrier<MemDsbT::ALL>(); // with DataSyncBarrier<MemDsbT::ALL>() => : pipe-race
  DataCopy(Own(y), b, TILE);
}
// -----
// The second tile is the first to meet the one before.
KERNEL reuse(GM_ADDR x, GM_ADDR y, uint32_t tiles) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe);
  for (uint32_t i = 0; i < tiles; ++i) {
    DataCopy(a, Own(x, tiles)[i * TILE], TILE);
    Order<HardEvent::MTE2_V>();
    Exp(b, a, TILE);
    Order<HardEvent::V_MTE2>(); // without: pipe-race
    Order<HardEvent::V_MTE3>();
    DataCopy(Own(y, tiles)[i * TILE], b, TILE);
    Order<HardEvent::MTE3_V>(); // without: pipe-race
  }
}
// -----
KERNEL primed(GM_ADDR x, GM_ADDR y, int32_t tiles) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe);
  SetFlag<HardEvent::V_MTE2>(0); // without: sync-deadlock
  SetFlag<HardEvent::MTE3_V>(0);
  for (int32_t i = 0; i < tiles; ++i) {
    WaitFlag<HardEvent::V_MTE2>(0); // without: flag-unpaired
    DataCopy(a, Own(x, tiles)[i * TILE], TILE);
    Order<HardEvent::MTE2_V>();
    WaitFlag<HardEvent::MTE3_V>(0);
    Exp(b, a, TILE);
    SetFlag<HardEvent::V_MTE2>(0); // without: sync-deadlock
    Order<HardEvent::V_MTE3>();
    DataCopy(Own(y, tiles)[i * TILE], b, TILE);
    SetFlag<HardEvent::MTE3_V>(0);
  }
  WaitFlag<HardEvent::V_MTE2>(0); // without: flag-unpaired
  WaitFlag<HardEvent::MTE3_V>(0);
}
// -----
// With no tiles, nothing has been set.
KERNEL guarded_drain(GM_ADDR x, GM_ADDR y, int32_t tiles) {
  TPipe pipe;
  auto a = Local(pipe);
  for (int32_t i = 0; i < tiles; ++i) {
    if (i > 0) // with > 0 => > 1: flag-unpaired // with > 0 => >= 0: sync-deadlock
      WaitFlag<HardEvent::MTE3_MTE2>(EVENT_ID0);
    DataCopy(a, Own(x, tiles)[i * TILE], TILE);
    Order<HardEvent::MTE2_MTE3>();
    DataCopy(Own(y, tiles)[i * TILE], a, TILE);
    SetFlag<HardEvent::MTE3_MTE2>(EVENT_ID0);
  }
  if (tiles > 0) // without: sync-deadlock // with > 0 => > 1: flag-unpaired
    WaitFlag<HardEvent::MTE3_MTE2>(EVENT_ID0);
}
// -----
KERNEL no_set_for_the_last(GM_ADDR x, GM_ADDR y, uint32_t tiles) {
  TPipe pipe;
  auto a = Local(pipe, 2);
  for (uint32_t i = 0; i < tiles; ++i) {
    uint32_t side = i & 1;
    if (i >= 2)
      WaitFlag<HardEvent::MTE3_MTE2>(side);
    DataCopy(a[side * TILE], Own(x, tiles)[i * TILE], TILE); // with side * TILE => 0: pipe-race
    Order<HardEvent::MTE2_MTE3>();
    DataCopy(Own(y, tiles)[i * TILE], a[side * TILE], TILE);
    if (i + 2 < tiles) // with + 2 => + 1: flag-unpaired // with + 2 => + 3: sync-deadlock
      SetFlag<HardEvent::MTE3_MTE2>(side);
  }
}
// -----
// One tile has set only the first flag.
KERNEL arrays(GM_ADDR x, GM_ADDR y, int32_t tiles) {
  TPipe pipe;
  TBuf<TPosition::VECCALC> buffers[2];
  LocalTensor<float> a[2];
  const event_t ids[2] = {EVENT_ID0, EVENT_ID1};
  for (int side = 0; side < 2; ++side) {
    pipe.InitBuffer(buffers[side], TILE * sizeof(float));
    a[side] = buffers[side].Get<float>(); // with buffers[side] => buffers[0]: pipe-race
  }
  for (int32_t i = 0; i < tiles; ++i) {
    if (i >= 2)
      WaitFlag<HardEvent::MTE3_MTE2>(ids[i % 2]);
    DataCopy(a[i % 2], Own(x, tiles)[i * TILE], TILE);
    Order<HardEvent::MTE2_V>();
    Relu(a[i % 2], a[i % 2], TILE);
    Order<HardEvent::V_MTE3>(); // without: pipe-race
    DataCopy(Own(y, tiles)[i * TILE], a[i % 2], TILE);
    SetFlag<HardEvent::MTE3_MTE2>(ids[i % 2]);
  }
  if (tiles >= 1)
    WaitFlag<HardEvent::MTE3_MTE2>(ids[0]);
  if (tiles >= 2) // with >= 2 => >= 1: sync-deadlock
    WaitFlag<HardEvent::MTE3_MTE2>(ids[1]);
}
// -----
KERNEL drain_in_a_loop(GM_ADDR x, GM_ADDR y, int32_t tiles) {
  TPipe pipe;
  auto a = Local(pipe, 2);
  for (int32_t i = 0; i < tiles; ++i) {
    if (i >= 2)
      WaitFlag<HardEvent::MTE3_MTE2>(i % 2);
    DataCopy(a[i % 2 * TILE], Own(x, tiles)[i * TILE], TILE);
    Order<HardEvent::MTE2_MTE3>();
    DataCopy(Own(y, tiles)[i * TILE], a[i % 2 * TILE], TILE);
    SetFlag<HardEvent::MTE3_MTE2>(i % 2);
  }
  for (int32_t side = 0; side < 2 && side < tiles; ++side) // with  && side < tiles => : sync-deadlock
    WaitFlag<HardEvent::MTE3_MTE2>(side);
}
// -----
KERNEL drain_the_last_two(GM_ADDR x, GM_ADDR y, int32_t tiles) {
  TPipe pipe;
  auto a = Local(pipe, 2);
  for (int32_t i = 0; i < tiles; ++i) {
    if (i >= 2)
      WaitFlag<HardEvent::MTE3_MTE2>(i % 2);
    DataCopy(a[i % 2 * TILE], Own(x, tiles)[i * TILE], TILE);
    Order<HardEvent::MTE2_MTE3>();
    DataCopy(Own(y, tiles)[i * TILE], a[i % 2 * TILE], TILE);
    SetFlag<HardEvent::MTE3_MTE2>(i % 2);
  }
  if (tiles >= 2) // with >= 2 => >= 3: flag-unpaired
    WaitFlag<HardEvent::MTE3_MTE2>((tiles - 2) % 2);
  if (tiles >= 1)
    WaitFlag<HardEvent::MTE3_MTE2>((tiles - 1) % 2);
}
// -----
// The side goes on from row to row.
KERNEL toggled(GM_ADDR x, GM_ADDR y, int32_t rows, int32_t tiles) {
  TPipe pipe;
  auto ping = Local(pipe), pong = Local(pipe);
  SetFlag<HardEvent::MTE3_MTE2>(EVENT_ID0);
  SetFlag<HardEvent::MTE3_MTE2>(EVENT_ID1); // without: sync-deadlock
  int side = 0;
  for (int32_t row = 0; row < rows; ++row)
    for (int32_t i = 0; i < tiles; ++i) {
      auto a = side ? pong : ping; // with pong : => ping :: pipe-race // with side ? => i % 2 ?: pipe-race
      event_t id = side ? EVENT_ID1 : EVENT_ID0;
      WaitFlag<HardEvent::MTE3_MTE2>(id);
      DataCopy(a, Own(x, rows * tiles)[(row * tiles + i) * TILE], TILE);
      Order<HardEvent::MTE2_MTE3>();
      DataCopy(Own(y, rows * tiles)[(row * tiles + i) * TILE], a, TILE);
      SetFlag<HardEvent::MTE3_MTE2>(id);
      side = 1 - side;
    }
  WaitFlag<HardEvent::MTE3_MTE2>(EVENT_ID0);
  WaitFlag<HardEvent::MTE3_MTE2>(EVENT_ID1);
}
// -----
// The next tile loads while this one is used.
KERNEL prefetch(GM_ADDR x, GM_ADDR y, int32_t tiles) {
  TPipe pipe;
  auto a = Local(pipe, 2), sum = Local(pipe);
  if (tiles <= 0) return; // without: flag-unpaired
  DataCopy(a, Own(x, tiles), TILE);
  SetFlag<HardEvent::MTE2_V>(0);
  bool odd = false;
  for (int32_t i = 0; i < tiles; ++i, odd = !odd) {
    if (i + 1 < tiles) {
      Order<HardEvent::V_MTE2>(); // without: pipe-race
      DataCopy(a[!odd * TILE], Own(x, tiles)[(i + 1) * TILE], TILE);
      SetFlag<HardEvent::MTE2_V>(!odd);
    }
    WaitFlag<HardEvent::MTE2_V>(odd);
    Add(sum, sum, a[odd * TILE], TILE);
  }
  Order<HardEvent::V_MTE3>();
  DataCopy(Own(y), sum, TILE);
}
// -----
// Three buffers, tiles dealt out to the cores in turn, and a short last tile.
KERNEL dealt_out(GM_ADDR x, GM_ADDR y, uint32_t length) {
  TPipe pipe;
  auto a = Local(pipe, 3);
  for (int id = 0; id < 3; ++id)
    SetFlag<HardEvent::MTE3_MTE2>(id);
  uint32_t stage = 0;
  for (uint32_t at = GetBlockIdx() * TILE; at < length; at += GetBlockNum() * TILE) { // with GetBlockNum() * TILE => TILE: core-race
    uint32_t count = length - at < TILE ? length - at : TILE;
    WaitFlag<HardEvent::MTE3_MTE2>(stage);
    DataCopy(a[stage * TILE], Global(x, at), count); // with stage * TILE => stage % 2 * TILE: pipe-race
    Order<HardEvent::MTE2_MTE3>();
    DataCopy(Global(y, at), a[stage * TILE], count);
    SetFlag<HardEvent::MTE3_MTE2>(stage);
    stage = (stage + 1) % 3;
  }
  for (int id = 0; id < 3; ++id)
    WaitFlag<HardEvent::MTE3_MTE2>(id);
}
// -----
KERNEL early_exit(GM_ADDR x, GM_ADDR y, int32_t tiles) {
  TPipe pipe;
  auto a = Local(pipe);
  SetFlag<HardEvent::V_MTE2>(0);
  for (int32_t i = 0; i < tiles; ++i) {
    WaitFlag<HardEvent::V_MTE2>(0);
    DataCopy(a, Own(x, tiles)[i * TILE], TILE);
    Order<HardEvent::MTE2_S>();
    float first = a.GetValue(0); // with ; => ; if (first == 0) continue;: sync-deadlock
    Muls(a, a, first, TILE);
    SetFlag<HardEvent::V_MTE2>(0);
    if (first < 0) break; // with break => return: flag-unpaired
  }
  WaitFlag<HardEvent::V_MTE2>(0);
}
// -----
// A fetched id stays free, so the next is the same.
KERNEL event_ids(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe);
  TEventID first = pipe.AllocEventID<HardEvent::MTE2_V>(); // with Alloc => Fetch: flag-unpaired
  event_t second = static_cast<event_t>(GetTPipePtr()->FetchEventID(HardEvent::MTE2_V));
  DataCopy(a, Own(x), TILE);
  SetFlag<HardEvent::MTE2_V>(first);
  DataCopy(b, Own(y), TILE);
  SetFlag<HardEvent::MTE2_V>(second);
  WaitFlag<HardEvent::MTE2_V>(first);
  Abs(a, a, TILE); // with (a, a => (a, b: pipe-race
  WaitFlag<HardEvent::MTE2_V>(second);
  Abs(b, b, TILE);
  pipe.ReleaseEventID<HardEvent::MTE2_V>(first);
}
// -----
// A wait on the scalar unit holds all that follows.
KERNEL wait_holds_its_own_set(GM_ADDR x) {
  SetFlag<HardEvent::V_S>(0); // with SetFlag => WaitFlag: sync-deadlock
  WaitFlag<HardEvent::V_S>(0);
}
// -----
KERNEL cube(GM_ADDR x, GM_ADDR y, int32_t steps) {
  TPipe pipe;
  auto l1 = Local<half, TPosition::A1>(pipe), a = Local<half, TPosition::A2>(pipe),
       b = Local<half, TPosition::B2>(pipe);
  auto c = Local<float, TPosition::CO1>(pipe);
  LoadData2DParams load;
  load.repeatTimes = 1;
  MmadParams shape;
  shape.m = shape.n = shape.k = 16;
  for (int32_t k = 0; k < steps; ++k) {
    DataCopy(l1, Global<half>(x, k * TILE), TILE);
    Order<HardEvent::MTE2_MTE1>(); // without: pipe-race
    LoadData(a, l1, load);
    LoadData(b, l1, load);
    Order<HardEvent::MTE1_MTE2>(); // without: pipe-race
    Order<HardEvent::MTE1_M>();
    shape.cmatrixInitVal = k == 0;
    Mmad(c, a, b, shape);
    Order<HardEvent::M_MTE1>(); // without: pipe-race
  }
  Order<HardEvent::M_FIX>(); // without: pipe-race
  Store(Own(y), c);
}
// -----
// A wait takes the set that follows it, unless it holds that set up.
KERNEL wait_first(GM_ADDR x) {
  TPipe pipe;
  auto a = Local(pipe);
  WaitFlag<HardEvent::MTE2_V>(0);
  DataCopy(a, Own(x), TILE); // with Data => PipeBarrier<PIPE_ALL>(); Data: sync-deadlock // with Data => Order<HardEvent::V_MTE2>(); Data: sync-deadlock // with Data => Local(pipe).SetValue(0, 1.f); Data: unknown
  SetFlag<HardEvent::MTE2_V>(0); // with SetFlag<HardEvent::MTE2_V> => (void): sync-deadlock // with ; => ; DataCopy(a[8], Own(x), 8);: pipe-race
  Abs(a, a, TILE);
}
// -----
// A table that is too large to follow does not hold just any value.
KERNEL table_of_ids(int32_t tiles) {
  int32_t ids[100];
  for (int32_t i = 0; i < 100; ++i)
    ids[i] = 7;
  SetFlag<HardEvent::V_MTE2>(7);
  WaitFlag<HardEvent::V_MTE2>(ids[tiles]); // as it is: unknown
}
// -----
KERNEL id_in_memory() {
  TPipe pipe;
  auto ids = Local<int32_t>(pipe);
  ids.SetValue(0, 7);
  SetFlag<HardEvent::V_MTE2>(7);
  WaitFlag<HardEvent::V_MTE2>(ids.GetValue(0)); // as it is: unknown
}
