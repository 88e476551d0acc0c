"""A user's rule on exploding dice, where it treats all high faces alike.

The rule is run with a stand-in for each high face, of which it can learn only that it is at least
some cap. If that is enough for every result, clamping the dice at the cap changes nothing, and
makes the pool finite. A comparison that the cap does not settle says how far to raise it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import combinations_with_replacement, product
from operator import sub
from typing import Any, NoReturn, TypeVar

from sympy import Integer, S

from symdice.base.exact import StandIn
from symdice.base.limits import current
from symdice.formulas.engine.region import INFINITY, Region, Signal, is_infinite
from symdice.kernels.pools.evaluator import Step
from symdice.kernels.rings.cost_model import selections
from symdice.mechanics.dice.arithmetic import clamp
from symdice.mechanics.pools.groups import MOST_SUMMED_OVER, Group
from symdice.recipes.functions.closures import Reach
from symdice.recipes.functions.copying import rebuilt
from symdice.recipes.functions.stand_ins import StandIns, Untraceable
from symdice.recipes.functions.tracing import Function

T = TypeVar("T")
_MOST_CAPS = 30
_MOST_ROLLS_OF_A_FEW_DICE = 5000  # past that, tracing the function is quicker
_MOST_ORDERS = 2000  # of the high faces among themselves, in one call


class _CapTooLow(Signal):
    def __init__(self, shortfall: int) -> None:
        self.shortfall = shortfall


class _Choices:
    """Answers each comparison of two high faces, both ways in turn."""

    def __init__(self) -> None:
        self.path: list[bool] = []
        self.made = 0

    def choose(self) -> bool:
        if self.made == len(self.path):
            self.path.append(False)
        self.made += 1
        return self.path[self.made - 1]

    def runs(self) -> Iterator[None]:
        for _ in range(_MOST_ORDERS):
            yield
            while self.path and self.path[-1]:
                self.path.pop()
            if not self.path:
                return
            self.path[-1], self.made = True, 0
        raise Untraceable


def _refuse(*_: object) -> NoReturn:
    raise Untraceable


class High(StandIn):
    """Some integer from ``least`` up. Raising the cap by ``scale`` raises that by 1 or more."""

    def __init__(self, least: int, choices: _Choices, scale: int = 1) -> None:
        self.least, self.choices, self.scale = least, choices, scale

    def _is_from(self, other: Any, gap: int) -> bool:
        """Tell whether this is at least ``other + gap``."""
        if isinstance(other, High):
            return self.choices.choose()
        if (shortfall := _integer(other) + gap - self.least) > 0:
            raise _CapTooLow(shortfall * self.scale)
        return True

    def __ge__(self, other: Any) -> bool:
        return self._is_from(other, 0)

    def __gt__(self, other: Any) -> bool:
        return self._is_from(other, 1)

    def __lt__(self, other: Any) -> bool:
        return not self >= other

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __eq__(self, other: object) -> bool:
        return self <= other

    def __bool__(self) -> bool:
        return self > 0

    def __add__(self, other: Any) -> High:
        more = other.least if isinstance(other, High) else _integer(other)
        return High(self.least + more, self.choices, self.scale)

    def __sub__(self, other: Any) -> High:
        return self + -_integer(other)

    def __mul__(self, other: Any) -> High | int:
        if (factor := _integer(other)) < 0:
            raise Untraceable
        return High(self.least * factor, self.choices, self.scale) if factor else 0

    def __floordiv__(self, other: Any) -> High:
        if (divisor := _integer(other)) <= 0:
            raise Untraceable
        return High(self.least // divisor, self.choices, self.scale * divisor)

    __radd__, __rmul__ = __add__, __mul__
    __hash__ = __repr__ = __format__ = __getattr__ = __index__ = __float__ = _refuse
    __rsub__ = __neg__ = __abs__ = __mod__ = __rmod__ = __rfloordiv__ = __divmod__ = _refuse
    __truediv__ = __rtruediv__ = __pow__ = __rpow__ = _refuse


def _integer(value: object) -> int:
    if not isinstance(value, int):
        raise Untraceable
    return value


def _agreed(call: Callable[[High], T], cap: int) -> T:
    """Return the one result that a call has, however the high faces compare."""
    choices = _Choices()
    try:
        results = {call(High(cap, choices)) for _ in choices.runs()}
    except Exception:  # a fault of the function's own shows when it is called on numbers
        raise Untraceable from None
    if len(results) > 1:
        raise Untraceable
    return results.pop()


def _watched(function: Callable[..., T]) -> Callable[..., T]:
    """Return a copy of a function that cannot tell a stand-in from a number unnoticed."""
    reach = Reach(function)
    if reach.unmasks:
        raise Untraceable
    return rebuilt(reach, StandIns(Region(), set(), allowed=False))


def clamped(groups: Sequence[Group], cap: int) -> list[Group]:
    """Return the pool with each die that can pass the cap clamped there. Cards are left alone."""
    limits = -INFINITY, Integer(cap)
    return [replace(g, die=clamp(g.die, *limits)) if g.is_independent else g for g in groups]


def _with_a_cap(groups: Sequence[Group], attempt: Callable[[int], T]) -> T | None:
    if not all(g.has_numeric_shape and g.adds is None for g in groups):
        return None
    ends = [g.shown.bounds(Region()) for g in groups]
    if any(is_infinite(low) for low, _ in ends):
        return None
    cards = (high + 1 for g, (_, high) in zip(groups, ends, strict=True) if not g.is_independent)
    cap = int(max([min(low for low, _ in ends), *cards]))
    with suppress(Untraceable):
        for _ in range(_MOST_CAPS):
            try:
                return attempt(cap)
            except _CapTooLow as signal:
                cap += signal.shortfall
    return None


def _on_faces(function: Function, lows: Sequence[int], highs: int, high: High) -> object:
    return function(*lows, *(High(high.least, high.choices) for _ in range(highs)))


def clamped_for_functions(groups: Sequence[Group], *functions: Function) -> list[Group] | None:
    """Return a finite pool on which some functions of the ascending faces do the same."""
    number = sum((g.count for g in groups), S.Zero)
    is_traceable = number.is_Integer and number <= MOST_SUMMED_OVER
    most = _MOST_ROLLS_OF_A_FEW_DICE if is_traceable else current().multisets // 10

    def attempt(cap: int) -> list[Group]:
        finite, calls = clamped(groups, cap), list(map(_watched, functions))
        lows = sorted({v for g in finite for v in g.shown.table() if v < cap}, reverse=True)
        if selections(len(lows) + 1, int(number)) > most:
            raise Untraceable
        for highs in range(number, 0, -1):
            # The faces nearest the cap come first, since they are the likeliest to raise it.
            for low in combinations_with_replacement(lows, number - highs):
                for call in calls:
                    _agreed(partial(_on_faces, call, low[::-1], highs), cap)
        return finite

    return _with_a_cap(groups, attempt)


def with_high_faces_as_one(
    groups: Sequence[Group], step: Step, run: Callable[[int, Step], T]
) -> T | None:
    """Return ``run(cap, step)``, with a step that takes the face ``cap`` for all from there up.

    That is right if it does not matter how the high dice are spread over the high faces.
    """

    def attempt(cap: int) -> T:
        watched = _watched(step)

        @cache
        def after(state: Hashable, counts: tuple[int, ...]) -> Hashable:
            following = _agreed(lambda high: watched(state, high, *counts), cap)
            if not any(counts) and following != state:
                raise Untraceable
            for first in product(*(range(count + 1) for count in counts)) if any(counts) else ():
                rest = tuple(map(sub, counts, first))
                if not any(first):
                    after(state, first), after(following, first)
                elif any(rest) and after(after(state, first), rest) != following:
                    raise Untraceable
            return following

        return run(cap, lambda state, v, *n: after(state, n) if v == cap else step(state, v, *n))

    return _with_a_cap(groups, attempt)
