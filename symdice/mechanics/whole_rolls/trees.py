"""The cases of a traced function as a tied tree, to which the formulas for tied rolls apply.

The tree is as plain as the function allows: a sum or an event has better formulas than a rule.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from typing import Any, TypeAlias

from sympy import Add, Expr, Mod, S, floor

from symdice.algebra.inequalities import Inequality
from symdice.base.errors import NoClosedForm
from symdice.formulas.engine.region import INFINITY, Region
from symdice.mechanics.dice.arithmetic import Quotient, Remainder, divide, multiply
from symdice.mechanics.dice.events import Event, complement
from symdice.mechanics.dice.mapping import Map, OfParts
from symdice.mechanics.dice.totals import add
from symdice.mechanics.folds.sets import Sets
from symdice.mechanics.pools.exploding_pools import on_pool
from symdice.mechanics.pools.groups import Group, PoolRule, WrappedRule
from symdice.mechanics.pools.keeping import keep
from symdice.mechanics.pools.pool_maps import PoolMap
from symdice.mechanics.pools.ranks import at_an_end
from symdice.mechanics.pools.spreads import Spread
from symdice.mechanics.ties.hands import OfHands
from symdice.mechanics.ties.mentions import Applied, Mention, Source
from symdice.mechanics.whole_rolls.readings import Statistic
from symdice.mechanics.whole_rolls.tracing import Trace, of_faces
from symdice.recipes.constants import Constant
from symdice.recipes.functions.tracing import Branches, Lookup, Traced
from symdice.recipes.node import Rolled
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Roll
from symdice.recipes.selections import ranges

Reader: TypeAlias = Callable[[Statistic], Recipe]
"""Returns a statistic of one roll, as a mention of that roll."""

_NO, _YES = Constant(S.Zero), Constant(S.One)


def _alone(statistic: Statistic, groups: Sequence[Group]) -> Recipe:
    return on_pool(statistic) if isinstance(statistic, PoolRule) else statistic.over(groups, ())


def reader(source: Source) -> Reader:
    """Return the way to mention statistics of a pool that is rolled once."""
    return lambda statistic: Mention(source, statistic, _alone(statistic, source.groups))


def reader_beside(mention: Mention, groups: Sequence[Group]) -> Reader:
    """Return the way to mention other statistics of the dice, or the hands, that one reads."""
    if not isinstance(hands := mention.reading, OfHands):
        return reader(mention.source)
    return lambda s: Mention(mention.source, replace(hands, reading=s), _alone(s, groups))


def in_statistics(region: Region, node: Any) -> Any:
    """Write a node of a tied tree by statistics, if it is a held function of the whole roll."""
    with suppress(NoClosedForm):
        if isinstance(node, Mention) and isinstance(alone := node.alone, PoolMap):
            is_applied = isinstance(getattr(node.reading, "reading", node.reading), Applied)
            if is_applied and (trace := of_faces(alone.rule, alone.groups)) is not None:
                return tied_tree(trace, reader_beside(node, alone.groups), region)
        elif hasattr(node, "in_statistics"):
            return node.in_statistics(region)
    return node


def groups_of_sets(code: Roll) -> tuple[Group, ...] | None:
    """Return the pool whose ``sets()`` a recipe is, unless its number of dice is rolled."""
    alone = code.alone if isinstance(code, Mention) else code
    rule = alone.rule if isinstance(alone, WrappedRule) else alone
    return rule.groups if isinstance(rule, Sets) else None


def _makes_sense(statistic: Statistic, region: Region) -> bool:
    """Tell whether there are dice enough for a statistic. If not, no roll leads to reading it."""
    needs = statistic.conditions(region) if isinstance(statistic, PoolRule) else ()
    return all(region.holds(need) for need in needs if isinstance(need, Inequality))


def tied_tree(trace: Trace, read: Reader, region: Region) -> Recipe:
    """Return a function's result in one case of its symbols, from mentions of the statistics."""
    found = trace.cases_in(region)
    branches = tuple((guards, result) for guards, result in found if result is not None)
    if not branches or len(branches) < len(found):
        raise NoClosedForm
    if len({result for _, result in branches}) == 1:
        branches = (((), branches[0][1]),)
    used = Traced((), branches).symbols
    parts = {
        unknown: read(statistic) if _makes_sense(statistic, region) else _NO
        for statistic, unknown in trace.unknowns.items()
        if unknown in used
    }
    arithmetic = partial(_arithmetic, parts)
    if len(branches) == 1:
        result = branches[0][1]
        if result.symbols.isdisjoint(parts):
            return result
        if isinstance(result, Constant):
            if (spread := _as_a_spread(result.value, trace, read, region)) is not None:
                return spread
            if (tree := arithmetic(result.value)) is not None:
                return tree
    elif (choice := _as_a_choice(branches, parts)) is not None:
        return choice
    rule, dice = Traced(tuple(parts), branches), tuple(parts.values())
    return Map(dice[0], rule) if len(dice) == 1 else OfParts(dice, rule)


def _arithmetic(parts: Mapping[Rolled, Recipe], value: Expr) -> Recipe | None:
    """Return a sum of multiples of statistics, or its quotient or remainder by a number."""
    if not value.has(*parts):
        return Constant(value)
    if value in parts:
        return parts[value]
    if isinstance(value, Mod | floor):
        top, bottom = value.args if isinstance(value, Mod) else value.args[0].as_numer_denom()
        kind = Remainder if isinstance(value, Mod) else Quotient
        inner = _arithmetic(parts, top) if bottom.is_Integer else None
        return inner and divide(kind, inner, Constant(bottom))
    is_a_multiple = value.is_Mul and sum(1 for factor in value.args if factor.has(*parts)) == 1
    if not (value.is_Add or is_a_multiple):
        return None
    terms = [term for arg in value.args if (term := _arithmetic(parts, arg)) is not None]
    if len(terms) < len(value.args):
        return None
    return add(*terms) if value.is_Add else reduce(multiply, terms)


def _as_a_spread(value: Expr, trace: Trace, read: Reader, region: Region) -> Recipe | None:
    """Recognise the highest die less the lowest, which has formulas of its own."""
    if not region.surely(1, Add(*(g.count for g in trace.groups))):
        return None
    ends = (keep(trace.groups, at_an_end(1, lowest)) for lowest in (False, True))
    highest, lowest = (trace.unknowns.get(end, S.Zero) for end in ends)
    is_spread = 0 not in (highest, lowest) and value == highest - lowest
    return read(Spread(trace.groups)) if is_spread else None


def _as_a_choice(branches: Branches, parts: Mapping[Rolled, Recipe]) -> Recipe | None:
    """Return a choice between two results, by whether one number lies within a range."""
    results = list(dict.fromkeys(result for _, result in branches))
    if len(results) != 2 or not all(result.symbols.isdisjoint(parts) for result in results):
        return None
    for result, other in (results, results[::-1]):
        leading = [guards for guards, each in branches if each == result]
        if len(leading) == 1 and (event := _within_a_range(leading[0], parts)) is not None:
            if {result, other} == {_NO, _YES}:
                return event if result == _YES else complement(event)
            return Map(event, Lookup((((0,), other), ((1,), result))))
    return None


def _within_a_range(guards: Sequence[Expr], parts: Mapping[Rolled, Recipe]) -> Recipe | None:
    """Return the event that some guards hold, if they are the two ends of one range, or one."""
    ends: dict[bool, Expr] = {}
    numbers = set()
    for guard in guards:
        offset, number = guard.as_independent(*parts, as_Add=True)
        is_upper = number.could_extract_minus_sign()
        ends[is_upper] = offset if is_upper else -offset
        numbers.add(-number if is_upper else number)
    if len(ends) < len(guards) or len(numbers) != 1:
        return None
    number = _arithmetic(parts, numbers.pop())
    return number and Event(
        number, ranges([(ends.get(False, -INFINITY), ends.get(True, INFINITY))])
    )
