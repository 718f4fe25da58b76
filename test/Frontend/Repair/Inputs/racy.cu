// Each kernel lacks a barrier.
#include <library.h>

#define EXCHANGE(tile, data) \
  do { tile[threadIdx.x] = data[threadIdx.x]; data[threadIdx.x] = tile[63 - threadIdx.x]; } while (0)

__global__ void spaces(float *data) {
    __shared__ float tile[64];
    tile[threadIdx.x] = data[threadIdx.x]; // The comment stays on its line.
    data[threadIdx.x] = tile[63 - threadIdx.x];
}

__global__ void tabs(float *data) {
	__shared__ float tile[64];
	tile[threadIdx.x] = data[threadIdx.x];
	data[threadIdx.x] = tile[threadIdx.x ^ 1];
}

__global__ void braces(float *data, int n) {
  __shared__ float tile[2][64];
  for (int k = 0; k < n; ++k)
    tile[(k + 1) % 2][threadIdx.x] = tile[k % 2][63 - threadIdx.x] + data[threadIdx.x];
}

// A warp barrier would do for one instantiation only.
template <int Bits> __global__ void generic(float *data) {
  __shared__ float tile[64];
  tile[threadIdx.x] = data[threadIdx.x];
  data[threadIdx.x] = tile[threadIdx.x ^ Bits];
}

__device__ float mirror(float *tile, float value) {
  tile[threadIdx.x] = value;
  return tile[63 - threadIdx.x];
}

__global__ void caller(float *data) {
  __shared__ float tile[64];
  data[threadIdx.x] = mirror(tile, data[threadIdx.x]);
}

__global__ void inMacro(float *data) {
  __shared__ float tile[64];
  EXCHANGE(tile, data);
}

__global__ void inLibrary(float *data) {
  __shared__ float tile[64];
  data[threadIdx.x] = libraryMirror(tile, data[threadIdx.x]);
}

__global__ void last(float *data);

void run(float *data, int n) {
  spaces<<<1, 64>>>(data);
  tabs<<<1, 64>>>(data);
  braces<<<1, 64>>>(data, n);
  generic<1><<<1, 64>>>(data);
  generic<32><<<1, 64>>>(data);
  caller<<<1, 64>>>(data);
  inMacro<<<1, 64>>>(data);
  inLibrary<<<1, 64>>>(data);
  last<<<1, 64>>>(data);
}

__global__ void last(float *data) {
  __shared__ float tile[64];
  tile[threadIdx.x] = data[threadIdx.x];
  data[threadIdx.x] = tile[63 - threadIdx.x];
}
