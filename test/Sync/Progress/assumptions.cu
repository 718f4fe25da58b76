// A wait for what the launch does not control is a listed assumption.
// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_80 --kopt-register-source=estimate \
// RUN:   --kopt-report-format=json %s > %t.json
// RUN: jq -r '.kernels[] | "\(.name): \(.sync.verdict): \(.sync.assumptions | join("; "))"' %t.json \
// RUN:   | FileCheck %s

// CHECK-DAG: consume: proved: {{.*}}another kernel or the host ends the wait for 'ready'
__global__ void consume(int *ready) {
  while (atomicAdd(ready, 0) == 0) {}
}

// The producer is another launch of the same kernel.
// CHECK-DAG: byRole: proved: {{.*}}another kernel or the host ends the wait for 'ready'
__global__ void byRole(int *ready, int role) {
  if (role == 0) {
    if (threadIdx.x == 0) atomicExch(ready, 1);
  } else {
    while (atomicAdd(ready, 0) == 0) {}
  }
}

// CHECK-DAG: fromLastBlock: proved: {{.*}}a block that spins does not keep the one that it waits for from starting
__global__ void fromLastBlock(int *ready) {
  if (blockIdx.x == gridDim.x - 1) atomicExch(ready, 1);
  while (atomicAdd(ready, 0) == 0) {}
}

void run(int *ready, int blocks, cudaStream_t first, cudaStream_t second) {
  consume<<<1, 32>>>(ready);
  byRole<<<1, 32, 0, first>>>(ready, 1);
  byRole<<<1, 32, 0, second>>>(ready, 0);
  fromLastBlock<<<blocks, 32>>>(ready);
}
