// Faults that one schedule of a pipeline hides.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_90a --kopt-block=128 --kopt-grid=1 -std=c++17

#include "../Inputs/ptx.h"
#include "../Inputs/twins.h"

#define TILE(arrivals)                                                         \
  __shared__ __align__(128) float tile[128];                                   \
  __shared__ Barrier full;                                                     \
  setUp(&full, arrivals)

DEVICE void expect(Barrier *barrier, int bytes) {
  PTX("mbarrier.expect_tx.shared.b64 [%0], %1;", "r"(shared(barrier)), "r"(bytes));
}
DEVICE uint64_t arriveForToken(Barrier *barrier) {
  uint64_t token;
  asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(token) : "r"(shared(barrier)) : "memory");
  return token;
}
DEVICE void waitForToken(Barrier *barrier, uint64_t token) {
  PTX("{ .reg .pred p;\nAGAIN: mbarrier.try_wait.shared.b64 p, [%0], %1;\n@!p bra AGAIN; }",
      "r"(shared(barrier)), "l"(token));
}

TWINS(expectAfterArrival, const float *in, float *out) {
  TILE(128);
  if (!Fixed) arrive(&full);
  if (TID == 0) { expect(&full, 512); bulkLoad(tile, in, 512, &full); } // unproved
  if (Fixed) arrive(&full);
  waitForParity(&full, 0);
  out[TID] = tile[TID];
}

// The phase cannot end before the first copy, so bytes may be added until then.
TWINS(expectBeforeCopy, const float *in, float *out) {
  TILE(1);
  if (TID == 0) {
    arriveExpecting(&full, 256);
    if (Fixed) expect(&full, 256);
    tensorLoad(tile, in, 0, &full);
    if (!Fixed) expect(&full, 256); // unproved
    tensorLoad(tile + 64, in, 1, &full);
  }
  waitForParity(&full, 0);
  out[TID] = tile[TID];
}

TWINS(copierIsNotCounted, const float *in, float *out) {
  TILE(Fixed ? 128 : 64);
  if (TID < 64) {
    copy(tile + TID, in + TID); // unproved
    PTX("cp.async.mbarrier.arrive.shared.b64 [%0];", "r"(shared(&full)));
    if (Fixed) arrive(&full);
  } else {
    arrive(&full);
    waitForParity(&full, 0);
    out[TID] = tile[TID - 64];
  }
}

TWINS(staleToken, float *out) {
  TILE(128);
  uint64_t first = arriveForToken(&full);
  waitForToken(&full, first);
  tile[TID] = TID; // unproved
  uint64_t second = arriveForToken(&full);
  waitForToken(&full, Fixed ? second : first);
  out[TID] = tile[127 - TID];
}

TWINS(shuffleBeforeArrival, float *out) {
  TILE(127);
  float value = out[TID];
  if (Fixed && TID != 0) arrive(&full);
  if (TID == 0) waitForParity(&full, 0); // unproved
  value = __shfl_sync(Full, value, 0);
  if (!Fixed && TID != 0) arrive(&full);
  out[TID] = value;
}

TWINS(lanesArriveApart, int *out) {
  if (TID >= 64) {
    barSync(1, 128);
  } else if (Fixed ? TID < 32 : TID & 1) {
    barArrive(1, 128); // unproved
    out[TID] = 1;
  } else {
    barArrive(1, 128);
  }
}

TWINS(inlineBarrier, int *out) {
  if (TID < 32) PTX("bar.sync 0;"); // unproved
  else if (Fixed) PTX("bar.sync 0;");
  else __syncthreads();
}

TWINS(accumulatorsLoadedLate, float *out) {
  __shared__ __align__(128) float a[512], b[64];
  if (!Fixed) productFence();
  float sum[4] = {out[TID], out[TID + 128], out[TID + 256], out[TID + 384]};
  if (Fixed) productFence();
  multiply(sum, a, b); // unproved
  commitProducts();
  waitForProducts<0>();
  out[TID] = sum[0] + sum[1] + sum[2] + sum[3];
}
