"""Checks the kernels and launches that a Watcher sees, each once."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from .analysis import analyze_compiled
from .report import Diagnostic, Json, Report
from .server import SERVER, AnalysisError

_DEFAULTS = ("checks=sync,safety", "register-source=estimate")


class Checker:
    def __init__(self, options: Sequence[str]) -> None:
        """Raises AnalysisError now if an option is wrong or there is no analyser."""
        self._options = [*_DEFAULTS, *options]
        self._reports: dict[tuple[str, str], Report | None] = {}
        self.requires_proof = any(each.startswith("require-") for each in options)
        #: Why kernels could not be analysed.
        self.failures: list[str] = []
        SERVER.ask({"name": "kernel.ptx", "options": self._options, "checks_options": True})

    def check(self, kernel: Any, launches: Sequence[Json]) -> list[Diagnostic]:
        """The errors and warnings, which a repeated launch gives again."""
        key = kernel.hash, json.dumps(launches)
        if key not in self._reports:
            try:
                self._reports[key] = analyze_compiled(kernel, launches, self._options)
            except AnalysisError as error:
                self._reports[key] = None
                if not str(error).startswith("no kernel matches"):
                    self.failures.append(f"'{kernel.name}' is not analysed: {error}")
        report = self._reports[key]
        return [each for each in (report.diagnostics if report else ())
                if each.severity != "remark" and not each.accepted]

    def summarize(self, skipped_launches: int) -> list[str]:
        """One line for each kernel that has no verdict, and a count of the verdicts."""
        tally: Counter[str] = Counter()
        lines = dict.fromkeys(self.failures)
        for report in self._reports.values():
            for kernel in report.kernels if report else ():
                verdicts = {name: each for name, each
                            in (("sync", kernel.sync), ("safety", kernel.safety)) if each}
                kinds = {each.verdict for each in verdicts.values()}
                tally["faulty" if "fault" in kinds else
                      "proved" if kinds == {"proved"} else "unknown"] += 1
                lines.update(dict.fromkeys(f"'{kernel.name}': {name} is {each}"
                                           for name, each in verdicts.items()
                                           if each.verdict == "unknown"))
        counts = ", ".join(f"{tally[kind]} {kind}" for kind in ("proved", "faulty", "unknown"))
        skipped = f"; {skipped_launches} more launches were not checked" * bool(skipped_launches)
        return [f"kernel-opt: {line}" for line in (*lines, counts + skipped)]
