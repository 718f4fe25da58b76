"""Kernels that index global, constant and local memory. Each is safe until it is edited."""

from draft import ceil_div

THREAD = "blockIdx.x * blockDim.x + threadIdx.x"


def elementwise(d):
    block, blocks = d.pick(16, 32, 48, 64), d.between(1, 4)
    n = block * blocks - d.pick(0, d.between(1, block - 1))
    is_guarded = n % block or d.pick(True, False)
    step = d.pick(1, 1, 2, 3)
    d.buffer("out", n)
    d.buffer("in", (n - 1) * step + 1)
    d.scalar("n", n)
    index = d.pick("i", "n - 1 - i", "i / 2", "(i + 7) % n")
    index = index if step == 1 else f"({index}) * {step}"
    store = f"out[{d.shifted('i')}] = in[{d.shifted(index)}];"
    d.add(f"{d.index_type()} i = {THREAD};")
    if is_guarded and d.pick(True, False):
        d.add(d.edit("off by one", "if (i >= n) return;", "if (i > n) return;"))
    elif is_guarded:
        store = d.guard("i", "n") + store
    d.add(store)
    d.launch(d.edit("ragged size", d.blocks("n", n, block), f"n / {block} + 1"), block)


def grid_stride(d):
    block, n, index = d.pick(16, 32, 64), d.between(20, 400), d.index_type()
    items = d.pick(1, 1, 2, 4)
    d.buffer("out", n)
    d.buffer("in", n)
    d.scalar("n", n)
    if items == 1:
        d.add(f"""for ({index} i = {THREAD}; {d.below('i', 'n')}; i += gridDim.x * blockDim.x) {{
                  out[{d.shifted('i')}] = 2.0f * in[{d.shifted(d.pick('i', 'n - 1 - i'))}];
                  }}""")
    else:
        tile = block * items
        element = d.pick(f"k * {block} + threadIdx.x", f"threadIdx.x * {items} + k")
        d.add(f"""for ({index} base = blockIdx.x * {tile}; base < n; base += gridDim.x * {tile}) {{
                  for (int k = 0; {d.below('k', items)}; k++) {{
                  {index} i = base + {element};
                  {d.guard('i', 'n')}out[i] = in[{d.shifted('i')}];
                  }}
                  }}""")
    d.launch(d.between(1, 3), block)


def matrix(d):
    across, down = d.pick((8, 4), (16, 2), (4, 4), (8, 8))
    width, height, index = d.between(3, 20), d.between(2, 12), d.index_type()
    pitch = width + d.pick(0, 0, 3)
    d.buffer("out", width * height)
    d.buffer("in", pitch * (height - 1) + width)
    d.scalar("width", width, "int")
    d.scalar("height", height, "int")
    d.scalar("pitch", d.edit("ragged size", pitch, pitch + 1))
    target = d.pick("y * width + x", d.edit("shifted index", "x * height + y", "x * width + y"))
    last = d.edit("off by one", "height - 1", "height")
    row = d.pick("y", f"min((int)y + 1, {last})", f"{last} - y")
    d.add(f"""{index} x = {THREAD};
              {index} y = blockIdx.y * blockDim.y + threadIdx.y;
              if ({d.below('x', 'width')} && {d.below('y', 'height')}) {{
              const float *row = in + ({row}) * pitch;
              out[{target}] = row[{d.shifted('x')}];
              }}""")
    d.launch(f"dim3({d.blocks('width', width, across)}, {d.blocks('height', height, down)})",
             f"dim3({across}, {down})")


def convolution(d):
    block, n, radius = d.pick(16, 32), d.between(10, 70), d.between(1, 3)
    d.buffer("out", n)
    d.buffer("in", n)
    d.scalar("n", n, "int")
    d.scalar("radius", d.edit("ragged size", radius, radius + 1), "int")
    weights = d.constant("weights", 2 * radius + 1)
    reach = d.pick("radius", radius)
    inside = d.pick(f"{d.edit('dropped guard', 'j >= 0 && ', '')}{d.below('j', 'n')}",
                    d.within("(unsigned)j", "(unsigned)n"))
    clamped = f"max(0, min(j, {d.edit('off by one', 'n - 1', 'n')}))"
    term = f"{weights}[{d.shifted(f'k + {reach}')}]"
    update = d.pick(f"if ({inside}) sum += {term} * in[j];", f"sum += {term} * in[{clamped}];")
    d.add(f"""int i = {THREAD};
              float sum;
              {d.initialisation('sum = 0.0f;', d.pick('i < n', 'i > 0', 'i < n - 1'))}
              for (int k = -{reach}; k <= {reach}; k++) {{
              int j = i + k;
              {update}
              }}
              {d.guard('i', 'n')}out[i] = sum;""")
    d.launch(d.blocks("n", n, block), block)


def vectors(d):
    lanes, block, rows = d.pick(2, 4, 4), d.pick(8, 16, 32), d.between(1, 4)
    width = lanes * d.between(2, block) + d.pick(0, d.between(0, lanes - 1))
    pitch = lanes * (ceil_div(width, lanes) + d.pick(0, 1))
    pitch = d.edit("odd pitch", pitch, pitch + 1, pitch + 2)
    for name in ("out", "in"):
        d.buffer(name, pitch * (rows - 1) + width, lanes)
    d.scalar("width", width)
    d.scalar("pitch", pitch)
    vector, index = f"float{lanes}", d.index_type()
    start = d.edit("odd offset", "row", "row + 1", "row + 2")
    load = d.pick(f"((const {vector} *)(in + {start}))[i]",
                  f"*(const {vector} *)&in[{start} + i * {lanes}]")
    swapped = ", ".join(["v.y", "v.x"] * (lanes // 2))
    whole = d.pick(d.below("i", f"width / {lanes}"), d.below(f"i * {lanes} + {lanes - 1}", "width"))
    d.add(f"""{index} row = blockIdx.x * pitch;
              {index} i = threadIdx.x;
              if ({d.edit('ragged size', whole, f'i * {lanes} < width')}) {{
              {vector} v = {load};
              (({vector} *)(out + row))[i] = make_{vector}({swapped});
              }}""")
    if width % lanes:
        d.add(f"""{index} tail = width / {lanes} * {lanes} + i;
                  {d.guard('tail', 'width')}out[row + tail] = in[row + tail];""")
    d.launch(rows, block)


def local_array(d):
    block, items, index = d.pick(8, 16, 32), d.pick(2, 3, 4, 8), d.index_type()
    n = block * items * d.between(1, 2) - d.pick(0, d.between(1, block))
    d.buffer("out", n)
    d.buffer("in", n)
    d.scalar("n", n)
    d.scalar("count", d.edit("ragged size", items, items + 1, items - 1), "int")
    count = d.pick("count", items)
    use = d.pick("k", "k", f"{items - 1} - k", f"(k + threadIdx.x) % {items}", "sum")
    padding = "else held[k] = 0.0f;" if use != "k" else ""
    d.add(f"""float held[{d.size(items)}];
              {index} first = ({THREAD}) * {items};
              for (int k = {d.edit('initialisation', 0, 1)}; {d.below('k', count)}; k++) {{
              if ({d.below('first + k', 'n')}) held[k] = in[first + k];
              {d.edit('initialisation', padding, '')}
              }}""")
    if use == "sum":
        d.add(f"""float sum = 0.0f;
                  for (int k = 0; {d.below('k', items)}; k++) sum += held[k];
                  {d.guard('first', 'n')}out[first] = sum;""")
    else:
        d.add(f"""for (int k = 0; k < {items}; k++) {{
                  {d.guard('first + k', 'n')}out[first + k] = held[{d.shifted(use)}];
                  }}""")
    d.launch(d.blocks("n", n, block * items), block)


def local_scalar(d):
    block, n = d.pick(16, 32, 64), d.between(10, 100)
    d.buffer("out", n + d.pick(0, block))
    d.buffer("in", n)
    d.scalar("n", n, "int")
    use = d.pick("out[i] = v;", "out[i] = v * v + 1.0f;", "if (v > 0.0f) out[i] = 1.0f;",
                 "out[i] = in[v];", "out[i] = i % 2 == 0 ? v : 0.0f;")
    declared, value = ("int", "n - 1 - i") if "in[v]" in use else ("float", "in[i]")
    loaded = d.edit("initialisation", "i < n", "i < n - 1", "i < n && i > 0",
                    "i < n && i % 2 == 0")
    write = d.pick(f"if ({loaded}) v = {value};",
                   f"if ({loaded}) v = {value};\n{d.edit('initialisation', 'else v = 0;', '')}",
                   f"for (int k = i; k < {d.edit('initialisation', 'n', 'n - 1')}; k += 40) "
                   f"v = {value};")
    d.add(f"""int i = {THREAD};
              {declared} v;
              {write}
              {d.guard('i', 'n')}{{
              {use}
              }}""")
    d.launch(d.blocks("n", n, block), block)


FAMILIES = [elementwise, grid_stride, matrix, convolution, vectors, local_array, local_scalar]
