// Measures the constants of the run-time model (lib/Performance/Time), one
// resource at a time. docs/measurements.md has the results on an H100.
//   nvcc -O3 -arch=sm_90 bench/time-constants.cu -o constants && ./constants
#include <algorithm>
#include <cstdio>

static int sms, kilohertz;

/// The shortest of five runs, in cycles of an SM.
template <typename Launch> static double cyclesOf(Launch launch) {
  cudaEvent_t start, end;
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  float best = 1e30f, taken;
  for (int run = 0; run < 5; ++run) {
    cudaEventRecord(start);
    launch();
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    cudaEventElapsedTime(&taken, start, end);
    best = std::min(best, taken);
  }
  return double(best) * kilohertz;
}

__global__ void empty() {}

__global__ void spin(int cycles) {
  for (unsigned start = clock(); unsigned(clock()) - start < cycles;) {
  }
}

__global__ void copyOne(const float *in, float *out) {
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  out[i] = in[i];
}

enum Kind { Load, Store, Atomic };
constexpr int steps = 2048;

/// Each request has its lanes `stride` words apart, and none is repeated before
/// all `words` have been passed.
template <Kind kind> __global__ void stream(float *data, unsigned words, unsigned stride) {
  unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, all = gridDim.x * blockDim.x;
  unsigned at = size_t(thread) * stride % words, step = size_t(all + 32) * stride % words;
  float sum = 0;
#pragma unroll 8
  for (int i = 0; i < steps; ++i) {
    if (kind == Load)
      sum += __ldcg(data + at);
    else if (kind == Store)
      __stcg(data + at, float(i));
    else
      atomicAdd(data + at, 1.f);
    at += step;
    at -= at >= words ? words : 0;
  }
  if (sum == 123)
    *data = sum;
}

__global__ void oneLaneAtomic(float *data) {
  for (int i = 0; i < steps && threadIdx.x % 32 == 0; ++i)
    atomicAdd(data, 1.f);
}

__global__ void sharedAtomic(unsigned *out, int stride) {
  __shared__ unsigned bins[1024];
  for (int i = 0; i < steps; ++i)
    atomicAdd(&bins[(threadIdx.x * stride + i) % 1024], i);
  if (stride < 0)
    *out = bins[0];
}

int main() {
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
  cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0);
  float *data;
  constexpr size_t mebiWords = 1 << 18;
  cudaMalloc(&data, 4 * 2048 * mebiWords);
  cudaMemset(data, 0, 4 * 2048 * mebiWords);
  printf("%d SMs at %d kHz\n", sms, kilohertz);

  constexpr int rounds = 2000, wholeSM = 200 << 10, work = 2000;
  cudaFuncSetAttribute(spin, cudaFuncAttributeMaxDynamicSharedMemorySize, wholeSM);
  for (int threads : {32, 128, 256, 512, 1024}) {
    printf("blocks of %d: an SM starts one in %.0f cycles", threads,
           cyclesOf([&] { empty<<<sms * rounds, threads>>>(); }) / rounds);
    printf(", and replaces one in %.0f",
           cyclesOf([&] { spin<<<sms * rounds, threads, wholeSM>>>(work); }) / rounds - work);
    printf("; one that copies a word in each thread takes %.0f\n",
           cyclesOf([&] { copyOne<<<sms * rounds, threads>>>(data, data + 1024 * mebiWords); }) /
               rounds);
  }

  auto requestsPerCycle = [&](auto kernel, int blocks, unsigned words, unsigned stride) {
    return 32.0 * blocks * steps /
           cyclesOf([&] { kernel<<<blocks, 1024>>>(data, words, stride); });
  };
  for (unsigned stride : {1, 8, 32})
    printf("requests per cycle to L2, lanes %u B apart: %.2f loads (%.3f by one SM), %.2f stores, "
           "%.2f atomics\n", 4 * stride,
           requestsPerCycle(stream<Load>, 2 * sms, 8 * mebiWords, stride),
           requestsPerCycle(stream<Load>, 1, 8 * mebiWords, stride),
           requestsPerCycle(stream<Store>, 2 * sms, 8 * mebiWords, stride),
           requestsPerCycle(stream<Atomic>, 2 * sms, 8 * mebiWords, stride));
  for (unsigned stride : {1, 8, 32})
    printf("requests per cycle to DRAM, lanes %u B apart: %.2f loads, %.2f stores\n", 4 * stride,
           requestsPerCycle(stream<Load>, 2 * sms, 2048 * mebiWords, stride),
           requestsPerCycle(stream<Store>, 2 * sms, 2048 * mebiWords, stride));
  for (unsigned mebibytes : {16, 24, 32, 40, 48, 64, 96})
    printf("bytes per cycle from %u MiB: %.0f\n", mebibytes,
           128 * requestsPerCycle(stream<Load>, 2 * sms, mebibytes * mebiWords, 1));
  printf("cycles for an atomic on one address: %.2f from one lane, %.2f from 32\n",
         cyclesOf([&] { oneLaneAtomic<<<sms, 128>>>(data); }) / (4.0 * sms * steps),
         cyclesOf([&] { stream<Atomic><<<sms, 32>>>(data, 1, 0); }) / (sms * steps));
  for (int stride : {0, 1})
    printf("cycles for a shared atomic, lanes %d B apart: %.2f\n", 4 * stride,
           cyclesOf([&] { sharedAtomic<<<sms, 1024>>>((unsigned *)data, stride); }) / (32 * steps));

  cudaFuncSetAttribute(spin, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  for (unsigned size : {2, 3, 4, 6, 8, 16}) {
    cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {size, 1, 1};
    cudaLaunchConfig_t config{size * sms, 128, wholeSM, nullptr, &cluster, 1};
    int clusters = 0;
    cudaOccupancyMaxActiveClusters(&clusters, spin, &config);
    printf("clusters of %u use %u SMs\n", size, clusters * size);
  }
  return cudaDeviceSynchronize() != cudaSuccess;
}
