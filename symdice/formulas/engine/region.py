"""Formulas by cases.

A formula is written as for numbers, with ``if region.le(a, b):`` for each comparison. Where
the region does not settle one, ``Split`` is raised, and ``cases`` runs the formula again on
both sides of it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import lru_cache
from itertools import starmap
from math import inf
from time import thread_time
from typing import Any, TypeVar, cast

from sympy import (
    Add,
    Dummy,
    Expr,
    Integer,
    Max,
    Mod,
    Mul,
    Piecewise,
    Pow,
    S,
    div,
    expand,
    factor_terms,
    floor,
    together,
)
from sympy.polys.polyerrors import BasePolynomialError

from symdice.algebra.inequalities import (
    Inequality,
    is_integer_valued,
    least,
    nonnegative,
)
from symdice.base import limits
from symdice.base.clock import allowed, tick, watching
from symdice.base.errors import TooLarge
from symdice.base.exact import power
from symdice.formulas.engine.systems import System, at_most

T = TypeVar("T")
INFINITY = S.Infinity
_SHORT_SEARCH = 500  # steps


class Signal(BaseException):
    """Control flow, not an error: it must pass through a user's ``except Exception``."""


class Split(Signal):
    """The region has points on both sides of an inequality."""

    def __init__(self, inequality: Inequality) -> None:
        self.inequality = inequality


class Stride(Signal):
    """A summation index is being divided, so its sum should go by residue classes."""

    def __init__(self, index: Dummy, period: Expr, shift: Expr) -> None:
        self.index, self.period, self.shift = index, period, shift  # index + shift is divided


class Outside(Signal):
    """The roll makes no sense anywhere in this region, so the case needs no value."""


class OutOfSteps(TooLarge):
    """The search for a formula has reached a limit."""


def _stopped(limit: str) -> OutOfSteps:
    return OutOfSteps(
        f"The search stopped at its limit of {limit}={getattr(limits.current(), limit)}, "
        "which symdice.size_limits can raise."
    )


@contextmanager
def searching() -> Iterator[None]:
    """Hold a search for a formula to ``formula_seconds``, whatever it calls."""
    # Setting the limits again undoes any change to them that the deadline cuts short.
    with allowed(limits.current().formula_seconds), limits.within(limits.current()), watching():
        yield
        return
    tick()  # the deadline may have been that of a caller
    raise _stopped("formula_seconds")


def is_infinite(bound: Expr) -> bool:
    return bound is INFINITY or bound is S.NegativeInfinity


def as_python(bound: Expr) -> float:
    """Return an integer or an infinity as Python's, which compare a hundred times as fast."""
    return bound.p if bound.is_Integer else inf if bound is INFINITY else -inf


def moved(bound: Expr, amount: Expr) -> Expr:
    """Add to a bound. SymPy would leave oo + n as it is, not knowing that n is finite."""
    return bound if is_infinite(bound) else expand(bound + amount)


class _Search:
    """What all the regions of one question share."""

    def __init__(self, domain: tuple[Inequality, ...]) -> None:
        self.domain, self.steps, self.start = domain, 0, thread_time()
        self.may_diverge = self.is_explicit = self.recurs = False
        self.found: dict[Hashable, list[tuple[frozenset[Inequality], Any]]] = {}


class Region:
    """The integer points that satisfy some inequalities."""

    def __init__(self, inequalities: Iterable[Inequality] = ()) -> None:
        self.inequalities = tuple(inequalities)
        self.indices: tuple[Dummy, ...] = ()  # of enclosing sums that can still be reshaped
        self.depth = 0  # of all enclosing sums
        self.is_explicit = False  # see ``explicit.py``
        self._search = _Search(self.inequalities)
        self._system = System(hasty=False).given(self.inequalities)

    def given(self, *inequalities: Inequality) -> Region:
        """Return the part of the region where these hold as well."""
        part = copy(self)
        part.inequalities = tuple(dict.fromkeys(self.inequalities + inequalities))
        part._system = self._system.given(inequalities) if inequalities else self._system
        return part

    def explicit(self, recurs: bool = False) -> Region:
        """Return the same points, for a new search that keeps each case where it arises."""
        region = Region(self.inequalities)
        region.is_explicit = region._search.is_explicit = True
        region._search.recurs = recurs
        region._system = System(hasty=True).given(self.inequalities)
        return region

    @property
    def recurs(self) -> bool:
        """Whether a formula may be a recursion here."""
        return self.is_explicit and self._search.recurs

    def splitting(self) -> Region:
        """Return the same points, for a value that must have no cases inside it."""
        part = self.given()
        part.is_explicit = False
        return part

    def without_sums(self) -> Region:
        """Return a ``splitting`` region in which no enclosing sum can be reshaped."""
        part = self.splitting()
        part.indices = ()
        return part

    def within(self, value: Expr, low: Expr, high: Expr) -> Region:
        """Return the part where ``low <= value <= high``."""
        ends = [(low, value)] if not is_infinite(low) else []
        ends += [(value, high)] if not is_infinite(high) else []
        return self.given(*starmap(at_most, ends))

    def spend(self, steps: int = 1) -> None:
        """Count work, so that no formula runs for ever."""
        tick()
        search, most = self._search, limits.current()
        search.steps += steps
        # A step may multiply out a polynomial of any size, so steps alone are no bound on time.
        if search.steps > most.formula_steps:
            raise _stopped("formula_steps")
        if thread_time() - search.start > most.formula_seconds:
            raise _stopped("formula_seconds")

    def recalled(self, question: Hashable, work: Callable[[], T]) -> T:
        """Return ``work()``, or what this search found for a region that encloses this one.

        A formula is run again after each split, and need not derive its earlier parts again.
        """
        rows = frozenset(self.inequalities)
        # A narrower region may allow a plainer answer, which a short search has time to look for.
        is_hurried = self._search.is_explicit or self._search.steps > _SHORT_SEARCH
        found = self._search.found.setdefault((question, self.is_explicit, self.indices), [])
        for assumed, answer in reversed(found):
            if assumed == rows or (is_hurried and assumed < rows):
                self.spend()
                return cast(T, answer)
        found.append((rows, answer := work()))
        return answer

    def note_growth(self) -> None:
        """Record that an outcome grows exponentially with the index of some sum."""
        self._search.may_diverge = True

    @property
    def may_diverge(self) -> bool:
        return self._search.may_diverge

    def converges(self, ratio: Expr) -> bool:
        """Tell whether an endless geometric series with this ratio may be summed.

        Chances add up to at most 1, and a generating function is a formal series. So unless an
        outcome grows exponentially, a ratio in symbols needs no proof.
        """
        if ratio.is_number:
            return bool(abs(ratio) < 1)
        if not self._search.may_diverge:
            return True
        top, bottom = map(expand, together(ratio).as_numer_denom())
        is_whole = self.is_about(top) and self.is_about(bottom)
        return is_whole and self.surely(1 + top, bottom) and self.surely(1 - top, bottom)

    def __bool__(self) -> bool:
        return bool(self._system)

    def allows(self, inequality: Inequality) -> bool:
        return self._system.allows(inequality)

    def implies(self, inequality: Inequality) -> bool:
        return not self.allows(inequality.negated())

    def surely(self, a: Expr | int, b: Expr | int) -> bool:
        """Tell whether ``a <= b`` throughout the region. This never splits."""
        if a is S.NegativeInfinity or b is INFINITY:
            return True
        if a is INFINITY or b is S.NegativeInfinity:
            return False
        test = at_most(a, b)
        return self.implies(test) if test.terms else test.constant >= 0

    def holds(self, inequality: Inequality) -> bool:
        """Decide an inequality, splitting the region if it must."""
        self.spend()
        if self.implies(inequality):
            return True
        if not self.allows(inequality):
            return False
        raise Split(inequality)

    def le(self, a: Expr | int, b: Expr | int) -> bool:
        """Decide ``a <= b``."""
        if is_infinite(a) or is_infinite(b):
            return self.surely(a, b)
        test = at_most(a, b)
        return self.holds(test) if test.terms else test.constant >= 0

    def lt(self, a: Expr | int, b: Expr | int) -> bool:
        return not self.le(b, a)

    def between(self, low: Expr | int, value: Expr, high: Expr | int) -> bool:
        for a, b in ((low, value), (value, high)):
            if not (is_infinite(a) or is_infinite(b) or self.allows(at_most(a, b))):
                return False
        return self.le(low, value) and self.le(value, high)

    def eq(self, a: Expr, b: Expr | int) -> bool:
        return self.between(b, a, b)

    def min(self, a: Expr | int, b: Expr | int) -> Expr:
        return S(b if self.surely(b, a) or not self.le(a, b) else a)

    def max(self, a: Expr | int, b: Expr | int) -> Expr:
        return S(b if self.surely(a, b) or not self.le(b, a) else a)

    def clamp(self, value: Expr, low: Expr | int, high: Expr | int) -> Expr:
        return self.min(self.max(value, low), high)

    def divmod(self, top: Expr, bottom: Expr) -> tuple[Expr, Expr]:
        """Divide as Python does, by a divisor that is not 0."""
        quotient, remainder = self._divided(top, bottom)
        return quotient, remainder()

    def _divided(self, top: Expr, bottom: Expr) -> tuple[Expr, Callable[[], Expr]]:
        """Leave the remainder until it is needed, since SymPy is slow to build one."""
        if top.is_Integer and bottom.is_Integer:
            return Integer(top.p // bottom.p), lambda: Integer(top.p % bottom.p)
        if not self.le(1, bottom):
            if self.le(0, bottom):
                raise Outside
            quotient, opposite = self._divided(-top, -bottom)
            return quotient, lambda: -opposite()
        quotient, rest = _evident_quotient(top, bottom)
        if self.surely(-2 * bottom, rest) and self.surely(rest, 3 * bottom - 1):
            times = next(c for c in (2, 1, 0, -1, -2) if c == -2 or self.le(c * bottom, rest))
            return quotient + times, lambda: rest - times * bottom
        for index in reversed(self.indices):
            if rest.has(index) or bottom.has(index):
                raise Stride(index, bottom, S.Zero if (rest - index).has(index) else rest - index)
        if not bottom.atoms(Dummy) and not Region(self._search.domain).surely(1, bottom):
            # SymPy works out every case of a Piecewise, and fails on Mod(k, 0).
            bottom = Max(1, bottom, evaluate=False)
        return quotient + floor(rest / bottom), lambda: Mod(rest, bottom)

    def floor(self, top: Expr, bottom: Expr) -> Expr:
        """Return ``top // bottom``, which may be infinite."""
        if is_infinite(top):
            return top if self.le(1, bottom) else -top
        return self._divided(top, bottom)[0]

    def ceiling(self, top: Expr, bottom: Expr) -> Expr:
        return -self.floor(-top, bottom)

    def power(self, base: Expr, exponent: Expr | int) -> Expr:
        """Raise a probability to a power >= 0, with positive factors apart as sums need them."""
        exponent = S(exponent)
        if exponent.is_Integer or base.is_Rational and base != 0:
            return power(base, exponent)
        if base == 0:
            return S.One if self.le(exponent, 0) else S.Zero
        # Chances are best left as they were written, and so is all that no sum will close.
        if not base.free_symbols <= self.symbols or self.is_explicit or base.has(Piecewise):
            return base**exponent
        outside, inside = [], []
        for part in Mul.make_args(factor_terms(together(base))):
            root, times = (part, S.One) if part.is_Rational else part.as_base_exp()
            if root.is_Rational and root > 0 or is_integer_valued(root) and self.surely(1, root):
                outside.append(root ** expand(times * exponent, deep=False))
            else:
                inside.append(part)
        rest = expand(Mul(*inside))
        return Mul(*outside) * (rest**exponent if rest != 0 else self.power(rest, exponent))

    @property
    def symbols(self) -> frozenset[Expr]:
        """The symbols that are known to be integers."""
        return self._system.symbols

    def is_about(self, expr: Expr) -> bool:
        """Tell whether an expression is an integer that comparisons can split on."""
        return is_integer_valued(expr) and expr.free_symbols <= self.symbols

    def least(self, expr: Expr) -> Expr:
        """Return a number that an integer expression stays at or above; perhaps minus infinity."""
        if expr.is_Number:
            return expr
        value = Dummy()
        bound = least(value, (*self.inequalities, nonnegative(value - expr)))
        return -INFINITY if bound is None else Integer(bound)

    def is_nonzero(self, expr: Expr) -> bool:
        """Tell whether an expression is surely not 0 here."""
        if expr.is_Mul:
            return all(map(self.is_nonzero, expr.args))
        if expr.is_Pow:
            return self.is_nonzero(expr.base)
        if expr.is_Rational:
            return expr != 0
        return is_integer_valued(expr) and (self.surely(1, expr) or self.surely(expr, -1))

    def poles(self, expr: Expr, without: Expr | None = None) -> set[Expr]:
        """Return the divisors that might be 0 here, but for those that hold ``without``."""
        return {
            part.base
            for part in expr.atoms(Pow)
            if not (without is not None and part.has(without))
            and not (self.surely(0, part.exp) or self.is_nonzero(part.base))
        }


@lru_cache(maxsize=4096)
def _evident_quotient(top: Expr, bottom: Expr) -> tuple[Expr, Expr]:
    """Take the plain multiples of ``bottom`` out of ``top``."""
    if bottom == 1:
        return top, S.Zero
    if bottom.is_Add:
        try:
            quotient, rest = div(top, bottom)
        except BasePolynomialError:
            return S.Zero, top
        return (quotient, rest) if is_integer_valued(quotient) else (S.Zero, top)
    terms = [term / bottom for term in Add.make_args(expand(top))]
    quotient = Add(*filter(is_integer_valued, terms))
    return quotient, expand(top - quotient * bottom)


def cases(
    formula: Callable[[Region], T], region: Region, only: Expr | None = None
) -> list[tuple[Region, T]]:
    """Return the value of a formula in each part of the region that it tells apart.

    With ``only``, splits that do not mention that symbol are left to the caller.

    >>> from sympy.abc import a, b
    >>> [value for _, value in cases(lambda region: region.max(a, b), Region())]
    [a, b]
    """
    found, pending = [], [region]
    while pending:
        part = pending.pop()
        try:
            found.append((part, formula(part)))
        except Split as split:
            if only is not None and not split.inequality.mentions(only):
                raise
            pending += [part.given(split.inequality.negated()), part.given(split.inequality)]
        except Outside:
            continue
    return found
