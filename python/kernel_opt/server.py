"""The `kernel-opt --serve` process that does the work.

It lasts as long as the interpreter, so that only the first call pays for start-up. Being a
process of its own keeps its LLVM apart from the one that Triton has loaded.
"""

import atexit
import contextlib
import json
import os
import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any


class AnalysisError(Exception):
    """The input or an option is wrong, or the analyser cannot be run."""


def find_program() -> str:
    """The `kernel-opt` that KERNEL_OPT names, or this package's or checkout's, or PATH's."""
    named = os.environ.get("KERNEL_OPT")
    package = Path(__file__).resolve().parent
    own = [path for path in (package / "tree/bin/kernel-opt",
                             package.parents[1] / "build/bin/kernel-opt") if path.exists()]
    program = shutil.which(named or (own[0] if own else "kernel-opt"))
    if not program:
        raise AnalysisError(f"KERNEL_OPT names '{named}', which is no program" if named else
                            "the kernel-opt program is not on PATH; set KERNEL_OPT to its path")
    return str(program)


class Server:
    def __init__(self) -> None:
        self._forget()
        os.register_at_fork(after_in_child=self._forget)
        atexit.register(self._stop)

    def _forget(self) -> None:
        """A forked child must not share its parent's conversation."""
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._folder = ""

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()

    def _running(self) -> "subprocess.Popen[bytes]":
        # Relative paths must mean there what they mean here.
        if self._process and (self._folder != os.getcwd() or self._process.poll() is not None):
            self._stop()
        if not self._process:
            self._folder = os.getcwd()
            self._process = subprocess.Popen([find_program(), "--serve"], stdin=subprocess.PIPE,
                                             stdout=subprocess.PIPE)
        return self._process

    def ask(self, request: dict[str, Any]) -> dict[str, str]:
        message = json.dumps(request).encode() + b"\n"
        with self._lock:
            process = self._running()
            assert process.stdin and process.stdout
            line = b""
            try:
                with contextlib.suppress(BrokenPipeError):
                    process.stdin.write(message)
                    process.stdin.flush()
                    line = process.stdout.readline()
            finally:
                # After an interrupt, the next call would get this one's answer.
                if not line:
                    self._stop()
        if not line:
            raise AnalysisError(f"kernel-opt ended while it analysed '{request['name']}'")
        reply: dict[str, str] = json.loads(line)
        if "error" in reply:
            raise AnalysisError(reply["error"])
        return reply


SERVER = Server()
