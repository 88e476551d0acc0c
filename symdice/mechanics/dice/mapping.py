"""Rolls that depend on other rolls: roll some dice, then whatever their faces call for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from itertools import product
from math import prod
from operator import add
from random import Random

from sympy import Add, Dummy, Expr, Integer, Mul, Rational, S, Symbol

from symdice.algebra.inequalities import nonnegative
from symdice.base.errors import NoClosedForm
from symdice.base.limits import require, spend
from symdice.formulas.counting.intervals import enclosure, hull
from symdice.formulas.dice.cumulants import cumulants_from, moments_from
from symdice.formulas.dice.orderings import ascending
from symdice.formulas.engine.region import INFINITY, Region, cases, is_infinite
from symdice.formulas.engine.sums import Term
from symdice.kernels.rings.counts import Counts
from symdice.kernels.series.series import Series
from symdice.kernels.totals.mixtures import mixture
from symdice.recipes.constants import Constant, argument
from symdice.recipes.functions.calling import CALL_WORK, mixed_table, rule_for, table_after
from symdice.recipes.functions.tracing import Function, Lookup, Opaque, Rule, Traced
from symdice.recipes.node import Values, record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.series_maps import image_series, mixed_series
from symdice.routes import numeric
from symdice.routes.symbolic import fallback, formula


def joint_mean(
    dice: Sequence[Recipe], f: Callable[[list[Expr], Region], Expr], region: Region
) -> Expr:
    """Return the mean of a function of a few independent dice."""
    if not dice:
        return f([], region)

    def rest(face: Expr, outer: Region) -> Expr:
        return joint_mean(dice[1:], lambda faces, inner: f([face, *faces], inner), outer)

    return dice[0].expect(rest, region)


def sorted_mean(
    dice: Sequence[Recipe], f: Callable[[list[Expr], Region], Expr], region: Region
) -> Expr:
    """Return the mean of a function of the ascending faces of a few dice.

    Equal dice are summed in ascending order only. Each such roll stands for n!/(a! b! ...)
    orders, where a, b, ... count its equal faces; the n-th die brings the factor n/a.
    """

    def after(faces: list[Expr], outer: Region) -> Expr:
        if len(faces) == len(dice):
            return f(ascending(faces, outer), outer)
        die = dice[len(faces)]
        alike = [face for face, other in zip(faces, dice, strict=False) if other == die]

        def term(face: Expr, inner: Region) -> Expr:
            if alike and inner.lt(face, alike[-1]):
                return S.Zero
            ties = len([other for other in alike if inner.le(face, other)])
            return Rational(len(alike) + 1, ties + 1) * after([*faces, face], inner)

        return die.expect(term, outer)

    return after([], region)


def traced_bounds(rule: Rule, faces: Sequence[Bounds], region: Region) -> Bounds:
    """Return loose limits on what a rule gives for faces within some limits."""
    if not (isinstance(rule, Traced) and region.is_explicit):  # a closed form does without
        return -INFINITY, INFINITY
    limits, inner = dict(zip(rule.variables, faces, strict=True)), region.without_sums()
    for variable, ends in limits.items():
        inner = inner.within(variable, *ends)
    found = []
    for guards, result in rule.branches:
        if part := inner.given(*map(nonnegative, guards)):
            found += [ends for _, ends in cases(result.bounds, part)]
    each = ((enclosure(a, limits, region)[0], enclosure(b, limits, region)[1]) for a, b in found)
    return hull(each, region) if found else (S.Zero, S.Zero)


class Dependent(Recipe):
    """Roll the inputs, then the recipe that ``then`` gives for their faces."""

    @property
    def inputs(self) -> Sequence[Recipe]:
        raise NotImplementedError

    def then(self, faces: Sequence[Expr], region: Region) -> Recipe:
        raise NotImplementedError

    def over(self, answer: Callable[[Recipe, Region], Expr], region: Region) -> Expr:
        """Return the mean of some answer about the second roll."""
        return joint_mean(self.inputs, lambda faces, r: answer(self.then(faces, r), r), region)

    def _series(self) -> Series:
        endless = [i for i, die in enumerate(self.inputs) if not die.finite]
        tables = [numeric.probabilities(die).items() for die in self.inputs if die.finite]
        if len(endless) > 1:
            raise NoClosedForm
        require("work", prod(map(len, tables)) * 100 * CALL_WORK, "The series")
        rolls = [([Integer(v) for v, _ in r], Mul(*(p for _, p in r))) for r in product(*tables)]
        if not endless:
            return mixed_series((p, self.then(faces, Region())) for faces, p in rolls)
        (i,) = endless

        def given(faces: list[Expr]) -> Series:
            series = self.inputs[i].series()
            return image_series(series, lambda v, r: self.then([*faces[:i], v, *faces[i:]], r))

        return reduce(add, (given(faces).scaled(p) for faces, p in rolls))

    @fallback("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        return self.over(lambda die, inner: die.chance(low, high, inner), region)

    @fallback("expect")
    def _expect(self, function: Term, region: Region) -> Expr:
        return self.over(lambda die, inner: die.expect(function, inner), region)

    def _moments(self, order: int, region: Region) -> list[Expr]:
        def moment(r: int) -> Expr:
            return self.over(lambda die, inner: moments_from(die.cumulants(r, inner))[r], region)

        return [S.One, *map(moment, range(1, order + 1))]

    @fallback("pgf")
    def _pgf(self, x: Symbol, region: Region) -> Expr:
        return self.over(lambda die, inner: die.pgf(x, inner), region)


@record
class Map(Dependent):
    """A roll, then whatever a rule makes of its face: the mixture Σ P(v) G_v(x)."""

    die: Recipe
    rule: Rule

    def __repr__(self) -> str:
        rule = repr(self.rule)
        if (coding := self.die.shown_as) is not None and isinstance(self.rule, Lookup):
            pairs = (
                f"{coding.outcome(v)!r}: {argument(self.rule.of((v,)))}"
                for (v,), _ in self.rule.entries
            )
            rule = "<function>" if self.rule.symbols else "{" + ", ".join(pairs) + "}"
        return f"{self.die.operand()}.map({rule})"

    def _subs(self, values: Values) -> Recipe:
        die, rule = self.die.subs(values), self.rule.subs(values)
        return mapped(die, rule.function) if isinstance(rule, Opaque) else Map(die, rule)

    @property
    def inputs(self) -> Sequence[Recipe]:
        return [self.die]

    @property
    def endless(self) -> bool:
        return isinstance(self.rule, Opaque)

    def then(self, faces: Sequence[Expr], region: Region) -> Recipe:
        return self.rule.at(faces, region)

    @cached_property
    def dice_rolled(self) -> int:
        results = (r for r in self.rule.results() or () if r.has_numeric_shape)
        return self.die.dice_rolled + min((result.dice_rolled for result in results), default=0)

    def roll(self, rng: Random) -> int:
        return self.rule.of((self.die.roll(rng),)).roll(rng)

    def bounds(self, region: Region) -> Bounds:
        results = self.rule.results()
        if isinstance(self.rule, Lookup) and not self.symbols and self.die.plainly_finite:
            shown = (self.rule.of((v,)) for v in self.die.table())  # it may serve other dice too
            results = list({id(result): result for result in shown}.values())
        if (
            results is None
            and self.has_numeric_shape
            and self.die.finite
            and not self.plainly_finite
        ):
            results = [self.rule.of((v,)) for v in self.die.table()]
        if results is None:
            low, high = super().bounds(region)
            if region.is_explicit and not self.has_numeric_shape:
                low, high = traced_bounds(self.rule, [self.die.bounds(region)], region)
            return S.Zero if is_infinite(low) and self._is_natural(region) else low, high
        lows, highs = zip(*(result.bounds(region) for result in results), strict=True)
        return reduce(region.min, lows), reduce(region.max, highs)

    def _is_natural(self, region: Region) -> bool:
        """Tell whether a traced function is plainly never negative."""
        if not isinstance(self.rule, Traced):
            return False
        plain = Region(region.inequalities)  # an explicit search does not reason about products
        inner = plain.within(self.rule.variables[0], *self.die.bounds(region))
        for guards, result in self.rule.branches:
            part = reduce(lambda r, guard: r.within(guard, S.Zero, INFINITY), guards, inner)
            if part and not (isinstance(result, Constant) and part.surely(0, result.value)):
                return False
        return True

    def _first_reaching(self, cap: int) -> int:
        """Return a face of an unbounded die from which on every result is at least the cap."""
        face = Dummy("face")

        def reaches(region: Region) -> bool:
            return region.surely(cap, self.rule.at([face], region).bounds(region)[0])

        for start in (2**i for i in range(4 * abs(cap).bit_length() + 8)):
            if all(sure for _, sure in cases(reaches, Region().within(face, S(start), INFINITY))):
                return start
        raise NoClosedForm

    def _table(self) -> Counts:
        if not self.die.finite:
            return super()._table()
        return table_after(self.die.table(), self.rule)

    def _capped(self, cap: int) -> Counts:
        with suppress(NoClosedForm):
            return super()._capped(cap)
        counts = self.die.table() if self.die.finite else self.die.capped(self._first_reaching(cap))
        return mixture((ways, self.rule.of((v,)).capped(cap)) for v, ways in counts.items())

    def over(self, answer: Callable[[Recipe, Region], Expr], region: Region) -> Expr:
        if not isinstance(self.rule, Lookup):
            return super().over(answer, region)
        chances = self.die.outcomes(region)
        return Add(
            *(p * answer(self.then([Integer(v)], region), region) for v, p in chances.items())
        )

    @formula("cumulants")
    def _without_a_table(self, order: int, region: Region) -> list[Expr] | None:
        results = self.rule.results() or ()
        is_large = isinstance(self.rule, Traced) and self.die.finite and not self.die.small_table
        if self.symbols or is_large or not all(isinstance(result, Constant) for result in results):
            return cumulants_from(self._moments(order, region))
        return None


@record
class OfParts(Dependent):
    """Roll some dice, and then whatever a rule makes of their faces, in that order."""

    parts: tuple[Recipe, ...]
    rule: Rule

    def __repr__(self) -> str:
        return f"joint({', '.join(map(repr, self.parts))}).map({self.rule!r})"

    @property
    def inputs(self) -> Sequence[Recipe]:
        return self.parts

    def then(self, faces: Sequence[Expr], region: Region) -> Recipe:
        return self.rule.at(faces, region)

    def roll(self, rng: Random) -> int:
        return self.rule.of(tuple(part.roll(rng) for part in self.parts)).roll(rng)

    def bounds(self, region: Region) -> Bounds:
        if self.has_numeric_shape and self.plainly_finite:
            return super().bounds(region)
        if not (results := self.rule.results()):
            return traced_bounds(self.rule, [part.bounds(region) for part in self.parts], region)
        lows, highs = zip(*(result.bounds(region) for result in results), strict=True)
        return reduce(region.min, lows), reduce(region.max, highs)

    def _table(self) -> Counts:
        if not all(part.finite for part in self.parts):
            return super()._table()
        tables = [part.table() for part in self.parts]
        spend("work", prod(map(len, tables)) * 20 * CALL_WORK, "The table")
        ways = map(prod, product(*(table.values() for table in tables)))
        return mixed_table(list(zip(ways, map(self.rule.of, product(*tables)), strict=True)))


def mapped(die: Recipe, function: Function) -> Recipe:
    """Return the roll of a die, followed by whatever a function makes of its face."""
    return Map(die, rule_for(function, [die]))
