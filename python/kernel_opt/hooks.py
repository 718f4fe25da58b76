"""Sees each kernel that Triton builds or launches, its own and those of `torch.compile`."""

import contextlib
import inspect
import json
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .report import Json
from .triton_kernels import describe_launch, is_compiled_kernel

#: A launcher takes the grid, the stream, the function, two kinds of metadata and two hooks
#: before the kernel's arguments.
_LAUNCHER_PARAMETERS = 9
_LIBRARIES = ("kernel_opt", "triton", "torch", "contextlib")
#: More different launches of one kernel than this are counted, and not checked.
MOST_LAUNCHES = 16

#: Gets a kernel and one launch, or none if the kernel was only built.
Visitor = Callable[[Any, Sequence[Json]], None]


def _caller() -> Json:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in _LIBRARIES:
        frame = frame.f_back
    return {"file": frame.f_code.co_filename, "line": frame.f_lineno} if frame else {}


class Watcher:
    """Calls `visit` before each launch, so that a kernel which then hangs is reported too."""

    def __init__(self, visit: Visitor, most_launches: int = MOST_LAUNCHES) -> None:
        self.skipped_launches = 0
        self._visit, self._most_launches = visit, most_launches
        self._lock = threading.RLock()
        self._unlaunched: dict[str, Any] = {}
        self._seen: dict[str, dict[str, Json]] = {}
        self._is_active = False

    def _on_launch(self, kernel: Any, grid: Sequence[int], values: Sequence[Any]) -> None:
        if not self._is_active or not all(grid):
            return
        launch = describe_launch(kernel, grid, values)
        # A learning rate changes at every step, and says nothing about an address.
        for argument in launch["arguments"]:
            argument.pop("real", None)
        key = json.dumps(launch)
        with self._lock:
            self._unlaunched.pop(kernel.hash, None)
            seen = self._seen.setdefault(kernel.hash, {})
            if key not in seen and len(seen) >= self._most_launches:
                self.skipped_launches += 1
                return
            self._visit(kernel, [seen.setdefault(key, {**launch, "location": _caller()})])

    def visit_unlaunched(self) -> None:
        """Visits the kernels that have been built since the last call, and never launched."""
        with self._lock:
            kernels, self._unlaunched = self._unlaunched, {}
            for kernel in kernels.values():
                self._visit(kernel, [])

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        # Inductor's own launcher would go round Triton's.
        os.environ["TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER"] = "0"
        from triton.compiler import CompiledKernel  # type: ignore

        construct, load = CompiledKernel.__init__, CompiledKernel._init_handles

        def construct_and_note(kernel: Any, *arguments: Any, **keywords: Any) -> None:
            construct(kernel, *arguments, **keywords)
            with self._lock:
                if is_compiled_kernel(kernel) and kernel.hash not in self._seen:
                    self._unlaunched[kernel.hash] = kernel

        def load_and_wrap(kernel: Any) -> None:
            is_loaded = kernel.module is not None
            load(kernel)
            if not is_loaded and is_compiled_kernel(kernel):
                kernel._run = _Launcher(kernel, kernel._run, self._on_launch)

        CompiledKernel.__init__, CompiledKernel._init_handles = construct_and_note, load_and_wrap
        self._is_active = True
        try:
            yield
        finally:
            self._is_active = False
            CompiledKernel.__init__, CompiledKernel._init_handles = construct, load


class _Launcher:
    """Stands in for Triton's launcher, some of whose attributes Inductor reads."""

    def __init__(self, kernel: Any, launcher: Any,
                 notify: Callable[[Any, Sequence[int], Sequence[Any]], None]) -> None:
        self._kernel, self._launcher, self._notify = kernel, launcher, notify

    def __call__(self, *arguments: Any) -> Any:
        self._notify(self._kernel, arguments[:3], arguments[_LAUNCHER_PARAMETERS:])
        return self._launcher(*arguments)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._launcher, name)
