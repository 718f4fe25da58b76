// Warpgroup products: their shared operands and their accumulators.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_90a \
// RUN:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/../Inputs %s > %t.json
// RUN: jq -r -f %S/../Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
#include "ptx.h"

struct EarlyRelease;
struct HalfGroup;
struct InsideOperand;
struct NoBarrier;
struct NoCommit;
struct NoFence;
struct NoProxyFence;
struct NoWait;
struct OwnGroupOnly;
struct ShortWait;

// CHECK-DAG: operands<Correct>: proved
template <class Variant>
__global__ void operands(const float *in, float *out, int n) {
  __shared__ __align__(128) float a[512], b[64];
  int t = threadIdx.x;
  float sum[4] = {};
  for (int k = 0; k < n; ++k) {
    for (int i = t; i < 512; i += 128)
      // CHECK-DAG: operands<ShortWait>: fault async-race at [[#@LINE+2]]
      // CHECK-DAG: operands<NoCommit>: fault async-race at [[#@LINE+1]]
      a[i] = in[k * 512 + i];
    if (!IS(NoProxyFence))
      proxyFence();
    if (!IS(NoBarrier))
      __syncthreads();
    productFence();
    // CHECK-DAG: operands<NoProxyFence>: fault missing-fence at [[#@LINE+2]]
    // CHECK-DAG: operands<NoBarrier>: fault {{async|shared}}-race at [[#@LINE+1]]
    multiply(sum, a, b);
    if (!IS(NoCommit))
      commitProducts();
    waitForProducts<IS(ShortWait) ? 1 : 0>();
    __syncthreads();
  }
  commitProducts();
  waitForProducts<0>();
  out[t] = sum[0];
}
void launchOperands(const float *in, float *out, int n) {
  operands<Correct><<<1, 128>>>(in, out, n);
  operands<NoProxyFence><<<1, 128>>>(in, out, n);
  operands<NoBarrier><<<1, 128>>>(in, out, n);
  operands<NoCommit><<<1, 128>>>(in, out, n);
  operands<ShortWait><<<1, 128>>>(in, out, n);
}

// One product stays in flight, so an iteration releases the stage of the one before.
// CHECK-DAG: ring<Correct>: proved
template <class Variant>
__global__ void ring(const float *in, float *out, int n) {
  __shared__ __align__(128) float a[3][512], b[64];
  __shared__ Barrier full[3], empty[3];
  int t = threadIdx.x;
  setUp(full, 1, 3);
  setUp(empty, 128, 3);
  if (t == 128)
    for (int k = 0; k < n; ++k) {
      waitForParity(&empty[k % 3], (k / 3 & 1) ^ 1);
      arriveExpecting(&full[k % 3], 2048);
      // CHECK-DAG: ring<EarlyRelease>: fault async-race at [[#@LINE+1]]
      tensorLoad(a[k % 3], in, k, &full[k % 3]);
    }
  if (t >= 128)
    return;
  float sum[4] = {};
  for (int k = 0; k < n; ++k) {
    waitForParity(&full[k % 3], k / 3 & 1);
    productFence();
    multiply(sum, a[k % 3], b);
    commitProducts();
    waitForProducts<1>();
    if (IS(EarlyRelease))
      arrive(&empty[k % 3]);
    else if (k > 0)
      arrive(&empty[(k - 1) % 3]);
  }
  waitForProducts<0>();
  out[t] = sum[0];
}
void launchRing(const float *in, float *out, int n) {
  ring<Correct><<<1, 160>>>(in, out, n);
  ring<EarlyRelease><<<1, 160>>>(in, out, n);
}

// A wait says nothing about another warpgroup's products.
// CHECK-DAG: twoGroups<Correct>: proved
template <class Variant>
__global__ void twoGroups(const float *in, float *out, int n) {
  __shared__ __align__(128) float a[512], b[64];
  int t = threadIdx.x;
  float sum[4] = {};
  productFence();
  multiply(sum, a, b);
  commitProducts();
  waitForProducts<0>();
  if (IS(OwnGroupOnly))
    barSync(1 + t / 128, 128);
  else
    __syncthreads();
  // CHECK-DAG: twoGroups<OwnGroupOnly>: fault async-race at [[#@LINE+1]]
  a[t] = sum[0];
}
void launchTwoGroups(const float *in, float *out, int n) {
  twoGroups<Correct><<<1, 256>>>(in, out, n);
  twoGroups<OwnGroupOnly><<<1, 256>>>(in, out, n);
}

// CHECK-DAG: registerOperand<Correct>: proved
template <class Variant>
__global__ void registerOperand(const float *in, float *out, int n) {
  __shared__ __align__(128) float b[64];
  int t = threadIdx.x;
  float sum[4] = {};
  productFence();
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32"
               " {%0, %1, %2, %3}, {%4, %4, %4, %4}, %5, 1, 1, 1;"
               : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
               : "r"(n), "l"(describe(b))
               : "memory");
  commitProducts();
  if (!IS(NoWait))
    waitForProducts<0>();
  __syncthreads();
  if (t < 64)
    // CHECK-DAG: registerOperand<NoWait>: fault async-race at [[#@LINE+1]]
    b[t] = 0;
  waitForProducts<0>();
  out[t] = sum[0];
}
void launchRegisterOperand(const float *in, float *out, int n) {
  registerOperand<Correct><<<1, 128>>>(in, out, n);
  registerOperand<NoWait><<<1, 128>>>(in, out, n);
}

// CHECK-DAG: accumulator<Correct>: proved
template <class Variant>
__global__ void accumulator(const float *in, float *out, int n) {
  __shared__ __align__(128) float a[512], b[64];
  float sum[4] = {};
  productFence();
  multiply(sum, a, b);
  commitProducts();
  if (!IS(NoWait))
    waitForProducts<0>();
  // CHECK-DAG: accumulator<NoWait>: fault async-race at [[#@LINE+1]]
  out[threadIdx.x] = sum[0];
  waitForProducts<0>();
}
void launchAccumulator(const float *in, float *out, int n) {
  accumulator<Correct><<<1, 128>>>(in, out, n);
  accumulator<NoWait><<<1, 128>>>(in, out, n);
}

// The shape and the descriptor's strides bound what a product reads.
// CHECK-DAG: beyondOperands<Correct>: {{proved|unknown}}
template <class Variant>
__global__ void beyondOperands(const float *in, float *out, int n) {
  __shared__ __align__(128) float memory[512 + 64 + 128];
  int t = threadIdx.x;
  float sum[4] = {};
  productFence();
  multiply(sum, memory, memory + 512);
  commitProducts();
  // CHECK-DAG: beyondOperands<InsideOperand>: fault async-race at [[#@LINE+1]]
  memory[(IS(InsideOperand) ? 512 : 576) + t] = t;
  waitForProducts<0>();
  out[t] = sum[0];
}
void launchBeyondOperands(const float *in, float *out, int n) {
  beyondOperands<Correct><<<1, 128>>>(in, out, n);
  beyondOperands<InsideOperand><<<1, 128>>>(in, out, n);
}

// CHECK-DAG: accumulatorFence<Correct>: proved
template <class Variant>
__global__ void accumulatorFence(const float *in, float *out, int n) {
  __shared__ __align__(128) float a[512], b[64];
  float sum[4] = {in[threadIdx.x]};
  if (!IS(NoFence))
    productFence();
  // CHECK-DAG: accumulatorFence<NoFence>: fault missing-fence at [[#@LINE+1]]
  multiply(sum, a, b);
  commitProducts();
  waitForProducts<0>();
  out[threadIdx.x] = sum[0];
}
void launchAccumulatorFence(const float *in, float *out, int n) {
  accumulatorFence<Correct><<<1, 128>>>(in, out, n);
  accumulatorFence<NoFence><<<1, 128>>>(in, out, n);
}

// As in CUTLASS, one thread releases the stage for its whole warpgroup.
// CHECK-DAG: oneRelease<Correct>: proved
template <class Variant>
__global__ void oneRelease(const float *in, float *out, int n) {
  __shared__ __align__(128) float a[512], b[64];
  __shared__ Barrier full, empty;
  int t = threadIdx.x;
  setUp(&full, 1);
  setUp(&empty, 1);
  if (t == 128)
    for (int k = 0; k < n; ++k) {
      waitForParity(&empty, (k & 1) ^ 1);
      arriveExpecting(&full, 2048);
      // CHECK-DAG: oneRelease<EarlyRelease>: fault async-race at [[#@LINE+1]]
      tensorLoad(a, in, k, &full);
    }
  if (t >= 128)
    return;
  float sum[4] = {};
  for (int k = 0; k < n; ++k) {
    waitForParity(&full, k & 1);
    productFence();
    multiply(sum, a, b);
    commitProducts();
    waitForProducts<IS(EarlyRelease) ? 1 : 0>();
    if (t == 0)
      arrive(&empty);
  }
  waitForProducts<0>();
  out[t] = sum[0];
}
void launchOneRelease(const float *in, float *out, int n) {
  oneRelease<Correct><<<1, 160>>>(in, out, n);
  oneRelease<EarlyRelease><<<1, 160>>>(in, out, n);
}

// All four warps have to issue a product.
// CHECK-DAG: wholeGroup<Correct>: proved
template <class Variant>
__global__ void wholeGroup(const float *in, float *out, int n) {
  __shared__ __align__(128) float a[512], b[64];
  float sum[4] = {};
  if (!IS(HalfGroup) || threadIdx.x < 64) {
    // CHECK-DAG: wholeGroup<HalfGroup>: {{unknown|fault .*}}
    productFence();
    multiply(sum, a, b);
    commitProducts();
    waitForProducts<0>();
  }
  out[threadIdx.x] = sum[0];
}
void launchWholeGroup(const float *in, float *out, int n) {
  wholeGroup<Correct><<<1, 128>>>(in, out, n);
  wholeGroup<HalfGroup><<<1, 128>>>(in, out, n);
}
