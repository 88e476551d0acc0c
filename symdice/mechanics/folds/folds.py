"""A user's rule on pools, face by face.

On plain dice it is run at once, and leaves only a table. Where it has to be run again, because of
symbolic weights, ties or rolled counts, it is kept as data: the moves that it makes between its
states. With a symbolic count or die it waits for numbers (see ``symbolic_folds.py``).
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

from sympy import Expr, Integer, Symbol

from symdice.base.errors import DiceError
from symdice.base.limits import require
from symdice.base.ratios import with_ratios
from symdice.formulas.engine.region import Region
from symdice.kernels.pools.evaluator import Step, hashable
from symdice.kernels.pools.steps import Steps, remembering
from symdice.mechanics.dice.faces import weighted
from symdice.mechanics.folds.operands import Whole, one_roll, read_off, wholes
from symdice.mechanics.folds.several import OnPools, faces_of_pools, run
from symdice.mechanics.outcomes.codings import (
    WHOLE,
    Coding,
    as_outcome,
    numbered,
    tabulated,
)
from symdice.mechanics.pools.groups import Group
from symdice.mechanics.pools.high_faces import clamped, with_high_faces_as_one
from symdice.mechanics.pools.listing import is_listable
from symdice.mechanics.ties.binding import untied
from symdice.mechanics.ties.hands import Deal
from symdice.mechanics.ties.mentions import ties_of
from symdice.recipes.node import Node, record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Roll

_BYTES_PER_MOVE = 300
_ENDLESS = (
    "A fold needs a last face, unless its step treats all high faces alike, and a limit on the "
    "number of dice. Bound the pool, as with clamp(at_most=20) or explode(times=3)."
)


def _visiting(steps: Steps, faces: Sequence[int], pools: int) -> Steps:
    """Return steps that take each of these faces in turn, whichever faces they are handed."""
    places, zeros = {face: place for place, face in enumerate(faces)}, (0,) * pools

    def up_to(stop: int, done: int, state: Hashable) -> Hashable:
        for face in faces[done:stop]:
            state = steps.step(state, face, *zeros)
        return state

    def step(at: tuple[int, Hashable], face: int, *counts: int) -> tuple[int, Hashable]:
        if (place := places.get(face)) is None:
            return at
        state = at[1] if at[0] == place else up_to(place, *at)
        return place + 1, steps.step(state, face, *counts)

    return Steps((0, steps.start), step, lambda at: steps.finish(up_to(len(faces), *at)))


@record
class Moves(Node):
    """All that a step function does, with its states numbered from 0, which is the first."""

    faces: tuple[int, ...]  # in the order in which they are taken
    moves: tuple[tuple[tuple[int, ...], int], ...]  # (state, face, *counts), and the next state
    results: tuple[tuple[int, int], ...]  # of each last state

    def contents(self) -> Iterator[Node | Expr]:
        return iter(())

    def rebuilt(self, change: object) -> Moves:
        return self

    @cached_property
    def _lookups(self) -> tuple[dict[tuple[int, ...], int], dict[int, int]]:
        return dict(self.moves), dict(self.results)

    def steps(self, pools: int) -> Steps:
        moves, results = self._lookups
        return _visiting(
            Steps(0, lambda *move: moves[move], results.__getitem__), self.faces, pools
        )


def written_fold(pools: Sequence[str], descending: bool) -> str:
    return f"fold(<function>, ..., {', '.join(pools)}{', descending=True' if descending else ''})"


@record
class Fold(OnPools):
    """The last state of a user's rule, as the integer that stands for it."""

    moves: Moves
    descending: bool

    def written(self, pools: Sequence[str]) -> str:
        return written_fold(pools, self.descending)

    def steps(self, descending: bool) -> Steps:
        if descending == self.descending:
            return self.moves.steps(len(self.pools))
        return remembering(lambda *rolls: self.read_all(rolls), len(self.pools))

    def bounds(self, region: Region) -> Bounds:
        results = [result for _, result in self.moves.results]
        return Integer(min(results)), Integer(max(results))


def _every_size(pools: Sequence[Whole]) -> Iterator[list[list[Group]]]:
    """Yield ordinary pools that between them can show all that these can, whatever the weights."""

    def plain(g: Group) -> Group:
        die = untied(g.die)
        is_weighted = g.is_independent and die.symbols and die.finite
        return replace(g, die=weighted((face, 1) for face in die.table()) if is_weighted else die)

    sizes = [(name, untied(count)) for pool in pools for name, count in pool.sizes]
    if not all(count.finite for _, count in sizes):
        raise DiceError(_ENDLESS)
    for numbers in product(*(count.table() for _, count in sizes)):
        values: dict[Symbol, Expr] = {
            name: Integer(n) for (name, _), n in zip(sizes, numbers, strict=True)
        }
        yield [[plain(g.subs(values)) for g in pool.groups] for pool in pools]


def _recorded(steps: Steps, operands: Sequence[Recipe], descending: bool) -> Roll:
    """Run a rule on all that the pools can show, and return it as data."""
    cases = list(_every_size(wholes(operands) or ()))
    if not all(is_listable(pool) for pools in cases for pool in pools):
        raise DiceError(_ENDLESS)
    faces = tuple(sorted(set().union(*map(faces_of_pools, cases)), reverse=descending))
    numbers, states, moves = {steps.start: 0}, [steps.start], dict[tuple[int, ...], int]()

    def step(*move: int) -> int:
        if move not in moves:
            state = hashable(steps.step(states[move[0]], *move[1:]))
            if (number := numbers.setdefault(state, len(states))) == len(states):
                states.append(state)
            moves[move] = number
            if len(moves) % 10_000 == 0:
                require(
                    "table_bytes", len(moves) * _BYTES_PER_MOVE, "Keeping the moves of the fold"
                )
        return moves[move]

    recording, ends = _visiting(Steps(0, step), faces, len(operands)), dict[int, Any]()
    source, places = one_roll(operands) or (None, ())
    for pools in cases:
        if isinstance(source, Deal):
            deck = source.deck(set().union(*places))
            ends |= recording.reading(places).of_sources([deck], descending)
        elif source is not None:
            ends |= run(recording.reading(places), pools[:1], descending)
        else:
            ends |= run(recording, pools, descending)
    outcomes = {number: as_outcome(states[number]) for number in ends}
    codes, coding = numbered(outcomes.values())
    results = tuple((number, int(codes[outcome])) for number, outcome in outcomes.items())
    rule = Fold(((),) * len(operands), Moves(faces, tuple(moves.items()), results), descending)
    return coding.decoded(read_off(rule, operands))


def with_numbers(
    step: Step, start: Hashable, descending: bool, coding: Coding, *operands: Recipe
) -> Roll:
    """Return the roll of the last state, for pools with no symbols but their weights."""

    def on_codes(state: Hashable, code: int, *counts: int) -> Hashable:
        return step(state, with_ratios(coding.outcome(code)), *counts)

    steps = Steps(hashable(start), step if coding == WHOLE else on_codes)
    pools = [
        list(o.groups) for o in operands if isinstance(o, Whole) and not o.sizes and not ties_of(o)
    ]
    if len(pools) < len(operands):
        return _recorded(steps, operands, descending)

    def on_finite(steps: Steps, pools: Sequence[Sequence[Group]]) -> Roll:
        if any(g.symbols for pool in pools for g in pool):
            return _recorded(steps, [Whole(tuple(pool)) for pool in pools], descending)
        return tabulated(run(steps, pools, descending))

    if all(map(is_listable, pools)):
        return on_finite(steps, pools)

    def with_cap(cap: int, lumping: Step) -> Roll:
        return on_finite(Steps(start, lumping), [clamped(pool, cap) for pool in pools])

    groups = [g for pool in pools for g in pool]
    if coding != WHOLE or (found := with_high_faces_as_one(groups, step, with_cap)) is None:
        raise DiceError(_ENDLESS)
    return found
