"""Takes a kernel through upstream's transforms, and prints what is found at each stage.

The input holds a payload, a `// -----` line, and a module of named sequences. Each
sequence is a stage, and starts from the result of the one before. Two more stages
follow: `outlined`, a `gpu.func`, and `nvvm`. The barriers are then stripped from the
last stage before those two and from `nvvm`, and `--insert-sync` repairs both.

The IR of each stage stays in the output folder, as STAGE.mlir.
"""
import argparse
import json
import pathlib
import re
import subprocess
import sys

OUTLINE = ["--gpu-launch-sink-index-computations", "--gpu-kernel-outlining", "--canonicalize"]
LOWER = [
    "--convert-linalg-to-loops",
    "--convert-nvgpu-to-nvvm",
    "--convert-vector-to-scf=full-unroll",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--convert-gpu-to-nvvm",
    "--canonicalize",
    "--reconcile-unrealized-casts",
]
TARGET = ["--arch=sm_80", "--register-source=estimate"]
BARRIER = re.compile(r"^ *(gpu\.barrier|nvvm\.barrier0?)\b.*\n", re.MULTILINE)


def run(command, statuses=(0,)):
    """Returns the command's output, or ends the test if its status is not one of those."""
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode not in statuses:
        words = " ".join(map(str, command))
        sys.exit(f"{words}\nended with status {result.returncode}:\n{result.stderr}")
    return result.stdout


def transform(source, flags, stage):
    result = source.with_name(f"{stage}.mlir")
    run(["mlir-opt", source, *flags, "-o", result])
    return result


def describe(path):
    """Prints a line for each kernel in the file."""
    report = run(["kernel-opt", "--verify-sync", *TARGET, "--report-format=json", path], (0, 1))
    for kernel in json.loads(report)["kernels"]:
        blocks = ["x".join(map(str, launch["block"])) for launch in kernel["launches"]]
        shared = kernel["resources"]["static_shared_bytes"]
        verdict = kernel["sync"]["verdict"]
        print(f"{path.stem}: {verdict}, block {' '.join(blocks)}, shared {shared}", flush=True)


def strip_and_repair(source):
    stripped = source.with_name(f"{source.stem}-stripped.mlir")
    stripped.write_text(BARRIER.sub("", source.read_text()))
    describe(stripped)

    repaired = source.with_name(f"{source.stem}-repaired.mlir")
    run(["kernel-opt", "--insert-sync", *TARGET, stripped, "-o", repaired])
    describe(repaired)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=pathlib.Path)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--no-clean-up", action="store_true",
                        help="leave the result of each sequence as it is")
    args = parser.parse_args()

    payload, sequences = args.input.read_text().split("// -----\n")
    args.folder.mkdir(parents=True, exist_ok=True)
    current = args.folder / "payload.mlir"
    current.write_text(payload)
    library = args.folder / "sequences.mlir"
    library.write_text(sequences)

    clean_up = [] if args.no_clean_up else ["--canonicalize", "--cse"]
    for stage in re.findall(r"transform\.named_sequence @(\w+)", sequences):
        flags = [f"--transform-preload-library=transform-library-paths={library}",
                 f"--transform-interpreter=entry-point={stage}", *clean_up]
        current = transform(current, flags, stage)
        describe(current)
    outlined = transform(current, OUTLINE, "outlined")
    describe(outlined)
    nvvm = transform(outlined, LOWER, "nvvm")
    if "unrealized_conversion_cast" in nvvm.read_text():
        sys.exit(f"{nvvm} is not wholly lowered")
    describe(nvvm)

    strip_and_repair(current)
    strip_and_repair(nvvm)


if __name__ == "__main__":
    main()
