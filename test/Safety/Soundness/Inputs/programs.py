"""Makes the program of a seed. Every second one has one edit."""

import random
from typing import NamedTuple

import global_kernels
import shared_kernels
import wrapping_kernels
from draft import Draft

FAMILIES = global_kernels.FAMILIES + shared_kernels.FAMILIES + wrapping_kernels.FAMILIES
# Against 1 for the others. Every family has buffers, and few can overflow or be misaligned.
EDIT_WEIGHTS = {"undersized": 0.6, "offset pointer": 0.4, "narrowed index": 5, "large stride": 5,
                "odd pitch": 2, "mask": 2, "initialisation": 2}

HEADER = """\
#include <cuda_runtime.h>

// What the small headers lack.
#ifndef CUDART_VERSION
#define __constant__ __attribute__((constant))
struct __align__(8) float2 { float x, y; };
struct __align__(16) float4 { float x, y, z, w; };
static __device__ __forceinline__ float2 make_float2(float x, float y) { return {x, y}; }
static __device__ __forceinline__ float4 make_float4(float x, float y, float z, float w) {
  return {x, y, z, w};
}
#endif
"""


class Program(NamedTuple):
    seed: int
    name: str
    family: str
    edit: str
    source: str


def generate(seed):
    chooser = random.Random(f"program {seed}")
    family, draft = chooser.choice(FAMILIES), Draft(seed)
    family(draft)
    if seed % 2:
        original, sites = draft.source(), draft.sites
        weights = [EDIT_WEIGHTS.get(label, 1) / sites.count(label) for label in sites]
        for site in sorted(range(len(sites)), key=lambda each: chooser.expovariate(weights[each])):
            draft = Draft(seed, site)
            family(draft)
            # A site may lie in a spelling that was not picked.
            if draft.source() != original:
                break
    return Program(seed, draft.name, family.__name__, draft.edit_made, draft.source())
