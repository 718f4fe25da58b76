// Tensor copies, whose sizes are hidden in a tensor map. `in` stands for the map.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_90 \
// RUN:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/../Inputs %s > %t.json
// RUN: jq -r -f %S/../Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
#include "ptx.h"

struct EarlyReuse;
struct InsideTile;
struct NextStage;
struct NoFence;
struct NoWait;
struct OtherBarrier;
struct PlainArrival;

// CHECK-DAG: loading<Correct>: proved
template <class Variant>
__global__ void loading(const float *in, float *out, int n) {
  __shared__ __align__(128) float tile[2][64];
  __shared__ Barrier full[2];
  int t = threadIdx.x;
  setUp(full, 1, 2);
  auto fetch = [&](int k) {
    if (t == 0 && k < n) {
      arriveExpecting(&full[k % 2], 256);
      tensorLoad(tile[k % 2], in, k, &full[k % 2]);
    }
  };
  fetch(0);
  for (int k = 0; k < n; ++k) {
    fetch(k + 1);
    waitForParity(&full[k % 2], k / 2 & 1);
    // CHECK-DAG: loading<NextStage>: fault {{async|shared}}-race at [[#@LINE+2]]
    // CHECK-DAG: loading<EarlyReuse>: fault {{async|shared}}-race at [[#@LINE+1]]
    out[k * 64 + t] = tile[(k + IS(NextStage)) % 2][t];
    if (!IS(EarlyReuse))
      __syncthreads();
  }
}
void launchLoading(const float *in, float *out, int n) {
  loading<Correct><<<1, 64>>>(in, out, n);
  loading<NextStage><<<1, 64>>>(in, out, n);
  loading<EarlyReuse><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: storing<Correct>: proved
template <class Variant>
__global__ void storing(const float *in, float *out, int n) {
  __shared__ __align__(128) float tile[64];
  int t = threadIdx.x;
  for (int k = 0; k < n; ++k) {
    // CHECK-DAG: storing<NoWait>: fault async-race at [[#@LINE+1]]
    tile[t] = k + t;
    if (!IS(NoFence))
      proxyFence();
    __syncthreads();
    if (t == 0) {
      // CHECK-DAG: storing<NoFence>: fault missing-fence at [[#@LINE+1]]
      tensorStore(in, k, tile);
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
  storing<NoFence><<<1, 64>>>(in, out, n);
  storing<NoWait><<<1, 64>>>(in, out, n);
}

// After a plain arrival, the phase ends without the copy or never ends.
// CHECK-DAG: noBytes<Correct>: proved
template <class Variant>
__global__ void noBytes(const float *in, float *out, int n) {
  __shared__ __align__(128) float tile[64];
  __shared__ Barrier full;
  setUp(&full, 1);
  if (threadIdx.x == 0) {
    tensorLoad(tile, in, 0, &full);
    if (IS(PlainArrival))
      arrive(&full);
    else
      arriveExpecting(&full, 256);
  }
  // CHECK-DAG: noBytes<PlainArrival>: fault barrier-deadlock at [[#@LINE+1]]
  waitForParity(&full, 0);
  out[threadIdx.x] = tile[threadIdx.x];
}
void launchNoBytes(const float *in, float *out, int n) {
  noBytes<Correct><<<1, 64>>>(in, out, n);
  noBytes<PlainArrival><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: noCopy<Correct>: proved
template <class Variant>
__global__ void noCopy(const float *in, float *out, int n) {
  __shared__ __align__(128) float tile[64];
  __shared__ Barrier full[2];
  setUp(full, 1, 2);
  if (threadIdx.x == 0) {
    arriveExpecting(&full[0], 256);
    tensorLoad(tile, in, 0, &full[IS(OtherBarrier)]);
  }
  // CHECK-DAG: noCopy<OtherBarrier>: fault barrier-deadlock at [[#@LINE+1]]
  waitForParity(&full[0], 0);
  out[threadIdx.x] = tile[threadIdx.x];
}
void launchNoCopy(const float *in, float *out, int n) {
  noCopy<Correct><<<1, 64>>>(in, out, n);
  noCopy<OtherBarrier><<<1, 64>>>(in, out, n);
}

// Two copies share 512 expected bytes, so the third row is free.
// CHECK-DAG: scratchBeside<Correct>: proved
template <class Variant>
__global__ void scratchBeside(const float *in, float *out, int n) {
  __shared__ __align__(128) float tile[3][64];
  __shared__ Barrier full;
  int t = threadIdx.x;
  setUp(&full, 1);
  if (t == 0) {
    arriveExpecting(&full, 512);
    tensorLoad(tile[0], in, 0, &full);
    tensorLoad(tile[1], in, 1, &full);
  }
  // CHECK-DAG: scratchBeside<InsideTile>: fault async-race at [[#@LINE+1]]
  tile[IS(InsideTile) ? 1 : 2][t] = t;
  waitForParity(&full, 0);
  out[t] = tile[0][t] + tile[1][t] + tile[2][t];
}
void launchScratchBeside(const float *in, float *out, int n) {
  scratchBeside<Correct><<<1, 64>>>(in, out, n);
  scratchBeside<InsideTile><<<1, 64>>>(in, out, n);
}
