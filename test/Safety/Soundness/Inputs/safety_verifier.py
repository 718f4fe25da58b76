"""Runs kernel-cc's safety check on a file of generated programs."""

import json
import resource
import signal
import subprocess

from programs import HEADER
from sync_test import verifier

AS_A_USER = ["--kopt-only", "--kopt-arch=sm_90", "-w"]
SAFETY = ["--kopt-checks=safety", "--kopt-report-format=json"]
MOST_MEMORY = 4 << 30


def _answer(name, safety, diagnostics):
    errors = [each for each in diagnostics
              if each.get("kernel") == name and each["severity"] == "error"]
    is_broken = any(each["id"] == "internal-error" for each in errors)
    lines = ["; ".join([f"{each['id']}: {each['message']}",
                        *(note["message"] for note in each.get("related", ()))]) for each in errors]
    return verifier.Answer("broken" if is_broken else safety.get("verdict", "broken"),
                           safety.get("reason", ""), tuple(safety.get("assumptions", ())),
                           tuple(lines), safety.get("milliseconds", 0))


class SafetyVerifier(verifier.Verifier):
    def _limit(self):
        """A verifier that runs away must not take the machine with it."""
        # Equal limits give SIGKILL. On SIGXCPU, LLVM prints a stack trace, which deadlocks if
        # the signal came inside malloc.
        resource.setrlimit(resource.RLIMIT_CPU, (self.timeout, self.timeout))
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    def analyse(self, path, sources):
        path.write_text("\n".join([HEADER, *sources.values()]))
        output = path.with_suffix(".json")
        output.unlink(missing_ok=True)
        command = [str(self.programs / "kernel-cc") if self.programs else "kernel-cc",
                   *(AS_A_USER if self.as_a_user else verifier.QUICK), *verifier.COMMON, *SAFETY,
                   *self.extra, f"--kopt-report={output}", str(path)]
        try:
            run = subprocess.run(command, preexec_fn=self._limit, capture_output=True, text=True,
                                 errors="replace")
        except (OSError, subprocess.SubprocessError) as error:
            raise verifier.ToolError(str(error)) from None
        if run.returncode == -signal.SIGKILL:
            raise verifier.ToolError(f"kernel-cc took more than {self.timeout} CPU-seconds")
        if run.returncode not in (0, 1) or not output.exists():
            raise verifier.ToolError(f"kernel-cc exited with {run.returncode}\n{run.stderr[:2000]}")
        report = json.loads(output.read_text())
        diagnostics = report.get("diagnostics", [])
        for each in diagnostics:
            # Without the host code, a proof could assume the very sizes that are in question.
            if (each["id"] in ("internal-error", "host-not-read")
                    and each.get("kernel") not in sources):
                raise verifier.ToolError(each["message"])
        found = {kernel["name"]: kernel.get("safety", {}) for kernel in report["kernels"]}
        return {name: _answer(name, found.get(name, {}), diagnostics) for name in sources}
