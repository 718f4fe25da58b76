// An mbarrier's initialisation, arrival counts and phases.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_90 \
// RUN:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/../Inputs %s > %t.json
// RUN: jq -r -f %S/../Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
#include "ptx.h"

struct EarlyRelease;
struct EveryWarp;
struct HighCount;
struct Incremented;
struct LowCount;
struct NoDrop;
struct NoWarpBarrier;
struct NotInverted;
struct PlainArrival;
struct Relaxed;
struct StillAwaited;
struct StuckParity;
struct TriesOnce;
struct Unpublished;
struct WrongParity;

// CHECK-DAG: initialisation<Correct>: proved
template <class Variant>
__global__ void initialisation(const float *in, float *out, int n) {
  __shared__ Barrier barrier;
  if (threadIdx.x == 0)
    // CHECK-DAG: initialisation<Unpublished>: fault {{shared-race|barrier-deadlock}} at [[#@LINE+1]]
    initBarrier(&barrier, 64);
  if (!IS(Unpublished))
    __syncthreads();
  arrive(&barrier);
  waitForParity(&barrier, 0);
}
void launchInitialisation(const float *in, float *out, int n) {
  initialisation<Correct><<<1, 64>>>(in, out, n);
  initialisation<Unpublished><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: arrivals<Correct>: proved
template <class Variant>
__global__ void arrivals(const float *in, float *out, int n) {
  __shared__ float tile[32];
  __shared__ Barrier full;
  int t = threadIdx.x;
  setUp(&full, IS(HighCount) ? 33 : 32);
  if (t < 32) {
    tile[t] = in[t];
    arrive(&full);
  } else {
    // CHECK-DAG: arrivals<HighCount>: fault barrier-deadlock at [[#@LINE+1]]
    waitForParity(&full, IS(WrongParity));
    // CHECK-DAG: arrivals<WrongParity>: fault shared-race at [[#@LINE+1]]
    out[t] = tile[63 - t];
  }
}
void launchArrivals(const float *in, float *out, int n) {
  arrivals<Correct><<<1, 64>>>(in, out, n);
  arrivals<HighCount><<<1, 64>>>(in, out, n);
  arrivals<WrongParity><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: lowCount<Correct>: proved
template <class Variant>
__global__ void lowCount(const float *in, float *out, int n) {
  __shared__ float tile[32];
  __shared__ Barrier full;
  int t = threadIdx.x;
  setUp(&full, IS(LowCount) ? 31 : 32);
  if (t < 32) {
    tile[t] = in[t];
    arrive(&full);
  } else {
    waitForParity(&full, 0);
    // CHECK-DAG: lowCount<LowCount>: fault shared-race at [[#@LINE+1]]
    out[t] = tile[63 - t];
  }
}
void launchLowCount(const float *in, float *out, int n) {
  lowCount<Correct><<<1, 64>>>(in, out, n);
  lowCount<LowCount><<<1, 64>>>(in, out, n);
}

// The producer's first wait for each stage passes at once, as its parity is inverted.
// CHECK-DAG: ring<Correct>: proved
template <class Variant>
__global__ void ring(const float *in, float *out, int n) {
  __shared__ float tile[3][32];
  __shared__ Barrier full[3], empty[3];
  int lane = threadIdx.x % 32, stage = 0, phase = 0;
  setUp(full, 32, 3);
  setUp(empty, 32, 3);
  for (int k = 0; k < n; ++k) {
    if (threadIdx.x < 32) {
      // CHECK-DAG: ring<NotInverted>: fault barrier-deadlock at [[#@LINE+1]]
      waitForParity(&empty[stage], IS(NotInverted) ? phase : phase ^ 1);
      tile[stage][lane] = in[k * 32 + lane];
      arrive(&full[stage]);
    } else {
      waitForParity(&full[stage], IS(StuckParity) ? 0 : phase);
      if (IS(EarlyRelease))
        arrive(&empty[stage]);
      // CHECK-DAG: ring<EarlyRelease>: fault shared-race at [[#@LINE+2]]
      // CHECK-DAG: ring<StuckParity>: fault shared-race at [[#@LINE+1]]
      out[k * 32 + lane] = tile[stage][31 - lane];
      if (!IS(EarlyRelease))
        arrive(&empty[stage]);
    }
    if (++stage == 3) {
      stage = 0;
      phase ^= 1;
    }
  }
}
void launchRing(const float *in, float *out, int n) {
  ring<Correct><<<1, 64>>>(in, out, n);
  ring<NotInverted><<<1, 64>>>(in, out, n);
  ring<StuckParity><<<1, 64>>>(in, out, n);
  ring<EarlyRelease><<<1, 64>>>(in, out, n);
}

// One lane arrives for its warp, once the warp's writes are ordered before it.
// CHECK-DAG: elected<Correct>: proved
template <class Variant>
__global__ void elected(const float *in, float *out, int n) {
  __shared__ float tile[64];
  __shared__ Barrier full;
  int t = threadIdx.x;
  setUp(&full, 2);
  tile[t] = in[t];
  if (!IS(NoWarpBarrier))
    __syncwarp();
  if (elect())
    arrive(&full);
  waitForParity(&full, 0);
  // CHECK-DAG: elected<NoWarpBarrier>: fault shared-race at [[#@LINE+1]]
  out[t] = tile[63 - t];
}
void launchElected(const float *in, float *out, int n) {
  elected<Correct><<<1, 64>>>(in, out, n);
  elected<NoWarpBarrier><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: electedPerWarp<Correct>: proved
template <class Variant>
__global__ void electedPerWarp(const float *in, float *out, int n) {
  __shared__ float value;
  if ((IS(EveryWarp) || threadIdx.x < 32) && elect())
    // CHECK-DAG: electedPerWarp<EveryWarp>: fault shared-race at [[#@LINE+1]]
    value = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = value;
}
void launchElectedPerWarp(const float *in, float *out, int n) {
  electedPerWarp<Correct><<<1, 64>>>(in, out, n);
  electedPerWarp<EveryWarp><<<1, 64>>>(in, out, n);
}

// The arrival is made when the thread's earlier copies complete.
// CHECK-DAG: afterCopies<Correct>: proved
template <class Variant>
__global__ void afterCopies(const float *in, float *out, int n) {
  __shared__ float tile[64];
  __shared__ Barrier full;
  int t = threadIdx.x;
  setUp(&full, 64);
  copy(&tile[t], in + t);
  if (IS(PlainArrival))
    arrive(&full);
  else if (IS(Incremented))
    PTX("cp.async.mbarrier.arrive.shared.b64 [%0];", "r"(shared(&full)));
  else
    PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];", "r"(shared(&full)));
  // CHECK-DAG: afterCopies<Incremented>: fault barrier-deadlock at [[#@LINE+1]]
  waitForParity(&full, 0);
  // CHECK-DAG: afterCopies<PlainArrival>: fault async-race at [[#@LINE+1]]
  out[t] = tile[63 - t];
}
void launchAfterCopies(const float *in, float *out, int n) {
  afterCopies<Correct><<<1, 64>>>(in, out, n);
  afterCopies<PlainArrival><<<1, 64>>>(in, out, n);
  afterCopies<Incremented><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: dropping<Correct>: proved
template <class Variant>
__global__ void dropping(const float *in, float *out, int n) {
  __shared__ Barrier barrier;
  setUp(&barrier, 64);
  if (threadIdx.x >= 32) {
    if (IS(NoDrop))
      arrive(&barrier);
    else
      PTX("mbarrier.arrive_drop.shared.b64 _, [%0];", "r"(shared(&barrier)));
    return;
  }
  for (int k = 0; k < n; ++k) {
    arrive(&barrier);
    // CHECK-DAG: dropping<NoDrop>: fault barrier-deadlock at [[#@LINE+1]]
    waitForParity(&barrier, k & 1);
  }
}
void launchDropping(const float *in, float *out, int n) {
  dropping<Correct><<<1, 64>>>(in, out, n);
  dropping<NoDrop><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: relaxed<Correct>: proved
template <class Variant>
__global__ void relaxed(const float *in, float *out, int n) {
  __shared__ float tile[64];
  __shared__ Barrier full;
  int t = threadIdx.x;
  setUp(&full, 64);
  tile[t] = in[t];
  if (IS(Relaxed))
    PTX("mbarrier.arrive.relaxed.cta.shared.b64 _, [%0];", "r"(shared(&full)));
  else
    arrive(&full);
  waitForParity(&full, 0);
  // CHECK-DAG: relaxed<Relaxed>: fault {{shared-race|missing-fence}} at [[#@LINE+1]]
  out[t] = tile[63 - t];
}
void launchRelaxed(const float *in, float *out, int n) {
  relaxed<Correct><<<1, 64>>>(in, out, n);
  relaxed<Relaxed><<<1, 64>>>(in, out, n);
}

// try_wait may give up, so its result has to be looked at.
// CHECK-DAG: polling<Correct>: proved
template <class Variant>
__global__ void polling(const float *in, float *out, int n) {
  __shared__ float tile[64];
  __shared__ Barrier full;
  int t = threadIdx.x, isDone;
  setUp(&full, 64);
  tile[t] = in[t];
  arrive(&full);
  do
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }"
                 : "=r"(isDone) : "r"(shared(&full)) : "memory");
  while (!isDone && !IS(TriesOnce));
  // CHECK-DAG: polling<TriesOnce>: fault shared-race at [[#@LINE+1]]
  out[t] = tile[63 - t];
}
void launchPolling(const float *in, float *out, int n) {
  polling<Correct><<<1, 64>>>(in, out, n);
  polling<TriesOnce><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: invalidation<Correct>: proved
template <class Variant>
__global__ void invalidation(const float *in, float *out, int n) {
  __shared__ Barrier barrier;
  setUp(&barrier, 64);
  arrive(&barrier);
  waitForParity(&barrier, 0);
  if (!IS(StillAwaited))
    __syncthreads();
  if (threadIdx.x == 0)
    // CHECK-DAG: invalidation<StillAwaited>: fault shared-race at [[#@LINE+1]]
    PTX("mbarrier.inval.shared.b64 [%0];", "r"(shared(&barrier)));
}
void launchInvalidation(const float *in, float *out, int n) {
  invalidation<Correct><<<1, 64>>>(in, out, n);
  invalidation<StillAwaited><<<1, 64>>>(in, out, n);
}
