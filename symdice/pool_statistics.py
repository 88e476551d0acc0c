"""What can be read off one pool: the methods of ``Pool`` that give a die."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from sympy import Expr, S

from symdice.base.errors import DiceError
from symdice.base.exact import brief, exact
from symdice.base.ratios import with_ratios
from symdice.choosing import chosen, some, verdict
from symdice.dice import Die, die_of, require_function
from symdice.mechanics.folds.sets import Sets
from symdice.mechanics.outcomes import fractions
from symdice.mechanics.outcomes.codings import WHOLE, Coding, Outcome, Over, as_outcome, numbered
from symdice.mechanics.outcomes.functions import (
    faces_to_try,
    on_codes,
    rule_with_results,
)
from symdice.mechanics.outcomes.tuples import Tuples
from symdice.mechanics.outcomes.waiting import pool_followed_by
from symdice.mechanics.pools.exploding_pools import on_pool
from symdice.mechanics.pools.groups import Group, PoolRule
from symdice.mechanics.pools.keeping import keep
from symdice.mechanics.pools.patterns import Distinct, LargestSet, LongestStraight
from symdice.mechanics.pools.products import PoolProduct
from symdice.mechanics.pools.random_pools import Sizes, sized
from symdice.mechanics.pools.ranks import Ranks, all_but, at_an_end, nth_highest
from symdice.mechanics.pools.spreads import Spread
from symdice.mechanics.ties.mentions import Source, Tally, Tie, ties_of
from symdice.recipes.constants import constant
from symdice.recipes.functions.calling import rule_for
from symdice.recipes.functions.stand_ins import WholeTuple, as_tuple
from symdice.recipes.functions.tracing import Rule
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Roll
from symdice.recipes.selections import Selection
from symdice.summary import ShowsPool


def _of_tuple(read: Callable[..., Recipe], f: Callable[[Any], Any], *faces: Any) -> Recipe:
    return read(f, as_tuple(faces))


def _on_outcomes(f: Callable[[Any], Any], coding: Coding, codes: Iterable[int]) -> Any:
    if isinstance(codes, WholeTuple):
        return f(codes.decoded(coding))
    return f(tuple(with_ratios(coding.outcome(code)) for code in codes))


def _faces_in(key: Any, coding: Coding) -> list[Outcome]:
    """Read the key of a score: one face, or several if it cannot be one."""
    is_number = isinstance(coding, Over)
    is_several = isinstance(key, tuple | range | frozenset) and not (
        isinstance(key, tuple) and coding.has_tuples
    )
    if is_several and (is_number or coding.code(key) is None):
        return [face for each in some(key) for face in _faces_in(each, coding)]
    return [as_outcome(exact(key, "A face") if is_number else key)]


def _points(scores: Iterable[tuple[Any, Any]], face: Any) -> Any:
    """Look a face up by comparing it, since it or a key may be a symbol."""
    return next((points for key, points in scores if face == key), 0)


def _numerator(f: Callable[[Any], Any], unit: Expr, face: Any) -> Recipe:
    return constant(exact(f(face), "A score among fractions") * unit)


def _part(f: Callable[[Any], Any], place: int, width: int, face: Any) -> Any:
    if isinstance(score := f(face), tuple) and len(score) == width:
        return score[place]
    if score != 0:
        raise DiceError("Scores add part by part, so all must be tuples of one length.")
    return 0


class PoolStatistics(ShowsPool):
    """Each statistic goes through ``_tally`` if it adds over the dice, and else ``_ruled``."""

    __slots__ = ()
    _groups: tuple[Group, ...]
    _sizes: Sizes  # the rolls that decide random counts
    _tie: Tie | None  # the name of its one roll, if it is rolled once
    _coding: Coding  # what the integers on its dice stand for

    def once(self) -> PoolStatistics:
        raise NotImplementedError

    def _mention(self, reading: Any, alone: Recipe) -> Recipe:
        raise NotImplementedError

    @property
    def _source(self) -> Source:
        assert self._tie is not None
        return Source(self._tie, self._groups, self._sizes)

    def _dice(self) -> list[Recipe]:
        """Return dice with every face that the pool can show."""
        return [g.shown for g in self._groups]

    def _numbers(self) -> Over:
        """Return the coding of a pool of numbers, and refuse any other."""
        if not isinstance(self._coding, Over):
            raise DiceError(
                f"The faces of {brief(self)} are not numbers. Give them numbers with score(), "
                "or map the die before it goes into the pool."
            )
        return self._coding

    def _statistic(self, roll: Roll) -> Die:
        return die_of(roll, ((self, roll),) if self._has_fresh_dice else ())

    @property
    def _has_fresh_dice(self) -> bool:
        return self._tie is None and not all(ties_of(g.die) for g in self._groups)

    def _tally(self, score: Selection | Rule | None) -> Recipe:
        tally = Tally(((S.One, score),))
        return self._mention(tally, tally.over(self._groups, self._sizes))

    def _ruled(self, rule: PoolRule) -> Recipe:
        return self._mention(rule, sized(self._sizes, on_pool(rule)))

    def _read(self, rule: PoolRule, coding: Coding = WHOLE) -> Die:
        return self._statistic(coding.decoded(self._ruled(rule)))

    def _keep(self, kept: Ranks) -> Die:
        return self._read(keep(self._groups, kept), self._numbers())

    def sum(self) -> Die:
        """Return the total. Tuples of numbers add part by part.

        >>> from symdice import d, pool
        >>> pool([d(4), d(6)]).sum().mean()
        6
        """
        if self._coding.has_tuples:
            return self.score(lambda face: face)
        return self._statistic(self._numbers().decoded(self._tally(None)))

    def count(self, faces: Any = None, *, at_least: Any = None, at_most: Any = None) -> Die:
        """Return how many dice show the chosen faces.

        >>> from symdice import d, pool
        >>> pool(5, d(10)).count(at_least=8).mean()
        3/2
        """
        return self._statistic(
            self._tally(chosen(self._dice(), faces, at_least, at_most, self._coding))
        )

    def score(self, f: Callable[[Any], Any] | Mapping[Any, Any]) -> Die:
        """Return the total of ``f(face)`` over the dice. In a dict, a missing face scores 0.

        A key may name several faces, as ``(8, 9)`` or ``range(8, 10)`` does.

        >>> from symdice import d, pool
        >>> pool(4, d(10)).explode().score({1: -1, 8: 1, 9: 1, 10: 2}).mean()
        4/3
        """
        if isinstance(f, Mapping):
            faces = ((face, to) for key, to in f.items() for face in _faces_in(key, self._coding))
            f = partial(_points, tuple(faces)[::-1])  # as in any dict, the last key holds
        return self._statistic(self._scored(on_codes(require_function(f), self._coding)))

    def _scored(self, f: Callable[[Any], Any]) -> Roll:
        """Return the total of a function of the codes. Among tuples, 0 is all zeros."""
        dice = [faces_to_try(die, self._coding) for die in self._dice()]
        rule, scores = rule_with_results(f, dice)
        if scores is None:
            return self._tally(rule)
        if (width := next((len(v) for v in scores if isinstance(v, tuple)), None)) is None:
            unit = numbered(scores)[1].denominator
            return Over(unit).decoded(self._tally(rule_for(partial(_numerator, f, unit), dice)))
        tied = self.once() if self._tie is None else self
        parts = (tied._scored(partial(_part, f, i, width)) for i in range(width))
        return Tuples(tuple(parts), frozenset([tied._source.tie] if self._tie is None else []))

    def keep_highest(self, k: Any = 1) -> Die:
        """Return the total of the k highest dice; of all, if there are fewer.

        >>> from symdice import d, pool
        >>> pool(2, d(20)).keep_highest().mean()
        553/40
        """
        return self._keep(at_an_end(k, lowest=False))

    def keep_lowest(self, k: Any = 1) -> Die:
        """Return the total of the k lowest dice; of all, if there are fewer.

        >>> from symdice import d, pool
        >>> pool(2, d(20)).keep_lowest().mean()
        287/40
        """
        return self._keep(at_an_end(k, lowest=True))

    def drop_lowest(self, k: Any = 1) -> Die:
        """Return the total without the k lowest dice.

        >>> from sympy.abc import n, s
        >>> from symdice import d, pool
        >>> pool(n, d(s)).drop_lowest().mean()
        n*(s + 1)/2 - harmonic(s, -n)/s**n
        """
        return self._keep(all_but(k, 0))

    def drop_highest(self, k: Any = 1) -> Die:
        """Return the total without the k highest dice.

        >>> from symdice import d, pool
        >>> pool(4, d(6)).drop_highest().mean()
        11347/1296
        """
        return self._keep(all_but(0, k))

    def drop(self, lowest: Any = 0, highest: Any = 0) -> Die:
        """Return the total without some dice at each end; 0 if none is left.

        >>> from symdice import d, pool
        >>> pool(3, d(6)).drop(lowest=1, highest=1).pmf(6)
        2/27
        """
        return self._keep(all_but(lowest, highest))

    def nth_highest(self, j: Any) -> Die:
        """Return one die of the sorted pool; 1 is the highest.

        >>> from symdice import d, pool
        >>> pool(4, d(6)).nth_highest(2).mean()
        1771/432
        """
        return self._keep(nth_highest(j))

    def largest_set(self) -> Die:
        """Return the most dice that show one face.

        >>> from symdice import d, pool
        >>> pool(3, d(6)).largest_set().pmf()
        {1: 5/9, 2: 5/12, 3: 1/36}
        """
        return self._read(LargestSet(self._groups))

    def longest_straight(self) -> Die:
        """Return the length of the longest run of consecutive faces.

        >>> from symdice import d, pool
        >>> pool(5, d(6)).longest_straight().pmf(5)
        5/162
        """
        if self._numbers() != WHOLE:
            raise DiceError(f"A straight is of whole numbers, and {brief(self)} has fractions.")
        return self._read(LongestStraight(self._groups))

    def distinct(self) -> Die:
        """Return the number of different faces.

        >>> from symdice import d, pool
        >>> pool(6, d(6)).distinct().pmf(6)
        5/324
        """
        return self._read(Distinct(self._groups))

    def sets(self) -> Die:
        """Return the sizes of the groups of equal faces, largest first: a full house is (3, 2).

        >>> from symdice import d, pool
        >>> pool(3, d(6)).sets().pmf()
        {(1, 1, 1): 5/9, (2, 1): 5/12, (3,): 1/36}
        """
        return self._read(Sets(self._groups), Sets.shown_as)

    def spread(self) -> Die:
        """Return the highest die less the lowest.

        >>> from sympy.abc import s
        >>> from symdice import d, pool
        >>> pool(3, d(s)).spread().mean()
        (s - 1)*(s + 1)/(2*s)
        """
        return self._read(Spread(self._groups), self._numbers())

    def product(self) -> Die:
        """Return the product of the faces.

        >>> from symdice import d, pool
        >>> pool(2, d(6)).product().pmf(12)
        1/9
        """
        rule, unit = PoolProduct(self._groups), self._numbers().divisor
        if unit != 1 and (self._sizes or any(g.adds is not None for g in self._groups)):
            raise DiceError("A product of fractions needs a fixed number of dice.")
        product = self._ruled(rule)
        return self._statistic(product if unit == 1 else fractions.over(product, unit**rule.number))

    def map(self, f: Callable[[Any], Any], given: Callable[[Any], Any] | None = None) -> Die:
        """Apply any rule to the ascending tuple of faces, among the rolls that ``given`` accepts.

        >>> from symdice import d, pool
        >>> pool(2, d(6)).map(lambda faces: faces[1] - faces[0]).mean()
        35/18
        """
        if given is not None and self._sizes:
            raise DiceError("`given` needs a pool with a fixed number of dice, not a rolled one.")
        if given is not None and self._tie is not None:
            raise DiceError("On a pool that is rolled once, write R.map(f).given(R.map(test)).")
        function, test = require_function(f), None if given is None else require_function(given)
        if self._coding != WHOLE:
            function = partial(_on_outcomes, function, self._coding)
            test = test and partial(_on_outcomes, test, self._coding)
        condition = None if test is None else partial(_of_tuple, verdict, test)
        tied = None if self._tie is None else self._mention
        found = pool_followed_by(self._groups, self._sizes, function, condition, tied)
        return self._statistic(found)
