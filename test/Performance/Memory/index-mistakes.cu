// REQUIRES: cuda
// RUN: %clang_cuda -fplugin=%clang_plugin -fplugin-arg-kopt-checks=memory \
// RUN:   --cuda-gpu-arch=sm_80 --cuda-device-only -fsyntax-only -O3 -Xclang -verify %s

__global__ void wrongExtent(const float *in, float *out, int n) {
  int i = blockIdx.x * gridDim.x + threadIdx.x;
  // expected-warning@+3 {{this index gives two threads the same element to store [index-collision]}}
  // expected-note@+2 {{thread (8,0,0) of block (0,0,0) and thread (0,0,0) of block (1,0,0) both store to it}}
  if (i < n)
    out[i] = in[i];
}

__global__ void rightExtent(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = in[i];
}

// Blocks overlap by a halo, which does not store.
__global__ void halo(const float *in, float *out) {
  int i = blockIdx.x * 248 + threadIdx.x;
  if (threadIdx.x < 248)
    out[i] = in[i];
}

// The guard may well keep the threads apart.
__global__ void runtimeGuard(const float *in, float *out, int width) {
  if (threadIdx.x < width)
    out[blockIdx.x * 128 + threadIdx.x] = in[threadIdx.x];
}

template <bool ReadsY> __global__ void rows(float *data) {
  // expected-warning@+1 {{the launch has 4 values of threadIdx.y, which the kernel never reads}}
  data[(blockIdx.x * 4 + (ReadsY ? threadIdx.y : 0)) * 64 + threadIdx.x] *= 2;
}

template <bool IsGuarded> __global__ void perBlock(const float *in, float *out) {
  // expected-warning@+3 {{this index gives two threads the same element}}
  // expected-note@+2 {{thread (0,0,0) of block (0,0,0) and thread (1,0,0) of block (0,0,0)}}
  if (!IsGuarded || threadIdx.x == 0)
    out[blockIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
}

// One block, picked by an atomic, stores.
__global__ void lastBlock(unsigned *ticket, float *out) {
  if (__syncthreads_or(threadIdx.x == 0 && atomicInc(ticket, 7) == 7))
    out[threadIdx.x] *= 2;
}

template <bool SpansGrid> __global__ void strided(float *data, int n) {
  // expected-warning@+3 {{this index gives two threads the same element}}
  // expected-note@+2 {{thread (0,0,0) of block (0,0,0) and thread (0,0,0) of block (1,0,0)}}
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * (SpansGrid ? gridDim.x : 1))
    data[i] *= 2;
}

// Each block strides over a chunk of its own.
__global__ void chunked(float *data, int chunk) {
  for (int i = threadIdx.x; i < chunk; i += blockDim.x)
    data[blockIdx.x * chunk + i] *= 2;
}

void launch(float *in, float *out, int n) {
  strided<false><<<8, 256>>>(out, n);
  strided<true><<<8, 256>>>(out, n);
  chunked<<<8, 256>>>(out, 256);
  perBlock<false><<<8, 256>>>(in, out);
  perBlock<true><<<8, 256>>>(in, out);
  lastBlock<<<8, 256>>>(nullptr, out);
  wrongExtent<<<8, 256>>>(in, out, n);
  rightExtent<<<8, 256>>>(in, out, n);
  halo<<<8, 256>>>(in, out);
  runtimeGuard<<<8, 256>>>(in, out, n);
  rows<false><<<8, dim3(64, 4)>>>(out);
  rows<true><<<8, dim3(64, 4)>>>(out);
}
