"""Cards: a hand dealt from a deck is a source for a pool, as a group of dice is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from math import comb
from random import Random
from typing import Any

from sympy import Add, Expr, Mul, S, expand

from symdice.base.errors import DiceError, NoClosedForm
from symdice.base.exact import brief, whole
from symdice.base.limits import require, require_table
from symdice.formulas.counting.classes import OfCounts, greatest, over_shares, smallest
from symdice.formulas.counting.sweeps import Stock
from symdice.formulas.dice.hypergeometric import (
    chances_by_cards,
    hand_cumulants,
    hands,
    hypergeometric_chance,
)
from symdice.formulas.engine.ranges import by_lookup
from symdice.formulas.engine.region import Region, is_infinite
from symdice.formulas.engine.sums import Term
from symdice.kernels.pools.evaluator import Deck
from symdice.kernels.pools.steps import Steps
from symdice.kernels.rings.cost_model import power_bits
from symdice.kernels.rings.counts import Counts, tally
from symdice.mechanics.dice.arithmetic import clamp_conditions
from symdice.mechanics.dice.exploding import Score
from symdice.mechanics.dice.scaling import times
from symdice.mechanics.dice.totals import ROLL_WORK
from symdice.mechanics.pools.groups import FaceCounts, Group, over_face_counts
from symdice.recipes.conditions import whole_from
from symdice.recipes.constants import is_between
from symdice.recipes.node import builds, record, written
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition
from symdice.recipes.selections import Selection
from symdice.routes.symbolic import explicit, formula

_ADDING = Steps(0, lambda total, card, count: total + card * count)


@record
class Card(Recipe):
    """One card from a deck. Its copies are whole numbers, where a die's weights need not be."""

    faces: tuple[Expr, ...]  # ascending, when they are all numbers
    copies: tuple[Expr, ...]
    labels: Any = None  # the coding of its faces, if they stand for labels

    @property
    def shown_as(self) -> Any:
        return self.labels

    def __repr__(self) -> str:
        return f"Die({self.written_deck()})"

    def written_deck(self) -> str:
        def card(face: Expr) -> str:
            return written(face) if self.labels is None else repr(self.labels.outcome(face.p))

        if all(copies == 1 for copies in self.copies):
            return f"[{', '.join(map(card, self.faces))}]"
        return "{" + ", ".join(f"{card(v)}: {written(n)}" for v, n in self.pairs) + "}"

    @property
    def pairs(self) -> list[tuple[Expr, Expr]]:
        return list(zip(self.faces, self.copies, strict=True))

    @cached_property
    def cards(self) -> Expr:
        """The size of the deck."""
        return sum(self.copies, S.Zero)  # Add would import half of SymPy

    def counting_parameters(self) -> Iterable[Expr]:
        return self.copies

    def conditions(self, region: Region) -> Iterator[Condition]:
        for face, copies in self.pairs:
            yield from whole_from(face)
            yield from whole_from(copies, 0)
        yield from whole_from(self.cards, 1)

    def roll(self, rng: Random) -> int:
        return int(self.draw(rng))

    def bounds(self, region: Region) -> Bounds:
        return reduce(region.min, self.faces), reduce(region.max, self.faces)

    def _table(self) -> Counts:
        return {face.p: copies.p for face, copies in self.pairs}

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        return Add(*(n for v, n in self.pairs if region.between(low, v, high))) / self.cards

    @formula("expect")
    def _expect(self, function: Term, region: Region) -> Expr:
        return Add(*(n * function(v, region) for v, n in self.pairs)) / self.cards


@builds(Card)
def card_from(faces: Iterable[object], copies: Iterable[object], labels: Any = None) -> Card:
    """Build a deck. A repeated card has the sum of its copies."""
    deck: dict[Expr, Expr] = {}
    for face, number in zip(faces, copies, strict=True):
        card = whole(face, "A card")
        deck[card] = deck.get(card, S.Zero) + whole(number, "The number of copies", least=0)
    kept = [card for card, number in deck.items() if number != 0 or not card.is_Integer]
    if all(number == 0 for number in deck.values()):
        raise DiceError("A deck needs at least one card.")
    if all(card.is_Integer for card in kept):
        kept.sort(key=int)
    return Card(tuple(kept), tuple(deck[card] for card in kept), labels)


@record
class Hand(Group):
    """``count`` cards, dealt without replacement. ``score`` may clamp them."""

    die: Card

    is_independent = False

    def _made(self, count: str) -> str:
        return f"deal({self.die.written_deck()}, {count})"

    def conditions(self, region: Region) -> Iterator[Condition]:
        yield from whole_from(self.count, 0)
        yield from whole_from(self.die.cards - self.count, 0)
        yield from clamp_conditions(self.score.low, self.score.high)

    def exploding(self, faces: Selection, times: object) -> Group:
        raise DiceError("Cards cannot explode: only a die can be rolled again.")

    def total(self, score: Score) -> Recipe:
        return HandTotal(replace(self, score=score))

    def shown_copies(self, region: Region) -> dict[Expr, Expr]:
        """Return the copies of each value that a card can score."""
        found: dict[Expr, Expr] = {}
        for face, copies in self.die.pairs:
            value = self.score.of(face, region)
            found[value] = found.get(value, S.Zero) + copies
        return found

    def weights(self, region: Region) -> dict[Expr, Expr]:
        return self.shown_copies(region)

    def over_counts(self, weights: Sequence[Expr], term: OfCounts, region: Region) -> Expr:
        def weighted(counts: list[Expr], inner: Region) -> Expr:
            pairs = list(zip(weights, counts, strict=True))
            if any(inner.surely(copies + 1, count) for copies, count in pairs):
                return S.Zero
            return Mul(*(hands(*pair) for pair in pairs)) * term(counts, inner)

        ways = over_shares(self.count, len(weights), weighted, region)
        return ways / hands(self.die.cards, self.count)

    def stock(self, region: Region) -> Stock:
        deck = self.shown_copies(region)

        def copies(face: Expr, inner: Region) -> Expr:
            return Add(*(number for card, number in deck.items() if inner.eq(face, card)))

        faces = smallest(list(deck), region), greatest(list(deck), region)
        return Stock(self.count, faces, copies, self.die.cards)

    def deck(self) -> Deck:
        copies = tally((int(v), int(n)) for v, n in self.shown_copies(Region()).items())
        return Deck(copies, (int(self.count),))

    def roll(self, rng: Random) -> Iterator[int]:
        left, cards = self.deck().copies, int(self.die.cards)
        require("work", int(self.count) * (ROLL_WORK + 100 * len(left)), "Dealing the cards")
        for dealt in range(int(self.count)):
            place, passed = rng.randrange(cards - dealt), 0
            card = next(v for v, n in left.items() if place < (passed := passed + n))
            left[card] -= 1
            yield card


def hand(size: object, card: Card, score: Score) -> Hand:
    count = whole(size, "The number of cards", least=0)
    require_cards(card, count)
    return Hand(count, card, score=score)


builds(Hand)(lambda count, card, _adds, _times, score: hand(count, card, score))


def require_cards(card: Card, wanted: Expr) -> None:
    """Refuse to deal more cards than a deck has."""
    if is_infinite(wanted) or ((short := wanted - card.cards).is_Integer and short > 0):
        raise DiceError(
            f"{brief(wanted)} cards cannot be dealt from a deck of {brief(card.cards)}."
        )


@record
class HandTotal(Recipe):
    """The total score of a hand. With two scores, as in a count, it is hypergeometric."""

    hand: Hand

    def __repr__(self) -> str:
        return f"{self.hand!r}.{self.hand.score.call(self.hand.die)}"

    def conditions(self, region: Region) -> Iterator[Condition]:
        return self.hand.conditions(region)

    def roll(self, rng: Random) -> int:
        return sum(self.hand.roll(rng))

    def bounds(self, region: Region) -> Bounds:
        values = self.hand.shown_copies(region)
        low, high = reduce(region.min, values), reduce(region.max, values)
        return times(self.hand.count, low), times(self.hand.count, high)

    def _table(self) -> Counts:
        deck = self.hand.deck()
        if len(deck.copies) != 2:
            return tally(_ADDING.table([[deck]], descending=False).items())
        ((low, others), (high, marked)), (size,) = deck.copies.items(), deck.sizes
        counts = range(max(0, size - others), min(size, marked) + 1)
        require_table(len(counts), min(power_bits(marked + others, size), marked + others))
        table, ways = {}, comb(marked, counts[0]) * comb(others, size - counts[0])
        for k in counts:
            table[low * (size - k) + high * k] = ways
            ways = ways * (marked - k) * (size - k) // ((k + 1) * (others - size + k + 1))
        return table

    @formula("cumulants")
    def _cumulants(self, order: int, region: Region) -> list[Expr] | None:
        if order > 2 and self.has_numeric_shape:
            return None
        deck = list(self.hand.shown_copies(region).items())
        return hand_cumulants(deck, self.hand.count, order, region)

    @formula("chance")
    def _hypergeometric(self, low: Expr, high: Expr, region: Region) -> Expr:
        values, size = self.hand.shown_copies(region), self.hand.count
        least, most = reduce(region.min, values), reduce(region.max, values)
        if len(values) > 2:
            return by_lookup(hand_chances(self.hand, _ADDING, region), low, high, region)
        if region.le(most, least):
            return S.One if region.between(low, size * least, high) else S.Zero
        first = low if is_infinite(low) else region.ceiling(low - size * least, most - least)
        last = high if is_infinite(high) else region.floor(high - size * least, most - least)
        if region.lt(last, first):
            return S.Zero
        return hypergeometric_chance(self.hand.die.cards, values[most], size, first, last, region)

    @explicit("expect")
    def _over_counts(self, function: Term, region: Region) -> Expr:
        def term(counts: FaceCounts, inner: Region) -> Expr:
            return function(expand(Add(*(card * count for card, count in counts))), inner)

        return over_face_counts([self.hand], term, region)

    @explicit("chance")
    def _chance_by_counts(self, low: Expr, high: Expr, region: Region) -> Expr:
        return self._over_counts(is_between(low, high), region)


def hand_chances(hand: Hand, steps: Steps, region: Region) -> dict[int, Expr]:
    """Return the chance of each result of a rule, where only the copies are symbolic."""
    deck = hand.shown_copies(region)
    if hand.has_numeric_shape or not all(v.is_Integer for v in (hand.count, *deck)):
        raise NoClosedForm
    return chances_by_cards({v.p: n for v, n in deck.items()}, int(hand.count), steps, region)
