"""The warning for two statistics of one ordinary pool, which look tied and are not."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from symdice.base.errors import warn
from symdice.base.exact import brief
from symdice.recipes.roll import Roll

Statistics: TypeAlias = tuple[tuple[object, Roll], ...]
"""The last few pools that a die was read from, each with what was read."""

_MOST_KEPT = 8


def joined(operands: Iterable[Statistics]) -> Statistics:
    """Return the statistics in an expression, and warn if two are different ones of one pool."""
    found: dict[int, tuple[object, Roll]] = {}
    for pool, statistic in (entry for operand in operands for entry in operand):
        if (other := found.setdefault(id(pool), (pool, statistic))[1]) != statistic:
            warn(
                f"{brief(other)} and {brief(statistic)} are read off two separate rolls of the "
                "pool. For one roll, call once() on the pool first: R = pool(...).once()."
            )
    return tuple(found.values())[-_MOST_KEPT:]
