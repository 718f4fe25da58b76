"""C's arithmetic, on values that remember whether they have wrapped or were never written.

A value is an int, a Wrapped, DATA or UNWRITTEN; a vector is a tuple of them. Floats, and whatever
comes from global or constant memory, are DATA.
"""

import operator
from typing import NamedTuple

from findings import INITIALISATION, OVERFLOW, Fault, Unsure

DATA, UNWRITTEN = "data", "unwritten"
LIMITS = {"short": (-2**15, 2**15 - 1), "unsigned short": (0, 2**16 - 1),
          "int": (-2**31, 2**31 - 1), "unsigned": (0, 2**32 - 1),
          "long": (-2**63, 2**63 - 1), "size_t": (0, 2**64 - 1)}


class Wrapped(NamedTuple):
    """`held` is in the register, and `exact` would be with unbounded integers."""

    held: int
    exact: int
    wraps: frozenset = frozenset()


def _divide(a, b):
    if b == 0:
        raise Unsure("a division by zero")
    return a // b if (a < 0) == (b < 0) else -(-a // b)


OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": _divide,
              "%": lambda a, b: a - _divide(a, b) * b, "<<": operator.lshift,
              ">>": operator.rshift, "&": operator.and_, "^": operator.xor, "min": min, "max": max}
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
               "==": operator.eq, "!=": operator.ne}


def mix(a, b):
    """Any operation with an operand that is not a known integer."""
    return UNWRITTEN if a is UNWRITTEN or b is UNWRITTEN else DATA


def holds(condition):
    """A test of data holds. Generated kernels put only a store to global memory under one."""
    if condition is UNWRITTEN:
        raise Fault("an unwritten value reaches a branch", INITIALISATION)
    if type(condition) is Wrapped:
        raise Fault("a wrapped value turns a guard", OVERFLOW)
    return condition


def _lift(value):
    return value if type(value) is Wrapped else Wrapped(value, value)


def _wrap(number, type_name):
    low, high = LIMITS[type_name]
    return (number - low) % (high - low + 1) + low


class Arithmetic:
    def __init__(self, findings):
        self.doubts, self.unexplained = findings.doubts, findings.unexplained_wraps

    def _result(self, held, exact, wraps, type_name):
        held = _wrap(held, type_name)
        if held == exact:
            self.unexplained -= wraps
            return held
        # A small negative number in an unsigned type, such as `threadIdx.x - 1`, is everyday code.
        if not wraps and not (type_name in ("unsigned", "size_t") and -2**31 <= exact < 0):
            wraps = frozenset([object()])
            self.unexplained |= wraps
        return Wrapped(held, exact, wraps)

    def convert(self, value, type_name):
        low, high = LIMITS[type_name]
        if type(value) is str or type(value) is int and low <= value <= high:
            return value
        return self._result(*_lift(value), type_name)

    def operate(self, symbol, a, b, type_name):
        low, high = LIMITS[type_name]
        operation = OPERATIONS[symbol]
        if type(a) is int is type(b) and low <= (result := operation(a, b)) <= high:
            return result
        if type(a) is str or type(b) is str:
            return mix(a, b)
        a, b = _lift(a), _lift(b)
        held, wraps = operation(a.held, b.held), a.wraps | b.wraps
        if low and not low <= held <= high:
            self.doubts.add("a signed overflow that reaches no address")
        if symbol in ("&", "^") or not low and (symbol == "%" or symbol == ">>" and b.held >= 16):
            self.unexplained -= wraps
            return held
        if symbol in ("min", "max", "/", "%", ">>"):
            self.doubts.add("a wrapped value is divided or clamped")
            return held
        return self._result(held, operation(a.exact, b.exact), wraps, type_name)

    def scramble(self, a, b, type_name):
        """The multiplication in a hash."""
        if type(a) is str:
            return a
        self.unexplained -= _lift(a).wraps
        return _wrap(_lift(a).held * b, type_name)

    def compare(self, symbol, a, b, type_name):
        comparison = COMPARISONS[symbol]
        if type(a) is int is type(b):
            return comparison(a, b)
        if type(a) is str or type(b) is str:
            return mix(a, b)
        a, b = _lift(a), _lift(b)
        held, exact = comparison(a.held, b.held), comparison(a.exact, b.exact)
        if not a.wraps and not b.wraps:
            # It is a range test, unless the negative value was widened on the way.
            if any(each.held != _wrap(each.exact, type_name) for each in (a, b)):
                self.doubts.add("a negative unsigned value is widened and compared")
            return held
        self.doubts.add("a wrapped value reaches a guard and does not turn it")
        return held if held == exact else Wrapped(held, exact)
