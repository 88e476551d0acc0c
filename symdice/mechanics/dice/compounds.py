"""A random number of dice: the generating functions compose."""

from __future__ import annotations

from collections.abc import Iterable
from random import Random

from sympy import Expr, S, Symbol

from symdice.base.errors import DiceError, advice
from symdice.base.exact import brief
from symdice.formulas.dice.cumulants import compound
from symdice.formulas.engine.piecewise import where
from symdice.formulas.engine.polynomials import is_zero
from symdice.formulas.engine.region import INFINITY, Region, is_infinite
from symdice.formulas.engine.sums import sum_over
from symdice.kernels.rings.counts import Counts
from symdice.kernels.series.series import Series
from symdice.kernels.totals import mixtures
from symdice.mechanics.dice.faces import bernoulli_die
from symdice.mechanics.dice.scaling import composed, times
from symdice.mechanics.dice.totals import Total, add, repeat
from symdice.recipes.constants import Constant
from symdice.recipes.node import builds, record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition
from symdice.routes.symbolic import fallback, formula


@record
class Compound(Recipe):
    """The total of N dice, where N is rolled first: G(x) = G_N(G_X(x)).

    So the mean is E[N] E[X] (Wald's identity). The table takes one product for each value of N.
    """

    count: Recipe
    die: Recipe
    precedence = 2

    def __repr__(self) -> str:
        return f"{self.count.operand()} @ {self.die.operand()}"

    def conditions(self, region: Region) -> Iterable[Condition]:
        return where(lambda part: never_negative(self.count, part), region)

    def roll(self, rng: Random) -> int:
        return repeat(self.count.roll(rng), self.die).roll(rng)

    def bounds(self, region: Region) -> Bounds:
        (fewest, most), (low, high) = self.count.bounds(region), self.die.bounds(region)
        fewest = region.max(fewest, 0)

        def greatest(face: Expr) -> Expr:
            if region.le(face, 0):
                return times(fewest, face)
            return INFINITY if most is INFINITY else times(most, face)

        return -greatest(-low), greatest(high)

    @property
    def bounds_attained(self) -> bool:
        return self.count.bounds_attained and self.die.bounds_attained

    def _table(self) -> Counts:
        if self.count.finite and self.die.finite:
            return mixtures.compounded(self.count.table(), self.die.table())
        return {0: 1}  # no dice, or dice that always show 0

    def _series(self) -> Series:
        return self.count.series().compose(self.die.series())

    def _capped(self, cap: int) -> Counts:
        least = int(self.die.bounds(Region())[0])
        if least < 0 or (least == 0 and not self.count.finite):
            return super()._capped(cap)
        count = self.count.table() if least == 0 else self.count.capped(max(cap, 0))
        return mixtures.capped(mixtures.compounded(count, self.die.capped(max(cap, 1))), cap)

    @formula("cumulants")
    def _cumulants(self, order: int, region: Region) -> list[Expr]:
        return compound(self.count.cumulants(order, region), self.die.cumulants(order, region))

    @formula("pgf")
    def _pgf(self, x: Symbol, region: Region) -> Expr:
        return composed(self.count, self.die.pgf(x, region), region)

    @formula("chance")
    def _thinned(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        """Hits that must each be confirmed are hits with the product of the two chances."""
        if not isinstance(self.count, Total) or self.count.offset != 0:
            return None
        tries, dice = zip(*self.count.parts, strict=True)
        *firsts, second = (getattr(die, "hit_chance", None) for die in (*dice, self.die))
        if second is None or None in firsts:
            return None
        pools = (repeat(n, bernoulli_die(p * second)) for n, p in zip(tries, firsts, strict=True))
        return add(*pools).chance(low, high, region)

    @fallback("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        def given(n: Expr, inner: Region) -> Expr:
            return repeat(n, self.die).chance(low, high, inner) if inner.le(0, n) else S.Zero

        if self.count.bounds(region)[1] is not INFINITY:
            return self.count.expect(given, region)
        if not region.le(1, self.die.bounds(region)[0]):
            return self.count.expect(given, region) if region.is_explicit else None
        if is_infinite(high):
            return 1 - self.chance(-INFINITY, low - 1, region)
        return sum_over(lambda n, r: self.count.pmf(n, r) * given(n, r), S.Zero, high, region)


def never_negative(count: Recipe, region: Region) -> bool:
    if region.le(0, count.bounds(region)[0]):
        return True
    return not count.bounds_attained and is_zero(count.chance(-INFINITY, S.NegativeOne, region))


def check_count(count: Recipe) -> None:
    """Refuse a random number of dice that can be negative."""
    if count.has_numeric_shape and not never_negative(count, Region()):
        least = brief(min(count.table())) if count.finite else "below 0"
        raise DiceError(
            f"The number of dice, {count!r}, can be {least}. "
            f"Keep it from 0 up with {advice('.clamp(at_least=0)', 'max(..., 0)')}."
        )


@builds(Compound)
def compounded(count: Recipe, die: Recipe) -> Recipe:
    if isinstance(count, Constant):
        return repeat(count.value, die)
    check_count(count)
    return Compound(count, die)
