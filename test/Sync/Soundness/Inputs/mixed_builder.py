"""The parts from which a mixed kernel is made: its buffers, indices, bounds and arguments.

A fragment asks for "a buffer" or "a trip count", and the kernel's features decide what it gets:
a volatile array, a pointer from a table, a bound that is read from memory. So every fragment
meets every feature.
"""

import math

import integer_shapes
from kernel_ast import (BID, DYNAMIC_ARRAYS, ELEMENT_BYTES, GID, N, POINTER, THREADS, TID, VOLATILE,
                        HostVariable, If, Let, Ref, Var, call, eq, fetch, only, op, sync)
from plain_kernels import SHARED_WORDS, SLAB_WORDS, Builder

BLOCK_SHAPES = [(4, 1, 1), (8, 1, 1), (8, 1, 1), (16, 1, 1), (16, 1, 1), (4, 2, 1), (40, 1, 1)]
# Flags and bounds that share an array with data lie in its last words.
CONTROL_WORDS = 16


class MixedBuilder(Builder):
    def __init__(self, rng, features):
        super().__init__(rng)
        self.features = features
        self.limit = 3
        self.grid, self.block = (self.pick(1, 1, 2), 1, 1), rng.choice(BLOCK_SHAPES)
        if self.has("2-D grid"):
            self.grid = (self.pick(1, 2), self.pick(1, 2), 1)
        if self.has("named barrier", "varying block"):
            self.block = (self.pick(32, 32, 64), 1, 1)
        self.count = math.prod(self.block)
        self.threads = self.pick(self.count, THREADS)
        self.types = [rng.choice(types) for name, types in integer_shapes.TYPES.items()
                      if self.has(name)]
        self.shared = {name: ("int", SHARED_WORDS) for name in ("sa", "sb", "pad")}
        self.shared |= {"control": ("int", CONTROL_WORDS), "slots": (POINTER, 2)}
        self.parameters, self.host_variables = {}, []
        # For some parameters, the arguments from which each launch picks one.
        self.arguments = {}
        # What must run, with a barrier after it, before the fragments.
        self.setup = []
        self.control_words = iter(range(2, CONTROL_WORDS, 2))

    def has(self, *features):
        return any(feature in self.features for feature in features)

    def chance(self, share):
        return self.rng.random() < share

    def parameter(self, name, type_name, *arguments):
        self.parameters[name] = type_name
        if arguments:
            self.arguments.setdefault(name, arguments)
        return Var(name)

    def aux(self):
        """A second pointer, which the host may aim into `out`."""
        out, near = Var("out"), self.pick(1, 1, 4, self.count)
        aliases = (out, out, out + near, out + 8 * SLAB_WORDS, Var("aux"))
        return self.parameter("aux", POINTER, *(aliases if self.has("aliased arguments") else ()))

    def shared_table_routes(self):
        sa, sb = Var("sa"), self.pick(Var("sb"), Var("sb"), Var("sa") + 2 * self.count)
        self.setup.append(self.pick(
            If(TID < 2, [call("store_constant", Ref("slots", TID, POINTER),
                              op("?:", TID, sb, sa))]),
            only(0, *(call("store_constant", Ref("slots", slot, POINTER), target)
                      for slot, target in enumerate((sa, sb))))))
        slots = (0, 0, self.pick(0, 1, TID & 1, N & 1))
        return ["sa", *(fetch(Ref("slots", slot, POINTER)) for slot in slots)]

    def global_table_routes(self):
        self.parameter("rows", "int **")
        routes = [fetch(Ref("rows", row, POINTER)) for row in (0, self.pick(1, TID & 1, BID & 1))]
        held = self.variable("row")
        self.setup.append(Let(held.name, routes[0], POINTER))
        return [*routes, held, *(["out"] if self.has("argument in a table") else [])]

    def routes(self):
        """Ways to reach what may be one array, and whether that is global."""
        ways = {"shared pointer table": lambda: (self.shared_table_routes(), False),
                "global pointer table": lambda: (self.global_table_routes(), True),
                "argument in a table": lambda: (self.global_table_routes(), True),
                "repeats in a table": lambda: (self.global_table_routes(), True),
                "aliased arguments": lambda: (["out", self.aux()], True),
                "dynamic shared memory": lambda: (DYNAMIC_ARRAYS, False)}
        if chosen := [way for feature, way in ways.items() if self.has(feature)]:
            return self.rng.choice(chosen)()
        array = self.pick("sa", "sa", "sa", "out")
        return [array], array == "out"

    def buffer(self):
        (routes, is_global), region = self.routes(), self.region

        def at(index, view="int"):
            if is_global:
                size = ELEMENT_BYTES[view]
                index = self.in_region(BID * (SLAB_WORDS * 4 // size) + index, region * 4 // size)
            view = VOLATILE if view == "int" and self.has("volatile") else view
            return Ref(self.rng.choice(routes), index, view)
        return at

    def control_word(self):
        """A shared word of its own, which may lie in the array that holds the data."""
        word = next(self.control_words, 1)
        return self.pick(Ref("control", word), Ref("sa", SHARED_WORDS - CONTROL_WORDS + word))

    def through_memory(self, value):
        word = self.control_word()
        self.setup.append(only(self.pick(0, 0, 1), call("store_constant", word, value)))
        return fetch(Ref(word.array, word.index, VOLATILE if self.has("volatile") else "int"))

    def trips(self):
        trips = self.pick(2, N, N, N + 1)
        return self.through_memory(trips) if self.has("loaded bounds") else trips

    def typed_condition(self):
        """Tests an argument that is a constant or that the host leaves open."""
        type_name, name = self.rng.choice(self.types), self.variable("x").name
        values, is_open = integer_shapes.edge_values(type_name), self.chance(0.3)
        if is_open:
            self.host_variables.append(HostVariable(name, "any", values, type_name))
        x = self.parameter(name, type_name, *(() if is_open else values))
        # A proof may assume that an open value does not overflow.
        return integer_shapes.uniform_condition(self.rng, x, type_name, may_wrap=not is_open)

    def whole_blocks(self):
        if self.types:
            return self.typed_condition()
        if self.has("loaded bounds"):
            return self.through_memory(self.pick(N, 1, 2)) > self.pick(0, 1)
        if self.chance(0.4):
            return self.parameter(self.variable("x").name, "bool", 0, 1, 1)
        return self.pick(N > 1, eq(N & 1, 0), eq(BID, 0), op("!=", N, 2))

    def some_threads(self):
        if self.types and self.chance(0.7):
            return integer_shapes.thread_condition(self.rng, self.rng.choice(self.types))
        k = self.rng.randrange(1, self.count)
        return self.pick(TID < k, TID >= k, eq(TID & 1, 0), TID < N + 1, GID < k)

    def permutation(self):
        if self.types and self.chance(0.3):
            return integer_shapes.index(self.rng, self.rng.choice(self.types), self.count)
        k = self.rng.randint(1, 3)
        if self.has("varying block"):
            return self.pick(TID, TID, TID ^ k, TID % self.count, TID & 2 * self.count - 1,
                             THREADS - 1 - TID)
        return self.pick(TID, TID, self.threads - 1 - TID, (TID + k) % self.count, TID ^ k)

    def injection(self):
        return self.pick(self.permutation(), self.permutation(), TID * 2, TID + N)

    def neighbour(self):
        return self.pick(self.permutation(), TID ^ 1, TID + 1, TID >> 1, 0)

    def barrier(self):
        if self.has("named barrier") and self.chance(0.7):
            return call("bar_sync", 1, self.count)
        return sync()
