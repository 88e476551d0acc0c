"""Dealing dice out to faces, one face at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from itertools import product
from math import comb, prod
from typing import Any

from symdice.kernels.counts import Groups, Ways


def sweep(groups: Groups, start: Any, step: Callable[..., Any]) -> list[tuple[Any, Ways]]:
    """Fold ``step(state, face, dice showing it, dice below it)`` over the ascending faces."""
    size = sum(n for _, n in groups)
    states: dict[Any, Ways] = {(tuple(n for _, n in groups), start): 1}
    for face in sorted({face for die, _ in groups for face in die}):
        after: dict[Any, Ways] = defaultdict(int)
        dice = [die for die, _ in groups]
        for (left, state), ways in states.items():
            options = [
                range(n + 1 if face in die else 1) for die, n in zip(dice, left, strict=True)
            ]
            for taken in product(*options):
                parts = list(zip(dice, left, taken, strict=True))
                factor = prod(comb(n, k) * die[face] ** k for die, n, k in parts if k)
                moved = step(state, face, sum(taken), size - sum(left))
                after[tuple(n - k for _, n, k in parts), moved] += ways * factor
        states = after
    return [(state, ways) for (left, state), ways in states.items() if not any(left)]
