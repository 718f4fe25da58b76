// A barrier diverges only under a condition that really differs between threads.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=128

#include "../Inputs/twins.h"

TWINS(twoArms, float *data) {
  if ((Fixed ? blockIdx.x : threadIdx.x) < 64) {
    data[GID] += 1;
    __syncthreads(); // fault: barrier-divergence
  } else {
    __syncthreads(); // fault: barrier-divergence
    data[GID] *= 3;
  }
}

TWINS(loadedCondition, const int *active, float *data) {
  if (active[Fixed ? blockIdx.x : GID])
    __syncthreads(); // fault: barrier-divergence
  data[GID] += 1;
  __syncthreads(); // fault: barrier-divergence
}

TWINS(tripCount, float *data, int n) {
  for (int i = Fixed ? 0 : TID; i < n; i += 128)
    __syncthreads(); // fault: barrier-divergence
  data[GID] += 1;
  __syncthreads(); // fault: barrier-divergence
}

TWINS(uniformByArithmetic, float *data) {
  if (GID / (Fixed ? 128 : 64) % 2)
    __syncthreads(); // fault: barrier-divergence
  data[GID] += 1;
  __syncthreads(); // fault: barrier-divergence
}

TWINS(untilConverged, float *data) {
  __shared__ int changed;
  bool again;
  do {
    if (TID == 0) changed = 0; // fault: shared-race
    __syncthreads();
    if (data[GID] > 1) data[GID] /= 2, changed = 1;
    __syncthreads();
    again = changed; // fault: shared-race
    if (Fixed) __syncthreads();
  } while (again);
}

// Threads that have exited count as arrived.
__global__ void earlyReturn(float *data, int n) {
  __shared__ float tile[128];
  if (GID >= n) return;
  tile[TID] = data[GID];
  __syncthreads();
  data[GID] = tile[0];
}

TWINS(skippedBarrierOrdersNothing, float *data) {
  __shared__ float tile[128];
  tile[TID] = data[GID]; // fault: shared-race
  if (Fixed || blockIdx.x % 2) __syncthreads();
  data[GID] = tile[127 - TID]; // fault: shared-race
}

TWINS(switchOnWarp, float *data, int mode) {
  switch (Fixed ? mode : TID / 64) {
  case 0: data[GID] += 1; __syncthreads(); break; // fault: barrier-divergence
  case 1: __syncthreads(); data[GID] *= 3; break; // fault: barrier-divergence
  }
  data[GID] -= 1;
}

TWINS(reloadedCondition, int *out) {
  __shared__ int slot;
  if (TID == 0) slot = 0;
  __syncthreads();
  int before = slot;
  __syncthreads();
  if (!Fixed && TID == 0) slot = 1;
  __syncthreads();
  if (TID < 64 ? before : slot) __syncthreads(); // fault: barrier-divergence
  out[GID] = 1;
  __syncthreads(); // fault: barrier-divergence
}
