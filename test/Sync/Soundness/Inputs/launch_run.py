"""Runs all the blocks of one launch together, under one schedule."""

import heapq
import itertools
import math

from access_log import AccessLog, Fault
from block_machine import BlockMachine, Thread
from kernel_ast import (DYNAMIC_ARRAYS, DYNAMIC_BYTES, ELEMENT_BYTES, WARP, Call, Ref, Rejected,
                        positions)


class Run:
    """`priority(thread)` ranks what is ready, least first, with None for a bulk load. Without
    it, threads run in turn until they block.

    PTX and the manual leave a few things open, and a `lenient` run takes each in the kernel's
    favour:
      - __syncwarp orders the accesses of a lane that has exited;
      - a fence and its flag may be in different threads, with a barrier between them;
      - a volatile or atomic access after a flag is seen needs no fence;
      - a volatile flag is atomic although no loop polls it;
      - `__ldg` may read what its own thread wrote, or what is written later;
      - two blocks with the same `gid` store the same data.
    """

    def __init__(self, kernel, program, memory, priority=None, lenient=False):
        self.kernel, self.program, self.memory = kernel, program, memory
        self.priority, self.lenient = priority, lenient
        self.calls = program.calls
        self.sizes = [ELEMENT_BYTES[node.args[0].view] if node.args
                      and isinstance(node.args[0], Ref) else 4 for node in self.calls]
        self.log = AccessLog(memory, min(self.sizes))
        self.polls_volatile = any(node.name == "await" and node.args[1] == "volatile"
                                  for node in self.calls)
        counts = sum(node.name == "count" for node in self.calls)
        self.uses_tickets = counts and counts > sum(
            isinstance(body[i], Call) and body[i].name == "count"
            for body, i in positions(kernel.body))
        self.ready, self.turns = [], itertools.count()
        self.blocks = []
        self.phases_fixed = self.flags_fixed = True

    def wake(self, actor):
        rank = self.priority(actor if isinstance(actor, Thread) else None) if self.priority else 0
        heapq.heappush(self.ready, (rank, next(self.turns), actor))

    def allocate_shared(self):
        allocate = self.memory.allocate
        arrays = [allocate(name, ELEMENT_BYTES[element] * length)
                  for name, (element, length) in self.kernel.shared.items()]
        return arrays + [allocate("dynamic memory", DYNAMIC_BYTES)] * len(DYNAMIC_ARRAYS)

    def start(self, grid, block, arguments):
        threads, start, address = math.prod(block), self.program.start, self.memory.address
        ids = list(itertools.product(*map(range, reversed(block))))
        # A kernel that is written for one axis numbers its blocks along that axis only.
        reads_y = self.kernel.grid[1] > 1
        blocks = math.prod(grid) if reads_y else grid[0]
        for number in range(math.prod(grid)):
            by, bx = divmod(number, grid[0])
            bid = number if reads_y else bx
            machine, arrays = BlockMachine(self, number), self.allocate_shared()
            self.blocks.append(machine)
            for tid, (tz, ty, tx) in enumerate(ids):
                thread = machine.add_thread(bid * threads + tid)
                thread.events = start(thread, address, tx, ty, tz, bx, by, tid, bid, thread.gid,
                                      tid % WARP, tid // WARP, threads, blocks, *arguments, *arrays)
                self.wake(thread)

    def finish(self):
        """Raises the first fault."""
        try:
            while self.ready:
                actor = heapq.heappop(self.ready)[2]
                actor.block.resume(actor)
            for machine in self.blocks:
                if machine.live:
                    raise machine.stuck()
        except Fault as fault:
            raise self.log.race or fault from None
        if self.log.race:
            raise self.log.race

    def check_exit(self):
        if any(machine.leaves_bulk_copy_running() for machine in self.blocks):
            raise Rejected("a block exits while a bulk copy uses its shared memory")
