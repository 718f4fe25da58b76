"""Translates a kernel into a Python generator that yields one thread's events.

An event is (site, argument values...), with a reference standing as its address. A call that
has a value finds it in the thread's `result` when the generator resumes. Translation is many
times faster than walking the kernel's tree for each thread.
"""

from c_integers import Value, convert, limits, literal, operate, within
from kernel_ast import (BUFFERS, DYNAMIC_ARRAYS, ELEMENT_BYTES, GID, INTEGERS, POINTER, PREDEFINED,
                        WARP, Call, Cast, For, If, Jump, Let, Ref, Rejected, Set, Var, store)

MAX_VARIABLE = 1 << 14
MAX_TRIPS = 200
SINK = store(Ref("sink", GID))

# These events also carry the trip counts of the loops around them.
MEETINGS = ("syncthreads", "many_barriers", "syncwarp", "bar_sync", "bar_arrive")

# The values PTX allows, by call and argument position.
ARGUMENT_RANGES = {
    ("bar_sync", 0): (1, 15), ("bar_arrive", 0): (1, 15),
    ("bar_sync", 1): (WARP, 1024), ("bar_arrive", 1): (WARP, 1024),
    ("mbar_init", 1): (1, 1024), ("mbar_expect", 1): (16, 1 << 16), ("mbar_wait", 1): (0, 1),
    ("bulk_load", 2): (16, 1 << 16), ("bulk_store", 2): (16, 1 << 16),
    ("cp_wait", 0): (0, 7), ("bulk_wait", 0): (0, 7), ("bulk_wait_read", 0): (0, 7),
    ("many_barriers", 0): (1, MAX_VARIABLE),
}


def _reject(reason):
    raise Rejected(reason)


def _python_name(name):
    """`in` is a keyword."""
    return name + "_"


def _held(code, type_name):
    """The value of a variable or of a word of memory."""
    if type_name not in INTEGERS:
        return Value(code, POINTER)
    return Value(code, type_name, *((0, MAX_VARIABLE) if type_name == "int" else limits(type_name)))


def _stored(value, type_name):
    value = convert(value, type_name)
    return within(value, 0, MAX_VARIABLE, "variable out of range") if type_name == "int" else value


class _Translator:
    """A scope maps each name to its type."""

    def __init__(self):
        self.calls = []
        self.names_used = set()

    def value(self, node, scope):
        match node:
            case int():
                return literal(node)
            case str(name) | Var(name):
                if name not in scope:
                    raise Rejected("variable out of scope")
                self.names_used.add(name)
                return _held(_python_name(name), scope[name])
            case Cast(type_name, value):
                return convert(self.value(value, scope), type_name)
            case Call(_, args):
                code = f"((yield {self.event(node, scope, 0)}) or _me.result)"
                return _held(code, POINTER if args[0].view == POINTER else "int")
        return operate(node.symbol, [self.value(arg, scope) for arg in node.args])

    def assignment(self, name, type_name, node, scope):
        if name not in scope and not type_name:
            raise Rejected("variable out of scope")
        value = _stored(self.value(node, scope), type_name or scope[name])
        return f"{_python_name(name)} = {value.code}"

    def argument(self, node, position, scope):
        arg = node.args[position]
        if isinstance(arg, str):
            return repr(arg)
        if isinstance(arg, Ref):
            size = ELEMENT_BYTES[arg.view]
            is_bulk_data = node.name in ("bulk_load", "bulk_store") and position < 2
            base, index = self.value(arg.array, scope), self.value(arg.index, scope)
            return (f"_address({base.code}, {index.code}, {size}, "
                    f"{node.args[2] if is_bulk_data else size})")
        value = self.value(arg, scope)
        if allowed := ARGUMENT_RANGES.get((node.name, position)):
            if isinstance(arg, int) and not allowed[0] <= arg <= allowed[1]:
                raise Rejected("bad argument")
            value = within(value, *allowed, "bad argument")
        elif node.name.startswith("store") and value.type != POINTER:
            value = _stored(value, "int")
        return value.code

    def event(self, node, scope, depth):
        fields = [str(len(self.calls))]
        self.calls.append(node)
        fields += [self.argument(node, i, scope) for i in range(len(node.args))]
        if node.name in MEETINGS:
            fields += [f"_trip{level}" for level in range(depth)]
        return f"({', '.join(fields)},)"

    def block(self, body, scope, depth):
        """Indented lines for `body`, which lies inside `depth` loops."""
        scope = dict(scope)
        lines = [line for node in body for line in self.statement(node, scope, depth)]
        return [" " + line for line in lines or ["pass"]]

    def statement(self, node, scope, depth):
        match node:
            case Let(name, value, type_name):
                yield self.assignment(name, type_name, value, scope)
                scope[name] = type_name
            case Set(name, value):
                yield self.assignment(name, None, value, scope)
            case Jump("return"):
                yield from self.statement(SINK, scope, depth)
                yield from ("_me.returns = True", "return")
            case Jump(keyword):
                yield keyword
            case Call():
                yield f"yield {self.event(node, scope, depth)}"
            case If(condition, body, otherwise):
                yield f"if {self.value(condition, scope).code}:"
                yield from self.block(body, scope, depth)
                if otherwise:
                    yield "else:"
                    yield from self.block(otherwise, scope, depth)
            case For(name, start, condition, step, body, type_name):
                yield self.assignment(name, type_name, start, scope)
                inner = scope | {name: type_name}
                yield f"for _trip{depth} in range({MAX_TRIPS}):"
                yield f" if _trip{depth}: {self.assignment(name, None, step, inner)}"
                yield f" if not {self.value(condition, inner).code}: break"
                yield from self.block(body, inner, depth + 1)
                yield "else: _reject('endless loop')"


class ThreadProgram:
    """`start(thread, address, *ids, *parameters, *arrays)` gives a thread's events.

    The ids are those of PREDEFINED but `n`. `address(base, index, size, extent)` checks bounds.
    """

    def __init__(self, kernel):
        scope = {variable.name: "int" for variable in PREDEFINED if variable.name != "n"}
        scope |= kernel.parameters | dict.fromkeys([*kernel.shared, *DYNAMIC_ARRAYS], POINTER)
        translator = _Translator()
        lines = [f"def start(_me, _address, {', '.join(map(_python_name, scope))}):",
                 *translator.block([*kernel.body, SINK], scope, 0)]
        namespace = {"_reject": _reject}
        exec("\n".join(lines), namespace)
        self.start = namespace["start"]
        self.calls, self.names_used = translator.calls, translator.names_used


class HostProgram:
    """`evaluate(*variables, *buffers)` gives the table and each (grid, block, arguments)."""

    def __init__(self, kernel, names_read):
        """A parameter that is not in `names_read` is passed as 0, so that runs repeat."""
        host, translator = kernel.host, _Translator()
        scope = {variable.name: variable.type for variable in host.variables}
        scope |= dict.fromkeys(BUFFERS, POINTER)

        def codes(nodes):
            return "(" + "".join(f"{translator.value(node, scope).code}, " for node in nodes) + ")"

        launches = []
        for launch in host.launches:
            arguments = [Cast(type_name, launch.arguments.get(name, Var(name)))
                         if name in names_read else 0
                         for name, type_name in kernel.parameters.items()]
            launches.append(f"({codes(launch.grid)}, {codes(launch.block)}, {codes(arguments)})")
        self.evaluate = eval(f"lambda {', '.join(map(_python_name, scope))}: "
                             f"({codes(host.rows)}, [{', '.join(launches)}])", {"_reject": _reject})
        self.names_used = translator.names_used
