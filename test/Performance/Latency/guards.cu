// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-gpu=H100 --kopt-block=128 --kopt-kernel=masked %s | FileCheck %s
// RUN: kernel-cc --kopt-only --kopt-arch=sm_20 --kopt-block=256 --kopt-kernel=rolled %s 2>&1 | FileCheck %s --check-prefix=ROLLED

// RUN: kernel-cc --kopt-only --kopt-gpu=H100 --kopt-block=128 --kopt-kernel=cleared --kopt-assume='n == 10000' %s \
// RUN:   | FileCheck %s --check-prefix=COUNTED

// The 64 trips that clear the table take far less time than the 79 that load.
// COUNTED-NOT: loop at line [[@LINE+4]]
// COUNTED: loop at line [[@LINE+5]]: {{.*}}bound by DRAM
__global__ void cleared(const int *keys, int n) {
  extern __shared__ int table[];
  for (int i = threadIdx.x; i < 8192; i += blockDim.x)
    table[i] = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    atomicAdd(&table[keys[blockIdx.x * n + i]], 1);
}

// The store waits for the load that its predicate comes from.
// CHECK: kernel body: 7{{[0-9][0-9]}} cycles alone
__global__ void masked(const int *mask, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (mask[i])
    out[i] = 0;
}

// The counter and the branch are three of its four instructions.
// ROLLED: latency hidden: needs 1{{[0-9]}} warps
__global__ void rolled(float *data, float scale, int n) {
  float x = data[threadIdx.x];
#pragma unroll 1
  for (int i = 0; i < n; ++i)
    x = x * scale + 1;
  data[threadIdx.x] = x;
}
