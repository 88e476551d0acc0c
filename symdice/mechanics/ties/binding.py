"""From a tied tree to an ordinary recipe.

Each shared roll is made just above the smallest subtree that mentions it twice. A roll that is
mentioned once is simply the ordinary die, and all that shares no roll stays as it is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial, singledispatch
from itertools import product
from math import prod
from random import Random
from typing import Any

from sympy import Add, Dummy, Expr, Mul, S, Symbol

from symdice.base.errors import DiceError, NoClosedForm
from symdice.base.limits import require, spend
from symdice.formulas.dice.orderings import ascending
from symdice.formulas.engine.region import INFINITY, Region, is_infinite
from symdice.kernels.rings.counts import Counts, Ways, tally
from symdice.kernels.series.series import Series
from symdice.kernels.totals.mixtures import mixture
from symdice.mechanics.dice.arithmetic import Absolute, Binary, Clamp, Product
from symdice.mechanics.dice.compounds import Compound
from symdice.mechanics.dice.events import Contest, Event
from symdice.mechanics.dice.exploding import Explode
from symdice.mechanics.dice.mapping import Dependent, Map, sorted_mean
from symdice.mechanics.dice.reweighting import Given, Reroll
from symdice.mechanics.dice.scaling import Scale, composed, scale
from symdice.mechanics.dice.totals import Total, add, repeat
from symdice.mechanics.pools.exploding_pools import on_pool
from symdice.mechanics.pools.groups import FaceCounts, Group, PoolRule, over_face_counts
from symdice.mechanics.pools.keeping import Keep, keep
from symdice.mechanics.pools.listing import few_dice
from symdice.mechanics.pools.random_pools import sized
from symdice.mechanics.pools.ranks import all_but, at_an_end
from symdice.mechanics.pools.spreads import Spread
from symdice.mechanics.ties.columns import Result, alike, column
from symdice.mechanics.ties.hands import Deal, Together, mean_face_by_face, mean_over_cards
from symdice.mechanics.ties.joint_formulas import Known, mean_over_die, mean_over_pool
from symdice.mechanics.ties.joint_tables import joint_rows, mean_of_product
from symdice.mechanics.ties.mentions import (
    TOTAL,
    Mention,
    OfSeveralRolls,
    Source,
    Tally,
    Tie,
    mentions,
    read_counts,
    replaced,
    rewritten,
    tallied,
    tied_parts,
    ties_of,
)
from symdice.mechanics.whole_rolls.trees import in_statistics
from symdice.recipes.constants import Constant
from symdice.recipes.node import Node, Rolled, record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition, Roll
from symdice.recipes.selections import between, has_uncalled_function
from symdice.routes import numeric
from symdice.routes.memo import UNANSWERED, remembered
from symdice.routes.symbolic import formula

_ROW_WORK = 2000


@record
class Shared(Dependent):
    """Make one roll, and then roll a body in which every mention of it is that same roll.

    Its table comes from the joint table of the statistics that are mentioned, and its formulas
    from their joint generating function.
    """

    source: Source
    body: Recipe

    @property
    def precedence(self) -> int:  # type: ignore[override]
        return self.body.precedence

    def __repr__(self) -> str:
        return repr(self.body)

    @property
    def is_an_event(self) -> bool:
        return self.body.is_an_event

    @property
    def shown_as(self) -> Any:
        return self.body.shown_as

    def bound(self) -> frozenset[Symbol]:
        return frozenset([self.source.tie])

    @cached_property
    def statistics(self) -> list[Mention]:
        return mentions(self.body, frozenset([self.source.tie]))

    def _with(self, values: Known) -> Recipe:
        return replaced(self.body, values) if values else self.body

    def conditions(self, region: Region) -> Iterator[Condition]:
        return self.source.conditions(region)

    def roll(self, rng: Random) -> int:
        faces = self.source.rolled(rng)
        values = {m: m.shown(faces, Region()) for m in self.statistics}
        return remembered(self, tuple(values.values()), lambda: self._with(values)).roll(rng)

    def bounds(self, region: Region) -> Bounds:
        low, high = self.body.bounds(region)
        if not (self.has_numeric_shape and (is_infinite(low) or is_infinite(high))):
            return low, high
        if self.plainly_finite:
            return numeric.ends(self)
        if has_uncalled_function(self.body):  # it may well be finite, once the roll is known
            with suppress(NoClosedForm, numeric.Unbounded):
                outcomes = self._table().keys()
                return S(min(outcomes)), S(max(outcomes))
        return low, high

    # The numeric route

    def _table(self) -> Counts:
        # Rolls that are made one right after the other share one table.
        layers, body = [self], self.body
        while isinstance(body, Shared) and len(ties_of(body.source)) == 1:
            layers, body = [*layers, body], body.body
        ties = frozenset(layer.source.tie for layer in layers)
        same = partial(alike, body, ties=ties)
        tables = [joint_rows(layer.source, layer.statistics, same) for layer in layers]
        size = prod(map(len, tables))
        spend("work", size * body.size * _ROW_WORK // 10, "The joint table")
        require("table_bytes", size * 100 * (2 + len(tables)), "The joint table")
        rows: Iterable[tuple[Result, ...]] = tables[0]
        ways: Iterable[Ways] = tables[0].values()
        if len(tables) > 1:
            rows = (sum(parts, ()) for parts in product(*tables))
            ways = map(prod, product(*(table.values() for table in tables)))
        statistics = [m for layer in layers for m in layer.statistics]
        known: dict[Recipe, Any] = dict(zip(statistics, zip(*rows, strict=True), strict=False))
        results: dict[Result, Ways] = {}
        shown = column(body, known, ties) if ties & body.shape_symbols else [body] * size
        for result, count in zip(shown, ways, strict=True):
            results[result] = results.get(result, 0) + count
        if all(isinstance(result, int) for result in results):
            return tally(results.items())  # type: ignore[arg-type]
        return mixture((w, {r: 1} if isinstance(r, int) else r.table()) for r, w in results.items())

    def _rolled_moments(self, order: int) -> list[Expr] | None:
        """The mean of a product is all that a covariance needs."""
        if order != 1 or self.symbols or self.source.sizes or type(self.source) is not Source:
            return None
        if not (isinstance(self.body, Product) and [*self.body.inputs] == self.statistics):
            return None
        mean = mean_of_product(self.source, *self.statistics)
        return None if mean is None else [S.One, mean]

    def _series(self) -> Series:
        raise NoClosedForm

    # The symbolic route

    @formula("cumulants")
    def _without_the_joint_table(self, order: int, region: Region) -> list[Expr] | None:
        """A large pool's moments follow from one die's."""
        adds_up = isinstance(self.source, Deal) or all(m.tally for m in self.statistics)
        is_large = self.source.only_die is None and adds_up
        is_polynomial = not any(isinstance(node, Event | Map | Clamp) for node in _above(self.body))
        return self._cumulants(order, region) if is_large and is_polynomial else None

    def _moments(self, order: int, region: Region) -> list[Expr]:
        """The mean of a sum is the sum of the means, however its terms are tied."""
        if order == 1 and isinstance(self.body, Total) and self.source.only_die is None:
            own, (parts, offset) = frozenset([self.source.tie]), self.body.flat
            if len(parts) > 1 and not all(m.tally for m in self.statistics):
                with suppress(NoClosedForm):
                    means = (n * untied(die, own).cumulants(1, region)[0] for n, die in parts)
                    return [S.One, Add(offset, *means)]
        return super()._moments(order, region)

    def _with_the_rolls_beside(self) -> Recipe | None:
        """Make this roll, and those that some rule reads beside it, as one."""
        tree = self.body
        while isinstance(tree, Shared):
            tree = tree.body
        ties = ties_of(tree) - ties_of(self)
        for node in tied_parts(tree, ties):
            if isinstance(node, OfSeveralRolls) and ties_of(node) <= ties:
                joined = node.with_one_roll(tree, has_symbols=True)
                if joined is not tree:
                    return untied(joined, ties_of(joined) - ties_of(self))
        return None

    def over(self, answer: Callable[[Recipe, Region], Expr], region: Region) -> Expr:
        if isinstance(self.source, Together) and not region.recurs:
            raise NoClosedForm
        if not self.body.plainly_finite:  # as with a function that is held
            read = rewritten(self.body, self.source.tie, partial(in_statistics, region))
            if read != self.body:
                return answer(untied(read, frozenset([self.source.tie])), region)
        if region.recurs and (joined := self._with_the_rolls_beside()) is not None:
            return answer(joined, region)
        # Unbounded dice can be capped for the dice that are kept, but not for a difference.
        as_written = region.recurs and any(
            g.adds is not None or g.die.bounds(region)[1] is INFINITY for g in self.source.groups
        )
        if self.source.only_die is None and type(self.source) is Source and not as_written:
            simpler = rewritten(self.body, self.source.tie, partial(_by_extremes, self.source))
            if simpler != self.body and all(g.is_independent for g in self.source.groups):
                return Shared(self.source, simpler).over(answer, region)

        def given(values: Known, inner: Region) -> Expr:
            body = _worked_out(self.body, self.source.tie, values, inner)
            return answer(untied(body, ties_of(body) - ties_of(self)), inner)

        def given_faces(faces: Sequence[Expr], inner: Region) -> Expr:
            return given({m: m.shown(faces, inner) for m in self.statistics}, inner)

        def given_counts(counts: FaceCounts, inner: Region) -> Expr:
            read = {m: read_counts(m.reading, counts, inner) for m in self.statistics}
            return given(read, inner)

        def of_pool(groups: Sequence[Group], inner: Region) -> Expr:
            with suppress(*UNANSWERED):
                return mean_over_pool(groups, self.statistics, given, inner)
            if inner.is_explicit:
                with suppress(NoClosedForm):
                    return over_face_counts(groups, given_counts, inner)
            return sorted_mean(few_dice(groups), given_faces, inner)

        def face_by_face(groups: Sequence[Group], inner: Region) -> Expr:
            return mean_face_by_face(self.source, groups, self.statistics, given, inner)

        if isinstance(self.source, Together):
            return face_by_face((), region)
        if region.recurs and self.source.only_die is None:
            with suppress(NoClosedForm):
                return _over_sizes(self.source.groups, self.source.sizes, face_by_face, region)
        if not all(g.is_independent for g in self.source.groups):
            if region.is_explicit and len(self.source.groups) == 1:
                with suppress(NoClosedForm):
                    return over_face_counts(self.source.groups, given_counts, region)
            return mean_over_cards(self.source, self.statistics, given, region)
        if (die := self.source.only_die) is not None:
            return mean_over_die(die, lambda face, inner: given_faces([face], inner), region)
        return _over_sizes(*_without_explosions(self.source), of_pool, region)


def _by_extremes(source: Source, node: Any) -> Any:
    """Write a spread, or a total without one end, by the total and the lowest and highest die."""
    if not (isinstance(node, Mention) and node.source == source):
        return node

    def end(lowest: bool) -> Mention:
        rule = keep(source.groups, at_an_end(1, lowest))
        return Mention(source, rule, sized(source.sizes, on_pool(rule)))

    if isinstance(node.reading, Spread):
        return add(end(False), scale(-1, end(True)))
    for lowest, kept in ((True, all_but(1, 0)), (False, all_but(0, 1))):
        if isinstance(node.reading, Keep) and node.reading.kept == kept:
            return add(tallied(source, TOTAL), scale(-1, end(lowest)))
    return node


def _above(node: Roll) -> Iterator[Roll]:
    """Yield the nodes of a tree that have a mention below them."""
    if ties_of(node) and not isinstance(node, Mention):
        yield node
        for child in node.children():
            yield from _above(child)


def _without_explosions(source: Source) -> tuple[list[Group], list[tuple[Rolled, Recipe]]]:
    """Each exploding die ends in one that adds nothing, after a random number that do."""
    groups, sizes = [], list(source.sizes)
    for g in source.groups:
        if g.adds is None:
            groups.append(g)
            continue
        if g.times is not INFINITY:
            raise NoClosedForm
        added = Rolled("n")
        sizes.append(
            (added, repeat(g.count, Explode(Event(g.die, g.adds), between(1, 1), INFINITY)))
        )
        last, adding = Reroll(g.die, g.adds, INFINITY), Given(g.die, g.adds)
        groups += [Group(g.count, g.score.applied(last)), Group(added, g.score.applied(adding))]
    return groups, sizes


def _over_sizes(
    groups: Sequence[Group],
    sizes: Sequence[tuple[Rolled, Recipe]],
    mean: Callable[[Sequence[Group], Region], Expr],
    region: Region,
) -> Expr:
    if not sizes:
        return mean(groups, region)
    (name, count), *others = sizes

    def given(size: Expr, inner: Region) -> Expr:
        if not inner.le(0, size):
            return S.Zero
        left = [(other, die.subs({name: size})) for other, die in others]
        return _over_sizes([g.subs({name: size}) for g in groups], left, mean, inner)

    return mean_over_die(count, given, region)


def _worked_out(body: Recipe, tie: Tie, values: Known, region: Region) -> Recipe:
    """Put in values, and write each node that they settle as a constant."""

    def change(node: Any) -> Any:
        if isinstance(node, Mention) and node in values:
            return values[node]
        if isinstance(node, Mention) and isinstance(node.reading, Constant):
            return node.reading  # it reads a later roll, all of whose dice are now settled
        if not isinstance(node, Recipe) or isinstance(node, Constant | _Powers):
            return node
        is_open = any(isinstance(symbol, Tie | Rolled) for symbol in node.symbols)
        if is_open or not all(isinstance(child, Constant) for child in node.children()):
            return node
        return _settled(node, region)

    region = region.splitting()  # a value is settled in one case at a time
    return rewritten(body, tie, change)


def _settled(node: Recipe, region: Region) -> Recipe:
    """Return a node whose dice are all constants as a constant, unless it rolls some of its own."""
    if isinstance(node, PoolRule) and all(g.is_independent for g in node.groups):
        with suppress(NoClosedForm):
            faces = [die.bounds(region)[0] for die in few_dice(node.groups)]
            return Constant(S(node.read(ascending(faces, region), region)))
    seen: set[Expr] = set()

    def note(value: Expr, _: Region) -> Expr:
        seen.add(value)
        return S.One

    try:
        node.expect(note, region)
    except NoClosedForm:  # it may yet have a formula for what is asked
        return node
    is_settled = len(seen) == 1 and all(value.free_symbols <= node.symbols for value in seen)
    return Constant(seen.pop()) if is_settled else node


@singledispatch
def rolls_once(node: Roll, child: Roll) -> bool:
    """Tell whether a node is known to roll a child once at most. "No" is always safe."""
    return isinstance(node, _Powers | Scale | Event | Binary | Absolute | Clamp | Map)


@rolls_once.register
def _(node: Total, child: Roll) -> bool:
    return all(count == 1 for count, die in node.parts if die is child)


@rolls_once.register
def _(node: Compound, child: Roll) -> bool:
    return child is node.count


@rolls_once.register
def _(node: PoolRule, child: Roll) -> bool:
    return any(g.die is child and g.count == 1 for g in node.groups)


@rolls_once.register
def _(node: Shared, child: Roll) -> bool:
    return child is node.body


def _merged(node: Any, source: Source) -> Any:
    """Write a sum of multiples of one roll's tallies as a single tally."""
    if isinstance(node, Contest) and node.is_about_the_difference:
        holders = [side for side in (node.left, node.right) if source.tie in side.shape_symbols]
        if len(holders) == 2:
            return Event(_merged(node.die, source), node.faces, node.negated)
    if not isinstance(node, Total):
        return node
    (parts, offset), others = node.flat, []
    scores: dict[Any, Expr] = {}
    for count, die in parts:
        factor, inner = (die.factor, die.die) if isinstance(die, Scale) else (S.One, die)
        if (
            isinstance(inner, Mention)
            and inner.source == source
            and inner.tally
            and count.is_Integer
        ):
            for multiple, score in inner.tally.terms:
                scores[score] = scores.get(score, S.Zero) + count * factor * multiple
        else:
            others.append(repeat(count, die))
    if len(scores) == 1:
        ((score, factor),) = scores.items()
        merged = scale(factor, tallied(source, Tally(((S.One, score),))))
    elif scores:
        merged = tallied(source, Tally(tuple((factor, score) for score, factor in scores.items())))
    else:
        return node
    return add(merged, *others, Constant(offset))


def _bound(node: Recipe, source: Source) -> Recipe:
    """Make a roll as far down in a tree as every mention of it allows."""
    if isinstance(node, Mention) and node.source.tie == source.tie:
        return node.alone
    holders = [child for child in node.children() if source.tie in child.shape_symbols]
    if len(holders) == 1 and not isinstance(node, Mention) and rolls_once(node, holders[0]):
        inner = _bound(holders[0], source)  # type: ignore[arg-type]
        return _with_child(node, holders[0], inner)
    if isinstance(node, Total):
        tied = [repeat(n, die) for n, die in node.parts if source.tie in die.shape_symbols]
        fresh = [repeat(n, die) for n, die in node.parts if source.tie not in die.shape_symbols]
        return add(Shared(source, add(*tied)), *fresh, Constant(node.offset))
    return Shared(source, node)


def _with_child(node: Node, old: Roll, new: Recipe) -> Any:
    def change(part: Any) -> Any:
        if part is old:
            return new
        is_piece = isinstance(part, Node) and not isinstance(part, Roll)
        return part.rebuilt(change) if is_piece and ties_of(part) else part

    return node.rebuilt(change)


def untied(recipe: Recipe, only: frozenset[Tie] | None = None) -> Recipe:
    """Return the ordinary recipe for a tied one; or make ``only`` some of its rolls inside it."""
    ties = ties_of(recipe) if only is None else only & ties_of(recipe)
    if not ties:
        return recipe
    sources = dict.fromkeys(mention.source for mention in mentions(recipe, ties))
    if len(sources) > len(ties):
        raise DiceError(
            "A roll that is made once has been given different values by subs. "
            "Substitute in the whole question, or before once()."
        )
    if recipe.shape_symbols == ties and (joined := _with_fewer_rolls(recipe)) is not None:
        return untied(joined)
    # A roll that is built on another is made after it, and so further in.
    for tie in [source.tie for source in sorted(sources, key=lambda source: -source.depth)]:
        if found := mentions(recipe, frozenset([tie])):
            source = found[0].source
            recipe = _bound(rewritten(recipe, tie, lambda n, s=source: _merged(n, s)), source)  # type: ignore[misc]
    require("nesting", recipe.depth // 3, "The roll")
    return recipe


def _with_fewer_rolls(recipe: Recipe) -> Recipe | None:
    """Make some rolls that one rule reads side by side as one roll, in a tree with a table."""
    for node in tied_parts(recipe, ties_of(recipe)):
        if not (isinstance(node, OfSeveralRolls) and recipe.plainly_finite):
            continue
        if (joined := node.with_one_roll(recipe)) is not recipe:
            return joined
    return None


def joint_pgf(
    parts: Sequence[Recipe], variables: Sequence[Expr], event: Recipe | None, region: Region
) -> Expr:
    """Return the mean of the product of x_i**X_i over some tied rolls, perhaps given an event."""
    if event is not None:
        raise NoClosedForm
    return untied(_Powers(tuple(parts), tuple(variables))).pgf(Dummy(), region)


@record
class _Powers(Recipe):
    """Several dice side by side. It has only a generating function, in a variable for each."""

    parts: tuple[Recipe, ...]
    variables: tuple[Expr, ...]

    @formula("pgf")
    def _pgf(self, _: Symbol, region: Region) -> Expr:
        return Mul(*map(partial(composed, region=region), self.parts, self.variables))
