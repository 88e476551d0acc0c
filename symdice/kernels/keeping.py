"""Totals after dropping the lowest and highest dice."""

from __future__ import annotations

from symdice.kernels.counts import Counts, Groups, tally
from symdice.kernels.sweep import sweep


def kept_total(groups: Groups, lowest: int, highest: int) -> Counts:
    """Return the table of the total without the ``lowest`` lowest and ``highest`` highest dice."""
    end = sum(n for _, n in groups) - highest

    def step(score: int, face: int, showing: int, below: int) -> int:
        return score + face * max(0, min(below + showing, end) - max(below, lowest))

    return tally(sweep(groups, 0, step))
