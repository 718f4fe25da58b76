// Whole kernels, in the forms that their authors give them.
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=8
#include "common.h"
// -----
// The tiling is copied from global memory, and the last tile is short.
struct Tiling { uint32_t total, perCore, tile; };
__aicore__ inline void CopyTiling(Tiling *t, GM_ADDR gm) {
  uint32_t *p = reinterpret_cast<uint32_t *>(t);
  auto s = reinterpret_cast<__gm__ uint32_t *>(gm);
  for (uint32_t i = 0; i < sizeof(Tiling) / sizeof(uint32_t); i++, p++) *p = *(s + i);
}
KERNEL tail(GM_ADDR x, GM_ADDR y, GM_ADDR tiling) {
  Tiling t; CopyTiling(&t, tiling);
  uint32_t start = GetBlockIdx() * t.perCore;
  if (start >= t.total) return;
  uint32_t len = t.total - start < t.perCore ? t.total - start : t.perCore;
  TPipe pipe;
  TQue<TPosition::VECIN, 2> in; TQue<TPosition::VECOUT, 2> out;
  pipe.InitBuffer(in, 2, t.tile * 4); pipe.InitBuffer(out, 2, t.tile * 4);
  for (uint32_t at = 0; at < len; at += t.tile) {
    uint32_t n = len - at < t.tile ? len - at : t.tile;
    DataCopyExtParams p{1, n * 4, 0, 0, 0};
    auto a = in.AllocTensor<float>();
    DataCopyPad(a, Global(x, start + at), p, {false, 0, 0, 0});
    in.EnQue(a); a = in.DeQue<float>(); // without: pipe-race
    auto b = out.AllocTensor<float>();
    Abs(b, a, n);
    out.EnQue(b); b = out.DeQue<float>(); // without: pipe-race
    in.FreeTensor(a);
    DataCopyPad(Global(y, start + at), b, p);
    out.FreeTensor(b);
  }
}
// -----
// The halves have a size that only a run knows.
KERNEL runtime_halves(GM_ADDR x, GM_ADDR y, int32_t tiles, int32_t len) {
  TPipe pipe;
  TBuf<TPosition::VECCALC> buf;
  pipe.InitBuffer(buf, 2 * len * sizeof(float));
  SetFlag<HardEvent::MTE3_MTE2>(0); SetFlag<HardEvent::MTE3_MTE2>(1);
  for (int32_t i = 0; i < tiles; ++i) {
    auto a = buf.Get<float>()[(i & 1) * len]; // with (i & 1) * len => 0: pipe-race
    WaitFlag<HardEvent::MTE3_MTE2>(i & 1);
    DataCopy(a, Global(x, (GetBlockIdx() * tiles + i) * len), len);
    Order<HardEvent::MTE2_V>(); // without: pipe-race
    Abs(a, a, len);
    Order<HardEvent::V_MTE3>();
    DataCopy(Global(y, (GetBlockIdx() * tiles + i) * len), a, len);
    SetFlag<HardEvent::MTE3_MTE2>(i & 1);
  }
  WaitFlag<HardEvent::MTE3_MTE2>(0); WaitFlag<HardEvent::MTE3_MTE2>(1);
}
// -----
KERNEL spill(GM_ADDR x, GM_ADDR work, int32_t tiles) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe);
  for (int32_t i = 0; i < tiles; ++i)
    DataCopy(Own(work, tiles)[i * TILE], a, TILE);
  Order<HardEvent::MTE3_MTE2>(); // without: pipe-race
  for (int32_t i = tiles - 1; i >= 0; --i) {
    DataCopy(b, Own(work, tiles)[i * TILE], TILE);
    Order<HardEvent::MTE2_V>();
    Abs(b, b, TILE);
    Order<HardEvent::V_MTE2>(); // without: pipe-race
  }
}
// -----
KERNEL l0_pingpong(GM_ADDR x, GM_ADDR w, GM_ADDR y, int32_t tiles, int32_t steps) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
  TPipe pipe;
  auto l1 = Local<half, TPosition::A1>(pipe, 4), a = Local<half, TPosition::A2>(pipe, 2), b = Local<half, TPosition::B2>(pipe, 2);
  auto c = Local<float, TPosition::CO1>(pipe);
  LoadData2DParams load(0, 1, 1, 0, 0, false, 0);
  SetFlag<HardEvent::MTE1_MTE2>(0);
  SetFlag<HardEvent::MTE1_MTE2>(1);
  SetFlag<HardEvent::M_MTE1>(0);
  SetFlag<HardEvent::M_MTE1>(1);
  SetFlag<HardEvent::FIX_M>(0);
  for (int32_t t = 0; t < tiles; ++t) {
    WaitFlag<HardEvent::FIX_M>(0);
    for (int32_t k = 0; k < steps; ++k) {
      int s = k % 2;
      WaitFlag<HardEvent::MTE1_MTE2>(s);
      DataCopy(l1[2 * s * TILE], Global<half>(x, k * TILE), TILE);
      DataCopy(l1[(2 * s + 1) * TILE], Global<half>(w, k * TILE), TILE);
      Order<HardEvent::MTE2_MTE1>();
      WaitFlag<HardEvent::M_MTE1>(s);
      LoadData(a[s * TILE], l1[2 * s * TILE], load);
      LoadData(b[s * TILE], l1[(2 * s + 1) * TILE], load); // with b[s * TILE] => b: pipe-race
      SetFlag<HardEvent::MTE1_MTE2>(s);
      Order<HardEvent::MTE1_M>();
      Mmad(c, a[s * TILE], b[s * TILE], MmadParams(16, 16, 16, 0, false, k == 0));
      SetFlag<HardEvent::M_MTE1>(s);
    }
    Order<HardEvent::M_FIX>();
    Fixpipe<float, float, CFG_ROW_MAJOR>(Own(y, tiles)[t * TILE], c, FixpipeParamsV220(16, 16, 16, 16, false));
    SetFlag<HardEvent::FIX_M>(0);
  }
  WaitFlag<HardEvent::MTE1_MTE2>(0);
  WaitFlag<HardEvent::MTE1_MTE2>(1);
  WaitFlag<HardEvent::M_MTE1>(0);
  WaitFlag<HardEvent::M_MTE1>(1);
  WaitFlag<HardEvent::FIX_M>(0);
}
// -----
// Each core reads its own tile count.
KERNEL scalar_count(GM_ADDR x, GM_ADDR counts) {
  TPipe pipe;
  auto a = Local(pipe);
  int32_t n = Global<int32_t>(counts).GetValue(GetBlockIdx());
  for (int32_t i = 0; i < n; ++i) {
    DataCopy(a, Own(x, 64)[i * TILE], TILE);
    Order<HardEvent::MTE2_V>();
    Abs(a, a, TILE);
    Order<HardEvent::V_MTE2>(); // without: pipe-race
  }
}
// -----
KERNEL gather_rows(GM_ADDR x, GM_ADDR idx, GM_ADDR y, int32_t rows) {
  TPipe pipe;
  auto a = Local(pipe);
  for (int32_t i = GetBlockIdx(); i < rows; i += GetBlockNum()) {
    int32_t r = Global<int32_t>(idx).GetValue(i);
    DataCopy(a, Global(x, r * TILE), TILE);
    Order<HardEvent::MTE2_MTE3>(); // without: pipe-race
    DataCopy(Global(y, i * TILE), a, TILE);
    Order<HardEvent::MTE3_MTE2>(); // without: pipe-race
  }
}
// -----
KERNEL softmax(GM_ADDR x, GM_ADDR y, int32_t rows, int32_t cols) {
  TPipe pipe;
  TBuf<TPosition::VECCALC> b1, b2, b3;
  pipe.InitBuffer(b1, cols * 4); pipe.InitBuffer(b2, cols * 4); pipe.InitBuffer(b3, 32);
  auto a = b1.Get<float>(), w = b2.Get<float>(), m = b3.Get<float>();
  int32_t per = (rows + GetBlockNum() - 1) / GetBlockNum();
  for (int32_t r = GetBlockIdx() * per; r < rows && r < (GetBlockIdx() + 1) * per; ++r) {
    DataCopy(a, Global(x, r * cols), cols);
    Order<HardEvent::MTE2_V>();
    ReduceMax(m, a, w, cols);
    Adds(a, a, -m.GetValue(0), cols);
    Exp(a, a, cols);
    Order<HardEvent::V_MTE3>(); // without: pipe-race
    DataCopy(Global(y, r * cols), a, cols);
    Order<HardEvent::MTE3_MTE2>(); // without: pipe-race
  }
}
// -----
KERNEL strided(GM_ADDR x, GM_ADDR y, int32_t rows) {
  TPipe pipe;
  auto a = Local(pipe);
  uint16_t gap = (GetBlockNum() - 1) * 2;
  for (int32_t r = 0; r < rows; r += 16) {
    DataCopy(a, Global(x, r * GetBlockNum() * 16 + GetBlockIdx() * 16), {16, 2, gap, 0});
    Order<HardEvent::MTE2_MTE3>();
    DataCopy(Global(y, r * GetBlockNum() * 16 + GetBlockIdx() * 16), a, {16, 2, 0, gap}); // with 0, gap => 0, 0: core-race
    Order<HardEvent::MTE3_MTE2>();
  }
}
// -----
KERNEL scalar_write_gm(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe), w = Local(pipe);
  DataCopy(a, Own(x), TILE);
  Order<HardEvent::MTE2_V>(); // without: pipe-race
  ReduceSum(a, a, w, TILE);
  Global(y).SetValue(GetBlockIdx() * 16, a.GetValue(0)); // with GetBlockIdx() * 16 => 0: core-race
}
// -----
KERNEL tree(GM_ADDR work) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe);
  int32_t core = GetBlockIdx();
  DataCopy(Own(work), a, TILE);
  for (int32_t step = 1; step < GetBlockNum(); step *= 2) {
    SyncAll(); // without: core-race
    if (core % (2 * step) == 0 && core + step < GetBlockNum()) {
      DataCopy(b, Global(work, (core + step) * TILE), TILE);
      Order<HardEvent::MTE2_V>();
      Add(a, a, b, TILE);
      Order<HardEvent::V_MTE3>();
      DataCopy(Own(work), a, TILE);
    }
  }
}
// -----
KERNEL jacobi(GM_ADDR work, int32_t steps) {
  TPipe pipe;
  auto a = Local(pipe), b = Local(pipe);
  int32_t core = GetBlockIdx(), n = GetBlockNum();
  for (int32_t s = 0; s < steps; ++s) {
    int32_t from = s % 2 * n * TILE, to = (s + 1) % 2 * n * TILE; // with (s + 1) => s: core-race
    DataCopy(a, Global(work, from + core * TILE), TILE);
    DataCopy(b, Global(work, from + (core + 1) % n * TILE), TILE);
    Order<HardEvent::MTE2_V>();
    Add(a, a, b, TILE);
    Order<HardEvent::V_MTE3>();
    DataCopy(Global(work, to + core * TILE), a, TILE);
    SyncAll(); // without: core-race
  }
}
// -----
// The other core's flag also orders the reuse of this one's UB.
KERNEL cv_tiles(GM_ADDR work, GM_ADDR y, int32_t tiles) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  if ASCEND_IS_AIC {
    auto c = Local<float, TPosition::CO1>(pipe);
    for (int32_t i = 0; i < tiles; ++i) {
      if (i > 0) CrossCoreWaitFlag(1);
      Store(Own(work), c);
      CrossCoreSetFlag<2, PIPE_FIX>(0);
    }
    if (tiles > 0) CrossCoreWaitFlag(1); // without: flag-unpaired // with if (tiles > 0) => : sync-deadlock
  }
  if ASCEND_IS_AIV {
    auto a = Local(pipe);
    for (int32_t i = 0; i < tiles; ++i) {
      CrossCoreWaitFlag(0);
      DataCopy(a, Global(work, GetBlockIdx() * TILE / 2), TILE / 2);
      Order<HardEvent::MTE2_MTE3>();
      DataCopy(Own(y, tiles)[i * TILE], a, TILE / 2);
      CrossCoreSetFlag<2, PIPE_MTE3>(1); // with MTE3 => V: core-race // with MTE3 => MTE2: pipe-race
    }
  }
}
// -----
KERNEL core_type(GM_ADDR work) {
  TPipe pipe;
  if constexpr (g_coreType == AIC) {
    Store(Own(work), Local<float, TPosition::CO1>(pipe));
    CrossCoreSetFlag<2, PIPE_FIX>(0); // with FIX => M: core-race
  }
  if constexpr (g_coreType == AscendC::AIV) {
    CrossCoreWaitFlag(0);
    DataCopy(Local(pipe), Global(work, GetBlockIdx() / 2 * TILE), TILE);
  }
}
// -----
// Another core's scalar write passes through a cache.
KERNEL scalar_handover(GM_ADDR work) {
  if (GetBlockIdx() == 0)
    Global(work).SetValue(0, 1.f);
  SyncAll();
  TPipe pipe;
  DataCopy(Local(pipe), Global(work), TILE); // as it is: unknown
}
// -----
// The object also has an array that a run indexes, so SROA alone cannot promote its tensor.
struct WithCorners {
  LocalTensor<float> tile;
  float corners[24];
};
KERNEL member_array(GM_ADDR x, int32_t count) {
  TPipe pipe;
  WithCorners work;
  work.tile = Local(pipe);
  for (int32_t i = 0; i < count; ++i)
    work.corners[i] = i;
  DataCopy(work.tile, Own(x), TILE);
  Order<HardEvent::MTE2_V>(); // without: pipe-race
  Muls(work.tile, work.tile, work.corners[count / 2], TILE);
}
// -----
KERNEL undocumented_queue(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue; // with VECOUT => VECCALC: unknown
  pipe.InitBuffer(queue, 1, TILE * sizeof(float));
  auto a = queue.AllocTensor<float>();
  DataCopy(a, Own(x), TILE);
  queue.EnQue(a);
  a = queue.DeQue<float>();
  DataCopy(Own(y), a, TILE);
  queue.FreeTensor(a);
}
