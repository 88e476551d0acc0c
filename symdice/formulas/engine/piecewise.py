"""Joining the cases of a formula into a short ``Piecewise``."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from sympy import (
    Add,
    And,
    Basic,
    Dummy,
    Eq,
    Expr,
    Or,
    Piecewise,
    S,
    Sum,
    Symbol,
    Tuple,
    expand,
    factorial,
    harmonic,
)
from sympy.logic.boolalg import Boolean

from symdice.algebra.evaluation import Undefined, Unknown
from symdice.algebra.inequalities import Inequality, is_possible, nonnegative
from symdice.base.errors import TooLarge
from symdice.base.limits import current, within
from symdice.formulas.engine.indices import outer_level
from symdice.formulas.engine.like_terms import collect_terms, length
from symdice.formulas.engine.polynomials import is_zero
from symdice.formulas.engine.region import Outside, Region, cases, searching
from symdice.kernels.values import exact_value

_MOST_COMPARED = 60  # cases; comparing them in pairs is quadratic
_WIDEST_EDGE = 3
_LONGEST_SUM = 8  # terms that are written out
_FARTHEST = 200  # a larger number in a power or a power sum may take long
_A_GLANCE = 10**7  # of work, or a thousand terms of a sum
_Point = dict[Expr, Expr]


def edges_of(region: Region, depth: int = 3) -> list[tuple[_Point, Region]]:
    """Cover a thin region by substitutions such as s = 1. A thick one gets the empty one."""
    for width in range(1, _WIDEST_EDGE + 1) if depth else ():
        for row in region.inequalities:
            if region.allows(row.plus(-width)):
                continue
            for symbol, slope in row.terms:
                rest = row.expr - slope * symbol
                if symbol.is_Symbol and abs(slope) == 1 and not rest.has(symbol):
                    return [
                        ({**inner, symbol: value.xreplace(inner)}, part)
                        for value in ((gap - rest) * slope for gap in range(width))
                        if (edge := _substituted(region, {symbol: value}))
                        for inner, part in edges_of(edge, depth - 1)
                    ]
    return [({}, region)]


def _substituted(region: Region, point: _Point) -> Region:
    rows = (
        nonnegative(row.expr.xreplace(point)) if any(map(row.mentions, point)) else row
        for row in region.inequalities
    )
    return Region(row for row in rows if row.terms or row.constant < 0)


def _terms(total: Sum, point: _Point) -> list[tuple[Expr, _Point]] | None:
    """Return a sum's term with each value of its index, if it is short at the point."""
    term, (index, low, high) = outer_level(total)
    low, high = low.xreplace(point), high.xreplace(point)
    size = expand(high - low + 1)
    if not (size.is_Integer and 0 <= size <= _LONGEST_SUM):
        return None
    return [(term, {**point, index: low + i}) for i in range(size)]


def at_point(expr: Expr, point: _Point) -> Expr:
    """Substitute, and write out the sums that become short."""

    def short(total: Sum) -> Expr:
        terms = _terms(total, {})
        return total if terms is None else Add(*(at_point(*term) for term in terms))

    expr = expr.xreplace(point)
    return expr.xreplace({total: short(total) for total in expr.atoms(Sum)})


def _powers(expr: Basic, point: _Point) -> Iterator[Expr]:
    """Yield each power at a point by itself, so that no factor of 0 can hide its pole."""
    if isinstance(expr, Sum) and (terms := _terms(expr, point)) is not None:
        for term in terms:
            yield from _powers(*term)
        return
    if expr.is_Pow:
        yield expr.xreplace(point)
    for part in expr.args:
        yield from _powers(part, point)


def _plainly_differ(formula: Expr, value: Expr, point: _Point) -> bool:
    """Compare two formulas at one place, which is far quicker than to subtract them."""
    symbols = sorted(Tuple(formula, value, *point.values()).atoms(Symbol) - {*point}, key=str)
    sample = {symbol: S(3 + i % 5) for i, symbol in enumerate(symbols)}
    with suppress(Undefined, Unknown, TooLarge), within(current()._replace(work=_A_GLANCE)):
        sample |= {symbol: exact_value(place, sample) for symbol, place in point.items()}
        values = exact_value(formula, sample), exact_value(value, sample)
        return all(v.is_Rational for v in values) and values[0] != values[1]
    return False


def _serves(formula: Expr, value: Expr, edges: list[tuple[_Point, Region]]) -> bool:
    """Tell whether ``formula`` is defined and equal to ``value`` on all the edges."""
    counted = formula.atoms(harmonic, factorial) - value.atoms(harmonic, factorial)
    for point, edge in edges:
        if not all(edge.surely(0, call.args[0].xreplace(point)) for call in counted):
            return False  # these have no value below 0
        far = any(v.is_Integer and abs(v) > _FARTHEST for v in point.values())
        if not point or far and (formula.has(harmonic) or not formula.is_rational_function()):
            return False
        if _plainly_differ(formula, value, point):
            return False
        try:
            there = at_point(formula, point)
            if there.has(S.NaN, S.ComplexInfinity) or not is_zero(there - at_point(value, point)):
                return False
            new, old = (Tuple(*_powers(expr, point)) for expr in (formula, value))
        except (ZeroDivisionError, TypeError):  # the latter from a case that compares 1/0
            return False
        # What the case divides by is not 0 there. A power in a long sum only seems to divide.
        divisors = {power.base for power in old if power.is_Pow and edge.surely(power.exp, -1)}
        added = Tuple(*(set(new) - set(old)))
        if new.has(S.NaN, S.ComplexInfinity) or edge.poles(added) - divisors:
            return False
    return True


def by_value(found: list[tuple[Region, Expr]]) -> dict[Expr, list[Region]]:
    """Return the regions in which each value applies."""
    groups: dict[Expr, list[Region]] = {}
    for region, value in found:
        groups.setdefault(value, []).append(region)
    return groups


def _merged(found: list[tuple[Region, Expr]]) -> dict[Expr, list[Region]]:
    """Group cases by value, letting a general formula take over the edges where it is right."""
    groups = by_value(found)
    if len(groups) == 1 or len(found) > _MOST_COMPARED:
        return groups
    edges = {region: edges_of(region) for region, _ in found}

    def thinness(value: Expr) -> tuple[int, float]:
        pinned = min((len(point) for r in groups[value] for point, _ in edges[r]), default=9)
        return pinned, -length(value)

    order = sorted(groups, key=thinness)
    for value in reversed(order):
        # All of a value's cases move or none does: moving some would not shorten the answer.
        others = [other for other in order if other != value and other in groups]
        homes = []
        for region in groups[value]:
            region.spend(0)
            home = next((o for o in others if _serves(o, value, edges[region])), None)
            if home is None:
                break
            homes.append((home, region))
        else:
            del groups[value]
            for home, region in homes:
                groups[home].append(region)
    return groups


def _pinned(value: Expr, regions: list[Region]) -> list[tuple[Region, Expr]]:
    """Put in the numbers where a formula is left for one value of a symbol, or a Sum for a few."""
    edges = [(part, point) for part in regions if value.free_symbols for point, _ in edges_of(part)]
    small = all(
        p and all(v.is_Integer and abs(v) <= _FARTHEST for v in p.values()) for _, p in edges
    )
    if not (edges and small and (len(edges) == 1 or value.has(Sum))):
        return [(part, value) for part in regions]
    found = []
    for part, point in edges:
        for symbol, number in point.items():
            part = part.within(symbol, number, number)
        found.append((part, collect_terms(at_point(value, point), part)))
    return found


def _pruned(
    rows: Sequence[Inequality], good: Callable[[list[Inequality]], bool]
) -> list[Inequality]:
    kept = list(rows)
    for row in rows:
        if good(fewer := [other for other in kept if other != row]):
            kept = fewer
    return kept


def essential(rows: Sequence[Inequality], base: Region) -> list[Inequality]:
    """Drop the inequalities that follow from the others and from ``base``."""
    return _pruned(rows, lambda fewer: all(map(base.given(*fewer).implies, rows)))


def describe(regions: list[Region], against: list[Region], base: Region) -> list[list[Inequality]]:
    """Return few short conjunctions that cover ``regions`` and miss all those ``against``."""

    def misses(rows: list[Inequality]) -> bool:
        base.spend(0)
        return not any(is_possible((*other.inequalities, *rows)) for other in against)

    def own(region: Region) -> list[Inequality]:
        return [row for row in region.inequalities if row not in base.inequalities]

    if len(regions) + len(against) > _MOST_COMPARED:
        return [essential(own(region), base) for region in regions]
    rows = list(dict.fromkeys(row for region in regions for row in own(region)))
    hull = [row for row in rows if all(region.implies(row) for region in regions)]
    if misses(hull):
        return [_pruned(hull, misses)]
    covers: list[list[Inequality]] = []
    for region in regions:
        if not any(all(map(region.implies, cover)) for cover in covers):
            covers.append(_pruned(own(region), misses))
    return covers


@lru_cache(maxsize=4096)
def _written(row: Inequality, as_equation: bool) -> Boolean:
    if not as_equation:
        return row.relation()
    facing = row if row.terms[-1][1] > 0 else row.negated().plus(1)
    larger, smaller = facing.sides()
    return Eq(larger, smaller - facing.constant, evaluate=not larger.has(Dummy))


@lru_cache(maxsize=4096)
def _all_of(conditions: frozenset[Boolean]) -> Boolean:
    return And(*conditions)


def conjunction(rows: Sequence[Inequality], base: Region) -> Boolean:
    """Write inequalities as a condition, with an equation where they leave one value."""
    region = base.given(*rows)
    return _all_of(frozenset(_written(row, not region.allows(row.plus(-1))) for row in rows))


def where(test: Callable[[Region], bool | Boolean], region: Region) -> list[Inequality | Boolean]:
    """Return conditions that together say where a test passes: inequalities, if they can."""
    found = [(part, S(verdict)) for part, verdict in cases(test, region)]
    passing = [part for part, verdict in found if verdict is not S.false]
    failing = [part for part, verdict in found if verdict is S.false]
    if not passing:
        return [S.false]
    covers = describe(passing, failing, region)
    needs: list[Inequality | Boolean] = list(covers[0])
    if len(covers) > 1:
        needs = [Or(*(conjunction(rows, region) for rows in covers))]
    for verdict in dict.fromkeys(v for _, v in found if v not in (S.true, S.false)):
        others = [part for part, v in found if v != verdict and v is not S.false]
        covers = (
            describe(others, [part for part, v in found if v == verdict], region) if others else []
        )
        needs.append(Or(verdict, *(conjunction(rows, region) for rows in covers)))
    return needs


def by_cases(
    formula: Callable[[Region], Expr], region: Region, only: Expr | None = None, polish: bool = True
) -> Expr:
    """Return a formula as one expression, right throughout the region.

    >>> from sympy.abc import a
    >>> by_cases(lambda region: region.max(a, 3), Region())
    Piecewise((a, a >= 3), (3, True))
    """
    found = cases(formula, region, only)
    if polish and not all(value.is_Rational for _, value in found):
        with searching():  # even after the numeric route, this is SymPy's work
            found = [(part, collect_terms(value, part)) for part, value in found]
    if not found:
        raise Outside
    groups = _merged(found)
    if 1 < len(groups) <= _MOST_COMPARED:
        pinned = [case for item in groups.items() for case in _pinned(*item)]
        if any(value not in groups for _, value in pinned):
            groups = _merged(pinned)
    return listed(groups, region)


def listed(groups: dict[Expr, list[Region]], region: Region) -> Expr:
    """Return values, each with the parts of the region where it applies, as one expression."""
    # The interesting formulas come first, and a constant is left for "otherwise".
    order = sorted(groups, key=lambda value: (value == 0, not value.free_symbols))
    branches = []
    for i, value in enumerate(order[:-1]):
        later = [part for other in order[i + 1 :] for part in groups[other]]
        covers = describe(groups[value], later, region)
        branches.append((value, Or(*(conjunction(rows, region) for rows in covers))))
    if not branches:
        return order[-1]
    return Piecewise(*branches, (order[-1], True), evaluate=len(branches) < _MOST_COMPARED)
