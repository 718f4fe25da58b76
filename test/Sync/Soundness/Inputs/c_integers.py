"""Translates C's integer arithmetic into Python code, with its promotions and wrap-around.

What C leaves undefined, such as signed overflow, calls `_reject`. Each value carries the range
that it can have, so most operations need neither a check nor a mask.
"""

from typing import NamedTuple

from kernel_ast import ELEMENT_BYTES, INTEGERS, POINTER, Rejected

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


class Value(NamedTuple):
    code: str
    type: str
    low: int = 0
    high: int = 0


def limits(type_name):
    bits, is_signed = INTEGERS[type_name]
    return (-1 << bits - 1, (1 << bits - 1) - 1) if is_signed else (0, (1 << bits) - 1)


def literal(number):
    """A hexadecimal literal has the first of these types that holds it."""
    for type_name in ("int", "unsigned", "long", "unsigned long"):
        low, high = limits(type_name)
        # A minus sign is no part of a literal.
        if low <= number <= high and abs(number) <= high and (low or number >= 0):
            return Value(f"({number})", type_name, number, number)
    raise Rejected("no type holds a literal")


def within(value, low, high, reason):
    """Narrows the range, with a run-time check unless it already fits."""
    if low <= value.low and value.high <= high:
        return value
    return Value(f"(_v if {low} <= (_v := {value.code}) <= {high} else _reject({reason!r}))",
                 value.type, min(max(low, value.low), high), max(min(high, value.high), low))


def convert(value, type_name):
    if type_name not in INTEGERS:
        return value
    low, high = limits(type_name)
    if low <= value.low and value.high <= high:
        return value._replace(type=type_name)
    code = f"(({value.code} - {low}) % {high - low + 1} + {low})"
    return Value(f"({value.code} != 0)" if type_name == "bool" else code, type_name, low, high)


def _common_type(*values):
    """The usual arithmetic conversions."""
    types = {value.type for value in values}
    return next((each for each in ("unsigned long", "long", "unsigned") if each in types), "int")


def _result_range(symbol, a, b):
    match symbol:
        case "+":
            return a.low + b.low, a.high + b.high
        case "-":
            return a.low - b.high, a.high - b.low
        case "*":
            corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
            return min(corners), max(corners)
        case "/" | ">>" | "&":
            return 0, a.high
        case "%":
            return 0, b.high - 1
        case "<<":
            return 0, a.high << b.high
        case "^":
            return 0, a.high + b.high
    return min(a.low, b.low), max(a.high, b.high)


def _operate_on_pointers(symbol, args):
    codes = [arg.code for arg in args]
    if symbol in ("+", "-") and args[1].type != POINTER:
        return Value(f"({codes[0]} {symbol} {codes[1]} * {ELEMENT_BYTES['int']})", POINTER)
    if symbol == "?:":
        return Value("({1} if {0} else {2})".format(*codes), POINTER)
    raise Rejected("bad operand")


def operate(symbol, args):
    if any(arg.type == POINTER for arg in args):
        return _operate_on_pointers(symbol, args)
    a, b = args[-2:]
    if symbol in ("&&", "||"):
        return Value(f"bool({a.code} {'and' if symbol == '&&' else 'or'} {b.code})", "int", 0, 1)
    if symbol in ("<<", ">>"):
        common = _common_type(a)
        b = within(b, 0, INTEGERS[common][0] - 1, "bad operand")
    else:
        common = _common_type(a, b)
        a, b = convert(a, common), convert(b, common)
    if symbol in COMPARISONS:
        return Value(f"({a.code} {symbol} {b.code})", "int", 0, 1)
    low, high = limits(common)
    # Python rounds a quotient down and C towards zero, so negative operands are left out.
    if symbol in ("/", "%", ">>", "<<", "&", "^"):
        a = within(a, 0, high, "bad operand")
        b = within(b, 1 if symbol in ("/", "%") else 0, high, "bad operand")
    if symbol == "?:":
        code = f"({a.code} if {args[0].code} else {b.code})"
    elif symbol in ("min", "max"):
        code = f"{symbol}({a.code}, {b.code})"
    else:
        code = f"({a.code} {'//' if symbol == '/' else symbol} {b.code})"
    result = Value(code, common, *_result_range(symbol, a, b))
    return within(result, low, high, "overflow") if low else convert(result, common)
