"""The spread of a pool, which statistics calls its range."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from sympy import Add, Expr, Integer, Mul, S

from symdice.formulas.counting.classes import smallest
from symdice.formulas.counting.sweeps import Sweep, Turn, adding
from symdice.formulas.dice.orderings import fair_spread_at_most, fair_spread_chance
from symdice.formulas.engine.ranges import by_cdf
from symdice.formulas.engine.region import INFINITY, Region, is_infinite
from symdice.formulas.engine.sums import sum_over
from symdice.kernels.pools.memoryless import spread_series
from symdice.kernels.pools.shapes import spread
from symdice.kernels.pools.steps import Steps
from symdice.kernels.rings.counts import Counts, Groups
from symdice.kernels.series.series import Series
from symdice.mechanics.pools.groups import FaceCounts, PoolRule
from symdice.mechanics.pools.keeping import keep
from symdice.mechanics.pools.ranks import at_an_end
from symdice.recipes.conditions import whole_from
from symdice.recipes.constants import indicator
from symdice.recipes.node import Rolled, record
from symdice.recipes.recipe import Bounds
from symdice.recipes.roll import Condition
from symdice.routes.symbolic import formula


@record
class Spread(PoolRule):
    """The highest die less the lowest; 0 for no dice.

    It is at most r when, for some a, all the dice show a to a + r, and not all show more than a.
    """

    has_pmf = True

    def call(self) -> str:
        return "spread()"

    def conditions(self, region: Region) -> Iterator[Condition]:
        yield from super().conditions(region)
        if not self.number.has(Rolled):
            yield from whole_from(self.number, 1)  # the plain formulas fail for an empty pool

    def read(self, faces: Sequence[Any], region: Region) -> Any:
        return faces[-1] - faces[0] if faces else 0

    def read_counts(self, counts: FaceCounts, region: Region) -> Expr:
        """A gap between faces counts if there are dice on both sides of it."""
        total, numbers = S.Zero, [count for _, count in counts]
        for i in range(1, len(counts)):
            sides = [S.One, Add(*numbers[:i]), Add(*numbers[i:])]
            total += (counts[i][0] - counts[i - 1][0]) * smallest(sides, region)
        return total

    def steps(self, descending: bool) -> Steps:
        def step(ends: tuple[int, ...], face: int, count: int) -> tuple[int, ...]:
            return (ends[0] if ends else face, face) if count else ends

        return Steps((), step, lambda ends: abs(ends[0] - ends[1]) if ends else 0)

    def sweep(self, descending: bool) -> Sweep:
        def gap(turn: Turn, region: Region) -> Expr:
            return smallest([S.One, turn.before[0], turn.sizes[0] - turn.before[0]], region)

        return adding(gap)

    def kernel(self, groups: Groups) -> Counts:
        return spread(groups)

    def enough(self) -> tuple[int, bool]:
        return 1, False

    def bounds(self, region: Region) -> Bounds:
        return (
            (S.Zero, S.Zero) if region.surely(self.number, 1) else self.bounds_for_any_size(region)
        )

    def bounds_for_any_size(self, region: Region) -> Bounds:
        low, high = self.face_bounds(region)
        return S.Zero, INFINITY if is_infinite(low) or is_infinite(high) else high - low

    def _series(self) -> Series:
        return spread_series([(g.die.series(), g.count.p) for g in self.kinds])

    @formula("cumulants")
    def _by_extremes(self, order: int, region: Region) -> list[Expr] | None:
        if order > 1 or self.small_table is not None:
            return None
        highest, lowest = (keep(self.groups, at_an_end(1, end)) for end in (False, True))
        return [highest.cumulants(1, region)[0] - lowest.cumulants(1, region)[0]]

    @formula("chance")
    def _by_windows(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        if self.small_table is not None:
            return None
        if region.le(self.number, 0):
            return indicator(region.between(low, S.Zero, high))
        if len(self.kinds) > 1 or (faces := self.kinds[0].die.fair(region)) is None:
            return by_cdf(self._at_most, low, high, region)
        if low == high:
            return fair_spread_chance(self.number, faces[1], low, region)
        return by_cdf(partial(fair_spread_at_most, self.number, faces[1]), low, high, region)

    def _at_most(self, gap: Expr, region: Region) -> Expr:
        def all_from(first: Expr, last: Expr, inner: Region) -> Expr:
            return Mul(
                *(inner.power(g.die.chance(first, last, inner), g.count) for g in self.kinds)
            )

        def lowest_is(face: Expr, inner: Region) -> Expr:
            return all_from(face, face + gap, inner) - all_from(face + 1, face + gap, inner)

        if region.lt(gap, 0):
            return S.Zero
        if all(g.die.small_table is not None for g in self.kinds):
            faces = sorted({v for g in self.kinds for v in g.die.small_table or ()})
            return Add(*(lowest_is(Integer(v), region) for v in faces))
        return sum_over(lowest_is, *self.face_bounds(region), region)
