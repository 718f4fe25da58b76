// What depends on the sizes that the host code gives.
// REQUIRES: cuda
// RUN: %S/../Sync/Inputs/check-verdicts.py %s --kopt-checks=safety --kopt-arch=sm_90

#include <cuda_runtime.h>

#define GID int(blockIdx.x * blockDim.x + threadIdx.x)

__global__ void pastTheEnd(float *data, int n) {
  if (GID <= n)
    data[GID] = 0; // fault: out-of-bounds
}
__global__ void toTheEnd(float *data, int n) {
  if (GID < n)
    data[GID] = 0;
}
__global__ void unguarded(float *data) {
  data[GID] = 0; // possible: possible-out-of-bounds
}
__global__ void tooLittleShared() {
  extern __shared__ float part[];
  part[threadIdx.x] = 0; // fault: out-of-bounds
}
__global__ void enoughShared() {
  extern __shared__ float part[];
  part[threadIdx.x] = 0;
}
__global__ void oddView(float2 *view) {
  view[threadIdx.x] = {}; // fault: misaligned-access
}
__global__ void evenView(float2 *view) { view[threadIdx.x] = {}; }

void runFixed() {
  float *data;
  cudaMalloc(&data, 1000 * sizeof(float));
  pastTheEnd<<<4, 256>>>(data, 1000);
  toTheEnd<<<4, 256>>>(data, 1000);
  tooLittleShared<<<1, 64, 64>>>();
  enoughShared<<<1, 64, 64 * sizeof(float)>>>();
  oddView<<<1, 32>>>(reinterpret_cast<float2 *>(data + 1));
  evenView<<<1, 32>>>(reinterpret_cast<float2 *>(data + 2));
}

void runOpen(int n) {
  float *data;
  cudaMalloc(&data, n * sizeof(float));
  unguarded<<<(n + 255) / 256, 256>>>(data);
}
