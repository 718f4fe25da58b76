// REQUIRES: cuda
// DEFINE: %{run} = kernel-cc --kopt-only --kopt-checks=latency --kopt-gpu=H100 --kopt-block=128 %s
// Shared memory leaves room for 6 blocks: 24 warps.
// RUN: %{run} --kopt-dynamic-smem=36K 2>%t.err | FileCheck %s
// RUN: FileCheck %s --check-prefix=WARNING --implicit-check-not=warning: < %t.err
// RUN: %{run} --kopt-kernel=wide --kopt-grid=132 2>&1 | FileCheck %s --check-prefix=GRID

// CHECK-LABEL: narrow  (sm_90, H100)
// CHECK: latency exposed: needs {{[4-9][0-9]}} warps per SM, has 24
// CHECK: bound by DRAM bandwidth
// CHECK: remedy {{.*}}through higher occupancy
// CHECK-NEXT: unrolling by 4, with the loads first: 9{{[0-9]}}% used
// CHECK-NEXT: loads of 16 bytes for 4: 9{{[0-9]}}% used
__global__ void narrow(const float *__restrict__ in, float *__restrict__ out, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    // WARNING: streams.cu:[[@LINE+3]]:{{.*}} warning: latency is exposed
    // WARNING: streams.cu:[[@LINE+1]]:{{.*}} note: a warp stalls 6{{[0-9][0-9]}} cycles for this DRAM result
    float value = in[i];
    out[i] = value;
  }
}

// CHECK-LABEL: wide  (sm_90, H100)
// CHECK: latency hidden: needs 2{{[0-4]}} warps per SM, has 24
// GRID: 4 warps per SM use
// GRID: through a larger grid
__global__ void wide(const float4 *__restrict__ in, float4 *__restrict__ out, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    out[i] = in[i];
}

// Four stages of asynchronous copies keep the bus busy with few warps.
// CHECK-LABEL: staged  (sm_90, H100)
// CHECK: latency hidden: needs {{[4-9]}} warps
__global__ void staged(const float4 *in, float *out, int n) {
  extern __shared__ float4 ring[];
  float sum = 0;
#pragma unroll 1
  for (int step = 0; step < n; ++step) {
    unsigned slot = __cvta_generic_to_shared(&ring[step % 4 * 128 + threadIdx.x]);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(slot), "l"(&in[(step * gridDim.x + blockIdx.x) * 128 + threadIdx.x]));
    asm volatile("cp.async.commit_group;");
    asm volatile("cp.async.wait_group 3;" ::: "memory");
    sum += ring[(step + 1) % 4 * 128 + threadIdx.x].x;
  }
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}

// The conflicts make the banks the limit.
// CHECK-LABEL: conflicted  (sm_90, H100)
// CHECK: bound by shared memory at 32.0
__global__ void conflicted(float *out, int n) {
  extern __shared__ float table[];
  float sum = 0;
#pragma unroll 1
  for (int step = 0; step < n; ++step)
    sum += table[threadIdx.x * 32 + step % 32];
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}
