"""Building a ``Sum`` that means what it says, and taking one apart."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from operator import is_
from typing import Self, cast

from sympy import (
    And,
    Basic,
    Expr,
    Max,
    Min,
    Mod,
    Or,
    Piecewise,
    Pow,
    S,
    Sum,
    Tuple,
    binomial,
    floor,
    ordered,
)
from sympy.core.relational import Relational
from sympy.functions.elementary.piecewise import ExprCondPair

from symdice.algebra.unevaluated import cases, raw

Range = tuple[Expr, Expr, Expr]


def outer_level(total: Sum) -> tuple[Expr, Range]:
    """Return the term and the range of a sum's outermost index."""
    *inner, outer = total.limits
    return total.func(total.function, *inner) if inner else total.function, outer


class NestedSum(Sum):
    """A ``Sum`` that keeps its cases where they are.

    SymPy lifts a Piecewise out of an inner sum even when its conditions hold that sum's index, and
    multiplies out the cases of several.
    """

    __slots__ = ()

    def __new__(cls, term: Expr, *limits: Sequence[Expr]) -> Self:
        term, ranges = S(term), [Tuple(*limit) for limit in limits]
        if isinstance(term, Sum):
            term, ranges = term.function, [*term.limits, *ranges]
        return cast(Self, raw(cls, term, *ranges))

    @property
    def free_symbols(self) -> set[Basic]:
        """SymPy's own builds the whole term anew, at each level of nesting."""
        symbols: set[Basic] = self.function.free_symbols
        for index, low, high in self.limits:
            symbols = symbols - {index} | low.free_symbols | high.free_symbols
        return symbols


@lru_cache(maxsize=1024)
def _canonical(condition: Basic) -> Basic:
    """Turn each comparison the way that SymPy's ``Piecewise`` does."""
    if isinstance(condition, And | Or):
        return with_parts(condition, [*map(_canonical, condition.args)])
    if not condition.is_Relational:
        return condition
    turned = condition.canonical
    number, rest = turned.lhs.as_coeff_Add()
    return raw(turned.func, rest, turned.rhs - number) if turned.rhs.is_Rational else turned


def with_parts(node: Basic, parts: Sequence[Basic]) -> Basic:
    """Rebuild a node whose parts differ only in the names of indices.

    There is nothing new to simplify then, which SymPy would take long to find out.
    """
    if all(map(is_, parts, node.args)):
        return node
    if isinstance(node, Min | Max):
        return node.func(*parts, evaluate=False)
    if isinstance(node, And | Or):
        return raw(node.func, *ordered(parts))
    if isinstance(node, Piecewise):
        return cases(*((value, _canonical(when)) for value, when in parts))
    if isinstance(node, Sum | Pow | ExprCondPair | Relational | Mod | floor | binomial):
        return raw(node.func, *parts)
    return node.func(*parts)


def renamed(expr: Basic, index: Expr, name: Expr) -> Basic:
    """Give an index a name that the expression does not use."""
    if not expr.args:
        return name if expr == index else expr
    return with_parts(expr, [renamed(part, index, name) for part in expr.args])


def summed(term: Expr, limits: Range) -> Expr:
    """Return ``Sum(term, limits)``, in a form whose meaning SymPy will not change."""

    def is_at_risk(inner: Sum) -> bool:
        pieces = (piece for piece in inner.atoms(Piecewise) if piece.has(limits[0]))
        return any(case.has(*inner.variables) for piece in pieces for _, case in piece.args)

    is_risky = term.has(NestedSum) or any(map(is_at_risk, term.atoms(Sum)))
    return (NestedSum if is_risky else Sum)(term, limits)
