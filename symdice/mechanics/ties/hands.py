"""Hands from one deck, or pools side by side: one roll, of which a statistic reads some hands."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

from sympy import Add, Expr, S

from symdice.base.errors import NoClosedForm
from symdice.formulas.counting.classes import MOST_NESTED
from symdice.formulas.counting.sweeps import Stock, Sweep, over_faces
from symdice.formulas.counting.sweeps import side_by_side as in_one_sweep
from symdice.formulas.dice.hypergeometric import mean_over_hands
from symdice.formulas.engine.region import Region
from symdice.kernels.pools.evaluator import Deck
from symdice.kernels.pools.steps import Places, Steps, remembering, side_by_side
from symdice.kernels.rings.counts import Ways
from symdice.mechanics.cards.decks import Hand, require_cards
from symdice.mechanics.pools.groups import FaceCounts, Group, sources, stocks
from symdice.mechanics.ties.mentions import Mention, Source, Tally, Tie, read_counts, sweep_of
from symdice.recipes.conditions import whole_from
from symdice.recipes.constants import Constant
from symdice.recipes.node import Node, builds, record, written
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Condition


@record
class Deal(Source):
    """Hands from one deck."""

    groups: tuple[Hand, ...]

    @property
    def hands(self) -> int:
        return len(self.groups)

    def written_hand(self, place: int) -> str:
        return f"{self!r}[{place}]"

    def deck(self, seen: Container[int]) -> Deck:
        """Return the deal as the evaluator takes it. Hands that nobody sees stay in the deck."""
        sizes = (int(hand.count) if i in seen else 0 for i, hand in enumerate(self.groups))
        return Deck(self.groups[0].deck().copies, tuple(sizes))

    @property
    def only_die(self) -> None:
        return None

    @property
    def dealt(self) -> Expr:
        """How many cards all the hands hold."""
        return sum((hand.count for hand in self.groups), S.Zero)

    def __repr__(self) -> str:
        return self.groups[0].written_as(", ".join(written(hand.count) for hand in self.groups))

    def conditions(self, region: Region) -> Iterator[Condition]:
        yield from super().conditions(region)
        yield from whole_from(self.groups[0].die.cards - self.dealt, 0)

    def rolled(self, rng: Random) -> list[int]:
        cards = replace(self.groups[0], count=self.dealt).roll(rng)
        places = (place for place, hand in enumerate(self.groups) for _ in range(hand.count))
        return sorted(len(self.groups) * v + place for v, place in zip(cards, places, strict=True))


@builds(Deal)
def deal_of(tie: Tie, hands: tuple[Hand, ...], _: object = ()) -> Deal:
    deal = Deal(tie, hands)
    require_cards(hands[0].die, deal.dealt)
    return deal


@record
class Together(Source):
    """Independent rolls, as the hands of one. Its ``groups`` are empty."""

    parts: tuple[Source, ...] = ()

    @property
    def _owners(self) -> list[tuple[int, int]]:
        """For each hand: which part it is in, and its place there."""
        return [(i, place) for i, part in enumerate(self.parts) for place in range(part.hands)]

    @property
    def hands(self) -> int:
        return len(self._owners)

    def written_hand(self, place: int) -> str:
        i, own = self._owners[place]
        return self.parts[i].written_hand(own)

    def are_apart(self, places: Places) -> bool:
        return len({self._owners[held[0]][0] for held in places}) == len(places)

    def rolled(self, rng: Random) -> list[int]:
        shown, first = [], 0
        for part in self.parts:
            for face, place in (divmod(code, part.hands) for code in part.rolled(rng)):
                shown.append(self.hands * face + first + place)
            first += part.hands
        return sorted(shown)


@record
class OfHands(Node):
    """A reading of some hands of a deal. Any other pool is a deal of one hand."""

    hands: int
    places: Places
    reading: Any  # of that many pools

    @property
    def descending(self) -> bool:
        return getattr(self.reading, "descending", True)

    def written(self, source: Source) -> str:
        sums = ((" + ".join(map(source.written_hand, held)), held) for held in self.places)
        names = [f"({text})" if len(held) > 1 else text for text, held in sums]
        if hasattr(self.reading, "written"):
            return self.reading.written(names)
        return f"{names[0]}.{source.call(self.reading)}"

    def on(self, groups: Sequence[Group]) -> OfHands:
        return self

    def _of_rolls(self, rolls: Sequence[Sequence[Any]], region: Region) -> Any:
        if hasattr(self.reading, "read_all"):
            return self.reading.read_all(rolls)
        return self.reading.read(rolls[0], region)

    def read(self, faces: Sequence[Any], region: Region) -> Any:
        if not all(S(face).is_Integer for face in faces):
            raise NoClosedForm
        cards = [divmod(int(face), self.hands) for face in faces]
        return self._of_rolls([[v for v, i in cards if i in held] for held in self.places], region)

    def read_counts(self, counts: FaceCounts, region: Region) -> Recipe:
        """Read the only hand of a deal."""
        return read_counts(self.reading, counts, region)

    def steps(self, descending: bool) -> Steps:
        """Return the steps with one count for each hand of the deal."""
        if hasattr(self.reading, "steps"):
            return self.reading.steps(descending).reading(self.places)
        whole = remembering(lambda roll: _result(self._of_rolls([roll], Region())))
        return whole.reading(self.places)

    def sweep(self, descending: bool) -> Sweep:
        return sweep_of(self.reading, descending).reading(self.places)


def _result(value: Any) -> int | Recipe:
    value = value.value if isinstance(value, Constant) and value.value.is_Integer else value
    return value if isinstance(value, Recipe) else int(value)


def _classes(
    hand: Hand, tallies: Sequence[Tally], region: Region
) -> dict[tuple[Expr, ...], tuple[Expr, Expr]]:
    """Put together the cards that some tallies score alike: one of each class, and its copies."""
    classes: dict[tuple[Expr, ...], tuple[Expr, Expr]] = {}
    for card, copies in hand.shown_copies(region).items():
        scores = tuple(tally.value(card, region) for tally in tallies)
        first, before = classes.get(scores, (card, S.Zero))
        classes[scores] = first, before + copies
    return classes


def rows_of_hands(source: Deal | Together, statistics: Sequence[Mention]) -> dict[Any, Ways]:
    """Return the ways to each tuple of values of some statistics."""
    readings: list[OfHands] = [mention.reading for mention in statistics]
    seen = {place for reading in readings for held in reading.places for place in held}
    dealt: list[Any] = []
    for part in source.parts if isinstance(source, Together) else [source]:
        dealt += [part.deck(seen)] if isinstance(part, Deal) else sources(part.groups)
        seen = {place - part.hands for place in seen}
    if isinstance(source, Deal) and all(isinstance(each.reading, Tally) for each in readings):
        classes = _classes(source.groups[0], [each.reading for each in readings], Region())
        dealt = [Deck({int(card): int(n) for card, n in classes.values()}, dealt[0].sizes)]
    descending = all(reading.descending for reading in readings)
    together = side_by_side([reading.steps(descending) for reading in readings])
    return together.of_sources(dealt, descending)


def mean_face_by_face(
    source: Source,
    groups: Sequence[Group],
    statistics: Sequence[Mention],
    answer: Callable[[Mapping[Mention, Recipe], Region], Expr],
    region: Region,
) -> Expr:
    """Return the mean of an answer that depends on any statistics of a roll of these groups."""

    def hands(roll: Source, own: Sequence[Group]) -> list[list[Stock]]:
        if isinstance(roll, Together):
            return [hand for part in roll.parts for hand in hands(part, part.groups)]
        if isinstance(roll, Deal):
            return [[g.stock(region)._replace(shares_deck=i > 0)] for i, g in enumerate(own)]
        return [stocks(own, region)]

    pools = hands(source, groups)
    descending = all(getattr(mention.reading, "descending", True) for mention in statistics)
    sweep = in_one_sweep([sweep_of(mention.reading, descending) for mention in statistics])

    def given(values: Sequence[Expr], inner: Region) -> Expr:
        return answer(dict(zip(statistics, map(Constant, values), strict=True)), inner)

    return over_faces(pools, sweep, descending, given, region)


def mean_over_cards(
    source: Source,
    statistics: Sequence[Mention],
    answer: Callable[[Mapping[Mention, Recipe], Region], Expr],
    region: Region,
) -> Expr:
    """Return the mean of an answer that depends on tallies of one hand, or of a deal's hands."""
    hand, is_deal = source.groups[0], isinstance(source, Deal)
    tallies = [m.reading.reading if is_deal else m.reading for m in statistics]
    places = [m.reading.places[0] if is_deal else (0,) for m in statistics]
    is_one_deck = is_deal or (len(source.groups) == 1 and not source.sizes)
    if not (is_one_deck and isinstance(hand, Hand)):
        raise NoClosedForm
    seen = sorted(set().union(*places))
    sizes = [source.groups[place].count for place in seen]

    def in_hands(counts: Sequence[Sequence[Expr]], own: Sequence[int]) -> list[Expr]:
        return [Add(*each) for each in zip(*(counts[seen.index(i)] for i in own), strict=True)]

    if not all(isinstance(t, Tally) for t in tallies):
        deck = hand.shown_copies(region)
        if not region.is_explicit or not all(card.is_Integer for card in deck):
            raise NoClosedForm
        if (len(deck) - 1) * len(seen) > MOST_NESTED:
            raise NoClosedForm
        cards = sorted(deck)

        def by_cards(counts: Sequence[Sequence[Expr]], inner: Region) -> Expr:
            held = (list(zip(cards, in_hands(counts, own), strict=True)) for own in places)
            values = map(partial(read_counts, region=inner), tallies, held)
            return answer(dict(zip(statistics, values, strict=True)), inner)

        return mean_over_hands([deck[card] for card in cards], sizes, by_cards, region)
    classes = _classes(hand, tallies, region)

    def given(counts: Sequence[Sequence[Expr]], inner: Region) -> Expr:
        def value(i: int) -> Constant:
            held = zip(classes, in_hands(counts, places[i]), strict=True)
            return Constant(Add(*(scores[i] * count for scores, count in held)).expand())

        return answer({mention: value(i) for i, mention in enumerate(statistics)}, inner)

    return mean_over_hands([copies for _, copies in classes.values()], sizes, given, region)
