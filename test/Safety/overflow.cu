// Indices that overflow, and arithmetic that is meant to wrap.
// REQUIRES: cuda
// RUN: %S/../Sync/Inputs/check-verdicts.py %s --kopt-checks=safety --kopt-arch=sm_90

#include <cuda_runtime.h>

__global__ void signedProduct(char *data, int pitch) {
  data[int(blockIdx.x) * pitch] = 0; // fault: index-overflow
}
__global__ void unsignedProduct(char *data, unsigned pitch) {
  data[blockIdx.x * pitch] = 0; // fault: index-overflow
}
__global__ void wideProduct(char *data, int pitch) { data[size_t(blockIdx.x) * pitch] = 0; }

__global__ void strideStep(char *data, int n) {
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) // fault: index-overflow
    data[i] = 0;
}
__global__ void wideStep(char *data, int n) {
  for (long i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256)
    data[i] = 0;
}

__global__ void narrowed(char *data) {
  unsigned short i = blockIdx.x * 256 + threadIdx.x; // fault: index-overflow
  data[i] = 0;
}

__global__ void hashed(char *data) { data[(threadIdx.x * 2654435761u) >> 24] = 0; }
__global__ void rangeTest(char *data) {
  if (unsigned(int(threadIdx.x) - 8) < 16)
    data[threadIdx.x - 8] = 0;
}
__global__ void ring(char *data, unsigned head) { data[(head + threadIdx.x) & 255] = 0; }

// Cuts on such a step once took the solver minutes.
__global__ void hugeStep(char *data, unsigned n, int gap) {
  for (unsigned i = threadIdx.x * gap; i < n; i += blockDim.x * gap)
    data[i] = 0; // unproved
}

__global__ void openRows(short *image) {
  image[int(blockIdx.x) * 4096 + 4095] = 0; // possible: from 2^31 elements, 4.3 GB
}

void run(short *image, int rows, unsigned head) {
  char *data;
  cudaMalloc(&data, size_t(80000) * 65536);
  signedProduct<<<40000, 1>>>(data, 65536);
  unsignedProduct<<<80000, 1>>>(data, 65536);
  wideProduct<<<80000, 1>>>(data, 65536);
  strideStep<<<65535, 256>>>(data, 2147483600);
  wideStep<<<65535, 256>>>(data, 2147483600);
  narrowed<<<300, 256>>>(data);
  hashed<<<1, 256>>>(data);
  rangeTest<<<1, 32>>>(data);
  ring<<<1, 32>>>(data, head);
  hugeStep<<<1, 8>>>(data, 3221225551, 134217718);
  openRows<<<rows, 1>>>(image);
}
