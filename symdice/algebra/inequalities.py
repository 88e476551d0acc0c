"""Linear inequalities over the integers, and whether a system of them can hold.

A product, floor or remainder counts as one more unknown, tied to the others by what is
known about it. So "impossible" is a proof, and "possible" may be over-cautious.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import lru_cache
from math import gcd, lcm
from typing import NamedTuple

from sympy import Abs, Add, Expr, Max, Min, Mod, Mul, S, ceiling, default_sort_key, expand, floor
from sympy.logic.boolalg import Boolean

_MOST_ROWS = 600
_HIGHEST_DEGREE = 4
_order = lru_cache(maxsize=4096)(default_sort_key)


class Inequality(NamedTuple):
    """The statement ``sum(coefficient * unknown) + constant >= 0``."""

    terms: tuple[tuple[Expr, int], ...]
    constant: int

    @property
    def expr(self) -> Expr:
        """The side that is at least 0."""
        return Add(*(c * unknown for unknown, c in self.terms), self.constant)

    def negated(self) -> Inequality:
        return Inequality(tuple((u, -c) for u, c in self.terms), -self.constant - 1)

    def plus(self, amount: int) -> Inequality:
        return Inequality(self.terms, self.constant + amount)

    def mentions(self, symbol: Expr) -> bool:
        return any(unknown.has(symbol) for unknown, _ in self.terms)

    def sides(self) -> tuple[Expr, Expr]:
        """Return the larger and the smaller side, without minus signs or the constant."""
        larger = Add(*(c * u for u, c in self.terms if c > 0))
        return larger, Add(*(-c * u for u, c in self.terms if c < 0))

    def relation(self) -> Boolean:
        """Return the inequality as a person would write it."""
        larger, smaller = self.sides()
        if larger == 0:
            return smaller <= self.constant
        if smaller != 0 and self.constant == -1:
            return larger > smaller
        if smaller != 0 and self.constant > 0:
            return smaller <= larger + self.constant
        return larger >= smaller - self.constant


def is_integer_valued(expr: Expr) -> bool:
    """Tell whether an expression is plainly an integer whenever its symbols can be, and are."""
    if expr.is_Symbol:
        return expr.is_integer is not False
    if expr.is_Integer or isinstance(expr, floor | ceiling):
        return True
    if expr.is_Pow:
        return bool(expr.exp.is_Integer and expr.exp > 0 and is_integer_valued(expr.base))
    if expr.is_Add or expr.is_Mul or isinstance(expr, Mod | Abs | Min | Max):
        return all(map(is_integer_valued, expr.args))
    return False


@lru_cache(maxsize=16384)
def nonnegative(expr: Expr) -> Inequality:
    """Return ``expr >= 0`` in normal form, for an expression that takes integer values.

    >>> from sympy.abc import n
    >>> nonnegative(2 * n - 3).relation()
    n >= 2
    """
    parts = dict(expr.as_coefficients_dict())
    if not all(unknown.is_Atom for unknown in parts):
        parts = dict(expand(expr, deep=False).as_coefficients_dict())
    if any(unknown.has(Add) and (unknown.is_Mul or unknown.is_Pow) for unknown in parts):
        parts = dict(expand(expr, power_exp=False, power_base=False).as_coefficients_dict())
    constant = S(parts.pop(S.One, 0))
    parts = {unknown: c for unknown, c in parts.items() if c}
    if not all(is_integer_valued(u) or (u.is_Pow and u.base.is_Integer) for u in parts):
        constant, rest = (constant, expr - constant) if constant.is_Integer else (S.Zero, expr)
        parts = {-rest: S.NegativeOne} if rest.could_extract_minus_sign() else {rest: S.One}
    scale = lcm(constant.q, *(c.q for c in parts.values()))
    divisor = gcd(*(int(c * scale) for c in parts.values())) or 1
    terms = tuple((u, int(parts[u] * scale) // divisor) for u in sorted(parts, key=_order))
    return Inequality(terms, int(constant * scale) // divisor)


def _eliminate(system: Iterable[Inequality], spare: Expr | None = None) -> dict | None:
    """Run Fourier-Motzkin elimination; return what is left about ``spare``, or None if false."""
    place: dict[Expr, int] = {}
    sparse = [([(place.setdefault(u, len(place)), c) for u, c in t], c0) for t, c0 in system]
    rows: dict[tuple[int, ...], int] = {}

    def keep(vector: list[int], constant: int) -> bool:
        divisor = gcd(*vector)
        if not divisor:
            return constant >= 0
        if divisor > 1:
            vector, constant = [c // divisor for c in vector], constant // divisor
        if constant < rows.setdefault(key := tuple(vector), constant):
            rows[key] = constant
        return True

    for terms, constant in sparse:
        vector = [0] * len(place)
        for i, c in terms:
            vector[i] = c
        if not keep(vector, constant):
            return None
    left = [i for unknown, i in place.items() if spare is None or unknown != spare]
    while left and rows:
        columns = list(zip(*rows, strict=True))
        i = min(left, key=lambda i: _cost(columns[i]))
        left.remove(i)
        lower = [(v, rows.pop(v)) for v in list(rows) if v[i] > 0]
        upper = [(v, rows.pop(v)) for v in list(rows) if v[i] < 0]
        if len(lower) * len(upper) > _MOST_ROWS:
            continue
        for a, a0 in lower:
            for b, b0 in upper:
                m, n = -b[i], a[i]
                if not keep([m * x + n * y for x, y in zip(a, b, strict=True)], m * a0 + n * b0):
                    return None
    return {sum(vector): constant for vector, constant in rows.items()}


@lru_cache(maxsize=16384)
def _cost(column: tuple[int, ...]) -> tuple[bool, int]:
    """Rank an unknown by its coefficients. Eliminating a unit loses nothing over the integers."""
    ordered = sorted(column)
    pairs = bisect_left(ordered, 0) * (len(ordered) - bisect_right(ordered, 0))
    return pairs > 0 and (ordered[0] < -1 or ordered[-1] > 1), pairs


@lru_cache(maxsize=4096)
def least(unknown: Expr, system: tuple[Inequality, ...]) -> int | None:
    """Return a lower bound that the inequalities set on an unknown."""
    bounds = _eliminate(system, unknown) or {}
    return -bounds[1] if 1 in bounds else None


@lru_cache(maxsize=4096)
def _laws(unknown: Expr) -> list[tuple[list[Expr], list[Expr]]]:
    """Return pairs for a compound unknown: if the first are all at least 0, so are the second."""
    if isinstance(unknown, floor | ceiling):
        top, bottom = unknown.args[0].as_numer_denom()
        if not (is_integer_valued(top) and is_integer_valued(bottom)):
            return []
        if bottom.is_Integer:
            gap = (top - bottom * unknown) * (1 if isinstance(unknown, floor) else -1)
            return [([], [gap, bottom - 1 - gap])]
        return [([bottom - 1, top], [unknown, top - unknown])]
    if isinstance(unknown, Mod):
        top, modulus = unknown.args
        in_range = ([modulus - 1], [unknown, modulus - 1 - unknown])
        if modulus.is_Integer:
            gap = top - modulus * floor(top / modulus) - unknown
            return [in_range, ([modulus - 1], [gap, -gap])]
        return [in_range, ([modulus - 1, top], [top - unknown])]
    if isinstance(unknown, Abs):
        return [([], [unknown - unknown.args[0], unknown + unknown.args[0]])]
    if isinstance(unknown, Max | Min):
        sign, args = 1 if isinstance(unknown, Max) else -1, unknown.args
        reached = [([(a - b) * sign for b in args], [(a - unknown) * sign]) for a in args]
        return [([], [(unknown - arg) * sign for arg in args]), *reached]
    return []


@lru_cache(maxsize=4096)
def _reasons(expr: Expr) -> list[Inequality]:
    """Return inequalities, each of which is enough for ``expr >= 0``."""
    for largest in expr.atoms(Max):  # any of its arguments is a lower bound
        if (expr - largest).is_Integer:
            return [row for arg in largest.args for row in _reasons(expr - largest + arg)]
    return [nonnegative(expr)]


@lru_cache(maxsize=4096)
def _factors(unknown: Expr) -> tuple[Expr, Expr] | None:
    """Split a product of a few integers in two."""
    if not ((unknown.is_Mul or unknown.is_Pow) and is_integer_valued(unknown)):
        return None
    if sum(part.as_base_exp()[1] for part in Mul.make_args(unknown)) > _HIGHEST_DEGREE:
        return None
    first = unknown.args[0].as_base_exp()[0]
    return first, unknown / first


def _facts(unknown: Expr, system: tuple[Inequality, ...]) -> list[Expr]:
    """Return expressions in a compound unknown that the system keeps at 0 or more."""

    def follows(row: Inequality) -> bool:
        if not row.terms:
            return row.constant >= 0
        return _eliminate([*system, row.negated()]) is None

    if (factors := _factors(unknown)) is not None:
        (u, v), (a, b) = factors, (least(factor, system) for factor in factors)
        return [] if a is None or b is None else [(u - a) * (v - b)]
    return [
        fact
        for premises, facts in _laws(unknown)
        if all(any(map(follows, _reasons(premise))) for premise in premises)
        for fact in facts
    ]


@lru_cache(maxsize=32768)
def is_possible(system: tuple[Inequality, ...]) -> bool:
    """Return False only if no integers satisfy all the inequalities.

    >>> from sympy.abc import n, s
    >>> is_possible((nonnegative(n), nonnegative(s - 1), nonnegative(n - n * s - 1)))
    False
    """
    known, seen = list(system), set[Expr]()
    for row in known:  # grows as facts bring in new unknowns
        for unknown, _ in row.terms:
            if not unknown.is_Symbol and unknown not in seen:
                seen.add(unknown)
                known.extend(map(nonnegative, _facts(unknown, system)))
    return _eliminate(known) is not None
