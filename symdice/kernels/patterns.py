"""Sets, straights and different faces."""

from __future__ import annotations

from symdice.kernels.counts import Counts, Groups, tally
from symdice.kernels.sweep import sweep


def largest_set(groups: Groups) -> Counts:
    """Return the table of the most dice that show one face."""
    return tally(sweep(groups, 0, lambda best, face, showing, below: max(best, showing)))


def distinct(groups: Groups) -> Counts:
    """Return the table of the number of different faces."""
    return tally(sweep(groups, 0, lambda seen, face, showing, below: seen + bool(showing)))


def longest_straight(groups: Groups) -> Counts:
    """Return the table of the longest run of consecutive faces."""
    faces = {face for die, _ in groups for face in die}

    def step(state: tuple[int, int], face: int, showing: int, below: int) -> tuple[int, int]:
        run = state[1] + 1 if showing else 0
        return max(state[0], run), run if face + 1 in faces else 0

    return tally((state[0], ways) for state, ways in sweep(groups, (0, 0), step))
