// The host may always pass the block's width as the pitch, and then every element is written.
// REQUIRES: nvcc
// DEFINE: %{verify} = kernel-cc --kopt-only --kopt-checks=safety --kopt-nvcc-code=all
// RUN: %exits 0 %{verify} nvcc -arch=sm_90 %s | grep 'safety  *unknown'
// RUN: %exits 1 %{verify} --kopt-block=32x8 '--kopt-assume=pitch == 64' nvcc -arch=sm_90 %s 2>&1 | grep uninitialized-read

__global__ void difference(const float *in, float *out, unsigned pitch) {
  extern __shared__ float rows[];
  int column = threadIdx.x, at = threadIdx.y * pitch + column;
  rows[at] = in[blockIdx.x * blockDim.y * pitch + at];
  __syncthreads();
  float *own = out + blockIdx.x * blockDim.y * pitch + at;
  if (column == 0)
    *own = rows[at + 1] - rows[at];
  else if (column == pitch - 1)
    *own = rows[at - 1] - rows[at];
  else
    *own = rows[at + 1] - 2 * rows[at] + rows[at - 1];
}
