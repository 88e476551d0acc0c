"""The total of any number of any dice, as a recursion over the dice.

With m dice to go and u so far, the mean of what is asked is f(m, u) = Σ_v p(v) f(m - 1, u + v).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from sympy import Add, Expr, expand

from symdice.algebra.inequalities import nonnegative
from symdice.formulas.engine.explicit import in_place
from symdice.formulas.engine.recursions import Again, if_else, recursion
from symdice.formulas.engine.region import INFINITY, Region, is_infinite
from symdice.formulas.engine.sums import Term


class Summand(NamedTuple):
    """Some equal dice. ``mean`` is that of a function which is 0 above the face it is given."""

    number: Expr
    low: Expr
    mean: Callable[[Term, Expr, Region], Expr]


def die_by_die(
    dice: Sequence[Summand], start: Expr, most: Expr, function: Term, region: Region
) -> Expr:
    """Return the mean of a function of ``start`` plus some dice, which is 0 above ``most``."""
    is_cut = not any(map(is_infinite, [most, *(kind.low for kind in dice)]))

    def body(again: Again, variables: Sequence[Expr], inner: Region) -> Expr:
        *left, total = variables

        def one_more(place: int, part: Region) -> Expr:
            fewer = [number - 1 if i == place else number for i, number in enumerate(left)]
            least = Add(*(fewer[i] * dice[i].low for i in range(place, len(dice)) if is_cut))
            room = expand(most - total - least) if is_cut else INFINITY
            return dice[place].mean(lambda face, _: again(*fewer, total + face), room, part)

        value = in_place(partial(function, total), inner)
        for place in reversed(range(len(dice))):
            rolled = in_place(partial(one_more, place), inner)
            value = if_else(nonnegative(left[place] - 1), rolled, value)
        return value

    names = ["m"] if len(dice) == 1 else [f"m{i + 1}" for i in range(len(dice))]
    counts = {name: kind.number for name, kind in zip(names, dice, strict=True)}
    return recursion({**counts, "u": start}, body, region)
