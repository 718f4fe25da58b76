"""The little language of the generated kernels, and of the host code that launches them."""

from dataclasses import dataclass, field

POINTER, VOLATILE = "int *", "volatile int"
ELEMENT_BYTES = {"char": 1, "short": 2, "int": 4, VOLATILE: 4, "long": 8, "int2": 8, "int4": 16,
                 "mbarrier": 8, POINTER: 8}
# The width of each integer type, and whether it is signed.
INTEGERS = {"bool": (1, False), "signed char": (8, True), "unsigned char": (8, False),
            "short": (16, True), "unsigned short": (16, False), "int": (32, True),
            "unsigned": (32, False), "long": (64, True), "unsigned long": (64, False)}
# The size of every global buffer. `in` is never written, and `rows` is a table of pointers.
BUFFER_BYTES = 1 << 18
BUFFERS = ("in", "sink", "out", "aux", "flags", "rows", "row0", "row1")
# These `extern __shared__` arrays are all the same memory.
DYNAMIC_ARRAYS, DYNAMIC_BYTES = ("da", "db"), 4096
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


@dataclass(frozen=True)
class Cast(Expr):
    type: str
    value: object


def op(symbol, *args):
    """For what Python cannot overload: ==, !=, &&, ||, ?:, min and max."""
    return Op(symbol, args)


def eq(a, b):
    return op("==", a, b)


@dataclass(frozen=True)
class Ref:
    """Element `index` of an array viewed as `view`s. The array is a name or a pointer."""

    array: object
    index: object
    view: str = "int"


@dataclass
class Let:
    """An `int` variable holds only small values that are not negative."""

    name: str
    value: object
    type: str = "int"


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
    """for (type name = start; condition; name = step)"""

    name: str
    start: object
    condition: object
    step: object
    body: list
    type: str = "int"


@dataclass
class Jump:
    keyword: str


@dataclass
class Call(Expr):
    """A memory access or a synchronisation; cuda_source.CALLS lists them.

    `fetch`, `peek` and `count` have a value, and so may stand in an expression.
    """

    name: str
    args: list


def call(name, *args):
    return Call(name, list(args))


def load(ref):
    return call("load", ref)


def store(ref):
    return call("store", ref)


def fetch(ref):
    """Unlike that of a `load`, this value may steer the kernel."""
    return call("fetch", ref)


def sync():
    return call("syncthreads")


def count_up(variable, bound, body, start=0, step=1):
    return For(variable.name, start, variable < bound, variable + step, body)


def only(thread, *body):
    return If(eq(TID, thread), list(body))


def advance(stage, stages, *on_wrap):
    """if (++stage == stages) stage = 0;"""
    return [Set(stage.name, stage + 1), If(eq(stage, stages), [Set(stage.name, 0), *on_wrap])]


# Thread, block and global ids are linear over all dimensions.
TX, TY, TZ, BX, BY = map(Var, ("tx", "ty", "tz", "bx", "by"))
TID, BID, GID, LANE, WARP_ID = map(Var, ("tid", "bid", "gid", "lane", "warp"))
THREADS, BLOCKS, N = map(Var, ("threads", "blocks", "n"))
PREDEFINED = (TX, TY, TZ, BX, BY, TID, BID, GID, LANE, WARP_ID, THREADS, BLOCKS, N)


@dataclass
class HostVariable:
    """A variable of the host function, which takes each of `values`.

    `source` says how:
      range      a parameter that is tested against the first and the last value
      at least   a parameter that is tested against the first; larger values act like the last
      any        a parameter that is not tested, so `values` are only samples
      sweep      the counter of a loop
      table      each element of a constant array
      global     a global that nothing changes
      device     the device's largest block
    """

    name: str
    source: str
    values: object
    type: str = "int"


@dataclass
class Launch:
    """The extents and arguments are expressions over the host's variables and buffers.

    A parameter that `arguments` lacks is given the host's variable or buffer of the same name.
    """

    grid: tuple
    block: tuple
    arguments: dict = field(default_factory=dict)
    clears_flags: bool = True
    syntax: str = "chevrons"


@dataclass
class Host:
    """Makes its launches in order, for every combination of its variables' values."""

    variables: list
    launches: list
    # Where the pointers to the buffers are kept; host_source.HOLDERS lists the choices.
    holder: str = "parameters"
    # What the host copies into `rows`.
    rows: tuple = ()


@dataclass
class Kernel:
    """`grid` and `block` are what the code is written for: its ids use only their axes.

    `shared` maps a name to (element type, length), and `parameters` a name to a type. Those in
    `packed` are passed in one struct. The default host launches it with every n in 0..limit.
    """

    grid: tuple
    block: tuple
    limit: int
    shared: dict
    body: list
    features: list = field(default_factory=list)
    parameters: dict = field(default_factory=dict)
    packed: tuple = ()
    host: Host = None
    mutation: str = ""

    def __post_init__(self):
        self.parameters = {"in": "const int *", "out": POINTER, "sink": POINTER, "n": "int",
                           **self.parameters}
        self.host = self.host or Host([HostVariable("n", "range", range(self.limit + 1))],
                                      [Launch(self.grid, self.block)])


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
