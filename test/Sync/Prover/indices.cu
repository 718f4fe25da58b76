// Index forms of real kernels: masks, flat grids, uneven pitches and swizzles.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=128
// RUN: kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_80 --kopt-block=128 \
// RUN:   --kopt-register-source=estimate '--kopt-kernel=<true>' %s | FileCheck %s

#include "../Inputs/twins.h"

// CHECK-LABEL: bitonic<true> (sm_80)
// CHECK: 'length' is a power of two
TWINS(bitonic, int *out, unsigned length) {
  __shared__ int keys[256];
  for (unsigned stride = length / 2; stride > 0; stride >>= 1) {
    if (Fixed) __syncthreads();
    unsigned low = 2 * threadIdx.x - (threadIdx.x & (stride - 1));
    keys[low] = keys[low + stride] + TID, keys[low + stride] = TID; // fault: shared-race
  }
  out[GID] = 0;
}

// CHECK-LABEL: segments<true> (sm_80)
// CHECK: 'size' is a power of two, at least 4
TWINS(segments, int *out, unsigned size) {
  __shared__ int sums[512];
  unsigned place = 2 * threadIdx.x - (threadIdx.x & (size / 4 - 1));
  sums[place] = 0; // fault: shared-race
  sums[place + size / 4] = TID;
  if (Fixed) __syncthreads();
  out[GID] = sums[place + size / 4 - 1 + (size == 4 ? 2 : 0)]; // fault: shared-race
}

TWINS(flatGrid, float *out, int width) {
  int block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  for (int row = 0; row < 2; ++row)
    if (TID < width)
      out[((Fixed ? 2 : 1) * block + row) * width + TID] += 1; // unproved
}

TWINS(unevenRows, float *out) {
  int all = gridDim.x * 128;
#define ROW(n) out[n * all + GID] += 1;
  ROW(0) ROW(1) ROW(3) ROW(7) ROW(12) ROW(40) ROW(41) ROW(99)
  out[7 * all + GID + !Fixed] += 1; // unproved
}

TWINS(swizzle, float *out) {
  __shared__ float tile[32][32];
  int x = TID % 32, y = TID / 32;
  for (int row = y; row < 32; row += 4)
    tile[row][Fixed ? x ^ row : x | row] = TID; // fault: shared-race
  __syncthreads();
  out[GID] = tile[x][y ^ x];
}

// `n` is a pitch, though it also bounds the loop.
__global__ void pingPong(float *out, int n) {
  __shared__ float both[256];
  int side = 0;
  for (int step = 1; step < n; step *= 2) {
    side = 1 - side;
    __syncthreads();
    both[side * n + TID] = both[(1 - side) * n + TID] + 1;
  }
  out[GID] = 0;
}

TWINS(laneMasks, int *out) {
  __shared__ int slots[128];
  unsigned below, upTo;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
  asm("mov.u32 %0, %%lanemask_le;" : "=r"(upTo));
  slots[TID / 32 * 32 + (Fixed ? __popc(upTo) - 1 : __popc(below & 0xffff))] = TID; // fault: shared-race
  __syncthreads();
  out[GID] = slots[TID];
}

TWINS(surface, cudaSurfaceObject_t image) {
  surf2Dwrite(1.f * TID, image, (Fixed ? 4 : 2) * TID, blockIdx.x); // unproved
}

__global__ void ownValue(int *out, int n) {
  __shared__ int limit;
  limit = n; // unknown: harmless
  out[GID] = limit;
}

TWINS(otherValue, int *out, int n) {
  __shared__ int limit;
  if (TID == 0) limit = n; // fault: shared-race
  if (Fixed) __syncthreads();
  out[GID] = limit; // fault: shared-race
}

// Thousands of rounds of a hash decide a branch.
__global__ void hash(const unsigned *in, int *out) {
  unsigned a = in[GID], b = in[GID + 1];
#define ROUND a += (b << 5 | b >> 27) ^ (a >> 3), b ^= a + (b << 7);
#define TEN(x) x x x x x x x x x x
  TEN(TEN(ROUND ROUND ROUND ROUND ROUND ROUND ROUND ROUND))
  if (a == b) out[GID] = 1;
}

// A barrier's guard has hundreds of exclusive ors of arguments.
__global__ void mixedGuard(int *out, unsigned a, unsigned b) {
  a += TID;
  TEN(TEN(ROUND))
  if (a == b) __syncthreads(); // unproved
  __syncthreads();
  out[GID] = 1;
}
