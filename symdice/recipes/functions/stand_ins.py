"""Stand-ins for unknown numbers, on which a user's function can be run.

A stand-in records arithmetic as an expression, and lets a ``Region`` decide each comparison, so
that ``cases`` follows both sides of it. Whatever it cannot do as the number would, it refuses.
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from fractions import Fraction
from math import isfinite
from typing import Any, NoReturn

from sympy import Expr, FunctionClass, Lambda, Mod, Rational, S, Symbol, ceiling, floor
from sympy.logic.boolalg import Boolean

from symdice.algebra.inequalities import is_integer_valued
from symdice.algebra.reals import is_declared_real
from symdice.base.errors import DiceError
from symdice.base.exact import StandIn, exact, is_value, power
from symdice.formulas.engine.region import Region, Signal
from symdice.recipes.functions.bytecode import dicts_for_dice
from symdice.recipes.functions.closures import Reach, package, symbols_of, unwatched
from symdice.recipes.functions.copying import Replacing
from symdice.recipes.node import Rolled

# These give the same value whether numbers are put in before or after. gcd, for one, does not.
_ALGEBRA = frozenset(
    "S sympify Add Mul Pow sqrt Sum Product expand factor simplify together cancel doit "  # noqa: SIM905
    "subs xreplace diff integrate".split()
)
_asked: ContextVar[set[Symbol] | None] = ContextVar("symdice_asked", default=None)


class Untraceable(Signal):
    """A function did something with a stand-in that needs the number."""


class NegativePower(ArithmeticError):
    """A face was raised to a negative power, which is not an integer."""


def note_question(symbols: Iterable[Symbol]) -> None:
    """Record that a formula is being handed out. Its symbols are bare, and not stand-ins."""
    if (asked := _asked.get()) is not None:
        asked.update(symbols)


def _refuse(*_: object) -> NoReturn:
    raise Untraceable


def _operator(operation: Callable[[Region, Expr, Expr], Any], swapped: bool = False) -> Callable:
    def method(self: Unknown, other: object) -> Any:
        if isinstance(other, Quotient):
            return NotImplemented
        if not is_value(other):
            if hasattr(other, "__array__"):  # NumPy would take "unequal" for every item's answer
                raise Untraceable
            return NotImplemented
        try:
            a, b = self.expr, exact(other)
        except DiceError:
            raise Untraceable from None
        if isinstance(other, float) and a.has(Rolled) and not other.is_integer():
            if operation not in (_le, _gt, _eq) or not is_whole(a):  # Python would round
                raise Untraceable
            b = Rational(other)  # as Python compares: 0.1 * 3 * 10 is above 3
        result = operation(self.region, *((b, a) if swapped else (a, b)))
        return _unknown(result, self.region) if isinstance(result, Expr) else result

    return method


def _both_ways(operation: Callable[[Region, Expr, Expr], Any]) -> tuple[Callable, Callable]:
    return _operator(operation), _operator(operation, swapped=True)


def _gap(a: Expr, b: Expr) -> Expr:
    """Return b - a, scaled to be an integer: a region knows nothing of other numbers."""
    is_fraction = any(side.is_Rational and not side.is_Integer for side in (a, b))
    if is_fraction and not all(isinstance(symbol, Rolled) for symbol in (b - a).free_symbols):
        raise Untraceable  # as in p > 0.5, where p is hardly meant as an integer
    gap = (b - a).as_content_primitive()[1]
    if not is_whole(gap) or any(map(is_declared_real, gap.free_symbols)):
        raise Untraceable
    return gap


def is_whole(expr: Expr) -> bool:
    """Tell whether a traced expression is an integer whenever its symbols are."""
    if expr.is_Pow and expr.base.has(Rolled):  # ``_power`` has seen to the exponent's sign
        # A face in the exponent is left out: over an endless die, the mean might diverge.
        is_fixed = not expr.exp.has(Rolled) and not expr.exp.is_negative
        return is_fixed and all(map(is_whole, expr.args))
    return all(map(is_whole, expr.args)) if expr.is_Add or expr.is_Mul else is_integer_valued(expr)


def _le(region: Region, a: Expr, b: Expr) -> bool:
    return region.le(0, _gap(a, b))


def _gt(region: Region, a: Expr, b: Expr) -> bool:
    return not _le(region, a, b)


def _eq(region: Region, a: Expr, b: Expr) -> bool:
    return region.eq(_gap(a, b), 0)


def _divmod(region: Region, top: Expr, bottom: Expr) -> tuple[Expr, Expr]:
    if _eq(region, bottom, S.Zero):
        raise ZeroDivisionError
    if not top.has(Rolled) and not bottom.has(Rolled):
        return floor(top / bottom), Mod(top, bottom)
    if not is_whole(top) or not is_whole(bottom):
        raise Untraceable
    return region.divmod(top, bottom)


def _ratio(region: Region, top: Expr, bottom: Expr) -> Expr | Quotient:
    if top.has(Rolled) or bottom.has(Rolled):
        if not is_whole(top) or not is_whole(bottom):
            raise Untraceable
        if _eq(region, bottom, S.Zero):
            raise ZeroDivisionError
        sign = 1 if _le(region, S.Zero, bottom) else -1
        return Quotient(Unknown(sign * top, region), Unknown(sign * bottom, region))
    if bottom == 0:
        raise ZeroDivisionError
    return top / bottom


def _power(region: Region, base: Expr, exponent: Expr) -> Expr:
    if (base.has(Rolled) or exponent.has(Rolled)) and not _le(region, S.Zero, exponent):
        raise NegativePower
    return power(base, exponent)


class Unknown(StandIn):
    """A face that is not rolled yet, a symbol, or an expression in those."""

    __array_ufunc__ = None  # NumPy numbers then leave arithmetic to the stand-in

    def __init__(self, expr: Expr, region: Region) -> None:
        self.expr, self.region = expr, region

    __add__, __radd__ = _both_ways(lambda _, a, b: operator.add(a, b))
    __sub__, __rsub__ = _both_ways(lambda _, a, b: operator.sub(a, b))
    __mul__, __rmul__ = _both_ways(lambda _, a, b: operator.mul(a, b))
    __truediv__, __rtruediv__ = _both_ways(_ratio)
    __floordiv__, __rfloordiv__ = _both_ways(lambda region, a, b: _divmod(region, a, b)[0])
    __mod__, __rmod__ = _both_ways(lambda region, a, b: _divmod(region, a, b)[1])
    __pow__, __rpow__ = _both_ways(_power)
    __le__, __ge__ = _both_ways(_le)
    __gt__, __lt__ = _both_ways(_gt)
    __eq__ = _operator(_eq)
    __repr__ = __format__ = __index__ = __round__ = __trunc__ = __invert__ = _refuse
    __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = _refuse
    __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = _refuse

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __pos__(self) -> Unknown:
        return self

    def __neg__(self) -> Unknown:
        return Unknown(-self.expr, self.region)

    def __abs__(self) -> Unknown:
        if not self.expr.has(Rolled):
            return Unknown(abs(self.expr), self.region)
        return self if self >= 0 else -self

    def __floor__(self) -> Unknown:
        return self._rounded(floor)

    def __ceil__(self) -> Unknown:
        return self._rounded(ceiling)

    def _rounded(self, rounding: Callable[[Expr], Expr]) -> Unknown:
        if self.expr.has(Rolled):
            raise Untraceable
        return Unknown(rounding(self.expr), self.region)

    def __bool__(self) -> bool:
        return not _eq(self.region, self.expr, S.Zero)

    def __hash__(self) -> int:
        """Refuse to be looked up, but be a key in ``Die({t: 1})`` or ``X.subs({n: v})``."""
        caller = sys._getframe(1)
        if self.expr.has(Rolled) or caller.f_lasti not in dicts_for_dice(caller.f_code):
            raise Untraceable
        return id(self)

    def __getattr__(self, name: str) -> Any:
        if name in _ALGEBRA:
            method = getattr(self.expr, name)
            return lambda *args, **named: StandIns(self.region, set()).call(method, args, named)
        if not name.startswith("_") and (hasattr(0, name) or hasattr(Symbol, name)):
            raise Untraceable
        raise AttributeError(name)


def _crosswise(compare: Callable[[Any, Any], bool]) -> Callable:
    def method(self: Quotient, other: object) -> bool:
        if isinstance(other, Quotient):
            return compare(self.top * other.bottom, other.top * self.bottom)
        if isinstance(other, float) and isfinite(other):
            meant = Fraction(other).limit_denominator()  # 3 / 5 is the very float that 0.6 is
            if float(meant) == other:
                return compare(self.top * meant.denominator, self.bottom * meant.numerator)
        if isinstance(other, int) or (isinstance(other, Unknown) and is_whole(other.expr)):
            return compare(self.top, self.bottom * other)
        raise Untraceable

    return method


class Quotient(StandIn):
    """The float that ``/`` makes of two integers, as in ``ones > len(roll) / 2``.

    It can be compared, or rounded up or down. In anything else its rounding error might show.
    """

    __array_ufunc__ = None

    def __init__(self, top: Unknown, bottom: Unknown) -> None:
        self.top, self.bottom = top, bottom  # the bottom is positive

    __lt__, __le__ = _crosswise(operator.lt), _crosswise(operator.le)
    __gt__, __ge__ = _crosswise(operator.gt), _crosswise(operator.ge)
    __eq__ = _crosswise(operator.eq)

    def __bool__(self) -> bool:
        return bool(self.top)

    def __floor__(self) -> Any:
        return self.top // self.bottom

    def __ceil__(self) -> Any:
        return -(-self.top // self.bottom)

    __getattr__ = __hash__ = __repr__ = __format__ = __index__ = __round__ = __trunc__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = __abs__ = _refuse
    __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _refuse
    __pow__ = __rpow__ = _refuse


class WholeTuple:
    """A stand-in for all the faces of a roll, or for a collection that is made of them."""

    def decoded(self, coding: Any) -> WholeTuple:
        """Return the stand-in for the outcomes that the faces are the codes of."""
        raise Untraceable


def as_tuple(faces: tuple[Any, ...]) -> Any:
    """Return the faces that a rule is called with, as the one argument of a user's function."""
    return faces[0] if len(faces) == 1 and isinstance(faces[0], WholeTuple) else faces


def _unknown(expr: Expr, region: Region) -> Any:
    """Return a stand-in, or the plain number if no symbol is left."""
    if expr.free_symbols:
        return Unknown(expr, region)
    return int(expr) if expr.is_Integer else expr


class _Holder:
    """A SymPy function, matrix or set with symbols in it, which hands them out as stand-ins."""

    def __init__(self, target: Any, stand_ins: StandIns) -> None:
        self._target, self._stand_ins = target, stand_ins

    def __call__(self, *args: Any) -> Any:
        return self._wrapped(self._target(*_bare(args)))

    def __getitem__(self, key: Any) -> Any:
        return self._wrapped(self._target[key])

    def __iter__(self) -> Iterator[Any]:
        return map(self._wrapped, self._target)

    def _wrapped(self, value: Any) -> Any:
        return self._stand_ins.within(value)

    __bool__ = __eq__ = __hash__ = __repr__ = __getattr__ = _refuse


def _bare(value: Any) -> Any:
    """Return an argument with expressions in place of stand-ins."""
    if isinstance(value, StandIn):
        if value.expr.has(Rolled):
            raise Untraceable
        return value.expr
    if isinstance(value, dict):
        return {_bare(key): _bare(item) for key, item in value.items()}
    return type(value)(map(_bare, value)) if type(value) in (list, tuple) else value


class StandIns(Replacing):
    """Puts stand-ins in place of symbols, and notes which symbols it has met."""

    watches_calls = True

    def __init__(self, region: Region, met: set[Symbol], allowed: bool = True) -> None:
        self.region, self.met, self.allowed = region, met, allowed

    def of(self, value: Any) -> Any:
        self.met |= symbols_of(value)
        if not isinstance(value, StandIn) and package(value) != "sympy":
            return value  # a die is neither equal to a face, nor true or false
        if not self.allowed:
            raise Untraceable
        if isinstance(value, StandIn):  # of a function that is being traced around this one
            return Unknown(value.expr, self.region)
        if isinstance(value, Expr) and not value.is_Matrix and not isinstance(value, Lambda):
            return Unknown(value, self.region)
        if isinstance(value, Boolean):
            raise Untraceable
        return _Holder(value, self)

    def call(self, function: Any, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        original = unwatched(function)
        if original is isinstance:
            return _is_instance(*args)
        if Reach((args, named)).symbols:
            if original in (type, id, dir) and not isinstance(args[0], StandIn | _Holder):
                return original(*args)
            name = "S" if original is S else getattr(original, "__name__", "")
            is_ours = package(getattr(original, "__self__", original)) == "sympy"
            if not (isinstance(original, FunctionClass) or (is_ours and name in _ALGEBRA)):
                raise Untraceable
            args, named = _bare(args), _bare(named)
        result = function(*args, **named)
        return self.within(result) if Reach(result).symbols else result


def _is_instance(value: object, kind: Any) -> bool:
    if not isinstance(value, StandIn):
        return isinstance(value, kind)
    is_face = all(isinstance(symbol, Rolled) for symbol in value.expr.free_symbols)
    samples = [0] if is_face and is_integer_valued(value.expr) else [0, S.Half, value.expr]
    verdicts = {isinstance(sample, kind) for sample in samples}
    if len(verdicts) > 1:
        raise Untraceable
    return verdicts.pop()


def run(function: Callable[..., Any], faces: Iterable[Any], reach: Reach, met: set[Symbol]) -> Any:
    """Call a function that has stand-ins; refuse if it may have judged a formula's bare symbols."""
    asked = set[Symbol]()
    token = _asked.set(asked)
    try:
        result = function(*faces)
    finally:
        _asked.reset(token)
    if asked and reach.decides:
        met |= {symbol for symbol in asked if not isinstance(symbol, Rolled)}
        raise Untraceable
    return result
