"""Tracing a function whose arguments and results are tuples of unknown integers, and labels.

A template is such a value with a variable in place of each integer: ``(z0, "open", (z1, z2))``.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from functools import cache
from itertools import count
from typing import Any, TypeAlias

from sympy import Expr, S, Symbol

from symdice.base.errors import DiceError, NoClosedForm
from symdice.formulas.engine.region import Region
from symdice.recipes.functions.closures import Reach
from symdice.recipes.functions.stand_ins import Unknown, Untraceable, is_whole
from symdice.recipes.functions.tracing import Guards, branches_of, holds_for_rolls
from symdice.recipes.node import Rolled
from symdice.recipes.recipe import Recipe

Template: TypeAlias = Any


@cache
def variable(name: str) -> Rolled:
    """Return the one variable of that name, so that equal traces are equal."""
    return Rolled(name)


def changed(value: Any, change: Callable[[Expr], Any]) -> Any:
    """Change each integer in a value, from left to right. Refuse one that may hide others."""
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)([changed(part, change) for part in value])
    if value is None or isinstance(value, bool | str | Enum):
        return value
    number = value.expr if isinstance(value, Unknown) else value
    if not isinstance(number, int | Expr) or not is_whole(S(number)):
        raise NoClosedForm
    return change(S(number))


def template_of(value: Any) -> Template:
    places = count()
    return changed(value, lambda _: variable(f"z{next(places)}"))


def integers_in(value: Any) -> tuple[Expr, ...]:
    found: list[Expr] = []
    changed(value, found.append)
    return tuple(found)


def filled(template: Template, integers: Iterable[Expr]) -> Any:
    left = iter(integers)
    return changed(template, lambda _: next(left))


def traced_on(
    function: Callable[..., Any], templates: Sequence[Template], start: Region
) -> list[tuple[Guards, Any]]:
    """Return each branch of a function with its result: a value in the variables, or a roll."""

    def stand_ins(region: Region) -> Iterable[Any]:
        return changed(tuple(templates), lambda unknown: Unknown(unknown, region))

    if (reach := Reach(function)).unmasks:
        raise NoClosedForm
    try:
        found = branches_of(reach, stand_ins, start, met := set[Symbol]())
    except (DiceError, Untraceable):
        raise NoClosedForm from None
    if any(not isinstance(symbol, Rolled) for symbol in met - reach.symbols):
        raise NoClosedForm  # it makes a symbol of its own
    branches = []
    for part, result in found:
        if not isinstance(result, Recipe):
            result = changed(result, lambda number: number)  # which refuses an exception too
        elif not holds_for_rolls(result, part):
            raise NoClosedForm
        guards = tuple(row.expr for row in part.inequalities[len(start.inequalities) :])
        branches.append((guards, result))
    return branches
