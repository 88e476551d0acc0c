"""Pool against pool: the dice are sorted, and paired off from the highest."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import comb, isqrt
from typing import Any

from sympy import Add, Expr, Integer, S, integer_nthroot

from symdice.base.errors import DiceError, NoClosedForm
from symdice.base.exact import brief
from symdice.formulas.counting.classes import smallest
from symdice.formulas.counting.sweeps import State, Sweep, Turn, over_faces, overlap
from symdice.formulas.dice.cumulants import cumulants_from
from symdice.formulas.dice.orderings import highest_dice
from symdice.formulas.engine.ranges import by_lookup, expected_value
from symdice.formulas.engine.region import INFINITY, Region, is_infinite
from symdice.formulas.engine.sums import Term, sum_over, written_out
from symdice.kernels.pools.contests import versus
from symdice.kernels.pools.memoryless import ordering_table
from symdice.kernels.pools.steps import Steps, remembering
from symdice.kernels.rings.counts import Counts, tally
from symdice.mechanics.dice.events import compare
from symdice.mechanics.folds.operands import Reading
from symdice.mechanics.folds.several import OnPools, chances_of_fair_dice, run
from symdice.mechanics.outcomes.codings import Coding, Outcome, as_outcome, has_symbols
from symdice.mechanics.pools.exploding_pools import on_pool
from symdice.mechanics.pools.groups import Group, stocks
from symdice.mechanics.pools.keeping import Keep
from symdice.mechanics.pools.random_pools import RandomPool, sized
from symdice.mechanics.pools.ranks import NthHighest
from symdice.mechanics.ties.binding import Shared
from symdice.mechanics.ties.hands import OfHands
from symdice.mechanics.ties.mentions import Mention
from symdice.recipes.conditions import whole_from
from symdice.recipes.constants import Constant, indicator, is_between
from symdice.recipes.node import Rolled, record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition
from symdice.routes import numeric
from symdice.routes.numeric import Chances
from symdice.routes.symbolic import fallback, formula, recursive

_State = tuple[int, int, int, int]  # how many more dice we have dealt; wins, ties and losses


# The nodes that pass on the outcome of a rule as it is, and their fields that hold the rule.
_HOLDERS: dict[type, Sequence[str]] = {
    Mention: ["reading", "alone"],
    OfHands: ["reading"],
    Reading: ["rule"],
    Shared: ["body"],
}


def _code(wins: int, ties: int, losses: int) -> int:
    pairs, others = wins + ties + losses, ties + losses
    return comb(pairs + 3, 3) - 1 - comb(others + 1, 2) - losses


@record
class Scores(Coding):
    """Triples of counts, numbered from 0: by their sum, and then in order."""

    has_tuples = True

    def outcome(self, code: int) -> Outcome:
        pairs = max(int(integer_nthroot(6 * code, 3)[0]) - 2, 0)
        while comb(pairs + 3, 3) <= code:
            pairs += 1
        place = comb(pairs + 3, 3) - 1 - code
        others = (isqrt(8 * place + 1) - 1) // 2
        losses = place - comb(others + 1, 2)
        return pairs - others, others - losses, losses

    def code(self, outcome: Outcome) -> Expr | None:
        if has_symbols(score := as_outcome(outcome)):
            raise DiceError(f"To choose {brief(outcome)}, give its symbols numbers.")
        is_triple = isinstance(score, tuple) and len(score) == 3
        if not (is_triple and all(type(count) is int and count >= 0 for count in score)):
            return None
        return Integer(_code(*score))


def _paired(ours: Sequence[int], theirs: Sequence[int]) -> int:
    pairs = list(zip(reversed(ours), reversed(theirs), strict=False))
    wins, losses = sum(a > b for a, b in pairs), sum(a < b for a, b in pairs)
    return _code(wins, len(pairs) - wins - losses, losses)


def _from_the_top(state: _State, face: int, ours: int, theirs: int) -> _State:
    """Dice that are waiting beat the other side's next ones. Those left over on both sides tie."""
    lead, wins, ties, losses = state
    won, lost = min(max(lead, 0), theirs), min(max(-lead, 0), ours)
    return lead + ours - theirs, wins + won, ties + min(ours - lost, theirs - won), losses + lost


def _by_ranks(score: State, turn: Turn, region: Region) -> State:
    """The dice on a face hold a run of ranks from the top. They beat the other's later ones."""
    ours, theirs = ((a, a + count) for a, count in zip(turn.before, turn.counts, strict=True))
    pairs = (ours, (theirs[1], turn.sizes[1])), (ours, theirs), ((ours[1], turn.sizes[0]), theirs)
    return [so_far + overlap(*runs, region) for so_far, runs in zip(score, pairs, strict=True)]


_BY_RANKS = Sweep([S.Zero] * 3, _by_ranks, lambda score, _: tuple(score))


@record
class Versus(OnPools):
    """The wins, ties and losses of the first pool, as ``Scores`` codes them."""

    shown_as = Scores()

    def written(self, pools: Sequence[str]) -> str:
        return f"{pools[0]}.versus({pools[1]})"

    @property
    def endless(self) -> bool:
        return all(_most(pool) is INFINITY for pool in self.pools)

    def conditions(self, region: Region) -> Iterator[Condition]:
        yield from super().conditions(region)
        for number in (sum((g.count for g in pool), S.Zero) for pool in self.pools):
            if not number.has(Rolled):
                yield from whole_from(number, 1)  # an empty pool would be a case of every formula

    def steps(self, descending: bool) -> Steps:
        if not descending:
            return remembering(_paired, pools=2)
        return Steps((0, 0, 0, 0), _from_the_top, lambda state: _code(*state[1:]))

    def bounds(self, region: Region) -> Bounds:
        most = min((n for n in map(_most, self.pools) if n.is_Integer), default=None)
        if most is None:
            return S.Zero, INFINITY
        fewest = min(sum(g.count.p for g in pool if g.count.is_Integer) for pool in self.pools)
        return Integer(_code(0, 0, fewest)), Integer(_code(int(most), 0, 0))

    def _table(self) -> Counts:
        ours, theirs = pools = [[g for g in pool if g.count != 0] for pool in self.pools]
        if not (ours and theirs):
            return {0: 1}
        if not all(g.is_independent and g.adds is None for g in ours + theirs):
            pairs = min(_most(ours), _most(theirs))
            enough = [_with_enough_explosions(pool, pairs) for pool in pools]
            return tally(run(self.steps(descending=True), enough, descending=True).items())
        if all(g.die.finite for g in ours + theirs):
            scores = versus(*([(g.die.table(), g.count.p) for g in pool] for pool in pools))
            return {_code(*score): ways for score, ways in scores.items()}
        dice = [[(g.die.series(), g.count.p) for g in pool] for pool in pools]
        return tally(ordering_table(self.steps(descending=True), dice).items())

    @formula("outcomes")
    def _for_any_sides(self, region: Region) -> Chances | None:
        if self.small_table is not None:
            return None
        return chances_of_fair_dice(self.pools, self.steps(descending=True), region)

    @formula("outcomes")
    def _for_any_number(self, region: Region) -> Chances | None:
        """Against k dice, only the k highest of a pool matter."""
        sides = [side for side in (0, 1) if any(not g.has_numeric_shape for g in self.pools[side])]
        if len(sides) != 1 or len(self.pools[sides[0]]) > 1:
            return None
        (many,), few = self.pools[sides[0]], self.pools[1 - sides[0]]
        if many.count.is_Integer or not many.is_independent or any(g.adds for g in (many, *few)):
            return None
        if (chances := many.die.small_table) is None:
            return None
        terms: dict[int, list[Expr]] = {}
        for faces, p in highest_dice(chances, many.count, int(_most(few)), region):
            shown = [Group(S.One, Constant(Integer(face))) for face in faces]
            region.spend(5)
            for code, q in numeric.probabilities(
                self.on([few, shown] if sides[0] else [shown, few])
            ).items():
                terms.setdefault(code, []).append(p * q)
        return {code: Add(*terms[code]) for code in sorted(terms)}

    def over_scores(self, function: Callable[[Any, Region], Expr], region: Region) -> Expr:
        """Return the mean of a function of the wins, ties and losses."""
        if not region.recurs:
            scores = ((Scores().outcome(code), p) for code, p in self.outcomes(region).items())
            return Add(*(p * function(tuple(map(S, score)), region) for score, p in scores))
        pools = [stocks(pool, region) for pool in self.pools]
        return over_faces(pools, _BY_RANKS, True, function, region)

    @recursive("chance")
    def _face_by_face(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        if low != high or not low.is_Integer or low < 0:
            return None

        def is_that(score: Sequence[Expr], inner: Region) -> Expr:
            return indicator(all(map(inner.eq, score, Scores().outcome(low.p))))

        return self.over_scores(is_that, region)

    @recursive("outcomes")
    def _each_face_by_face(self, region: Region) -> Chances | None:
        return Recipe._outcomes(self, region)

    @fallback("chance")
    def _looked_up(self, low: Expr, high: Expr, region: Region) -> Expr:
        return by_lookup(self.outcomes(region), low, high, region)

    @fallback("expect")
    def _over_outcomes(self, function: Term, region: Region) -> Expr:
        return expected_value(self.outcomes(region), function, region)

    def _outcomes(self, region: Region) -> None:
        """There are no point chances to list: they come from the outcomes."""


@record
class ContestPart(OnPools):
    """The wins, the ties or the losses of the first pool: the ranks at which it is ahead, say."""

    place: int

    @cached_property
    def whole(self) -> Versus:
        return Versus(self.pools)

    def written(self, pools: Sequence[str]) -> str:
        return f"{self.whole.written(pools)}.marginal({self.place})"

    @property
    def endless(self) -> bool:
        return self.whole.endless

    def conditions(self, region: Region) -> Iterator[Condition]:
        return self.whole.conditions(region)

    def _part(self, code: int) -> int:
        return int(Scores().outcome(code)[self.place])

    def steps(self, descending: bool) -> Steps:
        steps = self.whole.steps(descending)
        return steps._replace(finish=lambda state: self._part(steps.finish(state)))

    def sweep(self, descending: bool) -> Sweep:
        if not descending:
            raise NoClosedForm
        return _BY_RANKS._replace(result=lambda score, _: score[self.place])

    def bounds(self, region: Region) -> Bounds:
        sizes = sorted(map(_most, self.pools), key=lambda n: (not n.is_Integer, n is INFINITY))
        return S.Zero, min(sizes) if sizes[1].is_Integer else sizes[0]

    def _table(self) -> Counts:
        return tally((self._part(code), ways) for code, ways in self.whole.table().items())

    def _at_rank(self, rank: Expr, region: Region) -> Expr:
        """Return the chance that the pair of that rank counts."""
        ours, theirs = (on_pool(Keep(pool, NthHighest(rank))) for pool in self.pools)

        def counts(face: Expr, inner: Region) -> Expr:
            ranges = (-INFINITY, face - 1), (face, face), (face + 1, INFINITY)
            return theirs.chance(*ranges[self.place], inner)

        if not is_infinite((faces := ours.bounds(region))[1]):
            return ours.weighted_sum(counts, *faces, region)
        return compare(ours, (">", "=", "<")[self.place], theirs).pmf(S.One, region)

    def _pairs(self, region: Region) -> Expr:
        if any(g.adds is not None for pool in self.pools for g in pool):
            raise NoClosedForm
        return smallest([_most(pool) for pool in self.pools], region)

    @formula("expect")
    def _expect(self, function: Term, region: Region) -> Expr:
        with suppress(NoClosedForm):
            return self.whole.over_scores(lambda score, r: function(score[self.place], r), region)
        if not region.surely(self._pairs(region), 1):
            raise NoClosedForm
        if any(region.le(_most(pool), 0) for pool in self.pools):
            return function(S.Zero, region)
        p = self._at_rank(S.One, region)
        return p * function(S.One, region) + (1 - p) * function(S.Zero, region)

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        return self._expect(is_between(low, high), region)

    @fallback("cumulants")
    def _cumulants(self, order: int, region: Region) -> list[Expr]:
        """Failing a table, the mean is a sum over the ranks."""
        with suppress(NoClosedForm):
            return cumulants_from(self._moments(order, region))
        if order > 1:
            raise NoClosedForm
        pairs, most = self._pairs(region), self.bounds(region)[1]
        sizes = [_most(pool) for pool in self.pools]
        if not (most.is_Integer or region.is_explicit):
            raise NoClosedForm

        def at(rank: Expr, inner: Region) -> Expr:
            return self._at_rank(rank, inner) if all(inner.le(rank, n) for n in sizes) else S.Zero

        if most.is_Integer:
            return [written_out(at, S.One, most.p, region)]
        return [sum_over(at, S.One, pairs, region)]


def contest_part(node: Any, place: int) -> Any:
    """Return a roll of a contest, tied or with random sizes perhaps, as the roll of one part."""
    if isinstance(node, Versus):
        return ContestPart(node.pools, place)
    if isinstance(node, RandomPool):
        return sized(((node.rule.variables[0], node.die),), contest_part(node.body, place))
    if (fields := _HOLDERS.get(type(node))) is None:
        raise NoClosedForm
    return replace(node, **{name: contest_part(getattr(node, name), place) for name in fields})


def _most(pool: Sequence[Group]) -> Expr:
    """Return the most dice that a pool can come to."""
    present = [g for g in pool if g.count != 0]
    if any(g.adds is not None and g.times is INFINITY for g in present):
        return INFINITY
    return sum((g.count * (1 if g.adds is None else g.times + 1) for g in present), S.Zero)


def _with_enough_explosions(pool: Sequence[Group], pairs: Expr) -> list[Group]:
    """Stop the dice that explode on the pool's top face once they alone fill every pair."""
    top = max(g.die.bounds(Region())[1] for g in pool)
    if not all(g.score.plain for g in pool):
        return list(pool)
    return [
        replace(g, times=min(g.times, pairs)) if g.adds is not None and g.adds.single == top else g
        for g in pool
    ]
