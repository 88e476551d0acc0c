"""Keep and drop: the total of some ranks of a sorted pool."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from operator import itemgetter
from typing import Any

from sympy import Add, Dummy, Expr, Integer, Mul, S, Symbol, expand

from symdice.base.errors import DiceError, NoClosedForm
from symdice.base.exact import brief
from symdice.formulas.counting.kept import Faces, KeptDice, kept_among
from symdice.formulas.counting.pieces import Copies, total_between, total_chance
from symdice.formulas.counting.sweeps import Sweep, Turn, adding, overlap
from symdice.formulas.dice.multinomials import dropped_multinomial
from symdice.formulas.dice.order_statistics import (
    End,
    Kind,
    fewer_fail,
    is_nearer,
    kept_cumulants,
    of_few,
    split_term,
)
from symdice.formulas.dice.totals import dropped_chance
from symdice.formulas.engine.polynomials import grouped, multiplied_out
from symdice.formulas.engine.ranges import by_cdf, by_lookup, by_pmf, rank
from symdice.formulas.engine.region import INFINITY, Region, is_infinite
from symdice.formulas.engine.sums import explicit_sum
from symdice.kernels.keeps.keeping import kept_total
from symdice.kernels.keeps.kept_tails import kept_tails
from symdice.kernels.pools.memoryless import kept_series
from symdice.kernels.pools.steps import Steps
from symdice.kernels.rings.counts import Counts, Groups
from symdice.kernels.series.series import Series
from symdice.kernels.totals import mixtures
from symdice.mechanics.dice.arithmetic import Clamp
from symdice.mechanics.dice.reweighting import partial_mean
from symdice.mechanics.dice.scaling import scale, times
from symdice.mechanics.pools.groups import FaceCounts, Group, PoolRule, pool_total
from symdice.mechanics.pools.ranks import Ranks, all_but
from symdice.recipes.conditions import whole_from
from symdice.recipes.constants import Constant, is_between
from symdice.recipes.node import Rolled, builds, record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition
from symdice.recipes.selections import Ranges
from symdice.routes import numeric
from symdice.routes.memo import UNANSWERED
from symdice.routes.numeric import Chances
from symdice.routes.symbolic import explicit, fallback, formula, recursive

_MOST_SPLIT = 12  # dice kept or dropped, in a generating function written out


@record
class Keep(PoolRule):
    """The total of some ranks of a sorted pool: a sum of order statistics.

    A die's face counts the thresholds that it reaches, so the mean is a sum over thresholds of
    binomial terms (see ``order_statistics``). The table comes from the cheapest of several kernels.
    """

    kept: Ranks

    def call(self) -> str:
        return repr(self.kept)

    @property
    def amounts(self) -> tuple[Expr, ...]:
        """The numbers of dice that are named: kept, dropped, or a rank."""
        return self.kept.counting_parameters()

    def conditions(self, region: Region) -> Iterator[Condition]:
        yield from super().conditions(region)
        for amount in self.amounts:
            yield from whole_from(amount, self.kept.least_amount)
        if self.kept.fewest_dice != 0:
            yield from whole_from(self.number - self.kept.fewest_dice, 0)
        elif not self.number.has(Rolled):
            yield from whole_from(self.number, 1)  # the plain formulas fail for an empty pool

    def ranks(self, dice: Any, region: Region) -> tuple[Any, Any]:
        """Return ``Ranks.span``, in Python integers if the number of dice is one."""
        start, stop = self.kept.span(S(dice), region)
        return (int(start), int(stop)) if isinstance(dice, int) else (start, stop)

    def read(self, faces: Sequence[Any], region: Region) -> Any:
        kept, sizes = self.kept, range(1, len(faces) + 1)
        if kept.symbols:
            kept = kept.rebuilt(lambda amount: Integer(rank(amount, sizes, region)))
        start, stop = map(int, kept.span(S(len(faces)), region))
        return sum(faces[start : max(start, stop)])

    def read_counts(self, counts: FaceCounts, region: Region) -> Expr:
        dice = expand(Add(*(count for _, count in counts)))
        start, stop = self.ranks(dice, region)
        if not counts or region.le(stop, start):
            return S.Zero
        kept, reaching = expand(stop - start), dice
        total = kept * counts[0][0]
        for (lower, count), (face, _) in pairwise(counts):
            reaching -= count
            total += (face - lower) * kept_among(reaching, expand(dice - stop), kept, region)
        return total

    def steps(self, descending: bool) -> Steps:
        number = int(self.number)
        start, stop = self.ranks(number, Region())
        first, last = (number - stop, number - start) if descending else (start, stop)
        counted = last if last < number else first  # past this many dice, nothing changes

        def step(state: tuple[int, int], face: int, count: int) -> tuple[int, int]:
            dealt, total = state
            kept = min(dealt + count, last) - max(dealt, first)
            return min(dealt + count, counted), total + face * max(kept, 0)

        return Steps((0, 0), step, itemgetter(1))

    def sweep(self, descending: bool) -> Sweep:
        def gain(turn: Turn, region: Region) -> Expr:
            (count,), (before,), (dice,) = turn.counts, turn.before, turn.sizes
            first, last = self.kept.dropped(dice)[:: -1 if descending else 1]
            return turn.face * overlap((before, before + count), (first, dice - last), region)

        return adding(gain)

    def _highest_within(self, result: Expr, region: Region) -> Expr:
        """Return a face such that any higher die is either dropped, or takes it past a result."""
        if is_infinite(least := self.face_bounds(region)[0]):
            raise NoClosedForm
        return expand(result + least - self.loose_bounds(region)[0])

    def enough(self) -> tuple[int, bool]:
        if not all(amount.is_Integer for amount in self.amounts):
            raise NoClosedForm
        return int(sum(self.amounts)), self.kept.keeps_the_rest

    def _simpler(self, region: Region) -> Recipe | None:
        """Return a plainer roll if nothing is kept or nothing dropped."""
        start, stop = self.ranks(self.number, region)
        if region.surely(stop, start) or region.lt(stop, start):
            return Constant(S.Zero)
        # For a symbolic pool, keeping all is an edge of the general formula, not a case.
        return pool_total(self.kinds) if start == 0 and expand(stop - self.number) == 0 else None

    def _numbered(self, region: Region) -> Keep:
        """Take a symbolic number kept or dropped case by case, if the pool has a fixed size."""
        if not self.number.is_Integer or all(amount.is_Integer for amount in self.amounts):
            return self
        sizes = range(1, self.number + 1)
        return Keep(self.groups, self.kept.rebuilt(lambda a: Integer(rank(a, sizes, region))))

    def loose_bounds(self, region: Region) -> Bounds:
        """Return bounds from the number of dice kept, whichever kinds they are of."""
        start, stop = self.ranks(self.number, region)
        if region.le(stop, start):
            return S.Zero, S.Zero
        low, high = (times(expand(stop - start), end) for end in self.face_bounds(region))
        return low, high

    def bounds(self, region: Region) -> Bounds:
        if len(self.kinds) < 2 or not self.has_numeric_shape:
            return self.loose_bounds(region)
        ends = zip(*(g.die.bounds(region) for g in self.kinds), strict=True)
        low, high = (self._when_all_show(faces, *self.ranks(self.number, region)) for faces in ends)
        return low, high

    def _when_all_show(self, faces: Sequence[Expr], start: Expr, stop: Expr) -> Expr:
        """Return the total of those ranks when all the dice of each kind show one face."""
        total, below = S.Zero, S.Zero
        for face, count in sorted(zip(faces, (g.count for g in self.kinds), strict=True)):
            total += times(max(min(below + count, stop) - max(below, start), S.Zero), face)
            below += count
        return total

    @property
    def bounds_attained(self) -> bool:
        return (len(self.kinds) == 1 or self.has_numeric_shape) and all(
            g.die.bounds_attained for g in self.kinds
        )

    @property
    def has_pmf(self) -> bool:
        return self.kept.is_one_die

    # The numeric route

    def _table(self) -> Counts:
        if all(g.die.finite for g in self.kinds):
            return super()._table()
        start, stop = self.ranks(self.number.p, Region())
        if stop <= start:
            return {0: 1}
        # The endless ends of the dice are always dropped, so they can be cut off.
        low, high = self.face_bounds(Region())
        if is_infinite(low) and not is_infinite(high):
            return {-v: ways for v, ways in reversed(self._mirrored().table().items())}
        return self._capped(int(self.bounds(Region())[1]))

    def kernel(self, groups: Groups) -> Counts:
        start, stop = self.ranks(self.number.p, Region())
        return kept_total(groups, start, self.number.p - stop) if start < stop else {0: 1}

    def _capped(self, cap: int) -> Counts:
        start, stop = self.ranks(self.number.p, Region())
        if is_infinite(lowest := self.face_bounds(Region())[0]):
            raise NoClosedForm
        # One kept die this high reaches the cap.
        lump = max(cap - (stop - start - 1) * int(lowest), int(lowest))
        return mixtures.capped(
            self.kernel([(g.die.capped(lump), g.count.p) for g in self.kinds]), cap
        )

    def _rolled_chance(self, low: Expr, high: Expr) -> Expr | None:
        if not self.finite and not is_infinite(self.bounds(Region())[0]):
            with suppress(*UNANSWERED):
                return numeric.capped_chance(self, low, high)
        return None

    def _mirrored(self) -> Recipe:
        """Return the same roll, as minus the opposite ranks of the negated dice."""
        start, stop = self.ranks(self.number, Region())
        dice = [Group(g.count, scale(-1, g.die)) for g in self.kinds]
        return keep(dice, all_but(self.number - stop, start))

    def _kept_tails(self, least: int) -> Series:
        dice = [(g.die.series(), g.count.p) for g in self.kinds]
        return kept_tails(dice, *self.ranks(self.number.p, Region()), least)

    def _series(self) -> Series:
        if (simpler := self._simpler(Region())) is not None:
            return simpler.series()
        start, stop = self.ranks(self.number.p, Region())
        low, high = self.face_bounds(Region())
        if is_infinite(low) and is_infinite(high):
            raise NoClosedForm
        if is_infinite(low):
            return self._mirrored().series().stretched(-1)
        if stop - start > 1:
            return kept_series([(g.die.series(), g.count.p) for g in self.kinds], start, stop)
        tails = self._kept_tails(int(low))
        return tails - tails.between(int(low) + 1, None).shifted(-1)

    def _rolled_moments(self, order: int) -> list[Expr] | None:
        low, high = self.face_bounds(Region())
        if self.finite or order > 1 or (is_infinite(low) and is_infinite(high)):
            return None
        if is_infinite(low):
            return [(-1) ** r * m for r, m in enumerate(self._mirrored().rolled_moments(order))]
        start, stop = self.ranks(self.number, Region())
        return [S.One, (stop - start) * low + self._kept_tails(int(low) + 1).total()][: order + 1]

    # The symbolic route

    @formula("cumulants")
    def _cumulants_without_a_table(self, order: int, region: Region) -> list[Expr] | None:
        if (simpler := self._simpler(region)) is not None:
            return simpler.cumulants(order, region)
        if order > 1 and (numbered := self._numbered(region)) is not self:
            return numbered.cumulants(order, region)
        if self.finite and ((order == 1 and not self.symbols) or self.small_table is None):
            return self._by_thresholds(order, region)
        return None

    @fallback("cumulants")
    def _by_thresholds(self, order: int, region: Region) -> list[Expr]:
        if order > 2:
            raise NoClosedForm
        low, high = self.face_bounds(region)
        faces = None
        plain = all(g.die.fair_faces for g in self.kinds)
        if (not plain or not self.symbols) and all(
            g.die.small_table is not None for g in self.kinds
        ):
            faces = sorted({v for g in self.kinds for v in g.die.small_table or ()})
            if plain and len(faces) > 50:
                faces = None
            else:
                low, high = Integer(faces[0]), Integer(faces[-1])
        bottom = End([_kind(g) for g in self.kinds], low, high, faces, lowest=True)
        total = pool_total(self.kinds).cumulants(order, region)
        return kept_cumulants(bottom, *self.ranks(self.number, region), total, region)

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        if (simpler := self._simpler(region)) is not None:
            return simpler.chance(low, high, region)
        start, stop = self.ranks(self.number, region)
        if region.surely(stop - start, 1):
            if region.le(stop, start):
                return Constant(S.Zero).chance(low, high, region)
            return by_cdf(lambda t, inner: self._rank_at_most(stop, t, inner), low, high, region)
        if (numbered := self._numbered(region)) is not self:
            return numbered.chance(low, high, region)
        if self.number.is_Integer:
            # From four dice on, a sum over the lowest die is far shorter than the cases of a sort.
            if self.number > 3 and self._drops_one and self.kinds[0].die.small_table is None:
                return self._without_one(low, high, region)
            return None
        # Not self.outcomes, whose last resort is to ask for each chance, and so to come back here.
        if (stop - start).is_Integer and (outcomes := self._from_pgf(region)) is not None:
            return by_lookup(outcomes, low, high, region)
        return self._without_one(low, high, region)

    def _rank_at_most(self, place: Expr, t: Expr, region: Region) -> Expr:
        """Return the chance that the die of that rank from the lowest shows at most t."""
        above = expand(self.number - place + 1)
        chances = [g.die.chance(-INFINITY, t, region) for g in self.kinds]
        from_top = is_nearer(above, place)
        few = above if from_top else place  # fewer dice than this fall on that side of t
        kinds = [
            (g.count, p if from_top else 1 - p) for g, p in zip(self.kinds, chances, strict=True)
        ]
        if few.is_Integer:
            region.spend(int(few) // 10)
            chance = of_few(kinds, [1] * few, region)
        elif len(kinds) > 1:
            raise NoClosedForm
        else:
            chance = fewer_fail(*kinds[0], few, region)
        return chance if from_top else 1 - chance

    @property
    def _drops_one(self) -> bool:
        return len(self.kinds) == 1 and self.kept.keeps_the_rest and set(self.amounts) == {0, 1}

    def _without_one(self, low: Expr, high: Expr, region: Region) -> Expr:
        """Return a chance for equal dice without the lowest or the highest."""
        if not self._drops_one:
            raise NoClosedForm
        if (faces := self.kinds[0].die.fair(region)) is None:
            listed = list(self.kinds[0].die.outcomes(region).items())
            pmf = partial(dropped_multinomial, self.number, listed, self.amounts[0] == 1)
            return by_pmf(pmf, low, high, self.bounds(region), region)
        (least, sides), lowest = faces, self.amounts[0] == 1
        shift = (self.number - 1) * least
        if not lowest:  # count down from the top instead
            shift += (self.number - 1) * (sides - 1)
            low, high, shift = -high, -low, -shift
        if low == high:
            return dropped_chance(self.number, sides, low - shift, at_most=False)
        return by_cdf(
            lambda t, _: dropped_chance(self.number, sides, t - shift, True), low, high, region
        )

    @formula("outcomes")
    def _from_pgf(self, region: Region) -> Chances | None:
        if self.has_numeric_shape or self.has_pmf or self.number.is_Integer:
            return None
        x, simpler = Dummy("x"), self._simpler(region)
        pgf = self._split_pgf(x, region) if simpler is None else simpler.pgf(x, region)
        terms = grouped(multiplied_out(pgf), lambda g: g.has(x))
        powers = {0 if key == 1 else key.as_base_exp()[1]: p for key, p in terms.items()}
        if not all(
            key == 1 or key.as_base_exp()[0] == x and S(key.as_base_exp()[1]).is_Integer
            for key in terms
        ):
            raise NoClosedForm
        return {int(v): p for v, p in sorted(powers.items()) if p != 0}

    @formula("pgf")
    def _pgf_without_a_table(self, x: Symbol, region: Region) -> Expr | None:
        if (simpler := self._simpler(region)) is not None:
            return simpler.pgf(x, region)
        if not self.has_pmf and (numbered := self._numbered(region)) is not self:
            return numbered.pgf(x, region)
        by_outcomes = self.has_numeric_shape or self.has_pmf
        return None if by_outcomes else self._split_pgf(x, region)

    def _split_pgf(self, x: Symbol, region: Region) -> Expr:
        """Split on the last die kept or dropped, when that is a numbered die from one end."""
        start, stop = self.ranks(self.number, region)
        above = expand(self.number - stop)
        if len(self.kinds) > 1 or (start != 0 and above != 0):
            raise NoClosedForm
        die, kept, dropped = self.kinds[0].die, expand(stop - start), start + above
        keeping = kept.is_Integer and not (dropped.is_Integer and dropped < kept)
        cut, lowest = (kept, start == 0) if keeping else (dropped, above == 0)
        if not (cut.is_Integer and cut <= _MOST_SPLIT):
            raise NoClosedForm

        def share(t: Expr, inner: Region) -> Expr:
            def part(low: Expr, high: Expr, counted: bool) -> Expr:
                if not counted:
                    return die.chance(low, high, inner)
                return partial_mean(
                    die, Ranges(((low, high),)), lambda v, _: x ** (v - base), inner
                )

            # Dice that are counted from the last one dropped leave no division by x.
            base = t if lowest and not keeping else S.Zero
            below, over = (-INFINITY, t - 1), (t + 1, INFINITY)
            near, far = (below, over) if lowest else (over, below)
            reach = (t, INFINITY) if lowest else (-INFINITY, t)
            step = x**t if keeping else x ** (base - t)
            sides = part(*near, keeping), part(t, t, not keeping), part(*far, not keeping)
            whole = part(*reach, not keeping)
            return x ** (base * kept) * split_term(
                self.number, int(cut), *sides, whole, step, inner
            )

        if die.small_table is not None:
            return Add(*(share(Integer(t), region) for t in die.small_table))
        low, high = die.bounds(region)
        return explicit_sum(share, [low], [high], region)

    def _kept_dice(self, faces: Faces, region: Region) -> KeptDice | None:
        """Describe the dice for the explicit formulas; return None if none is kept."""
        start, stop = self.ranks(self.number, region)
        if region.le(stop, start):
            return None
        if is_infinite(faces[0]):
            raise NoClosedForm
        return KeptDice([_kind(g) for g in self.kinds], faces, start, expand(self.number - stop))

    @explicit("cumulants")
    def _by_dice_that_reach(self, order: int, region: Region) -> list[Expr] | None:
        if order > 2:
            return None
        dice = self._kept_dice(self.face_bounds(region), region)
        return [S.Zero] * order if dice is None else dice.cumulants(order, region)

    @explicit("pgf")
    def _pgf_by_cuts(self, x: Symbol, region: Region) -> Expr:
        def between(fixed: Expr, counts: Sequence[Expr], faces: Faces, inner: Region) -> Expr:
            powers = (
                partial_mean(g.die, Ranges((faces,)), lambda v, _: x**v, inner) ** count
                for g, count in zip(self.kinds, counts, strict=True)
                if count != 0
            )
            return x**fixed * Mul(*powers)

        dice = self._kept_dice(self.face_bounds(region), region)
        return S.One if dice is None else dice.mean(between, region)

    @recursive("chance")
    def _chance_of_capped_dice(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        least, most = self.face_bounds(region)
        if most is not INFINITY:
            return None
        if high is INFINITY:
            return 1 - self.chance(-INFINITY, low - 1, region)
        cap = region.max(self._highest_within(high, region) + 1, region.max(least, 1))
        dice = [Group(g.count, Clamp(g.die, -INFINITY, cap)) for g in self.kinds]
        return self.on(dice).face_by_face(is_between(low, high), region)

    @explicit("chance")
    def _chance_by_cuts(self, low: Expr, high: Expr, region: Region) -> Expr:
        def up_to(t: Expr, is_summed: bool, outer: Region) -> Expr:
            def between(fixed: Expr, counts: Sequence[Expr], faces: Faces, inner: Region) -> Expr:
                kinds = zip(counts, self.kinds, strict=True)
                copies = [Copies(count, g.die.pmf, *faces) for count, g in kinds]
                return total_chance(copies, expand(t - fixed), is_summed, inner)

            least, most = self.face_bounds(outer)
            if most is INFINITY:
                most = self._highest_within(t, outer)
            if (dice := self._kept_dice((least, most), outer)) is None:
                return total_chance([], t, is_summed, outer)
            return dice.mean(between, outer)

        return total_between(up_to, low, high, region)


def _kind(group: Group) -> Kind:
    def mean(low: Expr, high: Expr, region: Region) -> Expr:
        if is_infinite(low) and is_infinite(high):
            return group.die.cumulants(1, region)[0]
        return partial_mean(group.die, Ranges(((low, high),)), lambda v, _: v, region)

    return Kind(group.count, group.die.chance, mean)


@builds(Keep)
def keep(groups: Sequence[Group], kept: Ranks) -> Keep:
    rule = Keep(tuple(groups), kept)
    gaps = (kept.fewest_dice - rule.number, kept.least_amount - rule.number)
    if any(missing.is_Integer and missing > 0 for missing in gaps):
        raise DiceError(
            f"A pool of {brief(rule.number)} dice has no die of rank {brief(kept.fewest_dice)}."
        )
    return rule
