"""Logs accesses and finds those that happens-before leaves unordered.

An epoch is what one thread does between two releases, or one side of an asynchronous copy.
Each epoch is one bit, so a set of epochs is an int. A thread's `known` set holds every epoch
that happens before its next step.
"""

from collections import defaultdict

from kernel_ast import ELEMENT_BYTES


class Fault(Exception):
    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


# How each call uses its reference arguments, by position. `in` is never written.
USES = {
    "load": {0: "read"},
    "store": {0: "write"},
    "store_constant": {0: "constant"},
    "atomic_add": {0: "atomic"},
    "cp_async": {0: "async write"},
    "bulk_load": {0: "async write", 3: "atomic"},
    "bulk_store": {0: "async write", 1: "async read"},
    "mbar_init": {0: "write"},
    "mbar_arrive": {0: "atomic"},
    "mbar_expect": {0: "atomic"},
    "mbar_wait": {0: "atomic"},
}


def _conflict(a, b):
    if a.endswith("read") and b.endswith("read"):
        return False
    return a != b or a.endswith("write")


class Port:
    """One reference of one call, bound to the tables that it fills and checks."""

    def __init__(self, log, site, node, position, use):
        ref = node.args[position]
        self.log, self.site, self.array, self.use = log, site, ref.array, use
        self.cell_bytes = log.cell_bytes[ref.array]
        self.stride = ELEMENT_BYTES[ref.view] // self.cell_bytes
        is_bulk_data = node.name.startswith("bulk") and position < 2
        self.cells = node.args[2] // self.cell_bytes if is_bulk_data else self.stride
        tables = log.tables[ref.array]
        self.own = tables[use]
        self.rivals = [table for other, table in tables.items() if _conflict(use, other)]

    def touch(self, index, epoch, known):
        first = index * self.stride
        own = self.own
        for cell in range(first, first + self.cells) if self.cells > 1 else (first,):
            for table in self.rivals:
                if cell in table and table[cell] & known != table[cell]:
                    raise self._race(cell, epoch, table, table[cell] & ~known)
            own[cell] = own.get(cell, 0) | epoch

    def plain_writes(self, index):
        """The epochs that wrote this range through the generic proxy."""
        epochs = 0
        for use, table in self.log.tables[self.array].items():
            if use != "read" and not use.startswith("async"):
                for cell in range(index * self.stride, index * self.stride + self.cells):
                    epochs |= table.get(cell, 0)
        return epochs

    def _race(self, cell, epoch, table, unordered):
        other = next(use for use, rival in self.log.tables[self.array].items() if rival is table)
        kind = "global-race" if self.array == "out" else "shared-race"
        if "async" in self.use + other:
            kind = "async-race"
        return Fault(kind, f"byte {cell * self.cell_bytes} of {self.array}: {self.use} at site "
                           f"{self.site} by {self.log.owner(epoch)}, {other} by "
                           f"{self.log.owner(unordered)}")


class AccessLog:
    """The accesses of one launch: tables[array][use][cell] is a set of epochs."""

    def __init__(self, calls):
        self.owners = []
        self.tables = defaultdict(dict)
        self.cell_bytes = defaultdict(lambda: 16)
        uses = []
        for site, node in enumerate(calls):
            for position, use in USES.get(node.name, {}).items():
                ref = node.args[position]
                if use == "constant":
                    use = f"store of {ref.view} {node.args[1]}"
                self.tables[ref.array][use] = {}
                self.cell_bytes[ref.array] = min(self.cell_bytes[ref.array],
                                                 ELEMENT_BYTES[ref.view])
                uses.append((site, node, position, use))
        self.ports = [[] for _ in calls]
        for site, node, position, use in uses:
            self.ports[site].append(Port(self, site, node, position, use))

    def new_epoch(self, owner):
        self.owners.append(owner)
        return 1 << len(self.owners) - 1

    def owner(self, epochs):
        return self.owners[epochs.bit_length() - 1]

    def start_block(self):
        for array, tables in self.tables.items():
            if array != "out":
                for table in tables.values():
                    table.clear()
