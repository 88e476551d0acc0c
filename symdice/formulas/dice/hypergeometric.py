"""Hands of n cards from a deck of N, dealt without replacement.

Any k given cards are all in the hand with chance n(n-1).../(N(N-1)...), with k factors each. See
Feller, *An Introduction to Probability Theory and Its Applications*, volume 1, section II.6.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import product
from math import comb
from typing import Any

from sympy import Add, Dummy, Expr, Mul, Poly, S, binomial, expand
from sympy.functions.combinatorial.numbers import stirling

from symdice.formulas.dice.cumulants import cumulants_from
from symdice.formulas.engine.polynomials import choose, expanded
from symdice.formulas.engine.ranges import by_pmf
from symdice.formulas.engine.region import Region, Split
from symdice.formulas.engine.sums import sum_over
from symdice.kernels.pools.steps import Steps


def hands(cards: Expr, size: Expr) -> Expr:
    """Return C(cards, size), as a polynomial only where that is short."""
    cards, size = expand(cards), expand(size)
    is_short = size.is_Integer and (size <= 3 or cards.is_Integer) and size >= 0
    return choose(cards, size) if is_short else binomial(cards, size)


def _falling(top: Expr, factors: int) -> Expr:
    return Mul(*(top - i for i in range(factors)))


def hypergeometric_chance(
    cards: Expr, marked: Expr, size: Expr, low: Expr, high: Expr, region: Region
) -> Expr:
    """Return the chance that a hand holds from ``low`` to ``high`` of the marked cards.

    It holds k in C(marked, k) C(cards - marked, size - k) of the C(cards, size) hands.

    >>> hypergeometric_chance(S(60), S(24), S(7), S(3), S(3), Region())
    30107/97527
    """
    most = marked if marked.is_Integer and not region.surely(size, marked) else size

    def pmf(k: Expr, inner: Region) -> Expr:
        if not inner.between(0, k, size):
            return S.Zero
        return hands(marked, k) * hands(cards - marked, size - k) / hands(cards, size)

    return by_pmf(pmf, low, high, (S.Zero, most), region)


def hand_cumulants(
    deck: Sequence[tuple[Expr, Expr]], size: Expr, order: int, region: Region
) -> list[Expr]:
    """Return the cumulants of the total of a hand, from each value with its copies.

    The mean is that of n dice, and the variance is theirs times (N - n)/(N - 1).

    >>> hand_cumulants([(S(0), S(36)), (S(1), S(24))], S(7), 2, Region())
    [14/5, 2226/1475]
    """
    cards = expand(Add(*(copies for _, copies in deck)))
    if order > 2:
        return cumulants_from(_hand_moments(deck, cards, size, order, region))
    total, squares = (expand(Add(*(v**r * copies for v, copies in deck))) for r in (1, 2))
    if order == 1 or region.le(cards, 1):
        return [size * total / cards, S.Zero][:order]
    variance = expand(cards * squares - total**2) / cards**2
    return [size * total / cards, size * variance * (cards - size) / (cards - 1)]


def _hand_moments(
    deck: Sequence[tuple[Expr, Expr]], cards: Expr, size: Expr, order: int, region: Region
) -> list[Expr]:
    """Multiply out the total's power, and sort its terms by how many different cards they name."""
    terms = {(0, 0): S.One}  # by the cards named, and the power
    for value, copies in deck:
        before, terms = terms, {}
        region.spend(len(before))
        for (named, power), ways in before.items():
            for more in range(order - power + 1):
                for new in range(min(more, 1), more + 1):
                    onto = sum((-1) ** (new - j) * comb(new, j) * j**more for j in range(new + 1))
                    term = (
                        ways * choose(copies, new) * value**more * comb(power + more, more) * onto
                    )
                    key = named + new, power + more
                    terms[key] = expanded(terms.get(key, S.Zero) + term)

    def all_dealt(k: int) -> Expr:
        return _falling(size, k) / _falling(cards, k) if region.le(k, cards) else S.Zero

    return [
        Add(*(ways * all_dealt(k) for (k, power), ways in terms.items() if power == r))
        for r in range(order + 1)
    ]


def chances_by_cards(
    deck: Mapping[int, Expr], size: int, steps: Steps, region: Region
) -> dict[Any, Expr]:
    """Return the chance of each result of a rule, ascending, for any numbers of copies.

    A hand with c1, c2, ... of each card comes in C(copies1, c1) C(copies2, c2) ... ways.
    """
    ways: dict[tuple[Hashable, int], Expr] = {(steps.start, size): S.One}
    last = max(deck)
    for card in sorted(deck):
        terms: dict[tuple[Hashable, int], list[Expr]] = {}
        for (state, left), before in ways.items():
            region.spend(left + 1)
            for count in [left] if card == last else range(left + 1):
                if (choices := hands(deck[card], S(count))) != 0:
                    key = steps.step(state, card, count), left - count
                    terms.setdefault(key, []).extend(t * choices for t in Add.make_args(before))
        ways = {key: Add(*parts) for key, parts in terms.items()}
        region.spend(sum(map(len, terms.values())) // 4)
    found = steps.results({state: count for (state, _), count in ways.items()})
    every = hands(Add(*deck.values()), S(size))
    return {result: found[result] / every for result in sorted(found)}


def mean_over_hands(
    copies: Sequence[Expr],
    sizes: Sequence[Expr],
    function: Callable[[Sequence[Sequence[Expr]], Region], Expr],
    region: Region,
) -> Expr:
    """Return the mean of a function of how many cards of each kind are in each of some hands."""
    counts, inner = [[Dummy("cards") for _ in copies] for _ in sizes], region
    unknowns = [count for row in counts for count in row]
    for row, size in zip(counts, sizes, strict=True):
        for count in row:
            inner = inner.within(count, S.Zero, size)
    try:
        value = function(counts, inner)
        if value.is_polynomial(*unknowns):
            return _mean_of_polynomial(Poly(value, *unknowns), copies, sizes, region)
    except Split as split:
        if not any(map(split.inequality.mentions, unknowns)):
            raise

    def after(dealt: list[Expr], outer: Region) -> Expr:
        """Deal the next kind to the next hand. The last kind fills a hand up."""
        kinds = len(copies)
        hand, kind = divmod(len(dealt), kinds)
        if hand == len(sizes):
            return function([dealt[i : i + kinds] for i in range(0, len(dealt), kinds)], outer)
        room, left = (
            sizes[hand] - Add(*dealt[hand * kinds :]),
            copies[kind] - Add(*dealt[kind::kinds]),
        )

        def term(count: Expr, part: Region) -> Expr:
            if (ways := hands(left, count)) == 0:  # the next hand would find fewer than no cards
                return S.Zero
            return ways * after([*dealt, count], part)

        if kind == kinds - 1:
            return term(room, outer)
        most = left if left.is_Integer and not outer.surely(room, left) else room
        return sum_over(lambda k, r: term(k, r) if r.le(k, room) else S.Zero, S.Zero, most, outer)

    deals = (hands(Add(*copies) - Add(*sizes[:i]), size) for i, size in enumerate(sizes))
    return after([], region) / Mul(*deals)


def _mean_of_polynomial(
    poly: Poly, copies: Sequence[Expr], sizes: Sequence[Expr], region: Region
) -> Expr:
    """Write powers as falling powers, which count ordered choices of different cards."""
    cards, kinds, terms = expand(Add(*copies)), len(copies), []
    for powers, coefficient in poly.terms():
        for chosen in product(*(range(min(power, 1), power + 1) for power in powers)):
            if region.le(sum(chosen), cards):
                places = (sum(chosen[i * kinds : (i + 1) * kinds]) for i in range(len(sizes)))
                ways = Mul(
                    *map(stirling, powers, chosen),
                    *map(_falling, sizes, places),
                    *(_falling(number, sum(chosen[i::kinds])) for i, number in enumerate(copies)),
                )
                terms.append(coefficient * ways / _falling(cards, sum(chosen)))
    return Add(*terms)
