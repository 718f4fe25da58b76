"""The Ascend model of docs/ascend.md for one input, written apart from the verifier.

A program is a list of statements and loops. Their expressions mean the same in C and in Python.
A set of accesses is an integer with a bit for each.
"""
from collections import defaultdict, deque
from dataclasses import dataclass, field
from itertools import combinations

BLOCKS, LANES = 2, 3  # Lane 0 is the cube core.
CORES = [(block, lane) for block in range(BLOCKS) for lane in range(LANES)]
PIPES = ["S", "V", "MTE2", "MTE3", "FIX"]


@dataclass(eq=False)
class Statement:
    """`kind` is access, set, wait, barrier, send, receive or all."""
    kind: str
    pipe: str = "S"
    guard: str = "1"
    flag: str = ""  # A HardEvent.
    mode: int = 0
    id: str = "0"
    touches: list[tuple[str, str, bool]] = field(default_factory=list)  # Memory, tile, is a write.


@dataclass(eq=False)
class Loop:
    counter: str
    bound: str
    body: list


def unroll(body, values):
    for node in body:
        if isinstance(node, Loop):
            for count in range(eval(node.bound, {}, values)):
                yield from unroll(node.body, {**values, node.counter: count})
        elif eval(node.guard, {}, values):
            yield (node, eval(node.id, {}, values),
                   [(memory, eval(tile, {}, values), writes)
                    for memory, tile, writes in node.touches])


def feeders(mode, waiter):
    block, lane = waiter
    return [(b, n) for b, n in CORES
            if [(n == 0) == (lane == 0), b == block and n and lane,
                b == block and (n == 0) != (lane == 0), True][mode]]


class Machine:
    """Runs every pipe as far as it can go. It does not limit the cross-core counters."""

    def __init__(self, program, inputs, waits_on_pipes):
        self.waits_on_pipes = waits_on_pipes
        self.queues = {(core, pipe): deque() for core in CORES for pipe in PIPES}
        self.ahead = {core: deque(unroll(program, {**inputs, "block": core[0], "lane": core[1]}))
                      for core in CORES}
        self.complete = defaultdict(int)  # Before the pipe's next instruction starts.
        self.started = defaultdict(int)
        self.flags, self.sent, self.taken = defaultdict(deque), defaultdict(list), defaultdict(int)
        self.accesses, self.arrived = [], set()
        self.misuses = sum(self.count_double_sets(core) for core in CORES)

    def count_double_sets(self, core):
        level, count = defaultdict(int), 0
        for node, number, _ in self.ahead[core]:
            level[node.flag, number] += {"set": 1, "wait": -1}.get(node.kind, 0)
            count += node.kind == "set" and level[node.flag, number] > 1
        return count

    def work(self, core, pipe):
        return self.complete[core, pipe] | self.started[core, pipe]

    def receive(self, core, pipe, mode, number):
        index = self.taken[core, mode, number]
        sets = [self.sent[each, mode, number] for each in feeders(mode, core)]
        if not sets or any(len(each) <= index for each in sets):
            return False
        self.taken[core, mode, number] += 1
        for each in sets:
            self.complete[core, pipe] |= each[index]
        return True

    def drain(self, core):
        if any(self.queues[core, pipe] for pipe in PIPES):
            return False
        for pipe in PIPES:
            self.complete[core, "S"] |= self.work(core, pipe)
        return True

    def perform(self, core, pipe, node, number, touches):
        if node.kind == "access":
            bit = 1 << len(self.accesses)
            self.accesses.append((core, bit, self.complete[core, pipe], pipe, touches))
            self.started[core, pipe] |= bit
            if pipe == "S" and not touches[0][2]:
                self.complete[core, pipe] |= bit
        elif node.kind == "set":
            self.flags[core, node.flag, number].append(self.work(core, pipe))
        elif node.kind == "wait":
            if not self.flags[core, node.flag, number]:
                return False
            self.complete[core, pipe] |= self.flags[core, node.flag, number].popleft()
        elif node.kind == "barrier" and node.pipe != "ALL":
            self.complete[core, pipe] = self.work(core, pipe)
        elif node.kind == "barrier":
            return self.drain(core)
        elif node.kind == "send":
            self.sent[core, node.mode, number].append(self.work(core, pipe))
        elif node.kind == "receive":
            return self.receive(core, pipe, node.mode, number)
        else:
            if core not in self.arrived and self.drain(core):
                self.arrived.add(core)
                self.sent[core, 3, 0].append(self.work(core, "S"))
            if core not in self.arrived or not self.receive(core, "S", 3, 0):
                return False
            self.arrived.remove(core)
        return True

    def step(self, core):
        for pipe in PIPES:
            if queue := self.queues[core, pipe]:
                self.complete[core, pipe] |= queue[0][0]
                if self.perform(core, pipe, *queue[0][1]):
                    queue.popleft()
                    return True
        if not self.ahead[core]:
            return False
        node = self.ahead[core][0][0]
        if node.pipe in ("S", "ALL") or (node.kind == "receive" and not self.waits_on_pipes):
            if not self.perform(core, "S", *self.ahead[core][0]):
                return False
        else:
            self.queues[core, node.pipe].append((self.complete[core, "S"], self.ahead[core][0]))
        self.ahead[core].popleft()
        return True

    def count_races(self):
        places = defaultdict(list)
        for core, bit, before, pipe, touches in self.accesses:
            for memory, tile, writes in touches:
                places[memory, tile, core if memory == "ub" else None].append(
                    (bit, before, writes, core if pipe == "S" else bit))
        return sum(a[3] != b[3] and (a[2] or b[2]) and not (a[0] & b[1] or b[0] & a[1])
                   for each in places.values() for a, b in combinations(each, 2))

    def count_faults(self):
        """Anything but a race counts as very many."""
        is_moving = True
        while is_moving:
            is_moving = False
            for core in CORES:
                while self.step(core):
                    is_moving = True
        is_left = any(len(sets) > self.taken[waiter, mode, number]
                      for (setter, mode, number), sets in list(self.sent.items())
                      for waiter in CORES if setter in feeders(mode, waiter))
        if self.misuses or is_left or any(
                [*self.ahead.values(), *self.queues.values(), *self.flags.values()]):
            return 10 ** 6
        return self.count_races()
