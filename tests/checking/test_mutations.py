"""Right formulas with random slips in them get no false "proved" and no false "refuted".

Each formula has numbered knobs, all 0 when it is right, and is written twice: as text for
``check``, and as plain Python for the oracle.
"""

import itertools
import random
from fractions import Fraction as F
from math import comb, prod

import pytest
from sympy import nan
from sympy.abc import k, n, p, s

from symdice import check, d, hits, pool


def total(term, first, last):
    return sum(map(term, range(first, last + 1)), F(0))


def choose(top, bottom):
    return comb(top, bottom) if bottom >= 0 else 0


def mean_of(score, n, s):
    return F(sum(map(score, itertools.product(range(1, s + 1), repeat=n))), s**n)


def tail_of_hits(k, n, p):
    rolls = itertools.product((0, 1), repeat=n)
    return sum(prod(p if hit else 1 - p for hit in roll) for roll in rolls if sum(roll) >= k)


SIZES = [{"n": n, "s": s} for n in (1, 2, 3, 4) for s in (1, 2, 3, 4)]
FORMULAS = {
    "drop lowest": (
        pool(n, d(s)).drop_lowest(),
        "mean",
        "n(s+1+{0})/2 - (-1)^{1} Sum((j+{2})^(n+{3}), (j, 1+{4}, s+{5}))/s^n",
        lambda c, n, s: (
            F(n * (s + 1 + c[0]), 2)
            - F(-1) ** c[1] * total(lambda j: F(j + c[2]) ** (n + c[3]), 1 + c[4], s + c[5]) / s**n
        ),
        lambda n, s: mean_of(lambda roll: sum(roll) - min(roll), n, s),
        SIZES,
    ),
    "highest": (
        pool(n, d(s)).keep_highest(),
        "mean",
        "Sum((j+{0})(j^n - (-1)^{1} (j-1)^(n+{2})), (j, 1+{3}, s+{4}))/s^(n+{5})",
        lambda c, n, s: (
            total(
                lambda j: (j + c[0]) * (j**n - F(-1) ** c[1] * F(j - 1) ** (n + c[2])),
                1 + c[3],
                s + c[4],
            )
            / F(s) ** (n + c[5])
        ),
        lambda n, s: mean_of(max, n, s),
        SIZES,
    ),
    "tail of hits": (
        hits(n, p) >= k,
        "probability",
        "Sum((-1)^({0}j) C(n+{1}, j) p^j (1-p)^(n+{1}-j) (1+{2}j), (j, k+{3}, n+{4})) + {5}k/n",
        lambda c, k, n, p: (
            total(
                lambda j: (
                    choose(n + c[1], j)
                    and F(-1) ** (c[0] * j)
                    * choose(n + c[1], j)
                    * F(p) ** j
                    * F(1 - p) ** (n + c[1] - j)
                    * (1 + c[2] * j)
                ),
                k + c[3],
                n + c[4],
            )
            + F(c[5] * k, n)
        ),
        tail_of_hits,
        [{"k": k, "n": n, "p": F(p, 5)} for k in range(-1, 6) for n in (1, 4) for p in (0, 2, 5)],
    ),
}


def claimed(formula, knobs, point):
    try:
        return formula(knobs, **point)
    except ZeroDivisionError:
        return nan


@pytest.mark.parametrize("name", FORMULAS)
def test_signs_bounds_and_exponents(name):
    roll, quantity, text, formula, actual, grid = FORMULAS[name]
    choices, statuses = random.Random(name), []
    for _ in range(30):
        knobs = [0] * 6
        for place in choices.sample(range(6), choices.choice([1, 1, 2])):
            knobs[place] = choices.choice([-1, 1, 2])
        claim = text.format(*(f"({knob})" for knob in knobs))
        verdict = check(roll, seconds=120, **{quantity: claim})
        statuses.append(verdict.status)
        if verdict.status == "refuted":
            point = {v: F(x) if v == "p" else x for v, x in verdict.counterexample.items()}
            assert verdict.actual == actual(**point) != claimed(formula, knobs, point), claim
            assert verdict.claimed == claimed(formula, knobs, point), claim
        else:
            assert all(claimed(formula, knobs, at) == actual(**at) for at in grid), claim
    assert set(statuses) == {"proved", "refuted"}  # some slips are harmless, as a term of 0 is


def test_terms_that_fail_late():
    choices = random.Random(1)
    terms = ["floor(n/{0})", "Max(0, n+1-{0})/10^40", "C(n, {0})", "Sum(1/j, (j, {0}, n))"]
    terms += ["(n - Mod(n, {0}))", "(|n+1-{0}| + n+1-{0})", "(1 - (n-{0})/(n-{0}))"]
    for term in terms:
        first = choices.randrange(30, 90)
        claim = f"2 - 2^-n + {term.format(first)}"
        roll = pool(n, d(2)).keep_highest()
        assert check(roll, mean=claim, seconds=120).counterexample == {"n": first}
        assert check(roll, mean=claim, where=n < first, seconds=120).status == "proved"
