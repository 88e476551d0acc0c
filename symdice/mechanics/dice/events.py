"""Events: dice that show 1 when something happens, and else 0."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any

from sympy import Expr, S, Symbol

from symdice.base.errors import TooLarge
from symdice.formulas.dice.cumulants import cumulants_from
from symdice.formulas.engine.like_terms import collect_terms
from symdice.formulas.engine.ranges import expected_value
from symdice.formulas.engine.region import INFINITY, Region
from symdice.formulas.engine.sums import Term
from symdice.kernels.rings.counts import Counts, tally
from symdice.kernels.rings.weights import counts_of
from symdice.mechanics.dice.arithmetic import multiply
from symdice.mechanics.dice.scaling import scale
from symdice.mechanics.dice.totals import add
from symdice.recipes.constants import Constant, argument, indicator
from symdice.recipes.node import Change, record, written
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.selections import Ranges, Selection, between, ranges, rounded
from symdice.routes.numeric import Chances
from symdice.routes.symbolic import Prefers, formula


@record
class Event(Recipe):
    """Whether a die shows one of some faces; or, if ``negated``, none: G(x) = 1 - p + p x."""

    die: Recipe
    faces: Selection
    negated: bool = False
    prefers = Prefers.FORMULA
    is_an_event = True

    @property
    def precedence(self) -> int:  # type: ignore[override]
        return 0 if self.comparison()[1][0] in "<>" else 3

    def comparison(self) -> tuple[Recipe, str, Recipe | None]:
        """Return the left side, one of ``<= < > >= = != in`` and the right side, if it has one."""
        if self.faces.single is not None:
            return self.die, "!=" if self.negated else "=", Constant(self.faces.single)
        if isinstance(self.faces, Ranges) and len(self.faces.ranges) == 1 and not self.negated:
            ((low, high),) = self.faces.ranges
            if (high is INFINITY) != (low is S.NegativeInfinity):
                return (
                    (self.die, ">=", Constant(low))
                    if high is INFINITY
                    else (self.die, "<=", Constant(high))
                )
        return self.die, "in", None

    def __repr__(self) -> str:
        left, sign, right = self.comparison()
        if (
            (coding := left.shown_as) is not None
            and isinstance(self.faces, Ranges)
            and self.die is left
        ):
            faces = written_faces(self.faces, coding)
            test = f"isin({faces})" if self.faces.single is None else f"eq({faces})"
            return f"{left.operand()}.{test}" + ".eq(0)" * self.negated
        if right is None:
            return f"{left.operand()}.isin({self.faces!r})" + ".eq(0)" * self.negated
        if sign in ("=", "!="):
            return f"{left.operand()}.{'eq' if sign == '=' else 'ne'}({argument(right)})"
        plain = written(right.value) if isinstance(right, Constant) else right.operand(1)
        return f"{left.operand(1)} {sign} {plain}"

    def roll(self, rng: Random) -> int:
        return int((self.die.roll(rng) in self.faces) != self.negated)

    def bounds(self, region: Region) -> Bounds:
        return S.Zero, S.One

    def probability(self, region: Region) -> Expr:
        p = self.faces.chance(self.die, region)
        return 1 - p if self.negated else p

    def _table(self) -> Counts:
        with suppress(TooLarge):
            if self.die.finite:
                pairs = self.die.table().items()
                return tally((int((v in self.faces) != self.negated), ways) for v, ways in pairs)
        p = self.rolled_chance(S.One, S.One)
        return counts_of({0: 1 - p, 1: p})

    def _rolled_chance(self, low: Expr, high: Expr) -> Expr:
        p = self.faces.rolled_chance(self.die)
        chances = (p, 1 - p) if self.negated else (1 - p, p)
        return sum((q for v, q in enumerate(chances) if low <= v <= high), S.Zero)

    def _rolled_moments(self, order: int) -> list[Expr]:
        return [S.One, *[self.rolled_chance(S.One, S.One)] * order]

    @formula("outcomes")
    def _outcomes(self, region: Region) -> Chances:
        p = collect_terms(self.probability(region), region)
        return {v: q for v, q in ((0, collect_terms(1 - p, region)), (1, p)) if q != 0}

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        miss, hit = (region.between(low, S(v), high) for v in (0, 1))
        if miss == hit:
            return indicator(hit)
        return self.probability(region) if hit else 1 - self.probability(region)

    @formula("expect")
    def _expect(self, function: Term, region: Region) -> Expr:
        if region.is_explicit and self.die.fair_faces is None:
            p = self.probability(region)
            chances = ((S.Zero, 1 - p), (S.One, p))
            return sum((q * function(v, region) for v, q in chances if q != 0), S.Zero)
        return expected_value(self.outcomes(region), function, region)

    @formula("cumulants")
    def _cumulants(self, order: int, region: Region) -> list[Expr]:
        return cumulants_from([S.One, *[self.probability(region)] * order])

    @formula("pgf")
    def _pgf(self, x: Symbol, region: Region) -> Expr:
        return self.expect(lambda v, _: x**v, region)


@record
class Contest(Event):
    """A comparison of two dice: an event about their difference, which remembers both."""

    left: Recipe = Constant(S.Zero)
    sign: str = "="
    right: Recipe = Constant(S.Zero)

    is_about_the_difference = True

    def comparison(self) -> tuple[Recipe, str, Recipe]:
        return self.left, self.sign, self.right

    def contents(self) -> Iterator[Recipe]:
        return iter((self.left, self.right))

    def key(self) -> tuple[Recipe, str, Recipe]:
        return self.comparison()

    def rebuilt(self, change: Change) -> Recipe:
        return compare(change(self.left), self.sign, change(self.right))

    def roll(self, rng: Random) -> int:
        return int((self.left.roll(rng) - self.right.roll(rng) in self.faces) != self.negated)


@record
class Junction(Contest):
    """Both of two events, or either: their product is 1, or their sum is not 0."""

    precedence = 0
    is_about_the_difference = False

    def __repr__(self) -> str:
        return f"{self.left.operand()} {self.sign} {self.right.operand()}"

    def rebuilt(self, change: Change) -> Recipe:
        return junction(change(self.left), self.sign, change(self.right))

    def roll(self, rng: Random) -> int:
        a, b = self.left.roll(rng), self.right.roll(rng)
        return a & b if self.sign == "&" else a | b


def junction(left: Recipe, sign: str, right: Recipe) -> Recipe:
    if sign == "&":
        return Junction(multiply(left, right), between(1, 1), False, left, sign, right)
    return Junction(add(left, right), between(0, 0), True, left, sign, right)


def complement(event: Any) -> Recipe:
    """Return the event that another does not happen."""
    if type(event) is Event:
        return replace(event, negated=not event.negated)
    return compare(event, "=", 0)


def written_faces(faces: Selection, coding: Any) -> str:
    """Write chosen faces; as the outcomes that they stand for, if a die is ``shown_as`` those."""
    if coding is None or not isinstance(faces, Ranges):
        return repr(faces)
    if not all(end.is_Integer for ends in faces.ranges for end in ends):
        return repr(faces)
    outcomes = [coding.outcome(v) for a, b in faces.ranges for v in range(a, b + 1)]
    return repr(outcomes[0] if len(outcomes) == 1 else outcomes)


def _satisfying(sign: str, value: object) -> Ranges:
    if sign in ("=", "!="):
        return between(value, value)
    if sign == ">":
        return ranges([(rounded(value, up=False) + 1, INFINITY)], is_strict=True)
    if sign == "<":
        return ranges([(-INFINITY, rounded(value, up=True) - 1)], is_strict=True)
    return between(value, INFINITY) if sign == ">=" else between(-INFINITY, value)


def compare(left: Recipe, sign: str, right: object) -> Recipe:
    """Return the event that a die stands in that relation to a recipe or to any real number."""
    if isinstance(right, Recipe) and not isinstance(right, Constant):
        difference = add(left, scale(-1, right))
        return Contest(difference, _satisfying(sign, 0), sign == "!=", left, sign, right)
    value = right.value if isinstance(right, Constant) else right
    return Event(left, _satisfying(sign, value), sign == "!=")
