// The few declarations of the CUDA toolkit that generated kernels use. The real
// headers take as long to parse as a hundred kernels take to verify.
#pragma once
#pragma clang system_header

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __forceinline__ __inline__ __attribute__((always_inline))

typedef __SIZE_TYPE__ size_t;
struct uint3 {
  unsigned x, y, z;
};
struct dim3 {
  unsigned x, y, z;
  __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1,
                                     unsigned z = 1)
      : x(x), y(y), z(z) {}
};
struct __align__(8) int2 {
  int x, y;
};
struct __align__(16) int4 {
  int x, y, z, w;
};

#include <__clang_cuda_builtin_vars.h>

enum cudaError_t { cudaSuccess };
enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1 };
enum cudaDeviceAttr { cudaDevAttrMaxThreadsPerBlock = 1 };
typedef struct CUstream_st *cudaStream_t;

extern "C" {
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);
cudaError_t cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
cudaError_t cudaLaunchKernel(const void *, dim3, dim3, void **, size_t,
                             cudaStream_t);
cudaError_t cudaMalloc(void **, size_t);
cudaError_t cudaMemset(void *, int, size_t);
cudaError_t cudaMemcpy(void *, const void *, size_t, cudaMemcpyKind);
cudaError_t cudaDeviceGetAttribute(int *, cudaDeviceAttr, int);
}
template <class T>
cudaError_t cudaMalloc(T **pointer, size_t bytes) {
  return cudaMalloc((void **)pointer, bytes);
}

#define INLINE static __device__ __forceinline__
template <class A, class B>
__host__ INLINE auto min(A a, B b) -> decltype(a + b) {
  return b < a ? b : a;
}
template <class A, class B>
__host__ INLINE auto max(A a, B b) -> decltype(a + b) {
  return a < b ? b : a;
}
INLINE int2 make_int2(int x, int y) { return {x, y}; }
INLINE int4 make_int4(int x, int y, int z, int w) { return {x, y, z, w}; }
INLINE void __syncwarp(unsigned mask) { __nvvm_bar_warp_sync(mask); }
INLINE void __threadfence() { __nvvm_membar_gl(); }
INLINE void __threadfence_block() { __nvvm_membar_cta(); }
INLINE int __ldg(const int *from) { return __nvvm_ldg_i(from); }
INLINE int atomicAdd(int *to, int v) { return __nvvm_atom_add_gen_i(to, v); }
INLINE int atomicExch(int *to, int v) { return __nvvm_atom_xchg_gen_i(to, v); }
INLINE int atomicAdd_block(int *to, int v) {
  return __nvvm_atom_cta_add_gen_i(to, v);
}
INLINE int atomicExch_block(int *to, int v) {
  return __nvvm_atom_cta_xchg_gen_i(to, v);
}
INLINE size_t __cvta_generic_to_shared(const void *pointer) {
  return (size_t)(void __attribute__((address_space(3))) *)pointer;
}
#undef INLINE
