// What the host allows is a launch, and a proof must cover all of it.
// REQUIRES: cuda
// RUN: %S/Inputs/check-verdicts.py %s --kopt-arch=sm_80

#include "Inputs/twins.h"

// The host keeps this pitch small, so it cannot be assumed to be wide.
TWINS(boundedPitch, int *out, int n) {
  __shared__ int slots[1024];
  slots[TID * (n + 1)] = TID;
  if (Fixed) __syncthreads();
  if (TID < 3) slots[2 * TID] = -TID; // unproved
}

// The barrier is skipped only in loops that are longer than a few periods.
TWINS(longLoops, const int *in, int *out, int n) {
  __shared__ int ring[2][64];
  int sum = 0;
  for (int i = 0; i < n; ++i) {
    asm volatile("cp.async.wait_all;" ::: "memory");
    if (Fixed || n < 10) __syncthreads();
    unsigned to = __cvta_generic_to_shared(&ring[(i + 1) % 2][TID]);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(in + i) : "memory"); // unproved
    sum += ring[i % 2][(TID + 32) % 64];
  }
  out[GID] = sum;
}

// The lanes that skip the barrier do not exit: they wait for those held in it.
TWINS(heldLanes, int *out) {
  if (Fixed || TID < 16) __syncthreads(); // unproved
  __syncwarp();
  out[GID] = 1;
}

// Its barrier counts threads, so its block is not taken to be a single one.
__global__ void counted() { asm volatile("bar.sync 5, 64;"); }

template <bool Fixed> void launch(const int *in, int *out, int n) {
  longLoops<Fixed><<<1, 64>>>(in, out, n);
  heldLanes<Fixed><<<1, 32>>>(out);
  if (n >= 0 && n <= 6) boundedPitch<Fixed><<<1, 24>>>(out, n);
}
template void launch<false>(const int *, int *, int);
template void launch<true>(const int *, int *, int);

// The runtime chooses this pitch, so a small one is no launch that can happen.
__global__ void rows(float *image, size_t pitch) {
  ((float *)((char *)image + blockIdx.y * pitch))[GID] += 1;
}
void launchRows() {
  float *image;
  size_t pitch;
  cudaMallocPitch(&image, &pitch, 1280 * sizeof(float), 720);
  rows<<<dim3(5, 720), 256>>>(image, pitch);
}

// Every thread stores each vote, and reads back its own copy.
__global__ void votes(const int *in, int *all) {
  for (int round = 0; round < 8; ++round)
    *all = __syncthreads_and(*all && in[round * 64 + TID]); // unknown: all
}
void launchVotes(const int *in, int *all) { votes<<<1, 64>>>(in, all); }

struct Job {
  int count;
  struct { float *from, *to; } data;
};
__global__ void members(Job job) {
  job.data.to[TID / 2] = TID; // fault: global-race
}
void launchMembers(Job job) { members<<<1, 64>>>(job); }
// RUN: not kernel-cc --kopt-only --kopt-arch=sm_80 --kopt-kernel=members %s 2>&1 | FileCheck %s
// CHECK: error: write of 'job.data.to[0]' races
