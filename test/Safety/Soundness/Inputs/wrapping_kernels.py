"""Kernels whose indices come near the limit of a type, and kernels that mean to wrap.

The buffers are as large as the exact indices need, so an overflow is the only fault.
"""

from arithmetic import LIMITS
from global_kernels import THREAD

NARROW_TYPES = ("int", "int", "unsigned", "unsigned", "short", "unsigned short")


def _types(d):
    """A narrow type, its largest value, and a type that holds twice that."""
    narrow = d.pick(*NARROW_TYPES)
    return narrow, LIMITS[narrow][1], "int" if "short" in narrow else d.pick("size_t", "long")


def large_rows(d):
    narrow, limit, wide = _types(d)
    block, rows, fits = d.pick(8, 16, 32), d.between(3, 6), d.pick(True, False)
    # The last row ends at the limit or before it, or else beyond it.
    largest = (limit - block + 1) // (rows - 1)
    beyond = largest + d.pick(1, 2, block, largest // 8)
    pitch = d.edit("large stride", largest - d.pick(0, 0, 1000), beyond) if fits else beyond
    d.buffer("out", pitch * (rows - 1) + block)
    d.buffer("in", block * rows)
    d.scalar("pitch", pitch, "unsigned" if narrow == "unsigned" else "int")
    axis = d.pick("x", "y")
    index = narrow if fits else d.edit("narrowed index", wide, narrow)
    cast = "" if fits or wide == "int" else d.edit("narrowed index", f"({wide})", "")
    value = f"in[row * {block} + t];"
    d.add(f"int row = blockIdx.{axis};\nint t = threadIdx.x;")
    d.add(d.pick(f"{index} i = {cast}row * pitch + t;\nout[i] = {value}",
                 f"{index} start = {cast}row * pitch;\nfloat *to = out + start;\nto[t] = {value}",
                 f"{index} i = t;\nfor (int k = 0; k < row; k++) i += pitch;\nout[i] = {value}"))
    d.launch(rows if axis == "x" else f"dim3(1, {rows})", block)


def large_steps(d):
    """A grid-stride loop whose last step may pass the limit although no index does."""
    narrow, limit, wide = _types(d)
    block, blocks, trips = d.pick(4, 8), d.between(1, 2), d.between(2, 5)
    gap = (limit // (block * blocks * trips) - d.between(1, 9)) // 2 * 2
    step, fits = gap * block * blocks, d.pick(True, False)
    n = d.edit("large stride", limit - step, limit, limit - step // 2) if fits else limit - 1
    index = narrow if fits else d.edit("narrowed index", wide, narrow)
    d.buffer("out", n)
    d.scalar("n", n, "unsigned" if narrow == "unsigned" else "int")
    d.scalar("gap", gap, "int")
    stride = d.pick("gridDim.x * blockDim.x * gap", step)
    d.add(f"for ({index} i = ({THREAD}) * gap; i < n; i += {stride}) out[i] = 1.0f;")
    d.launch(blocks, block)


def large_guard(d):
    """Threads far beyond the end, which the guard stops unless their index wraps."""
    narrow, limit, wide = _types(d)
    block, blocks = d.pick(8, 16), d.between(2, 4)
    gap = limit // (block * blocks - d.between(2, 6))
    n = limit // d.pick(1, 2, 3)
    d.buffer("out", n)
    d.scalar("n", n, wide)
    d.scalar("gap", gap, "unsigned" if narrow == "unsigned" else "int")
    index, cast = d.edit("narrowed index", wide, narrow), d.edit("narrowed index", f"({wide})", "")
    d.add(f"int t = {THREAD};\n{index} i = {cast}t * gap;")
    d.add(d.pick(f"{d.guard('i', 'n')}out[i] = 1.0f;",
                 f"if (t < {d.edit('dropped guard', n // gap, block * blocks)}) out[i] = 1.0f;"))
    d.launch(blocks, block)


def hashes(d):
    bits, block, blocks = d.between(4, 9), d.pick(16, 32), d.between(1, 4)
    slots = 1 << bits
    d.buffer("out", block * blocks)
    d.scalar("salt", f"{d.between(0, 2**32 - 1)}u", "unsigned")
    table = d.pick("in", "constant")
    if table == "in":
        d.buffer("in", slots)
    else:
        table = d.constant("table", slots)
    d.scalar("slots", d.edit("ragged size", slots, slots + 1), "unsigned")
    factor = d.pick("0x9e3779b1u", "0x85ebca6bu", "0x01000193u")
    d.add(f"unsigned i = {THREAD};")
    d.add(d.pick(f"unsigned h = (i + salt) * {factor};",
                 f"unsigned h = (i ^ salt) * {factor};\nh ^= h >> 15;",
                 f"unsigned h = i + salt;\nh ^= h << 13;\nh ^= h >> 17;\nh *= {factor};",
                 f"unsigned h = salt;\nfor (int k = 0; k < 3; k++) h = (h ^ i) * {factor};"))
    match d.pick("mask", "modulo", "shift"):
        case "mask":
            slot = f"h & {d.edit('mask', d.pick(slots - 1, '(slots - 1)'), slots, 2 * slots - 1)}"
        case "modulo":
            slot = d.edit("mask", f"h % {d.pick('slots', slots - 3)}", f"(int)h % {slots}")
        case "shift":
            slot = f"h >> {d.edit('mask', 32 - bits, 31 - bits)}"
    d.add(f"out[i] = {table}[{slot}];")
    d.launch(blocks, block)


def ring(d):
    """A counter that passes zero or 2^32 on its way round shared memory."""
    block = d.pick(16, 32, 64)
    d.buffer("out", block)
    d.buffer("in", block)
    d.scalar("head", f"{d.pick(2**32 - d.between(1, block), d.between(0, 9))}u", "unsigned")
    dynamic = d.shared("tile", block)
    reduce = d.pick(f"& {block - 1}", f"% {block}", "% blockDim.x", "& (blockDim.x - 1)")
    reduce = d.edit("mask", reduce, f"& {block}", f"% {block + 1}", f"& {2 * block - 1}")
    place = d.pick("head + t", "t - head", "t - 1", "head + 3 * t")
    d.add(f"""{d.edit('narrowed index', 'unsigned', 'int')} t = threadIdx.x;
              {d.initialisation('tile[t] = in[t];', f't < {block - 1}')}
              __syncthreads();
              out[t] = tile[({place}) {reduce}];""")
    d.launch(1, block, dynamic)


def range_test(d):
    """An unsigned value that is negative, and is then rejected or comes back."""
    block, blocks = d.pick(16, 32), d.between(1, 3)
    first, n = d.between(1, 12), d.between(2, block * blocks)
    d.buffer("out", n)
    d.scalar("first", first, d.pick("int", "unsigned"))
    d.scalar("n", n, d.pick("int", "unsigned"))
    d.add(f"unsigned i = {THREAD};")
    match d.pick("range", "comes back", "countdown"):
        case "range":
            index = d.edit("signedness", d.pick("unsigned", "size_t"), "int", "long")
            d.add(f"""{index} j = (int)i - (int)first;
                      if ({d.within('j', 'n')}) out[{d.shifted('j')}] = 1.0f;""")
        case "comes back":
            d.add(f"""{d.edit('signedness', d.pick('unsigned', 'int'), 'size_t')} j = i - first;
                      {d.guard('i', 'n')}out[{d.shifted('j + first')}] = 1.0f;""")
        case "countdown":
            d.add(f"""for (unsigned j = n - 1 - i; {d.within('j', 'n')}; j -= {block * blocks}) {{
                      out[{d.shifted('j')}] = 1.0f;
                      }}""")
    d.launch(blocks, block)


FAMILIES = [large_rows, large_steps, large_guard, hashes, ring, range_test]
