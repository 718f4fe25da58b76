// Unsigned arithmetic wraps where that decides a loop or a guard.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=64 --kopt-grid=1

#include "../Inputs/twins.h"

TWINS(afterShiftToZero, const unsigned *in, int *out) {
  __shared__ int s[64];
  int count = 0;
  for (unsigned bit = 1u << TID % 8; bit != 0; bit <<= 1)
    count += (in[TID] & bit) != 0;
  s[TID] = count; // fault: shared-race
  if (Fixed)
    __syncthreads();
  out[TID] = s[63 - TID]; // fault: shared-race
}

TWINS(afterLongShiftToZero, const unsigned long long *in, int *out) {
  __shared__ int s[64];
  int count = 0;
  for (unsigned long long bit = 1; bit; bit <<= 1)
    count += (in[TID] & bit) != 0;
  s[TID] = count; // fault: shared-race
  if (Fixed)
    __syncthreads();
  out[TID] = s[63 - TID]; // fault: shared-race
}

TWINS(afterLongHalving, int *out) {
  __shared__ int s[64];
  int count = TID;
  for (unsigned long long bit = 1ull << 62; bit; bit >>= 1)
    ++count;
  s[TID] = count; // fault: shared-race
  if (Fixed)
    __syncthreads();
  out[TID] = s[63 - TID]; // fault: shared-race
}

TWINS(afterFullTurn, int *out) {
  __shared__ int s[64];
  int count = TID;
  unsigned angle = 0;
  do {
    ++count;
    angle += 1u << 24;
  } while (angle != 0);
  s[TID] = count; // fault: shared-race
  if (Fixed)
    __syncthreads();
  out[TID] = s[63 - TID]; // fault: shared-race
}

TWINS(afterCountPastTheTop, int *out) {
  __shared__ int s[64];
  int count = TID;
  for (unsigned char c = 200; c != 3; ++c)
    ++count;
  for (unsigned i = 0x7fffff80; int(i) > 0; ++i)
    ++count;
  s[TID] = count; // fault: shared-race
  if (Fixed)
    __syncthreads();
  out[TID] = s[63 - TID]; // fault: shared-race
}

TWINS(whenPhaseWraps, int *out) {
  __shared__ int s[64];
  unsigned phase = 0;
  for (int k = 0; k < 100; ++k)
    phase += 1u << 30;
  s[TID] = TID; // fault: shared-race
  if (Fixed || phase != 0)
    __syncthreads();
  out[TID] = s[63 - TID]; // fault: shared-race
}

TWINS(whenProductWraps, int *out) {
  for (unsigned k = 1; k < 5; ++k)
    if (k * 0x40000000u == 0)
      out[Fixed ? TID : 0] = TID; // fault: global-race
}

TWINS(onCarry, const unsigned *in, int *out) {
  unsigned a = in[TID] & 0x7fffffff, b = in[64 + TID] & 0x7fffffff;
  if (int(a + b) < 0)
    out[Fixed ? TID : 0] = TID; // unproved
}

TWINS(onTopBit, int *out, unsigned flags) {
  __shared__ int s[64];
  s[TID] = TID; // unproved
  if (Fixed || flags < 0x80000000u)
    __syncthreads();
  out[TID] = s[63 - TID];
}

struct Options {
  unsigned flags;
};

TWINS(onShiftedTopBit, int *out, Options options) {
  __shared__ int s[64];
  s[TID] = TID; // unproved
  if (Fixed || options.flags >> 31 != 1)
    __syncthreads();
  out[TID] = s[63 - TID];
}

TWINS(byNegativeDivisor, int *out, int n) {
  if (n < 0)
    out[Fixed ? TID : 0] = TID + 100 / n; // unproved
}

__global__ void endsOnlyByOverflow(int *out) {
  for (int i = 1; i != -5; ++i) // unknown: ends only by overflow
    ;
  out[0] = TID;
}

__global__ void ordinaryUnsignedLoops(int *out, unsigned n) {
  for (unsigned i = threadIdx.x; i < n; i += blockDim.x)
    out[i] = 0;
  for (unsigned width = 1; width < n; width <<= 1)
    __syncthreads();
}

TWINS(shiftedOut, int *out, unsigned bits) {
  unsigned rest = bits;
  for (int i = 0; i < 4; ++i)
    rest <<= 8;
  if (rest == 0 && bits != 0)
    out[Fixed ? TID : 0] = TID; // unproved
}

TWINS(testsTopHalf, int *out, unsigned bits) {
  if (bits >> 16 == 0xffff)
    out[Fixed ? TID : 0] = TID; // unproved
}

// The step wraps, so the loop comes back to its start and never ends.
TWINS(neverEnds, int *out, unsigned char n) {
  for (unsigned long i = n + 8; i > 7; i += Fixed ? -1 : 1ul << 62) {
    out[Fixed ? TID : 0] = TID; // unproved
  }
}

TWINS(threadZeroStandsStill, int *out) {
  for (int i = TID + Fixed; i < 64; i *= 2) // unknown: or never
    atomicAdd(&out[i], 1);
  __syncthreads();
}

TWINS(standsStillAfterAStep, int *out) {
  for (int i = TID + 1; i != (Fixed ? 0 : 64) && TID == 0; i /= 2) // unknown: or never
    atomicAdd(&out[i], 1);
  __syncthreads();
}

TWINS(standsStillBesideACounter, int *out) {
  for (int i = TID + Fixed, j = 0; i < 64; i *= 2, ++j) // unknown: or never
    atomicAdd(&out[i + j % 4], 1);
  __syncthreads();
}

// So many pairs are given to a run of the model, which must take this branch.
TWINS(topBitOfLong, int *out, unsigned long bits) {
  __shared__ int pad[384], last;
  pad[TID] = pad[64 + (TID ^ 1)] = pad[128 + (TID ^ 2)] = pad[192 + (TID ^ 3)] =
      pad[256 + (TID ^ 4)] = TID;
  if (bits >= 0x8000000000000000) {
    if (TID == 0)
      last = 0; // fault: shared-race
    if (Fixed)
      __syncthreads();
    out[TID] = last; // fault: shared-race
  }
}
