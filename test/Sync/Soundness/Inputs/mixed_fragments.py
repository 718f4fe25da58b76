"""Fragments with flags, atomics, copies and pointers. Most draws of each are correct."""

from kernel_ast import (BID, BLOCKS, GID, N, POINTER, THREADS, TID, VOLATILE, If, Let, Ref, Var,
                        call, count_up, eq, fetch, load, only, op, store, sync)
from mixed_builder import CONTROL_WORDS, MixedBuilder


class Flag:
    """One flag, with the fences that its style and scope need."""

    def __init__(self, builder, ref, scope):
        self.pick, self.ref, self.scope = builder.pick, ref, scope
        self.style = builder.pick("volatile", "relaxed", "ordered")
        if builder.has("volatile") and builder.chance(0.7):
            self.style = "volatile"
        if self.style != "volatile" and scope == "block" and builder.chance(0.5):
            self.style += " block"

    def fence(self):
        if self.style.startswith("ordered"):
            return []
        return [call("fence", self.pick(self.scope, self.scope, "device"))]

    def send(self, value=1):
        return [*self.fence(), call("raise", self.ref, self.style, value)]

    def add(self):
        return [*self.fence(), call("count", self.ref, self.style)]

    def receive(self, value=1):
        test = self.pick(("!=", value), ("<", value), ("==", 0) if value == 1 else ("<", value))
        return [call("await", self.ref, self.style, *test), *self.fence()]


class FragmentBuilder(MixedBuilder):
    def shared_flag(self):
        """The flag, and the statements that clear it."""
        word = self.control_word()
        return Flag(self, word, "block"), [only(0, call("store_constant", word, 0)), sync()]

    def global_flag(self):
        self.parameter("flags", POINTER)
        self.grid = (max(self.grid[0], self.pick(2, 2, 3)), *self.grid[1:])
        return Flag(self, Ref("flags", next(self.control_words, 1)), "device")

    def grid_buffer(self):
        """Memory that all blocks use, which may lie in the array that holds the flags."""
        array, start = self.pick("out", "out", "flags"), self.region + CONTROL_WORDS
        return lambda index: Ref(array, index + start, VOLATILE if self.has("volatile") else "int")

    def two_roles(self, first, second):
        """Each role is (condition, statements). Their order in the source is random."""
        (a, a_body), (b, b_body) = self.rng.sample((first, second), 2)
        between = [sync()] if self.chance(0.12) else []
        if between or self.chance(0.6):
            return [If(a, a_body), *between, If(b, b_body)]
        return [If(a, a_body, [If(b, b_body)])]

    def two_threads(self):
        return [eq(TID, each) for each in self.rng.sample((0, 1, 2, self.count - 1), 2)]

    def thread_handoff(self):
        at, (flag, clear), (writer, reader) = self.buffer(), self.shared_flag(), self.two_threads()
        slot, value = self.pick(0, 3, N), self.pick(1, 1, 5)
        use = self.pick(load, load, store)(at(slot))
        return [*clear, *self.two_roles((writer, [store(at(slot)), *flag.send(value)]),
                                        (reader, [*flag.receive(value), use]))]

    def message(self):
        """What the flag hands over steers the reader, which may then meet a third thread."""
        at, (flag, clear), (writer, reader) = self.buffer(), self.shared_flag(), self.two_threads()
        word, got = self.control_word(), self.variable("got")
        old, new = self.rng.sample((0, 1, 2), 2)
        clear[0].body.append(call("store_constant", word, old))
        use = self.pick(store(at(got)), If(eq(got, self.pick(old, new)), [store(at(0))]))
        send = [call("store_constant", word, new), *flag.send()]
        receive = [*flag.receive(), Let(got.name, fetch(word)), use]
        return [*clear, *self.two_roles((writer, send), (reader, receive)),
                only(self.pick(0, 3), load(at(self.pick(0, 1, 2, 3))))]

    def block_handoff(self):
        flag, at = self.global_flag(), self.grid_buffer()
        writer, reader = self.pick((0, 1), (0, 1), (0, 1), (1, 0), (self.grid[0] - 1, 0), (2, 1))
        if self.chance(0.5):
            send = [only(0, store(at(0)), *flag.send())]
            receive = [only(0, *flag.receive(), load(at(0)))]
        else:
            send = [store(at(TID)), sync(), only(0, *flag.send())]
            receive = self.pick([only(0, *flag.receive()), sync()], flag.receive())
            receive.append(load(at(self.permutation())))
        readers = self.pick(eq(BID, reader), op("!=", BID, writer))
        return self.two_roles((eq(BID, writer), send), (readers, receive))

    def arrival_counter(self):
        flag, at = self.global_flag(), self.grid_buffer()
        total = self.pick(BLOCKS, BLOCKS, self.grid[0], self.grid[0], 2, BLOCKS - 1, BLOCKS + 1)
        wait = [call("await", flag.ref, flag.style, "<", total), *flag.fence()]
        return [only(0, store(at(BID)), *flag.add(),
                     If(eq(BID, 0), [*wait, load(at(self.pick(1, BLOCKS - 1)))]))]

    def ticket(self):
        flag, at, mine = self.global_flag(), self.grid_buffer(), self.variable("ticket")
        *fence, take = flag.add()
        if self.chance(0.4):
            slot = self.pick(mine, mine, mine >> 1, mine & 3)
            return [If(self.some_threads(), [Let(mine.name, take), store(at(slot))])]
        last = If(eq(mine, BLOCKS - self.pick(1, 1, 1, 2)), [*flag.fence(), load(at(0))])
        return [only(0, store(at(BID)), *fence, Let(mine.name, take), last)]

    def tested_flag(self):
        """The reader looks once, and may not wait."""
        at, (flag, clear), (writer, reader) = self.buffer(), self.shared_flag(), self.two_threads()
        seen, use = call("peek", flag.ref, flag.style), [*flag.fence(), load(at(0))]
        look = self.pick([If(op(self.pick("!=", "!=", "=="), seen, 0), use)], [seen, *use])
        return [*clear, *self.two_roles((writer, [store(at(0)), *flag.send()]), (reader, look))]

    def scoped_atomics(self):
        place = self.out(self.pick(0, TID & 1, BID, GID >> 2))
        names = [self.pick("atomic_add", "atomic_add", "atomic_add_block") for _ in range(2)]
        return [call(names[0], place), If(self.some_threads(), [call(names[1], place)]),
                *self.pick([], [], [sync(), only(0, load(place))])]

    def guarded_stores(self):
        """Stores of constants to one place, of which the input picks some."""
        place, body = self.buffer()(self.pick(0, 0, TID & 1)), []
        value = self.pick(0, 1, N)
        for _ in range(self.pick(2, 2, 3)):
            if self.chance(0.4):
                value = self.pick(0, 1, 2, N)
                body += self.pick([], [sync()], [sync()]) if body else []
            constant = call("store_constant", place, value)
            body.append(self.pick(call("store_if_input", place, value), only(0, constant),
                                  call("store_if_input", place, value),
                                  If(self.some_threads(), [constant])))
        return [*body, sync(), load(place)]

    def copy_loop(self):
        i, stages = self.variable("i"), self.pick(1, 1, 2, 4)
        slot = self.pick(i % stages, i % stages, i) * self.count + TID if stages > 1 else TID
        copy = call("cp_async", Ref("sb", slot), Ref("in", i * self.count + TID))
        drain = [call("cp_commit"), call("cp_wait", 0)]
        inside = self.pick([], [call("cp_commit")], drain, drain,
                           [call("cp_commit"), call("cp_wait", self.pick(1, stages - 1))])
        use = self.pick([load(Ref("sb", TID))], [sync(), load(Ref("sb", self.neighbour()))])
        return [count_up(i, self.trips(), [copy, *inside]), call("cp_commit"), call("cp_wait", 0),
                *use]

    def stream(self):
        """Reads through one argument and writes through another."""
        source = Ref(self.aux(), self.in_region(GID + self.pick(0, 0, 1), self.region))
        body = [load(source), *self.pick([], [], [sync()]), store(self.out(GID))]
        return self.pick(body, body, [If(GID < N * 5, [body[0], body[-1]])])

    def update(self):
        return [load(self.out(GID)), store(self.out(GID))]

    def pitched_rows(self):
        width, row, column = self.pick((self.count, BID, TID), (4, GID >> 2, TID & 3))
        pitch = self.parameter("pitch", "int", width, 2 * width, 2 * width, 2048, width - 1)
        shift = self.parameter("shift", "int", width, width, 1, 0)
        index, name = row * pitch + column, self.pick("store", "store_in_function")
        return [call(name, self.out(index)), *self.pick([], [call(name, self.out(index + shift))])]

    def optional_output(self):
        trace = self.parameter("trace", POINTER, 0, Var("aux"))
        return [If(trace, [store(Ref(trace, self.pick(TID, GID)))])]

    def read_only_cache(self):
        other = self.pick(GID ^ 1, GID + THREADS * BLOCKS, GID + THREADS * BLOCKS)
        return [store(self.out(GID)), sync(), call("load_read_only", self.out(other))]

    def many_accesses(self):
        """Stores that never meet, but are enough pairs to send the kernel to the induction."""
        return [store(Ref("pad", (TID ^ k % 4) + k * self.threads)) for k in range(6)]
