"""The rules that hold for every die: exact input, fresh rolls, equality, and clear errors."""

import copy
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy
import pytest
from sympy import Rational, Symbol, oo, sqrt
from sympy.abc import n, p, s, x

from symdice import DiceError, Die, NoClosedForm, P, d, hits, pool

X = d(6)
ROLLS = [
    3 @ d(6) - d(4),
    pool(n, d(s)).drop_lowest(),
    hits(6, p) + hits(3, 0.8),
    d(6).explode(),
    d(4).map(lambda v: d(v)),
    pool(3, d(4)).map(max),
    pool(d(3), d(6)).explode().keep_highest(2),
    d(s).reroll(at_most=2, times=oo),
]


@pytest.mark.parametrize(
    "fifth",
    [0.2, Fraction(1, 5), Decimal("0.2"), Rational(1, 5), numpy.float64(0.2), numpy.float32(0.2)],
)
def test_every_kind_of_number_is_read_exactly(fifth):
    assert hits(numpy.int64(1), fifth).mean() == Rational(1, 5)


def test_a_long_float_is_a_simple_fraction_or_refused():
    assert hits(1, 1 / 6).mean() == Rational(1, 6)
    with pytest.raises(DiceError, match="0.7071067811865476"):
        hits(1, 0.5**0.5)


def test_every_mention_is_a_fresh_roll():
    assert X + X == 2 @ X != 2 * X
    assert (X - X).variance() == Rational(35, 6)
    assert X.map(lambda v: v - v) == 0 == 0 @ X


def test_tables_are_ascending_and_omit_the_impossible():
    assert list(Die({3: 1, -1: 2, 0: 0}).pmf().items()) == [
        (-1, Rational(2, 3)),
        (3, Rational(1, 3)),
    ]
    assert {type(v) for pair in (2 @ X).counts().items() for v in pair} == {int}
    assert (2 @ X).counts()[7] == 6


@pytest.mark.parametrize(
    "roll", [X - 1, 6 - X, (d(2) - 1) @ X, X.explode() - 1, 3 - hits(3, p), 2 @ X - d(2)], ids=str
)
def test_a_generating_function_at_zero_is_the_chance_of_zero(roll):
    assert (roll.pgf().subs(x, 0) - roll.pmf(0)).expand() == 0 != roll.pmf(0)


def test_moments_and_quantiles():
    assert (X.std(), X.moment(0), X.moment(2)) == (sqrt(105) / 6, 1, Rational(91, 6))
    assert [X.quantile(q) for q in (0, Fraction(1, 2), 0.51, 1)] == [1, 3, 4, 6]


def test_answers_are_in_the_callers_symbols():
    count = Symbol("n", integer=True, positive=True)
    assert (count @ X).mean().free_symbols == (count @ X).free_symbols == {count}
    assert (count @ X).subs({n: 2}) == (count @ X).subs(n=2) == 2 @ X
    with pytest.raises(DiceError, match="n"):
        count @ X + n @ X


def test_partial_substitution():
    stat = pool(n, d(s)).drop_lowest()
    assert stat.subs(n=4).free_symbols == {s}
    assert stat.subs(n=s).subs(s=3) == pool(3, d(3)).drop_lowest()


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (Die([1, 2, 2, 3, 3, 4]) + Die([1, 3, 4, 5, 6, 8]), 2 @ X),
        (7 - X, X),
        (Die({0: 1 - p, 1: p}), hits(1, p)),
        (Die.from_pgf(x / (2 - x**2), x), d(2).explode()),
        (pool(n, d(s)).drop_lowest(), pool(n, d(s)).drop(lowest=1)),
    ],
)
def test_equal_distributions_are_equal_and_hash_alike(a, b):
    assert (a == b) is True and hash(a) == hash(b)
    assert (a == b + 1) is False


@pytest.mark.parametrize("roll", ROLLS, ids=str)
def test_dice_pickle_and_copy(roll):
    for twin in (pickle.loads(pickle.dumps(roll)), copy.deepcopy(roll)):
        assert twin == roll and hash(twin) == hash(roll) and twin.mean() == roll.mean()


def test_dice_and_pools_are_immutable():
    for thing in (X, pool(2, X)):
        with pytest.raises(AttributeError):
            thing.sides = 8
    X.pmf().clear()
    X.counts().clear()
    assert len(X.pmf()) == len(X.counts()) == 6


def test_a_seed_fixes_the_sample():
    rolls = (2 @ X).sample(2000, seed=1)
    assert rolls == (2 @ X).sample(2000, seed=1) != (2 @ X).sample(2000, seed=2)
    assert set(rolls) == set(range(2, 13)) and abs(sum(rolls) / 2000 - 7) < 0.2


@pytest.mark.parametrize(
    ("slip", "spelling"),
    [
        (lambda: P(X == 7), r"X\.eq\(7\)"),
        (lambda: bool(X > 3), r"P\(X > 3\)"),
        (lambda: 3 <= X <= 5, "between"),
        (lambda: max(X, d(8)), "keep_highest"),
        (lambda: (X > 2) & (X < 5), "between"),
        (lambda: X.given(X > 3), "at_least"),
        (lambda: X / X, "//"),
        (lambda: pool(2, X) + X, "sum"),
    ],
)
def test_a_slip_names_the_right_spelling(slip, spelling):
    with pytest.raises(TypeError, match=spelling):
        slip()


@pytest.mark.parametrize(
    ("nonsense", "named"),
    [
        (lambda: d(0), "0"),
        (lambda: d(2.5), "5/2|2.5"),
        (lambda: d("6"), "6"),
        (lambda: -3 @ X, "-3"),
        (lambda: Fraction(1, 2) @ X, "1/2"),
        (lambda: (X - 3) @ X, "-2"),
        (lambda: Die([]), "face"),
        (lambda: Die({1: -4, 2: 5}), "-4"),
        (lambda: Die({1: 0}), "0"),
        (lambda: hits(2, 1.5), "3/2|1.5"),
        (lambda: hits(2, float("nan")), "nan"),
        (lambda: X.given(7), "7"),
        (lambda: X // (X - 1), "0"),
        (lambda: X % 0, "0"),
        (lambda: d(1).explode(), "never end"),
        (lambda: X.reroll(range(1, 7), times=oo), "never"),
        (lambda: X.explode().pmf(), "upto"),
        (lambda: X.quantile(2), "2"),
        (lambda: X.subs(n=1), "n"),
        (lambda: (n @ X).subs(n=-1), "-1"),
        (lambda: hits(2, x).pgf(), "x"),
        (lambda: P(X), "event"),
        (lambda: pool(2, X).keep_highest(-1), "-1"),
        (lambda: pool(2, X).nth_highest(3), "3"),
        (lambda: pool(2, X).map(sum, given=lambda faces: False), "given"),
        (lambda: Die.from_pgf(1 / (1 - 2 * x), x), "x"),
    ],
)
def test_nonsense_is_refused_by_name(nonsense, named):
    with pytest.raises(DiceError, match=named):
        nonsense()


def test_no_closed_form_names_the_symbol():
    for ask in ((n @ X).pmf, lambda: (n @ X).sample(1), (n @ X).median):
        with pytest.raises(NoClosedForm, match=r"\bn\b"):
            ask()
