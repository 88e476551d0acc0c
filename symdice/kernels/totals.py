"""Totals of dice: products of powers of their polynomials."""

from __future__ import annotations

from math import comb, log2, prod

from symdice.kernels.counts import Counts, Groups, Ways, is_numeric, tally
from symdice.limits import require, require_bits, require_table


def _times(a: Counts, b: Counts) -> Counts:
    require("work", 100 * len(a) * len(b), "The total")
    return tally((u + v, x * y) for u, x in a.items() for v, y in b.items())


def total(groups: Groups) -> Counts:
    """Return the table of the sum of all the dice."""
    span = sum(n * (max(die) - min(die)) for die, n in groups) + 1
    if span > 10**6 and all(len(die) < 20 for die, _ in groups):
        span = min(span, prod(comb(n + len(die) - 1, n) for die, n in groups))
    require_table(span, sum(n * log2(sum(die.values())) for die, n in groups if is_numeric(die)))
    result: Counts = {0: 1}
    for die, n in groups:
        for _ in range(n):
            result = _times(result, die)
    return result


def fair_total(n: int, s: int) -> Counts:
    """Return the table of the sum of ``n`` dice with faces 1 to ``s``."""
    require_table(n * (s - 1) + 1, n * log2(s))
    a = [1]
    for k in range(1, n * (s - 1) + 1):
        ways = (n + k - 1) * a[k - 1]
        if k >= s:
            ways += (k - s - n * s) * a[k - s]
        if k > s:
            ways += (n * s - n - k + s + 1) * a[k - s - 1]
        a.append(ways // k)
    return dict(enumerate(a, n))


def fair_ways(n: int, s: int, t: int) -> int:
    """Count the rolls of ``n`` dice with faces 1 to ``s`` that total ``t``."""
    return fair_ways_at_most(n, s, t) - fair_ways_at_most(n, s, t - 1)


def fair_ways_at_most(n: int, s: int, t: int) -> int:
    """Count the rolls of ``n`` dice with faces 1 to ``s`` that total ``t`` or less."""
    require_bits(n * log2(s))
    return sum((-1) ** j * comb(n, j) * comb(t - s * j, n) for j in range(min(n, (t - n) // s) + 1))


def ways_at(groups: Groups, t: int) -> Ways:
    """Count the rolls that total ``t``."""
    return total(groups).get(t, 0)


def ways_at_most(groups: Groups, t: int) -> Ways:
    """Count the rolls that total ``t`` or less."""
    return sum(ways for outcome, ways in total(groups).items() if outcome <= t)
