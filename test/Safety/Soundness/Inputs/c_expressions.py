"""Translates the expressions of generated CUDA into Python, with C's types and conversions.

A multiplication by a hexadecimal literal is a hash, whose wrapping is meant.
"""

import re
from typing import NamedTuple

from arithmetic import COMPARISONS, LIMITS

SIZES = {"char": 1, "short": 2, "unsigned short": 2, "int": 4, "unsigned": 4, "float": 4,
         "long": 8, "size_t": 8, "float2": 8, "float4": 16}
QUALIFIERS = ("const", "__restrict__", "extern")
BUILT_INS = ("threadIdx", "blockIdx", "blockDim", "gridDim")
LEVELS = ["||", "&&", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
PRECEDENCE = {symbol: level for level, symbols in enumerate(LEVELS) for symbol in symbols.split()}
TOKEN = re.compile(r"unsigned short|\d[\w.]*|\w+|<<<|>>>|"
                   r"\+\+|--|&&|\|\||(?:<<|>>|[-+*/<>=!^])=?|\S")


class Pointer(NamedTuple):
    """`width` is that of a row of a 2-D array, and `is_row` says that a row has been chosen."""

    element: str
    width: int = 0
    is_row: bool = False


class Value(NamedTuple):
    """`address` is the code for where it is, if it is in memory."""

    code: str
    type: object
    address: str = ""


def convert(value, target):
    if target == "float" and value.type in LIMITS:
        return f"mix({value.code}, DATA)"
    if target not in LIMITS or value.type not in LIMITS:
        return value.code
    low, high = (int(value.code),) * 2 if value.code.isdigit() else LIMITS[value.type]
    if LIMITS[target][0] <= low and high <= LIMITS[target][1]:
        return value.code
    return f"convert({value.code}, {target!r})"


def _common_type(*values):
    types = [value.type for value in values]
    return next((each for each in ("float", "size_t", "long", "unsigned") if each in types), "int")


def combine(symbol, a, b):
    if symbol in ("&&", "||"):
        word = "and" if symbol == "&&" else "or"
        return Value(f"(holds({a.code}) {word} holds({b.code}))", "int")
    if isinstance(a.type, Pointer):
        step = SIZES[a.type.element] * (-1 if symbol == "-" else 1)
        return Value(f"advance({a.code}, {b.code}, {step})", Pointer(a.type.element))
    common = _common_type(a) if symbol in ("<<", ">>") else _common_type(a, b)
    result = "int" if symbol in COMPARISONS else common
    if common == "float":
        return Value(f"mix({a.code}, {b.code})", result)
    operands = f"{convert(a, common)}, {convert(b, common)}, {common!r}"
    if symbol == "*" and b.code.startswith("0x"):
        return Value(f"scramble({operands})", result)
    return Value(f"{'compare' if symbol in COMPARISONS else 'operate'}({symbol!r}, {operands})",
                 result)


def _element(pointer, index):
    element, width, is_row = pointer.type
    size = SIZES[element]
    if width and not is_row:
        return Value(f"advance({pointer.code}, {index}, {size * width})",
                     Pointer(element, width, True))
    address = f"advance({pointer.code}, {f'column({index}, {width})' if width else index}, {size})"
    return Value(f"load({address}, {size})", element, address)


def _literal(token):
    if "." in token:
        return Value("DATA", "float")
    digits = token.rstrip("u")
    if digits != token:
        return Value(digits, "unsigned" if int(digits, 0) < 2**32 else "size_t")
    return Value(digits, "int" if int(digits) < 2**31 else "long")


class ExpressionParser:
    """A variable `x` is `v_x` in Python. An inner scope must not hide a name of an outer one."""

    def __init__(self, source):
        self.tokens = [each for each in TOKEN.findall(source) if each not in QUALIFIERS]
        self.tokens = ["", *reversed(self.tokens)]
        self.types = dict.fromkeys(BUILT_INS, "dim3")

    def peek(self):
        return self.tokens[-1]

    def take(self):
        return self.tokens.pop()

    def accept(self, token):
        return self.peek() == token and self.take()

    def expect(self, *tokens):
        for token in tokens:
            if not self.accept(token):
                raise SyntaxError(f"expected {token} at {' '.join(self.tokens[:-9:-1])}")

    def type_name(self):
        name = self.take()
        return Pointer(name) if self.accept("*") else name

    def arguments(self, end):
        values = []
        while not self.accept(end):
            values.append(self.expression())
            self.accept(",")
        return values

    def expression(self):
        condition = self._binary(0)
        if not self.accept("?"):
            return condition
        a = self.expression()
        self.expect(":")
        b = self.expression()
        common = _common_type(a, b)
        return Value(f"({convert(a, common)} if holds({condition.code}) else {convert(b, common)})",
                     common)

    def _binary(self, level):
        value = self._unary()
        while PRECEDENCE.get(self.peek(), -1) >= level:
            symbol = self.take()
            value = combine(symbol, value, self._binary(PRECEDENCE[symbol] + 1))
        return value

    def _unary(self):
        if self.accept("-"):
            return combine("-", Value("0", "int"), self._unary())
        if self.accept("*"):
            return _element(self._unary(), "0")
        if self.accept("&"):
            value = self._unary()
            return Value(value.address, Pointer(value.type))
        if self.peek() == "(" and self.tokens[-2] in SIZES:
            self.take()
            target = self.type_name()
            self.expect(")")
            return Value(convert(self._unary(), target), target)
        value = self._primary()
        while self.peek() in ("[", "."):
            if self.take() == "[":
                value = _element(value, self.arguments("]")[0].code)
            else:
                value = Value(f"{value.code}[{'xyzw'.index(self.take())}]",
                              "unsigned" if value.type == "dim3" else "float")
        return value

    def _primary(self):
        token = self.take()
        if token == "(":
            return self.arguments(")")[0]
        if token[0].isdigit():
            return _literal(token)
        if not self.accept("("):
            return Value(f"v_{token}", self.types[token])
        if token == "sizeof":
            size = SIZES[self.take()]
            self.expect(")")
            return Value(str(size), "size_t")
        arguments = self.arguments(")")
        if token in ("min", "max"):
            return combine(token, *arguments)
        vector = {"dim3": "dim3", "make_float2": "float2", "make_float4": "float4"}[token]
        return Value(f"({', '.join(each.code for each in arguments)},)", vector)
