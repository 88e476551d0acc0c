"""What one run of a function has read off a pool: an unknown for each statistic."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from typing import TypeAlias

from sympy import Expr, Integer, S

from symdice.algebra.reals import is_declared_real
from symdice.base.exact import exact
from symdice.formulas.engine.region import INFINITY, Region, Signal
from symdice.mechanics.pools.groups import Group, PoolRule
from symdice.mechanics.ties.mentions import Tally
from symdice.recipes.functions.stand_ins import Unknown, Untraceable, is_whole
from symdice.recipes.node import Rolled
from symdice.recipes.recipe import Bounds

Statistic: TypeAlias = Tally | PoolRule

ANY_VALUE = (-INFINITY, INFINITY)


class NewStatistic(Signal):
    """The function reads a statistic that has no unknown yet, so the tracing must start again."""

    def __init__(self, statistic: Statistic, bounds: Bounds) -> None:
        self.statistic, self.bounds = statistic, bounds


class Readings:
    """The statistics of a pool that have unknowns so far. ``size`` is its number of dice."""

    def __init__(
        self,
        groups: Sequence[Group],
        size: Rolled,
        unknowns: Mapping[Statistic, Rolled],
        region: Region,
    ) -> None:
        self.groups, self.size, self.unknowns = tuple(groups), size, unknowns
        self.everywhere = self.region = region
        self.number = sum((g.count for g in groups), S.Zero)  # ``size``, but for added dice
        self.explodes = any(g.adds is not None for g in groups)

    def within(self, case: Region) -> Readings:
        """Return the same statistics in one case of the function."""
        readings = copy(self)
        readings.region = case
        return readings

    @property
    def is_empty(self) -> bool:
        return self.region.le(self.number, 0)

    def of(self, statistic: Statistic, bounds: Bounds = ANY_VALUE) -> Unknown:
        """Return the stand-in for a statistic, whose bounds must hold for an empty pool too."""
        if statistic not in self.unknowns:
            raise NewStatistic(statistic, bounds)
        return Unknown(self.unknowns[statistic], self.region)

    def count(self, statistic: Statistic) -> Unknown:
        """Return the stand-in for a number of dice or of faces."""
        return self.of(statistic, (S.Zero, self.size))

    def integer(self, value: object) -> Expr:
        """Read an index or a face. It may depend on the number of dice, but not on their faces."""
        if not isinstance(value, int | Integer | Unknown):
            raise Untraceable
        found = exact(value)
        if found.has(*self.unknowns.values()) or not is_whole(found):
            raise Untraceable
        if any(map(is_declared_real, found.free_symbols)):
            raise Untraceable
        return found

    def parameter(self, value: Expr) -> Expr:
        """Return an integer in terms that are known before the dice are rolled."""
        if self.explodes and value.has(self.size):
            raise Untraceable
        return value.xreplace({self.size: self.number})
