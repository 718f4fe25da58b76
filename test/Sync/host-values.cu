// The prover and the replay start from the numbers, tables and flags that the
// host gives a launch.
// REQUIRES: cuda
// RUN: %S/Inputs/check-verdicts.py %s --kopt-arch=sm_80

#include "Inputs/twins.h"

// Needs its barrier.
#define REVERSE(waits)                                                         \
  __shared__ int tile[64];                                                     \
  tile[TID] = TID;                                                             \
  if (waits) __syncthreads();                                                  \
  out[TID] = tile[63 - TID]

struct Options {
  bool waits;
  float scale;
  struct { int width, pitch; } rows;
};
__constant__ int starts[2];
__constant__ Options constantOptions;

TWINS(member, int *out, Options o) {
  if (TID < o.rows.width) out[blockIdx.x * o.rows.pitch + TID] = TID; // fault: global-race
}
TWINS(boolMember, int *out, Options o) { REVERSE(o.waits); } // fault: shared-race
TWINS(floatMember, int *out, Options o) { REVERSE(o.scale > 0); } // fault: shared-race
TWINS(floatArgument, int *out, float beta) { REVERSE(beta != 0.5); } // fault: shared-race
TWINS(boolArgument, int *out, bool waits) { REVERSE(waits); } // fault: shared-race
TWINS(topBit, int *out, unsigned mask) { REVERSE(int(mask) >= 0); } // unproved
TWINS(inConstant, int *out) { REVERSE(constantOptions.waits); } // fault: shared-race
TWINS(optionalTrace, int *trace) {
  if (trace) trace[TID] = GID; // fault: global-race
}
TWINS(table, int *out) {
  out[starts[TID / 32] + TID % 32] = TID; // fault: global-race
}

template <bool Fixed> void numbers(int *out, int n, unsigned mask) {
  Options options{Fixed, Fixed ? 0.25f : -0.25f, {64, Fixed ? 64 : 48}};
  member<Fixed><<<4, 64>>>(out, options);
  boolMember<Fixed><<<1, 64>>>(out, options);
  floatMember<Fixed><<<1, 64>>>(out, options);
  floatArgument<Fixed><<<1, 64>>>(out, Fixed ? 0.25f : 0.5f);
  if (n > 8) boolArgument<Fixed><<<1, 64>>>(out, n > (Fixed ? 4 : 16));
  if (mask > 0 && (!Fixed || mask < 256)) topBit<Fixed><<<1, 64>>>(out, mask);
  optionalTrace<Fixed><<<1, 64>>>(out);
  optionalTrace<Fixed><<<4, 64>>>(Fixed ? nullptr : out);
  const int hostStarts[2] = {Fixed ? 32 : 16, 0};
  cudaMemcpyToSymbol(starts, hostStarts, sizeof hostStarts);
  cudaMemcpyToSymbol(constantOptions, &options, sizeof options);
  inConstant<Fixed><<<1, 64>>>(out);
  table<Fixed><<<1, 64>>>(out);
}
template void numbers<false>(int *, int, unsigned);
template void numbers<true>(int *, int, unsigned);

// Block 1 waits for block 0, unless `*ready` is already set.
#define HAND_OVER(ready, lowers)                                               \
  if (blockIdx.x == 0) {                                                       \
    data[0] += 1;                                                              \
    __threadfence();                                                           \
    atomicExch(ready, 1);                                                      \
  } else {                                                                     \
    while (atomicAdd(ready, 0) == 0) {}                                        \
    __threadfence();                                                           \
    data[1] = data[0];                                                         \
    if (lowers) atomicExch(ready, 0);                                          \
  }
#define ARGUMENTS int *data, int *ready
__device__ int readyVariable;
struct Signal { int *ready; };

__global__ void setFlag(int *flag, int value) { *flag = value; }
TWINS(twice, ARGUMENTS) { HAND_OVER(ready, false); } // fault: global-race
TWINS(inLongLoop, ARGUMENTS) { HAND_OVER(ready, false); } // fault: global-race
TWINS(lowersItself, ARGUMENTS) { HAND_OVER(ready, Fixed); } // fault: global-race
TWINS(resetByKernel, ARGUMENTS) { HAND_OVER(ready, false); } // fault: global-race
TWINS(otherFlagReset, ARGUMENTS) { HAND_OVER(ready, false); } // fault: global-race
TWINS(flagPerLaunch, ARGUMENTS) { HAND_OVER(ready, false); } // fault: global-race
TWINS(setByHost, ARGUMENTS) { HAND_OVER(ready, false); } // fault: global-race
TWINS(inMember, int *data, Signal s) { HAND_OVER(s.ready, false); } // fault: global-race
TWINS(inVariable, int *data) { HAND_OVER(&readyVariable, false); } // fault: global-race

int *newFlags() {
  int *flags;
  cudaMalloc(&flags, 2 * sizeof(int));
  cudaMemset(flags, 0, 2 * sizeof(int));
  return flags;
}

template <bool Fixed> void flags(int *data, int steps) {
  int *ready = newFlags();
  twice<Fixed><<<2, 1>>>(data, ready);
  if (Fixed) cudaMemsetAsync(ready, 0, sizeof(int));
  twice<Fixed><<<2, 1>>>(data, ready);

  ready = newFlags();
  for (int step = 0; step < steps; ++step) {
    inLongLoop<Fixed><<<2, 1>>>(data, ready);
    if (Fixed) cudaMemset(ready, 0, sizeof(int));
  }
  ready = newFlags();
  for (int step = 0; step < steps; ++step)
    lowersItself<Fixed><<<2, 1>>>(data, ready);

  ready = newFlags();
  setFlag<<<1, 1>>>(ready, 1);
  if (Fixed) setFlag<<<1, 1>>>(ready, 0);
  resetByKernel<Fixed><<<2, 1>>>(data, ready);

  ready = newFlags();
  for (int step = 0; step < 2; ++step) {
    otherFlagReset<Fixed><<<2, 1>>>(data, ready + 1);
    cudaMemset(ready, 0, (Fixed ? 2 : 1) * sizeof(int));
  }
  ready = newFlags();
  for (int step = 0; step < 2; ++step)
    flagPerLaunch<Fixed><<<2, 1>>>(data, ready + (Fixed ? step : 0));

  ready = newFlags();
  cudaMemset(ready, Fixed ? 0 : 0xff, sizeof(int));
  setByHost<Fixed><<<2, 1>>>(data, ready);

  Signal signal{newFlags()};
  const int zero = 0;
  for (int step = 0; step < 2; ++step) {
    if (Fixed) cudaMemcpy(signal.ready, &zero, sizeof zero, cudaMemcpyHostToDevice);
    inMember<Fixed><<<2, 1>>>(data, signal);
    if (Fixed) cudaMemcpyToSymbol(readyVariable, &zero, sizeof zero);
    inVariable<Fixed><<<2, 1>>>(data);
  }
}
template void flags<false>(int *, int);
template void flags<true>(int *, int);

TWINS(largestLong, int *out, long limit) {
  out[limit < 1l << 62 ? TID : 0] = TID; // fault: global-race
}
TWINS(topBitOf64, int *out, unsigned long bits) {
  out[long(bits) < 0 ? TID : 0] = TID; // fault: global-race
}
TWINS(chosenTopBit, int *out, unsigned limit, unsigned n) {
  out[limit > n ? 0 : TID] = TID; // fault: global-race
}
TWINS(overlappingRows, int *out, int pitch) {
  int row = blockIdx.x * (Fixed ? 4 : 2);
#define STORE(r) out[(row + r) * pitch + TID] = row
#define STORE_ALL STORE(0), STORE(1), STORE(2), STORE(3)
  STORE_ALL; // unproved
}
template <bool Fixed> void launchExtremes(int *out, bool isMasked, int pitch) {
  largestLong<Fixed><<<1, 64>>>(out, Fixed ? 1 : 0x7fffffffffffffff);
  topBitOf64<Fixed><<<1, 64>>>(out, Fixed ? 0xfffffffffffffffd : 3);
  chosenTopBit<Fixed><<<1, 64>>>(out, isMasked ? (Fixed ? 9 : ~0u) : 0, 100);
  overlappingRows<Fixed><<<8, 64>>>(out, pitch);
}
template void launchExtremes<false>(int *, bool, int);
template void launchExtremes<true>(int *, bool, int);

struct HandOver {
  int *data, *ready;
};
TWINS(flagInStruct, HandOver p, int *out) {
  if (blockIdx.x == 0) {
    p.data[0] = 1; // fault: missing-fence
    if (Fixed) __threadfence();
    atomicExch(p.ready, 1);
  } else {
    while (atomicAdd(p.ready, 0) == 0) {}
    __threadfence();
    *out = p.data[0]; // fault: missing-fence
  }
}
template <bool Fixed> void launchHandOver(HandOver p, int *out) {
  flagInStruct<Fixed><<<2, 1>>>(p, out);
}
template void launchHandOver<false>(HandOver, int *);
template void launchHandOver<true>(HandOver, int *);

TWINS(inGraph, ARGUMENTS) { HAND_OVER(ready, false); } // fault: global-race
TWINS(afterPrefetch, ARGUMENTS) { HAND_OVER(ready, false); } // fault: global-race
TWINS(tailReset, ARGUMENTS) { HAND_OVER(ready, false); } // fault: global-race
TWINS(storedByHost, ARGUMENTS) { HAND_OVER(ready, false); } // fault: global-race
TWINS(inDeviceStruct, ARGUMENTS) { HAND_OVER(ready, false); } // fault: global-race
// The host's conditions are not kept, so the way around the reset is not certain.
__global__ void resetIfAgain(ARGUMENTS) { HAND_OVER(ready, false); } // unknown: no replay shows a race

template <bool Fixed> void moreFlags(int *data, int count, cudaStream_t stream) {
  int *ready = newFlags();
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  if (Fixed) cudaMemsetAsync(ready, 0, sizeof(int), stream);
  inGraph<Fixed><<<2, 1, 0, stream>>>(data, ready);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&instance, graph, 0);
  for (int step = 0; step < 100; ++step)
    cudaGraphLaunch(instance, stream);

  ready = newFlags();
  for (int step = 0; step < 2; ++step) {
    afterPrefetch<Fixed><<<2, 1>>>(data, ready);
    if (Fixed) cudaMemset(ready, 0, sizeof(int));
    cudaStreamAttachMemAsync(stream, ready, 0);
  }
  ready = newFlags();
  for (int step = 0; step < 2; ++step) {
    tailReset<Fixed><<<2, 1>>>(data, ready);
    cudaMemset(ready + !Fixed, 0, count * sizeof(int));
  }
  cudaMallocManaged(&ready, sizeof(int));
  *ready = !Fixed;
  storedByHost<Fixed><<<2, 1>>>(data, ready);

  struct Counters { int other, ready; } *counters;
  cudaMalloc(&counters, sizeof *counters);
  for (int step = 0; step < 2; ++step) {
    cudaMemset(counters, 0, Fixed ? sizeof *counters : sizeof(int));
    inDeviceStruct<Fixed><<<2, 1>>>(data, &counters->ready);
  }
  ready = newFlags();
  for (int step = 0; step < count; ++step) {
    if (step > 0) cudaMemset(ready, 0, sizeof(int));
    resetIfAgain<<<2, 1>>>(data, ready);
  }
}
template void moreFlags<false>(int *, int, cudaStream_t);
template void moreFlags<true>(int *, int, cudaStream_t);

__constant__ int overlapping[2] = {16, 0}, apart[2] = {32, 0};
TWINS(initialized, int *out) {
  out[(Fixed ? apart : overlapping)[TID / 32] + TID % 32] = TID; // fault: global-race
}
__constant__ int order[64];
TWINS(longTable, int *out) { out[order[TID]] = TID; } // fault: global-race

template <bool Fixed> void tables(int *out) {
  initialized<Fixed><<<1, 64>>>(out);
  int hostOrder[64];
  for (int i = 0; i < 64; ++i)
    hostOrder[i] = Fixed ? 63 - i : i / 2;
  cudaMemcpyToSymbol(order, hostOrder, sizeof hostOrder);
  longTable<Fixed><<<1, 64>>>(out);
}
template void tables<false>(int *);
template void tables<true>(int *);

// No pitch covers a row that the kernel itself makes one element longer.
TWINS(rowPastItsPitch, int *out, int width, int height) {
  int x = GID, y = blockIdx.y, z = blockIdx.z;
  if (x < width + !Fixed && y < height)
    out[(z * height + y) * width + x] = x; // unproved
}
TWINS(ticketWithSecondAddition, int *out, unsigned *count) {
  out[atomicInc(count, gridDim.x - 1)] = blockIdx.x; // unproved
  if (!Fixed) atomicAdd(count, 1);
}
// The host's counter takes only powers of two, however large.
TWINS(doubledStride, int *out, int stride) {
  out[stride % 2048 == 0 ? TID : 0] = TID; // fault: global-race
}
template <bool Fixed> void launchRows(int *out, unsigned *count, int w, int h, int d) {
  rowPastItsPitch<Fixed><<<dim3(w / 16 + 1, h, d), 16>>>(out, w, h);
  ticketWithSecondAddition<Fixed><<<4, 1>>>(out, count);
  for (int stride = Fixed ? 2048 : 1024; stride < w && stride < 1 << 20; stride *= 2)
    doubledStride<Fixed><<<1, 64>>>(out, stride);
}
template void launchRows<false>(int *, unsigned *, int, int, int);
template void launchRows<true>(int *, unsigned *, int, int, int);

__constant__ int orders[2][64];
TWINS(secondRowOfTable, int *out) {
  __shared__ int tile[64];
  tile[orders[1][TID]] = TID; // fault: shared-race
  __syncthreads();
  out[TID] = tile[TID];
}
template <bool Fixed> void launchWithRow(int *out) {
  int row[64];
  for (int i = 0; i < 64; ++i) row[i] = Fixed ? i * 5 % 64 : i / 2;
  cudaMemcpyToSymbol(orders, row, sizeof row, sizeof row);
  secondRowOfTable<Fixed><<<1, 64>>>(out);
}
template void launchWithRow<false>(int *);
template void launchWithRow<true>(int *);

// Nothing is assumed of an argument where the code shows otherwise.
#define ROTATE if (TID < n) out[(TID + 1) & (n - 1)] = TID
TWINS(sweptMask, int *out, int n) { ROTATE; }  // unproved
TWINS(chosenMask, int *out, int n) { ROTATE; } // unproved
TWINS(chosenDivisor, int *out, int step) {
  out[64 / step > 0 ? TID : 0] = TID; // unproved
}
TWINS(tiedDivisor, int *out, int a, int b) {
  out[64 / (a - b) > 0 ? TID : 0] = TID; // unproved
}
TWINS(testedDivisor, int *out, int step) {
  out[64 + TID] = TID / step;
  if (step < 0) out[Fixed ? TID : 0] = TID; // unproved
}
TWINS(testedMask, int *out, int n) {
  if ((n & (n - 1)) != 0)
    out[Fixed ? TID : 0] = TID; // unproved
  else if (TID == 0)
    out[512 + (blockDim.x & (n - 1))] = 1;
}
template <bool Fixed> void launchShown(int *out, bool isSmall, int n) {
  for (int size = 8; size <= 256; size += Fixed ? size : 8)
    sweptMask<Fixed><<<1, 256>>>(out, size);
  chosenMask<Fixed><<<1, 256>>>(out, isSmall ? (Fixed ? 64 : 96) : 128);
  chosenDivisor<Fixed><<<1, 64>>>(out, isSmall ? 1 : Fixed ? 2 : -1);
  tiedDivisor<Fixed><<<1, 64>>>(out, n, isSmall ? n - 1 : n + (Fixed ? -2 : 1));
  testedDivisor<Fixed><<<1, 64>>>(out, n);
  testedMask<Fixed><<<1, 64>>>(out, n);
}
template void launchShown<false>(int *, bool, int);
template void launchShown<true>(int *, bool, int);
