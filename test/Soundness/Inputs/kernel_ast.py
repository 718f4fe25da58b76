"""The little language of the generated kernels. Every expression is a C int."""

from dataclasses import dataclass, field

ELEMENT_BYTES = {"char": 1, "short": 2, "int": 4, "int2": 8, "int4": 16, "mbarrier": 8}
GLOBAL_BYTES = {"in": 1 << 18, "out": 1 << 18}
WARP = 32
FULL_MASK = 0xFFFFFFFF


class Rejected(Exception):
    """The kernel breaks a rule of the generator, or has no indisputable verdict."""


def _operator(symbol):
    return (lambda a, b: Op(symbol, (a, b))), (lambda a, b: Op(symbol, (b, a)))


class Expr:
    """Python's operators build the C ones; `//` is C's `/`. Literals are Python ints."""

    __add__, __radd__ = _operator("+")
    __sub__, __rsub__ = _operator("-")
    __mul__, __rmul__ = _operator("*")
    __floordiv__, __rfloordiv__ = _operator("/")
    __mod__, __rmod__ = _operator("%")
    __xor__, __rxor__ = _operator("^")
    __and__, __rand__ = _operator("&")
    __lshift__, __rlshift__ = _operator("<<")
    __rshift__, __rrshift__ = _operator(">>")
    __lt__ = _operator("<")[0]
    __le__ = _operator("<=")[0]
    __gt__ = _operator(">")[0]
    __ge__ = _operator(">=")[0]


@dataclass(frozen=True)
class Var(Expr):
    name: str


@dataclass(frozen=True)
class Op(Expr):
    symbol: str
    args: tuple


def op(symbol, *args):
    """For what Python cannot overload: ==, !=, &&, ||, ?:, min and max."""
    return Op(symbol, args)


def eq(a, b):
    return op("==", a, b)


@dataclass(frozen=True)
class Ref:
    """Element `index` of an array viewed as `view`s."""

    array: str
    index: object
    view: str = "int"


@dataclass
class Let:
    name: str
    value: object


@dataclass
class Set:
    name: str
    value: object


@dataclass
class If:
    condition: object
    body: list
    otherwise: list = field(default_factory=list)


@dataclass
class For:
    """for (int name = start; condition; name = step)"""

    name: str
    start: object
    condition: object
    step: object
    body: list


@dataclass
class Jump:
    keyword: str


@dataclass
class Call:
    """A memory access or a synchronisation; cuda_source.CALLS lists them."""

    name: str
    args: list


def call(name, *args):
    return Call(name, list(args))


def load(ref):
    return call("load", ref)


def store(ref):
    return call("store", ref)


def sync():
    return call("syncthreads")


def count_up(variable, bound, body, start=0, step=1):
    return For(variable.name, start, variable < bound, variable + step, body)


def advance(stage, stages, *on_wrap):
    """if (++stage == stages) stage = 0;"""
    return [Set(stage.name, stage + 1), If(eq(stage, stages), [Set(stage.name, 0), *on_wrap])]


# Thread, block and global ids are linear over all dimensions.
TX, TY, TZ, BX, BY = map(Var, ("tx", "ty", "tz", "bx", "by"))
TID, BID, GID, LANE, WARP_ID = map(Var, ("tid", "bid", "gid", "lane", "warp"))
THREADS, BLOCKS, N = map(Var, ("threads", "blocks", "n"))
PREDEFINED = (TX, TY, TZ, BX, BY, TID, BID, GID, LANE, WARP_ID, THREADS, BLOCKS, N)


@dataclass
class Kernel:
    """Launched with every n in 0..limit. `shared` maps a name to (element type, length)."""

    grid: tuple
    block: tuple
    limit: int
    shared: dict
    body: list
    notes: list = field(default_factory=list)

    def bytes_of(self, array):
        if array in GLOBAL_BYTES:
            return GLOBAL_BYTES[array]
        element, length = self.shared[array]
        return ELEMENT_BYTES[element] * length


def children(statement):
    if isinstance(statement, If):
        return [statement.body, statement.otherwise]
    return [statement.body] if isinstance(statement, For) else []


def positions(body):
    """Every (statement list, index) under `body`, in source order."""
    for index, statement in enumerate(body):
        yield body, index
        for child in children(statement):
            yield from positions(child)


def calls(kernel):
    """A call's place in this list is its site number."""
    return [body[i] for body, i in positions(kernel.body) if isinstance(body[i], Call)]
