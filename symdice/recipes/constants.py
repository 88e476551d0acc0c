"""The simplest recipe, which functions of faces and choices of faces both give."""

from __future__ import annotations

from collections.abc import Iterable
from random import Random

from sympy import Expr, S

from symdice.base.exact import whole
from symdice.formulas.engine.region import Region
from symdice.formulas.engine.sums import Term
from symdice.kernels.rings.counts import Counts
from symdice.recipes.conditions import whole_from
from symdice.recipes.node import builds, record, written
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition
from symdice.routes.symbolic import Prefers, formula


@record
class Constant(Recipe):
    """A roll that always gives one value."""

    value: Expr

    bounds_attained = True
    prefers = Prefers.FORMULA

    def __repr__(self) -> str:
        return f"Die([{written(self.value)}])"

    def conditions(self, region: Region) -> Iterable[Condition]:
        return whole_from(self.value)

    def roll(self, rng: Random) -> int:
        return int(self.value)

    def bounds(self, region: Region) -> Bounds:
        return self.value, self.value

    def _table(self) -> Counts:
        return {int(self.value): 1}

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        return S.One if region.between(low, self.value, high) else S.Zero

    @formula("expect")
    def _expect(self, function: Term, region: Region) -> Expr:
        return function(self.value, region)

    @formula("cumulants")
    def _cumulants(self, order: int, region: Region) -> list[Expr]:
        return [self.value, *[S.Zero] * order][:order]


@builds(Constant)
def constant(value: object) -> Constant:
    return Constant(whole(value, "An outcome"))


def indicator(happens: bool) -> Expr:
    return S.One if happens else S.Zero


def is_between(low: Expr, high: Expr) -> Term:
    """Return the function whose mean is the chance of that range."""
    return lambda value, region: indicator(region.between(low, value, high))


def argument(recipe: Recipe, precedence: int = 0) -> str:
    """Write a recipe where a plain number will do for a constant."""
    if isinstance(recipe, Constant):
        return written(recipe.value, tight=precedence > 0)
    return recipe.operand(precedence)
