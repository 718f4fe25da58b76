"""`kernel_opt.analyze` on each kind of input."""

import os
from pathlib import Path

import kernel_opt
import pytest
from kernel_opt.server import SERVER
from kernels import Tensor, line_of, normalize_in_place, scale, softmax, staged_copy

COPY = Path(__file__).parents[2] / "Import/PTX/Inputs/copy.ptx"
MLIR = """module attributes {gpu.container_module} { gpu.module @m {
  gpu.func @"<b>"() kernel { gpu.return } } }"""


def analyze(source, **options):
    return kernel_opt.analyze(source, register_source="estimate", **options)


def test_text_and_path_agree():
    reports = [analyze(each, block=(128, 1), assume=["arg2 > 0", "arg2 < 99"])
               for each in (COPY, str(COPY), COPY.read_text())]
    for kernel, in (report.kernels for report in reports):
        assert (kernel.name, kernel.arch, kernel.sync.verdict) == ("copy", "sm_80", "proved")
        assert kernel.launches[0].block == (128, 1, 1)
        assert kernel.launches[0].occupancy.blocks_per_sm == 16
    assert "sync       proved" in repr(reports[0])


def test_mlir_and_notebook():
    report = analyze(MLIR, arch="sm_90", checks=["occupancy"])
    assert report.kernels[0].name == "<b>" and report.kernels[0].sync is None
    assert "<td>&lt;b&gt;</td>" in report._repr_html_() and "<b>" not in report._repr_html_()


@pytest.mark.parametrize("source, options, message", [
    (COPY, {"blok": 1}, "did you mean 'block'"), ("missing.ptx", {}, "missing.ptx"),
    (".version 8.0\n.target", {}, "<text>:2:8"), ("module {\n oops", {}, "oops")])
def test_errors_leave_the_server_running(source, options, message):
    analyze(COPY)
    process = SERVER._process
    with pytest.raises(kernel_opt.AnalysisError, match=message):
        analyze(source, **options)
    assert analyze(COPY).kernels and SERVER._process is process


def test_server_is_replaced(monkeypatch):
    analyze(COPY)
    SERVER._process.kill()
    SERVER._process.wait()
    assert analyze(COPY).kernels
    monkeypatch.chdir(COPY.parent)
    assert analyze(COPY.name).kernels


def test_compiled_kernel_has_its_metadata():
    compiled = softmax.warmup(Tensor(1), Tensor(1), 1000, 1024, grid=(1,), num_warps=8)
    kernel, = analyze(compiled, checks="sync").kernels
    assert kernel.sync.verdict == "proved" and kernel.arch == "sm_90a"
    assert kernel.launches[0].block == (256, 1, 1)
    assert kernel.resources.dynamic_shared_bytes == compiled.metadata.shared > 0
    cached, = analyze(os.environ["TRITON_CACHE_DIR"], kernel="softmax", checks="sync").kernels
    assert (cached.launches, cached.sync) == (kernel.launches, kernel.sync)


@pytest.mark.parametrize("masked", [True, False])
def test_tensor_sizes(masked):
    arguments = Tensor(1000), Tensor(1000), 1000, 0.5, 256, masked
    report = analyze(scale[(4,)](*arguments), grid=4, arguments=arguments)
    assert [(each.id, each.location.line) for each in report.faults] == (
        [] if masked else [("out-of-bounds", line_of("overruns"))])
    assert report.kernels[0].safety.verdict == ("proved" if masked else "fault")


@pytest.mark.parametrize("offset, verdict", [(0, "proved"), (4, "fault"), (1000, "proved")])
def test_aliasing(offset, verdict):
    whole = Tensor(2000)
    arguments = whole, Tensor(1000, whole, offset), 1000, 0.5, 256, True
    report = analyze(scale[(4,)](*arguments), grid=4, arguments=arguments)
    assert report.kernels[0].sync.verdict == verdict


@pytest.mark.parametrize("blocks, verdict", [(1, "proved"), (2, "fault")])
def test_spare_threads(blocks, verdict):
    report = analyze(normalize_in_place.warmup(Tensor(32), 0, grid=(1,)), grid=blocks)
    assert report.kernels[0].sync.verdict == verdict


@pytest.mark.parametrize("waits", [True, False])
def test_gluon(waits):
    report = analyze(staged_copy.warmup(Tensor(1), Tensor(1), waits, grid=(1,)), checks="sync")
    assert report.kernels[0].sync.verdict == ("proved" if waits else "fault")
    assert [(each.id, each.location.line) for each in report.faults] == (
        [] if waits else [("async-race", line_of("too early"))])
