"""The ways to choose faces, which are the same in every method."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any

from sympy import Expr, Integer, S
from sympy.logic.boolalg import Boolean
from sympy.sets import FiniteSet, Interval, Range

from symdice.base.errors import DiceError, NoClosedForm
from symdice.base.exact import brief, whole
from symdice.base.limits import current, require_table
from symdice.formulas.engine.region import INFINITY
from symdice.mechanics.outcomes.codings import WHOLE, Coding, Over
from symdice.mechanics.outcomes.functions import faces_to_try, on_codes
from symdice.mechanics.outcomes.waiting import waits
from symdice.recipes.constants import Constant
from symdice.recipes.functions.calling import rule_for
from symdice.recipes.functions.tracing import Lookup
from symdice.recipes.recipe import Recipe
from symdice.recipes.selections import Predicate, Selection, between, ranges, rounded

_VERDICTS = Constant(S.Zero), Constant(S.One)


def verdict(predicate: Callable[[Any], object], *faces: Any) -> Recipe:
    return _VERDICTS[bool(predicate(*faces))]


def chosen(
    dice: Sequence[Recipe], faces: Any, at_least: object, at_most: object, coding: Coding = WHOLE
) -> Selection:
    """Read an outcome, a collection, a predicate or a pair of thresholds as faces of these dice."""

    def threshold(value: object, otherwise: Expr) -> object:
        if value is None or coding == WHOLE:
            return otherwise if value is None else value
        is_endless = value in (INFINITY, -INFINITY)
        return value if is_endless else Over(coding.denominator).threshold(value, dice)

    if at_least is not None or at_most is not None:
        if faces is not None:
            raise DiceError("Choose faces in one way: name them, or give at_least= and at_most=.")
        return between(threshold(at_least, -INFINITY), threshold(at_most, INFINITY))
    if faces is None:
        raise DiceError(
            "Choose some faces: a number, a collection, a predicate, at_least= or at_most=."
        )
    is_truth = isinstance(faces, bool) or (isinstance(faces, Boolean) and not faces.is_Symbol)
    if is_truth or hasattr(faces, "_roll"):
        raise TypeError(
            f"Faces cannot be chosen by {brief(faces)}: each mention of a die is a fresh roll. "
            "Write X.given(at_least=4), X.given(6) or X.given(lambda v: v > 3). "
            "To condition on an event, roll the die once: X = d(6).once()."
        )
    if isinstance(faces, Interval):
        raise DiceError(f"Write at_least= and at_most= in place of {faces}.")
    if isinstance(faces, range | Range) and faces.step == 1 and coding == WHOLE:
        return between(faces.start, faces.stop - 1)
    if isinstance(faces, tuple) and coding.has_tuples:
        listed = [faces]
    elif isinstance(faces, FiniteSet) or (
        isinstance(faces, Iterable) and not isinstance(faces, str | bytes)
    ):
        listed = some(faces)
    elif callable(faces) and not hasattr(faces, "free_symbols"):
        tried = [faces_to_try(die, coding) for die in dice]
        rule = rule_for(partial(verdict, on_codes(faces, coding)), tried)
        if not isinstance(rule, Lookup) or rule.symbols:
            return Predicate(rule)
        passing = (Integer(v) for (v,), result in rule.entries if result == _VERDICTS[1])
        return ranges((code, code) for code in passing)
    else:
        listed = [faces]
    if any(isinstance(face, str | tuple) for face in listed) and any(map(waits, dice)):
        raise NoClosedForm(
            f"A function waits for numbers, so it is not yet known to give {brief(faces)}. "
            "Give its symbols numbers with subs first."
        )
    if coding != WHOLE:  # a face that the die lacks has no code, or a fraction for one
        read = partial(coding.threshold, dice=dice) if isinstance(coding, Over) else coding.code
        codes = (code for code in map(read, listed) if code is not None)
        return ranges((rounded(code, up=True), rounded(code, up=False)) for code in codes)
    return ranges((face, face) for face in (whole(face, "A face") for face in listed))


def some(items: Iterable[Any]) -> list[Any]:
    """Read a collection, but refuse an endless or enormous one before it fills the memory."""
    if isinstance(items, range):
        require_table((items.stop - items.start) // items.step, 0, "The collection")
    listed = list(islice(items, current().table_bytes // 200 + 1))
    require_table(len(listed), 0, "The collection")
    return listed
