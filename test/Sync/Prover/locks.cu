// A spin lock orders what its holders do, and nothing else.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=64 --kopt-grid=8

#include "../Inputs/twins.h"

static __device__ void take(int *lock) {
  while (atomicCAS(lock, 0, 1) != 0) {}
  __threadfence();
}
static __device__ void give(int *lock) {
  __threadfence();
  atomicExch(lock, 0);
}

TWINS(afterRelease, int *lock, int *sum) {
  if (TID != 0) return;
  take(lock);
  if (!Fixed) give(lock);
  *sum += 1; // unproved
  if (Fixed) give(lock);
}

TWINS(twoLocks, int *locks, int *sum) {
  int *lock = locks + (Fixed ? 0 : blockIdx.x % 2);
  if (TID != 0) return;
  take(lock);
  *sum += 1; // unproved
  give(lock);
}

TWINS(releaseFence, int *lock, int *sum) {
  if (TID != 0) return;
  take(lock);
  *sum += 1; // unproved
  if (Fixed) __threadfence();
  atomicExch(lock, 0);
}

TWINS(narrowScope, int *lock, int *sum) {
  if (TID != 0) return;
  while ((Fixed ? atomicCAS(lock, 0, 1) : atomicCAS_block(lock, 0, 1)) != 0) {} // unproved
  __threadfence();
  *sum += 1;
  give(lock);
}

TWINS(heldForBlock, int *lock, int *sums) {
  if (TID == 0) take(lock);
  __syncthreads();
  sums[TID] += 1; // unproved
  if (Fixed) __syncthreads();
  if (TID == 0) give(lock);
}

TWINS(takenWithZero, int *lock, int *sum) {
  if (TID != 0) return;
  while (atomicCAS(lock, 0, Fixed ? 1 : blockIdx.x) != 0) {}
  __threadfence();
  *sum += 1; // unproved
  give(lock);
}
