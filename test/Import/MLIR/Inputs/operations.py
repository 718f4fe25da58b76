"""Checks that each operation of the gpu, nvgpu and NVVM dialects is either in a proved sample
or in the manual's table of limits, and not in both.

usage: operations.py registers             prints sample kernels that read the ids and sizes
       operations.py check PAGE SAMPLE...  prints each disagreement, and fails if there is one
"""
import fnmatch
import json
import pathlib
import re
import subprocess
import sys

HEADERS = ["GPU/IR/GPUOps.h.inc", "NVGPU/IR/NVGPUOps.h.inc", "LLVMIR/NVVMOps.h.inc"]
GPU_AXES = ["thread_id", "block_id", "global_id", "block_dim", "grid_dim", "cluster_id",
            "cluster_dim", "cluster_block_id", "cluster_dim_blocks"]
WIDE_REGISTERS = ("clock64", "globaltimer")


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def installed_operations():
    dialects = pathlib.Path(output("llvm-config", "--includedir").strip(), "mlir", "Dialect")
    names = set()
    for header in HEADERS:
        text = (dialects / header).read_text()
        found = re.findall(r'getOperationName\(\) \{\s*return [\w:]+\("([^"]+)"\)', text)
        if not found:
            sys.exit(f"{header} declares no operation")
        names.update(found)
    return names


def print_registers():
    """Each thread stores every register to an element of its own."""
    reads = [(f"gpu.{name} x", "index") for name in GPU_AXES]
    reads += [(f"gpu.{name} : index", "index") for name in ["num_subgroups", "subgroup_size"]]
    for name in sorted(installed_operations()):
        if name.startswith("nvvm.read.ptx.sreg."):
            kind = "i64" if name.endswith(WIDE_REGISTERS) else "i32"
            reads.append((f"{name} : {kind}", kind))
    buffers = {kind: f"memref<64x{len(reads)}x{kind}>" for _, kind in reads}
    arguments = ", ".join(f"%{kind}: {buffer}" for kind, buffer in buffers.items())
    print(f"""gpu.module @registers [#nvvm.target<chip = "sm_90a">] {{
  gpu.func @registers({arguments}) kernel attributes {{
      known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 2, 1, 1>,
      nvvm.cluster_dim = array<i32: 2, 1, 1>}} {{
    %thread = gpu.global_id x""")
    for at, (read, kind) in enumerate(reads):
        print(f"""    %value{at} = {read}
    %at{at} = arith.constant {at} : index
    memref.store %value{at}, %{kind}[%thread, %at{at}] : {buffers[kind]}""")
    print("    gpu.return\n  }\n}")


def sampled_operations(sample, problems):
    """A sample's operations count only if all of its kernels are proved."""
    generic = output("mlir-opt", "--mlir-print-op-generic", sample)
    used = re.findall(r'^ *(?:%[^"]* = )?"([\w.]+)"\(', generic, re.MULTILINE)
    run = subprocess.run(["kernel-opt", "--verify-sync", "--register-source=estimate",
                          "--report-format=json", sample],
                         stdout=subprocess.PIPE, text=True)
    kernels = json.loads(run.stdout)["kernels"] if run.stdout else []
    written = len(re.findall(r"\b(?:gpu|nvvm)\.kernel\b", generic)) + used.count("gpu.launch")
    failures = [f"{sample}: '{kernel['name']}' is not proved" for kernel in kernels
                if kernel["sync"]["verdict"] != "proved"]
    if run.returncode != 0 or not kernels or len(kernels) != written:
        failures.append(f"{sample}: kernel-opt reports {len(kernels)} of {written} kernels, "
                        f"with status {run.returncode}")
    problems += failures
    return set() if failures else set(used)


def listed_patterns(page):
    """The names in the first column of the page's tables."""
    cells = re.findall(r"^\|([^|]*)\|", pathlib.Path(page).read_text(), re.MULTILINE)
    return [name for cell in cells for name in re.findall(r"`([^`]+)`", cell)]


def check(page, *samples):
    problems = []
    operations = installed_operations()
    modelled = operations & set().union(*(sampled_operations(each, problems) for each in samples))
    listed = set()
    for pattern in listed_patterns(page):
        matches = fnmatch.filter(operations, pattern)
        if not matches:
            problems.append(f"'{pattern}' is in the limits, but matches no operation")
        listed.update(matches)
    problems += [f"'{name}' is in the limits, but is modelled"
                 for name in sorted(listed & modelled)]
    problems += [f"'{name}' is neither in a proved sample nor in the limits"
                 for name in sorted(operations - modelled - listed)]
    print(f"{len(operations)} operations: {len(modelled)} modelled, {len(listed)} in the limits")
    for problem in problems:
        print(problem)
    return bool(problems)


if __name__ == "__main__":
    if sys.argv[1:] == ["registers"]:
        print_registers()
    elif sys.argv[1:2] == ["check"] and len(sys.argv) > 3:
        sys.exit(check(*sys.argv[2:]))
    else:
        sys.exit(__doc__)
