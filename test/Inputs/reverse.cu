#include "size.h"

__global__ void reverse(const float *in, float *out) {
  __shared__ float tile[SIZE];
  int t = threadIdx.x;
  tile[t] = in[t];
  out[t] = tile[SIZE - 1 - t];
}

void run(float *in, float *out) { reverse<<<1, SIZE>>>(in, out); }
