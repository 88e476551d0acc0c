"""A fraction as a user's function gets it.

SymPy's own would surprise: it is not equal to 0.5, and comparing it gives a truth value that
cannot be added up. Python's would turn its powers into floats. This one does neither.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any

from sympy import Rational

from symdice.base.errors import DiceError
from symdice.base.exact import exact


def with_ratios(value: Any) -> Any:
    """Return a value with an int or a ``Ratio`` for each fraction, in tuples too.

    >>> half = with_ratios(Rational(1, 2))
    >>> half == 0.5, (half > 0) + (half + 1 > 1), half**half
    (True, 2, sqrt(2)/2)
    """
    if type(value) in (int, str):
        return value
    if isinstance(value, Rational | Fraction):
        top, bottom = value.numerator, value.denominator
        return top if bottom == 1 else Ratio(top, bottom)
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(map(with_ratios, value))
    return value


def _arithmetic(operation: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def sympys(value: Any) -> Any:
        return exact(value) if isinstance(value, Ratio) else value

    def forward(a: Any, b: Any) -> Any:
        return with_ratios(operation(sympys(a), sympys(b)))

    return forward, lambda b, a: forward(a, b)


def _comparison(compare: Callable[[Any, Any], Any]) -> Any:
    def method(self: Ratio, other: Any) -> Any:
        if isinstance(other, float):
            with suppress(DiceError):  # a float that stands for no fraction is compared as it is
                other = exact(other)
        if isinstance(other, Rational | Fraction):
            other = Fraction(other.numerator, other.denominator)
        return compare(
            Fraction(self) if isinstance(other, int | float | Fraction) else exact(self), other
        )

    return method


class Ratio(Fraction):
    """Calculates and hashes as SymPy's fraction, and takes a float for what it stands for."""

    __slots__ = ()

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __pow__, __rpow__ = _arithmetic(operator.pow)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__ = _comparison(operator.eq)

    def __neg__(self) -> Ratio:
        return Ratio(-self.numerator, self.denominator)

    def __abs__(self) -> Ratio:
        return Ratio(abs(self.numerator), self.denominator)

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(exact(self))  # so it finds itself in a table

    def __repr__(self) -> str:
        return str(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(exact(self), name)
