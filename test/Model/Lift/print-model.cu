// --print-model shows the events, guards and loops that a kernel is lifted to.
// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-checks=sync --kopt-register-source=estimate --kopt-arch=sm_90 \
// RUN:   --kopt-block=64 --kopt-grid=4 --kopt-print-model %s | FileCheck %s

// An early return becomes a guard on all that follows it.
// CHECK-LABEL: guarded (sm_90)
// CHECK:      model for block (64, 1, 1), grid (4, 1, 1)
// CHECK-NEXT:   global 'out'
// CHECK-NEXT:   line [[@LINE+4]]: write 4 bytes of 'out' at 4 * threadIdx.x + 256 * blockIdx.x if threadIdx.x + 64 * blockIdx.x < n
__global__ void guarded(int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  out[i] = 1;
}

// Each loop has a counter from 0, in which its induction variables are written.
// CHECK-LABEL: nested (sm_90)
// CHECK:      {{^    }}line [[@LINE+7]]: for k = 0, 1, ...; goes on if rows > k
// CHECK-NEXT: {{^      }}line [[@LINE+7]]: for k.2 = 0, 1, ...; entered if rows > k; goes on if threadIdx.x + 64 * k.2 < columns
// CHECK-NEXT: {{^        }}line [[@LINE+7]]: write 2 bytes of 'tile' at 2 * threadIdx.x + 128 * k.2 if rows > k && threadIdx.x + 64 * k.2 < columns
// CHECK-NEXT: {{^      }}line [[@LINE+7]]: barrier 0 of the block if rows > k
__global__ void nested(int rows, int columns) {
  extern __shared__ short tile[];
  int t = threadIdx.x;
  for (int row = 0; row < rows; ++row) {
    for (int column = t; column < columns; column += 64)
      tile[column] = row;
    __syncthreads();
  }
}

// CHECK-LABEL: qualified (sm_90)
// CHECK:      update 4 bytes of 'count' at 0 with add(1) [atomic, device scope]
// CHECK-NEXT: fence() [acquire, release, block scope]
// CHECK-NEXT: warp.barrier(mask: 0xffffffff)
// CHECK-NEXT: barrier 1 of 64 threads
__global__ void qualified(int *count) {
  atomicAdd(count, 1);
  __threadfence_block();
  __syncwarp();
  asm volatile("bar.sync 1, 64;" ::: "memory");
}

// CHECK-LABEL: opaque (sm_90)
// CHECK: unmodelled: {{.*}}elsewhere
__device__ void elsewhere();
__global__ void opaque() { elsewhere(); }

// Names say what they stand for.
// CHECK-LABEL: named (sm_90)
// CHECK: given {{n == host.n|host.n == n}}
// CHECK: shuffle(mask: 0xffffffff, value: fadd.f32(load.in(4 * threadIdx.x), load.in(0)), source lane: 0)
// CHECK: update 4 bytes of 'flag' at 0 with xchg(7)
__global__ void named(const float *in, float *out, int *flag, int n) {
  out[n + blockIdx.x * 64 + threadIdx.x] = __shfl_sync(~0u, in[threadIdx.x] + in[0], 0);
  atomicExch(flag, 7);
}
void launch(float *in, float *out, int *flag, int n) { named<<<4, 64>>>(in, out, flag, n); }
