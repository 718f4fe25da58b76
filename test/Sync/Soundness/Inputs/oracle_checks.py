"""Checks the oracle on tiny kernels with known answers."""

import random
import unittest

from generator import generate
from host_source import program_source
from kernel_ast import (FULL_MASK, GID, LANE, N, TID, WARP_ID, For, If, Jump, Kernel, Ref, Rejected,
                        Var, call, count_up, eq, load, store, sync)
from oracle import THOROUGH_THREADS, examine
from pipeline_kernels import pipeline_kernel

K = Var("k")
FULL, EMPTY = Ref("bars", 0, "mbarrier"), Ref("bars", 1, "mbarrier")


def s(index, view="int"):
    return Ref("s", index, view)


def leader(*body):
    return If(eq(TID, 0), list(body))


class OracleChecks(unittest.TestCase):
    def expect(self, answer, *body, blocks=1):
        shared = {"s": ("int", 256), "bars": ("mbarrier", 2)}
        try:
            truth = examine(Kernel((blocks, 1, 1), (64, 1, 1), 4, shared, list(body)),
                            THOROUGH_THREADS)
        except Rejected:
            self.assertEqual("rejected", answer)
        else:
            self.assertEqual(truth.kind, answer)

    def test_races(self):
        self.expect("clean", store(s(TID)), load(s(TID)))
        self.expect("shared-race", store(s(TID)), load(s(TID ^ 1)))
        self.expect("shared-race", load(s(TID + 1)), store(s(TID)))
        self.expect("clean", store(s(TID)), sync(), load(s(TID ^ 1)))
        self.expect("shared-race", If(TID < N - 2, [store(s(0))]))
        self.expect("clean", If(TID < N - 3, [store(s(0))]))

    def test_blocks(self):
        self.expect("clean", store(s(TID)), store(Ref("out", GID)), blocks=2)
        self.expect("global-race", sync(), store(Ref("out", TID)), sync(), blocks=2)

    def test_views(self):
        self.expect("clean", store(s(TID, "char")))
        self.expect("clean", store(s(TID, "int4")), load(s(TID * 8 + 7, "short")))
        self.expect("shared-race", store(s(TID, "int2")), load(s(TID * 8 + 8, "char")))

    def test_atomics_and_constants(self):
        self.expect("clean", call("atomic_add", s(0)))
        self.expect("shared-race", call("atomic_add", s(0)), leader(load(s(0))))
        self.expect("clean", call("store_constant", s(0), 1), call("store_constant", s(0), 1))
        self.expect("shared-race", call("store_constant", s(0), 1), call("store_constant", s(0), 2))
        self.expect("shared-race", call("store_constant", s(0), 1), load(s(0)))

    def test_block_barriers(self):
        self.expect("barrier-divergence", If(TID < 3, [sync()]), sync())
        self.expect("clean", store(s(TID)), If(TID > 3, [Jump("return")]), sync(), load(s(9)))
        self.expect("rejected", count_up(K, 2, [If(eq(K, TID & 1), [sync()])]))

    def test_warp_barriers(self):
        self.expect("clean", store(s(TID)), call("syncwarp", FULL_MASK), load(s(TID ^ 31)))
        self.expect("shared-race", store(s(TID)), call("syncwarp", FULL_MASK), load(s(TID ^ 32)))
        self.expect("shared-race", store(s(TID)),
                    If(LANE < 16, [call("syncwarp", 0xFFFF), load(s(TID ^ 16))]))
        self.expect("warp-mask", call("syncwarp", 0xFFFF))
        self.expect("warp-mask", If(LANE < 16, [call("syncwarp", FULL_MASK)]), sync())
        self.expect("clean", If(LANE > 9, [Jump("return")]), call("syncwarp", FULL_MASK))
        self.expect("rejected", store(s(TID)), If(LANE > 9, [Jump("return")]),
                    call("syncwarp", FULL_MASK), load(s(TID + 10)))

    def test_undefined_kernels(self):
        self.expect("rejected", store(s(0)), load(s(N * 64)))
        self.expect("rejected", load(s((TID - 1) % 4)))
        self.expect("rejected", load(s(TID // N)))
        self.expect("rejected", If(TID * 50000 * 50000 > 0, []))
        self.expect("rejected", For("k", 0, K < 4, K * 2, []))

    def test_cp_async(self):
        def copy(offset):
            return [call("cp_async", s(TID + offset), Ref("in", TID)), call("cp_commit")]
        self.expect("clean", *copy(0), *copy(64), call("cp_wait", 1), load(s(TID)))
        self.expect("async-race", *copy(0), *copy(64), call("cp_wait", 1), load(s(TID + 64)))
        self.expect("async-race", copy(0)[0], call("cp_wait", 0), load(s(TID)))
        self.expect("async-race", *copy(0), sync(), call("cp_wait", 0), load(s(TID ^ 1)))
        self.expect("clean", *copy(0), call("cp_wait", 0), sync(), load(s(TID ^ 1)))

    def test_named_barriers(self):
        def handover(count, *after_arrival):
            return If(eq(WARP_ID, 0), [store(s(TID)), call("bar_arrive", 1, count), *after_arrival],
                      [call("bar_sync", 1, count), load(s(LANE))])
        self.expect("clean", handover(64))
        self.expect("shared-race", handover(64, store(s(TID))))
        self.expect("shared-race", handover(32))
        self.expect("barrier-deadlock", handover(96), sync())
        self.expect("rejected", handover(96))

    def test_bulk_loads(self):
        def fetch(count=1, expected=256, parity=0):
            return [leader(call("mbar_init", FULL, count)), sync(),
                    leader(call("mbar_expect", FULL, expected),
                           call("bulk_load", s(0, "int4"), Ref("in", 0, "int4"), 256, FULL)),
                    call("mbar_wait", FULL, parity), load(s(TID))]
        self.expect("clean", *fetch())
        self.expect("barrier-deadlock", *fetch(count=2))
        self.expect("barrier-deadlock", *fetch(expected=272))
        self.expect("async-race", *fetch(parity=1))
        self.expect("shared-race", fetch()[0], *fetch()[2:])

    def test_phases_that_depend_on_the_schedule(self):
        def ping(*acknowledge):
            return [leader(call("mbar_init", FULL, 1), call("mbar_init", EMPTY, 1)), sync(),
                    If(eq(TID, 32), [call("mbar_arrive", FULL), *acknowledge,
                                     call("mbar_arrive", FULL)]),
                    leader(call("mbar_wait", FULL, 0), call("mbar_arrive", EMPTY))]
        self.expect("clean", *ping(call("mbar_wait", EMPTY, 0)))
        self.expect("barrier-deadlock", *ping())
        # The first schedule runs this wait before the flip that would make it hang.
        self.expect("barrier-deadlock", leader(call("mbar_init", FULL, 1)), sync(),
                    leader(call("mbar_wait", FULL, 1)),
                    If(eq(TID, 32), [call("mbar_arrive", FULL)]))
        self.expect("rejected", leader(call("mbar_init", FULL, 2)), sync(),
                    call("mbar_arrive", FULL))

    def test_bulk_stores(self):
        def send(wait="bulk_wait"):
            return leader(call("bulk_store", Ref("out", 0, "int4"), s(0, "int4"), 256),
                          call("bulk_commit"), call(wait, 0))

        def fill():
            return [store(s(TID)), call("proxy_fence"), sync()]
        self.expect("clean", *fill(), send(), sync(), load(Ref("out", TID)))
        self.expect("clean", *fill(), send("bulk_wait_read"), sync(), store(s(TID)))
        self.expect("async-race", *fill(), send("bulk_wait_read"), sync(), load(Ref("out", TID)))
        self.expect("missing-fence", store(s(TID)), sync(), send())
        self.expect("missing-fence", call("proxy_fence"), store(s(TID)), sync(), send())
        self.expect("clean", store(s(TID)), sync(), leader(call("proxy_fence")), send())

    def test_unmutated_pipelines_are_clean(self):
        for seed in range(30):
            truth = examine(pipeline_kernel(random.Random(seed)), THOROUGH_THREADS)
            self.assertEqual(truth.kind, "clean", seed)

    def test_a_seed_replays_alone(self):
        for seed in range(8):
            case = generate(seed)
            self.assertEqual(program_source(case.kernel, "k"),
                             program_source(generate(seed, case.family).kernel, "k"))
