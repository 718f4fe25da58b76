"""Checks the oracle's types, flags, pointers and hosts on tiny kernels with known answers."""

import unittest

from generator import Case
from judge import final_truth
from kernel_ast import (BID, GID, N, POINTER, TID, VOLATILE, Cast, For, Host, HostVariable, If,
                        Kernel, Launch, Ref, Rejected, Var, call, count_up, eq, fetch, load, only,
                        op, store, sync)
from oracle import THOROUGH_THREADS, examine
from verifier import Answer

K, OUT, SIZE = Var("k"), Var("out"), Var("size")
ONE, TWO, EIGHT = (1, 1, 1), (2, 1, 1), (8, 1, 1)
FLAG, DATA = Ref("flags", 0), Ref("out", 0)
RACE = store(Ref("s", 0))


def make(*body, grid=ONE, launches=None, variables=(), rows=()):
    host = Host([HostVariable("n", "range", range(3)), *variables],
                launches or [Launch(grid, EIGHT)], rows=rows)
    return Kernel(grid, EIGHT, 2, {"s": ("int", 64), "slots": (POINTER, 2)}, list(body),
                  parameters={"aux": POINTER, "flags": POINTER, "rows": "int **"}, host=host)


def fence(scope="device"):
    return call("fence", scope)


def wait(style="relaxed", flag=FLAG):
    return call("await", flag, style, "==", 0)


def send(style="relaxed", flag=FLAG):
    return call("raise", flag, style, 1)


def handover(sender, receiver, data=DATA):
    return If(eq(BID, 0), [only(0, store(data), *sender)], [only(0, *receiver, load(data))])


class FeatureChecks(unittest.TestCase):
    def expect(self, answer, *body, **options):
        try:
            kind = examine(make(*body, **options), THOROUGH_THREADS).kind
        except Rejected:
            kind = "rejected"
        self.assertEqual(kind, answer)

    def test_conversions(self):
        for holds, condition in (
                (True, Cast("unsigned", 0) - 1 > 0), (False, op("<", -1, Cast("unsigned", 1))),
                (True, op("<", -1, Cast("unsigned char", 1))), (True, Cast("signed char", 200) < 0),
                (True, Cast("long", -1) < Cast("unsigned", 1)), (True, op("<", 0, 0x80000000)),
                (False, Cast("long", -1) < Cast("unsigned long", 1)),
                (True, eq(Cast("unsigned", 2) << 31, 0)), (False, eq(Cast("long", 2) << 31, 0)),
                (True, Cast("unsigned short", 65535) + 1 > 65535), (True, eq(Cast("bool", 2), 1))):
            self.expect("shared-race" if holds else "clean", If(condition, [RACE]))
        self.expect("rejected", If(Cast("long", (1 << 63) - 1) + 1 > 0, []))
        self.expect("rejected", If(Cast("unsigned", 1) << 32, []))

    def test_loops_that_wrap(self):
        self.expect("shared-race", For("k", 1, op("!=", K, 0), K << 8, [], "unsigned"), RACE)
        self.expect("clean", For("k", N, K < 8, K - 1, [If(K > 2, [RACE])], "unsigned long"))
        self.expect("shared-race", For("k", 254, op("!=", K, 1), K + 1, [If(eq(K, 0), [RACE])],
                                       "unsigned char"))
        self.expect("rejected", For("k", 0, K < 300, K + 1, [], "unsigned char"))

    def test_fences(self):
        for answer, sender, receiver in (
                ("clean", [fence(), send()], [wait(), fence()]),
                ("clean", [send("ordered")], [wait("ordered")]),
                ("clean", [fence(), send("volatile")], [wait("volatile"), fence()]),
                ("global-race", [send()], [wait(), fence()]),
                ("global-race", [fence(), send()], [fence(), wait()]),
                ("global-race", [fence("block"), send()], [wait(), fence()]),
                ("global-race", [fence(), send()], [wait(), fence("block")]),
                ("global-race", [send("ordered block")], [wait("ordered")]),
                ("global-race", [send("ordered")], [call("peek", FLAG, "ordered")])):
            self.expect(answer, handover(sender, receiver), grid=TWO)

    def test_volatile(self):
        data, volatile = Ref("out", 0, VOLATILE), "volatile"
        self.expect("global-race", handover([send(volatile)], [wait(volatile)], data), grid=TWO)
        self.expect("rejected", handover([fence(), send(volatile)], [wait(volatile)], data),
                    grid=TWO)

    def test_deadlocks(self):
        self.expect("clean", only(1, send()), only(0, wait()), sync())
        self.expect("barrier-deadlock", only(0, wait()), sync(), only(1, send()))
        self.expect("barrier-deadlock", If(eq(GID, 16), [send()], [wait()]), grid=TWO)

    def test_flags_left_set(self):
        body = handover([send("ordered")], [wait("ordered")])
        for answer, clears in (("clean", True), ("global-race", False)):
            self.expect(answer, body, grid=TWO,
                        launches=[Launch(TWO, EIGHT), Launch(TWO, EIGHT, clears_flags=clears)])

    def test_atomics(self):
        self.expect("clean", call("atomic_add", DATA), grid=TWO)
        self.expect("global-race", call("atomic_add_block", DATA), grid=TWO)
        ticket = call("count", FLAG, "relaxed")
        self.expect("unsure", store(Ref("s", ticket)))
        self.expect("shared-race", store(Ref("s", ticket >> 1)))

    def test_loaded_values(self):
        slot, bound = Ref("slots", 0, POINTER), Ref("s", 63)
        setup = [only(0, call("store_constant", slot, Var("s") + 1),
                      call("store_constant", bound, N)), sync()]
        self.expect("clean", *setup, store(Ref(fetch(slot), TID)), load(Ref("s", TID + 1)))
        self.expect("shared-race", *setup, store(Ref(fetch(slot), TID)), load(Ref("s", TID)))
        self.expect("clean", *setup, count_up(K, fetch(bound), [If(eq(K, 2), [RACE])]))
        self.expect("shared-race", *setup, count_up(K, fetch(bound), [If(eq(K, 1), [RACE])]))
        self.expect("rejected", *setup, only(0, store(bound)), sync(), If(fetch(bound), []))

    def test_aliases(self):
        stream = load(Ref("aux", GID)), store(Ref("out", GID))
        for answer, aux in (("clean", OUT), ("global-race", OUT + 1), ("clean", OUT + 8)):
            self.expect(answer, *stream, launches=[Launch(ONE, EIGHT, {"aux": aux})])
        row = store(Ref(fetch(Ref("rows", TID & 1, POINTER)), TID >> 1))
        self.expect("clean", row, rows=(Var("row0"), Var("row1")))
        self.expect("global-race", row, rows=(Var("row0"), Var("row0")))
        self.expect("shared-race", store(Ref("da", TID)), load(Ref("db", TID ^ 1)))

    def test_unread_axis(self):
        tall = [Launch((1, N + 1, 1), EIGHT)]
        body = load(Ref("out", GID)), store(Ref("out", GID))
        self.expect("global-race", *body, launches=tall)
        self.expect("clean", *body, launches=tall, grid=(1, 2, 1))
        self.expect("rejected", launches=tall)

    def test_only_an_open_block_may_be_assumed(self):
        proof = Answer("proved", assumptions=("the block is 8 or 32",))
        for source, group in (("any", "unsure"), ("sweep", "faulty")):
            kernel = make(store(Ref("s", TID % 32)), launches=[Launch(ONE, (SIZE, 1, 1))],
                          variables=[HostVariable("size", source, range(32, 65, 32))])
            case = Case("mixed", kernel, examine(kernel))
            self.assertEqual(final_truth(case, proof).group, group)
