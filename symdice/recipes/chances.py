"""A chance is not an integer, even where it also serves as a threshold or a face.

Formulas take each symbol in a count, side, face or threshold for an integer. If one is also in
a weight, as in ``hits(4, p) >= 4*p``, it is marked as real throughout the roll. A threshold is
then rounded, and any other parameter gets the condition that it is whole.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from sympy import Dummy, Expr, Symbol

from symdice.algebra.inequalities import is_integer_valued
from symdice.algebra.reals import Real
from symdice.base.errors import DiceError
from symdice.recipes.functions.tracing import Opaque, Traced
from symdice.recipes.node import Node

N = TypeVar("N", bound=Node)


def _nodes(root: Node, symbols: frozenset[Symbol]) -> Iterator[Node]:
    """Yield, once each, the nodes with one of these symbols in their shape."""
    seen, pending = set[int](), [root]
    while pending:
        node = pending.pop()
        if id(node) not in seen and node.shape_symbols & symbols:
            seen.add(id(node))
            yield node
            pending += [inner for inner in node.contents() if isinstance(inner, Node)]


def real_symbols(roll: Node) -> frozenset[Symbol]:
    """Return the symbols that need not be integers."""
    return _chances(roll) | _real_thresholds(roll)


def _real_thresholds(roll: Node) -> frozenset[Symbol]:
    """Return the symbols that the roll's shape holds only under the mark."""
    nodes = _nodes(roll, roll.shape_symbols)
    parts = [part for node in nodes for part in node.contents() if isinstance(part, Expr)]
    marks = {mark: Dummy() for part in parts for mark in part.atoms(Real)}
    plain = (part.xreplace(marks).free_symbols for part in parts if marks)
    return frozenset(mark.args[0] for mark in marks).difference(*plain)


def _chances(roll: Node) -> frozenset[Symbol]:
    """Return the symbols in weights, but for those that count, as n does in ``hits(n, 1/n)``."""
    weights = frozenset(s for s in roll.census.weight_symbols if not s.is_integer)
    counting = set()
    for count in (c for node in _nodes(roll, weights) for c in node.counting_parameters()):
        if len(shared := count.free_symbols & weights) == 1 and is_integer_valued(count):
            counting |= {symbol for symbol in shared if count.diff(symbol) in (1, -1)}
    return weights - counting


def marked(roll: N, symbols: frozenset[Symbol]) -> N:
    """Return a roll in which these symbols are real."""
    for node in list(_nodes(roll, symbols)):
        if isinstance(node, Opaque):  # there is no formula until these have numbers
            symbols -= node.shape_symbols
        elif isinstance(node, Traced) and (compared := node.compared & symbols):
            name = min(symbol.name for symbol in compared)  # its cases took it for an integer
            raise DiceError(
                f"{name} is in a chance, and a function of faces can only compare whole numbers. "
                f"Compare the roll itself, as in X >= 4*{name}, or give {name} a number first, "
                f"or declare it whole: Symbol('{name}', integer=True)."
            )
    return roll.subs({symbol: Real(symbol) for symbol in symbols})


def holds_a_chance(roll: Node) -> bool:
    """Tell whether a held function has a symbol that is a chance somewhere in a roll."""
    if roll.shape_symbols.isdisjoint(roll.census.weight_symbols):
        return False
    return any(isinstance(node, Opaque) for node in _nodes(roll, _chances(roll)))


def with_real_chances(roll: N) -> N:
    """Mark the symbols that are both chances and part of the roll's shape."""
    if roll.shape_symbols.isdisjoint(roll.census.weight_symbols):
        return roll
    return marked(roll, _chances(roll) & roll.shape_symbols)
