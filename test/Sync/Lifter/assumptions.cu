// Each of the lifter's shortcuts is in the proof's list of assumptions.
// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-checks=sync --kopt-register-source=estimate --kopt-arch=sm_80 \
// RUN:   --kopt-block=64 --kopt-report-format=json %s \
// RUN:   | jq -r '.kernels[] | .name + ": " + .sync.assumptions[]' | FileCheck %s

// CHECK-DAG: bounded: the top bit of 'n' is clear where it is used as unsigned
__global__ void bounded(int *out, unsigned n) {
  if (threadIdx.x < n)
    out[threadIdx.x] = 0;
}

// CHECK-DAG: trapsOnData: the kernel's assertions hold
__global__ void trapsOnData(int *data) {
  if (data[threadIdx.x] < 0)
    __trap();
}

// CHECK-DAG: twoEntries: the pointers at different places in 'rows' do not alias each other
__global__ void twoEntries(int **rows) {
  rows[0][threadIdx.x] = rows[1][63 - threadIdx.x];
}

// CHECK-DAG: roundsUp: shared memory starts at a multiple of 1,024 bytes
__global__ void roundsUp() {
  extern __shared__ char raw[];
  raw[(-__cvta_generic_to_shared(raw) & 1023) + threadIdx.x] = 0;
}

// CHECK-DAG: unassigned: no address or branch depends on an uninitialised local variable
__global__ void unassigned(int *out, const int *in) {
  int index;
  if (in[0] > 0)
    index = in[1];
  out[index + threadIdx.x] = 0;
}

// CHECK-DAG: twoSizes: atomics of different sizes are atomic to each other
__global__ void twoSizes(unsigned long long *sum) {
  atomicAdd(sum, 1);
  atomicAdd(reinterpret_cast<int *>(sum), 1);
}
