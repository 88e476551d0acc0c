"""Pools: groups of equal dice, and what every rule that reduces them to a number shares."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import chain, pairwise
from random import Random
from typing import Any, Self, TypeAlias

from sympy import Dummy, Expr, Function, Integer, S, expand

from symdice.base.errors import NoClosedForm
from symdice.base.exact import whole
from symdice.formulas.counting.classes import (
    MOST_CLASSES,
    MOST_NESTED,
    OfCounts,
    over_dice,
    over_kinds,
)
from symdice.formulas.counting.sweeps import Stock, Sweep, over_faces
from symdice.formulas.dice.orderings import ascending
from symdice.formulas.engine.polynomials import grouped, multiplied_out
from symdice.formulas.engine.region import INFINITY, Region
from symdice.formulas.engine.sums import Term
from symdice.kernels.pools.evaluator import Deck, Source
from symdice.kernels.pools.memoryless import ordering_table
from symdice.kernels.pools.steps import Steps, remembering
from symdice.kernels.rings.counts import Counts, Groups, tally
from symdice.mechanics.dice.arithmetic import clamp_arguments, clamp_conditions
from symdice.mechanics.dice.exploding import (
    Score,
    endless_refusal,
    explode,
    explode_arguments,
    explosions,
    roll_exploding,
)
from symdice.mechanics.dice.mapping import joint_mean, sorted_mean
from symdice.mechanics.dice.reweighting import Reroll, never_stops, repetitions, stopping_conditions
from symdice.mechanics.dice.totals import add, count_rolls, repeat
from symdice.recipes.conditions import whole_from
from symdice.recipes.constants import Constant, is_between
from symdice.recipes.node import Node, Rolled, builds, record, written
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition
from symdice.recipes.selections import Selection
from symdice.routes.symbolic import explicit, fallback, recursive

MOST_SUMMED_OVER = 4  # dice, where a formula is a sum over each one's faces

FaceCounts: TypeAlias = Sequence[tuple[Expr, Expr]]
"""Each face that a pool may show, in strictly ascending order, with the number of dice on it."""


@record
class Group(Node):
    """A source of dice: ``count`` equal ones.

    Each face in ``adds`` adds a die, and ``score`` then clamps them all.
    """

    count: Expr
    die: Recipe
    adds: Selection | None = None
    times: Expr = INFINITY
    score: Score = Score()

    is_independent = True  # whether its dice are; the cards of a hand are not

    def __repr__(self) -> str:
        return self.written_as(written(self.count))

    def _made(self, count: str) -> str:
        return f"pool({count}, {self.die!r})"

    def written_as(self, count: str) -> str:
        """Write the group with that text for its number."""
        text = self._made(count)
        if self.adds is not None:
            text += f".explode({explode_arguments(self.die, self.adds, self.times)})"
        limits = clamp_arguments(self.score.low, self.score.high)
        return f"{text}.clamp({limits})" if limits else text

    def counting_parameters(self) -> Iterable[Expr]:
        return self.count, self.times

    def conditions(self, region: Region) -> Iterator[Condition]:
        yield from whole_from(self.count, 0)
        if self.adds is not None:
            yield from stopping_conditions(self.die, self.adds, self.times, region)
            yield from clamp_conditions(self.score.low, self.score.high)

    def exploding(self, faces: Selection, times: object) -> Group:
        limit = repetitions(times)
        if never_stops(self.die, faces, limit):
            raise endless_refusal(self.die, faces)
        return Group(self.count, self.die, faces, limit)

    @cached_property
    def shown(self) -> Recipe:
        """One die of the group as it lies on the table."""
        return self.score.applied(self.die)

    def last_dice(self, count: Expr) -> Group:
        """Return so many dice of an exploding group that add no others."""
        assert self.adds is not None
        return Group(count, self.score.applied(Reroll(self.die, self.adds, INFINITY)))

    def each(self, score: Score) -> Recipe:
        """Return what one die, with those it adds, scores."""
        if self.adds is None:
            return score.applied(self.die)
        return explode(self.die, self.adds, self.times, score=score)

    def total(self, score: Score) -> Recipe:
        """Return the total of a score, which has the group's own clamp."""
        return repeat(self.count, self.each(score))

    def deck(self) -> Deck:
        """Return a hand of cards as the evaluator takes it."""
        raise NotImplementedError

    def weights(self, region: Region) -> dict[Expr, Expr]:
        """Return the faces that can show, with their weights for ``over_counts``."""
        if self.adds is not None:
            raise NoClosedForm
        return _listed_faces(self.shown, region)

    def over_counts(self, weights: Sequence[Expr], term: OfCounts, region: Region) -> Expr:
        """Return the mean of a function of how often each face shows."""
        return over_dice(self.count, weights, term, region)

    def stock(self, region: Region) -> Stock:
        """Return the group as a recursion over the faces takes it."""
        if self.adds is not None or self.count.has(Rolled):
            raise NoClosedForm
        return Stock(self.count, self.shown.bounds(region), self.shown.pmf)

    @cached_property
    def dice_rolled(self) -> int:
        return self.count.p * self.die.dice_rolled if self.count.is_Integer else 0

    def roll(self, rng: Random) -> Iterator[int]:
        count_rolls(self.count.p, self.dice_rolled)
        for _ in range(self.count.p):
            if self.adds is None:
                yield self.die.roll(rng)
            else:
                rolls = roll_exploding(self.die, self.adds, self.times, rng)
                yield from (int(self.score.of(Integer(face), Region())) for face in rolls)


def _listed_faces(die: Recipe, region: Region) -> dict[Expr, Expr]:
    """Return the chance of each face, if the faces are few whatever the symbols are."""
    if die.small_table is not None:
        return {S(face): chance for face, chance in die.small_table.items()}
    low, high = die.bounds(region)
    if (most := -region.least(-high)) - (least := region.least(low)) < MOST_CLASSES:
        chances = {S(v): die.pmf(S(v), region) for v in range(least, most + 1)}
        return {face: chance for face, chance in chances.items() if chance != 0}
    # The mean of an unknown function has one term for each face, or else a sum over many.
    shows = Function("shows")
    mean = die.expect(lambda face, _: shows(expand(face)), region.without_sums())
    terms = grouped(multiplied_out(mean, lambda part: not part.has(shows)), lambda g: g.has(shows))
    if not all(term.func == shows for term in terms):
        raise NoClosedForm
    return {term.args[0]: chance for term, chance in terms.items()}


def group(count: object, die: Recipe) -> Group:
    return Group(whole(count, "The number of dice", least=0), die)


@builds(Group)
def _group(count: Expr, die: Recipe, adds: Selection | None, times: Expr, score: Score) -> Group:
    plain = group(count, die)
    return plain if adds is None else replace(plain.exploding(adds, times), score=score)


def pool_total(groups: Sequence[Group]) -> Recipe:
    """Return the total of a pool."""
    return add(*(g.total(g.score) for g in groups))


def sources(groups: Sequence[Group]) -> list[Source]:
    """Return a pool as the evaluator takes it: all its dice together, and each hand of cards."""
    present = [g for g in groups if g.count != 0]
    if not all(g.has_numeric_shape and g.die.finite and g.adds is None for g in present):
        raise NoClosedForm
    dice = [(g.die.table(), g.count.p) for g in present if g.is_independent]
    hands: list[Source] = [g.deck() for g in present if not g.is_independent]
    return [dice, *hands] if dice or not hands else hands


def face_bounds(groups: Sequence[Group], region: Region) -> Bounds:
    ends = [g.shown.bounds(region) for g in groups if g.count != 0] or [(S.Zero, S.Zero)]
    lows, highs = zip(*ends, strict=True)
    return reduce(region.min, lows), reduce(region.max, highs)


def stocks(groups: Sequence[Group], region: Region) -> list[Stock]:
    """Return a pool as a recursion over the faces takes it. Added dice are a kind of their own."""
    found = []
    for g in (g for g in groups if g.count != 0):
        if g.adds is None or g.adds.single is None or g.times is not INFINITY:
            found.append(g.stock(region))
            continue
        face, number = g.score.of(g.adds.single, region), explosions(g.count, g.die, g.adds)
        copies = Stock(Dummy("g"), (face, face), Constant(face).pmf, added=number.pmf)
        found += [g.last_dice(g.count).stock(region), copies]
    return found


def lying(counts: FaceCounts) -> list[Expr]:
    """Return the ascending faces of a roll, if its counts are numbers."""
    if not all(count.is_Integer for _, count in counts):
        raise NoClosedForm
    return [face for face, count in counts for _ in range(count)]


def over_face_counts(
    groups: Sequence[Group], function: Callable[[FaceCounts, Region], Expr], region: Region
) -> Expr:
    """Return the mean of a function of a pool of any size, if its dice have only a few faces.

    The counts of the faces are multinomial, or for cards hypergeometric: one sum for each.
    """
    if any(g.count.has(Rolled) for g in groups):
        raise NoClosedForm  # the number of dice must be rolled first
    kinds = [(g, g.weights(region)) for g in groups if g.count != 0]
    if sum(len(weights) - 1 for g, weights in kinds if g.count != 1) > MOST_NESTED:
        raise NoClosedForm
    shown = [face for _, weights in kinds for face in weights]
    ordered = ascending(list(dict.fromkeys(shown)), region)
    faces = ordered[:1] + [b for a, b in pairwise(ordered) if region.lt(a, b)]
    places = [next(i for i, v in enumerate(faces) if region.le(face, v)) for face in shown]

    def over(kind: tuple[Group, dict[Expr, Expr]], term: OfCounts, inner: Region) -> Expr:
        return kind[0].over_counts(list(kind[1].values()), term, inner)

    def term(counts: list[list[Expr]], inner: Region) -> Expr:
        totals = [S.Zero] * len(faces)
        for place, count in zip(places, chain(*counts), strict=True):
            totals[place] += count
        return function([(v, n) for v, n in zip(faces, totals, strict=True) if n != 0], inner)

    return over_kinds(kinds, over, term, region)


def written_pool(groups: Sequence[Group], tight: bool = True) -> str:
    if (
        all(g.count == 1 and g.adds is None and g.is_independent for g in groups)
        and len(groups) != 1
    ):
        return f"pool([{', '.join(repr(g.die) for g in groups)}])"
    text = " + ".join(map(repr, groups))
    return f"({text})" if tight and len(groups) > 1 else text


@record
class PoolRule(Recipe):
    """A pool as a node: its sources of dice, and a rule that reads a number off their sorted faces.

    Its table comes from ``steps``, unless it has a quicker ``kernel``. Its own answers are for
    independent dice that add no others: ``ExplodingPool`` and ``Dealt`` wrap it for other pools.
    """

    groups: tuple[Group, ...]

    only_compares = False  # whether it reads no more of the faces than which are equal or higher

    def call(self) -> str:
        """Write the method call that applies this rule."""
        raise NotImplementedError

    def read(self, faces: Sequence[Any], region: Region) -> Any:
        """Apply the rule to ascending faces, which are ints or expressions."""
        raise NotImplementedError

    def read_counts(self, counts: FaceCounts, region: Region) -> Expr:
        """Apply the rule to a roll whose number of dice on each face is an expression."""
        return S(self.read(lying(counts), region))

    def steps(self, descending: bool) -> Steps:
        """Return the rule face by face. A face that no die shows must not change the result."""
        return remembering(lambda faces: int(self.read(faces, Region())))

    def sweep(self, descending: bool) -> Sweep:
        """Return ``steps`` for counts and faces that are expressions."""
        raise NoClosedForm

    def kernel(self, groups: Groups) -> Counts:
        """Return the table for these dice."""
        return tally(self.steps(descending=True).table([[groups]], descending=True).items())

    def bounds_for_any_size(self, region: Region) -> Bounds:
        """Return bounds that hold however many dice are added."""
        return -INFINITY, INFINITY

    def enough(self) -> tuple[int, bool]:
        """Return how many equal dice the rule tells apart, and whether more add their faces."""
        raise NoClosedForm

    def __repr__(self) -> str:
        return f"{written_pool(self.groups)}.{self.call()}"

    def on(self, groups: Sequence[Group]) -> Self:
        """Return the same rule on other dice."""
        return replace(self, groups=tuple(groups))

    def conditions(self, region: Region) -> Iterator[Condition]:
        for g in self.groups:
            yield from g.conditions(region)

    def roll(self, rng: Random) -> int:
        return int(self.read(sorted(face for g in self.groups for face in g.roll(rng)), Region()))

    @cached_property
    def kinds(self) -> list[Group]:
        """The groups that have dice, with equal dice together."""
        if not all(g.is_independent for g in self.groups):
            raise NoClosedForm
        counts: dict[Recipe, Expr] = {}
        for g in self.groups:
            counts[g.die] = counts[g.die] + g.count if g.die in counts else g.count
        return [Group(count, die) for die, count in counts.items() if count is not S.Zero]

    @cached_property
    def number(self) -> Expr:
        """How many dice are rolled at first."""
        return sum((g.count for g in self.groups), S.Zero)  # Add would import half of SymPy

    def face_bounds(self, region: Region) -> Bounds:
        return face_bounds(self.groups, region)

    def _table(self) -> Counts:
        if all(g.die.finite for g in self.kinds):
            return self.kernel([(g.die.table(), g.count.p) for g in self.kinds])
        if not self.only_compares:
            return super()._table()
        dice = [(g.die.series(), g.count.p) for g in self.kinds]
        return tally(ordering_table(self.steps(descending=True), [dice]).items())

    def summed(self, function: Term, region: Region) -> Expr:
        """Return the mean of a function of the result, by summing over the faces of a few dice."""
        if not (self.number.is_Integer and self.number <= MOST_SUMMED_OVER):
            raise NoClosedForm
        if not all(g.count.is_Integer for g in self.kinds):
            raise NoClosedForm
        dice = [g.die for g in self.kinds for _ in range(g.count)]
        if region.is_explicit:  # far fewer orders, each of which is a case
            return sorted_mean(dice, lambda v, r: function(S(self.read(v, r)), r), region)
        return joint_mean(dice, lambda v, r: function(S(self.read(ascending(v, r), r)), r), region)

    @recursive("expect")
    def face_by_face(self, function: Term, region: Region) -> Expr:
        """Return the mean of a function of the result. This holds for cards too."""
        sweep = self.sweep(descending=False)
        return over_faces([stocks(self.groups, region)], sweep, False, function, region)

    @recursive("chance")
    def _chance_face_by_face(self, low: Expr, high: Expr, region: Region) -> Expr:
        return self.face_by_face(is_between(low, high), region)

    @explicit("expect")
    def over_face_counts(self, function: Term, region: Region) -> Expr:
        """Return the mean of a function of the result. This holds for cards too."""
        return over_face_counts(
            self.groups, lambda counts, r: function(self.read_counts(counts, r), r), region
        )

    @explicit("chance")
    def _chance_by_face_counts(self, low: Expr, high: Expr, region: Region) -> Expr:
        return self.over_face_counts(is_between(low, high), region)

    @fallback("chance")
    def _chance_of_a_few_dice(self, low: Expr, high: Expr, region: Region) -> Expr:
        return self.summed(is_between(low, high), region)

    @fallback("expect")
    def _mean_over_a_few_dice(self, function: Term, region: Region) -> Expr | None:
        return None if self.has_pmf else self.summed(function, region)

    @property
    def has_pmf(self) -> bool:
        """Whether the rule has a formula of its own for a point chance."""
        return False


class WrappedRule(Recipe):
    """A rule on a pool that its own formulas do not fit. It is spelt and rolled as the rule is."""

    rule: PoolRule

    def __repr__(self) -> str:
        return repr(self.rule)

    @property
    def shown_as(self) -> Any:
        return self.rule.shown_as

    def roll(self, rng: Random) -> int:
        return self.rule.roll(rng)
