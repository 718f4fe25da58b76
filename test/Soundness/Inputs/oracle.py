"""Decides whether a kernel is faulty for any allowed n, by running all of its threads."""

import math
import random
from typing import NamedTuple

from access_log import AccessLog, Fault
from block_machine import BlockMachine
from kernel_ast import WARP, Rejected, calls
from tracer import Tracer

RANDOM_SCHEDULES = 3


class Finding(NamedTuple):
    kind: str
    text: str


def _schedules(warps):
    """Each warp eager and then lazy, with copies earliest and latest; then random orders."""
    for chosen in range(warps):
        for rank in (-1, 1):
            for copy_rank in (-2, 2):
                ranks = {chosen: rank, None: copy_rank}
                yield lambda warp, ranks=ranks: ranks.get(warp, 0)
    for seed in range(RANDOM_SCHEDULES):
        yield lambda warp, rng=random.Random(seed): rng.random()


def _run(sites, launch, **options):
    """Raises the first fault; otherwise returns the finished blocks."""
    log = AccessLog(sites)
    machines = []
    for bid, traces in enumerate(launch):
        machines.append(BlockMachine(sites, log, bid, traces, **options))
        machines[-1].run()
    return machines


def _check_launch(sites, launch):
    """Returns only if the launch is clean under every schedule."""
    try:
        machines = _run(sites, launch)
    except Fault:
        if any(node.name == "syncwarp" for node in sites):
            _run(sites, launch, exits_order_warps=True)
            raise Rejected("the verdict depends on whether __syncwarp orders exited lanes")
        raise
    if not all(machine.phases_fixed for machine in machines):
        for priority in _schedules(math.ceil(len(launch[0]) / WARP)):
            _run(sites, launch, priority=priority)
        raise Rejected("happens-before does not fix the phases")
    if any(machine.leaves_bulk_copy_running() for machine in machines):
        raise Rejected("a block exits while a bulk copy uses its shared memory")


def examine(kernel):
    """Returns a Finding, or None for a clean kernel. Raises Rejected if it is neither."""
    tracer, sites = Tracer(kernel), calls(kernel)
    # Tracing comes first because even a faulty kernel must be in bounds for every n.
    launches = [tracer.launch(n) for n in range(kernel.limit + 1 if tracer.reads_n else 1)]
    doubt = None
    for n, launch in enumerate(launches):
        try:
            _check_launch(sites, launch)
        except Fault as fault:
            return Finding(fault.kind, f"n = {n}: {fault}")
        except Rejected as rejection:
            doubt = rejection
    if doubt:
        raise doubt
    return None
