#ifdef __clang__
constexpr int columns = 64;
#else
constexpr int columns = 128;
#endif

static __global__ void stage(float *data) {
  __shared__ float tile[ROWS * columns];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[63 - threadIdx.x];
}

void run(float *data) { stage<<<1, 64>>>(data); }
