"""The product of the faces of a pool, and its remainders."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from sympy import Add, Dummy, Expr, Integer, Mod, Mul, S, divisors, floor

from symdice.base.errors import NoClosedForm
from symdice.base.exact import power
from symdice.formulas.counting.sweeps import State, Sweep, Turn
from symdice.formulas.dice.cumulants import cumulants_from, moments_from
from symdice.formulas.dice.factors import multiple_chance, small_products
from symdice.formulas.engine.ranges import by_cdf, by_series
from symdice.formulas.engine.recursions import Again, recursion
from symdice.formulas.engine.region import INFINITY, Region, is_infinite
from symdice.formulas.engine.sums import Term
from symdice.kernels.pools.multiplying import product_table, remainder_series
from symdice.kernels.pools.steps import Steps
from symdice.kernels.rings.counts import Counts, Groups, is_numeric
from symdice.mechanics.dice.arithmetic import Remainder
from symdice.mechanics.pools.groups import FaceCounts, Group, PoolRule
from symdice.recipes.constants import Constant, indicator
from symdice.recipes.node import record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.routes.symbolic import formula, recursive

_MOST_FACTORS_IN_A_BOUND = 1000
_LARGEST_SMALL_PRODUCT = 2000
_LARGEST_FACTORED = 10**12
_LARGEST_MODULUS = 1000


@record
class PoolProduct(PoolRule):
    """The product of the faces; 1 for no dice. Its moments multiply: E[X**r]**n."""

    def call(self) -> str:
        return "product()"

    def read(self, faces: Sequence[Any], region: Region) -> Any:
        return prod(faces)

    def read_counts(self, counts: FaceCounts, region: Region) -> Expr:
        return _product(counts, region)

    def steps(self, descending: bool) -> Steps:
        return Steps(1, lambda product, face, count: product * face**count)

    def sweep(self, descending: bool) -> Sweep:
        return Sweep([S.One], lambda state, turn, _: [state[0] * turn.face ** turn.counts[0]])

    def kernel(self, groups: Groups) -> Counts:
        return product_table(groups)

    def modulo(self, modulus: int) -> Recipe | None:
        return ProductRemainder(self.groups, modulus) if 0 < modulus <= _LARGEST_MODULUS else None

    def bounds(self, region: Region) -> Bounds:
        (low, high), (least, most) = self.face_bounds(region), self.bounds_for_any_size(region)
        is_few = self.number.is_Integer and self.number <= _MOST_FACTORS_IN_A_BOUND
        if not is_few or is_infinite(low) or is_infinite(high):
            return least, most
        if not is_infinite(least):
            return low**self.number, high**self.number
        if not (low.is_Integer and high.is_Integer):
            return least, most
        largest = max(-low, high) ** self.number
        return -largest, largest

    def bounds_for_any_size(self, region: Region) -> Bounds:
        low = self.face_bounds(region)[0]
        return next((S(k) for k in (1, 0) if region.surely(k, low)), -INFINITY), INFINITY

    def _rolled_moments(self, order: int) -> list[Expr]:
        kinds = [(g.die.rolled_moments(order), g.count) for g in self.kinds]
        return [Mul(*(power(moments[r], n) for moments, n in kinds)) for r in range(order + 1)]

    @formula("cumulants")
    def _cumulants(self, order: int, region: Region) -> list[Expr]:
        if self.number.has(Dummy):
            region.note_growth()
        kinds = [(moments_from(g.die.cumulants(order, region)), g.count) for g in self.kinds]
        moments = (Mul(*(power(m[r].factor(), n) for m, n in kinds)) for r in range(order + 1))
        return cumulants_from(list(moments))

    @formula("chance")
    def _by_few_factors(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        if self.small_table is not None or not region.surely(0, self.face_bounds(region)[0]):
            return None
        zero = self._zero(region)

        def among(numbers: Sequence[int]) -> dict[int, Expr]:
            kinds = [
                (g.count, {v: g.die.pmf(Integer(v), region) for v in numbers}) for g in self.kinds
            ]
            return small_products(kinds, set(numbers).__contains__, region)

        def at_most(t: Expr, _: Region) -> Expr:
            if not (t.is_Integer and t <= _LARGEST_SMALL_PRODUCT):
                raise NoClosedForm
            return S.Zero if t < 0 else zero + Add(*among(range(1, t + 1)).values()) if t else zero

        if low == high and low.is_Integer and 0 < low <= _LARGEST_FACTORED:
            return among(divisors(low.p)).get(low.p, S.Zero)
        return by_cdf(at_most, low, high, region)

    @recursive("chance")
    def _by_quotients(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        """A product is from 1 to u if one die shows some v, and that of the others is to u // v."""
        least, most = self.face_bounds(region)
        if most is not INFINITY or not region.le(0, least):
            return None

        def body(again: Again, variables: Sequence[Expr], inner: Region) -> Expr:
            *left, room = variables
            place = next((i for i, number in enumerate(left) if inner.le(1, number)), None)
            if place is None:
                return indicator(inner.le(1, room))
            left[place] -= 1
            die = self.kinds[place].die
            return die.weighted_sum(lambda v, _: again(*left, floor(room / v)), S.One, room, inner)

        def at_most(t: Expr, inner: Region) -> Expr:
            if inner.lt(t, 0):
                return S.Zero
            counts = {f"m{i or ''}": g.count for i, g in enumerate(self.kinds)}
            return self._zero(inner) + recursion({**counts, "u": t}, body, inner)

        return by_cdf(at_most, low, high, region)

    def _zero(self, region: Region) -> Expr:
        """Return the chance of the product 0, if no face is negative."""
        nonzero = (region.power(g.die.chance(S.One, INFINITY, region), g.count) for g in self.kinds)
        return 1 - Mul(*nonzero)


@record
class ProductRemainder(PoolRule):
    """The product modulo m, which needs no table of products: it is a chain with m states."""

    modulus: int

    precedence = 2
    has_pmf = True

    def call(self) -> str:
        return f"product() % {self.modulus}"

    def read(self, faces: Sequence[Any], region: Region) -> Any:
        return region.divmod(S(prod(faces)), Integer(self.modulus))[1]

    def read_counts(self, counts: FaceCounts, region: Region) -> Expr:
        return Mod(_product(counts, region), self.modulus, evaluate=False)

    def steps(self, descending: bool) -> Steps:
        m = self.modulus
        return Steps(1 % m, lambda product, face, count: product * pow(face, count, m) % m)

    def sweep(self, descending: bool) -> Sweep:
        def step(state: State, turn: Turn, _: Region) -> State:
            return [Mod(state[0] * turn.face ** turn.counts[0], self.modulus, evaluate=False)]

        return Sweep([Integer(1 % self.modulus)], step)

    def bounds(self, region: Region) -> Bounds:
        return S.Zero, Integer(self.modulus - 1)

    def _table(self) -> Counts:
        dice = [(_remainder(g, self.modulus).table(), g.count.p) for g in self.kinds]
        return product_table(dice, self.modulus)

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        m = self.modulus
        chosen = [r for r in range(m) if region.between(low, S(r), high)]
        if len(chosen) in (0, m):
            return S.One if chosen else S.Zero
        if self.small_table is not None:
            return None
        if chosen in ([0], list(range(1, m))):
            kinds = [
                (g.count, {k: _multiple(g, k, region) for k in divisors(m)}) for g in self.kinds
            ]
            multiple = multiple_chance(kinds, m, region)
            return multiple if chosen == [0] else 1 - multiple
        if len(self.kinds) > 1 or self.number.is_Integer:
            return None
        if not is_numeric(die := _remainder(self.kinds[0], m).table()):
            return None
        return by_series(remainder_series(die, m, chosen), self.number, self.number, region)

    @formula("expect")
    def _by_remainders(self, function: Term, region: Region) -> Expr:
        shares = ((function(S(r), region), S(r)) for r in range(self.modulus))
        return Add(*(share * self.pmf(r, region) for share, r in shares if share != 0))


def _product(counts: FaceCounts, region: Region) -> Expr:
    """Multiply out a roll. Signs and zeros go by cases, since regions know only positive bases."""
    region.note_growth()
    product = S.One
    for face, count in counts:
        if region.le(1, face):
            product *= face**count
        elif region.lt(face, 0):
            product *= (-face) ** count * (1 if region.le(region.divmod(count, S(2))[1], 0) else -1)
        elif region.le(1, count):
            return S.Zero
    return product


def _remainder(group: Group, modulus: int) -> Recipe:
    return Remainder(group.die, Constant(Integer(modulus)))


def _multiple(group: Group, k: int, region: Region) -> Expr:
    """Return the chance that one die shows a multiple of k."""
    if (faces := group.die.fair(region)) is None:
        return _remainder(group, k).pmf(S.Zero, region)
    below, sides = faces[0] - 1, faces[1]
    return (region.floor(below + sides, S(k)) - region.floor(below, S(k))) / sides
