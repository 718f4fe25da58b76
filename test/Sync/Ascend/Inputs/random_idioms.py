"""Writes small correct kernels, by choosing among the variants of common idioms.

A kernel is a flat list of lines, each one statement or one end of a block. Its arguments are the
arrays `w`, `x`, `y`, `z` and `state`, the trip counts `n` and `m`, and an offset `shift`.
"""
import re

# A kernel declares those that it uses.
DECLARATIONS = {
    "core": "int32_t core = GetBlockIdx();",
    "block": "int32_t block = get_block_idx();",
    "sub": "int32_t sub = GetSubBlockIdx();",
    "input": "auto input = Global(x);",
    "output": "auto output = Global(y);",
    "output2": "auto output2 = Global(w);",
    "work": "auto work = Global(z);",
    "syncGm": "auto syncGm = Global<int32_t>(state);",
    "syncUb": "auto syncUb = Local<int32_t>(pipe);",
    "ub": "auto ub = Local(pipe, 8);",
    "l1": "auto l1 = Local<float, TPosition::A1>(pipe, 8);",
    "l0c": "auto l0c = Local<float, TPosition::CO1>(pipe);",
}
VECTOR, CUBE = "ASCEND_IS_AIV", "ASCEND_IS_AIC"


def when(condition, lines):
    return [f"if ({condition}) {{", *lines, "}"] if condition and lines else lines


def loop(count, lines, counter="i"):
    return [f"for (int32_t {counter} = 0; {counter} < {count}; ++{counter}) {{", *lines, "}"]


def tile(tensor, index):
    return f"{tensor}[({index}) * TILE]"


def copy(to, source):
    return f"DataCopy({to}, {source}, TILE);"


def flag(call, first, second, number):
    return f"{call}Flag<HardEvent::{first}_{second}>({number});"


class Writer:
    """Each idiom is a method that returns its lines."""

    def __init__(self, random, target, is_mixed):
        self.random, self.target, self.is_mixed = random, target, is_mixed
        self.is_950 = target.chip == "ascend950"
        self.vectors = target.blocks * (1 + is_mixed)
        self.setup, self.names = [], 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def on_vectors(self, lines):
        return when(self.is_mixed and VECTOR, lines)

    def count(self):
        return self.pick("n", "n", "n", "n", "m", "3")

    def turn(self, slots, owner="core"):
        """Returns which of `slots` buffers iteration i uses, and the lines that end its body."""
        if slots == 1:
            return "0", []
        if self.chance(0.15):
            side = self.name("side")
            self.setup.append(f"int32_t {side} = 0;")
            return side, [f"{side} = 1 - {side};" if slots == 2 else f"{side} = ({side} + 1) % 3;"]
        if self.chance(0.1):
            done = self.name("done")
            self.setup.append(f"int32_t {done} = 0;")
            return f"{done} % {slots}", [f"{done} = {done} + 1;"]
        start = self.pick("i", "i", "i", "i", f"(i + {owner})", "(i + (shift & 1))")
        return f"{start} % {slots}", []

    def own_output(self, count):
        """A tile that no other core or iteration writes."""
        dealt = f"i * {self.vectors} + core"
        return tile("output", self.pick(dealt, f"(shift & 3) + {dealt}", f"core * {count} + i"))

    # Within a core.

    def order(self, first, second, memory="UB"):
        """Puts the work of one pipe on `memory` before that of another."""
        if self.chance(0.75) and first != second:
            number = self.pick(6, 7)
            return [flag("Set", first, second, number), flag("Wait", first, second, number)]
        if self.chance(0.75) and first == second != "S":
            return [f"PipeBarrier<PIPE_{first}>();"]
        return self.hold_all(memory)

    def hold_all(self, memory):
        return ["PipeBarrier<PIPE_ALL>();" if self.chance(0.3)
                else f"DataSyncBarrier<MemDsbT::{self.pick('ALL', memory, memory)}>();"]

    def stages(self, buffer, count):
        """Returns the (pipe, line) of each step that a tile takes through `buffer`."""
        steps = {"load": ("MTE2", copy(buffer, tile("input", "i"))),
                 "fill": ("V", f"Duplicate({buffer}, 1.0, TILE);"),
                 "poke": ("S", f"{buffer}.SetValue(0, 1.0);"),
                 "peek": ("S", f"{buffer}.GetValue(0);"),
                 "compute": ("V", f"Abs({buffer}, {buffer}, TILE);"),
                 "store": ("MTE3", copy(self.own_output(count), buffer))}
        return [steps[each] for each in self.pick(
            "load compute store", "load compute store", "load store", "load compute", "fill store",
            "load peek", "poke compute store", "load poke store", "fill compute store").split()]

    def ordered(self, stages, order):
        lines = [stages[0][1]]
        for (before, _), (pipe, line) in zip(stages, stages[1:]):
            lines += [*order(before, pipe), line]
        return lines

    def with_credits(self, count, slots, wait, give, numbers, number):
        """Keeps a producer at most `slots` iterations ahead of its consumer.

        Returns the consumer's lines before the loop, the producer's and the consumer's in it, and
        the producer's after it. `numbers` are the ids of all credits, and `number` iteration i's.
        """
        if slots > 3 or self.chance(0.5):
            return ([], when(f"i >= {slots}", wait(number)),
                    when(f"i + {slots} < {count}", give(number)), [])
        return ([line for each in numbers for line in give(each)], wait(number), give(number),
                [line for each in numbers for line in wait(each)])

    def flags(self):
        count, slots, base = self.count(), self.pick(1, 2, 2, 3), self.pick(0, 0, 3)
        turn, step = self.turn(slots)
        stages = self.stages(tile("ub", turn), count)
        back = stages[-1][0], stages[0][0]
        before, wait, give, after = self.with_credits(
            count, slots, lambda number: [flag("Wait", *back, number)],
            lambda number: [flag("Set", *back, number)], range(base, base + slots),
            f"{base} + {turn}")
        body = [*wait, *self.ordered(stages, self.order), *give, *step]
        return self.on_vectors([*before, *loop(count, body), *after])

    def carried(self):
        """Two buffers take turns across the iterations that do work, which may not be all."""
        count, form = self.count(), self.pick("side", "count", "swap", "swap")
        self.setup.append("int32_t side = 0;")
        buffer, number = tile("ub", "side"), "side"
        step = [self.pick("side = 1 - side;", "side = side ^ 1;", "side = (side + 1) % 2;")]
        if form == "count":
            number = self.pick("side % 2", "side & 1")
            buffer, step = tile("ub", number), [f"side = side + {self.pick(1, 1, 3)};"]
        elif form == "swap":
            self.setup += [f"auto current = {self.pick(tile('ub', 0), 'Local(pipe)')};",
                           f"auto other = {self.pick(tile('ub', 1), 'Local(pipe)')};"]
            buffer = "current"
            step += ["auto old = current;", "current = other;", "other = old;"]
        stages = self.stages(buffer, count)
        if is_nested := self.chance(0.5):
            # Each round of the outer loop would write the same tiles of the output.
            stages = [("MTE2", copy(buffer, tile("input", "i"))),
                      ("V", f"Abs({buffer}, {buffer}, TILE);")]
        back = stages[-1][0], stages[0][0]
        body = [flag("Wait", *back, number), *self.ordered(stages, self.order),
                flag("Set", *back, number), *step]
        condition = self.pick(None, "i % 3 != 1", "i != shift", "i + 1 < n", "(i + core) % 2 == 0")
        lines = loop(count, when(condition, body))
        return self.on_vectors([*(flag("Set", *back, each) for each in (0, 1)),
                                *(loop("m", lines, "j") if is_nested else lines),
                                *(flag("Wait", *back, each) for each in (0, 1))])

    def barriers(self):
        count = self.count()
        turn, step = self.turn(self.pick(1, 1, 2))
        stages = self.stages(tile("ub", self.pick(turn, turn, "shift & 3", "core")), count)
        body = self.ordered(stages, lambda *_: self.hold_all("UB"))
        if self.chance(0.4):  # A tile goes out to GM and comes back.
            spill = tile("work", f"i * {self.vectors} + core")
            body += [copy(spill, tile("ub", 6)), *self.hold_all("DDR"), copy(tile("ub", 7), spill)]
        return self.on_vectors(loop(count, [*body, *self.hold_all("UB"), *step]))

    def mutexes(self):
        count, slots = self.count(), self.pick(1, 2, 2, 3)
        turn, step = self.turn(slots)
        if self.chance(0.5):
            mutex, after = f"{self.pick(0, 4, 28 - slots)} + {turn}", []
        else:
            calls = ", ".join(["AllocMutexID()"] * slots)
            self.setup.append(f"MutexID ids[{slots}] = {{{calls}}};")
            mutex, after = f"ids[{turn}]", [f"ReleaseMutexID(ids[{k}]);" for k in range(slots)]
        body = []
        for pipe, line in self.stages(tile("ub", turn), count):
            body += [f"Mutex::Lock<PIPE_{pipe}>({mutex});", line,
                     f"Mutex::Unlock<PIPE_{pipe}>({mutex});"]
        return self.on_vectors([*loop(count, body + step), *after])

    def queue(self, position, at_once=1):
        name, buffers = self.name("queue"), self.random.randint(at_once, 3)
        depth = self.pick(at_once, at_once, buffers, buffers, 0)
        self.setup += [f"TQue<TPosition::{position}, {depth}> {name};",
                       f"pipe.InitBuffer({name}, {buffers}, 1024);"]
        return name

    def produce(self, queue, fill):
        """Returns a new tensor's name, and the lines that fill it and enqueue it."""
        tensor = self.name("t")
        return tensor, [f"auto {tensor} = {queue}.AllocTensor<float>();", *fill(tensor),
                        f"{queue}.EnQue({tensor});"]

    def consume(self, queue, use, tensor=None):
        """Dequeues into the variable `tensor`, or a new one."""
        declaration, tensor = ("", tensor) if tensor else ("auto ", self.name("t"))
        return [f"{declaration}{tensor} = {queue}.DeQue<float>();", *use(tensor),
                f"{queue}.FreeTensor({tensor});"]

    def through(self, position, fill, use):
        queue = self.queue(position)
        tensor, lines = self.produce(queue, fill)
        return lines + self.consume(queue, use, self.pick(tensor, tensor, None))

    def queues(self):
        count = self.count()
        result = self.own_output(count)

        def load(index):
            return lambda tensor: [copy(tensor, tile("input", index))]

        def store(tensor):
            return [copy(result, tensor)]

        def use(tensor):
            if self.chance(0.3):
                return [f"Abs({tile('ub', 0)}, {tensor}, TILE);", *self.order("V", "V")]
            return self.through("VECOUT", lambda to: [f"Abs({to}, {tensor}, TILE);"], store)

        form = self.pick("in step", "in step", "ahead", "ahead", "burst", "held", "only out")
        if form == "in step":
            lines = loop(count, self.through("VECIN", load("i"), use))
        elif form == "held":
            lines = self.through("VECIN", load(0), lambda tensor: loop(count, use(tensor)))
        elif form == "only out":
            lines = loop(count, self.through(
                "VECOUT", lambda to: [f"Duplicate({to}, 1.0, TILE);"], store))
        elif form == "burst":
            count = self.pick(2, 3)
            queue, result = self.queue("VECIN", count), self.own_output(count)
            lines = (loop(count, self.produce(queue, load("i"))[1])
                     + loop(count, self.consume(queue, use)))
        else:
            lead = self.pick(1, 1, 2)
            queue, lines = self.queue("VECIN", lead + 1), []
            for index in range(lead):
                lines += when(f"{index} < {count}", self.produce(queue, load(index))[1])
            ahead = when(f"i + {lead} < {count}", self.produce(queue, load(f"i + {lead}"))[1])
            lines += loop(count, ahead + self.consume(queue, use))
        return self.on_vectors(lines)

    # Between cores.

    def cross_set(self, mode, pipe, number):
        if self.is_950 and self.chance(0.15):
            return ["PipeBarrier<PIPE_ALL>();", f"CrossCoreSetFlag<{mode}, PIPE_S>({number});"]
        return [f"CrossCoreSetFlag<{mode}, PIPE_{pipe}>({number});"]

    def cross_waiter(self, mode, pipe):
        """Returns a function from an id to a wait that holds at least `pipe`."""
        template = self.pick(*[f"<{mode}, PIPE_{pipe}>"] * 2,
                             "<4, PIPE_S>" if mode == 4 else "")
        return lambda number: [f"CrossCoreWaitFlag{template}({number});"]

    def exchange(self, meet, partner, is_on_cubes=False):
        """In each round a core writes its tile, and then reads that of `partner`.

        `meet(first, second, 0 or 1)` orders all cores' pipe `first` before their pipe `second`.
        """
        slots = self.pick(1, 1, 2)
        turn, step = self.turn(slots, "1")
        own, theirs = (tile("work", f"{each} * {slots} + {turn}") for each in ("core", partner))
        if is_on_cubes:
            pipe, write, read = "FIX", f"Store({own}, l0c);", copy(tile("l1", 0), theirs)
        else:
            pipe, write, read = "MTE3", copy(own, tile("ub", 0)), copy(tile("ub", 1), theirs)
        body = [write, *meet(pipe, "MTE2", 0), read]
        if self.chance(0.25):
            return [re.sub(r"\bi\b", "0", line) for line in body]
        return loop(self.count(), body + meet("MTE2", pipe, 1) + step)

    def neighbour(self, cores):
        return f"(core + {self.pick(1, cores - 1)}) % {cores}"

    def flag_meeting(self, mode):
        base = self.pick(0, 4, 9)
        return lambda first, second, index: (self.cross_set(mode, first, base + index)
                                             + self.cross_waiter(mode, second)(base + index))

    def mode_0(self):
        if self.is_mixed and self.chance(0.5):
            return when(CUBE, self.exchange(self.flag_meeting(0),
                                            self.neighbour(self.target.blocks), True))
        return self.on_vectors(self.exchange(self.flag_meeting(0), self.neighbour(self.vectors)))

    def mode_1(self):
        return self.on_vectors(self.exchange(self.flag_meeting(1), "(core ^ 1)"))

    def stream(self, mode, slots, count, has_credits=True):
        """A block's cube core sends tiles to its vector cores through `slots` places, or back."""
        only = self.pick(None, 0, 1) if mode == 4 else None  # The one vector core that takes part.
        cube_offsets = ["", " + 16"] if mode == 4 else [""]
        if only is not None:
            cube_offsets = [cube_offsets[only]]
        turn, step = self.turn(slots, "block") if slots <= 3 else (f"i % {slots}", [])
        has_one_id = slots > 3 or self.chance(0.7)
        full, free = self.pick((0, 3), (8, 0), (4, 8))
        side = "" if has_one_id else f" + {turn}"
        place = f"(block * {slots} + {turn}) * 2"
        is_from_cube = self.chance(0.6)
        if is_from_cube:
            pipe, write = "FIX", f"Store({tile('work', place)}, l0c);"
            read = [copy(tile("ub", 0), tile("work", place)), "PipeBarrier<PIPE_MTE2>();"]
            if slots <= 3 and self.chance(0.25):
                read = self.through("VECIN", lambda to: [copy(to, tile("work", place))],
                                    lambda tensor: [f"Abs({tensor}, {tensor}, TILE);"])
        else:
            pipe, write = "MTE3", copy(tile("work", f"{place} + sub"), tile("ub", 0))
            read = [f"DataCopy({tile('l1', 0)}, {tile('work', place)}, 2 * TILE);",
                    "PipeBarrier<PIPE_MTE2>();"]

        def calls(is_cube, own_pipe):
            offsets, wait = cube_offsets if is_cube else [""], self.cross_waiter(mode, own_pipe)
            return (lambda number: [line for each in offsets for line in wait(f"{number}{each}")],
                    lambda number: [line for each in offsets
                                    for line in self.cross_set(mode, own_pipe, f"{number}{each}")])

        wait_free, set_full = calls(is_from_cube, pipe)
        wait_full, set_free = calls(not is_from_cube, "MTE2")
        before, wait, give, after = self.with_credits(
            count, slots, wait_free, set_free,
            [free + each * (not has_one_id) for each in range(slots)],
            f"{free}{side}") if has_credits else ([],) * 4
        producer = loop(count, [*wait, write, *set_full(f"{full}{side}"), *step]) + after
        consumer = before + loop(count, [*wait_full(f"{full}{side}"), *read, *give, *step])
        cube, vector = (producer, consumer) if is_from_cube else (consumer, producer)
        return when(CUBE, cube) + when(VECTOR + f" && sub == {only}" * (only is not None), vector)

    def mode_2(self):
        return self.stream(2, self.pick(1, 1, 2, 2, 2, 3), self.count())

    def mode_4(self):
        return self.stream(4, self.pick(1, 1, 2), self.count())

    def counters(self):
        """A producer that gets as far ahead as a counter can count, or nearly."""
        mode, lead = self.pick(2, 4) if self.is_950 else 2, self.pick(14, 15, 15, 15)
        form = self.pick("window", "fixed", "clamped")
        if form == "window":
            return self.stream(mode, lead, "n")
        if form == "fixed":
            return self.stream(mode, 16, lead, False)
        self.setup += ["int32_t count = n;", *when(f"count > {lead}", [f"count = {lead};"])]
        return self.stream(mode, 16, "count", False)

    def hardware_sync_all(self):
        if not self.is_mixed or self.chance(0.4):
            return self.on_vectors(self.exchange(lambda *_: ["SyncAll();"],
                                                 self.neighbour(self.vectors)))
        theirs = tile("work", f"(block + 1) % {self.target.blocks}")
        return loop(self.count(), [
            *when(CUBE, [f"Store({tile('work', 'block')}, l0c);"]), "SyncAll<false>();",
            *when(VECTOR, [copy(tile("ub", 0), theirs)]), "SyncAll<false>();"])

    def software_sync_all(self):
        used = self.random.randint(2, self.vectors)
        count = self.pick("", ", 0", f", {used}") if used == self.vectors else f", {used}"
        lines = self.exchange(lambda *_: [f"SyncAll(syncGm, syncUb{count});"], self.neighbour(used))
        return self.on_vectors(when(used < self.vectors and f"core < {used}", lines))

    def slots(self):
        """IBSet and IBWait."""
        def call(name, core, event):
            return f"IB{name}(syncGm, syncUb, {core}, {event});"

        cores, form = self.vectors, self.pick("ring", "ring", "line", "gather")
        write = copy(tile("work", "core"), tile("ub", 0))
        if form == "ring":
            sides = [f"(core + {each}) % {cores}" for each in (1, cores - 1)]
            lines = self.exchange(lambda first, second, event: [
                call("Set", "core", event), call("Wait", sides[event], event)], sides[0])
        elif form == "line":
            read = copy(tile("ub", 1), tile("work", f"(core + {cores - 1}) % {cores}"))
            lines = [*when("core > 0", [call("Wait", "core - 1", 0), read]), write,
                     *when(f"core + 1 < {cores}", [call("Set", "core", 0)])]
        else:
            gather = [call("Wait", "i + 1", 0), copy(tile("ub", 1), tile("work", "i + 1"))]
            lines = (when("core > 0", [write, call("Set", "core", 0)])
                     + when("core == 0", loop(cores - 1, gather)))
        return self.on_vectors(lines)

    def chain(self):
        """Each core in turn updates a total."""
        is_loop = self.chance(0.7)
        total = tile("work", self.pick("0", "i", "i + (shift & 3)") if is_loop else "shift & 3")
        lines = ["WaitPreBlock(syncGm, syncUb);", copy(tile("ub", 0), total),
                 *self.order("MTE2", "MTE3", "ALL"), copy(total, tile("ub", 0)),
                 "NotifyNextBlock(syncGm, syncUb);"]
        return self.on_vectors(["InitDetermineComputeWorkspace(syncGm, syncUb);",
                                *(loop(self.count(), lines) if is_loop else lines)])

    def atomics(self):
        """Core 0 clears a total, all add to it, and all read it."""
        meet = self.pick(self.flag_meeting(0), lambda *_: ["SyncAll();"],
                         lambda *_: ["SyncAll(syncGm, syncUb);"])
        total = tile("work", self.pick("0", "0", "shift & 1"))
        add = [copy(self.pick(total, tile("work", "i % 2"), tile("work", "core")), tile("ub", 0))]
        on, off = ["SetAtomicAdd<float>();"], ["SetAtomicNone();"]
        lines = self.pick(on + loop(self.count(), add) + off, loop(self.count(), on + add + off))
        if self.chance(0.6):
            clear = when("core == 0", [copy(total, tile("ub", 0))])
            lines = clear + meet("MTE3", "MTE3", 0) + lines
        if self.chance(0.6):
            lines += [*meet("MTE3", "MTE2", 1), copy(tile("ub", 1), total)]
        return self.on_vectors(lines)

    # Between tasks, and whole kernels.

    def as_task(self, lines):
        start = self.pick(["SetNextTaskStart();"], ["SetNextTaskStart<PIPE_MTE3, PIPE_FIX>();"],
                          ["PipeBarrier<PIPE_ALL>();", "SetNextTaskStart<PIPE_V, PIPE_M>();"])
        wait = ["WaitPreTaskEnd();"]
        return self.pick(wait + lines + start, wait + lines + start, wait + lines, lines + start)

    def tasks(self):
        lines = self.on_vectors([copy(tile("ub", 0), tile("input", "core")),
                                 *self.order("MTE2", "MTE3"),
                                 copy(tile("output", "core"), tile("ub", 0))])
        if self.is_mixed:
            lines += when(CUBE, [f"Store({tile('work', 'block')}, l0c);"])
        return self.as_task(lines)

    def kernel(self, idiom):
        """Returns the idiom alone, repeated, beside another, or as a task."""
        lines, drain = idiom(self), ["PipeBarrier<PIPE_ALL>();"]
        # In an outer loop, these are slow to verify and mostly stay unknown.
        is_hard = any(line.startswith("if (i +") for line in lines)
        is_local = idiom in (Writer.flags, Writer.barriers, Writer.queues)
        if is_local and not is_hard and self.chance(0.25):
            lines = loop("m", lines + drain, "j")
        elif idiom not in (Writer.tasks, Writer.mutexes) and self.chance(0.1):
            other = [line.replace("output", "output2")
                     for line in self.pick(Writer.flags, Writer.queues)(self)]
            lines = self.pick(lines + drain + other, other + drain + lines)
        if idiom != Writer.tasks and self.chance(0.08):
            lines = self.as_task(lines)
        return lines

    def prologue(self, lines):
        """The declarations that `lines` need."""
        words = set(re.findall(r"\w+", " ".join(lines)))
        kind = "MIX_AIC_1_2" if self.is_mixed else "MIX_AIV_1_0"
        return [f"KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{kind});", "TPipe pipe;",
                *[line for name, line in DECLARATIONS.items() if name in words]]


# Each family's idiom, its weight, the share of its kernels that have cube cores, and whether it
# needs ascend950.
FAMILIES = {
    "flags": (Writer.flags, 4, 0.1, False),
    "carried": (Writer.carried, 3, 0.1, False),
    "barriers": (Writer.barriers, 2, 0.1, False),
    "queues": (Writer.queues, 5, 0.1, False),
    "mutexes": (Writer.mutexes, 5, 0.1, True),
    "mode 0": (Writer.mode_0, 2, 0.4, False),
    "mode 1": (Writer.mode_1, 1, 1, False),
    "mode 2": (Writer.mode_2, 2, 1, False),
    "mode 4": (Writer.mode_4, 3, 1, True),
    "counters": (Writer.counters, 1, 1, False),
    "hardware SyncAll": (Writer.hardware_sync_all, 2, 0.4, False),
    "software SyncAll": (Writer.software_sync_all, 2, 0.2, False),
    "IBSet": (Writer.slots, 2, 0.2, False),
    "WaitPreBlock": (Writer.chain, 2, 0.2, False),
    "atomics": (Writer.atomics, 2, 0.1, False),
    "tasks": (Writer.tasks, 2, 0.4, False),
}
