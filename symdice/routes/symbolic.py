"""The choice of route, for a question whose answer may be a formula.

A mechanic marks each of its formulas with the question that it answers. They are tried in one
order for every mechanic:

1. each ``@formula``, in the order written, a subclass's before its parent's;
2. the numeric route, if the roll has a numeric shape;
3. each ``@fallback``, likewise. ``Recipe`` has the last ones, which sum over the outcomes.

One that is marked ``@explicit`` is a fallback for the second attempt at a question, which is made
only if the first finds no closed form (see ``formulas/engine/explicit.py``). One that is marked
``@recursive`` is for the third attempt, in which it comes before the fallbacks.

A formula returns None where it does not apply. A refusal from within it passes on to the next.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import cache, partial, wraps
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, cast

from sympy import Expr, S, Sum, Symbol

from symdice.base.errors import DiceError, NoClosedForm, TooLarge
from symdice.formulas.dice.cumulants import cumulants_from
from symdice.formulas.engine.explicit import each_in_place, in_place
from symdice.formulas.engine.ranges import by_lookup, by_series, expected_value
from symdice.formulas.engine.region import INFINITY, Region, searching
from symdice.formulas.engine.sums import Term
from symdice.routes import numeric
from symdice.routes.memo import UNANSWERED, remembered
from symdice.routes.numeric import Chances

if TYPE_CHECKING:
    from symdice.recipes.recipe import Recipe

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])
Question: TypeAlias = Literal["chance", "outcomes", "expect", "cumulants", "pgf"]
Route: TypeAlias = Callable[[], T | None]


class Prefers(Enum):
    """What gives the chance of a range of numbers, when the roll has a numeric shape."""

    TABLE = auto()
    FORMULA_FOR_SYMBOLS = auto()  # with symbolic weights, the formula reads better than a table
    FORMULA = auto()  # the formula is immediate, and copes with an empty range by itself


def _marking(stage: str, question: Question) -> Callable[[Method], Method]:
    def mark(method: Method) -> Method:
        vars(method)["answers"] = stage, question
        return method

    return mark


def formula(question: Question) -> Callable[[Method], Method]:
    """Mark a method as a formula that is tried before the numeric route."""
    return _marking("formula", question)


def fallback(question: Question) -> Callable[[Method], Method]:
    """Mark a method as a formula that is tried only if the numeric route has no answer."""
    return _marking("fallback", question)


def explicit(question: Question) -> Callable[[Method], Method]:
    """Mark a method as a fallback that is tried only in an explicit region."""

    def mark(method: Method) -> Method:
        @wraps(method)
        def guarded(*arguments: Any) -> Any:
            return method(*arguments) if arguments[-1].is_explicit else None

        return fallback(question)(cast(Method, guarded))

    return mark


def recursive(question: Question) -> Callable[[Method], Method]:
    """Mark a method as a formula that is tried only where it may be a recursion."""
    return _marking("recursive", question)


@cache
def _marked(mechanic: type, stage: str, question: Question) -> list[str]:
    names = dict.fromkeys(name for owner in mechanic.__mro__[:-1] for name in vars(owner))
    return [n for n in names if getattr(getattr(mechanic, n), "answers", None) == (stage, question)]


def _routes(
    die: Recipe, question: Question, by_numbers: Route[T], *arguments: Any
) -> Iterator[Route[T]]:
    mechanic: type = type(die)
    for name in _marked(mechanic, "formula", question):
        yield partial(getattr(die, name), *arguments)
    if die.has_numeric_shape:
        yield by_numbers
    stages = ["recursive", "fallback"] if arguments[-1].recurs else ["fallback"]
    for name in (name for stage in stages for name in _marked(mechanic, stage, question)):
        route = partial(getattr(die, name), *arguments)
        yield partial(_in_time, route) if die.has_numeric_shape else route


def _in_time(route: Route[T]) -> T | None:
    """Hold a formula to its time. Only a question with symbols is held to that as a whole."""
    with searching():
        return route()


def _is_a_sum_of_numbers(answer: object) -> bool:
    """Such a Sum is not an answer, only a way to ask the question again."""
    for part in answer if isinstance(answer, list) else [answer]:
        if isinstance(part, Expr) and not (part.is_Atom or part.free_symbols) and part.has(Sum):
            return True
    return False


def _first_answer(die: Recipe, routes: Iterable[Route[T]]) -> T:
    """Return what the first route that works gives; else raise the most telling refusal."""
    refusals: list[DiceError] = []
    for route in routes:
        try:
            answer = route()
        except UNANSWERED as refusal:
            refusals.append(refusal)
            continue
        if answer is not None and not (die.has_numeric_shape and _is_a_sum_of_numbers(answer)):
            return answer
    raise next((r for r in refusals if type(r) is TooLarge), (refusals or [NoClosedForm()])[0])


def chance(die: Recipe, low: Expr, high: Expr, region: Region) -> Expr:
    """Return P(low <= X <= high). An end may be infinite."""
    work = partial(in_place, partial(_chance, die, low, high), region)
    return region.recalled((die, "chance", low, high), work)


def _chance(die: Recipe, low: Expr, high: Expr, region: Region) -> Expr:
    if low is S.NegativeInfinity and high is INFINITY:
        return S.One
    if die.prefers is not Prefers.FORMULA and region.lt(high, low):
        return S.Zero

    def looked_up() -> Expr:
        if die.finite:
            return by_lookup(numeric.probabilities(die), low, high, region)
        return by_series(die.series(), low, high, region)

    def looked_up_if_short() -> Expr | None:
        return None if die.finite and die.small_table is None else looked_up()

    if not (die.has_numeric_shape and low.is_Number and high.is_Number):
        routes = _routes(die, "chance", looked_up_if_short, low, high, region)
        return _first_answer(die, chain(routes, [looked_up] if die.finite else []))
    rolled: Route[Expr] = partial(die.rolled_chance, low, high)
    if die.prefers is Prefers.FORMULA or (die.prefers is not Prefers.TABLE and die.symbols):
        return _first_answer(die, _routes(die, "chance", rolled, low, high, region))
    formulas: Iterator[Route[Expr]] = _routes(die, "chance", lambda: None, low, high, region)
    return _first_answer(die, chain([rolled], formulas))


def outcomes(die: Recipe, region: Region) -> Chances:
    """Return the chance of each outcome, where the bounds are numbers."""

    def from_table() -> Chances | None:
        return numeric.probabilities(die) if die.finite else None

    # A chance that is 0 in some case must show as 0 there, so that its outcome is left out.
    regions = [region.splitting(), region] if region.is_explicit else [region]
    routes = [route for part in regions for route in _routes(die, "outcomes", from_table, part)]
    return region.recalled((die, "outcomes"), partial(_first_answer, die, routes))


def expect(die: Recipe, function: Term, region: Region) -> Expr:
    """Return the mean of a function of the outcome."""
    if not region.is_explicit:
        return _expect(die, function, region)

    def term(outcome: Expr, inner: Region) -> Expr:
        return in_place(partial(function, outcome), inner)

    return in_place(partial(_expect, die, term), region)


def _expect(die: Recipe, function: Term, region: Region) -> Expr:

    def from_table() -> Expr | None:
        if (chances := die.small_table) is None:
            return None
        region.spend(len(chances) // 20)
        return expected_value(chances, function, region)

    return _first_answer(die, _routes(die, "expect", from_table, function, region))


def cumulants(die: Recipe, order: int, region: Region) -> list[Expr]:
    """Return the mean, the variance and so on, up to that order."""
    if order == 0:
        return []

    def rolled() -> list[Expr]:
        return cumulants_from(die.rolled_moments(order))

    def found(part: Region) -> list[Expr]:
        return _first_answer(die, _routes(die, "cumulants", rolled, order, part))

    if die.symbols or region.is_explicit:
        return region.recalled((die, "cumulants", order), partial(each_in_place, found, region))
    return remembered(die, ("cumulants", order), partial(found, region))


def pgf(die: Recipe, x: Symbol, region: Region) -> Expr:
    """Return the mean of x**X."""

    def found(part: Region) -> Expr:
        rolled = partial(numeric.rolled_pgf, die, x)
        return _first_answer(die, _routes(die, "pgf", rolled, x, part))

    return region.recalled((die, "pgf", x), partial(in_place, found, region))
