"""Analyses GPU kernels at compile time. docs/python.md is the manual.

    report = kernel_opt.analyze(compiled_triton_kernel, gpu="H100")
    print(report)
    assert not report.faults
"""

from .analysis import analyze
from .report import (Diagnostic, Kernel, Launch, Location, Note, Occupancy, Report, Resources,
                     Verdict)
from .server import AnalysisError

__all__ = ["AnalysisError", "Diagnostic", "Kernel", "Launch", "Location", "Note", "Occupancy",
           "Report", "Resources", "Verdict", "analyze"]
