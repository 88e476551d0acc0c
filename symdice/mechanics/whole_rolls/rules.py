"""Statistics that functions of a whole roll ask for, and that ``Pool`` has no method for."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement
from math import comb
from operator import itemgetter
from typing import Any

from sympy import Add, Expr, Mul, S, binomial, expand, factorial, floor

from symdice.base.errors import NoClosedForm
from symdice.formulas.counting.classes import greatest, over_choices, smallest
from symdice.formulas.counting.sweeps import State, Sweep, Turn, adding
from symdice.formulas.engine.polynomials import choose
from symdice.formulas.engine.ranges import by_pmf
from symdice.formulas.engine.region import INFINITY, Region
from symdice.formulas.engine.sums import explicit_sum, sum_over
from symdice.kernels.pools.steps import Steps
from symdice.mechanics.dice.scaling import times
from symdice.mechanics.folds.sets import sizes_of_sets
from symdice.mechanics.pools.groups import FaceCounts, Group, PoolRule
from symdice.mechanics.pools.keeping import keep
from symdice.mechanics.pools.patterns import Pattern
from symdice.mechanics.pools.ranks import at_an_end
from symdice.recipes.constants import indicator
from symdice.recipes.node import record, written
from symdice.recipes.recipe import Bounds
from symdice.routes.symbolic import explicit, formula

_MOST_SUBSETS = 40
_MOST_SIZES = 6  # of sets, each of which is a term of a mean


def _ranks(first: Expr, count: Expr) -> Expr:
    """Return the total of ``count`` integers from ``first`` up, as what is plainly an integer."""
    return count * first + floor(count * (count - 1) / 2)


@record
class RankedTotal(PoolRule):
    """The total of i * r[i] over the ascending faces r.

    A die counts once for each die below it, so this is the total of the higher die of every pair.
    """

    def call(self) -> str:
        return "map(lambda r: sum(i * v for i, v in enumerate(r)))"

    def read(self, faces: Sequence[Any], region: Region) -> Any:
        return sum(i * face for i, face in enumerate(faces))

    def read_counts(self, counts: FaceCounts, region: Region) -> Expr:
        total, below = S.Zero, S.Zero
        for face, count in counts:
            total += face * _ranks(below, count)
            below += count
        return total

    def sweep(self, descending: bool) -> Sweep:
        def gain(turn: Turn, region: Region) -> Expr:
            (count,), (before,), (dice,) = turn.counts, turn.before, turn.sizes
            return turn.face * _ranks(dice - before - count if descending else before, count)

        return adding(gain)

    def bounds(self, region: Region) -> Bounds:
        if region.le(self.number, 1):
            return S.Zero, S.Zero
        pairs = _ranks(S.Zero, self.number)
        low, high = (times(pairs, end) for end in self.face_bounds(region))
        return low, high

    @formula("cumulants")
    def _by_pairs(self, order: int, region: Region) -> list[Expr] | None:
        if order > 1:
            return None
        mean = S.Zero
        for a, b in combinations_with_replacement(self.kinds, 2):
            higher = keep([Group(S.One, a.die), Group(S.One, b.die)], at_an_end(1, lowest=False))
            pairs = choose(a.count, 2) if a is b else a.count * b.count
            mean += pairs * higher.cumulants(1, region)[0]
        return [mean]


@record
class NthLargestSet(Pattern):
    """The size of the set of equal faces that has some rank; 0 if there are fewer sets."""

    rank: Expr

    only_compares = True

    def call(self) -> str:
        return f"sets().map(lambda z: sum(z[{self.rank - 1}:{self.rank}]))"

    def enough(self) -> tuple[int, bool]:
        raise NoClosedForm

    def bounds(self, region: Region) -> Bounds:
        return S.Zero, self.number

    def steps(self, descending: bool) -> Steps:
        def step(largest: tuple[int, ...], face: int, count: int) -> tuple[int, ...]:
            return tuple(sorted((*largest, count))[1:])

        return Steps((0,) * self.rank, step, itemgetter(0))

    def sweep(self, descending: bool) -> Sweep:
        def step(largest: State, turn: Turn, region: Region) -> State:
            """Each of the largest sets so far gives way to the new one, or to the next larger."""
            rivals = [smallest([size, *turn.counts], region) for size in largest[1:]]
            pairs = zip(largest, [*rivals, *turn.counts], strict=True)
            return [greatest(pair, region) for pair in pairs]

        return Sweep([S.Zero] * self.rank, step)

    def read(self, faces: Sequence[Any], region: Region) -> int:
        return sum(sizes_of_sets(faces, region)[self.rank - 1 : self.rank])

    def read_counts(self, counts: FaceCounts, region: Region) -> Expr:
        """It is the most that all of some ``rank`` faces have."""
        if comb(len(counts), self.rank) > _MOST_SUBSETS:
            raise NoClosedForm
        subsets = combinations([count for _, count in counts], self.rank)
        return greatest([S.Zero, *(smallest(subset, region) for subset in subsets)], region)


@record
class SetsOfSize(Pattern):
    """How many faces show from ``least`` >= 1 to ``most`` times.

    Its moments add up, over the faces and the pairs of faces, the chance that they show so often.
    """

    least: Expr
    most: Expr

    only_compares = True

    def call(self) -> str:
        most = "" if self.most is INFINITY else f" <= {written(self.most)}"
        return f"sets().map(lambda z: sum({written(self.least)} <= size{most} for size in z))"

    def enough(self) -> tuple[int, bool]:
        last = self.least if self.most is INFINITY else self.most + 1
        if not last.is_Integer:
            raise NoClosedForm
        return int(last), False

    def bounds(self, region: Region) -> Bounds:
        low, high = self.face_bounds(region)
        is_few = (high - low).is_Integer and not region.surely(self.number, high - low + 1)
        return S.Zero, high - low + 1 if is_few else self.number

    def steps(self, descending: bool) -> Steps:
        return Steps(0, lambda sets, face, c: sets + 1 if self.least <= c <= self.most else sets)

    def sweep(self, descending: bool) -> Sweep:
        return adding(lambda turn, r: indicator(r.between(self.least, turn.counts[0], self.most)))

    def read(self, faces: Sequence[Any], region: Region) -> int:
        sizes = map(S, sizes_of_sets(faces, region))
        return sum(1 for size in sizes if region.between(self.least, size, self.most))

    def read_counts(self, counts: FaceCounts, region: Region) -> Expr:
        def reaches(count: Expr, size: Expr) -> Expr:
            if size is INFINITY:
                return S.Zero
            return smallest([size, count], region) - smallest([size - 1, count], region)

        return Add(*(reaches(c, self.least) - reaches(c, self.most + 1) for _, c in counts))

    def _showing(self, faces: Sequence[Expr], region: Region) -> Expr:
        """Return the chance that each of some different faces shows the right number of times."""
        if self.most is INFINITY:  # any number of times, less each number that is too small
            sizes, sign = _sizes(S.Zero, self.least - 1), -1
        else:
            sizes, sign = _sizes(self.least, self.most), 1

        def after(place: int, left: list[Expr], others: list[Expr], outer: Region) -> Expr:
            """Each kind has ``left`` dice, and the chance ``others`` for a face that is free."""
            if place == len(faces):
                return Mul(*map(outer.power, others, left))
            chances = [g.die.pmf(faces[place], outer) for g in self.kinds]
            rest = [other - p for other, p in zip(others, chances, strict=True)]

            def term(taken: list[Expr], still: list[Expr], inner: Region) -> Expr:
                return Mul(*map(inner.power, chances, taken)) * after(place + 1, still, rest, inner)

            exactly = Add(*(over_choices(left, size, term, outer) for size in sizes))
            return exactly if sign > 0 else after(place + 1, left, others, outer) - exactly

        return after(0, [g.count for g in self.kinds], [S.One] * len(self.kinds), region)

    @formula("cumulants")
    def _by_faces(self, order: int, region: Region) -> list[Expr] | None:
        if order > 2:
            return None
        if all(g.die.small_table is not None and not g.die.fair(region) for g in self.kinds):
            faces = [S(v) for v in sorted({v for g in self.kinds for v in g.die.small_table or ()})]
            mean = Add(*(self._showing([v], region) for v in faces))
            if order == 1:
                return [mean]
            pairs = Add(*(self._showing(pair, region) for pair in combinations(faces, 2)))
            return [mean, mean + 2 * pairs - mean**2]
        low, high = self.face_bounds(region)

        def with_a_lower(v: Expr, outer: Region) -> Expr:
            return sum_over(lambda u, inner: self._showing([u, v], inner), low, v - 1, outer)

        mean = sum_over(lambda v, inner: self._showing([v], inner), low, high, region)
        if order == 1:
            return [mean]
        return [mean, mean + 2 * sum_over(with_a_lower, low, high, region) - mean**2]

    @explicit("chance")
    def _by_inclusion_and_exclusion(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        """For fair dice and one size c: P(X = x) is the sum of (-1)**(j - x) C(j, x) S_j.

        S_j adds up, over the sets of j faces, the chance that each of them shows c times.
        """
        if self.least != self.most:
            return None
        n, sides, size = self.number, self._sides(region), self.least

        def pmf(x: Expr, outer: Region) -> Expr:
            def term(j: Expr, inner: Region) -> Expr:
                left = expand(n - j * size)
                ways = factorial(n) / (factorial(size) ** j * factorial(left))
                return (
                    (-1) ** (j - x)
                    * binomial(j, x)
                    * binomial(sides, j)
                    * ways
                    * (sides - j) ** left
                )

            if not outer.le(0, x):
                return S.Zero
            return explicit_sum(term, [x], [sides, floor(n / size)], outer) * outer.power(
                1 / sides, n
            )

        return by_pmf(pmf, low, high, self.bounds(region), region)


def _sizes(least: Expr, most: Expr) -> list[Expr]:
    if not (most - least).is_Integer or most - least >= _MOST_SIZES:
        raise NoClosedForm
    return [least + i for i in range(most - least + 1)]
