"""Kernels that compose, at random, one or two fragments with a few features.

A fragment is an idiom, such as an exchange through a buffer or a hand-over by a flag. A feature
changes how any fragment is written or launched. Nothing here knows whether the result is
correct: the oracle decides that.
"""

from typing import NamedTuple

import integer_shapes
from kernel_ast import GID, Call, If, Kernel, Ref, call, count_up, load, op, positions, sync
from mixed_fragments import FragmentBuilder
from mixed_hosts import mixed_host
from plain_kernels import REGION_WORDS

# The weights favour what the verifier decides quickly.
FRAGMENTS = {
    "exchange": 16, "update_in_place": 2, "ring": 1, "stencil": 1, "halving_reduction": 1,
    "broadcast": 2, "branches": 4, "flag": 1, "histogram": 1, "views": 2, "warp_exchange": 1,
    "thread_handoff": 6, "message": 3, "block_handoff": 6, "arrival_counter": 2, "ticket": 2,
    "tested_flag": 3, "scoped_atomics": 2, "guarded_stores": 6, "copy_loop": 4, "stream": 5,
    "update": 3, "pitched_rows": 4, "optional_output": 1, "read_only_cache": 1,
}
FEATURES = {
    "unsigned": 10, "narrow": 6, "64-bit": 6, "volatile": 8, "loaded bounds": 5,
    "shared pointer table": 4, "global pointer table": 4, "argument in a table": 1,
    "repeats in a table": 1, "dynamic shared memory": 2, "struct parameter": 12,
    "aliased arguments": 7, "several launches": 6, "launch by pointer": 2, "varying block": 2,
    "2-D grid": 3, "symbolic grid": 2, "many accesses": 8, "named barrier": 2, "long loop": 0.5,
}


class Selection(NamedTuple):
    """The fragments and features that every kernel has, and those that none has."""

    required: tuple = ()
    excluded: tuple = ()

    def draw(self, rng, weights, count):
        chosen = [name for name in self.required if name in weights]
        names = [name for name in weights if name not in self.excluded]
        chosen += rng.choices(names, [weights[name] for name in names], k=count - len(chosen))
        return list(dict.fromkeys(chosen))


def _guard_a_barrier(builder, statements):
    found = [(body, i) for body, i in positions(statements)
             if isinstance(body[i], Call) and body[i].name in ("syncthreads", "fence")]
    if not found:
        return [If(builder.whole_blocks(), statements)]
    body, i = builder.rng.choice(found)
    body[i] = If(builder.whole_blocks(), [body[i]])
    return statements


def _surround(builder, statements):
    """Puts a loop or a condition around a fragment, before it or into it."""
    rng, i = builder.rng, builder.variable("i")
    if not (builder.types or builder.has("loaded bounds") or builder.chance(0.25)):
        return statements

    def loop(body):
        if builder.types:
            return integer_shapes.loop(rng, i, rng.choice(builder.types), body)
        return count_up(i, builder.trips(), body)

    match builder.pick("before", "before", "around", "guard", "barrier", "barrier", "counter"):
        case "before":
            return [loop(builder.pick([load(Ref("in", GID))], [sync()])), *statements]
        case "around":
            return [loop([*statements, *builder.pick([builder.barrier()], [sync()], [])])]
        case "counter":
            trip = op(builder.pick("<", ">", "=="), i, builder.pick(0, 1, 7))
            return [loop([If(trip, [*statements, sync()])])]
        case "guard":
            return [If(builder.whole_blocks(), statements)]
    return _guard_a_barrier(builder, statements)


def mixed_kernel(rng, selection):
    features = selection.draw(rng, FEATURES, rng.choice((1, 2, 2, 3)))
    fragments = selection.draw(rng, FRAGMENTS, rng.choice((1, 1, 1, 1, 1, 2)))
    if "varying block" in features and "named barrier" in features:
        features.remove("named barrier")
    builder, body = FragmentBuilder(rng, features), []
    for number, fragment in enumerate(fragments):
        builder.region = number * REGION_WORDS
        body += [builder.barrier()] if number else []
        body += _surround(builder, getattr(builder, fragment)())
    if builder.has("long loop"):
        rounds = op("?:", builder.whole_blocks(), 4096, 2048)
        body = [If(builder.whole_blocks(), [call("many_barriers", rounds), *body])]
    if builder.has("named barrier"):
        body.insert(0, call("bar_sync", 1, builder.count))
    if builder.has("many accesses"):
        body = builder.many_accesses() + body
    if builder.setup:
        body = [*builder.setup, sync(), *body]
    kernel = Kernel(builder.grid, builder.block, builder.limit, builder.shared, body,
                    fragments + features, builder.parameters, host=mixed_host(builder))
    if builder.has("struct parameter"):
        kernel.packed = tuple(name for name, type_name in kernel.parameters.items()
                              if not type_name.endswith("*") or builder.chance(0.4))
    return kernel
