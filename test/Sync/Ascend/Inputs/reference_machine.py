"""Runs the pipes of all cores, and finds the accesses that nothing orders.

An event is a read, a write, or a wait on a counter with a limit. A set of events is an integer with
a bit for each. Each pipe knows which events are certain to be complete, whatever the timing, so one
run stands for every schedule unless two waits compete for one signal.

An instruction is (pipe, step, operand). `step(pipe, operand)` returns whether the pipe may go on.
"""
from collections import defaultdict, deque

# Not a fault: the model does not say what happens, or schedules differ and not all are tried.
UNDECIDED = "undecided"
AUTO_SYNC = {"S": ("S", "V", "MTE2", "MTE3"), "V": ("S", "V"), "MTE2": ("S",), "MTE3": ("S",)}


class Pipe:
    def __init__(self, name, siblings):
        self.name, self.siblings = name, siblings
        self.pending = deque()
        self.complete = 0  # The events that are over before its next instruction starts.
        self.started = 0  # Its own accesses so far.
        self.accesses = []


class Counter:
    """Signals that no wait has taken yet, each as the events that precede it.

    If some timing can put more than `limit` there at once, the result is `excess`.
    """

    def __init__(self, limit=None, excess=None):
        self.signals, self.limit, self.excess = deque(), limit, excess
        self.rises = self.waits = 0


class Gate:
    """Raises all of `counters` once each of `setters` has set it."""

    def __init__(self, setters, counters):
        self.sets, self.counters = {each: deque() for each in setters}, counters


class Access:
    """One instruction's read and write. `reads` and `writes` list their cells of memory."""

    def __init__(self, machine, reads, writes, is_atomic):
        self.read_event, self.write_event = machine.new_event(), machine.new_event()
        self.reads, self.writes, self.is_atomic = reads, writes, is_atomic
        self.before = None  # The events that precede it, once it has started.

    def conflicts_with(self, other):
        return not (set(self.writes).isdisjoint([*other.reads, *other.writes])
                    and set(other.writes).isdisjoint(self.reads))


class Machine:
    def __init__(self, has_auto_sync):
        self.ordered_with = AUTO_SYNC if has_auto_sync else {"S": ("S",)}
        self.faults, self.last_event, self.has_contest = set(), 1, False
        self.readers, self.writers, self.adders = (defaultdict(int) for _ in range(3))

    def expect(self, condition, otherwise):
        if not condition:
            self.faults.add(otherwise)

    def new_event(self):
        self.last_event <<= 1
        return self.last_event

    def access(self, pipe, access):
        if pipe.name == "S" and self.has_pending_conflict(pipe, access):
            return False
        conflicts = 0
        for cell in access.reads:
            conflicts |= self.writers[cell] | self.adders[cell]
        for cell in access.writes:
            conflicts |= self.readers[cell] | self.writers[cell]
            if not access.is_atomic:
                conflicts |= self.adders[cell]
        if unordered := conflicts & ~pipe.complete:
            self.report_races(pipe, unordered)
            if pipe.name == "S":
                self.await_conflicts(pipe, unordered)
        for cell in access.reads:
            self.readers[cell] |= access.read_event
        for cell in access.writes:
            (self.adders if access.is_atomic else self.writers)[cell] |= access.write_event
        access.before = pipe.complete
        pipe.accesses.append(access)
        pipe.started |= access.read_event | access.write_event
        if pipe.name == "S" and not access.writes:
            pipe.complete |= access.read_event
        return True

    def has_pending_conflict(self, scalar, access):
        """Whether automatic synchronisation waits for an access that has not even started."""
        return any(isinstance(earlier, Access) and earlier.conflicts_with(access)
                   for name in self.ordered_with["S"][1:]
                   for _, _, earlier in scalar.siblings[name].pending)

    def await_conflicts(self, scalar, unordered):
        """What automatic synchronisation puts before a scalar access precedes all later work."""
        for name in self.ordered_with["S"][1:]:
            for access in scalar.siblings[name].accesses:
                if unordered & (events := access.read_event | access.write_event):
                    scalar.complete |= access.before | events

    def report_races(self, pipe, unordered):
        for other in pipe.siblings.values():
            if unordered & other.started and other.name not in self.ordered_with.get(pipe.name, ()):
                self.faults.add("pipe-race")
            unordered &= ~other.started
        if unordered:
            self.faults.add("core-race")

    def rise(self, counter, before):
        counter.signals.append(before)
        counter.rises += 1
        if counter.limit and counter.rises - (before & counter.waits).bit_count() > counter.limit:
            self.faults.add(counter.excess)

    def signal(self, pipe, counter):
        self.rise(counter, pipe.complete | pipe.started)
        return True

    def arrive(self, pipe, operand):
        gate, setter = operand
        gate.sets[setter].append(pipe.complete | pipe.started)
        if all(gate.sets.values()):
            before = 0
            for sets in gate.sets.values():
                before |= sets.popleft()
            for counter in gate.counters:
                self.rise(counter, before)
        return True

    def wait(self, pipe, counter):
        if not counter.signals:
            return False
        if counter.waits & ~pipe.complete:
            self.has_contest = True
        pipe.complete |= counter.signals.popleft()
        if counter.limit:
            event = self.new_event()
            counter.waits |= event
            pipe.complete |= event
        return True

    @staticmethod
    def barrier(pipe, _):
        pipe.complete |= pipe.started
        return True

    @staticmethod
    def finish(scalar, awaited):
        """Waits for each (access, one of its events)."""
        if any(access.before is None for access, _ in awaited):
            return False
        for access, event in awaited:
            scalar.complete |= access.before | event
        return True

    @staticmethod
    def drain(scalar, _):
        if any(pipe.pending for pipe in scalar.siblings.values()):
            return False
        for pipe in scalar.siblings.values():
            scalar.complete |= pipe.complete | pipe.started
        return True

    @staticmethod
    def advance(program, scalar, pipes):
        """Lets S issue, and then each pipe work, until it blocks. Returns whether any did."""
        has_moved = False
        while program:
            pipe, step, operand = program[0]
            if pipe is not scalar:
                pipe.pending.append((scalar.complete, step, operand))
            elif not step(pipe, operand):
                break
            program.popleft()
            has_moved = True
        for pipe in pipes:
            while pipe.pending:
                at_issue, step, operand = pipe.pending[0]
                pipe.complete |= at_issue
                if not step(pipe, operand):
                    break
                pipe.pending.popleft()
                has_moved = True
        return has_moved

    def run(self, cores, direction):
        """Takes cores and pipes forwards (1) or backwards (-1). Returns whether all finished."""
        states = [(core.program, core.pipes["S"], list(core.pipes.values())[::direction])
                  for core in cores[::direction]]
        while any([self.advance(*state) for state in states]):
            pass
        return not any(program or any(pipe.pending for pipe in pipes)
                       for program, _, pipes in states)
