"""Users' functions that take or return outcomes of any kind, as functions on integers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from inspect import Parameter, signature
from math import lcm
from typing import Any

from sympy import Expr, Integer
from sympy.logic.boolalg import BooleanAtom

from symdice.base.errors import DiceError, NoClosedForm
from symdice.base.exact import StandIn, brief, exact, is_value
from symdice.base.ratios import with_ratios
from symdice.mechanics.dice.arithmetic import multiply
from symdice.mechanics.dice.faces import weighted
from symdice.mechanics.dice.mapping import Map
from symdice.mechanics.dice.totals import add
from symdice.mechanics.outcomes import fractions
from symdice.mechanics.outcomes.codings import (
    WHOLE,
    Coding,
    Outcome,
    Over,
    as_outcome,
    has_symbols,
    is_number,
    numbered,
)
from symdice.mechanics.outcomes.tuples import (
    Tuples,
    encoded,
    lookup,
    outcomes_by_code,
    possible_codes,
    recoded,
)
from symdice.mechanics.pools.random_pools import RandomPool
from symdice.mechanics.ties.binding import untied
from symdice.mechanics.ties.mentions import Mention, once
from symdice.recipes.constants import Constant
from symdice.recipes.functions.calling import rule_for
from symdice.recipes.functions.stand_ins import is_whole
from symdice.recipes.functions.tracing import Function, Opaque, Rule, Traced, opaque, traced
from symdice.recipes.node import Rolled
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Roll

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def common_coding(rolls: Sequence[Roll]) -> tuple[list[Recipe], Coding]:
    """Return dice as integer recipes in one coding, as the dice of a pool need."""
    codes, codings = zip(*map(encoded, rolls), strict=True) if rolls else ((), (WHOLE,))
    if len(set(codings)) == 1:
        return list(codes), codings[0]
    if all(isinstance(coding, Over) for coding in codings):
        return fractions.numerators(rolls)
    listed = [outcomes_by_code(roll) for roll in rolls]
    new, coding = numbered(outcome for _, outcomes in listed for outcome in outcomes.values())
    renumbered = [Map(code, lookup({c: new[v] for c, v in old.items()})) for code, old in listed]
    return list(renumbered), coding


class NotWhole(DiceError):
    """A function that was taken for one of integers has returned another outcome."""

    def __init__(self, message: str, result: object = None) -> None:
        super().__init__(message)
        self.result = result


class _Results:
    """Reads what a function returns. If that is not always an integer, it numbers the outcomes."""

    # No dict: tracing leaves this as it is.
    __slots__ = ("codes", "integers", "is_numbered", "is_open", "width")

    def __init__(self) -> None:
        self.codes: dict[Outcome, int] = {}
        self.integers: bool | None = None  # until the first result; False once one is not
        self.is_open = True
        self.is_numbered = False  # whether the roll has been built on ``codes``
        self.width = 0  # of tuples that hold the unknown face itself

    def read(self, result: object) -> Recipe:
        if isinstance(result, BooleanAtom):  # as from comparing two probabilities
            result = bool(result)
        roll = result if isinstance(result, Roll) else getattr(result, "_roll", None)
        if roll is None and is_value(result):
            roll = fractions.number(result)
        is_held = not self.is_open and not self.is_numbered
        if isinstance(roll, Recipe) and (self.integers is not False or is_held):
            self.integers = self.integers is not False
            return roll
        if result is None:
            raise DiceError("The function must return an outcome or a Die, not None.")
        if is_held:
            raise NotWhole(
                f"The function returns {brief(result)}, which is not a whole number. "
                "For that, give the die's symbols numbers, and bound it, before map().",
                result,
            )
        if self.integers:  # the results so far were not numbered, so it all starts again
            self.codes[None] = 0
        self.integers = False
        if roll is None or isinstance(roll, Constant):
            return Constant(self._code(as_outcome(result if roll is None else roll.value)))
        code, outcomes = outcomes_by_code(roll)
        return Map(code, lookup({old: self._code(v) for old, v in outcomes.items()}))

    def _code(self, outcome: Outcome) -> Expr:
        parts = outcome if isinstance(outcome, tuple) else (outcome,)
        if any(isinstance(part, Expr) and part.has(Rolled) for part in parts):
            self.width = len(outcome) if isinstance(outcome, tuple) else 0
            raise NoClosedForm("The function has endless results.")
        if not self.is_open and outcome not in self.codes:
            raise DiceError(f"The function returns {brief(outcome)}, which it did not when traced.")
        return Integer(self.codes.setdefault(outcome, len(self.codes)))


def _result(results: _Results, f: Callable[..., Any], *arguments: Any) -> Recipe:
    try:
        result = f(*arguments)
    except NotWhole as error:  # of some other function, which this one has called
        raise DiceError(*error.args) from None
    return results.read(result)


def held(f: Callable[..., Any]) -> Opaque:
    """Return a function as a rule that waits for numbers, without calling it."""
    results = _Results()
    results.is_open = False
    return opaque(partial(_result, results, f))


def _has_only_listed_results(recipe: Recipe) -> bool:
    while isinstance(recipe, RandomPool):
        recipe = recipe.body
    rule = getattr(recipe.reading if isinstance(recipe, Mention) else recipe, "rule", None)
    return not isinstance(rule, Rule) or rule.results() is not None


def mapped_to_any(
    build: Callable[[Function], Recipe],
    f: Callable[..., Any],
    results: _Results | None = None,
    explores: Callable[[Recipe], bool] = lambda _: False,
) -> Roll:
    """Return ``build(f)``, for a function that may return any outcome, or a die of any.

    Where the function is held, ``explores`` may yet run it in all its cases, and tells if it has.
    """
    results = results or _Results()
    is_explored = explores(recipe := build(partial(_result, results, f)))
    if None in results.codes:
        results.codes.clear()
        is_explored = explores(recipe := build(partial(_result, results, f)))
    results.is_open = False
    if is_explored and len({(is_number(v), isinstance(v, tuple)) for v in results.codes}) > 1:
        return mapped_to_any(build, f)  # once it has numbers, it may give just one of these kinds
    if results.integers is not False or not (is_explored or _has_only_listed_results(recipe)):
        return recipe
    results.is_numbered = True
    return recoded(recipe, dict(enumerate(results.codes)))


def rule_with_results(
    f: Callable[..., Any], dice: Sequence[Recipe]
) -> tuple[Rule, list[Outcome] | None]:
    """Return a function of a face as a rule; and if that is not of integers, what it returns.

    Endless tuples are told by one with as many parts.
    """
    results = _Results()
    rule = rule_for(partial(_result, results, f), dice)
    if None in results.codes:
        results.codes.clear()
        rule = rule_for(partial(_result, results, f), dice)
    results.is_open = False
    if results.width:
        return rule, [(0,) * results.width]
    is_listed = results.integers is False and rule.results() is not None
    return rule, list(results.codes) if is_listed else None


def _compared(pairs: Iterable[tuple[Any, Any]], face: Any) -> Any:
    return next((value for key, value in pairs if face == key), face)


def _looked_up(mapping: Mapping[Any, Any], face: Any) -> Any:
    if isinstance(face, StandIn) or not all(type(key) in (int, str, tuple) for key in mapping):
        return _compared(mapping.items(), face)
    return mapping.get(face, face)


def from_mapping(mapping: Mapping[Any, Any]) -> Callable[[Any], Any]:
    """Return the function that looks a face up, and leaves other faces as they are."""
    by_outcome = {as_outcome(key): value for key, value in mapping.items()}
    if any(map(has_symbols, by_outcome)):  # a stand-in can be compared, but is no key
        return partial(_compared, tuple(by_outcome.items()))
    return partial(_looked_up, by_outcome)


def takes_parts(f: Callable[..., Any]) -> bool:
    """Tell whether a function has several required parameters."""
    with suppress(TypeError, ValueError):  # a built-in function may have no signature
        given = signature(f).parameters.values()
        return sum(p.kind in _POSITIONAL and p.default is p.empty for p in given) > 1
    return False


def _on_parts(f: Callable[..., Any], coding: Coding, code: int) -> Any:
    return f(*with_ratios(coding.outcome(code)))


def _on_outcome(f: Callable[..., Any], coding: Coding, code: Any) -> Any:
    if isinstance(code, StandIn) and isinstance(coding, Over):
        return f(code * (1 / coding.divisor))
    return f(with_ratios(coding.outcome(code)))


def on_codes(f: Callable[..., Any], coding: Coding) -> Callable[[Any], Any]:
    """Return a function of an outcome as a function of the integer that stands for it."""
    if coding == WHOLE:
        return f
    if coding.symbols:
        names = " and ".join(sorted(symbol.name for symbol in coding.symbols))
        raise NoClosedForm(f"To apply a function to these fractions, first give {names} a number.")
    return partial(_on_parts if coding.has_tuples and takes_parts(f) else _on_outcome, f, coding)


def faces_to_try(code: Recipe, coding: Coding) -> Recipe:
    """Return an ordinary die with every face on which a function must be called."""
    alone = untied(code)
    if isinstance(coding, Over) or alone.finite:
        return alone
    return weighted((value, 1) for value in possible_codes(code, coding))


def _part(f: Callable[..., Any], place: int, face: Any) -> Any:
    return f(face)[place]


def _fraction(result: object) -> tuple[Recipe, Expr]:
    """Return what a function gives as a roll of integers, and the number that it is divided by."""
    if is_value(result):
        bottom, top = exact(result).as_content_primitive()
        if not is_whole(top):
            raise NoClosedForm
        return Constant(top * bottom.p), Integer(bottom.q)
    roll = result if isinstance(result, Roll) else getattr(result, "_roll", None)
    if roll is None or not roll.is_of_numbers or not roll.as_fraction()[1].is_Integer:
        raise NoClosedForm
    return roll.as_fraction()


class _Denominator:
    """The least common denominator of the results so far."""

    __slots__ = ("value",)

    def __init__(self) -> None:
        self.value = 1

    def numerator(self, result: object) -> Recipe:
        top, bottom = _fraction(result)
        self.value = lcm(self.value, int(bottom))
        return multiply(Constant(self.value // bottom), top)


def _numerator(common: _Denominator, f: Callable[..., Any], face: Any) -> Recipe:
    return common.numerator(f(face))


def _mapped_to_fractions(
    code: Recipe, dice: Sequence[Recipe], f: Callable[..., Any]
) -> Roll | None:
    """Trace a function such as v * Fraction(2, 3): once for its denominator, and then over that."""
    common = _Denominator()
    numerator = partial(_numerator, common, f)
    if isinstance(traced(numerator, dice, 1), Opaque) or common.value == 1:
        return None
    if isinstance(rule := traced(numerator, dice, 1), Opaque):
        return None
    return Over(Integer(common.value)).decoded(_as_arithmetic(code, rule) or Map(code, rule))


def _as_arithmetic(code: Recipe, rule: Traced) -> Recipe | None:
    """Return a rule a v + b as that multiple of the die, which has all the die's formulas."""
    (guards, result), *others = rule.branches
    if guards or others or not isinstance(result, Constant):
        return None
    slope = result.value.diff(face := rule.variables[0])
    if not (result.value.is_polynomial(face) and slope.is_Integer):
        return None
    return add(multiply(Constant(slope), code), Constant(result.value.subs(face, 0)))


def mapped(roll: Roll, f: Callable[..., Any]) -> Roll:
    """Return the roll of a die, followed by whatever a function makes of its outcome."""
    (code, coding), results = encoded(roll), _Results()
    dice = [faces_to_try(code, coding)]
    found = mapped_to_any(lambda g: Map(code, rule_for(g, dice)), on_codes(f, coding), results)
    if not results.width:
        is_held = isinstance(found, Map) and isinstance(found.rule, Opaque)
        return (is_held and _mapped_to_fractions(code, dice, on_codes(f, coding))) or found
    shared = once(code)  # endless tuples cannot be numbered, but each part can be traced
    parts = (mapped(coding.decoded(shared), partial(_part, f, i)) for i in range(results.width))
    return Tuples(tuple(parts), frozenset([shared.source.tie]))
