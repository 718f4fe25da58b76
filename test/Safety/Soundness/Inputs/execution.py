"""The oracle: runs a program's host code, and every thread of every launch."""

from itertools import product

from allocations import Address, Allocation, Memory
from arithmetic import DATA, UNWRITTEN, Arithmetic, holds, mix
from c_statements import translate
from findings import Fault, Findings, Truth, Unsure

MOST_TRIPS = 100_000
MALLOC_ALIGNMENT = 256


def _known(size):
    if type(size) is not int or size < 0:
        raise Unsure("the host computes a size that is negative or wraps")
    return size


def _extent(sizes):
    sizes = sizes if type(sizes) is tuple else (sizes,)
    if not all(map(_known, sizes)):
        raise Unsure("an empty launch")
    return (*sizes, 1, 1)[:3]


class _Machine:
    def __init__(self):
        self.findings = Findings()
        self.memory = Memory(self.findings)
        self.shared, self.dynamic_bytes, self.trips = {}, 0, 0

    def names(self):
        """What translated code refers to."""
        arithmetic, memory = Arithmetic(self.findings), self.memory
        functions = [holds, mix, arithmetic.convert, arithmetic.operate, arithmetic.scramble,
                     arithmetic.compare, memory.advance, memory.column, memory.load, memory.store,
                     self.allocate, self.array, self.count_trip, self.launch]
        return {"DATA": DATA, "UNWRITTEN": UNWRITTEN} | {each.__name__: each for each in functions}

    def allocate(self, name, size):
        return Address(Allocation(name, "global", _known(size), MALLOC_ALIGNMENT))

    def array(self, name, space, size, alignment):
        """An array of no size is the dynamic shared memory."""
        allocation = Allocation(name, space, size or self.dynamic_bytes, alignment)
        if space == "shared":
            allocation = self.shared.setdefault(name if size else "", allocation)
        return Address(allocation)

    def count_trip(self):
        self.trips += 1
        if self.trips > MOST_TRIPS:
            raise Unsure("the loops run too long")

    def launch(self, kernel, arguments, grid, block, dynamic_bytes=0):
        grid, block, self.dynamic_bytes = _extent(grid), _extent(block), _known(dynamic_bytes)
        for place in product(*map(range, grid)):
            self.shared = {}
            self._run_block(place, {thread: kernel(thread, place, block, grid, *arguments)
                                    for thread in product(*map(range, block))})

    def _run_block(self, place, threads):
        """Stops at the first barrier after a fault, since the faulty thread's stores are lost."""
        is_faulty = False
        while threads and not is_faulty:
            for thread, steps in list(threads.items()):
                self.memory.thread = thread
                try:
                    next(steps)
                except StopIteration:
                    del threads[thread]
                except Fault as fault:
                    self.findings.add_fault(fault, f"thread {thread} of block {place}")
                    is_faulty = True
            for allocation in self.shared.values():
                allocation.writers, allocation.readers = {}, {}


def examine(source):
    """`source` has constant arrays, one kernel, and one host function with no parameters."""
    machine = _Machine()
    names = machine.names()
    exec(translate(source), names)
    try:
        names["host"]()
    except Unsure as reason:
        return Truth("unsure", text=str(reason))
    return machine.findings.truth()
