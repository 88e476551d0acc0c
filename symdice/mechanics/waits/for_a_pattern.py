"""The number of rolls until a pattern of faces, and which of several patterns comes first."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations
from random import Random

from sympy import Dummy, Expr, Integer, S, Symbol

from symdice.base.errors import DiceError
from symdice.base.exact import whole
from symdice.formulas.engine.like_terms import collect_terms
from symdice.formulas.engine.piecewise import where
from symdice.formulas.engine.ranges import by_lookup, by_series, expected_value
from symdice.formulas.engine.region import INFINITY, Outside, Region
from symdice.formulas.engine.sums import Term
from symdice.formulas.waits import patterns as formulas
from symdice.formulas.waits.patterns import Pattern
from symdice.kernels.markov.automata import watching_patterns
from symdice.kernels.markov.chains import Moves, Solver
from symdice.kernels.rings.coefficient_fields import element_as_expr
from symdice.kernels.rings.counts import Counts
from symdice.kernels.rings.weights import counts_of
from symdice.kernels.series.rational_functions import series_of
from symdice.mechanics.outcomes.codings import Coding
from symdice.mechanics.waits.chain_length import Walked, steps_to_an_end
from symdice.mechanics.waits.wait import never_shows, written_die, written_face
from symdice.recipes.conditions import is_impossible, positive, whole_from
from symdice.recipes.node import builds, record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition
from symdice.routes.memo import if_cheap, remembered
from symdice.routes.numeric import Chances
from symdice.routes.symbolic import Prefers, formula

_X = Dummy("x")


def _faces(patterns: Sequence[Pattern]) -> list[Expr]:
    return list(dict.fromkeys(face for pattern in patterns for face in pattern))


def _chances(die: Recipe, patterns: Sequence[Pattern], region: Region) -> dict[Expr, Expr]:
    chances = {face: collect_terms(die.pmf(face, region), region) for face in _faces(patterns)}
    if 0 in chances.values():
        raise Outside
    return chances


def _automaton(die: Recipe, patterns: Sequence[Pattern]) -> tuple[Moves, dict[int, int]]:
    chances = {int(face): die.rolled_chance(face, face) for face in _faces(patterns)}
    return watching_patterns([[*map(int, pattern)] for pattern in patterns], chances)


def _all_can_show(die: Recipe, patterns: Sequence[Pattern], region: Region) -> Iterator[Condition]:
    for face in _faces(patterns):
        yield from whole_from(face)
        yield from positive(partial(die.pmf, face), die.shape_symbols | face.free_symbols, region)


def _race(
    die: Recipe, patterns: Sequence[Pattern], turns: Iterator[int], rng: Random
) -> tuple[int, int]:
    """Roll until a pattern has come. Return its place, and the number of rolls."""
    wanted = [[*map(int, pattern)] for pattern in patterns]
    last = deque[int](maxlen=max(map(len, wanted)))
    while True:
        turn = next(turns)
        last.append(die.roll(rng))
        for place, pattern in enumerate(wanted):
            if last[-1] == pattern[-1] and list(last)[-len(pattern) :] == pattern:
                return place, turn


def _written(pattern: Pattern, coding: Coding) -> str:
    faces = [written_face(face, coding) for face in pattern]
    if all(len(face) == 3 and face[0] == "'" for face in faces):
        return repr("".join(face[1] for face in faces))
    return f"[{', '.join(faces)}]"


@record
class UntilPattern(Walked):
    """Rolls until some faces have come in a row, in order.

    The formulas come from the pattern's overlaps with itself: the mean is the sum of 1/P(first k
    faces) over each k for which those are also the last k. The numeric route is a chain with one
    state for each face of the pattern.
    """

    die: Recipe
    pattern: Pattern
    coding: Coding

    def __repr__(self) -> str:
        die, pattern = written_die(self.die, self.coding), _written(self.pattern, self.coding)
        return f"rolls_until({die}, pattern={pattern})"

    def conditions(self, region: Region) -> Iterator[Condition]:
        return _all_can_show(self.die, [self.pattern], region)

    def roll(self, rng: Random) -> int:
        return _race(self.die, [self.pattern], self.turns(), rng)[1]

    def bounds(self, region: Region) -> Bounds:
        first, length = self.pattern[0], Integer(len(self.pattern))
        certain = (
            self.has_numeric_shape
            and if_cheap(self, "first", lambda: self.die.rolled_chance(first, first)) == 1
        )
        return length, length if certain else INFINITY

    def _moves(self) -> Moves:
        return _automaton(self.die, [self.pattern])[0]

    @formula("pgf")
    def _pgf(self, x: Symbol, region: Region) -> Expr:
        return formulas.pgf(self.pattern, _chances(self.die, [self.pattern], region), x, region)

    @formula("cumulants")
    def _cumulants(self, order: int, region: Region) -> list[Expr]:
        chances = _chances(self.die, [self.pattern], region)
        return formulas.cumulants(self.pattern, chances, order, region)

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        function = self._pgf(_X, region)
        series = remembered(self, function, lambda: series_of(function, _X))
        return by_series(series, low, high, region)


@record
class FirstPattern(Recipe):
    """Which of some patterns comes first in one stream of rolls, counted from 0: Penney's game.

    The formula is Conway's, with one equation for each pattern. The numeric route is a chain with
    one state for each start of a pattern.
    """

    die: Recipe
    patterns: tuple[Pattern, ...]
    coding: Coding

    may_roll_forever = True
    prefers = Prefers.FORMULA_FOR_SYMBOLS

    def __repr__(self) -> str:
        patterns = ", ".join(_written(pattern, self.coding) for pattern in self.patterns)
        return f"first_pattern({written_die(self.die, self.coding)}, {patterns})"

    def conditions(self, region: Region) -> Iterator[Condition]:
        yield from _all_can_show(self.die, self.patterns, region)
        yield from where(lambda part: not formulas.can_tie(self.patterns, part), region)

    def roll(self, rng: Random) -> int:
        steps = remembered(self, "steps", lambda: steps_to_an_end(self._chain()[0]))
        return _race(self.die, self.patterns, steps.turns(), rng)[0]

    def bounds(self, region: Region) -> Bounds:
        return S.Zero, Integer(len(self.patterns) - 1)

    def _chain(self) -> tuple[Moves, dict[int, int]]:
        return _automaton(self.die, self.patterns)

    def _window(self, low: int, high: int) -> Chances:
        def solved() -> Chances:
            moves, winners = self._chain()
            solver = Solver(moves, winners)
            visits = solver.visits({0: solver.field.one}, everywhere=False)
            found = dict.fromkeys(sorted(winners.values()), solver.field.zero)
            for end, place in winners.items():
                found[place] += visits[end]
            return {place: element_as_expr(chance) for place, chance in found.items()}

        return {v: p for v, p in remembered(self, "solved", solved).items() if low <= v <= high}

    def _table(self) -> Counts:
        return counts_of(self.window(0, len(self.patterns)))

    @formula("outcomes")
    def _outcomes(self, region: Region) -> Chances:
        return formulas.first_of(self.patterns, _chances(self.die, self.patterns, region), region)

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        return by_lookup(self.outcomes(region), low, high, region)

    @formula("expect")
    def _expect(self, function: Term, region: Region) -> Expr:
        return expected_value(self.outcomes(region), function, region)


def _require_faces(die: Recipe, patterns: Sequence[Pattern], coding: Coding) -> None:
    for face in _faces(patterns):
        is_fraction = face.is_Rational and not face.is_Integer
        if is_fraction or is_impossible(partial(die.pmf, whole(face, "A face")), die):
            raise never_shows(die, coding, written_face(face, coding), NEVER_COMES)


NEVER_COMES = "The pattern would never come"


@builds(UntilPattern)
def until_pattern(die: Recipe, pattern: Pattern, coding: Coding) -> Recipe:
    _require_faces(die, [pattern], coding)
    return UntilPattern(die, pattern, coding)


@builds(FirstPattern)
def race_of_patterns(die: Recipe, patterns: tuple[Pattern, ...], coding: Coding) -> Recipe:
    _require_faces(die, patterns, coding)
    for longer, shorter in permutations(patterns, 2):
        if longer[-len(shorter) :] == shorter:
            raise DiceError(
                f"The patterns {_written(longer, coding)} and {_written(shorter, coding)} can "
                "finish together, on the same roll, and then neither comes first."
            )
    return FirstPattern(die, patterns, coding)
