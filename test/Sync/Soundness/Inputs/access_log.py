"""Logs accesses and finds those that happens-before leaves unordered.

An epoch is what one thread does between two releases, or one side of an asynchronous copy.
Each epoch is one bit, so a set of epochs is an int. A thread's `known` set holds every epoch
that happens before its next step.
"""

from typing import NamedTuple


class Fault(Exception):
    def __init__(self, kind, detail, *sites):
        super().__init__(f"{kind}: {detail}")
        self.kind, self.sites = kind, sites


class Use(NamedTuple):
    """The `detail` of a "value" is what it stores; that of an "atomic" is (block, scope)."""

    writes: bool
    kind: str
    detail: tuple = ()

    def __str__(self):
        return f"{self.kind} {'write' if self.writes else 'read'}"


READ, WRITE = Use(False, "plain"), Use(True, "plain")
ASYNC_READ, ASYNC_WRITE = Use(False, "async"), Use(True, "async")


def _conflict(a, b):
    if not (a.writes or b.writes):
        return False
    if a.kind == b.kind == "value":
        return a.detail != b.detail
    if a.kind == b.kind == "atomic":
        return a.detail[0] != b.detail[0] and "block" in (a.detail[1], b.detail[1])
    return True


class AccessLog:
    """The accesses of one launch: cells[address][use] is a set of epochs.

    The first race is kept in `race`, and the run goes on, since a race counts only in a launch
    that stays in bounds.
    """

    def __init__(self, memory, cell_bytes):
        self.memory, self.cell_bytes = memory, cell_bytes
        self.owners = []
        self.cells = {}
        self.race = None

    def new_epoch(self, owner):
        self.owners.append(owner)
        return 1 << len(self.owners) - 1

    def owner(self, epochs):
        return self.owners[epochs.bit_length() - 1]

    def touch(self, site, address, size, use, epoch, known):
        cells = self.cells
        for cell in range(address, address + size, self.cell_bytes):
            uses = cells.get(cell)
            if uses is None:
                cells[cell] = {use: epoch}
                continue
            if not self.race:
                for other, epochs in uses.items():
                    if epochs & known != epochs and _conflict(use, other):
                        self.race = self._race(site, cell, use, epoch, other, epochs & ~known)
            uses[use] = uses.get(use, 0) | epoch

    def plain_writes(self, address, size):
        """The epochs that wrote this range through the generic proxy."""
        found = 0
        for cell in range(address, address + size, self.cell_bytes):
            for use, epochs in self.cells.get(cell, {}).items():
                if use.writes and use.kind != "async":
                    found |= epochs
        return found

    def holds_data(self, address):
        """Whether this word has been given a value that the oracle does not compute."""
        return any(use in (WRITE, ASYNC_WRITE) or use.detail[:1] == ("data",)
                   for cell in range(address, address + 4, self.cell_bytes)
                   for use in self.cells.get(cell, ()))

    def _race(self, site, cell, use, epoch, other, unordered):
        kind = "shared-race" if self.memory.is_shared(cell) else "global-race"
        if "async" in (use.kind, other.kind):
            kind = "async-race"
        return Fault(kind, f"{self.memory.describe(cell)}: {other} by {self.owner(unordered)}, "
                           f"then {use} by {self.owner(epoch)}", site)
