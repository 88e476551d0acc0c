"""One list of cases: the main one first, ranges in rising order, and edges named as they are.

The conditions are read back into regions that do not overlap, which can then be put in any order
and described afresh. A list whose conditions are not all about integers stays as it is.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from functools import partial, reduce
from itertools import pairwise

from sympy import (
    ITE,
    Add,
    And,
    Basic,
    Eq,
    Expr,
    Max,
    Min,
    Mod,
    Not,
    Or,
    Piecewise,
    Pow,
    S,
    default_sort_key,
    ff,
    floor,
)
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symdice.algebra import unevaluated
from symdice.algebra.inequalities import Inequality, nonnegative
from symdice.base.errors import NoClosedForm
from symdice.formulas.engine.like_terms import length
from symdice.formulas.engine.piecewise import (
    at_point,
    by_cases,
    by_value,
    conjunction,
    describe,
    listed,
)
from symdice.formulas.engine.polynomials import is_zero
from symdice.formulas.engine.region import Region, cases, is_infinite
from symdice.formulas.presenting.finite_sum import Sum, adding_up
from symdice.formulas.presenting.walking import Known, in_parts, stays_nonnegative

_MOST_COMPARISONS = 14  # the regions can double with each
_MOST_REGIONS = 30
_WIDEST_EDGE = 12
_Rows = list[Inequality]
_Covers = dict[Expr, list[_Rows]]  # for each value, conjunctions that miss all the other values


def _without_floor(row: Inequality, known: Known) -> Inequality:
    """Write floor(t/3) >= s as t >= 3*s, and floor(t/3) <= s as t < 3*(s + 1)."""
    floors = [(unknown, c) for unknown, c in row.terms if unknown.has(floor)]
    if len(floors) != 1 or not isinstance(floors[0][0], floor) or abs(floors[0][1]) != 1:
        return row
    (rounded, sign), (top, bottom) = floors[0], floors[0][0].args[0].as_numer_denom()
    rest = row.expr - sign * rounded
    if not (known.is_whole(top) and known.surely(1, bottom)):
        return row
    return nonnegative(top + bottom * rest if sign == 1 else bottom * (rest + 1) - 1 - top)


def _row_holds(row: Inequality, region: Region) -> bool:
    has_extreme = any(isinstance(unknown, Max | Min) for unknown, _ in row.terms)
    return (has_extreme and stays_nonnegative(row.expr, region)) or region.holds(row)


def _holds(condition: Basic, known: Known, region: Region) -> bool:
    if condition in (S.true, S.false):
        return bool(condition)
    if isinstance(condition, And | Or):
        parts = sorted(condition.args, key=default_sort_key)
        return (all if isinstance(condition, And) else any)(_holds(p, known, region) for p in parts)
    if condition.is_Relational and condition.rel_op == "!=":
        return not _holds(Not(condition), known, region)
    if (rows := known.rows(condition)) is None:
        raise NoClosedForm
    return all(_row_holds(_without_floor(row, known), region) for row in rows)


def _is_zero_power(part: Basic) -> bool:
    return isinstance(part, Pow) and part.base == 0


def _can_be_cut(part: Basic, known: Known) -> bool:
    """Tell whether a sum's term has cases that are ranges of its index, such as j <= t - n."""
    if not isinstance(part, Sum):
        return False
    term, index, first, last = part.outer_level()
    if not (isinstance(term, Piecewise) and known.is_whole(first) and known.is_whole(last)):
        return False
    relations = (relation for _, when in term.args for relation in when.atoms(Relational))
    moving = ((r.lhs - r.rhs).as_independent(index, as_Add=True)[1] for r in relations)
    return all(own in (0, index, -index) for own in moving)


def _hidden_cases(expr: Basic, known: Known) -> list[Basic]:
    """List the parts outside all sums that are one thing here and another there."""
    is_hiding = isinstance(expr, Piecewise | ff) or _is_zero_power(expr) or _can_be_cut(expr, known)
    inner = () if isinstance(expr, Sum | Boolean) else expr.args
    found = [hiding for part in inner for hiding in _hidden_cases(part, known)]
    return [expr, *found] if is_hiding else found


def _chosen(branches: Piecewise, known: Known, region: Region) -> Expr:
    for value, when in branches.args:
        if _holds(when, known, region):
            return value
    raise NoClosedForm


def _decided_limit(limit: Expr, region: Region) -> Expr:
    if isinstance(limit, Max | Min):
        return reduce(region.max if isinstance(limit, Max) else region.min, limit.args)
    return limit


def _cut(total: Sum, known: Known, region: Region) -> Expr:
    """Write a sum with cases inside as one sum for each case, over the range where it applies."""
    term, index, first, last = total.outer_level()
    first, last = (_decided_limit(limit, region) for limit in (first, last))
    inner, pieces = region.within(index, first, last), []
    for part, value in cases(partial(_chosen, term, known.inside(total)), inner, only=index):
        low, high = first, last
        for row in part.inequalities[len(inner.inequalities) :] if value != 0 else ():
            slope = dict(row.terms).get(index, 0)
            if abs(slope) != 1 or (end := index - slope * row.expr).has(index):
                raise NoClosedForm
            low, high = (region.max(low, end), high) if slope > 0 else (low, region.min(high, end))
        if value != 0 and region.le(low, high):
            is_single = region.surely(high, low) and not value.has(Sum)
            piece = value.xreplace({index: low}) if is_single else Sum(value, (index, low, high))
            pieces.append(piece)
    return Add(*pieces)


def _decided(expr: Expr, known: Known, region: Region) -> Expr:
    """Return what an expression is in a region, which splits until no case is left."""
    if isinstance(expr, Piecewise):
        return _decided(_chosen(expr, known, region), known, region)
    if _is_zero_power(expr) and known.is_whole(expr.exp) and region.le(0, expr.exp):
        return S.Zero if region.le(1, expr.exp) else S.One
    if isinstance(expr, ff) and all(map(known.is_whole, expr.args)):
        top, count = expr.args
        return S.Zero if region.surely(0, top) and region.lt(top, count) else expr
    if isinstance(expr, Sum):
        return _cut(expr, known, region) if _can_be_cut(expr, known) else expr
    return in_parts(expr, lambda part, _: _decided(part, known, region), known)


def _are_few(answer: Expr) -> bool:
    return len(answer.atoms(Relational)) <= _MOST_COMPARISONS


def with_cases_outside(answer: Expr, known: Known, merge: bool = True) -> Expr:
    """Join cases within cases into one list, with those that 0**n or a sum's term hides."""
    hidden = set(_hidden_cases(answer, known))
    if isinstance(answer, Piecewise):
        hidden.remove(answer)
    if not hidden or len(hidden) > _MOST_COMPARISONS or not _are_few(answer):
        return answer
    return in_one_list(answer, known, merge)


def in_one_list(answer: Expr, known: Known, merge: bool = True) -> Expr:
    """Decide all cases afresh. With ``merge``, a formula takes over the edges where it is right."""
    decided, region = partial(_decided, answer, known), known.region
    try:
        if merge:
            joined = by_cases(decided, region, polish=False)
        else:
            joined = listed(by_value(cases(decided, region)), region)
    except NoClosedForm:
        return answer
    return adding_up(joined) if length(joined) <= 2 * length(answer) + 20 else answer


def _is_zero_on_edge(value: Expr, row: Inequality) -> bool:
    """Tell whether a formula is 0 wherever an inequality is only just met."""
    for symbol, slope in reversed(row.terms):
        rest = row.expr - slope * symbol
        if symbol.is_Symbol and abs(slope) == 1 and value.has(symbol) and not rest.has(symbol):
            if abs(row.constant) > 100 and not value.is_rational_function():
                return False  # a large number in a power or a sum may take long
            try:
                there = at_point(value, {symbol: -rest * slope})
            except (ZeroDivisionError, TypeError):
                return False
            return there == 0 or (there.is_polynomial() and is_zero(there))
    return False


def _trimmed(value: Expr, rows: _Rows, base: Region) -> _Rows:
    """Cut off the ends of a range at which its formula is 0.

    A sum of powers may be 0 for long, and is then left whole.
    """
    rows = list(rows)
    widest = _WIDEST_EDGE if value.is_rational_function() else 1
    for place, row in enumerate(rows):
        widths = (w for w in range(widest + 1) if not _is_zero_on_edge(value, row.plus(-w)))
        if (width := next(widths, 0)) and base.given(*rows).allows(row.plus(-width)):
            rows[place] = row.plus(-width)
    return rows


def _span(symbol: Expr, region: Region) -> tuple[Expr, Expr]:
    return region.least(symbol), -region.least(-symbol)


def _condition(rows: _Rows, base: Region) -> Boolean:
    """Write inequalities as a condition, with n = 0 and t = 0 in place of n = 0 and t = n."""
    region, pinned = base.given(*rows), {}
    unknowns = {unknown for row in rows for unknown, _ in row.terms}
    if all(u.is_Symbol for u in unknowns) and any(len(row.terms) > 1 for row in rows):
        for symbol in unknowns:
            low = region.least(symbol)
            if not is_infinite(low) and region.surely(symbol, low):
                pinned[symbol] = low
    others = (nonnegative(row.expr.xreplace(pinned)) for row in rows) if pinned else rows
    for symbol, number in pinned.items():
        base = base.within(symbol, number, number)
    rest = conjunction([row for row in others if not base.implies(row)], base)
    parts = [*(Eq(*item) for item in pinned.items()), *And.make_args(rest)]
    return And(*(part.canonical if part.is_Relational else part for part in parts))


def _is_a_residue(row: Inequality) -> bool:
    """Every second integer is no edge."""
    return len(row.terms) == 1 and isinstance(row.terms[0][0], Mod)


def _in_reading_order(covers: _Covers, scale: Expr, base: Region) -> list[Expr]:
    """Sort cases along a symbol. A lone formula goes first, edges and endless constants last."""
    if len(covers) == 1:
        return list(covers)
    ranges = {value: own[0] for value, own in covers.items()}
    regions = {value: base.given(*rows) for value, rows in ranges.items()}
    thin = {
        value
        for value, rows in ranges.items()
        if not all(regions[value].allows(row.plus(-1)) or _is_a_residue(row) for row in rows)
    }
    formulas = [value for value in ranges if value not in thin and value.has(scale)]
    is_table = all(row.mentions(scale) for rows in ranges.values() for row in rows)

    def place(value: Expr) -> tuple[int, Expr, Expr]:
        low, high = _span(scale, regions[value])
        if formulas == [value]:
            return 0, low, high
        is_scattered = len(covers[value]) > 1 and not is_table
        is_tail = value.is_number and (is_infinite(low) or is_infinite(high) or is_scattered)
        is_edge = value in thin and bool(formulas) and not is_table
        return 2 if is_tail or is_edge else 1, low, high

    return sorted(ranges, key=place)


def _by_intervals(answer: Piecewise, known: Known) -> _Covers | None:
    """Return where each value applies, if all the conditions compare one symbol with numbers."""
    tests = {relation: known.rows(relation) or [] for relation in answer.atoms(Relational)}
    rows = [row for own in tests.values() for row in own]
    if not rows or not all(tests.values()) or any(len(row.terms) != 1 for row in rows):
        return None
    symbol, *others = {row.terms[0][0] for row in rows}
    if others or not symbol.is_Symbol or answer.has(Not, ITE):
        return None

    def holds(condition: Basic, at: int) -> bool:
        if isinstance(condition, And | Or):
            join = all if isinstance(condition, And) else any
            return join(holds(part, at) for part in condition.args)
        own = tests[condition] if condition is not S.true else []
        return all(row.terms[0][1] * at + row.constant >= 0 for row in own)

    starts = sorted({-row.constant if row.terms[0][1] > 0 else row.constant + 1 for row in rows})
    values = [
        next(v for v, when in answer.args if holds(when, at)) for at in (starts[0] - 1, *starts)
    ]
    covers: _Covers = {}
    begun: _Rows = []
    for (value, following), start in zip(pairwise([*values, None]), [*starts, None], strict=True):
        if following is None or value != following:
            edge = [] if start is None else [Inequality(((symbol, 1),), -start)]
            if known.region.given(*(interval := [*begun, *(row.negated() for row in edge)])):
                covers.setdefault(value, []).append(interval)
            begun = edge
    return covers


def regions_of(answer: Expr, known: Known) -> list[tuple[Region, Expr]]:
    """Return a list of cases as regions with their values; nothing if that cannot be done."""
    if not (isinstance(answer, Piecewise) and _are_few(answer)):
        return []
    try:
        found = cases(partial(_chosen, answer, known), known.region)
    except NoClosedForm:
        return []
    return found if len(found) <= _MOST_REGIONS else []


def _without_spares(covers: list[_Rows], own: list[Region]) -> list[_Rows]:
    """Drop each alternative without which the others still cover these regions."""
    for cover in sorted(covers, key=len, reverse=True):
        others = [other for other in covers if other is not cover]
        if all(any(all(map(region.implies, other)) for other in others) for region in own):
            covers = others
    return covers


def _any_of(conditions: list[Boolean]) -> Boolean:
    """Join alternatives, and say only once what they all ask."""
    parts = [set(And.make_args(condition)) for condition in conditions]
    shared = set.intersection(*parts)
    return And(*shared, Or(*(And(*(own - shared)) for own in parts)))


def _by_regions(answer: Piecewise, known: Known) -> _Covers | None:
    """Return where each value applies, for any conditions on integers."""
    if not (found := regions_of(answer, known)):
        return None

    def described(value: Expr, against: Collection[Expr]) -> list[_Rows]:
        own, others = ([r for r, v in found if v in kind] for kind in ([value], against))
        return _without_spares(describe(own, others, known.region), own)

    otherwise, occurring = answer.args[-1].expr, {value for _, value in found}
    values = [v for v in dict.fromkeys(v for v, _ in answer.args) if v in occurring - {otherwise}]
    covers = {value: described(value, occurring - {value}) for value in values}
    return covers | ({otherwise: []} if otherwise in occurring else {})


def with_ordered_cases(answer: Expr, known: Known) -> Expr:
    """Order a list of cases, and let each range end where its formula stops mattering."""
    if not isinstance(answer, Piecewise) or answer.args[-1].cond != S.true:
        return answer
    base, otherwise = known.region, answer.args[-1].expr
    if not (covers := _by_intervals(answer, known) or _by_regions(answer, known)):
        return answer
    if len(covers) == 1:
        return next(iter(covers))
    if covers.pop(otherwise, None) is None:
        return answer
    if otherwise == 0:
        covers = {v: [_trimmed(v, rows, base) for rows in own] for v, own in covers.items()}
    relations = [relation for _, when in answer.args for relation in when.atoms(Relational)]
    uses = Counter(symbol for relation in relations for symbol in relation.free_symbols)
    scale = max(uses, key=lambda s: (uses[s], s not in base.symbols, s.name))
    branches = [
        (value, _any_of([_condition(rows, base) for rows in covers[value]]))
        for value in _in_reading_order(covers, scale, base)
    ]
    ordered = unevaluated.cases(*branches, (otherwise, S.true))
    is_short = len(uses) == 1 or length(ordered) <= 1.3 * length(answer) + 10
    return ordered if is_short else answer


def without_floors_in_conditions(part: Expr, known: Known) -> Expr | None:
    """Describe the cases of a sum's term afresh, if their conditions have floors."""
    if isinstance(part, Sum) and any(r.has(floor) for r in part.atoms(Relational)):
        return in_parts(part, with_ordered_cases, known)
    return None
