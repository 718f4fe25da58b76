"""Prints kernels as CUDA, each with the host function that launches it."""

import itertools
import re

from kernel_ast import GLOBAL_BYTES, Call, For, If, Jump, Let, Op, Ref, Set, Var

HEADER = f"// `in` and `out` hold {GLOBAL_BYTES['out']} bytes each, aligned to 16.\n" + r"""
#include <cuda_runtime.h>

#define HELPER static __device__ __forceinline__
typedef unsigned long long mbarrier;

HELPER unsigned total(int2 v) { return 0u + v.x + v.y; }
HELPER unsigned total(int4 v) { return 0u + v.x + v.y + v.z + v.w; }
HELPER int2 spread2(unsigned v) { return make_int2(v, v + 1); }
HELPER int4 spread4(unsigned v) { return make_int4(v, v + 1, v + 2, v + 3); }
HELPER unsigned smem(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

HELPER void cp_async(int *to, const int *from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(smem(to)), "l"(from) : "memory");
}
HELPER void cp_async(int4 *to, const int4 *from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(smem(to)), "l"(from) : "memory");
}
HELPER void cp_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int N> HELPER void cp_wait() {
  asm volatile("cp.async.wait_group %0;" ::"n"(N) : "memory");
}

HELPER void bar_sync(int id, int count) {
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(count) : "memory");
}
HELPER void bar_arrive(int id, int count) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(count) : "memory");
}

HELPER void proxy_fence() { asm volatile("fence.proxy.async;" ::: "memory"); }
HELPER void mbar_init(mbarrier *bar, int count) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(smem(bar)), "r"(count) : "memory");
  proxy_fence();
}
HELPER void mbar_arrive(mbarrier *bar) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(smem(bar)) : "memory");
}
HELPER void mbar_expect(mbarrier *bar, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
               ::"r"(smem(bar)), "r"(bytes) : "memory");
}
HELPER void mbar_wait(mbarrier *bar, int parity) {
  unsigned done;
  do {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                 " selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(smem(bar)), "r"(parity) : "memory");
  } while (!done);
}

HELPER void bulk_load(int4 *to, const int4 *from, int bytes, mbarrier *bar) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
               " [%0], [%1], %2, [%3];"
               ::"r"(smem(to)), "l"(from), "r"(bytes), "r"(smem(bar)) : "memory");
}
HELPER void bulk_store(int4 *to, const int4 *from, int bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
               ::"l"(to), "r"(smem(from)), "r"(bytes) : "memory");
}
HELPER void bulk_commit() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }
template <int N> HELPER void bulk_wait() {
  asm volatile("cp.async.bulk.wait_group %0;" ::"n"(N) : "memory");
}
template <int N> HELPER void bulk_wait_read() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(N) : "memory");
}
"""

CALLS = {
    "load": "acc += {0}",
    "store": "{0} = {value}",
    "store_constant": "{0} = {1}",
    "atomic_add": "atomicAdd(&{0}, (int)({value}))",
    "syncthreads": "__syncthreads()",
    "syncwarp": "__syncwarp({0})",
    "cp_async": "cp_async(&{0}, &{1})",
    "cp_commit": "cp_commit()",
    "cp_wait": "cp_wait<{0}>()",
    "bar_sync": "bar_sync({0}, {1})",
    "bar_arrive": "bar_arrive({0}, {1})",
    "proxy_fence": "proxy_fence()",
    "mbar_init": "mbar_init(&{0}, {1})",
    "mbar_arrive": "mbar_arrive(&{0})",
    "mbar_expect": "mbar_expect(&{0}, {1})",
    "mbar_wait": "mbar_wait(&{0}, {1})",
    "bulk_load": "bulk_load(&{0}, &{1}, {2}, &{3})",
    "bulk_store": "bulk_store(&{0}, &{1}, {2})",
    "bulk_commit": "bulk_commit()",
    "bulk_wait": "bulk_wait<{0}>()",
    "bulk_wait_read": "bulk_wait_read<{0}>()",
}
VECTOR_LANES = {"int2": 2, "int4": 4}
SINK = "sink[gid] = acc;"


def expression(node, nested=False):
    if isinstance(node, int):
        return f"{node:#x}u" if node >= 0xFFFF else str(node)
    if isinstance(node, Var):
        return node.name
    if isinstance(node, Ref):
        const = "const " if node.array == "in" else ""
        cast = node.view not in ("int", "mbarrier")
        base = f"(({const}{node.view} *){node.array})" if cast else node.array
        return f"{base}[{expression(node.index)}]"
    if node.symbol in ("min", "max"):
        return f"{node.symbol}({', '.join(map(expression, node.args))})"
    args = [expression(arg, nested=True) for arg in node.args]
    text = "{} ? {} : {}".format(*args) if node.symbol == "?:" else f" {node.symbol} ".join(args)
    return f"({text})" if nested else text


def assignment(name, value):
    compound = ("+", "-", "*", "/", "^", "<<", ">>")
    if isinstance(value, Op) and value.symbol in compound and value.args[0] == Var(name):
        return f"{name} {value.symbol}= {expression(value.args[1])}"
    return f"{name} = {expression(value)}"


def call_text(node, site):
    args = [expression(arg) for arg in node.args]
    value = f"acc + in[gid] + gid * 1000 + {site}"
    if node.name in ("load", "store") and node.args[0].view in VECTOR_LANES:
        value = f"spread{VECTOR_LANES[node.args[0].view]}({value})"
        if node.name == "load":
            args = [f"total({args[0]})"]
    return f"{CALLS[node.name].format(*args, value=value)}; // site {site}"


def statements(body, sites):
    def indented(inner):
        return ["  " + line for line in statements(inner, sites)]

    for node in body:
        match node:
            case Let(name, value):
                yield f"int {name} = {expression(value)};"
            case Set(name, value):
                yield assignment(name, value) + ";"
            case Jump("return"):
                yield from (SINK, "return;")
            case Jump(keyword):
                yield keyword + ";"
            case Call():
                yield call_text(node, next(sites))
            case If(condition, inner, otherwise):
                yield f"if ({expression(condition)}) {{"
                yield from indented(inner)
                if otherwise:
                    yield "} else {"
                    yield from indented(otherwise)
                yield "}"
            case For(name, start, condition, step, inner):
                yield (f"for (int {name} = {expression(start)}; {expression(condition)}; "
                       f"{assignment(name, step)}) {{")
                yield from indented(inner)
                yield "}"


def predefined(kernel, body_text):
    """Declares the ids that the body uses, from only the dimensions that the launch has."""
    tid, threads = "threadIdx.x", "blockDim.x"
    if kernel.block[2] > 1:
        tid = "(threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x"
        threads = "blockDim.x * blockDim.y * blockDim.z"
    elif kernel.block[1] > 1:
        tid, threads = "threadIdx.y * blockDim.x + threadIdx.x", "blockDim.x * blockDim.y"
    bid, blocks = "blockIdx.x", "gridDim.x"
    if kernel.grid[1] > 1:
        bid, blocks = "blockIdx.y * gridDim.x + blockIdx.x", "gridDim.x * gridDim.y"
    always = {"tid": tid, "bid": bid, "threads": threads, "gid": "bid * threads + tid"}
    on_use = {"tx": "threadIdx.x", "ty": "threadIdx.y", "tz": "threadIdx.z", "bx": "blockIdx.x",
              "by": "blockIdx.y", "blocks": blocks, "lane": "tid % 32", "warp": "tid / 32"}
    words = set(re.findall(r"\w+", body_text))
    used = always | {name: value for name, value in on_use.items() if name in words}
    return [f"const int {name} = {value};" for name, value in used.items()]


def kernel_source(kernel, name):
    body = list(statements(kernel.body, itertools.count()))
    text = "\n".join(body)
    shared = [f"__shared__ __align__(16) {element} {array}[{length}];"
              for array, (element, length) in kernel.shared.items()
              if re.search(rf"\b{array}\b", text)]
    lines = [*shared, *predefined(kernel, text), "unsigned acc = 0;", *body, SINK]
    parameters = "const int *in, int *out, int *sink, int n"
    return "\n".join([
        f"// {'; '.join(kernel.notes)}",
        f"__global__ void {name}({parameters}) {{",
        *("  " + line for line in lines),
        "}",
        f"void launch_{name}({parameters}) {{",
        f"  if (n < 0 || n > {kernel.limit}) return;",
        f"  {name}<<<dim3{kernel.grid}, dim3{kernel.block}>>>(in, out, sink, n);",
        "}",
        ""])
