// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-arch=sm_80 --kopt-register-source=estimate %s | FileCheck %s
// RUN: %exits 1 kernel-cc --kopt-only --kopt-arch=sm_80 --kopt-max-local=0 --kopt-kernel='indexed' %s 2>&1 | FileCheck %s --check-prefix=BUDGET

template <int N> __device__ __forceinline__ void accumulate(const float *in, float *out, int n) {
  float sums[N] = {};
  for (int i = 0; i < n; ++i)
#pragma unroll
    for (int j = 0; j < N; ++j)
      sums[j] = sums[j] * in[i] + j;
#pragma unroll
  for (int j = 0; j < N; ++j)
    out[j * blockDim.x + threadIdx.x] = sums[j];
}

// CHECK-LABEL: roomy  (sm_80)
// CHECK: registers {{[6-9][0-9]}} per thread (estimate
// CHECK-NEXT: peak at line {{[0-9]+}}: sums (64)
// CHECK-NOT: spilled
__global__ void roomy(const float *in, float *out, int n) { accumulate<64>(in, out, n); }

// CHECK-LABEL: bounded  (sm_80)
// CHECK: registers 32 per thread (estimate, {{.*}}capped at 32)
// CHECK: local {{[0-9]+}} B per thread; {{1[0-9][0-9]}} B spilled
__global__ void __launch_bounds__(1024, 2) bounded(const float *in, float *out, int n) { accumulate<64>(in, out, n); }

// CHECK-LABEL: indexed  (sm_80)
// CHECK: local 256 B per thread
// CHECK-NEXT: table (256 B) is indexed by 'pick' at line [[@LINE+7]]
// BUDGET: error: 'indexed' takes 256 B of local memory, over the budget of 0 B
// BUDGET: pressure.cu:[[@LINE+5]]:{{.*}} note: table is indexed by 'pick'
__global__ void indexed(const float *in, float *out, int pick) {
  float table[64];
  for (int i = 0; i < 64; ++i)
    table[i] = in[i];
  out[threadIdx.x] = table[pick];
}

// CHECK-LABEL: constantIndex  (sm_80)
// CHECK-NOT: local
__global__ void constantIndex(const float *in, float *out) {
  float table[64];
#pragma unroll
  for (int i = 0; i < 64; ++i)
    table[i] = in[i] * i;
  out[threadIdx.x] = table[7];
}
