// Launches behind the wrappers that frameworks put around them.
// REQUIRES: cuda
// RUN: %S/Inputs/check-verdicts.py %s --kopt-arch=sm_90
#include "Inputs/twins.h"

#include <cuda_fp16.h>
#include <functional>

/// Threads t and t + 128 write one element, so a block of over 128 has a race.
#define WRAP(out) out[TID % 128] = TID
#define MOST (Fixed ? 128 : 256)

struct Tensor {
  long size(int axis) const;
  void resize(long elements);
  int *data() const;
  void *storage;
};

// Without `__CUDA_ARCH__`, the conversion calls a host function.
template <class T> __host__ __device__ T convert(int value) {
#if __CUDA_ARCH__ >= 800
  return T(value);
#else
  return T(float(value));
#endif
}

TWINS(dispatched, int *out) { WRAP(out); }     // fault: global-race
TWINS(changedInLambda, int *out) { WRAP(out); } // fault: global-race
TWINS(sized, int *out) { WRAP(out); }          // fault: global-race
TWINS(configured, __half *out) { out[TID % 128] = convert<__half>(TID); } // fault: global-race
TWINS(calledLater, int *out) { WRAP(out); }    // unproved
TWINS(resized, int *out, long n) { out[TID % n] = TID; } // unproved

TWINS(wholeWarp, int *out) { out[TID % 32] = __shfl_xor_sync(Full, TID, 16); } // unproved

struct Device { int warp_size; };
const Device &describeDevice();

static size_t hashOf(const void *kernel) { return 42 + reinterpret_cast<size_t>(kernel); }
bool isCached(size_t key);

template <bool Fixed> void launch(const Tensor &tensor, Tensor handle, int *out) {
  dim3 block(MOST);
  [&] { [&] { dispatched<Fixed><<<1, block>>>(tensor.data()); }(); }();

  int threads = 128;
  [&] { threads = MOST; }();
  changedInLambda<Fixed><<<1, threads>>>(out);

  if (tensor.size(1) == MOST) sized<Fixed><<<1, tensor.size(1)>>>(out);

  cudaLaunchConfig_t configuration = {};
  configuration.gridDim = 1;
  configuration.blockDim = MOST;
  if (isCached(hashOf((const void *)configured<Fixed>)))
    cudaLaunchKernelEx(&configuration, configured<Fixed>, (__half *)out);

  auto run = [out](int size) { calledLater<Fixed><<<1, size>>>(out); };
  run(128);
  if constexpr (!Fixed) std::function<void(int)>{run}(256);

  const int warp_size = describeDevice().warp_size;
  wholeWarp<Fixed><<<1, Fixed ? warp_size : 2 * warp_size>>>(out);

  Tensor copy = handle;
  long before = handle.size(0);
  if constexpr (Fixed) {
    resized<true><<<1, handle.size(0)>>>(out, before);
  } else {
    handle.resize(2 * before);
    resized<false><<<1, copy.size(0)>>>(out, before);
  }
}
template void launch<false>(const Tensor &, Tensor, int *);
template void launch<true>(const Tensor &, Tensor, int *);
