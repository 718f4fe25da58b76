// --stats tells a proof check that ran to its end from one that its budget cut short.
// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-checks=sync --kopt-register-source=estimate --kopt-arch=sm_80 \
// RUN:   --kopt-block=64 --kopt-grid=1 --kopt-check-proofs --kopt-stats %s | FileCheck %s

__device__ void exchange(float *data, int rounds) {
  __shared__ float tile[64];
  for (int round = 0; round < rounds; ++round) {
    tile[threadIdx.x] = round;
    __syncthreads();
    data[threadIdx.x] += tile[63 - threadIdx.x];
    __syncthreads();
  }
}

// CHECK-LABEL: brief (sm_80)
// CHECK: proof check: {{[0-9,]+}} steps; launches checked 1
__global__ void brief(float *data) { exchange(data, 2); }

// CHECK-LABEL: lengthy (sm_80)
// CHECK: proof check: {{[0-9,]+}} steps; launches checked only in part 1
__global__ void lengthy(float *data) { exchange(data, 1000000); }
