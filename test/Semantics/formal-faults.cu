// What PTX forbids by the letter is a remark and an assumption, or with
// `pedantic` a fault.
// REQUIRES: cuda
// DEFINE: %{verify} = kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_90a \
// DEFINE:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/../Sync/Inputs %s
// RUN: %{verify} > %t.json
// RUN: jq -r '.kernels[] | "\(.name): \(.sync.verdict); \(.sync.assumptions | join("; "))"' %t.json \
// RUN:   | FileCheck %s --check-prefix=ASSUMED
// RUN: jq -r '.diagnostics[] | select(.id == "formal-fault") | "\(.kernel): \(.severity)"' %t.json \
// RUN:   | FileCheck %s --check-prefix=REMARK --implicit-check-not=Correct
// RUN: %exits 1 %{verify} --kopt-pedantic > %t.json
// RUN: jq -r -f %S/../Sync/Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
#include "ptx.h"

struct Formal;
struct Repeated;
struct Split;

// CHECK-DAG: copiedOperand<Correct>: proved
// ASSUMED-DAG: copiedOperand<Formal>: proved; {{.*}}sees a finished 'cp.async' with no proxy fence
// REMARK-DAG: copiedOperand<Formal>: remark
template <class Variant>
__global__ void copiedOperand(const float *in, float *out) {
  __shared__ __align__(128) float a[512], b[64];
  float sum[4] = {};
  copy(&a[threadIdx.x], in + threadIdx.x);
  PTX("cp.async.wait_all;");
  if (IS(Correct))
    proxyFence();
  __syncthreads();
  productFence();
  // CHECK-DAG: copiedOperand<Formal>: fault formal-fault at [[#@LINE+1]]
  multiply(sum, a, b);
  commitProducts();
  waitForProducts<0>();
  out[threadIdx.x] = sum[0];
}

// CHECK-DAG: scope<Correct>: proved
// ASSUMED-DAG: scope<Formal>: proved; {{.*}}even at block scope
// REMARK-DAG: scope<Formal>: remark
template <class Variant>
__global__ void __cluster_dims__(2) scope() {
  __shared__ Barrier done;
  setUp(&done, 32);
  clusterSync();
  unsigned other = inBlock(clusterRank() ^ 1, &done);
  if (IS(Correct))
    PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];", "r"(other));
  else
    // CHECK-DAG: scope<Formal>: fault formal-fault at [[#@LINE+1]]
    PTX("mbarrier.arrive.shared::cluster.b64 _, [%0];", "r"(other));
  PTX("{ .reg .pred p;\n"
      "AGAIN: mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%0], 0;\n"
      "@!p bra AGAIN; }",
      "r"(shared(&done)));
}

// CHECK-DAG: registers<Correct>: proved
// ASSUMED-DAG: registers<Split>: proved; {{.*}}at different 'setmaxnreg' instructions
// ASSUMED-DAG: registers<Repeated>: proved; {{.*}}that changes nothing needs no barrier
// REMARK-DAG: registers<Split>: remark
// REMARK-DAG: registers<Repeated>: remark
template <class Variant>
__global__ void __launch_bounds__(128, 4) registers() {
  if (IS(Split) && threadIdx.x >= 64)
    // CHECK-DAG: registers<Split>: fault formal-fault at [[#@LINE+1]]
    PTX("setmaxnreg.dec.sync.aligned.u32 40;");
  else
    PTX("setmaxnreg.dec.sync.aligned.u32 40;");
  if (IS(Repeated))
    // CHECK-DAG: registers<Repeated>: fault formal-fault at [[#@LINE+1]]
    PTX("setmaxnreg.dec.sync.aligned.u32 40;");
}

// CHECK-DAG: inPlace<Correct>: proved
// ASSUMED-DAG: inPlace<Formal>: proved; {{.*}}does not see a write that is ordered after it
// REMARK-DAG: inPlace<Formal>: remark
template <class Variant>
__global__ void inPlace(float *data) {
  // CHECK-DAG: inPlace<Formal>: fault formal-fault at [[#@LINE+1]]
  data[threadIdx.x] = 2 * __ldg(data + threadIdx.x + (IS(Correct) ? 32 : 0));
}

void launch(float *in, float *out) {
  copiedOperand<Correct><<<1, 128>>>(in, out);
  copiedOperand<Formal><<<1, 128>>>(in, out);
  scope<Correct><<<2, 32>>>();
  scope<Formal><<<2, 32>>>();
  registers<Correct><<<1, 128>>>();
  registers<Split><<<1, 128>>>();
  registers<Repeated><<<1, 128>>>();
  inPlace<Correct><<<1, 32>>>(out);
  inPlace<Formal><<<1, 32>>>(out);
}
