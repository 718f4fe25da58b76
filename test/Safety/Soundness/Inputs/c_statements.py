"""Translates a generated program into Python, so that the oracle runs the verifier's very input.

The kernel becomes a generator that yields at each barrier, and the host code the function `host`.
"""

from math import prod

from c_expressions import BUILT_INS, SIZES, ExpressionParser, Pointer, Value, combine, convert

SPACES = {"__shared__": "shared", "__constant__": "constant"}


def _indented(lines):
    return ["  " + line for line in lines or ["pass"]]


class _Translator(ExpressionParser):
    def __init__(self, source):
        super().__init__(source)
        self.parameters = []

    def program(self):
        lines = []
        while self.peek():
            lines += self._declaration() if self.peek() in SPACES else self._function()
        return "\n".join(lines)

    def _function(self):
        is_kernel = self.accept("__global__")
        self.expect("void")
        self.take()
        self.expect("(")
        names = [*BUILT_INS]
        while not self.accept(")"):
            self.parameters.append(self.type_name())
            names.append(self.take())
            self.types[names[-1]] = self.parameters[-1]
            self.accept(",")
        if not is_kernel:
            return ["def host():", *_indented(self._statement())]
        return [f"def kernel({', '.join('v_' + name for name in names)}):",
                *_indented([*self._statement(), "return", "yield"])]

    def _declaration(self):
        space = SPACES[self.take()] if self.peek() in SPACES else "local"
        alignment = 0
        if self.accept("__align__"):
            self.expect("(")
            alignment = int(self.arguments(")")[0].code)
        declared, name, extents = self.type_name(), self.take(), []
        while self.accept("["):
            extents.append(sum(int(each.code) for each in self.arguments("]")))
        if extents:
            size = SIZES[declared]
            code = f"array({name!r}, {space!r}, {prod(extents) * size}, {alignment or size})"
            declared = Pointer(declared, *extents[1:])
        else:
            code = convert(self.expression(), declared) if self.accept("=") else "UNWRITTEN"
        self.expect(";")
        self.types[name] = declared
        return [f"v_{name} = {code}"]

    def _assignment(self):
        target, symbol = self.expression(), self.take()
        value = Value("1", "int") if symbol in ("++", "--") else self.expression()
        if symbol != "=":
            value = combine(symbol[:-1], target, value)
        code = convert(value, target.type)
        if target.address:
            return f"store({target.address}, {SIZES[target.type]}, {code})"
        return f"{target.code} = {code}"

    def _if(self):
        self.expect("(")
        lines = [f"if holds({self.arguments(')')[0].code}):", *_indented(self._statement())]
        return lines + ["else:", *_indented(self._statement())] if self.accept("else") else lines

    def _for(self):
        self.expect("(")
        start, condition, step = self._declaration(), self.arguments(";")[0], self._assignment()
        self.expect(")")
        return [*start, f"while holds({condition.code}):",
                *_indented(["count_trip()", *self._statement(), step])]

    def _allocation(self):
        self.expect("(", "&")
        name = self.take()
        self.expect(",")
        size = convert(self.arguments(")")[0], "size_t")
        return f"v_{name} = allocate({name!r}, {size})"

    def _launch(self):
        self.take()
        self.expect("<<<")
        shape = [each.code for each in self.arguments(">>>")]
        self.expect("(")
        arguments = map(convert, self.arguments(")"), self.parameters)
        return f"launch(kernel, [{', '.join(arguments)}], {', '.join(shape)})"

    def _statement(self):
        if self.accept("{"):
            lines = []
            while not self.accept("}"):
                lines += self._statement()
            return lines
        if self.accept("if"):
            return self._if()
        if self.accept("for"):
            return self._for()
        if self.peek() in (*SIZES, *SPACES, "__align__"):
            return self._declaration()
        if self.accept("return"):
            line = "return"
        elif self.accept("__syncthreads"):
            self.expect("(", ")")
            line = "yield"
        elif self.accept("cudaMalloc"):
            line = self._allocation()
        else:
            line = self._launch() if self.tokens[-2] == "<<<" else self._assignment()
        self.expect(";")
        return [line]


def translate(source):
    return _Translator(source).program()
