// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-arch=sm_80 --kopt-checks=memory --kopt-register-source=estimate --kopt-report-format=json %s \
// RUN:   | jq -r '.kernels | sort_by(.location.line, .name)[] | .name + ": " + (.launches[0].memory.indices | map(.form + if .grid_stride then ", grid-stride" else "" end) | join("; "))' \
// RUN:   | FileCheck %s --match-full-lines

template <int Grid, int Block> __global__ void linear(float *data) {
  unsigned block = blockIdx.x + (Grid > 1) * gridDim.x * blockIdx.y + (Grid > 2) * gridDim.x * gridDim.y * blockIdx.z;
  unsigned thread = threadIdx.x + (Block > 1) * blockDim.x * threadIdx.y + (Block > 2) * blockDim.x * blockDim.y * threadIdx.z;
  data[block * blockDim.x * (Block > 1 ? blockDim.y : 1) * (Block > 2 ? blockDim.z : 1) + thread] *= 2;
}
void (*instances[])(float *) = {linear<1, 1>, linear<1, 2>, linear<1, 3>, linear<2, 1>, linear<2, 2>, linear<2, 3>, linear<3, 1>, linear<3, 2>, linear<3, 3>};
// CHECK:      linear<1, 1>: 1-D grid of 1-D blocks
// CHECK-NEXT: linear<1, 2>: 1-D grid of 2-D blocks
// CHECK-NEXT: linear<1, 3>: 1-D grid of 3-D blocks
// CHECK-NEXT: linear<2, 1>: 2-D grid of 1-D blocks
// CHECK-NEXT: linear<2, 2>: 2-D grid of 2-D blocks
// CHECK-NEXT: linear<2, 3>: 2-D grid of 3-D blocks
// CHECK-NEXT: linear<3, 1>: 3-D grid of 1-D blocks
// CHECK-NEXT: linear<3, 2>: 3-D grid of 2-D blocks
// CHECK-NEXT: linear<3, 3>: 3-D grid of 3-D blocks

// CHECK-NEXT: image: 2-D grid of 2-D blocks, by coordinates
__global__ void image(float *data, int width) {
  data[(blockIdx.y * blockDim.y + threadIdx.y) * width + blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}

// CHECK-NEXT: strided: 1-D grid of 1-D blocks, grid-stride
__global__ void strided(float *data, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    data[i] *= 2;
}

// CHECK-NEXT: literal: 1-D grid of 1-D blocks
__global__ void literal(float *data) { data[blockIdx.x * 256 + threadIdx.x] *= 2; }
void launch(float *data) { literal<<<8, 256>>>(data); }
