"""Kernels of plain accesses, atomics, __syncthreads and __syncwarp.

A kernel is a few fragments with barriers between them. Each fragment but `soup` is an idiom
that is correct on its own.
"""

import itertools
import math

from kernel_ast import (BID, BLOCKS, BX, BY, ELEMENT_BYTES, FULL_MASK, GID, LANE, N, THREADS, TID,
                        TX, TY, TZ, WARP_ID, For, If, Jump, Kernel, Let, Ref, Set, Var, advance,
                        call, count_up, eq, load, op, store, sync)

GRIDS = [(1, 1, 1)] * 4 + [(2, 1, 1)] * 3 + [(3, 1, 1), (1, 2, 1), (1, 3, 1)]
BLOCK_SHAPES = [(8, 1, 1), (12, 1, 1), (16, 1, 1), (24, 1, 1), (32, 1, 1), (33, 1, 1), (40, 1, 1),
                (48, 1, 1), (64, 1, 1), (96, 1, 1), (4, 4, 1), (8, 2, 1), (3, 5, 1), (6, 6, 1),
                (8, 8, 1), (16, 3, 1), (2, 2, 2), (4, 2, 3), (4, 4, 4), (5, 1, 2)]
SHARED_WORDS = 1024
# Each fragment has its own region of `out`, with one slab in it for each block.
SLAB_WORDS = 1024
REGION_WORDS = 4 * SLAB_WORDS


class Builder:
    def __init__(self, rng):
        self.rng = rng
        self.grid, self.block = rng.choice(GRIDS), rng.choice(BLOCK_SHAPES)
        self.limit = rng.randint(4, 6)
        self.count = math.prod(self.block)
        self.threads = rng.choice((self.count, self.count, THREADS))
        self.region = 0
        self.numbers = itertools.count()

    def pick(self, *choices):
        return self.rng.choice(choices)

    def variable(self, stem):
        return Var(f"{stem}{next(self.numbers)}")

    def buffer(self):
        """Memory that only this block uses, as a function from an index to a reference."""
        array, region = self.pick("sa", "sa", "sb", "out"), self.region

        def at(index, view="int"):
            if array == "out":
                size = ELEMENT_BYTES[view]
                index = self.in_region(BID * (SLAB_WORDS * 4 // size) + index, region * 4 // size)
            return Ref(array, index, view)
        return at

    @staticmethod
    def in_region(index, region):
        return index + region if region else index

    def out(self, index):
        return Ref("out", self.in_region(index, self.region))

    def trips(self):
        """A small trip count that the whole block shares."""
        return self.pick(2, 3, N, N, N + 1, op("min", N, 3), (N + 1) // 2, BID + 1)

    def permutation(self):
        count, k = self.threads, self.rng.randint(1, 7)
        choices = [TID, TID, count - 1 - TID, (TID + k) % count, (TID + N) % count,
                   (TID * 7) % count, op("?:", eq(TID, 0), count - 1, TID - 1)]
        if self.count % 8 == 0:
            choices += [TID ^ k, TID ^ ((TID >> 3) & 7), (TID % 4) * (count // 4) + TID // 4]
        if self.block[1] > 1:
            choices.append((TX * self.block[1] + TY) * self.block[2] + TZ)
        return self.rng.choice(choices)

    def injection(self):
        k = self.rng.randint(1, 4)
        return self.pick(self.permutation(), self.permutation(), TID * k + 1, TID << 1, TID + N,
                         (TID // 4) * 5 + TID % 4, TID * (N + 1), TID + (TID >> k),
                         op("?:", TID & 1, TID + self.threads, TID))

    def neighbour(self):
        k = self.rng.randint(1, 3)
        return self.pick(self.permutation(), self.permutation(), TID >> k, TID // 3, N, TID & 6,
                         op("min", TID + k, self.threads - 1), op("max", TID - k, 0))

    def some_threads(self):
        k = self.rng.randrange(1, self.count)
        return self.pick(TID < k, TID >= k, eq(TID % self.pick(2, 3, 4), 0), TID < N * 3,
                         eq(TX, 0), op("!=", TID & 2, 0), GID < N * 8 + k,
                         op("&&", TID > 1, TID <= k), op("||", TID < 2, TID > k))

    def whole_blocks(self):
        return self.pick(N > 2, eq(N & 1, 0), eq(BID, 0), BX + BY < N, op("!=", N, 3))

    def exchange(self):
        at = self.buffer()
        return [store(at(self.injection())), sync(), load(at(self.neighbour()))]

    def update_in_place(self):
        at, i = self.buffer(), self.variable("i")
        step = [load(at(self.pick(self.neighbour(), (TID + i) % self.threads))), sync(),
                store(at(self.permutation())), sync()]
        return [store(at(TID)), sync(), count_up(i, self.trips(), step)]

    def halving_reduction(self):
        at, s = self.buffer(), self.variable("s")
        half = 1 << (self.count - 1).bit_length() - 1
        guard = TID < s if 2 * half == self.count else op("&&", TID < s, TID + s < self.threads)
        step = [If(guard, [load(at(TID + s)), store(at(TID))]), sync()]
        return [store(at(TID)), sync(), For(s.name, half, s > 0, self.pick(s >> 1, s // 2), step),
                load(at(0))]

    def doubling_reduction(self):
        at, s = self.buffer(), self.variable("s")
        packed = TID * 2 * s
        index, guard = self.pick((TID, eq(TID % (s * 2), 0)), (TID, eq(TID & (s * 2 - 1), 0)),
                                 (packed, packed + s < self.threads))
        step = [If(guard, [load(at(index + s)), store(at(index))]), sync()]
        return [store(at(TID)), sync(),
                For(s.name, 1, s < self.threads, self.pick(s << 1, s * 2), step), load(at(0))]

    def scan(self):
        at, s, cur = self.buffer(), self.variable("s"), self.variable("cur")
        size = self.threads
        step = [If(TID >= s, [load(at(cur * size + TID - s))]), store(at((cur ^ 1) * size + TID)),
                Set(cur.name, self.pick(cur ^ 1, 1 - cur)), sync()]
        return [Let(cur.name, 0), store(at(TID)), sync(), For(s.name, 1, s < size, s << 1, step)]

    def butterfly(self):
        at, s = self.buffer(), self.variable("s")
        step = [If((TID ^ s) > TID, [load(at(TID ^ s)), store(at(TID)), store(at(TID ^ s))]),
                sync()]
        return [store(at(TID)), sync(), For(s.name, self.pick(2, 4, 8), s > 0, s >> 1, step)]

    def ring(self):
        at, i, stage = self.buffer(), self.variable("i"), self.variable("stage")
        stages = self.pick(2, 3)
        turn = self.pick(advance(stage, stages), [Set(stage.name, (stage + 1) % stages)],
                         [Set(stage.name, stage ^ 1)])
        step = [store(at(stage * self.threads + self.permutation())), sync(),
                load(at(stage * self.threads + self.neighbour())), *turn]
        return [Let(stage.name, 0), count_up(i, self.pick(N, N + 1, 4), step)]

    def stencil(self):
        at, k, radius = self.buffer(), self.variable("k"), self.pick(1, 2, 3)
        halo = If(TID < radius, [store(at(TID)), store(at(TID + self.threads + radius))])
        return [store(at(TID + radius)), halo, sync(),
                count_up(k, 2 * radius + 1, [load(at(TID + k))])]

    def transpose(self):
        at = self.buffer()
        if self.block[1] > 1:
            width, x, y = self.block[0], TX, TZ * self.block[1] + TY
        else:
            width, x, y = 4, TID % 4, TID // 4
        pitch = self.pick(width, width + 1, N + width)
        height = math.ceil(self.count / width)
        return [store(at(y * pitch + x)), sync(),
                load(at((TID % height) * pitch + TID // height))]

    def grid_stride(self):
        i = self.variable("i")
        total = self.count * math.prod(self.grid)
        bound = self.pick(N * (total // 2 + 1), total * 2 + 3, N * 20)
        step = self.pick(THREADS * BLOCKS, total)
        return [count_up(i, bound, [load(self.out(i)), store(self.out(i))], GID, step)]

    def grid_tiles(self):
        row, column = BY * self.block[1] + TY, BX * self.block[0] + TX
        width, height = self.grid[0] * self.block[0], self.grid[1] * self.block[1]
        index = (TZ * height + row) * self.pick(width, width + 2, N + width) + column
        return [If(self.pick(column < N * 5, row <= N), [store(self.out(index))]),
                load(self.out(index))]

    def block_stride(self):
        at, i, j = self.buffer(), self.variable("i"), self.variable("j")
        bound = self.pick(N * 11, self.count * 2 + 1, N + self.count)
        return [count_up(i, bound, [store(at(i))], TID, self.threads), sync(),
                count_up(j, bound, [load(at(bound - 1 - j))], TID, self.threads)]

    def chunks(self):
        """Each thread owns a run of elements and walks a part of it."""
        at, i, width = self.buffer(), self.variable("i"), self.pick(2, 3, 4, N)
        bound = self.pick(width, width, op("min", TID % 5, width))
        skip = self.pick([], [If(eq((TID + i) % 3, 0), [Jump("continue")])],
                         [If(i + TID > N * 4, [Jump("break")])])
        index = self.pick(TID * width + i, i * self.threads + TID)
        return [count_up(i, bound, [*skip, store(at(index))]), sync(), load(at(self.neighbour()))]

    def tiled_loop(self):
        at, i, k = self.buffer(), self.variable("i"), self.variable("k")
        inner = count_up(k, self.pick(2, 3, TID % 3, op("min", i, 2)),
                         [load(at((TID + k) % self.threads))])
        step = [store(at(self.permutation())), sync(), inner, sync()]
        leave = If(self.pick(eq(i, 2), i + BID > 3), [Jump(self.pick("break", "continue"))])
        if self.pick(True, False):
            step.insert(self.pick(0, 4), leave)
        return [count_up(i, self.trips(), step)]

    def views(self):
        at = self.buffer()
        narrow, wide = sorted(self.rng.sample(("char", "short", "int", "int2", "int4"), 2),
                              key=ELEMENT_BYTES.get)
        ratio = ELEMENT_BYTES[wide] // ELEMENT_BYTES[narrow]
        own_part = at(TID * ratio + self.pick(0, ratio - 1, N % ratio, TID % ratio), narrow)
        return self.pick(
            [store(at(TID, wide)), load(own_part)],
            [store(own_part), load(at(TID, wide))],
            [store(at(self.permutation(), narrow)), sync(), load(at(TID // ratio, wide))],
            [store(at(TID, wide)), sync(), load(at(self.neighbour(), narrow))],
            [store(at(TID, wide)), store(at(TID + self.count * ratio, narrow)), load(own_part)])

    def warp_exchange(self):
        at, k = self.buffer(), self.rng.randint(1, 15)

        def steps(mask, partner):
            again = self.pick([], [call("syncwarp", mask), store(at(TID))])
            return [store(at(TID)), call("syncwarp", mask), load(at(partner)), *again]
        return self.pick(
            steps(FULL_MASK, self.pick(TID ^ k, TID ^ 16, WARP_ID * 32 + (LANE + k) % 32)),
            [If(LANE < 16, steps(0xFFFF, TID ^ k))],
            [If(LANE < 16, steps(0xFFFF, TID ^ k), steps(0xFFFF0000, TID - LANE % 16))])

    def warp_reduction(self):
        at, s = self.buffer(), self.variable("s")
        step = [If(LANE < s, [load(at(TID + s)), store(at(TID))]), call("syncwarp", FULL_MASK)]
        loop = For(s.name, self.pick(4, 16), s > 0, s >> 1, step)
        return self.pick([store(at(TID)), call("syncwarp", FULL_MASK), loop],
                         [store(at(TID)), sync(), If(TID < 32, [loop])])

    def histogram(self):
        at, bins = self.buffer(), self.pick(2, 4, 7)
        total = self.out(TID + 3 * SLAB_WORDS)
        return [If(TID < bins, [call("store_constant", at(TID), 0)]), sync(),
                call("atomic_add", at(self.neighbour() % bins)), sync(),
                If(TID < bins, [load(at(TID)), call("atomic_add", total)])]

    def flag(self):
        at, value = self.buffer(), self.pick(1, 7)
        place = at(self.pick(0, TID & 1))
        raised = [If(self.some_threads(), [call("store_constant", place, value)])
                  for _ in range(self.pick(1, 2))]
        everywhere = call("store_constant", self.out(3 * SLAB_WORDS), value)
        return [*raised, sync(), load(at(0)), *self.pick([], [everywhere])]

    def broadcast(self):
        at, i = self.buffer(), self.variable("i")
        leader = self.pick(0, i, self.threads - 1, N)
        return [count_up(i, self.trips(), [If(eq(TID, leader), [store(at(0))]), sync(),
                                           load(at(0)), sync()]),
                If(eq(TID, 0), [store(self.out(BID + 3 * SLAB_WORDS))])]

    def branches(self):
        at = self.buffer()
        return [If(self.some_threads(), [store(at(TID))], [store(at(TID + self.threads))]), sync(),
                load(at(self.neighbour()))]

    def retire(self):
        """Threads leave a loop of barriers one group at a time."""
        at, i = self.buffer(), self.variable("i")
        leave = If(TID + i * self.pick(1, 3) >= self.count - 2, [Jump("return")])
        return [count_up(i, self.trips(), [store(at(TID)), leave, sync(), load(at(TID + 1)),
                                           sync()])]

    def random_index(self, variables, depth=2):
        if not depth or self.rng.random() < 0.25:
            return self.pick(TID, TID, TID, TX, TY, BID, N, self.rng.randrange(8), *variables)
        a, k = self.random_index(variables, depth - 1), self.rng.randint(1, 4)
        b = self.random_index(variables, depth - 1)
        return self.pick(op("+", a, b), op("+", op("*", a, k), b), op("/", a, k + 1),
                         op("%", a, k * 3), op("^", a, b), op("&", a, k * 3), op(">>", a, k),
                         op("<<", a, 1), op("min", a, b), op("max", a, b),
                         op("?:", self.some_threads(), a, b))

    def random_statements(self, at, own, variables, depth):
        body = []
        for _ in range(self.rng.randint(1, 3)):
            kind = self.rng.random()
            anywhere = at(self.random_index(variables))
            if kind < 0.45 or not depth:
                body.append(self.pick(store(at(own)), store(at(own)), load(at(own)), load(anywhere),
                                      load(anywhere), call("atomic_add", anywhere),
                                      If(eq(TID, self.pick(0, 3, N)), [store(anywhere)]),
                                      If(TID < 3, [store(anywhere)])))
            elif kind < 0.6:
                body.append(sync())
            elif kind < 0.8:
                condition = self.pick(self.some_threads(), self.whole_blocks())
                inner = self.random_statements(at, own, variables, depth - 1)
                jumps = ["return"] + (["break", "continue"] if variables else [])
                tail = self.pick([], [], [Jump(self.rng.choice(jumps))])
                otherwise = self.pick([], self.random_statements(at, own, variables, depth - 1))
                body.append(If(condition, inner + tail, otherwise))
            else:
                i = self.variable("i")
                inner = self.random_statements(at, own, [*variables, i], depth - 1)
                body.append(count_up(i, self.pick(self.trips(), 2, TID % 3), inner))
        return body

    def soup(self):
        at, own = self.buffer(), self.injection()
        return [store(at(own)), *self.pick([], [sync()]), *self.random_statements(at, own, [], 2),
                load(at(own))]


FRAGMENTS = [
    Builder.exchange, Builder.update_in_place, Builder.halving_reduction,
    Builder.doubling_reduction, Builder.scan, Builder.butterfly, Builder.ring, Builder.stencil,
    Builder.transpose, Builder.grid_stride, Builder.grid_tiles, Builder.block_stride,
    Builder.chunks, Builder.tiled_loop, Builder.warp_reduction, Builder.histogram, Builder.flag,
    Builder.broadcast, Builder.branches, Builder.retire,
    *[Builder.views, Builder.warp_exchange] * 2, *[Builder.soup] * 5]


def plain_kernel(rng):
    builder = Builder(rng)
    body, notes = [], []
    if rng.random() < 0.12:
        body.append(If(builder.pick(builder.some_threads(), builder.whole_blocks()),
                       [Jump("return")]))
    for number in range(rng.choice((1, 1, 1, 2, 2, 3))):
        builder.region = number * REGION_WORDS
        fragment = rng.choice(FRAGMENTS)
        statements, wrapper = fragment(builder), rng.random()
        if wrapper < 0.1:
            statements = [If(builder.whole_blocks(), statements)]
        elif wrapper < 0.2:
            statements = [count_up(builder.variable("r"), builder.pick(2, (N + 1) // 3),
                                   [*statements, sync()])]
        body += [sync(), *statements] if number else statements
        notes.append(fragment.__name__)
    shared = {name: ("int", SHARED_WORDS) for name in ("sa", "sb")}
    return Kernel(builder.grid, builder.block, builder.limit, shared, body, notes)
