"""Every multiset of faces that a pool can show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import chain, combinations_with_replacement, product
from math import comb, factorial, prod

from symdice.kernels.counts import Counts, Groups, Ways
from symdice.limits import require


def _alike(die: Counts, n: int) -> Iterator[tuple[tuple[int, ...], Ways]]:
    for faces in combinations_with_replacement(die, n):
        times = Counter(faces)
        orders = factorial(n) // prod(map(factorial, times.values()))
        yield faces, orders * prod(die[face] ** k for face, k in times.items())


def multisets(groups: Groups) -> Iterator[tuple[tuple[int, ...], Ways]]:
    """Yield ascending tuples of faces with their ways. For mixed dice a tuple may repeat."""
    require("multisets", prod(comb(n + len(die) - 1, n) for die, n in groups), "This rule")
    return (
        (tuple(sorted(chain(*(faces for faces, _ in parts)))), prod(ways for _, ways in parts))
        for parts in product(*(_alike(die, n) for die, n in groups))
    )
