"""Pools whose number of dice is itself rolled."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from sympy import Integer

from symdice.formulas.piecewise import where
from symdice.formulas.region import Region
from symdice.mechanics.compounds import check_count, never_negative
from symdice.mechanics.keeping import Keep
from symdice.mechanics.mapping import Map
from symdice.mechanics.parts import Rolled, Values, record
from symdice.mechanics.recipe import Need, Recipe
from symdice.mechanics.rules import Traced

Sizes: TypeAlias = tuple[tuple[Rolled, Recipe], ...]


@record
class RandomPool(Map):
    """Roll ``die``, then a rule on a pool with that many dice in one of its groups."""

    rule: Traced

    @property
    def body(self) -> Recipe:
        return self.rule.branches[0][1]

    @property
    def endless(self) -> bool:  # type: ignore[override]
        return False

    def _subs(self, values: Values) -> Recipe:
        return sized(((self.rule.variables[0], self.die.subs(values)),), self.body.subs(values))

    def needs(self, region: Region) -> Iterable[Need]:
        def enough_dice(part: Region) -> bool:
            body = self.body
            if isinstance(body, Keep) and body.method == "nth_highest":
                fewest = body.number.xreplace({self.rule.variables[0]: self.die.bounds(part)[0]})
                return fewest.has(Rolled) or part.le(body.amounts[0], fewest)
            return True

        return where(lambda part: never_negative(self.die, part) and enough_dice(part), region)


def sized(sizes: Sizes, rule: Recipe) -> Recipe:
    """Return a rule on a pool, after rolling each of its random counts."""
    for name, count in sizes:
        check_count(count)
        if count.listed is not None:
            rule.subs({name: Integer(min(count.listed))})  # refuses a rank that the pool may lack
        rule = RandomPool(count, Traced((name,), (((name,), rule),)))
    return rule
