// Bulk copies in both directions: expected bytes, bulk groups and proxy fences.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_90 \
// RUN:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/../Inputs %s > %t.json
// RUN: jq -r -f %S/../Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
#include "ptx.h"

struct ArrivesFirst;
struct EarlyFence;
struct EarlyRelease;
struct GlobalFence;
struct NoCommit;
struct NoFence;
struct NoRelease;
struct NoWait;
struct OnlyReads;
struct OtherQueue;
struct OtherThread;
struct PlainCopy;
struct ShortWait;
struct StuckParity;
struct TooMany;
struct WholeTile;

// CHECK-DAG: expectedBytes<Correct>: proved
template <class Variant>
__global__ void expectedBytes(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[2][64];
  __shared__ Barrier full;
  int t = threadIdx.x;
  setUp(&full, 1);
  if (t == 0) {
    arriveExpecting(&full, IS(TooMany) ? 768 : 512);
    bulkLoad(tile[0], in, 256, &full);
    bulkLoad(tile[1], in + 64, 256, &full);
  }
  if (!IS(NoWait))
    // CHECK-DAG: expectedBytes<TooMany>: fault barrier-deadlock at [[#@LINE+1]]
    waitForParity(&full, 0);
  // CHECK-DAG: expectedBytes<NoWait>: fault async-race at [[#@LINE+1]]
  out[t] = tile[0][t] + tile[1][t];
}
void launchExpectedBytes(const float *in, float *out, int n) {
  expectedBytes<Correct><<<1, 64>>>(in, out, n);
  expectedBytes<TooMany><<<1, 64>>>(in, out, n);
  expectedBytes<NoWait><<<1, 64>>>(in, out, n);
}

// Bytes have to be expected before the last arrival.
// CHECK-DAG: lateExpectation<Correct>: proved
template <class Variant>
__global__ void lateExpectation(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[64];
  __shared__ Barrier full;
  int t = threadIdx.x;
  setUp(&full, 1);
  if (t == 0) {
    if (IS(ArrivesFirst))
      arrive(&full);
    PTX("mbarrier.expect_tx.shared.b64 [%0], 256;", "r"(shared(&full)));
    bulkLoad(tile, in, 256, &full);
    if (!IS(ArrivesFirst))
      arrive(&full);
  }
  waitForParity(&full, 0);
  // CHECK-DAG: lateExpectation<ArrivesFirst>: fault async-race at [[#@LINE+1]]
  out[t] = tile[t];
}
void launchLateExpectation(const float *in, float *out, int n) {
  lateExpectation<Correct><<<1, 64>>>(in, out, n);
  lateExpectation<ArrivesFirst><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: ring<Correct>: proved
template <class Variant>
__global__ void ring(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[2][64];
  __shared__ Barrier full[2], empty[2];
  int t = threadIdx.x;
  setUp(full, 1, 2);
  setUp(empty, 64, 2);
  if (t >= 64) {
    if (elect())
      for (int k = 0; k < n; ++k) {
        // CHECK-DAG: ring<NoRelease>: fault barrier-deadlock at [[#@LINE+1]]
        waitForParity(&empty[k % 2], (k / 2 & 1) ^ 1);
        arriveExpecting(&full[k % 2], 256);
        bulkLoad(tile[k % 2], in + k * 64, 256, &full[k % 2]);
      }
    return;
  }
  for (int k = 0; k < n; ++k) {
    waitForParity(&full[k % 2], IS(StuckParity) ? 0 : k / 2 & 1);
    if (IS(EarlyRelease))
      arrive(&empty[k % 2]);
    // CHECK-DAG: ring<EarlyRelease>: fault {{async|shared}}-race at [[#@LINE+2]]
    // CHECK-DAG: ring<StuckParity>: fault {{async|shared}}-race at [[#@LINE+1]]
    out[k * 64 + t] = tile[k % 2][t];
    if (!IS(EarlyRelease) && !IS(NoRelease))
      arrive(&empty[k % 2]);
  }
}
void launchRing(const float *in, float *out, int n) {
  ring<Correct><<<1, 96>>>(in, out, n);
  ring<StuckParity><<<1, 96>>>(in, out, n);
  ring<EarlyRelease><<<1, 96>>>(in, out, n);
  ring<NoRelease><<<1, 96>>>(in, out, n);
}

// Each writer fences its own stores before the barrier.
// CHECK-DAG: storing<Correct>: proved
template <class Variant>
__global__ void storing(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[64];
  int t = threadIdx.x;
  for (int k = 0; k < n; ++k) {
    if (IS(EarlyFence))
      proxyFence();
    // CHECK-DAG: storing<NoWait>: fault async-race at [[#@LINE+2]]
    // CHECK-DAG: storing<NoCommit>: fault async-race at [[#@LINE+1]]
    tile[t] = in[k * 64 + t];
    if (!IS(NoFence) && !IS(EarlyFence))
      proxyFence();
    __syncthreads();
    if (t == 0) {
      // CHECK-DAG: storing<NoFence>: fault missing-fence at [[#@LINE+2]]
      // CHECK-DAG: storing<EarlyFence>: fault missing-fence at [[#@LINE+1]]
      bulkStore(out + k * 64, tile, 256);
      if (!IS(NoCommit))
        commitBulk();
      if (!IS(NoWait))
        waitForBulkReads<0>();
    }
    __syncthreads();
  }
  commitBulk();
  waitForBulkReads<0>();
}
void launchStoring(const float *in, float *out, int n) {
  storing<Correct><<<1, 64>>>(in, out, n);
  storing<EarlyFence><<<1, 64>>>(in, out, n);
  storing<NoFence><<<1, 64>>>(in, out, n);
  storing<NoCommit><<<1, 64>>>(in, out, n);
  storing<NoWait><<<1, 64>>>(in, out, n);
}

// Bulk groups belong to the thread that commits them, and cp.async's waits skip them.
// CHECK-DAG: twoStores<Correct>: proved
template <class Variant>
__global__ void twoStores(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[2][64];
  int t = threadIdx.x;
  for (int k = 0; k < n; ++k) {
    if (IS(OtherQueue))
      waitForCopies<0>();
    else if (t == IS(OtherThread))
      waitForBulkReads<IS(ShortWait) ? 2 : 1>();
    __syncthreads();
    // CHECK-DAG: twoStores<ShortWait>: fault async-race at [[#@LINE+3]]
    // CHECK-DAG: twoStores<OtherThread>: fault async-race at [[#@LINE+2]]
    // CHECK-DAG: twoStores<OtherQueue>: fault async-race at [[#@LINE+1]]
    tile[k % 2][t] = in[k * 64 + t];
    proxyFence();
    __syncthreads();
    if (t == 0) {
      bulkStore(out + k * 64, tile[k % 2], 256);
      commitBulk();
    }
  }
  waitForBulk<0>();
}
void launchTwoStores(const float *in, float *out, int n) {
  twoStores<Correct><<<1, 64>>>(in, out, n);
  twoStores<OtherQueue><<<1, 64>>>(in, out, n);
  twoStores<OtherThread><<<1, 64>>>(in, out, n);
  twoStores<ShortWait><<<1, 64>>>(in, out, n);
}

// Reductions from several blocks into one place are atomic, and copies are not.
// CHECK-DAG: reduction<Correct>: proved
template <class Variant>
__global__ void reduction(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[64];
  tile[threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
  proxyFence();
  __syncthreads();
  if (threadIdx.x == 0) {
    if (IS(PlainCopy))
      // CHECK-DAG: reduction<PlainCopy>: fault {{async|global}}-race at [[#@LINE+1]]
      bulkStore(out, tile, 256);
    else
      PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], 256;", "l"(out),
          "r"(shared(tile)));
    commitBulk();
    waitForBulk<0>();
  }
}
void launchReduction(const float *in, float *out, int n) {
  reduction<Correct><<<2, 64>>>(in, out, n);
  reduction<PlainCopy><<<2, 64>>>(in, out, n);
}

// CHECK-DAG: runtimeSize<Correct>: proved
template <class Variant>
__global__ void runtimeSize(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[64];
  __shared__ Barrier full;
  int t = threadIdx.x, count = n > 32 ? 64 : 32;
  setUp(&full, 1);
  if (t == 0) {
    arriveExpecting(&full, IS(WholeTile) ? 256 : 4 * count);
    bulkLoad(tile, in, 4 * count, &full);
  }
  // CHECK-DAG: runtimeSize<WholeTile>: fault barrier-deadlock at [[#@LINE+1]]
  waitForParity(&full, 0);
  if (t < count)
    out[t] = tile[t];
}
void launchRuntimeSize(const float *in, float *out, int n) {
  runtimeSize<Correct><<<1, 64>>>(in, out, n);
  runtimeSize<WholeTile><<<1, 64>>>(in, out, n);
}

// wait_group.read does not cover the writes.
// CHECK-DAG: destination<Correct>: proved
template <class Variant>
__global__ void destination(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[4];
  bulkStore(out, tile, 16);
  commitBulk();
  if (IS(OnlyReads))
    waitForBulkReads<0>();
  else
    waitForBulk<0>();
  // CHECK-DAG: destination<OnlyReads>: fault async-race at [[#@LINE+1]]
  out[4] = out[0];
}
void launchDestination(const float *in, float *out, int n) {
  destination<Correct><<<1, 1>>>(in, out, n);
  destination<OnlyReads><<<1, 1>>>(in, out, n);
}

// A proxy fence for global memory does nothing for shared memory.
// CHECK-DAG: fenceSpace<Correct>: proved
template <class Variant>
__global__ void fenceSpace(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[64];
  tile[threadIdx.x] = in[threadIdx.x];
  if (IS(GlobalFence))
    PTX("fence.proxy.async.global;");
  else
    PTX("fence.proxy.async.shared::cta;");
  __syncthreads();
  if (threadIdx.x == 0) {
    // CHECK-DAG: fenceSpace<GlobalFence>: fault missing-fence at [[#@LINE+1]]
    bulkStore(out, tile, 256);
    commitBulk();
    waitForBulk<0>();
  }
}
void launchFenceSpace(const float *in, float *out, int n) {
  fenceSpace<Correct><<<1, 64>>>(in, out, n);
  fenceSpace<GlobalFence><<<1, 64>>>(in, out, n);
}

// Shared memory has to outlive the copies that read it.
// CHECK-DAG: exiting<Correct>: proved
template <class Variant>
__global__ void exiting(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[64];
  tile[threadIdx.x] = in[threadIdx.x];
  proxyFence();
  __syncthreads();
  if (threadIdx.x == 0) {
    // CHECK-DAG: exiting<NoWait>: fault async-race at [[#@LINE+1]]
    bulkStore(out, tile, 256);
    commitBulk();
    if (!IS(NoWait))
      waitForBulkReads<0>();
  }
}
void launchExiting(const float *in, float *out, int n) {
  exiting<Correct><<<1, 64>>>(in, out, n);
  exiting<NoWait><<<1, 64>>>(in, out, n);
}
