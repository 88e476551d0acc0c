"""Formulas that are defined by recursion, and those of folds and contests, against enumeration."""

import copy
import pickle
from collections import Counter, namedtuple
from fractions import Fraction
from itertools import product
from random import Random

import pytest
import sympy
from sympy import Rational, Symbol, expand
from sympy.abc import f, k, m, n, p, s, t, v, x, z

from symdice import (
    DiceError,
    Die,
    NoClosedForm,
    P,
    TooLarge,
    check,
    d,
    deal,
    export,
    fold,
    hits,
    pool,
    size_limits,
    value_at,
)
from symdice.algebra.recursions import Recursion
from symdice.display.layout import case_lines
from tests.formulas.test_explicit_sums import MEAN, PGF, PMF, TAIL, VARIANCE, compare
from tests.soak.evaluating import WAYS, agrees, value_by

TWO = "(lambda R, H: {})(pool(n, d(s)).once(), pool(m, d(2)).once())"


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("pool(n, d(s)).largest_set()", VARIANCE),
        ("(pool(n, hits(m, p)) + pool(1, d(s))).longest_straight()", PMF),
        ("(pool(n, d(s) - 2) + pool(1, Die([c, 0]))).product()", TAIL),
        ("pool(n, d(s)).score(lambda v: v // 2)", PMF),
        ("n @ quotient([1, 0, 3], [6, -1, -1]) + d(s)", TAIL),
        ("(lambda R: R.drop_lowest(j) * R.distinct() - R.spread())(pool(n, d(s)).once())", MEAN),
        ("(lambda R, H: R.count(2) - H.product())(*deal({1: s, 2: 2, 4: 1}, (n, m)))", PGF),
        ("pool(n, d(s)).versus(pool(m, Die({1: p, 3: 1}))).marginal(0)", PMF),
        ("pool(n, d(s)).versus(pool(m, d(3))).marginal(1)", MEAN),
        ("pool(2, d(s)).versus(deal({1: a, 2: 2}, n)).marginal(2)", MEAN),
        ("pool(n, d(s)).versus(pool(m, d(2))).map(lambda u, v, w: u - w)", VARIANCE),
        ("pool(n, d(s)).versus(pool(2, d(a))).eq((1, 1, 0))", MEAN),
        ("fold(lambda z, v, i, h: z + v * i - 2 * h, c, pool(n, d(s)), pool(m, d(2)))", VARIANCE),
        ("fold(lambda z, v, i: z + (i == 2), 0, pool(n, d(s)))", VARIANCE),
        ("fold(lambda z, v, i, h: z + min(i, h), 0, deal({1: s, 2: 2}, n), pool(m, d(3)))", MEAN),
        ("fold(lambda z, v, i: max(z, v * i), 0, pool(3, d(s)))", MEAN),
        ("fold(lambda z, v, i: z + 1 - i * i, 0, pool(n, Die([1, 2, 4])) + pool(m, d(s)))", MEAN),
        ("fold(lambda z, v, i: z - v * i if i > 1 else z, t, pool(d(3) - 1, d(s)))", PMF),
        ("fold(lambda z, v, i: min(z, (-i, v)), (0, 0), pool(n, d(s))).marginal(1)", TAIL),
        (
            "fold(lambda z, v, i: i > 1 or z, 0, pool(n, d(s))).map({0: 'N', 1: 'Y'}).eq('N')",
            MEAN,
        ),
        ("2 * fold(lambda z, v, i: z + i * i * (v == 'a'), 0, pool(n, Die(['a', 'b'])))", PMF),
        ("(lambda R: fold(lambda z, v, i: z + i // 2, 0, R) - R.sum())(pool(n, d(s)).once())", PMF),
        ("fold(lambda z, v, i: z + {1: 10, 3: 5}.get(v, 0) * i, 0, pool(n, d(3)))", VARIANCE),
        ("fold(lambda z, v, i: z + 6 // v * (i == 0), 0, pool(n, Die([-2, 1, 4])))", PMF),
        ("fold(lambda z, v, i: z + (i == j), 0, pool(n, d(s)))", VARIANCE),
        ("pool(n, d(s)).versus(pool(n, d(2))).eq((n, 0, 0))", MEAN),
        ("pool(d(3) - 1, d(s)).versus(pool(n, d(3))).marginal(1)", PMF),
        ("(lambda R, H: R.versus(H).marginal(1) - H.sum())(*deal([1, 2, 2, 4], (n, 2)))", PGF),
        (TWO.format("R.versus(H).marginal(0) * R.keep_lowest(j)"), MEAN),
        (TWO.format("R.versus(H).marginal(2) + R.sum() * H.distinct()"), TAIL),
        (TWO.format("fold(lambda z, v, i, h: z + min(i, h), 0, R, H) * H.count(2)"), MEAN),
        ("(n @ d(s).map(lambda v: (v // 2, v > t))).map(lambda u, v: u * v)", MEAN),
        ("(m @ (n @ Die({(1, 0): p, (2, 1): 1}))).map(lambda u, v: u - 3 * v)", PMF),
    ],
)
def test_against_enumeration(text, question):
    compare(text, question, points=4)


def random_step(rng):
    def term():
        return rng.choice(["z", "z", "v", "i", "1", "2", "t", "v * i"])

    def value():
        shape = rng.choice(["{} + {}", "{} - {}", "max({}, {})", "min({}, {})", "({} + {}) % 3"])
        return shape.format(term(), term())

    test = f"{term()} {rng.choice(['<', '==', '>='])} {term()}"
    return f"lambda z, v, i: {value()} if {test} else {value()}"


@pytest.mark.parametrize("seed", range(12))
def test_any_step(seed):
    rng = Random(seed)
    text = f"fold({random_step(rng)}, 1, pool(n + 1, d(s)), descending={seed % 2 == 0})"
    compare(text, rng.choice([MEAN, PGF]), points=3)


def test_states_of_several_shapes():
    Best = namedtuple("Best", "face count")

    def first_pair(best, face, count):
        return Best(face, count) if best is None and count >= 2 else best

    def truth(roll):
        return min(((v, c) for v, c in Counter(roll).items() if c >= 2), default=None)

    X = fold(first_pair, None, pool(n, d(s)))
    chance = P(X.map(lambda best: best is not None and best.face < best.count).eq(1))
    pairs = [truth(roll) for roll in product(range(1, 4), repeat=4)]
    assert chance.subs({n: 4, s: 3}) == Rational(sum(v < c for v, c in pairs), 81)
    with pytest.raises(NoClosedForm):
        X.mean()


@pytest.mark.parametrize(
    ("step", "mean"),
    [
        (lambda z, v, i: z + [0, 7, 9][i], 7),
        (lambda z, v, i: z + i / 2, Rational(1, 2)),
        (lambda z, v, i: z + i * (v >= 4 * p), 1),
        (lambda z, v, i: z + i * (type(v) is int), 1),
    ],
)
def test_a_step_that_cannot_be_traced_still_waits(step, mean):
    X = fold(step, 0, pool(n, hits(2, p) + 1))
    with pytest.raises(NoClosedForm):
        X.mean()
    assert X.subs(n=1, p=0).mean() == mean


def test_a_reroll_that_never_ends_is_refused():
    wins = pool(2 * n, Die({1: 1 / s, 2: 1, 4: p})).versus(deal([1, 2, 2], 2)).marginal(0)
    with pytest.raises(DiceError, match="never end|No value"):
        wins.reroll(at_least=-1, times=sympy.oo).mean()


def test_a_fold_of_truth_values_is_an_event():
    has_a_pair = fold(lambda found, face, count: found or count >= 2, False, pool(n, d(s)))
    assert P(has_a_pair).subs({n: 3, s: 6}) == 1 - Rational(6 * 5 * 4, 6**3)


def test_a_fraction_in_a_step_undoes_its_trace():
    X = fold(lambda z, v, i: z + i * (v > t), 0, pool(n, d(6)))
    assert X.subs(t=2).mean() == 2 * n / 3
    with pytest.raises(NoClosedForm):
        X.subs(t=Rational(5, 2)).mean()


@pytest.fixture(scope="module")
def few_faces():
    """The chance of at most k different faces among n dice, each of which counts s coins."""
    chance = P(pool(n, hits(s, p)).distinct() <= k)
    assert chance.has(Recursion)
    return chance


@pytest.mark.parametrize("way", WAYS)
def test_every_way_to_a_number(few_faces, way):
    at = {n: sympy.S(3), s: sympy.S(2), p: Rational(1, 4), k: sympy.S(2)}
    all_differ = 6 * Fraction(9, 16) * Fraction(6, 16) * Fraction(1, 16)
    assert agrees(value_by(way, few_faces, at), 1 - all_differ, exactly=False)


def test_doit_leaves_a_polynomial_in_the_chances(few_faces):
    polynomial = few_faces.subs({n: 3, s: 2, k: 2}).doit()
    assert expand(polynomial - 1 + 12 * p**3 * (1 - p) ** 3) == 0
    assert few_faces.doit() == few_faces


def test_sympy_cannot_disturb_it(few_faces):
    assert few_faces.free_symbols == {n, s, p, k}
    same = [pickle.loads(pickle.dumps(few_faces)), copy.deepcopy(few_faces), expand(few_faces)]
    assert same == [few_faces] * 3
    assert few_faces == P(pool(n, hits(s, p)).distinct() <= k)
    renamed = few_faces.subs({n: v, s: m, k: z + f})
    assert renamed.subs({v: 3, m: 2, z: 1, f: 1, p: 0.5}) == 0.8125
    assert case_lines(renamed)[:2] == ["g(0, v, 0)", "where g(u, w, y) is"]
    assert r"\text{where } g{\left(u,w,y \right)}" in export(renamed, "latex")


def test_calculus_follows_it_or_leaves_it():
    largest = pool(n, d(s)).largest_set()
    slope = largest.pgf().diff(x).subs(x, 1)
    assert slope.subs({n: 3, s: 3}).doit() == Rational(17, 9)
    assert sympy.series(largest.pgf().subs({n: 3, s: 3}), x, 0, 2).removeO() == 2 * x / 9
    assert isinstance(sympy.limit(largest.mean().subs(s, 6), n, sympy.oo), sympy.Limit)


def test_it_is_deeper_than_pythons_stack():
    chance = pool(n, d(s)).score(lambda v: v // 2).pmf(k)
    assert value_at(chance, n=3000, s=1, k=0) == 1
    with size_limits(work=10**7), pytest.raises(TooLarge):
        value_at(chance, n=3000, s=6, k=0)


def test_a_spreadsheet_is_refused(few_faces):
    with pytest.raises(DiceError, match="cannot be written for a spreadsheet"):
        export(few_faces, "spreadsheet", dict.fromkeys("nspk", "A1"))


def test_a_false_claim_is_refuted():
    X = pool(n, d(s)).largest_set()
    assert check(X, mean=X.mean() + Rational(1, 10**9), seconds=2).status == "refuted"


def test_a_symbols_name_stays_text():
    name = Symbol("<b>{x}")
    assert "<b>" not in export(pool(name, Die([0, s])).score(abs).pmf(k), "latex")
