"""Regions, and the joining of their cases, against plain Python on a grid."""

import itertools

import pytest
from sympy import And, Integer, Piecewise, S
from sympy.abc import a, b

from symdice import TooLarge, size_limits
from symdice.algebra.inequalities import Inequality, nonnegative
from symdice.formulas.engine.piecewise import by_cases, essential, where
from symdice.formulas.engine.region import INFINITY, Outside, Region, Split, cases

GRID = list(itertools.product(range(-4, 7), repeat=2))
FORMULAS = {
    "max": (lambda r: r.max(a, 2 * b), lambda a, b: max(a, 2 * b)),
    "clamp": (lambda r: r.clamp(a, b, 3), lambda a, b: min(max(a, b), 3)),
    "eq": (lambda r: a * b if r.eq(a, b + 1) else a, lambda a, b: a * b if a == b + 1 else a),
    "between": (lambda r: S(int(r.between(b, a, 2 * b))), lambda a, b: int(b <= a <= 2 * b)),
    "edge": (lambda r: S.Zero if r.eq(a, 0) else a * b, lambda a, b: a * b),
    "floor": (lambda r: r.floor(a + b, S(3)), lambda a, b: (a + b) // 3),
    "ceiling": (lambda r: r.ceiling(a, S(-2)), lambda a, b: -(a // 2)),
    "quotient": (lambda r: r.divmod(a + 2 * b, b)[0], lambda a, b: (a + 2 * b) // b),
    "remainder": (lambda r: r.divmod(a, b)[1], lambda a, b: a % b),
    "product": (lambda r: r.min(a * b, a), lambda a, b: min(a * b, a)),
}


def at(expr, point):
    return expr.xreplace({a: Integer(point[0]), b: Integer(point[1])})


def contains(region, point):
    return all(at(row.expr, point) >= 0 for row in region.inequalities)


@pytest.mark.parametrize("name", FORMULAS)
def test_cases_part_the_plane_and_join_into_one_right_formula(name):
    formula, expected = FORMULAS[name]
    found, joined = cases(formula, Region()), by_cases(formula, Region())
    for point in GRID:
        values = [value for region, value in found if contains(region, point)]
        if name in ("quotient", "remainder") and point[1] == 0:
            assert values == []
        else:
            assert [at(value, point) for value in values] == [expected(*point)]
            assert at(joined, point) == expected(*point)


def test_a_region_splits_only_where_it_cannot_decide():
    region = Region([nonnegative(a - 1), nonnegative(b - a)])
    assert region.le(1, b)
    assert not region.lt(b, a)
    assert region.le(b, a * b)
    assert region.le(b, INFINITY)
    assert not region.surely(2, b)
    with pytest.raises(Split):
        region.le(2, b)
    assert (region.least(a + b), region.least(a - b)) == (2, -INFINITY)
    assert not region.within(b, -INFINITY, S.Zero)


def test_a_region_knows_its_poles():
    region = Region([nonnegative(a - 1)])
    assert region.poles(1 / a + 1 / (a - 1) + b**a + (b + 1) ** (a - 2)) == {a - 1, b + 1}


def test_a_general_formula_takes_over_an_edge_unless_it_has_a_pole_there():
    counts = Region([nonnegative(a)])
    assert by_cases(lambda r: S.Zero if r.eq(a, 0) else a * b, counts) == a * b
    kept = by_cases(lambda r: S.One if r.eq(a, 0) else (2**a - 1) / a, counts)
    assert isinstance(kept, Piecewise)
    assert kept.subs(a, 0) == 1


def test_where_describes_just_the_points_that_pass():
    needs = where(lambda r: r.lt(a, b) or r.eq(a, 5), Region())
    condition = And(*(need.relation() if isinstance(need, Inequality) else need for need in needs))
    assert [p for p in GRID if at(condition, p)] == [(a, b) for a, b in GRID if a < b or a == 5]


def test_implied_inequalities_are_dropped():
    rows = [nonnegative(a - 1), nonnegative(b - a), nonnegative(b)]
    assert essential(rows, Region()) == rows[:2]


def test_a_formula_without_a_case_or_without_an_end_is_refused():
    with pytest.raises(Outside):
        by_cases(lambda r: r.floor(a, b), Region().within(b, S.Zero, S.Zero))
    with size_limits(formula_steps=50), pytest.raises(TooLarge):
        cases(lambda r: next(i for i in itertools.count() if r.le(a, i)), Region())


def test_an_answer_is_recalled_only_within_the_region_that_it_was_found_for():
    region = Region().explicit()
    positive, negative = region.given(nonnegative(a - 1)), region.given(nonnegative(-a))
    assert positive.recalled("size", lambda: a) == a
    assert positive.given(nonnegative(b)).recalled("size", lambda: None) == a
    assert negative.recalled("size", lambda: -a) == -a
    assert region.recalled("size", lambda: abs(a)) == abs(a)
    assert positive.explicit().recalled("size", lambda: "anew") == "anew"
