"""The number of rolls until some face shows a second time."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, repeat
from random import Random

from sympy import Add, Expr, Integer, S, factorial

from symdice.base.errors import NoClosedForm
from symdice.formulas.dice.cumulants import cumulants_from
from symdice.formulas.engine.ranges import by_cdf, rank
from symdice.formulas.engine.recursions import Again, recursion
from symdice.formulas.engine.region import INFINITY, Region, is_infinite
from symdice.formulas.waits import sequences
from symdice.kernels.rings.coefficient_fields import Element
from symdice.kernels.series import waits
from symdice.kernels.series.series import Series
from symdice.mechanics.outcomes.codings import Coding
from symdice.mechanics.waits.wait import Stepped, written_die
from symdice.recipes.constants import indicator
from symdice.recipes.node import record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.routes import numeric
from symdice.routes.symbolic import Prefers, fallback, formula, recursive

_MOST_POWERS = 8


@record
class ToRepeat(Stepped):
    """Rolls until a face shows again: the birthday problem.

    P(T > n) is n! times the coefficient of x**n in the product of 1 + p x over the faces. For a
    fair die that is s!/((s - n)! s**n).
    """

    die: Recipe
    coding: Coding

    def __repr__(self) -> str:
        return f"rolls_to_repeat({written_die(self.die, self.coding)})"

    @property
    def prefers(self) -> Prefers:  # type: ignore[override]
        return Prefers.TABLE if self.die.fair_faces is None else Prefers.FORMULA

    def roll(self, rng: Random) -> int:
        seen = set[int]()
        while (face := self.die.roll(rng)) not in seen:
            seen.add(face)
        return len(seen) + 1

    def bounds(self, region: Region) -> Bounds:
        if self.die.finite and self.die.fair_faces is None:
            return S(2), Integer(len(self.die.table()) + 1)
        low, high = self.die.bounds(region)
        return S(2), INFINITY if is_infinite(low) or is_infinite(high) else high - low + 2

    def _survival(self, last: int) -> list[Element]:
        if self.die.finite:
            return waits.all_different(numeric.probabilities(self.die).values(), last)
        powers = accumulate(repeat(self.die.series(), last), Series.hadamard)
        return waits.all_different_by_power_sums([series.total() for series in powers])

    @formula("chance")
    def _for_a_fair_die(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        if (faces := self.die.fair(region)) is None:
            return None
        sides = faces[1]

        def within(n: Expr, part: Region) -> Expr:
            return S.Zero if part.lt(n, 0) else 1 - sequences.all_different(sides, n)

        if region.lt(high, low):
            return S.Zero
        if low != high:
            return by_cdf(within, low, high, region)
        if region.lt(low, 1):
            return S.Zero
        return sequences.all_different(sides, low - 1) * (low - 1) / sides

    @fallback("chance")
    def _by_power_sums(self, low: Expr, high: Expr, region: Region) -> Expr:
        """Newton's identities give the first chances from those of 2, 3, ... equal rolls."""

        def all_equal(rolls: int, part: Region) -> Expr:
            return self.die.expect(lambda v, r: self.die.pmf(v, r) ** (rolls - 1), part)

        def within(n: Expr, part: Region) -> Expr:
            if not n.is_Integer and (most := -part.least(-self.bounds(part)[1])) <= _MOST_POWERS:
                n = Integer(rank(n, range(1, most + 1), part))
            if not n.is_Integer or n > _MOST_POWERS:
                raise NoClosedForm
            sums, found = [S.One, *(all_equal(j, part) for j in range(2, n + 1))], [S.One]
            for k in range(1, n + 1):
                found.append(Add(*((-1) ** j * sums[j] * found[-1 - j] for j in range(k))) / k)
            return S.Zero if n < 2 else 1 - factorial(n) * found[-1]

        return by_cdf(within, low, high, region)

    @recursive("chance")
    def _face_by_face(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        """Let f(v, m) be the chance that m rolls differ and are at least v. One may show v."""
        least, most = self.die.bounds(region)
        if is_infinite(least) or is_infinite(most):
            return None

        def body(again: Again, variables: Sequence[Expr], inner: Region) -> Expr:
            face, rolls = variables
            if inner.le(rolls, 0) or inner.lt(most, face):
                return indicator(inner.le(rolls, 0))
            once = rolls * self.die.pmf(face, inner) * again(face + 1, rolls - 1)
            return once + again(face + 1, rolls)

        return by_cdf(lambda n, r: 1 - recursion({"v": least, "m": n}, body, r), low, high, region)

    @formula("cumulants")
    def _from_the_mean(self, order: int, region: Region) -> list[Expr] | None:
        faces = self.die.fair(region)
        return faces and cumulants_from(sequences.repeat_moments(faces[1], order))
