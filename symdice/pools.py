"""``Pool``: dice that are not yet reduced to one number."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import groupby, starmap
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from sympy import Integer, S, Symbol, oo

from symdice.base.errors import DiceError, NoClosedForm
from symdice.base.exact import brief, by_name, exact, is_value, substitution
from symdice.choosing import chosen, some
from symdice.dice import Die, die_of, roll_of, whole_numbers
from symdice.mechanics.dice.arithmetic import clamp_arguments, clamp_limits
from symdice.mechanics.dice.compounds import compounded
from symdice.mechanics.dice.exploding import Score, top_face
from symdice.mechanics.dice.totals import add
from symdice.mechanics.folds.contests import Versus
from symdice.mechanics.folds.operands import AllFaces, Whole, read_off
from symdice.mechanics.folds.unions import OnUnion
from symdice.mechanics.outcomes.codings import WHOLE, Coding, Over
from symdice.mechanics.outcomes.functions import (
    common_coding,
)
from symdice.mechanics.outcomes.pools import in_one_coding, with_labels, written_group
from symdice.mechanics.outcomes.tuples import encoded
from symdice.mechanics.pools.groups import MOST_SUMMED_OVER, Group, PoolRule, group, written_pool
from symdice.mechanics.pools.keeping import keep
from symdice.mechanics.pools.listing import is_listable
from symdice.mechanics.pools.random_pools import Sizes
from symdice.mechanics.pools.ranks import AtAnEnd, Ranks, nth_highest
from symdice.mechanics.ties.clamped import AfterClamp
from symdice.mechanics.ties.hands import Deal, OfHands
from symdice.mechanics.ties.mentions import Mention, Tie, new_tie, ties_of
from symdice.mechanics.ties.slips import joined
from symdice.pool_statistics import PoolStatistics
from symdice.recipes.constants import Constant
from symdice.recipes.functions.tracing import Rule
from symdice.recipes.node import Rolled, written
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Roll
from symdice.recipes.selections import Selection

_OF_DICE = {name for name in dir(Die) if not name.startswith("_")}

Held: TypeAlias = tuple[Deal, tuple[int, ...]]


class Pool(PoolStatistics):
    """Some dice, rolled together. Make one with ``pool``; each method reads a number off it.

    >>> from symdice import d
    >>> pool(4, d(6)).keep_highest(3).mean()
    15869/1296
    """

    __slots__ = ("_coding", "_groups", "_hand", "_sizes", "_tie")
    _hand: Held | None  # which hands it is, if several are dealt from its deck

    def __init__(
        self,
        groups: Iterable[Group] = (),
        sizes: Sizes = (),
        tie: Tie | None = None,
        coding: Coding = WHOLE,
        hand: Held | None = None,
    ) -> None:
        groups = some(groups)
        if not all(isinstance(g, Group) for g in groups):
            raise DiceError("Make a pool with pool(4, d(6)) or pool([d(6), d(8)]).")
        values = coding, tuple(with_labels(g, coding) for g in groups), hand, sizes, tie
        for name, value in zip(Pool.__slots__, values, strict=True):
            object.__setattr__(self, name, value)
        by_name(self.free_symbols)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            hint = f" Read a die off it first, as in .sum().{name}." if name in _OF_DICE else ""
            raise AttributeError(f"A pool has no {name}.{hint}")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("Pools are immutable.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Pool, (self._groups, self._sizes, self._tie, self._coding, self._hand)

    def __repr__(self) -> str:
        if self._hand is not None:
            whole, places = self._hand
            sizes = ", ".join(written(hand.count) for hand in whole.groups)
            text = written_group(whole.groups[0], sizes, self._coding)
            return " + ".join(f"{text}[{place}]" for place in places)
        counts = {name: repr(count) for name, count in self._sizes}
        words = (
            written_group(g, counts.get(g.count) or written(g.count), self._coding)
            for g in self._groups
        )
        is_plain = self._coding == WHOLE and not counts
        text = written_pool(self._groups, tight=False) if is_plain else " + ".join(words)
        if self._tie is None:
            return text
        return f"({text}).once()" if len(self._groups) > 1 else f"{text}.once()"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pool) and (self._tie, self._key()) == (other._tie, other._key())

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, ...]:
        sizes = dict(self._sizes)
        groups = ((sizes.get(g.count, g.count), *g.fields()[1:]) for g in self._groups)
        return *groups, self._coding, self._hand

    def __add__(self, other: Pool) -> Pool:
        if not isinstance(other, Pool):
            raise TypeError(
                "Only a pool adds to a pool. Write pool_a + pool(1, X) for one more die, "
                "or pool_a.sum() + X for a total."
            )
        if self._hand and other._hand and self._hand[0] == other._hand[0]:
            places = tuple(sorted(self._hand[1] + other._hand[1]))
            if len(set(places)) == len(places):
                return hands_of(self._hand[0], places, self._coding)
        if self._is_tied or other._is_tied:
            if self._coding == other._coding:
                return _Gathered((*self._members(), *other._members()))
            return self._lying() + other._lying()
        more = Whole(other._groups, other._sizes).afresh(len(self._sizes))
        parts = (self._groups, self._coding), (more.groups, other._coding)
        (ours, theirs), coding = in_one_coding(parts)
        return Pool(ours + theirs, self._sizes + more.sizes, coding=coding)

    def __radd__(self, other: Any) -> Pool:
        return self if type(other) is int and other == 0 else self + other  # for sum()

    @property
    def free_symbols(self) -> set[Symbol]:
        """The symbols in the pool.

        >>> from sympy.abc import n
        >>> from symdice import d
        >>> pool(n, d(6)).free_symbols
        {n}
        """
        groups = self._groups if self._hand is None else self._hand[0].groups
        parts = (*groups, *(count for _, count in self._sizes), self._coding)
        symbols = {s for part in parts for s in part.symbols - ties_of(part)}
        return symbols - {name for name, _ in self._sizes}

    def subs(self, *args: Any, **named: Any) -> Pool:
        """Rebuild the pool with values for some symbols.

        >>> from sympy.abc import n
        >>> from symdice import d
        >>> pool(n, d(6)).subs(n=2).sum().mean()
        7
        """
        values = substitution(self.free_symbols, args, named)
        sizes = tuple((name, count.subs(values)) for name, count in self._sizes)
        hand = None if self._hand is None else (self._hand[0].subs(values), self._hand[1])
        groups = (g.subs(values) for g in self._groups)
        return Pool(groups, sizes, self._tie, self._coding.subs(values), hand)

    def once(self) -> Pool:
        """Return a pool that is rolled once for the whole question, however often it is mentioned.

        >>> from symdice import P, d
        >>> R = pool(4, d(6)).once()
        >>> P((R.count(1) > 0) & (R.count(2) > 0))
        151/648
        """
        if self._hand is not None:
            return self
        lying = self._lying()
        return Pool(lying._groups, lying._sizes, new_tie(), self._coding)

    def _mention(self, reading: Any, alone: Recipe) -> Recipe:
        """Return what is read off the pool: tied to its one roll, or else ``alone``."""
        if self._hand is not None:
            whole, places = self._hand
            return Mention(whole, OfHands(whole.hands, (places,), reading), alone)
        return alone if self._tie is None else Mention(self._source, reading, alone)

    def _operand(self) -> Recipe:
        whole = Whole(self._groups, self._sizes)
        is_single = self._tie is not None and self._hand is None
        return self._mention(OfHands(1, ((0,),), AllFaces()) if is_single else AllFaces(), whole)

    @property
    def _is_tied(self) -> bool:
        return self._tie is not None

    def _members(self) -> tuple[_Member, ...]:
        return ((self, Score()),)

    def _lying(self, needed: Ranks | None = None) -> Pool:
        """Return a pool that is rolled once as its sorted dice, each a die that is tied to it.

        Where only some dice at one end are ``needed``, it leaves out the others.
        """
        if self._tie is None:
            return self
        number = sum(g.count for g in self._groups)
        if not S(number).is_Integer or any(g.adds is not None for g in self._groups):
            raise NoClosedForm(
                "That needs a fixed number of dice in the pool that is rolled once. "
                "Give its count a number, or call once() last."
            )
        ranks = range(1, number + 1)
        if isinstance(needed, AtAnEnd) and needed.number.is_Integer:
            ranks = ranks[:: -1 if needed.lowest else 1][: int(needed.number)]
        dice = (self._ruled(keep(self._groups, nth_highest(rank))) for rank in ranks)
        return Pool((Group(S.One, die) for die in dice), coding=self._coding)

    def explode(
        self, faces: Any = None, times: Any = oo, *, at_least: Any = None, at_most: Any = None
    ) -> Pool:
        """Let each top face, or each chosen one, add one more die to the pool.

        >>> from symdice import d
        >>> pool(2, d(6)).explode().keep_highest().mean()
        161/36
        """
        if self._is_tied or any(ties_of(g.die) for g in self._groups):
            raise DiceError("These dice are rolled once, so they cannot explode. Call once() last.")
        if any(g.adds is not None for g in self._groups):
            raise DiceError("The pool explodes already. Name all the faces in one explode().")
        default = faces is None and at_least is None and at_most is None
        if default and not isinstance(self._coding, Over):
            raise DiceError("These dice have no top face. Name the faces that explode.")
        exploding = (
            g.exploding(
                top_face(g.die)
                if default
                else chosen([g.die], faces, at_least, at_most, self._coding),
                times,
            )
            for g in self._groups
        )
        return Pool(exploding, self._sizes, coding=self._coding)

    def clamp(self, at_least: Any = None, at_most: Any = None) -> Pool:
        """Count each die beyond a limit as that limit, added dice too.

        >>> from symdice import d
        >>> pool(2, d(6)).clamp(at_least=3).sum().mean()
        8
        """
        limits = (at_least, at_most)
        if (unit := self._numbers().divisor) != 1:
            limits = tuple(end if end in (None, oo, -oo) else exact(end) * unit for end in limits)
        return self._clamped(Score(*clamp_limits(*limits)))

    def _clamped(self, limits: Score) -> Pool:
        if self._is_tied:
            return _Gathered(((self, limits),))

        def clamped(g: Group) -> Group:
            if g.adds is None and g.is_independent:
                return replace(g, die=limits.applied(g.die))
            if not g.score.plain:
                raise DiceError("The pool is clamped already. Give both limits in one clamp().")
            return replace(g, score=limits)

        return Pool(map(clamped, self._groups), self._sizes, coding=self._coding)

    def versus(self, other: Pool) -> Die:
        """Sort both pools and pair them from the highest, for this pool's (wins, ties, losses).

        >>> from symdice import d
        >>> pool(2, d(6)).versus(pool(1, d(6))).pmf()
        {(0, 0, 1): 55/216, (0, 1, 0): 1/6, (1, 0, 0): 125/216}
        """
        operands, _ = operands_of([self, other])
        self._numbers(), other._numbers()
        return die_of(Versus.shown_as.decoded(read_off(Versus(((), ())), operands)))


_Member: TypeAlias = tuple[Pool, Score]


class _Gathered(Pool):
    """Pools put together, or clamped, of which some are rolled once.

    Totals and counts add over the members. Any other statistic reads their sorted dice.
    """

    __slots__ = ("_pools",)
    _pools: tuple[_Member, ...]
    _tie = _hand = None
    _is_tied = True

    def __init__(self, members: tuple[_Member, ...]) -> None:
        object.__setattr__(self, "_pools", members)
        object.__setattr__(self, "_coding", members[0][0]._coding)
        by_name(self.free_symbols)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Gathered, (self._pools,)

    def __repr__(self) -> str:
        def text(member: Pool, limits: Score) -> str:
            if limits.plain:
                return repr(member)
            unit = self._coding.denominator
            return f"{member!r}.clamp({clamp_arguments(limits.low / unit, limits.high / unit)})"

        return " + ".join(starmap(text, self._pools))

    def _key(self) -> tuple[Any, ...]:
        return self._pools

    @property
    def free_symbols(self) -> set[Symbol]:
        return {s for member, limits in self._pools for s in member.free_symbols | limits.symbols}

    def subs(self, *args: Any, **named: Any) -> Pool:
        """Rebuild the pool with values for some symbols."""
        values = substitution(self.free_symbols, args, named)

        def changed(member: Pool) -> Pool:
            own = {s: value for s, value in values.items() if s in member.free_symbols}
            return member.subs(own) if own else member

        return _Gathered(tuple((changed(p), limits.subs(values)) for p, limits in self._pools))

    def _members(self) -> tuple[_Member, ...]:
        return self._pools

    def _lying(self, needed: Ranks | None = None) -> Pool:
        lying = ((member._lying(needed), limits) for member, limits in self._pools)
        return reduce(Pool.__add__, (p if to.plain else p._clamped(to) for p, to in lying))

    @property
    def _groups(self) -> tuple[Group, ...]:  # type: ignore[override]
        return self._lying()._groups

    @property
    def _sizes(self) -> Sizes:  # type: ignore[override]
        return self._lying()._sizes

    @property
    def _has_fresh_dice(self) -> bool:
        return any(member._has_fresh_dice for member, _ in self._pools)

    def _dice(self) -> list[Recipe]:
        return [limits.applied(die) for member, limits in self._pools for die in member._dice()]

    def _clamped(self, limits: Score) -> Pool:
        if not all(earlier.plain for _, earlier in self._pools):
            return self._lying()._clamped(limits)
        return reduce(Pool.__add__, (member._clamped(limits) for member, _ in self._pools))

    def _tally(self, score: Selection | Rule | None) -> Recipe:
        def after(limits: Score) -> Rule:
            if isinstance(score, Selection):
                return AfterClamp(replace(limits, counted=score))
            return AfterClamp(replace(limits, points=score))

        return add(*(p._tally(score if to.plain else after(to)) for p, to in self._pools))

    def _ruled(self, rule: PoolRule) -> Recipe:
        """A few dice are read as they lie, which has formulas too, and more face by face."""
        groups = [g for member, _ in self._pools for g in member._groups]
        is_plain = all(limits.plain for _, limits in self._pools) and is_listable(groups)
        if not is_plain or self.free_symbols or rule.number <= MOST_SUMMED_OVER:
            return super()._ruled(rule)
        union = OnUnion(((),) * len(self._pools), rule.on(groups))
        return read_off(union, [member._operand() for member, _ in self._pools])

    def _keep(self, kept: Ranks) -> Die:
        return self._statistic(roll_of(self._lying(kept)._keep(kept)))

    def _sheet(self) -> Any:
        alone = (Pool(p._groups, p._sizes, coding=p._coding) for p, _ in self._pools)
        return replace(reduce(Pool.__add__, alone)._sheet(), title=repr(self), formulas=[])


def hands_of(whole: Deal, places: tuple[int, ...], coding: Coding) -> Pool:
    """Return some different hands of one deal as a pool. On their own, they are one larger hand."""
    count = sum((whole.groups[place].count for place in places), S.Zero)
    return Pool([replace(whole.groups[0], count=count)], (), whole.tie, coding, (whole, places))


def operands_of(pools: Sequence[Pool]) -> tuple[list[Recipe], Coding]:
    """Return pools as the operands of one rule, and the coding that their faces then share."""
    for given in pools:
        if not isinstance(given, Pool):
            raise DiceError(f"A pool is needed, as in pool(3, d(6)), not {brief(given)}.")
    groups, coding = in_one_coding([(p._groups, p._coding) for p in pools])
    if any(p._is_tied and p._coding != coding for p in pools):
        return operands_of([p._lying() for p in pools])
    moved = (
        p if p._coding == coding else Pool(own, p._sizes, coding=coding)
        for p, own in zip(pools, groups, strict=True)
    )
    return [p._operand() for p in moved], coding


def pool(n: Any, die: Any = None) -> Pool:
    """Return n equal dice, or the dice of a list. The number may be a die itself.

    >>> from symdice import d
    >>> pool(4, d(6)).drop_lowest().mean(), pool([d(6), d(8)]).keep_highest().mean()
    (15869/1296, 251/48)
    """
    if die is None:
        if not isinstance(n, Iterable) or isinstance(n, str | bytes):
            raise DiceError(f"Write pool(4, d(6)) or pool([d(6), d(8)]), not pool({brief(n)}).")
        dice, coding = common_coding(list(map(_member, members := some(n))))
        joined(getattr(member, "_statistics", ()) for member in members)
        runs = groupby(dice)
        return Pool((Group(Integer(len(list(run))), one) for one, run in runs), coding=coding)
    if not isinstance(die, Die):
        raise DiceError(f"A pool is of dice, as in pool(4, d(6)), not of {brief(die)}.")
    code, coding = encoded(roll_of(die))
    count = whole_numbers(roll_of(n)) if isinstance(n, Die) else None
    if count is None or isinstance(count, Constant):
        return Pool([group(n if count is None else count.value, code)], coding=coding)
    compounded(count, code)  # refuses a count that can be negative
    name = Rolled("n")
    return Pool([Group(name, code)], ((name, count),), coding=coding)


def _member(value: object) -> Roll:
    if not (isinstance(value, Die) or is_value(value)):
        raise DiceError(f"A pool holds dice and numbers, not {brief(value)}.")
    return roll_of(value)
