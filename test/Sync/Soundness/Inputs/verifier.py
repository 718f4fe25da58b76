"""Runs kernel-cc on a file of generated kernels."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from cuda_header import HEADER

# The plugin alone, told to look for nothing but faults, skips the search for redundant
# barriers. It has a build's budget, which `--kopt-sync-budget=1` raises to the whole.
QUICK = ["-O3", "-w", "-fsyntax-only", "--cuda-device-only", "--cuda-gpu-arch=sm_90",
         "-nocudainc", "-nocudalib", f"-I{Path(__file__).resolve().parent / 'tiny-toolkit'}",
         "-fplugin-arg-kopt-faults-only", "-fplugin-arg-kopt-quiet"]
AS_A_USER = ["--kopt-only", "--kopt-arch=sm_90", "--kopt-checks=sync"]
THROUGH_PTX = [*AS_A_USER, "--kopt-nvcc-code=all"]
COMMON = ["--kopt-register-source=estimate", "--kopt-config=none", "--kopt-timing"]


class ToolError(Exception):
    pass


@dataclass
class Answer:
    """`verdict` is the report's, or "broken" for a crash, a hang or an internal error."""

    verdict: str
    reason: str = ""
    assumptions: tuple = ()
    errors: tuple = ()
    milliseconds: float = 0


def _keep_arrays(text):
    """nvcc deletes a shared array that nothing reads, and its races with it."""
    return re.sub(r"(__shared__ [^;]*?(\w+)\[\d+\];)", r'\1 asm volatile("" :: "l"(\2));', text)


def _answer(name, sync, diagnostics):
    errors = [each for each in diagnostics if each.get("kernel") == name
              and each["severity"] == "error" and each["id"] != "launch-invalid"]
    verdict = sync.get("verdict", "broken")
    if any(each["id"] == "internal-error" for each in errors):
        verdict = "broken"
    return Answer(verdict, sync.get("reason", ""), tuple(sync.get("assumptions", ())),
                  tuple(f"{each['id']}: {each['message']}" for each in errors),
                  sync.get("milliseconds", 0))


@dataclass
class Verifier:
    programs: Path | None
    extra: list
    as_a_user: bool
    timeout: int
    through_ptx: bool = False

    def analyse(self, path, sources):
        """`sources` maps kernels' names to their text. Returns an Answer for each name."""
        text = "\n".join([HEADER, *sources.values()])
        path.write_text(_keep_arrays(text) if self.through_ptx else text)
        output = path.with_suffix(".json")
        output.unlink(missing_ok=True)
        command = [str(self.programs / "kernel-cc") if self.programs else "kernel-cc",
                   *(THROUGH_PTX if self.through_ptx else AS_A_USER if self.as_a_user else QUICK),
                   *COMMON, *self.extra, f"--kopt-report={output}",
                   *(["nvcc"] if self.through_ptx else []), str(path)]
        try:
            run = subprocess.run(command, timeout=self.timeout, capture_output=True, text=True,
                                 errors="replace")
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ToolError(str(error)) from None
        if run.returncode not in (0, 1) or not output.exists():
            raise ToolError(f"kernel-cc exited with {run.returncode}\n{run.stderr[:2000]}")
        report = json.loads(output.read_text())
        diagnostics = report.get("diagnostics", [])
        for each in diagnostics:
            if each["id"] == "internal-error" and each.get("kernel") not in sources:
                raise ToolError(each["message"])
        if self.through_ptx and any(each.get("verdicts_from") != "nvcc"
                                    for each in report["kernels"]):
            raise ToolError("nvcc's PTX was not verified")
        found = {kernel["name"]: kernel.get("sync", {}) for kernel in report["kernels"]}
        return {name: _answer(name, found.get(name, {}), diagnostics) for name in sources}

    def check_setup(self, folder):
        """Raises ToolError if even an empty kernel cannot be analysed."""
        self.analyse(folder / "empty.cu", {"empty": "__global__ void empty() {}\n"})

    def answers(self, path, sources):
        """As `analyse`, but halves a file that fails until it has the kernel to blame."""
        try:
            return self.analyse(path, sources)
        except ToolError as error:
            if len(sources) == 1:
                lines = tuple(str(error).splitlines())
                return dict.fromkeys(sources, Answer("broken", errors=lines))
        items = list(sources.items())
        middle = len(items) // 2
        return self.answers(path, dict(items[:middle])) | self.answers(path, dict(items[middle:]))
