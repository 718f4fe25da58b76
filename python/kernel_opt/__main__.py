"""`python -m kernel_opt script.py`: runs a script, and checks the Triton kernels that it uses."""

import argparse
import importlib.util
import os
import runpy
import sys
import threading
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .checker import Checker
from .hooks import MOST_LAUNCHES, Visitor, Watcher
from .report import Diagnostic, Json
from .server import AnalysisError
from .triton_kernels import write_kernel

#: A pool's idle threads end only when the interpreter does.
_POOL_THREADS = "ThreadPoolExecutor"


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m kernel_opt", description="Runs a script, and checks each kernel that Triton or "
        "torch.compile builds. The exit status is 1 if one has a fault, and else the script's.")
    add = parser.add_argument
    add("-O", "--option", action="append", default=[], metavar="NAME=VALUE",
        help="an option of kernel-opt, such as require-proof or checks=all")
    add("--most-launches", type=int, default=MOST_LAUNCHES, metavar="N",
        help="check this many different launches of each kernel (default: %(default)s)")
    add("--record", type=Path, metavar="FOLDER",
        help="check nothing, and write the kernels and launches here for kernel-opt to read")
    add("script")
    add("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not os.path.exists(options.script):
        parser.error(f"there is no script '{options.script}'")
    if not importlib.util.find_spec("triton"):
        parser.error("Triton is not installed")
    return options


def _run_script(options: argparse.Namespace, visit: Visitor) -> tuple[Any, Watcher]:
    """Returns the script's exit status."""
    sys.argv = [options.script, *options.arguments]
    sys.path[0] = os.path.dirname(os.path.abspath(options.script))
    watcher = Watcher(visit, options.most_launches)
    status = None
    with watcher.installed():
        try:
            runpy.run_path(options.script, run_name="__main__")
        except SystemExit as end:
            status = end.code
        except Exception:
            traceback.print_exc()
            status = 1
        # The interpreter would wait for these too, but with no hooks.
        while threads := [each for each in threading.enumerate()
                          if not each.daemon and each is not threading.current_thread()
                          and not each.name.startswith(_POOL_THREADS)
                          and not type(each).__module__.startswith("concurrent.")]:
            threads[0].join()
        watcher.visit_unlaunched()
    return status, watcher


def _record(options: argparse.Namespace) -> Any:
    recorded: dict[str, list[Json]] = {}

    def record(kernel: Any, launches: Sequence[Json]) -> None:
        known = recorded.setdefault(kernel.hash, [])
        if launches and launches[0] in known:
            return
        known += launches
        folder = options.record / f"{kernel.name[:100]}-{kernel.hash[:12]}"
        folder.mkdir(exist_ok=True)
        write_kernel(kernel, known, folder)

    options.record = options.record.resolve()
    options.record.mkdir(parents=True, exist_ok=True)
    return _run_script(options, record)[0]


def _check(options: argparse.Namespace) -> Any:
    checker = Checker(options.option)
    shown: dict[object, Diagnostic] = {}

    def check(kernel: Any, launches: Sequence[Json]) -> None:
        for finding in checker.check(kernel, launches):
            if (finding.id, finding.location) not in shown:
                shown[finding.id, finding.location] = finding
                print(finding, file=sys.stderr)

    status, watcher = _run_script(options, check)
    print(*checker.summarize(watcher.skipped_launches), sep="\n", file=sys.stderr)
    if (any(each.severity == "error" for each in shown.values())
            or watcher.skipped_launches and checker.requires_proof):
        return status or 1
    return status or (2 if checker.failures else 0)


def main() -> Any:
    options = _parse_arguments()
    try:
        return _record(options) if options.record else _check(options)
    except (AnalysisError, OSError) as error:
        print(f"kernel-opt: error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
