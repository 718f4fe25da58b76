// Faults that only some trip counts or iterations show.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_90 \
// RUN:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/../Inputs %s > %t.json
// RUN: jq -r -f %S/../Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
#include "ptx.h"

struct PhaseReset;
struct RoundsDown;
struct SkippedWait;

// Only a long loop has the fault.
// CHECK-DAG: longLoop<Correct>: proved
template <class Variant>
__global__ void longLoop(const float *in, float *out, int n) {
  __shared__ float tile[32];
  int t = threadIdx.x;
  for (int k = 0; k < n; ++k) {
    copy(&tile[t], in + t);
    commitCopies();
    if (!(IS(SkippedWait) && n > 70 && k == 3))
      waitForCopies<0>();
    // CHECK-DAG: longLoop<SkippedWait>: fault async-race at [[#@LINE+1]]
    out[t] += tile[t];
  }
}
void launchLongLoop(const float *in, float *out, int n) {
  longLoop<Correct><<<1, 32>>>(in, out, n);
  longLoop<SkippedWait><<<1, 32>>>(in, out, n);
}

// The iteration is far from both ends.
// CHECK-DAG: middle<Correct>: proved
template <class Variant>
__global__ void middle(const float *in, float *out, int n) {
  __shared__ float tile[32];
  int t = threadIdx.x;
  for (int k = 0; k < n; ++k) {
    copy(&tile[t], in + t);
    commitCopies();
    if (!(IS(SkippedWait) && k > 20 && k + 20 < n))
      waitForCopies<0>();
    // CHECK-DAG: middle<SkippedWait>: fault async-race at [[#@LINE+1]]
    out[t] += tile[t];
  }
}
void launchMiddle(const float *in, float *out, int n) {
  middle<Correct><<<1, 32>>>(in, out, n);
  middle<SkippedWait><<<1, 32>>>(in, out, n);
}

// The iteration moves with the trip count.
// CHECK-DAG: halfway<Correct>: proved
template <class Variant>
__global__ void halfway(const float *in, float *out, int n) {
  __shared__ float tile[32];
  int t = threadIdx.x;
  for (int k = 0; k < n; ++k) {
    copy(&tile[t], in + t);
    commitCopies();
    if (!(IS(SkippedWait) && k > 8 && 2 * k == n))
      waitForCopies<0>();
    // CHECK-DAG: halfway<SkippedWait>: fault async-race at [[#@LINE+1]]
    out[t] += tile[t];
  }
}
void launchHalfway(const float *in, float *out, int n) {
  halfway<Correct><<<1, 32>>>(in, out, n);
  halfway<SkippedWait><<<1, 32>>>(in, out, n);
}

// Two periods combine.
// CHECK-DAG: residues<Correct>: proved
template <class Variant>
__global__ void residues(const float *in, float *out, int n) {
  __shared__ float tile[32];
  int t = threadIdx.x;
  for (int k = 0; k < n; ++k) {
    copy(&tile[t], in + t);
    commitCopies();
    if (!(IS(SkippedWait) && k % 5 == 4 && k % 7 == 6))
      waitForCopies<0>();
    // CHECK-DAG: residues<SkippedWait>: fault async-race at [[#@LINE+1]]
    out[t] += tile[t];
  }
}
void launchResidues(const float *in, float *out, int n) {
  residues<Correct><<<1, 32>>>(in, out, n);
  residues<SkippedWait><<<1, 32>>>(in, out, n);
}

// The counter falls in steps.
// CHECK-DAG: downwards<Correct>: proved
template <class Variant>
__global__ void downwards(const float *in, float *out, int n) {
  __shared__ float tile[32];
  int t = threadIdx.x;
  for (int k = n; k > 0; k -= 3) {
    copy(&tile[t], in + t);
    commitCopies();
    if (!(IS(SkippedWait) && k == 30))
      waitForCopies<0>();
    // CHECK-DAG: downwards<SkippedWait>: fault async-race at [[#@LINE+1]]
    out[t] += tile[t];
  }
}
void launchDownwards(const float *in, float *out, int n) {
  downwards<Correct><<<1, 32>>>(in, out, n);
  downwards<SkippedWait><<<1, 32>>>(in, out, n);
}

// The data decide.
// CHECK-DAG: fromMemory<Correct>: proved
template <class Variant>
__global__ void fromMemory(const float *in, float *out, int n) {
  __shared__ float tile[32];
  int t = threadIdx.x;
  for (int k = 0; k < n; ++k) {
    copy(&tile[t], in + t);
    commitCopies();
    if (!(IS(SkippedWait) && in[k] > 0))
      waitForCopies<0>();
    // CHECK-DAG: fromMemory<SkippedWait>: fault async-race at [[#@LINE+1]]
    out[t] += tile[t];
  }
}
void launchFromMemory(const float *in, float *out, int n) {
  fromMemory<Correct><<<1, 32>>>(in, out, n);
  fromMemory<SkippedWait><<<1, 32>>>(in, out, n);
}

// The roles round the number of tiles differently.
// CHECK-DAG: unequalRoles<Correct>: proved
template <class Variant>
__global__ void unequalRoles(const float *in, float *out, int n) {
  __shared__ Barrier full, empty;
  setUp(&full, 32);
  setUp(&empty, 32);
  if (threadIdx.x < 32) {
    for (int k = 0; k < (IS(RoundsDown) ? n / 32 : (n + 31) / 32); ++k) {
      waitForParity(&empty, (k & 1) ^ 1);
      arrive(&full);
    }
  } else {
    for (int k = 0; k < (n + 31) / 32; ++k) {
      // CHECK-DAG: unequalRoles<RoundsDown>: fault barrier-deadlock at [[#@LINE+1]]
      waitForParity(&full, k & 1);
      arrive(&empty);
    }
  }
}
void launchUnequalRoles(const float *in, float *out, int n) {
  unequalRoles<Correct><<<1, 64>>>(in, out, n);
  unequalRoles<RoundsDown><<<1, 64>>>(in, out, n);
}

// The phase carries over from one tile's loop to the next.
// CHECK-DAG: persistent<Correct>: proved
template <class Variant>
__global__ void persistent(const float *in, float *out, int n) {
  __shared__ __align__(16) float tile[32];
  __shared__ Barrier full;
  int t = threadIdx.x, phase = 0;
  setUp(&full, 1);
  for (int row = 0; row < 2; ++row) {
    if (IS(PhaseReset))
      phase = 0;
    for (int k = 0; k < n; ++k, phase ^= 1) {
      if (t == 0) {
        arriveExpecting(&full, 128);
        bulkLoad(tile, in + k * 32, 128, &full);
      }
      waitForParity(&full, phase);
      // CHECK-DAG: persistent<PhaseReset>: fault {{async|shared}}-race at [[#@LINE+1]]
      out[t] += tile[t];
      __syncthreads();
    }
  }
}
void launchPersistent(const float *in, float *out, int n) {
  persistent<Correct><<<1, 32>>>(in, out, n);
  persistent<PhaseReset><<<1, 32>>>(in, out, n);
}
