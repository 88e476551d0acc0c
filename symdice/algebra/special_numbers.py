"""Named numbers of combinatorics, and what each is in powers, factorials and sums."""

from __future__ import annotations

from typing import Any

import sympy
from sympy import (
    Add,
    And,
    Basic,
    Dummy,
    Expr,
    Function,
    Le,
    Lt,
    Mul,
    PoleError,
    Pow,
    S,
    binomial,
    factorial,
    sqrt,
)
from sympy.functions.combinatorial.numbers import stirling
from sympy.printing.printer import Printer

from symdice.algebra.unevaluated import cases, raw, rewritten, sum_of


class Stirling(Function):
    """The number of ways to part n things into k groups: a Stirling number of the second kind.

    SymPy's own ``stirling`` takes no symbols.

    >>> Stirling(4, 2)
    7
    """

    nargs = 2

    @classmethod
    def eval(cls, n: Expr, k: Expr) -> Expr | None:
        n, k = (S(int(a)) if a.is_Float and (a - int(a)).is_zero else a for a in (n, k))
        if not (n.is_Integer and k.is_Integer):
            return None
        if n < 0:
            return S.NaN
        return stirling(n, k) if 0 <= k <= n else S.Zero

    def _eval_evalf(self, prec: int) -> None:
        """Whole numbers have been worked out already, and no others have a value."""

    def _eval_rewrite_as_tractable(self, n: Expr, k: Expr, **hints: Any) -> Expr:
        """Give ``limit`` the powers. It would take an unknown function for a bounded one."""
        if not self.has(hints.get("limitvar")):
            return self
        if not (k.is_Integer and k >= 0):
            raise PoleError("A Stirling number has a limit only for a given number of groups.")
        return Add(*((-1) ** (k - j) * binomial(k, j) * j**n for j in range(1, k + 1))) / factorial(
            k
        )

    @staticmethod
    def _imp_(n: float, k: float) -> int:
        """Give ``lambdify`` the numbers."""
        return int(Stirling(n, k))

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        n, k = map(printer._print, self.args)
        return rf"\left\{{{{{n} \atop {k}}}\right\}}" + (f"^{{{exp}}}" if exp else "")


def _times(*factors: Basic) -> Expr:
    return raw(Mul, *factors)


def _over(divisor: Basic) -> Expr:
    return raw(Pow, divisor, S.NegativeOne)


def _definition(node: Basic) -> Expr | None:
    """Return a formula that equals the node wherever that formula has a value."""
    j = Dummy("j")
    match node.args:
        case (n,) if isinstance(node, sympy.fibonacci | sympy.lucas):  # Binet's formula
            large, small = (raw(Pow, (1 + sign * sqrt(5)) / 2, n) for sign in (1, -1))
            return large + small if isinstance(node, sympy.lucas) else (large - small) / sqrt(5)
        case (n,) if isinstance(node, sympy.catalan):
            return _times(raw(factorial, 2 * n), *(_over(raw(factorial, m)) for m in (n, n + 1)))
        case (n,) if isinstance(node, sympy.gamma):
            return raw(factorial, raw(Add, n, S.NegativeOne))
        case (n,) if isinstance(node, sympy.subfactorial):
            term = _times(raw(Pow, S.NegativeOne, j), _over(raw(factorial, j)))
            return _times(raw(factorial, n), sum_of(term, j, S.Zero, n))
        case (top, count) if isinstance(node, sympy.ff | sympy.rf):
            highest = top if isinstance(node, sympy.ff) else raw(Add, top, count, S.NegativeOne)
            return _times(raw(factorial, count), raw(binomial, highest, count))
        case (n, k) if isinstance(node, Stirling):
            term = _times(raw(Pow, S.NegativeOne, k - j), raw(binomial, k, j), raw(Pow, j, n))
            sieve = _times(_over(raw(factorial, k)), sum_of(term, j, S.Zero, k))
            return cases((0, raw(And, raw(Lt, k, S.Zero), raw(Le, S.Zero, n))), (sieve, True))
    return None


NAMED = (
    *(sympy.fibonacci, sympy.lucas, sympy.catalan, sympy.gamma, sympy.subfactorial),
    *(sympy.ff, sympy.rf, Stirling),
)


def without_named_numbers(expr: Basic) -> Basic:
    """Write each named number by its definition.

    >>> from sympy.abc import n
    >>> without_named_numbers(sympy.catalan(n)).doit()
    factorial(2*n)/(factorial(n)*factorial(n + 1))
    """

    def rule(node: Basic) -> Basic | None:
        if not isinstance(node, NAMED):
            return None if node.has(*NAMED) else node
        return _definition(raw(node.func, *map(without_named_numbers, node.args)))

    return rewritten(expr, rule, as_written=True)
