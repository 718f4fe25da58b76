// Averages each value with its neighbour, again and again. One barrier is missing.
__global__ void blur(float *data, int rounds) {
  __shared__ float row[256];
  int t = threadIdx.x;
  float value = data[blockIdx.x * 256 + t];
  for (int round = 0; round < rounds; ++round) {
    row[t] = value;
    __syncthreads();
    value = (value + row[(t + 1) % 256]) / 2;
  }
  data[blockIdx.x * 256 + t] = value;
}

void run(float *data, int rounds) { blur<<<1024, 256>>>(data, rounds); }
