"""Small random edits that turn a correct kernel into a near miss. Some leave it correct."""

from dataclasses import replace

from kernel_ast import (FULL_MASK, LANE, N, POINTER, TID, WARP, Call, For, If, Let, Op, Ref, Set,
                        call, children, eq, positions, store)

ORDERING = {"syncthreads", "syncwarp", "cp_commit", "cp_wait", "bar_sync", "bar_arrive",
            "proxy_fence", "mbar_arrive", "mbar_expect", "mbar_wait", "bulk_commit", "bulk_wait",
            "bulk_wait_read", "fence", "await"}
# These are never deleted, since a flag that a kernel never writes may be another stream's.
SIGNALS = {"raise", "count"}
WEAKER_STYLES = {"ordered": ("relaxed", "ordered block"), "ordered block": ("relaxed block",),
                 "relaxed": ("relaxed block",)}
# The position of a call's count, and the step by which it can be wrong.
COUNTS = {"cp_wait": (0, 1), "bulk_wait": (0, 1), "bulk_wait_read": (0, 1), "mbar_init": (1, 1),
          "bar_sync": (1, WARP), "bar_arrive": (1, WARP), "mbar_expect": (1, 16),
          "bulk_load": (2, 16), "bulk_store": (2, 16)}
NEIGHBOURS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "<=", "!=": ">"}


def _pick_call(rng, kernel, names):
    found = [(body, i) for body, i in positions(kernel.body)
             if isinstance(body[i], Call) and body[i].name in names]
    return rng.choice(found) if found else (None, None)


def delete(rng, kernel):
    body, i = _pick_call(rng, kernel, ORDERING)
    return body and f"deleted {body.pop(i).name}"


def move(rng, kernel):
    """Moves a call past a neighbour, into it, or out of the statement around it."""
    body, i = _pick_call(rng, kernel, ORDERING | SIGNALS)
    if not body:
        return None
    targets = [(body, j) for j in (i - 1, i + 1) if 0 <= j < len(body)]
    for neighbour in body[max(i - 1, 0):i + 2]:
        targets += [(inner, rng.choice((0, len(inner)))) for inner in children(neighbour)]
    for outer, j in positions(kernel.body):
        if any(inner is body for inner in children(outer[j])):
            targets.append((outer, j + rng.randrange(2)))
    if not targets:
        return None
    target, j = rng.choice(targets)
    node = body.pop(i)
    target.insert(j, node)
    return f"moved {node.name}"


def guard(rng, kernel):
    """Lets some threads, or some launches, skip a call."""
    body, i = _pick_call(rng, kernel, ORDERING | SIGNALS)
    if not body:
        return None
    node = body[i]
    conditions = (TID < rng.choice((4, 16, 32)), TID > 0, eq(LANE & 1, 0), N < kernel.limit, N > 0)
    body[i] = If(rng.choice(conditions), [node])
    return f"guarded {node.name}"


def weaken(rng, kernel):
    body, i = _pick_call(rng, kernel, {"syncthreads", "syncwarp", "atomic_add", "store_constant",
                                       "bar_sync", "bulk_wait", "mbar_wait", "fence", "await",
                                       *SIGNALS})
    if not body:
        return None
    name, args = body[i].name, body[i].args
    match name:
        case "syncthreads":
            body[i] = call("syncwarp", FULL_MASK)
        case "syncwarp":
            args[0] = rng.choice([m for m in (FULL_MASK, 0xFFFF, 0xFFFF0000) if m != args[0]])
        case "atomic_add":
            body[i] = store(args[0])
        case "store_constant" if args[0].view != POINTER:
            body[i] = rng.choice((store(args[0]), call(name, args[0], args[1] + 1)))
        case "bar_sync":
            body[i].name = "bar_arrive"
        case "bulk_wait":
            body[i].name = "bulk_wait_read"
        case "mbar_wait":
            args[1] ^= 1
        case "fence":
            args[0] = "block"
        case "await" if args[1] not in WEAKER_STYLES or rng.random() < 0.6:
            body[i] = call("peek", *args[:2])
        case "await" | "raise" | "count" if args[1] in WEAKER_STYLES:
            args[1] = rng.choice(WEAKER_STYLES[args[1]])
        case _:
            return None
    return f"altered {name}"


def miscount(rng, kernel):
    body, i = _pick_call(rng, kernel, COUNTS)
    if not body:
        return None
    position, step = COUNTS[body[i].name]
    body[i].args[position] += rng.choice((-step, step))
    return f"miscounted {body[i].name}"


def _nudged(rng, node):
    if isinstance(node, Op):
        if node.symbol in NEIGHBOURS and rng.random() < 0.4:
            return Op(NEIGHBOURS[node.symbol], node.args)
        if node.symbol in (*NEIGHBOURS, "&&", "||") or rng.random() < 0.8:
            args = list(node.args)
            i = rng.randrange(len(args))
            args[i] = _nudged(rng, args[i])
            return Op(node.symbol, tuple(args))
    return node + 1 if node == 0 or rng.random() < 0.6 else node - 1


def nudge(rng, kernel):
    """Changes an index, a bound, a condition or an assigned value by one."""
    fields = {Let: ["value"], Set: ["value"], If: ["condition"], For: ["start", "condition"]}
    places = []
    for body, i in positions(kernel.body):
        node = body[i]
        places += [(vars(node), name) for name in fields.get(type(node), [])]
        if isinstance(node, Call):
            places += [(node.args, j) for j, arg in enumerate(node.args)
                       if isinstance(arg, Ref) and arg.array != "in"]
    holder, key = rng.choice(places)
    old = holder[key]
    if isinstance(old, Ref):
        holder[key] = replace(old, index=_nudged(rng, old.index))
        return "nudged an index"
    holder[key] = _nudged(rng, old)
    return f"nudged a {key}"


def mutate(rng, kernel):
    note = None
    while not note:
        mutation, = rng.choices((delete, move, guard, weaken, miscount, nudge), (3, 2, 2, 2, 3, 5))
        note = mutation(rng, kernel)
    kernel.mutation = note
