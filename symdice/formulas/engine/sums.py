"""Sums of a formula by cases over a range: closed where possible, else an explicit ``Sum``."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial

from sympy import Add, Dummy, Expr, Max, Min, Piecewise, S, Sum, expand, factor_terms

from symdice.algebra.inequalities import Inequality
from symdice.base.errors import NoClosedForm
from symdice.base.limits import require
from symdice.formulas.endless.sums import endless_sum
from symdice.formulas.engine.explicit import in_place
from symdice.formulas.engine.indices import NestedSum, renamed, summed
from symdice.formulas.engine.piecewise import by_cases
from symdice.formulas.engine.power_sums import closed_sum
from symdice.formulas.engine.region import (
    INFINITY,
    Outside,
    Region,
    Split,
    Stride,
    is_infinite,
    moved,
)

Term = Callable[[Expr, Region], Expr]

_ALWAYS_WRITTEN_OUT = 3
_MOST_WRITTEN_OUT = 1000
_MOST_PEELED = 3


@cache
def _dummy(role: str, level: int) -> Dummy:
    """One dummy for each level, so that equal sums are equal expressions."""
    return Dummy(f"{role}{level}")


def _inside(region: Region, reshapable: bool) -> tuple[Dummy, Region]:
    index, inner = _dummy("index", region.depth), region.given()
    if region.is_explicit:  # such a sum keeps its index, which no other may then have
        index = Dummy(index.name)
    inner.depth += 1
    inner.indices += (index,) * reshapable
    return index, inner


def sigma(term: Expr, index: Expr, low: Expr, high: Expr) -> Expr:
    """Return an unevaluated ``Sum``, with constant factors in front."""
    if term == 0:
        return term
    constant, rest = (factor_terms(term) if term.is_Add else term).as_independent(
        index, as_Add=False
    )
    used = {v for part in (rest, low, high) for s in part.atoms(Sum) for v in s.variables}
    bound = next(v for i in range(len(used) + 1) if (v := _dummy("bound", i)) not in used)
    return constant * summed(renamed(rest, index, bound), (bound, low, high))


def _tightest(bounds: Sequence[Expr], region: Region, upper: bool) -> Expr:
    kept: list[Expr] = []
    for bound in bounds:
        sign = 1 if upper else -1
        if not any(region.surely(sign * other, sign * bound) for other in kept):
            kept = [other for other in kept if not region.surely(sign * bound, sign * other)]
            kept.append(bound)
    return (Min if upper else Max)(*kept, evaluate=False)


def explicit_sum(term: Term, lows: Sequence[Expr], highs: Sequence[Expr], region: Region) -> Expr:
    """Write a ``Sum`` from the largest of ``lows`` to the least of ``highs``.

    The caller makes sure that the range is not reversed, where SymPy would negate it.
    """
    low, high = _tightest(lows, region, upper=False), _tightest(highs, region, upper=True)
    if is_infinite(low) or is_infinite(high):
        raise NoClosedForm
    if (size := expand(high - low + 1)).is_Integer and size <= _ALWAYS_WRITTEN_OUT:
        return written_out(term, low, int(size), region)
    index, inner = _inside(region, reshapable=False)
    for bound in lows:
        inner = inner.within(index, bound, INFINITY)
    for bound in highs:
        inner = inner.within(index, -INFINITY, bound)
    if not inner:
        return S.Zero
    inner.indices = ()  # a Sum cannot be closed, so reshaping outer ones would gain nothing
    if region.is_explicit:
        return _as_written(term, index, low, high, inner)
    value = by_cases(lambda part: term(index, part), inner, only=index)
    if region.poles(value, index) - inner.poles(value) and not all(
        region.le(a, b) for a in lows for b in highs
    ):
        return S.Zero
    return sigma(value, index, low, high)


def _as_written(term: Term, index: Dummy, low: Expr, high: Expr, inner: Region) -> Expr:
    """Keep all of a term inside its sum, where it has no pole even if the sum is empty."""
    try:
        value = in_place(lambda part: term(index, part), inner)
    except Outside:
        return S.Zero
    if not value.has(Piecewise, Sum) and value.is_polynomial(index) and not Region().poles(value):
        return closed_sum(value, index, low, high, inner)
    return NestedSum(value, (index, low, high))


def written_out(term: Term, low: Expr, size: int, region: Region) -> Expr:
    """Add ``size`` terms one by one."""
    region.spend(max(size, 0) // 4)
    return Add(*(in_place(partial(term, low + i), region) for i in range(size)))


def sum_over(term: Term, low: Expr, high: Expr, region: Region) -> Expr:
    """Return the sum of ``term(k, region)`` over low <= k <= high; 0 if there are no such k.

    >>> from sympy.abc import s
    >>> from symdice.algebra.inequalities import nonnegative
    >>> def total(region):
    ...     return sum_over(lambda k, inner: inner.min(k, 3), S.One, s, region)
    >>> by_cases(total, Region([nonnegative(s - 3)]))
    3*(s - 1)
    """
    if low is S.NegativeInfinity:
        cut = S.Zero if high is INFINITY else high
        upper = sum_over(term, cut + 1, high, region)
        return upper + sum_over(lambda k, r: term(-k, r), -cut, INFINITY, region)
    return _sum(term, low, high, region, ())


def _sum(
    term: Term,
    low: Expr,
    high: Expr,
    region: Region,
    known: tuple[Inequality, ...],
    blocks: bool = True,
    peeled: int = 0,
) -> Expr:
    """Sum over a range on which the index is ``known`` to satisfy some more inequalities."""
    region.spend(5)
    size = INFINITY if high is INFINITY else expand(high - low + 1)
    if size.is_Integer and size <= _ALWAYS_WRITTEN_OUT:
        return written_out(term, low, int(size), region)
    # A closed form is 0 on a range of length 0 by itself, so only shorter ones are a case.
    if not region.surely(0, size) and not region.le(1, size):
        return S.Zero
    if region.is_explicit:
        if high is not INFINITY:
            return explicit_sum(term, [low], [high], region)
        with suppress(NoClosedForm):
            index, inner = _inside(region, reshapable=False)
            value = in_place(partial(term, index), inner.within(index, low, high))
            return endless_sum(value, index, low, region)
        region = region.splitting()  # the sums inside it may close, where its cases are apart
    index, inner = _inside(region, reshapable=True)
    inner = inner.within(index, low, high).given(*known)
    if not inner:
        return S.Zero
    try:
        try:
            value = term(index, inner)
        except Split as split:
            if not split.inequality.mentions(index):
                raise
            parts = halves(split.inequality, index, low, high, region)
            if parts is not None:
                return Add(
                    *(_sum(term, a, b, region, (*known, side), blocks) for a, b, side in parts)
                )
            if high is not INFINITY or peeled == _MOST_PEELED:
                raise NoClosedForm from None
            return term(low, region) + _sum(term, low + 1, high, region, known, blocks, peeled + 1)
        except Stride as stride:
            if stride.index != index:
                raise
            few = size.is_Integer and not stride.period.is_Integer
            if not blocks or stride.period.has(index) or (few and size <= _MOST_WRITTEN_OUT):
                raise NoClosedForm from None
            shift = S.Zero if stride.period.is_Integer and high is not INFINITY else stride.shift
            ends = low + shift, moved(high, shift)
            return _by_residues(lambda k, r: term(k - shift, r), *ends, stride.period, region)
        except Outside:
            if region.le(1, size):
                raise
            return S.Zero
        if region.poles(value, index) - inner.poles(value) and not region.le(1, size):
            return S.Zero
        total = closed_sum(value, index, low, high, region)
        # n*t**(n - 1) sums n terms, but has no value for none if t may be 0.
        may_fail = region.poles(total) - inner.poles(total)
        return S.Zero if may_fail and not region.le(1, size) else total
    except NoClosedForm:
        if size.is_Integer and size <= _MOST_WRITTEN_OUT:
            return written_out(term, low, int(size), region)
    return explicit_sum(term, [low], [high], region)


def halves(
    inequality: Inequality, index: Expr, low: Expr, high: Expr, region: Region
) -> list[tuple[Expr, Expr, Inequality]] | None:
    """Cut a range where an inequality that is linear in the index changes."""
    slope = dict(inequality.terms).get(index, 0)
    if slope > 0:
        inequality = inequality.negated()
    rest = inequality.expr + abs(slope) * index
    if rest.has(index):
        return None
    cut = region.clamp(region.floor(rest, S(abs(slope))), low - 1, high)
    return [(low, cut, inequality), (cut + 1, high, inequality.negated())]


def _by_residues(term: Term, low: Expr, high: Expr, period: Expr, region: Region) -> Expr:
    """Sum over k = period*q + r, in which a quotient or remainder by the period is plain."""
    if period.is_Integer and period <= (2 if high is INFINITY else 12):

        def residue_class(r: int) -> Expr:
            first, last = region.ceiling(low - r, period), region.floor(high - r, period)
            return _sum(lambda q, part: term(period * q + r, part), first, last, region, ())

        return Add(*map(residue_class, range(period)))

    def block(q: Expr, first: Expr, last: Expr, outer: Region) -> Expr:
        def inner(r: Expr, part: Region) -> Expr:
            return term(expand(period * q) + r, part)

        return _sum(inner, first, last, outer, (), blocks=False)

    start, first = region.divmod(low, period)
    if high is INFINITY:
        end, total = INFINITY, S.Zero
        if first != 0:
            start, total = start + 1, block(start, first, period - 1, region)
    else:
        end, last = region.divmod(high + 1, period)
        total = block(end, S.Zero, last - 1, region) - block(start, S.Zero, first - 1, region)
    whole = _sum(lambda q, part: block(q, S.Zero, period - 1, part), start, end - 1, region, ())
    return total + whole


def power_of(exponent: int) -> Term:
    return lambda value, _: value**exponent


def geometric(ratio: Expr, terms: Expr, region: Region) -> Expr:
    """Return 1 + ratio + ... with that many terms, right at ratio 0 and 1 too."""
    if ratio.is_Rational and ratio != 1 and terms.is_Integer and terms >= 0:
        bits = terms.p * ratio.q.bit_length()  # SymPy reduces a fraction in quadratic time
        require("work", bits**2 // 50, "That power", "A symbol in its place gives a formula.")
        return (1 - region.power(ratio, terms)) / (1 - ratio)
    return sum_over(lambda i, part: part.power(ratio, i), S.Zero, terms - 1, region)
