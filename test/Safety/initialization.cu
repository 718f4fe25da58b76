// Values that nothing wrote are faults only where they are used.
// REQUIRES: cuda
// RUN: %S/../Sync/Inputs/check-verdicts.py %s --kopt-checks=safety --kopt-arch=sm_90 --kopt-block=64 --kopt-grid=2

#include "../Sync/Inputs/twins.h"

TWINS(raggedTail, const float *in, float *out) {
  __shared__ float part[64];
  if (GID < 100)
    part[TID] = in[GID];
  else if (Fixed)
    part[TID] = 0;
  __syncthreads();
  out[GID] = part[63 - TID]; // fault: uninitialized-read
}

TWINS(unassigned, const float *in, float *out) {
  float value;
  if (Fixed)
    value = 0;
  if (GID < 100)
    value = in[GID];
  out[GID] = value; // fault: uninitialized-read
}

TWINS(accumulator, const float *in, float *out) {
  float sums[4];
  for (int k = 0; k < (Fixed ? 4 : 3); ++k)
    sums[k] = 0;
  for (int k = 0; k < 4; ++k)
    out[4 * GID + k] = sums[k] + in[GID]; // fault: uninitialized-read
}

TWINS(counter, int *out) {
  __shared__ int count;
  if (Fixed && TID == 0)
    atomicExch(&count, 0);
  __syncthreads();
  out[atomicAdd(&count, 1) & 63] = 1; // unproved
}

TWINS(predicatedLoad, const float *in, float *out) {
  float value;
  asm("{ .reg .pred p; setp.lt.s32 p, %2, %3; @p ld.global.f32 %0, [%1]; }" : "=f"(value) : "l"(in + GID), "r"(GID), "n"(100));
  if (!Fixed || GID < 100)
    out[GID] = value; // unproved
}

// The padding is loaded, and is used only by the threads that have a value.
TWINS(unusedPadding, const float *in, float *out) {
  __shared__ float part[64];
  if (GID < 100)
    part[TID] = in[GID];
  __syncthreads();
  float value = 2 * part[TID];
  if (GID < (Fixed ? 100 : 101))
    out[GID] = value; // unproved
}
