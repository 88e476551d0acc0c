"""The recurrence of a formula that is right only up to some n, as for n cards from a deck.

A recurrence of the formula for all n is one for the allowed n too. But the formula may have no
value beyond its end. If that end is a number, there are finitely many values, so a candidate that
gives every one of them is proved.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from sympy import And, Expr, Integer, Symbol

from symdice.algebra.inequalities import Inequality
from symdice.base.clock import tick
from symdice.base.errors import NoClosedForm
from symdice.formulas.engine.region import Region
from symdice.formulas.recurrences.deriving import of_formula
from symdice.formulas.recurrences.equations import Solution
from symdice.formulas.recurrences.guessing import Guesser

_MOST_VALUES = 1000
_FEW = 3  # starting values


def upper_bounds(rows: Sequence[Inequality], n: Symbol) -> list[Inequality]:
    """Return the inequalities that fail for large n."""
    return [row for row in rows if dict(row.terms).get(n, 0) < 0]


def _from_every_value(formula: Expr, n: Symbol, allowed: range) -> list[Solution]:
    values = []
    for at in allowed:
        tick()
        values.append(formula.subs(n, Integer(at)))
    found = Guesser(values, allowed.start, n).recurrence(is_complete=True)
    return [found[0]] if found else []


def up_to_a_bound(formula: Expr, n: Symbol, rows: Sequence[Inequality]) -> Solution:
    """Return the recurrence of a formula that is right where inequalities hold which bound n.

    >>> from sympy.abc import n
    >>> from symdice.algebra.inequalities import nonnegative
    >>> up_to_a_bound(2**n, n, [nonnegative(5 - n)]).last
    5
    """
    bounds, region = upper_bounds(rows, n), Region(rows)
    first, last = max(0, region.least(n)), -region.least(-n)
    found = []
    with suppress(NoClosedForm):
        derived = of_formula(formula, n, [row for row in rows if row not in bounds])
        if not derived.origin and min(derived.initial) <= first:
            found.append(derived)
    is_listable = 0 <= last - first < _MOST_VALUES and all(len(row.terms) == 1 for row in bounds)
    if is_listable and (not found or len(found[0].initial) > _FEW):
        with suppress(NoClosedForm):
            found += _from_every_value(formula, n, range(first, last + 1))
    if not found:
        raise NoClosedForm(f"It needs {bounds[0].relation()}, and no rule is known up to there.")
    solution = min(found, key=lambda one: len(one.initial))
    return solution._replace(
        initial={at: value for at, value in solution.initial.items() if at <= max(first, last)},
        assumed=And(solution.assumed, *(row.relation() for row in bounds)),
        last=int(last) if last.is_finite else None,
    )
