"""What the benchmark measures. A case is handed its package, so that imports are not timed."""

from collections.abc import Callable
from typing import NamedTuple

POLYHEDRALS = (4, 6, 8, 10, 12)
HITS = ((200, 1), (150, 2), (100, 3), (50, 4))  # so many dice that hit on so many fifths


class Roll(NamedTuple):
    name: str
    target: int  # times as fast as icepool
    ours: Callable  # of symdice, and a factor for the number of dice
    peer: Callable  # of icepool


def added(dice):
    first, *others = dice
    return sum(others, first)


def total(target, *dice):
    return Roll(
        " + ".join(f"{n}d{s}" for n, s in dice),
        target,
        lambda sd, scale: added(scale * n @ sd.d(s) for n, s in dice),
        lambda ice: added(n @ ice.d(s) for n, s in dice),
    )


def keep(target, n, s, k):
    return Roll(
        f"{n}d{s} keep {k}",
        target,
        lambda sd, scale: sd.pool(scale * n, sd.d(s)).keep_highest(scale * k),
        lambda ice: ice.d(s).highest(n, k),
    )


ROLLS = [
    total(500, (400, 6)),
    total(500, (40, 100)),
    keep(100, 100, 20, 50),
    keep(100, 30, 100, 15),
    total(50, (100, 6), (100, 8), (100, 10)),
    Roll(
        "hits: 200 at 1/5, 150 at 2/5, 100 at 3/5, 50 at 4/5",
        30,
        lambda sd, scale: added(sd.hits(scale * n, k / 5) for n, k in HITS),
        lambda ice: added(n @ ice.Die({0: 5 - k, 1: k}) for n, k in HITS),
    ),
    Roll(
        "60d20 without the 15 lowest and 15 highest",
        10,
        lambda sd, scale: sd.pool(scale * 60, sd.d(20)).drop(scale * 15, scale * 15),
        lambda ice: ice.d(20).pool(60)[15:45].sum(),
    ),
    Roll(
        "largest set of 100d10",
        10,
        lambda sd, scale: sd.pool(scale * 100, sd.d(10)).largest_set(),
        lambda ice: ice.d(10).pool(100).largest_count(),
    ),
    Roll(
        "longest straight of 40d12",
        10,
        lambda sd, scale: sd.pool(scale * 40, sd.d(12)).longest_straight(),
        lambda ice: ice.d(12).pool(40).largest_straight(),
    ),
    Roll(
        "ten each of d4, d6, d8, d10, d12, keep 25",
        3,
        lambda sd, scale: added(sd.pool(scale * 10, sd.d(s)) for s in POLYHEDRALS).keep_highest(
            scale * 25
        ),
        lambda ice: ice.Pool({ice.d(s): 10 for s in POLYHEDRALS}).highest(25).sum(),
    ),
    total(1, (3, 6)),
    keep(1, 4, 6, 3),
]

# These are Python, read with symdice's names and the symbols a, b, k, n, p, s and t.
FORMULAS = [
    "pool(n, d(s)).drop_lowest().mean()",
    "pool(n, d(s)).drop_lowest().variance()",
    "pool(4, d(s)).drop_lowest().mean()",
    "pool(n, d(6)).drop_lowest().mean()",
    "pool(n, d(6)).keep_highest().mean()",
    "asymptotic(pool(n, d(s)).keep_highest().mean(), s)",
    "d(s).explode().mean()",
    "pool(n, d(s)).explode().count(at_least=t).pgf()",
    "hits(1, p).reroll(0).mean()",
    "hits(n, p).pmf(k)",
    "P(d(a) > d(b))",
    "pool(n, d(6)).distinct().mean()",
    "rolls_until(d(6), 6, in_a_row=k).mean()",
    "rolls_to_collect(d(s)).mean()",
    "rolls_to_collect(d(s)).variance()",
]

LARGE = [
    "(10000 @ d(6)).pmf()",
    "pool(1000, d(6)).keep_highest(500).pmf()",
    "(10**9 @ d(6)).variance()",
    "pool(4, d(10**9)).drop_lowest().mean()",
    "(10**5 @ d(6)).pmf(350000)",
    "P(1000 @ d(10**12) <= 4 * 10**14)",
    "P(hits(10**6, 0.2) <= 200000)",
    "(hits(10**5, 0.2) + hits(10**5, 0.4)).pmf(60000)",
    "(10**9 @ d(6)).pmf()",
    "d(10**12).pmf()",
    "(d(10**6) * d(10**6)).pmf()",
    "pool(100, d(100)).map(max).pmf()",
]
