// Between them, these kernels fill every field that a CUDA report can have.
__global__ void __launch_bounds__(512, 2) reverse(float *data) {
  __shared__ float tile[64][32];
  tile[threadIdx.x][0] = data[threadIdx.x];
  data[threadIdx.x] = tile[63 - threadIdx.x][0];
}

__global__ void pick(int *winner) {
  winner[0] = threadIdx.x; // NOLINT(global-race): any thread will do
}

__global__ void power(float *data, const float *in, const int *order, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float recent[16] = {}, x = in[order[i]];
  for (int step = 0; step < n; ++step)
    x = x * x + (recent[order[step] % 16] += x);
  data[i] = x;
}

__global__ void __cluster_dims__(2) fill(float *data) {
  data[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

__global__ void clear(float *data) {
  data[blockIdx.x * blockDim.x + threadIdx.x] = 0;
}

// Its verdict stays unknown, since only some steps are correct.
__global__ void spread(float *data, int step) {
  data[threadIdx.x] = 1;
  data[threadIdx.x + step] = 0;
}

void run(float *data, float *in, int *order, int n) {
  reverse<<<1, 64>>>(data);
  pick<<<1, 32>>>(order);
  power<<<132, 32>>>(data, in, order, 1000);
  spread<<<1, 64>>>(data, n);
  if (n > 0)
    fill<<<2 * n, 256, n>>>(data);
  void *arguments[] = {&data};
  cudaLaunchCooperativeKernel((void *)clear, 4, 128, arguments);
}
