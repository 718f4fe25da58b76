"""Checks Ascend C kernels, and the twins that their comments describe.

`// -----` parts a file into sections, each with one kernel, which must be proved. A comment at
the end of a line describes a twin of that kernel and its verdict:

    // without: VERDICT
    // with OLD => NEW: VERDICT
    // as it is: VERDICT          (the kernel itself, which is then not proved)

A verdict is `proved`, `unknown` or a fault's id. A fault must name the line that was changed,
or one that ends in `// here`; in a section with no such line, any line will do.

With --safety, the verdicts are those of the safety verifier. With --repair, each race that a
deleted line causes, and each deleted flag, must be repaired with no more statements than that
line had.
"""
import argparse
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TWIN = re.compile(r"// (without|as it is|with (.+?) => (.*?)): ([a-z-]+)(?= //|$)")
NAME = re.compile(r"^(KERNEL )\w+")


@dataclass
class Kernel:
    label: str
    lines: list[str]
    verdict: str = "proved"
    changed: int = -1
    deleted: str = ""


def twins_of(lines: list[str], first_line: int) -> list[Kernel]:
    kernels = [Kernel(f"line {first_line}", lines)]
    for index, line in enumerate(lines):
        code = line.split("//")[0]
        for kind, old, new, verdict in TWIN.findall(line):
            twin = Kernel(f"line {first_line + index}, {kind}", list(lines), verdict, index)
            if kind == "as it is":
                kernels[0] = twin
                continue
            if old not in code:
                sys.exit(f"{twin.label}: the line has no '{old}'")
            twin.lines[index] = code.replace(old, new) if old else ";"
            twin.deleted = "" if old else code
            kernels.append(twin)
    return kernels


def write(path: Path, head: list[str], kernels: list[Kernel]) -> list[int]:
    """Gives each kernel a namespace and a name of its own, and returns its first line."""
    lines, starts = list(head), []
    for number, kernel in enumerate(kernels):
        lines.append(f"namespace n{number} {{")
        starts.append(len(lines) + 1)
        lines += [NAME.sub(rf"\g<1>k{number}", line) for line in kernel.lines] + ["}"]
    path.write_text("\n".join(lines) + "\n")
    return starts


def analyse(path: Path, options: list[str]) -> dict:
    run = subprocess.run(
        ["kernel-cc", "--kopt-only", "--kopt-report-format=json", f"-I{Path(__file__).parent}",
         *options, path.name], cwd=path.parent, capture_output=True, text=True)
    if run.returncode not in (0, 1):
        sys.exit(run.stderr)
    return json.loads(run.stdout)


def problem_with(kernel: Kernel, number: int, start: int, report: dict, check: str) -> str:
    entry = next(each for each in report["kernels"] if each["name"].endswith(f"k{number}"))
    faults = [each for each in report["diagnostics"]
              if each.get("kernel") == entry["name"] and each["severity"] == "error"]
    found = {each["id"] for each in faults} or {entry[check]["verdict"]}
    if kernel.verdict not in found:
        details = [each["message"] for each in faults] or [entry[check].get("reason", "")]
        return f"expected {kernel.verdict}, got {sorted(found)} {details}"
    marked = {start + index for index, line in enumerate(kernel.lines) if line.endswith("// here")}
    named = {place["location"]["line"] for fault in faults if fault["id"] == kernel.verdict
             for place in [fault, *fault.get("related", [])]}
    if faults and marked and not named & (marked | {start + kernel.changed}):
        return f"{kernel.verdict} names none of the marked lines"
    return ""


def is_repairable(kernel: Kernel) -> bool:
    return bool(kernel.deleted) and (
        kernel.verdict in ("pipe-race", "core-race")
        or bool(re.match(r" *(SetFlag|WaitFlag|CrossCoreSetFlag)<", kernel.deleted)))


def problems_with_repairs(kernels: list[Kernel], path: Path, options: list[str]) -> list[str]:
    before = path.read_text().split("\nnamespace n")[1:]
    analyse(path, [*options, "--kopt-patch=repair.diff"])
    subprocess.run(["patch", "-s", path.name, "repair.diff"], cwd=path.parent, check=True)
    after = path.read_text().split("\nnamespace n")[1:]
    problems = []
    for kernel, old, new, entry in zip(kernels, before, after, analyse(path, options)["kernels"],
                                       strict=True):
        deleted = kernel.deleted.count(";") + kernel.deleted.count("Order<")
        if entry["sync"]["verdict"] != "proved":
            problems.append(f"the repaired kernel is not proved:\n{new}")
        elif new.count(";") - old.count(";") > deleted:
            problems.append(f"the repair is longer than what was deleted:\n{new}")
        else:
            problems.append("")
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--repair", action="store_true")
    parser.add_argument("--safety", dest="check", action="store_const", const="safety",
                        default="sync")
    arguments, options = parser.parse_known_args()
    options += [f"--kopt-checks=occupancy,{arguments.check}", "--kopt-check-proofs"]
    head, *sections = [part.split("\n") for part in
                       arguments.file.read_text().split("\n// -----\n")]
    kernels, line = [], len(head) + 2
    for section in sections:
        kernels += twins_of(section, line)
        line += len(section) + 1
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "twins.cpp")
        if arguments.repair:
            kernels = list(filter(is_repairable, kernels))
            write(path, head, kernels)
            problems = problems_with_repairs(kernels, path, options)
        else:
            starts = write(path, head, kernels)
            report = analyse(path, options)
            problems = [problem_with(each, number, starts[number], report, arguments.check)
                        for number, each in enumerate(kernels)]
    for kernel, problem in zip(kernels, problems):
        if problem:
            print(f"{arguments.file.name}, {kernel.label}: {problem}")
    print(f"{problems.count('')} of {len(kernels)} kernels are as expected")
    return any(problems) or not kernels


if __name__ == "__main__":
    sys.exit(main())
