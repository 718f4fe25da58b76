"""Conditions, indices and loops whose meaning depends on the width and sign of their type."""

from c_integers import limits
from kernel_ast import INTEGERS, N, TID, Call, Cast, For, eq, op

TYPES = {"unsigned": ("unsigned",),
         "narrow": ("unsigned char", "signed char", "unsigned short", "short"),
         "64-bit": ("unsigned long", "unsigned long", "long")}


def _counterpart(type_name):
    bits, is_signed = INTEGERS[type_name]
    return next(name for name, shape in INTEGERS.items() if shape == (bits, not is_signed))


def edge_values(type_name):
    """Values at which a wrong width or sign shows."""
    bits, (low, high) = INTEGERS[type_name][0], limits(type_name)
    near = [low + 1, -1, 0, 3, 1 << bits // 2 - 1, 1 << bits // 2, (1 << bits - 1) - 1,
            1 << bits - 1, (1 << bits - 1) + 2, high - 2, high]
    return sorted({value for value in near if low <= value <= high})


def uniform_condition(rng, x, type_name, may_wrap):
    bits, is_signed = INTEGERS[type_name]
    edge, k = Cast(type_name, rng.choice(edge_values(type_name))), rng.randint(1, 5)
    half = Cast(type_name, 1 << bits - 1 - is_signed)
    narrower = {64: "unsigned", 32: "unsigned short"}.get(bits, "unsigned char")
    choices = [x < edge, x >= edge, x < half, x >= half, op("!=", Cast(narrower, x), 0),
               (x if is_signed else Cast(_counterpart(type_name), x)) >= 0,
               Cast("long", x) <= (1 << 31) - 1]
    if not is_signed:
        choices += [eq(x >> bits - 1, rng.randint(0, 1)), eq(x // half, 0)]
    if may_wrap and (bits < 32 or not is_signed):
        choices += [Cast(type_name, x + k) > x, Cast(type_name, x * 2) >= x,
                    Cast(type_name, x - k) < x]
    return rng.choice(choices)


def thread_condition(rng, type_name):
    bits, is_signed = INTEGERS[type_name]
    k, wide = rng.randint(1, 5), type_name if bits >= 32 and not is_signed else "unsigned long"
    spread = Cast(type_name, Cast(wide, TID) << bits - rng.randint(2, 4))
    return rng.choice((Cast(type_name, TID - k) < rng.randint(1, 4), Cast(type_name, TID - k) > 6,
                       spread > 0, eq(spread, 0), Cast(type_name, k - TID) <= k))


def index(rng, type_name, threads):
    """Different for each of `threads` threads, unless it wraps once too often."""
    bits, is_signed = INTEGERS[type_name]
    unsigned = _counterpart(type_name) if is_signed else type_name
    kept = (threads - 1).bit_length() - rng.choice((0, 0, 0, 1))
    wide, k = Cast(unsigned if bits >= 32 else "unsigned", TID), rng.randint(1, 5)
    return rng.choice((Cast(unsigned, wide << bits - kept) >> bits - kept,
                       Cast(unsigned, wide - k) % (1 << kept), Cast(type_name, TID),
                       Cast(unsigned, Cast(unsigned, wide - k) + k),
                       Cast("unsigned char", wide * (256 >> kept) + 200) // (256 >> kept)))


def loop(rng, i, type_name, body):
    """Mostly a few trips, of which the last ends by wrap-around."""
    bits, is_signed = INTEGERS[type_name]
    high, trips, shift = limits(type_name)[1], rng.randint(1, 3), rng.choice((1, 1, 2, 8))
    top = Cast(type_name, 1 << max(bits - is_signed - trips * shift, 0))
    forms = [(top, op("!=", i, 0), i >> max(bits // 2 - 1, 1)),
             (Cast(type_name, high - trips), i < Cast(type_name, high), i + 1),
             (0, i < Cast(type_name, N), i + 1)]
    if not is_signed:
        forms += [(top, op("!=", i, 0), i << shift), (top, i > 0, i * (1 << shift)),
                  (rng.choice((trips, N)), i < 8, i - 1),
                  (Cast(type_name, high - 1), op("!=", i, trips - 1), i + 1),
                  (Cast(type_name, high - trips), i > 7, i + 1),
                  (1, op("!=", i, 0), i << bits // 4)]
        stride = Cast(type_name, 1 << bits - 2)
        forms += [(N + 1, op("!=", i, 0), i << 8), (N + 1, i > 0, i * 256),
                  (N + 8, i > 7, i + stride), (stride, op("!=", i, 0), i + stride),
                  (Cast(type_name, high) - N, i > 7, i + 1), (N + 4, i > N, i - 2),
                  (Cast(type_name, high) - N, op("!=", i, 1), i + 1)]
        if len(body) == 1 and isinstance(body[0], Call):
            forms += [(1, op("!=", i, 0), i << 1), (rng.randint(1, 3), i > 0, i * 2)] * 2
    elif bits < 32:
        forms += [(high - trips, i > 0, i + 1), (top, i > 0, i * 2)]
    return For(i.name, *rng.choice(forms), body, type_name)
