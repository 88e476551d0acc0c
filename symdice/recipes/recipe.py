"""A roll that ends in an integer: it adds bounds, numeric rules and formulas.

A mechanic fills in the hooks that it has, and the defaults here derive the others. It never
overrides a method under "Asking": those hand the question to ``routes``, which picks a hook.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import Any, TypeAlias

from sympy import Dummy, Expr, Integer, S, Symbol

from symdice.base.errors import NoClosedForm
from symdice.formulas.dice.cumulants import cumulants_from
from symdice.formulas.endless.means import mean_by_tail
from symdice.formulas.engine.explicit import in_place
from symdice.formulas.engine.region import INFINITY, Region, is_infinite
from symdice.formulas.engine.sums import Term, power_of, sum_over
from symdice.kernels.rings.counts import Counts
from symdice.kernels.rings.weights import counts_of
from symdice.kernels.series.series import Series
from symdice.recipes.roll import Roll
from symdice.routes import numeric, symbolic
from symdice.routes.numeric import Chances
from symdice.routes.symbolic import Prefers, fallback

Bounds: TypeAlias = tuple[Expr, Expr]

MOST_OUTCOMES_BY_FORMULA = 2000


class Recipe(Roll):
    """How to roll one integer."""

    prefers = Prefers.TABLE

    def as_fraction(self) -> tuple[Recipe, Expr]:
        return self, S.One

    # Hooks on its shape

    def bounds(self, region: Region) -> Bounds:
        """Return limits that enclose every outcome; they may be infinite."""
        return numeric.ends(self)

    @property
    def bounds_attained(self) -> bool:
        """Whether both bounds are outcomes, as long as no weight is 0."""
        return False

    @property
    def fair_faces(self) -> tuple[Expr, Expr] | None:
        """The least face and the number of faces, if the die is always fair and has no gaps."""
        return None

    def fair(self, region: Region) -> tuple[Expr, Expr] | None:
        """Return ``fair_faces``, where that depends on the case."""
        return self.fair_faces

    @property
    def shown_as(self) -> Any:
        """The coding of its integers, if it is spelt as the outcomes that they stand for."""
        return None

    def modulo(self, modulus: int) -> Recipe | None:
        """Return the remainder as a roll of its own, if that needs less than the whole outcome."""
        return None

    # Numeric hooks. These call only the numeric route.

    def _table(self) -> Counts:
        low, high = map(int, self.bounds(Region()))
        return counts_of(numeric.own_series(self).coefficients(low, high))

    def _series(self) -> Series:
        raise NoClosedForm

    def _capped(self, cap: int) -> Counts:
        series = self.series()
        below = series.coefficients(min(series.low or 0, cap), cap - 1)
        return counts_of({**below, cap: 1 - series.at_most(cap - 1)})

    def _window(self, low: int, high: int) -> Chances | None:
        """Like the next two: answer without the whole table or series, or return None."""
        return None

    def _rolled_chance(self, low: Expr, high: Expr) -> Expr | None:
        return None

    def _rolled_moments(self, order: int) -> list[Expr] | None:
        return None

    # The formulas of last resort. A mechanic's method of the same name takes their place.

    @fallback("outcomes")
    def _outcomes(self, region: Region) -> Chances | None:
        low, high = self.bounds(region)
        if self.finite or not (low.is_Integer and high.is_Integer):
            return None
        if high - low >= MOST_OUTCOMES_BY_FORMULA:
            return None
        chances = {v: self.pmf(Integer(v), region) for v in range(low, high + 1)}
        return {v: p for v, p in chances.items() if p != 0}

    @fallback("expect")
    def _expect(self, function: Term, region: Region) -> Expr | None:
        return self.weighted_sum(function, *self.bounds(region), region)

    @fallback("cumulants")
    def _cumulants(self, order: int, region: Region) -> list[Expr] | None:
        return cumulants_from(self._moments(order, region))

    @fallback("pgf")
    def _pgf(self, x: Symbol, region: Region) -> Expr | None:
        return self.expect(lambda v, _: x**v, region)

    def _moments(self, order: int, region: Region) -> list[Expr]:
        return [S.One, *(self.expect(power_of(r), region) for r in range(1, order + 1))]

    def repeated_chance(self, count: Expr, low: Expr, high: Expr, region: Region) -> Expr | None:
        """Return ``chance`` for the total of ``count`` rolls, if there is a formula for it."""
        return None

    # Asking

    series = numeric.series
    capped = numeric.capped
    window = numeric.window
    rolled_chance = numeric.rolled_chance
    rolled_moments = numeric.rolled_moments

    chance = symbolic.chance
    outcomes = symbolic.outcomes
    expect = symbolic.expect
    cumulants = symbolic.cumulants
    pgf = symbolic.pgf

    def pmf(self, outcome: Expr, region: Region) -> Expr:
        return self.chance(outcome, outcome, region)

    def weighted_sum(self, function: Term, low: Expr, high: Expr, region: Region) -> Expr:
        """Return the sum of P(X = v) * function(v) over low <= v <= high."""

        def term(outcome: Expr, inner: Region) -> Expr:
            p = self.pmf(outcome, inner)
            return p if p == 0 else p * function(outcome, inner)

        def from_low(outcome: Expr, outer: Region) -> Expr:
            return in_place(lambda r: function(outcome, r) if r.le(low, outcome) else S.Zero, outer)

        if region.is_explicit and high is INFINITY and not low.has(Dummy):
            with suppress(NoClosedForm):
                if not is_infinite(least := self.bounds(region)[0]):
                    return mean_by_tail(self, least, from_low, region)
        return sum_over(term, low, high, region)

    @cached_property
    def finite(self) -> bool:
        return self.has_numeric_shape and (
            self.plainly_finite or not any(map(is_infinite, self.bounds(Region())))
        )
