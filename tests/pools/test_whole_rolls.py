"""Formulas for functions of a whole roll, against the same functions called on every roll."""

import collections
import pickle
from collections import Counter
from fractions import Fraction
from functools import cache
from operator import countOf

import pytest
from sympy import Rational
from sympy.abc import n, p, s, t

from symdice import Die, NoClosedForm, P, check, d, deal, hits, pool, value_at
from symdice.mechanics.whole_rolls.tuples import Faces
from tests.pools import oracle

WEIGHTS = {-1: 1, 0: 1, 2: 2}
CARDS = {1: 2, 2: 1, 4: 2}
SIZES = range(5)


@cache
def rolls(size):
    return oracle.dice(size, WEIGHTS)


def mean_of(f, law):
    return oracle.mean(oracle.mapped(f, law))


def agrees(die, expected, sizes=SIZES):
    """Compare the mean where the oracle has one. Its conditions must leave out just the rest."""
    mean, conditions = die.mean(), die.conditions
    for size in sizes:
        try:
            value = expected(size)
        except (IndexError, ValueError, ZeroDivisionError):
            assert not conditions.subs(n, size)
        else:
            assert conditions.subs(n, size)
            assert mean.subs(n, size).doit() == value, size


def second_lowest_or_nine(r):
    try:
        return r[1]
    except IndexError:
        return 9


def top_two(r):
    low, high = r[-2:]
    return 3 * high - low


def singles(r):
    seen = set()
    return sum(1 for v in r if not (v in seen or seen.add(v)))


def with_its_own_sum(r, sum=lambda _: 7):
    return sum(r) + len(r)


def twice_through(r):
    faces = iter(r)
    return sum(faces) + 10 * sum(faces)


def by_pattern(r):
    match r:
        case (_, _):
            return 1
    return 0


def running(r):
    last = 0
    return sum((last := last + v) for v in r)


OF_FACES = [
    len,
    sum,
    max,
    any,
    lambda r: r.count(2) * len(r),
    lambda r: 0 in r and 2 not in r,
    lambda r: r[0] + 2 * r[-1],
    lambda r: r[-2],
    lambda r: max(r, default=5) - min(r, default=3),
    lambda r: sum(r[-2:]) >= 2,
    lambda r: sum(r[1:-1]),
    lambda r: sum(r[1:3]),
    lambda r: sum(r[:3][-2:]) + len(r[2:]),
    lambda r: sum(sorted(r, reverse=True)[:2]),
    lambda r: min(r[::-1][:2], default=7),
    lambda r: r[:2] == (-1, 0),
    lambda r: sorted(r)[:1] == (0,),
    lambda r: len(set(r)) == len(r),
    lambda r: sum(r) % 2,
    lambda r: sum(v * v for v in r if v != 0),
    lambda r: all(v >= 0 for v in r) + 2 * any(v > 1 for v in reversed(r)),
    lambda r: sum(i * v for i, v in enumerate(r)) > 1,
    lambda r: sum(i * v + i for i, v in enumerate(r[::-1], 1)),
    lambda r: max(Counter(r).values()) + Counter(r)[2],
    lambda r: sorted(collections.Counter(r).values()) == [1, 2],
    second_lowest_or_nine,
    top_two,
    with_its_own_sum,
]


@pytest.mark.parametrize("f", OF_FACES)
def test_a_function_of_any_number_of_dice(f):
    agrees(pool(n, Die(WEIGHTS)).map(f), lambda size: mean_of(f, rolls(size)))


@pytest.mark.parametrize(
    "f",
    [
        singles,
        twice_through,
        by_pattern,
        running,
        lambda r: list(Counter(r).values())[0],
        lambda r: Counter(r).most_common()[0][1],
        lambda r: isinstance(r, tuple),
        lambda r: type(r[:0]) in (tuple, list),
        lambda r: r is r[:],
        lambda r: countOf(r, 2),
        lambda r: r.count(max(r, default=0)),
        lambda r: sum(v == r[0] for v in r),
        lambda r: sum(i * i * v for i, v in enumerate(r)),
        lambda r: r[r.count(2)] if r else 0,
        lambda r: len(str(r)),
    ],
)
def test_what_a_stand_in_cannot_do_waits_for_numbers(f):
    X = pool(n, d(s)).map(f)
    with pytest.raises(NoClosedForm):
        X.mean()
    assert X.subs(n=2, s=1).mean() == f((1, 1))


@pytest.mark.parametrize(
    "f",
    [
        len,
        max,
        lambda z: z.count(1),
        lambda z: 2 in z,
        lambda z: z[:1] == (2,),
        lambda z: z[:2] == (2, 1),
        lambda z: z == (2, 1),
        lambda z: sum(z[1:2]),
        lambda z: sum(size >= 2 for size in z),
    ],
)
def test_a_function_of_the_sets(f):
    X = pool(n, Die(WEIGHTS)).sets().map(f)
    agrees(X, lambda size: mean_of(lambda r: f(oracle.sets(r)), rolls(size)))


def test_single_dice_among_any_fair_dice():
    X = pool(n, d(s)).sets().map(lambda z: z.count(1))
    variance, chance = X.variance(), X.pmf(t)
    for size, sides in [(0, 2), (1, 1), (3, 1), (3, 2), (4, 3)]:
        law = oracle.mapped(
            lambda r: oracle.sets(r).count(1), oracle.dice(size, oracle.fair(sides))
        )
        at = {n: size, s: sides}
        assert variance.subs(at) == oracle.mean(law, 2) - oracle.mean(law) ** 2
        assert [chance.subs({**at, t: v}) for v in range(3)] == [law.get(v, 0) for v in range(3)]


def test_sets_of_unlike_dice_and_of_cards():
    mixed = (pool(2, d(s)) + pool(n, Die(WEIGHTS))).sets().pmf((2, 1, 1))
    law = oracle.mapped(oracle.sets, oracle.joined(oracle.dice(2, oracle.fair(3)), rolls(2)))
    assert [mixed.subs({s: 3, n: size}) for size in (1, 2)] == [0, law[2, 1, 1]]
    law = oracle.mapped(oracle.sets, oracle.hand(CARDS, 3))
    assert P(deal(CARDS, n).sets().eq((2, 1))).subs(n, 3) == law[2, 1]


def test_a_condition():
    def expected(size):
        accepted = {r: chance for r, chance in rolls(size).items() if 2 in r}
        return sum(sum(r) * chance for r, chance in accepted.items()) / sum(accepted.values())

    agrees(pool(n, Die(WEIGHTS)).map(sum, given=lambda r: 2 in r), expected)


def test_a_condition_whose_chance_is_a_recursion():
    R = (pool(n, d(s)) + pool(1, Die(WEIGHTS))).once()
    X = R.count(2).given(R.map(lambda r: len(set(r)) == 2))
    every = oracle.joined(oracle.dice(2, oracle.fair(3)), rolls(1))
    accepted = oracle.law((r, chance) for r, chance in every.items() if len(set(r)) == 2)
    assert value_at(X.mean(), n=2, s=3) == mean_of(lambda r: r.count(2), accepted)
    assert [bool(X.conditions.subs({n: size, s: 3})) for size in (0, 2)] == [False, True]


def test_a_pool_of_a_die_that_is_tied_to_another_pool():
    ours = pool(2, d(s)).once()
    R = pool(2, ours.drop_lowest(t) * ours.keep_highest()).once()
    X = R.count(4).given(R.product() >= R.distinct())
    faces = oracle.mapped(lambda r: r[1] * r[1], oracle.dice(2, oracle.fair(3)))
    assert X.subs(s=3, t=1).mean() == 2 * faces[4]


def test_a_pool_that_is_rolled_once():
    def both(r):
        return r.count(2) * len(oracle.sets(r))

    R = pool(n, Die(WEIGHTS)).once()
    X = R.map(lambda r: r.count(2)) * R.sets().map(len)
    agrees(X, lambda size: mean_of(both, rolls(size)))


def test_hands_of_one_deal():
    ours, theirs = deal(CARDS, (n, 1))
    X = ours.map(lambda r: 4 in r) * theirs.sum()
    agrees(
        X,
        lambda size: mean_of(lambda h: (4 in h[0]) * h[1][0], oracle.hands(CARDS, size, 1)),
        (0, 3),
    )


def test_dice_that_add_dice():
    def f(r):
        return len(r) + 3 * r.count(2) + max(r, default=4)

    X = pool(n, Die(WEIGHTS)).explode(times=1).map(f)
    agrees(X, lambda size: mean_of(f, oracle.dice(size, WEIGHTS, adds=[2], times=1)), range(3))


def test_labels():
    X = pool(n, Die(["hit", "miss", "miss"])).map(lambda r: r.count("hit") + sum(len(v) for v in r))
    assert X.mean() == 4 * n
    with pytest.raises(NoClosedForm):
        pool(n, Die(["hit", "miss"])).map(lambda r: r[:1] == ("hit",)).mean()


def test_a_symbol_in_the_function():
    mean = pool(n, d(s)).map(lambda r: r.count(t) + sum(v > t for v in r)).mean()
    assert [value_at(mean, n=3, s=4, t=face) for face in (0, 2, 5)] == [3, Rational(9, 4), 0]


def test_a_chance_is_not_taken_for_an_integer():
    X = pool(n, d(2)).map(lambda r: sum(r) > 3 * p) + hits(1, p)
    with pytest.raises(NoClosedForm):
        X.mean()
    assert X.subs(n=1, p=Rational(1, 2)).mean() == 1


def test_numbers_go_to_the_function_itself(monkeypatch):
    """A fault in the stand-in changes the formula alone, and so ``check`` finds it."""
    monkeypatch.setattr(Faces, "total", lambda faces: faces.count(1))
    X = pool(n, d(2)).map(sum)
    assert X.mean() == n / 2
    assert pickle.loads(pickle.dumps(X)).subs(n=2).mean() == 3
    assert check(X, mean=n / 2).status == "refuted"


def test_a_set_that_is_written_in_place():
    X = d(s).map(lambda v: (v in {t, 1}) + 2 * (v not in {2, 3}))
    expected = mean_of(
        lambda v: (v in {3, 1}) + 2 * (v not in {2, 3}), oracle.law(oracle.fair(5).items())
    )
    assert X.mean().subs({s: 5, t: 3}) == expected


def test_a_function_that_gives_fractions():
    def f(v):
        return v * Fraction(2, 3) if v > 2 else Fraction(1, 2)

    X, law = d(s).map(f), oracle.mapped(f, oracle.law(oracle.fair(4).items()))
    assert X.mean().subs(s, 4) == oracle.mean(law)
    assert X.subs(s=4).pmf() == {Rational(v): chance for v, chance in law.items()}
    assert (n @ d(6)).map(lambda v: v * Fraction(1, 2) + 1).variance() == 35 * n / 48
    thirds = oracle.law((Fraction(v, 3), 1) for v in range(1, 9))
    assert (d(s) / 3).map(f).mean().subs(s, 8) == mean_of(f, thirds)


def test_a_function_that_gives_labels():
    X = pool(n, Die(WEIGHTS)).map(lambda r: "high" if 2 in r else "low")
    assert X.pmf("low") == Rational(1, 2) ** n
    assert X.subs(n=2).pmf() == {"low": Rational(1, 4), "high": Rational(3, 4)}
    Z = pool(n, d(3)).sets().map(lambda z: "pair" if 2 in z else "other")
    assert P(Z.eq("pair")).subs(n, 3) == Z.subs(n=3).pmf("pair") == Rational(2, 3)


def test_a_label_that_cannot_arise_leaves_numbers():
    X = pool(n, d(2)).map(lambda r: 2 in r if r else "empty")
    with pytest.raises(NoClosedForm):
        X.mean()
    assert X.subs(n=2).mean() == Rational(3, 4)


def test_a_rolled_number_of_dice():
    X = pool(d(3) - 1, d(s)).sets().map(len) * 2
    laws = [
        oracle.mapped(lambda r: 2 * len(set(r)), oracle.dice(i, oracle.fair(4))) for i in range(3)
    ]
    chance = X.pmf(t)
    for v in range(5):
        assert value_at(chance, s=4, t=v) == sum(law.get(v, Fraction(0)) for law in laws) / 3


@pytest.mark.parametrize("f", [lambda v: v * v - 3 * v, lambda v: 3 - v // 2 if v > 2 else v % 2])
def test_the_faces_of_a_mapped_die_have_limits(f):
    chance = pool(n, d(s).map(f)).distinct().pmf(t)
    faces = oracle.mapped(f, oracle.law(oracle.fair(5).items()))
    law = oracle.mapped(lambda r: len(set(r)), oracle.dice(3, faces))
    assert {v: value_at(chance, n=3, s=5, t=v) for v in law} == law


def test_a_function_of_tuples_of_a_tied_die():
    R = pool(n, d(s)).once()
    X = (R.count(1) > R.count(2)).map(lambda v: (v // 2, v > t))
    expected = mean_of(lambda r: r.count(1) > r.count(2), oracle.dice(3, oracle.fair(3)))
    assert P(X.eq((0, True))).subs({n: 3, s: 3, t: 0}) == expected
