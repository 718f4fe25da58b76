// A launch only reads its array of arguments, so a second launch still finds them there.
// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-checks=sync %s -DCOUNT=256 2>&1 | not grep error
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync %s -DCOUNT=100 2>&1 | grep -F '[barrier-divergence]'

__global__ void rounds(int *out, unsigned count) {
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
    out[i] = 1;
    __syncthreads();
  }
  __syncthreads();
}

void start(int *out, int *onHost) {
  unsigned count = COUNT;
  void *arguments[] = {&out, &count};
  cudaLaunchKernel((void *)rounds, 1, 256, arguments);
  onHost[0] = 1;
  cudaLaunchKernel((void *)rounds, 1, 256, arguments);
}
