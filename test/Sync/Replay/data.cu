// Races that depend on the input or on the arguments.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=64 --kopt-grid=4
// DEFINE: %{verify} = kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_80 --kopt-block=64 --kopt-grid=4 --kopt-kernel=^scatter %s
// RUN: %exits 0 %{verify} 2> %t | FileCheck %s --check-prefix=OPEN
// RUN: FileCheck %s --check-prefix=WARNING < %t
// RUN: %exits 0 %{verify} --kopt-require-shared-proof
// RUN: %exits 1 %{verify} --kopt-require-proof
// RUN: %exits 0 %{verify} --kopt-require-proof '--kopt-assume=distinct(to)' | FileCheck %s --check-prefix=DISTINCT
// RUN: %exits 1 %{verify} --kopt-kernel=^sharedScatter --kopt-require-shared-proof

// OPEN: sync unknown: an index into 'out' depends on values in memory
// OPEN: barriers and shared memory are proved
// WARNING: warning: {{.*}} [possible-race]
// DISTINCT: sync proved
// DISTINCT: distinct(to)

#include "../Inputs/twins.h"
#include <cuda_fp16.h>

__global__ void scatter(const int *to, const float *in, float *out) {
  __shared__ float tile[64];
  tile[TID] = in[GID];
  __syncthreads();
  out[to[GID]] = tile[63 - TID]; // unknown: values in memory
}

__global__ void sharedScatter(const int *to, float *out) {
  __shared__ float tile[8192];
  tile[to[GID]] = TID; // unknown: values in memory
  __syncthreads();
  out[GID] = tile[TID];
}

TWINS(guardedCount, const int *in, int *total) {
  if (in[GID] > 0) {
    if (Fixed) atomicAdd(total, 1);
    else *total += 1; // fault: global-race
  }
}

// With sorted starts, one thread passes the test.
__global__ void owner(const int *starts, const float *in, float *sums) {
  int bin = blockIdx.x;
  if (starts[TID] <= bin && bin < starts[TID + 1])
    sums[bin] += in[TID]; // unknown: values in memory
}

__global__ void twoArraysInOneBuffer(char *buffer, long offset, int a, int b, int c) {
  buffer[offset + blockIdx.x * a * b + TID / 32 * c + TID] += 1;
  buffer[GID] = TID; // unknown: arguments
}

// The replay must compute the value to see that the two stores differ.
TWINS(halves, const __half2 *in, __half2 *out) {
  __shared__ __half2 tile[64];
  tile[Fixed ? TID : TID / 2] = __hfma2(in[GID], in[GID], in[GID]); // fault: shared-race
  __syncthreads();
  out[GID] = tile[TID / 2];
}

// A volatile read needs no acquire, and the proof lists that as an assumption.
__global__ void volatileAfterBlockFlag(volatile int *data, int *flags) {
  int *flag = flags + blockIdx.x;
  if (TID == 0) {
    data[blockIdx.x] = 1;
    __threadfence_block();
    atomicExch(flag, 1);
  } else if (TID == 32) {
    while (atomicExch(flag, 0) == 0) {}
    atomicExch(flag, data[blockIdx.x]);
  }
}

// Only the last of a thread's updates is left for another thread to meet.
TWINS(repeatedUpdates, int *out) {
  int at = Fixed ? GID : 0;
  out[at] += TID; // fault: global-race
  out[at] += TID; // fault: global-race
}
