"""The exact value of a formula at a point.

``0**0`` is 1, and a sum or product whose limits are reversed is empty. A product with a binomial
coefficient that is 0 is 0,
even beside a power of 0 with a negative symbolic exponent.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache
from typing import Any, TypeAlias

import sympy
from sympy import Basic, Expr, Product, Rational, S, Sum, Symbol, binomial, expand
from sympy.core.function import AppliedUndef

from symdice.algebra.recursions import AGAIN, Recursion
from symdice.algebra.special_numbers import without_named_numbers
from symdice.algebra.summands import coefficients, geometric_tail, terms
from symdice.algebra.unevaluated import base_and_exponent, outermost, raw, rewritten, substituted
from symdice.base.clock import tick, watched
from symdice.base.errors import TooLarge
from symdice.base.exact import brief
from symdice.base.limits import roughly

Value: TypeAlias = Any
"""An int or a Fraction; a SymPy expression only if irrational or if a symbol is left."""

Point: TypeAlias = Mapping[Symbol, Value]
"""Values of symbols. An unknown function may be a key too, with a Python function for it."""

MOST_DIGITS = 100_000  # Python's own fractions slow down quadratically
_MOST_TERMS = 200_000
_LARGEST_ARGUMENT = 1000  # for functions whose cost is not estimated
_LEADING_TERMS = 16


class Undefined(Exception):
    """The formula has no value at this point. The message says why."""


class Diverges(Undefined):
    """An endless sum has no value at this point."""


class Unknown(Exception):
    """The formula may have a value at this point, but it cannot be found exactly."""


def to_sympy(value: Value) -> Expr:
    """Return a value as a SymPy expression."""
    return value if isinstance(value, Basic) else Rational(value.numerator, value.denominator)


def _tidy(value: Value) -> Value:
    if isinstance(value, Expr):
        if value.has(S.NaN, S.ComplexInfinity, S.Infinity, S.NegativeInfinity):
            raise Undefined("it has no finite value")
        if not value.is_Rational and value.is_number:
            value = watched(lambda: expand(value))
        if not value.is_Rational:
            return value
        value = Fraction(value.p, value.q)
    _require_digits(_bits(value))
    return value.numerator if value.denominator == 1 else value


def _bits(value: Value) -> int:
    return max(abs(value.numerator), value.denominator).bit_length()


def _require_digits(bits: int) -> None:
    if (digits := bits * 3 // 10) > MOST_DIGITS:
        raise TooLarge(
            f"The claim needs a number of about {roughly(digits)} digits, and claims are "
            f"evaluated to {roughly(MOST_DIGITS)}. Is a bracket missing from a tower of powers?"
        )


def _require_terms(count: int) -> None:
    if count > _MOST_TERMS:
        raise TooLarge(
            f"The claim needs a sum of {roughly(count)} terms, and sums are evaluated to "
            f"{roughly(_MOST_TERMS)}. Write the sum in closed form."
        )


def same(left: Value, right: Value) -> bool:
    """Tell whether two values agree: exactly, or to 200 digits if one is irrational."""
    if not isinstance(left, Basic) and not isinstance(right, Basic):
        return bool(left == right)
    gap = watched(lambda: (to_sympy(left) - to_sympy(right)).evalf(30, maxn=400))
    return bool(abs(gap) < Rational(1, 10**200) * max(1, abs(to_sympy(right).evalf(5))))


def _power(base: Value, exponent: Value) -> Value:
    if base == 0 and exponent < 0:
        raise Undefined("it divides by zero")
    if isinstance(base, Basic) or isinstance(exponent, Basic):
        if to_sympy(exponent).is_number and abs(exponent) > 10 * _LARGEST_ARGUMENT:
            raise Unknown(f"the exponent {brief(exponent)} is too large")
        return to_sympy(base) ** to_sympy(exponent)
    if base not in (0, 1, -1):
        _require_digits((_bits(base) - 1) * math.ceil(abs(exponent)))
    if type(exponent) is int:
        return base**exponent if exponent >= 0 else Fraction(base) ** exponent
    return watched(lambda: to_sympy(base) ** to_sympy(exponent))


def _binomial(top: Value, bottom: Value) -> Value:
    if type(top) is not int or type(bottom) is not int:
        return _by_sympy(binomial, top, bottom)
    if bottom < 0 or 0 <= top < bottom:
        return 0
    if top < 0:
        return (-1) ** (bottom % 2) * _binomial(bottom - top - 1, bottom)
    _require_digits(min(top, min(bottom, top - bottom) * top.bit_length()))
    return math.comb(top, bottom)


def _factorial(number: Value) -> Value:
    if type(number) is not int:
        return _by_sympy(sympy.factorial, number)
    if number < 0:
        raise Undefined(f"it takes the factorial of {brief(number)}")
    _require_digits(number * number.bit_length())
    return math.factorial(number)


def _harmonic(last: Value, order: Value = 1) -> Value:
    if type(last) is not int or type(order) is not int:
        return _by_sympy(sympy.harmonic, last, order)
    if order <= 0 and (last < 0 or last > 50 * (1 - order)):
        return Fraction(_bernoulli(1 - order, last + 1) - _bernoulli(1 - order), 1 - order)
    if last < 0:
        raise Undefined(f"it takes the harmonic number of {brief(last)}")
    _require_terms(last)
    total = 0
    for j in range(1, last + 1):
        tick()
        total = _tidy(total + _power(j, -order))
    return total


def _bernoulli(order: Value, at: Value = 1) -> Value:
    if type(order) is not int or order < 0:
        raise Undefined(f"there is no Bernoulli number of order {brief(order)}")
    total = 0
    for k in range(order + 1):  # Horner's rule; SymPy's B_1 is +1/2, the value at 1
        total = _tidy(total * (at - 1) + math.comb(order, k) * _by_sympy(sympy.bernoulli, k))
        tick()
    return total


def _mod(number: Value, modulus: Value) -> Value:
    if modulus == 0:
        raise Undefined("it divides by zero")
    return number % modulus


def _by_sympy(function: Callable[..., Expr], *arguments: Value) -> Value:
    exact = [to_sympy(argument) for argument in arguments]
    if any(argument.is_number and abs(argument) > _LARGEST_ARGUMENT for argument in exact):
        raise Unknown(f"the argument of {function.__name__} is too large")
    if function is sympy.bernoulli:
        return _tidy(function(*exact))
    try:
        return _tidy(watched(lambda: function(*exact)))
    except (ValueError, TypeError, ZeroDivisionError) as error:
        raise Undefined(f"{function.__name__} has no value there") from error


_FUNCTIONS: dict[type, Callable[..., Value]] = {
    sympy.Pow: _power,
    sympy.binomial: _binomial,
    sympy.factorial: _factorial,
    sympy.harmonic: _harmonic,
    sympy.bernoulli: _bernoulli,
    sympy.Mod: _mod,
    sympy.floor: math.floor,
    sympy.ceiling: math.ceil,
    sympy.Abs: abs,
    sympy.Min: lambda *values: min(values),
    sympy.Max: lambda *values: max(values),
    sympy.KroneckerDelta: lambda a, b: int(a == b),
}
_RELATIONS: dict[type, Callable[[Value, Value], Any]] = {
    sympy.Eq: same,
    sympy.Ne: lambda a, b: not same(a, b),
    sympy.Lt: operator.lt,
    sympy.Le: operator.le,
    sympy.Gt: operator.gt,
    sympy.Ge: operator.ge,
}


def is_true(condition: Basic, point: Point) -> bool:
    """Tell whether a condition holds at a point."""
    if relation := _RELATIONS.get(type(condition)):
        try:
            return bool(relation(*(value_at(side, point) for side in condition.args)))
        except TypeError as error:
            raise Unknown("one of its conditions cannot be decided") from error
    if isinstance(condition, sympy.And | sympy.Or):
        join = all if isinstance(condition, sympy.And) else any
        return join(is_true(part, point) for part in condition.args)
    if not condition.args:
        return bool(condition)
    return bool(condition.func(*(is_true(part, point) for part in condition.args)))


def is_guardable(factor: Expr) -> bool:
    """Tell whether a binomial coefficient that is 0 excuses this factor from being defined."""
    return bool(factor.is_Pow and factor.exp.free_symbols)


def _product(factors: tuple[Expr, ...], point: Point) -> Value:
    product, excuse, fault = 1, False, None
    for factor in factors:
        if is_guardable(factor):
            base, exponent = (value_at(part, point) for part in base_and_exponent(factor))
            if base == 0 and exponent < 0:
                fault = Undefined("it divides by zero")
                continue
            value = _power(base, exponent)
        else:
            value = value_at(factor, point)
        excuse = excuse or (isinstance(factor, binomial) and value == 0)
        product = _tidy(product * value)
    if fault and not excuse:
        raise fault
    return product


def _limit(limit: Expr, point: Point) -> int:
    value = value_at(limit, point)
    if type(value) is not int:
        raise Undefined(f"a sum has the limit {brief(value)}, which is not a whole number")
    return value


def _sum(total: Expr, point: Point) -> Value:
    term, index, first, last = outermost(total)
    start = _limit(first, point)
    endless = last is S.Infinity
    stop = start + _LEADING_TERMS if endless else _limit(last, point) + 1
    _require_terms(stop - start)
    inner, result = dict(point), 0
    for inner[index] in range(start, stop):
        tick()
        result = _tidy(result + value_at(term, inner))
    if endless:
        values = {s: to_sympy(point[s]) for s in term.free_symbols & point.keys() - {index}}
        term = substituted(without_named_numbers(term), values)
        result += _tail(_with_polynomials(term, index, stop), index, stop)
    return result


def _indexed_product(product: Expr, point: Point) -> Value:
    term, index, first, last = outermost(product)
    if last is S.Infinity:
        raise Unknown("an endless product cannot be evaluated")
    start, stop = _limit(first, point), _limit(last, point) + 1
    _require_terms(stop - start)
    inner, result = dict(point), 1
    for inner[index] in range(start, stop):
        tick()
        result = _tidy(result * value_at(term, inner))
    return result


def _recursion(expr: Recursion, point: Point) -> Value:
    definition = expr.definition
    settings = {symbol: value_at(value, point) for symbol, value in expr.settings.items()}

    @cache
    def function(*values: Value) -> Value:
        _require_terms(function.cache_info().misses)
        inner = {**settings, **dict(zip(definition.variables, values, strict=True))}
        value = value_at(definition.body, {**inner, AGAIN: function})
        return _tidy(expand(value)) if isinstance(value, Expr) else value

    try:
        return function(*(value_at(first, point) for first in expr.start))
    except RecursionError:
        raise Unknown("its recursion is too deep") from None


def _with_polynomials(term: Expr, index: Symbol, start: int) -> Expr:
    """Write C(j, 2) and C(j + 2, j) as the polynomials that they are from ``start`` on."""

    def rule(node: Basic) -> Basic | None:
        if not (isinstance(node, binomial) and node.has(index)):
            return None
        top, count = node.args
        if count.has(index):
            row = coefficients(top, index)
            if row is None or not all(c.is_Integer for c in row) or min(row[1:], default=0) < 0:
                return None
            count = expand(top - count) if top.subs(index, start) >= 0 else count
        if not (count.is_Integer and count <= _LARGEST_ARGUMENT):
            return None
        falling = raw(sympy.Mul, *(top - i for i in range(count)))
        return falling / math.factorial(count) if count >= 0 else S.Zero

    return rewritten(term, rule)


def _tail(term: Expr, index: Symbol, start: int) -> Value:
    """Sum polynomials times geometric terms from ``start`` on, which is past any 0**0."""
    unknown = Unknown("only endless sums of polynomials times geometric terms can be evaluated")
    zeros = {part: S.Zero for part in term.atoms(sympy.Pow) if part.base == 0}
    for zero in zeros:
        exponent = coefficients(zero.exp, index)
        if not exponent or min(exponent[1:], default=0) < 0 or zero.exp.subs(index, start) <= 0:
            raise unknown
    parts = terms(term.xreplace(zeros), index, lambda base: value_at(base, {}) != 0)
    total = 0
    for polynomial, ratio, rest in parts:
        if rest != 1:
            raise unknown
        values = [to_sympy(value_at(c, {})) for c in coefficients(polynomial, index) or []]
        ratio = to_sympy(value_at(ratio, {}))
        if not any(values):
            continue
        if ratio.is_number and abs(ratio) >= 1:
            raise Diverges("an endless sum diverges") if len(parts) == 1 else unknown
        tail = geometric_tail(values, ratio, S(start))
        total += _tidy(sympy.radsimp(tail) if tail.is_number and not tail.is_Rational else tail)
    return total


def value_at(expr: Expr, point: Point) -> Value:
    """Return the exact value of a formula. A symbol that the point lacks stays a symbol.

    >>> from sympy.abc import j, n
    >>> value_at(Sum(j, (j, 5, n)) + binomial(n, 2) / 3, {n: 2})
    Fraction(1, 3)
    """
    if expr.is_Rational:
        return expr.p if expr.q == 1 else Fraction(expr.p, expr.q)
    if expr.is_Symbol:
        return point.get(expr, expr)
    if expr.is_Add:
        tick()
        return _tidy(sum(value_at(part, point) for part in expr.args))
    if expr.is_Mul or is_guardable(expr):
        return _product(sympy.Mul.make_args(expr), point)
    if isinstance(expr, Sum):
        return _tidy(_sum(expr, point))
    if isinstance(expr, sympy.RootSum):  # it adds itself up, once its symbols are numbers
        values = {symbol: to_sympy(point[symbol]) for symbol in expr.free_symbols & point.keys()}
        return _tidy(watched(lambda: expr.xreplace(values)))
    if isinstance(expr, Product):
        return _indexed_product(expr, point)
    if isinstance(expr, Recursion):
        return _recursion(expr, point)
    if isinstance(expr, AppliedUndef) and expr.func in point:
        return point[expr.func](*(value_at(part, point) for part in expr.args))
    if expr.is_Piecewise:
        for value, condition in expr.args:
            if is_true(condition, point):
                return value_at(value, point)
        raise Undefined("none of its cases applies")
    if not expr.args:
        return _tidy(expr)
    function = _FUNCTIONS.get(type(expr))
    if not (function or expr.is_Function) or isinstance(expr, AppliedUndef):
        raise Unknown(f"{type(expr).__name__} cannot be evaluated")
    arguments = [value_at(part, point) for part in expr.args]
    try:
        return _tidy(function(*arguments) if function else _by_sympy(expr.func, *arguments))
    except TypeError as error:  # a comparison of values that are not real numbers
        raise Unknown(f"{type(expr).__name__} cannot be evaluated there") from error
