"""Cases that say less than they seem to: a long formula for n = 0 or 1, or one sum given twice."""

from __future__ import annotations

from itertools import combinations, product

from sympy import And, Eq, Expr, Max, Min, S, binomial, expand_func

from symdice.algebra.recursions import Recursion
from symdice.algebra.unevaluated import cases
from symdice.formulas.engine.like_terms import collect_terms, length
from symdice.formulas.engine.piecewise import at_point, by_value, edges_of
from symdice.formulas.engine.region import Region
from symdice.formulas.presenting.case_lists import in_one_list, regions_of
from symdice.formulas.presenting.finite_sum import Sum
from symdice.formulas.presenting.walking import Known, outside_in

_MOST_POINTS = 3
_FARTHEST = 12
_A_CONDITION = 6  # its length, roughly


def _value_there(value: Expr, point: dict[Expr, Expr], region: Region) -> Expr:
    """Return the short form of a formula at a point; NaN if SymPy cannot put the point in."""
    try:
        there = at_point(value, point)
    except (ZeroDivisionError, TypeError):
        return S.NaN
    if there.has(S.NaN, S.ComplexInfinity):
        return S.NaN
    pairs = {c: expand_func(c) for c in there.atoms(binomial) if c.args[1] == 2}
    return min((collect_terms(form, region) for form in (there, there.xreplace(pairs))), key=length)


def _at_its_points(value: Expr, regions: list[Region]) -> list[tuple[Expr, Expr]]:
    """Return a formula at each of the few points that it serves, if that is shorter."""
    edges = [edge for region in regions for edge in edges_of(region)]
    is_near = all(
        p and all(v.is_Integer and abs(v) <= _FARTHEST for v in p.values()) for p, _ in edges
    )
    if not is_near or len(edges) > _MOST_POINTS or value.is_number or value.has(Recursion):
        return []
    found = [
        (_value_there(value, point, region), And(*(Eq(*item) for item in point.items())))
        for point, region in edges
    ]
    values = {there for there, _ in found}
    size = sum(map(length, values)) + _A_CONDITION * (len(values) - 1)
    return found if S.NaN not in values and size < length(value) else []


def with_plain_edges(answer: Expr, known: Known) -> Expr:
    """Put in the numbers where a formula is left for only a few, such as n = 0 and n = 1."""
    groups = by_value(regions_of(answer, known))
    points = {value: _at_its_points(value, regions) for value, regions in groups.items()}
    if not any(points.values()):
        return answer
    branches = []
    for value, when in answer.args:
        branches += [(there, And(when, at)) for there, at in points.get(value, ())]
        branches.append((value, when))
    plainer = in_one_list(cases(*branches), known)
    return plainer if length(plainer) < length(answer) else answer


def _either(one: Expr, other: Expr, here: list[Known], there: list[Known]) -> Expr | None:
    """Return a limit that is ``one`` in the first regions and ``other`` in the second."""
    for extreme, gap in ((Max, one - other), (Min, other - one)):
        if all(k.surely(0, gap) for k in here) and all(k.surely(gap, 0) for k in there):
            return extreme(one, other)
    return None


def _swapped(value: Expr, old: Expr, new: Expr, known: Known) -> Expr:
    return outside_in(value, lambda part, _: new if part == old else None, known)


def _as_one(one: Expr, other: Expr, here: list[Known], there: list[Known]) -> Expr | None:
    """Return a formula for two cases that differ only in the limits of a sum."""
    for ours, theirs in product(one.atoms(Sum), other.atoms(Sum)):
        (*head, low, high), (*same, first, last) = ours.outer_level(), theirs.outer_level()
        if head != same or _swapped(one, ours, theirs, here[0]) != other:
            continue
        limits = _either(low, first, here, there), _either(high, last, here, there)
        if None not in limits:
            both = Sum(head[0], (head[1], *limits))
            return _swapped(one, ours, both, here[0])
    return None


def with_joined_limits(answer: Expr, known: Known) -> Expr:
    """Write one sum from Max(0, k - n), in place of one from 0 and the same from k - n."""
    if not answer.is_Piecewise or sum(value.has(Sum) for value, _ in answer.args) < 2:
        return answer
    groups = {
        value: [known._replace(region=region) for region in regions]
        for value, regions in by_value(regions_of(answer, known)).items()
    }
    for one, other in combinations(groups, 2):
        if (both := _as_one(one, other, groups[one], groups[other])) is not None:
            branches = ((both if v in (one, other) else v, when) for v, when in answer.args)
            return with_joined_limits(cases(*branches), known)
    return answer
