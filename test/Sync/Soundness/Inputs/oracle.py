"""Decides whether a kernel is faulty by running every thread of the launches that its host makes.

It shares nothing with the verifier: it reads the generator's tree, and never the source or IR.
"""

import itertools
import math
import random
from typing import NamedTuple

from access_log import Fault
from cuda_source import call_text
from kernel_ast import WARP, Rejected
from launch_run import Run
from memory import Memory
from thread_program import HostProgram, ThreadProgram

RANDOM_SCHEDULES = 3
# The oracle tries no more values of the host's variables once it has run this many threads.
USUAL_THREADS, THOROUGH_THREADS = 400, 100_000
# A fault in a kernel with one of these may depend on how the rules are read.
DISPUTABLE = {"syncwarp", "raise", "count", "peek", "await", "load_read_only"}


class Truth(NamedTuple):
    """`kind` is the id of a fault, "clean", or "unsure" if the runs were clean but too few."""

    kind: str
    text: str = ""

    @property
    def group(self):
        return self.kind if self.kind in ("clean", "unsure") else "faulty"


def _schedules(run):
    """Last thread first; each warp eager and then lazy, with copies first and last; at random."""
    yield lambda thread: -(thread.block.number * 1024 + thread.tid) if thread else 0
    warps = 0 if run.phases_fixed else math.ceil(len(run.blocks[0].threads) / WARP)
    for chosen, rank, copy_rank in itertools.product(range(warps), (-1, 1), (-2, 2)):
        yield lambda thread, ranks={chosen: rank, None: copy_rank}: ranks.get(
            thread and thread.tid // WARP, 0)
    for seed in range(RANDOM_SCHEDULES):
        yield lambda thread, rng=random.Random(seed): rng.random()


class _Examiner:
    def __init__(self, kernel):
        self.kernel = kernel
        self.program = ThreadProgram(kernel)
        self.host = HostProgram(kernel, self.program.names_used)
        self.threads_run = 0

    def run(self, values, **options):
        """Makes the host's launches once. Raises the first fault, or returns the runs."""
        memory, runs = Memory(), []
        rows, launches = self.host.evaluate(*values, *memory.buffers.values())
        memory.fill_table(rows)
        for launch, (grid, block, arguments) in zip(self.kernel.host.launches, launches):
            memory.start_launch(launch.clears_flags)
            runs.append(Run(self.kernel, self.program, memory, **options))
            self.threads_run += math.prod(grid + block)
            runs[-1].start(grid, block, arguments)
            runs[-1].finish()
        return runs

    def explore(self, values, lenient):
        """Raises a fault, or returns whether the launches are clean under every schedule."""
        runs = self.run(values, lenient=lenient)
        loose = [run for run in runs if not (run.phases_fixed and run.flags_fixed)]
        for priority in _schedules(loose[0]) if loose else ():
            self.run(values, lenient=lenient, priority=priority)
        if not all(run.phases_fixed for run in runs):
            raise Rejected("happens-before does not fix the phases")
        for run in runs:
            run.check_exit()
        return not loose

    def is_disputable(self):
        return (any(node.name in DISPUTABLE for node in self.program.calls)
                or any(launch.grid[1] != self.kernel.grid[1]
                       for launch in self.kernel.host.launches))

    def is_faulty_when_lenient(self, values):
        try:
            self.explore(values, lenient=True)
        except Fault:
            return True
        return False

    def check(self, values):
        try:
            return self.explore(values, lenient=False)
        except Fault:
            if self.is_disputable() and not self.is_faulty_when_lenient(values):
                raise Rejected("the verdict depends on how the rules are read") from None
            raise

    def describe(self, values, fault):
        given = [f"{variable.name} = {value}"
                 for variable, value in zip(self.kernel.host.variables, values)]
        sites = [f"at `{call_text(self.program.calls[site])}`" for site in fault.sites]
        return Truth(fault.kind, ", ".join([*given, str(fault), *sites]))


def examine(kernel, most_threads=USUAL_THREADS):
    """Returns the Truth. Raises Rejected if the kernel is undefined, or its verdict disputed."""
    examiner = _Examiner(kernel)
    choices, is_sure = [], True
    for variable in kernel.host.variables:
        is_used = variable.name in examiner.host.names_used
        choices.append(variable.values if is_used else variable.values[:1])
        is_sure &= not (is_used and variable.source == "any")
    *others, largest = itertools.product(*choices)
    random.Random(0).shuffle(others)
    for values in (largest, *others):
        if examiner.threads_run > most_threads and values is not largest:
            return Truth("unsure", "not every value was tried")
        try:
            is_sure &= examiner.check(values)
        except Fault as fault:
            return examiner.describe(values, fault)
    return Truth("clean" if is_sure else "unsure")
