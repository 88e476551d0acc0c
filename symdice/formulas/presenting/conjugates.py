"""Sums of powers such as (1 + sqrt(2))**n + (1 - sqrt(2))**n, which are fractions at every n.

SymPy leaves (1 + sqrt(2))**10 as it is, so after ``subs`` the square roots would not cancel.
"""

from __future__ import annotations

from typing import Any

import sympy
from sympy import Basic, Expr, Mul, S, Sum, expand_mul

from symdice.algebra.unevaluated import raw
from symdice.base.floats import as_fraction

_HIGHEST_POWER = 10_000  # a higher one is more use as it is than as its digits


def _is_power_of_a_surd(part: Basic) -> bool:
    """Tell whether this is a power of a + b*sqrt(c), perhaps over a denominator."""
    if not part.is_Pow or not part.base.is_number:
        return False
    rational, root = expand_mul(part.base).as_coeff_Add()
    return bool(rational) and root != 0 and (root**2).is_Rational


def _multiplied_out(power: Expr) -> Expr:
    if not (power.exp.is_Integer and 0 < power.exp <= _HIGHEST_POWER):
        return power
    value = S.One
    for bit in f"{int(power.exp):b}":  # by squaring
        terms = sympy.Add.make_args(value)
        value = sympy.Add(*(u * v for u in terms for v in terms))
        value = expand_mul(value * power.base) if bit == "1" else value
    return value


class Add(sympy.Add):
    """Multiplies out once it has numbers. Any other rewriting gives SymPy's own sum back."""

    __slots__ = ()

    @property
    def func(self) -> Any:
        return sympy.Add

    def _new_rawargs(self, *args: Expr, **options: Any) -> Expr:
        return sympy.Add(*self.args)._new_rawargs(*args, **options)

    def _eval_subs(self, old: Basic, new: Basic) -> Expr:
        plain = sympy.Add(*self.args)
        found = plain._subs(old, as_fraction(new) if new.is_Float else new)
        if found.free_symbols:
            return with_conjugates(plain._subs(old, new))
        value = expand_mul(found.replace(_is_power_of_a_surd, _multiplied_out))
        return value.n() if new.is_Float or value.has(sympy.Float) else value


def with_conjugates(expr: Basic) -> Basic:
    """Swap in this sum wherever powers of surds are added.

    >>> from sympy.abc import n
    >>> with_conjugates((1 + sympy.sqrt(2)) ** n + (1 - sympy.sqrt(2)) ** n).subs(n, 5)
    82
    """
    if isinstance(expr, Sum) or not expr.args:
        return expr
    if expr.is_Add:
        factors = (factor for term in expr.args for factor in Mul.make_args(term))
        if any(_is_power_of_a_surd(factor) and factor.free_symbols for factor in factors):
            return raw(Add, *expr.args)
    parts = [with_conjugates(part) for part in expr.args]
    if all(new is old for new, old in zip(parts, expr.args, strict=True)):
        return expr
    return raw(type(expr), *parts)
