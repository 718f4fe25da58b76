// One function for each PTX instruction that the tests share, and what selects
// a kernel's variant.
#pragma once

#include <cstdint>

/// A kernel is a template over a tag that names its fault, if it has one.
struct Correct;
#define IS(Tag) __is_same(Variant, Tag)

#define DEVICE static __device__ __forceinline__
#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")

using Barrier = uint64_t;

DEVICE unsigned shared(const void *pointer) {
  return __cvta_generic_to_shared(pointer);
}

DEVICE void copy(float *to, const float *from) {
  PTX("cp.async.ca.shared.global [%0], [%1], 4;", "r"(shared(to)), "l"(from));
}
DEVICE void commitCopies() { PTX("cp.async.commit_group;"); }
template <int Pending>
DEVICE void waitForCopies() {
  PTX("cp.async.wait_group %0;", "n"(Pending));
}

DEVICE void barSync(int id, int threads) {
  PTX("bar.sync %0, %1;", "r"(id), "r"(threads));
}
DEVICE void barArrive(int id, int threads) {
  PTX("bar.arrive %0, %1;", "r"(id), "r"(threads));
}

DEVICE void initBarrier(Barrier *barrier, int arrivals) {
  PTX("mbarrier.init.shared.b64 [%0], %1;", "r"(shared(barrier)),
      "r"(arrivals));
}
DEVICE void arrive(Barrier *barrier) {
  PTX("{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }",
      "r"(shared(barrier)));
}
DEVICE void arriveExpecting(Barrier *barrier, int bytes) {
  PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(shared(barrier)),
      "r"(bytes));
}
DEVICE void waitForParity(Barrier *barrier, int parity) {
  PTX("{ .reg .pred p;\n"
      "AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1;\n"
      "@!p bra AGAIN; }",
      "r"(shared(barrier)), "r"(parity));
}
DEVICE bool elect() {
  int isLeader;
  asm volatile(
      "{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }"
      : "=r"(isLeader));
  return isLeader;
}

DEVICE void proxyFence() { PTX("fence.proxy.async;"); }

/// Every thread of the block calls this, and may then use the barriers in
/// either proxy.
DEVICE void setUp(Barrier *barriers, int arrivals, int count = 1) {
  if (threadIdx.x == 0) {
    for (int index = 0; index < count; ++index)
      initBarrier(barriers + index, arrivals);
    proxyFence();
  }
  __syncthreads();
}

DEVICE void bulkLoad(float *to, const float *from, int bytes,
                     Barrier *barrier) {
  PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], "
      "[%1], %2, [%3];",
      "r"(shared(to)), "l"(from), "r"(bytes), "r"(shared(barrier)));
}
DEVICE void bulkStore(float *to, const float *from, int bytes) {
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;", "l"(to),
      "r"(shared(from)), "r"(bytes));
}
DEVICE void tensorLoad(float *to, const void *map, int row, Barrier *barrier) {
  PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::"
      "bytes"
      " [%0], [%1, {%2, %3}], [%4];",
      "r"(shared(to)), "l"(map), "r"(0), "r"(row), "r"(shared(barrier)));
}
DEVICE void tensorStore(const void *map, int row, const float *from) {
  PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], "
      "[%3];",
      "l"(map), "r"(0), "r"(row), "r"(shared(from)));
}
DEVICE void commitBulk() { PTX("cp.async.bulk.commit_group;"); }
template <int Pending>
DEVICE void waitForBulk() {
  PTX("cp.async.bulk.wait_group %0;", "n"(Pending));
}
template <int Pending>
DEVICE void waitForBulkReads() {
  PTX("cp.async.bulk.wait_group.read %0;", "n"(Pending));
}

/// Core matrices 128 bytes apart along K and 256 bytes apart along M or N,
/// without swizzling.
DEVICE uint64_t describe(const float *tile) {
  return (shared(tile) & 0x3FFFF) >> 4 | uint64_t(8) << 16 | uint64_t(16) << 32;
}
/// Reads 512 floats of `a` and 64 of `b`.
DEVICE void multiply(float (&sum)[4], const float *a, const float *b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%0, %1, "
               "%2, %3}, %4, %5, 1, 1, 1;"
               : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
               : "l"(describe(a)), "l"(describe(b))
               : "memory");
}
DEVICE void productFence() { PTX("wgmma.fence.sync.aligned;"); }
DEVICE void commitProducts() { PTX("wgmma.commit_group.sync.aligned;"); }
template <int Pending>
DEVICE void waitForProducts() {
  PTX("wgmma.wait_group.sync.aligned %0;", "n"(Pending));
}

DEVICE unsigned clusterRank() {
  unsigned rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}
DEVICE unsigned inBlock(unsigned rank, const void *pointer) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(address)
      : "r"(shared(pointer)), "r"(rank));
  return address;
}
DEVICE void clusterSync() {
  PTX("barrier.cluster.arrive; barrier.cluster.wait;");
}
