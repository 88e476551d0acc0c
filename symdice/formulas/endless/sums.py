"""An endless sum as finite ones: its first terms, and then one geometric series for each remainder.

The sum of f(v) over v >= a is that of f(r) + f(r + m) + f(r + 2m) + ... over a <= r < a + m. If m
is a period of the quotients in f, each of those is made of geometric series.
"""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Add, Dummy, Eq, Expr, Max, Mul, Piecewise, Pow, S, expand

from symdice.algebra.summands import geometric_tail
from symdice.base.errors import NoClosedForm
from symdice.formulas.endless.geometric_terms import geometric_terms
from symdice.formulas.endless.tails import Tail, binding, put
from symdice.formulas.engine.indices import NestedSum, Range
from symdice.formulas.engine.region import Region

_MOST_NESTED = 3


def latest(starts: Sequence[Expr], region: Region) -> Expr:
    """Return the greatest of some integers as one expression, without cases."""
    kept: list[Expr] = []
    for start in starts:
        if not any(region.surely(start, other) for other in kept):
            kept = [other for other in kept if not region.surely(other, start)] + [start]
    return Max(*kept, evaluate=False)


def _finite(term: Expr, index: Expr, first: Expr, last: Expr) -> Expr:
    if term == 0:
        return term
    if (size := expand(last - first + 1)) in (0, 1, 2):
        return Add(*(put(term, index, first + i) for i in range(size)))
    return NestedSum(term, (index, first, last))


def endless_sum(
    term: Expr, index: Dummy, low: Expr, region: Region, depth: int = 0, is_formal: bool = False
) -> Expr:
    """Return the sum of a term from ``low`` on, or raise ``NoClosedForm``.

    A sum that ``is_formal`` need not converge, and means something only in a difference.

    >>> from sympy import Mod, floor
    >>> from sympy.abc import s
    >>> v, region = Dummy("v"), Region().within(s, S.One, S.Infinity)
    >>> endless_sum(Mod(v, s) / 2 ** floor(v / s), v, S.Zero, region)
    Sum(2*_r, (_r, 0, s - 1))
    """
    if depth > _MOST_NESTED:
        raise NoClosedForm

    def as_a_difference(part: Expr, own: Dummy, first: Expr, last: Expr, inner: Region) -> Expr:
        if any(power.exp.has(own) and power.exp.has(index) for power in part.atoms(Pow)):
            raise NoClosedForm  # as in p**j * q**(v - j), whose ratio p/q may be 1
        a, b = (endless_sum(part, own, end, inner, depth + 1, True) for end in (first, last + 1))
        return a - b

    tail = Tail(index, None if is_formal else as_a_difference)
    later = tail.of(term, region)
    start = latest([low, *tail.starts], region)
    head = _finite(term, index, low, start - 1)
    if not tail.periods:
        return head + _series(put(later, index, start + index), index, region, is_formal)
    period, rest, laps = tail.periods[0], Dummy("r"), Dummy("q")
    if not region.surely(1, period):
        raise NoClosedForm
    last, term = start + period - 1, put(later, index, period * laps + rest)
    with binding(rest):
        alike = endless_sum(
            term, laps, S.Zero, region.within(rest, start, last), depth + 1, is_formal
        )
    return head + _finite(alike, rest, start, last)


def _series(term: Expr, index: Dummy, region: Region, is_formal: bool) -> Expr:
    """Add up polynomials times geometric terms, from 0 on.

    In a sum that converges, the terms whose ratio is 1 cancel each other, so they are left out.
    """
    parts: dict[tuple[Range, ...], list[Expr]] = {}
    for (ratio, degree, ranges), coefficient in geometric_terms(term, index, region).items():
        may_be_one = _may_be_one(ratio, ranges, region)
        if is_formal and (may_be_one or ratio == 1):
            raise NoClosedForm
        if ratio == 1 and not region.may_diverge:
            continue
        if not region.converges(ratio):
            raise NoClosedForm("It is an endless sum, which may have no finite value.")
        series = geometric_tail([*[S.Zero] * degree, S.One], ratio, S.Zero)
        if may_be_one:
            series = Piecewise((0, Eq(ratio, 1, evaluate=False)), (series, True), evaluate=False)
        parts.setdefault(ranges, []).append(coefficient * series)
    return Add(*(NestedSum(Add(*own), *over) if over else Add(*own) for over, own in parts.items()))


def _may_be_one(ratio: Expr, ranges: Sequence[Range], region: Region) -> bool:
    """Tell whether a ratio may have lost all its chances, as p**i * x has where i is 0."""
    for limits in ranges:
        region = region.within(*limits)
    powers = (factor.as_base_exp() for factor in Mul.make_args(ratio))
    return not ratio.is_number and all(
        base == -1
        or (base.is_Symbol and not region.surely(2, base))
        or not region.is_nonzero(times)
        for base, times in powers
    )
