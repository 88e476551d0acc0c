"""Any rule on a pool's sorted faces: the one mechanic that enumerates."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from importlib import import_module
from random import Random
from types import ModuleType

from sympy import Expr, Integer, S

from symdice.base.errors import NoClosedForm, TooLarge
from symdice.formulas.counting.intervals import hull
from symdice.formulas.dice.cumulants import moments_from
from symdice.formulas.engine.like_terms import collect_terms
from symdice.formulas.engine.region import Outside, Region
from symdice.kernels.rings.counts import Counts, Ways
from symdice.kernels.series.series import Series
from symdice.mechanics.dice.faces import weighted
from symdice.mechanics.dice.mapping import Dependent, Map, sorted_mean, traced_bounds
from symdice.mechanics.pools.groups import Group, lying, over_face_counts, written_pool
from symdice.mechanics.pools.high_faces import clamped_for_functions
from symdice.mechanics.pools.listing import (
    PoolRules,
    every_roll,
    few_dice,
    impossible,
    is_listable,
    pool_rules,
    rebuilds,
)
from symdice.recipes.conditions import positive
from symdice.recipes.constants import Constant
from symdice.recipes.functions.calling import mixed_table
from symdice.recipes.functions.tracing import Function, Lookup, Opaque, Rule
from symdice.recipes.node import Values, record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition
from symdice.recipes.series_maps import mixed_series
from symdice.routes.numeric import fraction

_YES = Constant(S.One)
_MOST_REJECTIONS = 10**6


def _by_statistics() -> ModuleType:
    """Return the formulas for a held function. They come from ties, which need ``PoolMap``."""
    return import_module("symdice.mechanics.whole_rolls.of_pools")


@record
class PoolMap(Dependent):
    """A rule on a pool with symbols or endless dice. Others are reduced to a table at once."""

    groups: tuple[Group, ...]
    rule: Rule
    condition: Rule | None

    @property
    def endless(self) -> bool:
        return isinstance(self.rule, Opaque)

    @property
    def _holds_a_function(self) -> bool:
        return self.endless or isinstance(self.condition, Opaque)

    @property
    def gives_integers(self) -> bool:
        return not self.has_numeric_shape and _by_statistics().is_traced(self)

    @property
    def may_roll_forever(self) -> bool:
        return self.endless or self.condition is not None

    def __repr__(self) -> str:
        given = "" if self.condition is None else ", given=<function>"
        return f"{written_pool(self.groups)}.map(<function>{given})"

    def _subs(self, values: Values) -> Recipe:
        rule, condition = self.rule.subs(values), self.condition and self.condition.subs(values)
        groups = tuple(g.subs(values) for g in self.groups)
        if rebuilds(groups, rule, condition):
            return pool_mapped(groups, rule.function, condition and condition.function)
        return PoolMap(groups, rule, condition)

    def conditions(self, region: Region) -> Iterator[Condition]:
        for g in self.groups:
            yield from g.conditions(region)
        if self.condition is not None and not isinstance(self.condition, Opaque):
            yield from positive(
                lambda part: self._mean(lambda *_: S.One, part), self.shape_symbols, region
            )
        if self._holds_a_function:
            yield from _by_statistics().conditions(self, region)

    def bounds(self, region: Region) -> Bounds:
        if self.endless and not self.has_numeric_shape:
            with suppress(NoClosedForm):
                return _by_statistics().unconditioned(self, region).bounds(region)
        results = self.rule.results()
        if not results and region.is_explicit and not self.has_numeric_shape:
            with suppress(NoClosedForm):
                faces = [die.bounds(region) for die in few_dice(self.groups)]
                return traced_bounds(self.rule, [hull(faces, region) for _ in faces], region)
        if not results or (self.has_numeric_shape and self.plainly_finite):
            return super().bounds(region)
        lows, highs = zip(*(result.bounds(region) for result in results), strict=True)
        return reduce(region.min, lows), reduce(region.max, highs)

    def _accepts(self, faces: tuple[int, ...]) -> bool:
        return self.condition is None or self.condition.of(faces) == _YES

    def roll(self, rng: Random) -> int:
        for _ in range(_MOST_REJECTIONS):
            faces = tuple(sorted(face for g in self.groups for face in g.roll(rng)))
            if self._accepts(faces):
                return self.rule.of(faces).roll(rng)
        raise TooLarge(
            f"`given` accepted none of {_MOST_REJECTIONS:,} rolls of {written_pool(self.groups)}."
        )

    def _branches(self) -> list[tuple[Ways, Recipe]]:
        if not is_listable(self.groups):
            raise NoClosedForm
        branches = [
            (ways, self.rule.of(v)) for v, ways in every_roll(self.groups) if self._accepts(v)
        ]
        if not branches:
            raise impossible(self.groups)
        return branches

    def _table(self) -> Counts:
        return mixed_table(self._branches())

    def _series(self) -> Series:
        total = sum(ways for ways, _ in self._branches())
        return mixed_series((fraction(ways, total), result) for ways, result in self._branches())

    def _mean(self, answer: Callable[[Recipe, Region], Expr], region: Region) -> Expr:
        """Return the mean of an answer, counted as 0 where the condition fails."""

        def term(faces: Sequence[Expr], inner: Region) -> Expr:
            accepted = self.condition is None or self.condition.at(faces, inner) == _YES
            return answer(self.rule.at(faces, inner), inner) if accepted else S.Zero

        if isinstance(self.rule, Lookup) or isinstance(self.condition, Lookup):
            rolls = list(every_roll(self.groups))
            total = sum(ways for _, ways in rolls)
            return sum(
                (fraction(w, total) * term([*map(Integer, v)], region) for v, w in rolls), S.Zero
            )
        if region.is_explicit and all(g.count.is_Integer for g in self.groups):
            with suppress(NoClosedForm):
                return over_face_counts(self.groups, lambda c, r: term(lying(c), r), region)
        return sorted_mean(few_dice(self.groups), term, region)

    def _moments(self, order: int, region: Region) -> list[Expr]:
        if self._holds_a_function:
            with suppress(NoClosedForm):
                equal = _by_statistics().in_statistics(self, region)
                return moments_from(equal.cumulants(order, region))
        return super()._moments(order, region)

    def over(self, answer: Callable[[Recipe, Region], Expr], region: Region) -> Expr:
        if self._holds_a_function:
            with suppress(NoClosedForm):
                return answer(_by_statistics().in_statistics(self, region), region)
        accepted = (
            S.One
            if self.condition is None
            else collect_terms(self._mean(lambda *_: S.One, region), region)
        )
        if accepted == 0:
            raise Outside
        return self._mean(answer, region) / accepted


def pool_mapped(groups: Sequence[Group], function: Function, given: Function | None) -> Recipe:
    """Return a function of a pool's ascending faces, among the rolls that ``given`` accepts."""
    if not is_listable(groups):
        groups = clamped_for_functions(groups, *filter(None, (function, given))) or groups
    rules = pool_rules(groups, function, given)
    if isinstance(rules, PoolRules):
        return PoolMap(tuple(groups), *rules)
    values = {r.value: ways for r, ways in rules.items() if isinstance(r, Constant)}
    if len(values) == len(rules):
        return weighted(values.items())
    entries = tuple(((i,), result) for i, result in enumerate(rules))
    return Map(weighted(enumerate(rules.values())), Lookup(entries))
