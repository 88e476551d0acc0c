"""Several floors as one.

A polynomial in floors and remainders of one symbol is a plain polynomial on each residue class. If
those differ only by constants that lie within less than 1, it is a single floor, such as
floor(s**2/4). Otherwise it is a polynomial in one remainder or quotient, which may be shorter.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from math import lcm

from sympy import (
    Add,
    Basic,
    Dummy,
    Expr,
    Mod,
    Mul,
    Poly,
    S,
    ceiling,
    collect,
    expand,
    factor,
    floor,
    gcd,
)

from symdice.algebra.unevaluated import raw
from symdice.formulas.engine.like_terms import length
from symdice.formulas.presenting.finite_sum import Sum
from symdice.formulas.presenting.walking import Known, times

_LONGEST_PERIOD = 12
_LONGEST = 600  # to read; multiplying out more takes long


def _period(rounded: Expr, symbol: Expr) -> int | None:
    """Return after how many steps the rounding repeats, if its argument is linear."""
    if isinstance(rounded, Mod) and not rounded.args[1].is_Number:
        return None
    inner = rounded.args[0] / rounded.args[1] if isinstance(rounded, Mod) else rounded.args[0]
    start, step = expand(inner).as_coeff_Add()
    slope = step / symbol
    return int(slope.q) if slope.is_Rational and start.is_Rational else None


def _on_class(rounded: Expr, symbol: Expr, residue: int) -> Expr:
    """Return a floor or a remainder as a polynomial, for one residue of its symbol."""
    there = rounded.func(*(part.subs(symbol, residue) for part in rounded.args))
    if isinstance(rounded, Mod):
        return there
    return there + rounded.args[0] - rounded.args[0].subs(symbol, residue)


def _one_floor(classes: list[Expr], symbol: Expr) -> Expr | None:
    """Return a multiple of one floor that equals each polynomial on its residue class."""
    offsets = [polynomial.as_coeff_Add()[0] for polynomial in classes]
    shared = {polynomial - offset for polynomial, offset in zip(classes, offsets, strict=True)}
    if len(shared) > 1 or (main := shared.pop()).free_symbols != {symbol}:
        return None
    # What divides one more value than its degree, on each class, divides them all.
    polynomial, period = Poly(main, symbol), len(classes)
    points = range(period * (polynomial.degree() + 1))
    unit = reduce(gcd, (polynomial(point) + offsets[point % period] for point in points))
    unit *= 1 if polynomial.LC() > 0 else -1
    least, most = min(o / unit for o in offsets), max(o / unit for o in offsets)
    if most - least >= 1:
        return None
    shift = S.Zero if most <= 0 < least + 1 else most
    return unit * floor(factor(main / unit + shift), evaluate=False)


def _through(values: list[Expr], place: Expr) -> Expr:
    """Return the polynomial that has these values at 0, 1, 2, ..., by Newton's differences."""
    total, weight = S.Zero, S.One
    for step in range(len(values)):
        total += values[0] * weight
        values = [later - earlier for earlier, later in pairwise(values)]
        weight *= (place - step) / (step + 1)
    return expand(total)


def _in_one_rounding(classes: list[Expr], symbol: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Yield a number and a polynomial in the quotient alone, and the same for the remainder."""
    period, unknown = len(classes), Dummy()
    in_quotient = [expand(c.subs(symbol, period * unknown + r)) for r, c in enumerate(classes)]
    forms = [(_through(in_quotient, symbol - period * unknown), floor(symbol / period))]
    if period <= 3:  # with more classes its degree is too high to be short
        forms.append((_through(classes, unknown), Mod(symbol, period)))
    for polynomial, meaning in forms:
        unit, whole = polynomial.primitive()
        parts = collect(whole, unknown, evaluate=False).items()
        terms = (c if p == 1 else times(factor(c), p.subs(unknown, meaning)) for p, c in parts)
        yield unit, Add(*terms)


def combined_floors(part: Expr, known: Known) -> Expr | None:
    """Return a shorter form of a fraction whose numerator has floors of one symbol."""
    if not (roundings := part.atoms(floor, ceiling, Mod)):
        return part
    is_lone = part.is_Mul and len(roundings) == 1 and not any(f.is_Add for f in part.args)
    if is_lone or not (part.is_Add or part.is_Mul) or part.has(Sum):
        return None
    symbols = {symbol for rounded in roundings for symbol in rounded.free_symbols}
    if len(symbols) != 1 or not symbols <= known.integers or length(part) > _LONGEST:
        return None
    symbol, names = symbols.pop(), {rounded: Dummy() for rounded in roundings}
    periods = [_period(rounded, symbol) for rounded in roundings]
    if None in periods or (period := lcm(*filter(None, periods))) > _LONGEST_PERIOD:
        return None
    named = part.xreplace(names)
    if not named.is_rational_function():
        return None
    top, bottom = named.as_numer_denom()
    if bottom.has(*names.values()):
        return None
    classes = [
        expand(top.xreplace({name: _on_class(r, symbol, residue) for r, name in names.items()}))
        for residue in range(period)
    ]
    forms = [part]
    if len(set(classes)) == 1:
        forms.append(factor(classes[0] / bottom))
    else:
        divisor = reduce(gcd, [*classes, bottom])
        classes = [expand(factor(polynomial / divisor)) for polynomial in classes]
        bottom = factor(bottom / divisor)
        if (single := _one_floor(classes, symbol)) is not None:
            forms.append(times(single, 1 / bottom))
        elif period == 2 or len(roundings) > 1:
            forms += [times(*form, 1 / bottom) for form in _in_one_rounding(classes, symbol)]
    best = min(forms, key=length)
    return None if best is part else best


def with_plain_quotients(expr: Basic) -> Basic:
    """Write floor(t/5 - n/5) as floor((t - n)/5), and floor(-t/5) as -ceiling(t/5)."""
    if not expr.has(floor, ceiling):
        return expr
    parts = [with_plain_quotients(part) for part in expr.args]
    if isinstance(expr, floor | ceiling):
        top, bottom = parts[0].as_numer_denom() if parts[0].is_Add else (parts[0], S.One)
        if parts[0].is_Add and not bottom.is_Integer:
            top, bottom = parts[0].together().as_numer_denom()
        number, rest = top.as_coeff_Mul()
        terms = [number * term for term in Add.make_args(rest) if not term.is_number]
        if isinstance(expr, floor) and all(term.as_coeff_Mul()[0] < 0 for term in terms):
            return -ceiling(times(-top, 1 / bottom), evaluate=False)
        return expr.func(times(top, 1 / bottom), evaluate=False)
    if parts == list(expr.args):
        return expr
    if isinstance(expr, Add | Mul):
        return Add(*parts) if expr.is_Add else times(*parts)
    if expr.is_Relational and parts[0].could_extract_minus_sign():
        return raw(type(expr.reversed), -parts[0], -parts[1])
    return raw(type(expr), *parts)
