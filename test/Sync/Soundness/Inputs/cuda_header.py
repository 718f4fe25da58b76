"""What every generated file starts with: wrappers around inline PTX."""

from kernel_ast import BUFFER_BYTES

HEADER = f"// Each buffer holds {BUFFER_BYTES} bytes, and is aligned to 16.\n" + r"""
#include <cuda_runtime.h>

#define HELPER static __device__ __forceinline__
typedef unsigned long long mbarrier;

HELPER unsigned total(int2 v) { return 0u + v.x + v.y; }
HELPER unsigned total(int4 v) { return 0u + v.x + v.y + v.z + v.w; }
HELPER int2 spread2(unsigned v) { return make_int2(v, v + 1); }
HELPER int4 spread4(unsigned v) { return make_int4(v, v + 1, v + 2, v + 3); }
HELPER unsigned smem(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }
HELPER void put(int *to, int value) { *to = value; }

HELPER void st_release(int *to, int v) {
  asm volatile("st.release.gpu.u32 [%0], %1;" ::"l"(to), "r"(v) : "memory");
}
HELPER void st_release_block(int *to, int v) {
  asm volatile("st.release.cta.u32 [%0], %1;" ::"l"(to), "r"(v) : "memory");
}
HELPER int ld_acquire(int *from) {
  int v;
  asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(v) : "l"(from) : "memory");
  return v;
}
HELPER int ld_acquire_block(int *from) {
  int v;
  asm volatile("ld.acquire.cta.u32 %0, [%1];" : "=r"(v) : "l"(from) : "memory");
  return v;
}
HELPER int add_acq_rel(int *to) {
  int v;
  asm volatile("atom.acq_rel.gpu.add.u32 %0, [%1], 1;" : "=r"(v) : "l"(to) : "memory");
  return v;
}
HELPER int add_acq_rel_block(int *to) {
  int v;
  asm volatile("atom.acq_rel.cta.add.u32 %0, [%1], 1;" : "=r"(v) : "l"(to) : "memory");
  return v;
}

HELPER void cp_async(int *to, const int *from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(smem(to)), "l"(from) : "memory");
}
HELPER void cp_async(int4 *to, const int4 *from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(smem(to)), "l"(from) : "memory");
}
HELPER void cp_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int N> HELPER void cp_wait() {
  asm volatile("cp.async.wait_group %0;" ::"n"(N) : "memory");
}

HELPER void bar_sync(int id, int count) {
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(count) : "memory");
}
HELPER void bar_arrive(int id, int count) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(count) : "memory");
}

HELPER void proxy_fence() { asm volatile("fence.proxy.async;" ::: "memory"); }
HELPER void mbar_init(mbarrier *bar, int count) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(smem(bar)), "r"(count) : "memory");
  proxy_fence();
}
HELPER void mbar_arrive(mbarrier *bar) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(smem(bar)) : "memory");
}
HELPER void mbar_expect(mbarrier *bar, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
               ::"r"(smem(bar)), "r"(bytes) : "memory");
}
HELPER void mbar_wait(mbarrier *bar, int parity) {
  unsigned done;
  do {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                 " selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(smem(bar)), "r"(parity) : "memory");
  } while (!done);
}

HELPER void bulk_load(int4 *to, const int4 *from, int bytes, mbarrier *bar) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
               " [%0], [%1], %2, [%3];"
               ::"r"(smem(to)), "l"(from), "r"(bytes), "r"(smem(bar)) : "memory");
}
HELPER void bulk_store(int4 *to, const int4 *from, int bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
               ::"l"(to), "r"(smem(from)), "r"(bytes) : "memory");
}
HELPER void bulk_commit() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }
template <int N> HELPER void bulk_wait() {
  asm volatile("cp.async.bulk.wait_group %0;" ::"n"(N) : "memory");
}
template <int N> HELPER void bulk_wait_read() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(N) : "memory");
}
"""
