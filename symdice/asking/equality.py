"""Whether two recipes have one distribution, and a hash that agrees."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from sympy import Dummy, Expr, Mul, S

from symdice.algebra.inequalities import is_integer_valued
from symdice.asking import any_outcomes, questions
from symdice.base.errors import DiceError
from symdice.base.limits import DEFAULTS, size_limits
from symdice.formulas.engine.polynomials import expanded, is_zero
from symdice.formulas.engine.region import searching
from symdice.mechanics.outcomes.codings import Over
from symdice.mechanics.outcomes.fractions import numerators
from symdice.mechanics.outcomes.tuples import Tuples, encoded
from symdice.mechanics.ties.mentions import ties_of
from symdice.notation.writer.rolls import spelling
from symdice.recipes.functions.stand_ins import note_question
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Roll
from symdice.routes.memo import remembered

# Fixed limits, so that the answer does not depend on where it is asked, and never takes long.
_LIMITS = {**DEFAULTS._asdict(), "work": 10**10, "digits": 10**5}


def _mean(recipe: Roll) -> Expr | None:
    def work() -> Expr | None:
        with suppress(DiceError):
            return questions.mean(recipe)
        return None

    with size_limits(**_LIMITS):
        return remembered(recipe, "fingerprint", work)


def fingerprint(recipe: Roll) -> object:
    """Return something cheap that equal rolls share: their symbols, or else their mean."""
    if ties_of(recipe):
        return recipe
    if recipe.symbols:
        return frozenset(recipe.symbols)
    mean = _mean(recipe)
    return mean if mean is not None and mean.is_Rational else None


def _are_spelt_alike(a: Roll, b: Roll) -> bool:
    """Notation has one spelling for some rolls that are built in several ways."""
    return (text := spelling(a)) is not None and text == spelling(b)


def _powers(expr: Expr, times: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Yield the bases and exponents in expr**times. SymPy keeps a**m * a**n apart."""
    for factor in Mul.make_args(expr):
        if factor.is_Pow and is_integer_valued(factor.exp):
            yield from _powers(factor.base, times * factor.exp)
        else:
            yield expanded(factor), times


def _have_one_pgf(a: Roll, b: Roll) -> bool:
    x = Dummy("x")
    first, second = questions.pgf(a, x), questions.pgf(b, x)
    with searching():
        exponents: defaultdict[Expr, Expr] = defaultdict(lambda: S.Zero)
        for base, times in (*_powers(first, S.One), *_powers(second, S.NegativeOne)):
            exponents[base] += times
        return all(map(is_zero, exponents.values())) or is_zero(first - second)


def _have_one_law(a: Roll, b: Roll) -> bool:
    """Compare rolls of labels, tuples or fractions."""
    if isinstance(a, Tuples) and isinstance(b, Tuples) and a.spelling and a.spelling == b.spelling:
        return True
    if all(isinstance(roll, Recipe) or isinstance(encoded(roll)[1], Over) for roll in (a, b)):
        return same_distribution(*numerators([a, b])[0])
    first, second = any_outcomes.pmf(a), any_outcomes.pmf(b)
    return first.keys() == second.keys() and all(is_zero(first[v] - second[v]) for v in first)


def same_distribution(a: Roll, b: Roll) -> bool:
    """Return True only if the distributions are shown to be equal."""
    if a == b:
        return True
    note_question(a.symbols | b.symbols)  # inside a function, the answer is for bare symbols
    if fingerprint(a) != fingerprint(b):
        return False
    try:
        with size_limits(**_LIMITS):
            if not (isinstance(a, Recipe) and isinstance(b, Recipe)):
                return _have_one_law(a, b)
            if a.symbols:
                return _are_spelt_alike(a, b) or _have_one_pgf(a, b)
            if not is_zero(questions.variance(a) - questions.variance(b)):
                return False
            if a.finite and b.finite:
                first, second = a.table(), b.table()
                return first.keys() == second.keys() and all(
                    first[v] * b.ways == second[v] * a.ways for v in first
                )
            return a.series() == b.series()
    except DiceError:
        return False
