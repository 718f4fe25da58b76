// Included before the user's source in kernel-cc's analysis compile, and never
// in a compile that writes an object. It lets clang read what nvcc accepts.
#pragma once
#pragma clang system_header

// Clang ignores `managed`, and then refuses device code that uses the variable.
#undef __managed__
#define __managed__ __attribute__((device))

// Clang ignores this; the plugin reads the annotation instead.
#undef __maxnreg__
#define __maxnreg__(count) __attribute__((annotate("kopt.maxnreg", count)))

// Set on a second try, after clang has refused a shared variable's constructor.
#ifdef KOPT_DEFER_SHARED
#undef __shared__
#define __shared__ __attribute__((kopt_shared))
#endif

// CCCL chooses its built-ins and workarounds by the compiler, and must know
// that clang reads it. It decides once, here, while nvcc's name is hidden.
#if defined(__NVCC__) && __has_include(<cuda/std/__cccl/compiler.h>)
#pragma push_macro("__NVCC__")
#undef __NVCC__
#include <cuda/std/__cccl/compiler.h>
#pragma pop_macro("__NVCC__")
#endif

// nvcc includes these in every CUDA file.
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kopt_atomics.h"

// Clang has the loads and stores with cache hints for only some types.
template <class T, class... None>
__device__ inline T __ldca(const T *from, None...) {
  return *from;
}
template <class T, class... None>
__device__ inline T __ldlu(const T *from, None...) {
  return *from;
}
template <class T, class U>
__device__ inline void __stcs(T *to, U value) {
  *to = value;
}
template <class T, class U>
__device__ inline void __stcg(T *to, U value) {
  *to = value;
}
template <class T, class U>
__device__ inline void __stwb(T *to, U value) {
  *to = value;
}

// nvcc has `min` and `max` for all arithmetic types, mixed or not, on the host
// too. An overload that matches exactly is preferred to these.
namespace kopt_analysis {
template <bool>
struct Require {};
template <>
struct Require<true> {
  using Type = int;
};
// A std::min found through `using namespace std` is more specialised, so it
// wins.
template <class A, class B>
using IfArithmetic =
    typename Require<(__is_arithmetic(A) || __is_enum(A)) &&
                     (__is_arithmetic(B) || __is_enum(B))>::Type;
} // namespace kopt_analysis

template <class A, class B, kopt_analysis::IfArithmetic<A, B> = 0,
          class... None>
__host__ __device__ inline auto min(A a, B b, None...) -> decltype(a + b) {
  return b < a ? b : a;
}

template <class A, class B, kopt_analysis::IfArithmetic<A, B> = 0,
          class... None>
__host__ __device__ inline auto max(A a, B b, None...) -> decltype(a + b) {
  return a < b ? b : a;
}
