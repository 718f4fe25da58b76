// Ten kernels, each before and after following one piece of the report's advice.
// docs/measurements.md compares the predicted gains with those that a profiler measures.
//   kernel-cc --kopt-only --kopt-gpu=H100 --kopt-checks=latency,memory bench/advice.cu
//   nvcc -O3 -arch=sm_90 bench/advice.cu -o advice
//   ncu --clock-control none --metrics gpu__time_duration.sum ./advice
constexpr int side = 8192, count = side * side;

// Pad the tile.
template <bool Followed> __global__ void transpose(const float *in, float *out) {
  __shared__ float tile[32][32 + Followed];
  int x = blockIdx.x * 32, y = blockIdx.y * 32;
  for (int row = 0; row < 32; row += 8)
    tile[row + threadIdx.y][threadIdx.x] = in[(y + row + threadIdx.y) * side + x + threadIdx.x];
  __syncthreads();
  for (int row = 0; row < 32; row += 8)
    out[(x + row + threadIdx.y) * side + y + threadIdx.x] = tile[threadIdx.x][row + threadIdx.y];
}

// Pad the tile.
template <bool Followed> __global__ void rowScan(const float *in, float *out) {
  __shared__ double rows[128][32 + Followed];
  int first = blockIdx.x * 4096;
#pragma unroll
  for (int i = 0; i < 32; ++i)
    rows[i * 4 + threadIdx.x / 32][threadIdx.x % 32] = in[first + i * 128 + threadIdx.x];
  __syncthreads();
  double sum = 0;
  for (int i = 0; i < 32; ++i)
    rows[threadIdx.x][i] = sum += rows[threadIdx.x][i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 32; ++i)
    out[first + i * 128 + threadIdx.x] = rows[i * 4 + threadIdx.x / 32][threadIdx.x % 32];
}

// Swizzle the tile.
template <bool Followed> __global__ void distances(const float *points, float *out) {
  __shared__ float mine[32][32], theirs[32][32];
  int x = threadIdx.x, y = threadIdx.y;
  mine[y][x] = points[(blockIdx.y * 32 + y) * 32 + x];
  theirs[y][Followed ? x ^ y : x] = points[(blockIdx.x * 32 + y) * 32 + x];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 32; ++k)
    sum += fabsf(mine[y][k] - theirs[x][Followed ? k ^ x : k]);
  out[(blockIdx.y * 32 + y) * 4096 + blockIdx.x * 32 + x] = sum;
}

// Coalesce the store.
template <bool Followed> __global__ void ramp(float *out) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  out[Followed ? y * side + x : x * side + y] = x + y;
}

// Coalesce the load, with an array for each member.
template <bool Followed> __global__ void member(const float *records, float *out) {
  int i = blockIdx.x * 256 + threadIdx.x;
  out[i] = 2 * records[Followed ? i : 8 * i];
}

// Reuse each loaded value for 4 results.
template <bool Followed> __global__ void multiply(const float *a, const float *b, float *c) {
  constexpr int n = 2048, each = Followed ? 4 : 1;
  int x = blockIdx.x * 32 * each + threadIdx.x, y = (blockIdx.y * 8 + threadIdx.y) * each;
  float sums[each][each] = {};
  for (int k = 0; k < n; ++k)
    for (int i = 0; i < each; ++i)
      for (int j = 0; j < each; ++j)
        sums[i][j] += a[(y + i) * n + k] * b[k * n + x + 32 * j];
  for (int i = 0; i < each; ++i)
    for (int j = 0; j < each; ++j)
      c[(y + i) * n + x + 32 * j] = sums[i][j];
}

// Reuse each loaded value for 4 results.
template <bool Followed> __global__ void polynomial(const float *terms, float *values) {
  constexpr int each = Followed ? 4 : 1;
  int first = blockIdx.x * 256 * each + threadIdx.x;
  float x[each], sums[each] = {};
  for (int i = 0; i < each; ++i)
    x[i] = values[first + 256 * i];
  for (int k = 0; k < 1024; ++k)
    for (int i = 0; i < each; ++i)
      sums[i] = sums[i] * x[i] + terms[k];
  for (int i = 0; i < each; ++i)
    values[first + 256 * i] = sums[i];
}

// Unroll, with the loads first.
template <bool Followed> __global__ void scale(const float *in, float *out) {
  constexpr int each = Followed ? 8 : 1, threads = 528 * 128;
#pragma unroll 1
  for (int step = 0; step < 960; step += each) {
    int first = step * threads + blockIdx.x * 128 + threadIdx.x;
    float values[each];
    for (int i = 0; i < each; ++i)
      values[i] = in[first + i * threads];
    for (int i = 0; i < each; ++i)
      out[first + i * threads] = 2 * values[i];
  }
}

// Spread the work over a larger grid.
template <bool Followed> __global__ void series(float *out) {
  float x = out[blockIdx.x * 128 + threadIdx.x], sum = 0;
#pragma unroll 32
  for (int step = 0; step < (Followed ? 16384 : 65536); ++step)
    sum = sum * x + 1;
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}

// Take less shared memory, so that more blocks are resident.
template <bool Followed> __global__ void reverse(const float *in, float *out) {
  extern __shared__ float line[];
  line[threadIdx.x] = in[blockIdx.x * 256 + threadIdx.x];
  __syncthreads();
  out[blockIdx.x * 256 + threadIdx.x] = line[255 - threadIdx.x];
}

template <bool Followed> void launchAll(float *a, float *b) {
  constexpr int each = Followed ? 4 : 1;
  transpose<Followed><<<dim3(side / 32, side / 32), dim3(32, 8)>>>(a, b);
  rowScan<Followed><<<count / 4096, 128>>>(a, b);
  distances<Followed><<<dim3(128, 128), dim3(32, 32)>>>(a, b);
  ramp<Followed><<<dim3(side / 32, side / 8), dim3(32, 8)>>>(b);
  member<Followed><<<count / 8 / 256, 256>>>(a, b);
  multiply<Followed><<<dim3(64 / each, 256 / each), dim3(32, 8)>>>(a, a + count / 2, b);
  polynomial<Followed><<<16384 / each, 256>>>(a, b);
  scale<Followed><<<528, 128>>>(a, b);
  series<Followed><<<132 * each, 128>>>(b);
  reverse<Followed><<<count / 256, 256, Followed ? 45568 : 49152>>>(a, b);
}

int main() {
  float *a, *b;
  cudaMalloc(&a, count * sizeof(float));
  cudaMalloc(&b, count * sizeof(float));
  cudaMemset(a, 0, count * sizeof(float));
  launchAll<false>(a, b);
  launchAll<true>(a, b);
  return cudaDeviceSynchronize();
}
