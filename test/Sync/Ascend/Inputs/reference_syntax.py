"""Translates the body of a random kernel into a Python function of (this, n, m, shift).

Only the C++ that the generator writes is understood: declarations, assignments, calls, `return`,
and `if` and counting `for` with braces. The operands of `%` and `/` must not be negative.

An API call becomes a method of `this`, with its template arguments in the keyword `of`. So
`SetFlag<HardEvent::V_S>(0)` becomes `this.SetFlag(0, of=('V_S',))`.
"""
import re

STATEMENT = re.compile(r"(?:for|if) \([^{]*\) \{|\}|[^;\s][^;]*;")
LOOP = re.compile(r"for \(int32_t (\w+) = (.+); \1 < (.+); (?:\+\+\1|\1 \+= (.+))\) \{")


def template_call(match):
    name, template, arguments = match.groups()
    words = [re.sub(r"\w+::|PIPE_", "", each) for each in template.split(", ")]
    values = tuple(int(each) if each.isdigit() else each for each in words)
    return f"{name}({arguments}{', ' if arguments else ''}of={values})"


REWRITES = [(re.compile(pattern), replacement) for pattern, replacement in [
    (r"^(TPipe|TQue<.*>) (\w+)$", r"\2 = \1()"),
    (r"^MutexID (\w+)\[\d\] = \{(.*)\}", r"\1 = [\2]"),
    (r"^(auto|int32_t|MutexID) ", ""),
    (r"Mutex::", ""),
    (r"(\w+)<([\w:, ]+)>\((.*)\)$", template_call),
    (r"\b(KERNEL_TYPE_\w+)", r"'\1'"),
    (r"(?<![.\w])([A-Z]\w*\(|get_block_idx|ASCEND_IS_)", r"this.\1"),
    (r"\bTILE\b", "256"),  # As in common.h.
    (r"/", "//"),
    (r"&&", "and"),
]]


def rewrite(text):
    for pattern, replacement in REWRITES:
        text = pattern.sub(replacement, text)
    return text


def translate(body):
    # A pointer argument stands for its name.
    lines, depth = ["def kernel(this, n, m, shift, w='w', x='x', y='y', z='z', state='state'):"], 1
    for statement in STATEMENT.findall(body):
        indent = " " * depth
        if statement == "}":
            lines.append(f"{indent}pass")
        elif loop := LOOP.fullmatch(statement):
            counter, *limits = loop.groups("1")
            lines.append(f"{indent}for {counter} in range({rewrite(', '.join(limits))}):")
        elif statement.endswith("{"):
            lines.append(f"{indent}{rewrite(statement[:-2])}:")
        else:
            lines.append(indent + rewrite(statement[:-1]))
        depth += statement.endswith("{") - (statement == "}")
    names = {}
    exec("\n".join(lines), names)
    return names["kernel"]
