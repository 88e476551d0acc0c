import random
import sys
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

import pytest
import sympy as sp
from sympy import Integer, Rational, Sum, Symbol, harmonic
from sympy.abc import j, n, p, s, t, x

from symdice.algebra.special_numbers import Stirling
from symdice.display.latex import latex, latex_text
from symdice.display.layout import case_lines
from symdice.display.text import condition_text, decimal, digits_of, percent, plain
from tests.display.formulas import FORMULAS, POINTS, value_at

HUGE = Integer(7**6000)


def test_digits_past_the_limit_which_stays_as_it_was():
    limit = sys.get_int_max_str_digits()
    assert digits_of(-(7**6000)) == str(Decimal(-(7**6000)))
    assert plain(1 / HUGE, full=True) == f"1/{Decimal(7**6000)}"
    assert plain(Integer(10**1_000_000 + 3)) == "100000...000003[1000001 digits]"
    assert sys.get_int_max_str_digits() == limit


@pytest.mark.parametrize("write", [plain, latex])
@pytest.mark.parametrize(
    "make",
    [
        lambda: HUGE**n * x + HUGE * s,
        lambda: (1 / HUGE) ** n + n,
        lambda: sp.Pow(HUGE + 1, sp.S.Half, evaluate=False),
        lambda: sp.Piecewise((HUGE * n, n <= HUGE), (sp.Min(HUGE, s), True)),
        lambda: (n < HUGE) & (s >= 1),
    ],
)
def test_huge_numbers_anywhere_in_a_formula(write, make):
    assert "5071" in write(make())
    assert len(write(make())) < 400 < 5071 < len(write(make(), full=True))


@pytest.mark.parametrize("formula", FORMULAS, ids=range(len(FORMULAS)))
def test_plain_text_means_the_same(formula):
    point = POINTS[-2]
    read_back = sp.sympify(plain(formula), {"Stirling": Stirling})
    assert value_at(read_back, point) == value_at(formula, point)


def test_decimals_round_as_the_standard_library_does():
    rng = random.Random(1)
    for _ in range(300):
        top, bottom = (rng.getrandbits(rng.choice([8, 60, 5000])) + 1 for _ in "tb")
        digits = rng.randint(1, 20)
        expected = Context(digits, ROUND_HALF_UP).divide(top, bottom)
        assert Decimal(decimal(Fraction(top, bottom), digits)) == expected


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (0, "0"),
        (0.25, "0.25"),
        (3_500_000_000, "3500000000"),
        (Rational(-1, 1296), "-0.000771605"),
        (1 - Rational(1, 10**9), "1.00000"),
        (sp.sqrt(2), "1.41421"),
        (Rational(1, 3 * 10**400), "3.33333e-401"),
    ],
)
def test_decimal(number, text):
    assert decimal(number) == text


def test_percent_never_rounds_to_never_or_always():
    assert percent(Rational(1, 3 * 10**5000)) == "3.3e-4999%"
    assert percent(Rational(1, 46656)) == "0.0021%"
    assert percent(1 - 1 / HUGE) == ">99.99%"
    assert percent(Rational(1, 2)) == "50.00%"


@pytest.mark.parametrize(
    ("formula", "tex"),
    [
        ((x + x**2 + x**10) ** n, r"\left(x + x^{2} + x^{10}\right)^{n}"),
        (1 - p + p * x, "1 - p + p x"),
        (x - 1, "x - 1"),
        (harmonic(j, -n), r"\sum_{i=1}^{j} i^{n}"),
        (harmonic(s, -n) ** 2, r"\left(\sum_{j=1}^{s} j^{n}\right)^{2}"),
        (harmonic(s, -n) + 1, r"1 + \sum_{j=1}^{s} j^{n}"),
        (
            harmonic(s, -n) * harmonic(s, 2),
            r"\left(\sum_{j=1}^{s} \frac{1}{j^{2}}\right) \sum_{j=1}^{s} j^{n}",
        ),
        (Sum(-j, (j, 1, t), (t, 1, s)), r"\sum_{t=1}^{s} \sum_{j=1}^{t} \left(- j\right)"),
        ((n + harmonic(s, -n)) / s, r"\frac{1}{s} \left(n + \sum_{j=1}^{s} j^{n}\right)"),
        ((x + 2 * x**2) / 6, r"\frac{x + 2 x^{2}}{6}"),
        ((1 + 2**n + 3**n) / 3**n, r"\frac{1 + 2^{n} + 3^{n}}{3^{n}}"),
        ((n > 0) & (n <= s) | (s < 0), r"\left(0 < n \leq s\right) \text{ or } s < 0"),
        (2 * 3**n, r"2 \cdot 3^{n}"),
        (n - s * sp.Mod(n, 2), r"n - s \left(n \bmod 2\right)"),
        (sp.Mul(-1, n + 1, evaluate=False), r"- \left(n + 1\right)"),
        (Symbol("p_hit") * Symbol("alpha1"), r"\alpha_{1} p_{\mathit{hit}}"),
        (Symbol("hotdot"), r"\mathit{hotdot}"),
        (Symbol(r"\bf{x}$"), r"{\backslash \text{bf}\{\text{x}\}\$}"),
    ],
)
def test_latex(formula, tex):
    assert latex(formula) == tex


def test_labels_hold_no_commands():
    assert latex_text("a_b^c\n#&") == r"\text{a}\_\text{b}\hat{\ }\text{c }\#\&"


def test_two_bounds_on_one_symbol_are_a_range():
    assert condition_text((n >= t) & (n + t >= 0)) == "-n <= t <= n"
    assert condition_text((s + t > 1) & (t <= 0)) == "1 - s < t <= 0"


def test_cases_inside_a_formula_are_laid_out_in_words():
    inner = sp.Piecewise((n, t >= 1), (0, True))
    assert case_lines(sp.Mul(s, inner)) == ["s*(n if t >= 1 else 0)"]


def test_a_negative_multiple_of_a_divisor():
    assert plain(s - 10 * 3 ** (1 - n)) == "s - 10/3**(n - 1)"


def test_a_wide_case_leaves_the_conditions_on_the_page():
    wide = sp.Piecewise((sum(sp.binomial(n + i, s + i) for i in range(12)), n >= 1), (0, True))
    assert "&" not in latex(wide) and "&" in latex(wide, full=True)
    assert "&" in latex(sp.Piecewise((n, n >= 1), (0, True)))
