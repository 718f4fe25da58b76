// Instructions that need a whole warp or warpgroup, and barriers that threads
// may reach at different instructions.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_90a \
// RUN:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/../Sync/Inputs %s > %t.json
// RUN: jq -r -f %S/../Sync/Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
// RUN: %exits 1 grep 'this barrier is not needed in .twoChanges\|would do for this barrier in .twoChanges' %t.json
#include "ptx.h"

struct Aligned;
struct BothArms;
struct Competing;
struct EarlyReturn;
struct HalfGroup;
struct HalfWarp;
struct LateWrite;
struct NoBarrier;
struct OddCount;
struct Shuffle;
struct SmallBlock;
struct TooFew;
struct WrongWay;

DEVICE float mma(unsigned a, unsigned b) {
  float d[4] = {};
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
               " {%0, %1, %2, %3}, {%4, %4}, {%5}, {%0, %1, %2, %3};"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a), "r"(b));
  return d[0];
}
#define SET_REGISTERS(change, count) PTX("setmaxnreg." #change ".sync.aligned.u32 %0;", "n"(count))

// CHECK-DAG: wholeWarp<Correct>: proved
template <class Variant>
__global__ void wholeWarp(float *out) {
  int t = threadIdx.x;
  if (t >= (IS(EarlyReturn) ? 48 : 64))
    return;
  if (IS(BothArms) && t % 2)
    out[t] = mma(1, t);
  else if (!IS(HalfWarp) || t < 16)
    // CHECK-DAG: wholeWarp<HalfWarp>: fault warp-mask at [[#@LINE+4]]
    // CHECK-DAG: wholeWarp<EarlyReturn>: fault warp-mask at [[#@LINE+3]]
    // CHECK-DAG: wholeWarp<SmallBlock>: fault warp-mask at [[#@LINE+2]]
    // CHECK-DAG: wholeWarp<BothArms>: fault warp-mask at [[#@LINE+1]]
    out[t] = mma(t, 2);
  __syncwarp();
}
void launchWholeWarp(float *out) {
  wholeWarp<Correct><<<1, 80>>>(out);
  wholeWarp<HalfWarp><<<1, 64>>>(out);
  wholeWarp<EarlyReturn><<<1, 64>>>(out);
  wholeWarp<SmallBlock><<<1, 48>>>(out);
  wholeWarp<BothArms><<<1, 64>>>(out);
}

// CHECK-DAG: wholeGroup<Correct>: proved
template <class Variant>
__global__ void wholeGroup(float *out) {
  __shared__ __align__(128) float a[512], b[64];
  float sum[4] = {};
  if (threadIdx.x >= (IS(HalfGroup) ? 64 : 128))
    return;
  productFence();
  // CHECK-DAG: wholeGroup<HalfGroup>: fault barrier-divergence at [[#@LINE+2]]
  // CHECK-DAG: wholeGroup<SmallBlock>: fault barrier-divergence at [[#@LINE+1]]
  multiply(sum, a, b);
  commitProducts();
  waitForProducts<0>();
  out[threadIdx.x] = sum[0];
}
void launchWholeGroup(float *out) {
  wholeGroup<Correct><<<1, 160>>>(out);
  wholeGroup<HalfGroup><<<1, 128>>>(out);
  wholeGroup<SmallBlock><<<1, 96>>>(out);
}

// Each thread starts with 168 registers.
// CHECK-DAG: pool<Correct>: proved
template <class Variant>
__global__ void __launch_bounds__(384, 1) pool(float *out) {
  if (threadIdx.x < (IS(HalfGroup) ? 192 : 128))
    // CHECK-DAG: pool<HalfGroup>: fault barrier-divergence at [[#@LINE+2]]
    // CHECK-DAG: pool<WrongWay>: fault barrier-deadlock at [[#@LINE+1]]
    SET_REGISTERS(dec, IS(TooFew) ? 48 : IS(WrongWay) ? 176 : 40);
  else
    // CHECK-DAG: pool<TooFew>: fault barrier-deadlock at [[#@LINE+1]]
    SET_REGISTERS(inc, 232);
  out[threadIdx.x] = 1;
}
void launchPool(float *out) {
  pool<Correct><<<1, 384>>>(out);
  pool<TooFew><<<1, 384>>>(out);
  pool<HalfGroup><<<1, 384>>>(out);
  pool<WrongWay><<<1, 384>>>(out);
}

// CHECK-DAG: twoChanges<Correct>: proved
template <class Variant>
__global__ void __launch_bounds__(384, 1) twoChanges(float *out) {
  SET_REGISTERS(dec, 40);
  if (!IS(NoBarrier))
    __syncthreads();
  // CHECK-DAG: twoChanges<NoBarrier>: fault barrier-divergence at [[#@LINE+1]]
  SET_REGISTERS(inc, 168);
  out[threadIdx.x] = 1;
}
void launchTwoChanges(float *out) {
  twoChanges<Correct><<<1, 384>>>(out);
  twoChanges<NoBarrier><<<1, 384>>>(out);
}

// The pool has enough for one increase. If the last warpgroup's comes first,
// the second never gets its own.
// CHECK-DAG: inTurn<Correct>: proved
// CHECK-DAG: inTurn<Competing>: {{unknown|fault .*}}
template <class Variant>
__global__ void __launch_bounds__(384, 1) inTurn(float *out) {
  if (threadIdx.x < 128) {
    SET_REGISTERS(dec, 104);
  } else if (threadIdx.x < 256) {
    SET_REGISTERS(inc, 232);
    barSync(1, IS(Competing) ? 128 : 256);
    SET_REGISTERS(dec, 168);
  } else {
    if (!IS(Competing))
      barSync(1, 256);
    SET_REGISTERS(inc, 232);
  }
}
void launchInTurn(float *out) {
  inTurn<Correct><<<1, 384>>>(out);
  inTurn<Competing><<<1, 384>>>(out);
}

// CHECK-DAG: count<Correct>: proved
template <class Variant>
__global__ void count(float *out) {
  // CHECK-DAG: count<OddCount>: fault barrier-deadlock at [[#@LINE+1]]
  barSync(1, IS(OddCount) ? blockDim.x : 64);
}
void launchCount(float *out) {
  count<Correct><<<1, 48>>>(out);
  count<OddCount><<<1, 48>>>(out);
}

// `__barrier_sync` is what cooperative groups' `block.sync()` calls.
// CHECK-DAG: roles<Correct>: proved
template <class Variant>
__global__ void roles(float *out, int n) {
  __shared__ float box[32];
  int t = threadIdx.x;
  if (t < 32) {
    for (int k = 0; k < n; ++k) {
      if (!IS(LateWrite))
        box[t] = k + t;
      // CHECK-DAG: roles<Aligned>: fault barrier-divergence at [[#@LINE+1]]
      IS(Aligned) ? __syncthreads() : __nvvm_barrier_sync(0);
      if (IS(LateWrite))
        box[t] = k + t;
      __nvvm_barrier_sync(0);
    }
  } else {
    for (int k = 0; k < n; ++k) {
      __nvvm_barrier_sync(0);
      // CHECK-DAG: roles<LateWrite>: fault shared-race at [[#@LINE+1]]
      out[k * 64 + t] = box[63 - t];
      __nvvm_barrier_sync(0);
    }
  }
}
void launchRoles(float *out, int n) {
  roles<Correct><<<1, 64>>>(out, n);
  roles<LateWrite><<<1, 64>>>(out, n);
  roles<Aligned><<<1, 64>>>(out, n);
}

// CHECK-DAG: halves<Correct>: proved
template <class Variant>
__global__ void halves(float *out) {
  __shared__ float box[32];
  int t = threadIdx.x;
  float value = t;
  if (t < 16) {
    if (!IS(LateWrite))
      box[t] = t;
    // CHECK-DAG: halves<Shuffle>: fault warp-mask at [[#@LINE+1]]
    __syncwarp();
    if (IS(LateWrite))
      box[t] = t;
  }
  if (IS(Shuffle))
    value = __shfl_xor_sync(~0u, value, 1);
  if (t >= 16) {
    __syncwarp();
    // CHECK-DAG: halves<LateWrite>: fault shared-race at [[#@LINE+1]]
    value = box[t - 16];
  }
  out[t] = __shfl_xor_sync(~0u, value, 16);
}
void launchHalves(float *out) {
  halves<Correct><<<1, 32>>>(out);
  halves<LateWrite><<<1, 32>>>(out);
  halves<Shuffle><<<1, 32>>>(out);
}

// CHECK-DAG: clusterLanes<Correct>: proved
template <class Variant>
__global__ void __cluster_dims__(2) clusterLanes(float *out) {
  if (threadIdx.x % 2 == 0 && IS(Aligned))
    // CHECK-DAG: clusterLanes<Aligned>: fault warp-mask at [[#@LINE+1]]
    PTX("barrier.cluster.arrive.aligned;");
  else if (threadIdx.x % 2 == 0)
    PTX("barrier.cluster.arrive;");
  else
    PTX("barrier.cluster.arrive.release;");
  PTX("barrier.cluster.wait;");
}
void launchClusterLanes(float *out) {
  clusterLanes<Correct><<<2, 32>>>(out);
  clusterLanes<Aligned><<<2, 32>>>(out);
}
