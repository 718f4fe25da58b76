// A build prints a fault as a warning with its witness, and fails only on request.
// REQUIRES: cuda
// DEFINE: %{cc} = kernel-cc --kopt-register-source=estimate --cuda-gpu-arch=sm_80 -O2 -c %s -o %t.o
// RUN: rm -f %t.o && %{cc} -Werror 2>&1 | FileCheck %s -DLEVEL=warning --implicit-check-not=shared-race
// RUN: test -s %t.o && rm %t.o
// RUN: not %{cc} --kopt-werror 2>&1 | FileCheck %s -DLEVEL=error
// RUN: test ! -e %t.o
// RUN: %{cc} --kopt-werror -DFIXED 2>&1 | not grep -E 'warning|error'
// RUN: test -s %t.o

__device__ float first(const float *values) { return values[0]; }

__global__ void broadcast(float *data) {
  __shared__ float tile[2];
  tile[threadIdx.x] = data[threadIdx.x];
#ifdef FIXED
  __syncthreads();
#endif
  data[threadIdx.x] = first(tile);
}
// CHECK: build.cu:11:{{[0-9]+}}: [[LEVEL]]: read of 'tile[0]' races with a write by another thread [shared-race]
// CHECK-DAG: build.cu:11:{{[0-9]+}}: note: thread (1,0,0) reads shared bytes 0-3 of 'tile'
// CHECK-DAG: build.cu:15:{{[0-9]+}}: note: thread (0,0,0) of the same block writes those bytes, with no barrier between the accesses
// CHECK-DAG: build.cu:19:{{[0-9]+}}: note: in 'first', called here
// CHECK-DAG: note: with block 2, grid 1
// CHECK-DAG: note: insert '__syncwarp()' before this statement

// An unknown verdict fails no build, even with --kopt-werror.
__global__ void scatter(const int *to, int *out) { out[to[threadIdx.x]] = threadIdx.x; }

void launch(float *data) { broadcast<<<1, 2>>>(data); }
