// Flags that publish data between blocks, and the grid barrier.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=128

#include "../Inputs/twins.h"
#include <cooperative_groups.h>
#include <cuda/atomic>

__device__ unsigned finished = 0;
__device__ int ready = 0;

TWINS(lastBlock, const float *in, volatile float *partial, float *out) {
  __shared__ bool last;
  if (TID == 0) {
    partial[blockIdx.x] = in[GID]; // fault: missing-fence
    if (Fixed) __threadfence();
    last = atomicAdd(&finished, 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (last) {
    __threadfence();
    for (int i = TID; i < gridDim.x; i += 128) out[TID] += partial[i]; // fault: missing-fence
  }
}

TWINS(lastBlockFenceScope, const float *in, float *partial, float *out) {
  if (TID != 0) return;
  partial[blockIdx.x] = in[GID]; // fault: missing-fence
  if (Fixed) __threadfence(); else __threadfence_block();
  if (atomicInc(&finished, gridDim.x) == gridDim.x - 1) {
    __threadfence();
    for (int i = 0; i < gridDim.x; ++i) *out += partial[i]; // fault: missing-fence
  }
}

TWINS(lastBlockMissesThreads, const float *in, float *partial, float *out) {
  __shared__ bool last;
  partial[GID] = in[GID]; // fault: global-race
  __threadfence();
  if (Fixed) __syncthreads();
  if (TID == 0) { last = atomicAdd(&finished, 1) == gridDim.x - 1; __threadfence(); }
  __syncthreads();
  if (last)
    for (int i = 0; i < gridDim.x; ++i) out[TID] += partial[i * 128 + TID]; // fault: global-race
}

TWINS(lastButOne, const float *in, float *partial, float *out) {
  if (TID != 0) return;
  partial[blockIdx.x] = in[GID]; // fault: global-race
  __threadfence();
  if (atomicAdd(&finished, 1) == gridDim.x - (Fixed ? 1 : 2)) {
    __threadfence();
    for (int i = 0; i < gridDim.x; ++i) *out += partial[i]; // fault: global-race
  }
}

TWINS(spinFlag, float *message, float *out) {
  if (GID == 0) {
    *message = out[0]; // fault: missing-fence
    if (Fixed) __threadfence();
    atomicExch(&ready, 1);
  } else if (TID == 0) {
    while (atomicAdd(&ready, 0) == 0) {}
    __threadfence();
    out[GID] = *message; // fault: missing-fence
  }
}

TWINS(volatileFlag, volatile float *message, float *out) {
  volatile int *flag = &ready;
  if (GID == 0) {
    *message = out[0]; // fault: missing-fence
    if (Fixed) __threadfence();
    atomicExch(&ready, 1);
  } else if (TID == 0) {
    while (*flag == 0) {}
    __threadfence();
    out[GID] = *message; // fault: missing-fence
  }
}

TWINS(writeAfterFlag, float *message, float *out) {
  if (GID == 0) {
    if (Fixed) *message = out[0];
    __threadfence();
    atomicExch(&ready, 1);
    if (!Fixed) *message = out[0]; // fault: global-race
  } else if (TID == 0) {
    while (atomicAdd(&ready, 0) == 0) {}
    __threadfence();
    out[GID] = *message; // fault: global-race
  }
}

TWINS(releaseStore, float *message, float *out) {
  cuda::atomic_ref<int, cuda::thread_scope_device> flag(ready);
  if (GID == 0) {
    *message = out[0]; // fault: missing-fence
    flag.store(1, Fixed ? cuda::memory_order_release : cuda::memory_order_relaxed);
  } else if (TID == 0) {
    while (flag.load(cuda::memory_order_acquire) == 0) {}
    out[GID] = *message; // fault: missing-fence
  }
}

TWINS(acquireLoad, float *message, float *out) {
  cuda::atomic_ref<int, cuda::thread_scope_device> flag(ready);
  if (GID == 0) {
    *message = out[0]; // fault: missing-fence
    flag.store(1, cuda::memory_order_release);
  } else if (TID == 0) {
    while (flag.load(Fixed ? cuda::memory_order_acquire : cuda::memory_order_relaxed) == 0) {}
    out[GID] = *message; // fault: missing-fence
  }
}

TWINS(flagScope, float *message, float *out) {
  cuda::atomic_ref<int, Fixed ? cuda::thread_scope_device : cuda::thread_scope_block> flag(ready);
  if (GID == 0) {
    *message = out[0]; // fault: missing-fence
    flag.store(1, cuda::memory_order_release);
  } else if (TID == 0) {
    while (flag.load(cuda::memory_order_acquire) == 0) {}
    out[GID] = *message; // fault: missing-fence
  }
}

TWINS(gridBarrier, float *data, float *out) {
  data[GID] = out[GID]; // fault: global-race
  if (Fixed) cooperative_groups::this_grid().sync(); else __threadfence();
  out[GID] = data[GID + 128]; // fault: global-race
}

TWINS(gridBarrierInLoop, float *cells, int steps) {
  auto grid = cooperative_groups::this_grid();
  for (int i = 0; i < steps; ++i) {
    float right = cells[GID + 1]; // fault: global-race
    grid.sync();
    cells[GID] = right; // fault: global-race
    if (Fixed) grid.sync(); else __syncthreads();
  }
}

TWINS(gridBarrierSkipped, float *data) {
  if (blockIdx.x > 0) data[GID] = 1;
  if (Fixed || blockIdx.x > 0) cooperative_groups::this_grid().sync(); // fault: barrier-divergence
}

TWINS(onlyLeaderWaits, float *message, float *out) {
  if (blockIdx.x == 0) {
    message[TID] = out[TID]; // fault: global-race
    __syncthreads();
    if (TID == 0) { __threadfence(); atomicExch(&ready, 1); }
  } else {
    if (TID == 0) { while (atomicAdd(&ready, 0) == 0) {} __threadfence(); }
    if (Fixed) __syncthreads();
    out[GID] = message[TID]; // fault: global-race
  }
}

TWINS(fenceBeforeWrite, float *message, float *out) {
  if (GID == 0) {
    __threadfence();
    *message = out[0]; // fault: missing-fence
    if (Fixed) __threadfence();
    atomicExch(&ready, 1);
  } else if (TID == 0) {
    while (atomicAdd(&ready, 0) == 0) {}
    __threadfence();
    out[GID] = *message; // fault: missing-fence
  }
}

TWINS(fenceInOtherThread, float *message, float *out) {
  if (blockIdx.x == 0) {
    if (TID == 0) *message = out[0]; // fault: missing-fence
    if (TID == (Fixed ? 0 : 1)) __threadfence();
    if (TID == 0) atomicExch(&ready, 1);
  } else if (TID == 0) {
    while (atomicAdd(&ready, 0) == 0) {}
    __threadfence();
    out[GID] = *message; // fault: missing-fence
  }
}

TWINS(lastBlockOfOtherGrid, const float *in, float *partial, float *out) {
  if (TID != 0) return;
  int block = blockIdx.y * gridDim.x + blockIdx.x;
  partial[block] = in[block]; // fault: global-race
  __threadfence();
  if (atomicAdd(&finished, 1) == gridDim.x * (Fixed ? gridDim.y : 1) - 1) {
    __threadfence();
    for (int i = 0; i < gridDim.x * gridDim.y; ++i) *out += partial[i]; // fault: global-race
  }
}

TWINS(counterInArgument, float *partial, float *out, unsigned *count) {
  if (TID != 0) return;
  partial[blockIdx.x] = blockIdx.x; // fault: missing-fence
  if (Fixed) __threadfence();
  if (atomicAdd(count, 1) == gridDim.x - 1) {
    __threadfence();
    for (int i = 0; i < gridDim.x; ++i) *out += partial[i]; // fault: missing-fence
  }
}

// A correct chain of flags, one for each block.
__device__ int flags[1024];
__global__ void chainedScan(float *sums) {
  if (TID != 0) return;
  if (blockIdx.x > 0) {
    while (atomicAdd(&flags[blockIdx.x - 1], 0) == 0) {}
    __threadfence();
    sums[blockIdx.x] += sums[blockIdx.x - 1];
  }
  __threadfence();
  atomicExch(&flags[blockIdx.x], 1);
}

TWINS(lastBlockResetPlain, volatile float *partial, float *out) {
  __shared__ bool last;
  if (TID == 0) {
    partial[blockIdx.x] = out[1]; // fault: missing-fence
    if (Fixed) __threadfence();
    last = atomicInc(&finished, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (last && TID == 0) {
    __threadfence();
    for (int i = 0; i < gridDim.x; ++i) *out += partial[i]; // fault: missing-fence
    finished = 0;
  }
}

// No fence orders a load through the non-coherent cache.
TWINS(ldgAfterFlag, float *message, float *out) {
  if (GID == 0) {
    *message = out[0];
    __threadfence();
    atomicExch(&ready, 1);
  } else if (TID == 0) {
    while (atomicAdd(&ready, 0) == 0) {}
    __threadfence();
    out[GID] = Fixed ? *message : __ldg(message); // unproved
  }
}

// The reset of one round is not ordered with the tickets of the next.
TWINS(ticketResetInLoop, float *out, int rounds) {
  if (TID != 0) return;
  do
    if (atomicAdd(&finished, 1) == gridDim.x - 1) { // fault: global-race
      __threadfence();
      finished = 0; // fault: global-race
    }
  while (!Fixed && --rounds > 0);
}
