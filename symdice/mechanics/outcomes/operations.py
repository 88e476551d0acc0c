"""Sums, products and comparisons of rolls, whatever their outcomes are."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

from sympy import Expr, Rational, S

from symdice.base.errors import DiceError, NoClosedForm
from symdice.base.exact import brief, is_value
from symdice.mechanics.dice import arithmetic, events, totals
from symdice.mechanics.dice.compounds import compounded
from symdice.mechanics.dice.events import Event
from symdice.mechanics.dice.faces import weighted
from symdice.mechanics.dice.scaling import scale
from symdice.mechanics.outcomes import fractions
from symdice.mechanics.outcomes.codings import (
    Coded,
    Over,
    as_outcome,
    has_symbols,
    is_number,
    listed,
)
from symdice.mechanics.outcomes.functions import common_coding, takes_parts
from symdice.mechanics.outcomes.tuples import (
    Tuples,
    can_be_listed,
    encoded,
    has_tuples,
    part_by_part,
    side_by_side,
    total_of_tuples,
)
from symdice.mechanics.outcomes.waiting import Waiting, followed_by, is_a_symbolic_contest, waits
from symdice.mechanics.ties import mentions
from symdice.mechanics.ties.binding import untied as untied_recipe
from symdice.mechanics.ties.conditioning import conditioned
from symdice.mechanics.ties.mentions import ties_of
from symdice.recipes.constants import Constant
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Roll
from symdice.recipes.selections import has_uncalled_function, ranges
from symdice.routes.memo import remembered


def with_faces(pairs: Iterable[tuple[object, object]]) -> Roll:
    """Build a die from users' faces and weights."""
    given = list(pairs)
    if all(type(face) is int for face, _ in given):
        return weighted(given)
    faces = [as_outcome(face) for face, _ in given]
    if None in faces:
        raise DiceError("A face is a number, a label or a tuple of those, not None.")
    if all(isinstance(face, tuple) for face in faces) and any(map(has_symbols, faces)):
        return side_by_side(weighted(enumerate(w for _, w in given)), dict(enumerate(faces)))
    return listed(given)


def certain(value: object) -> Roll:
    """Return the roll that always gives a value."""
    if isinstance(value, tuple):
        return Tuples(tuple(map(certain, value)))
    return fractions.number(value) if is_value(value) else with_faces([(value, 1)])


def added(left: Roll, right: Roll) -> Roll:
    if isinstance(left, Recipe) and isinstance(right, Recipe):
        return totals.add(left, right)
    if not (has_tuples(left) or has_tuples(right)):
        tops, coding = fractions.numerators([left, right])
        return coding.decoded(totals.add(*tops))
    if Constant(S.Zero) in (left, right):  # as sum() starts
        return left if has_tuples(left) else right
    if not (has_tuples(left) and has_tuples(right)):
        if any(isinstance(roll, Recipe) and has_uncalled_function(roll) for roll in (left, right)):
            raise NoClosedForm(
                "A function waits for numbers, so it is not yet known to give tuples. "
                "Give its symbols numbers with subs before adding a tuple."
            )
        raise DiceError("Only a tuple adds to a tuple, part by part, as in X + (1, 0).")
    return part_by_part(added, [left, right], (left, "+", right))


def negated(roll: Roll) -> Roll:
    if isinstance(roll, Recipe):
        return scale(-1, roll)
    return multiplied(Constant(S.NegativeOne), roll)


def multiplied(left: Roll, right: Roll) -> Roll:
    """Multiply numbers; or each part of a tuple by one constant."""
    for factor, other in ((left, right), (right, left)):
        if has_tuples(other) and not has_tuples(factor):
            if not isinstance(factor.as_fraction()[0], Constant):
                break
            return part_by_part(partial(multiplied, factor), [other], (left, "*", right))
    return fractions.multiplied(left, right)


def divided(roll: Roll, divisor: Expr) -> Roll:
    if has_tuples(roll):
        return part_by_part(lambda part: divided(part, divisor), [roll], (roll, "/", divisor))
    return fractions.divided(roll, divisor)


def repeated(count: Roll, roll: Roll) -> Roll:
    """Return the total of ``count`` rolls."""
    if not isinstance(count, Recipe):
        raise DiceError(f"The number of dice must be a whole number, not {brief(count)}.")
    if isinstance(roll, Recipe):
        return compounded(count, roll)
    if has_tuples(roll):
        return total_of_tuples(count, roll, repeated)
    top, bottom = roll.as_fraction()
    return Over(bottom).decoded(compounded(count, top))


def absolute(roll: Roll) -> Roll:
    top, bottom = roll.as_fraction()
    return Over(bottom).decoded(arithmetic.Absolute(top))


def _is_another_outcome(value: object) -> bool:
    """Tell whether a user's value is a label, a tuple or a fraction."""
    if isinstance(value, Roll) or value is None:
        return False
    outcome = as_outcome(value)
    return not is_number(outcome) or isinstance(outcome, Rational)


def compared(left: Roll, sign: str, right: Any) -> Roll:
    """Return the event that a roll stands in that relation to another, or to a user's value."""
    is_unlisted = waits(left) or (is_a_symbolic_contest(left) and has_symbols(right))
    if sign in ("=", "!=") and is_unlisted and _is_another_outcome(right):
        return compared(followed_by(left, partial(operator.eq, as_outcome(right))), sign, 1)
    if isinstance(left, Recipe) and (isinstance(right, Recipe) or not isinstance(right, Roll)):
        return events.compare(left, sign, right)
    if sign not in ("=", "!=") or (
        isinstance(left, Coded) and isinstance(left.coding, Over) and not isinstance(right, Roll)
    ):
        if isinstance(right, Roll):
            first, second = fractions.numerators([left, right])[0]
            return events.compare(first, sign, second)
        top, bottom = left.as_fraction()
        is_endless = right in (S.Infinity, S.NegativeInfinity)
        return events.compare(
            top, sign, right if is_endless else Over(bottom).threshold(right, [left])
        )
    if isinstance(left, Tuples) or isinstance(right, Tuples) or has_symbols(right):
        equal = _equal_tuples(left, right if isinstance(right, Roll) else certain(right))
        return equal if sign == "=" else events.compare(equal, "=", 0)
    if isinstance(right, Roll):
        (first, second), _ = common_coding([left, right])
        return events.compare(first, sign, second)
    code, coding = encoded(left)
    found = coding.code(right)
    return Event(code, ranges([] if found is None else [(found, found)]), sign == "!=")


def _passes(test: Callable[..., object], takes_parts: bool, outcome: Any) -> bool:
    return bool(test(*outcome) if takes_parts else test(outcome))


def _may_be_others(faces: Any) -> bool:
    """Tell whether a choice of faces may be of labels, tuples or fractions."""
    if isinstance(faces, list | set | frozenset):
        return any(map(_is_another_outcome, faces))
    return isinstance(faces, str) or (callable(faces) and not is_value(faces))


def among_unlisted(roll: Roll, faces: Any) -> Recipe | None:
    """Return the event that tuples which cannot be listed are chosen; None for any other roll."""
    if isinstance(roll, Coded) and not callable(faces):  # its coding knows any outcome
        return None
    is_unlisted = has_tuples(roll) and not can_be_listed(roll)
    if not (is_unlisted or (isinstance(roll, Waiting) and _may_be_others(faces))):
        return None
    if isinstance(faces, str):
        faces = [faces]
    if isinstance(faces, tuple | list | set | frozenset):
        faces = partial(
            operator.contains, [*map(as_outcome, [faces] if isinstance(faces, tuple) else faces)]
        )
    if not callable(faces):
        return None
    passes = followed_by(roll, partial(_passes, faces, takes_parts(faces)))
    return events.compare(encoded(passes)[0], "=", 1)


def _equal_tuples(left: Roll, right: Roll) -> Recipe:
    both = part_by_part(lambda a, b: compared(a, "=", b), [left, right], ())
    every = reduce(arithmetic.multiply, both.parts, Constant(S.One))  # type: ignore[arg-type]
    return events.compare(encoded(both.closed(every))[0], "=", 1)


def once(roll: Roll) -> Roll:
    """Return a mention of a new roll of a die."""
    if isinstance(roll, Tuples) and roll.event is None:
        parts = roll.opened().parts
        are_tallies = all(isinstance(part, mentions.Mention) and part.tally for part in parts)
        return Tuples(parts if roll.own and are_tallies else tuple(map(once, parts)))
    code, coding = encoded(roll)
    return coding.decoded(mentions.once(code))


def given(roll: Roll, event: Recipe) -> Roll:
    """Return the ordinary die that a roll is, given an event that is tied to it."""
    if not isinstance(roll, Tuples):
        code, coding = encoded(roll)
        return coding.decoded(conditioned(code, event))
    conditioned(Constant(S.Zero), event)  # refuses an event that never happens
    return Tuples((), ties_of(roll) | ties_of(event), event).closed(roll.opened())


def untied(roll: Roll) -> Roll:
    """Return the ordinary die to which a question about a tied one is put."""
    if not roll.shape_symbols or not ties_of(roll):
        return roll

    def work() -> Roll:
        if isinstance(roll, Tuples):
            return Tuples(roll.parts, roll.own | ties_of(roll), roll.event)
        code, coding = encoded(roll)
        return coding.decoded(untied_recipe(code))

    return remembered(roll, "untied", work)
