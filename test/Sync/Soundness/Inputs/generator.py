"""Turns a seed into a kernel and what the oracle finds in it."""

import random
from typing import NamedTuple

from kernel_ast import Kernel, Rejected
from mixed_kernels import Selection, mixed_kernel
from mutations import mutate
from oracle import THOROUGH_THREADS, USUAL_THREADS, Truth, examine
from pipeline_kernels import pipeline_kernel
from plain_kernels import plain_kernel


class Family(NamedTuple):
    share: float
    # This makes a third to a half of the family faulty.
    mutated_share: float
    most_threads: int


FAMILIES = {"mixed": Family(0.94, 0.5, USUAL_THREADS), "plain": Family(0.04, 0.9, THOROUGH_THREADS),
            "pipeline": Family(0.02, 0.68, THOROUGH_THREADS)}


class Case(NamedTuple):
    family: str
    kernel: Kernel
    truth: Truth


def generate(seed, family="all", selection=Selection()):
    """A seed gives the same kernel under "all" as under the family that "all" picks for it."""
    rng = random.Random(seed)
    drawn, = rng.choices(list(FAMILIES), [each.share for each in FAMILIES.values()])
    family = drawn if family == "all" else family
    mutated = rng.random() < FAMILIES[family].mutated_share
    while True:
        if family == "mixed":
            kernel = mixed_kernel(rng, selection)
        else:
            kernel = plain_kernel(rng) if family == "plain" else pipeline_kernel(rng)
        if mutated:
            mutate(rng, kernel)
        try:
            return Case(family, kernel, examine(kernel, FAMILIES[family].most_threads))
        except Rejected:
            continue
