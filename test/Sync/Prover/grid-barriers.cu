// Grid barriers that are made of atomics, and flags that are reused.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=64 --kopt-grid=4

#include "../Inputs/twins.h"

#define MINE (blockIdx.x * 64 + TID)
#define NEXT ((blockIdx.x + 1) % gridDim.x * 64 + TID)

static __device__ void meet(unsigned *count, unsigned goal, bool releases = true) {
  __syncthreads();
  if (TID == 0) {
    if (releases) __threadfence();
    atomicAdd(count, 1);
    while (atomicAdd(count, 0) < goal) {}
    __threadfence();
  }
  __syncthreads();
}

TWINS(once, unsigned *count, int *data, int *out) {
  data[MINE] = 1;
  meet(count, Fixed ? gridDim.x : gridDim.x - 1);
  out[MINE] = data[NEXT]; // unproved
}

TWINS(unreleased, unsigned *count, int *data, int *out) {
  data[MINE] = 1;
  meet(count, gridDim.x, Fixed);
  out[MINE] = data[NEXT]; // unproved
}

TWINS(rounds, unsigned *count, int *data, int steps) {
  unsigned goal = 0;
  for (int step = 0; step < steps; ++step) {
    int next = data[NEXT];
    meet(count, goal += gridDim.x);
    data[MINE] = next; // unproved
    meet(count, goal += Fixed ? gridDim.x : 0);
  }
}

TWINS(skippedByOneBlock, unsigned *count, int *data, int *out) {
  data[MINE] = 1;
  if (Fixed || blockIdx.x > 0) meet(count, gridDim.x);
  out[MINE] = data[NEXT]; // unproved
}

TWINS(countedElsewhere, unsigned *count, int *data, int *out) {
  if (TID == 1) atomicAdd(count + Fixed, 1);
  data[MINE] = 1;
  meet(count, gridDim.x);
  out[MINE] = data[NEXT]; // unproved
}

struct Gate { unsigned count, generation; };

template <bool ReadsFirst, bool Resets>
static __device__ void pass(Gate *gate) {
  volatile unsigned *generation = &gate->generation;
  __syncthreads();
  if (TID == 0) {
    unsigned seen = ReadsFirst ? *generation : 0;
    __threadfence();
    unsigned ticket = atomicAdd(&gate->count, 1);
    if (!ReadsFirst) seen = *generation;
    if (ticket == gridDim.x - 1) {
      if (Resets) gate->count = 0;
      __threadfence();
      atomicAdd(&gate->generation, 1);
    } else {
      while (*generation == seen) {}
    }
    __threadfence();
  }
  __syncthreads();
}

TWINS(lateGeneration, Gate *gate, int *data, int steps) {
  for (int step = 0; step < steps; ++step) {
    int next = data[NEXT];
    pass<Fixed, true>(gate);
    data[MINE] = next; // unproved
    pass<Fixed, true>(gate);
  }
}

TWINS(neverReset, Gate *gate, int *data) {
  int next = data[NEXT];
  pass<true, Fixed>(gate);
  data[MINE] = next; // unproved
  pass<true, Fixed>(gate);
}

TWINS(reusedFlag, int *flag, int *data, int *out, int steps) {
  if (TID != 0 || blockIdx.x > 1) return;
  for (int step = 0; step < steps; ++step)
    if (blockIdx.x == 0) {
      data[step] = step;
      __threadfence();
      atomicExch(flag, step + 1);
    } else {
      while (atomicAdd(flag, 0) < step + Fixed) {}
      __threadfence();
      out[step] = data[step]; // unproved
    }
}

TWINS(numberedPastBreak, unsigned *count) {
  for (int i = 0; i < 100; ++i) {
    meet(count, (Fixed ? 2 * i + 1 : i + 1) * gridDim.x); // unproved
    if (!Fixed && i == 99) break;
    meet(count, (Fixed ? 2 * i + 2 : 100 + i + 1) * gridDim.x);
  }
}

TWINS(firstTestIsStale, unsigned *count, int *data, int *out, int start) {
  data[MINE] = 1;
  __syncthreads();
  if (TID == 0) {
    __threadfence();
    atomicAdd(count, 1);
    for (int seen = Fixed ? 0 : start; seen < 4;) seen = atomicAdd(count, 0);
    __threadfence();
  }
  __syncthreads();
  out[MINE] = data[NEXT]; // unproved
}

TWINS(generationWraps, Gate *gate) {
  __syncthreads();
  if (TID == 0) {
    unsigned seen = atomicAdd(&gate->generation, 0);
    __threadfence();
    if (atomicInc(&gate->count, 3) == 3) {
      __threadfence();
      atomicInc(&gate->generation, Fixed ? ~0u : 0);
    }
    while (atomicAdd(&gate->generation, 0) == seen) {} // unproved
    __threadfence();
  }
  __syncthreads();
}
