"""`kernel_opt.analyze`."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .report import Json, Report, read_report
from .server import SERVER
from .triton_kernels import describe_launch, is_compiled_kernel, write_kernel

_REPEATABLE = ("assume", "exclude", "gpu-file", "ptxas-flag")


def spell_options(options: Mapping[str, object]) -> list[str]:
    """`dynamic_smem=1024, block=(16, 16)` as `dynamic-smem=1024` and `block=16,16`."""
    spelled = []
    for keyword, value in options.items():
        name = keyword.replace("_", "-")
        if isinstance(value, (list, tuple)):
            values = value if name in _REPEATABLE else [",".join(map(str, value))]
        else:
            values = [] if value is None else [value]
        spelled += [f"{name}={str(each).lower() if isinstance(each, bool) else each}"
                    for each in values]
    return spelled


def _ask(request: Json) -> Report:
    reply = SERVER.ask(request)
    return read_report(json.loads(reply["report"]), reply["text"])


def analyze_compiled(kernel: Any, launches: Sequence[Json], options: Sequence[str]) -> Report:
    """`launches` are those of `describe_launch`, and `options` are spelled out."""
    with tempfile.TemporaryDirectory() as folder:
        return _ask({"name": str(write_kernel(kernel, launches, Path(folder))),
                     "options": list(options), "configured_for": "kernel.ptx"})


def analyze(source: object, /, *, arguments: Sequence[object] | None = None,
            **options: object) -> Report:
    """Analyses a compiled Triton kernel, the text of PTX, MLIR or LLVM IR, or a path.

    The options are those of `kernel-opt`, with underscores for dashes. `checks` chooses among
    "occupancy", "latency", "memory", "sync" and "safety"; all run by default. For a Triton
    kernel, `arguments` are those of a launch, in the order of its parameters.

    Raises AnalysisError if the input or an option is wrong. A fault is no exception: see
    `Report.faults`.
    """
    spelled = spell_options(options)
    if is_compiled_kernel(source):
        launches = [] if arguments is None else [describe_launch(source, None, arguments)]
        return analyze_compiled(source, launches, spelled)
    if arguments is not None:
        raise TypeError("'arguments' is for a compiled Triton kernel; use 'launches' instead")
    if isinstance(source, str) and ("\n" in source or "{" in source and not os.path.exists(source)):
        return _ask({"name": "<text>", "text": source, "options": spelled})
    if isinstance(source, (str, os.PathLike)):
        return _ask({"name": os.fspath(source), "options": spelled})
    raise TypeError(f"cannot analyse a '{type(source).__name__}'; expected text, a path, or the "
                    "compiled kernel that a Triton launch or `warmup` returns")
