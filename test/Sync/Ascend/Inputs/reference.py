"""The Ascend model of docs/ascend.md for one input, written apart from the verifier.

Each core first runs the kernel alone. Its calls, the methods of `Core` and `Queue` that have the
API's names, turn into instructions for its pipes. reference_machine.py then runs those together.
"""
from collections import defaultdict, deque
from typing import NamedTuple

from reference_machine import UNDECIDED, Access, Counter, Gate, Machine, Pipe
from reference_syntax import translate

INVALID, UNPAIRED, DEADLOCK = "sync-invalid", "flag-unpaired", "sync-deadlock"
TILE = 256
CELL = TILE // 2  # Every access starts at a multiple of this many elements.
CROSS_IDS, SECOND_VECTOR = range(11), 16


class Target(NamedTuple):
    chip: str
    blocks: int
    has_auto_sync: bool = False


class Stop(Exception):
    """Ends a run with a fault's id, or with UNDECIDED."""


def require(condition, otherwise):
    if not condition:
        raise Stop(otherwise)


class Tensor:
    """`memory` is GM, UB or the position of a cube core's buffer."""

    def __init__(self, core, memory, buffer, size, start=0):
        self.core, self.memory, self.buffer, self.size = core, memory, buffer, size
        self.start = start

    def __getitem__(self, offset):
        return Tensor(self.core, self.memory, self.buffer, self.size, self.start + offset)

    def cells(self, count):
        start, end = self.start, self.start + count
        assert 0 <= start and end <= self.size and start % CELL == 0, "a misplaced access"
        return [(self.buffer, each) for each in range(start, end, CELL)]

    def GetValue(self, index):
        self.core.access("S", None, self[index], 1)

    def SetValue(self, index, _):
        self.core.access("S", self[index], None, 1)


class Queue:
    def __init__(self, core, position, depth):
        self.core, self.depth = core, depth
        self.producer, self.consumer = {"VECIN": ("MTE2", "V"), "VECOUT": ("V", "MTE3")}[position]
        self.buffers, self.queued, self.held, self.freed = deque(), deque(), set(), {}

    def AllocTensor(self, of):
        require(len(self.held) < len(self.buffers), DEADLOCK)
        tensor = self.buffers[0]
        require(tensor not in self.held, UNDECIDED)  # One is free, but it is not its turn.
        self.buffers.rotate(-1)
        self.held.add(tensor)
        if tensor in self.freed:
            self.core.wait(self.producer, self.freed[tensor])
        return tensor

    def is_queued(self, tensor):
        return any(tensor is each for each, _ in self.queued)

    def EnQue(self, tensor):
        self.core.machine.expect(not self.is_queued(tensor), UNPAIRED)
        require(tensor in self.held, UNDECIDED)
        self.queued.append((tensor, self.core.signal(self.producer, Counter())))
        require(self.depth == 0 or len(self.queued) <= self.depth, INVALID)

    def DeQue(self, of):
        require(self.queued, DEADLOCK)
        tensor, counter = self.queued.popleft()
        self.core.wait(self.consumer, counter)
        return tensor

    def FreeTensor(self, tensor):
        self.core.machine.expect(tensor in self.held, UNPAIRED)
        self.core.machine.expect(tensor in self.held and not self.is_queued(tensor), UNDECIDED)
        self.held.discard(tensor)
        self.freed[tensor] = self.core.signal(self.consumer, Counter())


class Core:
    """`sub` is 0 or 1 for a vector core, and None for a cube core."""

    def __init__(self, launch, block, sub):
        self.launch, self.machine, self.block, self.sub = launch, launch.machine, block, sub
        self.ASCEND_IS_AIC, self.ASCEND_IS_AIV = sub is None, sub is not None
        self.index = 2 * block + sub if launch.is_mixed and sub is not None else block
        self.is_950 = launch.target.chip == "ascend950"
        self.program, self.pipes = deque(), {}
        for name in ("S", "V", "MTE2", "MTE3", "M", "FIX"):
            self.pipes[name] = Pipe(name, self.pipes)
        self.flags, self.just_set = defaultdict(Counter), set()
        self.cross = defaultdict(lambda: Counter(15, INVALID))  # By (is mode 4, id).
        self.unfinished = defaultdict(list)  # What a DataSyncBarrier waits for, by memory.
        self.queues, self.locks, self.unlocks, self.mutex_count = [], {}, {}, 0
        self.is_atomic = self.has_literal_mutex = self.has_early_access = False
        self.calls = defaultdict(int)
        self.gm_writes, self.next_task = 0, Counter()

    def issue(self, pipe, step, operand=None):
        self.program.append((self.pipes[pipe], step, operand))

    def signal(self, pipe, counter):
        self.issue(pipe, self.machine.signal, counter)
        return counter

    def wait(self, pipe, counter):
        self.issue(pipe, self.machine.wait, counter)

    def drain(self):
        self.issue("S", self.machine.drain)

    def check_exit(self):
        require(not (self.queues and self.has_literal_mutex), INVALID)
        self.machine.expect(not (self.locks or any(each.queued for each in self.queues)), UNPAIRED)

    # The launch, and memory.

    def KERNEL_TASK_TYPE_DEFAULT(self, _):
        """`Launch` has already read it."""

    def GetBlockIdx(self):
        return self.index

    def GetSubBlockIdx(self):
        return self.sub or 0

    def get_block_idx(self):
        return self.block

    def TPipe(self):
        return self

    def TQue(self, of):
        self.queues.append(Queue(self, *of))
        return self.queues[-1]

    def InitBuffer(self, queue, count, size):
        queue.buffers.extend(Tensor(self, "UB", object(), size // 4) for _ in range(count))

    def Global(self, name, of=()):
        return Tensor(self, "GM", name, 2 ** 31)

    def Local(self, _, tiles=1, of=()):
        return Tensor(self, of[1] if len(of) > 1 else "UB", object(), tiles * TILE)

    # Accesses.

    def access(self, pipe, to, source, count):
        memories = (to and to.memory, source and source.memory)
        # In a mixed kernel, each kind of core skips the other's operations.
        if pipe != "S" and ("UB" in memories) == self.ASCEND_IS_AIC:
            return
        access = Access(self.machine, source.cells(count) if source else (),
                        to.cells(count) if to else (), self.is_atomic and memories[0] == "GM")
        self.issue(pipe, self.machine.access, access)
        for memory, event in zip(memories, (access.write_event, access.read_event)):
            if memory:
                self.unfinished[memory].append((access, event))
        if "GM" in memories and not self.calls["WaitPreTaskEnd"]:
            self.has_early_access = True
        if memories[0] == "GM":
            self.gm_writes |= access.write_event

    def DataCopy(self, to, source, count):
        pipe = "MTE2" if source.memory == "GM" else "MTE3" if to.memory == "GM" else "V"
        self.access(pipe, to, source, count)

    def Abs(self, to, source, count):
        self.access("V", to, source, count)

    def Duplicate(self, to, _, count):
        self.access("V", to, None, count)

    def Store(self, to, source):
        self.access("FIX", to, source, TILE)

    def SetAtomicAdd(self, of):
        self.is_atomic = True

    def SetAtomicNone(self):
        self.is_atomic = False

    # Order within a core.

    def SetFlag(self, number, of):
        require(0 <= number <= 7, INVALID)
        self.machine.expect((of, number) not in self.just_set, UNPAIRED)
        self.just_set.add((of, number))
        self.signal(of[0].split("_")[0], self.flags[of, number])

    def WaitFlag(self, number, of):
        require(0 <= number <= 7, INVALID)
        self.just_set.discard((of, number))
        self.wait(of[0].split("_")[1], self.flags[of, number])

    def PipeBarrier(self, of):
        require(of[0] != "S", INVALID)
        if of[0] == "ALL":
            self.drain()
        else:
            self.issue(of[0], self.machine.barrier)

    def DataSyncBarrier(self, of):
        """Of a copy, it waits only for the end that is in its memory."""
        for memory in {"ALL": list(self.unfinished), "DDR": ["GM"], "UB": ["UB"]}[of[0]]:
            self.issue("S", self.machine.finish, self.unfinished.pop(memory, []))

    def AllocMutexID(self):
        self.mutex_count += 1
        return f"allocated {self.mutex_count}"

    def ReleaseMutexID(self, _):
        """No kernel allocates an id after it has released one."""

    def Lock(self, mutex, of):
        require(self.is_950 and mutex not in self.locks, INVALID)
        if isinstance(mutex, int):
            require(0 <= mutex <= 27, INVALID)
            self.has_literal_mutex = True
        self.locks[mutex] = of[0]
        if mutex in self.unlocks:  # The latest unlock follows all earlier ones.
            self.wait(of[0], self.unlocks[mutex])

    def Unlock(self, mutex, of):
        require(self.locks.pop(mutex, None) == of[0], INVALID)
        self.unlocks[mutex] = self.signal(of[0], Counter())

    # Order between cores.

    def check_cross_id(self, number, is_mode_4):
        is_for_second = is_mode_4 and self.ASCEND_IS_AIC and number >= SECOND_VECTOR
        require(number - SECOND_VECTOR * is_for_second in CROSS_IDS, INVALID)

    def cross_route(self, mode, number):
        """Returns the cores that must all set, the cores whose counter then rises, and its id."""
        launch = self.launch
        if mode == 0:
            kind = launch.cubes if self.ASCEND_IS_AIC else launch.vectors
            return kind, kind, number
        require(launch.is_mixed and (mode != 1 or self.ASCEND_IS_AIV), UNDECIDED)
        cube, pair = [launch.cubes[self.block]], launch.vectors[2 * self.block:][:2]
        if mode == 1:
            return pair, pair, number
        if mode == 2:
            return (cube, pair, number) if self.ASCEND_IS_AIC else (pair, cube, number)
        if self.ASCEND_IS_AIC:
            return cube, [pair[number // SECOND_VECTOR]], number % SECOND_VECTOR
        return [self], cube, number + SECOND_VECTOR * self.sub

    def CrossCoreSetFlag(self, number, of):
        mode, pipe = of
        require(mode in (0, 1, 2) or (mode == 4 and self.is_950), INVALID)
        require(pipe != "ALL" and (pipe != "S" or self.is_950), INVALID)
        self.check_cross_id(number, mode == 4)
        setters, waiters, theirs = self.cross_route(mode, number)
        key = (mode, number, setters[0])
        if key not in self.launch.gates:
            self.launch.gates[key] = Gate(setters, [each.cross[mode == 4, theirs]
                                                    for each in waiters])
        self.issue(pipe, self.machine.arrive, (self.launch.gates[key], self))

    def CrossCoreWaitFlag(self, number, of=(0, "S")):
        mode, pipe = of if self.is_950 else (0, "S")
        self.check_cross_id(number, mode == 4)
        require(pipe != "ALL" and mode != 3, UNDECIDED)
        self.wait(pipe, self.cross[mode == 4, number])

    def SyncAll(self, gm=None, ub=None, used=0, of=("true",)):
        launch = self.launch
        members = launch.vectors if of[0] == "true" else launch.cores
        if gm:
            require(of[0] == "true", INVALID)
            used = used or len(members)
            require(self in members[:used] and launch.used_cores in (None, used), UNDECIDED)
            require(used <= len(members), DEADLOCK)
            members, launch.used_cores = members[:used], used
        self.drain()
        if self in members:
            key = (bool(gm), len(members))
            if key not in launch.barriers:
                launch.barriers[key] = Gate(members, [Counter() for _ in members])
            self.issue("S", self.machine.arrive, (launch.barriers[key], self))
            self.wait("S", launch.barriers[key].counters[members.index(self)])

    def IBSet(self, gm, ub, setter, event):
        if self.ASCEND_IS_AIV:
            require(0 <= setter < len(self.launch.vectors), INVALID)
            self.machine.expect(setter == self.index, UNDECIDED)
            self.drain()
            self.signal("S", self.launch.slots[setter, event])

    def IBWait(self, gm, ub, setter, event):
        if self.ASCEND_IS_AIV:
            require(0 <= setter < len(self.launch.vectors) and setter != self.index, INVALID)
            self.drain()
            self.wait("S", self.launch.slots[setter, event])

    def enter_chain(self, call):
        if self.ASCEND_IS_AIV:
            self.calls[call] += 1
            require(self.calls["Init"], INVALID)
            require(self.calls["Init"] == 1, UNDECIDED)
            self.drain()
        return self.ASCEND_IS_AIV

    def InitDetermineComputeWorkspace(self, gm, ub):
        self.enter_chain("Init")

    def WaitPreBlock(self, gm, ub):
        """Core 0 passes at once the first time, and then follows the last core's round before."""
        if self.enter_chain("WaitPreBlock") and (self.index or self.calls["WaitPreBlock"] > 1):
            self.wait("S", self.launch.chain[(self.index - 1) % len(self.launch.vectors)])

    def NotifyNextBlock(self, gm, ub):
        if self.enter_chain("NotifyNextBlock"):
            self.signal("S", self.launch.chain[self.index])

    # Order between tasks.

    def WaitPreTaskEnd(self):
        self.calls["WaitPreTaskEnd"] += 1

    def SetNextTaskStart(self, of=("MTE3", "FIX")):
        self.calls["SetNextTaskStart"] += 1
        self.signal(of[self.ASCEND_IS_AIC], self.next_task)


class Launch:
    """One run of a kernel: its cores, and what they share."""

    def __init__(self, kernel):
        self.target, self.task_calls = kernel.target, kernel.task_calls
        self.machine, self.is_mixed = Machine(self.target.has_auto_sync), kernel.is_mixed
        blocks, subs = range(self.target.blocks), (0, 1) if self.is_mixed else (0,)
        self.vectors = [Core(self, block, sub) for block in blocks for sub in subs]
        self.cubes = [Core(self, block, None) for block in blocks if self.is_mixed]
        self.cores = self.vectors + self.cubes
        self.gates, self.barriers, self.used_cores = {}, {}, None
        self.slots, self.chain = defaultdict(lambda: Counter(1, UNDECIDED)), defaultdict(Counter)

    def run(self, function, inputs, direction):
        try:
            for core in self.cores:
                function(core, *inputs)
                core.check_exit()
            self.check_calls()
            require(self.machine.run(self.cores, direction), DEADLOCK)
            self.check_tasks()
            self.check_leftovers()
        except Stop as stop:
            self.machine.faults.add(stop.args[0])
        return self.machine.faults

    def check_calls(self):
        require(all(core.calls[call] == 1 for core in self.cores for call in self.task_calls),
                INVALID)
        self.machine.expect(len({core.calls[call] for core in self.vectors
                                 for call in ("WaitPreBlock", "NotifyNextBlock")}) == 1, DEADLOCK)
        fed = [counter for gate in self.gates.values() for counter in gate.counters]
        if len(set(fed)) < len(fed):  # Sets in two modes may reach one counter in either order.
            self.machine.has_contest = True

    def check_tasks(self):
        for core in self.cores:
            if "WaitPreTaskEnd" in self.task_calls:
                self.machine.expect(not core.has_early_access, "task-race")
            if "SetNextTaskStart" in self.task_calls:
                self.machine.expect(not core.gm_writes & ~core.next_task.signals[0], "task-race")

    def check_leftovers(self):
        for core in self.cores:
            require(not any(each.signals for each in [*core.flags.values(), *core.cross.values()]),
                    UNPAIRED)
        require(not any(any(gate.sets.values()) for gate in self.gates.values()), UNPAIRED)
        require(not any(slot.signals for slot in self.slots.values()), UNDECIDED)


class Kernel:
    def __init__(self, body, target):
        self.function, self.target, self.is_mixed = translate(body), target, "MIX_AIC_1_2" in body
        self.task_calls = [call for call in ("WaitPreTaskEnd", "SetNextTaskStart")
                           if call in body and target.chip != "ascend910b"]

    def faults(self, n=0, m=0, shift=0):
        """Returns the ids of the faults with these arguments, and perhaps UNDECIDED.

        A deadlock or an invalid call may end the run, and so hide other faults.
        """
        launch = Launch(self)
        faults = launch.run(self.function, (n, m, shift), 1)
        if launch.machine.has_contest:
            faults |= {UNDECIDED} | Launch(self).run(self.function, (n, m, shift), -1)
        return faults
