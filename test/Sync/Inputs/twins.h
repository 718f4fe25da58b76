// Declares a kernel twice: `name<false>` has a fault and `name<true>` is its
// repair. check-verdicts.py says how a test marks the fault.
#pragma once

#define TWINS(name, ...)                                                       \
  template <bool Fixed>                                                        \
  __global__ void name(__VA_ARGS__);                                           \
  void *name##Twins[] = {(void *)name<false>, (void *)name<true>};             \
  template <bool Fixed>                                                        \
  __global__ void name(__VA_ARGS__)

#define TID int(threadIdx.x)
#define GID int(blockIdx.x * blockDim.x + threadIdx.x)

constexpr unsigned Full = 0xffffffff;
