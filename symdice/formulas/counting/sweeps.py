"""Any rule on pools of any size and any faces, as a recursion over the faces.

Let f(v, m, z) be the mean of what is asked, given the state z after the faces before v, times the
chance that the m dice left all show v or a later face. Some i of them show v, so

    f(v, m, z) = Σ_i C(m, i) p(v)**i f(v + 1, m - i, step(z, v, i)),

and past the last face f is 0 unless m is. Cards have C(copies of v, i) ways instead. There is one m
for each kind of dice. A value takes one sum for each state that arises, not one term for each roll.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple, TypeAlias

from sympy import Add, Dummy, Expr, Gt, Mul, S, binomial, expand, factor_terms

from symdice.algebra.inequalities import nonnegative
from symdice.algebra.unevaluated import cases, raw
from symdice.base.errors import NoClosedForm
from symdice.formulas.counting.classes import MOST_NESTED, greatest, smallest
from symdice.formulas.endless.high_faces import Step, cap_for, enough_for
from symdice.formulas.endless.sets import over_sets
from symdice.formulas.engine.explicit import each_in_place, in_place
from symdice.formulas.engine.indices import NestedSum
from symdice.formulas.engine.piecewise import by_cases
from symdice.formulas.engine.recursions import Again, if_else, named, recursion
from symdice.formulas.engine.region import INFINITY, Region, is_infinite
from symdice.formulas.engine.sums import Term, sum_over

State: TypeAlias = Sequence[Expr]


class Stock(NamedTuple):
    """Some equal dice, or a hand of cards."""

    size: Expr
    faces: tuple[Expr, Expr]
    weight: Term  # the chance of a face, or the copies of a card
    deck: Expr | None = None  # its number of cards
    shares_deck: bool = False  # whether it is dealt from what the hand before it has left
    added: Term | None = None  # for dice that explosions add: the chances of the symbol ``size``


class Turn(NamedTuple):
    """One face. For each pool: its dice on that face, those on earlier faces, and all of them."""

    face: Expr
    counts: Sequence[Expr]
    before: Sequence[Expr]
    sizes: Sequence[Expr]

    def of(self, pools: Sequence[Sequence[int]]) -> Turn:
        """Return the turn for other pools, each of which is some of these together."""
        counts, before, sizes = (
            [expand(Add(*(column[place] for place in pool))) for pool in pools]
            for column in (self.counts, self.before, self.sizes)
        )
        return Turn(self.face, counts, before, sizes)


def _first(state: State, region: Region) -> Any:
    return state[0]


class Sweep(NamedTuple):
    """A rule face by face, on expressions."""

    start: State
    step: Callable[[State, Turn, Region], State]
    result: Callable[[State, Region], Any] = _first
    only_possible_faces: bool = False  # whether to pass over each face that no die can show

    def reading(self, pools: Sequence[Sequence[int]]) -> Sweep:
        """Return the same rule on some of several pools."""
        return self._replace(step=lambda state, turn, r: self.step(state, turn.of(pools), r))


def adding(gain: Callable[[Turn, Region], Expr]) -> Sweep:
    """Return the rule that adds up what each face gains."""
    return Sweep([S.Zero], lambda state, turn, r: [state[0] + in_place(partial(gain, turn), r)])


def side_by_side(sweeps: Sequence[Sweep]) -> Sweep:
    """Return several rules as one, whose result is the list of theirs."""
    if len(sweeps) > 1 and any(sweep.only_possible_faces for sweep in sweeps):
        raise NoClosedForm
    spans = list(pairwise(accumulate((len(sweep.start) for sweep in sweeps), initial=0)))
    each = list(zip(sweeps, spans, strict=True))

    def step(state: State, turn: Turn, region: Region) -> State:
        moved = (each_in_place(partial(s.step, state[a:b], turn), region) for s, (a, b) in each)
        return list(chain(*moved))

    def result(state: State, region: Region) -> list[Any]:
        return [sweep.result(state[a:b], region) for sweep, (a, b) in each]

    start = [first for sweep in sweeps for first in sweep.start]
    return Sweep(start, step, result, sweeps[0].only_possible_faces)


def overlap(a: tuple[Expr, Expr], b: tuple[Expr, Expr], region: Region) -> Expr:
    """Return the length that two intervals share: the number of ranks that are in both."""
    shared = smallest([a[1], b[1]], region) - greatest([a[0], b[0]], region)
    return greatest([S.Zero, shared], region)


def _names(letter: str, number: int) -> list[str]:
    return [letter] if number == 1 else [f"{letter}{i + 1}" for i in range(number)]


def over_faces(
    pools: Sequence[Sequence[Stock]],
    sweep: Sweep,
    descending: bool,
    function: Callable[[Any, Region], Expr],
    region: Region,
) -> Expr:
    """Return the mean of a function of a rule's result."""
    edges = pairwise(accumulate(map(len, pools), initial=0))
    sweep = sweep.reading([range(a, b) for a, b in edges])
    return _over_faces(list(chain(*pools)), sweep, descending, function, region)


def _over_faces(
    stocks: Sequence[Stock],
    sweep: Sweep,
    descending: bool,
    function: Callable[[Any, Region], Expr],
    region: Region,
) -> Expr:
    sizes = [stock.size for stock in stocks]
    if not stocks or sweep.only_possible_faces and region.le(Add(*sizes), 0):
        return function(sweep.result(sweep.start, region), region)
    if len(stocks) > MOST_NESTED or any(is_infinite(stock.faces[0]) for stock in stocks):
        raise NoClosedForm

    def end(state: State, outer: Region) -> Expr:
        return in_place(lambda part: function(sweep.result(state, part), part), outer)

    def finish(left: State, state: State, inner: Region) -> Expr:
        return if_else(nonnegative(Add(*left) - 1), S.Zero, end(state, inner))

    if unknown := [stock.size for stock in stocks if stock.added]:
        if sweep.only_possible_faces:
            raise NoClosedForm
        place, dice = sizes.index(unknown[0]), [(s.size, *s.faces) for s in stocks]
        step = _as_expressions(sweep, sizes, region)
        most = enough_for(step, sweep.start, end(step.state, region), dice, place, unknown, region)

        def given(number: Expr, inner: Region) -> Expr:
            stock, others = stocks[place], list(stocks)
            others[place] = stock._replace(size=number, added=None)
            assert stock.added is not None
            chance = in_place(partial(_capped(stock.added, S.Zero, most), number), inner)
            return chance * _over_faces(others, sweep, descending, function, inner)

        return sum_over(given, S.Zero, most, region)

    outside: dict[int, Expr] = {}
    low = smallest([stock.faces[0] for stock in stocks], region)
    if not any(stock.faces[1] is INFINITY for stock in stocks):
        high = greatest([stock.faces[1] for stock in stocks], region)
    elif sweep.only_possible_faces:
        raise NoClosedForm
    else:
        step, dice = _as_expressions(sweep, sizes, region), [(s.size, *s.faces) for s in stocks]
        high, as_one = cap_for(step, sweep.start, end(step.state, region), dice, descending, region)
        if as_one:
            stocks = [
                s._replace(weight=_capped(s.weight, s.faces[0], high))
                if s.faces[1] is INFINITY
                else s
                for s in stocks
            ]
        else:
            weights = [s.weight if s.faces[1] is INFINITY else None for s in stocks]
            high, finish = high - 1, partial(over_sets, step, sizes, weights, high, end)
            if region.surely(high + 1, low):
                return finish(sizes, sweep.start, region)

    def body(again: Again, variables: Sequence[Expr], outer: Region) -> Expr:
        face, left, state = variables[0], variables[1 : len(sizes) + 1], variables[len(sizes) + 1 :]
        for dice, size in zip(left, sizes, strict=True):
            outer = outer.within(dice, S.Zero, size)
        return if_else(
            nonnegative(face - low if descending else high - face),
            onward(again, face, left, state, outer.within(face, low, high)),
            finish(left, state, outer),
        )

    def onward(again: Again, face: Expr, left: State, state: State, inner: Region) -> Expr:
        counts = [Dummy("i") for _ in stocks]
        weights = [named(in_place(partial(s.weight, face), inner), face) for s in stocks]
        showing = Add(*(size * weight for size, weight in zip(sizes, weights, strict=True)))
        ways = []
        for place, stock in enumerate(stocks):
            inner = inner.within(counts[place], S.Zero, left[place])
            if stock.shares_deck:
                weights[place] = weights[place - 1] - counts[place - 1]
            if stock.deck is not None:
                ways.append(binomial(weights[place], counts[place], evaluate=False))
            elif weights[place].has(face) or stock.faces[1] is INFINITY:
                ways.append(binomial(left[place], counts[place]) * weights[place] ** counts[place])
            else:  # every die has this factor once
                ways.append(binomial(left[place], counts[place]))
                top, bottom = weights[place].as_numer_denom()
                outside[place] = top**stock.size / bottom**stock.size
        before = [size - dice for size, dice in zip(sizes, left, strict=True)]
        turn = Turn(face, counts, before, sizes)
        fewer = [dice - count for dice, count in zip(left, counts, strict=True)]
        after = partial(again, face + (-1 if descending else 1), *fewer)
        rest = by_cases(lambda r: after(*sweep.step(state, turn, r)), inner, polish=False)
        if sweep.only_possible_faces and not inner.is_nonzero(factor_terms(showing)):
            rest = cases((rest, raw(Gt, showing, S.Zero)), (after(*state), True))
        # Each factor stands before the sums inside it, which are then skipped where it is 0.
        for factor, i, m in reversed(list(zip(ways, counts, left, strict=True))):
            term = raw(Mul, *(part for part in (factor, rest) if part != 1))
            rest = NestedSum(term, (i, S.Zero, m))
        return rest

    names = ["v", *_names("m", len(stocks)), *_names("z", len(sweep.start))]
    start = dict(zip(names, [high if descending else low, *sizes, *sweep.start], strict=True))
    return recursion(start, body, region) * Mul(*outside.values()) / _deals(stocks)


def _as_expressions(sweep: Sweep, sizes: State, region: Region) -> Step:
    state, counts, before = ([Dummy() for _ in like] for like in (sweep.start, sizes, sizes))
    face = Dummy("face")
    turn = Turn(face, counts, before, sizes)
    moved = each_in_place(partial(sweep.step, state, turn), region)
    return Step(state, face, counts, before, moved)


def _capped(pmf: Term, low: Expr, cap: Expr) -> Term:
    """Return the chances of an unbounded die whose faces from the cap on count as that."""
    return lambda v, r: pmf(v, r) if r.lt(v, cap) else 1 - sum_over(pmf, low, v - 1, r)


def _deals(stocks: Sequence[Stock]) -> Expr:
    """Return the number of ways to deal the hands."""
    ways, cards = S.One, S.Zero
    for stock in stocks:
        if stock.deck is not None:
            cards = cards if stock.shares_deck else stock.deck
            ways, cards = ways * binomial(cards, stock.size), cards - stock.size
    return ways
