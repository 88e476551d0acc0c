"""The leaves of a tied roll: each says which roll it means, and what it reads off it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import product
from random import Random
from typing import Any

from sympy import Add, Dummy, Expr, Integer, S, expand

from symdice.base.errors import DiceError, NoClosedForm
from symdice.formulas.counting.sweeps import Sweep, adding
from symdice.formulas.engine.region import Region
from symdice.kernels.pools.steps import Places, Steps
from symdice.mechanics.dice.compounds import compounded
from symdice.mechanics.dice.events import written_faces
from symdice.mechanics.dice.totals import add
from symdice.mechanics.pools.groups import FaceCounts, Group, lying, written_pool
from symdice.mechanics.pools.listing import every_roll, is_listable, traced_on_pool
from symdice.mechanics.pools.pool_maps import PoolMap
from symdice.mechanics.pools.random_pools import Sizes, sized
from symdice.recipes.constants import Constant, indicator
from symdice.recipes.functions.calling import Calls
from symdice.recipes.functions.tracing import Function, Rule
from symdice.recipes.node import Node, Rolled, Values, record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition
from symdice.recipes.selections import Selection

_MOST_TERMS_LISTED = 8


class Tie(Dummy):
    """The name of one roll. To a node it is a symbol, so nothing takes a tied die for a table."""


def new_tie() -> Tie:
    return Tie(f"once{Dummy().dummy_index}")


def ties_of(node: Node) -> frozenset[Tie]:
    """Return the rolls that a node mentions and does not make itself."""
    return frozenset(s for s in node.shape_symbols if isinstance(s, Tie))


@record
class Source(Node):
    """What is rolled once: a pool, whose counts may be rolled too. A die is a pool of one."""

    tie: Tie
    groups: tuple[Group, ...]
    sizes: Sizes = ()

    @property
    def hands(self) -> int:
        """How many pools can be told apart in the roll. Of k, face v in hand i shows as k v + i."""
        return 1

    def written_hand(self, place: int) -> str:
        return repr(self)

    def call(self, reading: Any) -> str:
        """Write the method that takes a reading of the roll."""
        coding = self.groups[0].die.shown_as if self.groups else None
        return reading.call(coding) if isinstance(reading, Tally) else reading.call()

    def are_apart(self, places: Places) -> bool:
        """Tell whether some pools of the roll are independent of each other."""
        return len(places) == 1

    def bound(self) -> frozenset[Rolled]:
        return frozenset(name for name, _ in self.sizes)

    @property
    def only_die(self) -> Recipe | None:
        if len(self.groups) != 1 or self.groups[0].count != 1 or self.groups[0].adds is not None:
            return None
        return self.groups[0].shown

    def __repr__(self) -> str:
        return f"{written_pool(self.groups)}.once()"

    def conditions(self, region: Region) -> Iterator[Condition]:
        for g in self.groups:
            yield from g.conditions(region)

    def rolled(self, rng: Random) -> list[int]:
        """Return the ascending faces of one roll."""
        sizes = {name: Integer(count.roll(rng)) for name, count in self.sizes}
        return sorted(face for g in self.groups for face in g.subs(sizes).roll(rng))


@record
class Tally(Rule):
    """What each die adds to a statistic: a sum of multiples of scores of its face.

    A score is the face itself (None), 1 for a chosen face (a selection), or any rule.
    """

    terms: tuple[tuple[Expr, Selection | Rule | None], ...]

    def call(self, coding: Any) -> str:
        (factor, score), *others = self.terms
        if others or factor != 1 or isinstance(score, Rule):
            return "score(<function>)"
        return "sum()" if score is None else f"count({written_faces(score, coding)})"

    def __repr__(self) -> str:
        return "<function>"

    def subs(self, values: Values) -> Tally:
        return Node.subs(self, values)

    def value(self, face: Expr, region: Region) -> Expr:
        def scored(score: Selection | Rule | None) -> Expr:
            if isinstance(score, Selection):
                return indicator(score.has(face, region))
            if score is None:
                return face
            if not isinstance(result := score.at([face], region), Constant):
                raise DiceError("On a pool that is rolled once, a score is a number, not a die.")
            return result.value

        return Add(*(factor * scored(score) for factor, score in self.terms))

    def at(self, faces: Sequence[Expr], region: Region) -> Recipe:
        return Constant(self.value(faces[0], region))

    def read(self, faces: Sequence[Any], region: Region) -> Expr:
        return Add(*(self.value(S(face), region) for face in faces))

    def read_counts(self, counts: FaceCounts, region: Region) -> Expr:
        return expand(Add(*(count * self.value(face, region) for face, count in counts)))

    def results(self) -> list[Recipe] | None:
        if len(self.terms) > _MOST_TERMS_LISTED or not self.counted:
            return None
        choices = product(*((S.Zero, factor) for factor, _ in self.terms))
        return [Constant(total) for total in {Add(*choice): None for choice in choices}]

    @property
    def counted(self) -> list[Selection]:
        """The selections that are counted, if there is nothing else to the statistic."""
        counts = [score for _, score in self.terms if isinstance(score, Selection)]
        return counts if len(counts) == len(self.terms) else []

    def steps(self, descending: bool) -> Steps:
        score = cache(lambda face: int(self.value(Integer(face), Region())))
        return Steps(0, lambda total, face, count: total + count * score(face) if count else total)

    def sweep(self, descending: bool) -> Sweep:
        return adding(lambda turn, region: turn.counts[0] * self.value(turn.face, region))

    def over(self, groups: Sequence[Group], sizes: Sizes) -> Recipe:
        """Return the statistic of a pool, as an ordinary die."""
        (factor, only), *others = self.terms
        score, rolled = self if others or factor != 1 else only, dict(sizes)

        def total(g: Group) -> Recipe:
            if isinstance(score, Selection):
                scoring = replace(g.score, counted=score)
            else:
                scoring = replace(g.score, points=score)
            if g.count not in rolled:
                return g.total(scoring)
            if g.is_independent:
                return compounded(rolled[g.count], g.each(scoring))
            return sized(((g.count, rolled[g.count]),), g.total(scoring))

        return add(*map(total, groups))


TOTAL = Tally(((S.One, None),))


@record
class Applied(Node):
    """A user's function of all the faces."""

    rule: Rule

    def call(self) -> str:
        return "map(<function>)"

    def read(self, faces: Sequence[Any], region: Region) -> Recipe:
        return self.rule.at([S(face) for face in faces], region)

    def read_counts(self, counts: FaceCounts, region: Region) -> Recipe:
        return self.read(lying(counts), region)


@record
class Mention(Recipe):
    """One number that is read off a roll, by a ``Tally`` or by a pool rule."""

    source: Source
    reading: Any  # it has ``read(faces, region)``, and perhaps ``steps(descending)``
    alone: Recipe  # the same number, as an ordinary die

    def __repr__(self) -> str:
        if (die := self.source.only_die) is not None and self.reading == TOTAL:
            return f"{die.operand()}.once()"
        if hasattr(self.reading, "written"):
            return self.reading.written(self.source)
        return f"{self.source!r}.{self.source.call(self.reading)}"

    @property
    def shown_as(self) -> Any:
        return self.alone.shown_as

    @cached_property
    def tally(self) -> Tally | None:
        return self.reading if isinstance(self.reading, Tally) else None

    def bound(self) -> frozenset[Rolled]:
        return self.source.bound()

    def conditions(self, region: Region) -> Iterable[Condition]:
        """One hand alone does not say that the others must fit in the deck too."""
        return self.source.conditions(region) if self.source.hands > 1 else ()

    def bounds(self, region: Region) -> Bounds:
        return self.alone.bounds(region)

    def shown(self, faces: Sequence[Any], region: Region) -> Recipe:
        """Return what this reads off the ascending faces of its roll."""
        value = self.reading.read(faces, region)
        return value if isinstance(value, Recipe) else Constant(S(value))


class OfSeveralRolls(Recipe):
    """A node that reads several rolls at once, and is quicker if they are made as one."""

    def with_one_roll(self, tree: Recipe, has_symbols: bool = False) -> Recipe:
        """Return a tree that holds this node, with those rolls as one if they can be."""
        raise NotImplementedError


def read_counts(reading: Any, counts: FaceCounts, region: Region) -> Recipe:
    """Read a number off a roll that is given by the count of each face, if the reading can."""
    if not hasattr(reading, "read_counts"):
        raise NoClosedForm
    value = reading.read_counts(counts, region)
    return value if isinstance(value, Recipe) else Constant(value)


def sweep_of(reading: Any, descending: bool) -> Sweep:
    """Return a reading face by face, if it has that form."""
    if not hasattr(reading, "sweep"):
        raise NoClosedForm
    return reading.sweep(descending)


def once(die: Recipe) -> Mention:
    """Return a mention of a new roll of a die."""
    return Mention(Source(new_tie(), (Group(S.One, die),)), TOTAL, die)


def tallied(source: Source, tally: Tally) -> Mention:
    return Mention(source, tally, tally.over(source.groups, source.sizes))


def applied(source: Source, function: Function) -> Mention:
    """Return a mention of a function of the ascending faces."""
    if is_listable(source.groups):
        rolls = [faces for faces, _ in every_roll(source.groups)]
        rule: Rule = Calls(function, [g.die for g in source.groups]).listed(rolls, by_cases=True)
    else:
        rule = traced_on_pool(function, source.groups)
    alone = sized(source.sizes, PoolMap(source.groups, rule, None))
    return Mention(source, Applied(rule), alone)


def tied_parts(node: Node, ties: frozenset[Tie]) -> Iterator[Node]:
    """Yield the parts of a tree that depend on some rolls, in the order written."""
    pending, seen = [node], set[int]()
    while pending:
        if id(part := pending.pop()) not in seen and not ties.isdisjoint(part.shape_symbols):
            seen.add(id(part))
            yield part
            pending += reversed([inner for inner in part.contents() if isinstance(inner, Node)])


def mentions(node: Node, ties: frozenset[Tie]) -> list[Mention]:
    """Return the different mentions of some rolls, in the order written."""
    found = (part for part in tied_parts(node, ties) if isinstance(part, Mention))
    return list(dict.fromkeys(mention for mention in found if mention.source.tie in ties))


def rewritten(node: Any, tie: Tie, change: Callable[[Any], Any]) -> Any:
    """Rebuild the part of a tree that mentions a roll, from the leaves up, and change each node."""
    done: dict[int, Any] = {}

    def visit(part: Any) -> Any:
        if not isinstance(part, Node) or tie not in part.shape_symbols:
            return part
        if id(part) not in done:
            is_leaf = isinstance(part, Mention) and part.source.tie == tie
            done[id(part)] = part, change(part if is_leaf else part.rebuilt(visit))
        return done[id(part)][1]

    return visit(node)


def replaced(node: Any, values: Mapping[Mention, Recipe]) -> Any:
    """Put recipes in place of the mentions of one roll."""
    tie = next(iter(values)).source.tie
    return rewritten(
        node, tie, lambda part: values.get(part, part) if isinstance(part, Mention) else part
    )


def rolled_together(rolls: Sequence[Any], rng: Random) -> list[Any]:
    """Roll some tied trees, after making each of the rolls that they share."""
    while left := [m for roll in rolls for m in mentions(roll, ties_of(roll))]:
        source = next(m.source for m in left if len(ties_of(m.source)) == 1)  # it waits for none
        faces = source.rolled(rng)
        values = {m: m.shown(faces, Region()) for m in left if m.source.tie == source.tie}
        rolls = [replaced(roll, values) for roll in rolls]
    return [roll.roll(rng) for roll in rolls]
