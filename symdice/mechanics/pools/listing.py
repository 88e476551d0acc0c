"""Every roll of a pool, and what a user's function makes of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from sympy import Integer, S

from symdice.base.errors import DiceError, NoClosedForm, TooLarge
from symdice.base.limits import metered, require
from symdice.formulas.engine.region import Region, Split
from symdice.kernels.pools.multisets import Roll, every_hand, multisets
from symdice.kernels.rings.counts import Ways
from symdice.mechanics.pools.groups import MOST_SUMMED_OVER, Group, written_pool
from symdice.recipes.constants import Constant
from symdice.recipes.functions.calling import Calls
from symdice.recipes.functions.stand_ins import Untraceable
from symdice.recipes.functions.tracing import Function, Opaque, Rule, Shown, Traced, opaque, traced
from symdice.recipes.recipe import Recipe

_NO, _YES = Constant(S.Zero), Constant(S.One)
_MANY_ROLLS = 200  # from here on, tracing is tried before following each roll's cases


class PoolRules(NamedTuple):
    """What to roll for the faces of a pool, and which faces count at all."""

    rule: Rule
    condition: Rule | None


def impossible(groups: Sequence[Group]) -> DiceError:
    """Return the error for a condition that no roll meets."""
    return DiceError(
        f"The condition is impossible: `given` accepts no roll of {written_pool(groups)}."
    )


def is_listable(groups: Sequence[Group]) -> bool:
    """Tell whether a pool has numeric faces, and only so many rolls."""
    return all(
        g.count == 0
        or (g.has_numeric_shape and g.die.finite and (g.adds is None or g.times.is_Integer))
        for g in groups
    )


def every_roll(groups: Sequence[Group]) -> Iterable[Roll]:
    """Return each ascending tuple of faces that a listable pool can show, with its ways."""
    groups = [g for g in groups if g.count != 0]
    plain = (g for g in groups if g.adds is None and g.is_independent)
    rolls: Iterable[Roll] = multisets([(g.die.table(), g.count.p) for g in plain])
    for g in groups:
        if not g.is_independent:
            deck = g.deck()
            rolls = _joined(list(rolls), list(every_hand(deck.copies, *deck.sizes)))
        elif g.adds is not None:
            chains = _chains(g)
            for _ in range(g.count.p):
                rolls = _joined(list(rolls), chains)
    return rolls


def _chains(g: Group) -> list[Roll]:
    """Return the rolls of one die together with the dice that it adds."""
    assert g.adds is not None
    shown = [(v, (int(g.score.of(Integer(v), Region())),), w) for v, w in g.die.table().items()]
    last = [(face, ways) for _, face, ways in shown]
    again = [(face, ways) for v, face, ways in shown if v in g.adds]
    stops = [(face, ways) for v, face, ways in shown if v not in g.adds]
    require("work", g.times.p**3 * len(shown) * 10, "A rule for the whole pool")
    chains: list[Roll] = list(last)
    for depth in range(1, g.times.p + 1):
        unrolled = g.die.ways**depth  # a die that stops stands for every way to roll the others
        chains = _joined(again, chains) + [(face, ways * unrolled) for face, ways in stops]
    return chains


def _joined(these: Sequence[Roll], those: Sequence[Roll]) -> list[Roll]:
    require("multisets", len(these) * len(those), "A rule for the whole pool")
    found: dict[Shown, Ways] = {}
    for faces, ways in these:
        for other_faces, other_ways in those:
            both = tuple(sorted(faces + other_faces))
            found[both] = found.get(both, 0) + ways * other_ways
    return list(found.items())


def few_dice(groups: Sequence[Group]) -> list[Recipe]:
    """Return the dice one by one, if they are a fixed few."""
    if not all(g.count.is_Integer and g.adds is None and g.is_independent for g in groups):
        raise NoClosedForm
    if sum(g.count for g in groups) > MOST_SUMMED_OVER:
        raise NoClosedForm
    return [g.die for g in groups for _ in range(g.count)]


def rebuilds(groups: Sequence[Group], rule: Rule, condition: Rule | None) -> bool:
    """Tell whether, after a substitution, more can be made of a pool's rules by starting again."""
    rules = [rule] if condition is None else [rule, condition]
    if all(isinstance(one, Opaque) for one in rules):
        return True
    return is_listable(groups) and not any(one.symbols for one in rules)


def traced_on_pool(function: Function, groups: Sequence[Group]) -> Rule:
    try:
        # Cards show what dice with their faces can.
        dice = few_dice([g if g.is_independent else Group(g.count, g.shown) for g in groups])
    except NoClosedForm:
        return opaque(function)
    return traced(function, dice, len(dice))


def _tallied(
    groups: Sequence[Group], function: Calls, given: Calls | None, by_cases: bool
) -> dict[Recipe | Traced, Ways]:
    """Keep only the results and their ways, since the rolls may be millions."""
    call = function.ready(by_cases)
    accepts = None if given is None else given.ready(by_cases=False)
    results: dict[Recipe | Traced, Ways] = {}
    for faces, ways in every_roll(groups):
        if accepts is None or accepts(*faces) == _YES:
            result = call(*faces)
            results[result] = results.get(result, 0) + ways
    if not results:
        raise impossible(groups)
    return results


def _listed(
    groups: Sequence[Group], function: Calls, given: Calls | None, by_cases: bool
) -> PoolRules | dict[Recipe | Traced, Ways]:
    if not any(g.symbols for g in groups) and not (by_cases and given):
        return _tallied(groups, function, given, by_cases)
    rolls, condition = [faces for faces, _ in every_roll(groups)], None
    if given is not None:
        condition = given.listed(rolls, by_cases)
        rolls = [faces for faces, verdict in condition.entries if verdict != _NO]
    if not rolls:
        raise impossible(groups)
    return PoolRules(function.listed(rolls, by_cases), condition)


def pool_rules(
    groups: Sequence[Group], function: Function, given: Function | None
) -> PoolRules | dict[Recipe | Traced, Ways]:
    """Return a pool's functions as rules; or, where that is enough, the ways to get each result."""

    def by_tracing() -> PoolRules:
        return PoolRules(traced_on_pool(function, groups), given and traced_on_pool(given, groups))

    if not is_listable(groups):
        return by_tracing()
    dice = [g.die for g in groups]
    calls, tests = Calls(function, dice), None if given is None else Calls(given, dice)
    try:
        with metered(keeps_tables=True):
            try:
                return _listed(groups, calls, tests, by_cases=False)
            except Split:
                if len(list(islice(every_roll(groups), _MANY_ROLLS))) == _MANY_ROLLS:
                    rules = by_tracing()
                    if not any(isinstance(rule, Opaque) for rule in rules):
                        return rules
                return _listed(groups, calls, tests, by_cases=True)
    except Untraceable:
        return PoolRules(calls.held(), None if tests is None else tests.held())
    except TooLarge:
        rules = by_tracing()
        if any(isinstance(rule, Opaque) for rule in rules):
            raise
        return rules
