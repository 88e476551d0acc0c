"""Stand-ins for the sorted faces of a roll, and for the sizes of its sets.

Each does exactly what the tuple would, or raises ``Untraceable``. Python wants a real integer from
``len`` and real items for ``sum``, so those are asked through the methods here (see ``built_ins``).
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NoReturn, Self

from sympy import Expr, S, expand

from symdice.base.ratios import with_ratios
from symdice.formulas.engine.region import INFINITY, Split
from symdice.mechanics.dice.faces import weighted
from symdice.mechanics.folds.sets import Sets, code_of_sets
from symdice.mechanics.outcomes.codings import Labels
from symdice.mechanics.pools.keeping import keep
from symdice.mechanics.pools.patterns import Distinct, LargestSet
from symdice.mechanics.pools.ranks import Ranks, all_but, at_an_end, nth_highest
from symdice.mechanics.ties.mentions import TOTAL, Tally
from symdice.mechanics.whole_rolls.readings import ANY_VALUE, Readings
from symdice.mechanics.whole_rolls.rules import NthLargestSet, SetsOfSize
from symdice.recipes.functions.closures import Reach
from symdice.recipes.functions.stand_ins import Unknown, Untraceable, WholeTuple
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.selections import Selection, ranges

_MOST_ITEMS = 6  # that are handed out one by one, each as a statistic of its own


def _refuse(*_: object) -> NoReturn:
    raise Untraceable


class Sorted(WholeTuple):
    """Some items of a sorted tuple: all but ``below`` of its least and ``above`` of its greatest.

    Those two may be negative, and then count as 0. So ``r[-2:]`` is all but the len(r) - 2 least.
    """

    labels: Sequence[object] | None = None  # what the integers stand for, if not for themselves

    def __init__(self, readings: Readings, descending: bool) -> None:
        self.readings, self.region, self.descending = readings, readings.region, descending
        self.below, self.above = S.Zero, S.Zero
        self.kind: type = tuple
        self.is_in_order = True  # if not, no item has a known place

    # What the two kinds of tuple supply

    def whole_length(self) -> Expr:
        raise NotImplementedError

    def item(self, below: Expr, above: Expr) -> Any:
        """Return the item of the whole tuple that has so many below it and so many above."""
        raise NotImplementedError

    def total(self) -> Any:
        return sum(self)

    def count(self, value: object, /) -> Any:
        return sum(1 for item in self if item == value)

    def different(self) -> Any:
        """Return the number of different items."""
        items = list(self)
        return sum(1 for i, item in enumerate(items) if i == 0 or item != items[i - 1])

    # What follows from that

    def zeros(self) -> Any:
        """Return the number of items that are false."""
        return self.count(0)

    @property
    def is_whole(self) -> bool:
        return self.below == 0 and self.above == 0

    def _left_out(self) -> Bounds:
        return self.region.max(self.below, 0), self.region.max(self.above, 0)

    def _length(self) -> Expr:
        return self.region.max(expand(self.whole_length() - sum(self._left_out())), 0)

    def length(self) -> Any:
        found = self._length()
        return int(found) if found.is_Integer else Unknown(found, self.region)

    def changed(self, **fields: object) -> Self:
        new = object.__new__(type(self))
        vars(new).update(vars(self), **fields)
        return new

    def __bool__(self) -> bool:
        return not self.readings.is_empty and (self.is_whole or self.region.le(1, self._length()))

    def __getitem__(self, key: object) -> Any:
        if not self.is_in_order:
            raise Untraceable
        if isinstance(key, slice):
            return self._sliced(key)
        index = self.readings.integer(key)
        from_the_end = self.region.lt(index, 0)
        steps = -index - 1 if from_the_end else index
        if not self or (steps != 0 and self.region.le(self._length(), steps)):
            raise IndexError
        below, above = self._left_out()
        if from_the_end == self.descending:
            return self.item(below + steps, self.whole_length() - below - steps - 1)
        return self.item(self.whole_length() - above - steps - 1, above + steps)

    def _sliced(self, key: slice) -> Self:
        if key.step is not None and not (type(key.step) is int and key.step == 1):
            if type(key.step) is int and key == slice(None, None, -1):
                return self.changed(descending=not self.descending)
            raise Untraceable
        length, first, last = self._length(), S.Zero, S.Zero  # how many go at each end
        if key.start is not None:
            start = self.readings.integer(key.start)
            first = start if self.region.le(0, start) else length + start
        if key.stop is not None:
            stop = self.readings.integer(key.stop)
            last = length - stop if self.region.le(0, stop) else -stop
        if not self.is_whole:  # a negative number must not bring back what has gone
            first, last = self.region.max(first, 0), self.region.max(last, 0)
        (below, above), more = self._left_out(), (last, first) if self.descending else (first, last)
        return self.changed(below=expand(below + more[0]), above=expand(above + more[1]))

    def __contains__(self, value: object) -> bool:
        return bool(self.count(value) >= 1)

    def __eq__(self, other: object) -> bool:
        if type(other) not in (tuple, list) or not self.is_in_order:
            raise Untraceable
        return type(other) is self.kind and self.equals(other)  # type: ignore[arg-type]

    def equals(self, items: Sequence[object]) -> bool:
        return self.length() == len(items) and all(self[i] == v for i, v in enumerate(items))

    def __iter__(self) -> Walk:
        return Walk(self, numbered_from=None)

    def one_by_one(self) -> Iterator[Any]:
        """Yield the items, if they are only a few."""
        length = self._length()
        if not self.region.surely(length, _MOST_ITEMS):
            raise Untraceable
        for i in range(_MOST_ITEMS):
            if self.region.lt(i, length):
                yield self[i]

    __hash__ = __repr__ = __format__ = __getattr__ = __reversed__ = _refuse


# A pattern such as ``case (a, b)`` then asks for its length, where it would fail without a word.
Sequence.register(Sorted)


class Walk(WholeTuple):
    """An iterator over a stand-in, which may number its items as ``enumerate`` does."""

    def __init__(self, over: Sorted, numbered_from: int | None) -> None:
        self.over, self.numbered_from = over, numbered_from
        self._items: Iterator[Any] | None = None

    def take(self) -> Sorted | None:
        """Return all the items for one use, unless some are gone already."""
        if self._items is not None:
            return None
        self._items = iter(_refuse, None)
        return self.over

    def __iter__(self) -> Walk:
        return self

    def __next__(self) -> Any:
        if self._items is None:
            items, first = self.over.one_by_one(), self.numbered_from
            self._items = items if first is None else enumerate(items, first)
        return next(self._items)

    __repr__ = __format__ = _refuse


class Different(WholeTuple):
    """The set of a stand-in's items."""

    def __init__(self, items: Sorted) -> None:
        self.of = items

    def __bool__(self) -> bool:
        return bool(self.of)

    def __contains__(self, value: object) -> bool:
        return value in self.of

    __eq__ = __hash__ = __repr__ = __format__ = __getattr__ = __iter__ = _refuse


class Counted(Different):
    """The ``Counter`` of the faces."""

    def __getitem__(self, face: object) -> Any:
        return self.of.count(face)

    def values(self) -> Sorted:
        return SetSizes(self.of.readings).changed(is_in_order=False)


class Faces(Sorted):
    """The ascending faces of a roll. A slice is the dice that a ``Keep`` keeps."""

    def __init__(self, readings: Readings) -> None:
        super().__init__(readings, descending=False)

    def whole_length(self) -> Expr:
        return self.readings.size

    def decoded(self, coding: Any) -> WholeTuple:
        if not isinstance(coding, Labels):
            raise Untraceable
        return LabelledFaces(self.readings, coding)

    def dice(self) -> list[Recipe]:
        """Return dice with every face that the roll can show."""
        return [g.shown for g in self.readings.groups]

    def _face_bounds(self) -> Bounds:
        everywhere = self.readings.everywhere
        try:
            ends = [die.bounds(everywhere) for die in self.dice()]
            lows, highs = zip(*ends, strict=True)
            return reduce(everywhere.min, lows), reduce(everywhere.max, highs)
        except Split:
            return ANY_VALUE

    def _total_bounds(self) -> Bounds:
        is_natural = self.readings.everywhere.surely(0, self._face_bounds()[0])
        return (S.Zero, INFINITY) if is_natural else ANY_VALUE

    def _at_an_end(self, number: Expr, lowest: bool) -> Unknown:
        return self._kept(at_an_end(self.readings.parameter(number), lowest))

    def _kept(self, ranks: Ranks) -> Unknown:
        bounds = self._face_bounds() if ranks.is_one_die else self._total_bounds()
        return self.readings.of(keep(self.readings.groups, ranks), bounds)

    def item(self, below: Expr, above: Expr) -> Any:
        if 0 in (below, above):
            return self._at_an_end(S.One, lowest=above != 0)
        rank = self.readings.parameter(above + 1)
        if not self.region.le(rank, self.readings.number):  # only added dice reach that rank
            raise Untraceable
        return self._kept(nth_highest(rank))

    def total(self) -> Any:
        size = self.readings.size
        if self.is_whole:
            return self.readings.of(TOTAL, self._total_bounds())
        if self.readings.is_empty:
            return 0
        for gone, other, lowest in (
            (self.below, self.above, False),
            (self.above, self.below, True),
        ):
            if other == 0 and not (kept := size - gone).has(size):
                return self._at_an_end(kept, lowest) if self.region.le(1, kept) else 0
        if not self:
            return 0
        return self._kept(all_but(*map(self.readings.parameter, self._left_out())))

    def chosen(self, faces: Selection) -> Unknown:
        """Return how many dice of the whole roll show some faces."""
        return self.readings.count(Tally(((S.One, faces),)))

    def count(self, value: object, /) -> Any:
        if not self.is_whole:
            return super().count(value)
        face = self.readings.parameter(self.readings.integer(value))
        return self.chosen(ranges([(face, face)]))

    def different(self) -> Any:
        if not self.is_whole:
            return super().different()
        return self.readings.count(Distinct(self.readings.groups))


class LabelledFaces(Faces):
    """The labels of a roll. They can be counted, but no unknown can stand for one."""

    def __init__(self, readings: Readings, coding: Labels) -> None:
        super().__init__(readings)
        self.labels: Sequence[object] = with_ratios(coding.outcomes)

    def dice(self) -> list[Recipe]:
        return [weighted((code, 1) for code in range(len(self.labels)))]

    def count(self, value: object, /) -> Any:
        if not self.is_whole or Reach(value).involves_symbols:
            raise Untraceable
        codes = (S(code) for code, label in enumerate(self.labels) if label == value)
        return self.chosen(ranges((code, code) for code in codes))

    item = total = zeros = _refuse  # type: ignore[assignment]


class SetSizes(Sorted):
    """The sizes of the sets of equal faces, largest first."""

    def __init__(self, readings: Readings) -> None:
        super().__init__(readings, descending=True)

    def whole_length(self) -> Expr:
        return self.readings.count(Distinct(self.readings.groups)).expr

    def _after(self, larger: Expr) -> Unknown:
        """Return the size of the set that has so many before it, or 0 if there is none."""
        if not larger.is_Integer:
            raise Untraceable
        groups = self.readings.groups
        return self.readings.count(
            NthLargestSet(groups, larger + 1) if larger else LargestSet(groups)
        )

    def _ranks(self) -> range | None:
        """Return the places of a slice from the largest set on, if they are numbers."""
        stop = self.whole_length() - self.below
        is_numbered = self.above.is_Integer and stop.is_Integer
        return range(max(self.above, 0), stop) if is_numbered else None

    def item(self, below: Expr, above: Expr) -> Any:
        return self._after(above)

    def total(self) -> Any:
        if self.is_whole:
            return Unknown(self.readings.size, self.region)
        ranks = self._ranks()
        return super().total() if ranks is None else sum(self._after(S(i)) for i in ranks)

    def between(self, low: Expr, high: Expr) -> Any:
        """Return how many sets of the whole roll have a size from ``low`` >= 1 to ``high``."""
        if (low, high) == (1, INFINITY):
            return self.length()
        return self.readings.count(SetsOfSize(self.readings.groups, low, high))

    def count(self, value: object, /) -> Any:
        if not self.is_whole:
            return super().count(value)
        size = self.readings.parameter(self.readings.integer(value))
        return self.between(size, size) if self.region.le(1, size) else 0

    def equals(self, items: Sequence[Any]) -> bool:
        """Compare without asking for the number of sets, which would be one more statistic."""
        sizes = list(items if self.descending else reversed(items))
        if any(not self.region.le(1, self.readings.integer(size)) for size in sizes):
            return False
        if self.is_whole and all(type(size) is int for size in sizes):
            if sizes != sorted(sizes, reverse=True) or self.total() != sum(sizes):
                return False
            return bool(self.readings.of(Sets(self.readings.groups)) == code_of_sets(sizes))
        if (ranks := self._ranks()) is None:
            return super().equals(items)
        padded = zip(ranks, [*sizes, 0], strict=False)
        return len(sizes) <= len(ranks) and all(self._after(S(i)) == size for i, size in padded)
