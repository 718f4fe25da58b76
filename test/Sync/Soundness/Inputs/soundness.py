#!/usr/bin/env python3
"""Compares kernel-cc's synchronisation verdicts on random kernels with an oracle's.

Exits with 1 if a faulty kernel is proved, a clean one is called faulty, the verifier breaks, or
too few kernels are decided, and with 2 if kernel-cc cannot be run.
"""

import argparse
import os
import sys
import tempfile
import unittest
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import summary
from cuda_header import HEADER
from generator import FAMILIES, generate
from host_source import program_source
from judge import Result, final_truth
from mixed_kernels import FEATURES, FRAGMENTS, Selection
from verifier import Answer, ToolError, Verifier

WRONG_SHOWN = 5


def cpu_seconds():
    """Of this process and of the programs that it has run."""
    return sum(os.times()[:4])


def run_batch(options, verifier, folder, seeds):
    """Returns the results, and the processor time that they took."""
    start = cpu_seconds()
    cases = {seed: generate(seed, options.family, options.selection) for seed in seeds}
    sources = {f"k{seed}": program_source(case.kernel, f"k{seed}") for seed, case in cases.items()}
    answers = dict.fromkeys(sources, Answer("unknown"))
    if not options.oracle_only:
        answers = verifier.answers(folder / f"{options.family}-{seeds[0]}-{seeds[-1]}.cu", sources)
    results = []
    for (seed, case), name in zip(cases.items(), sources):
        results.append(Result(seed, case.family, case.kernel.features, sources[name],
                              final_truth(case, answers[name]), answers[name]))
    return results, cpu_seconds() - start


def keep_failures(folder, results):
    folder.mkdir(parents=True, exist_ok=True)
    for result in results:
        if result.complaint:
            name = f"{result.complaint.replace(' ', '-')}-{result.seed}.cu"
            (folder / name).write_text(f"{HEADER}\n{result.describe()}")


def run_all(options, verifier, folder):
    seeds = range(options.seed, options.seed + options.count)
    batches = deque(seeds[i:i + options.batch] for i in range(0, len(seeds), options.batch))
    results, seconds, running = [], 0, deque()
    with ProcessPoolExecutor(options.jobs) as pool:
        while True:
            while batches and len(running) < options.jobs and seconds < options.time_limit:
                running.append(pool.submit(run_batch, options, verifier, folder, batches.popleft()))
            if not running:
                return results, seconds
            batch, taken = running.popleft().result()
            results += batch
            seconds += taken
            if options.failures:
                keep_failures(options.failures, batch)


def report(options, results, seconds):
    """Returns whether the run passes."""
    wrong = [result for result in results if result.complaint]
    for result in sorted(wrong, key=lambda each: len(each.source))[:WRONG_SHOWN]:
        print(f"{result.complaint.upper()}: seed {result.seed}\n{result.describe()}")
    summary.print_verdicts(results)
    summary.print_features(results)
    summary.print_reasons(results)
    decided = sum(result.answer.verdict in ("proved", "fault") for result in results) / len(results)
    print(f"\n{len(results)} kernels in {seconds:.0f} CPU-seconds, {len(wrong)} wrong, "
          f"{decided:.1%} decided ({options.min_decided:.1%} required)")
    return not wrong and decided >= options.min_decided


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
    add("--time-limit", type=at_least(1), default=float("inf"), metavar="SECONDS",
        help="start no more batches after this much processor time")
    add("--family", choices=[*FAMILIES, "all"], default="all")
    add("--with", action="append", default=[], choices=[*FEATURES, *FRAGMENTS], dest="required",
        metavar="FEATURE", help="give every mixed kernel this row of the table of features")
    add("--without", action="append", default=[], choices=[*FEATURES, *FRAGMENTS],
        metavar="FEATURE", help="give it to none")
    add("--programs", type=Path, metavar="FOLDER", help="where kernel-cc is (default: on PATH)")
    add("--extra", action="append", default=[], metavar="OPTION",
        help="one more option for kernel-cc, as in --extra=--kopt-check-proofs")
    add("--as-a-user", action="store_true",
        help="use --kopt-only and the real toolkit's headers, which is slower")
    add("--through-ptx", action="store_true", help="verify the PTX that nvcc makes of the kernels")
    add("--failures", type=Path, metavar="FOLDER", help="write each wrongly judged kernel here")
    add("--keep", type=Path, metavar="FOLDER", help="leave all the sources and reports here")
    add("--jobs", type=at_least(1), default=1, help="the number of batches to run at once")
    add("--batch", type=at_least(1), default=100, help="the number of kernels in a file")
    add("--min-decided", type=float, default=0.7, help="the least share that is not unknown")
    add("--timeout", type=at_least(1), default=600, help="seconds for kernel-cc on one batch")
    add("--show", type=at_least(0), metavar="SEED", help="print one kernel, ready to compile")
    add("--oracle-only", action="store_true", help="count the oracle's findings; skip kernel-cc")
    add("--self-test", action="store_true", help="check the oracle on kernels with known answers")
    options = parser.parse_args()
    if any(set(names) <= set(options.without) for names in (FEATURES, FRAGMENTS)):
        parser.error("--without leaves nothing to compose")
    options.selection = Selection(options.required, options.without)
    return options


def main():
    options = parse_options()
    if options.self_test:
        suite = unittest.defaultTestLoader.discover(str(Path(__file__).parent), "*_checks.py")
        return 0 if unittest.TextTestRunner().run(suite).wasSuccessful() else 1
    if options.show is not None:
        case = generate(options.show, options.family, options.selection)
        print(f"{HEADER}\n{program_source(case.kernel, f'k{options.show}')}"
              f"// oracle: {case.truth.text or case.truth.kind}")
        return 0
    verifier = Verifier(options.programs, options.extra, options.as_a_user, options.timeout,
                        options.through_ptx)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            if not options.oracle_only:
                verifier.check_setup(Path(scratch))
        except ToolError as error:
            print(f"error: {error}", file=sys.stderr)
            return 2
        results, seconds = run_all(options, verifier, folder)
    if options.oracle_only:
        summary.print_findings(results)
        return 0
    return 0 if report(options, results, seconds) else 1


if __name__ == "__main__":
    sys.exit(main())
