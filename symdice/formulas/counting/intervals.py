"""Interval arithmetic: limits on an integer expression, from limits on its variables.

The limits may be loose, and hold ``Min`` and ``Max`` instead of cases. They tell an explicit
formula over which faces to sum.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial, reduce
from typing import TypeAlias

from sympy import Add, Expr, Max, Min, Mod, S, expand, floor

from symdice.formulas.counting.classes import greatest, smallest
from symdice.formulas.engine.region import INFINITY, Region, is_infinite

Interval: TypeAlias = tuple[Expr, Expr]

_EVERYTHING = (-INFINITY, INFINITY)


def hull(intervals: Iterable[Interval], region: Region) -> Interval:
    """Return the least interval that holds some others."""
    lows, highs = zip(*intervals, strict=True)
    return smallest(lows, region), greatest(highs, region)


def enclosure(value: Expr, limits: Mapping[Expr, Interval], region: Region) -> Interval:
    """Return limits on a value, while each variable is within its own.

    >>> from sympy.abc import s, v
    >>> enclosure(v**2 - v % 3, {v: (S.One, s)}, Region().within(s, S.One, INFINITY))
    (-1, s**2)
    """
    inner = partial(enclosure, limits=limits, region=region)
    if value in limits:
        return limits[value]
    if not value.has(*limits):
        return value, value
    if value.is_Add:
        lows, highs = zip(*map(inner, value.args), strict=True)
        return _total(lows, -INFINITY), _total(highs, INFINITY)
    if value.is_Mul:
        return reduce(partial(_product, region), map(inner, value.args))
    if value.is_Pow and value.exp.is_Integer and value.exp > 0:
        low, high = reduce(partial(_product, region), [inner(value.base)] * value.exp)
        return greatest([low, S.Zero], region) if value.exp.is_even else low, high
    if isinstance(value, Min | Max):
        return hull(map(inner, value.args), region)
    if isinstance(value, Mod):  # it lies between 0 and the divisor
        low, high = inner(value.args[1])
        return hull([(S.Zero, S.Zero), (_total([low, 1], low), _total([high, -1], high))], region)
    if isinstance(value, floor):
        top, bottom = value.args[0].as_numer_denom()
        return _quotient(inner(top), bottom, region)
    return _EVERYTHING


def _total(ends: Iterable[Expr], endless: Expr) -> Expr:
    ends = list(ends)
    return endless if any(map(is_infinite, ends)) else expand(Add(*ends))


def _product(region: Region, a: Interval, b: Interval) -> Interval:
    if not any(map(is_infinite, (*a, *b))):
        return hull([(expand(x * y),) * 2 for x in a for y in b], region)
    for (low, high), (least, most) in ((a, b), (b, a)):
        if low.is_Rational and low == high:
            ends = (low * least, low * most) if low != 0 else (low, low)
            return ends if low > 0 else ends[::-1]
    is_natural = region.surely(0, a[0]) and region.surely(0, b[0])
    return (expand(a[0] * b[0]), INFINITY) if is_natural else _EVERYTHING


def _quotient(top: Interval, bottom: Expr, region: Region) -> Interval:
    low, high = top
    if bottom.is_Integer and bottom > 0:
        return floor(low / bottom), floor(high / bottom)
    opposite = [] if region.surely(1, bottom) else [(-high, -low)]
    return hull([(S.Zero, S.Zero), top, *opposite], region)  # no divisor makes it larger
