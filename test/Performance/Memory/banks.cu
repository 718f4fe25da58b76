// REQUIRES: cuda
// RUN: %clang_cuda -fplugin=%clang_plugin -fplugin-arg-kopt-checks=memory -fplugin-arg-kopt-block=32x8 \
// RUN:   --cuda-gpu-arch=sm_80 --cuda-device-only -fsyntax-only -O3 -Xclang -verify %s
// RUN: kernel-cc --kopt-only --kopt-arch=sm_80 --kopt-block=32x8 --kopt-kernel=gathered %s \
// RUN:   | grep "shared load of 'tile' at line [0-9]*: unknown (the address depends on data)"

#define THREAD (threadIdx.y * 32 + threadIdx.x)

__global__ void column(float *data) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = data[THREAD];
  __syncthreads();
  // expected-note@+4 {{declare it as 'tile[32][33]'}}
  // expected-note@+3 {{or keep its size, and index every use as 'tile[row][column ^ row % 32]'}}
  // expected-warning@+2 {{shared load of 'tile' has a 32-way bank conflict [bank-conflict]}}
  // expected-note@+1 {{4 B of padding after every 128 B removes the conflicts}}
  data[THREAD] = tile[threadIdx.x][threadIdx.y];
}

__global__ void padded(float *data) {
  __shared__ float tile[32][33];
  tile[threadIdx.y][threadIdx.x] = data[THREAD];
  __syncthreads();
  data[THREAD] = tile[threadIdx.x][threadIdx.y];
}

__global__ void swizzled(float *data) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x ^ threadIdx.y] = data[THREAD];
  __syncthreads();
  data[THREAD] = tile[threadIdx.x][threadIdx.y ^ threadIdx.x] + tile[0][0];
}

template <int Pitch> __device__ void wide(float4 *data) {
  __shared__ float4 tile[32][Pitch];
  tile[threadIdx.y][threadIdx.x] = data[THREAD];
  __syncthreads();
  // expected-note@+4 {{declare it as 'tile[32][33]'}}
  // expected-note@+3 {{'tile[row][column ^ row % 8]'}}
  // expected-warning@+2 {{has an 8-way bank conflict}}
  // expected-note@+1 {{16 B of padding after every 512 B}}
  data[THREAD] = tile[threadIdx.x][threadIdx.y];
}
__global__ void wideColumn(float4 *data) { wide<32>(data); }
__global__ void widePadded(float4 *data) { wide<33>(data); }

// The stride doubles, and only the threads under the guard count.
__global__ void interleaved(float *data) {
  __shared__ float sums[256];
  sums[THREAD] = data[THREAD];
#pragma unroll 1
  for (unsigned stride = 1; stride < 256; stride *= 2) {
    __syncthreads();
    // expected-warning@+3 {{shared atomic of 'sums' has an 8-way bank conflict}}
    // expected-note@+2 {{4 B of padding after every 128 B}}
    if (unsigned at = 2 * stride * THREAD; at < 256)
      atomicAdd(&sums[at], stride);
  }
  data[THREAD] = sums[0];
}

__global__ void sequential(float *data) {
  __shared__ float sums[256];
  sums[THREAD] = data[THREAD];
#pragma unroll 1
  for (unsigned stride = 128; stride > 0; stride /= 2) {
    __syncthreads();
    if (THREAD < stride)
      sums[THREAD] += sums[THREAD + stride];
  }
  data[THREAD] = sums[0];
}

template <int Pitch> __device__ void matrixRows(unsigned *data) {
  __shared__ __align__(16) unsigned tile[32][Pitch];
  tile[threadIdx.y][threadIdx.x] = data[THREAD];
  __syncthreads();
  unsigned address = __cvta_generic_to_shared(tile[threadIdx.x]), a, b, c, d;
  // expected-note@+4 {{declare it as 'tile[32][36]'}}
  // expected-note@+3 {{'tile[row][column ^ row % 8 * 4]'}}
  // expected-warning@+2 {{shared load of 'tile' has an 8-way bank conflict}}
  // expected-note@+1 {{16 B of padding after every 128 B}}
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(address));
  data[THREAD] = a + b + c + d;
}
__global__ void matrixConflict(unsigned *data) { matrixRows<32>(data); }
__global__ void matrixPadded(unsigned *data) { matrixRows<36>(data); }

__global__ void gathered(float *data, const int *indices) {
  __shared__ float tile[256];
  tile[THREAD] = data[THREAD];
  __syncthreads();
  data[THREAD] = tile[indices[THREAD]];
}
