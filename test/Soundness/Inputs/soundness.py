#!/usr/bin/env python3
"""Compares kernel-cc's synchronisation verdicts on random kernels with an oracle's.

Exits with 1 if a faulty kernel is proved, a clean one is called faulty, or too few are
decided, and with 2 if kernel-cc cannot be run.
"""

import argparse
import json
import multiprocessing
import re
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import oracle_checks
from cuda_source import HEADER, kernel_source
from generator import FAMILIES, generate
from oracle import Finding

BATCH_SIZE = 50
VERDICTS = ("proved", "fault", "unknown")
REASONS_SHOWN = 10
COMMAND = ["kernel-cc", "--kopt-only", "--kopt-arch=sm_90", "--kopt-checks=sync",
           "--kopt-register-source=estimate"]


class ToolError(Exception):
    pass


@dataclass
class Result:
    seed: int
    family: str
    source: str
    finding: Finding | None
    verdict: str = "unknown"
    reason: str = ""
    errors: tuple = ()

    @property
    def truth(self):
        return "racy" if self.finding else "clean"

    @property
    def wrong(self):
        return self.verdict == ("proved" if self.finding else "fault")

    def describe(self):
        finding = self.finding.text if self.finding else "clean"
        return f"{self.source}// oracle: {finding}"


def prepare(seed, family):
    case = generate(seed, family)
    return Result(seed, case.family, kernel_source(case.kernel, f"k{seed}"), case.finding)


def analyse(source, timeout):
    report = source.with_suffix(".json")
    report.unlink(missing_ok=True)
    try:
        run = subprocess.run([*COMMAND, f"--kopt-report={report}", str(source)], timeout=timeout,
                             capture_output=True, text=True, errors="replace")
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ToolError(f"{source.name}: {error}") from None
    if run.returncode not in (0, 1) or not report.exists():
        raise ToolError(f"{source.name}: kernel-cc exited with {run.returncode}\n"
                        f"{run.stderr[-4000:]}")
    return json.loads(report.read_text())


def run_batch(options, folder, seeds):
    results = [prepare(seed, options.family) for seed in seeds]
    source = folder / f"{options.family}-{seeds[0]}-{seeds[-1]}.cu"
    source.write_text("\n".join([HEADER, *(result.source for result in results)]))
    if options.oracle_only:
        return results
    report = analyse(source, options.timeout)
    answers = {kernel["name"]: kernel.get("sync", {}) for kernel in report["kernels"]}
    for result in results:
        name = f"k{result.seed}"
        answer = answers.get(name, {})
        if answer.get("verdict") not in VERDICTS:
            raise ToolError(f"{source.name}: the report has no verdict for {name}")
        result.verdict, result.reason = answer["verdict"], answer.get("reason", "")
        result.errors = tuple(f"{d['id']}: {d['message']}" for d in report.get("diagnostics", [])
                              if d.get("kernel") == name and d["severity"] == "error")
    return results


def run_all(options, folder):
    seeds = range(options.seed, options.seed + options.count)
    batches = [seeds[i:i + BATCH_SIZE] for i in range(0, len(seeds), BATCH_SIZE)]
    work = partial(run_batch, options, folder)
    if options.jobs == 1:
        return [result for batch in map(work, batches) for result in batch]
    with multiprocessing.Pool(options.jobs) as pool:
        return [result for batch in pool.imap(work, batches) for result in batch]


def print_findings(results):
    counts = Counter((r.family, r.finding.kind if r.finding else "clean") for r in results)
    for (family, kind), count in sorted(counts.items()):
        print(f"{family:9}{kind:20}{count:7}")


def print_wrong(results):
    for result in results:
        print(f"WRONG: seed {result.seed} is {result.truth}, but the verdict is {result.verdict} "
              f"(--show {result.seed} --family {result.family})")
        print(result.describe())
        for error in result.errors:
            print(f"// kernel-cc: {error}")
        print()


def print_table(results):
    counts = Counter((r.family, r.truth, r.verdict) for r in results)
    print(f"{'oracle':15}" + "".join(f"{verdict:>9}" for verdict in VERDICTS))
    for family, truth in sorted({key[:2] for key in counts}):
        cells = "".join(f"{counts[family, truth, verdict]:9}" for verdict in VERDICTS)
        print(f"{family:9}{truth:6}{cells}")


def print_reasons(results):
    """Reasons that differ only in their numbers count as one."""
    seeds = {}
    for result in results:
        if result.verdict == "unknown":
            reason = re.sub(r"\d+", "N", re.sub(r"\S+\.cu\b", "FILE", result.reason))
            seeds.setdefault(reason or "no reason given", []).append(result.seed)
    if seeds:
        print("\ncommonest reasons for unknown:")
    for reason in sorted(seeds, key=lambda key: -len(seeds[key]))[:REASONS_SHOWN]:
        print(f"{len(seeds[reason]):7}  {reason} (seeds {', '.join(map(str, seeds[reason][:3]))})")


def at_least(minimum):
    def integer(text):
        if int(text) < minimum:
            raise argparse.ArgumentTypeError(f"must be at least {minimum}")
        return int(text)
    return integer


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seed", type=at_least(0), default=0, help="the seed of the first kernel")
    add("--count", type=at_least(1), default=200, help="the number of kernels")
    add("--family", choices=[*FAMILIES, "all"], default="all")
    add("--keep", type=Path, metavar="FOLDER", help="leave the sources and reports here")
    add("--jobs", type=at_least(1), default=1, help="the number of batches to run at once")
    add("--min-decided", type=float, default=0.8, help="the least share that is not unknown")
    add("--timeout", type=at_least(1), default=600, help="seconds for kernel-cc on one batch")
    add("--show", type=at_least(0), metavar="SEED", help="print one kernel, ready to compile")
    add("--oracle-only", action="store_true", help="count the oracle's findings; skip kernel-cc")
    add("--self-test", action="store_true", help="check the oracle on kernels with known answers")
    return parser.parse_args()


def main():
    options = parse_options()
    if options.self_test:
        suite = unittest.defaultTestLoader.loadTestsFromModule(oracle_checks)
        return 0 if unittest.TextTestRunner().run(suite).wasSuccessful() else 1
    if options.show is not None:
        print(HEADER, prepare(options.show, options.family).describe(), sep="\n")
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            results = run_all(options, folder)
        except ToolError as error:
            print(f"error: {error}", file=sys.stderr)
            return 2
    if options.oracle_only:
        print_findings(results)
        return 0
    wrong = [result for result in results if result.wrong]
    print_wrong(wrong)
    print_table(results)
    print_reasons(results)
    decided = sum(result.verdict != "unknown" for result in results) / len(results)
    print(f"\n{len(results)} kernels, {len(wrong)} wrong, {decided:.1%} decided "
          f"({options.min_decided:.1%} required)")
    return 1 if wrong or decided < options.min_decided else 0


if __name__ == "__main__":
    sys.exit(main())
