"""A rule on a pool in which some faces add dice.

Each first die ends in one die that adds nothing, after any number that do. A rule tells only
so many equal dice apart, so the endless pools fall into finitely many classes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from itertools import product
from math import factorial, prod
from operator import add as plus

from sympy import Add, Expr, Integer, Mul, S, Symbol, expand

from symdice.base.errors import NoClosedForm
from symdice.base.limits import require
from symdice.formulas.dice.cumulants import cumulants_from, moments_from
from symdice.formulas.engine.ranges import by_cdf
from symdice.formulas.engine.region import INFINITY, Region
from symdice.formulas.engine.sums import Term, geometric
from symdice.kernels.rings.counts import Counts
from symdice.kernels.series.series import Series
from symdice.mechanics.cards.dealt import Dealt
from symdice.mechanics.dice.arithmetic import Clamp
from symdice.mechanics.dice.events import Event
from symdice.mechanics.dice.exploding import explosions
from symdice.mechanics.dice.mapping import Map
from symdice.mechanics.dice.reweighting import Given
from symdice.mechanics.dice.scaling import scale
from symdice.mechanics.dice.totals import add, repeat
from symdice.mechanics.pools.groups import Group, PoolRule, WrappedRule, pool_total
from symdice.mechanics.pools.keeping import Keep, keep
from symdice.mechanics.pools.patterns import LargestSet, Pattern
from symdice.mechanics.pools.ranks import AllBut, AtAnEnd, at_an_end
from symdice.recipes.constants import Constant, is_between
from symdice.recipes.functions.tracing import Lookup
from symdice.recipes.node import record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.routes import numeric
from symdice.routes.symbolic import explicit, fallback

_CLASS_WORK = 2 * 10**7
_ONE = Series.finite({0: S.One})


def _explosions(group: Group) -> Recipe:
    """Return the number of dice that an endlessly exploding group adds."""
    assert group.adds is not None
    return explosions(group.count, group.die, group.adds)


def _all_within(group: Group, faces: Bounds, region: Region) -> Expr:
    """Return the chance that one die and all that it adds show a range of faces."""
    if not group.score.plain:
        raise NoClosedForm
    inside = group.die.chance(*faces, region)
    if group.adds is None:
        return inside
    again = group.adds.chance(group.die, region, *faces)
    if group.times is INFINITY:
        return (inside - again) / (1 - again)
    return (inside - again) * geometric(again, group.times, region) + again**group.times * inside


def _classes(group: Group, enough: int, summed: bool) -> Iterator[tuple[list[Group], Series]]:
    """Yield the dice that a group may come to, with the series of what further copies add.

    The numbers of each exploding face are negative multinomial. "Enough or more" of one is
    "any number" less each smaller number, and both have a generating function.
    """
    assert group.adds is not None
    n, chances = int(group.count), numeric.probabilities(group.die)
    again = {v: p for v, p in chances.items() if v in group.adds}
    values = [int(group.score.of(Integer(v), Region())) for v in again]
    steps = [
        Series.finite({v if summed else 0: p}) for v, p in zip(values, again.values(), strict=True)
    ]
    stop = (1 - sum(again.values(), S.Zero)) ** n
    cells = list(product(range(enough + 1), repeat=len(again)))

    def exactly_or_any(cell: tuple[int, ...]) -> Series:
        fixed = [m for m in cell if m < enough]
        ways = factorial(n - 1 + sum(fixed)) // (factorial(n - 1) * prod(map(factorial, fixed)))
        free = reduce(
            plus, (z for z, m in zip(steps, cell, strict=True) if m == enough), _ONE - _ONE
        )
        powers = (z**m for z, m in zip(steps, cell, strict=True) if m < enough)
        return prod(powers, start=free.geometric() ** (n + sum(fixed))).scaled(ways * stop)

    series = {cell: exactly_or_any(cell) for cell in cells}
    for axis in range(len(again)):
        for cell in cells:
            for m in range(enough) if cell[axis] == enough else ():
                series[cell] -= series[(*cell[:axis], m, *cell[axis + 1 :])]
    for cell in cells:
        added = [Group(Integer(m), Constant(Integer(v))) for m, v in zip(cell, values, strict=True)]
        counted = sum(m * v for m, v in zip(cell, values, strict=True)) if summed else 0
        yield [group.last_dice(group.count), *added], series[cell].shifted(-counted)


@record
class ExplodingPool(WrappedRule):
    """A pool rule on dice that add dice: a mixture over the classes of pools it tells apart."""

    rule: PoolRule  # whose groups may add dice

    @property
    def endless(self) -> bool:
        groups = (g for g in self.rule.groups if g.count != 0)
        return any(g.adds is not None and g.times is INFINITY for g in groups)

    def bounds(self, region: Region) -> Bounds:
        low, high = self.rule.face_bounds(region)
        if not isinstance(self.rule, Keep | Pattern):
            return self.rule.bounds_for_any_size(region)
        if not isinstance(self.rule, Keep):
            if isinstance(self.rule, LargestSet) and self.endless:
                return S.Zero, INFINITY
            most = sum(
                (
                    g.count * (1 if g.adds is None else g.times + 1)
                    for g in self.rule.groups
                    if g.count != 0
                ),
                S.Zero,
            )
            return S.Zero, high - low + 1 if self.endless else most
        if self.rule.kept.keeps_the_rest and self.endless:
            if region.le(0, low):
                least = S.Zero
            else:  # each first die ends in one that adds nothing; only adding faces are endless
                least = self.rule.number * low if self._adds_only_naturals() else -INFINITY
            return least, S.Zero if region.le(high, 0) else INFINITY
        many = [
            Group(
                g.count * (g.times + 1)
                if g.adds is not None and g.times is not INFINITY
                else g.count + sum(self.rule.amounts),
                g.shown,
            )
            for g in self.rule.groups
        ]
        (a, b), (c, d) = (rule.loose_bounds(region) for rule in (self.rule.on(many), self.rule))
        return region.min(a, c), region.max(b, d)

    def _adds_only_naturals(self) -> bool:
        """Tell whether the faces that add dice can be listed, and none is negative."""
        if not (
            self.has_numeric_shape
            and all(g.die.small_table and g.score.plain for g in self.rule.groups)
        ):
            return False
        adding = ((g.die, g.adds) for g in self.rule.groups if g.adds is not None)
        return all(v >= 0 for die, adds in adding for v in die.table() if v in adds)

    def _others(self, index: int, *groups: Group) -> Recipe:
        return on_pool(
            self.rule.on([*self.rule.groups[:index], *groups, *self.rule.groups[index + 1 :]])
        )

    @cached_property
    def _one_round(self) -> Recipe | None:
        """The roll split on how many dice of a group explode first, if that ends by a count."""
        for i, g in enumerate(self.rule.groups):
            if g.adds is None:
                continue
            if g.times == 0 or g.count == 0:
                return self._others(i, Group(g.count, g.shown))
            if not (g.count.is_Integer and g.times.is_Integer):
                continue
            work = (g.count.p + 1) ** min(g.times.p, 50) * _CLASS_WORK
            require("work", work // factorial(min(g.times.p, g.count.p)), "The pool")
            require("nesting", 3 * g.times.p, "The pool")
            hits = repeat(g.count, Event(g.die, g.adds))
            adding = g.score.applied(Given(g.die, g.adds))

            def after(m: int, i: int = i, g: Group = g, adding: Recipe = adding) -> Recipe:
                more = Group(Integer(m), g.die, g.adds, g.times - 1, g.score)
                parts = [g.last_dice(g.count - m), Group(Integer(m), adding), more]
                return self._others(i, *(part for part in parts if part.count != 0))

            possible = hits.table() if hits.has_numeric_shape else range(g.count + 1)
            return Map(hits, Lookup(tuple(((m,), after(m)) for m in possible)))
        return None

    # The numeric route

    def _table(self) -> Counts:
        return (
            super()._table()
            if self._one_round is None or not self._one_round.finite
            else self._one_round.table()
        )

    def _series(self) -> Series:
        if self._one_round is not None:
            return self._one_round.series()
        if isinstance(self.rule, LargestSet):
            return self._settled(Region()).series()
        (enough, summed), groups = self.rule.enough(), self.rule.groups
        exploding = [g for g in groups if g.adds is not None]
        if not all(g.die.finite for g in exploding):
            raise NoClosedForm
        faces = sum(v in g.adds for g in exploding for v in g.die.table() if g.adds is not None)
        require("work", (enough + 1) ** min(faces, 99) * _CLASS_WORK, "The exploding pool")
        total = _ONE - _ONE
        for chosen in product(*(list(_classes(g, enough, summed)) for g in exploding)):
            dice = [g for g in groups if g.adds is None] + [g for part, _ in chosen for g in part]
            total += prod(
                (series for _, series in chosen), start=on_pool(self.rule.on(dice)).series()
            )
        return total

    # The symbolic route

    def _exploding(self, region: Region) -> tuple[int, Group, Expr]:
        """Return the place of the first group that explodes, the group, and its one such face."""
        i, g = next((i, g) for i, g in enumerate(self.rule.groups) if g.adds is not None)
        if g.adds is None or g.adds.single is None or g.times is not INFINITY:
            raise NoClosedForm
        return i, g, g.score.of(g.adds.single, region)

    def _after(self, added: Expr, region: Region) -> Recipe:
        """Return the roll, given how often that group explodes: so many copies of its face."""
        (i, g, face), rule = self._exploding(region), self.rule
        last, is_alone = g.last_dice(g.count), sum(g.adds is not None for g in rule.groups) == 1
        if isinstance(rule, Keep) and is_alone and region.le(rule.face_bounds(region)[1], face):
            start, stop = rule.ranks(rule.number + added, region)  # the copies are on top
            copies = region.max(expand(stop - region.max(start, rule.number)), 0)
            kept = AllBut(expand(start), region.max(expand(rule.number - stop), 0))
            others = ExplodingPool(Keep(rule.groups, kept))._others(i, last)
            return add(others, Constant(face * copies))
        # From enough copies on, each further one only adds the same amount.
        if isinstance(rule, Keep):
            enough, gain = Add(*rule.amounts), face if rule.kept.keeps_the_rest else S.Zero
        elif isinstance(rule, LargestSet) and is_alone:
            enough, gain = rule.number, S.One
        else:
            raise NoClosedForm
        copies = region.min(added, enough)
        others = self._others(i, last, Group(copies, Constant(face)))
        return add(others, Constant(expand(gain * (added - copies))))

    def _over(self, answer: Callable[[Recipe, Region], Expr], region: Region) -> Expr:
        """Return the mean of some answer about the roll, over the number of explosions."""
        return _explosions(self._exploding(region)[1]).weighted_sum(
            lambda m, inner: answer(self._after(m, inner), inner), S.Zero, INFINITY, region
        )

    def _settled(self, region: Region) -> Recipe:
        """Return an equal roll with one exploding group fewer."""
        if self._one_round is not None:
            return self._one_round
        i, g, face = self._exploding(region)
        last, rule = g.last_dice(g.count), self.rule
        if isinstance(rule, LargestSet):
            if len(rule.groups) > 1 or not g.score.plain:
                raise NoClosedForm
            return keep(
                [Group(S.One, rule.on([last])), Group(S.One, _explosions(g))],
                at_an_end(1, lowest=False),
            )
        enough, summed = rule.enough()
        if summed:
            assert isinstance(rule, Keep)
            # Copies of the top face are never among the lowest, while other dice are there to drop.
            on_top = rule.amounts[1] == 0 and region.le(rule.face_bounds(region)[1], face)
            if not (on_top and region.le(enough, rule.number)):
                raise NoClosedForm
            return add(self._others(i, last), scale(face, _explosions(g)))
        results = (
            ((m,), self._others(i, last, Group(Integer(m), Constant(face))))
            for m in range(enough + 1)
        )
        return Map(Clamp(_explosions(g), -INFINITY, Integer(enough)), Lookup(tuple(results)))

    @fallback("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        return self._settled(region).chance(low, high, region)

    @fallback("expect")
    def _expect(self, function: Term, region: Region) -> Expr:
        if self.has_numeric_shape:
            return self.weighted_sum(function, *self.bounds(region), region)
        return self._settled(region).expect(function, region)

    @fallback("pgf")
    def _pgf(self, x: Symbol, region: Region) -> Expr:
        return self._settled(region).pgf(x, region)

    @fallback("cumulants")
    def _cumulants(self, order: int, region: Region) -> list[Expr]:
        return self._settled(region).cumulants(order, region)

    @explicit("chance")
    def _of_an_extreme(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        """The highest die is at most t when all the dice are, and the lowest likewise."""
        rule = self.rule
        if not (isinstance(rule, Keep) and isinstance(rule.kept, AtAnEnd) and rule.kept.is_one_die):
            return None
        if not (all(g.is_independent for g in rule.groups) and region.le(1, rule.number)):
            return None
        lowest = rule.kept.lowest

        def at_most(t: Expr, inner: Region) -> Expr:
            faces = (t + 1, INFINITY) if lowest else (-INFINITY, t)
            every = Mul(*(_all_within(g, faces, inner) ** g.count for g in rule.groups))
            return 1 - every if lowest else every

        return by_cdf(at_most, low, high, region)

    @explicit("chance")
    def _chance_by_explosions(self, low: Expr, high: Expr, region: Region) -> Expr:
        def within(die: Recipe, inner: Region) -> Expr:
            return S.Zero if inner.lt(high, die.bounds(inner)[0]) else die.chance(low, high, inner)

        if high is INFINITY:
            return 1 - self.chance(-INFINITY, low - 1, region)
        return self._over(within, region)

    @explicit("cumulants")
    def _cumulants_by_explosions(self, order: int, region: Region) -> list[Expr]:
        def moment(r: int) -> Expr:
            return self._over(lambda die, inner: moments_from(die.cumulants(r, inner))[r], region)

        return cumulants_from([S.One, *map(moment, range(1, order + 1))])

    @explicit("pgf")
    def _pgf_by_explosions(self, x: Symbol, region: Region) -> Expr:
        return self._over(lambda die, inner: die.pgf(x, inner), region)

    @explicit("chance")
    def _face_by_face(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        return self.rule.face_by_face(is_between(low, high), region) if region.recurs else None

    @explicit("expect")
    def _over_point_chances(self, function: Term, region: Region) -> Expr:
        return self.weighted_sum(function, *self.bounds(region), region)

    @explicit("cumulants")
    def _from_point_chances(self, order: int, region: Region) -> list[Expr]:
        return cumulants_from(self._moments(order, region))

    @explicit("pgf")
    def _pgf_from_point_chances(self, x: Symbol, region: Region) -> Expr:
        return self.expect(lambda v, _: x**v, region)

    @fallback("cumulants")
    def _total_less_dropped(self, order: int, region: Region) -> list[Expr] | None:
        rule = self.rule
        if order > 1 or not isinstance(rule, Keep) or not rule.kept.keeps_the_rest:
            return None
        if not region.le(sum(rule.amounts), rule.number):
            return None
        ends = map(at_an_end, rule.amounts, (True, False))
        dropped = (
            scale(-1, ExplodingPool(keep(rule.groups, end))) for end in ends if end.number != 0
        )
        return add(pool_total(rule.groups), *dropped).cumulants(1, region)


def on_pool(rule: PoolRule) -> Recipe:
    """Return the recipe for a rule, whatever its pool holds."""
    if any(g.adds is not None for g in rule.groups):
        return ExplodingPool(rule)
    return rule if all(g.is_independent for g in rule.groups) else Dealt(rule)
