// Each kernel's time can be worked out by hand from one of an H100's figures.
// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-gpu=H100 --kopt-checks=latency --kopt-report-format=json %s 2>/dev/null \
// RUN:   | jq '.kernels | map({(.name): .launches[0].time}) | add' > %t
// DEFINE: %{holds} = jq -e < %t

constexpr int count = 1 << 28;

// 2 GiB at 87.5% of 3,360 GB/s take 730 us.
// RUN: %{holds} '.copy | .bound == "dram" and .microseconds > 720 and .microseconds < 850 and .roofline.bytes == 2147483648'
__global__ void copy(const float4 *in, float4 *out) {
  int i = blockIdx.x * 256 + threadIdx.x;
  out[i] = in[i];
}

// A table that fits in L2 comes from DRAM once, however often it is read.
// RUN: %{holds} '.lookup.roofline.bytes | . >= 1073741824 and . < 1080000000'
__global__ void lookup(const float4 *table, float4 *out) {
  out[blockIdx.x * 256 + threadIdx.x] = table[threadIdx.x];
}

// 1,056 blocks of 256 threads make 4 x 16,384 FMAs each. 132 SMs do 128 a cycle at 1,980 MHz: 530 us.
// RUN: %{holds} '.arithmetic | .microseconds > 520 and .microseconds < 620 and (.roofline.microseconds | . > 525 and . < 535)'
__global__ void arithmetic(float *data, int steps) {
  float x = data[blockIdx.x * 256 + threadIdx.x], sums[4] = {1, 2, 3, 4};
#pragma unroll 16
  for (int step = 0; step < steps; ++step)
    for (float &sum : sums)
      sum = sum * x + 1;
  data[blockIdx.x * 256 + threadIdx.x] = sums[0] + sums[1] + sums[2] + sums[3];
}

// One warp's 65,536 dependent FMAs take 4 cycles each: 132 us.
// RUN: %{holds} '.chain | .bound == "latency" and .microseconds > 130 and .microseconds < 150'
__global__ void chain(float *data) {
  float x = data[threadIdx.x], sum = 0;
#pragma unroll 32
  for (int step = 0; step < 65536; ++step)
    sum = sum * x + 1;
  data[threadIdx.x] = sum;
}

// An open grid gives the time of a block: 8 KiB take 2.8 ns.
// RUN: %{holds} '.open | .microseconds == null and .per == "block" and .nanoseconds_each > 2.7 and .nanoseconds_each < 3.3'
__global__ void open(const float4 *in, float4 *out) {
  int i = blockIdx.x * 256 + threadIdx.x;
  out[i] = in[i];
}

// RUN: %{holds} '.rows.assumptions | index("a loop whose bound is data runs 32 times")'
__global__ void rows(const int *lengths, float *data) {
  for (int i = 0; i < lengths[blockIdx.x]; ++i)
    data[(i * 1056 + blockIdx.x) * 256 + threadIdx.x] *= 2;
}

// The retry of an atomic is no such loop.
// RUN: %{holds} '.retry | .microseconds < 10 and .assumptions == null'
__global__ void retry(int *least, int value) {
  int *own = least + blockIdx.x * 256 + threadIdx.x, seen = *own;
  while (value < seen) {
    int expected = seen;
    seen = atomicCAS(own, expected, value);
    if (seen == expected)
      break;
  }
}

void launch(float4 *a, float4 *b, float *data, int *numbers, int blocks) {
  copy<<<count / 1024, 256>>>(a, b);
  lookup<<<count / 1024, 256>>>(a, b);
  arithmetic<<<1056, 256>>>(data, 16384);
  chain<<<1, 32>>>(data);
  open<<<blocks, 256>>>(a, b);
  rows<<<1056, 256>>>(numbers, data);
  retry<<<1056, 256>>>(numbers, 3);
}
