// A counter of 8 bits is taken for a ring's. A proof says so, and the wrapped value is checked.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=safety --kopt-arch=sm_90 --kopt-report-format=json %s 2> /dev/null \
// RUN:   | jq -e '.kernels | map({(.name): [.safety.verdict, (.safety.assumptions // [] | any(test("8 bits")))]}) | add == {"ring<unsigned char, 256>": ["proved", true], "ring<unsigned char, 200>": ["fault", false], "ring<int, 512>": ["proved", false]}'

template <typename Index, int Size> __global__ void ring() {
  __shared__ volatile float slots[Size];
  Index head = 190;
  for (int step = 0; step < 100; ++step)
    slots[head++] = 1;
}

void launch() {
  ring<unsigned char, 256><<<1, 1>>>();
  ring<unsigned char, 200><<<1, 1>>>();
  ring<int, 512><<<1, 1>>>();
}
