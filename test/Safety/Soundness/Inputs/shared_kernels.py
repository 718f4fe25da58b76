"""Kernels that go through shared memory. Each is safe and free of races until it is edited.

Dynamic arrays of one name have one type and alignment, since they meet in one file.
"""

from draft import ceil_div
from global_kernels import THREAD


def halo(d):
    block, radius, blocks = d.pick(16, 32, 64), d.between(1, 3), d.between(1, 3)
    n = block * blocks - d.pick(0, d.between(1, block - 1))
    d.buffer("out", n)
    d.buffer("in", n)
    d.scalar("n", n, "int")
    width = block + 2 * radius
    dynamic = d.shared("tile", width)
    d.add(f"int t = threadIdx.x;\nint i = {THREAD};")
    if d.pick(True, False):
        inside = d.pick(f"j >= 0 && {d.below('j', 'n')}", d.within("(unsigned)j", "n"))
        filled = d.edit("initialisation", width, width - 1, block)
        d.add(f"""for (int k = t; {d.below('k', filled)}; k += blockDim.x) {{
                  int j = blockIdx.x * {block} + k - {radius};
                  if ({inside}) tile[k] = in[j];
                  {d.edit('initialisation', 'else tile[k] = 0.0f;', '')}
                  }}""")
    else:
        centre = d.edit("initialisation", f"tile[t + {radius}] = i < n ? in[i] : 0.0f;",
                        f"if (i < n) tile[t + {radius}] = in[i];")
        left = f"tile[t] = i >= {d.edit('off by one', radius, radius - 1)} && i - {radius} < n" \
               f" ? in[i - {radius}] : 0.0f;"
        right = f"tile[t + {block + radius}] = {d.below(f'i + {block}', 'n')}" \
                f" ? in[i + {block}] : 0.0f;"
        d.add(f"""{centre}
                  if (t < {radius}) {{
                  {d.initialisation(left, 'blockIdx.x > 0')}
                  {d.initialisation(right, f'i + {block} < n')}
                  }}""")
    d.add("__syncthreads();")
    if d.pick(True, False):
        d.add(f"float sum = tile[{d.shifted('t')}] + tile[{d.shifted(f't + {2 * radius}')}];")
    else:
        d.add(f"""float sum = 0.0f;
                  for (int k = 0; {d.below('k', 2 * radius + 1)}; k++) sum += tile[t + k];""")
    d.add(f"{d.guard('i', 'n')}out[i] = sum;")
    d.launch(d.blocks("n", n, block), block, dynamic)


def reduction(d):
    block, blocks = d.pick(16, 32, 64), d.between(1, 3)
    n = block * blocks - d.pick(0, d.between(1, block - 1))
    d.buffer("out", blocks)
    d.buffer("in", n)
    d.scalar("n", n)
    dynamic = d.shared("partial", block)
    index, size = d.pick("int", "unsigned"), d.pick("blockDim.x", block)
    d.add(f"{index} t = threadIdx.x;\n{d.index_type()} i = {THREAD};")
    if d.pick(True, False):
        d.add(d.edit("initialisation", f"partial[t] = {d.below('i', 'n')} ? in[i] : 0.0f;",
                     "if (i < n) partial[t] = in[i];"))
    else:
        d.add(f"""{d.initialisation('partial[t] = 0.0f;', d.pick('i < n', 't > 0'))}
                  for (int k = i; {d.below('k', 'n')}; k += {n // 2 + 1}) partial[t] += in[k];""")
    d.add("__syncthreads();")
    match d.pick("halving", "doubling", "serial"):
        case "halving":
            first = d.edit("shifted index", f"{size} / 2", size)
            d.add(f"""for ({index} s = {first}; s > 0; s {d.pick('>>= 1', '/= 2')}) {{
                      if (t < s) partial[t] += partial[t + s];
                      __syncthreads();
                      }}""")
        case "doubling":
            d.add(f"""for ({index} s = 1; {d.below('s', size)}; s *= 2) {{
                      if (t % (2 * s) == 0) partial[t] += partial[t + s];
                      __syncthreads();
                      }}""")
        case "serial":
            d.add(f"""if (t == 0) {{
                      for ({index} s = 1; {d.below('s', size)}; s++) partial[0] += partial[s];
                      }}""")
    d.add(f"if (t == 0) out[{d.shifted('blockIdx.x')}] = partial[0];")
    d.launch(blocks, d.edit("ragged size", block, block - 1, block - 4, block * 2), dynamic)


def transpose(d):
    side, width, height = d.pick(4, 8), d.between(3, 16), d.between(3, 16)
    d.buffer("out", width * height)
    d.buffer("in", width * height)
    d.scalar("width", width)
    d.scalar("height", height)
    index = d.index_type()
    loaded = f"{d.below('x', 'width')} && {d.below('y', 'height')}"
    loaded = d.edit("initialisation", loaded, "x + 1 < width && y < height")
    read = d.edit("shifted index", "[threadIdx.x][threadIdx.y]", "[threadIdx.y][threadIdx.x]",
                  "[threadIdx.x][threadIdx.y + 1]", "[threadIdx.x + 1][threadIdx.y]")
    d.add(f"""__shared__ float square[{d.size(side)}][{side + d.pick(0, 1)}];
              {index} x = blockIdx.x * {side} + threadIdx.x;
              {index} y = blockIdx.y * {side} + threadIdx.y;
              if ({loaded}) square[threadIdx.y][threadIdx.x] = in[y * width + x];
              __syncthreads();
              x = blockIdx.y * {side} + threadIdx.x;
              y = blockIdx.x * {side} + threadIdx.y;
              float v = square{read};
              if ({d.below('x', 'height')} && {d.below('y', 'width')}) out[y * height + x] = v;""")
    d.launch(f"dim3({d.blocks('width', width, side)}, {d.blocks('height', height, side)})",
             f"dim3({side}, {side})")


def tile_loop(d):
    block, blocks, index = d.pick(8, 16), d.between(1, 2), d.index_type()
    n = d.pick(d.between(2, block), d.between(block, 3 * block), 2 * block)
    d.buffer("out", block * blocks)
    d.buffer("in", n)
    d.scalar("n", n, "int")
    dynamic = d.shared("tile", block)
    load = f"if ({d.below('base + threadIdx.x', 'n')}) tile[threadIdx.x] = in[base + threadIdx.x];"
    if d.pick(True, False):
        load += "\n" + d.edit("initialisation", "else tile[threadIdx.x] = 0.0f;", "")
        more = d.below("k", block)
    else:
        more = d.pick(f"k < {block} && base + k < n", f"k < min({block}, n - (int)base)")
        more = d.edit("ragged size", more, f"k < {block}", f"k < {block} && base + k <= n")
    d.add(f"""float sum;
              {d.initialisation('sum = 0.0f;', 'threadIdx.x < n')}
              for ({index} base = 0; {d.below('base', 'n')}; base += {block}) {{
              {load}
              __syncthreads();
              for (int k = 0; {more}; k++) sum += tile[{d.shifted('k')}];
              __syncthreads();
              }}
              out[{THREAD}] = sum;""")
    d.launch(blocks, block, dynamic)


def staged_vectors(d):
    lanes, block, blocks = d.pick(2, 4), d.pick(8, 16, 32), d.between(1, 2)
    for name in ("out", "in"):
        d.buffer(name, lanes * block * blocks, lanes)
    vector, pitch = f"float{lanes}", lanes * d.pick(1, 2)
    pitch = d.edit("odd pitch", pitch, pitch + 1, pitch + 2)
    dynamic = d.shared("stage", pitch * (block - 1) + lanes, "__align__(16) ")
    d.add(f"{d.index_type()} t = threadIdx.x;\n{d.index_type()} i = {THREAD};")
    if d.pick(True, False):
        store = f"*({vector} *)&stage[t * {pitch}] = ((const {vector} *)in)[i];"
        d.add(d.initialisation(store, "t > 0"))
    else:
        d.add(f"""for (int k = 0; k < {d.edit('initialisation', lanes, lanes - 1)}; k++) {{
                  stage[t * {pitch} + k] = in[i * {lanes} + k];
                  }}""")
    source = d.pick(f"({block - 1} - t)", "(t ^ 1)", f"((t + 1) % {block})") + f" * {pitch}"
    source = d.edit("odd offset", source, f"{source} + 1", f"{source} + 2")
    use = d.pick(f"(({vector} *)out)[i] = v;", "out[i] = v.x;", "out[i] = v.x + v.y;")
    d.add(f"__syncthreads();\n{vector} v = *({vector} *)(stage + {source});\n{use}")
    d.launch(blocks, block, dynamic)


def packed(d):
    """Indices and vectors, one after the other in dynamic shared memory."""
    lanes, block = d.pick(2, 4), d.pick(16, 32)
    n, vector = d.between(3, block), f"float{lanes}"
    padded = ceil_div(n, lanes) * lanes
    d.buffer("out", n * lanes, lanes)
    d.buffer("in", n * lanes, lanes)
    d.scalar("n", n, "int")
    offset = d.pick(f"(n + {lanes - 1}) / {lanes} * {4 * lanes}", 4 * padded)
    order = f"order[t] = {d.shifted(d.pick('n - 1 - t', '(t + 2) % n', 't / 2'))};"
    d.add(f"""extern __shared__ __align__(16) char bytes[];
              int *order = (int *)bytes;
              {vector} *items = ({vector} *)(bytes + {d.edit('odd offset', offset, 'n * 4')});
              int t = threadIdx.x;
              if (t < n) {{
              {d.initialisation(order, 't > 0')}
              {d.initialisation(f'items[t] = ((const {vector} *)in)[t];', 't < n - 1')}
              }}
              __syncthreads();
              {d.guard('t', 'n')}(({vector} *)out)[t] = items[order[t]];""")
    d.launch(d.between(1, 2), block, f"{d.size(padded + n * lanes)} * sizeof(float)")


FAMILIES = [halo, reduction, transpose, tile_loop, staged_vectors, packed]
