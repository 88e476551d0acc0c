"""What the rules that read several pools at once share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from random import Random
from typing import Any, Self, TypeAlias

from sympy import Expr

from symdice.base.errors import NoClosedForm
from symdice.base.limits import spend
from symdice.formulas.counting.sweeps import Sweep
from symdice.formulas.dice.orderings import ordering_chances
from symdice.formulas.engine.region import Region
from symdice.kernels.pools.steps import Steps
from symdice.kernels.rings.counts import Counts, Ways, tally
from symdice.mechanics.pools.groups import Group, sources, written_pool
from symdice.mechanics.pools.listing import every_roll, is_listable
from symdice.recipes.node import record
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Condition
from symdice.routes.numeric import Chances

Pools: TypeAlias = tuple[tuple[Group, ...], ...]


def faces_of_pools(pools: Iterable[Sequence[Group]]) -> set[int]:
    """Return the faces that any die of some finite pools can show."""
    return {face for pool in pools for g in pool if g.count != 0 for face in g.shown.table()}


def run(steps: Steps, pools: Sequence[Sequence[Group]], descending: bool) -> dict[Any, Ways]:
    """Return the ways to each result. Pools that add dice have their rolls listed one by one."""
    if all(g.adds is None or g.count == 0 for pool in pools for g in pool):
        return steps.table([sources(pool) for pool in pools], descending)
    if not all(map(is_listable, pools)):
        raise NoClosedForm
    listed, faces = [list(every_roll(pool)) for pool in pools], faces_of_pools(pools)
    spend("multisets", prod(map(len, listed)), "A rule for pools that add dice")
    found: dict[Any, Ways] = {}
    for rolls in product(*listed):
        result = steps.on([shown for shown, _ in rolls], descending, also=faces)
        found[result] = found.get(result, 0) + prod(ways for _, ways in rolls)
    return found


def chances_of_fair_dice(pools: Sequence[Sequence[Group]], steps: Steps, region: Region) -> Chances:
    """Return the chances of a rule that only compares, on so many fair dice of any sides."""

    def fair(g: Group) -> tuple[Expr, Expr, int]:
        is_plain = g.count.is_Integer and g.adds is None and g.is_independent
        if not is_plain or (faces := g.die.fair(region)) is None:
            raise NoClosedForm
        return *faces, g.count.p

    dice = [[fair(g) for g in pool if g.count != 0] for pool in pools]
    found = ordering_chances(dice, lambda some: steps.table([[p] for p in some], True), region)
    return {code: found[code] for code in sorted(found)}


@record
class OnPools(Recipe):
    """A number read off several pools, each rolled on its own."""

    pools: Pools

    descending = True  # the direction in which its steps have the fewest states

    def steps(self, descending: bool) -> Steps:
        """Return the rule face by face, with one count for each pool."""
        raise NotImplementedError

    def sweep(self, descending: bool) -> Sweep:
        """Return ``steps`` for counts and faces that are expressions."""
        raise NoClosedForm

    def written(self, pools: Sequence[str]) -> str:
        """Write the rule on pools with these spellings."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.written([written_pool(pool) for pool in self.pools])

    def read_all(self, rolls: Sequence[Iterable[int]]) -> int:
        """Apply the rule to one roll of each pool."""
        return self.steps(self.descending).on(rolls, self.descending)

    def on(self, pools: Iterable[Iterable[Group]]) -> Self:
        """Return the same rule on other pools."""
        return replace(self, pools=tuple(map(tuple, pools)))

    def conditions(self, region: Region) -> Iterator[Condition]:
        for pool in self.pools:
            for g in pool:
                yield from g.conditions(region)

    def roll(self, rng: Random) -> int:
        return self.read_all([[v for g in pool for v in g.roll(rng)] for pool in self.pools])

    def _table(self) -> Counts:
        return tally(run(self.steps(self.descending), self.pools, self.descending).items())
