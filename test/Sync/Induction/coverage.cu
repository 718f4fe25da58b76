// What a few runs of the model must not be taken to show.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=64 --kopt-grid=1

#include "../Inputs/ptx.h"
#include "../Inputs/twins.h"

// A named barrier leaves shared memory to the runs.
#define AS_PIPELINE barSync(1, 64)

// So do many pairs of accesses.
#define WITH_MANY_PAIRS                                                        \
  __shared__ int pad[320];                                                     \
  pad[TID] = pad[127 - TID] = pad[128 + (TID ^ 1)] = pad[192 + (TID ^ 2)] =    \
      pad[256 + (TID ^ 4)] = TID

TWINS(afterLoopThatIsNeverShort, int *out, int n, int mode, int big) {
  __shared__ int tile[64];
  AS_PIPELINE;
  for (int i = 0; i < n; ++i) __syncthreads();
  if (mode) {
    for (int i = 0; i < (big ? 4096 : 2048); ++i) __syncthreads();
    tile[TID] = TID; // fault: shared-race
    if (Fixed) __syncthreads();
    out[TID] = tile[63 - TID]; // fault: shared-race
  }
}

TWINS(afterLongConstantLoop, int *out) {
  __shared__ int tile[64];
  AS_PIPELINE;
  for (int i = 0; i < 1100; ++i) __syncthreads();
  tile[TID] = TID; // fault: shared-race
  if (Fixed) __syncthreads();
  out[TID] = tile[63 - TID]; // fault: shared-race
}

// No run gets through the second loop, whose shortest length is 64.
TWINS(afterLoopWithLongSteps, int *out, int n, int m, int mode) {
  __shared__ int tile[64];
  AS_PIPELINE;
  for (int i = 0; i < n; ++i) __syncthreads();
  if (mode && m > 0) {
    for (int i = 0; i < (Fixed ? m : 64 * m); ++i) __syncthreads();
    tile[TID] = TID;
    if (Fixed) __syncthreads();
    out[TID] = tile[63 - TID]; // unproved
  }
}

TWINS(remainderOfBound, int *out, int n) {
  __shared__ int tile[64];
  AS_PIPELINE;
  for (int i = 0; i < n; ++i) __syncthreads();
  tile[TID] = TID;
  if (Fixed || n % 64 != 63 || n / 100 != 3) __syncthreads();
  out[TID] = tile[63 - TID]; // unproved
}

TWINS(copyInFlight, const float *in, float *out, int n) {
  __shared__ float tile[64];
  for (int i = 0; i < n; ++i) {
    copy(&tile[TID], in + i * 64 + TID); // fault: async-race
    if (Fixed) PTX("cp.async.wait_all;");
  }
  PTX("cp.async.wait_all;");
  out[TID] = tile[TID];
}

TWINS(readThenCopy, const float *in, float *out, int n) {
  __shared__ float tile[64];
  float sum = 0;
  for (int i = 0; i < n; ++i) {
    sum += tile[TID]; // fault: async-race
    copy(&tile[TID], in + TID); // fault: async-race
    if (Fixed) PTX("cp.async.wait_all;");
  }
  PTX("cp.async.wait_all;");
  out[TID] = sum;
}

TWINS(guardedStoreHidesStore, const int *in, int *out) {
  __shared__ int found;
  WITH_MANY_PAIRS;
  if (TID == 0) found = 0; // fault: shared-race
  if (Fixed) __syncthreads();
  if (in[TID] > 20) found = 1; // fault: shared-race
  __syncthreads();
  out[TID] = found;
}

TWINS(sameValueHidesRead, int *out) {
  __shared__ int done;
  AS_PIPELINE;
  if (TID == 63) out[0] = done; // fault: shared-race
  if (Fixed) __syncthreads();
  done = 1; // fault: shared-race
}

DEVICE void release(int *flag) { PTX("st.release.cta.u32 [%0], 1;", "l"(flag)); }
DEVICE int acquire(int *flag) {
  int seen;
  asm volatile("ld.acquire.cta.u32 %0, [%1];" : "=r"(seen) : "l"(flag) : "memory");
  return seen;
}

TWINS(untestedAcquire, int *out) {
  __shared__ int data, flag;
  WITH_MANY_PAIRS;
  if (TID == 0) flag = 0;
  __syncthreads();
  if (TID == 0) { data = 42; release(&flag); } // fault: shared-race
  if (TID == 32) {
    while (!acquire(&flag) && Fixed) {}
    out[0] = data; // fault: shared-race
  }
}

TWINS(untestedAcquireInPipeline, int *out) {
  __shared__ int data, flag;
  if (TID == 0) flag = 0;
  __syncthreads();
  AS_PIPELINE;
  if (TID == 0) { data = 42; release(&flag); } // fault: shared-race
  if (TID == 32) {
    if (acquire(&flag) || !Fixed) out[0] = data; // fault: shared-race
  }
}

// A shared flag holds any value until a store clears it.
TWINS(otherFlagIsCleared, int *out) {
  __shared__ int data, flags[2];
  if (TID < (Fixed ? 2 : 1)) flags[TID] = 0;
  __syncthreads();
  if (TID == 0) { data = 42; release(&flags[1]); }
  if (TID == 32 && acquire(&flags[1])) out[0] = data; // unproved
}

TWINS(flagIsOnlyRead, int *out) {
  __shared__ int data, flag;
  if (TID == 0) Fixed ? atomicExch(&flag, 0) : atomicAdd(&flag, 0);
  __syncthreads();
  if (TID == 0) { data = 42; release(&flag); }
  if (TID == 32 && acquire(&flag)) out[0] = data; // unproved
}

// Each thread in turn takes a ticket, and then resets the counter.
TWINS(counterResetBetweenTickets, int *out) {
  __shared__ int count, turn;
  if (TID == 0) count = turn = 0;
  __syncthreads();
  if (TID % 32 != 0) return;
  if (!Fixed && TID == 32) while (!acquire(&turn)) {}
  int ticket = atomicAdd(&count, 1);
  if (!Fixed && TID == 0) { count = 0; release(&turn); }
  out[ticket] = TID; // unproved
}
