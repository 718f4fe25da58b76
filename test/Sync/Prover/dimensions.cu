// Blocks of two and three dimensions, with sizes read from the host's launches.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80

#include "../Inputs/twins.h"

TWINS(transpose, const float *in, float *out, int n) {
  __shared__ float tile[16][17];
  int x = blockIdx.x * 16, y = blockIdx.y * 16;
  tile[threadIdx.y][threadIdx.x] = in[(y + threadIdx.y) * n + x + threadIdx.x]; // fault: shared-race
  if (Fixed) __syncthreads();
  if (y + threadIdx.x < n)
    out[(x + threadIdx.y) * n + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y]; // fault: shared-race
}

TWINS(linearIndex, float *out) {
  int row = threadIdx.z * (Fixed ? blockDim.y : blockDim.z) + threadIdx.y;
  out[row * blockDim.x + threadIdx.x] += 1; // fault: global-race
}

TWINS(leaderOfEachRow, float *out) {
  if (threadIdx.x == 0 && (!Fixed || threadIdx.y == 0))
    out[blockIdx.x] += 1; // fault: global-race
}

TWINS(launchedDimension, float *out) {
  out[Fixed ? blockIdx.y * 32 + TID : TID] += 1; // fault: global-race
}

TWINS(warpSpansRows, float *out) {
  __shared__ float tile[8][16];
  tile[threadIdx.y][threadIdx.x] = out[threadIdx.y * 16 + threadIdx.x]; // fault: shared-race
  __syncwarp();
  out[threadIdx.y * 16 + threadIdx.x] = tile[threadIdx.y ^ (Fixed ? 1 : 2)][threadIdx.x]; // fault: shared-race
}

TWINS(twoLaunches, float *out) {
  out[Fixed ? TID : TID % 64] += 1; // fault: global-race
}

template <bool Fixed> void launch(float *in, float *out, int n) {
  transpose<Fixed><<<dim3((n + 15) / 16, (n + 15) / 16), dim3(16, 16)>>>(in, out, n);
  linearIndex<Fixed><<<1, dim3(8, 4, 2)>>>(out);
  leaderOfEachRow<Fixed><<<n, dim3(32, 4)>>>(out);
  launchedDimension<Fixed><<<dim3(1, 4), 32>>>(out);
  warpSpansRows<Fixed><<<1, dim3(16, 8)>>>(out);
  twoLaunches<Fixed><<<1, 64>>>(out);
  twoLaunches<Fixed><<<1, 128>>>(out);
}
template void launch<false>(float *, float *, int);
template void launch<true>(float *, float *, int);

// With no launch known, a block of one warp must not excuse the missing barrier.
TWINS(oneWarpOnly, float *data) {
  __shared__ float sums[32];
  float sum = data[GID];
  for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_down_sync(Full, sum, gap);
  if (TID % 32 == 0) sums[TID / 32] = sum;
  if (Fixed) __syncthreads();
  if (TID == 0) {
    for (int i = 1; i < blockDim.x / 32; ++i) sum += sums[i]; // unproved
    data[GID] = sum;
  }
}
