// Pointers that the host takes from one buffer are one array, however they
// reach the launch.
// REQUIRES: cuda
// RUN: %S/Inputs/check-verdicts.py %s --kopt-arch=sm_80

#include "Inputs/twins.h"

#include <utility>
#include <vector>

// Reads a neighbour's element, so `out` and `in` must not overlap.
#define STEP(out, in, n)                                                       \
  if (GID + 1 < (n)) (out)[GID] = (in)[GID + 1] + 1.f
#define ARGUMENTS float *out, const float *in, int n
#define GRID 4, 256
constexpr int N = 1024;

bool ask();

float *allocate() {
  float *buffer;
  cudaMalloc((void **)&buffer, 4 * N * sizeof(float));
  return buffer;
}

TWINS(shifted, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(halves, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(inBytes, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(secondLaunch, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(oneSite, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
template <bool Fixed> void callOneSite(float *out, float *in) {
  oneSite<Fixed><<<GRID>>>(out, in, N);
}
template <bool Fixed> void arithmetic(int n) {
  float *a = allocate(), *b = allocate(), *next = &a[Fixed ? N : 1];
  std::vector<float> unrelated(N);
  ask();
  shifted<Fixed><<<GRID>>>(a, next, N);
  halves<Fixed><<<(n + 255) / 256, 256>>>(a + n, a + (Fixed ? 0 : n), n);
  inBytes<Fixed><<<GRID>>>((float *)((char *)a + (Fixed ? 4 * N : N)), a, N);
  secondLaunch<Fixed><<<GRID>>>(a, b, N);
  secondLaunch<Fixed><<<GRID>>>(b, Fixed ? a : b, N);
  callOneSite<Fixed>(a, b);
  callOneSite<Fixed>(b, Fixed ? a : b);
}

struct Field {
  float *out, *in;
  int n;
};
float *globalOut, *globalIn;
__device__ float deviceArray[N];

TWINS(onHeap, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(behindParameter, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(inGlobals, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(inArray, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(inVector, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(inStruct, Field f) { STEP(f.out, f.in, f.n); } // fault: global-race
TWINS(besideStruct, float *out, Field f) { STEP(out, f.in, f.n); } // fault: global-race
TWINS(inArgumentArray, Field f) { STEP(f.out, f.in, f.n); } // fault: global-race
TWINS(inDeviceStruct, const Field *f) { STEP(f->out, f->in, f->n); } // fault: global-race
TWINS(ofVariable, float *out) { STEP(out, deviceArray, N); } // fault: global-race
template <bool Fixed> void storage(Field *given) {
  float *a = allocate(), *b = allocate(), *in = Fixed ? b : a;
  Field *field = new Field{a, in, N};
  onHeap<Fixed><<<GRID>>>(field->out, field->in, N);
  behindParameter<Fixed><<<GRID>>>(given->out, Fixed ? given->in : given->out, N);
  globalOut = a;
  globalIn = in + 1;
  inGlobals<Fixed><<<GRID>>>(globalOut, globalIn, N);
  float *array[2] = {a, in};
  inArray<Fixed><<<GRID>>>(array[0], array[1], N);
  std::vector<float *> vector(2);
  vector[0] = a;
  vector[1] = in;
  inVector<Fixed><<<GRID>>>(vector[0], vector[1], N);
  Field own{a, in, N}, *copy;
  inStruct<Fixed><<<GRID>>>(own);
  besideStruct<Fixed><<<GRID>>>(a + 1, Field{b, in - 1, N});
  void *arguments[] = {&own};
  cudaLaunchKernel((void *)inArgumentArray<Fixed>, 4, 256, arguments, 0, 0);
  cudaMalloc(&copy, sizeof own);
  cudaMemcpy(copy, &own, sizeof own, cudaMemcpyHostToDevice);
  inDeviceStruct<Fixed><<<GRID>>>(copy);
  if (!Fixed) cudaGetSymbolAddress((void **)&b, deviceArray);
  ofVariable<Fixed><<<GRID>>>(b);
}

TWINS(chosen, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(swappedOnce, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(guarded, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
template <bool Fixed> void choices(bool inPlace) {
  float *a = allocate(), *b = allocate(), *c = allocate();
  chosen<Fixed><<<GRID>>>(inPlace ? (Fixed ? c : a) : b, a, N);
  float *out = inPlace ? a : b;
  if (!Fixed || out != a) guarded<Fixed><<<GRID>>>(out, a, N);
  if (ask()) {
    if (Fixed) std::swap(a, b);
    else a = b;
  }
  swappedOnce<Fixed><<<GRID>>>(a, b, N);
}

TWINS(pingPong, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(pingPongHalves, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(byParity, ARGUMENTS) { STEP(out, in, n); } // unproved
TWINS(inChunks, ARGUMENTS) { STEP(out, in, n); } // unproved
template <bool Fixed> void loops(int steps) {
  float *now = allocate(), *next = allocate();
  for (int step = 0; step < steps; ++step) {
    pingPong<Fixed><<<GRID>>>(next, now, N);
    if (Fixed) std::swap(now, next);
    else now = next;
  }
  float *low = allocate(), *high = low + N;
  for (int step = 0; step < 100; ++step) {
    pingPongHalves<Fixed><<<GRID>>>(high, low, N);
    float *kept = low;
    low = high;
    if (Fixed) high = kept;
  }
  float *both[2] = {allocate(), allocate()};
  for (int step = 0; step < steps; ++step)
    byParity<Fixed><<<GRID>>>(both[(step + (Fixed ? 1 : 2)) % 2], both[step % 2], N);
  float *chunk = allocate();
  for (int step = 0; step < steps; ++step, chunk += 2 * N)
    inChunks<Fixed><<<GRID>>>(chunk + (Fixed ? N : 0), chunk, N);
}

template <bool Fixed> void all(int n, Field *field, bool flag) {
  arithmetic<Fixed>(n);
  storage<Fixed>(field);
  choices<Fixed>(flag);
  loops<Fixed>(n);
}
template void all<false>(int, Field *, bool);
template void all<true>(int, Field *, bool);

TWINS(spelledTwice, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(copiedFromHeap, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(bound, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(deviceMember, ARGUMENTS) { STEP(out, in, n); } // fault: global-race
TWINS(globalsAfterCall, ARGUMENTS) { STEP(out, in, n); } // unproved

struct Halves { float *first, *second; };
float *sharedIn, *sharedOut;

template <bool Fixed> void unfollowed(std::vector<Halves> &all, Halves *one) {
  for (Halves &each : all)
    spelledTwice<Fixed><<<GRID>>>(each.first, each.first + (Fixed ? N : 0), N);
  Halves copy = *one;
  copiedFromHeap<Fixed><<<GRID>>>(copy.first, Fixed ? one->second : one->first, N);
  auto [out, in] = Halves{copy.first, copy.first + (Fixed ? N : 0)};
  bound<Fixed><<<GRID>>>(out, in, N);

  struct Tiles { float first[N], second[N]; } *tiles;
  cudaMalloc(&tiles, sizeof *tiles);
  deviceMember<Fixed><<<GRID>>>(tiles->second, (float *)tiles + (Fixed ? 0 : N), N);

  sharedIn = allocate();
  sharedOut = Fixed ? allocate() : sharedIn;
  ask();
  globalsAfterCall<Fixed><<<GRID>>>(sharedOut, sharedIn, N);
}
template void unfollowed<false>(std::vector<Halves> &, Halves *);
template void unfollowed<true>(std::vector<Halves> &, Halves *);
