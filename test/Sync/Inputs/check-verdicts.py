#!/usr/bin/env python3
"""check-verdicts.py SOURCE [OPTION...]: verifies a CUDA file and checks every verdict.

A kernel must be proved unless lines after its name carry a mark:

  // fault: ID        exactly one fault, ID, whose headline is on a marked line
                      and whose headline and notes name all the marked lines
  // unknown: TEXT    unknown at this line, with TEXT in the remark or its notes
  // possible: TEXT   unknown, with one warning at this line that has TEXT
  // unproved         a fault or unknown, at any line

The marks of a TWINS kernel apply to `name<false>`; `name<true>` must be proved.
With --kopt-checks=safety, the verdicts are the safety verifier's.
"""
import json
import os
import re
import subprocess
import sys


def read_marks(source):
    """Maps each kernel's name to its list of (kind, text, line)."""
    kernels = {}
    with open(source) as lines:
        for number, line in enumerate(lines, 1):
            if twins := re.match(r"TWINS\((\w+)", line):
                kernels[twins[1] + "<true>"] = []
                marks = kernels[twins[1] + "<false>"] = []
            elif single := re.match(r"__global__ void (?:__\w+\(.*?\) )?(\w+)", line):
                marks = kernels[single[1]] = []
            if mark := re.search(r"// (fault|unknown|possible): (.*)", line):
                marks.append((mark[1], mark[2], number))
            elif line.rstrip().endswith("// unproved"):
                marks.append(("unproved", "", number))
    return kernels


def lines_in(source, entries):
    places = [entry.get("location") or {} for entry in entries]
    name = os.path.basename(source)
    return {place["line"] for place in places if os.path.basename(place.get("file", "")) == name}


def mismatch(source, marks, verdict, findings):
    """Says how a kernel's result differs from its marks, or returns None."""
    kind, text, _ = marks[0] if marks else ("proved", "", 0)
    if kind == "unproved":
        return "expected a fault or unknown, got proved" if verdict == "proved" else None
    if verdict != ("unknown" if kind == "possible" else kind):
        return f"expected {kind} {text}, got {verdict}"
    if len(findings) != (1 if marks else 0):
        return f"{len(findings)} findings"
    if not marks:
        return None
    finding = findings[0]
    entries = [finding] + finding["related"]
    if kind == "fault" and finding["id"] != text:
        return f"expected {text}, got {finding['id']}"
    if kind == "possible" and text not in f"{finding['message']} [{finding['id']}]":
        return f"the warning does not say '{text}'"
    if kind == "unknown" and not any(text in entry["message"] for entry in entries):
        return f"the remark does not say '{text}'"
    marked = {line for _, _, line in marks}
    if not lines_in(source, [finding]) <= marked or not marked <= lines_in(source, entries):
        return f"expected lines {sorted(marked)}, got {sorted(lines_in(source, entries))}"
    return None


def main(source, *options):
    check = "safety" if "--kopt-checks=safety" in options else "sync"
    run = subprocess.run(["kernel-cc", "--kopt-only", f"--kopt-checks={check}", "-std=c++17",
                          "--kopt-register-source=estimate", "--kopt-report-format=json",
                          "--kopt-check-proofs", *options, source], capture_output=True, text=True)
    if run.returncode not in (0, 1):
        return f"{run.stderr}kernel-cc ended with status {run.returncode}"
    report = json.loads(run.stdout)
    verdicts = {kernel["name"]: kernel[check]["verdict"] for kernel in report["kernels"]}
    expected = read_marks(source)
    if not expected or expected.keys() != verdicts.keys():
        return f"the source and the report differ in kernels: {expected.keys() ^ verdicts.keys()}"

    problems = []
    for name, marks in expected.items():
        findings = [entry for entry in report["diagnostics"] if entry["kernel"] == name
                    and (entry["severity"] == "error" or entry["id"] == f"{check}-unknown")]
        if marks and marks[0][0] == "possible":
            findings = [entry for entry in report["diagnostics"] if entry["kernel"] == name
                        and entry["id"].startswith("possible-")]
        if problem := mismatch(source, marks, verdicts[name], findings):
            problems.append(f"{name}: {problem}")
            problems += [f"  {entry['location']['line']}: {entry['message']} [{entry['id']}]"
                         for entry in findings]
    if run.returncode != ("fault" in verdicts.values()):
        problems.append(f"wrong exit status {run.returncode}")
    return "\n".join(problems) or 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
