"""The chance of a range of outcomes, or a mean, from whichever description of a die is at hand."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from sympy import Add, Dummy, Expr, S, expand

from symdice.formulas.dice.coefficients import coefficient
from symdice.formulas.engine.region import INFINITY, Region, is_infinite
from symdice.formulas.engine.sums import Term, sum_over
from symdice.kernels.series.series import Series


def by_cdf(at_most: Term, low: Expr, high: Expr, region: Region) -> Expr:
    """Return P(low <= X <= high) from the chance of at most a value."""
    upper = S.One if high is INFINITY else at_most(high, region)
    return upper if is_infinite(low) else upper - at_most(low - 1, region)


def by_pmf(pmf: Term, low: Expr, high: Expr, bounds: tuple[Expr, Expr], region: Region) -> Expr:
    """Return P(low <= X <= high) by adding point chances, or those outside if they are fewer."""
    if low == high:
        return pmf(low, region)
    least, most = bounds
    from_bottom, to_top = region.le(low, least), region.le(most, high)
    if from_bottom and to_top:
        return S.One
    low, high = least if from_bottom else low, most if to_top else high
    if region.lt(high, low):
        return S.Zero

    def terms(first: Expr, last: Expr) -> float:
        if is_infinite(first) or is_infinite(last):
            return float("inf")
        size = expand(last - first)
        return int(size) if size.is_Integer else 1e300

    outside = [(least, low - 1)] * (not from_bottom) + [(high + 1, most)] * (not to_top)
    if sum(terms(*ends) for ends in outside) < terms(low, high):
        return 1 - Add(*(sum_over(pmf, *ends, region) for ends in outside))
    return sum_over(pmf, low, high, region)


def rank(value: Expr, ordered: Sequence[int], region: Region) -> int:
    """Return how many of some ascending integers are at most ``value``."""
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if region.le(ordered[middle], value) else (low, middle)
    return low


def by_lookup(chances: Mapping[int, Expr], low: Expr, high: Expr, region: Region) -> Expr:
    """Return P(low <= X <= high) from a table, one case for each place that an end can fall."""
    outcomes = list(chances)
    first, last = rank(low - 1, outcomes, region), rank(high, outcomes, region)
    if last - first == len(outcomes):
        return S.One
    return Add(*(chances[outcome] for outcome in outcomes[first:last]))


def expected_value(chances: Mapping[int, Expr], function: Term, region: Region) -> Expr:
    """Return the mean of a function of X from a table."""
    return Add(*(p * function(S(v), region) for v, p in chances.items()))


def _term(series: Series, t: Expr, summed: bool, region: Region) -> Expr:
    """Return term t, or the sum of the terms up to t, of a series that is bounded below."""
    if not series or series.low is None or region.lt(t, series.low):
        return S.Zero
    x, first = Dummy("x"), series.low
    function = series.shifted(-first).as_expr(x)
    start, formula = coefficient(function / (1 - x) if summed else function, x, t - first)
    if region.le(first + start, t):
        return formula
    t = S(first + rank(t, range(first + 1, first + start), region))
    return series.at_most(int(t)) if summed else series.coefficient(int(t))


def by_series(series: Series, low: Expr, high: Expr, region: Region) -> Expr:
    """Return P(low <= X <= high) from a rational generating function, one- or two-sided."""
    cut = series.low if series.low is not None else 0 if series.high is None else series.high + 1

    def side(summed: bool) -> Callable[[Expr, Region], Expr]:
        def term(t: Expr, region: Region) -> Expr:
            if t.is_Integer:
                return series.at_most(int(t)) if summed else series.coefficient(int(t))
            left = series.between(None, cut - 1).stretched(-1)
            if region.le(cut, t):
                right = _term(series.between(cut, None), t, summed, region)
                return right + left.total() if summed else right
            if summed:
                return left.total() - _term(left, -t - 1, True, region)
            return _term(left, -t, False, region)

        return term

    return side(False)(low, region) if low == high else by_cdf(side(True), low, high, region)
