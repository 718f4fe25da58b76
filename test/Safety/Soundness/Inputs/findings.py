"""What the oracle can find while it runs a program."""

from typing import NamedTuple

BOUNDS, ALIGNMENT = "out-of-bounds", "misaligned-access"
INITIALISATION, OVERFLOW = "uninitialized-read", "index-overflow"


class Fault(Exception):
    """Ends one thread."""

    def __init__(self, text, *kinds):
        super().__init__(text)
        self.kinds = kinds


class Unsure(Exception):
    """Ends the run: nothing that follows it, or came before, can be trusted."""


class Truth(NamedTuple):
    """`group` is "safe", "unsafe" or "unsure"."""

    group: str
    kinds: tuple = ()
    text: str = ""

    def __str__(self):
        return "; ".join(filter(None, [self.group, *self.kinds, self.text]))


class Findings:
    """A doubt keeps a program from being safe, but does not make it unsafe."""

    def __init__(self):
        self.faults, self.doubts, self.unexplained_wraps = {}, set(), set()

    def add_fault(self, fault, where):
        for kind in fault.kinds:
            self.faults.setdefault(kind, f"{where}: {fault}")

    def truth(self):
        if self.faults:
            return Truth("unsafe", tuple(sorted(self.faults)), next(iter(self.faults.values())))
        if self.doubts:
            return Truth("unsure", text=min(self.doubts))
        if self.unexplained_wraps:
            return Truth("unsure", text="a value wraps and is never used")
        return Truth("safe")
