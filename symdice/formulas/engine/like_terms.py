"""Collecting like terms, so that a derivation stays short and a value that is 0 shows as 0.

Forms that are only nicer to read belong in ``presenting``. No step here may add a pole.
"""

from __future__ import annotations

from math import lcm

from sympy import (
    Add,
    Expr,
    Integer,
    Mod,
    Mul,
    Piecewise,
    Rational,
    S,
    Sum,
    default_sort_key,
    expand,
    factor_terms,
    floor,
    harmonic,
    preorder_traversal,
    together,
)

from symdice.base.errors import NoClosedForm
from symdice.formulas.engine.polynomials import grouped, multiplied_out
from symdice.formulas.engine.region import Region
from symdice.kernels.rings.factoring import factored

_MOST_TERMS = 20_000
_ALWAYS_COLLECTED = 150  # terms; beyond that, only if it may shorten the expression
_Rates = tuple[tuple[Expr, Rational], ...]


def length(expr: Expr) -> float:
    """Measure how much there is to read."""
    return sum(
        1 + (part.p.bit_length() + part.q.bit_length()) / 10 if part.is_Rational else 1
        for part in preorder_traversal(expr)
    )


def _is_transcendental(generator: Expr) -> bool:
    if generator.is_Pow and generator.exp == -1:
        return not generator.base.is_rational_function()
    return not (generator.is_Symbol or isinstance(generator, floor | Mod))


def _is_small(factor: Expr, region: Region) -> bool:
    return len(Add.make_args(factor)) <= 5 and region.is_about(factor)


def _is_negative(factor: Expr, region: Region) -> bool:
    """Guess the sign of a factor, only to choose between p - 1 and 1 - p."""
    whole = region.symbols
    if factor.free_symbols <= whole:
        return _is_small(factor, region) and region.surely(factor, 0)
    sample = factor.xreplace({s: S(7) if s in whole else S(2) / 5 for s in factor.free_symbols})
    return bool(sample.is_Rational and sample < 0)


def _is_worth_factoring(variables: int, terms: int, degree: int) -> bool:
    """A long polynomial gains little from it."""
    return degree <= 60 if variables == 1 else degree <= 14 and terms <= 80


def _factored(fraction: Expr, region: Region) -> Expr:
    """Factor a rational function, with each factor turned the way that makes it positive."""
    if fraction.is_Atom:
        return fraction
    region.spend(0)
    try:
        number, *factors = factored(fraction, _is_worth_factoring)
    except NoClosedForm:
        return fraction
    parts = []
    for part in Mul.make_args(Mul(*factors)):
        base, exponent = part.as_base_exp()
        if part.is_Rational:
            number *= part
        elif base.is_Add and exponent.is_Integer and _is_negative(base, region):
            number *= (-1) ** abs(exponent)
            parts.append((-base) ** exponent)
        else:
            parts.append(part)
    unsure = [p for p in parts if p.is_Add and not (_is_small(p, region) and region.surely(0, p))]
    if number < 0 and unsure and not any(_is_negative(-p, region) for p in unsure[-1:]):
        parts[parts.index(unsure[-1])], number = -unsure[-1], -number
    return _times(number, Mul(*parts))


def _shortest(fraction: Expr, region: Region) -> Expr:
    """Factor a rational function as a whole or, if that is shorter, by the powers of one symbol."""
    forms = [_factored(fraction, region)]
    if 1 < len(fraction.free_symbols) <= 4 and len(Add.make_args(fraction)) <= 12:
        poly = multiplied_out(fraction)
        for symbol in sorted(fraction.free_symbols, key=default_sort_key):
            powers = grouped(poly, lambda g, symbol=symbol: g == symbol)  # type: ignore[misc]
            forms.append(Add(*(p * _factored(c, region) for p, c in powers.items())))
    return min(forms, key=lambda form: length(form) * (1 if form is forms[0] else 1.15))


def _times(number: Rational, rest: Expr) -> Expr:
    """Multiply without SymPy's spreading of a number over a sum."""
    spread = abs(number) == 1 or number == 0 or not rest.is_Add
    return number * rest if spread else Mul(number, rest, evaluate=False)


def _plain_exponents(expr: Expr, region: Region) -> Expr:
    """Turn s**(n - 1) into s**n/s wherever the base cannot be 0."""

    def has_shift(part: Expr) -> bool:
        return bool(part.is_Pow and part.exp.is_Add and part.exp.args[0].is_Integer)

    def split(part: Expr) -> Expr:
        shift, rest = part.exp.as_coeff_Add()
        apart = abs(shift) <= 50 and region.is_nonzero(part.base)
        return part.base**rest * part.base**shift if apart else part

    if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
        return expr.func(*(_plain_exponents(arg, region) for arg in expr.args))
    return split(expr) if has_shift(expr) else expr


def _rates(kernel: Expr) -> tuple[_Rates, Expr]:
    """Split off the numeric exponentials, as one base for each exponent."""
    rates: dict[Expr, Rational] = {}
    rest = []
    for part in Mul.make_args(kernel):
        base, exponent = part.as_base_exp()
        terms = [term.as_coeff_Mul() for term in Add.make_args(exponent)]
        if (
            part.is_Pow
            and base.is_Rational
            and base > 0
            and all(c.is_Integer and abs(c) <= 50 and unit != 1 for c, unit in terms)
        ):
            for c, unit in terms:
                rates[unit] = rates.get(unit, S.One) * base**c
        else:
            rest.append(part)
    ordered = sorted(rates.items(), key=lambda item: default_sort_key(item[0]))
    return tuple(item for item in ordered if item[1] != 1), Mul(*rest)


def _is_linear(expr: Expr) -> bool:
    return all(term.as_coeff_Mul()[1].is_Atom for term in Add.make_args(expr.as_coeff_Mul()[1]))


def _collected(expr: Expr, region: Region) -> Expr:
    """Collect like powers and sums, over their common denominators."""
    poly = multiplied_out(_plain_exponents(expr, region), most=_MOST_TERMS)
    if len(poly) > min(max(_ALWAYS_COLLECTED, length(expr) / 5), _MOST_TERMS // 4):
        raise NoClosedForm
    like: dict[tuple[_Rates, Expr], Expr] = {}
    for kernel, coefficient in grouped(poly, _is_transcendental).items():
        key = _rates(kernel)
        like[key] = like.get(key, S.Zero) + coefficient
    terms = {key: c for key, raw in like.items() if (c := _shortest(raw, region)) != 0}
    bottoms: dict[Expr, list[int]] = {}
    for rates, _ in terms:
        for unit, base in rates:
            bottoms.setdefault(unit, []).append(base.q)
    over: dict[Expr, list[Expr]] = {}
    for (rates, rest), coefficient in terms.items():
        top, bottom = [], []
        for unit, base in rates:
            common = lcm(*bottoms[unit]) if len(bottoms[unit]) > 1 else 1
            top.append((base * common) ** unit if common > 1 or base.p > 1 else S.One)
            bottom.append(Integer(common if common > 1 or base.p > 1 else base.q) ** -unit)
        for part in Mul.make_args(rest):
            (bottom if part.is_Pow and part.exp.could_extract_minus_sign() else top).append(part)
        kernel = Mul(*top)
        over.setdefault(Mul(*bottom), []).append(
            coefficient * kernel if kernel != 1 else coefficient
        )
    total: list[Expr] = []
    for scale, parts in over.items():
        if scale == 1:
            spread = (expand(p) if len(terms) > 1 and _is_linear(p) else p for p in parts)
            total.extend(spread)
        else:
            shared = factor_terms(together(Add(*parts))) if len(parts) > 1 else parts[0]
            total.append(min(shared * scale, Add(*parts) * scale, key=length))
    return Add(*total)


def collect_terms(expr: Expr, region: Region) -> Expr:
    """Return the collected and factored form, unless the given one is clearly shorter.

    >>> from sympy.abc import n, p
    >>> collect_terms(n * p - n * p**2, Region())
    n*p*(1 - p)
    """
    if expr.is_Atom or (region.is_explicit and expr.has(Piecewise, Sum)):
        return expr
    region.spend(0)
    forms = [expr]
    sums = [h for h in expr.atoms(harmonic) if len(h.args) == 2 and region.surely(1, h.args[0])]
    if sums:  # a power sum that stops one term earlier may take in another term
        earlier = {h: harmonic(h.args[0] - 1, h.args[1]) + h.args[0] ** -h.args[1] for h in sums}
        forms.append(expr.xreplace(earlier))
    plain = _joined_powers(expr)
    try:
        collected = min((_joined_powers(_collected(form, region)) for form in forms), key=length)
    except NoClosedForm:
        return plain
    slack = 1.5 if expr.is_Add else 1.0
    return collected if length(collected) <= slack * length(plain) else plain


def _joined_powers(expr: Expr) -> Expr:
    """Write the powers of one base in each product as one power."""
    if expr.is_Add:
        return Add(*map(_joined_powers, expr.args))
    if not expr.is_Mul:
        return expr
    exponents: dict[Expr, list[Expr]] = {}
    for part in expr.args:
        base, exponent = (part, S.One) if part.is_Rational else part.as_base_exp()
        exponents.setdefault(_joined_powers(base) if exponent == 1 else base, []).append(exponent)
    joined = Mul(*(base ** Add(*parts) for base, parts in exponents.items()))
    return joined if len(exponents) < len(expr.args) else expr
