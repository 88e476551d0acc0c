"""A function of the parts of tuples that cannot be listed, traced with an unknown for each part."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from symdice.mechanics.dice.mapping import OfParts
from symdice.mechanics.outcomes.functions import mapped_to_any, takes_parts
from symdice.mechanics.outcomes.tuples import Tuples
from symdice.mechanics.ties.binding import untied
from symdice.recipes.functions.stand_ins import as_tuple
from symdice.recipes.functions.tracing import Opaque, traced
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Roll


def with_tuple(f: Callable[[Any], Any], *parts: Any) -> Any:
    return f(as_tuple(parts))


def mapped_parts(roll: Tuples, f: Callable[..., Any]) -> Roll | None:
    """Return a function of tuples of integers, if it can be traced."""
    roll = roll.opened()
    parts = tuple(part for part in roll.parts if isinstance(part, Recipe))
    if len(parts) < len(roll.parts):
        return None
    alone = [untied(part) for part in parts]
    found = mapped_to_any(
        lambda g: OfParts(parts, traced(g, alone, len(parts), ascending=False)),
        f if takes_parts(f) else partial(with_tuple, f),
    )
    is_held = isinstance(found, OfParts) and isinstance(found.rule, Opaque)
    return None if is_held else roll.closed(found)
