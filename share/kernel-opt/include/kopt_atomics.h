// nvcc's `__nv_atomic_` built-ins, for kernel-cc's analysis compile.
//
// They are clang's `__atomic_` ones with a scope. Clang emits every scope as
// the system's, so the address first goes through a call that names the scope.
// The plugin takes the call out, and gives its scope to the atomic instruction
// (see lib/Frontend/AtomicScopes.h).
#pragma once
#pragma clang system_header

#ifndef __NV_ATOMIC_RELAXED
#define __NV_ATOMIC_RELAXED __ATOMIC_RELAXED
#define __NV_ATOMIC_CONSUME __ATOMIC_CONSUME
#define __NV_ATOMIC_ACQUIRE __ATOMIC_ACQUIRE
#define __NV_ATOMIC_RELEASE __ATOMIC_RELEASE
#define __NV_ATOMIC_ACQ_REL __ATOMIC_ACQ_REL
#define __NV_ATOMIC_SEQ_CST __ATOMIC_SEQ_CST
#define __NV_THREAD_SCOPE_THREAD 0
#define __NV_THREAD_SCOPE_BLOCK 1
#define __NV_THREAD_SCOPE_CLUSTER 2
#define __NV_THREAD_SCOPE_DEVICE 3
#define __NV_THREAD_SCOPE_SYSTEM 4

extern "C" __device__ void *__kopt_atomic_scope(const volatile void *address,
                                                int scope);

namespace kopt_analysis {
// As in nvcc, a scope and a fence's order must be constants.
template <int Value>
struct Constant {
  enum { value = Value };
};
// nvcc takes the device's scope where the target has no clusters.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
template <int Value>
struct Scope
    : Constant<(Value == __NV_THREAD_SCOPE_CLUSTER ? __NV_THREAD_SCOPE_DEVICE
                                                   : Value)> {};
#else
template <int Value>
struct Scope : Constant<Value> {};
#endif
} // namespace kopt_analysis

#define KOPT_MARK(address, scope)                                              \
  __kopt_atomic_scope(address, ::kopt_analysis::Scope<(scope)>::value)
#define KOPT_IN(address, scope)                                                \
  ((__typeof__(&*(address)))KOPT_MARK(address, scope))

// The scope follows `count` arguments, and may be left out.
#define KOPT_SCOPED(count, name, ...)                                          \
  KOPT_CALL_##count(__atomic_##name, __VA_ARGS__, __NV_THREAD_SCOPE_SYSTEM, )
#define KOPT_CALL_1(call, order, scope, ...)                                   \
  ((void)KOPT_MARK(0, scope), call(::kopt_analysis::Constant<(order)>::value))
#define KOPT_CALL_2(call, a, b, scope, ...) call(KOPT_IN(a, scope), b)
#define KOPT_CALL_3(call, a, b, c, scope, ...) call(KOPT_IN(a, scope), b, c)
#define KOPT_CALL_4(call, a, b, c, d, scope, ...)                              \
  call(KOPT_IN(a, scope), b, c, d)
#define KOPT_CALL_6(call, a, b, c, d, e, f, scope, ...)                        \
  call(KOPT_IN(a, scope), b, c, d, e, f)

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
