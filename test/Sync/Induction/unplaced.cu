// Accesses whose address or size a run of the model cannot compute.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_90a --kopt-block=128 --kopt-grid=1 -std=c++17

#include "../Inputs/ptx.h"
#include "../Inputs/twins.h"

#define TILE(floats)                                                           \
  __shared__ __align__(128) float tile[floats];                                \
  __shared__ Barrier full

TWINS(gatherFromTile, const void *map, const int *index, float *out) {
  TILE(128);
  setUp(&full, 1);
  if (TID == 0) { arriveExpecting(&full, 512); tensorLoad(tile, map, 0, &full); }
  if (Fixed) waitForParity(&full, 0);
  out[TID] = tile[index[TID] & 127]; // unproved
  if (!Fixed) waitForParity(&full, 0);
}

TWINS(loopOverTile, const void *map, float *out, int n) {
  TILE(1024);
  setUp(&full, 1);
  if (TID == 0) { arriveExpecting(&full, 4096); tensorLoad(tile, map, 0, &full); }
  if (Fixed) waitForParity(&full, 0);
  for (int i = TID; i < n; i += 128) out[i] = tile[i]; // unproved
  if (!Fixed) waitForParity(&full, 0);
}

TWINS(gatherFromStage, const void *map, const int *index, float *out, int n) {
  __shared__ __align__(128) float tile[2][128];
  __shared__ Barrier full[2];
  setUp(full, 1, 2);
  if (TID == 0) { arriveExpecting(full, 512); tensorLoad(tile[0], map, 0, full); }
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    int next = (k + 1) % 2;
    if (TID == 0) { arriveExpecting(full + next, 512); tensorLoad(tile[next], map, k + 1, full + next); }
    waitForParity(full + k % 2, k / 2 % 2);
    sum += tile[Fixed ? k % 2 : next][index[k * 128 + TID] & 127]; // unproved
    __syncthreads();
    if (k + 1 == n) waitForParity(full + next, (k + 1) / 2 % 2);
  }
  if (n <= 0) waitForParity(full, 0);
  out[TID] = sum;
}

TWINS(storeRows, const void *map, int rows) {
  extern __shared__ __align__(128) float dynamic[];
  for (int i = TID; i < rows * 128; i += 128) dynamic[i] = i; // unproved
  proxyFence();
  if (Fixed) __syncthreads();
  if (TID != 0) return;
  for (int row = 0; row < rows; ++row) tensorStore(map, row, dynamic + row * 128);
  commitBulk();
  waitForBulk<0>();
}

TWINS(exitDuringStore, float *out, int n) {
  __shared__ __align__(128) float tile[1024];
  for (int i = TID; i < 1024; i += 128) tile[i] = i;
  proxyFence();
  __syncthreads();
  if (TID != 0) return;
  bulkStore(out, tile, n * 16); // fault: async-race
  commitBulk();
  if (Fixed) waitForBulkReads<0>();
}

TWINS(exitDuringLoad, const float *in, int n) {
  TILE(1024);
  setUp(&full, 1);
  if (TID != 0) return;
  arriveExpecting(&full, 256);
  bulkLoad(tile + n * 4, in, 256, &full); // fault: async-race
  if (Fixed) waitForParity(&full, 0);
}

TWINS(handOverGlobal, int *data, int *out) {
  if (TID < 64) {
    if (!Fixed) barArrive(1, 128);
    data[TID] = TID; // fault: global-race
    if (Fixed) barArrive(1, 128);
  } else {
    barSync(1, 128);
    out[TID] = data[TID - 64]; // fault: global-race
  }
}

// The loop may clear the mbarrier, unless a barrier comes between the two.
TWINS(clearsMbarrier, int n) {
  extern __shared__ __align__(128) float dynamic[];
  for (int i = TID; i < n; i += 128) dynamic[i] = 0; // unproved
  if (Fixed) __syncthreads();
  setUp((Barrier *)dynamic, 128);
  arrive((Barrier *)dynamic);
  waitForParity((Barrier *)dynamic, 0);
}

// Each path has a tile of its own, and both have their whole size.
TWINS(tileOfOtherPath, const void *map, int mode) {
  __shared__ __align__(128) float x[256], y[256];
  if (TID != 0) return;
  if (mode) {
    tensorStore(map, 0, x); commitBulk(); waitForBulkReads<0>();
    x[128] = 1;
  } else {
    tensorStore(map, 0, y); commitBulk();
    if (Fixed) waitForBulkReads<0>();
    y[128] = 1; // unproved
  }
  waitForBulk<0>();
}
