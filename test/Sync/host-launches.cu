// A proof covers each launch that the host can make, however it names the
// kernel and wherever the block's size comes from.
// REQUIRES: cuda
// RUN: %S/Inputs/check-verdicts.py %s --kopt-arch=sm_80
#include "Inputs/twins.h"

#include <cuda.h>
#include <initializer_list>

using Kernel = void (*)(int *);
int choose();

/// Threads t and t + 128 write one element, so a block of over 128 has a race.
#define WRAP(out) out[TID % 128] = TID
/// The largest block that a twin's host code produces.
#define MOST (Fixed ? 128 : 256)

__global__ void anySize(int *out) { out[TID] = 0; }

TWINS(conditional, int *out) { WRAP(out); } // fault: global-race
TWINS(switched, int *out) { WRAP(out); }    // fault: global-race
TWINS(tabled, int *out) { WRAP(out); }      // fault: global-race
TWINS(onHeap, int *out) { WRAP(out); }      // fault: global-race
TWINS(inGraph, int *out) { WRAP(out); }     // fault: global-race
TWINS(byDriver, int *out) { WRAP(out); }    // fault: global-race
TWINS(nestedCase, int *out) { WRAP(out); }  // fault: global-race

template <bool Fixed> struct Plan { Kernel kernel; };

template <bool Fixed> void launchIndirectly(int *out, int which, Plan<Fixed> *plan) {
  (which ? anySize : conditional<Fixed>)<<<1, which ? 512 : MOST>>>(out);

  Kernel kernel;
  int threads;
  switch (choose()) {
  case 0: kernel = anySize, threads = 512; break;
  case 1: kernel = switched<Fixed>, threads = 64; break;
  default: kernel = switched<Fixed>, threads = MOST;
  }
  kernel<<<1, threads>>>(out);

  struct { Kernel kernel; int threads; } table[] = {{anySize, 1024}, {tabled<Fixed>, MOST}};
  int row = choose();
  table[row].kernel<<<1, table[row].threads>>>(out);

  plan->kernel = onHeap<Fixed>;
  choose();
  plan->kernel<<<1, MOST>>>(out);

  void *arguments[] = {&out};
  cudaKernelNodeParams node = {};
  node.func = (void *)inGraph<Fixed>;
  node.gridDim = 1;
  node.blockDim = MOST;
  node.kernelParams = arguments;
  cudaGraphAddKernelNode(nullptr, nullptr, nullptr, 0, &node);

  CUfunction handle;
  cudaGetFuncBySymbol(&handle, (void *)byDriver<Fixed>);
  cuLaunchKernel(handle, 1, 1, 1, MOST, 1, 1, 0, nullptr, arguments, nullptr);

  nestedCase<Fixed><<<1, 64>>>(out);
  switch (which) {
  case 0: {
    break;
  case 1:
    nestedCase<Fixed><<<1, MOST>>>(out);
  }
  }
}
template void launchIndirectly(int *, int, Plan<false> *);
template void launchIndirectly(int *, int, Plan<true> *);

// Whoever gets the kernel's address may pass any stride.
TWINS(escaped, int *out, int stride) {
  out[TID * stride % 64] = TID; // unknown: could not be read
}
void keep(void (*kernel)(int *, int));
template <bool Fixed> void launchEscaped(int *out) {
  auto kernel = escaped<Fixed>;
  cudaFuncSetCacheConfig(kernel, cudaFuncCachePreferL1);
  kernel<<<1, 64>>>(out, 1);
  if constexpr (!Fixed) keep(kernel);
}
template void launchEscaped<false>(int *);
template void launchEscaped<true>(int *);

TWINS(clamped, int *out) { WRAP(out); }   // fault: global-race
TWINS(swept, int *out) { WRAP(out); }     // fault: global-race
TWINS(doubled, int *out) { WRAP(out); }   // fault: global-race
TWINS(listed, int *out) { WRAP(out); }    // fault: global-race
TWINS(lookedUp, int *out) { WRAP(out); }  // fault: global-race
TWINS(property, int *out) { WRAP(out); }  // fault: global-race
TWINS(suggested, int *out) { WRAP(out); } // fault: global-race
TWINS(computed, int *out) { WRAP(out); }  // unknown: a block of 256

// The stride keeps the block a whole number of warps.
TWINS(strided, int *out) {
  out[TID] = __shfl_xor_sync(Full, TID, 16); // unproved
}

// The kernel never reads `blockIdx.y`, so the rows of the grid repeat each other.
TWINS(rows, int *out) { out[GID] += 1; } // fault: global-race

template <bool Fixed> void launchSizes(int *out, int width, int warps) {
  clamped<Fixed><<<1, min(width, MOST)>>>(out);
  for (int threads = 8; threads <= MOST; threads += 8)
    swept<Fixed><<<1, threads>>>(out);
  for (int threads = 32; threads <= 1024; threads += Fixed ? 32 : 40)
    strided<Fixed><<<1, threads>>>(out);
  for (int threads = 32; threads < width && threads < MOST + 100; threads *= 2)
    doubled<Fixed><<<1, threads>>>(out);
  for (int threads : {64, MOST, 32})
    listed<Fixed><<<1, threads>>>(out);
  static const int sizes[] = {32, MOST, 64};
  lookedUp<Fixed><<<1, sizes[choose()]>>>(out);

  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  property<Fixed><<<1, Fixed ? device.warpSize : device.maxThreadsPerBlock>>>(out);
  int grid, best;
  cudaOccupancyMaxPotentialBlockSize(&grid, &best, suggested<Fixed>, 0, Fixed ? 128 : 0);
  suggested<Fixed><<<1, best>>>(out);
  computed<Fixed><<<1, 32 * (Fixed ? min(warps, 4) : warps)>>>(out);

  rows<Fixed><<<dim3(width, Fixed ? 1 : 2 * width), 64>>>(out);
}
template void launchSizes<false>(int *, int, int);
template void launchSizes<true>(int *, int, int);
