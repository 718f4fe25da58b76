"""`pytest --kernel-opt` fails each test that builds or launches a faulty Triton kernel."""

import contextlib
from collections.abc import Generator, Sequence
from typing import Any

import pytest

from .checker import Checker
from .hooks import Watcher
from .report import Diagnostic, Json
from .server import AnalysisError


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kernel-opt")
    group.addoption("--kernel-opt", action="store_true",
                    help="check each kernel that Triton or torch.compile builds")
    group.addoption("--kernel-opt-option", action="append", default=[], metavar="NAME=VALUE",
                    help="an option of kernel-opt, such as require-proof")


class _Plugin:
    def __init__(self, options: Sequence[str]) -> None:
        self._checker = Checker(options)
        self._faults: dict[Diagnostic, None] = {}
        self._warnings: dict[Diagnostic, None] = {}
        self._failures_shown = self._skips_shown = 0
        self.watcher = Watcher(self._check)

    def _check(self, kernel: Any, launches: Sequence[Json]) -> None:
        for finding in self._checker.check(kernel, launches):
            (self._faults if finding.severity == "error" else self._warnings)[finding] = None

    @pytest.hookimpl(wrapper=True)  # type: ignore[misc]
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """What a fixture launches counts for the test that it serves."""
        report = yield
        if report.when == "setup" and report.passed:
            return report
        self.watcher.visit_unlaunched()
        problems = [*map(str, self._faults), *self._checker.failures[self._failures_shown:]]
        if self._checker.requires_proof and self.watcher.skipped_launches > self._skips_shown:
            problems.append("a proof is required, and a kernel has too many launches to check")
        self._skips_shown = self.watcher.skipped_launches
        self._faults, self._failures_shown = {}, len(self._checker.failures)
        if problems and report.passed:
            report.outcome, report.longrepr = "failed", "\n".join(problems)
        elif problems:
            report.sections.append(("kernel-opt", "\n".join(problems)))
        return report

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line in (*self._warnings, *self._checker.summarize(self.watcher.skipped_launches)):
            terminalreporter.write_line(str(line))


def pytest_configure(config: pytest.Config) -> None:
    if not config.getoption("--kernel-opt"):
        return
    stack = contextlib.ExitStack()
    try:
        plugin = _Plugin(config.getoption("--kernel-opt-option"))
        stack.enter_context(plugin.watcher.installed())
    except (AnalysisError, ImportError) as error:
        raise pytest.UsageError(f"kernel-opt: {error}") from None
    config.add_cleanup(stack.close)
    config.pluginmanager.register(plugin)
