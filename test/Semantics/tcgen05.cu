// Blackwell's tensor memory is not modelled, so a kernel that uses it is never proved.
// REQUIRES: cuda
// RUN: %exits 0 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_100a \
// RUN:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/../Sync/Inputs %s > %t.json
// RUN: jq -r -f %S/../Sync/Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
#include "ptx.h"

struct TensorMemory;

// CHECK-DAG: allocation<Correct>: proved
// CHECK-DAG: allocation<TensorMemory>: unknown
template <class Variant>
__global__ void allocation(const float *in, float *out, int n) {
  __shared__ unsigned address;
  if (IS(TensorMemory))
    PTX("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 32;", "r"(shared(&address)));
  __syncthreads();
  out[threadIdx.x] = address;
}
void launchAllocation(const float *in, float *out, int n) {
  allocation<Correct><<<1, 32>>>(in, out, n);
  allocation<TensorMemory><<<1, 32>>>(in, out, n);
}

// The arrival that tcgen05.commit makes is not reported as missing.
// CHECK-DAG: committing<Correct>: proved
// CHECK-DAG: committing<TensorMemory>: unknown
template <class Variant>
__global__ void committing(const float *in, float *out, int n) {
  __shared__ Barrier done;
  setUp(&done, 1);
  if (threadIdx.x == 0) {
    if (IS(TensorMemory))
      PTX("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];",
          "r"(shared(&done)));
    else
      arrive(&done);
  }
  waitForParity(&done, 0);
}
void launchCommitting(const float *in, float *out, int n) {
  committing<Correct><<<1, 32>>>(in, out, n);
  committing<TensorMemory><<<1, 32>>>(in, out, n);
}
