#include <cstdio>

template <typename T> __global__ void scale(T *data, T factor) {
  __shared__ T tile[256];
  tile[threadIdx.x] = __sinf(data[threadIdx.x]) * factor;
  __syncthreads();
  data[threadIdx.x] = tile[255 - threadIdx.x];
}

static void launch(float *data, int threads) { scale<<<1, threads>>>(data, 2.0f); }

int main() {
  launch(nullptr, THREADS);
  std::puts("launched");
}
