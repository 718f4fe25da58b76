// With ASCENDC_CUBE_ONLY, the cube core makes Matmul's calls and goes on after them.
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=2
#include "common.h"
#define ASCENDC_CUBE_ONLY
#include "lib/matmul_intf.h"
using Matrix = MatmulType<TPosition::GM, CubeFormat::ND, float>;
constexpr TCubeTiling shape{2, 16, 16, 16, 16, 16, 16, 16, 16, 16, 16};
// -----
KERNEL then_vectors(GM_ADDR x, GM_ADDR y) {
  TPipe pipe;
  Matmul<Matrix, Matrix, Matrix> mm;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &shape);
  mm.SetTensorA(Global(x));
  mm.SetTensorB(Global(x));
  mm.IterateAll(Own(y));
  SyncAll<false>(); // without: core-race
  if ASCEND_IS_AIV
    DataCopy(Local(pipe), Global(y), TILE);
}
