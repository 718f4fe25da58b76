// Both verifiers' verdicts on nvcc's own code, at the lines of the source.
// REQUIRES: nvcc
// RUN: %S/../../Sync/Inputs/check-verdicts.py %s --kopt-nvcc-code=all -arch=sm_90

#include <cuda_runtime.h>

#define TWINS(name, ...) template <bool correct> __global__ void name(__VA_ARGS__)

TWINS(reverse, float *data) {
  __shared__ float tile[256];
  tile[threadIdx.x] = data[threadIdx.x]; // fault: shared-race
  if (correct)
    __syncthreads();
  data[threadIdx.x] = tile[255 - threadIdx.x]; // fault: shared-race
}

struct Pair {
  int offset;
  float *data;
};

__device__ __noinline__ Pair advance(Pair pair, int by) { return {pair.offset + by, pair.data}; }

// A struct goes into the kernel, into a function, and comes back.
TWINS(throughCall, Pair pair) {
  Pair own = advance(pair, correct ? threadIdx.x : threadIdx.x / 2);
  own.data[own.offset] = threadIdx.x; // unproved
}

// Both divisions have become multiplications.
TWINS(digits, float *data) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i % 7 * 1000 + (correct ? i / 7 : i / 14)] = i; // fault: global-race
}

// A 64-bit division has a branch to a 32-bit one.
__global__ void wideDigits(float *data, size_t width) {
  size_t i = blockIdx.x * size_t{256} + threadIdx.x;
  data[i / width * width + i % width] = i;
}

TWINS(divergent, int *data) {
  if (correct ? blockIdx.x < 2 : threadIdx.x < 40)
    data[threadIdx.x + 256 * blockIdx.x] = __syncthreads_count(threadIdx.x > 3); // unproved
  __syncthreads();
}

// nvcc loads `value` in every thread, and selects.
TWINS(speculated, int *data) {
  __shared__ int value;
  int sum = threadIdx.x;
  if (threadIdx.x == 3 && data[256])
    value = data[257]; // fault: shared-race
  asm volatile("" ::: "memory");
  if (threadIdx.x == (correct ? 3 : 4))
    sum = value; // fault: shared-race
  data[threadIdx.x] = sum;
}

// nvcc loads all four members.
TWINS(widened, float4 *data) {
  float4 own = data[threadIdx.x];
  data[256 + threadIdx.x].x = own.x + own.y + (correct ? own.z : own.w); // unproved
  data[threadIdx.x ^ 1].w = 1;
}

template <bool correct> void run(float *data, int *numbers) {
  reverse<correct><<<1, 256>>>(data);
  throughCall<correct><<<1, 64>>>({0, data});
  digits<correct><<<4, 256>>>(data);
  widened<correct><<<1, 256>>>((float4 *)data);
  divergent<correct><<<4, 256>>>(numbers);
  speculated<correct><<<1, 256>>>(numbers);
}

void runAll(float *data, int *numbers, size_t width) {
  run<true>(data, numbers);
  run<false>(data, numbers);
  wideDigits<<<64, 256>>>(data, width);
}
