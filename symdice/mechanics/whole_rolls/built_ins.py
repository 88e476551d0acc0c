"""Python's built-in functions, as the copy of a user's function sees them.

Each is the real one, unless it is given a stand-in for a whole roll, or a generator over one.
"""

from __future__ import annotations

import builtins
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from symdice.mechanics.whole_rolls.generators import Comprehension, comprehension
from symdice.mechanics.whole_rolls.tuples import Counted, Different, Faces, Sorted, Walk
from symdice.recipes.functions.stand_ins import Untraceable


def _extreme(greatest: bool, items: Sorted, **named: Any) -> Any:
    if not named.keys() <= {"default"}:
        raise Untraceable
    if items:
        return items.changed(descending=greatest, is_in_order=True)[0]
    return max((), **named)


def _sorted(items: Sorted, *, reverse: bool = False, **others: object) -> Sorted:
    if others:
        raise Untraceable
    return items.changed(kind=list, descending=bool(reverse), is_in_order=True)


def _enumerate(items: Sorted, start: int = 0) -> Walk:
    if type(start) is not int:
        raise Untraceable
    return Walk(items, start)


_OF_ITEMS: dict[str, Callable[..., Any]] = {
    "sum": lambda items, /, start=0: start + items.total(),
    "max": partial(_extreme, True),
    "min": partial(_extreme, False),
    "sorted": _sorted,
    "enumerate": _enumerate,
    "tuple": lambda items, /: items.changed(kind=tuple),
    "list": lambda items, /: items.changed(kind=list),
    "set": Different,
    "frozenset": Different,
    "any": lambda items, /: items.zeros() < items.length(),
    "all": lambda items, /: items.zeros() < 1,
}
_OF_GENERATORS: dict[str, Callable[..., Any]] = {
    "sum": Comprehension.total,
    "any": Comprehension.any,
    "all": Comprehension.all,
}


def _consuming(name: str, *args: Any, **named: Any) -> Any:
    """Call a function that goes through its first argument, as ``sum`` does."""
    first = args[0] if len(args) == 1 or (args and name in ("sum", "enumerate")) else None
    if type(first) is Walk and first.numbered_from is None:
        first = first.take()
    if isinstance(first, Sorted):
        return _OF_ITEMS[name](first, *args[1:], **named)
    is_plain = name in _OF_GENERATORS and len(args) == 1 and not named
    if is_plain and (found := comprehension(first)) is not None:
        return _OF_GENERATORS[name](found)
    return getattr(builtins, name)(*args, **named)


def _len(items: Any, /) -> Any:
    if isinstance(items, Different):
        return items.of.different()
    return items.length() if isinstance(items, Sorted) else len(items)


def _reversed(items: Any, /) -> Any:
    return iter(items[::-1]) if isinstance(items, Sorted) else reversed(items)


def _counter(*args: Any, **named: Any) -> Any:
    is_of_a_roll = len(args) == 1 and not named and isinstance(args[0], Faces) and args[0].is_whole
    return Counted(*args) if is_of_a_roll else Counter(*args, **named)


BUILT_INS: dict[Any, Callable[..., Any]] = {
    **{getattr(builtins, name): partial(_consuming, name) for name in _OF_ITEMS},
    len: _len,
    reversed: _reversed,
    Counter: _counter,
}
