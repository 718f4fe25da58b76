"""Prints kernels as CUDA."""

import itertools
import re

from kernel_ast import DYNAMIC_ARRAYS, POINTER, Call, Cast, For, If, Jump, Let, Op, Ref, Set, Var

CALLS = {
    "load": "acc += {0}",
    "store": "{0} = {value}",
    "load_read_only": "acc += __ldg(&{0})",
    "store_in_function": "put(&{0}, {value})",
    "store_constant": "{0} = {1}",
    "store_if_input": "if (in[gid] > 0) {0} = {1}",
    "fetch": "{0}",
    "atomic_add": "atomicAdd((int *)&{0}, (int)({value}))",
    "atomic_add_block": "atomicAdd_block((int *)&{0}, (int)({value}))",
    "syncthreads": "__syncthreads()",
    "many_barriers": "for (int left = {0}; left > 0; --left) __syncthreads()",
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
FENCES = {"block": "__threadfence_block()", "device": "__threadfence()"}
# How each style reads a flag, sets it, and adds one to it.
FLAG_STYLES = {
    "volatile": ("*(volatile int *)&{0}", "*(volatile int *)&{0} = {2}", "atomicAdd(&{0}, 1)"),
    "relaxed": ("atomicAdd(&{0}, 0)", "atomicExch(&{0}, {2})", "atomicAdd(&{0}, 1)"),
    "relaxed block": ("atomicAdd_block(&{0}, 0)", "atomicExch_block(&{0}, {2})",
                      "atomicAdd_block(&{0}, 1)"),
    "ordered": ("ld_acquire(&{0})", "st_release(&{0}, {2})", "add_acq_rel(&{0})"),
    "ordered block": ("ld_acquire_block(&{0})", "st_release_block(&{0}, {2})",
                      "add_acq_rel_block(&{0})"),
}
VECTOR_LANES = {"int2": 2, "int4": 4}
SINK = "sink[gid] = acc;"


def declaration(type_name, name):
    return type_name + name if type_name.endswith("*") else f"{type_name} {name}"


def reference(node):
    base = expression(node.array, nested=True)
    if node.view not in ("int", "mbarrier", POINTER):
        base = f"(({'const ' if node.array == 'in' else ''}{node.view} *){base})"
    return f"{base}[{expression(node.index)}]"


def expression(node, nested=False):
    match node:
        case str():
            return node
        case int():
            return f"{node:#x}" if node >= 0xFFFF else str(node)
        case Var(name):
            return name
        case Ref():
            return reference(node)
        case Cast(type_name, value):
            return f"({type_name}){expression(value, nested=True)}"
        case Call():
            return call_text(node)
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


def call_format(node):
    if node.name == "fence":
        return FENCES[node.args[0]]
    if node.name in CALLS:
        return CALLS[node.name]
    read, write, add = FLAG_STYLES[node.args[1]]
    return {"peek": read, "await": f"while ({read} {{2}} {{3}}) {{{{}}}}", "raise": write,
            "count": add}[node.name]


def call_text(node, number=0):
    """`number` makes the values of different stores differ."""
    args = [expression(arg) for arg in node.args]
    value = f"acc + in[gid] + gid * 1000 + {number}"
    if node.name in ("load", "store") and node.args[0].view in VECTOR_LANES:
        value = f"spread{VECTOR_LANES[node.args[0].view]}({value})"
        if node.name == "load":
            args = [f"total({args[0]})"]
    return call_format(node).format(*args, value=value)


def statements(body, sites):
    def indented(inner):
        return ["  " + line for line in statements(inner, sites)]

    for node in body:
        match node:
            case Let(name, value, type_name):
                yield f"{declaration(type_name, name)} = {expression(value)};"
            case Set(name, value):
                yield assignment(name, value) + ";"
            case Jump("return"):
                yield from (SINK, "return;")
            case Jump(keyword):
                yield keyword + ";"
            case Call("await"):
                yield call_text(node)
            case Call("peek"):
                yield f"acc += {call_text(node)};"
            case Call():
                yield call_text(node, next(sites)) + ";"
            case If(condition, inner, otherwise):
                yield f"if ({expression(condition)}) {{"
                yield from indented(inner)
                if otherwise:
                    yield "} else {"
                    yield from indented(otherwise)
                yield "}"
            case For(name, start, condition, step, inner, type_name):
                yield (f"for ({type_name} {name} = {expression(start)}; {expression(condition)}; "
                       f"{assignment(name, step)}) {{")
                yield from indented(inner)
                yield "}"


def predefined(kernel, words):
    """Declares the ids that the body uses, from only the dimensions that it is written for."""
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
    used = always | {name: value for name, value in on_use.items() if name in words}
    return [f"const int {name} = {value};" for name, value in used.items()]


def signature(kernel, name):
    """The type of each parameter, with the packed ones as one struct `p` at the end."""
    types = {each: type_name for each, type_name in kernel.parameters.items()
             if each not in kernel.packed}
    return types | ({"p": f"{name}_params"} if kernel.packed else {})


def kernel_source(kernel, name):
    body = list(statements(kernel.body, itertools.count()))
    words = set(re.findall(r"\w+", "\n".join(body)))
    shared = [f"__shared__ __align__(16) {declaration(element, array)}[{length}];"
              for array, (element, length) in kernel.shared.items() if array in words]
    shared += [f"extern __shared__ __align__(16) int {array}[];"
               for array in DYNAMIC_ARRAYS if array in words]
    members = {each: declaration(kernel.parameters[each], each) for each in kernel.packed}
    unpacked = [f"{member} = p.{each};" for each, member in members.items()]
    lines = [*shared, *unpacked, *predefined(kernel, words), "unsigned acc = 0;", *body, SINK]
    parameters = [declaration(type_name, each)
                  for each, type_name in signature(kernel, name).items()]
    return "\n".join([
        f"// {'; '.join(filter(None, [*kernel.features, kernel.mutation]))}",
        *([f"struct {name}_params {{ {'; '.join(members.values())}; }};"] if members else []),
        f"__global__ void {name}({', '.join(parameters)}) {{",
        *("  " + line for line in lines),
        "}",
        ""])
