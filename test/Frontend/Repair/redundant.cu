// In CUDA source a spare barrier is a remark.
// REQUIRES: cuda
// DEFINE: %{cc} = kernel-cc --kopt-only --kopt-arch=sm_80 --kopt-checks=sync \
// DEFINE:   --kopt-register-source=estimate %s
// RUN: %{cc} 2>&1 | FileCheck %s --implicit-check-not=redundant-sync
// RUN: %{cc} --kopt-trust-assumptions 2>&1 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,TRUSTING --implicit-check-not=redundant-sync

template <int Bits> __global__ void exchange(float *data) {
  __shared__ float tile[64];
  tile[threadIdx.x] = data[threadIdx.x];
  // CHECK-DAG: :[[@LINE+2]]:3: remark: this barrier is not needed in 'exchange<0>' [redundant-sync]
  // CHECK-DAG: :[[@LINE+1]]:3: remark: '__syncwarp()' would do for this barrier in 'exchange<1>' [redundant-sync]
  __syncthreads();
  data[threadIdx.x] = tile[threadIdx.x ^ Bits];
}

__global__ void mayAlias(const float *in, float *out) {
  float value = in[63 - threadIdx.x];
  // TRUSTING-DAG: :[[@LINE+1]]:3: remark: this barrier is not needed in 'mayAlias' [redundant-sync]
  __syncthreads();
  out[threadIdx.x] = value;
}

__global__ void restricted(const float *__restrict__ in, float *__restrict__ out) {
  float value = in[63 - threadIdx.x];
  // CHECK-DAG: :[[@LINE+1]]:3: remark: this barrier is not needed in 'restricted' [redundant-sync]
  __syncthreads();
  out[threadIdx.x] = value;
}

// The host passes one pointer twice, so no assumption is left to trust.
__global__ void inPlace(const float *in, float *out) {
  float value = in[63 - threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = value;
}

// Another caller may need the barrier of a device function.
__device__ void settle() { __syncthreads(); }

__global__ void caller(float *data) {
  settle();
  data[threadIdx.x] = 1;
}

void run(float *in, float *out) {
  exchange<0><<<1, 64>>>(out);
  exchange<1><<<1, 64>>>(out);
  exchange<32><<<1, 64>>>(out);
  mayAlias<<<1, 64>>>(in, out);
  restricted<<<1, 64>>>(in, out);
  inPlace<<<1, 64>>>(out, out);
  caller<<<1, 64>>>(out);
}
