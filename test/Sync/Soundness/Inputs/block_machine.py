"""Runs the threads of one block, with PTX's synchronisation rules.

Races are found by happens-before, so one schedule speaks for all of them provided that every
arrival and wait belongs to the same phase in each. `Run.phases_fixed` says whether so.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from access_log import ASYNC_READ, ASYNC_WRITE, READ, WRITE, Fault, Use
from flags import FlagRules
from kernel_ast import VOLATILE, WARP, Rejected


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
    def __init__(self, block, tid, gid):
        self.block, self.log, self.tid, self.gid = block, block.log, tid, gid
        self.events = None
        # The value of its last event, and whether it left by a `return`.
        self.result, self.returns = 0, False
        self.exited = False
        self.retry = None
        self.known = self.own = 0
        # By scope, what its last fence released, and what its next one would acquire.
        self.released, self.observed = [0, 0], [0, 0]
        self.groups = defaultdict(CopyGroups)
        self.release()

    def __str__(self):
        return f"thread {self.tid} of block {self.block.number}"

    def release(self):
        """Ends the current epoch and returns all that happens before this point."""
        known = self.known
        self.epoch = self.log.new_epoch(self)
        self.known = known | self.epoch
        self.own |= self.epoch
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
    block: object
    barrier: MBarrier
    size: int
    known: int


class BlockMachine(FlagRules):
    """Each call has a handler `do_NAME(thread, event)` that returns True if the thread blocks."""

    def __init__(self, run, number):
        self.run, self.number = run, number
        self.calls, self.log, self.wake = run.calls, run.log, run.wake
        self.handlers = [getattr(self, "do_" + node.name) for node in self.calls]
        self.threads = []
        self.live = 0
        self.at_block_barrier = []
        self.at_warp_barrier = defaultdict(dict)
        self.at_named_barrier = defaultdict(list)
        self.named = defaultdict(NamedBarrier)
        self.mbarriers = {}
        self.fences = []
        self.bulk_in_shared = 0

    def add_thread(self, gid):
        thread = Thread(self, len(self.threads), gid)
        self.threads.append(thread)
        self.live += 1
        return thread

    def leaves_bulk_copy_running(self):
        return self.bulk_in_shared and self.bulk_in_shared & ~self.join(self.threads) != 0

    def resume(self, actor):
        if isinstance(actor, BulkLoad):
            self.contribute(actor.barrier, actor.known, 0, -actor.size)
            return
        thread, handlers, preempts = actor, self.handlers, self.run.priority
        if thread.retry and handlers[thread.retry[0]](thread, thread.retry):
            return
        for event in thread.events:
            if handlers[event[0]](thread, event):
                return
            if preempts and self.calls[event[0]].name.startswith(("mbar", "bulk_load", "raise")):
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
        if self.run.lenient:
            self.share_fences(threads)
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
            return Fault("warp-mask", f"a lane of {mask:#x} never joins {thread}", event[0])
        for thread in self.threads:
            if thread.retry:
                return Fault("barrier-deadlock", f"{thread} waits for ever", thread.retry[0])
        number = next(number for number, barrier in self.named.items() if barrier.waiters)
        return Fault("barrier-deadlock", f"named barrier {number} never completes")

    # Plain accesses.

    def touch(self, thread, event, use):
        known = thread.known
        if self.run.lenient and (use.kind == "atomic"
                                 or self.calls[event[0]].args[0].view == VOLATILE):
            known |= thread.observed[0] | thread.observed[1]
        self.log.touch(event[0], event[1], self.run.sizes[event[0]], use, thread.epoch, known)

    def do_load(self, thread, event):
        self.touch(thread, event, READ)

    def do_store(self, thread, event):
        # The value is made from the site and `gid`, which two blocks may share.
        same = self.run.lenient and Use(True, "value", ("data", event[0], thread.gid))
        self.touch(thread, event, same or WRITE)

    do_store_in_function = do_store

    def do_load_read_only(self, thread, event):
        """The cache that `__ldg` reads is not coherent, so no barrier orders it."""
        epoch, known = self.log.new_epoch(thread), 0
        if self.run.lenient:
            epoch, known = thread.epoch, thread.own
        self.log.touch(event[0], event[1], self.run.sizes[event[0]], READ, epoch, known)

    def do_store_constant(self, thread, event):
        self.touch(thread, event, Use(True, "value", event[1:]))
        self.write_word(thread, event[1], event[2])

    # The input that lets every thread through has all the races that any input has.
    do_store_if_input = do_store_constant

    def do_fetch(self, thread, event):
        self.touch(thread, event, READ)
        thread.result = self.read_word(event[1]).value

    # __syncthreads and __syncwarp.

    def do_syncthreads(self, thread, event):
        self.at_block_barrier.append((thread, event))
        self.try_block_barrier()
        return True

    # Any number of barriers in a row order what one does.
    do_many_barriers = do_syncthreads

    def try_block_barrier(self):
        if not self.live or len(self.at_block_barrier) < self.live:
            return
        threads, events = zip(*self.at_block_barrier)
        self.at_block_barrier = []
        if len(set(events)) > 1:
            sites = sorted({event[0] for event in events})
            if len(sites) > 1:
                raise Fault("barrier-divergence", "threads wait at different barriers", *sites)
            raise Rejected("threads meet in different iterations")
        self.let_through(threads, self.join(self.threads))

    def do_syncwarp(self, thread, event):
        warp, lane = divmod(thread.tid, WARP)
        mask = event[1]
        if not mask >> lane & 1:
            raise Fault("warp-mask", f"{thread} is not in {mask:#x}", event[0])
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
        known = self.join(waiting) | (self.join(gone) if self.run.lenient else 0)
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
                                            f"and then {count}", site)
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
            self.run.phases_fixed = False

    # mbarriers.

    def do_mbar_init(self, thread, event):
        self.touch(thread, event, WRITE)
        if event[1] in self.mbarriers:
            raise Rejected("an mbarrier is initialised twice")
        self.mbarriers[event[1]] = MBarrier(count=event[2], pending=event[2])

    def mbarrier(self, thread, site, address):
        if address not in self.mbarriers:
            raise Rejected("an mbarrier is not initialised")
        self.log.touch(site, address, 8, self.atomic(True, "block"), thread.epoch, thread.known)
        return self.mbarriers[address]

    def do_mbar_arrive(self, thread, event):
        barrier = self.mbarrier(thread, event[0], event[1])
        if not barrier.pending:
            raise Fault("barrier-deadlock", f"{thread} arrives in a phase that is full", event[0])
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

    def start_copy(self, thread, site, address, size, use):
        epoch = self.log.new_epoch(thread)
        self.log.touch(site, address, size, use, epoch, thread.known)
        return epoch

    def do_cp_async(self, thread, event):
        site, target, _ = event
        epoch = self.start_copy(thread, site, target, self.run.sizes[site], ASYNC_WRITE)
        thread.groups["cp"].open |= epoch

    def do_cp_commit(self, thread, event):
        thread.groups["cp"].commit()

    def do_cp_wait(self, thread, event):
        thread.known |= thread.groups["cp"].wait(event[1])

    def do_proxy_fence(self, thread, event):
        self.fences.append((thread.epoch, thread.release()))

    def unfenced_writes(self, thread, address, size):
        writes = self.log.plain_writes(address, size)
        for epoch, before_fence in reversed(self.fences):
            if not writes:
                break
            if epoch & thread.known:
                writes &= ~before_fence
        return writes

    def do_bulk_load(self, thread, event):
        site, target, _, size, barrier_address = event
        barrier = self.mbarrier(thread, site, barrier_address)
        epoch = self.start_copy(thread, site, target, size, ASYNC_WRITE)
        if self.unfenced_writes(thread, target, size):
            raise Rejected("a bulk load overwrites a plain write without a fence")
        self.bulk_in_shared |= epoch
        self.wake(BulkLoad(self, barrier, size, thread.release() | epoch))

    def do_bulk_store(self, thread, event):
        site, target, source, size = event
        read = self.start_copy(thread, site, source, size, ASYNC_READ)
        if writes := self.unfenced_writes(thread, source, size):
            raise Fault("missing-fence", f"this copies what {self.log.owner(writes)} wrote", site)
        self.bulk_in_shared |= read
        thread.groups["bulk reads"].open |= read
        written = self.start_copy(thread, site, target, size, ASYNC_WRITE)
        thread.groups["bulk writes"].open |= written

    def do_bulk_commit(self, thread, event):
        thread.groups["bulk reads"].commit()
        thread.groups["bulk writes"].commit()

    def do_bulk_wait_read(self, thread, event):
        thread.known |= thread.groups["bulk reads"].wait(event[1])

    def do_bulk_wait(self, thread, event):
        self.do_bulk_wait_read(thread, event)
        thread.known |= thread.groups["bulk writes"].wait(event[1])
