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

// nvcc's atomic built-ins are clang's scoped ones under other names.
#ifndef __NV_ATOMIC_RELAXED
#define __NV_ATOMIC_RELAXED __ATOMIC_RELAXED
#define __NV_ATOMIC_CONSUME __ATOMIC_CONSUME
#define __NV_ATOMIC_ACQUIRE __ATOMIC_ACQUIRE
#define __NV_ATOMIC_RELEASE __ATOMIC_RELEASE
#define __NV_ATOMIC_ACQ_REL __ATOMIC_ACQ_REL
#define __NV_ATOMIC_SEQ_CST __ATOMIC_SEQ_CST
#define __NV_THREAD_SCOPE_THREAD __MEMORY_SCOPE_SINGLE
#define __NV_THREAD_SCOPE_BLOCK __MEMORY_SCOPE_WRKGRP
#define __NV_THREAD_SCOPE_CLUSTER __MEMORY_SCOPE_DEVICE
#define __NV_THREAD_SCOPE_DEVICE __MEMORY_SCOPE_DEVICE
#define __NV_THREAD_SCOPE_SYSTEM __MEMORY_SCOPE_SYSTEM
// The scope follows `count` arguments, and may be left out.
#define KOPT_SCOPED(count, name, ...)                                          \
  KOPT_CALL_##count(__scoped_atomic_##name, __VA_ARGS__,                       \
                    __MEMORY_SCOPE_SYSTEM, )
#define KOPT_CALL_1(call, a, scope, ...) call(a, scope)
#define KOPT_CALL_2(call, a, b, scope, ...) call(a, b, scope)
#define KOPT_CALL_3(call, a, b, c, scope, ...) call(a, b, c, scope)
#define KOPT_CALL_4(call, a, b, c, d, scope, ...) call(a, b, c, d, scope)
#define KOPT_CALL_6(call, a, b, c, d, e, f, scope, ...)                        \
  call(a, b, c, d, e, f, scope)
#define __nv_atomic_load(...) KOPT_SCOPED(3, load, __VA_ARGS__)
#define __nv_atomic_load_n(...) KOPT_SCOPED(2, load_n, __VA_ARGS__)
#define __nv_atomic_store(...) KOPT_SCOPED(3, store, __VA_ARGS__)
#define __nv_atomic_store_n(...) KOPT_SCOPED(3, store_n, __VA_ARGS__)
#define __nv_atomic_exchange(...) KOPT_SCOPED(4, exchange, __VA_ARGS__)
#define __nv_atomic_exchange_n(...) KOPT_SCOPED(3, exchange_n, __VA_ARGS__)
#define __nv_atomic_compare_exchange(...)                                      \
  KOPT_SCOPED(6, compare_exchange, __VA_ARGS__)
#define __nv_atomic_compare_exchange_n(...)                                    \
  KOPT_SCOPED(6, compare_exchange_n, __VA_ARGS__)
#define __nv_atomic_fetch_add(...) KOPT_SCOPED(3, fetch_add, __VA_ARGS__)
#define __nv_atomic_fetch_sub(...) KOPT_SCOPED(3, fetch_sub, __VA_ARGS__)
#define __nv_atomic_fetch_and(...) KOPT_SCOPED(3, fetch_and, __VA_ARGS__)
#define __nv_atomic_fetch_or(...) KOPT_SCOPED(3, fetch_or, __VA_ARGS__)
#define __nv_atomic_fetch_xor(...) KOPT_SCOPED(3, fetch_xor, __VA_ARGS__)
#define __nv_atomic_fetch_min(...) KOPT_SCOPED(3, fetch_min, __VA_ARGS__)
#define __nv_atomic_fetch_max(...) KOPT_SCOPED(3, fetch_max, __VA_ARGS__)
#define __nv_atomic_add(...) KOPT_SCOPED(3, fetch_add, __VA_ARGS__)
#define __nv_atomic_sub(...) KOPT_SCOPED(3, fetch_sub, __VA_ARGS__)
#define __nv_atomic_and(...) KOPT_SCOPED(3, fetch_and, __VA_ARGS__)
#define __nv_atomic_or(...) KOPT_SCOPED(3, fetch_or, __VA_ARGS__)
#define __nv_atomic_xor(...) KOPT_SCOPED(3, fetch_xor, __VA_ARGS__)
#define __nv_atomic_min(...) KOPT_SCOPED(3, fetch_min, __VA_ARGS__)
#define __nv_atomic_max(...) KOPT_SCOPED(3, fetch_max, __VA_ARGS__)
#define __nv_atomic_thread_fence(...) KOPT_SCOPED(1, thread_fence, __VA_ARGS__)
#endif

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
