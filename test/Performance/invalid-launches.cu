// Each launch is a fault with OVER=1, and its twin with OVER=0 is not.
// REQUIRES: cuda
// DEFINE: %{run} = %clang_cuda -fplugin=%clang_plugin --cuda-gpu-arch=sm_90 --cuda-device-only -fsyntax-only -O2 %s
// RUN: %{run} -DOVER=1 -Xclang -verify -Xclang -verify-ignore-unexpected=note
// RUN: %{run} -DOVER=0 2>&1 | count 0

__global__ void plain() {}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void __cluster_dims__(2, 1, 1) clustered() {}

template <int Tag> __global__ void staged(float *out) {
  extern __shared__ float dynamic[];
  __shared__ float fixed[256];
  fixed[threadIdx.x] = dynamic[threadIdx.x] = *out;
  __syncthreads();
  *out = fixed[0] + dynamic[1];
}

__global__ void hungry(const float *in, float *out, int n) {
  float sums[100] = {};
  for (int i = 0; i < n; ++i)
#pragma unroll
    for (int j = 0; j < 100; ++j)
      sums[j] = sums[j] * in[i] + j;
#pragma unroll
  for (int j = 0; j < 100; ++j)
    out[j * blockDim.x + threadIdx.x] = sums[j];
}

void shapes() {
  plain<<<1, dim3(32, 32 + OVER)>>>(); // expected-warning {{a block of 1,056 threads (32x33) is over the limit of 1,024 [launch-invalid]}}
  plain<<<1, dim3(1, 1, 64 + OVER)>>>(); // expected-warning {{block.z is 65, over the limit of 64}}
  plain<<<dim3(1, 65535 + OVER), 1>>>(); // expected-warning {{grid.y is 65,536, over the limit of 65,535}}
  plain<<<(256 - OVER) / 256, 256>>>(); // expected-warning {{grid.x is 0, and must be at least 1}}
  bounded<<<1, 128 + OVER>>>(); // expected-warning {{over the kernel's launch bounds of 128}}
  clustered<<<4 + OVER, 32>>>(); // expected-warning {{grid.x is 5, which the cluster size 2 does not divide}}
  hungry<<<1, 256 + 768 * OVER>>>(0, 0, 0); // expected-warning {{and a block of 1,024 threads allows 64}}
}

void sharedMemory() {
  const auto limit = cudaFuncAttributeMaxDynamicSharedMemorySize;
  staged<0><<<1, 32, 47 * 1024 + OVER>>>(0); // expected-warning {{the host never opts in to more}}
  cudaFuncSetAttribute(staged<1>, limit, 64 * 1024);
  staged<1><<<1, 32, 64 * 1024 + OVER>>>(0); // expected-warning {{no opt-in that succeeds on sm_90 covers 65,537 B}}
  cudaFuncSetAttribute(staged<2>, limit, 226 * 1024 + OVER);
  staged<2><<<1, 32, 226 * 1024 + OVER>>>(0); // expected-warning {{over the limit of 232,448 B on sm_90}}
}

// None of these is a fault, whatever OVER is.
void optInElsewhere(const void *kernel);
int unknown();

void guarded(int n) {
  optInElsewhere((const void *)staged<3>);
  staged<3><<<1, 32, 100 * 1024>>>(0);

  int blocks = 0, threads = 2048;
  while (unknown())
    ++blocks, threads /= 2;
  plain<<<blocks, threads>>>();

  int width = n > 1024 ? 2048 : 256;
  if (n < 100)
    plain<<<1, width>>>();

  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  if (device.sharedMemPerBlockOptin < 300 * 1024)
    return;
  cudaFuncSetAttribute(staged<4>, cudaFuncAttributeMaxDynamicSharedMemorySize, 299 * 1024);
  staged<4><<<1, 32, 299 * 1024>>>(0);
}
