// A kernel that reaches a grid barrier needs a cooperative launch, and a cluster
// must be within the kernel's launch bounds.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_90 \
// RUN:   --kopt-register-source=estimate %s 2>&1 >/dev/null | FileCheck %s --implicit-check-not=error:
#include <cooperative_groups.h>

__global__ void step(bool synchronises) {
  if (synchronises) cooperative_groups::this_grid().sync();
}

void launchSteps() {
  bool synchronises = true;
  void *arguments[] = {&synchronises};
  cudaLaunchCooperativeKernel((void *)step, 4, 64, arguments);
  step<<<4, 64>>>(false);
  // CHECK: cooperative-launch.cu:[[#@LINE+1]]:3: error: launch of 'step' fails: the kernel synchronises its grid, but the launch is not cooperative [launch-invalid]
  step<<<4, 64>>>(true);
}

__global__ void __launch_bounds__(64, 1, 2) bounded() {}

void launchClusters() {
  cudaLaunchAttribute size;
  size.id = cudaLaunchAttributeClusterDimension;
  size.val.clusterDim.y = size.val.clusterDim.z = 1;
  cudaLaunchConfig_t config = {8, 64, 0, nullptr, &size, 1};
  size.val.clusterDim.x = 2;
  cudaLaunchKernelEx(&config, bounded);
  size.val.clusterDim.x = 4;
  // CHECK: cooperative-launch.cu:[[#@LINE+1]]:3: error: launch of 'bounded' fails: a cluster of 4 blocks is over the kernel's launch bounds of 2 [launch-invalid]
  cudaLaunchKernelEx(&config, bounded);
}
