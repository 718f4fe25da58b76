// A value that the host's code fixes is followed where that is possible. If it
// is lost, no proof assumes what it is, and no witness chooses it.
// REQUIRES: cuda
// RUN: %S/Inputs/check-verdicts.py %s --kopt-arch=sm_80
#include "Inputs/twins.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <vector>

/// Threads t and t + 128 write one element, so a block of over 128 has a race.
#define WRAP(out) out[TID % 128] = TID
#define REVERSE(waits)                                                         \
  __shared__ int tile[64];                                                     \
  tile[TID] = TID;                                                             \
  if (waits) __syncthreads();                                                  \
  out[TID] = tile[63 - TID]

void logStep();

int wide = 256, narrow = 128, reassigned = 256;
static dim3 shapes[] = {256, 128};
struct Options { int threads; bool waits; cudaEvent_t done; };
struct Extended : Options { int more; };
struct Clearer { int *value; ~Clearer() { *value = 0; } };
__device__ int waitsOnDevice;

TWINS(global, int *out) { WRAP(out); }       // fault: global-race
TWINS(globalTable, int *out) { WRAP(out); }  // fault: global-race
TWINS(staticLocal, int *out) { WRAP(out); }  // fault: global-race
TWINS(assigned, int *out) { WRAP(out); }     // fault: global-race
TWINS(printed, int *out) { WRAP(out); }      // fault: global-race
TWINS(besideEvent, int *out) { WRAP(out); }  // fault: global-race
TWINS(stacked, int *out) { WRAP(out); }      // fault: global-race
TWINS(byLibrary, int *out) { WRAP(out); }    // unproved
TWINS(afterCall, int *out) { WRAP(out); }    // unproved
TWINS(onHeap, int *out) { WRAP(out); }       // unproved
TWINS(rowsOnHeap, int *out) { out[GID] += 1; } // fault: global-race
TWINS(rowsSetTwice, int *out) { out[GID] += 1; } // unproved
TWINS(guarded, int *out, int waits) { REVERSE(waits); } // unproved
TWINS(cleared, int *out, Options o) { REVERSE(o.waits); }  // fault: shared-race
TWINS(derived, int *out, Extended o) { REVERSE(o.waits); } // fault: shared-race
TWINS(product, int *out, float x) { REVERSE(x > 0); }      // fault: shared-race

__global__ void probablyWaits(int *out, int waits) { REVERSE(waits); } // unknown: could not be followed
__global__ void probablyRaces(int *out, int waits) { REVERSE(waits); } // fault: shared-race
__global__ void manyValues(int *out, int waits) { REVERSE(waits); }    // unknown: could not be followed
__global__ void lastValue(int *out, int waits) { REVERSE(waits); }     // fault: shared-race
__global__ void launchedTwice(int *out) { REVERSE(waitsOnDevice); }    // unknown: could not be followed
__global__ void lostRows(int *out) { out[GID] += 1; }                  // unknown: could not be followed

template <bool Fixed> void launch(int *out, char *text) {
  global<Fixed><<<1, Fixed ? narrow : wide>>>(out);
  globalTable<Fixed><<<1, shapes[Fixed]>>>(out);
  static int kept = Fixed ? 128 : 256;
  staticLocal<Fixed><<<1, kept>>>(out);
  if (Fixed) reassigned = 128;
  assigned<Fixed><<<1, reassigned>>>(out);

  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  printf("%s\n", device.name);
  std::vector<float> input(64);
  std::cout << device.name << std::endl;
  printed<Fixed><<<1, Fixed ? device.warpSize : device.maxThreadsPerBlock>>>(out);

  Options options;
  memset(&options, 0, sizeof options);
  options.threads = Fixed ? 128 : 256;
  cudaEventCreate(&options.done);
  options.waits |= Fixed;
  besideEvent<Fixed><<<1, options.threads>>>(out);
  cleared<Fixed><<<1, 64>>>(out, options);
  derived<Fixed><<<1, 64>>>(out, Extended{{64, Fixed}, 0});
  product<Fixed><<<1, 64>>>(out, 0.1f * (Fixed ? 0.1f : -0.1f));
  logStep();
  afterCall<Fixed><<<1, options.threads>>>(out);

  Options *owned = new Options{Fixed ? 128 : 256};
  onHeap<Fixed><<<1, owned->threads>>>(out);
  dim3 *grid = new dim3(4, Fixed ? 1 : 4);
  rowsOnHeap<Fixed><<<*grid, 64>>>(out);
  dim3 *reset = new dim3;
  if (!Fixed) *reset = dim3(4, 4);
  rowsSetTwice<Fixed><<<*reset, 64>>>(out);
  int waits = 1;
  if (!Fixed) Clearer{&waits};
  guarded<Fixed><<<1, 64>>>(out, waits);

  int threads = atoi(text);
  switch (threads) {
  case 64:
  case Fixed ? 128 : 256: stacked<Fixed><<<1, threads>>>(out);
  }
  threads = Fixed ? atoi(text) : int(pow(2, 8));
  byLibrary<Fixed><<<1, threads>>>(out);
}

int main(int, char **argv) {
  int *out;
  cudaMalloc(&out, 1 << 16);
  launch<false>(out, argv[1]);
  launch<true>(out, argv[1]);

  int yes = 1, no = 0;
  dim3 grid(4, 4);
  void *escaped[] = {&yes, &no, &grid};
  logStep();
  probablyWaits<<<1, 64>>>(out, yes);
  probablyRaces<<<1, 64>>>(out, no);
  for (int value = 6; value > 0; --value) {
    manyValues<<<1, 64>>>(out, value);
    lastValue<<<1, 64>>>(out, value - 1);
  }
  const int one = 1;
  cudaMemcpyToSymbol(waitsOnDevice, &one, sizeof one);
  launchedTwice<<<1, 64>>>(out);
  launchedTwice<<<1, 64>>>(out);
  std::vector<dim3> grids(1, dim3(4, 4));
  grid = grids.back();
  lostRows<<<grid, 64>>>(out);
}
