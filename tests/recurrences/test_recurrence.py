"""Derived recurrences, against values that come from counting with fractions."""

from collections import Counter
from fractions import Fraction as F
from functools import partial
from math import comb, factorial, perm
from random import Random

import pytest
import sympy
from sympy import Abs, Eq, Function, Piecewise, Product, Rational, Sum, Symbol, binomial, floor
from sympy.abc import j, k, m, n, p, s

from symdice import (
    Chain,
    DiceError,
    Die,
    NoClosedForm,
    P,
    TooLarge,
    d,
    deal,
    hits,
    pool,
    recurrence,
    rolls_to_collect,
    rolls_to_total,
    rolls_until,
    size_limits,
)

a = Function("a")


def holds(found, truth, count=14, **others):
    """Compare the terms, the starting values and the equation itself with the true values."""
    others = {Symbol(name): value for name, value in others.items()}
    initial = {int(sympy.S(at).subs(others)): value for at, value in found.initial.items()}
    first, last = min(initial), max(initial)
    values = {at: Rational(truth(at)) for at in range(first, last + count)}
    assert [term.subs(others).doit() for term in found.terms(len(values))] == list(values.values())
    assert all(value.subs(others).doit() == values[at] for at, value in initial.items())
    gap = (found.equation.lhs - found.equation.rhs).subs(others)
    for at in range(last + 1, last + count, 3):
        here = gap.xreplace({n: at})
        assert here.has(a(at)) and here.replace(a, lambda i: values[i]) == 0


def totals(count, faces):
    ways = Counter({0: F(1)})
    for _ in range(count):
        before, ways = ways, Counter()
        for total, chance in before.items():
            for face in faces:
                ways[total + face] += chance / len(faces)
    return ways


def tail(count, faces, least):
    return sum(chance for total, chance in totals(count, faces).items() if total >= least)


def no_run(rolls, length, chance):
    runs = [F(1)] + [F(0)] * (length - 1)
    for _ in range(rolls):
        runs = [sum(runs) * (1 - chance), *(run * chance for run in runs[:-1])]
    return sum(runs)


def exploding_tail(t):
    return F(1) if t < 1 else F(6 - (t - 1) % 6, 6 ** ((t - 1) // 6 + 1))


def at_least(count, chance, least):
    return sum(
        comb(count, i) * chance**i * (1 - chance) ** (count - i) for i in range(least, count + 1)
    )


def harmonic(last):
    return sum(F(1, i) for i in range(1, last + 1))


def choose(top, size):
    if top < 0 <= size:
        return (-1) ** size * comb(size - top - 1, size)
    return comb(top, size) if size >= 0 else 0


def test_a_tie_of_coins():
    found = recurrence((2 * n @ d(2)).eq(3 * n), n)
    assert found.equation == Eq(2 * n * a(n), (2 * n - 1) * a(n - 1))
    assert found.terms(2001)[-1] == Rational(comb(4000, 2000), 4**2000)


def test_waits_have_constant_coefficients():
    found = recurrence(rolls_until(d(2), 1, in_a_row=2) > n, n)
    assert found.equation == Eq(a(n), a(n - 1) / 2 + a(n - 2) / 4)
    found = recurrence(rolls_to_total(d(3), n), n)
    assert found.equation == Eq(a(n), 1 + (a(n - 1) + a(n - 2) + a(n - 3)) / 3)


SIX = range(1, 7)
CASES = {
    "a run": (lambda: rolls_until(d(6), 6, in_a_row=3) <= n, lambda i: 1 - no_run(i, 3, F(1, 6))),
    "a chain": (
        lambda: Chain(0, lambda c: {c + 1: 0.25, 0: 0.75} if c < 3 else None).steps() > n,
        lambda i: no_run(i, 3, F(1, 4)),
    ),
    "a sum over roots": (
        lambda: n * P(rolls_until(d(6), 6, in_a_row=3) > n),
        lambda i: i * no_run(i, 3, F(1, 6)),
    ),
    "a slope": (lambda: d(6).explode() >= 4 * n - 9, lambda i: exploding_tail(4 * i - 9)),
    "a falling slope": (lambda: d(6).explode() < 20 - n, lambda i: 1 - exploding_tail(20 - i)),
    "a window": (
        lambda: d(6).explode().between(n, 2 * n),
        lambda i: exploding_tail(i) - exploding_tail(2 * i + 1),
    ),
    "a finite die": (lambda: (5 @ d(4)).ne(n), lambda i: 1 - totals(5, range(1, 5))[i]),
    "a total": (lambda: (n @ d(6)).eq(3 * n), lambda i: totals(i, SIX)[3 * i]),
    "its formula": (lambda: P((n @ d(4)).eq(2 * n)), lambda i: totals(i, range(1, 5))[2 * i]),
    "uneven faces": (lambda: n @ Die([-1, 0, 0, 2]) > 1, lambda i: tail(i, [-1, 0, 0, 2], 2)),
    "a majority": (lambda: 2 * hits(n, 0.4) >= n, lambda i: at_least(i, F(2, 5), (i + 1) // 2)),
    "a late start": (lambda: hits(n, 0.5).eq(40), lambda i: F(comb(i, 40), 2**i)),
    "harmonic numbers": (lambda: rolls_to_collect(d(n)), lambda i: i * harmonic(i)),
    "powers": (
        lambda: pool(n, d(6)).keep_highest(),
        lambda i: 6 - sum(F(face, 6) ** i for face in range(6)),
    ),
    "floors": (lambda: d(n) // 3, lambda i: F(sum(v // 3 for v in range(1, i + 1)), i)),
    "a reciprocal": (
        lambda: Sum(1 / binomial(n, k), (k, 0, n)),
        lambda i: sum(F(1, comb(i, v)) for v in range(i + 1)),
    ),
    "only at 1": (
        lambda: Sum((-1) ** (n - k) * k * binomial(n, k), (k, 0, n)),
        lambda i: int(i == 1),
    ),
    "a kink": (
        lambda: Sum(binomial(n, k) * Abs(n - 2 * k), (k, 0, n)),
        lambda i: sum(comb(i, v) * abs(i - 2 * v) for v in range(i + 1)),
    ),
    "a floor inside": (
        lambda: Sum(binomial(n, k) * floor(k / 2), (k, 0, n)),
        lambda i: sum(comb(i, v) * (v // 2) for v in range(i + 1)),
    ),
    "a product of sums": (
        lambda: sympy.harmonic(n) * Sum(1 / sympy.factorial(k), (k, 0, n)),
        lambda i: harmonic(i) * sum(F(1, factorial(v)) for v in range(i + 1)),
    ),
    "edges": (
        lambda: Piecewise((1, n < 5), (2**n, n < 9), (n, True)),
        lambda i: 1 if i < 5 else 2**i if i < 9 else i,
    ),
    "a pole": (lambda: 2**n / (n - 3), lambda i: F(2**i, i - 3)),
    "fibonacci": (lambda: sympy.fibonacci(n + 2) / 2**n, lambda i: no_run(i, 2, F(1, 2))),
    "birthdays": (lambda: Product(1 - j / 12, (j, 0, n - 1)), lambda i: F(perm(12, i), 12**i)),
}


@pytest.mark.parametrize("name", CASES)
def test_kinds(name):
    subject, truth = CASES[name]
    holds(recurrence(subject(), n), truth)


def test_parameters():
    chance = F(2, 7)
    run = recurrence(rolls_until(d(s), 1, in_a_row=2) > n, n)
    holds(run, lambda i: no_run(i, 2, F(1, 5)), 10, s=5)
    majority = recurrence(P(hits(2 * n + 1, p) > n), n)
    holds(majority, lambda i: at_least(2 * i + 1, chance, i + 1), 10, p=chance)
    holds(recurrence(sympy.ff(s, n) / s**n, n), lambda i: F(perm(4, i), 4**i), 10, s=4)


def test_a_start_that_is_a_parameter():
    found = recurrence(hits(n, p) >= k, n)
    assert list(found.initial) == [k, k + 1] and found.conditions.subs({k: 0, p: 0}) is sympy.false
    holds(found, lambda i: at_least(i, F(2, 7), 3), 8, p=F(2, 7), k=3)


def test_an_end_that_is_a_parameter():
    found = recurrence(hits(m, p) <= n, n)
    assert found.conditions.has(n)
    holds(found, lambda i: 1 - at_least(12, F(2, 7), i + 1), 8, p=F(2, 7), m=12)
    assert [2 * term.subs(s, 2) for term in recurrence(d(s) <= n, n).terms(5)] == [0, 1, 2, 2, 2]


@pytest.mark.parametrize("seed", range(10))
def test_random_sums(seed):
    """Lines of zeros and of sign changes cross these ranges, and their ends are not natural."""
    rng = Random(seed)

    def line(slopes):
        return rng.choice(slopes), rng.choice([-1, 0, 1, 1]), rng.randint(-3, 3)

    pairs = [(line([0, 1, 1, 2]), line([0, 0, 1])) for _ in range(rng.randint(1, 2))]
    rate, low, divisor, extra = (
        rng.choice([1, -1, 2]),
        rng.randint(-2, 2),
        rng.randint(1, 3),
        rng.randint(-3, 3),
    )

    def term(count, index, ways, base):
        value = base**index / (index + 3)
        for pair in pairs:
            value *= ways(*(u * count + v * index + w for u, v, w in pair))
        return value

    formula = Sum(
        term(n, k, partial(binomial, evaluate=False), sympy.S(rate)),
        (k, low, floor(n / divisor) + extra),
    )
    holds(
        recurrence(formula, n),
        lambda i: sum(term(i, v, choose, F(rate)) for v in range(low, i // divisor + extra + 1)),
    )


def test_it_shows_its_equation_and_starting_values():
    found = recurrence(hits(n, 0.5).eq(40), n)
    assert "2*(n - 40)*a(n) = n*a(n - 1)" in repr(found) and "a(40)" in repr(found)
    assert "a(39)" not in repr(found) and r"\displaystyle" in found._repr_html_()


def test_refusals():
    for subject in (n**n, pool(n, d(s)).keep_highest(), Sum(1 / k**n, (k, 1, sympy.oo))):
        with pytest.raises(NoClosedForm, match="conjecture"):
            recurrence(subject, n)
    for arguments in ((d(s), n), (d(n), "n"), ("n + 1", n), (pool(n, d(6)), n)):
        with pytest.raises(DiceError):
            recurrence(*arguments)
    with pytest.raises(DiceError, match="at least 0"):
        recurrence(2**n, n).terms(-1)
    with size_limits(table_bytes=10**6), pytest.raises(TooLarge):
        recurrence(sympy.factorial(n), n).terms(3000)


def test_six_different_faces_in_order():
    def within(rolls):
        matched = [F(1)] + [F(0)] * 6  # by how much of the pattern the last rolls are
        for _ in range(rolls):
            before, matched = matched, [F(0)] * 6 + [matched[6]]
            for length in range(6):
                for face in range(1, 7):
                    matched[face if face in (1, length + 1) else 0] += before[length] / 6
        return matched[6]

    found = recurrence(rolls_until(d(6), pattern=range(1, 7)) <= n, n)
    assert found.equation == Eq(a(n), a(n - 1) + (1 - a(n - 6)) / 6**6)
    holds(found, within)


def test_a_list_of_values_takes_the_place_of_an_unreadable_equation():
    found = recurrence((n @ d(4)).between(10, 14), n)
    assert found.equation == Eq(a(n), a(n - 1))
    holds(found, lambda i: tail(i, range(1, 5), 10) - tail(i, range(1, 5), 15), count=4)


@pytest.mark.parametrize("chance", [F(0), F(1, 6), F(1, 2), F(1)])
def test_the_remainder_of_a_count(chance):
    def truth(count):
        hit = (h for h in range(count + 1) if h % 3 == 1)
        return sum(comb(count, h) * chance**h * (1 - chance) ** (count - h) for h in hit)

    holds(recurrence((hits(n, p) % 3).eq(1), n), truth, count=7, p=chance)


def test_the_mean_remainder_of_a_total():
    def truth(count):
        return sum((total + 2) % 7 * chance for total, chance in totals(count, range(1, 5)).items())

    holds(recurrence((n @ d(4) + 2) % 7, n), truth)


def test_a_walk_that_ends_at_k():
    walk = recurrence((n @ Die([-1, 1])).eq(k), n)
    assert walk.equation == Eq((n - k) * (n + k) * a(n), n * (n - 1) * a(n - 2))


def test_a_refusal_names_the_divisor():
    with pytest.raises(NoClosedForm, match=r"It divides by 2\*\*n - 1"):
        recurrence(n / (2**n - 1), n)


@pytest.mark.parametrize("number", [-1, 0, 2, 4])
def test_a_remainder_with_a_parameter(number):
    def chance_of(count, shift, wanted):
        found = totals(count, range(1, 5)).items()
        return sum(chance for total, chance in found if (total + shift) % 3 == wanted)

    holds(recurrence((n @ d(4) % 3).eq(k), n), lambda i: chance_of(i, 0, number), 5, k=number)
    shifted = recurrence(((n @ d(4) + k) % 3).eq(1), n)
    holds(shifted, lambda i: chance_of(i, number, 1), 5, k=number)


def test_a_sequence_that_ends_with_the_deck():
    aces = recurrence(deal({"A": 4, "x": 48}, n).count("A") >= 1, n)
    truth = [1 - Rational(comb(48, cards), comb(52, cards)) for cards in range(53)]
    assert aces.terms(53) == truth and aces.initial == {0: 0} and aces.conditions == (n <= 52)
    gap = aces.equation.lhs - aces.equation.rhs
    assert all(gap.subs(n, at).replace(a, truth.__getitem__) == 0 for at in range(1, 53))
    with pytest.raises(DiceError, match="ends at n = 52"):
        aces.terms(54)


def test_a_sequence_that_ends_at_a_symbol():
    none = recurrence(deal({"red": k, "blue": s}, n).count("red").eq(0), n)
    holds(none, lambda cards: F(comb(3, cards), comb(8, cards)), 9, k=5, s=3)
    assert none.conditions.subs({k: 5, s: 3, n: 8}) and not none.conditions.subs({k: 5, s: 3, n: 9})


def test_a_sequence_in_the_symbol_a_is_shown_under_another_name():
    own = Symbol("a")
    found = recurrence(2**own, own)
    assert "f(a) = 2*f(a - 1)" in repr(found) and "a(" not in repr(found)
    assert found.equation == Eq(a(own), 2 * a(own - 1))


def test_a_short_table_is_not_squeezed_into_one_long_equation():
    assert recurrence((3 @ d(6)).eq(n), n).equation == Eq(a(n), a(n - 1))
