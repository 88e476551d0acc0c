"""The explicit sums, against enumeration on a grid that has its edges."""

from collections import Counter
from fractions import Fraction
from itertools import product
from random import Random

import pytest
from sympy import Dummy, Piecewise, Rational, S, Sum, oo, symbols, true
from sympy.abc import k, n, p, s, t, x

from symdice import (
    DiceError,
    Die,
    NoClosedForm,
    P,
    asymptotic,
    d,
    export,
    hits,
    pool,
    rolls_until,
    value_at,
)
from symdice.algebra import evaluation as algebra
from symdice.asking import questions
from symdice.base import clock
from symdice.base.clock import OutOfTime
from symdice.formulas.engine import explicit
from symdice.formulas.presenting import present
from symdice.recipes import conditions
from tests.soak.recipes import SYMBOLS, symbols_in, truth_of, with_oracle, with_symdice

GRID = {
    "n": [0, 1, 2, 3, 4],
    "m": [0, 1, 2],
    "s": [1, 2, 3, 4],
    "a": [1, 2, 3],
    "t": [-1, 1, 2, 3, 7],
    "j": [0, 1, 2, 5],
    "c": [-2, 0, 2],
    "p": [Fraction(0), Fraction(1, 3), Fraction(1)],
}
POINTS = 8
PMF, TAIL, MEAN, VARIANCE, PGF = "X.pmf(k)", "P(X >= k)", "X.mean()", "X.variance()", "X.pgf()"


def targets(truth, rng):
    """Return both ends, a step past each, and some outcomes between."""
    likely = [v for v, ways in truth.ways.items() if ways * 1000 > truth.total]
    return {likely[0] - 1, likely[0], likely[-1], likely[-1] + 1, *rng.choices(likely, k=2)}


def cases(text, question, conditions, points):
    """Yield values for all the symbols, each with the oracle's answer and its margin."""
    names, rng = symbols_in(text), Random(text)
    grid = [dict(zip(names, v, strict=True)) for v in product(*(GRID[name] for name in names))]
    grid = [at for at in grid if conditions.subs({SYMBOLS[v]: S(at[v]) for v in at}) == true]
    for at in [grid[0], *rng.sample(grid[1:], min(points, len(grid) - 1))]:
        truth = truth_of(text, 10**7, **at)
        slack = truth.lost * (10**5 if question in (MEAN, VARIANCE) else 1)
        if question == PGF:
            for z in [Fraction(-2, 3), Fraction(1), *([Fraction(0)] * (min(truth.ways) >= 0))]:
                yield {**at, "x": z}, truth.expected(z.__pow__), slack
        elif question in (PMF, TAIL):
            for v in targets(truth, rng):
                yield {**at, "k": v}, with_oracle(question, X=truth, k=v), slack
        else:
            yield at, with_oracle(question, X=truth), slack


def compare(text, question, points=POINTS):
    X = with_symdice(text)
    formula = with_symdice(question, X=X)
    assert formula.free_symbols <= {*X.free_symbols, k, x}
    for i, (at, expected, slack) in enumerate(cases(text, question, X.conditions, points)):
        at = {SYMBOLS[name]: S(value) for name, value in at.items()}
        used = {symbol.name: at[symbol] for symbol in formula.free_symbols}
        assert abs(value_at(formula, **used) - expected) <= slack, at
        if i == 7 or (i < 6 and at.get(x) == 0):  # SymPy's substitution is far slower
            put = formula.subs(at)
            assert abs(put.doit() - expected) <= slack, at
            assert abs(put.n() - expected) <= slack + 1e-12, at


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("pool(n, d(s)).keep_highest(2)", PMF),
        ("pool(n, d(s)).keep_lowest(j)", TAIL),
        ("pool(n, d(s)).keep_highest(j)", VARIANCE),
        ("pool(n, d(s)).keep_highest(j)", PGF),
        ("pool(n, d(s)).drop(lowest=1, highest=1)", PMF),
        ("(pool(n, d(s)) + pool(m, d(3))).keep_highest(2)", PMF),
        ("pool(n, d(s)).drop_lowest()", PMF),
        ("pool(n, d(s)).drop_highest()", TAIL),
        ("n @ d(6).reroll(at_most=t)", PMF),
        ("n @ d(s).reroll(t) + m @ d(2)", "P(X <= 2)"),
        ("n @ d(s).map(lambda v: max(v, 2))", TAIL),
        ("n @ pool(2, d(s)).keep_highest()", PMF),
        ("n @ (d(s) * d(a) - 1)", "P(X <= 2)"),
        ("d(s).explode(at_least=t)", PMF),
        ("d(s).explode(at_most=t, times=j)", TAIL),
        ("m @ d(4).explode(at_least=t)", PMF),
        ("(lambda R, H: R.drop_lowest() - H.spread())(*deal({0: a, 3: 2}, (2, m)))", TAIL),
        ("pool(2, d(s)).explode().drop_lowest()", TAIL),
        ("rolls_to_total(d(s) - 1, 3)", MEAN),
        ("rolls_to_total(d(s) - 1, t)", VARIANCE),
        ("rolls_to_total(Die([0, 1, 3]), t)", PGF),
        ("pool(n, d(s)).largest_set()", "P(X <= 2)"),
        ("pool(n, d(3)).largest_set()", MEAN),
        ("(pool(4, d(s)) + pool(1, d(3))).largest_set()", TAIL),
        ("pool(n, hits(2, p)).sets()", "P(X.eq((2, 1)))"),
        ("deal({0: 3, 1: m, 2: 1}, 3).map(lambda r: sum(r[-2:]) > t)", MEAN),
        ("rolls_to_repeat(Die({1: p, 2: 1, 4: 2}))", PMF),
        ("pool(n, d(s)).longest_straight()", TAIL),
        ("pool(n, Die({1: p, 2: 1, 4: 1 - p})).longest_straight()", MEAN),
        ("pool(n, Die([c, 2])).product()", PMF),
        ("deal({1: 2, 2: m, 4: 3}, n).drop_lowest(j)", PMF),
        ("deal({1: 2, 2: m, 4: 3}, n).spread()", VARIANCE),
        ("(lambda R: R.drop_lowest() * R.distinct())(pool(n, d(3)).once())", MEAN),
    ],
)
def test_a_sum_has_the_enumerated_value(text, question):
    compare(text, question)


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("d(s).reroll(at_least=t) + d(a)", PMF),
        # Taking this sum apart must not lift an inner sum's cases out of it.
        ("pool([d(s).explode(), quotient([1, 0, 3], [6, -1, -1])]).keep_lowest(j)", "P(X <= 2)"),
        ("pool(3, hits(m, p)).distinct()", TAIL),
        ("abs(d(s) - 2).given(at_least=t) // 2", VARIANCE),
        ("hits(n, p) @ d(s).map(lambda v: 0 if v == t else v)", PGF),
    ],
)
def test_any_question_can_keep_its_cases_in_place(text, question, monkeypatch):
    def at_once(formula, region, polish):
        return explicit.in_place(formula, region.explicit())

    monkeypatch.setattr(questions, "plainest", at_once)
    compare(text, question)


def test_a_search_that_runs_out_of_time_gets_a_second_attempt(monkeypatch):
    def out_of_time(*_, **__):
        raise OutOfTime

    monkeypatch.setattr(explicit, "by_cases", out_of_time)
    compare("d(s) - d(a)", PMF)


def test_a_negative_number_in_a_comparison_inside_a_sum():
    c, i, j = symbols("c i j")
    term = Piecewise((1, c * j + 5 * i < c * i + k), (0, True))
    total = present(Sum(term, (i, 0, 2), (j, 0, 2)))
    for face in (-3, -2, -1):
        expected = sum(face * v + 5 * u < face * u + 4 for u, v in product(range(3), repeat=2))
        assert total.subs(c, face).subs(k, 4) == expected


def test_an_answer_found_at_the_last_moment_is_kept(monkeypatch):
    def at_the_deadline(*arguments, **options):
        found = explicit.plainest(*arguments, **options)
        clock._deadline.set(0)
        return found

    monkeypatch.setattr(questions, "plainest", at_the_deadline)
    assert (n @ d(s)).mean() == n * (s + 1) / 2


@pytest.mark.parametrize(
    "text",
    [
        "pool(n, d(s)).keep_highest().given(at_least=t)",
        "(lambda R: R.keep_highest().given(R.count(at_least=t) > 1))(pool(n, d(s)).once())",
    ],
)
def test_a_condition_with_too_many_cases_is_a_chance_above_zero(text, monkeypatch):
    monkeypatch.setattr(conditions, "_FEW_STEPS", 0)
    X = with_symdice(text)
    assert X.conditions.has(Piecewise) and not X.conditions.atoms(Dummy)
    mean = X.mean()
    for point in product([1, 2], [1, 3], [-1, 2, 4, 7]):
        values = dict(zip((n, s, t), map(S, point), strict=True))
        try:
            expected = X.subs(values).mean()
        except DiceError:
            expected = None
        assert (X.conditions.subs(values) == true) == (expected is not None)
        assert expected is None or mean.subs(values) == expected


@pytest.mark.parametrize(
    "text",
    [
        "pool(n, d(s)).drop_lowest()",
        "pool(n, d(s) - 1).drop_lowest(2)",
        "pool(n, d(3)).drop_highest()",
        "pool(3, d(s)).drop_highest()",
        "d(s) + s - 1 - d(s)",
        "n @ d(s) - n",
        "d(s).explode() - 1",
    ],
)
def test_a_generating_function_has_a_value_at_zero(text):
    compare(text, PGF, points=4)


@pytest.mark.parametrize(
    "roll",
    [
        lambda: pool(rolls_until(d(2), 1), d(6)).product(),
        lambda: pool(rolls_until(d(s), 1), d(6)).product(),
        lambda: pool(rolls_until(hits(1, p), 1), d(2)).product(),
        lambda: pool(rolls_until(d(2), 1), Die([-3, -1])).product(),
        lambda: (lambda R: R.product() + R.sum())(pool(d(2).explode(), d(6)).once()),
        lambda: d(2).explode().map(lambda v: 3**v),
    ],
)
def test_a_mean_that_may_diverge_is_refused(roll):
    with pytest.raises(NoClosedForm):
        roll().mean()


def test_a_mean_that_surely_converges_is_summed():
    # Each die multiplies the mean by 3/2, and there is one more with chance 1/(s + 3).
    X = pool(rolls_until(d(s + 3), at_least=2), d(2)).product()
    series = sum(Rational(3, 2) ** i * Rational(4, 5**i) for i in range(1, 60))
    assert abs(X.mean().subs(s, 2) - series) < 1e-25


def exploding_pool(dice, again, times, start, step):
    """Return the law of a running statistic of some d4 that add dice, roll by roll."""
    law = {start: 1.0}
    for _ in range(dice):
        rolling, law = law, Counter()
        for depth in range(times + 1):
            before, rolling = rolling, Counter()
            for (state, chance), face in product(before.items(), range(1, 5)):
                goes_on = face >= again and depth < times
                (rolling if goes_on else law)[step(state, face)] += chance / 4
    return law


@pytest.mark.parametrize(
    ("statistic", "times", "start", "step"),
    [
        (lambda dice: dice.count(at_least=2), oo, 0, lambda hits, face: hits + (face >= 2)),
        (lambda dice: dice.keep_highest(), oo, 0, max),
        (lambda dice: dice.keep_lowest(), 2, 9, min),
    ],
)
def test_a_pool_that_explodes_on_a_symbolic_range(statistic, times, start, step):
    X = statistic(pool(n, d(4)).explode(at_least=t, times=times))
    chance, mean = X.pmf(k), X.mean()
    for dice, again in product([1, 3], [2, 3, 4, 5]):
        law = exploding_pool(dice, again, min(times, 120), start, step)
        expected = sum(v * q for v, q in law.items())
        assert abs(value_at(mean, n=dice, t=again) - expected) < 1e-9
        for v in range(-1, 6):
            assert abs(value_at(chance, n=dice, t=again, k=v) - law.get(v, 0)) < 1e-12


def test_the_largest_set_of_many_dice():
    chance = P(pool(n, d(6)).largest_set() >= 3)
    assert [value_at(chance, n=size) for size in (2, 5, 13)] == [0, Rational(23, 108), 1]


@pytest.mark.parametrize(("die", "at"), [(d(s), {s: 3}), (hits(1, p), {p: Rational(1, 3)})])
def test_the_wait_for_a_long_run_has_leading_terms(die, at):
    wait = rolls_until(die, 1, in_a_row=k)
    for exact in (wait.mean(), wait.variance()):
        leading = asymptotic(exact, k, terms=1)
        assert abs((leading / exact).subs(at).subs(k, 40) - 1) < 1e-12


def test_a_power_of_zero_that_sympy_has_turned_round():
    chance = Piecewise((p, n >= 1), (0, True)) ** -k  # which holds zoo**k
    assert algebra.value_at(chance, {n: 0, k: 0}) == value_at(chance, n=0, k=0, p=1) == 1
    assert eval(export(chance, "python"), {"Fraction": Fraction, "n": 0, "k": 0}) == 1
