"""The choice of a formula for the chance of a total.

Fair dice have de Moivre's formula, equal dice a multinomial one, and the rest are convolved. The
parts are totals again, so this module and ``totals`` import each other.
"""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from itertools import pairwise

from sympy import Expr, S

from symdice.base.errors import NoClosedForm
from symdice.formulas.counting.pieces import total_between
from symdice.formulas.dice.multinomials import multinomial_chance, negative_binomial
from symdice.formulas.dice.totals import fair_chance, is_middle
from symdice.formulas.engine.ranges import by_cdf, by_pmf
from symdice.formulas.engine.region import INFINITY, Region, is_infinite, moved
from symdice.formulas.engine.sums import explicit_sum, sum_over
from symdice.kernels.series.series import Series
from symdice.mechanics.dice import totals
from symdice.mechanics.dice.faces import Uniform, bernoulli_die
from symdice.mechanics.dice.scaling import Scale
from symdice.recipes.constants import Constant
from symdice.recipes.recipe import Recipe

Repeated = tuple[Expr, Recipe]
_MOST_TERMS_FROM_1 = 6
_MOST_CONVOLVED = 6
_MOST_FACES_BY_CASES = 4


def _fair(die: Recipe, region: Region) -> tuple[Expr, Expr] | None:
    if isinstance(die, Scale) and die.factor == -1 and (faces := die.die.fair(region)):
        return 1 - faces[0] - faces[1], faces[1]
    return die.fair(region)


def _is_a_coin(die: Recipe) -> bool:
    return die.small_table is not None and len(die.small_table) <= 2


def are_plain(parts: list[Repeated], region: Region) -> bool:
    """Tell whether all the dice are fair or have only two faces."""
    return all(_fair(die, region) or _is_a_coin(die) for _, die in parts)


def _joined(parts: list[Repeated]) -> Recipe:
    return totals.add(*(totals.repeat(count, die) for count, die in parts))


def of_parts(parts: list[Repeated], low: Expr, high: Expr, region: Region) -> Expr:
    """Return the chance that the total of some repeated dice lies in a range."""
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
    many = totals.repeat(scaled[0][0], scaled[0][1].die)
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
        return Scale(die.factor, totals.repeat(count, die.die)).chance(low, high, region)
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
        return _convolved(die, totals.repeat(count - 1, die), low, high, region)
    if len(faces) > 2 and count.is_Integer and die.has_numeric_shape:
        raise NoClosedForm  # the table is plainer than nested sums
    is_near = all(is_infinite(end) or end.is_Integer for end in (low, high))
    if len(faces) > _MOST_FACES_BY_CASES and not (die.has_numeric_shape or is_near):
        raise NoClosedForm  # each case of the die would get nested sums of its own
    runs = 1 + sum(v + 1 != w or p != q for (v, p), (w, q) in pairwise(faces))
    if len(faces) > 2 * runs and not is_near:
        raise NoClosedForm  # a sum for each run of equally likely faces is shorter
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
    return isinstance(die, totals.Total) and any(not n.is_Integer for n, _ in die.flat[0])


def _convolved(a: Recipe, b: Recipe, low: Expr, high: Expr, region: Region) -> Expr:
    (a_low, a_high), (b_low, b_high) = a.bounds(region), b.bounds(region)
    bounded_below = not (is_infinite(a_low) or is_infinite(b_low))
    short = [die for die in (a, b) if die.small_table is not None]
    if short and (
        low.is_Number and high.is_Number or not isinstance(short[0], totals.Total | Uniform)
    ):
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
