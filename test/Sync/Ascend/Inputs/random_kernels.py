"""Compares the verifier's verdicts on random Ascend kernels with those of reference.py.

A seed decides a kernel and its target. The kernel is a correct idiom from random_idioms.py, and
half of them then get one change from random_mutations.py. A proof is wrong if the reference finds
a fault for any input that it tries. A fault is wrong if the reference finds it neither on its
witness nor on those inputs. A fault is unjudged if the model leaves its witness's outcome open.

The status is 1 if a verdict is wrong, if kernel-cc fails, or if too few kernels are decided.
"""
import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from random import Random

from random_idioms import FAMILIES, Writer
from random_mutations import mutate
from reference import DEADLOCK, INVALID, UNDECIDED, Kernel, Target

TARGETS = [Target("ascend910b", 2), Target("ascend950", 2), Target("ascend910_93", 3),
           Target("ascend950", 3, has_auto_sync=True), Target("ascend910b", 3, has_auto_sync=True)]
KERNELS_PER_FILE = 100
LEAST_DECIDED = 0.8
COLUMNS = ["proved", "fault", "unknown", "unjudged", "wrong"]

ARGUMENTS = ["n", "m", "shift"]
INPUTS = [(0, 0, 0), (1, 1, 1), (2, 2, 0), (3, 1, 2), (4, 3, 1), (7, 1, 3), (0, 2, 1), (2, 0, 1),
          (1, 7, 0), (-1, -1, -1)]
LONG_INPUTS = [(18, 1, 0), (1, 18, 0)]  # Enough to take a cross-core counter past 15.

# A fault in the file spares it the search for redundant flags, which is slow.
HEAD = '#include "common.h"\nKERNEL faulty() { PipeBarrier<PIPE_S>(); }\n'


class Sample:
    """The kernel of one seed."""

    def __init__(self, seed):
        self.seed, self.target, random = seed, TARGETS[seed % len(TARGETS)], Random(seed)
        self.family, = random.choices(list(FAMILIES), [
            weight * (self.target.chip == "ascend950" or not needs_950)
            for _, weight, _, needs_950 in FAMILIES.values()])
        idiom, _, mixed_share, _ = FAMILIES[self.family]
        writer = Writer(random, self.target, random.random() < mixed_share)
        lines = writer.kernel(idiom)
        self.mutation, lines = (mutate(random, writer.setup, lines) if random.random() < 0.5
                                else (None, writer.setup + lines))
        self.body, depth = "", 1
        for line in writer.prologue(lines) + lines:
            depth -= line == "}"
            self.body += f"{'  ' * depth}{line}\n"
            depth += line.endswith("{")

    def source(self):
        return (f"// {self.family}, mutation: {self.mutation}\n"
                f"KERNEL k{self.seed}(GM_ADDR w, GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR state,\n"
                f"    int32_t n, int32_t m, int32_t shift) {{\n{self.body}}}\n")

    def inputs(self):
        """The values to try, with 0 for an argument that the kernel does not use."""
        is_used = [bool(re.search(rf"\b{name}\b", self.body)) for name in ARGUMENTS]
        return list(dict.fromkeys(
            tuple(value * used for value, used in zip(values, is_used))
            for values in INPUTS + LONG_INPUTS * ("CrossCore" in self.body)))


def options(target):
    return ["--kopt-only", "--kopt-checks=sync", f"--kopt-arch={target.chip}",
            f"--kopt-cores={target.blocks}",
            f"--kopt-auto-sync={'on' if target.has_auto_sync else 'off'}"]


def witness(fault):
    notes = " ".join(note["message"] for note in fault.get("related", []))
    values = dict(re.findall(r"(\w+) = (-?\d+)", notes))
    return tuple(int(values.get(name, 0)) for name in ARGUMENTS)


def shows(fault, found):
    """The reference may stop at a deadlock or an invalid call, so those stand for any fault."""
    return bool(found & {fault["id"], DEADLOCK, INVALID})


def judge(sample, verdict, faults):
    """Returns the sample's column, and for a wrong verdict the reason."""
    if verdict == "unknown":
        return verdict, ""
    kernel = Kernel(sample.body, sample.target)
    if verdict == "proved":
        for values in sample.inputs():
            if found := kernel.faults(*values) - {UNDECIDED}:
                return "wrong", f"proved, but (n, m, shift) = {values} gives {sorted(found)}"
        return verdict, ""
    if not faults:
        return "wrong", f"the verdict is {verdict}, but no fault is reported"
    for fault in faults:
        found = kernel.faults(*witness(fault))
        if shows(fault, found) or any(shows(fault, kernel.faults(*values))
                                      for values in sample.inputs()):
            continue
        if UNDECIDED not in found:
            return "wrong", (f"{fault['id']} ({fault['message']}), but (n, m, shift) = "
                             f"{witness(fault)} gives {sorted(found)}")
        verdict = "unjudged"
    return verdict, ""


def analyse(program, samples):
    """Returns kernel-cc's report on samples of one target, or raises CalledProcessError."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "random.cpp")
        path.write_text(HEAD + "".join(sample.source() for sample in samples))
        run = subprocess.run([program, *options(samples[0].target), "--kopt-report-format=json",
                              f"-I{Path(__file__).parent}", path], capture_output=True, text=True)
    if run.returncode != 1:
        raise subprocess.CalledProcessError(run.returncode, program, stderr=run.stderr)
    return json.loads(run.stdout)


def check_file(program, seeds):
    """Returns the (seed, family, column, reason) of each seed, or kernel-cc's failure as text."""
    samples = [Sample(seed) for seed in seeds]
    try:
        report = analyse(program, samples)
    except subprocess.CalledProcessError as error:
        return f"kernel-cc gave status {error.returncode} for {seeds}:\n{error.stderr[-2000:]}"
    verdicts = {each["name"]: each["sync"]["verdict"] for each in report["kernels"]}
    faults = defaultdict(list)
    for each in report["diagnostics"]:
        if each["severity"] == "error":
            faults[each.get("kernel")].append(each)
    return [(each.seed, each.family,
             *judge(each, verdicts[f"k{each.seed}"], faults[f"k{each.seed}"])) for each in samples]


def split_into_files(seeds):
    for offset in range(len(TARGETS)):
        alike = seeds[offset::len(TARGETS)]
        for first in range(0, len(alike), KERNELS_PER_FILE):
            yield alike[first:first + KERNELS_PER_FILE]


def check(program, seeds, jobs):
    """Prints each wrong verdict and the tallies, and returns whether all is well."""
    tallies, has_failed = {family: Counter() for family in FAMILIES}, False
    with ProcessPoolExecutor(jobs) as pool:
        for results in pool.map(partial(check_file, program), split_into_files(seeds)):
            if isinstance(results, str):
                print(results, flush=True)
                has_failed = True
                continue
            for seed, family, column, reason in results:
                tallies[family][column] += 1
                if reason:
                    print(f"seed {seed} ({family}) is wrong: {reason}", flush=True)
    total = sum(tallies.values(), Counter())
    print(f"{'family':16}" + "".join(f"{column:>9}" for column in COLUMNS))
    for family, tally in tallies.items():
        print(f"{family:16}" + "".join(f"{tally[column]:9}" for column in COLUMNS))
    print(", ".join(f"{total[column]} {column}" for column in COLUMNS))
    if total["proved"] + total["fault"] < LEAST_DECIDED * len(seeds):
        print(f"fewer than {LEAST_DECIDED:.0%} of the kernels are decided")
        return False
    return not has_failed and not total["wrong"]


def show(seed):
    sample = Sample(seed)
    print(f"// kernel-cc {' '.join(options(sample.target))}")
    print(f'#include "common.h"\n{sample.source()}', end="")
    kernel = Kernel(sample.body, sample.target)
    for values in sample.inputs():
        print(f"// (n, m, shift) = {values}: {', '.join(sorted(kernel.faults(*values))) or 'fine'}")


def main():
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=Path, metavar="DIR",
                        help="the folder of kernel-cc (default: search the PATH)")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--show", type=int, metavar="SEED",
                        help="only print this seed's kernel, and what the reference finds in it")
    arguments = parser.parse_args()
    if arguments.show is not None:
        show(arguments.show)
        return 0
    program = arguments.programs.resolve() / "kernel-cc" if arguments.programs else "kernel-cc"
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.count)
    return 0 if check(program, seeds, arguments.jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
