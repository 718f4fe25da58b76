"""Puts the programs into the Python package.

scripts/package gives a finished tree in KERNEL_OPT_TREE. Otherwise the programs are built here,
against the LLVM that scripts/setup installs. Without that LLVM only the Python code is installed,
which is enough to record launches, or to use a `kernel-opt` from elsewhere.
"""

import os
import shutil
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent
TREE = os.environ.get("KERNEL_OPT_TREE")
HAS_PROGRAMS = bool(TREE or ((ROOT / "CMakeLists.txt").exists() and shutil.which("llvm-config-22")))


def build_programs(tree: Path) -> None:
    """Uses the folder of scripts/quickstart, so a checkout that is built is not built again."""
    for arguments in (["--preset", "default"],
                      ["--build", "build", "--target", "kernel-opt", "kernel-cc"]):
        subprocess.run(["cmake", *arguments], cwd=ROOT, check=True)
    for name in ("bin/kernel-opt", "bin/kernel-cc", "lib/KernelOptClang.so"):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "build" / name, tree / name)
    shutil.copytree(ROOT / "share", tree / "share")


class BuildWithPrograms(build_py):
    def run(self) -> None:
        super().run()
        tree = Path(self.build_lib, "kernel_opt", "tree")
        shutil.rmtree(tree, ignore_errors=True)
        if TREE:
            shutil.copytree(TREE, tree)
        elif HAS_PROGRAMS:
            build_programs(tree)


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return HAS_PROGRAMS


commands: dict[str, type] = {"build_py": BuildWithPrograms}
if TREE:
    from setuptools.command.bdist_wheel import bdist_wheel

    class PortableWheel(bdist_wheel):
        def get_tag(self) -> tuple[str, str, str]:
            return "py3", "none", "manylinux_2_28_x86_64"

    commands["bdist_wheel"] = PortableWheel

setup(cmdclass=commands, distclass=PlatformDistribution,
      scripts=["python/bin/kernel-opt", "python/bin/kernel-cc"] if HAS_PROGRAMS else [],
      options={"build": {"build_base": "build/python"}})
