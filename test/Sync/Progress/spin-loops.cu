// Spin loops that end, that never do, and that only the outside can end.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=64 --kopt-grid=4

#include "../Inputs/twins.h"

#define SHARED_FLAG(name)                                                      \
  __shared__ volatile int name;                                                \
  if (TID == 0) name = 0;                                                      \
  __syncthreads()

TWINS(behindBarrier, int *out) {
  SHARED_FLAG(ready);
  if (Fixed && TID == 0) ready = 1;
  if (TID == 32) while (ready == 0) {} // fault: barrier-deadlock
  __syncthreads(); // fault: barrier-deadlock
  if (!Fixed && TID == 0) ready = 1;
}

TWINS(spinnerSkipsBarrier, int *out) {
  SHARED_FLAG(ready);
  if (TID < 32) {
    if (!Fixed) __syncthreads(); // fault: barrier-deadlock
    if (TID == 0) ready = 1;
  } else {
    while (ready == 0) {} // fault: barrier-deadlock
  }
}

TWINS(producerExits, int *out) {
  SHARED_FLAG(ready);
  if (TID >= (Fixed ? 48 : 32)) return;
  if (TID == 40) ready = 1;
  if (TID == 0) while (ready == 0) {} // fault: barrier-deadlock
}

TWINS(neverWritten, int *out) {
  SHARED_FLAG(ready);
  if (Fixed && TID >= 32) ready = 1;
  if (TID == 0) while (ready == 0) {} // fault: barrier-deadlock
}

TWINS(wrongValue, int *out) {
  SHARED_FLAG(ready);
  if (TID == 0) ready = Fixed ? 2 : 1;
  if (TID == 32) while (ready != 2) {} // fault: barrier-deadlock
}

TWINS(readBeforeLoop, int *out) {
  SHARED_FLAG(ready);
  if (Fixed && TID == 0) ready = 1;
  int seen = ready;
  while (seen == 0) seen = ready; // fault: barrier-deadlock
}

TWINS(clearedTooLate, int *out) {
  __shared__ int ready;
  if (TID == 1) atomicExch(&ready, 0);
  if (Fixed) __syncthreads();
  if (TID == 0) atomicExch(&ready, 1);
  if (TID == 32) while (atomicAdd(&ready, 0) == 0) {} // unproved
}

TWINS(circle, int *out) {
  SHARED_FLAG(ping);
  SHARED_FLAG(pong);
  if (TID == 0) {
    if (Fixed) ping = 1;
    while (pong == 0) {} // unproved
    if (!Fixed) ping = 1;
  } else if (TID == 32) {
    while (ping == 0) {}
    pong = 1;
  }
}

TWINS(flagForEachWarp, int *out) {
  __shared__ volatile int ready[2];
  if (TID < 2) ready[TID] = 0;
  __syncthreads();
  if (TID % (Fixed ? 32 : 64) == 0) ready[TID / 32] = 1;
  while (ready[1 - TID / 32] == 0) {} // fault: barrier-deadlock
}

TWINS(countWarps, int *out) {
  __shared__ int done;
  if (TID == 0) done = 0;
  __syncthreads();
  if (TID % 32 == 0) atomicAdd(&done, 1);
  while (atomicAdd(&done, 0) != (Fixed ? 2 : 3)) {} // fault: barrier-deadlock
}

TWINS(countBlocks, int *count) {
  if (TID != 0) return;
  atomicAdd(count, 1);
  while (atomicAdd(count, 0) < gridDim.x + !Fixed) {} // fault: barrier-deadlock
}

TWINS(outsideGrid, int *ready) {
  if (TID != 0) return;
  if (blockIdx.x == gridDim.x - Fixed) atomicExch(ready, 1);
  if (blockIdx.x == 0) while (atomicAdd(ready, 0) == 0) {} // fault: barrier-deadlock
}

TWINS(chainFromLastBlock, int *ready) {
  if (TID == 0 && (!Fixed || blockIdx.x + 1 < gridDim.x))
    while (atomicAdd(&ready[blockIdx.x + 1], 0) == 0) {} // fault: barrier-deadlock
  __syncthreads();
  if (TID == 0) atomicExch(&ready[blockIdx.x], 1);
}

TWINS(lockHeldAtBarrier, int *lock, int *sum) {
  if (TID % 32 == 0) while (atomicCAS(lock, 0, 1) != 0) {} // fault: barrier-deadlock
  if (!Fixed) __syncthreads();
  if (TID % 32 == 0) { atomicAdd(sum, 1); atomicExch(lock, 0); }
}

TWINS(producerDependsOnData, const int *in) {
  SHARED_FLAG(ready);
  if (TID == 0 && (Fixed || in[0] > 0)) ready = 1;
  if (TID == 32) while (ready == 0) {} // unknown: no thread is sure to end this wait
}

TWINS(producerDependsOnArgument, int n) {
  SHARED_FLAG(ready);
  if (TID == 0 && (Fixed || n > 0)) ready = 1;
  if (TID == 32) while (ready == 0) {} // unknown: no thread is sure to end this wait
}

__global__ void resetAfterUse(int *out) {
  SHARED_FLAG(ready);
  if (TID == 0) { __syncwarp(1); ready = 1; }
  if (TID == 32) { while (ready == 0) {} ready = 0; }
}

__global__ void waitForHost(volatile int *mailbox) {
  if (GID != 0) return;
  while (mailbox[0] != 1) {}
  mailbox[0] = 2;
  mailbox[1] = 1;
}

__global__ void retryCompareAndSwap(int *most, const int *in) {
  int old = *most, assumed;
  do {
    assumed = old;
    old = atomicCAS(most, assumed, assumed * 3 + in[GID]);
  } while (old != assumed);
}

__global__ void reloadAndRetry(int *total) {
  int old;
  do old = atomicAdd(total, 0);
  while (atomicCAS(total, old, 2 * old + 1) != old);
}

__global__ void workQueue(int *next, int *out, int n) {
  for (int i; (i = atomicAdd(next, 1)) < n;) atomicAdd(out, i);
}

__global__ void timeout(int *out) {
  SHARED_FLAG(ready);
  for (int tries = 0; tries < 1000 && ready == 0; ++tries) {}
}

TWINS(bitLock, int *lock, int *sum) {
  if (TID % 32 == 0) while (atomicOr(lock, 1) & 1) {} // fault: barrier-deadlock
  if (!Fixed) __syncthreads();
  if (TID % 32 == 0) { atomicAdd(sum, 1); atomicAnd(lock, ~1); }
}

TWINS(pollWithAnd, int *out) {
  __shared__ int ready;
  if (TID == 0) ready = 0;
  __syncthreads();
  if (TID == 0) while (atomicAnd(&ready, ~0) == 0) {} // fault: barrier-deadlock
  if (!Fixed) __syncthreads(); // fault: barrier-deadlock
  if (TID == 32) atomicExch(&ready, 1);
}

TWINS(pollWithPlainLoad, int *ready) {
  if (Fixed && TID == 32) ready[blockIdx.x] = 1;
  if (Fixed) __syncthreads();
  if (TID == 0) while (ready[blockIdx.x] == 0) __threadfence(); // unproved
  __syncthreads();
  if (TID == 32) ready[blockIdx.x] = 1;
}

TWINS(hostAndThread, volatile int *go) {
  SHARED_FLAG(ready);
  if (Fixed && TID == 32) ready = 1;
  if (TID == 0) while (*go == 0 || ready == 0) {} // unknown: no thread is sure to end this wait
  __syncthreads();
  if (!Fixed && TID == 32) ready = 1;
}

TWINS(flagPastGrid, volatile int *done) {
  if (TID != 0) return;
  done[blockIdx.x] = 1;
  if (blockIdx.x == 0) while (done[gridDim.x - Fixed] == 0) {} // unknown: no thread is sure to end this wait
}

TWINS(eachFlagInTurn, int *out) {
  __shared__ volatile int ready[2];
  if (TID < 2) ready[TID] = 0;
  __syncthreads();
  if (Fixed && TID % 32 == 0) ready[TID / 32] = 1;
  if (TID == 1) for (int warp = 0; warp < 2; ++warp) while (ready[warp] == 0) {} // fault: barrier-deadlock
  __syncthreads(); // fault: barrier-deadlock
  if (!Fixed && TID % 32 == 0) ready[TID / 32] = 1;
}

TWINS(pollInInnerLoop, int n) {
  __shared__ volatile int ready[64];
  ready[TID] = Fixed;
  __syncthreads();
  for (bool all = TID != 0; !all;) {
    all = true;
    for (int i = 0; i < n; ++i) all &= ready[i] != 0; // unknown: set only after a barrier
  }
  __syncthreads();
  ready[TID] = 1;
}

TWINS(pollWithMax, int *ready) {
  if (Fixed && TID == 32) atomicExch(ready, 1);
  while (atomicMax(ready, 0) == 0) {} // fault: barrier-deadlock
  if (!Fixed && TID == 32) atomicExch(ready, 1);
}

// A try that fails takes away what the others have added so far.
TWINS(pollThatDrains, int *out) {
  __shared__ int count;
  if (TID == 0) count = 0;
  __syncthreads();
  atomicAdd(&count, 1);
  if (TID == 0)
    while ((Fixed ? atomicAdd(&count, 0) : atomicExch(&count, 0)) < 64) {} // unproved
}

// A thread that gets only the first lock keeps it, and then fails on it.
TWINS(twoLocksInOneTest, int *out) {
  __shared__ int first, second;
  if (TID == 0) first = second = 0;
  __syncthreads();
  if (TID % 32 == 0) {
    while (atomicCAS(&first, 0, 1) != 0 || (!Fixed && atomicCAS(&second, 0, 1) != 0)) {} // unproved
    atomicExch(&first, 0);
    atomicExch(&second, 0);
  }
}
