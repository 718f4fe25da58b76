// The alignment that each kind of access needs.
// REQUIRES: cuda
// RUN: %S/../Sync/Inputs/check-verdicts.py %s --kopt-checks=safety --kopt-arch=sm_90 --kopt-block=32 --kopt-grid=1

#include "../Sync/Inputs/twins.h"

TWINS(paddedRow, float4 *out) {
  __shared__ __align__(16) float tile[32][Fixed ? 36 : 33];
  *reinterpret_cast<float4 *>(&tile[TID][0]) = out[TID]; // fault: misaligned-access
}

TWINS(packed, double *out) {
  __shared__ __align__(16) char bytes[512];
  auto *values = reinterpret_cast<double *>(bytes + (Fixed ? 8 : 4));
  values[TID] = 1; // fault: misaligned-access
}

TWINS(asyncCopy, const float4 *in) {
  __shared__ __align__(16) float tile[256];
  unsigned to = __cvta_generic_to_shared(tile + TID * (Fixed ? 4 : 6));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(in + TID)); // fault: misaligned-access
  asm volatile("cp.async.wait_all;");
}

TWINS(matrixRows, unsigned *out) {
  __shared__ __align__(16) short tile[32 * 24];
  for (int i = TID; i < 32 * 24; i += 32)
    tile[i] = 0;
  __syncwarp();
  unsigned row = __cvta_generic_to_shared(tile + TID * (Fixed ? 24 : 20)), value;
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(value) : "r"(row)); // fault: misaligned-access
  out[TID] = value;
}
