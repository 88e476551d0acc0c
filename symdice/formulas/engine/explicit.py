"""Explicit formulas, for a question that has no closed form or too many cases for one.

Ordinarily each case of one part of a roll is combined with each case of the others, so the cases
multiply. In an explicit region every part keeps its own cases, as a ``Piecewise`` in its place, and
sums stay as they are written. The cases then only add up, and the formula is as long as the roll.
Where no finite sum will do either, a last attempt allows recursions (see ``recursions.py``).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from sympy import Expr, Piecewise, S

from symdice.algebra.inequalities import Inequality
from symdice.algebra.recursions import Recursion
from symdice.base import limits
from symdice.base.clock import allowed, seconds_left, tick, watching
from symdice.base.errors import NoClosedForm
from symdice.formulas.engine.piecewise import by_cases, conjunction, essential
from symdice.formulas.engine.region import OutOfSteps, Outside, Region, Split

# Each case applies if its inequalities hold and no earlier case does. None is a case with no value.
_Cases: TypeAlias = list[tuple[tuple[Inequality, ...], Sequence[Expr] | None]]

_SOME, _MOST = 1 / 3, 5 / 6  # of the time that is left


def _cases(formula: Callable[[Region], Sequence[Expr]], region: Region) -> _Cases:
    try:
        return [((), formula(region))]
    except Outside:
        return [((), None)]
    except Split as split:
        test = split.inequality
    yes, no = (_cases(formula, region.given(side)) for side in (test, test.negated()))
    if len(yes) == 1 and (len(no) > 1 or not any(yes[0][1] or ())):
        yes, no, test = no, yes, test.negated()  # the plainest case is left for "otherwise"
    return [((test, *tests), values) for tests, values in yes] + no


def _joined(cases: Sequence[tuple[Sequence[Inequality], Expr]], region: Region) -> Expr:
    *branches, (_, otherwise) = cases
    while branches and branches[-1][1] == otherwise:
        branches.pop()
    if not branches:
        return otherwise
    pairs = ((value, conjunction(essential(tests, region), region)) for tests, value in branches)
    return Piecewise(*pairs, (otherwise, True), evaluate=False)


def each_in_place(formula: Callable[[Region], Sequence[Expr]], region: Region) -> list[Expr]:
    """Return several values as ``in_place`` returns one."""
    if not region.is_explicit:
        return list(formula(region))
    found = _cases(formula, region)
    size = next((len(values) for _, values in found if values is not None), None)
    if size is None:
        raise Outside
    # A roll that makes no sense in some case has the chance 0 to be made there, so any finite
    # value will do.
    return [
        _joined(
            [(tests, S.Zero if values is None else values[i]) for tests, values in found], region
        )
        for i in range(size)
    ]


def in_place(formula: Callable[[Region], Expr], region: Region) -> Expr:
    """Return a formula's value. In an explicit region it holds its own cases, and never splits.

    >>> from sympy.abc import a
    >>> 1 + in_place(lambda region: region.max(a, 3), Region().explicit())
    Piecewise((a, a >= 3), (3, True)) + 1
    """
    return each_in_place(lambda part: [formula(part)], region)[0]


def plainest(formula: Callable[[Region], Expr], region: Region, polish: bool) -> Expr:
    """Return a formula in closed form; failing that with sums; and failing that with recursions.

    Recursions are allowed before they are ruled out, since that attempt is the likeliest to end in
    time, and it gives the sums anyway if it meets no recursion.
    """
    refusals, slow = list[Exception](), list[Callable[[], Expr]]()

    def attempt(work: Callable[[], Expr], share: float) -> Expr | None:
        with allowed(share * seconds_left()):
            try:
                # Setting the limits again undoes any change to them that the deadline cuts short.
                with limits.within(limits.current()), watching():
                    return work()
            except (NoClosedForm, OutOfSteps) as error:
                refusals.append(error)
            except RecursionError:  # sums can nest deeper than Python's stack
                refusals.append(NoClosedForm())
            return None
        tick()
        slow.append(work)
        return None

    found = attempt(partial(by_cases, formula, region, polish=polish), _SOME)
    if found is not None:
        return found
    found = attempt(lambda: in_place(formula, region.explicit(recurs=True)), _MOST)
    if found is not None and not found.has(Recursion):
        return found
    share = _MOST if found is None else _SOME
    in_sums = attempt(lambda: in_place(formula, region.explicit()), share)
    if (best := found if in_sums is None else in_sums) is not None:
        return best
    if slow:  # it gets all the time that is left
        return slow[-1]()
    raise refusals[0]
