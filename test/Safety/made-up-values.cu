// A witness may not rest on what the solver makes up for an operation that it does not model.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=safety --kopt-arch=sm_90 --kopt-report-format=json %s 2> /dev/null \
// RUN:   | jq -e '[.diagnostics[] | select(.severity == "error") | [.kernel, .id]] == [["share<1>", "uninitialized-read"]]'

// The loop ends within 32 iterations, so its counter does not wrap.
__global__ void lowBits(float *out) {
  int stride = gridDim.x * blockDim.x;
  for (unsigned bit = 0; bit < __ffs(stride) - 1; ++bit)
    out[bit] = 1;
}

template <int> __global__ void share(int *out, float ratio) {
  int first;
  if (ratio >= 0.25f && ratio <= 0.5f)
    first = 100 * ratio;
  out[threadIdx.x] = first;
}

void launch(float *out, int *firsts, int blocks, float ratio) {
  lowBits<<<blocks, 128>>>(out);
  share<0><<<1, 32>>>(firsts, ratio);
  share<1><<<1, 32>>>(firsts, 2.0f);
}
