"""When a rule that goes face by face can do without the endless faces of unbounded dice.

It can if there is a cap from which on the rule treats all faces alike. Then either it does not
matter how the high dice are spread over those faces, and they count as one; or it does not matter
in which order their sets come, and ``sets.py`` applies. The cap is only a guess, and each of those
properties is then proved from the rule's step, case by case.

The same goes for the dice that an exploding pool adds: from some number on, more change nothing.

States need not be equal to be alike. Where the question is whether a total passes some target, all
totals from there on are as good as each other.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeAlias

from sympy import Add, Dummy, Expr, Min, S

from symdice.algebra.inequalities import nonnegative
from symdice.algebra.unevaluated import rewritten
from symdice.base.errors import NoClosedForm
from symdice.formulas.endless.identities import is_always_zero
from symdice.formulas.endless.sums import latest
from symdice.formulas.endless.tails import Tail, put
from symdice.formulas.engine.region import INFINITY, Region, cases

Values: TypeAlias = Sequence[Expr]
Dice: TypeAlias = Sequence[tuple[Expr, Expr, Expr]]
"""The number of each kind of dice, and its least and greatest face."""

_FACES = _FACE, _CAP = Dummy("face"), Dummy("cap")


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


def _starts(value: Expr, variable: Dummy, region: Region) -> tuple[list[Expr], bool]:
    """Return where the cases of a variable settle, and whether the value then does without it."""
    tail = Tail(variable)
    with suppress(NoClosedForm):
        forms = cases(partial(tail.of, value), region)
        return tail.starts, not any(form.has(variable) for _, form in forms)
    return tail.starts, False


class _Proof(NamedTuple):
    """Compares states, each of whose parts may count as no more than a ceiling."""

    ceilings: dict[int, Expr]

    def capped(self, state: Values) -> list[Expr]:
        tops = (self.ceilings.get(place) for place in range(len(state)))
        pairs = zip(state, tops, strict=True)
        return [part if top is None else Min(part, top, evaluate=False) for part, top in pairs]

    def alike(self, a: Values, b: Values, region: Region) -> bool:
        pairs = zip(self.capped(a), self.capped(b), strict=True)
        return all(u == v or is_always_zero(u - v, _FACES, region) for u, v in pairs)


def _guessed(
    step: Step, start: Values, end: Expr, moves: Sequence[Values], variable: Dummy, region: Region
) -> tuple[list[Expr], dict[int, Expr]]:
    """Return what a cap on a variable should reach, and ceilings for parts that grow with it."""
    guesses, ceilings = [], {}
    for place, part in enumerate(step.state):
        found = [_starts(moved[place], variable, region) for moved in moves]
        guesses += [v for starts, _ in found for v in starts if not v.has(*step.state, step.face)]
        if not all(is_settled for _, is_settled in found):
            totals, is_settled = _starts(end, part, region)
            # The other parts of the state may help to reach a total, but never less than at first.
            highest = [
                total.xreplace(dict(zip(step.state, start, strict=True))) for total in totals
            ]
            if is_settled and all(map(region.surely, totals, highest)):
                guesses += [S.Zero, *(total - start[place] for total in highest)]
                ceilings[place] = _CAP + start[place]
    return guesses, ceilings


def _any_turn(
    step: Step, start: Values, dice: Dice, shares: Sequence[Values], region: Region
) -> Region:
    """Return what holds at every face, where each of the ``shares`` takes some of the dice."""
    rows = []
    for (number, _, _), *own in zip(dice, *shares, strict=True):
        rows += [*own, number - Add(*own)]
    rows.append(_FACE + latest([-low for _, low, _ in dice], region))
    region = Region(region.inequalities).given(*map(nonnegative, rows))
    moved = step.after(step.state, _FACE, step.counts, step.before)

    places = list(range(len(start)))  # the parts of the state that never fall below their start
    while True:
        known = region.given(*(nonnegative(step.state[i] - start[i]) for i in places))
        losses = {i: Min(moved[i] - start[i], 0, evaluate=False) for i in places}
        if (kept := [i for i in places if is_always_zero(losses[i], _FACES, known)]) == places:
            return known
        places = kept


def cap_for(
    step: Step,
    start: Values,
    end: Expr,
    dice: Dice,
    descending: bool,
    region: Region,
) -> tuple[Expr, bool]:
    """Return a face from which on all are alike, and whether they can also count as one.

    ``end`` is the answer for a last state.
    """
    # Some dice show any face. Others, of the unbounded kinds only, show two high faces.
    state, counts, before = step.state, step.counts, step.before
    firsts, seconds = (
        [Dummy() if high is INFINITY else S.Zero for _, _, high in dice] for _ in range(2)
    )
    one_step = step.after(state, _FACE, counts, before)
    anywhere = _any_turn(step, start, dice, [counts, before, firsts, seconds], region)
    guesses, ceilings = _guessed(step, start, end, [step.moved], step.face, anywhere)
    guesses = [guess for guess in guesses if not guess.has(*counts, *before)]
    guesses += [low if high is INFINITY else high + 1 for _, low, high in dice]
    anywhere = anywhere.given(*(nonnegative(_CAP - guess) for guess in guesses))
    high_up, proof = anywhere.within(_FACE, _CAP, INFINITY), _Proof(ceilings)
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


def enough_for(
    step: Step, start: Values, end: Expr, dice: Dice, place: int, unknown: Values, region: Region
) -> Expr:
    """Return a number from which on more dice of a kind with one face change nothing.

    Its number is one of the ``unknown`` symbols, and the result has none of them.
    """
    (number, face, _), state = dice[place], step.state

    def after(old: Values, shown: Expr, done: Expr) -> Values:
        counts, before = list[Expr](step.counts), list[Expr](step.before)
        counts[place], before[place] = shown, done
        return step.after(old, step.face, counts, before)

    def at_most(guess: Expr) -> Expr:
        for shares in (step.counts, step.before):
            for share, (size, _, _) in zip(shares, dice, strict=True):
                guess = guess.subs(share, size if guess.diff(share).is_positive else 0)
        return guess

    moves = [
        after(state, S.Zero, S.Zero),
        after(state, S.Zero, number),
        after(state, number, S.Zero),
    ]
    anywhere = _any_turn(step, start, dice, [step.counts, step.before], region)
    guesses, ceilings = _guessed(step, start, end, moves, number, anywhere)
    guesses = [S.Zero, *(guess for guess in map(at_most, guesses) if not guess.has(*unknown))]
    anywhere = anywhere.given(*(nonnegative(_CAP - guess) for guess in guesses))
    proof, enough = _Proof(ceilings), (2 if ceilings else 1) * _CAP
    one_step = step.after(state, _FACE, step.counts, step.before)
    from_capped = step.after(proof.capped(state), _FACE, step.counts, step.before)
    many = anywhere.within(number, enough, INFINITY)
    for moved, where in zip(moves, [many, many, many.within(_FACE, face, face)], strict=True):
        moved = [put(part, step.face, _FACE) for part in moved]
        if not proof.alike(moved, [put(part, number, enough) for part in moved], where):
            raise NoClosedForm
    if not proof.alike(one_step, from_capped, anywhere):
        raise NoClosedForm
    return enough.subs(_CAP, latest(guesses, region))
