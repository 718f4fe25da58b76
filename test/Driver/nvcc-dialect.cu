// What nvcc accepts and clang refuses or drops.
// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-arch=sm_90 -std=c++17 %s | FileCheck %s
#include <algorithm>
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <omp.h>

// CHECK-DAG: shared 8 B static (ready 8)
__global__ void withBarrier(int *out) {
  __shared__ cuda::barrier<cuda::thread_scope_block> ready;
  if (threadIdx.x == 0)
    init(&ready, blockDim.x);
  __syncthreads();
  ready.arrive_and_wait();
  *out = 1;
}

// CHECK-DAG: shared {{[0-9]+}} B static (state {{[0-9]+}})
template <int Stages> __global__ void withPipeline(int *out) {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, Stages> state;
  auto pipeline = cuda::make_pipeline(cooperative_groups::this_thread_block(), &state);
  pipeline.producer_acquire();
  pipeline.producer_commit();
}
template __global__ void withPipeline<2>(int *);

// CHECK-DAG: cluster 4
__global__ void __cluster_dims__(4, 1, 1) withCluster() { cooperative_groups::this_cluster().sync(); }

// CHECK-DAG: capped at 40
__managed__ int total;
__global__ void __maxnreg__(40) withManaged(size_t size) {
  if (threadIdx.x == 0)
    total = min(size, 7) + max(threadIdx.x, 2.0) + min(total, 3);
}

__global__ void withHints(float *data, int *count) {
  __stcs(data, __ldca(data + 1));
  __nv_atomic_fetch_add(count, 1, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
  __nv_atomic_store_n(count + 1, __nv_atomic_load_n(count, __NV_ATOMIC_RELAXED), __NV_ATOMIC_RELAXED);
}

int threads(long limit) { return min(omp_get_max_threads(), limit) + max(1, 2); }

int smaller(int a, int b) {
  using namespace std;
  return min(a, b);
}
