"""Questions about a roll with outcomes of any kind, put to the integers that stand for them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from sympy import Add, Expr, Mul, Piecewise, Pow, S, Sum, Symbol, ceiling, factor, floor, sqrt

from symdice.asking import questions
from symdice.base.errors import DiceError, NoClosedForm
from symdice.base.exact import brief, exact, integer, is_value
from symdice.base.limits import metered
from symdice.formulas.engine.like_terms import collect_terms
from symdice.formulas.engine.region import Outside, Region
from symdice.kernels.rings.lowest_terms import probabilities
from symdice.mechanics.outcomes import operations
from symdice.mechanics.outcomes.codings import WHOLE, Coding, Outcome
from symdice.mechanics.outcomes.tuples import Tuples, as_tuples, encoded, has_tuples
from symdice.mechanics.outcomes.waiting import waits
from symdice.mechanics.ties.binding import joint_pgf
from symdice.mechanics.ties.joint_tables import rows_of_tallies
from symdice.recipes.conditions import is_impossible
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Roll
from symdice.recipes.selections import require_known_integers


def _decoded(table: dict[int, Any], coding: Coding) -> dict[Outcome, Any]:
    if coding is WHOLE:
        return table
    return dict(zip(coding.outcomes_of(table), table.values(), strict=True))


def pmf(roll: Roll, downto: object = None, upto: object = None) -> dict[Outcome, Expr]:
    """Return the chance of each possible outcome, perhaps only between two numbers."""
    if isinstance(roll, Tuples) and roll.event is None and downto is None and upto is None:
        with suppress(NoClosedForm), metered():
            if rows := rows_of_tallies(roll.parts):  # packed, most of their table would be zeros
                return probabilities(rows)  # type: ignore[arg-type]
    code, coding = encoded(roll)
    if downto is None and upto is None:
        return _decoded(questions.pmf(code), coding)

    def end(value: object, name: str, rounding: Any) -> int | None:
        if value is None or coding is WHOLE:
            return None if value is None else integer(value, name)
        return integer(rounding(exact(value, name) * coding.denominator), name)

    first, last = end(downto, "downto", ceiling), end(upto, "upto", floor)
    return _decoded(questions.pmf(code, first, last), coding)


def counts(roll: Roll) -> dict[Outcome, int]:
    code, coding = encoded(roll)
    return _decoded(questions.counts(code), coding)


def point(roll: Roll, outcome: object) -> Expr:
    """Return the chance of one outcome."""
    if isinstance(roll, Recipe) and (is_value(outcome) or not waits(roll)):
        if (value := exact(outcome, "The outcome")).is_number and not value.is_Integer:
            with questions.answering(roll, "that probability"):
                require_known_integers(roll)
        return questions.point(roll, value)
    event = operations.compared(roll, "=", outcome)
    return questions.point(encoded(event)[0], S.One)


def quantile(roll: Roll, level: Expr) -> Expr:
    numerator, denominator = roll.as_fraction()
    return questions.quantile(numerator, level) / denominator


def pgf(roll: Roll, variables: Any, expand: bool) -> Expr:
    """Return the mean of x**X; for tuples, of the product of such powers of their parts."""
    several = isinstance(variables, Sequence) and not isinstance(variables, str)
    for x in variables if several else [variables]:
        if not isinstance(x, Symbol):
            raise DiceError(f"The variable must be a SymPy Symbol, not {brief(x)}.")
    if not has_tuples(roll):
        if several:
            raise DiceError("Several variables are for a die of tuples. Write pgf(x).")
        return questions.pgf(roll, variables, expand)
    tuples = as_tuples(roll)
    if not several or len(variables) != len(tuples.parts):
        raise DiceError(
            f"The tuples have {len(tuples.parts)} parts. Give a variable for each: pgf((x, y))."
        )
    questions.require_unused(roll, variables)
    parts = [part.as_fraction() for part in tuples.parts]
    roots = [x ** (1 / bottom) for x, (_, bottom) in zip(variables, parts, strict=True)]

    def formula(region: Region) -> Expr:
        if not expand:
            try:
                return joint_pgf([top for top, _ in parts], roots, tuples.event, region)
            except NoClosedForm:
                pass
        code, coding = encoded(roll)
        return Add(
            *(
                p * Mul(*(x**v for x, v in zip(variables, coding.outcome(c), strict=True)))
                for c, p in code.outcomes(region).items()
            )
        )

    taken = [x.name for x in variables]
    return questions.answer(roll, "the generating function", formula, polish=False, taken=taken)


def covariance(a: Roll, b: Roll, event: Recipe | None, scaled: bool = False) -> Expr:
    """Return E[AB] - E[A] E[B] for tied rolls; if ``scaled``, over both standard deviations."""
    rolls = [operations.multiplied(a, b), a, b]
    both, first, second = (
        operations.untied(roll) if event is None else operations.given(roll, event)
        for roll in rolls
    )

    def cumulant(roll: Roll, order: int, region: Region) -> Expr:
        numerator, denominator = roll.as_fraction()
        return collect_terms(numerator.cumulants(order, region)[-1] / denominator**order, region)

    def formula(region: Region) -> Expr:
        value = cumulant(both, 1, region) - cumulant(first, 1, region) * cumulant(second, 1, region)
        if not scaled:
            return value
        variances = collect_terms(cumulant(first, 2, region) * cumulant(second, 2, region), region)
        if variances == 0:
            raise Outside
        return _over_root(collect_terms(value, region), variances, region)

    def never_varies(roll: Roll) -> bool:
        if roll.has_numeric_shape:
            return questions.variance(roll) == 0
        return is_impossible(partial(cumulant, roll, 2), roll)

    if scaled and (never_varies(first) or never_varies(second)):
        raise DiceError("A roll that never varies has no correlation: its variance is 0.")
    return questions.answer(both, "the correlation" if scaled else "the covariance", formula)


def _over_root(top: Expr, square: Expr, region: Region) -> Expr:
    """Return top/sqrt(square), with the factors that are never negative out of the root."""
    if region.is_explicit and square.has(Piecewise, Sum):  # SymPy would take long over it
        return top * Pow(square, -S.Half, evaluate=False)
    outside, inside = S.One, S.One
    for part in Mul.make_args(factor(square)):
        base, exponent = part.as_base_exp()
        if exponent.is_even and region.is_about(base) and region.surely(0, base):
            outside *= base ** (exponent / 2)
        else:
            inside *= part
    return factor(top / outside) / sqrt(inside)
