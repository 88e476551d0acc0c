"""Expression trees, built and rewritten without SymPy's automatic evaluation.

That evaluation would cancel a claim's poles, fold its cases out of its sums, and set out to
compute ``harmonic(10**9)``.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache

from sympy import (
    Abs,
    Add,
    And,
    Basic,
    Dummy,
    Expr,
    Max,
    Min,
    Mul,
    Or,
    Piecewise,
    Pow,
    Product,
    S,
    Sum,
    Symbol,
    Tuple,
    ceiling,
    floor,
)
from sympy.core.relational import Relational
from sympy.functions.elementary.piecewise import ExprCondPair

from symdice.base.clock import tick
from symdice.base.exact import power

OVER_A_RANGE = (Sum, Product)
_CHEAP = (Relational, Abs, Min, Max, floor, ceiling)  # to work out, when given numbers


def raw(kind: type, *arguments: Basic) -> Basic:
    """Build a node exactly as given."""
    if issubclass(kind, Add | Mul | Pow):
        return kind(*arguments, evaluate=False)
    node = Basic.__new__(kind, *arguments)
    if kind in (And, Or):
        node._argset = frozenset(arguments)
    if issubclass(kind, OVER_A_RANGE):
        node.is_commutative = True
    return node


def sum_of(term: Expr, index: Symbol, first: Expr, last: Expr) -> Expr:
    """Build a sum over one index."""
    return raw(Sum, term, Tuple(index, first, last))


def like(total: Expr, term: Expr, index: Symbol, first: Expr, last: Expr) -> Expr:
    """Build a sum over one index if ``total`` is a sum, and else a product."""
    return raw(Sum if isinstance(total, Sum) else Product, term, Tuple(index, first, last))


def base_and_exponent(power: Expr) -> tuple[Expr, Expr]:
    """Take a power apart. SymPy writes 0**-k as zoo**k, which hides that it is 1 at k = 0."""
    base, exponent = power.args
    return (S.Zero, -exponent) if base is S.ComplexInfinity else (base, exponent)


def cases(*branches: tuple[Expr, Basic]) -> Expr:
    """Build a ``Piecewise`` with its branches in this order."""
    return raw(Piecewise, *(raw(ExprCondPair, S(value), S(when)) for value, when in branches))


def outermost(total: Expr) -> tuple[Expr, Symbol, Expr, Expr]:
    """Return the term, index and limits of the outer level of a sum or a product."""
    term, *inner, (index, first, last) = total.args
    return raw(total.func, term, *inner) if inner else term, index, first, last


def rebuilt(node: Basic, arguments: list[Basic]) -> Basic:
    """Return a node with new arguments. Only its arithmetic is carried out."""
    if node.is_Mul and any(argument is S.Zero for argument in arguments):
        return S.Zero
    if node.is_Add or node.is_Mul:
        return node.func(*arguments)
    if node.is_Pow and (arguments[1].is_Rational or arguments[1].free_symbols):
        return power(*arguments)  # SymPy would put floats into any other exponent, for its sign
    if isinstance(node, _CHEAP) and all(side.is_Rational for side in arguments):
        return node.func(*arguments)
    return raw(node.func, *arguments)


def rewritten(
    expr: Basic, rule: Callable[[Basic], Basic | None], as_written: bool = False
) -> Basic:
    """Replace each outermost part for which ``rule`` returns something.

    ``as_written`` leaves even the arithmetic undone, so that nothing cancels.
    """
    tick()
    if (replacement := rule(expr)) is not None:
        return replacement
    if not expr.args:
        return expr
    parts = [rewritten(part, rule, as_written) for part in expr.args]
    return raw(expr.func, *parts) if as_written else rebuilt(expr, parts)


@cache
def _index(height: int) -> Dummy:
    return Dummy("jikl"[height % 4])


def _height(expr: Basic) -> int:
    """Count the sums and products, one inside the other, in an expression."""
    own = len(expr.args) - 1 if isinstance(expr, OVER_A_RANGE) else 0
    return own + max(map(_height, expr.args), default=0)


def substituted(expr: Basic, values: Mapping[Symbol, Expr], as_written: bool = False) -> Basic:
    """Put values for free symbols.

    Each index is renamed after the height of its sum, so that equal sums look equal and no
    symbol is captured.
    """

    def rule(node: Basic) -> Basic | None:
        if isinstance(node, OVER_A_RANGE):
            term, index, *limits = outermost(node)
            new = _index(_height(term))
            first, last = (substituted(limit, values, as_written) for limit in limits)
            term = substituted(term, {**values, index: new}, as_written)
            return like(node, term, new, first, last)
        return values.get(node) if node.is_Symbol else None

    return rewritten(expr, rule, as_written)


def depth(expr: Basic) -> int:
    """Return how deeply an expression nests."""
    level, levels = {id(expr): expr}, 0
    while level:
        level = {id(part): part for node in level.values() for part in node.args}
        levels += 1
    return levels
