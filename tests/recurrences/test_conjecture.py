"""A guess must be right far beyond the values that it saw, and noise must give none."""

from fractions import Fraction as F
from itertools import combinations_with_replacement
from math import comb, factorial, perm, prod
from random import Random

import pytest
import sympy
from sympy import Rational, binomial, ff, fibonacci
from sympy.abc import n, p, s

from symdice import DiceError, NoClosedForm, check, conjecture, d, hits, pool, rolls_until


def never_decreasing(count):
    return F(sum(1 for _ in combinations_with_replacement(range(6), count)), 6**count)


def test_dice_that_never_decrease():
    guess = conjecture([never_decreasing(i) for i in range(1, 10)], n)
    assert guess.formula == binomial(n + 5, 5) / 6**n
    assert guess.tested == [5, 6, 7, 8, 9]
    assert "guess" in repr(guess) and "held on 5" in repr(guess)
    assert "prove" not in (repr(guess) + repr(guess.recurrence) + guess._repr_html_()).lower()


@pytest.mark.parametrize(
    ("f", "formula"),
    [
        (lambda i: F(i * i - 1, 2 * i), (n - 1) * (n + 1) / (2 * n)),
        (lambda i: 1 - F(comb(2 * i, i), 4**i), 1 - binomial(2 * n, n) / 4**n),
        (lambda i: comb(2 * i + 1, i), binomial(2 * n + 1, n)),
        (lambda i: F(perm(365, i), 365**i), ff(365, n) / 365**n),
        (lambda i: F(2**i, factorial(i + 1)), 2**n / sympy.factorial(n + 1)),
        (lambda i: 3**i - 2**i + i, 3**n - 2**n + n),
        (lambda i: rolls_until(d(2), 1, in_a_row=2) > i, fibonacci(n + 2) / 2**n),
        (lambda i: prod(s - j for j in range(i)) / s**i, ff(s, n) / s**n),
        (lambda i: hits(i, p) >= 1, 1 - (1 - p) ** n),
        (lambda i: sum(F(i, j) for j in range(1, i + 1)), n * sympy.harmonic(n)),
        (
            lambda i: prod(range(1, 2 * i, 2)),
            sympy.factorial(2 * n) / (2**n * sympy.factorial(n)),
        ),
    ],
)
def test_textbook_forms(f, formula):
    assert conjecture(f, n).formula == formula


@pytest.mark.parametrize(
    "f",
    [
        lambda i: F(i * i // 4, i),
        lambda i: i % 7,
        lambda i: 3 - sum(F(i + 1, j * i) for j in range(1, i + 2)),
        lambda i: comb(i, i // 2),
        lambda i: 5 if i == 1 else i * i,
        lambda i: F(factorial(3 * i), factorial(i) ** 3 * (i * i + 1)),
        lambda i: prod(range(1, 3 * i, 3)),
        lambda i: sum(comb(i, 2 * j) * 2**j for j in range(i)),
        lambda i: comb(i, 3) * F(5, 6) ** i,
    ],
)
def test_formulas_hold_further_on(f):
    guess = conjecture(f, n)
    for i in (1, 2, 3, 60, 61, 62):
        assert sympy.expand(guess.formula.subs(n, i)) == Rational(f(i))
    assert guess.recurrence.terms(70) == [Rational(f(i)) for i in range(1, 71)]


def test_a_recurrence_where_there_is_no_formula():
    def ties(count):
        return sum(comb(count, 2 * j) * comb(2 * j, j) for j in range(count + 1))

    guess = conjecture(ties, n, start=0)
    assert guess.formula is None and len(guess.tested) > 10
    assert guess.recurrence.terms(80) == [ties(i) for i in range(80)]


def test_a_guess_goes_into_check():
    best = pool(n, d(4)).keep_highest()
    assert check(best, mean=conjecture(lambda i: best.subs(n=i), n).formula).status == "proved"


@pytest.mark.parametrize("size", [8, 10, 12, 20, 40])
def test_noise(size):
    rng = Random(size)
    for largest in (2, 6, 6, 100, 10**6):
        guess = conjecture([F(rng.randint(1, largest), 7) for _ in range(size)], n)
        assert not guess and guess.formula is guess.recurrence is None and guess.tested == []


def test_one_wrong_value_spoils_a_guess():
    assert not conjecture([i**3 + (i == 9) for i in range(1, 13)], n)
    assert not conjecture([i**3 + (i == 12) for i in range(1, 13)], n)


def test_bad_input():
    for arguments in (
        ([], n),
        (n**2, n),
        (d(n), n),
        ("123", n),
        ([1, 2], 3),
        ([n, n], n),
        (["a"], n),
    ):
        with pytest.raises(DiceError):
            conjecture(*arguments)


def test_a_refusal_for_one_symbol_mentions_it():
    with pytest.raises(NoClosedForm, match="conjecture"):
        pool(n, d(6)).map(lambda roll: len(str(roll))).mean()


@pytest.mark.parametrize("tosses", ["1111", "000000", "2222222", "110111110011111111111111"])
def test_a_run_of_a_coin_is_no_pattern(tosses):
    assert not conjecture([int(toss) for toss in tosses], n)


def test_a_constant_is_a_pattern_if_a_coin_would_hardly_show_it():
    assert conjecture([1] * 8, n).formula == 1
    assert conjecture([F(1, 2)] * 4, n).formula == Rational(1, 2)


def test_a_guess_has_each_power_once():
    assert conjecture(lambda i: hits(i, p).eq(1), n).formula == n * p * (1 - p) ** (n - 1)
    by_thirds = conjecture([6**i * (1 + (i % 3 == 0)) for i in range(1, 25)], n).formula
    assert {value for value, _ in by_thirds.args} == {6**n, 2 * 6**n}
