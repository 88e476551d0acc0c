"""``fold``: any rule on pools, face by face."""

from __future__ import annotations

from collections.abc import Callable
from inspect import signature
from typing import Any

from symdice.base import limits
from symdice.base.errors import DiceError
from symdice.base.exact import brief
from symdice.dice import Die, die_of, require_function
from symdice.mechanics.folds.symbolic_folds import folded
from symdice.pools import Pool, operands_of


def _require_counts(step: Callable[..., Any], pools: int) -> None:
    try:
        parameters = signature(step)
    except (TypeError, ValueError):  # a built-in function may have no signature
        return
    try:
        parameters.bind(*range(2 + pools))
    except TypeError:
        counts = ", ".join(f"count{i + 1}" for i in range(pools)) if pools > 1 else "count"
        raise DiceError(
            f"The step must take (state, face, {counts}), with one count for each pool."
        ) from None


def fold(step: Callable[..., Any], start: Any, *pools: Pool, descending: bool = False) -> Die:
    """Return the die of the last state of a rule that takes the faces one at a time.

    ``step(state, face, *counts)`` returns the next state. It is called for each face that any die
    can show, in order, with how many dice of each pool show it, zeros included. The time grows
    with the number of different states, and not with the number of rolls.

    >>> from symdice import d, pool
    >>> def pairs(so_far, face, count):
    ...     return so_far + count // 2
    >>> fold(pairs, 0, pool(4, d(6))).pmf()
    {0: 5/18, 1: 35/54, 2: 2/27}
    """
    if not pools:
        raise DiceError("fold needs a pool after its first state: fold(step, 0, pool(5, d(6))).")
    if not isinstance(descending, bool):
        raise DiceError(f"descending is True or False, not {brief(descending)}.")
    _require_counts(require_function(step), len(pools))
    operands, coding = operands_of(pools)
    with limits.metered(keeps_tables=True):
        return die_of(folded(step, start, operands, coding, descending))
