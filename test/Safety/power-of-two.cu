// A size of `1 << power` is sampled with small exponents. With large ones no launch would start.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=safety --kopt-arch=sm_90 --kopt-report-format=json %s 2> /dev/null \
// RUN:   | jq -e '[.diagnostics[] | select(.severity == "error") | [.kernel, .id]] == [["fill<1>", "out-of-bounds"]]'
#include <cstdlib>

template <int Shift> __global__ void fill(float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i + Shift] = 1;
}

int main(int argc, char **argv) {
  int power = 10;
  if (argc >= 2)
    power = atoi(argv[1]);
  int count = 1 << power;
  float *out;
  cudaMalloc(&out, count * sizeof(float));
  dim3 block(1024), grid(count / block.x);
  fill<0><<<grid, block>>>(out);
  fill<1><<<grid, block>>>(out);
}
