// The toolkit's wrappers of cp.async and mbarrier.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_80 \
// RUN:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/../Inputs %s > %t.json
// RUN: jq -r -f %S/../Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
#include "ptx.h"
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;

struct EarlyReuse;
struct HighCount;
struct LateWrite;
struct ShortWait;

// CHECK-DAG: primitives<Correct>: proved
template <class Variant>
__global__ void primitives(const float *in, float *out, int n) {
  __shared__ float tile[2][64];
  int t = threadIdx.x;
  __pipeline_memcpy_async(&tile[0][t], in + t, sizeof(float));
  __pipeline_commit();
  for (int k = 0; k < n; ++k) {
    if (k + 1 < n)
      __pipeline_memcpy_async(&tile[(k + 1) % 2][t], in + (k + 1) * 64 + t, sizeof(float));
    __pipeline_commit();
    __pipeline_wait_prior(IS(ShortWait) ? 2 : 1);
    __syncthreads();
    // CHECK-DAG: primitives<ShortWait>: fault async-race at [[#@LINE+1]]
    out[k * 64 + t] = tile[k % 2][63 - t];
    __syncthreads();
  }
}
void launchPrimitives(const float *in, float *out, int n) {
  primitives<Correct><<<1, 64>>>(in, out, n);
  primitives<ShortWait><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: waitPrior<Correct>: proved
template <class Variant>
__global__ void waitPrior(const float *in, float *out, int n) {
  __shared__ float tile[2][64];
  int t = threadIdx.x;
  auto pipeline = cuda::make_pipeline();
  for (int k = 0; k < 2; ++k) {
    pipeline.producer_acquire();
    cuda::memcpy_async(&tile[k][t], in + k * 64 + t, sizeof(float), pipeline);
    pipeline.producer_commit();
  }
  cuda::pipeline_consumer_wait_prior<IS(ShortWait) ? 1 : 0>(pipeline);
  // CHECK-DAG: waitPrior<ShortWait>: fault async-race at [[#@LINE+1]]
  out[t] = tile[0][t] + tile[1][t];
}
void launchWaitPrior(const float *in, float *out, int n) {
  waitPrior<Correct><<<1, 64>>>(in, out, n);
  waitPrior<ShortWait><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: barrierCopy<Correct>: proved
template <class Variant>
__global__ void barrierCopy(const float *in, float *out, int n) {
  __shared__ float tile[64];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  auto block = cg::this_thread_block();
  int t = threadIdx.x;
  if (t == 0)
    init(&barrier, 64);
  block.sync();
  for (int k = 0; k < n; ++k) {
    cuda::memcpy_async(block, tile, in + k * 64, sizeof(tile), barrier);
    barrier.arrive_and_wait();
    // CHECK-DAG: barrierCopy<EarlyReuse>: fault {{async|shared}}-race at [[#@LINE+1]]
    out[k * 64 + t] = tile[63 - t];
    if (!IS(EarlyReuse))
      barrier.arrive_and_wait();
  }
}
void launchBarrierCopy(const float *in, float *out, int n) {
  barrierCopy<Correct><<<1, 64>>>(in, out, n);
  barrierCopy<EarlyReuse><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: splitBarrier<Correct>: proved
template <class Variant>
__global__ void splitBarrier(const float *in, float *out, int n) {
  __shared__ float tile[64];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  int t = threadIdx.x;
  if (t == 0)
    init(&barrier, IS(HighCount) ? 65 : 64);
  __syncthreads();
  if (!IS(LateWrite))
    tile[t] = in[t];
  auto token = barrier.arrive();
  if (IS(LateWrite))
    tile[t] = in[t];
  // CHECK-DAG: splitBarrier<HighCount>: fault barrier-deadlock at [[#@LINE+1]]
  barrier.wait(std::move(token));
  // CHECK-DAG: splitBarrier<LateWrite>: fault shared-race at [[#@LINE+1]]
  out[t] = tile[63 - t];
}
void launchSplitBarrier(const float *in, float *out, int n) {
  splitBarrier<Correct><<<1, 64>>>(in, out, n);
  splitBarrier<HighCount><<<1, 64>>>(in, out, n);
  splitBarrier<LateWrite><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: groupCopy<Correct>: proved
template <class Variant>
__global__ void groupCopy(const float *in, float *out, int n) {
  __shared__ float tile[2][64];
  auto block = cg::this_thread_block();
  int t = threadIdx.x;
  cg::memcpy_async(block, tile[0], in, sizeof(tile[0]));
  for (int k = 0; k < n; ++k) {
    cg::memcpy_async(block, tile[(k + 1) % 2], in + (k + 1) * 64, sizeof(tile[0]));
    cg::wait_prior<IS(ShortWait) ? 2 : 1>(block);
    // CHECK-DAG: groupCopy<ShortWait>: fault async-race at [[#@LINE+1]]
    out[k * 64 + t] = tile[k % 2][63 - t];
    block.sync();
  }
  cg::wait(block);
}
void launchGroupCopy(const float *in, float *out, int n) {
  groupCopy<Correct><<<1, 64>>>(in, out, n);
  groupCopy<ShortWait><<<1, 64>>>(in, out, n);
}
