// No access is lost or excused on its way into the model, and a load has a
// known value only where nothing can have changed it.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=64 --kopt-grid=1

#include "../Inputs/twins.h"
#include <cassert>
#include <cstdio>

TWINS(volatileBoundIsNoFlag, int *out) {
  __shared__ volatile int s[65];
  int sum = TID;
  if (TID == 0)
    s[64] = 8;
  __syncthreads();
  for (int i = 0; i < s[64]; ++i)
    sum += i;
  s[TID] = sum; // fault: shared-race
  if (Fixed)
    __syncthreads();
  out[TID] = s[63 - TID]; // fault: shared-race
}

TWINS(dataBesideFlag, int *out) {
  __shared__ volatile int s[65];
  if (TID == 0)
    s[64] = 0;
  __syncthreads();
  if (TID == 32)
    s[64] = 1;
  while (s[64] == 0) {
  }
  s[TID] = TID; // unproved
  if (Fixed)
    __syncthreads();
  out[TID] = s[63 - TID];
}

// Thread 32 reads the index after thread 1 has changed it to 0.
TWINS(overwrittenBehindFlag, int *out) {
  __shared__ int index, ready;
  if (TID == 0) {
    index = 1;
    ready = 0;
  }
  __syncthreads();
  if (TID == 32) {
    while (atomicAdd(&ready, 0) == 0) {
    }
    __threadfence_block();
    out[Fixed ? 1 + index % 1 : index] = 1; // unproved
  }
  if (TID == 1) {
    index = 0;
    __threadfence_block();
    atomicExch(&ready, 1);
    out[0] = 2;
  }
}

TWINS(overwrittenInLoop, int *out, int n) {
  __shared__ int step;
  if (TID == 0)
    step = 1;
  __syncthreads();
  for (int i = 0; i < n; ++i) {
    out[TID * (Fixed ? 1 : step)] = TID; // unproved
    __syncthreads();
    if (TID == 0)
      step = 0;
    __syncthreads();
  }
}

TWINS(boundThatTheHostChanges, const volatile int *rounds, const int *plain) {
  for (int i = 0; i < (Fixed ? +*plain : +*rounds); ++i)
    __syncthreads(); // unproved
  __syncthreads();
}

struct Record {
  int key[2], payload[6];
};

TWINS(copiesWithEqualStart, Record *out) {
  __shared__ Record records[2];
  if (TID == 0) {
    *(long long *)&records[0] = 0;
    *(long long *)&records[1] = 0;
    records[0].payload[0] = 1;
    records[1].payload[0] = 2;
  }
  __syncthreads();
  if (TID == 0)
    *out = records[0]; // unproved
  if (Fixed)
    __syncthreads();
  if (TID == 32)
    *out = records[1];
}

TWINS(printsString, int) {
  __shared__ char label[64];
  label[TID] = TID < 63 ? 'a' : 0; // fault: shared-race
  if (Fixed)
    __syncthreads();
  if (TID == 0)
    printf("%d%% %*.2f %s\n", 1, 4, 0.5, label); // fault: shared-race
}

__global__ void printsOnlyOwnLetters(int) {
  __shared__ char label[64];
  label[TID] = 'a';
  printf("%.1s %p %s\n", &label[TID], label, TID ? "other" : "first");
}

TWINS(beforeAbort, const int *in, int *out) {
  __shared__ int s[64];
  s[TID] = in[TID]; // fault: shared-race
  if (Fixed)
    __syncthreads();
  if (in[TID] > 3 || in[TID] < 0) {
    out[TID] = s[63 - TID]; // fault: shared-race
    __trap();
  }
  __syncthreads();
}

__global__ void assertsOnData(const int *in, int *out) {
  __shared__ int s[64];
  assert(in[TID] >= 0);
  s[TID] = in[TID];
  __syncthreads();
  out[TID] = s[63 - TID];
}

__global__ void assertionFailsForSome(int *out) {
  if (threadIdx.x >= 32) // unknown: an assertion that some threads fail
    __trap();
  out[TID % 32] = TID;
}

TWINS(onlyPrinted, int *out) {
  out[TID] = TID; // fault: global-race
  if (Fixed)
    __syncthreads();
  if (TID == 0)
    printf("%d\n", out[63]); // fault: global-race
}

struct Scales {
  int values[4];
};

// Each thread changes its own copy of the parameter.
TWINS(parameterChangedInLoop, Scales scales, int *out) {
  for (int &value : scales.values)
    value = Fixed;
  out[TID * scales.values[1]] = TID; // fault: global-race
}

TWINS(storeBeforeExit, int *out) {
  __shared__ int isOpen;
  if (TID == 0)
    isOpen = 0;
  __syncthreads();
  if (TID != 0) {
    __syncthreads();
    if (isOpen)
      out[Fixed ? TID : 0] = TID; // unproved
  } else {
    isOpen = 1;
  }
}

TWINS(twoWritersBesideFlag, int *out) {
  __shared__ volatile int v[64];
  v[TID] = 0;
  __syncthreads();
  v[Fixed ? TID : TID / 2 * 2 + 1] = TID + 1; // unproved
  while (v[63] == 0) {}
}

TWINS(flagAmongData, int *out) {
  __shared__ volatile int v[64];
  v[TID] = 0;
  __syncthreads();
  v[TID] = TID + 1; // fault: shared-race
  while (v[63] == 0) {}
  if (Fixed)
    __syncthreads();
  out[TID] = v[63 - TID]; // fault: shared-race
}

TWINS(searchIsNoPoll, const int *in, int *out) {
  __shared__ volatile int key;
  if (TID == 0)
    key = in[9]; // fault: shared-race
  if (Fixed)
    __syncthreads();
  int i = 0;
  while (i < 64 && in[i] != key) // fault: shared-race
    ++i;
  out[TID] = i;
}

TWINS(swapThatIsNotRetried, int *out) {
  __shared__ int count;
  if (TID == 0)
    count = 0;
  __syncthreads();
  int old = count; // fault: shared-race
  if (Fixed)
    __syncthreads();
  atomicCAS(&count, old, old + 1); // fault: shared-race
  out[TID] = old;
}

TWINS(beforeUniformTrap, int *error, int n) {
  if (n > 64) {
    error[Fixed ? TID : 0] = TID; // unproved
    __trap();
  }
}

TWINS(pitchThatTheKernelSets, int *out) {
  __shared__ int pitch;
  if (TID == 0)
    atomicExch(&pitch, 0);
  __syncthreads();
  out[TID * (Fixed ? 1 : pitch)] = TID; // unproved
}

// That the host has raised a flag orders nothing within the kernel.
TWINS(afterFlagOfTheHost, int *out, volatile int *go) {
  while (*go == 0) {}
  __threadfence();
  out[TID] = TID; // fault: global-race
  if (Fixed)
    __syncthreads();
  out[64 + TID] = out[TID ^ 1]; // fault: global-race
}

TWINS(onlyForInvalidInput, const int *in, int *errors) {
  __shared__ int s[64];
  s[TID] = in[TID]; // fault: shared-race
  if (Fixed)
    __syncthreads();
  if (in[TID] < 0) {
    errors[TID] = s[63 - TID]; // fault: shared-race
    __trap();
  }
}

TWINS(writeAfterFlag, int *out) {
  __shared__ int data, ready;
  if (TID == 0)
    ready = 0;
  __syncthreads();
  if (TID == 0) {
    data = 1; // fault: missing-fence
    __threadfence_block();
    atomicExch(&ready, 1);
  } else if (TID == 32) {
    while (atomicAdd(&ready, 0) == 0) {}
    if (Fixed)
      __threadfence_block();
    data = 2; // fault: missing-fence
  }
}

TWINS(storeAfterSkippedBarrier, int *out) {
  __shared__ int step;
  if (TID == 0)
    step = Fixed;
  __syncthreads();
  if (TID < 32) {
    __syncthreads();
    if (TID == 0 && !Fixed)
      step = 1;
  } else {
    out[TID * step] = TID; // unproved
  }
}

// Sampled input takes this index below 0, which is no access to global memory.
__global__ void localIndexFromInput(const signed char *in, int *out) {
  int counts[16] = {};
  ++counts[in[TID] - 64];
  out[TID] = counts[in[0] % 16];
}

// A volatile read that only chooses what to store waits for nothing.
TWINS(testedButNotAwaited, int *out, int n) {
  __shared__ volatile int v[64];
  v[TID] = TID; // unproved
  if (Fixed) __syncthreads();
  for (int i = 0; i < n; ++i)
    if (v[63 - TID] > i) out[64 * i + TID] = i;
}

// Nothing retries the swap, so the plain read is more than a first guess.
TWINS(swapInLoopThatIsNotRetried, int *out, int n) {
  for (int i = 0; i < n; ++i) {
    int old = Fixed ? atomicAdd(out, 0) : *out; // unproved
    atomicCAS(out, old, old + 1);
  }
}

// The register is wider than the load, whose top bit must not be extended.
TWINS(narrowLoadIntoWideRegister, int *out, const unsigned *in) {
  unsigned long long value;
  asm volatile("ld.global.u32 %0, [%1];" : "=l"(value) : "l"(in));
  if (value >> 31 == 1)
    out[Fixed ? TID : 0] = TID; // unproved
}
