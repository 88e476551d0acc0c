"""Random rolls agree with brute force, whether symbols get their numbers first or last."""

from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from sympy import S

from tests import comparison, oracle
from tests.comparison import Disagreement, compare, evaluate
from tests.recipes import SYMBOLS, random_roll, with_oracle, with_symdice


def tally_of(examples, symbolic):
    tally = Counter()

    @settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # `compare` finds the smallest failing part itself
        suppress_health_check=list(HealthCheck),
    )
    @given(st.randoms(use_true_random=True))
    def agrees(rng):
        tally.update(compare(random_roll(rng, symbolic)).tally)

    agrees()
    return tally


def test_numeric_rolls():
    tally = tally_of(150, symbolic=False)
    assert tally["finite"] >= 90 and tally["icepool agrees"] >= 90
    assert tally["unbounded"] >= 5 and tally["nonsense"] >= 3
    assert tally["refused"] < tally["answered"] / 20


def test_symbolic_rolls():
    tally = tally_of(30, symbolic=True)
    assert tally["formulas asked"] >= 120
    assert tally["formulas"] >= tally["formulas asked"] / 2


@pytest.mark.parametrize(
    "text",
    [
        "pool(0, d(3).explode()).map(sum, given=lambda r: sum(r) % 2 == 0)",
        "pool(0, d(1)).explode().distinct()",
        "pool(1, Die({-3: 4, 6: 1, 1: 2})).explode().drop_lowest()",
        "d(3).explode().between(6, 2) * -d(3).explode()",
        "pool([d(5).explode() + 7, -d(4).explode()]).nth_highest(1)",
        "pool([d(4).explode(), d(5), d(3)]).keep_lowest(2)",
        "pool([-d(4).explode(), d(5), -d(3)]).keep_highest(2)",
        "(pool(3, d(2)) + pool(m, d(3))).keep_lowest(3)",
        "pool([pool(2, Die({6: 1, -3: 3, 1: 3})).explode().drop_lowest(), d(2)]).keep_lowest()",
        "pool(3, pool(0, d(4)).explode().largest_set()).keep_lowest(2)",
        "hits(m, p * q).map(lambda v: v + d(2) if v > 2 else -d(2))",
        "hits(n, 1 - p).reroll(at_most=t)",
        "8 - d(3).explode() // 3",
        "hits(m, p * q).map(lambda v: d(3) if v % 2 else v)",
    ],
)
def test_rolls_that_once_disagreed(text):
    assert compare(text).tally["answered"]


@pytest.mark.parametrize(
    "text",
    [
        "pool(4, hits(n, 1 - p)).keep_lowest()",
        "pool([Die([-2, 2, 1]), hits(n, p)]).distinct()",
        "(pool(2, Die({-1: 3, -2: 1})) + pool(m, Die([0, 3]))).count(at_most=5)",
    ],
)
def test_sympy_evaluates_nested_sums_rightly(text):
    assert compare(text, doit=True).tally["formulas"] >= 4


@pytest.mark.parametrize(
    ("question", "point"),
    [
        ("(pool(2, d(6)) + pool(m - 1, d(a))).drop_lowest(2).mean()", {"a": 1, "m": 1}),
        ("d(s).explode(at_most=t, times=j).variance()", {"s": 6, "j": 0, "t": 0}),
    ],
)
def test_formulas_that_once_had_no_value_at_an_edge(question, point):
    at = {SYMBOLS[name]: S(value) for name, value in point.items()}
    assert evaluate(with_symdice(question), at) == with_oracle(question, **point)


def test_the_least_outcome_of_mixed_exploding_dice():
    roll = "pool([d(4).explode(), d(5).explode(), d(3)]).keep_highest(2)"
    assert with_symdice(roll).quantile(0) == min(with_oracle(roll).chances)


def test_the_oracle_knows_published_values():
    assert with_oracle("pool(4, d(6)).drop_lowest().mean()") == Fraction(15869, 1296)
    assert with_oracle("(d(4) @ d(6)).variance()") == Fraction(1085, 48)
    assert with_oracle("(2 @ d(6).reroll([1, 2]) + 5).mean()") == Fraction(40, 3)
    tie = with_oracle("d(6).explode().eq(d(6).explode())")
    assert 0 < Fraction(1, 7) - oracle.P(tie) <= tie.lost < 1e-7


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("d(4) @ d(6)", "d(4) * d(6)"),
        ("d(6).explode()", "d(6).explode(times=5)"),
        ("pool(n, d(s)).drop_lowest()", "pool(n, d(s)).drop_highest()"),
        ("d(6).given(7)", "d(6).given(6)"),
    ],
)
def test_a_wrong_roll_is_caught(monkeypatch, text, wrong):
    def swapped(source, **values):
        return with_symdice(wrong if source == text else source, **values)

    monkeypatch.setattr(comparison, "with_symdice", swapped)
    with pytest.raises(Disagreement):
        compare(text)
