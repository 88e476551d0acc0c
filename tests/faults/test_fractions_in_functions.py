"""Division, floats and fractions in a user's function mean what they mean to Python."""

from fractions import Fraction
from itertools import product
from math import ceil, floor

import pytest
from sympy import Rational
from sympy.abc import n, s, t

from symdice import Die, NoClosedForm, d, fold, joint, pool, rolls_until, value_at


def mean_over_rolls(function, dice, faces):
    values = [function(tuple(sorted(roll))) for roll in product(faces, repeat=dice)]
    return Fraction(sum(values), len(values))


@pytest.mark.parametrize(
    "function",
    [
        lambda v: v >= 0.1 * 3 * 10,
        lambda v: v <= 0.29 * 100,
        lambda v: v == 0.1 * 3 * 10,
        lambda v: v > 2.5,
        lambda v: v < Fraction(7, 2),
        lambda v: v / 5 >= 0.6,
        lambda v: v / -2 < -3,
        lambda v: 12 / v == 4,
        lambda v: v / 3 < (v + 4) / 4,
        lambda v: ceil(v / 3) - floor((2 - v) / 4),
        lambda v: 1 if (v - 2) / 3 else 0,
    ],
)
def test_a_face_is_compared_as_python_compares_it(function):
    mean = d(s).map(function).mean()
    for sides in (1, 3, 30):
        assert value_at(mean, s=sides) == Fraction(sum(map(function, range(1, sides + 1))), sides)


@pytest.mark.parametrize(
    "function",
    [
        lambda r: r.count(1) > len(r) / 2,
        lambda r: sum(r) / len(r) >= 2.5,
        lambda r: r.count(3) / len(r) == 1 / 3,
        lambda r: sum(r) >= 0.1 * 3 * 10,
        lambda r: sum(r[ceil(len(r) / 2) :]),
    ],
)
def test_a_whole_roll_may_be_divided(function):
    mean = pool(n, d(3)).map(function).mean()
    for dice in (1, 2, 3):
        assert value_at(mean, n=dice) == mean_over_rolls(function, dice, (1, 2, 3))


@pytest.mark.parametrize(
    "roll",
    [
        lambda: d(s).map(lambda v: v / 10 + 0.2 == 0.3),
        lambda: d(s).map(lambda v: v / 3 >= Fraction(1, 3)),
        lambda: d(s).map(lambda v: v / 10 >= 0.1 + 0.2),
        lambda: d(s).map(lambda v: (v / 2, 1)).marginal(0),
        lambda: pool(n, d(3)).map(lambda r: sum(r) / 2),
        lambda: fold(lambda z, face, count: count / 2, 0, pool(n, d(3))),
    ],
)
def test_a_float_whose_rounding_could_show_waits_for_numbers(roll):
    with pytest.raises(NoClosedForm):
        roll().mean()


def test_comparisons_with_a_substituted_fraction_can_be_added_up():
    half = s / 2
    above = pool(n, d(s)).map(lambda r: sum(v > half for v in r))
    assert above.subs(n=2, s=5).mean() == above.subs(s=5).subs(n=2).mean() == Rational(6, 5)
    assert set(above.subs(n=2, s=5).sample(5, seed=0)) <= {0, 1, 2}
    crowded = fold(lambda z, face, count: z + (count > t), 0, pool(4, d(3)))
    assert crowded.subs(t=1.5).mean() == Rational(11, 9)


TENTHS = Die([0.1, 1.5, 2])


@pytest.mark.parametrize(
    ("roll", "mean"),
    [
        (lambda: TENTHS.map(lambda v: v == 0.1), Rational(1, 3)),
        (lambda: TENTHS.map(lambda v: v - 1 in (0.5, -0.9)), Rational(2, 3)),
        (lambda: TENTHS.map(lambda v: (v > 1) + (abs(-v) >= 0.1)), Rational(5, 3)),
        (lambda: TENTHS.map(lambda v: TENTHS.pmf()[v] * v.denominator), Rational(13, 9)),
        (lambda: TENTHS.map(lambda v: v * t + 1 if v == 1.5 else 0).subs(t=2), Rational(4, 3)),
        (lambda: pool(2, TENTHS).map(lambda r: r.count(0.1) + sum(v > 1 for v in r)), 2),
        (lambda: pool(2, TENTHS).count(lambda v: v == 1.5), Rational(2, 3)),
        (lambda: pool(2, TENTHS).score(lambda v: 3 * (v > 1)), 4),
        (lambda: joint(TENTHS, TENTHS).map(lambda u, v: (u > 1) + (v == 0.1)), 1),
        (lambda: fold(lambda z, v, i: z + i * (v > 1), 0, pool(3, TENTHS)), 2),
        (lambda: fold(lambda z, v, i: z + i * (v == 0.1), 0, pool(n, TENTHS)), n / 3),
        (lambda: rolls_until(TENTHS, when=lambda u, v: (u == 0.1) + (v == 0.1) == 2), 12),
        (lambda: pool(n, Die([(0.5, 1), (0, 2)])).map(lambda r: r.count((0.5, 1))), n / 2),
        (lambda: d(3).map(lambda v: v * t == 0.2).subs(t=0.1), Rational(1, 3)),
    ],
)
def test_a_fraction_equals_its_float_and_its_comparisons_are_numbers(roll, mean):
    assert roll().mean() == mean
