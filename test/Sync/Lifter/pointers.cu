// A pointer that is loaded from memory may lead where another pointer does.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=64 --kopt-grid=1

#include "../Inputs/twins.h"

TWINS(fromSharedTable, int *out) {
  __shared__ int a[64], b[64], *buffers[2];
  if (TID < 2)
    buffers[TID] = TID ? b : a;
  __syncthreads();
  buffers[0][TID] = TID; // fault: shared-race
  if (Fixed)
    __syncthreads();
  out[TID] = a[63 - TID]; // fault: shared-race
}

TWINS(argumentThroughShared, int *data, int *out) {
  __shared__ int *rows[2];
  if (TID < 2)
    rows[TID] = data + 64 * TID;
  __syncthreads();
  rows[0][TID] = TID; // fault: global-race
  if (Fixed)
    __syncthreads();
  out[TID] = data[63 - TID]; // fault: global-race
}

TWINS(fromWrittenTable, int **table, int *data) {
  if (TID == 0)
    table[0] = data;
  __syncthreads();
  int *row = table[0];
  __syncthreads();
  int x = data[63 - TID]; // fault: global-race
  if (Fixed)
    __syncthreads();
  row[TID] = x + 1; // fault: global-race
}

TWINS(fixedEntryAfterIndexed, int **rows, int *out) {
  out[TID] = rows[TID][0]; // fault: global-race
  if (Fixed)
    __syncthreads();
  if (TID == 40)
    rows[0][0] = 7; // fault: global-race
}

struct Batch {
  int *in[4], *out;
};

TWINS(fixedMemberBeforeIndexed, Batch batch) {
  if (TID == 41)
    batch.in[0][0] = 7; // fault: global-race
  if (Fixed)
    __syncthreads();
  batch.out[TID] = batch.in[TID % 4][0]; // fault: global-race
}

__global__ void differentMembers(const Batch *batch, int n) {
  for (int i = 0; i < n; ++i)
    batch->out[TID] += batch->in[i][63 - TID];
}

struct Queue {
  int *items, count;
};

__global__ void besideWrittenMember(Queue *queue) {
  queue->items[TID] = TID;
  if (TID == 0)
    queue->count = 64;
}

__device__ int buffer[64], *cursor = buffer;

TWINS(initializedToAlias, int *out) {
  cursor[TID] = TID; // fault: global-race
  if (Fixed)
    __syncthreads();
  out[TID] = buffer[63 - TID]; // fault: global-race
}

TWINS(withLongOffset, char **rows, size_t offset, char *out) {
  out[TID] = rows[TID][offset]; // unproved
  if (Fixed)
    __syncthreads();
  if (TID == 40)
    rows[0][0] = 7;
}

// Dynamic shared memory starts 16 bytes in, so `aligned` is `raw + 112`.
TWINS(roundsUpDynamicShared, int *out) {
  __shared__ int header[4];
  extern __shared__ char raw[];
  if (TID < 4)
    header[TID] = TID;
  __syncthreads();
  int *aligned = (int *)(raw + (-__cvta_generic_to_shared(raw) & 127));
  aligned[TID] = header[0]; // fault: shared-race
  if (Fixed)
    __syncthreads();
  out[TID] = ((int *)raw)[TID]; // fault: shared-race
}

// The byte depends on a pointer through a test, and is still no address.
TWINS(byteBehindNullTest, int *out, const unsigned char *table) {
  unsigned char v = table ? table[TID] : 0;
  if (v > 200)
    out[Fixed ? TID : 0] = TID; // unproved
}

TWINS(offsetBehindNullTest, int *out, const int *flag) {
  long offset = flag ? 0 : 64;
  (out + offset)[Fixed ? TID : 0] = TID; // fault: global-race
}

TWINS(roundedPointerAndOffset, int *data, size_t offset) {
  char *rounded = (char *)(((size_t)data + 15) & ~size_t(15));
  int *out = Fixed ? data : (int *)(rounded + offset);
  out[TID] = data[Fixed ? TID : 63 - TID] + 1; // unproved
}

TWINS(choiceByArithmetic, int *out, int n) {
  __shared__ int a[64], b[64];
  int *chosen = Fixed ? a : a + (n & 1) * (b - a);
  chosen[TID] = TID; // unproved
  out[TID] = b[63 - TID];
}
