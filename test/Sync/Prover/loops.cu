// Loops, guards and calls, with no invariant written by the user.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=128

#include "../Inputs/twins.h"

TWINS(tileReuse, const float *in, float *out, int tiles) {
  __shared__ float tile[128];
  float sum = 0;
  for (int i = 0; i < tiles; ++i) {
    tile[TID] = in[i * 128 + TID]; // fault: shared-race
    __syncthreads();
    for (int k = 0; k < 128; ++k) sum += tile[k]; // fault: shared-race
    if (Fixed) __syncthreads();
  }
  out[GID] = sum;
}

TWINS(halving, float *data) {
  __shared__ float sums[128];
  sums[TID] = data[GID];
  __syncthreads();
  for (int stride = blockDim.x / 2; stride > 0; stride >>= 1) {
    if (TID < stride) sums[TID] += sums[TID + stride]; // fault: shared-race
    if (Fixed || stride > 32) __syncthreads();
  }
  if (TID == 0) data[GID] = sums[0];
}

TWINS(doubling, float *data, int n) {
  __shared__ float sums[128];
  sums[TID] = data[GID];
  for (int stride = 1; stride < n; stride *= 2) {
    __syncthreads();
    float left = TID >= stride ? sums[TID - stride] : 0; // fault: shared-race
    if (Fixed) __syncthreads();
    sums[TID] += left; // fault: shared-race
  }
  data[GID] = sums[TID];
}

TWINS(pingPong, float *data, int steps) {
  __shared__ float cells[2][130];
  int side = 0;
  for (int i = 0; i < steps; ++i) {
    cells[side][TID] = data[GID]; // fault: shared-race
    __syncthreads();
    data[GID] = cells[side][TID + 1]; // fault: shared-race
    side = Fixed ? side ^ 1 : side | 1;
  }
}

TWINS(swappedPointers, float *data, int steps) {
  __shared__ float even[129], odd[129];
  float *from = even, *to = odd;
  for (int i = 0; i < steps; ++i) {
    to[TID] = from[TID + 1] + data[GID]; // fault: shared-race
    if (Fixed) __syncthreads();
    float *old = from;
    from = to, to = old;
  }
  data[GID] = from[TID];
}

TWINS(ringOfThree, float *data, int steps) {
  __shared__ float ring[3][128];
  for (int i = 0; i < steps; ++i) {
    ring[(i + (Fixed ? 2 : 3)) % 3][TID] = data[GID]; // fault: shared-race
    data[GID] = ring[i % 3][127 - TID]; // fault: shared-race
    __syncthreads();
  }
}

TWINS(bitonic, int *data) {
  __shared__ int keys[128];
  keys[TID] = data[GID];
  __syncthreads();
  for (int size = 2; size <= 128; size *= 2)
    for (int gap = size / 2; gap > 0; gap /= 2) {
      int other = TID ^ gap;
      if (other > TID) { int a = keys[TID], b = keys[other]; if ((a > b) == !(TID & size)) keys[TID] = b, keys[other] = a; } // fault: shared-race
      if (Fixed || gap == 1) __syncthreads();
    }
  data[GID] = keys[TID];
}

TWINS(swizzle, float *data) {
  __shared__ float tile[16][8];
  int row = TID / 8, column = TID % 8;
  tile[row][Fixed ? column ^ (row & 7) : column | (row & 7)] = data[GID]; // fault: shared-race
  __syncthreads();
  data[GID] = tile[TID % 16][TID / 16];
}

TWINS(runtimeDivisor, float *out, int width) {
  out[GID / width * width + (Fixed ? GID % width : 0)] = TID; // fault: global-race
}

TWINS(gridStride, float *data, int n) {
  for (int i = GID; i < n; i += Fixed ? gridDim.x * blockDim.x : blockDim.x)
    data[i] *= 2; // fault: global-race
}

TWINS(rowPerBlock, float *data, int rows, int columns) {
  for (int row = blockIdx.x; row < rows; row += gridDim.x)
    for (int column = TID; column < columns; column += Fixed ? 128 : 64)
      data[row * columns + column] += 1; // fault: global-race
}

TWINS(inclusiveChunk, float *data, int chunk) {
  for (int i = 0; Fixed ? i < chunk : i <= chunk; ++i)
    data[GID * chunk + i] += 1; // fault: global-race
}

TWINS(walkingPointer, float *data, int n) {
  for (float *p = data + GID; p < data + n; p += gridDim.x * (Fixed ? 128 : 127))
    *p += 1; // fault: global-race
}

TWINS(barrierInEmptyLoop, float *data, int n) {
  __shared__ float tile[128];
  tile[TID] = data[GID]; // fault: shared-race
  for (int i = 0; i < (Fixed ? max(n, 1) : n); ++i) __syncthreads();
  data[GID] = tile[127 - TID]; // fault: shared-race
}

TWINS(continueSkipsBarrier, float *data, int n) {
  __shared__ float tile[128];
  for (int i = 0; i < n; ++i) {
    tile[TID] = data[GID]; // fault: shared-race
    __syncthreads();
    data[GID] += tile[127 - TID]; // fault: shared-race
    if (!Fixed && i % 8 == 7) continue;
    __syncthreads();
  }
}

TWINS(breakSkipsBarrier, float *data, const int *stop, int n) {
  __shared__ float tile[128];
  for (int i = 0; i < n; ++i) {
    tile[TID] = data[GID];
    __syncthreads();
    data[GID] += tile[127 - TID]; // fault: shared-race
    if (stop[i]) break;
    __syncthreads();
  }
  if (Fixed) __syncthreads();
  tile[TID] = 0; // fault: shared-race
}

TWINS(lateTrip, float *data, int n) {
  __shared__ float tile[128];
  for (int i = 0; i < n; ++i) {
    tile[TID] = data[GID]; // fault: shared-race
    if (Fixed || i != 300) __syncthreads();
    data[GID] = tile[127 - TID]; // fault: shared-race
    __syncthreads();
  }
}

TWINS(halo, const float *in, float *out) {
  __shared__ float tile[132];
  tile[TID] = in[GID]; // fault: shared-race
  if (TID < 4) tile[TID + (Fixed ? 128 : 127)] = in[GID + 128]; // fault: shared-race
  __syncthreads();
  out[GID] = tile[TID] + tile[TID + 4];
}

TWINS(calledTwice, float *data) {
  __shared__ float slot;
  auto broadcast = [&](auto value, int from) {
    if (TID == from) slot = value; // fault: shared-race
    __syncthreads();
    auto result = slot; // fault: shared-race
    if (Fixed) __syncthreads();
    return result;
  };
  data[GID] = broadcast(data[GID] + broadcast(data[GID], 0), 1);
}

template <int Shift> __device__ __noinline__ float shifted(const float *tile) { return tile[(TID + Shift) % 128]; }
__global__ void throughCall(float *data) {
  __shared__ float tile[128];
  tile[TID] = data[GID];
  data[GID] = shifted<128>(tile);
}

TWINS(negativeDivision, float *out) {
  if (TID % 2 == 0 || TID == 63) out[blockIdx.x * 256 + 64 + (Fixed ? TID - 64 : (TID - 64) / 2)] = TID; // fault: global-race
}

TWINS(shortCounter, float *out, int n) {
  unsigned char at = TID;
  for (int i = 0; i < n; ++i, at += Fixed ? 128 : 129) out[blockIdx.x * 256 + at] = TID; // fault: global-race
}

TWINS(inPlaceTranspose, float *a, int n) {
  int row = blockIdx.x, column = TID;
  if (row < n && column < n && (!Fixed || row < column)) { float v = a[row * n + column]; a[row * n + column] = a[column * n + row]; a[column * n + row] = v; } // fault: global-race
}

TWINS(blelloch, float *data) {
  __shared__ float t[256];
  t[2 * TID] = data[2 * GID], t[2 * TID + 1] = data[2 * GID + 1];
  int offset = 1;
  for (int d = 128; d > 0; d >>= 1) {
    if (Fixed || d > 16) __syncthreads();
    if (TID < d) t[offset * (2 * TID + 2) - 1] += t[offset * (2 * TID + 1) - 1]; // fault: shared-race
    offset *= 2;
  }
  __syncthreads();
  data[2 * GID] = t[255];
}

TWINS(csrRows, const int *start, const float *values, float *out) {
  float sum = 0;
  for (int i = start[blockIdx.x] + TID; i < start[blockIdx.x + 1]; i += 128) sum += values[i];
  if (Fixed) atomicAdd(out + blockIdx.x, sum); else out[blockIdx.x] += sum; // fault: global-race
}

TWINS(gotoLoop, float *data, int n) {
  __shared__ float tile[128];
  if (n & 1) goto middle;
top:
  tile[TID] = data[GID]; // fault: shared-race
  __syncthreads();
middle:
  data[GID] += tile[127 - TID]; // fault: shared-race
  if (Fixed) __syncthreads();
  if (--n > 0) goto top;
}
