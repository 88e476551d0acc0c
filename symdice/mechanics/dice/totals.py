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
from symdice.formulas.dice.multinomials import multinomial_chance, negative_binomial
from symdice.formulas.dice.totals import fair_chance, is_middle
from symdice.formulas.engine.ranges import by_cdf, by_pmf
from symdice.formulas.engine.region import INFINITY, Region, as_python, is_infinite, moved
from symdice.formulas.engine.sums import Term, explicit_sum, sum_over
from symdice.kernels.rings.counts import Counts, Ways
from symdice.kernels.series.series import Series
from symdice.kernels.totals import mixtures, totals
from symdice.mechanics.dice.faces import Uniform, Weighted, bernoulli_die
from symdice.mechanics.dice.scaling import Scale, scale, times
from symdice.mechanics.dice.shifting import without_pole_at_zero
from symdice.recipes.conditions import whole_from
from symdice.recipes.constants import Constant, is_between
from symdice.recipes.node import NO_SYMBOLS, Census, Change, Node, record, written
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition
from symdice.routes.numeric import fraction
from symdice.routes.symbolic import Prefers, explicit, fallback, formula, recursive

Repeated = tuple[Expr, Recipe]
_MOST_TERMS_FROM_1 = 6
_MOST_CONVOLVED = 6
_MOST_FACES_BY_CASES = 4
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
    def parts(self) -> list[Repeated]:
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
    def flat(self) -> tuple[list[Repeated], Expr]:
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
        if all(_fair(die, region) or _is_a_coin(die) for _, die in self.flat[0]):
            return None  # the sum over pieces is shorter
        if high is INFINITY and not self.plainly_finite:
            return 1 - self._die_by_die(is_between(-INFINITY, low - 1), region, low - 1)
        return self._die_by_die(is_between(low, high), region, high)

    def _by_parts(self, low: Expr, high: Expr, region: Region) -> Expr:
        parts, offset = self.flat
        return _total_chance(parts, moved(low, -offset), moved(high, -offset), region)


def _fair(die: Recipe, region: Region) -> tuple[Expr, Expr] | None:
    if isinstance(die, Scale) and die.factor == -1 and (faces := die.die.fair(region)):
        return 1 - faces[0] - faces[1], faces[1]
    return die.fair(region)


def _is_a_coin(die: Recipe) -> bool:
    return die.small_table is not None and len(die.small_table) <= 2


def _joined(parts: list[Repeated]) -> Recipe:
    return add(*(repeat(count, die) for count, die in parts))


def _total_chance(parts: list[Repeated], low: Expr, high: Expr, region: Region) -> Expr:
    if not parts:
        return Constant(S.Zero).chance(low, high, region)
    if len(parts) == 1 and parts[0][0] == 1:
        return parts[0][1].chance(low, high, region)
    fair = [(count, die) for count, die in parts if _fair(die, region)]
    if len(fair) == len(parts):
        return _fair_total_chance(parts, low, high, region)
    if len(parts) == 1:
        return _repeated_chance(*parts[0], low, high, region)
    if len(parts) - len(fair) > _MOST_CONVOLVED:
        raise NoClosedForm
    if (by_blocks := _by_blocks(parts, low, high, region)) is not None:
        return by_blocks
    first = fair or parts[:1]
    return _convolved(
        _joined(first), _joined([p for p in parts if p not in first]), low, high, region
    )


def _by_blocks(parts: list[Repeated], low: Expr, high: Expr, region: Region) -> Expr | None:
    """Find a chance for A + c B, where B is endless and A spans only a few multiples of c.

    Dividing the total by c then leaves only a few values for B.
    """
    scaled = [(n, die) for n, die in parts if isinstance(die, Scale) and die.factor.free_symbols]
    if len(scaled) != 1 or not region.surely(1, size := scaled[0][1].factor):
        return None
    many = repeat(scaled[0][0], scaled[0][1].die)
    rest = _joined([part for part in parts if part != scaled[0]])
    least, most = rest.bounds(region)
    if many.bounds(region)[1] is not INFINITY or is_infinite(least) or is_infinite(most):
        return None
    spans = (k for k in range(1, _MOST_CONVOLVED) if region.surely(most - least + 1, k * size))
    if (blocks := next(spans, None)) is None:
        return None

    def up_to(t: Expr, is_summed: bool, inner: Region) -> Expr:
        quotient, remainder = inner.divmod(t - least, size)
        total = many.chance(-INFINITY, quotient - blocks, inner) if is_summed else S.Zero
        for i in range(blocks):
            if (chance := many.pmf(quotient - i, inner)) != 0:
                left = least + remainder + i * size
                total += chance * rest.chance(-INFINITY if is_summed else left, left, inner)
        return total

    return total_between(up_to, low, high, region)


def _fair_total_chance(parts: list[Repeated], low: Expr, high: Expr, region: Region) -> Expr:
    least, counts = S.Zero, dict[Expr, Expr]()
    for count, die in parts:
        first, sides = _fair(die, region) or (S.Zero, S.One)
        least += count * first
        counts[sides] = counts.get(sides, S.Zero) + count
    groups = [(count, sides) for sides, count in counts.items()]
    ends = moved(low, -least), moved(high, -least)
    if counts.keys() == {2} and not any(is_middle(groups, t) for t in (ends[0] - 1, ends[1])):
        # Two fair faces are a coin, for which the binomial is the plainer formula.
        return _repeated_chance(groups[0][0], bernoulli_die(S.Half), *ends, region)
    if sum(not count.is_Integer or count.p > 1 for count, _ in groups) > _MOST_CONVOLVED:
        raise NoClosedForm
    if low == high:
        return fair_chance(groups, low - least, False, region)
    return by_cdf(lambda t, inner: fair_chance(groups, t - least, True, inner), low, high, region)


def _repeated_chance(count: Expr, die: Recipe, low: Expr, high: Expr, region: Region) -> Expr:
    if isinstance(die, Scale):
        return Scale(die.factor, repeat(count, die.die)).chance(low, high, region)
    with suppress(NoClosedForm):
        if (own := die.repeated_chance(count, low, high, region)) is not None:
            return own
    if (start := _geometric_start(die)) is not None:
        if region.le(count, 0):
            return Constant(S.Zero).chance(low, high, region)
        fail, least = 1 - die.series().coefficient(start), count * start
        return by_pmf(
            lambda t, r: negative_binomial(count, t - least, fail, r),
            low,
            high,
            (least, INFINITY),
            region,
        )
    if region.is_explicit and not (low == high and _is_a_coin(die)):
        raise NoClosedForm  # the sums over pieces are never more than those over faces
    try:
        faces = list(die.outcomes(region).items())
    except NoClosedForm:
        if not (count.is_Integer and count <= _MOST_CONVOLVED):
            raise
        return _convolved(die, repeat(count - 1, die), low, high, region)
    if len(faces) > 2 and count.is_Integer and die.has_numeric_shape:
        raise NoClosedForm  # the table is plainer than nested sums
    is_near = all(is_infinite(end) or end.is_Integer for end in (low, high))
    if len(faces) > _MOST_FACES_BY_CASES and not (die.has_numeric_shape or is_near):
        raise NoClosedForm  # each case of the die would get nested sums of its own
    bounds = count * faces[0][0], count * faces[-1][0]
    pmf = partial(multinomial_chance, count, faces)
    is_far_tail = high is INFINITY and low.is_Integer and low > _MOST_TERMS_FROM_1
    if is_far_tail and [v for v, _ in faces] == [0, 1] and die.symbols and not count.is_Integer:
        return sum_over(pmf, low, count, region)  # in floats, 1 minus the rest would be noise
    return by_pmf(pmf, low, high, bounds, region)


def _geometric_start(die: Recipe) -> int | None:
    """Return the least outcome of a die if each later one is a fixed fraction as likely."""
    with suppress(NoClosedForm):
        if die.has_numeric_shape and not die.finite and (start := die.series().low) is not None:
            first = die.series().coefficient(start)
            geometric = Series.finite({1: 1 - first}).geometric().scaled(first).shifted(start)
            return start if die.series() == geometric else None
    return None


def _is_long(die: Recipe) -> bool:
    """Tell whether a die's point chances hold binomials, whose sums do not close."""
    return isinstance(die, Total) and any(not n.is_Integer for n, _ in die.flat[0])


def _convolved(a: Recipe, b: Recipe, low: Expr, high: Expr, region: Region) -> Expr:
    (a_low, a_high), (b_low, b_high) = a.bounds(region), b.bounds(region)
    bounded_below = not (is_infinite(a_low) or is_infinite(b_low))
    short = [die for die in (a, b) if die.small_table is not None]
    if short and (low.is_Number and high.is_Number or not isinstance(short[0], Total | Uniform)):
        a, b = (a, b) if short[0] is a else (b, a)
        if _is_long(b) or not b.fair(region):
            return _shifted_chance(a, b, low, high, region)
        return _shifted_chance(b, a, low, high, region)
    if bounded_below and (_is_long(a) or _is_long(b)):
        least, most = a_low + b_low, INFINITY if INFINITY in (a_high, b_high) else a_high + b_high

        def pmf(t: Expr, outer: Region) -> Expr:
            if not outer.between(least, t, most):
                return S.Zero
            lows = [a_low] + ([] if b_high is INFINITY else [t - b_high])
            return explicit_sum(
                lambda v, r: a.pmf(v, r) * b.pmf(t - v, r), lows, [a_high, t - b_low], outer
            )

        return by_pmf(pmf, low, high, (least, most), region)
    if bounded_below and high is INFINITY and a_high is INFINITY and b_high is INFINITY:
        return 1 - _convolved(a, b, -INFINITY, low - 1, region)
    if (
        is_infinite(a_low)
        or is_infinite(a_high)
        and not (is_infinite(b_low) or is_infinite(b_high))
    ):
        a, b = b, a
    return _shifted_chance(a, b, low, high, region)


def _shifted_chance(a: Recipe, b: Recipe, low: Expr, high: Expr, region: Region) -> Expr:
    """Sum over the faces of a the chance that b makes up the rest."""

    def rest(v: Expr, inner: Region) -> Expr:
        return b.chance(moved(low, -v), moved(high, -v), inner)

    return a.expect(rest, region)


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
