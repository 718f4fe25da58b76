// Which writes an instruction sees, and how long a block's memory must last.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_90 \
// RUN:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/../Sync/Inputs %s > %t.json
// RUN: jq -r -f %S/../Sync/Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
#include "ptx.h"

#define PAIR __cluster_dims__(2, 1, 1)

struct CacheHint;
struct EarlyFence;
struct InlinePtx;
struct NotShared;
struct NoWait;
struct OtherThread;
struct OwnWrite;
struct PlainStore;
struct ReaderFences;
struct SharedFence;
struct WideOperand;
struct WrittenHalf;
struct Wrapped;

// CHECK-DAG: readOnly<Correct>: proved
template <class Variant>
__global__ void readOnly(float *data, float *out) {
  int t = threadIdx.x;
  float value;
  data[t] = t;
  __syncthreads();
  if (IS(InlinePtx))
    // CHECK-DAG: readOnly<InlinePtx>: fault global-race at [[#@LINE+1]]
    asm("ld.global.nc.f32 %0, [%1];" : "=f"(value) : "l"(data + (t ^ 1)));
  else
    // CHECK-DAG: readOnly<OwnWrite>: fault global-race at [[#@LINE+2]]
    // CHECK-DAG: readOnly<WrittenHalf>: fault global-race at [[#@LINE+1]]
    value = __ldg(data + (IS(OwnWrite) ? t : IS(WrittenHalf) ? t ^ 1 : 64 + t));
  out[t] = value;
}
void launchReadOnly(float *data, float *out) {
  readOnly<Correct><<<1, 64>>>(data, out);
  readOnly<OwnWrite><<<1, 64>>>(data, out);
  readOnly<WrittenHalf><<<1, 64>>>(data, out);
  readOnly<InlinePtx><<<1, 64>>>(data, out);
}

// CHECK-DAG: globalProxy<Correct>: proved
// CHECK-DAG: globalProxy<ReaderFences>: proved
template <class Variant>
__global__ void globalProxy(float *data, float *out) {
  __shared__ __align__(16) float tile[64];
  __shared__ Barrier full;
  int t = threadIdx.x;
  setUp(&full, 1);
  if (IS(EarlyFence))
    proxyFence();
  data[t] = t;
  if (IS(Correct))
    PTX("fence.proxy.async.global;");
  if (IS(SharedFence))
    PTX("fence.proxy.async.shared::cta;");
  if (IS(OtherThread) && t == 0)
    proxyFence();
  __syncthreads();
  if (t == 0) {
    if (IS(ReaderFences))
      proxyFence();
    arriveExpecting(&full, 256);
    // CHECK-DAG: globalProxy<EarlyFence>: fault missing-fence at [[#@LINE+3]]
    // CHECK-DAG: globalProxy<SharedFence>: fault missing-fence at [[#@LINE+2]]
    // CHECK-DAG: globalProxy<OtherThread>: fault missing-fence at [[#@LINE+1]]
    bulkLoad(tile, data, 256, &full);
  }
  waitForParity(&full, 0);
  out[t] = tile[t];
}
void launchGlobalProxy(float *data, float *out) {
  globalProxy<Correct><<<1, 64>>>(data, out);
  globalProxy<ReaderFences><<<1, 64>>>(data, out);
  globalProxy<EarlyFence><<<1, 64>>>(data, out);
  globalProxy<SharedFence><<<1, 64>>>(data, out);
  globalProxy<OtherThread><<<1, 64>>>(data, out);
}

// The arrival releases the copies alone, yet it keeps the phases in step.
// CHECK-DAG: copiesOnly<Correct>: proved
template <class Variant>
__global__ void copiesOnly(const float *in, float *out, int n) {
  __shared__ float tile[32], scale[32];
  __shared__ Barrier full, empty;
  int lane = threadIdx.x % 32;
  setUp(&full, 32);
  setUp(&empty, 32);
  for (int k = 0; k < n; ++k) {
    if (threadIdx.x < 32) {
      waitForParity(&empty, (k & 1) ^ 1);
      copy(&tile[lane], in + k * 32 + lane);
      if (IS(PlainStore))
        scale[lane] = k;
      PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];", "r"(shared(&full)));
    } else {
      waitForParity(&full, k & 1);
      // CHECK-DAG: copiesOnly<PlainStore>: fault shared-race at [[#@LINE+1]]
      out[k * 32 + lane] = tile[31 - lane] * scale[lane];
      arrive(&empty);
    }
  }
}
void launchCopiesOnly(const float *in, float *out, int n) {
  copiesOnly<Correct><<<1, 64>>>(in, out, n);
  copiesOnly<PlainStore><<<1, 64>>>(in, out, n);
}

// One thread's wait keeps the block's memory alive.
// CHECK-DAG: prefetch<Correct>: proved
template <class Variant>
__global__ void prefetch(const float *in) {
  __shared__ __align__(16) float tile[64];
  __shared__ Barrier full;
  setUp(&full, 1);
  if (threadIdx.x == 0) {
    arriveExpecting(&full, 256);
    // CHECK-DAG: prefetch<NoWait>: fault async-race at [[#@LINE+1]]
    tensorLoad(tile, in, 0, &full);
  }
  if (threadIdx.x == 5 && !IS(NoWait))
    waitForParity(&full, 0);
}
void launchPrefetch(const float *in) {
  prefetch<Correct><<<1, 64>>>(in);
  prefetch<NoWait><<<1, 64>>>(in);
}

// A block needs no last cluster barrier once it has had its bytes.
// CHECK-DAG: receiver<Correct>: proved
template <class Variant>
__global__ void PAIR receiver(const float *in, float *out) {
  __shared__ __align__(16) float tile[32];
  __shared__ Barrier full;
  setUp(&full, 1);
  if (threadIdx.x == 0)
    arriveExpecting(&full, 128);
  clusterSync();
  if (threadIdx.x == 0 && clusterRank() == 0)
    // CHECK-DAG: receiver<NoWait>: fault cluster-exit at [[#@LINE+1]]
    PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
        " [%0], [%1], 128, [%2], %3;",
        "r"(shared(tile)), "l"(in), "r"(shared(&full)), "h"(uint16_t(3)));
  if (IS(NoWait) && clusterRank() == 1)
    return;
  waitForParity(&full, 0);
  out[blockIdx.x * 32 + threadIdx.x] = tile[threadIdx.x];
}
void launchReceiver(const float *in, float *out) {
  receiver<Correct><<<2, 32>>>(in, out);
  receiver<NoWait><<<2, 32>>>(in, out);
}

// With no wait between two arrivals, the next wait is for the first.
// CHECK-DAG: twoArrivals<Correct>: proved
template <class Variant>
__global__ void PAIR twoArrivals(float *data, float *out) {
  int i = blockIdx.x * 32 + threadIdx.x;
  PTX("barrier.cluster.arrive;");
  data[i] = i;
  if (!IS(NoWait))
    PTX("barrier.cluster.wait;");
  clusterSync();
  // CHECK-DAG: twoArrivals<NoWait>: fault global-race at [[#@LINE+1]]
  out[i] = data[i ^ 32];
}
void launchTwoArrivals(float *data, float *out) {
  twoArrivals<Correct><<<2, 32>>>(data, out);
  twoArrivals<NoWait><<<2, 32>>>(data, out);
}

// A cache operator is only a hint.
// CHECK-DAG: afterFlag<Correct>: proved
template <class Variant>
__global__ void afterFlag(int *flag, float *data, float *out) {
  if (blockIdx.x == 0) {
    *data = 1;
    __threadfence();
    atomicExch(flag, 1);
    return;
  }
  while (atomicAdd(flag, 0) == 0) {
  }
  if (!IS(CacheHint))
    __threadfence();
  // CHECK-DAG: afterFlag<CacheHint>: fault missing-fence at [[#@LINE+1]]
  asm volatile("ld.global.cg.f32 %0, [%1];" : "=f"(*out) : "l"(data) : "memory");
}
void launchAfterFlag(int *flag, float *data, float *out) {
  afterFlag<Correct><<<2, 1>>>(flag, data, out);
  afterFlag<CacheHint><<<2, 1>>>(flag, data, out);
}

// mul24 reads 24 bits of each operand, and bfe 8 bits of the position.
// CHECK-DAG: narrowOperands<Correct>: proved
template <class Variant>
__global__ void narrowOperands(int *out, int n) {
  unsigned t = threadIdx.x, field;
  asm("bfe.u32 %0, %1, %2, 6;" : "=r"(field) : "r"(t), "r"(IS(Wrapped) ? 257 : 256));
  // CHECK-DAG: narrowOperands<Wrapped>: fault global-race at [[#@LINE+2]]
  // CHECK-DAG: narrowOperands<WideOperand>: fault global-race at [[#@LINE+1]]
  out[__umul24(blockIdx.x, 64) + __umul24(field << (IS(WideOperand) ? 19 : 0), 1)] = t;
}
void launchNarrowOperands(int *out, int n) {
  narrowOperands<Correct><<<8, 64>>>(out, n);
  narrowOperands<Wrapped><<<1, 64>>>(out, n);
  narrowOperands<WideOperand><<<1, 64>>>(out, n);
}

// CHECK-DAG: placement<Correct>: proved
// CHECK-DAG: placement<NotShared>: unknown
template <class Variant>
__global__ void placement(Barrier *global) {
  __shared__ Barrier own;
  PTX("mbarrier.init.b64 [%0], 1;", "l"(IS(NotShared) ? global : &own));
}
void launchPlacement(Barrier *global) {
  placement<Correct><<<1, 1>>>(global);
  placement<NotShared><<<1, 1>>>(global);
}

// What follows the loop of a wait, in the same statement, counts too.
// CHECK-DAG: afterWait<Correct>: proved
template <class Variant>
__global__ void afterWait(int *out) {
  __shared__ Barrier full;
  int index = threadIdx.x;
  setUp(&full, 32);
  arrive(&full);
  asm volatile("{ .reg .pred p;\n"
               "AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%1], 0;\n"
               "@!p bra AGAIN;\n"
               "shr.u32 %0, %0, %2; }"
               : "+r"(index) : "r"(shared(&full)), "n"(IS(Wrapped) ? 1 : 0) : "memory");
  // CHECK-DAG: afterWait<Wrapped>: fault global-race at [[#@LINE+1]]
  out[index] = threadIdx.x;
}
void launchAfterWait(int *out) {
  afterWait<Correct><<<1, 32>>>(out);
  afterWait<Wrapped><<<1, 32>>>(out);
}
