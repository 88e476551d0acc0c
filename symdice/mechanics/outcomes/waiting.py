"""Functions whose outcomes are not known until symbols have numbers.

Such a function is held, and its roll is taken for one of integers. If ``subs`` then finds that it
returns labels, tuples or fractions, it is applied again, to the dice with those numbers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, TypeAlias

from sympy import Expr, Integer

from symdice.base.errors import DiceError, NoClosedForm, TooLarge
from symdice.base.exact import brief
from symdice.base.limits import current, size_limits
from symdice.formulas.dice.cumulants import moments_from
from symdice.formulas.engine.region import INFINITY, Region
from symdice.kernels.series.series import Series
from symdice.mechanics.dice.mapping import Dependent, Map
from symdice.mechanics.folds.contests import Versus, contest_part
from symdice.mechanics.folds.sets import Partitions
from symdice.mechanics.outcomes.codings import WHOLE, Coded, Over
from symdice.mechanics.outcomes.functions import NotWhole, held, mapped, mapped_to_any, takes_parts
from symdice.mechanics.outcomes.parts import mapped_parts, with_tuple
from symdice.mechanics.outcomes.tuples import (
    Tuples,
    can_be_listed,
    encoded,
    marginal,
    possible_codes,
)
from symdice.mechanics.pools.groups import Group
from symdice.mechanics.pools.listing import every_roll, few_dice, is_listable
from symdice.mechanics.pools.pool_maps import PoolMap, pool_mapped
from symdice.mechanics.pools.random_pools import RandomPool, Sizes, sized
from symdice.mechanics.ties.binding import untied
from symdice.mechanics.ties.mentions import Applied, Mention, Source, applied, new_tie, ties_of
from symdice.mechanics.whole_rolls.tracing import Trace, of_sets
from symdice.mechanics.whole_rolls.trees import groups_of_sets, reader, reader_beside, tied_tree
from symdice.recipes.constants import Constant
from symdice.recipes.functions.calling import Calls
from symdice.recipes.functions.stand_ins import Untraceable
from symdice.recipes.functions.templates import changed, integers_in, template_of, traced_on
from symdice.recipes.functions.tracing import Function, Opaque, Rule, Shown, evaluated, opaque
from symdice.recipes.node import Rolled, Values, record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition, Roll
from symdice.routes.memo import remembered

Tied: TypeAlias = Callable[[Applied, Recipe], Recipe]
"""Makes a mention of a pool's one roll, from a reading and the same as an ordinary die."""

OfOutcome: TypeAlias = Callable[[Any, Region], Expr]
"""A function of an outcome whose integers are expressions."""

_MOST_ROLLS_OF_A_SIZE = 20_000  # that are listed only to see what a function returns


class Waiting(Recipe):
    """A roll that has no table, and whose outcomes may be of any kind, until it has numbers."""

    endless = True

    def with_values(self, values: Values) -> Roll:
        raise NotImplementedError

    def over_outcomes(self, function: OfOutcome, region: Region) -> Expr:
        """Return the mean of a function of the outcome, whatever kind that is."""
        raise NotImplementedError

    def bounds(self, region: Region) -> Bounds:
        return -INFINITY, INFINITY

    def _subs(self, values: Values) -> Recipe:
        if not isinstance(found := self.with_values(values), Recipe):
            raise DiceError(
                f"{brief(self)} is used as a whole number, and turns out to have other outcomes. "
                "Give its symbols numbers before building on it."
            )
        return found


@record
class WaitingMap(Waiting, Dependent):
    """A function of outcomes that cannot be listed yet."""

    die: Roll
    rule: Opaque
    takes_parts: bool

    def __repr__(self) -> str:
        return f"{self.die.operand()}.map(<function>)"

    def with_values(self, values: Values) -> Roll:
        f = partial(_any_result, self.rule.subs(values).function)
        die = substituted(self.die, values)
        return followed_by(die, partial(_on_faces, f) if self.takes_parts else f)

    def _series(self) -> Series:
        raise NoClosedForm

    def _result(self, outcome: Any, region: Region) -> Any:
        """Return what the function makes of an outcome: another, or a recipe."""
        template, f = template_of(outcome), partial(_any_result, self.rule.function)
        if not self.rule.symbols.isdisjoint(self.census.weight_symbols):
            raise NoClosedForm  # a trace would take a chance for an integer
        parts = template if self.takes_parts and isinstance(template, tuple) else (template,)
        branches = remembered(self, parts, lambda: traced_on(f, parts, Region()))
        values = dict(zip(integers_in(template), integers_in(outcome), strict=True))
        result = next(
            result
            for guards, result in branches
            if all(region.le(0, evaluated(guard, values, region)) for guard in guards)
        )
        if isinstance(result, Constant):
            result = result.value
        if isinstance(result, Recipe):
            return result.subs(values)
        return changed(result, lambda number: evaluated(number, values, region))

    def _over_results(self, function: OfOutcome, region: Region) -> Expr:
        def term(outcome: Any, inner: Region) -> Expr:
            return function(self._result(outcome, inner), inner)

        if isinstance(self.die, Waiting):
            return self.die.over_outcomes(term, region)
        if isinstance(self.die, Coded) and isinstance(self.die.code, Versus):
            return self.die.code.over_scores(term, region)
        raise NoClosedForm

    def over_outcomes(self, function: OfOutcome, region: Region) -> Expr:
        def term(result: Any, inner: Region) -> Expr:
            is_rolled = isinstance(result, Recipe)
            return result.expect(function, inner) if is_rolled else function(result, inner)

        return self._over_results(term, region)

    def over(self, answer: Callable[[Recipe, Region], Expr], region: Region) -> Expr:
        def term(result: Any, inner: Region) -> Expr:
            is_rolled = isinstance(result, Recipe)
            return answer(result if is_rolled else Constant(as_integer(result)), inner)

        return self._over_results(term, region)


def as_integer(outcome: Any) -> Expr:
    """Return an outcome that a question takes for an integer."""
    if not isinstance(outcome, Expr | bool):
        raise NoClosedForm
    return Integer(outcome) if isinstance(outcome, bool) else outcome


@record
class MapOfSets(WaitingMap):
    """A held function of ``sets()`` that has been traced, and so has formulas."""

    @property
    def _pool(self) -> Recipe:
        return encoded(self.die)[0]

    @property
    def trace(self) -> Trace | None:
        groups = groups_of_sets(_body(self._pool))
        return None if groups is None else of_sets(self.rule, groups)

    @property
    def gives_integers(self) -> bool:
        with suppress(TooLarge):
            return self.trace is not None
        return False

    def in_statistics(self, region: Region) -> Recipe:
        """Return an equal roll. It is tied to the same roll of the pool, if this one is tied."""
        if (trace := self.trace) is None:
            raise NoClosedForm
        if isinstance(rolled := self._pool, RandomPool):
            inner = replace(self, die=Partitions().decoded(rolled.body))
            return sized(((rolled.rule.variables[0], rolled.die),), inner)
        if isinstance(self._pool, Mention):
            return tied_tree(trace, reader_beside(self._pool, trace.groups), region)
        source = Source(new_tie(), trace.groups)
        return untied(tied_tree(trace, reader(source), region), frozenset([source.tie]))

    def conditions(self, region: Region) -> Iterable[Condition]:
        return () if self.trace is None else self.trace.conditions(region)

    def bounds(self, region: Region) -> Bounds:
        with suppress(NoClosedForm):
            return self.in_statistics(region).bounds(region)
        return super().bounds(region)

    def over_outcomes(self, function: OfOutcome, region: Region) -> Expr:
        return self.expect(function, region)

    def _moments(self, order: int, region: Region) -> list[Expr]:
        return moments_from(self.in_statistics(region).cumulants(order, region))

    def over(self, answer: Callable[[Recipe, Region], Expr], region: Region) -> Expr:
        return answer(self.in_statistics(region), region)


def _can_be_traced(roll: Roll) -> bool:
    """Tell whether tracing has shown what a held function of a whole roll returns."""
    body = _body(roll)
    return isinstance(body, PoolMap | MapOfSets) and waits(roll) and body.gives_integers


def _body(roll: Roll) -> Roll:
    """Return the node that applies a function, below any rolled counts."""
    if isinstance(roll, Mention) and isinstance(roll.reading, Applied):
        roll = roll.alone
    while isinstance(roll, RandomPool):
        roll = roll.body
    return roll


def waits(roll: Roll) -> bool:
    """Tell whether a roll ends in a function that has yet to show what it returns."""
    body = _body(roll)
    is_held = isinstance(body, Map | PoolMap) and isinstance(body.rule, Opaque)
    return (is_held or isinstance(body, Waiting)) and bool(roll.shape_symbols - ties_of(roll))


def _can_be_called(roll: Roll) -> bool:
    """Tell whether a held function has only a few faces to read, whatever the symbols are."""
    body: Any = _body(roll)
    if isinstance(body, Waiting) or body.rule.waits_for:
        return False
    try:
        for die in few_dice(body.groups) if isinstance(body, PoolMap) else [body.die]:
            possible_codes(die, WHOLE)
    except DiceError:
        return False
    return True


def _must_wait(roll: Roll) -> bool:
    """Tell whether a function cannot see a roll's outcomes until its symbols have numbers."""
    if isinstance(roll, Recipe):
        return waits(roll) and not (_can_be_called(roll) or _can_be_traced(roll))
    if isinstance(roll, Coded) and isinstance(roll.coding, Over):
        return bool(roll.coding.symbols)
    return bool(roll.shape_symbols - ties_of(roll)) and not can_be_listed(roll)


def followed_by(roll: Roll, f: Callable[..., Any]) -> Roll:
    """Return ``mapped``; or hold the function, if it must wait for numbers to see the outcomes."""
    if isinstance(roll, Tuples) and not can_be_listed(roll) and (found := mapped_parts(roll, f)):
        return found
    if not _must_wait(roll):
        return mapped(roll, f)
    if isinstance(roll, Coded) and roll.coding == Partitions() and not takes_parts(f):
        found = mapped_to_any(lambda g: MapOfSets(roll, opaque(g), False), f, None, _can_be_traced)
        if not isinstance(found, MapOfSets) or _can_be_traced(found):
            return found
    return WaitingMap(roll, held(f), takes_parts(f))


def is_a_symbolic_contest(roll: Roll) -> bool:
    is_contest = isinstance(roll, Coded) and roll.coding == Versus.shown_as
    return is_contest and bool(roll.shape_symbols - ties_of(roll))


def part(roll: Roll, place: int) -> Roll:
    """Return ``marginal``, of tuples that may have to wait for numbers."""
    if is_a_symbolic_contest(roll) and -3 <= place < 3:
        with suppress(NoClosedForm):
            return contest_part(encoded(roll)[0], place % 3)
    if not isinstance(roll, Tuples) and (waits(roll) or _must_wait(roll)):
        return followed_by(roll, partial(_part_of, place))
    return marginal(roll, place)


def _part_of(place: int, outcome: Any) -> Any:
    if not (isinstance(outcome, tuple) and -len(outcome) <= place < len(outcome)):
        raise DiceError(f"The outcome {brief(outcome)} is not a tuple with a part {place}.")
    return outcome[place]


def _any_result(function: Function, *faces: Any) -> Any:
    """Call a function that was held as one of integers, for whatever it returns."""
    try:
        return function(*faces)
    except NotWhole as other:
        return other.result


def _on_faces(function: Callable[..., Any], faces: Sequence[Any]) -> Any:
    return function(*faces)


def substituted(roll: Roll, values: Values) -> Roll:
    """Return ``roll.subs(values)``, for a roll whose outcomes may turn out not to be integers."""
    if roll.symbols.isdisjoint(values):
        return roll
    if isinstance(roll, Tuples) and any(map(waits, roll.parts)):
        parts = tuple(substituted(part, values) for part in roll.parts)
        return Tuples(parts, roll.own, roll.event and roll.event.subs(values))
    if not waits(roll):
        return roll.subs(values)
    body: Any = _body(roll)
    if isinstance(body, Waiting):
        return body.with_values(values)
    f = partial(_any_result, body.rule.subs(values).function)
    if isinstance(body, PoolMap):
        return _pool_with(roll, body, partial(_on_faces, f), values)
    with suppress(NotWhole):
        return roll.subs(values)
    return followed_by(substituted(body.die, values), f)


def _pool_with(roll: Roll, body: PoolMap, f: Callable[[Any], Any], values: Values) -> Roll:
    sizes: list[tuple[Rolled, Recipe]] = []
    layer = roll.alone if isinstance(roll, Mention) else roll
    while isinstance(layer, RandomPool):
        sizes.insert(0, (layer.rule.variables[0], layer.die.subs(values)))
        layer = layer.body
    groups = tuple(g.subs(values) for g in body.groups)
    tied = partial(Mention, roll.source.subs(values)) if isinstance(roll, Mention) else None
    with suppress(NotWhole):
        return _of_every_size(groups, tuple(sizes), f, tied) or roll.subs(values)
    given = body.condition and body.condition.subs(values).function
    return pool_followed_by(groups, tuple(sizes), f, given, tied)


def _rolls_of_every_size(groups: Sequence[Group], sizes: Sizes) -> list[Shown]:
    tables = [untied(count).small_table or {} for _, count in sizes]
    if not all(tables):
        raise NoClosedForm
    rolls: dict[Shown, None] = {}
    for numbers in product(*(sorted(t, reverse=True) for t in tables)):  # the largest first
        values = {name: Integer(n) for (name, _), n in zip(sizes, numbers, strict=True)}
        if not is_listable(fixed := [g.subs(values) for g in groups]):
            raise NoClosedForm
        with size_limits(multisets=min(current().multisets, _MOST_ROLLS_OF_A_SIZE)):
            rolls.update((faces, None) for faces, _ in every_roll(fixed))
    return list(rolls)


def _of_every_size(
    groups: tuple[Group, ...], sizes: Sizes, f: Callable[[Any], Any], tied: Tied | None
) -> Roll | None:
    """Apply a function to a small pool of a rolled size, if it returns more than integers."""

    def build(rolls: Sequence[Shown], function: Function) -> Recipe:
        calls = Calls(partial(with_tuple, function), [g.die for g in groups])
        rule: Rule = calls.listed(rolls, by_cases=True)
        alone = sized(sizes, PoolMap(groups, rule, None))
        return alone if tied is None else tied(Applied(rule), alone)

    if not sizes:
        return None
    with suppress(NoClosedForm, TooLarge, Untraceable):
        found = mapped_to_any(partial(build, _rolls_of_every_size(groups, sizes)), f)
        return None if isinstance(found, Recipe) else found
    return None


def pool_followed_by(
    groups: tuple[Group, ...],
    sizes: Sizes,
    f: Callable[[Any], Any],
    given: Function | None,
    tied: Tied | None,
) -> Roll:
    """Return a function of a pool's ascending faces, which may return any outcome."""

    def build(function: Function) -> Recipe:
        on_faces = partial(with_tuple, function)
        if tied is None:
            return sized(sizes, pool_mapped(groups, on_faces, given))
        mention = applied(Source(new_tie(), groups, sizes), on_faces)
        return tied(mention.reading, mention.alone)

    return _of_every_size(groups, sizes, f, tied) or mapped_to_any(build, f, None, _can_be_traced)
