"""Exploding dice: roll again and add, which sums a geometric series."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from math import comb
from random import Random

from sympy import Add, Expr, Integer, S, Symbol, lcm, together

from symdice.base.errors import DiceError, NoClosedForm, advice
from symdice.base.limits import require
from symdice.formulas.counting.explosions import exploded_chance
from symdice.formulas.counting.pieces import Copies, total_between
from symdice.formulas.dice.cumulants import cumulants_from, moments_from
from symdice.formulas.dice.multinomials import negative_binomial
from symdice.formulas.engine.like_terms import collect_terms
from symdice.formulas.engine.piecewise import by_cases
from symdice.formulas.engine.polynomials import expanded
from symdice.formulas.engine.ranges import by_cdf, by_pmf
from symdice.formulas.engine.recursions import Again, recursion
from symdice.formulas.engine.region import INFINITY, Outside, Region, is_infinite, moved
from symdice.formulas.engine.sums import Term, explicit_sum, geometric, power_of, sum_over
from symdice.kernels.rings.counts import Counts, tally
from symdice.kernels.series.series import Series
from symdice.kernels.totals.mixtures import exploded
from symdice.mechanics.dice.arithmetic import clamp, clamp_arguments, clamp_conditions, clamp_limits
from symdice.mechanics.dice.events import Event, written_faces
from symdice.mechanics.dice.mapping import Map
from symdice.mechanics.dice.reweighting import (
    Reroll,
    never_stops,
    partial_mean,
    partial_moments,
    repetitions,
    stopping_conditions,
)
from symdice.mechanics.dice.scaling import times as multiple
from symdice.mechanics.dice.totals import ROLL_WORK, repeat
from symdice.recipes.conditions import domain
from symdice.recipes.constants import Constant, indicator, is_between
from symdice.recipes.functions.tracing import Rule
from symdice.recipes.node import Node, builds, record, written
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition
from symdice.recipes.selections import Selection, between
from symdice.recipes.series_maps import image_series
from symdice.routes.symbolic import Prefers, explicit, fallback, formula, recursive

_MOST_BY_RECURRENCE = 40


@record
class Score(Node):
    """What each roll adds: its clamped face, or whether that is ``counted``, or its ``points``."""

    low: Expr = -INFINITY
    high: Expr = INFINITY
    counted: Selection | None = None
    points: Rule | None = None

    @property
    def plain(self) -> bool:
        return self == _FACE

    def of(self, face: Expr, region: Region) -> Expr:
        face = region.clamp(face, self.low, self.high)
        if self.points is not None:
            points = self.points.at([face], region)
            if not isinstance(points, Constant):
                raise DiceError(
                    f"The score of a card or an exploding die must be a number, not {points!r}."
                )
            return points.value
        return face if self.counted is None else Integer(self.counted.has(face, region))

    def applied(self, die: Recipe) -> Recipe:
        die = clamp(die, self.low, self.high)
        if self.points is not None:
            return Map(die, self.points)
        return die if self.counted is None else Event(die, self.counted)

    def call(self, die: Recipe) -> str:
        """Write the method of a clamped pool that adds up this score."""
        if self.points is not None:
            return f"score({self.points!r})" if die.shown_as is None else "score(<function>)"
        if self.counted is None:
            return "sum()"
        return f"count({written_faces(self.counted, die.shown_as)})"


_FACE = Score()


@builds(Score)
def _score(low: Expr, high: Expr, counted: Selection | None, points: Rule | None) -> Score:
    return Score(*clamp_limits(low, high), counted, points)


@record
class Explode(Recipe):
    """Roll again and add on the chosen faces: G(x) = stop(x) / (1 - again(x)).

    ``again`` holds the terms of those faces, and ``stop`` the others. With a limit of k further
    rolls the geometric series ends after k terms, and the table takes k products.
    """

    die: Recipe
    faces: Selection
    times: Expr
    penalty: int = 0  # taken off each extra roll
    score: Score = _FACE
    prefers = Prefers.FORMULA_FOR_SYMBOLS

    @property
    def endless(self) -> bool:
        return self.times is INFINITY

    def __repr__(self) -> str:
        options = explode_arguments(self.die, self.faces, self.times)
        if self.score.plain:
            if self.penalty:
                options = ", ".join(filter(None, [options, "penetrating=True"]))
            return f"{self.die.operand()}.explode({options})"
        limits = clamp_arguments(self.score.low, self.score.high)
        call = self.score.call(self.die)
        last = f"clamp({limits}).{call}" if limits else call
        return f"pool(1, {self.die!r}).explode({options}).{last}"

    def counting_parameters(self) -> Iterable[Expr]:
        return [self.times]

    def conditions(self, region: Region) -> Iterator[Condition]:
        yield from stopping_conditions(self.die, self.faces, self.times, region)
        yield from clamp_conditions(self.score.low, self.score.high)

    def _score(self, face: int) -> int:
        return face if self.score.plain else int(self.score.of(Integer(face), Region()))

    def roll(self, rng: Random) -> int:
        rolls = roll_exploding(self.die, self.faces, self.times, rng)
        return sum(map(self._score, rolls)) - self.penalty * (len(rolls) - 1)

    @cached_property
    def _scored(self) -> Recipe:
        return self.score.applied(self.die)

    def bounds(self, region: Region) -> Bounds:
        low, high = self._scored.bounds(region)
        if self.has_numeric_shape and self.die.small_table is not None:
            again = [self._score(v) for v in self.die.small_table if v in self.faces] or [
                self.penalty
            ]
            least, most = S(min(again)), S(max(again))
        elif self.score.counted is None and self.score.points is None:
            least, most = (region.clamp(end, low, high) for end in self.faces.hull(region))
        else:
            least, most = low, high

        def reach(end: Expr, step: Expr) -> Expr:
            if region.le(step, 0):
                return end
            return (
                INFINITY
                if self.endless or INFINITY in (end, step)
                else end + multiple(self.times, step)
            )

        return -reach(-low, self.penalty - least), reach(high, most - self.penalty)

    def _table(self) -> Counts:
        if self.endless or not self.die.finite:
            return super()._table()
        rolls = [(v in self.faces, self._score(v), ways) for v, ways in self.die.table().items()]
        stop = tally((v, ways) for again, v, ways in rolls if not again)
        more = tally((v - self.penalty, ways) for again, v, ways in rolls if again)
        return exploded(tally((v, ways) for _, v, ways in rolls), stop, more, self.times.p)

    def _series(self) -> Series:
        series = self.die.series()
        again = self.faces.part_of(series)
        stop = series - again
        if not self.score.plain:
            stop, again = (
                image_series(s, lambda v, r: Constant(self.score.of(v, r))) for s in (stop, again)
            )
        total, again = stop + again, again.shifted(-self.penalty)
        if self.endless:
            if not stop:
                raise endless_refusal(self.die, self.faces)
            return stop * again.geometric()
        require("work", self.times.p**2 * 10**7, "The series")
        for _ in range(self.times):
            total = stop + again * total
        return total

    def _partial(self, function: Term, again: bool, region: Region) -> Expr:
        """Return the mean of a function of a score, on the exploding faces or on the others."""

        def scored(v: Expr, inner: Region) -> Expr:
            return function(self.score.of(v, inner), inner)

        if again:
            return partial_mean(self.die, self.faces, scored, region)
        return self.die.expect(
            lambda v, r: S.Zero if self.faces.has(v, r) else scored(v, r), region
        )

    def _again(self, region: Region) -> Expr:
        q = collect_terms(self.faces.chance(self.die, region), region)
        if q == 1 and self.endless:
            raise Outside
        return q

    @formula("cumulants")
    def _cumulants(self, order: int, region: Region) -> list[Expr]:
        return cumulants_from(self._moments(order, region))

    def _moments(self, order: int, region: Region) -> list[Expr]:
        """Solve Y = X + [X explodes] * (Y' - penalty), one power at a time."""
        q, one = self._again(region), moments_from(self._scored.cumulants(order, region))
        if self.score.plain:
            parts = partial_moments(self.die, self.faces, order, region)
        else:
            parts = [q, *(self._partial(power_of(r), True, region) for r in range(1, order + 1))]
        taken = [
            Add(*(comb(r, i) * parts[i] * (-self.penalty) ** (r - i) for i in range(r + 1)))
            for r in range(order + 1)
        ]

        def known(r: int, lower: list[Expr]) -> Expr:
            return (
                one[r] - parts[r] + Add(*(comb(r, j) * taken[r - j] * lower[j] for j in range(r)))
            )

        def after(times: Expr, r: int, outer: Region) -> Expr:
            def term(i: Expr, inner: Region) -> Expr:
                lower = [S.One, *(after(times - 1 - i, j, inner) for j in range(1, r))]
                return inner.power(q, i) * known(r, lower)

            return sum_over(term, S.Zero, times - 1, outer) + outer.power(q, times) * one[r]

        if not self.endless and not (self.times.is_Integer and self.times <= _MOST_BY_RECURRENCE):
            return [S.One, *(after(self.times, r, region) for r in range(1, order + 1))]
        if self.endless:
            moments = [S.One]
            for r in range(1, order + 1):
                moments.append(collect_terms(known(r, moments) / (1 - q), region))
            return moments
        moments = one
        for _ in range(self.times):
            higher = (expanded(known(r, moments) + q * moments[r]) for r in range(1, order + 1))
            moments = [S.One, *higher]
        return moments

    @formula("pgf")
    def _by_geometric_series(self, x: Symbol, region: Region) -> Expr | None:
        if self.has_numeric_shape and not self.die.finite:
            return None
        self._again(region)
        stop = self._partial(lambda v, _: x**v, False, region)
        again = self._partial(lambda v, _: x ** (v - self.penalty), True, region)
        if not self.endless:
            last = self._scored.pgf(x, region)
            return stop * geometric(again, self.times, region) + again**self.times * last
        (a, b), (c, d) = (together(part).as_numer_denom() for part in (stop, again))
        common = lcm(b, d) if b.is_polynomial() and d.is_polynomial() else b * d
        top, bottom = a * together(common / b), common - c * together(common / d)
        return (top.collect(x) if top.is_Add else top) / bottom

    @formula("chance")
    def _by_blocks(self, low: Expr, high: Expr, region: Region) -> Expr:
        """With only the top face exploding, a total shows how often it did."""
        top, (least, most) = self.faces.single, self.die.bounds(region)
        if top is None or not self.score.plain or not region.le(most, top):
            raise NoClosedForm
        step, q = top - self.penalty, self._again(region)
        if not (region.le(self.penalty, least) and region.le(1, step)):
            raise NoClosedForm

        def explosions(t: Expr, inner: Region) -> tuple[Expr, Expr, bool]:
            count, rest = inner.divmod(t - self.penalty, step)
            if not self.endless and inner.le(self.times, count):
                return self.times, t - self.times * step, True
            return count, rest + self.penalty, False

        def at_most(t: Expr, inner: Region) -> Expr:
            if inner.lt(t, self.penalty):
                return S.Zero
            count, face, _ = explosions(t, inner)
            return 1 - inner.power(q, count) * self.die.chance(face + 1, INFINITY, inner)

        if low != high:
            return by_cdf(at_most, low, high, region)
        if region.lt(low, least):
            return S.Zero
        count, face, _ = explosions(low, region)
        return region.power(q, count) * self.die.pmf(face, region)

    @formula("chance")
    def _by_explosions(self, low: Expr, high: Expr, region: Region) -> Expr:
        return self.repeated_chance(S.One, low, high, region)

    def repeated_chance(self, count: Expr, low: Expr, high: Expr, region: Region) -> Expr:
        """With one exploding face, the number of explosions is negative binomial."""
        if self.faces.single is None and self.endless and region.is_explicit and count != 1:
            return self._rolls_chance(count, low, high, region)
        if self.faces.single is None or not self.endless:
            raise NoClosedForm
        step, q = self.score.of(self.faces.single, region) - self.penalty, self._again(region)
        last = self.score.applied(Reroll(self.die, self.faces, INFINITY))
        rest = repeat(count, last)
        if region.eq(step, 0) or region.eq(count, 0):
            return rest.chance(low, high, region)
        least, most = rest.bounds(region)
        if is_infinite(least) or is_infinite(most):
            raise NoClosedForm
        if least == most:
            rest = Constant(least)
        if not region.le(1, step):
            if not region.is_explicit:
                raise NoClosedForm
            return self._falling(count, step, rest, (low, high), region)

        def share(t: Expr, ends: Bounds, first: list[Expr], outer: Region) -> Expr:
            def term(g: Expr, inner: Region) -> Expr:
                inner = inner.within(g * step, -INFINITY, t - least)
                chance = rest.chance(moved(ends[0], -g * step), moved(ends[1], -g * step), inner)
                return negative_binomial(count, g, q, inner) * chance

            if outer.lt(t, least):
                return S.Zero
            if least == most and ends[0] == ends[1]:
                g, left = outer.divmod(t - least, step)
                return term(g, outer) if outer.eq(left, 0) else S.Zero
            return explicit_sum(term, [S.Zero, *first], [outer.floor(t - least, step)], outer)

        if low == high:
            return share(low, (low, low), [low - most] if step == 1 else [], region)
        return by_cdf(lambda t, inner: share(t, (-INFINITY, t), [], inner), low, high, region)

    def _falling(self, count: Expr, step: Expr, rest: Recipe, ends: Bounds, region: Region) -> Expr:
        """Return the chance of a range if explosions subtract, so that enough of them pass it."""

        def given(g: Expr, inner: Region) -> Expr:
            low, high = (moved(end, -g * step) for end in ends)
            if inner.lt(rest.bounds(inner)[1], low):
                return S.Zero
            return rest.chance(low, high, inner)

        if is_infinite(ends[0]):
            return 1 - self._falling(count, step, rest, (ends[1] + 1, INFINITY), region)
        return explosions(count, self.die, self.faces).weighted_sum(given, S.Zero, INFINITY, region)

    @recursive("expect")
    def _roll_by_roll(self, function: Term, region: Region, most: Expr = INFINITY) -> Expr:
        """Return the mean of a function that is 0 above ``most``: m rolls to spare, u so far."""
        least = self.die.bounds(region)[0]
        is_cut = most is not INFINITY and self.score.plain and region.le(self.penalty, least)
        if self.endless and not (is_cut and region.lt(self.penalty, least)):
            raise NoClosedForm

        def body(again: Again, variables: Sequence[Expr], outer: Region) -> Expr:
            spare, total = variables

            def after(face: Expr, inner: Region) -> Expr:
                reached = total + self.score.of(face, inner)
                if (self.endless or inner.le(1, spare)) and self.faces.has(face, inner):
                    return again(spare - 1, reached - self.penalty)
                return function(reached, inner)

            if self.endless or (is_cut and not self.die.plainly_finite):
                first = S(self.penalty + 1) if self.endless else least  # so that u always rises
                return self.die.weighted_sum(after, first, most - total, outer)
            return self.die.expect(after, outer)

        return recursion({"m": 0 if self.endless else self.times, "u": 0}, body, region)

    @recursive("chance")
    def _chance_roll_by_roll(self, low: Expr, high: Expr, region: Region) -> Expr:
        if high is INFINITY:
            return 1 - self._chance_roll_by_roll(-INFINITY, low - 1, region)
        return self._roll_by_roll(is_between(low, high), region, high)

    @fallback("chance")
    def _by_recurrence(self, low: Expr, high: Expr, region: Region) -> Expr:
        """A small total is one roll that stops, or one that explodes and a smaller total."""
        last = low - 1 if high is INFINITY else high
        plain = self.endless and self.score.plain and not self.penalty
        if not (plain and last.is_Integer and last <= _MOST_BY_RECURRENCE):
            raise NoClosedForm
        if not region.le(1, self.die.bounds(region)[0]):
            raise NoClosedForm
        stop, again, found = [S.Zero], [S.Zero], [S.Zero]
        for t in range(1, last + 1):
            p = self.die.pmf(Integer(t), region)
            explodes = p != 0 and self.faces.has(Integer(t), region)
            again.append(p if explodes else S.Zero)
            stop.append(S.Zero if explodes else p)
            found.append(expanded(stop[t] + Add(*(again[v] * found[t - v] for v in range(1, t)))))

        def pmf(t: Expr, inner: Region) -> Expr:
            if not t.is_Integer:
                raise NoClosedForm
            return found[t] if t > 0 else S.Zero

        return by_pmf(pmf, low, high, (S.One, INFINITY), region)

    def _roll(self, again: bool, region: Region) -> Copies:
        """Return what one roll adds, on the exploding faces or on the others."""
        penalty = self.penalty if again else 0

        def pmf(added: Expr, outer: Region) -> Expr:
            face = added + penalty
            if not self.score.plain:
                return self._partial(lambda v, r: indicator(r.eq(v, face)), again, outer)
            return self.die.pmf(face, outer) if self.faces.has(face, outer) == again else S.Zero

        low, high = self._scored.bounds(region)
        if again and self.score.plain:
            low = region.max(low, self.faces.hull(region)[0])
        return Copies(S.One, pmf, low - penalty, high - penalty)

    @explicit("chance")
    def _by_rolls(self, low: Expr, high: Expr, region: Region) -> Expr:
        return self._rolls_chance(S.One, low, high, region)

    def _rolls_chance(self, count: Expr, low: Expr, high: Expr, region: Region) -> Expr:
        if self.die.fair_faces and self._again(region.splitting()) == 0:
            return repeat(count, self._scored).chance(low, high, region)
        again, stop = self._roll(True, region), self._roll(False, region)._replace(number=count)
        last = stop._replace(pmf=self._scored.pmf)
        chance = partial(exploded_chance, again, stop, last, self.times)
        return total_between(chance, low, high, region)


def explosions(count: Expr, die: Recipe, faces: Selection) -> Recipe:
    """Return how often some dice explode, if there is no limit."""
    return repeat(count, Explode(Event(die, faces), between(1, 1), INFINITY))


def roll_exploding(die: Recipe, faces: Selection, times: Expr, rng: Random) -> list[int]:
    """Roll one die and every die that it adds."""
    rolls = [die.roll(rng)]
    while rolls[-1] in faces and (times is INFINITY or len(rolls) <= times.p):
        require("work", len(rolls) * 10 * ROLL_WORK, "Rolling the explosions")
        rolls.append(die.roll(rng))
    return rolls


def top_face(die: Recipe) -> Selection:
    """Return the face that explodes by default."""
    if die.bounds_attained:
        top = by_cases(lambda region: die.bounds(region)[1], domain(die).region(), polish=False)
        if not top.is_Piecewise and top is not INFINITY:
            return between(top, top)
    if die.finite:
        top = Integer(next(reversed(die.table())))
        return between(top, top)
    raise DiceError(f"{die!r} has no known top face. Name the faces that explode.")


def explode_arguments(die: Recipe, faces: Selection, times: Expr) -> str:
    words = [written_faces(faces, die.shown_as)]
    with suppress(DiceError):
        if die.shown_as is None and die.bounds_attained and faces == top_face(die):
            words = []
    return ", ".join(words + ([] if times is INFINITY else [f"times={written(times)}"]))


def endless_refusal(die: Recipe, faces: Selection) -> DiceError:
    return DiceError(
        f"Exploding on {faces!r} would never end: {die!r} shows nothing else. "
        + advice("Set times=.", "To explode once, write xo.")
    )


@builds(Explode)
def explode(
    die: Recipe, faces: Selection, times: object, penalty: int = 0, score: Score = _FACE
) -> Recipe:
    limit = repetitions(times)
    if never_stops(die, faces, limit):
        raise endless_refusal(die, faces)
    return Explode(die, faces, limit, penalty, score)
