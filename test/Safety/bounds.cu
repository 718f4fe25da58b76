// Accesses that leave shared, local and constant arrays.
// REQUIRES: cuda
// RUN: %S/../Sync/Inputs/check-verdicts.py %s --kopt-checks=safety --kopt-arch=sm_90 --kopt-block=64 --kopt-grid=2

#include "../Sync/Inputs/ptx.h"
#include "../Sync/Inputs/twins.h"

TWINS(lanes, float *out) {
  __shared__ float part[Fixed ? 32 : 16];
  if (TID < 32)
    part[TID] = 1; // fault: out-of-bounds
}

TWINS(halo, float *out) {
  __shared__ float row[64];
  row[TID] = 1;
  __syncthreads();
  if (!Fixed || TID > 0)
    out[GID] = row[TID - 1]; // fault: out-of-bounds
}

TWINS(local, float *out) {
  float window[4] = {};
  window[TID % (Fixed ? 4 : 5)] = 1; // fault: out-of-bounds
  out[GID] = window[0];
}

// LLVM would delete this store.
TWINS(constantIndex, float *out) {
  float window[4] = {};
  float *last = window + (Fixed ? 3 : 4);
  *last = 1; // fault: out-of-bounds
  out[GID] = window[3];
}

__constant__ float weights[9];
TWINS(constant, float *out) {
  float sum = 0;
  for (int k = 0; k < (Fixed ? 9 : 10); ++k)
    sum += weights[k]; // fault: out-of-bounds
  out[GID] = sum;
}

TWINS(atomic, const unsigned *in) {
  __shared__ int bins[32];
  if (TID < 32)
    bins[TID] = 0;
  __syncthreads();
  atomicAdd(&bins[TID % (Fixed ? 32 : 33)], 1); // fault: out-of-bounds
}

TWINS(asyncCopy, const float *in) {
  __shared__ float stage[2][64];
  copy(stage[Fixed ? 1 : 2] + TID, in + GID); // fault: out-of-bounds
  commitCopies();
  waitForCopies<0>();
}

__global__ void gather(const int *from, float *out) {
  __shared__ float table[64];
  table[TID] = 1;
  __syncthreads();
  out[GID] = table[from[GID]]; // unproved
}

__global__ void maskedGather(const int *from, float *out) {
  __shared__ float table[64];
  table[TID] = 1;
  __syncthreads();
  out[GID] = table[from[GID] & 63];
}
