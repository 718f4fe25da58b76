// nvcc's atomic built-ins keep their scopes and their orders.
// REQUIRES: cuda
// RUN: %S/../Sync/Inputs/check-verdicts.py %s -arch=sm_90
// Their code still goes through ptxas.
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=occupancy,sync --kopt-kernel=thread -arch=sm_80 \
// RUN:   --kopt-register-source=ptxas %s
#include "../Sync/Inputs/twins.h"

#define SCOPE(narrow) (Fixed ? __NV_THREAD_SCOPE_DEVICE : __NV_THREAD_SCOPE_##narrow)
#define ORDER(strong) (Fixed ? __NV_ATOMIC_##strong : __NV_ATOMIC_RELAXED)
#define LAUNCH(name, grid, block, ...)                                                             \
  name<false><<<grid, block>>>(__VA_ARGS__);                                                       \
  name<true><<<grid, block>>>(__VA_ARGS__)

TWINS(blockScope, int *total) {
  __nv_atomic_fetch_add(total, 1, __NV_ATOMIC_RELAXED, SCOPE(BLOCK)); // fault: global-race
}

TWINS(clusterScope, float *total) {
  __nv_atomic_add(total, 1.0f, __NV_ATOMIC_RELAXED, SCOPE(CLUSTER)); // fault: global-race
}

TWINS(threadScope, int *total) {
  __nv_atomic_max(total, TID, __NV_ATOMIC_RELAXED, SCOPE(THREAD)); // fault: global-race
  __nv_atomic_thread_fence(__NV_ATOMIC_ACQ_REL, SCOPE(THREAD));
}

TWINS(exchangeScope, int *owner) {
  int none = 0;
  __nv_atomic_compare_exchange_n(owner, &none, GID + 1, false, 0, 0, SCOPE(BLOCK)); // fault: global-race
}

__global__ void sharedCount(int *out) {
  __shared__ int counts[2];
  __nv_atomic_add(counts, 1, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_BLOCK);
}

template <int Kernel, bool Fixed>
__device__ int ready;

TWINS(fenceScope, int *data, int *out) {
  int *flag = &ready<0, Fixed>;
  if (blockIdx.x == 0) {
    *data = 42; // fault: missing-fence
    __nv_atomic_thread_fence(__NV_ATOMIC_RELEASE, SCOPE(BLOCK));
    atomicExch(flag, 1);
  } else {
    while (__nv_atomic_load_n(flag, __NV_ATOMIC_ACQUIRE) == 0) {
    }
    *out = *data; // fault: missing-fence
  }
}

// Without a scope the built-in is the system's, which must not look like `atomicAdd`.
TWINS(updateOrder, int *data, int *out) {
  int *flag = &ready<1, Fixed>;
  if (blockIdx.x == 0) {
    *data = 42; // fault: missing-fence
    __nv_atomic_fetch_add(flag, 1, ORDER(SEQ_CST));
  } else {
    while (__nv_atomic_load_n(flag, __NV_ATOMIC_SEQ_CST) == 0) {
    }
    *out = *data; // fault: missing-fence
  }
}

TWINS(loadOrder, int *data, int *out) {
  int *flag = &ready<2, Fixed>;
  int value = 1;
  if (blockIdx.x == 0) {
    *data = 42; // fault: missing-fence
    __nv_atomic_store(flag, &value, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_DEVICE);
  } else {
    do
      __nv_atomic_load(flag, &value, ORDER(ACQUIRE), __NV_THREAD_SCOPE_DEVICE);
    while (value == 0);
    *out = *data; // fault: missing-fence
  }
}

void launch(int *data, int *out, float *total) {
  LAUNCH(blockScope, 4, 64, data);
  LAUNCH(clusterScope, 4, 64, total);
  LAUNCH(threadScope, 1, 64, data);
  LAUNCH(exchangeScope, 4, 64, data);
  sharedCount<<<4, 64>>>(out);
  LAUNCH(fenceScope, 2, 1, data, out);
  LAUNCH(updateOrder, 2, 1, data, out);
  LAUNCH(loadOrder, 2, 1, data, out);
}
