// Kernels for the HTML report: one races, one waits for memory, one is plain.
__device__ float mirror(const float *tile, int t) { return tile[63 - t]; }

__global__ void reverse(const float *in, float *out) {
  __shared__ float tile[64];
  int t = threadIdx.x;
  tile[t] = in[t]; // </code><img src=x onerror="document.title='hit'">
  out[t] = mirror(tile, t);
}

__global__ void chase(const int *next, int steps, int *out) {
  __shared__ int pad[10000];
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = 0; i < steps; ++i)
    at = next[at];
  pad[threadIdx.x] = at;
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = pad[63 - threadIdx.x];
}

template <int value> __global__ void fill(int *out) {
  out[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

void run(float *in, float *out, int *next, int *ends, int steps) {
  reverse<<<1, 64>>>(in, out);
  chase<<<4096, 64>>>(next, steps, ends);
  fill<7><<<4096, 256>>>(ends);
}
