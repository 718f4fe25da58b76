// The launches are those that the host compile sees, without __CUDA_ARCH__.
// REQUIRES: cuda
// RUN: %S/Inputs/check-verdicts.py %s --kopt-arch=sm_80
#include "Inputs/twins.h"

__host__ __device__ constexpr int threads(bool isFixed) {
#ifdef __CUDA_ARCH__
  return isFixed ? 256 : 128;
#else
  return isFixed ? 128 : 256;
#endif
}

TWINS(otherConstant, int *out) { out[TID % 128] = TID; } // fault: global-race
TWINS(hiddenLaunch, int *out) { out[TID % 128] = TID; }  // fault: global-race

template <bool Fixed> void launch(int *out) {
  otherConstant<Fixed><<<1, threads(Fixed)>>>(out);
  hiddenLaunch<Fixed><<<1, 64>>>(out);
#ifndef __CUDA_ARCH__
  hiddenLaunch<Fixed><<<1, Fixed ? 128 : 256>>>(out);
#endif
}
template void launch<false>(int *);
template void launch<true>(int *);
