// Before sm_90 the attribute has no effect, so there is nothing to wait for.
// REQUIRES: cuda
// RUN: %S/Inputs/check-verdicts.py %s --kopt-arch=sm_80

__global__ void fill(float *data) { data[threadIdx.x] = 1; }
__global__ void twice(float *data) { data[threadIdx.x] *= 2; }

void run(float *data) {
  cudaLaunchAttribute overlap;
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = {1, 64, 0, nullptr, &overlap, 1};
  fill<<<1, 64>>>(data);
  cudaLaunchKernelEx(&config, twice, data);
}
