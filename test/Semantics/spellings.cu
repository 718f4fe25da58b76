// Other spellings and modifiers of the asynchronous instructions.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_90a \
// RUN:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/../Sync/Inputs %s > %t.json
// RUN: jq -r -f %S/../Sync/Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
#include "ptx.h"
#include <cuda/barrier>
#include <cuda/ptx>

struct Aligned;
struct BlockBarrier;
struct EarlyFence;
struct NoBarrier;
struct NoWait;
struct OtherCount;
struct WrongParity;

// Cache hints, prefetches and register budgets order nothing and hide nothing.
// CHECK-DAG: hints<Correct>: proved
template <class Variant>
__global__ void hints(const float *in, float *out, int n) {
  __shared__ float4 tile[32];
  int t = threadIdx.x;
  PTX("prefetch.tensormap [%0];", "l"(in));
  PTX("cp.async.bulk.prefetch.L2.global [%0], 512;", "l"(in));
  PTX("setmaxnreg.dec.sync.aligned.u32 40;");
  PTX("{ .reg .pred p; setp.ne.b32 p, %3, 0;\n"
      "@p cp.async.cg.shared.global.L2::cache_hint.L2::128B [%0], [%1], 16, %2; }",
      "r"(shared(&tile[t])), "l"(in + 4 * t), "l"(uint64_t(0)), "r"(int(t < n)));
  PTX("nanosleep.u32 100;");
  if (!IS(NoWait))
    PTX("cp.async.wait_all;");
  // CHECK-DAG: hints<NoWait>: fault async-race at [[#@LINE+1]]
  out[t] = tile[t].w;
}
void launchHints(const float *in, float *out, int n) {
  hints<Correct><<<1, 32>>>(in, out, n);
  hints<NoWait><<<1, 32>>>(in, out, n);
}

// CHECK-DAG: labelledWait<Correct>: proved
template <class Variant>
__global__ void labelledWait(const float *in, float *out, int n) {
  __shared__ float tile[64];
  __shared__ Barrier full;
  int t = threadIdx.x;
  setUp(&full, 64);
  tile[t] = in[t];
  arrive(&full);
  PTX("{\n.reg .pred P1;\nAGAIN:\n"
      "mbarrier.try_wait.parity.shared::cta.b64 P1, [%0], %1, 1000;\n"
      "@P1 bra.uni DONE;\nbra.uni AGAIN;\nDONE:\n}",
      "r"(shared(&full)), "r"(int(IS(WrongParity))));
  // CHECK-DAG: labelledWait<WrongParity>: fault shared-race at [[#@LINE+1]]
  out[t] = tile[63 - t];
}
void launchLabelledWait(const float *in, float *out, int n) {
  labelledWait<Correct><<<1, 64>>>(in, out, n);
  labelledWait<WrongParity><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: wrappers<Correct>: proved
template <class Variant>
__global__ void wrappers(const float *in, float *out, int n) {
  namespace ptx = cuda::ptx;
  __shared__ __align__(16) float tile[64];
  __shared__ Barrier full;
  int t = threadIdx.x;
  setUp(&full, 1);
  if (t == 0) {
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, 256);
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile, in, 256, &full);
  }
  while (!ptx::mbarrier_try_wait_parity(&full, IS(WrongParity))) {
  }
  // CHECK-DAG: wrappers<WrongParity>: fault async-race at [[#@LINE+1]]
  out[t] = tile[t];
}
void launchWrappers(const float *in, float *out, int n) {
  wrappers<Correct><<<1, 64>>>(in, out, n);
  wrappers<WrongParity><<<1, 64>>>(in, out, n);
}

// From sm_90, an aligned memcpy_async is a bulk copy.
// CHECK-DAG: alignedCopy<Correct>: proved
template <class Variant>
__global__ void alignedCopy(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[64];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  int t = threadIdx.x;
  if (t == 0) {
    init(&barrier, 64);
    proxyFence();
  }
  __syncthreads();
  if (t == 0)
    cuda::memcpy_async(tile, in, cuda::aligned_size_t<16>(sizeof(tile)), barrier);
  if (IS(BlockBarrier))
    __syncthreads();
  else
    barrier.arrive_and_wait();
  // CHECK-DAG: alignedCopy<BlockBarrier>: fault async-race at [[#@LINE+1]]
  out[t] = tile[t];
}
void launchAlignedCopy(const float *in, float *out, int n) {
  alignedCopy<Correct><<<1, 64>>>(in, out, n);
  alignedCopy<BlockBarrier><<<1, 64>>>(in, out, n);
}

// A named barrier counts a partial warp as 32 threads.
// CHECK-DAG: partialWarp<Correct>: proved
template <class Variant>
__global__ void partialWarp(const float *in, float *out, int n) {
  __shared__ float tile[48];
  int t = threadIdx.x;
  tile[t] = in[t];
  if (!IS(NoBarrier))
    barSync(1, 64);
  // CHECK-DAG: partialWarp<NoBarrier>: fault shared-race at [[#@LINE+1]]
  out[t] = tile[47 - t];
}
void launchPartialWarp(const float *in, float *out, int n) {
  partialWarp<Correct><<<1, 48>>>(in, out, n);
  partialWarp<NoBarrier><<<1, 48>>>(in, out, n);
}

// CHECK-DAG: mismatchedCounts<Correct>: proved
template <class Variant>
__global__ void mismatchedCounts(const float *in, float *out, int n) {
  if (threadIdx.x < 32)
    barArrive(1, IS(OtherCount) ? 96 : 64);
  else
    // CHECK-DAG: mismatchedCounts<OtherCount>: fault barrier-deadlock at [[#@LINE+1]]
    barSync(1, 64);
}
void launchMismatchedCounts(const float *in, float *out, int n) {
  mismatchedCounts<Correct><<<1, 64>>>(in, out, n);
  mismatchedCounts<OtherCount><<<1, 64>>>(in, out, n);
}

// Two copies of one thread to one place are not ordered.
// CHECK-DAG: sameGroup<Correct>: proved
template <class Variant>
__global__ void sameGroup(const float *in, float *out, int n) {
  __shared__ float tile[32];
  int t = threadIdx.x;
  copy(&tile[t], in + t);
  if (!IS(NoWait))
    PTX("cp.async.wait_all;");
  // CHECK-DAG: sameGroup<NoWait>: fault async-race at [[#@LINE+1]]
  copy(&tile[t], in + 32 + t);
  PTX("cp.async.wait_all;");
  out[t] = tile[t];
}
void launchSameGroup(const float *in, float *out, int n) {
  sameGroup<Correct><<<1, 32>>>(in, out, n);
  sameGroup<NoWait><<<1, 32>>>(in, out, n);
}

// CHECK-DAG: matrixLoad<Correct>: proved
template <class Variant>
__global__ void matrixLoad(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[32];
  int t = threadIdx.x, value;
  copy(&tile[t], in + t);
  if (!IS(NoWait))
    PTX("cp.async.wait_all;");
  __syncwarp();
  // CHECK-DAG: matrixLoad<NoWait>: fault async-race at [[#@LINE+1]]
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
               : "=r"(value) : "r"(shared(&tile[t % 8 * 4])) : "memory");
  out[t] = value;
}
void launchMatrixLoad(const float *in, float *out, int n) {
  matrixLoad<Correct><<<1, 32>>>(in, out, n);
  matrixLoad<NoWait><<<1, 32>>>(in, out, n);
}

// All lanes of a warp have to run the same bar.sync, unlike barrier.sync.
// CHECK-DAG: alignedBarrier<Correct>: proved
template <class Variant>
__global__ void alignedBarrier(const float *in, float *out, int n) {
  if (threadIdx.x % 2) {
    out[threadIdx.x] = 1;
    if (IS(Aligned))
      // CHECK-DAG: alignedBarrier<Aligned>: fault barrier-divergence at [[#@LINE+1]]
      PTX("bar.sync 1, 64; // odd");
    else
      PTX("barrier.sync 1, 64; // odd");
  } else if (IS(Aligned)) {
    PTX("bar.sync 1, 64;");
  } else {
    PTX("barrier.sync 1, 64;");
  }
}
void launchAlignedBarrier(const float *in, float *out, int n) {
  alignedBarrier<Correct><<<1, 64>>>(in, out, n);
  alignedBarrier<Aligned><<<1, 64>>>(in, out, n);
}

// cp.async writes in the generic proxy.
// CHECK-DAG: copyThenBulk<Correct>: proved
template <class Variant>
__global__ void copyThenBulk(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[32];
  copy(&tile[threadIdx.x], in + threadIdx.x);
  if (IS(EarlyFence))
    proxyFence();
  PTX("cp.async.wait_all;");
  if (!IS(EarlyFence))
    proxyFence();
  __syncthreads();
  if (threadIdx.x == 0) {
    // CHECK-DAG: copyThenBulk<EarlyFence>: fault missing-fence at [[#@LINE+1]]
    bulkStore(out, tile, 128);
    commitBulk();
    waitForBulk<0>();
  }
}
void launchCopyThenBulk(const float *in, float *out, int n) {
  copyThenBulk<Correct><<<1, 32>>>(in, out, n);
  copyThenBulk<EarlyFence><<<1, 32>>>(in, out, n);
}
