"""The mean of a kept total, without its table."""

from __future__ import annotations

from itertools import pairwise

from symdice.kernels.counts import Groups, Ways
from symdice.kernels.products import mirrored
from symdice.kernels.rings import ring_for
from symdice.kernels.sizes import count_bits, faces_of, most_terms, multiplying, require_terms
from symdice.kernels.thresholds import fewer_above
from symdice.kernels.totals import all_rolls
from symdice.limits import require
from symdice.progress import progress


def _sum_of_all(groups: Groups) -> Ways:
    others = (
        [(other, m - (g == h)) for h, (other, m) in enumerate(groups) if m > (g == h)]
        for g in range(len(groups))
    )
    return sum(
        n * sum(face * ways for face, ways in die.items()) * all_rolls(rest)
        for (die, n), rest in zip(groups, others, strict=True)
    )


def _sum_of_highest(groups: Groups, k: int) -> Ways:
    """Score all k dice as the top face; then at each gap, k - j of them fall if j are above it."""
    size = sum(n for _, n in groups)
    if k == 0:
        return 0
    if 2 * k > size:
        return _sum_of_all(groups) + _sum_of_highest(mirrored(groups), size - k)
    faces, bits, ring = faces_of(groups), count_bits(groups), ring_for(groups, 0, 0)
    terms = most_terms(groups, with_faces=False)
    require_terms(groups, k * terms, bits, "The mean")
    products = 4 + 2 * k + k * sum(min(n, k) for _, n in groups[1:])
    each = 500 + multiplying(bits, bits if len(groups) > 1 else k * bits // size) * terms
    require("work", len(faces) * (products * each + 2 * multiplying(bits, bits)), "The mean")
    dice = [(ring.scalar(0), ring.scalar(sum(die.values())), n) for die, n in groups]
    fallen = 0
    for face, following in progress(pairwise(faces), "Keeping dice", len(faces) - 1):
        showing = (ring.scalar(die.get(face, 0)) for die, _ in groups)
        dice = [(b + w, a - w, n) for (b, a, n), w in zip(dice, showing, strict=True)]
        fallen += (following - face) * sum((k - j) * ways for j, ways in fewer_above(dice, k))
    return k * faces[-1] * all_rolls(groups) - ring.ways(fallen)


def summed_scores(groups: Groups, lowest: int, highest: int) -> Ways:
    """Add up the kept total over all rolls. The mean is that over ``all_rolls(groups)``.

    >>> summed_scores([(dict.fromkeys(range(1, 7), 1), 4)], 1, 0)
    15869
    """
    size = sum(n for _, n in groups)
    return _sum_of_highest(groups, size - lowest) - _sum_of_highest(groups, highest)
