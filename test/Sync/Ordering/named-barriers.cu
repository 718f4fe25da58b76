// bar.sync and bar.arrive with thread counts, in warp-specialised kernels.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_80 \
// RUN:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/../Inputs %s > %t.json
// RUN: jq -r -f %S/../Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
#include "ptx.h"

struct EarlyEmpty;
struct EarlyFull;
struct HighCount;
struct MissingArrival;
struct NoWait;
struct OneStage;
struct OtherHalf;
struct WrongId;

// Barrier 1 says that the tile is full, and barrier 2 that it is empty.
// CHECK-DAG: handOver<Correct>: proved
template <class Variant>
__global__ void handOver(const float *in, float *out, int n) {
  __shared__ float tile[32];
  int lane = threadIdx.x % 32;
  for (int k = 0; k < n; ++k) {
    if (threadIdx.x < 32) {
      if (IS(EarlyFull))
        barArrive(1, 64);
      // CHECK-DAG: handOver<EarlyFull>: fault shared-race at [[#@LINE+1]]
      tile[lane] = in[k * 32 + lane];
      if (!IS(EarlyFull))
        barArrive(1, 64);
      barSync(2, 64);
    } else {
      // CHECK-DAG: handOver<WrongId>: fault barrier-deadlock at [[#@LINE+1]]
      barSync(IS(WrongId) ? 3 : 1, 64);
      if (IS(EarlyEmpty))
        barArrive(2, 64);
      // CHECK-DAG: handOver<EarlyEmpty>: fault shared-race at [[#@LINE+1]]
      out[k * 32 + lane] = tile[31 - lane];
      if (!IS(EarlyEmpty))
        barArrive(2, 64);
    }
  }
}
void launchHandOver(const float *in, float *out, int n) {
  handOver<Correct><<<1, 64>>>(in, out, n);
  handOver<EarlyFull><<<1, 64>>>(in, out, n);
  handOver<WrongId><<<1, 64>>>(in, out, n);
  handOver<EarlyEmpty><<<1, 64>>>(in, out, n);
}

// Each role has a loop of its own, and each stage a pair of barriers.
// CHECK-DAG: twoStages<Correct>: proved
template <class Variant>
__global__ void twoStages(const float *in, float *out, int n) {
  __shared__ float tile[2][32];
  int t = threadIdx.x;
  if (t < 32) {
    for (int k = 0; k < n; ++k) {
      if (k >= 2)
        // CHECK-DAG: twoStages<MissingArrival>: fault barrier-deadlock at [[#@LINE+1]]
        barSync(3 + k % 2, 96);
      // CHECK-DAG: twoStages<OneStage>: fault shared-race at [[#@LINE+1]]
      tile[IS(OneStage) ? 0 : k % 2][t] = in[k * 32 + t];
      barArrive(1 + k % 2, 96);
    }
  } else {
    for (int k = 0; k < n; ++k) {
      barSync(1 + k % 2, 96);
      out[k * 96 + t] = tile[IS(OneStage) ? 0 : k % 2][t % 32];
      if (k + 2 < n && !(IS(MissingArrival) && k == 0))
        barArrive(3 + k % 2, 96);
    }
  }
}
void launchTwoStages(const float *in, float *out, int n) {
  twoStages<Correct><<<1, 96>>>(in, out, n);
  twoStages<OneStage><<<1, 96>>>(in, out, n);
  twoStages<MissingArrival><<<1, 96>>>(in, out, n);
}

// A barrier orders only the threads that take part in it.
// CHECK-DAG: halves<Correct>: proved
template <class Variant>
__global__ void halves(const float *in, float *out, int n) {
  __shared__ float tile[128];
  int t = threadIdx.x;
  tile[t] = in[t];
  barSync(1 + t / 64, 64);
  // CHECK-DAG: halves<OtherHalf>: fault shared-race at [[#@LINE+1]]
  out[t] = tile[t ^ (IS(OtherHalf) ? 64 : 32)];
}
void launchHalves(const float *in, float *out, int n) {
  halves<Correct><<<1, 128>>>(in, out, n);
  halves<OtherHalf><<<1, 128>>>(in, out, n);
}

// CHECK-DAG: count<Correct>: proved
template <class Variant>
__global__ void count(const float *in, float *out, int n) {
  if (threadIdx.x < 64)
    // CHECK-DAG: count<HighCount>: fault barrier-deadlock at [[#@LINE+1]]
    barSync(1, IS(HighCount) ? 96 : 64);
  __syncthreads();
}
void launchCount(const float *in, float *out, int n) {
  count<Correct><<<1, 128>>>(in, out, n);
  count<HighCount><<<1, 128>>>(in, out, n);
}

// A thread that only arrives learns nothing.
// CHECK-DAG: arrivalOnly<Correct>: proved
template <class Variant>
__global__ void arrivalOnly(const float *in, float *out, int n) {
  __shared__ float tile[64];
  int t = threadIdx.x;
  tile[t] = in[t];
  if (IS(NoWait) && t < 32)
    barArrive(1, 64);
  else
    barSync(1, 64);
  // CHECK-DAG: arrivalOnly<NoWait>: fault shared-race at [[#@LINE+1]]
  out[t] = tile[63 - t];
}
void launchArrivalOnly(const float *in, float *out, int n) {
  arrivalOnly<Correct><<<1, 64>>>(in, out, n);
  arrivalOnly<NoWait><<<1, 64>>>(in, out, n);
}
