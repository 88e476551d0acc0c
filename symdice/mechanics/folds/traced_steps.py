"""The step of a fold as data: what it does to a state of unknown integers, case by case."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce
from typing import Any, TypeAlias

from sympy import Add, Expr, Max, Min, Mul, S, Symbol, expand

from symdice.algebra.inequalities import is_integer_valued, nonnegative
from symdice.base.errors import NoClosedForm
from symdice.formulas.counting.sweeps import State, Sweep, Turn
from symdice.formulas.engine import region as regions
from symdice.formulas.engine.ranges import rank
from symdice.formulas.engine.region import Region
from symdice.recipes.constants import Constant
from symdice.recipes.functions.templates import (
    Template,
    filled,
    integers_in,
    template_of,
    traced_on,
    variable,
)
from symdice.recipes.functions.tracing import Guards, Traced, evaluated
from symdice.recipes.node import Node, Rolled, Values, record

Move: TypeAlias = tuple[Guards, int, tuple[Expr, ...]]
"""Where it applies, the shape of the next state, and the integers in that."""

FACE = variable("v")
_MOST_SHAPES = 8
MOST_MOVES = 40  # from one shape; a formula with more cases is past reading


def _counts(pools: int) -> list[Rolled]:
    return [variable(f"i{place}") for place in range(pools)]


@record
class TracedStep(Node):
    """A state has one of a few shapes, such as None or a pair. The first state has the first."""

    shapes: tuple[Template, ...]
    start: tuple[Expr, ...]
    moves: tuple[tuple[Move, ...], ...]  # from each shape
    pools: int

    @cached_property
    def _slots(self) -> tuple[Expr, ...]:
        return max(map(integers_in, self.shapes), key=len)

    def bound(self) -> frozenset[Symbol]:
        return frozenset([FACE, *self._slots, *_counts(self.pools)])

    def with_values(self, values: Values) -> TracedStep | None:
        """Substitute. The cases hold only for integers, so any other value leaves no trace."""
        is_whole = all(is_integer_valued(values[s]) for s in self.symbols & values.keys())
        return self.subs(values) if is_whole else None

    @property
    def gives_integers(self) -> bool:
        return all(isinstance(shape, Expr | bool) for shape in self.shapes)

    # A state is its integers, after the number of its shape if there are several.

    def _state(self, shape: int, integers: Sequence[Expr]) -> State:
        padded = [*integers, *[S.Zero] * (len(self._slots) - len(integers))]
        return [S(shape), *padded] if len(self.shapes) > 1 else padded

    def _parts(self, state: State, region: Region) -> tuple[int, State]:
        if len(self.shapes) == 1:
            return 0, state
        return rank(state[0], range(1, len(self.shapes)), region), state[1:]

    @property
    def first(self) -> State:
        return self._state(0, self.start)

    def outcome(self, state: State, region: Region) -> Any:
        shape, integers = self._parts(state, region)
        return filled(self.shapes[shape], integers)

    def after(self, state: State, face: Expr, counts: Sequence[Expr], region: Region) -> State:
        shape, integers = self._parts(state, region)
        unknowns = [FACE, *_counts(self.pools), *self._slots]
        values = dict(zip(unknowns, [face, *counts, *integers], strict=True))
        for guards, next_shape, results in self.moves[shape]:
            if all(region.le(0, evaluated(guard, values, region)) for guard in guards):
                return self._state(next_shape, [_decided(r, values, region) for r in results])
        return state  # no roll leads here

    def _always(
        self, test: Callable[[State, State, Region], bool], counts: State, at: Region
    ) -> bool:
        """Tell whether every state in a region passes a test together with the next one."""

        def passes(state: State, part: Region) -> bool:
            return test(state, self.after(state, FACE, counts, part), part)

        states = (self._state(i, integers_in(shape)) for i, shape in enumerate(self.shapes))
        return all(ok for s in states for _, ok in regions.cases(partial(passes, s), at))

    @cached_property
    def skips_absent_faces(self) -> bool:
        """Whether a face that no die shows leaves the state as it is.

        A step such as max(z + i - 1, 0) does so only because its state is never negative.
        """

        def is_natural(_: State, state: State, part: Region) -> bool:
            return all(part.surely(0, number) for number in state)

        def is_the_same(old: State, new: State, part: Region) -> bool:
            return all(part.eq(a, b) for a, b in zip(old, new, strict=True))

        counts, known = _counts(self.pools), Region()
        natural = Region(map(nonnegative, (*counts, *self._slots)))
        if is_natural((), self.start, known) and self._always(is_natural, counts, natural):
            known = natural
        return self._always(is_the_same, [S.Zero] * self.pools, known)

    def sweep(self) -> Sweep:
        def step(state: State, turn: Turn, region: Region) -> State:
            return self.after(state, turn.face, turn.counts, region)

        return Sweep(self.first, step, self.outcome, not self.skips_absent_faces)

    @cached_property
    def gains(self) -> list[tuple[Guards, Expr]] | None:
        """What each case adds, if the state is a number to which the faces only add."""
        if self.shapes != self._slots or len(self.shapes) != 1:
            return None
        found = [(guards, expand(new - self._slots[0])) for guards, _, (new,) in self.moves[0]]
        parts = (part for guards, gain in found for part in (*guards, gain))
        return None if any(part.has(*self._slots) for part in parts) else found

    def scores(self) -> list[Traced]:
        """Return the score of one die of each pool, if the fold is the total of those."""
        counts, gains = _counts(self.pools), self.gains
        if gains is None:
            raise NoClosedForm
        for guards, gain in gains:
            shares = [gain.coeff(count) for count in counts]
            is_linear = expand(Add(*map(Mul, shares, counts)) - gain) == 0
            if not is_linear or any(part.has(*counts) for part in (*guards, *shares)):
                raise NoClosedForm
        return [
            Traced((FACE,), tuple((guards, Constant(gain.coeff(count))) for guards, gain in gains))
            for count in counts
        ]


def _decided(value: Expr, values: Values, region: Region) -> Expr:
    """Substitute. A closed form needs each ``Max`` and ``Min`` as cases again."""
    if region.is_explicit or not value.has(Max, Min):
        return evaluated(value, values, region)
    parts = [_decided(part, values, region) for part in value.args]
    if isinstance(value, Max | Min):
        return reduce(region.max if isinstance(value, Max) else region.min, parts)
    return value.func(*parts)


def _extreme(a: Expr, b: Expr, guard: Expr) -> Expr | None:
    """Write "a if guard >= 0 else b" without cases, if it is the larger or the smaller."""
    if a == b:
        return a
    common = Add(*set(Add.make_args(a)).intersection(Add.make_args(b)))
    for sign, choice in ((1, Max), (-1, Min)):
        if expand(sign * (a - b) - guard) in (0, 1):
            return common + choice(a - common, b - common)
    return None


def _with_extremes(moves: Sequence[Move]) -> tuple[Move, ...]:
    """Join the two cases that ``max`` or ``min`` has made. They lie next to each other."""
    joined: list[Move] = []
    for guards, shape, results in moves:
        while joined and guards and joined[-1][0] == (*guards[:-1], -guards[-1] - 1):
            _, other_shape, others = joined[-1]
            both = list(map(partial(_extreme, guard=guards[-1]), results, others))
            if shape != other_shape or None in both:
                break
            guards, results = guards[:-1], tuple(both)
            joined.pop()
        joined.append((guards, shape, results))
    return tuple(joined)


def traced_step(step: Callable[..., Any], start: Any, pools: int) -> TracedStep | None:
    """Trace a step from each shape of state that it comes to, if that can be done."""
    counts, moves = _counts(pools), []
    try:
        shapes = [template_of(start)]
        for shape in shapes:  # grows as new shapes turn up
            own = []
            found = traced_on(step, [shape, FACE, *counts], Region(map(nonnegative, counts)))
            for guards, state in found:
                if (new := template_of(state)) not in shapes:
                    shapes.append(new)
                own.append((guards, shapes.index(new), integers_in(state)))
            if len(shapes) > _MOST_SHAPES or len(own) > MOST_MOVES:
                return None
            moves.append(_with_extremes(own))
    except NoClosedForm:
        return None
    return TracedStep(tuple(shapes), integers_in(start), tuple(moves), pools)
