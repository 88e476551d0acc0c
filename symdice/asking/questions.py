"""Questions about a whole recipe: run its rules over its domain, and hand out a tidy answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from math import isqrt
from statistics import NormalDist

from sympy import Expr, Integer, S, Sum, Symbol, ceiling, default_sort_key, expand
from sympy.logic.boolalg import Boolean

from symdice.algebra.reals import Real
from symdice.algebra.recursions import Recursion
from symdice.base.clock import allowed, watching
from symdice.base.errors import DiceError, NoClosedForm, TooLarge, advice
from symdice.base.exact import brief, by_name
from symdice.base.limits import cheaply, metered, require, require_table
from symdice.formulas.dice.cumulants import moments_from
from symdice.formulas.engine.explicit import plainest
from symdice.formulas.engine.piecewise import by_cases
from symdice.formulas.engine.region import (
    INFINITY,
    OutOfSteps,
    Outside,
    Region,
    cases,
    is_infinite,
    searching,
)
from symdice.formulas.presenting import present
from symdice.kernels.rings.counts import Counts, is_numeric
from symdice.kernels.rings.lowest_terms import probabilities
from symdice.kernels.rings.weights import counts_of
from symdice.mechanics.dice.shifting import pgf_from_zero
from symdice.recipes.chances import holds_a_chance, marked, real_symbols
from symdice.recipes.conditions import domain
from symdice.recipes.functions.stand_ins import note_question
from symdice.recipes.recipe import MOST_OUTCOMES_BY_FORMULA, Recipe
from symdice.recipes.roll import Roll
from symdice.recipes.selections import has_uncalled_function, rounded
from symdice.routes.memo import UNANSWERED
from symdice.routes.numeric import Chances, Unbounded, polynomial

_FEW_OUTCOMES = 100
_NEAR = 100  # outcomes from the least, within which a quantile needs no first guess
_MOST_PARTS_NAMED = 60


def _names(symbols: Iterable[Symbol]) -> list[str]:
    return [symbol.name for symbol in sorted(symbols, key=default_sort_key)]


def listing(words: list[str], conjunction: str) -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]


def _is_search(recipe: Roll, targets: Iterable[Expr]) -> bool:
    """Tell whether a question needs a formula, since no table can answer it."""
    return not (recipe.has_numeric_shape and all(t.is_number for t in targets))


@contextmanager
def answering(recipe: Roll, what: str, *targets: Expr) -> Iterator[None]:
    """Turn a rule's bare refusal into one that says what to do."""
    note_question(recipe.symbols.union(*(target.free_symbols for target in targets)))
    try:
        with metered(), searching() if _is_search(recipe, targets) else nullcontext():
            if holds_a_chance(recipe):  # its formula would take that for an integer
                raise NoClosedForm
            yield
    except Outside:
        raise DiceError(f"{_named(recipe)} has a condition that is never met.") from None
    except (NoClosedForm, OutOfSteps) as refusal:
        asked = {symbol for target in targets for symbol in target.free_symbols}
        names = _names(recipe.shape_symbols) or _names(asked) or _names(recipe.symbols)
        if isinstance(refusal, OutOfSteps) and not names:
            raise TooLarge(str(refusal)) from None
        remedy = "Bound its endless dice, as with explode(times=10), or use sample()."
        if recipe.shape_symbols or (names and not asked):
            example = advice(f".subs({names[0]}=4)", f"--set {names[0]}=4")
            remedy = f"Give {listing(names, 'or')} a number, as in {example}."
        if asked - recipe.symbols:
            target = f"sk with a number for {' and '.join(_names(asked - recipe.symbols))}."
            remedy = f"{remedy} Or a{target}" if recipe.shape_symbols else f"A{target}"
        cause = f" {refusal}" if refusal.args else ""
        guess = ""
        if len(recipe.shape_symbols | asked) == 1:
            call = advice(f"conjecture(f, {names[0]})", "symdice.conjecture, in Python,")
            guess = f" With values for each {names[0]}, {call} may guess one."
        raise NoClosedForm(
            f"No formula is known for {what} of {_named(recipe)}.{guess} {remedy}{cause}"
        ) from None


def _named(recipe: Roll) -> str:
    text = repr(recipe) if recipe.size <= _MOST_PARTS_NAMED else ""
    return text if 0 < len(text) <= 200 else "this roll"


def answer(
    recipe: Roll,
    what: str,
    formula: Callable[[Region], Expr],
    *targets: Expr,
    polish: bool = True,
    taken: Iterable[str] = ("x",),
) -> Expr:
    """Return a formula's value wherever the recipe makes sense."""
    symbols = by_name([*recipe.symbols, *(s for target in targets for s in target.free_symbols)])
    with answering(recipe, what, *targets):
        region = domain(recipe).region()
        derive = plainest if _is_search(recipe, targets) else by_cases
        if (value := derive(formula, region, polish=polish)).is_Rational:
            return value
        if value is S.NaN:  # some case of it divided by 0
            raise NoClosedForm
        whole = recipe.shape_symbols.union(region.symbols, *(t.free_symbols for t in targets))
    # An answer that was found at the last moment is not lost: presenting has time of its own.
    with answering(recipe, what, *targets), searching():
        names, facts = {*symbols, *taken}, domain(recipe).others
        return present(value, region, names, facts, integers=whole - real_symbols(recipe))


def conditions(recipe: Roll) -> Boolean:
    """Return where a roll makes sense. A chance in it may have sums, as an answer does."""
    found, names = domain(recipe).condition(), _names(recipe.symbols)
    return present(found, taken=names) if found.has(Sum, Recursion) else found


def mean(roll: Roll) -> Expr:
    top, bottom = roll.as_fraction()
    return answer(roll, "the mean", lambda region: top.cumulants(1, region)[0] / bottom)


def variance(roll: Roll) -> Expr:
    top, bottom = roll.as_fraction()
    return answer(roll, "the variance", lambda region: top.cumulants(2, region)[1] / bottom**2)


def moment(roll: Roll, order: int) -> Expr:
    top, bottom = roll.as_fraction()

    def formula(region: Region) -> Expr:
        if top.small_table is not None or order == 0:
            return top.rolled_moments(order)[order] if order else S.One
        require("work", order**2 * 10**6, f"Moment {brief(order)}")
        return moments_from(top.cumulants(order, region))[order]

    return answer(roll, f"moment {order}", lambda region: formula(region) / bottom**order)


def chance(recipe: Recipe, low: Expr, high: Expr) -> Expr:
    """Return P(low <= X <= high); an end may be infinite."""
    return answer(recipe, "that probability", lambda r: recipe.chance(low, high, r), low, high)


def point(recipe: Recipe, outcome: Expr) -> Expr:
    """Return P(X = outcome), which is 0 if that is no integer."""
    if outcome.free_symbols and (chances := real_symbols(recipe) & outcome.free_symbols):
        recipe = marked(recipe, chances)
        outcome = outcome.xreplace({symbol: Real(symbol) for symbol in chances})
    return chance(recipe, rounded(outcome, up=True), rounded(outcome, up=False))


def is_event(recipe: Recipe) -> bool:
    """Tell whether a recipe can only be 0 or 1."""

    def test(region: Region) -> bool:
        low, high = recipe.bounds(region)
        if region.le(0, low) and region.le(high, 1):
            return True
        return recipe.small_table is not None and recipe.small_table.keys() <= {0, 1}

    with answering(recipe, "the outcomes"):
        return all(verdict for _, verdict in cases(test, domain(recipe).region()))


def require_unused(roll: Roll, variables: Iterable[Symbol]) -> None:
    """Refuse a variable for a generating function that is a symbol of the roll."""
    for x in variables:
        if x.name in _names(roll.symbols):
            raise DiceError(
                f"The roll already uses the symbol {x}. Pass another, as in pgf(Symbol('z'))."
            )


def pgf(roll: Roll, x: Symbol, expanded: bool = False) -> Expr:
    require_unused(roll, [x])
    recipe, bottom = roll.as_fraction()

    def formula(region: Region) -> Expr:
        if not expanded:
            return pgf_from_zero(recipe, x, region)
        try:
            return polynomial(recipe.outcomes(region), x)
        except NoClosedForm:
            return (
                recipe.series().as_expr(x)
                if recipe.has_numeric_shape
                else expand(recipe.pgf(x, region))
            )

    found = answer(roll, "the generating function", formula, polish=False, taken=[x.name])
    return found if bottom == 1 else found.xreplace({x: x ** (1 / bottom)})


def extent(recipe: Recipe) -> tuple[Expr, Expr]:
    """Return numbers or infinities that enclose the outcomes for every value of the symbols."""
    found = cases(recipe.bounds, domain(recipe).region())
    low = min(part.least(ends[0]) for part, ends in found)
    return low, max(-part.least(-ends[1]) for part, ends in found)


def pmf(recipe: Recipe, first: int | None = None, last: int | None = None) -> Chances:
    """Return the chance of each possible outcome, perhaps only from ``first`` to ``last``."""
    with answering(recipe, "the table"):
        try:
            if recipe.finite and first is None and last is None and not recipe.symbols:
                return probabilities(recipe.table())
            low, high = _span(recipe, first, last)
            if recipe.has_numeric_shape:
                return _presented(recipe, _window(recipe, low, high)) if low <= high else {}
            if high - low > MOST_OUTCOMES_BY_FORMULA:
                raise NoClosedForm
        except UNANSWERED as refusal:  # without a table, a few outcomes may each have a formula
            low, high = _span(recipe, first, last)
            if high - low >= (
                _FEW_OUTCOMES if isinstance(refusal, TooLarge) else MOST_OUTCOMES_BY_FORMULA
            ):
                raise
    chances = {v: chance(recipe, Integer(v), Integer(v)) for v in range(low, high + 1)}
    return {v: p for v, p in chances.items() if p != 0}


def _presented(recipe: Recipe, chances: Chances) -> Chances:
    if not recipe.symbols:
        return chances
    region, facts = domain(recipe).region(), domain(recipe).others
    return {outcome: present(chance, region, facts=facts) for outcome, chance in chances.items()}


def _span(recipe: Recipe, first: int | None, last: int | None) -> tuple[int, int]:
    """Return the ends of a table, which must have both."""
    least, most = extent(recipe)
    low = least if first is None else max(least, Integer(first))
    high = most if last is None else min(most, Integer(last))
    if (
        (is_infinite(low) or is_infinite(high))
        and recipe.has_numeric_shape
        and not recipe.bounds_attained
    ):
        with cheaply(), suppress(TooLarge):  # the bounds may be loose, and the series is not
            least, most = Recipe.bounds(recipe, Region())
            low, high = max(low, least), min(high, most)
    if not (is_infinite(low) or is_infinite(high)):
        return int(low), int(high)
    if not recipe.has_numeric_shape or has_uncalled_function(recipe):  # it may well be finite
        raise NoClosedForm
    ask = ["downto=-30"] * is_infinite(low) + ["upto=30"] * is_infinite(high)
    raise Unbounded(f"{_named(recipe)} has endless outcomes. Ask for some: pmf({', '.join(ask)}).")


def _window(recipe: Recipe, low: int, high: int) -> Chances:
    if not recipe.finite:
        require_table(high - low + 1, high - low)
    chances = recipe.window(low, high)
    if recipe.finite or not recipe.symbols or len(chances) > MOST_OUTCOMES_BY_FORMULA // 10:
        return chances
    return {v: by_cases(lambda _, p=p: p, Region()) for v, p in chances.items()}  # type: ignore[misc]


def counts(recipe: Recipe) -> Counts:
    with answering(recipe, "the table"):
        try:
            table = recipe.table()
        except UNANSWERED:
            if recipe.symbols:
                raise
            table = counts_of(pmf(recipe))
    if recipe.symbols or not is_numeric(table):
        raise NoClosedForm(
            f"Ways to roll are whole numbers only for rational weights. Use pmf(), or give "
            f"{' and '.join(_names(recipe.symbols)) or 'each weight'} a rational value."
        )
    return dict(table)


def quantile(recipe: Recipe, level: Expr) -> Expr:
    """Return the least outcome t with P(X <= t) >= level; for level 0, the least outcome."""

    def formula(region: Region) -> Expr:
        if (faces := recipe.fair(region)) is not None and level.is_number:
            return faces[0] + (ceiling(level * faces[1]) - 1 if level != 0 else 0)
        if recipe.symbols or not level.is_number:
            raise NoClosedForm
        low, high = recipe.bounds(region)
        if level in (0, 1):
            return (low, high)[int(level)] if recipe.bounds_attained else _end(recipe, level == 1)
        if recipe.small_table is not None:
            running = S.Zero
            return Integer(
                next(v for v, p in recipe.small_table.items() if (running := running + p) >= level)
            )

        def reached(t: int) -> bool:
            return bool(recipe.chance(-INFINITY, Integer(t), region) >= level)

        is_near = high - low < _NEAR or (not is_infinite(low) and reached(int(low) + _NEAR))
        guess = None if is_near else _normal_quantile(recipe, level, region)
        if guess is not None and low < guess[0] < high:
            return _bisected(reached, low, high, *guess)
        return _bisected(reached, low, high)

    return answer(recipe, "a quantile", formula, level)


def _normal_quantile(recipe: Recipe, level: Expr, region: Region) -> tuple[int, int] | None:
    """Guess a quantile from the mean and variance if they come quickly, and guess the error."""
    with suppress(NoClosedForm, TooLarge), cheaply(), allowed(1), watching():
        mean, variance = recipe.cumulants(2, region)
        z = NormalDist().inv_cdf(min(max(float(level), 1e-15), 1 - 1e-15))
        spread = isqrt(int(variance))
        return int(mean) + spread * round(1000 * z) // 1000, 1 + spread // 500
    return None


def _end(recipe: Recipe, top: bool) -> Expr:
    """Return the greatest or least outcome, which may be well inside the recipe's bounds."""
    if recipe.finite:
        return Integer((max if top else min)(recipe.table()))
    low, high = recipe.bounds(Region())
    if is_infinite(high if top else low):
        end = recipe.series().high if top else recipe.series().low
        return (high if top else low) if end is None else Integer(end)

    def reached(t: int) -> bool:
        chance = recipe.chance(-INFINITY, Integer(t), Region())
        return chance == 1 if top else chance != 0

    return _bisected(reached, low, high)


def _bisected(
    reached: Callable[[int], bool], least: Expr, most: Expr, start: int | None = None, step: int = 1
) -> Expr:
    """Return the least integer that is reached: in doubling steps from a start, then by halves."""
    if start is None and not (is_infinite(least) or is_infinite(most)):
        start, step = int(least + most) // 2, int(most - least) + 1
    elif start is None:
        start = next((int(end) for end in (least, most) if not is_infinite(end)), 0)

    def passes(t: int) -> bool:
        return bool(t >= most or (t >= least and reached(t)))

    low = high = start
    if passes(start):
        while passes(low := int(max(high - step, least - 1))):
            high, step = low, 2 * step
    else:
        while not passes(high := int(min(low + step, most))):
            low, step = high, 2 * step
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if reached(middle) else (middle, high)
    return Integer(high)
