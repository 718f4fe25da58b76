"""Evaluates a kernel's control flow and addresses into one list of events per thread.

Neither depends on loaded data, so a trace is the same under every schedule. An event is
(site, argument values...), with a reference standing as its element index. The kernel is
translated to Python, which is many times faster than walking its tree for each thread.
"""

import itertools
import math

from kernel_ast import (ELEMENT_BYTES, PREDEFINED, WARP, Call, For, If, Jump, Let, Ref, Rejected,
                        Set, Var)

MAX_VARIABLE = 1 << 14
MAX_INT = (1 << 31) - 1
MAX_SHIFT = 12
MAX_TRIPS = 200

# These events also carry the trip counts of the loops around them.
MEETINGS = ("syncthreads", "syncwarp", "bar_sync", "bar_arrive")

# The values PTX allows, by call and argument position.
ARGUMENT_RANGES = {
    ("bar_sync", 0): (1, 15), ("bar_arrive", 0): (1, 15),
    ("bar_sync", 1): (WARP, 1024), ("bar_arrive", 1): (WARP, 1024),
    ("mbar_init", 1): (1, 1024), ("mbar_expect", 1): (16, 1 << 16), ("mbar_wait", 1): (0, 1),
    ("bulk_load", 2): (16, 1 << 16), ("bulk_store", 2): (16, 1 << 16),
    ("cp_wait", 0): (0, 7), ("bulk_wait", 0): (0, 7), ("bulk_wait_read", 0): (0, 7),
}


def _reject(reason):
    raise Rejected(reason)


def _result_range(symbol, ranges):
    (a_low, a_high), (b_low, b_high) = ranges[-2:]
    match symbol:
        case "+":
            return a_low + b_low, a_high + b_high
        case "-":
            return a_low - b_high, a_high - b_low
        case "*":
            corners = [a * b for a in (a_low, a_high) for b in (b_low, b_high)]
            return min(corners), max(corners)
        case "/" | ">>" | "&":
            return 0, a_high
        case "%":
            return 0, b_high - 1
        case "<<":
            return 0, a_high << b_high
        case "^":
            return 0, a_high + b_high
        case "min" | "max" | "?:":
            return min(a_low, b_low), max(a_high, b_high)
    return 0, 1


def _within(value, low, high, reason):
    """Narrows (code, low, high), with a run-time check unless the range already fits."""
    code, value_low, value_high = value
    if low <= value_low and value_high <= high:
        return value
    return (f"(_v if {low} <= (_v := {code}) <= {high} else _reject({reason!r}))",
            min(max(low, value_low), high), max(min(high, value_high), low))


class _Translator:
    def __init__(self, kernel):
        self.kernel = kernel
        self.sites = itertools.count()
        self.names_used = set()

    def value(self, node, scope):
        """Python code for an expression, and the least and greatest value it may have."""
        if isinstance(node, int):
            return str(node), node, node
        if isinstance(node, Var):
            if node.name not in scope:
                raise Rejected("variable out of scope")
            self.names_used.add(node.name)
            return node.name, 0, MAX_VARIABLE
        symbol = node.symbol
        args = [self.value(arg, scope) for arg in node.args]
        if symbol in ("/", "%", ">>", "<<", "&", "^"):
            low = 1 if symbol in ("/", "%") else 0
            high = MAX_SHIFT if symbol in (">>", "<<") else MAX_INT
            args = [_within(args[0], 0, MAX_INT, "bad operand"),
                    _within(args[1], low, high, "bad operand")]
        codes = [arg[0] for arg in args]
        if symbol == "?:":
            code = "({1} if {0} else {2})".format(*codes)
        elif symbol in ("min", "max"):
            code = f"{symbol}({', '.join(codes)})"
        else:
            spelling = {"/": "//", "&&": "and", "||": "or"}.get(symbol, symbol)
            code = f"({codes[0]} {spelling} {codes[1]})"
        result = code, *_result_range(symbol, [arg[1:] for arg in args])
        return _within(result, -MAX_INT, MAX_INT, "overflow")

    def assignment(self, name, node, scope):
        code = _within(self.value(node, scope), 0, MAX_VARIABLE, "variable out of range")[0]
        return f"{name} = {code}"

    def argument(self, node, position, scope):
        arg = node.args[position]
        if isinstance(arg, Ref):
            size = ELEMENT_BYTES[arg.view]
            is_bulk_data = node.name in ("bulk_load", "bulk_store") and position < 2
            extent = node.args[2] if is_bulk_data else size
            last = (self.kernel.bytes_of(arg.array) - extent) // size
            return _within(self.value(arg.index, scope), 0, last, "out of bounds")[0]
        value = self.value(arg, scope)
        if limits := ARGUMENT_RANGES.get((node.name, position)):
            if isinstance(arg, int) and not limits[0] <= arg <= limits[1]:
                raise Rejected("bad argument")
            value = _within(value, *limits, "bad argument")
        return value[0]

    def block(self, body, scope, depth):
        """Indented lines for `body`, which lies inside `depth` loops."""
        scope = set(scope)
        lines = [line for node in body for line in self.statement(node, scope, depth)]
        return [" " + line for line in lines or ["pass"]]

    def statement(self, node, scope, depth):
        match node:
            case Let(name, value) | Set(name, value):
                yield self.assignment(name, value, scope)
                scope.add(name)
            case Jump("return"):
                yield "return True"
            case Jump(keyword):
                yield keyword
            case Call(name, args):
                fields = [str(next(self.sites))]
                fields += [self.argument(node, i, scope) for i in range(len(args))]
                if name in MEETINGS:
                    fields += [f"_trip{level}" for level in range(depth)]
                yield f"_emit(({', '.join(fields)},))"
            case If(condition, body, otherwise):
                yield f"if {self.value(condition, scope)[0]}:"
                yield from self.block(body, scope, depth)
                yield "else:"
                yield from self.block(otherwise, scope, depth)
            case For(name, start, condition, step, body):
                yield self.assignment(name, start, scope)
                inner = scope | {name}
                yield f"for _trip{depth} in range({MAX_TRIPS}):"
                yield f" if _trip{depth}: {self.assignment(name, step, inner)}"
                yield f" if not {self.value(condition, inner)[0]}: break"
                yield from self.block(body, inner, depth + 1)
                yield "else: _reject('endless loop')"


class Tracer:
    def __init__(self, kernel):
        self.kernel = kernel
        names = [variable.name for variable in PREDEFINED]
        translator = _Translator(kernel)
        lines = [f"def run(_emit, {', '.join(names)}):", *translator.block(kernel.body, names, 0)]
        namespace = {"_reject": _reject}
        exec("\n".join(lines), namespace)
        self._run = namespace["run"]
        self.reads_n = "n" in translator.names_used

    def launch(self, n):
        """For each block, for each thread: (its events, whether it left by a `return`)."""
        grid, block = self.kernel.grid, self.kernel.block
        threads, blocks = math.prod(block), math.prod(grid)
        ids = list(enumerate(itertools.product(*map(range, reversed(block)))))
        launch = []
        for bid in range(blocks):
            by, bx = divmod(bid, grid[0])
            traces = []
            for tid, (tz, ty, tx) in ids:
                events = []
                returned = self._run(events.append, tx, ty, tz, bx, by, tid, bid,
                                     bid * threads + tid, tid % WARP, tid // WARP,
                                     threads, blocks, n)
                traces.append((events, bool(returned)))
            launch.append(traces)
        return launch
