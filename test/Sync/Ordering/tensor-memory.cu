// Blackwell's tensor memory: its allocation, and the waits for what uses it.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_100a --kopt-block=128 --kopt-grid=1
// RUN: kernel-cc --kopt-only --kopt-arch=sm_100a --kopt-block=128 '--kopt-kernel=readsResult<true>' %s | FileCheck %s

// CHECK: 2 blocks, 8 warps per SM; limited by tensor memory
// CHECK: tensor 256 columns

#include "../Inputs/ptx.h"
#include "../Inputs/twins.h"

#define RELEASE(address) PTX("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, 256;", "r"(address))
#define STORE(address, value) PTX("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};", "r"(address), "r"(value))
#define LOAD(address, value) asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1];" : "=r"(value) : "r"(address) : "memory")
#define WAIT(kind) PTX("tcgen05.wait::" #kind ".sync.aligned;")
#define COMMIT(barrier) PTX("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];", "r"(shared(barrier)))
// The descriptor says M = 128 and N = 32.
#define MULTIPLY(address, tile)                                                               \
  PTX("{ .reg .pred p; setp.ne.b32 p, 1, 0; tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %1, %2, p; }", \
      "r"(address), "l"(describe(tile)), "r"(4 << 17 | 8 << 24))

DEVICE void meet() {
  PTX("tcgen05.fence::before_thread_sync;");
  __syncthreads();
  PTX("tcgen05.fence::after_thread_sync;");
}
DEVICE unsigned allocate(unsigned *slot) {
  if (TID < 32) PTX("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 256;", "r"(shared(slot)));
  meet();
  return *slot;
}
DEVICE void release(unsigned address) {
  meet();
  if (TID < 32) RELEASE(address);
}
DEVICE unsigned ownLanes(unsigned address) { return address + (TID / 32 * 32 << 16); }

#define PROLOGUE                                 \
  __shared__ unsigned slot;                      \
  __shared__ Barrier done;                       \
  __shared__ __align__(1024) float tile[2048];   \
  setUp(&done, 1);                               \
  unsigned address = allocate(&slot), value = TID

TWINS(readsResult, unsigned *out) {
  PROLOGUE;
  if (TID == 0) { MULTIPLY(address, tile); COMMIT(&done); } // fault: async-race
  if (Fixed) waitForParity(&done, 0);
  LOAD(ownLanes(address), value); // fault: async-race
  WAIT(ld);
  waitForParity(&done, 0);
  release(address);
  out[TID] = value;
}

TWINS(overwritesOperand, unsigned *out) {
  PROLOGUE;
  if (TID == 0) { MULTIPLY(address, tile); COMMIT(&done); }
  if (Fixed) waitForParity(&done, 0);
  tile[TID] = 1; // unproved
  waitForParity(&done, 0);
  release(address);
}

TWINS(commitsInAnotherThread, unsigned *out) {
  PROLOGUE;
  if (TID == 0) MULTIPLY(address, tile); // unproved
  __syncwarp();
  if (TID == (Fixed ? 0 : 1)) COMMIT(&done);
  waitForParity(&done, 0);
  release(address);
}

// Any lane may signal the end of its warp's store.
TWINS(storeInFlight, unsigned *out) {
  __shared__ Barrier stored;
  setUp(&stored, 1);
  PROLOGUE;
  if (TID < 32) {
    STORE(address, value); // unproved
    if (Fixed) WAIT(st); else WAIT(ld);
    if (TID == 31) arrive(&stored);
  }
  waitForParity(&stored, 0);
  if (TID == 64) { MULTIPLY(address, tile); COMMIT(&done); }
  waitForParity(&done, 0);
  release(address);
}

TWINS(anotherWarpsLanes, unsigned *out) {
  PROLOGUE;
  STORE(ownLanes(address) ^ (Fixed ? 0 : 32 << 16), value); // fault: async-race
  WAIT(st);
  release(address);
}

TWINS(pastAllocation, unsigned *out) {
  PROLOGUE;
  STORE(ownLanes(address) + (Fixed ? 255 : 256), value); // fault: async-race
  WAIT(st);
  release(address);
}

TWINS(neverFreed, unsigned *out) {
  PROLOGUE; // unproved
  if (Fixed) release(address);
}

// A column that only a run knows is not checked against the allocation.
TWINS(storesAfterRelease, int column) {
  PROLOGUE;
  if (!Fixed) release(address);
  STORE(ownLanes(address) + (Fixed ? 5 : column & 127), value); // unproved
  WAIT(st);
  if (Fixed) release(address);
}
