"""Pools whose number of dice is itself rolled."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

from sympy import Integer

from symdice.formulas.engine.piecewise import where
from symdice.formulas.engine.region import Region
from symdice.mechanics.dice.compounds import check_count, never_negative
from symdice.mechanics.dice.mapping import Map
from symdice.mechanics.pools.keeping import Keep
from symdice.recipes.functions.tracing import Traced
from symdice.recipes.node import Change, Rolled, record
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Condition

Sizes: TypeAlias = tuple[tuple[Rolled, Recipe], ...]


@record
class RandomPool(Map):
    """Roll ``die``, then a rule on a pool with that many dice in one of its groups."""

    rule: Traced

    @property
    def body(self) -> Recipe:
        return self.rule.branches[0][1]

    @property
    def endless(self) -> bool:
        return False

    @property
    def shown_as(self) -> Any:
        return self.body.shown_as

    def rebuilt(self, change: Change) -> Recipe:
        return sized(((self.rule.variables[0], change(self.die)),), change(self.body))

    def conditions(self, region: Region) -> Iterable[Condition]:
        def enough_dice(part: Region) -> bool:
            body = self.body
            if isinstance(body, Keep) and body.kept.fewest_dice != 0:
                fewest = body.number.xreplace({self.rule.variables[0]: self.die.bounds(part)[0]})
                return fewest.has(Rolled) or part.le(body.kept.fewest_dice, fewest)
            return True

        return where(lambda part: never_negative(self.die, part) and enough_dice(part), region)


def sized(sizes: Sizes, rule: Recipe) -> Recipe:
    """Return a rule on a pool, after rolling each of its random counts."""
    for name, count in sizes:
        check_count(count)
        if count.small_table is not None:
            rule.subs(
                {name: Integer(min(count.small_table))}
            )  # refuses a rank that the pool may lack
        rule = RandomPool(count, Traced((name,), (((name,), rule),)))
    return rule
