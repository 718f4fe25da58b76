// The estimate's range holds ptxas's count on kernels of several kinds, and the
// benchmark that measures it runs.
// REQUIRES: cuda
// DEFINE: %{run} = kernel-cc --kopt-only --kopt-report-format=json --cuda-gpu-arch=sm_80 --cuda-gpu-arch=sm_90 %s
// RUN: %{run} --kopt-register-source=estimate > %t.estimate
// RUN: %{run} --kopt-register-source=ptxas > %t.ptxas
// RUN: jq -s -e '[.[].kernels | map(.resources)] | transpose | length == 8 and \
// RUN:   all(.[0].register_range.low <= .[1].registers and .[1].registers <= .[0].register_range.high)' %t.estimate %t.ptxas
// RUN: rm -rf %t.cache && kernel-bench registers --arch=sm_80 --cache=%t.cache %s | grep 'sm_80: 4 kernels of 1 files'

__global__ void empty() {}

__global__ void add(const float *a, const float *b, float *c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    c[i] = a[i] + b[i];
}

__global__ void divide(double *a, const double *b) { a[threadIdx.x] /= b[threadIdx.x]; }

__global__ void multiply(const float *a, const float *b, float *c, int n) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k)
      sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}
