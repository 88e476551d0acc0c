"""The value of a formula at a point, quickly: exact, or rounded with a proved error.

The formula is turned once into nested Python functions on FLINT's numbers, so a term of a sum
costs microseconds where SymPy takes a millisecond. The rules are those of ``algebra.evaluation``,
which stays small because proofs rest on it, and which is asked about any unusual function.

For a rounded value, long powers and binomials become balls (a midpoint and a radius), and the
precision is raised until the radius is small. Cancellation then costs time, never digits.
Conditions, limits, exponents and floors are always exact.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import count
from typing import Any, TypeAlias

import sympy
from flint import arb, fmpq, fmpz
from sympy import Basic, Expr, Float, Rational, S, Sum, Symbol

from symdice.algebra import evaluation
from symdice.algebra.evaluation import Undefined, Unknown, is_guardable, to_sympy
from symdice.algebra.recursions import AGAIN, Definition, Recursion
from symdice.algebra.unevaluated import base_and_exponent, depth, outermost, raw
from symdice.base.clock import tick
from symdice.base.limits import require, require_bits
from symdice.kernels.rings.balls import precision

Number: TypeAlias = Any
"""An ``fmpq``, or an ``arb`` ball."""

Point: TypeAlias = Mapping[Symbol, Rational]

_ZERO, _ONE = fmpq(0), fmpq(1)
_WORK_PER_TERM = 10_000
_SHORT_BITS = 100_000  # shorter numbers need no look at the limits
_DEEPEST = 100  # calls and sums inside each other, well within Python's stack
_MOST_KEPT = 20_000  # values of sums
_SMALLEST = 1100  # a value below 2**-1100 is 0 as a float
_RELATIONS = {
    sympy.Eq: operator.eq,
    sympy.Ne: operator.ne,
    sympy.Lt: operator.lt,
    sympy.Le: operator.le,
    sympy.Gt: operator.gt,
    sympy.Ge: operator.ge,
}


class _Irrational(Exception):
    """An exact fraction was needed, and the value is none."""


class _Pole(Undefined):
    """A power of 0 with a negative exponent."""


class _TooDeep(Exception):
    """A recursion is to take up the value at these arguments first."""


class _Run:
    """One evaluation: the symbols' values, the precision (0 for exact), and the work so far."""

    def __init__(self, point: Point, bits: int) -> None:
        self.values = {symbol: fmpq(value.p, value.q) for symbol, value in point.items()}
        self.bits, self.work = bits, 0
        self.again: Callable[..., Number] | None = None  # the recursion that is being followed
        self.sums: dict[tuple[Any, ...], Number] = {}
        self.known: dict[tuple[Any, ...], dict[tuple[fmpq, ...], Number]] = {}

    def spend(self, work: int) -> None:
        self.work += work
        tick()
        require("work", self.work, "The formula's value", "A float among the values is quicker.")

    def point(self) -> dict[Symbol, Expr]:
        return {symbol: _rational(value) for symbol, value in self.values.items()}


Rule: TypeAlias = Callable[[_Run], Number]


def _rational(value: fmpq) -> Rational:
    return Rational.from_coprime_ints(int(value.p), int(value.q))


def _whole(value: fmpq, what: str) -> int:
    if value.q != 1:
        raise Undefined(f"{what} is {value}, which is not a whole number")
    return int(value.p)


def _is_long(bits: int, run: _Run, rounds: bool) -> bool:
    """Tell whether a number of this size is to be a ball; if not, see that it fits the limits."""
    if rounds and bits > run.bits:
        return True
    if bits > _SHORT_BITS:
        require_bits(bits, "The formula's exact value")
    return False


def _raised(base: Number, exponent: int, run: _Run, rounds: bool) -> Number:
    if isinstance(base, fmpq):
        if base == 0 and exponent < 0:
            raise _Pole("it divides by zero")
        if base.height_bits() <= 1:
            return base ** (2 - exponent % 2) if exponent else _ONE
        if _is_long(base.height_bits() * abs(exponent), run, rounds):
            base = arb(base)
    return base**exponent


def _power(expr: Expr, rounds: bool) -> Rule:
    base, exponent = base_and_exponent(expr)
    low, high, unusual = _rule(base, rounds), _rule(exponent, False), _unusual(expr, rounds)

    def value(run: _Run) -> Number:
        power = high(run)
        return _raised(low(run), int(power.p), run, rounds) if power.q == 1 else unusual(run)

    return value


def _binomial(expr: Expr, rounds: bool) -> Rule:
    upper, lower = (_rule(part, False) for part in expr.args)
    unusual = _unusual(expr, rounds)

    def value(run: _Run) -> Number:
        top, bottom = upper(run), lower(run)
        if top.q != 1 or bottom.q != 1:
            return unusual(run)
        n, k, sign = int(top.p), int(bottom.p), 1
        if k < 0 or 0 <= n < k:
            return _ZERO
        if n < 0:
            n, sign = k - n - 1, (-1) ** (k % 2)
        k = min(k, n - k)
        if _is_long(min(n, k * n.bit_length()) // 8 if rounds else 0, run, rounds):
            return sign * arb.fac_ui(n) / (arb.fac_ui(k) * arb.fac_ui(n - k))
        require_bits(min(n, k * n.bit_length()), "The formula's exact value")
        ways = fmpz.bin_uiui(n, k) if n < 2**63 else fmpz(n - k + 1).rising(k) // fmpz(1).rising(k)
        return fmpq(sign * ways)

    return value


def _factorial(expr: Expr, rounds: bool) -> Rule:
    argument = _rule(expr.args[0], False)

    def value(run: _Run) -> Number:
        if (n := _whole(argument(run), "the argument of a factorial")) < 0:
            raise Undefined(f"it takes the factorial of {n}")
        long = _is_long(n * n.bit_length(), run, rounds)
        return arb(n + 1).gamma() if long else fmpq(fmpz(1).rising(n))

    return value


def _added(term: Callable[[int], Number], first: int, last: int, run: _Run) -> Number:
    run.spend(_WORK_PER_TERM * max(0, last - first + 1))
    total = _ZERO
    for index in range(first, last + 1):
        total = total + term(index)
        if index % 64 == 0:  # reducing a fraction takes somewhat more than linear time
            bits = total.height_bits() if isinstance(total, fmpq) else run.bits
            run.spend(64 * int(bits**1.25))
    return total


def _harmonic(expr: Expr, rounds: bool) -> Rule:
    upper, lower = (_rule(part, False) for part in (*expr.args, S.One)[:2])
    unusual = _unusual(expr, rounds)

    def value(run: _Run) -> Number:
        last, order = upper(run), lower(run)
        if last.q != 1 or order.q != 1 or last < 0:
            return unusual(run)
        s, n = int(last.p), -int(order.p)
        if 0 <= n < s // 10:  # Faulhaber's formula has fewer terms than the sum
            require_bits((n + 1) * s.bit_length(), "The formula's exact value")

            def term(k: int) -> fmpq:
                return (-1) ** k * fmpz.bin_uiui(n + 1, k) * fmpq.bernoulli(k) * last ** (n + 1 - k)

            return _added(term, 0, n, run) / (n + 1)
        return _added(lambda j: _raised(fmpq(j), n, run, rounds), 1, s, run)

    return value


def _sum(expr: Expr, rounds: bool) -> Rule:
    summand, index, *limits = outermost(expr)
    if any(limit.is_infinite for limit in limits):
        return _unusual(expr, rounds)
    term, ends = _rule(summand, rounds), [_rule(limit, False) for limit in limits]
    symbols = list(expr.atoms(Symbol))  # SymPy's free_symbols goes wrong on nested sums with cases

    def value(run: _Run) -> Number:
        """An inner sum is often asked again for the same values, so the latest are kept."""
        key = value, run.bits, *map(run.values.get, symbols)
        if key not in run.sums:
            if len(run.sums) == _MOST_KEPT:
                run.sums.clear()
            run.sums[key] = added_up(run)
        return run.sums[key]

    def added_up(run: _Run) -> Number:
        first, last = (_whole(end(run), "a limit of a sum") for end in ends)
        outer = run.values
        run.values = inner = dict(outer)

        def at(place: int) -> Number:
            inner[index] = fmpq(place)
            return term(run)

        try:
            return _added(at, first, last, run)
        finally:
            run.values = outer

    return added_up if expr.has(AGAIN) else value


def _recursion(expr: Recursion, rounds: bool) -> Rule:
    definition: Definition = expr.definition
    body, start = _rule(definition.body, rounds), [_rule(first, False) for first in expr.start]
    settings = {symbol: _rule(value, False) for symbol, value in expr.settings.items()}
    deepest = max(1, _DEEPEST // depth(definition.body))

    def value(run: _Run) -> Number:
        fixed = {symbol: setting(run) for symbol, setting in settings.items()}
        known = run.known.setdefault((definition, run.bits, rounds, *fixed.values()), {})
        pending, outer, levels = [tuple(first(run) for first in start)], (run.values, run.again), 0

        def again(*at: fmpq) -> Number:
            nonlocal levels
            if at not in known:
                if levels == deepest:
                    raise _TooDeep(*at)
                run.spend(_WORK_PER_TERM)
                before, levels = run.values, levels + 1
                run.values = fixed | dict(zip(definition.variables, at, strict=True))
                known[at] = body(run)
                run.values, levels = before, levels - 1
            return known[at]

        try:
            while pending:
                run.again, levels = again, 0
                try:
                    found = again(*pending[-1])
                    pending.pop()
                except _TooDeep as deeper:
                    pending.append(deeper.args)
            return found
        finally:
            run.values, run.again = outer

    return value


def _again(expr: Expr, rounds: bool) -> Rule:
    arguments = [_rule(argument, False) for argument in expr.args]
    return lambda run: run.again(*[argument(run) for argument in arguments])  # type: ignore[misc]


def _product(expr: Expr, rounds: bool) -> Rule:
    plain = [factor for factor in expr.args if not factor.has(AGAIN)]
    if 0 < len(plain) < len(expr.args):  # a branch that cannot happen is not followed
        calls = [factor for factor in expr.args if factor not in plain]
        chance, rest = (_rule(raw(sympy.Mul, *part), rounds) for part in (plain, calls))
        return lambda run: _ZERO if (p := chance(run)) == 0 else p * rest(run)
    factors = [(_rule(factor, rounds), is_guardable(factor)) for factor in expr.args]
    guards = [_rule(factor, rounds) for factor in expr.args if isinstance(factor, sympy.binomial)]

    def value(run: _Run) -> Number:
        product = _ONE
        for factor, guardable in factors:
            try:
                product = product * factor(run)
            except _Pole:
                if guardable and any(guard(run) == 0 for guard in guards):
                    return _ZERO
                raise
        return product

    return value


def _piecewise(expr: Expr, rounds: bool) -> Rule:
    branches = [(_rule(case, rounds), _rule(when, False)) for case, when in expr.args]

    def value(run: _Run) -> Number:
        for case, when in branches:
            if when(run):
                return case(run)
        raise Undefined("none of its cases applies")

    return value


def _unusual(expr: Basic, rounds: bool) -> Rule:
    """Leave a part, such as a root or a cosine, to SymPy."""

    def value(run: _Run) -> Number:
        if not isinstance(expr, Expr):
            return evaluation.is_true(expr, _fractions(run.point()))
        found = _by_sympy(expr, run.point())
        if found.is_Rational:
            return fmpq(found.p, found.q)
        near = found.evalf(run.bits // 3 + 5, maxn=run.bits, chop=True) if rounds else None
        if near is None or not (near.is_Float or near == 0):
            raise _Irrational
        middle = Rational(near)
        return fmpq(middle.p, middle.q) * arb(1, (1, -run.bits))

    return value


def _fractions(point: Point) -> dict[Symbol, evaluation.Value]:
    return {symbol: evaluation.value_at(value, {}) for symbol, value in point.items()}


def _by_sympy(expr: Expr, point: Point) -> Expr:
    try:
        return to_sympy(evaluation.value_at(expr, _fractions(point)))
    except Unknown:
        if expr.has(Sum):  # SymPy's own sums are not to be trusted
            raise
        if not (found := expr.subs(point).doit()).is_number:
            raise
        if found.has(S.NaN, S.ComplexInfinity, S.Infinity, S.NegativeInfinity):
            raise Undefined("it has no finite value") from None
        return found


def _remainder(number: fmpq, modulus: fmpq) -> fmpq:
    if modulus == 0:
        raise Undefined("it divides by zero")
    return number - modulus * (number / modulus).floor()


_EXACT_FUNCTIONS: dict[type, Callable[..., Number]] = {
    sympy.floor: lambda value: fmpq(value.floor()),
    sympy.ceiling: lambda value: fmpq(value.ceil()),
    sympy.Mod: _remainder,
    sympy.Abs: abs,
    sympy.Min: min,
    sympy.Max: max,
    **_RELATIONS,
}
_RULES: dict[type, Callable[[Expr, bool], Rule]] = {
    sympy.Mul: _product,
    sympy.Pow: _power,
    sympy.Piecewise: _piecewise,
    sympy.binomial: _binomial,
    sympy.factorial: _factorial,
    sympy.harmonic: _harmonic,
    AGAIN: _again,
}


def _rule(expr: Basic, rounds: bool) -> Rule:
    """Return a function that computes ``expr``; with ``rounds``, it may give a ball."""
    if expr.is_Rational or expr is S.true or expr is S.false:
        constant = fmpq(expr.p, expr.q) if expr.is_Rational else bool(expr)
        return lambda run: constant
    if expr.is_Symbol:
        return lambda run: run.values[expr]
    if expr.is_Add:
        terms = [_rule(term, rounds) for term in expr.args]
        return lambda run: sum([term(run) for term in terms])
    if isinstance(expr, sympy.And | sympy.Or):
        join = all if isinstance(expr, sympy.And) else any
        tests = [_rule(part, False) for part in expr.args]
        return lambda run: join(test(run) for test in tests)
    if function := _EXACT_FUNCTIONS.get(expr.func):
        parts, unusual = [_rule(part, False) for part in expr.args], _unusual(expr, rounds)

        def value(run: _Run) -> Number:
            try:
                return function(*[part(run) for part in parts])
            except _Irrational:
                return unusual(run)

        return value
    if isinstance(expr, Recursion):
        return _recursion(expr, rounds)
    return (_sum if isinstance(expr, Sum) else _RULES.get(type(expr), _unusual))(expr, rounds)


_compiled = lru_cache(maxsize=32)(_rule)


def holds(condition: Basic, point: Point) -> bool:
    """Tell whether a condition holds at a point."""
    return bool(_compiled(condition, False)(_Run(point, 0)))


def exact_value(formula: Expr, point: Point) -> Expr:
    """Return a formula's value, or raise ``Undefined`` or ``Unknown``.

    >>> from sympy.abc import j, n
    >>> exact_value(Sum(1 / j**2, (j, 1, n)), {n: S(3)})
    49/36
    """
    try:
        return _rational(_compiled(formula, False)(_Run(point, 0)))
    except _Irrational:
        return _by_sympy(formula, point)


def rounded_value(formula: Expr, point: Point, bits: int = 53) -> Expr:
    """Return a formula's value as a ``Float`` of which all the bits are right.

    >>> from sympy.abc import n, p
    >>> rounded_value(1 - (1 - p) ** n, {n: S(10**9), p: Rational(1, 10**40)})
    1.00000000000000e-31
    """
    rule, run = _compiled(formula, True), _Run(point, 0)
    for doublings in count():
        run.bits = (bits + 100) << doublings
        if run.bits > _SHORT_BITS:
            break
        try:
            with precision(run.bits):
                value = rule(run)
        except _Irrational:
            break
        if isinstance(value, fmpq):
            return Float(_rational(value), precision=bits)
        if value.is_finite() and value.rel_accuracy_bits() >= bits + 10:
            mantissa, exponent = map(int, value.mid().man_exp())
            return Float(mantissa, precision=bits) * Float(2, precision=bits) ** exponent
        if run.bits > 2 * _SMALLEST and abs(value) < fmpq(1, 2**_SMALLEST):
            return Float(0)
    return exact_value(formula, point).evalf(bits // 3 + 1)
