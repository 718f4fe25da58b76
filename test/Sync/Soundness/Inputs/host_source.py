"""Prints the host function that launches a kernel."""

import re

from cuda_source import declaration, expression, kernel_source, signature
from kernel_ast import BUFFER_BYTES, BUFFERS, DYNAMIC_ARRAYS, DYNAMIC_BYTES, Cast, Var

# How the host spells the pointer to a buffer, by where it keeps it.
HOLDERS = {"parameters": "{buffer}", "locals": "{buffer}", "fields": "held->{buffer}",
           "globals": "{kernel}_{buffer}", "array": "held[{index}]"}
BUFFER_NAME = re.compile(rf"\b({'|'.join(BUFFERS)})\b")


def _extent(sizes):
    return f"dim3({', '.join(map(expression, sizes))})"


class _Printer:
    def __init__(self, kernel, name, shared_bytes):
        self.kernel, self.host, self.name = kernel, kernel.host, name
        self.shared_bytes = shared_bytes
        self.globals, self.parameters, self.lines, self.loops = [], [], [], []

    def add_variable(self, variable):
        name, values = variable.name, variable.values
        if variable.source in ("range", "at least", "any"):
            self.parameters.append(declaration(variable.type, name))
        match variable.source:
            case "range":
                self.lines.append(f"if ({name} < {values[0]} || {name} > {values[-1]}) return;")
            case "at least":
                self.lines.append(f"if ({name} < {values[0]}) return;")
            case "sweep":
                self.loops.append(f"for (int {name} = {values[0]}; {name} <= {values[-1]}; "
                                  f"{name} += {values.step})")
            case "table":
                self.lines.append(f"const int {name}s[] = {{{', '.join(map(str, values))}}};")
                self.loops.append(f"for (int {name} : {name}s)")
            case "global":
                self.globals.append(f"static int {self.name}_{name} = {values[0]};")
                self.lines.append(f"int {name} = {self.name}_{name};")
            case "device":
                self.lines += [f"int {name};", f"cudaDeviceGetAttribute(&{name}, "
                                               "cudaDevAttrMaxThreadsPerBlock, 0);"]

    def spelling(self, buffer):
        if buffer == "rows":
            return buffer
        return HOLDERS[self.host.holder].format(buffer=buffer, kernel=self.name,
                                                index=BUFFERS.index(buffer))

    def add_buffers(self, buffers):
        pointers = ["*" + buffer for buffer in buffers if buffer != "rows"]
        match self.host.holder:
            case "parameters":
                self.parameters += ["int " + pointer for pointer in pointers]
                return
            case "locals":
                self.lines.append(f"int {', '.join(pointers)};")
            case "fields":
                self.globals.append(f"struct {self.name}_held {{ int {', '.join(pointers)}; }};")
                self.lines.append(f"auto *held = new {self.name}_held;")
            case "globals":
                names = [f"*{self.name}_{pointer[1:]}" for pointer in pointers]
                self.globals.append(f"static int {', '.join(names)};")
            case "array":
                self.lines.append(f"int *held[{len(BUFFERS)}];")
        if "rows" in buffers:
            self.lines.append("int **rows;")
        self.lines += [f"cudaMalloc(&{self.spelling(each)}, {BUFFER_BYTES});" for each in buffers]

    def launch(self, launch):
        kernel, name = self.kernel, self.name
        values = {}
        for each, type_name in kernel.parameters.items():
            value = launch.arguments.get(each, Var(each))
            if isinstance(value, int) and type_name != "int":
                value = Cast(type_name, value)
            values[each] = expression(value)
        values["p"] = f"{name}_params{{{', '.join(values[each] for each in kernel.packed)}}}"
        types = signature(kernel, name)
        shape = f"{_extent(launch.grid)}, {_extent(launch.block)}"
        if launch.clears_flags and "flags" in kernel.parameters:
            yield f"cudaMemset(flags, 0, {BUFFER_BYTES});"
        if launch.syntax == "function":
            yield "{"
            yield from (f"  {declaration(type_name, 'the_' + each)} = {values[each]};"
                        for each, type_name in types.items())
            yield f"  void *arguments[] = {{{', '.join('&the_' + each for each in types)}}};"
            yield f"  cudaLaunchKernel((void *){name}, {shape}, arguments, {self.shared_bytes}, 0);"
            yield "}"
            return
        if launch.syntax == "pointer":
            self.globals.append(f"static auto *{name}_pointer = {name};")
            name += "_pointer"
        shape += f", {self.shared_bytes}" if self.shared_bytes else ""
        yield f"{name}<<<{shape}>>>({', '.join(values[each] for each in types)});"

    def source(self):
        for variable in self.host.variables:
            self.add_variable(variable)
        body = [line for launch in self.host.launches for line in self.launch(launch)]
        for loop in self.loops:
            body = [loop + " {", *("  " + line for line in body), "}"]
        if self.host.rows:
            body = [f"int *table[] = {{{', '.join(map(expression, self.host.rows))}}};",
                    "cudaMemcpy(rows, table, sizeof table, cudaMemcpyHostToDevice);", *body]
        self.add_buffers(list(dict.fromkeys(BUFFER_NAME.findall("\n".join(body)))))
        body = [BUFFER_NAME.sub(lambda found: self.spelling(found[0]), line) for line in body]
        return "\n".join([*dict.fromkeys(self.globals),
                          f"void launch_{self.name}({', '.join(self.parameters)}) {{",
                          *("  " + line for line in self.lines + body), "}", ""])


def program_source(kernel, name):
    """The kernel and its host function."""
    device = kernel_source(kernel, name)
    is_dynamic = any(f" int {array}[];" in device for array in DYNAMIC_ARRAYS)
    return device + _Printer(kernel, name, DYNAMIC_BYTES if is_dynamic else 0).source()
