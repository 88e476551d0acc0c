"""Products, quotients, remainders, absolute values and clamps."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce
from random import Random
from typing import Any, ClassVar

from sympy import Add, Expr, Integer, S

from symdice.base.errors import DiceError, NoClosedForm, advice
from symdice.base.exact import brief, whole
from symdice.base.limits import require, require_table
from symdice.formulas.dice.cumulants import cumulants_from, moments_from
from symdice.formulas.dice.residues import fair_residue_chance, residue_chance
from symdice.formulas.engine.piecewise import where
from symdice.formulas.engine.polynomials import is_zero
from symdice.formulas.engine.region import INFINITY, Region, is_infinite
from symdice.kernels.rings.counts import Counts, tally
from symdice.kernels.rings.weights import counts_of
from symdice.kernels.totals.mixtures import paired
from symdice.mechanics.dice.mapping import Dependent
from symdice.mechanics.dice.scaling import scale
from symdice.mechanics.dice.totals import Total
from symdice.recipes.conditions import whole_from
from symdice.recipes.constants import Constant, argument
from symdice.recipes.node import builds, record, written
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition
from symdice.routes.memo import UNANSWERED
from symdice.routes.symbolic import formula

_MOST_RESIDUES = 200


@record
class Binary(Dependent):
    """An operation on two independent rolls. Its table visits every pair of outcomes."""

    left: Recipe
    right: Recipe
    precedence = 2
    sign: ClassVar[str]
    operation: ClassVar[Any]  # on two ints

    def __repr__(self) -> str:
        return f"{self.left.operand(2)} {self.sign} {argument(self.right, 3)}"

    @property
    def inputs(self) -> Sequence[Recipe]:
        return self.left, self.right

    def roll(self, rng: Random) -> int:
        return self.operation(self.left.roll(rng), self.right.roll(rng))

    def _table(self) -> Counts:
        if not (self.left.finite and self.right.finite):
            return super()._table()
        low, high = self.bounds(Region())
        span = int(high - low) + 1
        first, second = (die.fair(Region()) for die in self.inputs)
        if first and second:  # refuse before building either
            pairs = int(first[1] * second[1])
            require_table(min(span, pairs), 1)
            require("work", pairs, "The table")
        return paired(self.left.table(), self.right.table(), self.operation, span)


def _reach(die: Recipe, region: Region) -> Expr:
    """Return a bound on the absolute value."""
    low, high = die.bounds(region)
    return region.max(-low, high)


@record
class Product(Binary):
    """X * Y, whose moments multiply: E[(XY)**r] = E[X**r] E[Y**r]."""

    sign = "*"
    operation = staticmethod(operator.mul)

    def then(self, faces: Sequence[Expr], region: Region) -> Recipe:
        return Constant(faces[0] * faces[1])

    def bounds(self, region: Region) -> Bounds:
        def corner(a: Expr, b: Expr) -> Expr:
            if not (is_infinite(a) or is_infinite(b)):
                return a * b
            if any(not is_infinite(end) and region.eq(end, 0) for end in (a, b)):
                return S.Zero
            return INFINITY if region.le(0, a) == region.le(0, b) else -INFINITY

        first, second = self.left.bounds(region), self.right.bounds(region)
        if region.surely(0, first[0]) and region.surely(0, second[0]):
            return corner(first[0], second[0]), corner(first[1], second[1])
        corners = [corner(a, b) for a in first for b in second]
        return reduce(region.min, corners), reduce(region.max, corners)

    def _capped(self, cap: int) -> Counts:
        if not all(die.bounds(Region())[0] >= 0 for die in self.inputs):
            return super()._capped(cap)
        a, b = (die.capped(max(cap, 1)) for die in self.inputs)
        return paired(a, b, lambda u, v: min(u * v, cap), max(cap, 0) + 1)

    def over(self, answer: Callable[[Recipe, Region], Expr], region: Region) -> Expr:
        # One factor times the other die is a scaled die, which has rules of its own.
        a, b = self.inputs if self.left.plainly_finite else self.inputs[::-1]
        return a.expect(lambda face, inner: answer(scale(face, b), inner), region)

    @formula("cumulants")
    def _cumulants(self, order: int, region: Region) -> list[Expr]:
        a, b = (moments_from(die.cumulants(order, region)) for die in self.inputs)
        return cumulants_from([u * v for u, v in zip(a, b, strict=True)])


@builds(Product)
def multiply(left: Recipe, right: Recipe) -> Recipe:
    if isinstance(right, Constant):
        return scale(right.value, left)
    return scale(left.value, right) if isinstance(left, Constant) else Product(left, right)


def _never_zero(divisor: Recipe, region: Region) -> bool:
    low, high = divisor.bounds(region)
    return region.le(1, low) or region.le(high, -1) or is_zero(divisor.pmf(S.Zero, region))


class Division(Binary):
    """A quotient or a remainder as in Python, by a divisor that is never 0."""

    def conditions(self, region: Region) -> Iterable[Condition]:
        return where(lambda part: _never_zero(self.right, part), region)

    def then(self, faces: Sequence[Expr], region: Region) -> Recipe:
        if region.eq(faces[1], 0):  # never shows, but a sum may pass over it
            return Constant(S.Zero)
        quotient, remainder = region.divmod(faces[0], faces[1])
        return Constant(remainder if self.sign == "%" else quotient)

    def over(self, answer: Callable[[Recipe, Region], Expr], region: Region) -> Expr:
        if isinstance(self.right, Constant):
            return super().over(answer, region)

        def given(divisor: Expr, inner: Region) -> Expr:
            if inner.eq(divisor, 0):
                return S.Zero
            return answer(type(self)(self.left, Constant(divisor)), inner)

        return self.right.expect(given, region)


@record
class Quotient(Division):
    """X // m, which is t when X is from m*t to m*t + m - 1."""

    sign = "//"
    operation = staticmethod(operator.floordiv)

    def bounds(self, region: Region) -> Bounds:
        low, high = self.left.bounds(region)
        if isinstance(self.right, Constant):
            ends = region.floor(low, self.right.value), region.floor(high, self.right.value)
            return ends if region.le(0, self.right.value) else ends[::-1]
        if region.surely(0, self.right.bounds(region)[0]):
            return region.min(low, 0), region.max(high, 0)
        return -_reach(self.left, region), _reach(self.left, region)

    @formula("chance")
    def _by_multiples(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        if not isinstance(self.right, Constant):
            return None
        m = self.right.value
        if not region.le(1, m):
            if not (region.is_explicit and region.le(m, -1)):
                return None
            return Quotient(scale(-1, self.left), Constant(-m)).chance(low, high, region)
        first = low if is_infinite(low) else m * low
        last = high if is_infinite(high) else m * high + m - 1
        return self.left.chance(first, last, region)


@record
class Remainder(Division):
    """X % m. For a total, P(X % m = r) is the mean of w**-r G(w) over the m-th roots of unity w."""

    sign = "%"
    operation = staticmethod(operator.mod)

    def bounds(self, region: Region) -> Bounds:
        low, high = self.right.bounds(region)
        return region.min(low + 1, 0), region.max(high - 1, 0)

    def over(self, answer: Callable[[Recipe, Region], Expr], region: Region) -> Expr:
        try:
            chances = self._by_roots_of_unity(region)
        except NoClosedForm:
            return super().over(answer, region)
        return Add(
            *(
                share * chances(r)
                for r in self._residues()
                if (share := answer(Constant(r), region)) != 0
            )
        )

    def _residues(self) -> Iterator[Expr]:
        assert isinstance(self.right, Constant)
        m = int(self.right.value)
        return map(Integer, range(m) if m > 0 else range(m + 1, 1))

    def _by_roots_of_unity(self, region: Region) -> Callable[[Expr], Expr]:
        """Return the chance of each residue of a total with a symbolic number of dice."""
        if not (
            isinstance(self.right, Constant)
            and self.right.has_numeric_shape
            and isinstance(self.left, Total)
        ):
            raise NoClosedForm
        modulus, (parts, offset) = abs(int(self.right.value)), self.left.flat
        if modulus > _MOST_RESIDUES or all(count.is_Integer and count <= 8 for count, _ in parts):
            raise NoClosedForm
        count, die = parts[0]
        if len(parts) == 1 and not die.has_numeric_shape and (faces := die.fair(region)):
            shift = offset + count * (faces[0] - 1)
            return lambda r: fair_residue_chance(count, faces[1], shift, modulus, r)
        divisor = Constant(Integer(modulus))
        factors = [
            ((die if die.finite else Remainder(die, divisor)).outcomes(region), n)
            for n, die in parts
        ]
        return lambda r: residue_chance(factors, offset, modulus, r)


def divide(kind: type[Division], left: Recipe, right: Recipe) -> Recipe:
    if right.has_numeric_shape and not _never_zero(right, Region()):
        what = "is 0" if isinstance(right, Constant) else f"{right!r} can be 0"
        way = advice(".reroll(0, times=oo)", "rr0 or max(..., 1)")
        raise DiceError(f"The divisor {what}. Rule that out, as with {way}.")
    if kind is Remainder and isinstance(right, Constant) and right.value.is_Integer:
        return left.modulo(right.value.p) or kind(left, right)
    return kind(left, right)


builds(Quotient)(partial(divide, Quotient))
builds(Remainder)(partial(divide, Remainder))


@record
class Absolute(Dependent):
    """abs(X), which is t > 0 when X is t or -t."""

    die: Recipe

    def __repr__(self) -> str:
        return f"abs({self.die!r})"

    @property
    def inputs(self) -> Sequence[Recipe]:
        return [self.die]

    def then(self, faces: Sequence[Expr], region: Region) -> Recipe:
        return Constant(region.max(faces[0], -faces[0]))

    def roll(self, rng: Random) -> int:
        return abs(self.die.roll(rng))

    def bounds(self, region: Region) -> Bounds:
        return S.Zero, _reach(self.die, region)

    def _table(self) -> Counts:
        return tally((abs(v), ways) for v, ways in self.die.table().items())

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        if region.le(low, 0):
            return self.die.chance(-high, high, region)
        return self.die.chance(low, high, region) + self.die.chance(-high, -low, region)


@record
class Clamp(Dependent):
    """A die whose outcomes below ``low`` or above ``high`` count as that limit."""

    die: Recipe
    low: Expr
    high: Expr

    def __repr__(self) -> str:
        return f"{self.die.operand()}.clamp({clamp_arguments(self.low, self.high)})"

    def conditions(self, region: Region) -> Iterable[Condition]:
        return clamp_conditions(self.low, self.high)

    @property
    def inputs(self) -> Sequence[Recipe]:
        return [self.die]

    def then(self, faces: Sequence[Expr], region: Region) -> Recipe:
        return Constant(region.clamp(faces[0], self.low, self.high))

    def roll(self, rng: Random) -> int:
        return int(min(max(self.die.roll(rng), self.low), self.high))

    def bounds(self, region: Region) -> Bounds:
        low, high = (region.clamp(end, self.low, self.high) for end in self.die.bounds(region))
        return low, high

    @property
    def bounds_attained(self) -> bool:
        return self.die.bounds_attained

    def _table(self) -> Counts:
        low, high = map(int, self.bounds(Region()))
        if self.die.finite:
            return tally((min(max(v, low), high), ways) for v, ways in self.die.table().items())
        if low == high:
            return {low: 1}
        ends = {low: (-INFINITY, Integer(low)), high: (Integer(high), INFINITY)}
        lumps = {v: self.die.rolled_chance(*pair) for v, pair in ends.items()}
        return counts_of({**self.die.window(low + 1, high - 1), **lumps})

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        if region.lt(high, self.low) or region.lt(self.high, low):
            return S.Zero
        low = -INFINITY if region.le(low, self.low) else low
        return self.die.chance(low, INFINITY if region.le(self.high, high) else high, region)

    def over(self, answer: Callable[[Recipe, Region], Expr], region: Region) -> Expr:
        def term(face: Expr, inner: Region) -> Expr:
            return answer(Constant(face), inner)

        with suppress(*UNANSWERED):  # its own point chances have the two tails summed already
            return self.weighted_sum(term, *self.bounds(region), region)
        return super().over(answer, region)


def clamp_arguments(low: Expr, high: Expr) -> str:
    ends = {"at_least": low, "at_most": high}
    return ", ".join(f"{name}={written(end)}" for name, end in ends.items() if not is_infinite(end))


def clamp_conditions(low: Expr, high: Expr) -> Iterator[Condition]:
    ends = [end for end in (low, high) if not is_infinite(end)]
    for end in ends:
        yield from whole_from(end)
    if len(ends) == 2:
        yield from whole_from(high - low, 0)


def clamp_limits(low: object, high: object) -> Bounds:
    first = -INFINITY if low is None or low is S.NegativeInfinity else whole(low, "at_least")
    last = INFINITY if high is None or high is INFINITY else whole(high, "at_most")
    if first.is_Integer and last.is_Integer and first > last:
        raise DiceError(f"Nothing is both at least {brief(first)} and at most {brief(last)}.")
    return first, last


@builds(Clamp)
def clamp(die: Recipe, low: object, high: object) -> Recipe:
    first, last = clamp_limits(low, high)
    return die if is_infinite(first) and is_infinite(last) else Clamp(die, first, last)
