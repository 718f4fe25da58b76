// Copies of one store are in different rows only where nothing says otherwise.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=32,4 --kopt-grid=1

__device__ void put(int *to, int index, int value) { to[index] = value; }

__global__ void onePlane(int *out, int pitch) {
  put(out, threadIdx.y * pitch + threadIdx.x, threadIdx.x);
}

// The two stores share a line, and meet for a shift of 1.
__global__ void twoPlanes(int *out, int pitch, int shift) { // unproved
  int i = threadIdx.y * pitch + threadIdx.x;
  put(out, i, threadIdx.x);
  put(out, i + shift, -1 - threadIdx.x);
}

// An iterator whose steps the host has worked out.
__global__ void iterator(int *out, int pitch, int step, int jump) {
  int i = threadIdx.y * pitch + threadIdx.x;
#pragma unroll
  for (int copy = 0; copy < 4; ++copy) {
    put(out, i, threadIdx.x);
    i += copy % 2 ? jump : step;
  }
}

__global__ void shortSteps(int *out, int pitch, int step, int jump) { // unproved
  __builtin_assume(step > 0 && step < 8);
  int i = threadIdx.y * pitch + threadIdx.x;
#pragma unroll
  for (int copy = 0; copy < 4; ++copy) {
    put(out, i, threadIdx.x);
    i += copy % 2 ? jump : step;
  }
}
