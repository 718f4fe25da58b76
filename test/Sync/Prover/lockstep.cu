// Before sm_70 the lanes of a warp run in lockstep, and nothing else does.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_60 --kopt-block=128

#include "../Inputs/twins.h"

TWINS(withinWarp, float *data) {
  __shared__ volatile float tile[128];
  tile[TID] = data[GID]; // fault: shared-race
  data[GID] = tile[TID ^ (Fixed ? 31 : 32)]; // fault: shared-race
}

TWINS(unrolledTail, float *data) {
  __shared__ volatile float sums[128];
  sums[TID] = data[GID];
  __syncthreads();
  if (TID < (Fixed ? 32 : 64))
    for (int stride = 32; stride > 0; stride /= 2)
      sums[TID] += sums[TID + stride]; // fault: shared-race
  if (TID == 0) data[GID] = sums[0];
}

TWINS(oneInstruction, float *data) {
  __shared__ volatile float tile[128];
  tile[Fixed ? TID : TID / 2] = data[GID]; // fault: shared-race
}

// The guards look alike, but each is another branch for the hardware.
TWINS(acrossArms, float *data) {
  __shared__ volatile float tile[128];
  if (Fixed) {
    tile[TID] = 1;
    data[GID] = tile[TID ^ 1];
  } else if (TID % 2) {
    tile[TID] = 1; // unproved
  } else {
    data[GID] = tile[TID ^ 1];
  }
}
