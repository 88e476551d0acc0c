"""Sums of formulas by cases, against adding up the terms in plain Python."""

import itertools
from fractions import Fraction

import pytest
from sympy import Piecewise, Rational, S, Sum, binomial, symbols
from sympy.abc import a, b, p

from symdice.algebra.evaluation import value_at
from symdice.algebra.inequalities import nonnegative
from symdice.algebra.unevaluated import sum_of
from symdice.formulas.engine.piecewise import by_cases
from symdice.formulas.engine.region import INFINITY, Region
from symdice.formulas.engine.sums import geometric, sum_over
from symdice.kernels.values import exact_value

HALF = Rational(1, 2)
TERMS = {
    "cube": (lambda k, r: k**3, lambda k, b: k**3),
    "geometric": (lambda k, r: k * HALF**k, lambda k, b: k * Fraction(1, 2) ** k),
    "alternating": (lambda k, r: (-1) ** k * k, lambda k, b: (-1) ** (k % 2) * k),
    "min": (lambda k, r: r.min(k, b), min),
    "steep": (lambda k, r: r.max(2 * k, b), lambda k, b: max(2 * k, b)),
    "one term": (lambda k, r: k if r.eq(k, b) else S.Zero, lambda k, b: k * (k == b)),
    "thirds": (lambda k, r: r.floor(k, S(3)), lambda k, b: k // 3),
    "remainders": (lambda k, r: r.divmod(k, b)[1], lambda k, b: k % b),
    "nested": (
        lambda k, r: sum_over(lambda i, inner: inner.max(i, k), S.One, b, r),
        lambda k, b: sum(max(i, k) for i in range(1, b + 1)),
    ),
}


def positive_b():
    """Return a new region, since each counts its time from when it is made."""
    return Region([nonnegative(b - 1)])


@pytest.mark.parametrize("name", TERMS)
def test_a_sum_is_closed_and_right_even_where_its_range_is_empty(name):
    term, expected = TERMS[name]
    total = by_cases(lambda region: sum_over(term, S(-2), a, region), positive_b())
    assert not total.has(Sum)
    for last, other in itertools.product(range(-6, 9), range(1, 6)):
        right = sum(expected(k, other) for k in range(-2, last + 1))
        assert value_at(total, {a: last, b: other}) == right


def test_a_sum_that_stays_open_is_never_reversed():
    def term(k, region):
        return binomial(b, k) / (k + 1)

    total = by_cases(lambda region: sum_over(term, S(2), a, region), positive_b())
    assert total.has(Sum)
    assert [total.subs({a: last, b: 4}).doit() for last in (-1, 0, 1, 2, 3)] == [0, 0, 0, 2, 3]


def test_powers_with_a_symbolic_exponent():
    counts = positive_b().given(nonnegative(a))
    total = by_cases(lambda region: sum_over(lambda k, r: r.power(k, b), S.One, a, region), counts)
    for last, power in itertools.product(range(5), range(1, 4)):
        assert value_at(total, {a: last, b: power}) == sum(k**power for k in range(1, last + 1))


def test_endless_sums_on_one_side_and_on_both():
    def falling(k, region):
        return HALF ** region.max(k, -k)

    assert sum_over(falling, -INFINITY, INFINITY, Region()) == 3
    tail = by_cases(lambda region: sum_over(falling, a, INFINITY, region), Region())
    assert [tail.subs(a, first) for first in (-1, 0, 2)] == [5 * HALF, 2, HALF]


def test_a_geometric_sum_is_right_where_its_ratio_is_0_or_1():
    total = by_cases(lambda region: geometric(p, b, region), positive_b())
    assert [total.subs({p: ratio, b: 3}).doit() for ratio in (0, 1, 2)] == [1, 3, 7]


def test_nested_sums_with_cases_are_evaluated_as_written():
    u, v, w = symbols("u v w")
    term = Piecewise((u, u + v >= w), (0, True))
    inner = sum_of(w * sum_of(v * sum_of(term, u, S.One, S(3)), v, S.One, S(2)), w, S.One, S(4))
    ranges = itertools.product(range(1, 4), range(1, 3), range(1, 5))
    assert exact_value(inner, {}) == sum(x * y * z for x, y, z in ranges if x + y >= z)
