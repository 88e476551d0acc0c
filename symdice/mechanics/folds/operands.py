"""A rule on several pools, any of which may be rolled once.

Each pool is an operand: a ``Whole``, or a mention that reads one off a roll. If all are mentions of
one roll, the rule is one more statistic of it. Otherwise it waits until the ties are resolved.
Then rolls with numbers are made as one, so that one pass over the faces serves all that is read.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sympy import Integer, S

from symdice.base.errors import NoClosedForm
from symdice.formulas.engine.region import INFINITY, Region
from symdice.kernels.pools.steps import Places
from symdice.kernels.rings.counts import Counts
from symdice.mechanics.folds.several import OnPools
from symdice.mechanics.pools.groups import Group, sources
from symdice.mechanics.pools.random_pools import Sizes, sized
from symdice.mechanics.ties.binding import Shared, rolls_once
from symdice.mechanics.ties.hands import Deal, OfHands, Together
from symdice.mechanics.ties.mentions import (
    Mention,
    OfSeveralRolls,
    Source,
    mentions,
    new_tie,
    replaced,
    rewritten,
    tied_parts,
    ties_of,
)
from symdice.recipes.constants import Constant
from symdice.recipes.node import Node, Rolled, builds, record, written
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition, Roll


@record
class Whole(Recipe):
    """A pool as it lies. It stands where a number would, but only a rule may read it."""

    groups: tuple[Group, ...]
    sizes: Sizes = ()

    def __repr__(self) -> str:
        sizes = {name: repr(count) for name, count in self.sizes}
        words = (g.written_as(sizes.get(g.count) or written(g.count)) for g in self.groups)
        return f"({' + '.join(words)})" if len(self.groups) > 1 else next(words, "pool([])")

    def bound(self) -> frozenset[Rolled]:
        return frozenset(name for name, _ in self.sizes)

    def conditions(self, region: Region) -> Iterator[Condition]:
        for g in self.groups:
            yield from g.conditions(region)

    def bounds(self, region: Region) -> Bounds:
        return -INFINITY, INFINITY

    def _table(self) -> Counts:
        raise NoClosedForm

    def afresh(self, before: int) -> Whole:
        """Return a mention with new names for its rolled counts, after that many others."""
        numbered = enumerate(self.sizes, before + 1)
        fresh = {name: Rolled(f"n{i}" if i > 1 else "n") for i, (name, _) in numbered}
        groups = tuple(replace(g, count=fresh.get(g.count, g.count)) for g in self.groups)
        return Whole(groups, tuple((fresh[name], count) for name, count in self.sizes))


@record
class AllFaces(Node):
    """The reading that leaves a roll as it is."""

    def written(self, pools: Sequence[str]) -> str:
        return pools[0]

    def read(self, faces: Sequence[Any], region: Region) -> Whole:
        return Whole(tuple(Group(Integer(n), Constant(S(v))) for v, n in Counter(faces).items()))


def wholes(operands: Sequence[Recipe]) -> list[Whole] | None:
    """Return each operand as a pool on its own, with different names for their rolled counts."""
    found: list[Whole] = []
    for operand in operands:
        whole = operand.alone if isinstance(operand, Mention) else operand
        if not isinstance(whole, Whole):
            return None
        found.append(whole.afresh(sum(len(other.sizes) for other in found)))
    return found


def one_roll(operands: Sequence[Recipe]) -> tuple[Source, Places] | None:
    """Return the roll that all the operands are of, if there is one, and which hand each is."""
    mentions = [operand for operand in operands if isinstance(operand, Mention)]
    if len(mentions) < len(operands) or len({mention.source for mention in mentions}) != 1:
        return None
    return mentions[0].source, tuple(mention.reading.places[0] for mention in mentions)


@record
class Reading(OfSeveralRolls):
    """A rule that waits for its operands. Like a mention, it is never asked a question."""

    rule: OnPools  # on no pools yet
    operands: tuple[Recipe, ...]

    def __repr__(self) -> str:
        return self.rule.written([repr(operand) for operand in self.operands])

    @property
    def shown_as(self) -> Any:
        return self.rule.shown_as

    def bounds(self, region: Region) -> Bounds:
        pools = wholes(self.operands)
        return (-INFINITY, INFINITY) if pools is None else _apart(self.rule, pools).bounds(region)

    def with_one_roll(self, tree: Recipe, has_symbols: bool = False) -> Recipe:
        operands = [_mentioned(o) if isinstance(o, Whole) else o for o in self.operands]
        rolls = list(dict.fromkeys(o.source for o in operands if isinstance(o, Mention)))
        fit = (_stands_alone(roll) if has_symbols else _is_plain(roll) for roll in rolls)
        if wholes(operands) is None or not all(fit):
            return tree
        if tuple(operands) != self.operands:  # a fresh pool that is rolled once is as good as tied
            if not _is_rolled_once(self, tree):
                return tree
            tied = Reading(self.rule, tuple(operands))
            tree = rewritten(tree, min(ties_of(self), key=str), lambda n: tied if n == self else n)
        tie, first = new_tie(), 0
        each = ((roll.parts if isinstance(roll, Together) else (roll,)) for roll in rolls)
        whole = Together(tie, (), (), tuple(replace(p, tie=tie) for parts in each for p in parts))
        for roll in rolls:
            found = mentions(tree, frozenset([roll.tie]))
            tree = replaced(tree, {mention: _moved(mention, whole, first) for mention in found})
            first += roll.hands
        return tree


def _mentioned(pool: Whole) -> Mention:
    return Mention(
        Source(new_tie(), pool.groups, pool.sizes), OfHands(1, ((0,),), AllFaces()), pool
    )


def _stands_alone(roll: Source) -> bool:
    """Tell whether a roll needs no other to be made first."""
    return not roll.sizes and ties_of(roll) == {roll.tie}


def _is_plain(roll: Source) -> bool:
    """Tell whether the evaluator can take a roll, with one count for each of its hands."""
    if isinstance(roll, Deal | Together):
        return True
    is_finite = all(g.has_numeric_shape and g.die.finite and g.adds is None for g in roll.groups)
    return is_finite and len(sources(roll.groups)) == 1


def _is_rolled_once(node: Recipe, tree: Roll) -> bool:
    while tree != node:
        holders = [child for child in tree.children() if node in tied_parts(child, ties_of(node))]
        if len(holders) != 1 or not rolls_once(tree, holders[0]):
            return False
        tree = holders[0]
    return True


def _moved(mention: Mention, whole: Together, first: int) -> Mention:
    """Return a mention of a roll whose hands are those of a larger one, from ``first`` on."""
    own = mention.reading
    places, reading = (own.places, own.reading) if isinstance(own, OfHands) else (((0,),), own)
    moved = tuple(tuple(first + place for place in held) for held in places)
    return Mention(whole, OfHands(whole.hands, moved, reading), mention.alone)


@rolls_once.register
def _(node: Reading, child: Roll) -> bool:
    return True


def _apart(rule: OnPools, pools: Sequence[Whole]) -> Recipe:
    sizes = tuple(size for pool in pools for size in pool.sizes)
    return sized(sizes, rule.on(pool.groups for pool in pools))


@builds(Reading)
def read_off(rule: OnPools, operands: Sequence[Recipe]) -> Recipe:
    """Return a rule on some operands."""
    pools = wholes(operands)
    if pools is not None and not any(isinstance(operand, Mention) for operand in operands):
        return _apart(rule, pools)
    if pools is not None and (shared := one_roll(operands)) is not None:
        source, places = shared
        mention = Mention(source, OfHands(source.hands, places, rule), _apart(rule, pools))
        # Even on its own, a rule on two parts of one roll is not the rule on two separate pools.
        return (
            mention if source.are_apart(places) else replace(mention, alone=Shared(source, mention))
        )
    return Reading(rule, tuple(operands))
