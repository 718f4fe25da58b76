// Clusters: distributed shared memory, cluster barriers, multicast and early exits.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_90 \
// RUN:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/../Inputs %s > %t.json
// RUN: jq -r -f %S/../Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
#include "ptx.h"
#include <cooperative_groups.h>

#define PAIR __cluster_dims__(2, 1, 1)

DEVICE void storeIn(unsigned rank, float *to, float value) {
  PTX("st.shared::cluster.f32 [%0], %1;", "r"(inBlock(rank, to)), "f"(value));
}
DEVICE void arriveIn(unsigned rank, Barrier *barrier) {
  PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];", "r"(inBlock(rank, barrier)));
}
DEVICE void waitForCluster(Barrier *barrier, int parity) {
  PTX("{ .reg .pred p;\n"
      "AGAIN: mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%0], %1;\n"
      "@!p bra AGAIN; }",
      "r"(shared(barrier)), "r"(parity));
}

struct BlockBarrier;
struct EarlyExit;
struct EarlyRelease;
struct InitFence;
struct LateWait;
struct NoFence;
struct NoWait;
struct NotStarted;
struct OtherCluster;
struct Reinitialised;
struct Relaxed;
struct SameSlot;
struct ShortMask;
struct WrongBlock;

// CHECK-DAG: exchange<Correct>: proved
template <class Variant>
__global__ void PAIR exchange(const float *in, float *out, int n) {
  __shared__ float tile[64];
  auto cluster = cooperative_groups::this_cluster();
  int t = threadIdx.x;
  cluster.sync();
  tile[t] = in[blockIdx.x * 64 + t];
  if (IS(BlockBarrier))
    __syncthreads();
  else
    cluster.sync();
  // CHECK-DAG: exchange<BlockBarrier>: fault shared-race at [[#@LINE+2]]
  // CHECK-DAG: exchange<EarlyExit>: fault cluster-exit at [[#@LINE+1]]
  out[blockIdx.x * 64 + t] = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[t];
  if (!IS(EarlyExit))
    cluster.sync();
}
void launchExchange(const float *in, float *out, int n) {
  exchange<Correct><<<4, 64>>>(in, out, n);
  exchange<BlockBarrier><<<4, 64>>>(in, out, n);
  exchange<EarlyExit><<<4, 64>>>(in, out, n);
}

// CHECK-DAG: started<Correct>: proved
template <class Variant>
__global__ void PAIR started(const float *in, float *out, int n) {
  __shared__ float tile[64];
  int t = threadIdx.x;
  if (!IS(NotStarted))
    clusterSync();
  // CHECK-DAG: started<NotStarted>: fault cluster-exit at [[#@LINE+1]]
  storeIn(clusterRank() ^ 1, &tile[t], in[t]);
  clusterSync();
  out[blockIdx.x * 64 + t] = tile[t];
}
void launchStarted(const float *in, float *out, int n) {
  started<Correct><<<2, 64>>>(in, out, n);
  started<NotStarted><<<2, 64>>>(in, out, n);
}

// CHECK-DAG: gather<Correct>: proved
template <class Variant>
__global__ void PAIR gather(const float *in, float *out, int n) {
  __shared__ float tile[128];
  int t = threadIdx.x, i = blockIdx.x * 64 + t;
  clusterSync();
  // CHECK-DAG: gather<SameSlot>: fault shared-race at [[#@LINE+1]]
  storeIn(0, &tile[IS(SameSlot) ? t : clusterRank() * 64 + t], in[i]);
  clusterSync();
  out[i] = tile[t];
}
void launchGather(const float *in, float *out, int n) {
  gather<Correct><<<2, 64>>>(in, out, n);
  gather<SameSlot><<<2, 64>>>(in, out, n);
}

// CHECK-DAG: splitBarrier<Correct>: proved
template <class Variant>
__global__ void PAIR splitBarrier(const float *in, float *out, int n) {
  __shared__ float tile[64];
  int t = threadIdx.x;
  clusterSync();
  storeIn(clusterRank() ^ 1, &tile[t], in[t]);
  if (IS(Relaxed))
    PTX("barrier.cluster.arrive.relaxed;");
  else
    PTX("barrier.cluster.arrive.release;");
  if (!IS(LateWait))
    PTX("barrier.cluster.wait.acquire;");
  // CHECK-DAG: splitBarrier<LateWait>: fault shared-race at [[#@LINE+2]]
  // CHECK-DAG: splitBarrier<Relaxed>: fault {{shared-race|missing-fence}} at [[#@LINE+1]]
  out[blockIdx.x * 64 + t] = tile[t];
  if (IS(LateWait))
    PTX("barrier.cluster.wait.acquire;");
  clusterSync();
}
void launchSplitBarrier(const float *in, float *out, int n) {
  splitBarrier<Correct><<<2, 64>>>(in, out, n);
  splitBarrier<Relaxed><<<2, 64>>>(in, out, n);
  splitBarrier<LateWait><<<2, 64>>>(in, out, n);
}

// CHECK-DAG: remoteRing<Correct>: proved
template <class Variant>
__global__ void PAIR remoteRing(const float *in, float *out, int n) {
  __shared__ float tile[32];
  __shared__ Barrier full, empty;
  int t = threadIdx.x;
  setUp(&full, 32);
  setUp(&empty, 32);
  clusterSync();
  for (int k = 0; k < n; ++k) {
    if (clusterRank() == 0) {
      storeIn(1, &tile[t], in[k * 32 + t]);
      arriveIn(IS(WrongBlock) ? 0 : 1, &full);
      waitForCluster(&empty, k & 1);
    } else {
      // CHECK-DAG: remoteRing<WrongBlock>: fault barrier-deadlock at [[#@LINE+1]]
      waitForCluster(&full, k & 1);
      if (IS(EarlyRelease))
        arriveIn(0, &empty);
      // CHECK-DAG: remoteRing<EarlyRelease>: fault shared-race at [[#@LINE+1]]
      out[k * 32 + t] = tile[31 - t];
      if (!IS(EarlyRelease))
        arriveIn(0, &empty);
    }
  }
  clusterSync();
}
void launchRemoteRing(const float *in, float *out, int n) {
  remoteRing<Correct><<<2, 32>>>(in, out, n);
  remoteRing<WrongBlock><<<2, 32>>>(in, out, n);
  remoteRing<EarlyRelease><<<2, 32>>>(in, out, n);
}

// CHECK-DAG: remoteInitialisation<Correct>: proved
template <class Variant>
__global__ void PAIR remoteInitialisation(const float *in, float *out, int n) {
  __shared__ Barrier barrier;
  if (threadIdx.x == 0)
    initBarrier(&barrier, 32);
  clusterSync();
  if (IS(Reinitialised) && threadIdx.x == 0)
    // CHECK-DAG: remoteInitialisation<Reinitialised>: fault shared-race at [[#@LINE+1]]
    initBarrier(&barrier, 32);
  __syncthreads();
  arriveIn(clusterRank() ^ 1, &barrier);
  waitForCluster(&barrier, 0);
  clusterSync();
}
void launchRemoteInitialisation(const float *in, float *out, int n) {
  remoteInitialisation<Correct><<<2, 32>>>(in, out, n);
  remoteInitialisation<Reinitialised><<<2, 32>>>(in, out, n);
}

// CUTLASS publishes its mbarriers with this fence and a relaxed arrival.
// CHECK-DAG: initFence<Correct>: proved
template <class Variant>
__global__ void PAIR initFence(const float *in, float *out, int n) {
  __shared__ Barrier barrier;
  if (threadIdx.x == 0)
    // CHECK-DAG: initFence<NoFence>: fault {{shared-race|missing-fence}} at [[#@LINE+1]]
    initBarrier(&barrier, 32);
  if (!IS(NoFence))
    PTX("fence.mbarrier_init.release.cluster;");
  PTX("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
  arriveIn(clusterRank() ^ 1, &barrier);
  waitForCluster(&barrier, 0);
  clusterSync();
}
void launchInitFence(const float *in, float *out, int n) {
  initFence<Correct><<<2, 32>>>(in, out, n);
  initFence<NoFence><<<2, 32>>>(in, out, n);
}

// CHECK-DAG: multicast<Correct>: proved
template <class Variant>
__global__ void PAIR multicast(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[64];
  __shared__ Barrier full;
  int t = threadIdx.x;
  setUp(&full, 1);
  clusterSync();
  for (int k = 0; k < n; ++k) {
    if (t == 0)
      arriveExpecting(&full, 256);
    if (t == 0 && clusterRank() == 0)
      // CHECK-DAG: multicast<BlockBarrier>: fault async-race at [[#@LINE+1]]
      PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
          " [%0], [%1], 256, [%2], %3;",
          "r"(shared(tile)), "l"(in + k * 64), "r"(shared(&full)),
          "h"(uint16_t(IS(ShortMask) ? 1 : 3)));
    // CHECK-DAG: multicast<ShortMask>: fault barrier-deadlock at [[#@LINE+1]]
    waitForParity(&full, k & 1);
    out[(k * 2 + clusterRank()) * 64 + t] = tile[t];
    if (IS(BlockBarrier))
      __syncthreads();
    else
      clusterSync();
  }
  clusterSync();
}
void launchMulticast(const float *in, float *out, int n) {
  multicast<Correct><<<2, 64>>>(in, out, n);
  multicast<ShortMask><<<2, 64>>>(in, out, n);
  multicast<BlockBarrier><<<2, 64>>>(in, out, n);
}

// CHECK-DAG: asyncStore<Correct>: proved
template <class Variant>
__global__ void PAIR asyncStore(const float *in, float *out, int n) {
  __shared__ float tile[32];
  __shared__ Barrier full;
  int t = threadIdx.x, other = clusterRank() ^ 1;
  setUp(&full, 32);
  arriveExpecting(&full, 4);
  clusterSync();
  PTX("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];",
      "r"(inBlock(other, &tile[t])), "r"(t), "r"(inBlock(other, &full)));
  if (!IS(NoWait))
    waitForCluster(&full, 0);
  // CHECK-DAG: asyncStore<NoWait>: fault {{async|shared}}-race at [[#@LINE+1]]
  out[blockIdx.x * 32 + t] = tile[t];
  waitForCluster(&full, 0);
  clusterSync();
}
void launchAsyncStore(const float *in, float *out, int n) {
  asyncStore<Correct><<<2, 32>>>(in, out, n);
  asyncStore<NoWait><<<2, 32>>>(in, out, n);
}

// The source block has to stay until the receiver has the data.
// CHECK-DAG: blockToBlock<Correct>: proved
template <class Variant>
__global__ void PAIR blockToBlock(const float *in, float *out, int n) {
  __shared__ __align__(16) float source[32], tile[32];
  __shared__ Barrier full;
  int t = threadIdx.x, other = clusterRank() ^ 1;
  setUp(&full, 1);
  source[t] = in[t];
  proxyFence();
  clusterSync();
  if (t == 0) {
    arriveExpecting(&full, 128);
    // CHECK-DAG: blockToBlock<EarlyExit>: fault cluster-exit at [[#@LINE+1]]
    PTX("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];",
        "r"(inBlock(other, tile)), "r"(shared(source)), "r"(inBlock(other, &full)));
  }
  waitForCluster(&full, 0);
  out[blockIdx.x * 32 + t] = tile[t];
  if (!IS(EarlyExit))
    clusterSync();
}
void launchBlockToBlock(const float *in, float *out, int n) {
  blockToBlock<Correct><<<2, 32>>>(in, out, n);
  blockToBlock<EarlyExit><<<2, 32>>>(in, out, n);
}

// A cluster barrier orders global memory, but only within the cluster.
// CHECK-DAG: globalData<Correct>: proved
template <class Variant>
__global__ void PAIR globalData(const float *in, float *out, int n) {
  int t = threadIdx.x;
  out[blockIdx.x * 32 + t] = in[t];
  clusterSync();
  // CHECK-DAG: globalData<OtherCluster>: fault global-race at [[#@LINE+1]]
  out[128 + blockIdx.x * 32 + t] = out[(blockIdx.x ^ (IS(OtherCluster) ? 2 : 1)) * 32 + t];
}
void launchGlobalData(const float *in, float *out, int n) {
  globalData<Correct><<<4, 32>>>(in, out, n);
  globalData<OtherCluster><<<4, 32>>>(in, out, n);
}

// fence.mbarrier_init publishes no other data.
// CHECK-DAG: initFenceAndData<Correct>: proved
template <class Variant>
__global__ void PAIR initFenceAndData(const float *in, float *out, int n) {
  __shared__ float tile[32];
  int t = threadIdx.x;
  clusterSync();
  storeIn(clusterRank() ^ 1, &tile[t], in[t]);
  if (IS(InitFence))
    PTX("fence.mbarrier_init.release.cluster;");
  else
    PTX("fence.acq_rel.cluster;");
  PTX("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
  // CHECK-DAG: initFenceAndData<InitFence>: fault {{shared-race|missing-fence}} at [[#@LINE+1]]
  out[blockIdx.x * 32 + t] = tile[t];
  clusterSync();
}
void launchInitFenceAndData(const float *in, float *out, int n) {
  initFenceAndData<Correct><<<2, 32>>>(in, out, n);
  initFenceAndData<InitFence><<<2, 32>>>(in, out, n);
}
