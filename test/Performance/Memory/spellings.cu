// Accesses that are not plain loads and stores.
// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-arch=sm_80 --kopt-block=128 --kopt-checks=memory %s 2>%t.err | FileCheck %s
// RUN: grep -e warning: -e remark: %t.err | count 1
#include <mma.h>

// CHECK-LABEL: fragment  (sm_80)
// CHECK: shared load {{.*}} 4-way
__global__ void fragment(float *out) {
  using namespace nvcuda::wmma;
  extern __shared__ float tile[];
  nvcuda::wmma::fragment<accumulator, 16, 16, 16, float> part;
  load_matrix_sync(part, tile, 64, mem_row_major);
  store_matrix_sync(out, part, 16, mem_row_major);
}

// CHECK-LABEL: predicated  (sm_80)
// CHECK: memory 1 of 1 accesses have no bank conflict and waste no sector
__global__ void predicated(float4 *out) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %1, 0; @p st.global.v4.f32 [%0], {0.0, 0.0, 0.0, 0.0}; }" ::"l"(out + 64 * threadIdx.x), "r"(int(threadIdx.x == 0)));
}

// CHECK-LABEL: recast  (sm_80)
// CHECK: memory 2 of 2 accesses
__global__ void recast(const int4 *in) {
  extern __shared__ short rows[][256];
  *((int4 *)&rows[blockIdx.x][0] + threadIdx.x) = in[threadIdx.x];
}

// CHECK-LABEL: structs  (sm_80)
// CHECK: index 1-D grid of 1-D blocks
// CHECK: memory 2 of 2 accesses
__global__ void structs(const float4 *in, float4 *out) {
  unsigned i = __umul24(blockIdx.x, blockDim.x) + threadIdx.x;
  out[i] = in[i];
}
