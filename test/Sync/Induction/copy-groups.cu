// Pipelines of cp.async with commit and wait groups, as inline PTX and as intrinsics.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_80 \
// RUN:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/../Inputs %s > %t.json
// RUN: jq -r -f %S/../Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
#include "ptx.h"

struct EarlyReuse;
struct NoBarrier;
struct NoEmptyGroup;
struct NoWait;
struct Overwritten;
struct ShortWait;
struct SkippedWait;
struct Uncommitted;
struct Undrained;
struct WholeSource;

// An empty group is committed past the end, so one wait count serves every iteration.
// CHECK-DAG: threeStages<Correct>: proved
template <class Variant>
__global__ void threeStages(const float *in, float *out, int n) {
  __shared__ float tile[3][64];
  int t = threadIdx.x;
  for (int k = 0; k < 2; ++k) {
    if (k < n)
      copy(&tile[k][t], in + k * 64 + t);
    commitCopies();
  }
  for (int k = 0; k < n; ++k) {
    waitForCopies<IS(ShortWait) ? 2 : 1>();
    if (!IS(NoBarrier))
      __syncthreads();
    if (k + 2 < n)
      copy(&tile[(k + 2) % 3][t], in + (k + 2) * 64 + t);
    if (!IS(NoEmptyGroup) || k + 2 < n)
      commitCopies();
    // CHECK-DAG: threeStages<ShortWait>: fault async-race at [[#@LINE+3]]
    // CHECK-DAG: threeStages<NoBarrier>: fault {{async|shared}}-race at [[#@LINE+2]]
    // CHECK-DAG: threeStages<NoEmptyGroup>: fault async-race at [[#@LINE+1]]
    out[k * 64 + t] = tile[k % 3][63 - t];
  }
}
void launchThreeStages(const float *in, float *out, int n) {
  threeStages<Correct><<<1, 64>>>(in, out, n);
  threeStages<ShortWait><<<1, 64>>>(in, out, n);
  threeStages<NoBarrier><<<1, 64>>>(in, out, n);
  threeStages<NoEmptyGroup><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: doubleBuffer<Correct>: proved
template <class Variant>
__global__ void doubleBuffer(const float *in, float *out, int n) {
  __shared__ float4 tile[2][64];
  using Shared = __attribute__((address_space(3))) void *;
  using Global = __attribute__((address_space(1))) const void *;
  int t = threadIdx.x;
  __nvvm_cp_async_cg_shared_global_16((Shared)&tile[0][t], (Global)(in + 4 * t));
  __nvvm_cp_async_commit_group();
  for (int k = 0; k < n; ++k) {
    const float *next = in + (k + 1) * 256 + 4 * t;
    // CHECK-DAG: doubleBuffer<EarlyReuse>: fault {{async|shared}}-race at [[#@LINE+1]]
    __nvvm_cp_async_cg_shared_global_16((Shared)&tile[(k + 1) & 1][t], (Global)next);
    __nvvm_cp_async_commit_group();
    __nvvm_cp_async_wait_group(IS(ShortWait) ? 2 : 1);
    __syncthreads();
    // CHECK-DAG: doubleBuffer<ShortWait>: fault async-race at [[#@LINE+1]]
    out[k * 64 + t] = tile[k & 1][63 - t].w;
    if (!IS(EarlyReuse))
      __syncthreads();
  }
  __nvvm_cp_async_wait_all();
}
void launchDoubleBuffer(const float *in, float *out, int n) {
  doubleBuffer<Correct><<<1, 64>>>(in, out, n);
  doubleBuffer<ShortWait><<<1, 64>>>(in, out, n);
  doubleBuffer<EarlyReuse><<<1, 64>>>(in, out, n);
}

// wait_group covers only committed copies, and wait_all commits first.
// CHECK-DAG: ownElement<Correct>: proved
template <class Variant>
__global__ void ownElement(const float *in, float *out, int n) {
  __shared__ float tile[64];
  int t = threadIdx.x;
  copy(&tile[t], in + t);
  if (IS(Uncommitted))
    waitForCopies<0>();
  else
    PTX("cp.async.wait_all;");
  // CHECK-DAG: ownElement<Uncommitted>: fault async-race at [[#@LINE+1]]
  out[t] = tile[t];
}
void launchOwnElement(const float *in, float *out, int n) {
  ownElement<Correct><<<1, 64>>>(in, out, n);
  ownElement<Uncommitted><<<1, 64>>>(in, out, n);
}

// The loop leaves a copy in flight, and the epilogue takes its stage over.
// CHECK-DAG: epilogue<Correct>: proved
template <class Variant>
__global__ void epilogue(const float *in, float *out, int n) {
  __shared__ float tile[2][64];
  int t = threadIdx.x;
  for (int k = 0; k < n; ++k) {
    copy(&tile[k % 2][t], in + k * 64 + t);
    commitCopies();
    waitForCopies<1>();
  }
  if (!IS(Undrained))
    waitForCopies<0>();
  // CHECK-DAG: epilogue<Undrained>: fault async-race at [[#@LINE+1]]
  tile[1][t] = t;
  __syncthreads();
  out[t] = tile[1][63 - t];
}
void launchEpilogue(const float *in, float *out, int n) {
  epilogue<Correct><<<1, 64>>>(in, out, n);
  epilogue<Undrained><<<1, 64>>>(in, out, n);
}

// A copy of fewer source bytes still writes its whole destination.
// CHECK-DAG: zeroFill<Correct>: proved
template <class Variant>
__global__ void zeroFill(const float *in, float *out, int n) {
  __shared__ float4 tile[64];
  int t = threadIdx.x;
  PTX("cp.async.cg.shared.global [%0], [%1], 16, %2;", "r"(shared(&tile[t])), "l"(in + 4 * t),
      "r"(t < n ? 4 : 0));
  if (!IS(NoWait))
    PTX("cp.async.wait_all;");
  // CHECK-DAG: zeroFill<NoWait>: fault async-race at [[#@LINE+1]]
  out[t] = tile[t].w;
}
void launchZeroFill(const float *in, float *out, int n) {
  zeroFill<Correct><<<1, 64>>>(in, out, n);
  zeroFill<NoWait><<<1, 64>>>(in, out, n);
}

// The fault needs more iterations than any unrolling makes.
// CHECK-DAG: lateIteration<Correct>: proved
template <class Variant>
__global__ void lateIteration(const float *in, float *out, int n) {
  __shared__ float tile[64];
  int t = threadIdx.x;
  for (int k = 0; k < n; ++k) {
    copy(&tile[t], in + k * 64 + t);
    commitCopies();
    if (!IS(SkippedWait) || k != 100)
      waitForCopies<0>();
    // CHECK-DAG: lateIteration<SkippedWait>: fault async-race at [[#@LINE+1]]
    out[k * 64 + t] = tile[t];
  }
}
void launchLateIteration(const float *in, float *out, int n) {
  lateIteration<Correct><<<1, 64>>>(in, out, n);
  lateIteration<SkippedWait><<<1, 64>>>(in, out, n);
}

// The pipeline starts again for each of a runtime number of rows.
// CHECK-DAG: nestedLoops<Correct>: proved
template <class Variant>
__global__ void nestedLoops(const float *in, float *out, int n) {
  __shared__ float tile[2][64];
  int t = threadIdx.x;
  float sum = 0;
  for (int row = 0; row < n; ++row) {
    copy(&tile[0][t], in + t);
    commitCopies();
    for (int k = 0; k < n; ++k) {
      waitForCopies<0>();
      __syncthreads();
      if (k + 1 < n)
        copy(&tile[(k + 1) % 2][t], in + (k + 1) * 64 + t);
      commitCopies();
      // CHECK-DAG: nestedLoops<NoBarrier>: fault {{async|shared}}-race at [[#@LINE+1]]
      sum += tile[k % 2][63 - t];
    }
    if (!IS(NoBarrier))
      __syncthreads();
  }
  out[t] = sum;
}
void launchNestedLoops(const float *in, float *out, int n) {
  nestedLoops<Correct><<<1, 64>>>(in, out, n);
  nestedLoops<NoBarrier><<<1, 64>>>(in, out, n);
}

// Only the second block skips its wait.
// CHECK-DAG: otherBlock<Correct>: proved
template <class Variant>
__global__ void otherBlock(const float *in, float *out, int n) {
  __shared__ float tile[64];
  int t = threadIdx.x;
  copy(&tile[t], in + t);
  commitCopies();
  if (!IS(SkippedWait) || blockIdx.x == 0)
    waitForCopies<0>();
  // CHECK-DAG: otherBlock<SkippedWait>: fault async-race at [[#@LINE+1]]
  out[blockIdx.x * 64 + t] = tile[t];
}
void launchOtherBlock(const float *in, float *out, int n) {
  otherBlock<Correct><<<2, 64>>>(in, out, n);
  otherBlock<SkippedWait><<<2, 64>>>(in, out, n);
}

// Only the bytes that the source size names are read.
// CHECK-DAG: partialSource<Correct>: proved
template <class Variant>
__global__ void partialSource(const float *in, float *out, int n) {
  __shared__ float4 tile[64];
  int t = threadIdx.x;
  PTX("cp.async.cg.shared.global [%0], [%1], 16, %2;", "r"(shared(&tile[t])), "l"(out + 4 * t),
      "r"(IS(WholeSource) ? 16 : 4));
  // CHECK-DAG: partialSource<WholeSource>: fault async-race at [[#@LINE+1]]
  out[4 * t + 3] = 0;
  PTX("cp.async.wait_all;");
  out[256 + t] = tile[t].x;
}
void launchPartialSource(const float *in, float *out, int n) {
  partialSource<Correct><<<1, 64>>>(in, out, n);
  partialSource<WholeSource><<<1, 64>>>(in, out, n);
}

// CHECK-DAG: source<Correct>: proved
template <class Variant>
__global__ void source(const float *in, float *out, int n) {
  __shared__ float tile[64];
  int t = threadIdx.x;
  copy(&tile[t], out + t);
  commitCopies();
  if (!IS(Overwritten))
    waitForCopies<0>();
  // CHECK-DAG: source<Overwritten>: fault async-race at [[#@LINE+1]]
  out[t] = 0;
  waitForCopies<0>();
  out[64 + t] = tile[t];
}
void launchSource(const float *in, float *out, int n) {
  source<Correct><<<1, 64>>>(in, out, n);
  source<Overwritten><<<1, 64>>>(in, out, n);
}
