#!/usr/bin/env python3
"""Compares kernel-cc's safety verdicts on random kernels and their host code with an oracle's.

Exits with 1 if an unsafe kernel is proved, a safe one is called faulty, the verifier breaks, or
too few kernels are decided, and with 2 if kernel-cc cannot be run.
"""

import argparse
import os
import sys
import tempfile
import unittest
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from execution import examine
from programs import FAMILIES, HEADER, generate
from results import Result, annotated, print_tables
from safety_verifier import SafetyVerifier
from sync_test import verifier

WRONG_SHOWN = 5
FAMILY_NAMES = [family.__name__ for family in FAMILIES]


def run_batch(checker, folder, families, seeds):
    programs = [each for each in map(generate, seeds) if each.family in families]
    answers = checker.answers(folder / f"seeds-{seeds[0]}-{seeds[-1]}.cu",
                              {program.name: program.source for program in programs})
    return [Result(each, examine(each.source), answers[each.name]) for each in programs]


def keep_failures(folder, results):
    folder.mkdir(parents=True, exist_ok=True)
    for result in results:
        if result.complaint:
            name = f"{result.complaint.replace(' ', '-')}-{result.seed}.cu"
            (folder / name).write_text(f"{HEADER}\n{result.describe()}")


def run_all(options, checker, folder):
    seeds = range(options.first_seed, options.first_seed + options.count)
    batches = [seeds[i:i + options.batch] for i in range(0, len(seeds), options.batch)]
    families = set(options.family or FAMILY_NAMES) - set(options.without)
    results = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for batch in pool.map(partial(run_batch, checker, folder, families), batches):
            results += batch
            if options.failures:
                keep_failures(options.failures, batch)
    return results


def report(options, results):
    """Returns whether the run passes."""
    wrong = [result for result in results if result.complaint]
    for result in sorted(wrong, key=lambda each: len(each.program.source))[:WRONG_SHOWN]:
        print(f"{result.complaint.upper()}: seed {result.seed}\n{result.describe()}")
    print_tables(results)
    decided = sum(result.answer.verdict in ("proved", "fault") for result in results) / len(results)
    print(f"\n{len(results)} kernels in {sum(os.times()[:4]):.0f} CPU-seconds, {len(wrong)} wrong, "
          f"{decided:.1%} decided ({options.min_decided:.1%} required)")
    return not wrong and decided >= options.min_decided


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def natural(text):
    if int(text) < 0:
        raise argparse.ArgumentTypeError("must be at least 0")
    return int(text)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--first-seed", type=natural, default=0, help="the seed of the first kernel")
    add("--count", type=positive, default=200, help="the number of kernels")
    add("--family", action="append", choices=FAMILY_NAMES, help="skip the seeds of other families")
    add("--without", action="append", default=[], choices=FAMILY_NAMES, metavar="FAMILY",
        help="skip the seeds of this family")
    add("--programs", type=Path, metavar="FOLDER", help="where kernel-cc is (default: on PATH)")
    add("--extra", action="append", default=[], metavar="OPTION",
        help="one more option for kernel-cc, as in --extra=--kopt-sync-budget=1")
    add("--as-a-user", action="store_true",
        help="use --kopt-only and the real toolkit's headers, which is slower")
    add("--failures", type=Path, metavar="FOLDER", help="write each wrongly judged kernel here")
    add("--keep", type=Path, metavar="FOLDER", help="leave all the sources and reports here")
    add("--jobs", type=positive, default=1, help="the number of batches to run at once")
    add("--batch", type=positive, default=100, help="the number of kernels in a file")
    add("--min-decided", type=float, default=0.7, help="the least share that is not unknown")
    add("--timeout", type=positive, default=20, help="CPU-seconds for kernel-cc on one batch")
    add("--show", type=natural, metavar="SEED", help="print one program, ready to compile")
    add("--self-test", action="store_true", help="check the oracle on kernels with known answers")
    return parser.parse_args()


def main():
    options = parse_options()
    if options.self_test:
        suite = unittest.defaultTestLoader.loadTestsFromName("known_answers")
        return 0 if unittest.TextTestRunner().run(suite).wasSuccessful() else 1
    if options.show is not None:
        program = generate(options.show)
        print(f"{HEADER}\n{annotated(program, examine(program.source))}", end="")
        return 0
    checker = SafetyVerifier(options.programs, options.extra, options.as_a_user, options.timeout)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            checker.check_setup(Path(scratch))
        except verifier.ToolError as error:
            print(f"error: {error}", file=sys.stderr)
            return 2
        results = run_all(options, checker, folder)
    if not results:
        print("error: no seed is of a chosen family", file=sys.stderr)
        return 2
    return 0 if report(options, results) else 1


if __name__ == "__main__":
    sys.exit(main())
