# flake8: noqa: F821 (lit defines `config`)
"""How lit runs the tests. Those that need the CUDA toolkit say `REQUIRES: cuda`."""
import os
import re
import shutil
import subprocess

import lit.formats

config.name = "kernel-opt"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".ll", ".cu", ".ptx", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.join(config.source_root, "test")
config.test_exec_root = os.path.join(config.build_root, "test")

for name in ["CUDA_HOME", "CUDA_PATH", "HOME", "XDG_CACHE_HOME"]:
    if name in os.environ:
        config.environment[name] = os.environ[name]
programs = os.path.join(config.build_root, "bin")
config.environment["PATH"] = os.pathsep.join([programs, config.llvm_tools, os.environ["PATH"]])

probe = subprocess.run([os.path.join(programs, "kernel-cc"), "-###", "-c", "-xcuda", os.devnull],
                       capture_output=True, text=True)
found = re.search(r'"([^"]+)/nvvm/libdevice/', probe.stderr)
toolkit = found.group(1) if found else ""
if found:
    config.available_features.add("cuda")
if found and os.path.exists(os.path.join(toolkit, "bin", "nvcc")):
    config.available_features.add("nvcc")
# scripts/setup puts Triton and pytest here.
python_packages = os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"),
                               "kernel-opt", "python")
if os.path.isdir(python_packages):
    config.available_features.add("triton")
if shutil.which("chromium"):
    config.available_features.add("chromium")

# Stock clang is told where the toolkit is only if it would not find it.
stock = subprocess.run([os.path.join(config.llvm_tools, "clang++"), "-###", "-c", "-xcuda",
                        os.devnull], capture_output=True, text=True)
path_flag = "" if f'"{toolkit}/nvvm/' in stock.stderr else f"--cuda-path={toolkit}"

libraries = os.path.join(config.build_root, "lib")
config.substitutions += [
    ("%clang_plugin", os.path.join(libraries, "KernelOptClang.so")),
    ("%mlir_plugin", os.path.join(libraries, "KernelOptMLIR.so")),
    ("%clang_cuda", f"clang++ {path_flag} -Wno-unknown-cuda-version"),
    ("%python_packages", python_packages),
    ("%python", f"env KERNEL_OPT={programs}/kernel-opt PYTHONDONTWRITEBYTECODE=1 PYTHONPATH="
                f"{config.source_root}/python:{python_packages} python3"),
    ("%nvcc", os.path.join(toolkit, "bin", "nvcc")),
    ("%cuda", toolkit),
    # The files that tests of several libraries share.
    ("%inputs", os.path.join(config.test_source_root, "Inputs")),
    ("%root", config.source_root),
    ("%build", config.build_root),
    # `%exits 2 COMMAND` passes if the command ends with exactly that status.
    ("%exits", """sh -c '"$@"; test $? = $0'"""),
]
