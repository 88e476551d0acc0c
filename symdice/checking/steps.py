"""Putting derivations together: a rule for the whole roll, then the steps of its parts."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import chain, count
from typing import NamedTuple, TypeAlias

from sympy import Basic, Dummy, Expr, Sum, Symbol

from symdice.checking.trees import rewritten
from symdice.display.tables import Sheet
from symdice.mechanics.recipe import Recipe


class Line(NamedTuple):
    """A step, perhaps with a table."""

    reason: str
    expr: Expr
    table: Sheet | None = None


Lines: TypeAlias = list[Line]


def known(value: Expr) -> Lines:
    """Return a value that needs no explaining."""
    return [Line("", value)]


def name_of(recipe: Recipe) -> str:
    """Name a part of a roll in a reason."""
    text = repr(recipe) if recipe.size <= 20 else ""
    return text if 0 < len(text) <= 70 else "this part"


def indices(taken: Iterable[Symbol], wanted: str) -> list[Symbol]:
    """Return summation indices with these names, or others where the roll has them."""
    used, found = {symbol.name for symbol in taken}, []
    for letter in wanted:
        names = chain(letter, "mruvw", (f"{letter}{number}" for number in count(1)))
        found.append(Symbol(next(name for name in names if name not in used)))
        used.add(found[-1].name)
    return found


def filled(rule: Callable[..., Expr], values: list[Expr]) -> Expr:
    """Apply a rule, leaving its arithmetic on numbers undone so that a reader can follow it."""
    stand_ins = [Dummy() if value.is_Rational and value != 0 else value for value in values]
    numbers = {a: b for a, b in zip(stand_ins, values, strict=True) if a is not b}

    def put(node: Basic) -> Basic | None:
        return numbers.get(node) if node.free_symbols & numbers.keys() else node

    return rewritten(rule(*stand_ins), put, as_written=True)


def combined(reason: str, rule: Callable[..., Expr], *parts: Lines) -> Lines:
    """Apply a rule to the first lines of its parts, then go through each part's other lines."""
    values = [part[0].expr for part in parts]
    reasons = dict.fromkeys([reason, *(part[0].reason for part in parts)])
    table = next((part[0].table for part in parts if part[0].table), None)
    lines = [Line(" ".join(filter(None, reasons)), filled(rule, values), table)]
    for part in (part for place, part in enumerate(parts) if part not in parts[:place]):
        for line in part[1:]:
            values = [line.expr if p == part else v for p, v in zip(parts, values, strict=True)]
            lines.append(line._replace(expr=filled(rule, values)))
    return lines


def ending_in(lines: Lines, reason: str, value: Expr) -> Lines:
    """Return the lines with a last one for the result, unless they already end in it."""
    return lines if lines[-1].expr == value else [*lines, Line(reason, value)]


def series(term: Callable[[Expr], Expr], index: Symbol, first: Expr, last: Expr) -> Expr:
    """Return a sum, or its one term."""
    return term(first) if first == last else Sum(term(index), (index, first, last))
