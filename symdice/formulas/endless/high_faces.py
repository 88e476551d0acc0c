"""When a rule that goes face by face can do without the endless faces of unbounded dice.

It can if there is a cap from which on the rule treats all faces alike. Then either it does not
matter how the high dice are spread over those faces, and they count as one; or it does not matter
in which order their sets come, and ``sets.py`` applies. The cap is only a guess, and each of those
properties is then proved from the rule's step, case by case.

States need not be equal to be alike. Where the question is whether a total passes some target, all
totals from there on are as good as each other.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple, TypeAlias

from sympy import Add, And, Basic, Dummy, Expr, Max, Min, Mod, Or, Piecewise, S, expand, floor

from symdice.algebra.inequalities import nonnegative
from symdice.algebra.summands import line
from symdice.algebra.unevaluated import rewritten
from symdice.base.errors import NoClosedForm
from symdice.formulas.endless.sums import latest
from symdice.formulas.endless.tails import Tail
from symdice.formulas.engine.region import INFINITY, Region, cases

Values: TypeAlias = Sequence[Expr]

_FACE, _CAP = Dummy("face"), Dummy("cap")


class Step(NamedTuple):
    """A rule's step as expressions: the state is ``moved`` by so many dice of each kind."""

    state: Sequence[Dummy]
    face: Dummy
    counts: Sequence[Dummy]
    before: Sequence[Dummy]
    moved: Values

    def after(self, state: Values, face: Expr, counts: Values, before: Values) -> list[Expr]:
        old = [*self.state, self.face, *self.counts, *self.before]
        values = dict(zip(old, [*state, face, *counts, *before], strict=True))
        return [rewritten(part, values.get) for part in self.moved]


def _is_natural(gap: Expr, region: Region) -> bool:
    """Decide ``gap >= 0``, where a face may be multiplied by a number of dice."""
    for face in (_FACE, _CAP):
        found = line(gap := expand(gap), face)
        if found is not None and not found[1].is_number and region.surely(0, face):
            sign = 1 if region.le(1, found[1]) else -1 if region.le(found[1], -1) else 0
            region = region.given(nonnegative(expand(sign * (found[1] - sign) * face)))
            gap = gap if sign else found[0]
    return region.le(0, gap)


def _holds(condition: Basic, region: Region) -> bool:
    if isinstance(condition, And | Or):
        join = all if isinstance(condition, And) else any
        return join(_holds(part, region) for part in condition.args)
    if not condition.is_Relational:
        return bool(condition)
    gap = _decided(condition.lhs - condition.rhs, region)
    sign = 1 if _is_natural(gap - 1, region) else 0 if _is_natural(gap, region) else -1
    return bool(condition.func(sign, 0))


def _decided(value: Expr, region: Region) -> Expr:
    """Return a value without its cases, splitting the region."""

    def rule(node: Basic) -> Basic | None:
        if isinstance(node, Piecewise):
            return _decided(next(part for part, when in node.args if _holds(when, region)), region)
        if not isinstance(node, Min | Max | Mod | floor):
            return None
        parts, sign = (_decided(part, region) for part in node.args), 1 if node.func is Max else -1
        if isinstance(node, Mod | floor):
            return node.func(*parts)
        return reduce(lambda a, b: a if _is_natural(sign * (a - b), region) else b, parts)

    return rewritten(value, rule)


def _always(test: Callable[[Region], bool], region: Region) -> bool:
    def passes(part: Region) -> None:
        if not test(part):
            raise NoClosedForm

    with suppress(NoClosedForm):
        return bool(cases(passes, region))
    return False


def _starts(value: Expr, variable: Dummy, region: Region) -> tuple[list[Expr], bool]:
    """Return where the cases of a variable settle, and whether the value then does without it."""
    tail = Tail(variable)
    with suppress(NoClosedForm):
        forms = cases(partial(tail.of, value), region)
        return tail.starts, not any(form.has(variable) for _, form in forms)
    return tail.starts, False


@dataclass
class _Proof:
    """Compares states, each of whose parts may count as no more than a ceiling."""

    ceilings: dict[int, Expr]
    region: Region

    def capped(self, state: Values) -> list[Expr]:
        tops = (self.ceilings.get(place) for place in range(len(state)))
        pairs = zip(state, tops, strict=True)
        return [part if top is None else Min(part, top, evaluate=False) for part, top in pairs]

    def alike(self, a: Values, b: Values, region: Region) -> bool:
        def is_zero(gap: Expr) -> Callable[[Region], bool]:
            return lambda r: all(_is_natural(side * _decided(gap, r), r) for side in (1, -1))

        pairs = zip(self.capped(a), self.capped(b), strict=True)
        return all(u == v or _always(is_zero(u - v), region) for u, v in pairs)


def _never_below(step: Step, start: Values, moved: Values, region: Region) -> Region:
    """Return the region with each part of the state at least its start, where that is kept up."""
    places = list(range(len(start)))
    while True:
        known = region.given(*(nonnegative(step.state[i] - start[i]) for i in places))

        def stays(gap: Expr) -> Callable[[Region], bool]:
            return lambda part: _is_natural(_decided(gap, part), part)

        if (kept := [i for i in places if _always(stays(moved[i] - start[i]), known)]) == places:
            return known
        places = kept


def cap_for(
    step: Step,
    start: Values,
    end: Expr,
    dice: Sequence[tuple[Expr, Expr, Expr]],
    descending: bool,
    region: Region,
) -> tuple[Expr, bool]:
    """Return a face from which on all are alike, and whether they can also count as one.

    ``end`` is the answer for a last state. Each kind of dice is its number, and its bounds.
    """
    own = [*step.state, *step.counts, *step.before]
    guesses, ceilings = [low if high is INFINITY else high + 1 for _, low, high in dice], {}
    for place, (part, value) in enumerate(zip(step.state, step.moved, strict=True)):
        starts, is_settled = _starts(value, step.face, region)
        guesses += [face for face in starts if not face.has(*own)]
        if not is_settled:
            starts, is_settled = _starts(end, part, region)
            if is_settled and not any(total.has(*own) for total in starts):
                guesses += [S.Zero, *(total - start[place] for total in starts)]
                ceilings[place] = _CAP + start[place]

    # Some dice show any face. Others, of the unbounded kinds only, show two high faces.
    state, counts, before = step.state, step.counts, step.before
    firsts, seconds = (
        [Dummy() if high is INFINITY else S.Zero for _, _, high in dice] for _ in range(2)
    )
    rows = [_CAP - guess for guess in guesses] + [*counts, *before, *firsts, *seconds]
    for (number, _, _), *shares in zip(dice, counts, before, firsts, seconds, strict=True):
        rows.append(number - Add(*shares))
    lowest = -latest([-low for _, low, _ in dice], region)
    anywhere = Region(region.inequalities).given(*map(nonnegative, [*rows, _FACE - lowest]))
    one_step = step.after(state, _FACE, counts, before)
    anywhere = _never_below(step, start, one_step, anywhere)
    high_up, proof = anywhere.within(_FACE, _CAP, INFINITY), _Proof(ceilings, anywhere)
    earlier = [
        done if high is INFINITY else S.Zero if descending else number
        for (number, _, high), done in zip(dice, before, strict=True)
    ]

    def in_turn(*turns: tuple[Expr, Values], done: Values = earlier) -> Values:
        reached: Values = state
        for face, shown in turns:
            reached = step.after(reached, face, shown, done)
            done = [a + b for a, b in zip(done, shown, strict=True)]
        return reached

    from_capped = step.after(proof.capped(state), _FACE, counts, before)
    no_dice = step.after(state, _FACE, [S.Zero] * len(dice), earlier)
    first, second = (_CAP, firsts), (_CAP, seconds)
    if not (
        proof.alike(no_dice, state, high_up)
        and proof.alike(in_turn((_FACE, firsts)), in_turn(first), high_up)
        and proof.alike(one_step, from_capped, anywhere if descending else high_up)
    ):
        raise NoClosedForm
    together = [a + b for a, b in zip(firsts, seconds, strict=True)]
    if proof.alike(in_turn(first, second), in_turn((_CAP, together)), anywhere):
        return latest(guesses, region), True
    # The high faces come last in the formula, so from the top they must change places with any.
    other, done = ((_FACE, counts), before) if descending else (second, earlier)
    if proof.alike(in_turn(first, other, done=done), in_turn(other, first, done=done), anywhere):
        return latest(guesses, region), False
    raise NoClosedForm
