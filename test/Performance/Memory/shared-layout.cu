// Our layout is ptxas's, for variables of every scope and alignment.
// REQUIRES: cuda
// DEFINE: %{figures} = jq -c '.kernels[] | [.name, (.resources | .static_shared_bytes, .barriers, .local_bytes)]'
// RUN: kernel-cc --kopt-only --kopt-checks=occupancy --kopt-arch=sm_80 --kopt-report-format=json --kopt-register-source=estimate %s | %{figures} > %t.ours
// RUN: kernel-cc --kopt-only --kopt-checks=occupancy --kopt-arch=sm_80 --kopt-report-format=json --kopt-register-source=ptxas %s | %{figures} > %t.theirs
// RUN: diff %t.ours %t.theirs
// RUN: FileCheck %s < %t.ours

__shared__ char visible[5];

__device__ __noinline__ double viaCall(int i) {
  __shared__ __align__(32) double inner[3];
  inner[threadIdx.x] = i;
  __syncthreads();
  return inner[i];
}

// 5 bytes, then 24 from offset 32, then 14.
// CHECK: ["mixed",70,1,0]
__global__ void mixed(double *out, int i) {
  __shared__ short own[7];
  visible[threadIdx.x] = own[threadIdx.x] = i;
  out[0] = viaCall(i) + visible[i] + own[i];
}

// CHECK: ["named",0,6,0]
__global__ void named() { asm volatile("bar.sync 5, 64;"); }
