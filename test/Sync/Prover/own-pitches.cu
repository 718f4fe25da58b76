// A pitch is assumed to cover its row only if the caller can widen it. Each racy kernel has a twin.
// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_80 --kopt-register-source=estimate --kopt-report-format=json %s > %t
// RUN: jq -r '.kernels[] | "\(.name) \(.sync.verdict)"' %t | FileCheck %s

__device__ void fill(float *out, int pitch, int n) {
  for (int i = threadIdx.x; i < n; i += 128)
    out[blockIdx.x * pitch + i] = i;
}

// CHECK-DAG: capped unknown
// CHECK-DAG: cappedTwin proved
__global__ __launch_bounds__(128) void capped(float *out, int n, int other) { fill(out, n > 8192 ? 8192 : n, n); }
__global__ __launch_bounds__(128) void cappedTwin(float *out, int n, int other) { fill(out, n < 8192 ? 8192 : n, n); }

// CHECK-DAG: rounded unknown
// CHECK-DAG: roundedTwin proved
__global__ __launch_bounds__(128) void rounded(float *out, int n, int other) { fill(out, n / 2 * 2, n); }
__global__ __launch_bounds__(128) void roundedTwin(float *out, int n, int other) { fill(out, (n + 1) / 2 * 2, n); }

// CHECK-DAG: chosen unknown
// CHECK-DAG: chosenTwin proved
__global__ __launch_bounds__(128) void chosen(float *out, int n, int other) { fill(out, other ? n / 2 * 2 : n, n); }
__global__ __launch_bounds__(128) void chosenTwin(float *out, int n, int other) { fill(out, other ? n + 2 : n, n); }

// CHECK-DAG: shortened unknown
// CHECK-DAG: shortenedTwin proved
__global__ __launch_bounds__(128) void shortened(float *out, int n, int other) { fill(out, n - other, n); }
__global__ __launch_bounds__(128) void shortenedTwin(float *out, int n, int other) { fill(out, n + other, n); }

// CHECK-DAG: throughFloats unknown
// CHECK-DAG: throughFloatsTwin proved
__global__ __launch_bounds__(128) void throughFloats(float *out, int n, int other) { fill(out, int(n * 0.5f), n); }
__global__ __launch_bounds__(128) void throughFloatsTwin(float *out, int n, int other) { fill(out, other | 1, n); }

// CHECK-DAG: shifted unknown
// CHECK-DAG: shiftedTwin proved
__global__ __launch_bounds__(128) void shifted(float *out, int n, int other) { fill(out, n >> 1, n); }
__global__ __launch_bounds__(128) void shiftedTwin(float *out, int n, int other) { fill(out, 1 << other, n); }

// CHECK-DAG: product unknown
// CHECK-DAG: productTwin proved
__global__ __launch_bounds__(128) void product(float *out, int n, int other) { fill(out, n / 2 * 2 * other, n * other); }
__global__ __launch_bounds__(128) void productTwin(float *out, int n, int other) { fill(out, n * other, n * other); }

// The loop has no end but that of the array, so it runs on through the rows of later blocks.
// CHECK-DAG: endless unknown
// CHECK-DAG: endlessTwin proved
__global__ __launch_bounds__(128) void endless(float *out, int pitch, int n) {
  for (int i = blockIdx.x * pitch + threadIdx.x; i < n; i += 128)
    out[i] = blockIdx.x;
}
__global__ __launch_bounds__(128) void endlessTwin(float *out, int pitch, int n) {
  for (int i = blockIdx.x * pitch + threadIdx.x; i < min(n, int(blockIdx.x + 1) * pitch); i += 128)
    out[i] = blockIdx.x;
}

// CHECK-DAG: fromHost unknown
// CHECK-DAG: fromHostTwin proved
__global__ void fromHost(float *out, int pitch, int n) { fill(out, pitch, n); }
__global__ void fromHostTwin(float *out, int pitch, int n) { fill(out, pitch, n); }
void launch(float *out, int rows, int n) {
  fromHost<<<rows, 128>>>(out, n / 32 * 32, n);
  fromHostTwin<<<rows, 128>>>(out, (n + 31) / 32 * 32, n);
}
