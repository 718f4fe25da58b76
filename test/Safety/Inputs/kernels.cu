__global__ void overrun(float *out) {
  __shared__ float part[16];
  part[threadIdx.x] = 1;
}

__global__ void copy(const float *in, float *out, int n) {
  if (int(threadIdx.x) < n)
    out[threadIdx.x] = in[threadIdx.x];
}

__global__ void gather(const int *from, const float *in, float *out, int n) {
  out[threadIdx.x] = in[from[threadIdx.x]];
}

__global__ void rows(short *image) { image[int(blockIdx.x) * 4096 + 4095] = 0; }

void run(float *in, float *out, int *from, short *image, int n) {
  overrun<<<1, 32>>>(out);
  copy<<<1, 32>>>(in, out, n);
  gather<<<1, 32>>>(from, in, out, n);
  rows<<<n, 1>>>(image);
}
