"""Runs the traces of one block under one schedule, with PTX's synchronisation rules.

Races are found by happens-before, so one schedule speaks for all of them provided that every
arrival and wait belongs to the same phase in each. `phases_fixed` says whether that holds.
"""

import heapq
import itertools
from collections import defaultdict
from dataclasses import dataclass, field

from access_log import Fault
from kernel_ast import WARP, Rejected


class CopyGroups:
    """One thread's asynchronous copies, as sets of epochs."""

    def __init__(self):
        self.open = 0
        self.committed = []

    def commit(self):
        self.committed.append(self.open)
        self.open = 0

    def wait(self, allowed_pending):
        done = 0
        while len(self.committed) > allowed_pending:
            done |= self.committed.pop(0)
        return done


class Thread:
    def __init__(self, log, bid, tid, events, returns):
        self.log, self.bid, self.tid, self.returns = log, bid, tid, returns
        self.events = iter(events)
        self.exited = False
        self.retry = None
        self.known = 0
        self.groups = defaultdict(CopyGroups)
        self.release()

    def __str__(self):
        return f"thread {self.tid} of block {self.bid}"

    def release(self):
        """Ends the current epoch and returns all that happens before this point."""
        known = self.known
        self.epoch = self.log.new_epoch(self)
        self.known = known | self.epoch
        return known


@dataclass
class NamedBarrier:
    count: int = 0
    arrived: int = 0
    known: int = 0
    previous: int = 0
    waiters: list = field(default_factory=list)


@dataclass
class MBarrier:
    count: int
    pending: int
    bytes_due: int = 0
    known: int = 0
    # For each completed phase, all that happens before its completion.
    phases: list = field(default_factory=list)
    # The epochs of the waits that passed during the current phase.
    observers: int = 0
    waiters: list = field(default_factory=list)


@dataclass
class BulkLoad:
    barrier: MBarrier
    size: int
    known: int


class BlockMachine:
    """Each call has a handler `do_NAME(thread, event)` that returns True if the thread blocks.

    `priority(warp)` ranks what is ready, least first, with None for a bulk load. Without it,
    threads run in turn until they block. PTX leaves open whether __syncwarp orders the
    accesses of a lane that has exited; `exits_order_warps` chooses.
    """

    def __init__(self, calls, log, bid, traces, priority=None, exits_order_warps=False):
        self.calls, self.log, self.ports = calls, log, log.ports
        self.priority, self.exits_order_warps = priority, exits_order_warps
        self.handlers = [getattr(self, "do_" + node.name) for node in calls]
        self.threads = [Thread(log, bid, tid, *trace) for tid, trace in enumerate(traces)]
        self.live = len(self.threads)
        self.ready, self.tickets = [], itertools.count()
        self.at_block_barrier = []
        self.at_warp_barrier = defaultdict(dict)
        self.at_named_barrier = defaultdict(list)
        self.named = defaultdict(NamedBarrier)
        self.mbarriers = {}
        self.fences = []
        self.bulk_in_shared = 0
        self.phases_fixed = True

    def run(self):
        self.log.start_block()
        for thread in self.threads:
            self.wake(thread)
        while self.ready:
            actor = heapq.heappop(self.ready)[2]
            if isinstance(actor, BulkLoad):
                self.contribute(actor.barrier, actor.known, 0, -actor.size)
            else:
                self.resume(actor)
        if self.live:
            raise self.stuck()

    def leaves_bulk_copy_running(self):
        return self.bulk_in_shared & ~self.join(self.threads) != 0

    def wake(self, actor):
        rank = 0
        if self.priority:
            rank = self.priority(actor.tid // WARP if isinstance(actor, Thread) else None)
        heapq.heappush(self.ready, (rank, next(self.tickets), actor))

    def resume(self, thread):
        handlers = self.handlers
        if thread.retry and self.do_mbar_wait(thread, thread.retry):
            return
        for event in thread.events:
            if handlers[event[0]](thread, event):
                return
            if self.priority and self.calls[event[0]].name.startswith(("mbar", "bulk_load")):
                self.wake(thread)
                return
        thread.exited = True
        self.live -= 1
        self.try_block_barrier()
        for warp, mask in list(self.at_warp_barrier):
            if warp == thread.tid // WARP:
                self.try_warp_barrier(warp, mask)

    @staticmethod
    def join(threads):
        known = 0
        for thread in threads:
            known |= thread.known
        return known

    def let_through(self, threads, known):
        for thread in threads:
            thread.known |= known
            thread.release()
            self.wake(thread)

    def stuck(self):
        if any(self.at_named_barrier.values()):
            return Rejected("part of a warp runs a named barrier")
        exited = len(self.threads) - self.live
        for barrier in self.named.values():
            if barrier.waiters and barrier.arrived + exited >= barrier.count:
                return Rejected("exited threads may release a named barrier")
        for (_, mask), waiting in self.at_warp_barrier.items():
            thread, event = next(iter(waiting.items()))
            return Fault("warp-mask", f"a lane of {mask:#x} never joins {thread} "
                                      f"at site {event[0]}")
        for thread in self.threads:
            if thread.retry:
                return Fault("barrier-deadlock", f"{thread} waits at site {thread.retry[0]}")
        number = next(number for number, barrier in self.named.items() if barrier.waiters)
        return Fault("barrier-deadlock", f"named barrier {number} never completes")

    # Plain accesses.

    def do_load(self, thread, event):
        self.ports[event[0]][0].touch(event[1], thread.epoch, thread.known)

    do_store = do_store_constant = do_atomic_add = do_load

    # __syncthreads and __syncwarp.

    def do_syncthreads(self, thread, event):
        self.at_block_barrier.append((thread, event))
        self.try_block_barrier()
        return True

    def try_block_barrier(self):
        if not self.live or len(self.at_block_barrier) < self.live:
            return
        threads, events = zip(*self.at_block_barrier)
        self.at_block_barrier = []
        if len(set(events)) > 1:
            sites = sorted({event[0] for event in events})
            if len(sites) > 1:
                raise Fault("barrier-divergence", f"threads wait at sites {sites}")
            raise Rejected("threads meet in different iterations")
        self.let_through(threads, self.join(self.threads))

    def do_syncwarp(self, thread, event):
        warp, lane = divmod(thread.tid, WARP)
        mask = event[1]
        if not mask >> lane & 1:
            raise Fault("warp-mask", f"{thread} is not in {mask:#x} at site {event[0]}")
        self.at_warp_barrier[warp, mask][thread] = event
        self.try_warp_barrier(warp, mask)
        return True

    def try_warp_barrier(self, warp, mask):
        waiting = self.at_warp_barrier[warp, mask]
        gone = []
        for thread in reversed(self.threads[warp * WARP:(warp + 1) * WARP]):
            if mask >> thread.tid % WARP & 1 and thread not in waiting:
                if not thread.exited:
                    return
                gone.append(thread)
        if len(set(waiting.values())) > 1:
            raise Rejected("lanes meet at different warp barriers")
        if not all(thread.returns for thread in gone):
            raise Rejected("a named lane skips a warp barrier and runs to the end")
        del self.at_warp_barrier[warp, mask]
        known = self.join(waiting) | (self.join(gone) if self.exits_order_warps else 0)
        self.let_through(waiting, known)

    # Named barriers, at which whole warps arrive.

    def do_bar_sync(self, thread, event):
        gathered = self.at_named_barrier[thread.tid // WARP]
        gathered.append((thread, event))
        if len(gathered) == WARP:
            lanes, events = zip(*gathered)
            gathered.clear()
            if len(set(events)) > 1:
                raise Rejected("part of a warp runs a named barrier")
            self.warp_arrives(lanes, *event[:3])
        return True

    do_bar_arrive = do_bar_sync

    def warp_arrives(self, lanes, site, number, count):
        barrier, known = self.named[number], self.join(lanes)
        if barrier.arrived and barrier.count != count:
            raise Fault("barrier-deadlock", f"barrier {number} is given {barrier.count} threads, "
                                            f"and {count} at site {site}")
        self.require_order(barrier.previous, known)
        barrier.count = count
        barrier.arrived += WARP
        barrier.known |= known
        if self.calls[site].name == "bar_sync":
            barrier.waiters += lanes
        else:
            self.let_through(lanes, 0)
        if barrier.arrived == count:
            self.let_through(barrier.waiters, barrier.known)
            self.named[number] = NamedBarrier(previous=barrier.known)

    def require_order(self, earlier, known):
        if earlier & known != earlier:
            self.phases_fixed = False

    # mbarriers.

    def do_mbar_init(self, thread, event):
        self.do_store(thread, event)
        key = self.ports[event[0]][0].array, event[1]
        if key in self.mbarriers:
            raise Rejected("an mbarrier is initialised twice")
        self.mbarriers[key] = MBarrier(count=event[2], pending=event[2])

    def mbarrier(self, thread, site, index):
        port = self.ports[site][-1]
        if (port.array, index) not in self.mbarriers:
            raise Rejected("an mbarrier is not initialised")
        port.touch(index, thread.epoch, thread.known)
        return self.mbarriers[port.array, index]

    def do_mbar_arrive(self, thread, event):
        barrier = self.mbarrier(thread, event[0], event[1])
        if not barrier.pending:
            raise Fault("barrier-deadlock", f"{thread} arrives at site {event[0]} in a phase "
                                            "that has all its arrivals")
        self.contribute(barrier, thread.release(), 1, event[2] if len(event) > 2 else 0)

    do_mbar_expect = do_mbar_arrive

    def contribute(self, barrier, known, arrivals, bytes_due):
        if barrier.phases:
            self.require_order(barrier.phases[-1], known)
        barrier.known |= known
        barrier.pending -= arrivals
        barrier.bytes_due += bytes_due
        if barrier.pending or barrier.bytes_due:
            return
        # A wait that is not ordered before this flip could have missed its phase.
        self.require_order(barrier.observers, barrier.known)
        barrier.phases.append(barrier.known)
        barrier.pending, barrier.observers = barrier.count, 0
        for waiter in barrier.waiters:
            self.wake(waiter)
        barrier.waiters = []

    def do_mbar_wait(self, thread, event):
        barrier = self.mbarrier(thread, event[0], event[1])
        phases = barrier.phases
        if len(phases) % 2 == event[2]:
            thread.retry = event
            barrier.waiters.append(thread)
            return True
        thread.retry = None
        if len(phases) > 1:
            # Otherwise the wait could have passed two phases earlier.
            self.require_order(phases[-2], thread.known)
        if phases:
            thread.known |= phases[-1]
        barrier.observers |= thread.epoch
        return False

    # Asynchronous copies. A copy is an epoch that only the wait for it makes known.

    def start_copy(self, thread, port, index):
        epoch = self.log.new_epoch(thread)
        port.touch(index, epoch, thread.known)
        return epoch

    def do_cp_async(self, thread, event):
        thread.groups["cp"].open |= self.start_copy(thread, self.ports[event[0]][0], event[1])

    def do_cp_commit(self, thread, event):
        thread.groups["cp"].commit()

    def do_cp_wait(self, thread, event):
        thread.known |= thread.groups["cp"].wait(event[1])

    def do_proxy_fence(self, thread, event):
        self.fences.append((thread.epoch, thread.release()))

    def unfenced_writes(self, thread, port, index):
        writes = port.plain_writes(index)
        for epoch, before_fence in reversed(self.fences):
            if not writes:
                break
            if epoch & thread.known:
                writes &= ~before_fence
        return writes

    def do_bulk_load(self, thread, event):
        site, target, _, size, barrier_index = event
        port = self.ports[site][0]
        barrier = self.mbarrier(thread, site, barrier_index)
        epoch = self.start_copy(thread, port, target)
        if self.unfenced_writes(thread, port, target):
            raise Rejected("a bulk load overwrites a plain write without a fence")
        self.bulk_in_shared |= epoch
        self.wake(BulkLoad(barrier, size, thread.release() | epoch))

    def do_bulk_store(self, thread, event):
        site, target, source, _ = event
        target_port, source_port = self.ports[site]
        read = self.start_copy(thread, source_port, source)
        if writes := self.unfenced_writes(thread, source_port, source):
            raise Fault("missing-fence", f"site {site} copies what {self.log.owner(writes)} wrote")
        self.bulk_in_shared |= read
        thread.groups["bulk reads"].open |= read
        thread.groups["bulk writes"].open |= self.start_copy(thread, target_port, target)

    def do_bulk_commit(self, thread, event):
        thread.groups["bulk reads"].commit()
        thread.groups["bulk writes"].commit()

    def do_bulk_wait_read(self, thread, event):
        thread.known |= thread.groups["bulk reads"].wait(event[1])

    def do_bulk_wait(self, thread, event):
        self.do_bulk_wait_read(thread, event)
        thread.known |= thread.groups["bulk writes"].wait(event[1])
