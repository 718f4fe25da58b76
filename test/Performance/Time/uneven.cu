// Work that only some blocks, warps or iterations do, beside kernels that do the same evenly.
// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-gpu=H100 --kopt-checks=occupancy,latency,memory --kopt-report=%t.json %s 2>/dev/null
// RUN: jq '.kernels | map({(.name): .launches[0].time.microseconds}) | add' %t.json > %t
// DEFINE: %{holds} = jq -e < %t
// DEFINE: %{reports} = jq -e < %t.json
#define ID ((blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x)

__device__ float iterate(float x, int steps) {
  for (int step = 0; step < steps; ++step)
    x = x * x + 1;
  return x;
}

// RUN: %{holds} '.triangle / .square | . > 0.35 and . < 0.65'
__global__ void square(float *data) { data[ID] = iterate(data[ID], 10000); }
__global__ void triangle(float *data) {
  if (blockIdx.x > blockIdx.y)
    data[ID] = iterate(data[ID], 10000);
}

// 100,000 dependent FMAs take 202 us.
// RUN: %{holds} '[.firstBlock, .lastWarp] | all(. > 190 and . < 260)'
__global__ void firstBlock(float *data) {
  if (blockIdx.x == 0)
    data[ID] = iterate(data[ID], 100000);
}
__global__ void lastWarp(float *data) {
  if (threadIdx.x / 32 == 15)
    data[ID] = iterate(data[ID], 100000);
}

// A million take 2,020 us.
// RUN: %{holds} '[.["periodic<0>", "periodic<99>"]] | all(. > 1200 and . < 3500)'
template <int Phase> __global__ void periodic(float *data) {
  float x = data[ID];
#pragma unroll 1
  for (int k = 0; k < 10000; ++k)
    if (k % 100 == Phase)
      x = iterate(x, 10000);
  data[ID] = x;
}

// 1 GiB cannot cross the bus in under 320 us.
// RUN: %{holds} '.records > 320'
struct Record { float members[64]; };
__global__ void records(const Record *in, Record *out) { out[ID] = in[ID]; }

// A scalar that every thread loads is no reloaded data.
// RUN: %{reports} '[.diagnostics[] | select(.id == "reloaded-data")] == []'
__global__ void scaled(const float *in, const float *factor, float *out) { out[ID] = in[ID] * *factor; }

// Padding would move the elements that a flat index reaches.
// RUN: %{reports} '[.diagnostics[] | select(.id == "bank-conflict" and any(.related[].message; startswith("declare"))).kernel] == ["tiled<false>"]'
template <bool Flat> __global__ void tiled(float *data) {
  __shared__ float tile[32][32];
  (Flat ? (&tile[0][0])[threadIdx.y * 32 + threadIdx.x] : tile[threadIdx.y][threadIdx.x]) = data[ID];
  __syncthreads();
  data[ID + threadIdx.y * 32] = tile[threadIdx.x][threadIdx.y];
}

// A larger block would leave the array.
// RUN: %{reports} '[.kernels[] | select(any(.launches[0].advice[]?; .kind == "block-size")).name] | index("perThread") == null and index("anySize") != null'
__global__ void perThread(float *data) {
  __shared__ float line[32];
  line[threadIdx.x] = data[ID];
  __syncthreads();
  data[ID] = line[31 - threadIdx.x];
}
__global__ void anySize(float *data) { data[ID] *= 2; }

void launch(float *a, float *b, Record *in, Record *out) {
  square<<<dim3(256, 256), 256>>>(a);
  triangle<<<dim3(256, 256), 256>>>(a);
  firstBlock<<<100, 32>>>(a);
  lastWarp<<<1, 512>>>(a);
  periodic<0><<<1, 32>>>(a);
  periodic<99><<<1, 32>>>(a);
  records<<<8192, 256>>>(in, out);
  scaled<<<65536, 256>>>(a, a, b);
  tiled<false><<<1024, dim3(32, 32)>>>(a);
  tiled<true><<<1024, dim3(32, 32)>>>(a);
  perThread<<<65536, 32>>>(a);
  anySize<<<65536, 32>>>(a);
}
