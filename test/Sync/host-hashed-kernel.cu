// A kernel's address can be rebuilt from what looks like a hash of it.
// REQUIRES: cuda
// RUN: %S/Inputs/check-verdicts.py %s --kopt-arch=sm_80
#include "Inputs/twins.h"

#include <cstdint>

TWINS(rebuilt, int *out) { out[Fixed ? TID : TID % 32] = TID; } // unproved

static uintptr_t mix(const void *kernel, uintptr_t key) { return (uintptr_t)kernel ^ key; }

template <bool Fixed> void launch(int *out, uintptr_t key) {
  rebuilt<Fixed><<<1, 32>>>(out);
  void *arguments[] = {&out};
  cudaLaunchKernel((void *)(mix((void *)rebuilt<Fixed>, key) ^ key), 1, 256, arguments, 0, 0);
}
template void launch<false>(int *, uintptr_t);
template void launch<true>(int *, uintptr_t);
