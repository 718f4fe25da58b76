// Host code is read as the host compile sees it. Where that fails, a launch is
// only at risk, and its kernel is not proved.
// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-arch=sm_80 -DDIFFERS %s | grep 'block 256'
// RUN: kernel-cc --kopt-only --kopt-arch=sm_80 -DDIFFERS -DUNREADABLE %s 2>&1 | FileCheck %s
// RUN: %exits 1 kernel-cc --kopt-only --kopt-arch=sm_80 %s 2>&1 | grep 'error: launch of'
// CHECK: warning: launch of 'fill' may fail: a block of 2,048 threads is over the limit of 1,024 [launch-at-risk]
// CHECK: note: the host compile may read other code here
// CHECK: remark: cannot verify 'fill': the host compile reads other code here

#if __CUDA_ARCH__ >= 800
#define VALUE 2
#define THREADS 2048
#else
#define VALUE 1
#define THREADS 256
#endif

#if __CUDA_ARCH__ >= 600
__device__ int helper() { return 1; }
#endif

#if defined(UNREADABLE) && !defined(__CUDA_ARCH__)
#include "known-only-to-the-host-compiler.h"
#endif

__global__ void fill(int *out) {
#ifdef __CUDA_ARCH__
  *out = VALUE + helper();
#endif
}

void launch(int *out) {
#ifdef DIFFERS
  fill<<<1, THREADS>>>(out);
#else
  fill<<<1, 2048>>>(out);
#endif
}
