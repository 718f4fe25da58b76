"""Turns Triton's compiled kernels, and the arguments of their launches, into files.

Nothing here imports Triton or PyTorch. Objects are known by their attributes.
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .report import Json

#: Triton passes two pointers to scratch memory after a kernel's own parameters.
_SCRATCH_PARAMETERS = 2
_BUFFER_ALIGNMENT = 256


def is_compiled_kernel(value: Any) -> bool:
    return hasattr(value, "metadata") and "ptx" in getattr(value, "asm", ())


@dataclass
class _Memory:
    """A pointer, and the storage that it points into. `end` is None if that is not known."""

    argument: Json
    address: int
    start: int
    end: int | None


def _memory_of(argument: Json, tensor: Any) -> _Memory:
    address = tensor.data_ptr()
    # `triton.reinterpret` wraps the tensor that has the storage.
    owner = tensor if hasattr(tensor, "untyped_storage") else getattr(tensor, "base", None)
    if not hasattr(owner, "untyped_storage"):
        return _Memory(argument, address, address, None)
    storage = owner.untyped_storage()
    return _Memory(argument, address, storage.data_ptr(), storage.data_ptr() + storage.nbytes())


def _name_buffers(memories: list[_Memory]) -> None:
    """Storages that overlap are one buffer, as two that DLPack has made of one array do."""
    groups: list[list[_Memory]] = []
    reach = 0
    for memory in sorted(memories, key=lambda each: each.start):
        if memory.start >= reach:
            groups.append([])
        groups[-1].append(memory)
        reach = max(reach, memory.end or 0, memory.start + 1)
    for group in groups:
        # A launch file's buffers are aligned, and a storage that was imported may not be.
        start = group[0].start - group[0].start % _BUFFER_ALIGNMENT
        ends = [each.end for each in group if each.end is not None]
        for memory in group:
            # The name must not depend on the addresses, or equal launches would differ.
            memory.argument.update(buffer=min(each.argument["name"] for each in group),
                                   offset_bytes=memory.address - start)
            if len(ends) == len(group):
                memory.argument["buffer_bytes"] = max(ends) - start


def _flatten(name: str, kind: Any, value: Any) -> Iterator[tuple[str, str, Any]]:
    if isinstance(kind, tuple):
        for index, (inner, item) in enumerate(zip(kind, value)):
            yield from _flatten(f"{name}_{index}", inner, item)
    elif kind != "constexpr":
        yield name, kind, value


def _parameter_count(ptx: str) -> int:
    entry = re.search(r"\.entry[^(]*\(([^)]*)", ptx)
    return entry[1].count(".param") if entry else 0


def _describe_arguments(kernel: Any, values: Sequence[Any]) -> list[Json]:
    signature = kernel.src.signature
    if len(values) != len(signature):
        # The arguments of compile-time constants may be left out.
        signature = {name: kind for name, kind in signature.items() if kind != "constexpr"}
    if len(values) != len(signature):
        raise TypeError(f"'{kernel.name}' takes {len(signature)} arguments besides its constants, "
                        f"and is given {len(values)}")
    arguments: list[Json] = []
    memories: list[_Memory] = []
    before_descriptor = None
    for (own, own_kind), own_value in zip(signature.items(), values):
        for name, kind, value in _flatten(str(own), own_kind, own_value):
            argument: Json = {"name": name}
            arguments.append(argument)
            if kind.startswith("tensordesc"):
                if before_descriptor is None:
                    before_descriptor = len(arguments) - 1
                # A tensor map is followed by the tensor's shape and strides.
                arguments += [{} for _ in range(2 * len(value.shape))]
            elif hasattr(value, "data_ptr") and value.data_ptr():
                memories.append(_memory_of(argument, value))
            elif kind.startswith("*"):
                if hasattr(value, "data_ptr") or not value:
                    argument["value"] = 0
            elif kind in ("fp32", "f32", "fp64") and math.isfinite(value):
                argument["real"] = float(value)
            elif re.fullmatch(r"[iu]\d+", kind):
                argument["value"] = (int(value) + 2**63) % 2**64 - 2**63
    _name_buffers(memories)
    # Without TMA, a descriptor becomes other parameters, which shifts those after it.
    if len(arguments) + _SCRATCH_PARAMETERS != _parameter_count(kernel.asm["ptx"]):
        return arguments[:before_descriptor]
    return arguments


def describe_launch(kernel: Any, grid: Sequence[int] | None, values: Sequence[Any]) -> Json:
    """One entry of a launch file (docs/ptx.md). `grid` counts programs, as Triton's does."""
    launch: Json = {"kernel": kernel.name, "arguments": _describe_arguments(kernel, values)}
    if grid:
        launch["grid"] = [int(grid[0]) * getattr(kernel.metadata, "num_ctas", 1),
                          *map(int, grid[1:])]
    return launch


def write_kernel(kernel: Any, launches: Sequence[Json], folder: Path) -> Path:
    """Writes the files that Triton's cache would have, and the launches. Returns the PTX's path."""
    metadata = {name: getattr(kernel.metadata, name, None)
                for name in ("num_warps", "shared", "launch_cooperative_grid")}
    texts = {".json": json.dumps(metadata), ".launches.json": json.dumps({"launches": launches}),
             ".ttir": (kernel.asm.get("ttir") or kernel.asm.get("glir")
                       or kernel.asm.get("ttgir", "")),
             ".ptx": kernel.asm["ptx"]}
    for suffix, text in texts.items():
        partial = folder / "kernel.partial"
        partial.write_text(text, encoding="utf-8")
        partial.replace(folder / f"kernel{suffix}")
    return folder / "kernel.ptx"
