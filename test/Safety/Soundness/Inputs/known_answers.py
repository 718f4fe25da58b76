"""Checks the oracle on kernels whose answers are known."""

import unittest

from execution import examine
from findings import ALIGNMENT, BOUNDS, INITIALISATION, OVERFLOW
from programs import generate

# Eight threads, a buffer of eight floats, one of 2^33, and 32 bytes of dynamic shared memory.
PROGRAM = """__global__ void k(float *out, float *big) {{ int t = threadIdx.x; {} }}
void host() {{ float *out; cudaMalloc(&out, 32); float *big; cudaMalloc(&big, 34359738368);
k<<<1, 8, 32>>>(out, big); }}"""
HALF = "__shared__ float s[8]; __shared__ float c[8]; if (t < 4) s[t] = 1.0f; __syncthreads();"
ANSWERS = [
    ("out[t] = 1.0f;", "safe"),
    ("out[t + 1] = 1.0f;", BOUNDS),
    ("out[(t - 1) % 8] = 1.0f;", BOUNDS),
    ("out[(t - 1) / 2] = 1.0f;", "safe"),
    ("extern __shared__ float s[]; s[t] = 1.0f;", "safe"),
    ("extern __shared__ float s[]; s[t + 1] = 1.0f;", BOUNDS),
    ("__shared__ float s[2][4]; s[0][t] = 1.0f;", "unsure"),
    ("__shared__ float s[8]; s[t] = 1.0f; out[t] = s[7 - t];", "unsure"),
    ("*(float2 *)(big + 2 * t) = make_float2(1.0f, 1.0f);", "safe"),
    ("*(float2 *)(big + 3 * t) = make_float2(1.0f, 1.0f);", ALIGNMENT),
    (HALF + "out[t] = s[t] + 1.0f;", INITIALISATION),
    (HALF + "float v = s[t]; if (t < 4) out[t] = v;", "safe"),
    (HALF + "c[t] = s[t];", "unsure"),
    ("float v; if (v > 0.0f) out[t] = 1.0f;", INITIALISATION),
    ("int v; out[v] = 1.0f;", INITIALISATION),
    ("big[t * 700000000u] = 1.0f;", OVERFLOW),
    ("big[(size_t)t * 700000000] = 1.0f;", "safe"),
    ("unsigned short i = t * 10000; big[i] = 1.0f;", OVERFLOW),
    ("if (t * 400000000 < 5) out[t] = 1.0f;", OVERFLOW),
    ("int i = t * 400000000; if (t < 2) big[i] = 1.0f;", "unsure"),
    ("unsigned i = t * 700000000u; if (t < 2) big[i] = 1.0f;", "unsure"),
    ("out[threadIdx.x - 1 + 1] = 1.0f;", "safe"),
    ("if (threadIdx.x - 2 < 4) out[t - 2] = 1.0f;", "safe"),
    ("out[(4294967295u + t) & 7] = 1.0f;", "safe"),
    ("out[threadIdx.x * 0x9e3779b1u >> 29] = 1.0f;", "safe"),
]


class KnownAnswers(unittest.TestCase):
    def test_small_kernels(self):
        for body, expected in ANSWERS:
            with self.subTest(body):
                truth = examine(PROGRAM.format(body))
                self.assertEqual(truth.kinds or (truth.group,), (expected,))

    def test_only_an_edit_makes_a_program_unsafe(self):
        for seed in range(0, 200, 2):
            with self.subTest(seed):
                self.assertNotEqual(examine(generate(seed).source).group, "unsafe")
