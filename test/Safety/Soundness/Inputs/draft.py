"""A program under construction, and the places where one small edit can be made to it."""

import random

INDEX_TYPES = ("int", "int", "int", "unsigned", "unsigned", "size_t", "long", "short")


def ceil_div(a, b):
    return -(-a // b)


def _laid_out(lines):
    depth, text = 0, ""
    for line in filter(None, (each.strip() for each in "\n".join(lines).splitlines())):
        depth -= line.startswith("}")
        text += f"{'  ' * depth}{line}\n"
        depth += line.endswith("{")
    return text


class Draft:
    """Drafts of one seed make the same choices, and differ only at the site `edited_site`."""

    def __init__(self, seed, edited_site=None):
        self.name, self.edited_site = f"k{seed}", edited_site
        self.random, self.edit_random = random.Random(seed), random.Random(f"variant {seed}")
        self.sites, self.edit_made = [], "none"
        self.constants, self.parameters, self.body = [], [], []
        self.host, self.arguments, self.shape = [], [], ""

    def pick(self, *choices):
        return self.random.choice(choices)

    def between(self, low, high):
        return self.random.randint(low, high)

    def index_type(self):
        return self.pick(*INDEX_TYPES)

    def edit(self, label, original, *variants):
        """A variant may be harmless: the oracle decides."""
        self.sites.append(label)
        if len(self.sites) - 1 != self.edited_site:
            return original
        self.edit_made = label
        return self.edit_random.choice(variants)

    def size(self, elements):
        return self.edit("undersized", elements, max(elements - 1, 1), ceil_div(elements, 2))

    def shifted(self, index):
        return self.edit("shifted index", index, f"{index} + 1", f"{index} - 1")

    def initialisation(self, statement, condition):
        return self.edit("initialisation", statement, "", f"if ({condition}) {statement}")

    def below(self, index, bound):
        """`index < bound` in one of its spellings."""
        right, wrong = self.pick(("{0} < {1}", "{0} <= {1}"), ("{0} < {1}", "{0} - 1 < {1}"),
                                 ("{1} > {0}", "{1} >= {0}"), ("{0} + 1 <= {1}", "{0} <= {1}"))
        return self.edit("off by one", right, wrong).format(index, bound)

    def within(self, index, bound):
        """The same for an unsigned index that may be -1, to which nothing can be added."""
        return f"{index} {self.edit('off by one', '<', '<=')} {bound}"

    def guard(self, index, bound):
        """The start of an `if` statement."""
        return self.edit("dropped guard", f"if ({self.below(index, bound)}) ", "")

    def scalar(self, name, value, type_name=None):
        """An argument of the kernel, which the host also has in a variable of that name."""
        type_name = type_name or self.pick("int", "int", "unsigned", "size_t")
        self.parameters.append(f"{type_name} {name}")
        self.host.append(f"{self.pick('', 'const ')}{type_name} {name} = {value};")
        self.arguments.append(name)

    def buffer(self, name, elements, alignment=1):
        """The kernel gets a pointer that is a multiple of `alignment` floats into a buffer."""
        offset = self.pick(0, 0, alignment * self.between(1, 5))
        total = self.edit("undersized", elements + offset, max(elements + offset - 1, 1))
        offset = self.edit("offset pointer", offset, offset + 1, offset + 2, offset + alignment)
        self.parameters.append(f"{'const ' * (name == 'in')}float *"
                               f"{self.pick('', '', '__restrict__ ')}{name}")
        size = self.pick(f"{total} * sizeof(float)", total * 4)
        self.host += [f"float *{name};", f"cudaMalloc(&{name}, {size});"]
        self.arguments.append(f"{name} + {offset}" if offset else name)

    def constant(self, name, elements):
        name = f"{self.name}_{name}"
        self.constants.append(f"__constant__ float {name}[{self.size(elements)}];")
        return name

    def shared(self, name, elements, aligned=""):
        """Declares static or dynamic shared memory. Returns the dynamic size, for `launch`."""
        elements = self.size(elements)
        if self.pick(True, False):
            self.add(f"__shared__ {aligned}float {name}[{elements}];")
            return None
        self.add(f"extern __shared__ {aligned}float {name}[];")
        return self.pick(f"{elements} * sizeof(float)", elements * 4)

    def blocks(self, name, value, per_block):
        """Enough blocks for the host's variable `name`, which has `value`."""
        return self.pick(ceil_div(value, per_block), f"({name} + {per_block - 1}) / {per_block}")

    def launch(self, grid, block, dynamic_bytes=None):
        self.shape = f"{grid}, {block}" + (f", {dynamic_bytes}" if dynamic_bytes else "")

    def add(self, text):
        self.body.append(text)

    def source(self):
        return _laid_out([
            *self.constants, f"__global__ void {self.name}({', '.join(self.parameters)}) {{",
            *self.body, "}", f"void launch_{self.name}() {{", *self.host,
            f"{self.name}<<<{self.shape}>>>({', '.join(self.arguments)});", "}"])
