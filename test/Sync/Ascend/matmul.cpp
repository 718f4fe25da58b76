// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=2
// RUN: %ascend --kopt-arch=ascend910b --kopt-cores=2 %s 2>&1 | FileCheck %s --implicit-check-not=flag-clash
#include "common.h"
#include "lib/matmul_intf.h"
using namespace matmul;
using In = MatmulType<TPosition::GM, CubeFormat::ND, half>;
using Out = MatmulType<TPosition::GM, CubeFormat::ND, float>;
constexpr TCubeTiling shape{2, 16, 16, 16, 16, 16, 16, 16, 16, 16, 16};
// -----
KERNEL synchronous(GM_ADDR w, GM_ADDR y, GM_ADDR work) {
  TPipe pipe;
  Matmul<In, In, Out> mm;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &shape);
  auto left = Global<half>(work, GetBlockIdx() * TILE);
  DataCopy(left, Local<half>(pipe), TILE);
  Order<HardEvent::MTE3_S>(); // without: pipe-race
  mm.SetTensorA(left);
  mm.SetTensorB(Global<half>(w));
  mm.IterateAll(Own(y)); // with Own => Global: core-race // here
  mm.End();
  DataCopy(Local(pipe), Own(y), TILE);
}
// -----
// Its work is on another core, so no drain of this one waits for it.
KERNEL asynchronous(GM_ADDR x, GM_ADDR w, GM_ADDR y) {
  TPipe pipe;
  Matmul<In, In, Out> mm;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &shape);
  mm.SetTensorA(Global<half>(x));
  mm.SetTensorB(Global<half>(w));
  mm.IterateAll<false>(Own(y), 0, false, true);
  mm.WaitIterateAll(); // without: pipe-race // with mm.WaitIterateAll => PipeBarrier<PIPE_ALL>: pipe-race // with mm.WaitIterateAll => DataSyncBarrier<MemDsbT::DDR>: pipe-race
  DataCopy(Local(pipe), Own(y), TILE); // here
}
// -----
KERNEL into_a_queue(GM_ADDR x, GM_ADDR w, GM_ADDR y, int32_t tiles) {
  TPipe pipe;
  Matmul<In, In, MatmulType<TPosition::VECIN, CubeFormat::ND, float>> mm;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &shape);
  TQue<TPosition::VECOUT, 1> out;
  pipe.InitBuffer(out, 1, TILE * sizeof(float));
  for (int32_t i = 0; i < tiles; ++i) {
    mm.SetTensorA(Global<half>(x, i * TILE));
    mm.SetTensorB(Global<half>(w));
    while (mm.Iterate()) {
      auto c = out.AllocTensor<float>();
      mm.GetTensorC(c, 0, true);
      Relu(c, c, TILE);
      out.EnQue(c); c = out.DeQue<float>(); // without: pipe-race
      DataCopy(Own(y, tiles)[i * TILE], c, TILE);
      out.FreeTensor(c);
    }
    mm.End();
  }
}
// -----
// The shape comes from the host.
KERNEL host_tiling(GM_ADDR x, GM_ADDR w, GM_ADDR y, TCubeTiling tiling) {
  TPipe pipe;
  Matmul<In, In, Out> mm;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
  auto c = Global(y, GetBlockIdx() * tiling.singleCoreM * tiling.N);
  mm.SetTensorA(Global<half>(x, GetBlockIdx() * tiling.singleCoreM * tiling.Ka));
  mm.SetTensorB(Global<half>(w));
  mm.IterateAll(c); // with All => All<false>: pipe-race
  DataCopy(Local(pipe), c, tiling.N);
}
// -----
KERNEL own_flags(GM_ADDR x, GM_ADDR w, GM_ADDR y) {
  TPipe pipe;
  Matmul<In, In, Out> mm;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &shape);
  mm.SetTensorA(Global<half>(x));
  mm.SetTensorB(Global<half>(w));
  mm.IterateAll(Own(y));
  // CHECK: matmul.cpp:[[@LINE+1]]:{{.*}} warning: this id may clash {{.*}} [flag-clash]
  CrossCoreSetFlag<0, PIPE_MTE3>(0); CrossCoreWaitFlag(0); // without: core-race
  DataCopy(Local(pipe), Global(y), TILE);
}
