"""The cases of a held function of a whole roll, in terms of the statistics that it reads."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from sympy import S, Symbol

from symdice.algebra.inequalities import nonnegative
from symdice.base.errors import NoClosedForm, TooLarge
from symdice.formulas.engine.piecewise import where
from symdice.formulas.engine.region import INFINITY, Region, cases
from symdice.mechanics.pools.groups import Group
from symdice.mechanics.ties.mentions import Tally, ties_of
from symdice.mechanics.whole_rolls.built_ins import BUILT_INS
from symdice.mechanics.whole_rolls.readings import NewStatistic, Readings, Statistic
from symdice.mechanics.whole_rolls.tuples import Faces, SetSizes, Sorted
from symdice.recipes.conditions import conditions_of, domain, is_about_a_roll, postorder
from symdice.recipes.functions.closures import Reach, inspects
from symdice.recipes.functions.copying import rebuilt
from symdice.recipes.functions.stand_ins import (
    NegativePower,
    StandIns,
    Untraceable,
    WholeTuple,
    run,
)
from symdice.recipes.functions.tracing import Guards, Opaque, Rule, holds_for_rolls
from symdice.recipes.node import Rolled
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Condition
from symdice.recipes.selections import ranges
from symdice.routes.memo import remembered

_MOST_STATISTICS = 8
_MOST_CALLS = 400
# A stand-in raises these just where the tuple would.
_FAITHFUL_ERRORS = (IndexError, ValueError, ZeroDivisionError, NegativePower)
_EVERY_DIE = Tally(((S.One, ranges([(-INFINITY, INFINITY)])),))


class Case(NamedTuple):
    """What a function returns where some guards hold; None if it raises an error there."""

    guards: Guards
    result: Recipe | None


class Trace(NamedTuple):
    """The cases of a function, in terms of an unknown for each statistic."""

    groups: tuple[Group, ...]
    unknowns: dict[Statistic, Rolled]
    cases: list[Case]
    needs: list[Condition]  # of the symbols in the dice that it returns

    def cases_in(self, region: Region) -> list[Case]:
        """Return the cases that the symbols allow, with the guards that are about the roll."""
        found = []
        for guards, result in self.cases:
            rolled = tuple(guard for guard in guards if guard.has(*self.unknowns.values()))
            if all(region.le(0, guard) for guard in guards if guard not in rolled):
                found.append(Case(rolled, result))
        return found

    def conditions(self, region: Region) -> Iterator[Condition]:
        """Leave out the values at which every roll fails, as ``max(r)`` does without dice."""
        yield from self.needs
        if any(case.result is None for case in self.cases):
            yield from where(lambda r: any(case.result for case in self.cases_in(r)), region)


class _WholeRollStandIns(StandIns):
    functions = BUILT_INS

    def call(self, function: Any, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        """Keep a stand-in for a whole roll from a library, which may ask for its type."""
        held = Reach((args, named)).objects.values()
        if any(isinstance(item, WholeTuple) for item in held):
            raise Untraceable
        return super().call(function, args, named)


def of_faces(rule: Rule | None, groups: tuple[Group, ...]) -> Trace | None:
    """Trace a held function of a pool's faces; None if it does what a stand-in cannot follow."""
    if not isinstance(rule, Opaque):
        return None
    return remembered(rule, (Faces, groups), lambda: _traced(rule, groups, Faces, empty=()))


def of_sets(rule: Opaque, groups: tuple[Group, ...]) -> Trace | None:
    """Return ``of_faces`` for a function of the sizes of the sets."""
    return remembered(rule, (SetSizes, groups), lambda: _traced(rule, groups, SetSizes, ((),)))


def _traced(
    rule: Opaque,
    groups: tuple[Group, ...],
    stand_in: Callable[[Readings], Sorted],
    empty: tuple[Any, ...],
) -> Trace | None:
    """Trace a function, to which a roll of no dice gives the arguments ``empty``."""

    def arguments(readings: Readings) -> Sequence[Any]:
        # Dice are only added to a pool that has some, which no inequality can say.
        return empty if readings.explodes and readings.is_empty else [stand_in(readings)]

    reach = Reach(rule.function)
    if reach.unmasks or any(map(inspects, reach.objects.values())):
        return None
    size, unknowns = Rolled("dice"), dict[Statistic, Rolled]()
    number = sum((g.count for g in groups), S.Zero)
    explodes = any(g.adds is not None for g in groups)
    with suppress(Untraceable, NoClosedForm):
        rows = [row for g in groups for row in domain(g.shown).inequalities]
        start = Region([*rows, *(nonnegative(g.count) for g in groups)])
        start = start.within(size, number, INFINITY if explodes else number)
        while len(unknowns) <= _MOST_STATISTICS:
            try:
                readings = Readings(groups, size, unknowns, start)
                return _trace(rule, readings, _cases(reach, readings, arguments))
            except NewStatistic as new:
                unknowns[new.statistic] = Rolled(f"z{len(unknowns)}")
                start = start.within(unknowns[new.statistic], *new.bounds)
    return None


def _cases(
    reach: Reach, readings: Readings, arguments: Callable[[Readings], Sequence[Any]]
) -> list[tuple[Region, Recipe | None]]:
    calls, met = iter(range(_MOST_CALLS)), set[Symbol]()

    def call(region: Region) -> Recipe | None:
        if next(calls, None) is None:
            raise Untraceable
        try:
            function = rebuilt(reach, _WholeRollStandIns(region, met))
            return run(function, arguments(readings.within(region)), reach, met)
        except TooLarge:  # which says nothing about the function
            raise
        except Exception as error:
            if type(error) in _FAITHFUL_ERRORS:
                return None
            raise Untraceable from None

    return cases(call, readings.region)


def _trace(
    rule: Opaque, readings: Readings, found: Sequence[tuple[Region, Recipe | None]]
) -> Trace:
    start, unknowns = readings.region, dict(readings.unknowns)
    known = rule.waits_for.union(
        [readings.size], unknowns.values(), *(g.symbols for g in readings.groups)
    )
    sized = {} if readings.explodes else {readings.size: readings.number}
    if readings.explodes:
        unknowns[_EVERY_DIE] = readings.size
    if not any(result for _, result in found):
        raise Untraceable
    every, needs = [], dict[Condition, None]()
    for part, result in found:
        guards = tuple(
            row.expr.xreplace(sized) for row in part.inequalities[len(start.inequalities) :]
        )
        if not all(guard.free_symbols <= known for guard in guards):
            raise Untraceable
        if result is not None:
            # A chance would be taken for an integer, as all the symbols of a held function are.
            if result.census.weight_symbols or ties_of(result) or not result.symbols <= known:
                raise Untraceable
            if not all(holds for _, holds in cases(partial(holds_for_rolls, result), part)):
                raise Untraceable
            asked = (need for node in postorder(result) for need in conditions_of(node, part))
            needs.update(dict.fromkeys(need for need in asked if not is_about_a_roll(need)))
        every.append(Case(guards, result and result.subs(sized)))
    return Trace(readings.groups, unknowns, every, list(needs))
