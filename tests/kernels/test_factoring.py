"""Factoring by FLINT, against SymPy's own."""

import random

import pytest
from sympy import Mul, Rational, factor, floor, together
from sympy.abc import n, p, x

from symdice import NoClosedForm
from symdice.kernels.rings.factoring import factored


def polynomial(rng):
    parts = [1, n, p, x, n * p, floor(n / 2)]
    return sum(
        Rational(rng.choice([-2, -1, 1, 3]), rng.randint(1, 2)) * u for u in rng.sample(parts, 2)
    )


def test_the_factors_are_sympys():
    rng = random.Random(0)
    for _ in range(8):
        a, b, c = (polynomial(rng) for _ in range(3))
        fraction = (a**2 * b).expand() / c + a / (b * c).expand()
        number, rest = factor(together(fraction)).as_coeff_Mul()
        found, *factors = factored(fraction, lambda *_: True)
        assert (found, Mul(*factors)) == (number, rest)


def test_a_numerator_can_be_left_whole_but_for_a_monomial():
    assert factored(6 * p**3 - 6 * p, lambda *_: False) == [6, p, p**2 - 1]


def test_a_vast_power_is_refused():
    with pytest.raises(NoClosedForm):
        factored((1 + n + p + x) ** 1000, lambda *_: True)
