// Each of these launches has 256 threads or is never reached, although a
// careless reading finds 0 or 2,048. The last two are faults.
// REQUIRES: cuda
// RUN: %clang_cuda -fplugin=%clang_plugin --cuda-gpu-arch=sm_80 --cuda-device-only -fsyntax-only -O2 -Xclang -verify -Xclang -verify-ignore-unexpected=note %s
#include <algorithm>
#include <functional>
#include <new>

template <int Tag = 0> __global__ void kernel() {}
constexpr auto limit = cudaFuncAttributeMaxDynamicSharedMemorySize;
bool isHopper();

void callback() {
  int threads;
  std::function<void()> set = [&] { threads = 256; };
  threads = 0;
  set();
  kernel<<<1, threads>>>();
}

struct Escapes {
  int threads;
  void run(int *first, int *last) {
    threads = 0;
    std::for_each(first, last, [this](int) { threads = 256; });
    kernel<<<1, threads>>>();
  }
};
void escapes(int *first, int *last) { Escapes().run(first, last); }

struct Guard {
  int &value;
  ~Guard() { value = 256; }
};
void destructor() {
  int threads = 2048;
  { Guard guard{threads}; }
  kernel<<<1, threads>>>();
}

void eitherSide(bool which) {
  int a = 0, b = 0;
  (which ? a : b) = 256;
  if (which)
    kernel<<<1, a>>>();
}

struct Left { int size; };
struct Right { int size; };
struct Both : Left, Right {};
void bases() {
  Both both;
  both.Left::size = 256;
  both.Right::size = 2048;
  kernel<<<1, both.Left::size>>>();
}

void otherTypes() {
  int threads = 0, again = 0;
  reinterpret_cast<char *>(&threads)[1] = 1;
  kernel<<<1, threads>>>();
  new (&again) int(256);
  kernel<<<1, again>>>();
}

void deadBranches(int n) {
  if (n > 1024)
    return;
  switch (n) {
  case 2048:
    kernel<<<1, 2048>>>();
  }
}

void withinTheDevice() {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  for (int threads = 256; threads <= 2048; threads *= 8)
    if (threads <= device.maxThreadsPerBlock)
      kernel<<<1, threads>>>();
}

void dispatched() {
  cudaFuncSetAttribute(kernel<1>, limit, 200000);
  if (isHopper())
    kernel<1><<<1, 256, 200000>>>();
}

struct Setup {
  cudaError_t status = cudaFuncSetAttribute(kernel<2>, limit, 100000);
};
static Setup setup;
void optedInByAMember() { kernel<2><<<1, 256, 100000>>>(); }

struct Node { int threads; const Node *left, *right; };
extern const Node second;
const Node first = {256, &second, &second}, second = {2, &first, &first};
void cyclicConstants() { kernel<<<1, first.threads>>>(); }

// Checking a query's status says nothing about the device.
void onlyChecksTheStatus() {
  cudaDeviceProp device;
  if (cudaGetDeviceProperties(&device, 0) != cudaSuccess)
    return;
  kernel<3><<<1, 256, 200000>>>(); // expected-warning {{over the limit of 166,912 B}}
}

void unrelatedQuery() {
  if (isHopper())
    kernel<<<1, make_uint3(64, 32, 1)>>>(); // expected-warning {{a block of 2,048 threads}}
}
