"""A script, and a file of tests, that launch a correct kernel and a faulty one."""

import sys

from kernels import NoGpu, Tensor, scale, staged_copy


def launch(masked):
    before = NoGpu.launches
    scale[(4,)](Tensor(1000), Tensor(1000), 1000, 2.0, 256, masked)
    assert NoGpu.launches == before + 1


def test_masked():
    launch(True)


def test_unmasked():
    launch(False)


def test_unmasked_again():
    launch(False)


def test_only_built():
    staged_copy.warmup(Tensor(1), Tensor(1), False, grid=(1,))


if __name__ == "__main__":
    launch(sys.argv[1] == "masked")
    sys.exit(int(sys.argv[2]))
