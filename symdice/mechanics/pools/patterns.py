"""Patterns in a pool: sets, straights and different faces."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, pairwise
from operator import itemgetter
from typing import Any

from sympy import Add, Expr, Mul, S, binomial, factorial

from symdice.base.errors import NoClosedForm
from symdice.formulas.counting.classes import greatest, smallest
from symdice.formulas.counting.patterns import sets_at_most, straights_at_most
from symdice.formulas.counting.sweeps import State, Sweep, Turn, adding
from symdice.formulas.dice.multinomials import power_coefficients
from symdice.formulas.engine.polynomials import choose
from symdice.formulas.engine.ranges import by_cdf, by_lookup, by_pmf, rank
from symdice.formulas.engine.region import INFINITY, Region, is_infinite
from symdice.formulas.engine.sums import Term, sum_over
from symdice.kernels.pools import patterns
from symdice.kernels.pools.steps import Steps
from symdice.kernels.rings.counts import Counts, Groups
from symdice.mechanics.folds.several import chances_of_fair_dice
from symdice.mechanics.pools.groups import FaceCounts, PoolRule
from symdice.recipes.constants import indicator
from symdice.recipes.node import record
from symdice.recipes.recipe import Bounds
from symdice.routes.symbolic import explicit, formula

_MOST_DICE_IN_A_POLYNOMIAL = 60


def _longest(faces: Sequence[Any], step: Callable[[Any], int | None]) -> int:
    """Return the longest run, where each gap between neighbours adds to it or, as None, ends it."""
    longest = run = min(len(faces), 1)
    for a, b in pairwise(faces):
        gain = step(b - a)
        run = 1 if gain is None else run + gain
        longest = max(longest, run)
    return longest


class Pattern(PoolRule):
    """A rule that looks only at which faces show, and how often."""

    def enough(self) -> tuple[int, bool]:
        return 1, False

    def bounds(self, region: Region) -> Bounds:
        return S.One if region.surely(1, self.number) else S.Zero, self.number

    def _sides(self, region: Region) -> Expr:
        """Return the number of faces of a pool of equal fair dice."""
        faces = self.kinds[0].die.fair(region) if len(self.kinds) == 1 else None
        if faces is None or self.small_table is not None:
            raise NoClosedForm
        return faces[1]

    @explicit("chance")
    def _by_orderings(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        """So many fair dice of different sizes fall in only so many orders."""
        if not self.only_compares:
            return None
        chances = chances_of_fair_dice([self.groups], self.steps(descending=True), region)
        return by_lookup(chances, low, high, region)


@record
class LargestSet(Pattern):
    """The most dice on one face.

    With n fair dice, n! [z**n] (1 + z + ... + z**m/m!)**s rolls have at most m.
    """

    has_pmf = only_compares = True

    def call(self) -> str:
        return "largest_set()"

    def steps(self, descending: bool) -> Steps:
        return Steps(0, lambda most, face, count: max(most, count))

    def sweep(self, descending: bool) -> Sweep:
        return Sweep([S.Zero], lambda most, turn, r: [greatest([*most, *turn.counts], r)])

    def read(self, faces: Sequence[Any], region: Region) -> int:
        return _longest(faces, lambda gap: 1 if region.le(gap, 0) else None)

    def read_counts(self, counts: FaceCounts, region: Region) -> Expr:
        return greatest([S.Zero, *(count for _, count in counts)], region)

    def kernel(self, groups: Groups) -> Counts:
        return patterns.largest_set(groups)

    def coarse_kernel(self, groups: Groups, same: Mapping[int, int]) -> Counts:
        """Return a table in which a size may be listed under another that is the same to a user."""
        return patterns.largest_set(groups, {m for m in same if same[m] == same.get(m + 1)})

    def enough(self) -> tuple[int, bool]:
        raise NoClosedForm

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        n, sides = self.number, self._sides(region)

        def at_most(m: Expr, inner: Region) -> Expr:
            if inner.le(n, m):
                return S.One
            if inner.le(m, 0):
                return S.Zero
            if n.is_Integer and n <= _MOST_DICE_IN_A_POLYNOMIAL:
                # Rolls with at most m of a kind: n! [z**n] (1 + z + ... + z**m/m!)**sides.
                terms = [1 / factorial(i) for i in range(rank(m, range(n), inner))]
                return factorial(n) * power_coefficients(terms, sides, int(n))[-1] / sides**n
            if inner.le(m, 1):
                return binomial(sides, n) * factorial(n) * inner.power(1 / sides, n)
            if inner.surely(n - 1, m):
                return 1 - inner.power(1 / sides, n - 1)
            if m.is_Integer and inner.is_explicit:
                return sets_at_most(n, sides, int(m), inner)
            raise NoClosedForm

        return by_cdf(at_most, low, high, region)


@record
class LongestStraight(Pattern):
    """The longest run of consecutive faces. Its table sweeps the faces, keeping the run so far."""

    def call(self) -> str:
        return "longest_straight()"

    def steps(self, descending: bool) -> Steps:
        def step(state: tuple[int, int, int], face: int, count: int) -> tuple[int, int, int]:
            longest, run, before = state
            run = 0 if not count else run + 1 if abs(face - before) == 1 else 1
            return max(longest, run), run, face

        return Steps((0, 0, 0), step, itemgetter(0))

    def sweep(self, descending: bool) -> Sweep:
        def step(state: State, turn: Turn, region: Region) -> State:
            longest, run = state
            if region.le(turn.counts[0], 0):
                return longest, S.Zero
            return greatest([longest, run + 1], region), run + 1

        return Sweep([S.Zero, S.Zero], step)

    def read(self, faces: Sequence[Any], region: Region) -> int:
        return _longest(
            faces, lambda gap: 0 if region.le(gap, 0) else 1 if region.le(gap, 1) else None
        )

    def read_counts(self, counts: FaceCounts, region: Region) -> Expr:
        shown, runs = list[Expr](), [S.Zero]
        for i, (face, count) in enumerate(counts):
            is_next = i > 0 and region.le(face, counts[i - 1][0] + 1)
            shown = [*(shown if is_next else ()), count]
            # The run that ends here has as many faces as there are such stretches that all show.
            runs.append(Add(*(smallest([S.One, *shown[j:]], region) for j in range(len(shown)))))
        return greatest(runs, region)

    def kernel(self, groups: Groups) -> Counts:
        return patterns.longest_straight(groups)

    @explicit("chance")
    def _by_faces_shown(self, low: Expr, high: Expr, region: Region) -> Expr:
        n, sides = self.number, self._sides(region)

        def at_most(m: Expr, inner: Region) -> Expr:
            return straights_at_most(n, sides, m, inner) if inner.le(0, m) else S.Zero

        return by_cdf(at_most, low, high, region)

    @explicit("expect")
    def _by_lengths(self, function: Term, region: Region) -> Expr:
        return self.weighted_sum(function, S.Zero, self._sides(region), region)


@record
class Distinct(Pattern):
    """The number of different faces. Its mean is the sum, over the faces, of P(that face shows)."""

    has_pmf = only_compares = True

    def call(self) -> str:
        return "distinct()"

    def steps(self, descending: bool) -> Steps:
        return Steps(0, lambda faces, face, count: faces + 1 if count else faces)

    def sweep(self, descending: bool) -> Sweep:
        return adding(lambda turn, region: smallest([S.One, *turn.counts], region))

    def read(self, faces: Sequence[Any], region: Region) -> int:
        return _longest(faces, lambda gap: 0 if region.le(gap, 0) else 1)

    def read_counts(self, counts: FaceCounts, region: Region) -> Expr:
        return Add(*(smallest([S.One, count], region) for _, count in counts))

    def kernel(self, groups: Groups) -> Counts:
        return patterns.distinct(groups)

    def bounds(self, region: Region) -> Bounds:
        least, most = super().bounds(region)
        low, high = self.face_bounds(region)
        faces = INFINITY if is_infinite(low) or is_infinite(high) else high - low + 1
        return least, faces if faces.is_Integer and not region.surely(most, faces) else most

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        n, sides = self.number, self._sides(region)

        def pmf(k: Expr, outer: Region) -> Expr:
            """Choose the k faces, and count the rolls that miss none of them."""

            def term(j: Expr, inner: Region) -> Expr:
                return (-1) ** (k - j) * binomial(k, j) * j**n

            if not outer.le(0, k):
                return S.Zero
            onto = sum_over(term, indicator(outer.surely(1, n)), k, outer)
            return choose(sides, k) * onto * outer.power(1 / sides, n)

        return by_pmf(pmf, low, high, self.bounds(region), region)

    @formula("cumulants")
    def _by_faces(self, order: int, region: Region) -> list[Expr]:
        """Add up, for each face and each pair of faces, the chance that it shows."""
        if order > 2:
            raise NoClosedForm

        def absent(faces: Sequence[Expr], inner: Region) -> Expr:
            misses = ((1 - Add(*(g.die.pmf(v, inner) for v in faces)), g.count) for g in self.kinds)
            return Mul(*(inner.power(miss, count) for miss, count in misses))

        def covariance(u: Expr, v: Expr, inner: Region) -> Expr:
            return absent([u, v], inner) - absent([u], inner) * absent([v], inner)

        def variance(v: Expr, inner: Region) -> Expr:
            return absent([v], inner) * (1 - absent([v], inner))

        if all(g.die.small_table is not None and not g.die.fair(region) for g in self.kinds):
            faces = [S(v) for v in sorted({v for g in self.kinds for v in g.die.small_table or ()})]
            mean = Add(*(1 - absent([v], region) for v in faces))
            if order == 1:
                return [mean]
            region.spend(len(faces) ** 2)
            pairs = Add(*(covariance(u, v, region) for u, v in combinations(faces, 2)))
            return [mean, Add(*(variance(v, region) for v in faces)) + 2 * pairs]
        low, high = self.face_bounds(region)
        mean = sum_over(lambda v, inner: 1 - absent([v], inner), low, high, region)
        if order == 1:
            return [mean]
        pairs = sum_over(
            lambda v, r: sum_over(lambda u, q: covariance(u, v, q), low, v - 1, r),
            low,
            high,
            region,
        )
        return [mean, sum_over(variance, low, high, region) + 2 * pairs]
