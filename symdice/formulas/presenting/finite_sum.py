"""A ``Sum`` and a ``Recursion`` that give the right number, however they are asked for one.

SymPy 1.14's ``Sum`` stops ``evalf`` early when the first term is tiny, fails in ``float()`` on
nested sums, and in ``doit`` looks for closed forms that are at times wrong. This one adds up terms.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import sympy
from sympy import Add, Basic, Dummy, Expr, Float, Function, Max, Min, PoleError, S, binomial
from sympy.printing.str import StrPrinter

from symdice.algebra import recursions
from symdice.algebra.evaluation import Undefined, Unknown, to_sympy, value_at
from symdice.algebra.unevaluated import raw
from symdice.base.errors import TooLarge
from symdice.base.floats import as_fraction, without_floats
from symdice.formulas.engine.indices import NestedSum
from symdice.kernels.values import exact_value, rounded_value


class _PlusFirst(StrPrinter):
    """SymPy's ``str``, but with t - j*s - 1 for its -j*s + t - 1."""

    def _as_ordered_terms(self, total: Add, order: str | None = None) -> list[Expr]:
        terms = super()._as_ordered_terms(total, order)
        first = next((t for t in terms if not t.could_extract_minus_sign()), terms[0])
        return [first, *(term for term in terms if term is not first)]


def _value(expr: Expr, bits: int | None = None) -> Expr:
    """Work out a part without symbols: exactly, unless it has floats or ``bits`` are asked for."""
    bits = bits or min((number._prec for number in expr.atoms(Float)), default=None)
    try:
        return rounded_value(without_floats(expr), {}, bits) if bits else exact_value(expr, {})
    except Undefined:
        return S.NaN


class Recursion(recursions.Recursion):
    """A recursion that turns into its value as soon as its symbols are numbers."""

    @classmethod
    def eval(cls, *arguments: Expr) -> Expr | None:
        if not any(argument.free_symbols for argument in arguments):
            with suppress(TooLarge, Unknown):  # it may lie in a case that does not apply
                return _value(raw(recursions.Recursion, *arguments))
        return None

    def _eval_evalf(self, prec: int) -> Expr | None:
        return None if self.free_symbols else _value(raw(recursions.Recursion, *self.args), prec)

    def doit(self, **hints: Any) -> Expr:
        """Follow the recursion, if only chances and the like are left as symbols."""
        inert = raw(recursions.Recursion, *self.args)
        if not self.free_symbols:
            return _value(inert)
        with suppress(Undefined, Unknown):
            return to_sympy(value_at(inert, {}))
        return self

    def _eval_derivative(self, x: Basic) -> Expr | None:
        return None if (followed := self.doit()) is self else followed.diff(x)

    def _followed(self) -> Expr:
        """SymPy would take an unknown function for a bounded one, and so find false limits."""
        if (followed := self.doit()) is self:
            raise PoleError("A recursion has no series. Give its counts and sides numbers.")
        return followed

    def _eval_rewrite_as_tractable(self, *_: Any, **hints: Any) -> Expr:
        return self._followed() if self.has(hints.get("limitvar")) else self

    def _eval_nseries(self, x: Basic, n: int, logx: Any, cdir: int = 0) -> Expr:
        return self._followed()._eval_nseries(x, n, logx, cdir)

    def _eval_as_leading_term(self, x: Basic, logx: Any, cdir: int) -> Expr:
        return self._followed().as_leading_term(x, logx=logx, cdir=cdir)


class Sum(NestedSum):
    """A sum, which is empty if its limits are reversed. It prints as a ``Sum``.

    >>> from sympy.abc import j, n, p
    >>> tail = Sum(binomial(30, j) * p**j * (1 - p) ** (30 - j), (j, 0, n))
    >>> tail.subs({n: 24, p: 0.8})
    0.572487562409679
    >>> tail.subs(n, 1).doit()
    30*p*(1 - p)**29 + (1 - p)**30
    """

    __slots__ = ()

    def outer_level(self) -> tuple[Expr, Expr, Expr, Expr]:
        """Return the term, the index and the limits of the outermost sum."""
        *inner, (index, first, last) = self.limits
        return Sum(self.function, *inner) if inner else self.function, index, first, last

    def _sympystr(self, printer: StrPrinter) -> str:
        is_sympys = type(printer) is StrPrinter and printer.order is None
        return str((_PlusFirst(printer._settings) if is_sympys else printer)._print_Sum(self))

    def _eval_subs(self, old: Basic, new: Basic) -> Expr:
        if not old.is_Symbol:
            return super()._eval_subs(old, new)
        if old not in self.free_symbols:
            return self
        term, index, first, last = self.outer_level()
        if index in new.free_symbols:
            term, index = _put(term, index, own := Dummy(index.name)), own
        # A float goes in as a fraction, so that nothing is rounded before the terms have cancelled.
        # A factor of 1.0 remembers that the value is to be a float.
        exact = as_fraction(new) if new.is_Float else new
        term = term if old == index else _put(term, old, exact)
        if new.is_Float:
            term = Float(1, precision=new._prec) * term
        total = Sum(term, (index, _put(first, old, exact), _put(last, old, exact)))
        if not total.free_symbols:
            with suppress(TooLarge, Unknown):  # it may lie in a case that does not apply
                return _value(total)
        return total

    def _eval_evalf(self, prec: int) -> Expr | None:
        with suppress(Unknown):
            return None if self.free_symbols else _value(self, prec)
        return sympy.Sum(*self.args)._eval_evalf(prec)

    def doit(self, **hints: Any) -> Expr:
        """Add up the terms if the limits are numbers. Otherwise close only the plainest sums."""
        if not self.free_symbols:
            with suppress(Unknown):
                return _value(self)
        term, index, first, last = self.outer_level()
        if first.is_number and last.is_number:
            low, high = without_floats(first), without_floats(last)
            if low.is_Integer and high.is_Integer:
                return Add(*(_put(term, index, S(i)).doit(**hints) for i in range(low, high + 1)))
        if term.has(Function, Min, Max, sympy.Sum):
            return self
        return adding_up(sympy.Sum(term, (index, first, last)).doit(**hints))


def _put(expr: Basic, symbol: Basic, value: Basic) -> Basic:
    """Substitute, without the poles that SymPy sees in parts that count for nothing."""
    if expr == symbol:
        return value
    if not expr.has(symbol):
        return expr
    if isinstance(expr, sympy.Sum):
        return expr._subs(symbol, value)
    if expr.is_Piecewise:
        tested = [(case, _put(when, symbol, value)) for case, when in expr.args]
        return expr.func(
            *((S.Zero if w is S.false else _put(c, symbol, value), w) for c, w in tested)
        )
    parts = [_put(part, symbol, value) for part in expr.args]
    if isinstance(expr, binomial) and parts[0].is_negative and not parts[1].is_number:
        return binomial(*parts, evaluate=False)  # SymPy takes a plain symbol for a fraction here
    guards = (new for old, new in zip(expr.args, parts, strict=True) if isinstance(old, binomial))
    if expr.is_Mul and S.Zero in guards:
        return S.Zero
    new = expr.func(*parts)
    if new.is_Relational and new.canonical.canonical != new.canonical:
        return new.func(new.lhs - new.rhs, 0)  # or Piecewise would turn it round for ever
    return new


def adding_up(expr: Basic) -> Basic:
    """Replace each sum and recursion by one that works itself out, and change nothing else."""
    if not expr.has(sympy.Sum, recursions.Recursion):
        return expr
    parts = [adding_up(part) for part in expr.args]
    if isinstance(expr, recursions.Recursion):
        return Recursion(*parts)
    return raw(Sum if isinstance(expr, sympy.Sum) else type(expr), *parts)
