"""Totals: adding dice multiplies their generating functions, and repeating takes a power."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial, reduce
from math import prod
from operator import mul
from random import Random
from typing import Any

from sympy import Add, Expr, Integer, Mul, S, Symbol

from symdice.base.errors import NoClosedForm, TooLarge
from symdice.base.exact import plus, whole
from symdice.base.limits import require, require_bits, spend
from symdice.formulas.counting.pieces import Copies, total_between, total_chance
from symdice.formulas.counting.running_totals import Summand, die_by_die
from symdice.formulas.engine.region import INFINITY, Region, as_python, is_infinite, moved
from symdice.formulas.engine.sums import Term
from symdice.kernels.rings.counts import Counts, Ways
from symdice.kernels.series.series import Series
from symdice.kernels.totals import mixtures, totals
from symdice.mechanics.dice import total_chances
from symdice.mechanics.dice.faces import Weighted
from symdice.mechanics.dice.scaling import Scale, scale, times
from symdice.mechanics.dice.shifting import without_pole_at_zero
from symdice.recipes.conditions import whole_from
from symdice.recipes.constants import Constant, is_between
from symdice.recipes.node import NO_SYMBOLS, Census, Change, Node, record, written
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition
from symdice.routes.numeric import fraction
from symdice.routes.symbolic import Prefers, explicit, fallback, formula, recursive

_FEW_NODES, _FEW_TOTALS = 8, 40
ROLL_WORK = 1000  # units of work to roll one die


@record
class Total(Recipe):
    """A sum of repeated dice and a constant c: G(x) = x**c Π G_i(x)**n_i, and cumulants add.

    It is kept flat however many terms it has. A table costs one product of polynomials, or a
    short recurrence; a single probability needs no table.
    """

    # (die, count without its number) -> that number. Symbolic counts stay apart, since each
    # of them must be at least 0 by itself.
    terms: Mapping[tuple[Recipe, Expr], int]
    offset: Expr
    prefers = Prefers.FORMULA_FOR_SYMBOLS

    @cached_property
    def parts(self) -> list[total_chances.Repeated]:
        """Each die with its count, in the order written."""
        return [
            (Integer(n) if unit is S.One else n * unit, die)
            for (die, unit), n in self.terms.items()
        ]

    def contents(self) -> Iterator[Node | Expr]:
        yield self.offset
        for die, unit in self.terms:
            yield unit
            yield die

    def key(self) -> Any:
        return frozenset(self.terms.items()), self.offset

    @property
    def precedence(self) -> int:  # type: ignore[override]
        if len(self.terms) > 1 or self.offset != 0:
            return 1
        die = self.parts[0][1]
        return 3 if isinstance(die, Weighted) and die.hit_chance is not None else 2

    def __repr__(self) -> str:
        words: list[str] = []
        for count, die in self.parts:
            sign = "+"
            if isinstance(die, Scale) and die.factor == -1 and words:
                sign, die = "-", die.die
            if count == 1:
                words += [sign, die.operand(2)]
            elif isinstance(die, Weighted) and die.hit_chance is not None:
                words += [sign, f"hits({written(count)}, {written(die.hit_chance)})"]
            else:
                words += [sign, f"{written(count, tight=True)} @ {die.operand()}"]
        for term in Add.make_args(self.offset) if self.offset != 0 else ():
            words += (
                ["-", written(-term)] if term.could_extract_minus_sign() else ["+", written(term)]
            )
        return " ".join(words[1:])

    def rebuilt(self, change: Change) -> Recipe:
        terms = self.terms.items()
        parts = (repeat(n, repeat(change(unit), change(die))) for (die, unit), n in terms)
        return add(*parts, Constant(whole(change(self.offset), "The amount added")))

    def counting_parameters(self) -> Iterable[Expr]:
        return (unit for _, unit in self.terms)

    def conditions(self, region: Region) -> Iterator[Condition]:
        yield from whole_from(self.offset)
        for _, unit in self.terms:
            yield from whole_from(unit, 0)

    @cached_property
    def dice_rolled(self) -> int:
        return sum(n * die.dice_rolled for (die, _), n in self.terms.items())

    def roll(self, rng: Random) -> int:
        count_rolls(sum(self.terms.values()), self.dice_rolled)
        rolls = (die.roll(rng) for (die, _), n in self.terms.items() for _ in range(n))
        return self.offset.p + sum(rolls)

    def bounds(self, region: Region) -> Bounds:
        ends = [[times(count, end) for end in die.bounds(region)] for count, die in self.parts]
        lows, highs = ([self.offset, *side] for side in zip(*ends, strict=True))
        return next(filter(is_infinite, lows), plus(*lows)), next(
            filter(is_infinite, highs), plus(*highs)
        )

    @property
    def bounds_attained(self) -> bool:
        return all(die.bounds_attained for die, _ in self.terms)

    def _moved(self, fair: Callable[[Recipe], Bounds | None]) -> Bounds | None:
        (count, die), *others = self.parts
        faces = fair(die) if count == 1 and not others else None
        return faces and (faces[0] + self.offset, faces[1])

    @property
    def fair_faces(self) -> Bounds | None:
        return self._moved(lambda die: die.fair_faces)

    def fair(self, region: Region) -> Bounds | None:
        return self._moved(lambda die: die.fair(region))

    @cached_property
    def flat(self) -> tuple[list[total_chances.Repeated], Expr]:
        """The summands and the constant, with nested totals opened and equal dice together."""
        counts: dict[Recipe, Expr] = {}
        offset, pending = S.Zero, [(S.One, S.One, self)]
        while pending:
            count, factor, die = pending.pop()
            if isinstance(die, Total):
                offset += count * factor * die.offset
                pending += [(count * n, factor, inner) for n, inner in reversed(die.parts)]
            elif isinstance(die, Scale):
                pending.append((count, factor * die.factor, die.die))
            elif isinstance(die, Constant):
                offset += count * factor * die.value
            elif count != 0 and factor != 0:
                die = scale(factor, die)
                counts[die] = counts.get(die, S.Zero) + count
        return [(count, die) for die, count in counts.items()], offset

    # The numeric route

    def _shifted(self, counts: Counts) -> Counts:
        offset = self.offset.p
        return {v + offset: ways for v, ways in counts.items()} if offset else counts

    def _table(self) -> Counts:
        (die, _), n = next(iter(self.terms.items()))
        if len(self.terms) == 1 and n == 1:
            return self._shifted(die.table())
        if len(self.terms) == 1 and die.fair_faces and die.fair_faces[0] == 1 and not die.symbols:
            return self._shifted(totals.fair_total(n, die.fair_faces[1].p))
        return self._shifted(
            totals.total([(die.table(), n) for (die, _), n in self.terms.items() if n])
        )

    def _series(self) -> Series:
        powers = (die.series() ** n for (die, _), n in self.terms.items())
        return reduce(mul, powers).shifted(self.offset.p)

    def _capped(self, cap: int) -> Counts:
        room = max(cap - int(self.bounds(Region())[0]), 0)
        groups = [
            (die.capped(int(die.bounds(Region())[0]) + room), n)
            for (die, _), n in self.terms.items()
        ]
        return mixtures.capped(self._shifted(totals.total(groups)), cap)

    @property
    def _is_small(self) -> bool:
        """Whether the whole table takes less time than choosing a way to do without it."""
        if self.size > _FEW_NODES or not self.plainly_finite or sum(self.terms.values()) > 3:
            return False
        low, high = self.bounds(Region())
        return high.p - low.p < _FEW_TOTALS

    def _rolled_chance(self, low: Expr, high: Expr) -> Expr | None:
        if self._is_small:
            return None
        least, most, first, last = map(as_python, (*self.bounds(Region()), low, high))
        if last < least or most < first:
            return S.Zero
        if first <= least and most <= last:
            return S.One
        parts, offset = self.flat
        if not self.finite or "table" in self.memo:
            return None
        if len(parts) == 1 and parts[0][0] == 1:
            return parts[0][1].rolled_chance(low - offset, high - offset)
        ways_at: Callable[[int], Ways]
        ways_at_most: Callable[[int], Ways]
        if len(parts) == 1 and (faces := parts[0][1].fair_faces):
            n, sides = int(parts[0][0]), int(faces[1])
            offset += n * (faces[0] - 1)
            ways_at = partial(totals.fair_ways, n, sides)
            ways_at_most, powers = partial(totals.fair_ways_at_most, n, sides), [(sides, n)]
        else:
            groups = [(die.table(), int(count)) for count, die in parts]
            ways_at = partial(totals.ways_at, groups)
            ways_at_most = partial(totals.ways_at_most, groups)
            powers = [(die.ways, int(count)) for count, die in parts]
        require_bits(sum(n * (w - 1).bit_length() if isinstance(w, int) else n for w, n in powers))
        total = prod(ways**n for ways, n in powers)
        if low == high:
            return fraction(ways_at(int(low - offset)), total)
        upper = total if last >= most else ways_at_most(int(high - offset))
        return fraction(
            upper - (0 if first <= least else ways_at_most(int(low - 1 - offset))), total
        )

    # The symbolic route

    @formula("cumulants")
    def _cumulants(self, order: int, region: Region) -> list[Expr]:
        rows = [
            die.cumulants(order, region)
            if count is S.One
            else [count * k for k in die.cumulants(order, region)]
            for count, die in self.parts
            if count is not S.Zero
        ]
        rows.append([self.offset, *[S.Zero] * (order - 1)][:order])
        return [plus(*column) for column in zip(*rows, strict=True)]

    @formula("pgf")
    def _pgf(self, x: Symbol, region: Region) -> Expr:
        with suppress(NoClosedForm, TooLarge):
            return without_pole_at_zero(*self.flat, x, region)
        return x**self.offset * Mul(*(die.pgf(x, region) ** count for count, die in self.parts))

    @property
    def _reads_better_as_a_series(self) -> bool:
        parts = self.flat[0]
        return not (self.symbols or self.finite or (len(parts) == 1 and parts[0][0] == 1))

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        return None if self._reads_better_as_a_series else self._by_parts(low, high, region)

    @fallback("chance")
    def _chance_without_a_series(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        return self._by_parts(low, high, region) if self._reads_better_as_a_series else None

    @explicit("chance")
    def _by_pieces(self, low: Expr, high: Expr, region: Region) -> Expr:
        parts, offset = self.flat
        dice = [Copies(count, die.pmf, *die.bounds(region)) for count, die in parts]
        ends = moved(low, -offset), moved(high, -offset)
        return total_between(partial(total_chance, dice), *ends, region)

    @recursive("expect")
    def _die_by_die(self, function: Term, region: Region, most: Expr = INFINITY) -> Expr:
        parts, offset = self.flat

        def summand(count: Expr, die: Recipe) -> Summand:
            if die.plainly_finite or most is INFINITY:
                return Summand(count, die.bounds(region)[0], lambda f, _, r: die.expect(f, r))
            if is_infinite(low := die.bounds(region)[0]):
                raise NoClosedForm
            return Summand(count, low, lambda f, top, r: die.weighted_sum(f, low, top, r))

        return die_by_die([summand(*part) for part in parts], offset, most, function, region)

    @recursive("chance")
    def _chance_die_by_die(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        if total_chances.are_plain(self.flat[0], region):
            return None  # the sum over pieces is shorter
        if high is INFINITY and not self.plainly_finite:
            return 1 - self._die_by_die(is_between(-INFINITY, low - 1), region, low - 1)
        return self._die_by_die(is_between(low, high), region, high)

    def _by_parts(self, low: Expr, high: Expr, region: Region) -> Expr:
        parts, offset = self.flat
        return total_chances.of_parts(parts, moved(low, -offset), moved(high, -offset), region)


def count_rolls(rolls: int, dice: int) -> None:
    """Count some rolls that are about to be made, if there is time for all the dice in them."""
    require("work", ROLL_WORK * dice, "Rolling the dice one by one")
    spend("work", ROLL_WORK * rolls, "Rolling the dice one by one")


def _total(terms: dict[tuple[Recipe, Expr], int], offset: Expr) -> Recipe:
    if not terms:
        return Constant(offset)
    if len(terms) == 1 and offset is S.Zero:
        (((die, unit), n),) = terms.items()
        if n == 1 and unit is S.One:
            return die
    return Total(terms, offset)


def add(*dice: Recipe) -> Recipe:
    """Return the total of independent rolls."""
    terms: dict[tuple[Recipe, Expr], int] = {}
    offset = S.Zero
    for die in dice:
        more: Iterable[tuple[tuple[Recipe, Expr], int]] = ()
        if isinstance(die, Constant):
            offset += die.value
        elif not isinstance(die, Total):
            more = [((die, S.One), 1)]
        elif terms:
            more, offset = die.terms.items(), offset + die.offset
        else:
            terms, offset = dict(die.terms), offset + die.offset
        for key, n in more:
            terms[key] = terms.get(key, 0) + n
    total = _total(terms, offset)
    if len(terms) > 50 and not any(die.symbols for die in dice):
        # Spare a long chain of additions from going through all its terms at each step.
        depth = max(die.depth + (not isinstance(die, Total)) for die in dice)
        size = sum(die.size for die in dice)
        object.__setattr__(total, "census", Census(NO_SYMBOLS, NO_SYMBOLS, depth, size))
    return total


def repeat(count: object, die: Recipe) -> Recipe:
    """Return the total of ``count`` rolls."""
    number = whole(count, "The number of dice", least=0)
    if not number.is_Integer:
        return Total({(die, number): 1}, S.Zero)
    if number.p == 0:
        # A die with symbols stays, so that they can still be substituted.
        return Total({(die, S.One): 0}, S.Zero) if die.symbols else Constant(S.Zero)
    if isinstance(die, Constant):
        return Constant(number * die.value)
    if isinstance(die, Total):
        return Total({key: number.p * n for key, n in die.terms.items()}, number * die.offset)
    return _total({(die, S.One): number.p}, S.Zero)
