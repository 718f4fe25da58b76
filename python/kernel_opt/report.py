"""A report as objects. Each `json` has all the fields that docs/report.md describes."""

from dataclasses import dataclass, field
from html import escape
from typing import Any, Literal

Json = dict[str, Any]
Extents = tuple[int, int, int]


@dataclass(frozen=True)
class Location:
    file: str = ""
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


@dataclass(frozen=True)
class Note:
    message: str
    location: Location


@dataclass(frozen=True)
class Diagnostic:
    id: str
    severity: Literal["error", "warning", "remark"]
    message: str
    kernel: str
    location: Location
    related: tuple[Note, ...]
    #: A NOLINT comment or the baseline accepts it, so it fails nothing.
    accepted: bool
    json: Json = field(repr=False, compare=False)

    def __str__(self) -> str:
        lines = [(self.location, f"{self.severity}: {self.message} [{self.id}]"),
                 *((note.location, f"note: {note.message}") for note in self.related)]
        return "\n".join(f"{place}: {text}" if place.file else text for place, text in lines)


@dataclass(frozen=True)
class Verdict:
    verdict: Literal["proved", "fault", "unknown"]
    #: Why it is unknown.
    reason: str
    assumptions: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason}" if self.reason else self.verdict


@dataclass(frozen=True)
class Resources:
    registers: int
    register_source: str
    static_shared_bytes: int
    dynamic_shared_bytes: int
    local_bytes: int
    spill_bytes: int


@dataclass(frozen=True)
class Occupancy:
    blocks_per_sm: int
    warps_per_sm: int
    fraction: float
    limiters: tuple[str, ...]


@dataclass(frozen=True)
class Launch:
    block: Extents
    grid: Extents | None
    occupancy: Occupancy
    #: The predicted time, if the latency analysis ran and no size is open.
    microseconds: float | None
    json: Json = field(repr=False, compare=False)


@dataclass(frozen=True)
class Kernel:
    name: str
    symbol: str
    arch: str
    location: Location
    resources: Resources
    launches: tuple[Launch, ...]
    #: None if that check was not asked for.
    sync: Verdict | None
    safety: Verdict | None
    json: Json = field(repr=False, compare=False)


@dataclass(frozen=True, repr=False)
class Report:
    kernels: tuple[Kernel, ...]
    diagnostics: tuple[Diagnostic, ...]
    #: What `kernel-opt` would print.
    text: str
    json: Json = field(compare=False)

    @property
    def faults(self) -> tuple[Diagnostic, ...]:
        """The findings for which `kernel-opt` would exit with status 1."""
        return tuple(each for each in self.diagnostics
                     if each.severity == "error" and not each.accepted)

    def __repr__(self) -> str:
        return self.text.rstrip()

    def _repr_html_(self) -> str:
        def row(tag: str, *cells: object) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>"
                                    for cell in cells) + "</tr>"

        rows = [row("th", "kernel", "target", "registers", "occupancy", "sync", "safety")]
        rows += [row("td", kernel.name, kernel.arch, kernel.resources.registers,
                     ", ".join(f"{each.occupancy.fraction:.0%}" for each in kernel.launches),
                     kernel.sync or "", kernel.safety or "") for kernel in self.kernels]
        return (f"<table>{''.join(rows)}</table><details{' open' * bool(self.faults)}>"
                f"<summary>Report</summary><pre>{escape(self.text)}</pre></details>")


def _location(json: Json) -> Location:
    place = json.get("location") or {}
    return Location(place.get("file", ""), place.get("line", 0), place.get("column", 0))


def _diagnostic(json: Json) -> Diagnostic:
    return Diagnostic(json["id"], json["severity"], json["message"], json["kernel"],
                      _location(json),
                      tuple(Note(each["message"], _location(each)) for each in json["related"]),
                      "suppressed" in json or json.get("baseline_state") == "unchanged", json)


def _verdict(json: Json | None) -> Verdict | None:
    return (Verdict(json["verdict"], json.get("reason", ""), tuple(json["assumptions"]))
            if json else None)


def _extents(json: list[int]) -> Extents:
    x, y, z = json
    return x, y, z


def _launch(json: Json) -> Launch:
    occupancy = json["occupancy"]
    return Launch(_extents(json["block"]), _extents(json["grid"]) if json["grid"] else None,
                  Occupancy(occupancy["blocks_per_sm"], occupancy["warps_per_sm"],
                            occupancy["fraction"], tuple(occupancy["limiters"])),
                  json.get("time", {}).get("microseconds"), json)


def _kernel(json: Json) -> Kernel:
    resources = Resources(**{name: json["resources"][name] for name in Resources.__annotations__})
    return Kernel(json["name"], json["symbol"], json["arch"], _location(json), resources,
                  tuple(map(_launch, json["launches"])), _verdict(json.get("sync")),
                  _verdict(json.get("safety")), json)


def read_report(json: Json, text: str) -> Report:
    return Report(tuple(map(_kernel, json["kernels"])),
                  tuple(map(_diagnostic, json["diagnostics"])), text, json)
