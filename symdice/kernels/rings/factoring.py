"""Factoring a rational function with FLINT, which is many times as quick at it as SymPy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from flint import fmpz, fmpz_mpoly, fmpz_mpoly_ctx
from sympy import Add, Expr, Integer, Mul, Rational, S, default_sort_key
from sympy.polys.polyutils import _sort_gens

from symdice.base.errors import NoClosedForm

_MOST_PRODUCTS = 200_000  # of terms, in one multiplication
_Fraction = tuple[fmpz_mpoly, fmpz_mpoly]


def _generators(expr: Expr) -> Iterator[Expr]:
    if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
        for part in expr.args:
            yield from _generators(part)
    elif not expr.is_Rational:
        yield expr


@lru_cache(maxsize=256)
def _in_sympys_order(generators: frozenset[Expr]) -> list[Expr]:
    return list(_sort_gens(sorted(generators, key=default_sort_key)))


def _times(a: fmpz_mpoly, b: fmpz_mpoly) -> fmpz_mpoly:
    if len(a) * len(b) > _MOST_PRODUCTS:
        raise NoClosedForm
    return a * b


def _power(base: fmpz_mpoly, exponent: int) -> fmpz_mpoly:
    result = base**0
    for bit in f"{exponent:b}":  # by squaring
        result = _times(result, result)
        result = _times(result, base) if bit == "1" else result
    return result


def _lowest_terms(expr: Expr, generators: list[Expr]) -> _Fraction:
    context = fmpz_mpoly_ctx.get(("g", len(generators)), "lex")
    zero, one = context.constant(0), context.constant(1)

    @cache
    def convert(part: Expr) -> _Fraction:
        if part.is_Rational:
            return context.constant(part.p), context.constant(part.q)
        if part.is_Pow and part.exp.is_Integer:
            top, bottom = (_power(side, abs(part.exp.p)) for side in convert(part.base))
            if part.exp.p < 0 and top.is_zero():
                raise NoClosedForm
            return (top, bottom) if part.exp.p > 0 else (bottom, top)
        if not (part.is_Add or part.is_Mul):
            return context.gen(generators.index(part)), one
        top, bottom = zero if part.is_Add else one, one
        for above, below in map(convert, part.args):
            if part.is_Mul:
                top, bottom = _times(top, above), _times(bottom, below)
            else:
                new = below / (common := bottom.gcd(below))
                top, bottom = _times(top, new) + _times(above, bottom / common), _times(bottom, new)
        return top, bottom

    top, bottom = convert(expr)
    common = top.gcd(bottom)
    return top / common, bottom / common


def factored(expr: Expr, is_worthwhile: Callable[[int, int, int], bool]) -> list[Expr]:
    """Return the factors of a rational function of whatever is no sum, product or whole power.

    Each has the sign that SymPy's ``factor`` would give it. ``is_worthwhile`` gets the numerator's
    numbers of variables and of terms, and its degree; if it says no, only a monomial is split off.

    >>> from sympy.abc import p
    >>> factored(1 / (2 * p) - p / 2, lambda variables, terms, degree: True)
    [-1/2, p - 1, p + 1, 1/p]
    """
    generators = _in_sympys_order(frozenset(_generators(expr)))

    def written(poly: fmpz_mpoly) -> Expr:
        terms = (
            Mul(Integer(int(c)), *(g ** int(e) for g, e in zip(generators, m, strict=True) if e))
            for m, c in poly.terms()
        )
        return Add(*terms)

    def split(poly: fmpz_mpoly, fully: bool) -> tuple[fmpz, list[tuple[fmpz_mpoly, int]]]:
        if fully:
            try:
                return poly.factor()
            except OverflowError:  # python-flint 0.9 cannot sort some factors with large numbers
                pass
        monomial = poly.term_content()
        content = monomial.leading_coefficient()
        return content, [(monomial / content, 1), (poly / monomial, 1)]

    top, bottom = _lowest_terms(expr, generators)
    if top.is_zero():
        return [S.Zero]
    fully = is_worthwhile(sum(map(bool, top.degrees())), len(top), int(top.total_degree()))
    (above, upper), (below, lower) = split(top, fully), split(bottom, True)
    return [
        Rational(int(above), int(below)),
        *(written(factor) ** int(times) for factor, times in upper),
        *(written(factor) ** -int(times) for factor, times in lower),
    ]
