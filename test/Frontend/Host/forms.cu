// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-arch=sm_90 --kopt-register-source=estimate --kopt-report-format=json %s > %t.json
// RUN: jq -r '.kernels | sort_by(.location.line)[] | .name as $name | .launches[] | [$name, .source, (.block | join("x")), \
// RUN:   (.grid // [] | join("x")), .dynamic_shared_bytes, (.cluster // [] | join("x")), .cooperative, \
// RUN:   ((.expressions + .arguments // [])[] | .name + "=" + .value), (.facts // [])[]] | map(select(. != null and . != "")) | join(" | ")' %t.json \
// RUN:   | FileCheck %s --match-full-lines
// RUN: kernel-cc --kopt-only --kopt-arch=sm_90 --kopt-kernel=relations '--kopt-assume=n == 4096' %s | grep 'block 256, grid 16,'
#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#define KERNEL(name) __global__ void name(int count) {}
int unknown();
void change(int *);

// CHECK: variables | host | 16x8x1 | 4x2x1 | 0 | count=7
KERNEL(variables)
void launchVariables() {
  dim3 block(16, 16), grid;
  block.y /= 2;
  grid = dim3(64 / block.x, 2);
  printf("starting\n");
  variables<<<grid, block>>>(7);
}

// CHECK-NEXT: relations | host | 256x1x1 | 1024 | grid=(n + 255) / 256 | count=n | n % 4 == 0
KERNEL(relations)
static int divideUp(int a, int b) { return (a + b - 1) / b; }
void launchRelations(int n) {
  assert(n % 4 == 0);
  int threads = 256;
  relations<<<divideUp(n, threads), threads, threads * sizeof(float)>>>(n);
}

// CHECK-NEXT: rounded | host | 128x1x1 | 0 | grid=min((n + 127) / 128, 4096) | count=0
KERNEL(rounded)
void launchRounded(int n) { rounded<<<std::min(int(std::ceil(n / 128.0)), 4096), 128>>>(0); }

// CHECK-NEXT: tied | suggested | 256x1x1 | 1x1x1 | 2048 | block=threads | dynamic_shared_bytes=threads * 8 | count=0
KERNEL(tied)
void launchTied(int threads) { tied<<<1, threads, threads * sizeof(double)>>>(0); }

// CHECK-NEXT: templated<64> | host | 64x1x1 | 1x1x1 | 0
// CHECK-NEXT: templated<512> | host | 512x1x1 | 1x1x1 | 0
template <int N> __global__ void templated() {}
template <int N> void launchOne(int threads) { templated<N><<<1, N == 64 ? threads : N>>>(); }
void launchTemplated(int threads) {
  switch (threads) {
  case 64:
    return launchOne<64>(threads);
  default:
    launchOne<512>(threads);
  }
}

// CHECK-NEXT: swept | host | 64x1x1 | 1x1x1 | 0 | count=64
// CHECK-NEXT: swept | host | 128x1x1 | 1x1x1 | 0 | count=128
KERNEL(swept)
void launchSwept() {
  for (int threads = 64; threads <= 128; threads *= 2)
    swept<<<1, threads>>>(threads);
}

// CHECK-NEXT: repeated | host | 32x1x1 | 0 | grid={{blocks[^ ]*}} | count={{step.*}}
KERNEL(repeated)
void launchRepeated() {
  for (int step = 0, blocks = 1; step < 1000; ++step, ++blocks)
    repeated<<<blocks, 32>>>(step);
}

// CHECK-NEXT: escaped | suggested | 256x1x1 | 1x1x1 | 0 | block={{threads[^ ]*}} | count=0
KERNEL(escaped)
void launchEscaped() {
  int threads = 2048;
  change(&threads);
  escaped<<<1, threads>>>(0);
}

// CHECK-NEXT: chosen | host | 64x1x1 | 1x1x1 | 0 | count=n | n < 100
// CHECK-NEXT: chosen | host | 512x1x1 | 1x1x1 | 0 | count=n | n >= 100
KERNEL(chosen)
void launchChosen(int n) {
  int threads = 512;
  if (n < 100)
    threads = 64;
  chosen<<<1, threads>>>(n);
}

// CHECK-NEXT: captured | host | 96x1x1 | 3x1x1 | 0 | count=1
KERNEL(captured)
struct Shape {
  int blocks = 3, threads;
  int width() const { return threads * 2; }
};
template <class Run> void twice(Run run) { run(), run(); }
void launchCaptured() {
  Shape shape{.threads = 48};
  auto *kernel = captured;
  twice([&] { kernel<<<shape.blocks, shape.width()>>>(1); });
}

// CHECK-NEXT: viaRuntime | host | 64x1x1 | 5x1x1 | 128 | count=9
// CHECK-NEXT: viaRuntime | host | 32x1x1 | 2x1x1 | 0 | true | count=9
// CHECK-NEXT: viaRuntime | host | 128x1x1 | 8x1x1 | 0 | 2x1x1 | count=4
KERNEL(viaRuntime)
void launchViaRuntime() {
  int count = 9;
  void *arguments[] = {&count};
  cudaLaunchKernel((const void *)viaRuntime, 5, dim3(64), arguments, 128, nullptr);
  cudaLaunchCooperativeKernel((void *)&viaRuntime, 2, 32, arguments);
  cudaLaunchAttribute attributes[1];
  attributes[0].id = cudaLaunchAttributeClusterDimension;
  attributes[0].val.clusterDim.x = 2;
  attributes[0].val.clusterDim.y = attributes[0].val.clusterDim.z = 1;
  cudaLaunchConfig_t configuration = {};
  configuration.gridDim = 8;
  configuration.blockDim = 128;
  configuration.attrs = attributes;
  configuration.numAttrs = 1;
  cudaLaunchKernelEx(&configuration, viaRuntime, 4);
}

// CHECK-NEXT: optional | host | 32x1x1 | 0 | grid=blocks | count=0 | blocks == (secondOverride > 0 ? {{.*}}
KERNEL(optional)
void launchOptional(int firstOverride, int secondOverride) {
  int blocks = 8;
  if (firstOverride > 0)
    blocks = firstOverride;
  if (secondOverride > 0)
    blocks = secondOverride;
  optional<<<blocks, 32>>>(0);
}

// CHECK-NEXT: neverLaunched | suggested | 256x1x1 | 0
KERNEL(neverLaunched)
void launchNever() {
  const bool isEnabled = false;
  if (isEnabled)
    neverLaunched<<<1, 4096>>>(0);
}
