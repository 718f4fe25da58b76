"""Memory, and the checks of each access to it.

Every access is of whole 32-bit words. Global and constant memory keep no contents, so a buffer of
many gigabytes costs nothing.
"""

from typing import NamedTuple

from arithmetic import DATA, UNWRITTEN, Wrapped
from findings import ALIGNMENT, BOUNDS, INITIALISATION, OVERFLOW, Fault, Unsure

WORD = 4
SEVERAL = "several threads"


class Allocation:
    def __init__(self, name, space, size, alignment):
        self.name, self.space, self.size, self.alignment = name, space, size, alignment
        self.words = {} if space in ("shared", "local") else None
        # Of each word of shared memory, since the last barrier.
        self.writers, self.readers = {}, {}


class Address(NamedTuple):
    """`taint` is an index that went into it and was wrapped or unwritten."""

    allocation: Allocation
    offset: int = 0
    taint: object = None


class Memory:
    def __init__(self, findings):
        self.doubts = findings.doubts
        self.thread = None

    def advance(self, address, index, step):
        allocation, offset, taint = address
        if type(index) is int:
            return Address(allocation, offset + index * step, taint)
        if index is DATA:
            raise Unsure("an index depends on data")
        if index is UNWRITTEN:
            return Address(allocation, offset, index)
        # Addresses have 64 bits, so a negative size_t does subtract.
        if (index.held - index.exact) % 2**64 == 0:
            return Address(allocation, offset + index.exact * step, taint)
        return Address(allocation, offset + index.held * step, taint or index)

    def column(self, index, width):
        if type(index) is int and not 0 <= index < width:
            self.doubts.add("an index leaves its row but not the array")
        return index

    def _check(self, address, size):
        allocation, offset, taint = address
        if taint is UNWRITTEN:
            raise Fault("an unwritten value reaches an address", INITIALISATION)
        inside = 0 <= offset <= allocation.size - size
        if taint or not inside or offset % size:
            kinds = {OVERFLOW: taint, BOUNDS: not inside, ALIGNMENT: offset % size}
            wrapped = f", as {taint.exact} wraps to {taint.held}" if type(taint) is Wrapped else ""
            raise Fault(f"{size} bytes at {offset} of the {allocation.size} of "
                        f"'{allocation.name}'{wrapped}", *filter(kinds.get, kinds))
        if allocation.alignment < size:
            self.doubts.add("the alignment depends on where an array is placed")
        return allocation, range(offset, offset + size, WORD)

    def _note(self, accessors, rivals, offsets):
        thread = self.thread
        for offset in offsets:
            if any(each.get(offset, thread) != thread for each in rivals):
                raise Unsure("a race in shared memory")
            accessors[offset] = thread if accessors.get(offset, thread) == thread else SEVERAL

    def load(self, address, size):
        allocation, offsets = self._check(address, size)
        if allocation.words is None:
            return DATA if size == WORD else (DATA,) * len(offsets)
        if allocation.space == "shared":
            self._note(allocation.readers, [allocation.writers], offsets)
        values = [allocation.words.get(offset, UNWRITTEN) for offset in offsets]
        return values[0] if size == WORD else tuple(values)

    def store(self, address, size, value):
        allocation, offsets = self._check(address, size)
        values = (value,) if size == WORD else value
        if UNWRITTEN in values:
            if allocation.words is None:
                raise Fault(f"an unwritten value is stored to '{allocation.name}'", INITIALISATION)
            self.doubts.add(f"an unwritten value is only stored to {allocation.space} memory")
        if allocation.space == "shared":
            self._note(allocation.writers, [allocation.writers, allocation.readers], offsets)
        if allocation.words is not None:
            allocation.words.update(zip(offsets, values))
