// A barrier is needed for global accesses that a tensor map or a texture hides,
// and for the warps that skip a wait.
// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_90a --kopt-block=128 --kopt-grid=1 \
// RUN:   --kopt-register-source=estimate -std=c++17 %s 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=redundant-sync --implicit-check-not=sync-unknown
#include "../Inputs/ptx.h"

__global__ void storeThenSignal(const void *map, volatile int *done) {
  __shared__ __align__(128) float tile[128];
  tile[threadIdx.x] = 1;
  proxyFence();
  __syncthreads();
  if (threadIdx.x == 32) { tensorStore(map, 0, tile); commitBulk(); waitForBulk<0>(); }
  __syncthreads();
  if (threadIdx.x == 0) *done = 1;
}

__global__ void storeThenLoad(const void *map) {
  __shared__ __align__(128) float tile[128], other[128];
  __shared__ Barrier full;
  if (threadIdx.x == 0) { tensorStore(map, 0, tile); commitBulk(); waitForBulk<0>(); }
  __syncthreads();
  if (threadIdx.x != 32) return;
  initBarrier(&full, 1);
  arriveExpecting(&full, 512);
  tensorLoad(other, map, 0, &full);
  waitForParity(&full, 0);
}

__global__ void waitThenFetch(volatile int *ready, cudaTextureObject_t texture) {
  __shared__ float tile[128];
  if (threadIdx.x == 0) while (*ready == 0) {}
  __syncthreads();
  tile[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x);
}

__global__ void oneThreadWaits(float *data) {
  if (threadIdx.x == 0) PTX("griddepcontrol.wait;");
  __syncthreads();
  data[threadIdx.x] += 1;
}

__global__ void allThreadsWait(float *data) {
  PTX("griddepcontrol.wait;");
  // CHECK: :[[@LINE+1]]:3: remark: this barrier is not needed in 'allThreadsWait' [redundant-sync]
  __syncthreads();
  data[threadIdx.x] += 1;
}

__global__ void refillOperands(const float *in, float *out) {
  __shared__ __align__(128) float a[512], b[64];
  float sum[4] = {};
  for (int k = 0; k < 4; ++k) {
    if (threadIdx.x < 64) b[threadIdx.x] = in[64 * k + threadIdx.x];
    proxyFence();
    __syncthreads();
    productFence();
    multiply(sum, a, b);
    commitProducts();
    waitForProducts<0>();
    __syncthreads();
  }
  out[threadIdx.x] = sum[0] + sum[1] + sum[2] + sum[3];
}
