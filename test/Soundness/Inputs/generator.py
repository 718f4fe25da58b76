"""Turns a seed into a kernel whose verdict the oracle knows."""

import random
from typing import NamedTuple

from kernel_ast import Kernel, Rejected
from mutations import mutate
from oracle import Finding, examine
from pipeline_kernels import pipeline_kernel
from plain_kernels import plain_kernel

FAMILIES = {"plain": plain_kernel, "pipeline": pipeline_kernel}
PIPELINE_SHARE = 0.25
# These make about half of each family faulty.
MUTATED_SHARE = {"plain": 0.9, "pipeline": 0.68}


class Case(NamedTuple):
    family: str
    kernel: Kernel
    finding: Finding | None


def generate(seed, family="all"):
    """A seed gives the same kernel under "all" as under the family that "all" picks for it."""
    rng = random.Random(seed)
    drawn = "pipeline" if rng.random() < PIPELINE_SHARE else "plain"
    family = drawn if family == "all" else family
    mutated = rng.random() < MUTATED_SHARE[family]
    while True:
        kernel = FAMILIES[family](rng)
        if mutated:
            mutate(rng, kernel)
        try:
            return Case(family, kernel, examine(kernel))
        except Rejected:
            continue
