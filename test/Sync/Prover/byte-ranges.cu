// Races are decided by the bytes that threads touch, whatever names them.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=128

#include "../Inputs/twins.h"
#include <cuda_fp16.h>

TWINS(vectorView, const float4 *in, float *out) {
  __shared__ float4 quads[128];
  quads[TID] = in[GID]; // fault: shared-race
  out[GID] = ((float *)quads)[Fixed ? 4 * TID + 3 : 4 * TID + 4]; // fault: shared-race
}

TWINS(packedBytes, const char *in, int *out) {
  __shared__ __align__(4) char bytes[128];
  bytes[TID] = in[GID]; // fault: shared-race
  if (Fixed) __syncthreads();
  if (TID < 32) out[GID] = ((int *)bytes)[TID]; // fault: shared-race
}

struct Particle { float position, speed; };
TWINS(structFields, const float *in, float *out) {
  __shared__ Particle all[129];
  all[TID].position = in[GID]; // fault: shared-race
  out[GID] = Fixed ? all[TID + 1].speed : all[TID + 1].position; // fault: shared-race
}

struct Box { float corners[12]; };
TWINS(structCopy, const Box *in, float *out) {
  __shared__ Box boxes[128];
  boxes[TID] = in[GID]; // fault: shared-race
  if (Fixed) __syncthreads();
  out[GID] = boxes[127 - TID].corners[11]; // fault: shared-race
}

TWINS(bitFields, const int *in) {
  __shared__ volatile struct { unsigned low : 4, high : 4; } pairs[128];
  if (TID % 2) pairs[Fixed ? TID : TID / 2].low = in[GID]; // fault: shared-race
  else pairs[Fixed ? TID : TID / 2].high = in[GID]; // fault: shared-race
}

TWINS(unionPhases, const float *in, double *out) {
  __shared__ union { float narrow[128]; double wide[128]; } stage;
  stage.narrow[TID] = in[GID];
  __syncthreads();
  float value = stage.narrow[TID]; // fault: shared-race
  if (Fixed) __syncthreads();
  stage.wide[TID] = value; // fault: shared-race
  __syncthreads();
  out[GID] = stage.wide[127 - TID];
}

extern __shared__ float weights[];
extern __shared__ short labels[];
TWINS(externArrays, const float *in, float *out) {
  short *mine = labels + (Fixed ? 2 : 1) * blockDim.x;
  weights[TID] = in[GID]; // fault: shared-race
  mine[TID] = TID; // fault: shared-race
  __syncthreads();
  out[GID] = weights[127 - TID] * mine[127 - TID];
}

TWINS(genericPointer, float *scratch, float *out, bool fits) {
  __shared__ float tile[128];
  float *buffer = fits ? tile : scratch + blockIdx.x * 128;
  buffer[TID] = out[GID]; // fault: shared-race
  if (Fixed) __syncthreads();
  out[GID] = tile[127 - TID]; // fault: shared-race
}

TWINS(roundedUpPointer, float *out) {
  float *aligned = (float *)(((size_t)weights + 15) & ~size_t(15));
  aligned[TID] = out[GID]; // fault: shared-race
  if (Fixed) __syncthreads();
  out[GID] = aligned[127 - TID]; // fault: shared-race
}

TWINS(clearedRows, float *out) {
  __shared__ float rows[129][8];
  memset(rows[TID], 0, Fixed ? 32 : 36); // fault: shared-race
  rows[TID][1] = out[GID];
  __syncthreads();
  out[GID] = rows[127 - TID][0] + rows[127 - TID][1];
}

TWINS(histogram, const unsigned char *in, int *out) {
  __shared__ int bins[128];
  bins[TID] = 0;
  __syncthreads();
  atomicAdd(&bins[in[GID] / 2], 1); // fault: shared-race
  if (Fixed) __syncthreads();
  atomicAdd(&out[TID], bins[TID]); // fault: shared-race
}

TWINS(atomicScope, const int *in, int *total) {
  if (Fixed) atomicAdd_block(total + blockIdx.x, in[GID]);
  else atomicAdd_block(total, in[GID]); // fault: global-race
}

TWINS(mixedScopes, const int *in, int *total) {
  if (blockIdx.x != 0) atomicAdd(total, in[GID]); // fault: global-race
  else if (Fixed) atomicAdd_system(total, 1);
  else atomicAdd_block(total, 1); // fault: global-race
}

TWINS(clearedByFirstBlock, const int *in, int *total) {
  int *mine = Fixed ? total + blockIdx.x : total;
  if ((Fixed ? TID : GID) == 0) *mine = 0; // fault: global-race
  __syncthreads();
  atomicAdd(mine, in[GID]); // fault: global-race
}

TWINS(volatileOrdersNothing, float *data) {
  __shared__ volatile float tile[128];
  tile[TID] = data[GID]; // fault: shared-race
  if (Fixed) __syncthreads();
  data[GID] = tile[TID ^ 1]; // fault: shared-race
}

TWINS(sameInOneBlockOnly, int *out) {
  out[Fixed ? blockIdx.x : 0] = blockIdx.x; // fault: global-race
}

TWINS(sameValueShifted, char *bytes) {
  if (TID == 0) *(int *)(bytes + 4 * blockIdx.x) = 1; // fault: global-race
  if (TID == 1) *(short *)(bytes + 4 * (Fixed ? gridDim.x + blockIdx.x : blockIdx.x) + 2) = 1; // fault: global-race
}

TWINS(sameValuePerTrip, int *out, int n) {
  __shared__ int step;
  for (int i = 0; i < n; ++i) {
    step = i; // fault: shared-race
    if (Fixed) __syncthreads();
  }
  __syncthreads();
  out[GID] = step;
}

TWINS(clockStamp, long long *out) {
  if (!Fixed || TID == 0) out[blockIdx.x] = clock64(); // fault: global-race
}

TWINS(ticketValue, int *counter, int *last) {
  int ticket = atomicAdd(counter, 1);
  last[Fixed ? GID : 0] = ticket; // fault: global-race
}

TWINS(barrierStopsAtBlock, float *data, float *out) {
  data[GID] = TID; // fault: global-race
  __syncthreads();
  out[GID] = data[Fixed ? GID ^ 1 : GID + 1]; // fault: global-race
}

TWINS(narrowIndex, float *out) {
  unsigned char slot = Fixed ? 2 * TID : 4 * TID;
  out[blockIdx.x * 256 + slot] = TID; // fault: global-race
}

struct Image { float *pixels; int width; };
TWINS(pointerInArgument, Image image) {
  image.pixels[GID] = image.pixels[Fixed ? GID : GID + 1] * 2; // fault: global-race
}

TWINS(cacheHints, float *data, const float *in) {
  __stcg(data + GID, __ldcs((Fixed ? in : data) + GID + 1)); // fault: global-race
}

TWINS(sharedValueDiffersByBlock, int *out) {
  __shared__ int slot;
  if (TID == 0) slot = blockIdx.x;
  __syncthreads();
  if (TID == 0) out[Fixed ? blockIdx.x : 0] = slot; // fault: global-race
}

TWINS(sharedBaseDiffersByBlock, int *out) {
  __shared__ int base;
  if (TID == 0) base = Fixed ? 0 : gridDim.x - blockIdx.x;
  __syncthreads();
  if (TID == 0) out[base + blockIdx.x] += 1; // fault: global-race
}

TWINS(halfAtomic, __half *out) {
  atomicAdd(out + 2 * blockIdx.x, __half(1.f)); // fault: global-race
  if (TID == 0) out[2 * blockIdx.x + Fixed] = __half(0.f); // fault: global-race
}

TWINS(casLoop, float *best, const float *in) {
  int old = Fixed ? atomicAdd((int *)best, 0) : 0, assumed;
  do { assumed = old; old = atomicCAS((int *)best, assumed, __float_as_int(fmaxf(in[GID], __int_as_float(assumed)))); } while (old != assumed); // fault: global-race
  if (!Fixed && GID == 0) *best = 0; // fault: global-race
}

TWINS(asmStore, float *out) {
  __shared__ float tile[128];
  asm volatile("st.shared.f32 [%0+4], %1;" ::"r"((unsigned)__cvta_generic_to_shared(tile + TID)), "f"(out[GID])); // fault: shared-race
  out[GID] = tile[TID + Fixed]; // fault: shared-race
}

TWINS(asmPredicatedStore, float *out) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p st.global.f32 [%0], %1; }" ::"l"(out + blockIdx.x), "f"(float(TID)), "r"(int(TID < (Fixed ? 1 : 2)))); // fault: global-race
}

TWINS(modfOutput, float *data, float *out) {
  out[GID] = modff(data[GID], data + (Fixed ? GID : GID + 1)); // fault: global-race
}

TWINS(batchedPointers, float **rows) {
  float *row = rows[0];
  row[Fixed ? GID : TID + blockIdx.x] += 1; // fault: global-race
}

TWINS(sameValue, int *found) {
  if (GID % 2) *found = Fixed ? 1 : GID; // fault: global-race
}

TWINS(sameValueThenAtomic, int *out) {
  __shared__ int count;
  count = 0; // fault: shared-race
  if (Fixed) __syncthreads();
  atomicAdd(&count, 1); // fault: shared-race
  __syncthreads();
  out[GID] = count;
}

// Each thread draws a different ticket.
__global__ void compact(int *count, const int *in, int *out) {
  if (in[GID] > 0) out[atomicAdd(count, 1)] = in[GID];
}

TWINS(floatIndex, float *out) {
  out[Fixed ? GID : int(GID * 0.5f)] = GID; // fault: global-race
}

TWINS(reservedPairs, int *counter, int *out) {
  int at = atomicAdd(counter, Fixed ? 2 : 1);
  out[at] = TID; out[at + 1] = TID; // fault: global-race
}

TWINS(wrappingTickets, unsigned *counter, int *out) {
  out[Fixed ? GID : atomicInc(counter, 15)] = GID; // fault: global-race
}

// The assumption about pitches must not excuse a guard that overruns the row.
TWINS(pitchOffByOne, float *out, int width) {
  if (Fixed ? TID < width : TID <= width) out[blockIdx.x * width + TID] += 1; // unproved
}
