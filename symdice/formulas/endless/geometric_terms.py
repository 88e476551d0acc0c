"""A term as polynomials times geometric sequences, whose endless sums are known.

A symbolic power of several such terms is multiplied out by the binomial theorem. That brings in a
finite sum, which then stands outside the endless one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple, TypeAlias

from sympy import Add, And, Basic, Dummy, Expr, Piecewise, S, Sum, binomial, expand

from symdice.algebra.inequalities import Inequality, nonnegative
from symdice.algebra.summands import line
from symdice.algebra.unevaluated import outermost
from symdice.base.errors import NoClosedForm
from symdice.base.exact import power
from symdice.formulas.endless.tails import put
from symdice.formulas.engine.indices import NestedSum, Range
from symdice.formulas.engine.polynomials import choose
from symdice.formulas.engine.region import Region


class Shape(NamedTuple):
    """The sequence j**degree * ratio**j. It lies inside sums over ``ranges``, innermost first."""

    ratio: Expr = S.One
    degree: int = 0
    ranges: tuple[Range, ...] = ()


Terms: TypeAlias = dict[Shape, Expr]
"""The coefficient of each shape, which lies inside that shape's sums too."""


def _collected(terms: Iterable[tuple[Shape, Expr]]) -> Terms:
    alike: dict[Shape, list[Expr]] = {}
    for shape, coefficient in terms:
        alike.setdefault(shape, []).append(coefficient)
    return {shape: total for shape, parts in alike.items() if (total := Add(*parts)) != 0}


def _product(left: Terms, right: Terms) -> Terms:
    return _collected(
        (Shape(a.ratio * b.ratio, a.degree + b.degree, a.ranges + b.ranges), c * d)
        for a, c in left.items()
        for b, d in right.items()
    )


def _summed(terms: Terms, limits: Range) -> Terms:
    def each() -> Iterator[tuple[Shape, Expr]]:
        for shape, coefficient in terms.items():
            if shape.ranges or shape.ratio.has(limits[0]):
                yield shape._replace(ranges=(*shape.ranges, limits)), coefficient
            else:
                yield shape, NestedSum(coefficient, limits)

    return _collected(each())


def _power(base: Terms, exponent: Expr) -> Terms:
    if any(shape.degree or shape.ranges for shape in base):
        raise NoClosedForm
    (shape, coefficient), *others = base.items() or [(Shape(), S.Zero)]
    times = Dummy("i") if others else S.Zero
    first = {Shape(power(shape.ratio, exponent - times)): power(coefficient, exponent - times)}
    if not others:
        return first
    rest = _product({Shape(): binomial(exponent, times)}, _power(dict(others), times))
    return _summed(_product(first, rest), (times, S.Zero, exponent))


def _rows(condition: Basic) -> list[Inequality]:
    """Return the inequalities among the parts of a condition."""
    parts = (part for part in And.make_args(condition) if hasattr(part, "gts"))
    return [nonnegative(p.gts - p.lts - (0 if "=" in p.rel_op else 1)) for p in parts]


def _of_cases(term: Piecewise, index: Dummy, region: Region) -> Terms:
    branches = []
    for value, condition in term.args:
        if condition.has(index):
            raise NoClosedForm
        branches.append((geometric_terms(value, index, region.given(*_rows(condition))), condition))
        if condition.is_Relational:
            region = region.given(*_rows(condition.negated))
    return {
        shape: Piecewise(
            *((own.get(shape, S.Zero), when) for own, when in branches), evaluate=False
        )
        for terms, _ in branches
        for shape in terms
    }


def geometric_terms(term: Expr, index: Dummy, region: Region) -> Terms:
    """Take a term apart, for an index from 0 up. Raise ``NoClosedForm`` if it has other parts.

    >>> j = Dummy("j")
    >>> geometric_terms((j + 3) / 2 ** (j + 1), j, Region()) == {
    ...     Shape(S.Half, 1): S.Half, Shape(S.Half, 0): S(3) / 2
    ... }
    True
    """
    if not term.has(index):
        return _collected([(Shape(), term)])
    if term == index:
        return {Shape(degree=1): S.One}
    region.spend()
    parts = (geometric_terms(part, index, region) for part in term.args)
    if term.is_Add:
        return _collected(pair for part in parts for pair in part.items())
    if term.is_Mul:
        return reduce(_product, parts)
    if isinstance(term, Piecewise):
        return _of_cases(term, index, region)
    if isinstance(term, Sum):
        inside, old, first, last = outermost(term)
        if not (first.has(index) or last.has(index)):
            own = Dummy(old.name)  # it may come to lie inside a copy of itself
            inner = region.within(own, first, last)
            return _summed(geometric_terms(put(inside, old, own), index, inner), (own, first, last))
    elif isinstance(term, binomial) and term.args[1].is_Integer:
        if not isinstance(polynomial := choose(*term.args), binomial):
            return geometric_terms(polynomial, index, region)
    elif term.is_Pow and not term.base.has(index):
        if (exponent := line(term.exp, index)) is not None:
            first, ratio = (power(term.base, expand(part)) for part in exponent)
            return {Shape(ratio): first}
    elif term.is_Pow and term.exp.is_Integer and term.exp > 0:
        return reduce(
            _product, (geometric_terms(term.base, index, region) for _ in range(term.exp))
        )
    elif term.is_Pow and not term.exp.has(index):
        base = geometric_terms(term.base, index, region)
        if len(base) == 1 or region.surely(0, term.exp):
            return _power(base, term.exp)
    raise NoClosedForm
