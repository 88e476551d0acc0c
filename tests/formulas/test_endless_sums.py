"""Formulas for unbounded dice, against enumeration that follows them until 10^-9 is left."""

from fractions import Fraction

import pytest
from sympy import Dummy, Max, Mod, Piecewise, Rational, S, binomial, floor, oo
from sympy.abc import a, k, n, s, t, x

from symdice import NoClosedForm, P, d, fold, pool, rolls_until, value_at
from symdice.formulas.endless.sums import endless_sum
from symdice.formulas.engine.region import Region
from symdice.formulas.presenting import present
from tests.formulas.test_explicit_sums import MEAN, PGF, PMF, TAIL, VARIANCE, compare

GEOMETRIC = "quotient([0, 1 - p / F(9)], [1, -p / F(9)])"
TWO_RATES = "quotient([69, 0, 1], [72, -1, -1])"
RARELY = (
    "Die({1: 50 * s, 2: 49, 3: 1}).explode()"  # the oracle is quick only if explosions are rare
)


@pytest.mark.parametrize(
    ("text", "question"),
    [
        # A function that is a polynomial from some face on, perhaps by parity.
        ("d(s).explode().map(lambda v: max(v, t))", VARIANCE),
        ("d(s).explode().map(lambda v: max(v, t))", PGF),
        ("d(s).explode().map(lambda v: d(3) if v % 2 else v)", PMF),
        ("(n @ d(6).explode()) // 2", VARIANCE),
        ("rolls_to_collect(d(s)) // 2", MEAN),
        ("c % d(4).explode()", MEAN),
        (f"d(s).explode() * {GEOMETRIC}", TAIL),
        ("d(5).explode() @ Die([c])", TAIL),
        # Geometric series, one for each remainder.
        ("d(s).explode() % a", MEAN),
        ("d(a + 1).explode() > d(s).explode()", MEAN),
        ("pool(2, d(s + 3).explode()).keep_highest(j)", MEAN),
        (f"pool(n, {RARELY}).spread()", TAIL),
        (f"pool(n, {TWO_RATES}).distinct()", MEAN),
        (f"pool(n, {GEOMETRIC}).keep_highest()", VARIANCE),
        (f"pool(n, {GEOMETRIC}).drop_highest()", PGF),
        # Exploding pools.
        ("pool(m, d(s + 3)).explode().keep_highest(j)", MEAN),
        ("pool(m, d(4)).explode().drop_lowest(j)", "P(X <= 5)"),
        ("pool(n, Die({c: 9, c + 2: 1})).explode().sum()", "P(X <= 2)"),
        ("pool(m, Die({1: 99, 2: 1})).explode().versus(pool(2, d(2))).marginal(1)", PMF),
        (
            "(lambda R: R.count(at_most=t) + R.distinct())"
            "(pool(m, Die({1: 50, 2: 49, 3: 1})).explode().once())",
            PMF,
        ),
        # Recursions.
        ("rolls_until(d(s), when=lambda u, v, w: u <= v >= w)", PMF),
        ("rolls_to_repeat(hits(n, p))", MEAN),
        ("((n + 1) @ d(s + 1)).explode(at_least=t + 3, times=j)", TAIL),
        (f"pool(m, {GEOMETRIC}).product()", TAIL),
        (f"pool(n, {GEOMETRIC}).drop_highest()", TAIL),
        # High faces that count as one, and high faces that count by their sets.
        (f"pool(m, {GEOMETRIC}).versus(pool(2, d(s))).marginal(0)", PMF),
        (
            "(lambda R: R.drop_lowest().given(R.count(at_most=1) > 0))"
            f"(pool(m, {GEOMETRIC}).once())",
            TAIL,
        ),
        (f"pool(n, {RARELY}).largest_set()", MEAN),
        (f"(pool(m, {TWO_RATES}) + pool(1, {GEOMETRIC}) + pool(1, d(a))).distinct()", PMF),
        (
            "fold(lambda z, v, i: max(z, (i, v)) if i else z, (0, 0), "
            f"pool(n, {GEOMETRIC}), descending=True).marginal(1)",
            TAIL,
        ),
    ],
)
def test_a_formula_agrees_with_enumeration(text, question):
    compare(text, question, points=2)


V = Dummy("v")


@pytest.mark.parametrize(
    "term",
    [
        Max(V, t) * S.Half ** floor(V / s),
        Mod(V + t, a) * V * S.Half ** floor((V + 1) / s),
        Piecewise((1, a * V >= t), (V, t >= V**2), (0, True)) * S.Half**V,
        1 - (1 - S.Half**V - Rational(-1, 3) ** V / 2) ** n,
        binomial(V + 2, 2) * floor(t / (V + 1)) * S.Half**V,
    ],
    ids=str,
)
def test_an_endless_sum_is_the_limit_of_its_first_terms(term):
    region = Region().within(s, S.One, oo).within(a, S.One, oo).within(n, S.Zero, oo)
    total = present(endless_sum(term, V, S.Zero, region.within(t, S.Zero, oo)))
    for at in ({s: 1, a: 1, t: 0, n: 0}, {s: 2, a: 3, t: 7, n: 3}):
        fixed = term.subs(at)
        first = sum(fixed.subs(V, v) for v in range(70))
        assert abs(total.subs(at).doit() - first) < Fraction(1, 10**7)


@pytest.mark.parametrize(
    "question",
    [
        # The sum of x**(v*v) over a geometric die is a theta function.
        lambda: rolls_until(d(s), 1).map(lambda v: v * v).pgf(x),
        # Each explosion multiplies the product by s, and has the chance 1/s.
        lambda: pool(n, d(s)).explode().product().mean(),
        # A step that tells all faces apart has no cap.
        lambda: P(fold(lambda z, v, i: v * i - z if i else z, 0, pool(n, d(6).explode())) >= k),
        # High dice on one face and on two are not alike, and their order matters.
        lambda: fold(lambda z, v, i: 2 * z + i if i else z, 0, pool(n, d(6).explode())).mean(),
    ],
)
def test_an_endless_sum_that_does_not_close_is_refused(question):
    with pytest.raises(NoClosedForm):
        question()


def test_parity_comes_from_the_generating_function_at_minus_one():
    odd = P(rolls_until(d(s), 1).isin(lambda v: v % 2 == 1))
    assert [value_at(odd, s=sides) for sides in (1, 2, 6)] == [1, Rational(2, 3), Rational(6, 11)]
