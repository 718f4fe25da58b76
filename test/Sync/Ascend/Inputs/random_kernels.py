"""Compares the verdicts on random mixed kernels with those of reference.py.

A kernel is a few accesses in loops, and synchronisation that is added at random until it is right
for short loops. Some then lose a part of it.
"""
import argparse
import random
import re
import sys
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path

from reference import BLOCKS, Loop, Machine, Statement
from twins import analyse

CUBE, VECTOR = "lane == 0", "lane > 0"
PIPES = {CUBE: ["FIX", "FIX", "MTE2"], VECTOR: ["S", "V", "MTE2", "MTE2", "MTE3", "MTE3"]}
HEAD = """KERNEL k{}(GM_ADDR work, int32_t n, int32_t m) {{
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  int32_t lane = ASCEND_IS_AIC ? 0 : 1 + GetSubBlockIdx(), block = get_block_idx();
  TPipe pipe;
  auto ub = Local(pipe, 4), l0c = Local<float, TPosition::CO1>(pipe);
  auto gm = Global(work);
"""


class Generator:
    def __init__(self, seed, waits_on_pipes):
        self.random, self.waits_on_pipes = random.Random(seed), waits_on_pipes
        self.is_mixed = self.random.random() < 0.5
        self.program, self.groups, self.ids = [], [], Counter()
        self.loops = [(self.program, Loop("i", "n", []))]
        if self.random.random() < 0.4:
            self.loops.append((self.pick(self.program, self.loops[0][1].body), Loop("j", "m", [])))
        for around, loop in self.loops:
            around.append(loop)
        self.pipes = set()
        for _ in range(self.random.randint(2, 4)):
            self.add_access()

    def pick(self, *choices):
        return self.random.choice(choices)

    def put(self, body, statement, after=None):
        first = body.index(after) + 1 if after else 0
        body.insert(self.random.randint(first, len(body)), statement)
        return body, statement

    def add_access(self):
        loop = self.pick(*[loop for _, loop in self.loops] * 2, None)
        i = loop.counter if loop else "0"
        turn = self.pick("0", f"{i} % 2", f"{i} % 2", f"({i} + 1) % 2", f"{i} % 3")
        own = f"(block * 2 + lane - 1) * 4 + {turn}"
        ub, guard = f"{turn}", VECTOR
        pipe = self.pick(*PIPES[VECTOR], *["FIX"] * 3 * self.is_mixed)
        if pipe == "FIX":
            touches, guard = [("gm", f"block * 8 + {self.pick(0, 4)} + {turn}", True)], CUBE
        elif pipe == "MTE2":
            other = self.pick(f"block * 8 + {turn}", f"(1 - block) * 8 + {turn}")
            touches = [("ub", ub, True), ("gm", other if self.is_mixed else own, False)]
        elif pipe == "MTE3":
            touches = [("gm", own, True), ("ub", ub, False)]
        elif pipe == "V":
            touches = [("ub", ub, True), ("ub", self.pick("0", ub), False)]
        else:
            touches = [("ub", ub, self.pick(False, True))]
        if loop and self.random.random() < 0.25:
            guard = f"({guard}) & ({self.pick(f'{i} > 0', f'{i} > 2', f'{i} + 1 < {loop.bound}')})"
        if pipe != "FIX":
            self.pipes.add(pipe)
        self.put(loop.body if loop else self.program,
                 Statement("access", pipe, guard, touches=touches))

    def make_pair(self):
        """A set and its wait, to be given a guard and an id."""
        pipes = sorted(self.pipes) * 2 + ["V", "MTE2"]
        if self.is_mixed and self.random.random() < 0.6:
            mode, setter, waiter = self.pick((2, CUBE, VECTOR), (2, VECTOR, CUBE),
                                             (1, VECTOR, VECTOR), (0, VECTOR, VECTOR))
            return (dict(kind="send", mode=mode, guard=setter,
                         pipe=self.pick(*[each for each in PIPES[setter] if each != "S"])),
                    dict(kind="receive", mode=mode, guard=waiter, pipe=self.pick(*PIPES[waiter])))
        first = self.pick(*pipes)
        second = self.pick(*[each for each in pipes if each != first])
        return (dict(kind="set", pipe=first, flag=f"{first}_{second}", guard=VECTOR),
                dict(kind="wait", pipe=second, flag=f"{first}_{second}", guard=VECTOR))

    def add_pair(self):
        around, loop = self.pick(*self.loops)
        setter, waiter = self.make_pair()
        base = self.ids[setter.get("flag")]
        if base > 6:
            return []

        def make(fields, number, guard="1"):
            return Statement(**{**fields, "id": f"{base} + {number}",
                                "guard": f"({fields['guard']}) & ({guard})"})

        i, lead = loop.counter, self.pick(1, 2)
        turn = self.pick("0", f"{i} % 2") if lead == 2 else "0"
        form = self.pick("straight", "straight", "outside", "guarded", "primed")
        if form in ("straight", "outside"):
            body, number = (loop.body, turn) if form == "straight" else (around, "0")
            first = self.put(body, make(setter, number))
            return [first, self.put(body, make(waiter, number), self.pick(*[first[1]] * 4, None))]
        if form == "guarded":
            return [self.put(loop.body, make(waiter, turn, f"{i} >= {lead}")),
                    self.put(loop.body, make(setter, turn, f"{i} + {lead} < {loop.bound}"))]
        group = [self.put(loop.body, make(waiter, turn)), self.put(loop.body, make(setter, turn))]
        for side in range(lead):
            for fields, offset in ((setter, 0), (waiter, 1)):
                group.append((around, make(fields, side * (turn != "0"))))
                around.insert(around.index(loop) + offset, group[-1][1])
        return group

    def add_barrier(self):
        body = self.pick(self.program, *[loop.body for _, loop in self.loops] * 2)
        if self.is_mixed and self.random.random() < 0.4:
            return [self.put(body, Statement("all"))]
        pipe = self.pick(*sorted(self.pipes - {"S"}), "FIX", "ALL")
        return [self.put(body, Statement("barrier", pipe))]

    def count_faults(self, inputs):
        return sum(Machine(self.program, {"n": n, "m": m}, self.waits_on_pipes).count_faults()
                   for n, m in inputs)

    def generate(self):
        short = [(2, 2), (1, 0)] if self.random.random() < 0.5 else [(4, 2)]
        faults = self.count_faults(short)
        for attempt in range(72):
            if faults == 0:
                break
            group = self.add_pair() if attempt < 48 and attempt % 8 else self.add_barrier()
            if group and (now := self.count_faults(short)) < faults:
                faults = now
                self.ids[group[0][1].flag or None] += 2
                self.groups.append(group)
            else:
                self.remove(group)
        if self.groups and self.random.random() < 0.3:
            self.remove(self.pick(*self.groups)[:self.pick(1, 9, 9)])
        return self

    @staticmethod
    def remove(group):
        for body, statement in group:
            body.remove(statement)


def spell_access(node):
    tensors = [f"{memory}[({tile}) * TILE]" for memory, tile, _ in node.touches]
    if node.pipe == "S":
        return tensors[0] + (".SetValue(0, 1.f)" if node.touches[0][2] else ".GetValue(0)")
    if node.pipe == "FIX":
        return f"Store({tensors[0]}, l0c)"
    return f"{'Abs' if node.pipe == 'V' else 'DataCopy'}({', '.join(tensors)}, TILE)"


def spell(body, indent="  "):
    for node in body:
        if isinstance(node, Loop):
            yield f"{indent}for (int32_t {node.counter} = 0; {node.counter} < {node.bound}; " \
                  f"++{node.counter}) {{\n{''.join(spell(node.body, indent + '  '))}{indent}}}\n"
            continue
        call = spell_access(node) if node.kind == "access" else {
            "set": f"SetFlag<HardEvent::{node.flag}>({node.id})",
            "wait": f"WaitFlag<HardEvent::{node.flag}>({node.id})",
            "barrier": f"PipeBarrier<PIPE_{node.pipe}>()",
            "send": f"CrossCoreSetFlag<{node.mode}, PIPE_{node.pipe}>({node.id})",
            "receive": f"CrossCoreWaitFlag<{node.mode}, PIPE_{node.pipe}>({node.id})",
            "all": "SyncAll<false>()"}[node.kind]
        yield f"{indent}if ({node.guard}) {call};\n"


def is_wrong(kernel, verdict, faults):
    if verdict == "proved":
        return kernel.count_faults(product([0, 1, 2, 3, 4, 7], [0, 1, 2, 3, 5])) > 0
    for fault in faults:
        inputs = dict(re.findall(r"(\w+) = (\d+)", fault["related"][-1]["message"]))
        if "past 15" not in fault["message"] and not kernel.count_faults(
                [(int(inputs.get("n", 0)), int(inputs.get("m", 0)))]):
            return True
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arch")
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.count)
    kernels = [Generator(seed, arguments.arch == "ascend950").generate() for seed in seeds]
    texts = [HEAD.format(seed) + "".join(spell(kernel.program)) + "}\n"
             for seed, kernel in zip(seeds, kernels)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "random.cpp")
        path.write_text('#include "common.h"\n' + "".join(texts))
        report = analyse(path, [f"--kopt-arch={arguments.arch}", f"--kopt-cores={BLOCKS}",
                                "--kopt-auto-sync=off", "--kopt-checks=sync"])
    tally = Counter()
    for kernel, text, entry in zip(kernels, texts, report["kernels"], strict=True):
        verdict = entry["sync"]["verdict"]
        tally[verdict] += 1
        if is_wrong(kernel, verdict, [each for each in report["diagnostics"]
                                      if each.get("kernel") == entry["name"]
                                      and each["severity"] == "error"]):
            tally["wrong"] += 1
            print(f"wrong verdict, {verdict}:\n{text}")
    print(", ".join(f"{tally[each]} {each}" for each in ("proved", "fault", "unknown", "wrong")))
    return tally["wrong"] > 0


if __name__ == "__main__":
    sys.exit(main())
