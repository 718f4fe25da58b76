"""Host code for a mixed kernel: its block sizes, grids, arguments and launches."""

from kernel_ast import N, Host, HostVariable, Launch, Var, op

SIZE = Var("size")


def _varying_block(builder):
    """The host's variable, and the block's width in terms of it."""
    count, pick = builder.count, builder.pick
    source, = builder.rng.choices(("sweep", "table", "at least", "global", "any", "device"),
                                  (6, 4, 5, 2, 2, 1))
    if source == "at least":
        most = 1024 if builder.chance(0.15) else pick(count, 2 * count, 96)
        values = range(pick(1, count, count), most + 1)
        return HostVariable("size", source, values), op("min", SIZE, most)
    values = {"sweep": pick(range(count, count + 33, 32), range(16, count + 1, 16),
                            range(count, count + 53, 4)),
              "table": pick((count, 2 * count), (16, count), (count, count + 8, 96)),
              "global": (pick(count, 48, 2 * count),), "any": (24, 32, 64, 128), "device": (1024,)}
    return HostVariable("size", source, values[source]), SIZE


def _grid(builder):
    x, y, _ = builder.grid
    if builder.has("2-D grid"):
        y = builder.pick(2, N // 2 + 1, N // 2 + 1, N // 4 + 1)
    elif builder.has("symbolic grid"):
        x = builder.pick(N + 1, N // 2 + x)
    return x, y, 1


def _table(builder):
    row0, row1 = Var("row0"), Var("row1")
    if builder.has("argument in a table"):
        return builder.pick((Var("out"), row1), (row0, Var("out")))
    if builder.has("repeats in a table"):
        return row0, builder.pick(row0, row0 + 1)
    return row0, row1


def mixed_host(builder):
    pick, rng = builder.pick, builder.rng
    variables = [HostVariable("n", "range", range(builder.limit + 1)), *builder.host_variables]
    block = builder.block
    if builder.has("varying block"):
        size, width = _varying_block(builder)
        variables.append(size)
        block = (width, 1, 1)

    def launch(grid, **options):
        choices = {"n": (N, N, 2, 3), **builder.arguments}
        arguments = {name: rng.choice(values) for name, values in choices.items()}
        return Launch(grid, block, arguments, **options)

    grid = _grid(builder)
    launches = [launch(grid, syntax=pick(*["chevrons"] * 9, "function"))]
    if builder.has("several launches", "launch by pointer"):
        syntax = "pointer" if builder.has("launch by pointer") else "chevrons"
        launches.append(launch(pick(grid, grid, (builder.grid[0] + 1, *grid[1:])),
                               clears_flags=builder.chance(0.5), syntax=syntax))
    has_table = "rows" in builder.parameters
    # Flags that the caller owns might be set by another stream.
    holders = ["locals"] if has_table or "flags" in builder.parameters else ["locals", "parameters"]
    if builder.has("aliased arguments"):
        holders += ["fields", "globals", "array"]
    return Host(variables, launches, rng.choice(holders), _table(builder) if has_table else ())
