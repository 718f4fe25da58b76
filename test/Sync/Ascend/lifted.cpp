// The IR of a file gives the verdicts of its source, directly and as the pipe dialect.
// RUN: %exits 1 %ascend --kopt-arch=ascend950 --kopt-cores=2 %s --kopt-emit-ir=%t.ll 2>/dev/null | FileCheck %s
// RUN: %exits 1 kernel-opt %t.ll --verify-sync --cores=2 2>/dev/null | FileCheck %s
// RUN: kernel-opt %t.ll -o %t.mlir && not grep 'llvm.call @kopt' %t.mlir
// RUN: %exits 1 kernel-opt %t.mlir --verify-sync --cores=2 2>/dev/null | FileCheck %s
#include "common.h"

// CHECK-LABEL: queued (ascend950)
// CHECK: sync proved
KERNEL queued(GM_ADDR x, int32_t tiles) {
  TPipe pipe;
  TQue<TPosition::VECIN, 2> queue;
  pipe.InitBuffer(queue, 2, TILE * sizeof(float));
  for (int32_t i = 0; i < tiles; ++i) {
    auto a = queue.AllocTensor<float>();
    DataCopy(a, Own(x), TILE);
    queue.EnQue(a);
    a = queue.DeQue<float>();
    Abs(a, a, TILE);
    queue.FreeTensor(a);
  }
}

// CHECK-LABEL: mixed (ascend950)
// CHECK: sync proved
KERNEL mixed(GM_ADDR work) {
  TPipe pipe;
  if ASCEND_IS_AIC
    Store(Own(work), Local<float, TPosition::CO1>(pipe));
  SyncAll<false>();
  if ASCEND_IS_AIV
    DataCopy(Local(pipe), Global(work), TILE);
}

// CHECK-LABEL: not_inline (ascend950)
// CHECK: sync fault
__aicore__ void Square(LocalTensor<float> a) { Mul(a, a, a, TILE); }
KERNEL not_inline() {
  TPipe pipe;
  auto a = Local(pipe);
  Abs(a, a, TILE);
  Square(a);
}

// CHECK-LABEL: raw_load (ascend950)
// CHECK: sync fault
KERNEL raw_load(GM_ADDR x) {
  TPipe pipe;
  auto a = Local(pipe);
  DataCopy(a, Own(x), TILE);
  Duplicate(Local(pipe), *(__ubuf__ float *)a.GetPhyAddr(), TILE);
}
