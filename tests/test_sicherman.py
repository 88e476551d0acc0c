"""Relabelings against trying every set of faces."""

from collections import Counter
from itertools import combinations_with_replacement, product
from math import prod

import pytest
from sympy import Rational
from sympy.abc import s

from symdice import DiceError, Die, TooLarge, d, relabelings


def by_trial(X, sides):
    wanted = {total: chance * prod(sides) for total, chance in X.pmf().items()}
    faces = range(1, max(wanted) - len(sides) + 2)
    found = set()
    for dice in product(*(combinations_with_replacement(faces, size) for size in sides)):
        ends = sum(die[0] for die in dice), sum(die[-1] for die in dice)
        if ends == (min(wanted), max(wanted)) and Counter(map(sum, product(*dice))) == wanted:
            found.add(tuple(sorted(dice)))
    return sorted(found)


def test_sicherman_dice():
    assert relabelings(2 @ d(6), sides=(6, 6)) == [
        ((1, 2, 2, 3, 3, 4), (1, 3, 4, 5, 6, 8)),
        ((1, 2, 3, 4, 5, 6), (1, 2, 3, 4, 5, 6)),
    ]


@pytest.mark.parametrize(
    ("roll", "sides", "count"),
    [
        (2 @ d(4), (4, 4), 2),
        (d(2) + d(3) + 1, (3, 2), 2),
        (d(4) + 2, (2, 2, 1), 1),
        (d(2) + 1, (2, 4), 2),
        (3 @ d(2), (2, 4), 2),
        (Die([2, 2, 5]), (3,), 1),
        (Die([3]), (2, 1), 2),
        (d(4), (2, 2), 0),
        (2 @ d(3), (2, 4), 0),
        (Die({2: Rational(1, 4), 3: Rational(3, 4)}), (2, 2), 0),
    ],
)
def test_every_set_is_found(roll, sides, count):
    assert relabelings(roll, sides) == by_trial(roll, sides)
    assert len(relabelings(roll, sides)) == count


def test_large_sets_have_the_right_total():
    for roll, sides in [(2 @ d(20), (20, 20)), (4 @ d(8), [8] * 4), (2 @ d(6), (4, 9))]:
        found = relabelings(roll, sides)
        assert len(found) > 1
        assert all(sum(Die(faces) for faces in dice).pmf() == roll.pmf() for dice in found)


@pytest.mark.parametrize(
    ("roll", "sides"), [(7, (6, 6)), (2 @ d(s), (6, 6)), (d(6), ()), (d(6), 6), (d(6), (0, 6))]
)
def test_bad_input(roll, sides):
    with pytest.raises(DiceError):
        relabelings(roll, sides)


def test_limits():
    with pytest.raises(TooLarge):
        relabelings(2 @ d(360), (360, 360))
    with pytest.raises(TooLarge):
        relabelings(2 @ d(6) + 10**9)
