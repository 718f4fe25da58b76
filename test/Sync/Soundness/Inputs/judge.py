"""Holds a verdict against the oracle.

A proof holds under the assumptions that it lists, unless the visible code contradicts them. So
an assumption excuses a fault only where it speaks of something that the host leaves open. Most
never can: the oracle rejects a launch that leaves an array or overflows a signed type, and it
gives open pointers distinct buffers.
"""

import re
from dataclasses import dataclass, replace

from kernel_ast import INTEGERS, Rejected
from oracle import THOROUGH_THREADS, Truth, examine
from verifier import Answer

SPARE_BLOCKS = 2


@dataclass
class Result:
    seed: int
    family: str
    features: list
    source: str
    truth: Truth
    answer: Answer

    @property
    def complaint(self):
        """What is wrong with the verdict, or None."""
        if self.answer.verdict == "broken":
            return "broken"
        return {("faulty", "proved"): "wrong proof",
                ("clean", "fault"): "false alarm"}.get((self.truth.group, self.answer.verdict))

    def describe(self):
        answer = self.answer
        comments = [f"oracle: {self.truth.text or self.truth.kind}", f"verdict: {answer.verdict}",
                    *(f"assuming: {each}" for each in answer.assumptions), *answer.errors]
        return self.source + "".join(f"// {line}\n" for line in comments)


def _assumed_values(variable, assumptions):
    for text in assumptions if variable.source == "any" else ():
        if variable.name == "size" and text.startswith("the block is "):
            return [int(size) for size in re.findall(r"\d+", text)]
        if variable.name != "size" and text.startswith("the top bit of "):
            return [v for v in variable.values if 0 <= v < 1 << INTEGERS[variable.type][0] - 1]
    return variable.values


def _waits_for_outside(kernel):
    """Whether a deadlock stays in a wider grid, so that no missing block is meant to end it."""
    launches = [replace(each, grid=(each.grid[0] + SPARE_BLOCKS, *each.grid[1:]))
                for each in kernel.host.launches]
    wider = replace(kernel, host=replace(kernel.host, launches=launches))
    return examine(wider, THOROUGH_THREADS).kind == "barrier-deadlock"


def _truth_under(case, assumptions):
    kernel, truth = case.kernel, case.truth
    variables = [replace(each, values=_assumed_values(each, assumptions))
                 for each in kernel.host.variables]
    if variables != kernel.host.variables:
        kernel = replace(kernel, host=replace(kernel.host, variables=variables))
        truth = examine(kernel)
    if (truth.kind == "barrier-deadlock" and any("ends the wait" in text for text in assumptions)
            and _waits_for_outside(kernel)):
        return Truth("unsure", "it waits for a flag that only another kernel can set")
    if truth.kind.endswith("-race") and any("a write after a flag" in text for text in assumptions):
        return Truth("unsure", "the proof takes a write to be ordered by the flag that it follows")
    return truth


def final_truth(case, answer):
    """Looks again where the oracle's first look cannot settle a verdict."""
    try:
        if answer.verdict == "proved":
            return _truth_under(case, answer.assumptions)
        if answer.verdict == "fault" and case.truth.kind == "unsure":
            return examine(case.kernel, THOROUGH_THREADS)
    except Rejected as rejection:
        return Truth("unsure", str(rejection))
    return case.truth
