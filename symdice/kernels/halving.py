"""Kept totals of a few dice with very many faces, by joining ranges of faces in pairs.

For a range of faces, each part of the pool has a polynomial: the ways for those dice to fall in
the range, scored from its lowest face. In two ranges side by side, some of them fall in each.
"""

from __future__ import annotations

from itertools import product
from math import comb, prod
from operator import sub
from typing import NamedTuple

from symdice.kernels.counts import Groups
from symdice.kernels.rings import Element, Packed
from symdice.kernels.sizes import faces_of
from symdice.progress import progress

_LONG_LEVEL = 3  # ranges of more than 2**3 faces are quicker in FLINT's integers


class _Part(NamedTuple):
    """So many dice of each group, of which those from rank ``start`` up to ``stop`` are kept."""

    dice: tuple[int, ...]
    start: int
    stop: int


def _part(dice: tuple[int, ...], start: int, stop: int) -> _Part:
    start, stop = max(start, 0), min(stop, sum(dice))
    return _Part(dice, start, stop) if start < stop else _Part(dice, 0, 0)


def _splits(whole: _Part) -> tuple[list[_Part], list[list[tuple[int, int, int, int]]]]:
    """List the parts that the whole needs, and the ways to split each between two ranges.

    A split is its number of orders, the lower and the upper part, and the kept dice of the upper.
    """
    parts, places, splits = [whole], {whole: 0}, []
    for dice, start, stop in parts:  # grows as it goes
        found = []
        for low in product(*(range(n + 1) for n in dice)):
            lower = _part(low, start, stop)
            upper = _part(tuple(map(sub, dice, low)), start - sum(low), stop - sum(low))
            for part in (lower, upper):
                if places.setdefault(part, len(parts)) == len(parts):
                    parts.append(part)
            orders = prod(map(comb, dice, low))
            found.append((orders, places[lower], places[upper], upper.stop - upper.start))
        splits.append(found)
    return parts, splits


def keep_by_halves(groups: Groups, lowest: int, highest: int, ring: Packed) -> Element:
    """Return the polynomial of the kept total, for dice whose lowest face is 0."""
    sizes = tuple(n for _, n in groups)
    parts, splits = _splits(_Part(sizes, lowest, sum(sizes) - highest))
    ranges: list[tuple[int, list[Element]]] = []  # each one's lowest face, and its polynomials

    def join(needed: int) -> None:
        (low, lower), (high, upper) = ranges[-2:]
        step = 8 * ring.slot * (high - low)
        joined = [
            sum([(orders * lower[a] * upper[b]) << (step * kept) for orders, a, b, kept in ways])
            for ways in splits[:needed]
        ]
        ranges[-2:] = [(low, joined)]

    for done, face in enumerate(progress(faces_of(groups), "Keeping dice"), 1):
        weights = [die.get(face, 0) for die, _ in groups]
        ranges.append((face, [prod(map(pow, weights, part.dice)) for part in parts]))
        for level in range((done & -done).bit_length() - 1):
            if level == _LONG_LEVEL:
                ranges[-1] = ranges[-1][0], list(map(ring.scalar, ranges[-1][1]))
            join(len(parts))
    while len(ranges) > 1:
        join(len(parts) if len(ranges) > 2 else 1)
    return ring.scalar(ranges[0][1][0])
