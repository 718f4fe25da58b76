// Indices that are split by extents and put together in another order.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80

#include "../Inputs/twins.h"

TWINS(permute, float *out, int batch, int heads, int tokens, int width) {
  if (GID >= batch * heads * tokens * width) return;
  int w = GID % width, t = GID / width % tokens;
  int h = GID / (width * tokens) % heads, b = GID / (width * tokens * heads);
  out[((b * tokens + t) * heads + (Fixed ? h : 0)) * width + w] = GID; // unproved
}

TWINS(constantExtents, float *out) {
  constexpr int Heads = 12, Tokens = 1024, Width = 64;
  int w = GID % Width, t = GID / Width % Tokens;
  int h = GID / (Width * Tokens) % Heads, b = GID / (Width * Tokens * Heads);
  out[((b * Tokens + t) * (Fixed ? Heads : Heads - 1) + h) * Width + w] = GID; // fault: global-race
}

// The extents are the kernel's own, so no pitch may be assumed to cover its row.
TWINS(transposeTail, float *out, int rows, int columns) {
  if (Fixed ? GID >= rows * columns : GID > rows * columns) return;
  out[GID % columns * rows + GID / columns] = GID; // unproved
}

TWINS(splitAndJoined, float4 *out, int tokens, int channels) {
  int row = GID / channels, b = row / tokens, t = row % tokens;
  out[b * tokens * channels + (Fixed ? t * channels : 0) + GID % channels].x = GID; // unproved
}

TWINS(strided, char *out, long n0, long n1, long s0, long s1, long s2) {
  long i = GID, i2 = i / (n0 * n1), i1 = (i - i2 * n0 * n1) / n0, i0 = i - i2 * n0 * n1 - i1 * n0;
  out[Fixed ? i0 * s0 + i1 * s1 + i2 * s2 : i0 * s0] = GID; // unproved
}

// Only a stride of 0 makes these blocks meet, which is no fault of the kernel.
TWINS(fourStrides, char *out, long n, long s0, long s1, long s2, long s3) {
  for (long i = TID; i < n; i += blockDim.x)
    out[blockIdx.z * s3 + blockIdx.y * s2 + (Fixed ? blockIdx.x : 0) * s1 + i * s0] = blockIdx.x; // unproved
}

TWINS(guardedColumn, float *out) {
  if (GID < (Fixed ? 1000 : 1001))
    for (int plane = 0; plane < 96; ++plane)
      for (int row = GID / 2; row < 1000; ++row)
        out[(plane * 1000 + row) * 1000 + GID] = GID; // unproved
}

struct Divider { unsigned magic, shift, divisor; };

TWINS(multiplyShift, float *out, Divider width, unsigned height) {
  unsigned i = blockIdx.x * 256 + threadIdx.x;
  unsigned row = (__umulhi(i, width.magic) + i) >> width.shift;
  if (row < height) out[(i - row * width.divisor) * height + (Fixed ? row : 0)] = i; // unproved
}

// Constants of two dividers are no division, so the remainder has no bound.
TWINS(mixedDividers, float *out, Divider width, Divider other) {
  unsigned i = threadIdx.x, row = (__umulhi(i, width.magic) + i) >> width.shift;
  Divider used = Fixed ? width : other;
  if (i - row * used.divisor >= used.divisor) out[0] = i; // unproved
}

// One pair of constants cannot divide both with the addition and without it.
TWINS(mixedForms, float *out, Divider width) {
  unsigned i = threadIdx.x, row = (__umulhi(i, width.magic) + i) >> width.shift;
  unsigned again = (__umulhi(i, width.magic) + (Fixed ? i : 0)) >> width.shift;
  out[again * width.divisor + (i - row * width.divisor)] = i; // unproved
}

template <bool Fixed> void launch(float *out, int a, int b, int c, int d, long *s, Divider x, Divider y) {
  mixedForms<Fixed><<<1, 256>>>(out, x);
  permute<Fixed><<<(a * b * c * d + 255) / 256, 256>>>(out, a, b, c, d);
  constantExtents<Fixed><<<12288, 128>>>(out);
  transposeTail<Fixed><<<(a * b + 255) / 256, 256>>>(out, a, b);
  splitAndJoined<Fixed><<<a, 256>>>((float4 *)out, b, c);
  strided<Fixed><<<a, 256>>>((char *)out, b, c, s[0], s[1], s[2]);
  fourStrides<Fixed><<<dim3(a, b, c), 256>>>((char *)out, d, s[0], s[1], s[2], s[3]);
  guardedColumn<Fixed><<<4, 256>>>(out);
  multiplyShift<Fixed><<<a, 256>>>(out, x, b);
  mixedDividers<Fixed><<<1, 2>>>(out, x, y);
}
template void launch<false>(float *, int, int, int, int, long *, Divider, Divider);
template void launch<true>(float *, int, int, int, int, long *, Divider, Divider);
