// What the user says about the launch and the arguments settles a verdict.
// REQUIRES: cuda
// DEFINE: %{verify} = kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_80 --kopt-register-source=estimate %s
// RUN: %exits 0 %{verify} 2> %t | FileCheck %s --check-prefixes=CHECK,OPEN
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not=error: < %t
// RUN: %exits 0 %{verify} --kopt-block=256 '--kopt-assume=offset >= n' | FileCheck %s --check-prefixes=CHECK,RIGHT
// RUN: %exits 1 %{verify} --kopt-block=512 '--kopt-assume=offset == 1 && pitch == 64' | FileCheck %s --check-prefixes=CHECK,WRONG

// CHECK-LABEL: shift (sm_80)
// OPEN: sync unknown: {{.*}}line [[#@LINE+8]]
// RIGHT: sync proved
// RIGHT: offset >= n
// WRONG: sync fault
__global__ void shift(float *data, int n, int offset) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  // REMARK: settling.cu:[[#@LINE+2]]:{{.*}} remark: cannot verify 'shift'{{.*}} [sync-unknown]
  // REMARK: note: {{.*}}assume
  if (i < n) data[i] = data[i + offset] + 1;
}

// With no launch known, the report gives the block sizes that are right.
// CHECK-LABEL: chunkOf256 (sm_80)
// OPEN: sync proved
// OPEN: the block is {{.*}}128 or 256{{$}}
// RIGHT: sync proved
// WRONG: sync fault
__global__ void chunkOf256(float *data) {
  data[blockIdx.x * 256 + threadIdx.x] += 1;
}

// CHECK-LABEL: pitched (sm_80)
// OPEN: sync proved
// OPEN: a runtime pitch is at least the range of the index added to it
// RIGHT: sync proved
// WRONG: sync fault
__global__ void pitched(float *data, int pitch) {
  data[blockIdx.x * pitch + threadIdx.x] += 1;
}

// CHECK-LABEL: anyBlock (sm_80)
// CHECK: sync proved
// CHECK-NOT: the block is
__global__ void anyBlock(float *data) {
  extern __shared__ float tile[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = data[i];
  __syncthreads();
  data[i] = tile[blockDim.x - 1 - threadIdx.x];
}
