// Included as a system header.
__device__ inline float libraryMirror(float *tile, float value) {
  tile[threadIdx.x] = value;
  return tile[63 - threadIdx.x];
}
