"""Correct multi-stage pipelines over n tiles: cp.async, named barriers, mbarriers, bulk copies."""

from kernel_ast import (BID, FULL_MASK, LANE, N, TID, WARP, WARP_ID, If, Kernel, Let, Ref, Set,
                        Var, advance, call, count_up, eq, load, store, sync)

I, J, STAGE, PHASE = map(Var, ("i", "j", "stage", "phase"))
# Room for a mutated index to stay in bounds.
SPARE_WORDS = 16
TILES_PER_BLOCK = 16


class Builder:
    def __init__(self, rng):
        self.rng = rng
        self.stages = rng.randint(2, 4)
        self.threads = rng.choice((32, 64, 64, 96))
        self.tile_words = self.threads
        self.barriers = []

    def pick(self, *choices):
        return self.rng.choice(choices)

    def split_warps(self):
        """Returns the numbers of producer and consumer threads; producers come first."""
        producers, consumers = self.pick((32, 32), (32, 32), (32, 32), (32, 64), (64, 32))
        self.threads, self.tile_words = producers + consumers, producers
        return producers, consumers

    def slot(self, stage, offset, view="int"):
        size = self.tile_words // 4 if view == "int4" else self.tile_words
        return Ref("ring", stage * size + offset, view)

    def tile(self, array, number, offset, view="int"):
        size = self.tile_words // 4 if view == "int4" else self.tile_words
        return Ref(array, (BID * TILES_PER_BLOCK + number) * size + offset, view)

    def across_tile(self):
        """An offset in a tile that another thread filled."""
        words = self.tile_words
        return self.pick((TID + 1) % words, (TID + WARP) % words, words - 1 - TID % words,
                         (TID * 5) % words, (TID + I) % words)

    def tile_loop(self, step):
        """Runs step(stage, parity) for each tile, with the two computed or carried along."""
        if self.pick(True, False):
            return [count_up(I, N, step(I % self.stages, (I // self.stages) & 1))]
        body = step(STAGE, PHASE) + advance(STAGE, self.stages, Set("phase", PHASE ^ 1))
        return [Let("stage", 0), Let("phase", 0), count_up(I, N, body)]

    def init_barriers(self, **counts):
        self.barriers = list(counts)
        inits = [call("mbar_init", barrier(name, J), count) for name, count in counts.items()]
        return [If(eq(TID, 0), [count_up(J, self.stages, inits)]), sync()]

    def cp_async_ring(self):
        view, stages = self.pick("int", "int4"), self.stages
        self.tile_words = self.threads * (4 if view == "int4" else 1)
        private = self.rng.random() < 0.2

        def fetch(number):
            return call("cp_async", self.slot(number % stages, TID, view),
                        self.tile("in", number, TID, view))

        def prefetch(number):
            return [If(number < N, [fetch(number)]), call("cp_commit")]

        def use(stage):
            return load(self.slot(stage, TID, view) if private else
                        self.slot(stage, self.across_tile()))

        def barrier_if_shared():
            return [] if private else [sync()]

        def wait(pending):
            return [call("cp_wait", pending), *barrier_if_shared()]

        ahead = I + (stages - 1)
        prologue = count_up(J, stages - 1, prefetch(J))
        match self.pick("one barrier", "two barriers", "drain", "last tile apart"):
            case "one barrier":
                loop = self.tile_loop(lambda s, _: [*wait(stages - 2), *prefetch(ahead), use(s)])
            case "two barriers":
                loop = self.tile_loop(lambda s, _: [*prefetch(ahead), *wait(stages - 1), use(s),
                                                    *barrier_if_shared()])
            case "drain":
                steady = [*wait(stages - 2), fetch(ahead), call("cp_commit"), use(I % stages)]
                loop = [Let("done", 0),
                        count_up(I, N - (stages - 1), [*steady, Set("done", I + 1)]),
                        *wait(0), count_up(I, N, [use(I % stages)], start=Var("done"))]
            case _:
                loop = self.tile_loop(lambda s, _: [
                    If(ahead < N, [fetch(ahead), call("cp_commit"), call("cp_wait", stages - 1)],
                       [call("cp_wait", 0)]),
                    *barrier_if_shared(), use(s), *barrier_if_shared()])
        return [prologue, *loop]

    def named_ring(self):
        producers, _ = self.split_warps()
        stages = self.stages = self.pick(1, 2, 2, 3, 4)
        primed = self.pick(True, False)

        def full(name, stage):
            return call(name, stage + 1, self.threads)

        def empty(name, stage):
            return call(name, stage + (stages + 1), self.threads)

        def produce(stage, _):
            wait = empty("bar_sync", stage)
            return [wait if primed else If(I >= stages, [wait]), store(self.slot(stage, TID)),
                    full("bar_arrive", stage)]

        def consume(stage, _):
            return [full("bar_sync", stage), load(self.slot(stage, self.across_tile())),
                    If(I + stages < N, [empty("bar_arrive", stage)])]

        prime = [count_up(J, stages, [If(J < N, [empty("bar_arrive", J)])])] if primed else []
        return [If(WARP_ID < producers // WARP, self.tile_loop(produce),
                   prime + self.tile_loop(consume)), *self.pick([], [sync()], [sync()])]

    def named_groups(self):
        """Two groups of warps, each with its own barrier and its own part of the tile."""
        first, second = self.split_warps()
        self.stages, self.tile_words = 1, self.threads

        def group(number, start, size):
            partner = (TID + self.pick(1, 17, 33)) % size + start
            return [count_up(I, N, [store(self.slot(0, TID)), call("bar_sync", number, size),
                                    load(self.slot(0, partner)), call("bar_sync", number, size)])]
        return [If(WARP_ID < first // WARP, group(1, 0, first), group(2, first, second)), sync()]

    def bulk_fetch(self, stage, number):
        size, parts = self.tile_words * 4, self.pick(1, 1, 2)
        copies = [call("bulk_load", self.slot(stage, offset // 16, "int4"),
                       self.tile("in", number, offset // 16, "int4"), size // parts,
                       barrier("full", stage)) for offset in range(0, size, size // parts)]
        return [call("mbar_expect", barrier("full", stage), size), *copies]

    def mbarrier_ring(self):
        producers, consumers = self.split_warps()
        bulk, elected = self.pick(True, True, False), self.pick(True, False)

        def produce(stage, parity):
            # A fresh barrier lets a wait for parity 1 through.
            wait = call("mbar_wait", barrier("empty", stage), parity ^ 1)
            fill = (self.bulk_fetch(stage, I) if bulk else
                    [store(self.slot(stage, TID)), call("mbar_arrive", barrier("full", stage))])
            return [self.pick(wait, If(I >= self.stages, [wait])), *fill]

        def consume(stage, parity):
            release = [call("mbar_arrive", barrier("empty", stage))]
            if elected:
                release = [call("syncwarp", FULL_MASK), If(eq(LANE, 0), release)]
            return [call("mbar_wait", barrier("full", stage), parity),
                    load(self.slot(stage, self.across_tile())), *release]

        producer = self.tile_loop(produce)
        return [*self.init_barriers(full=1 if bulk else producers,
                                    empty=consumers // WARP if elected else consumers),
                If(WARP_ID < producers // WARP, [If(eq(TID, 0), producer)] if bulk else producer,
                   self.tile_loop(consume))]

    def bulk_load_ring(self):
        """Every thread consumes, and a block barrier frees the stage."""
        def step(stage, parity):
            refill = If(I + self.stages < N, self.bulk_fetch(stage, I + self.stages))
            return [call("mbar_wait", barrier("full", stage), parity),
                    load(self.slot(stage, self.across_tile())), sync(), If(eq(TID, 0), [refill])]

        prologue = count_up(J, self.stages, [If(J < N, self.bulk_fetch(J, J))])
        return [*self.init_barriers(full=1), If(eq(TID, 0), [prologue]), *self.tile_loop(step)]

    def bulk_store_ring(self):
        stages = self.stages = self.pick(1, 2, 2, 3)
        wait, early = self.pick("bulk_wait_read", "bulk_wait"), stages > 1 and self.pick(0, 1)

        def leader(*body):
            return If(eq(TID, 0), list(body))

        def step(stage, _):
            fill = [store(self.slot(stage, TID)), call("proxy_fence")]
            send = leader(call("bulk_store", self.tile("out", I, 0, "int4"),
                               self.slot(stage, 0, "int4"), self.tile_words * 4),
                          call("bulk_commit"))
            if early:
                return [*fill, leader(call(wait, stages - 2)), sync(), send]
            return [leader(call(wait, stages - 1)), sync(), *fill, sync(), send]

        read_back = [sync(), If(N > 0, [load(self.tile("out", N - 1, TID))])]
        return [*self.tile_loop(step), leader(call("bulk_wait", 0)), *self.pick([], read_back)]


def barrier(name, stage):
    return Ref(name, stage, "mbarrier")


PIPELINES = [*[Builder.cp_async_ring] * 4, *[Builder.named_ring] * 2, Builder.named_groups,
             *[Builder.mbarrier_ring] * 3, Builder.bulk_load_ring, *[Builder.bulk_store_ring] * 2]


def pipeline_kernel(rng):
    builder, pipeline = Builder(rng), rng.choice(PIPELINES)
    body = pipeline(builder)
    shared = {"ring": ("int", (builder.stages + 1) * builder.tile_words + SPARE_WORDS)}
    shared |= {name: ("mbarrier", builder.stages) for name in builder.barriers}
    grid = (2 if rng.random() < 0.12 else 1, 1, 1)
    return Kernel(grid, (builder.threads, 1, 1), rng.randint(9, 12), shared, body,
                  [pipeline.__name__])
