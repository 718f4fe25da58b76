// What cannot be decided is unknown, at a line and with a reason, and is no failure.
// REQUIRES: cuda
// RUN: %S/Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=128

#include "Inputs/twins.h"

__global__ void scatter(const int *to, const float *in, float *out) {
  out[to[GID]] = in[GID]; // unknown: depends on values in memory
}

__global__ void gather(const int *from, const float *in, float *out) {
  out[GID] = in[from[GID]];
}

__global__ void atomicScatter(const int *to, const float *in, float *out) {
  atomicAdd(&out[to[GID]], in[GID]);
}

__device__ void elsewhere(float *data);
__global__ void opaqueCall(float *data) {
  elsewhere(data); // unknown: elsewhere
}

__global__ void indirectCall(void (*step)(float *), float *data) {
  step(data); // unknown: call
}

__global__ void unmodelledAssembly(float *data) {
  asm volatile("future.store [%0];" ::"l"(data) : "memory"); // unknown: future.store
}

TWINS(branchOutOfAssembly, float *data) {
  __shared__ float tile[128];
  tile[TID] = data[GID];
  if (!Fixed) asm volatile("bra SKIP;"); // unknown: a branch out of inline PTX
  __syncthreads();
  asm volatile("SKIP:");
  data[GID] = tile[127 - TID];
}

// Every coordinate beyond the edge is clamped to one element.
TWINS(clampedSurfaceStore, cudaSurfaceObject_t surface) {
  surf1Dwrite(TID, surface, 4 * GID, Fixed ? cudaBoundaryModeTrap : cudaBoundaryModeClamp); // unknown: sust
}
