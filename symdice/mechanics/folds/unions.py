"""A rule on pools that are added together, of which some are rolled once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from symdice.formulas.counting.sweeps import Sweep
from symdice.formulas.engine.region import Region
from symdice.kernels.pools.steps import Steps
from symdice.kernels.rings.counts import Counts
from symdice.mechanics.folds.several import OnPools
from symdice.mechanics.pools.exploding_pools import on_pool
from symdice.mechanics.pools.groups import PoolRule
from symdice.recipes.node import record
from symdice.recipes.recipe import Bounds


@record
class OnUnion(OnPools):
    """A rule for one pool, on several together. The rule's own dice are all of theirs."""

    rule: PoolRule

    def written(self, pools: Sequence[str]) -> str:
        return f"({' + '.join(pools)}).{self.rule.call()}"

    @property
    def shown_as(self) -> Any:
        return self.rule.shown_as

    def steps(self, descending: bool) -> Steps:
        return self.rule.steps(descending).reading((tuple(range(len(self.pools))),))

    def sweep(self, descending: bool) -> Sweep:
        return self.rule.sweep(descending).reading([range(len(self.pools))])

    def bounds(self, region: Region) -> Bounds:
        return on_pool(self.rule).bounds(region)

    def _table(self) -> Counts:
        return on_pool(self.rule.on([g for pool in self.pools for g in pool])).table()
