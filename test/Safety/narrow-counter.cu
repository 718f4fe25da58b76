// A counter of 16 bits that wraps may be a ring's, so it is no fault, but it has no proof.
// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-checks=safety --kopt-arch=sm_90 --kopt-report-format=json %s 2> /dev/null \
// RUN:   | jq -e '.kernels | map({(.name): .safety.verdict}) | add == {"steps<65530>": "unknown", "steps<10>": "proved", "rows<unsigned short>": "unknown", "rows<short>": "unknown", "rows<unsigned int>": "proved"}'

template <typename Index> __global__ void rows(float *out, int pitch) {
  Index at = threadIdx.x;
  for (int row = 0; row < int(blockIdx.x); ++row)
    at += pitch;
  out[at] = 1;
}

template <int First> __global__ void steps(float *out, int n) {
  unsigned short at = First;
  for (int step = 0; step < n; ++step)
    out[at++] = 1;
}

void launch(float *out) {
  steps<65530><<<1, 1>>>(out, 20);
  steps<10><<<1, 1>>>(out, 20);
  rows<unsigned short><<<5, 8>>>(out, 16384);
  rows<short><<<5, 8>>>(out, 10000);
  rows<unsigned><<<5, 8>>>(out, 16384);
}
