"""The sizes of the sets of equal faces: a partition of the number of dice."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

from sympy import Expr, Integer, Mul, S

from symdice.base.errors import DiceError, NoClosedForm, warn
from symdice.base.exact import brief
from symdice.formulas.counting.patterns import sets_by_coincidences
from symdice.formulas.dice.orderings import sets_chance
from symdice.formulas.engine.ranges import by_lookup, expected_value, rank
from symdice.formulas.engine.region import INFINITY, Region
from symdice.formulas.engine.sums import Term
from symdice.kernels.pools.shapes import fair_sets
from symdice.kernels.pools.steps import Steps
from symdice.kernels.rings.counts import Counts, Groups, is_numeric
from symdice.mechanics.folds.several import chances_of_fair_dice
from symdice.mechanics.outcomes.codings import (
    Coding,
    Outcome,
    as_outcome,
    has_symbols,
)
from symdice.mechanics.pools.groups import PoolRule
from symdice.recipes.node import record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.routes.numeric import Chances
from symdice.routes.symbolic import explicit, fallback, formula

_MOST_DICE_IN_A_LIST = 25  # they have 1,958 partitions
_MOST_COINCIDING = 6  # dice, which can be split into blocks in 203 ways


def code_of_sets(sets: Iterable[int]) -> int:
    digits = "".join(["1" * size + "0" for size in sets])
    return int(digits.ljust(2 * digits.count("1"), "0") or "0", 2)


def sizes_of_sets(faces: Sequence[Any], region: Region) -> list[int]:
    """Return how many of some ascending faces are equal, from the largest set down."""
    sizes = [1] if faces else []
    for a, b in pairwise(faces):
        sizes[-1:] = [sizes[-1] + 1] if region.le(b, a) else [sizes[-1], 1]
    return sorted(sizes, reverse=True)


def _is_partition(sets: Sequence[Any]) -> bool:
    return all(type(n) is int and n > 0 for n in sets) and all(a >= b for a, b in pairwise(sets))


@record
class Partitions(Coding):
    """Partitions of n in 2n binary digits: a run of ones for each part, which keeps their order."""

    has_tuples = True

    def outcome(self, code: int) -> Outcome:
        return tuple([len(run) for run in f"{code:b}".split("0") if run])

    def code(self, outcome: Outcome) -> Expr | None:
        if has_symbols(sets := as_outcome(outcome)):
            raise DiceError(f"The sizes of sets must be numbers, not {brief(outcome)}.")
        if not (isinstance(sets, tuple) and _is_partition(sets)):
            warn(
                f"Sets are never {brief(outcome)}. They are a tuple of sizes, largest first and "
                "singles included: four of a kind among five dice is (4, 1)."
            )
            return None
        return Integer(code_of_sets(sets)) if sum(sets) < 10**6 else None

    def codes(self, low: int, high: int) -> Sequence[int]:
        sizes = range(low.bit_length() // 2, high.bit_length() // 2 + 1)
        if sizes[-1] > _MOST_DICE_IN_A_LIST:
            raise NoClosedForm("The sets of so many dice are too many to list.")
        return [code_of_sets(sets) for n in sizes for sets in fair_sets(n, n)]


@record
class Sets(PoolRule):
    """The sizes of the sets of equal faces, largest first, as ``Partitions`` codes them."""

    only_compares = has_pmf = True
    shown_as = Partitions()

    def call(self) -> str:
        return "sets()"

    def read(self, faces: Sequence[Any], region: Region) -> int:
        return code_of_sets(sizes_of_sets(faces, region))

    def steps(self, descending: bool) -> Steps:
        def step(sets: tuple[int, ...], face: int, count: int) -> tuple[int, ...]:
            return tuple(sorted((*sets, count), reverse=True)) if count else sets

        return Steps((), step, code_of_sets)

    def kernel(self, groups: Groups) -> Counts:
        if len(groups) != 1 or not is_numeric(groups[0][0]) or len(set(groups[0][0].values())) > 1:
            return super().kernel(groups)
        ((die, n),) = groups
        scale = next(iter(die.values())) ** n
        return {code_of_sets(sets): scale * ways for sets, ways in fair_sets(n, len(die)).items()}

    def bounds(self, region: Region) -> Bounds:
        if not self.number.is_Integer:
            return S.Zero, INFINITY
        return Integer(code_of_sets([1] * self.number.p)), Integer(
            code_of_sets([self.number.p] if self.number else [])
        )

    def _sides(self, region: Region) -> Expr | None:
        faces = self.kinds[0].die.fair(region) if len(self.kinds) == 1 else None
        return None if faces is None else faces[1]

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        if self.small_table is not None:
            return None
        if low != high or not low.is_Integer or (sides := self._sides(region)) is None:
            return by_lookup(self._by_orderings(region), low, high, region)
        sets = Partitions().outcome(low.p)
        is_possible = (
            _is_partition(sets) and code_of_sets(sets) == low and region.eq(self.number, sum(sets))
        )
        return sets_chance(sets, sides) if is_possible else S.Zero

    @explicit("chance")
    def _of_so_many_dice(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        return self.with_counts_fixed(lambda rule: rule, low, high, region)

    def with_counts_fixed(
        self, wrap: Callable[[Sets], Recipe], low: Expr, high: Expr, region: Region
    ) -> Expr | None:
        """Return the chance of some sets, which tell how many dice there are."""
        if low != high or not low.is_Integer or all(g.count.is_Integer for g in self.groups):
            return None
        sets = Partitions().outcome(low.p)
        if (
            not _is_partition(sets)
            or code_of_sets(sets) != low
            or not region.eq(self.number, sum(sets))
        ):
            return S.Zero
        sizes = range(1, sum(sets) + 1)
        groups = [replace(g, count=Integer(rank(g.count, sizes, region))) for g in self.groups]
        return wrap(self.on(groups)).pmf(low, region) if sets else S.One

    @formula("outcomes")
    def _by_orderings(self, region: Region) -> Chances:
        if self.has_numeric_shape and self.small_table is not None:
            return self.small_table
        if not (self.number.is_Integer and self.number <= _MOST_DICE_IN_A_LIST):
            raise NoClosedForm
        if (sides := self._sides(region)) is not None:
            every = fair_sets(self.number.p, self.number.p)
            return {code_of_sets(sets): p for sets in every if (p := sets_chance(sets, sides)) != 0}
        return chances_of_fair_dice([self.groups], self.steps(descending=True), region)

    @fallback("outcomes")
    def _by_coincidences(self, region: Region) -> Chances | None:
        if not all(g.count.is_Integer for g in self.kinds):
            return None
        if not 0 < self.number <= _MOST_COINCIDING:
            return None
        kinds = sorted(self.kinds, key=lambda g: g.die.small_table is None)  # a short sum first

        @cache
        def all_equal(dice: tuple[Recipe, ...]) -> Expr:
            first, *others = dice
            return first.expect(lambda v, r: Mul(*(die.pmf(v, r) for die in others)), region)

        chances = sets_by_coincidences([g.die for g in kinds for _ in range(g.count)], all_equal)
        return dict(sorted((code_of_sets(sets), p) for sets, p in chances.items()))

    @fallback("chance")
    def _chance_by_coincidences(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        chances = self._by_coincidences(region)
        return None if chances is None else by_lookup(chances, low, high, region)

    @formula("expect")
    def _over_outcomes(self, function: Term, region: Region) -> Expr:
        return expected_value(self.outcomes(region), function, region)
