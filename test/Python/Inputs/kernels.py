"""Kernels for the real Triton, and a stand-in for the GPU that runs none of them."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.ampere import async_copy


class NoGpu:
    launches = 0

    def __init__(self):
        self.utils = self

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_device_properties(self, device):
        return {"max_shared_mem": 232448}

    def load_binary(self, *arguments):
        return "module", "function", 0, 0, 1024

    def unload_module(self, module):
        pass

    def launcher_cls(self, source, metadata):
        def launch(*arguments):
            NoGpu.launches += 1
        return launch


triton.runtime.driver.set_active(NoGpu())


class Tensor:
    """As much of a tensor of floats as Triton and kernel_opt look at."""

    dtype = tl.float32
    next_address = 1 << 40

    def __init__(self, elements, base=None, offset=0):
        self.elements, self.storage = elements, base or self
        self.address = base.address + 4 * offset if base else Tensor.next_address
        Tensor.next_address += 1 << 36

    def data_ptr(self):
        return self.address

    def untyped_storage(self):
        return self.storage

    def nbytes(self):
        return 4 * self.elements


@triton.jit
def scale(source, target, n, factor, BLOCK: tl.constexpr, MASKED: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(source + index, mask=index < n, other=0) * factor
    if MASKED:
        tl.store(target + index, value, mask=index < n)
    else:
        tl.store(target + index, value)  # overruns


@triton.jit
def softmax(source, target, columns, BLOCK: tl.constexpr):
    index = tl.arange(0, BLOCK)
    start = tl.program_id(0) * columns
    row = tl.load(source + start + index, mask=index < columns, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(target + start + index, powers / tl.sum(powers, 0), mask=index < columns)


@triton.jit
def normalize_in_place(data, SHIFT: tl.constexpr):
    """With four warps, three of them load the row too, and store nothing."""
    index = tl.arange(0, 32)
    row = tl.load(data + index)
    tl.store(data + index + SHIFT, row / tl.sum(row, 0))


@gluon.jit
def staged_copy(source, target, WAITS: gl.constexpr):
    layout: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0])
    index = gl.program_id(0) * 128 + gl.arange(0, 128, layout=layout)
    tile = gl.allocate_shared_memory(gl.float32, [128], gl.SwizzledSharedLayout(1, 1, 1, [0]))
    async_copy.async_copy_global_to_shared(tile, source + index)
    async_copy.commit_group()
    if WAITS:
        async_copy.wait_group(0)
    gl.store(target + index, tile.load(layout))  # too early


def line_of(comment):
    with open(__file__) as lines:
        return next(number for number, line in enumerate(lines, 1)
                    if line.endswith(f"# {comment}\n"))
