"""Ties and other outcomes, composed with symbols, rolled sizes and each other."""

import pickle
import warnings
from collections import Counter
from fractions import Fraction
from itertools import product

import pytest
from sympy import Rational, S
from sympy.abc import n, p, s, t

from symdice import DiceError, Die, NoClosedForm, P, covariance, d, fold, joint, pool, value_at

FACES = [(1, 0), (1, 0), (0, 1), (0, 0)]


def law(outcomes):
    ways = Counter(S(v) if isinstance(v, Fraction) else v for v in outcomes)
    return {v: Rational(count, ways.total()) for v, count in ways.items()}


def rolls(number, sides):
    return [tuple(sorted(roll)) for roll in product(range(1, sides + 1), repeat=number)]


def mean(values):
    return sum(v * chance for v, chance in law(values).items())


def kind(faces):
    return "pair" if len(set(faces)) < len(faces) else "none"


def ends(faces):
    return faces[0], faces[-1]


def average(faces):
    return Fraction(sum(faces), len(faces))


@pytest.mark.parametrize("rule", [kind, ends, average])
def test_a_pool_rule_of_any_outcomes_waits_for_numbers(rule):
    expected = law(map(rule, rolls(3, 4)))
    for dice in (pool(n, d(s)), pool(n, d(s)).once()):
        X = pickle.loads(pickle.dumps(dice.map(rule)))
        assert X.subs(n=3, s=4).pmf() == expected
        assert X.subs(n=3).subs(s=4).pmf() == X.subs(s=4).subs(n=3).pmf() == expected
        outcome = rule((1, 1, 2))
        assert (
            P(X.eq(outcome).subs(n=3, s=4)) == expected[S(outcome) if rule is average else outcome]
        )
        if rule is kind:  # its few outcomes show when it is traced
            assert P(X.eq(outcome)).subs({n: 3, s: 4}) == expected[outcome]
        else:
            with pytest.raises(NoClosedForm):
                P(X.eq(outcome))


def test_a_waiting_rule_can_be_built_on():
    R = pool(n, d(4)).once()
    payoff = R.map(kind).map({"pair": 10, "none": 0}) + R.sum()
    assert payoff.subs(n=3).pmf() == law(10 * (kind(r) == "pair") + sum(r) for r in rolls(3, 4))
    both = joint(R.map(kind), R.map(ends).marginal(1))
    assert both.subs(n=2).pmf() == law((kind(r), r[-1]) for r in rolls(2, 4))
    with pytest.raises(DiceError, match="not a whole number"):
        (R.map(ends) + 1).subs(n=3)


def test_a_function_of_a_symbolic_die_may_return_any_outcome():
    assert d(s).map(str).subs(s=2).pmf() == law("12")
    assert d(s).map(lambda v: v / 2).subs(s=3).pmf() == law(Fraction(v, 2) for v in (1, 2, 3))
    assert P(((n @ d(6)) / n).map(lambda v: v > 3).subs(n=2)) == Rational(21, 36)


def test_a_function_with_few_faces_to_read_still_has_a_formula():
    X = (d(s) > 3).map(lambda v: [5, 7][v]).map(lambda v: v * v)
    assert X.mean().subs(s, 6) == 37


@pytest.mark.parametrize("rule", [kind, ends, average])
def test_a_pool_of_a_rolled_size_gives_any_outcome(rule):
    every = [(size, roll) for size in (1, 2, 3) for roll in rolls(size, 3) * 3 ** (3 - size)]
    expected = law(rule(roll) for _, roll in every)
    assert pool(d(3), d(3)).map(rule).pmf() == expected
    assert pool(d(n), d(s)).map(rule).subs(n=3, s=3).pmf() == expected
    N = d(3).once()
    both = joint(N, pool(N, d(3)).once().map(rule))
    assert both.pmf() == law(
        (size, S(rule(r)) if rule is average else rule(r)) for size, r in every
    )


@pytest.mark.parametrize(
    "rule",
    [
        lambda a, b: a - b,
        lambda a, b: max(a - b, 0),
        lambda a, b: "win" if a > b else "loss",
        lambda a, b: (b, a),
        lambda a, b: len({a, b}),
    ],
)
def test_tuples_with_a_symbolic_count_can_be_mapped(rule):
    totals = [tuple(map(sum, zip(*roll, strict=True))) for roll in product(FACES, repeat=3)]
    expected = law(rule(*total) for total in totals)
    assert (n @ Die(FACES)).map(rule).subs(n=3).pmf() == expected
    assert (n @ Die(FACES)).map(lambda total: rule(*total)).subs(n=3).pmf() == expected


def test_a_function_of_parts_has_formulas():
    assert (n @ Die(FACES)).map(lambda a, b: a - b).variance() == 11 * n / 16
    higher = joint(d(s), d(s)).map(lambda a, b: max(a, b)).mean()
    assert higher.subs(s, 5) == mean(map(max, rolls(2, 5)))
    assert P(joint(d(2).explode(), d(2)).map(lambda a, b: a > b)) == Rational(1, 2)


def test_a_threshold_for_fractions_may_be_a_fraction():
    faces = [S.Half, Rational(3, 2), S(2)]
    X = Die(faces)
    formulas = P(t <= X), P(t > X), X.pmf(t), P(X.between(t, 2)), P(X.isin([t]))
    for value in (Rational(quarters, 4) for quarters in range(11)):
        above, equal = (
            Rational(len([v for v in faces if test(v)]), 3) for test in (value.__le__, value.__eq__)
        )
        assert [f.subs(t, value) for f in formulas] == [above, 1 - above, equal, above, equal]


@pytest.mark.parametrize(
    "statistic, rule",
    [
        ("spread", lambda r: r[-1] - r[0]),
        ("drop_lowest", lambda r: sum(r[1:])),
        ("drop_highest", lambda r: sum(r[:-1])),
    ],
)
def test_statistics_of_the_ends_have_covariances(statistic, rule):
    R = pool(n, d(s)).once()
    formula = covariance(getattr(R, statistic)(), R.count(1))
    for number, sides in product((1, 2, 4), (1, 2, 4)):
        first, second = zip(*((rule(r), r.count(1)) for r in rolls(number, sides)), strict=True)
        both = mean(a * b for a, b in zip(first, second, strict=True))
        assert value_at(formula, n=number, s=sides) == both - mean(first) * mean(second)


@pytest.mark.parametrize("sizes", [(4, 5), (5, 6, 9), (4, 6), range(5, 15)])
def test_sizes_of_sets_that_a_question_cannot_tell_apart(sizes):
    R = pool(14, d(4)).once()
    whole = joint(R.largest_set(), R.sum()).pmf()
    expected = sum(
        chance for (size, total), chance in whole.items() if size in sizes and total > 36
    )
    assert P(R.largest_set().isin(sizes) & (R.sum() > 36)) == expected


def test_tuples_with_a_symbolic_count_can_be_chosen():
    totals = [tuple(map(sum, zip(*roll, strict=True))) for roll in product(FACES, repeat=3)]
    X, chosen = n @ Die(FACES), [(1, 1), (2, 0)]
    assert P(X.isin(chosen)).subs(n, 3) == mean(int(total in chosen) for total in totals)
    assert X.given(lambda a, b: a > b).subs(n=3).pmf() == law(v for v in totals if v[0] > v[1])
    T = X.once()
    assert covariance(T.map(lambda a, b: a - b), T.marginal(0)) == 3 * n / 8


def test_sets_contests_and_folds_wait_for_numbers():
    def step(state, face, count):
        return state[0] + count * (face > 2), state[1] + count * (face == 1)

    dice = pool(n, d(4))
    assert dice.sets().map(len).subs(n=3).pmf() == law(len(set(r)) for r in rolls(3, 4))
    wins = dice.versus(pool(1, d(4))).marginal(0).subs(n=2)
    assert wins.pmf() == law(int(r[-1] > v) for r in rolls(2, 4) for v in range(1, 5))
    states = fold(step, (0, 0), dice)
    assert states.marginal(1).subs(n=2).pmf() == law(r.count(1) for r in rolls(2, 4))
    assert P(states.eq((1, 1)).subs(n=2)) == Rational(1, 4)


@pytest.mark.parametrize(
    "statistic, rule",
    [
        (lambda dice: dice.sum(), sum),
        (lambda dice: dice.count(2), lambda faces: faces.count(2)),
        (lambda dice: dice.score(lambda v: v * v), lambda faces: sum(v * v for v in faces)),
        (lambda dice: dice.keep_highest(2), lambda faces: sum(faces[-2:])),
        (lambda dice: dice.keep_lowest(2), lambda faces: sum(faces[:2])),
        (lambda dice: dice.drop_lowest(), lambda faces: sum(faces[1:])),
        (lambda dice: dice.distinct(), lambda faces: len(set(faces))),
    ],
)
def test_a_tied_pool_is_clamped_and_added_to(statistic, rule):
    R = pool(n, d(4)).once()
    dice = pickle.loads(pickle.dumps((R.clamp(2, 3) + pool(1, d(5))).subs(n=3)))
    assert joint(statistic(dice), R.subs(n=3).sum()).pmf() == law(
        (rule(sorted([*(min(max(v, 2), 3) for v in r), other])), sum(r))
        for r in rolls(3, 4)
        for other in range(1, 6)
    )


def test_a_clamped_tied_pool_has_formulas_and_contests():
    R = pool(n, d(s)).once()
    total = R.clamp(2, t).sum()
    assert total.conditions.subs({n: 1, s: 4, t: 1}) == S.false
    formula = covariance(total, R.count(1))
    pairs = [(sum(min(max(v, 2), 3) for v in r), r.count(1)) for r in rolls(3, 4)]
    expected = mean(a * b for a, b in pairs) - mean(a for a, _ in pairs) * Rational(3, 4)
    assert value_at(formula, n=3, s=4, t=3) == expected
    Q = R.subs(n=3, s=4)
    assert Q.clamp(2).versus(Q).pmf() == law((r.count(1), 3 - r.count(1), 0) for r in rolls(3, 4))


def test_a_pool_of_tied_dice_gives_no_warning():
    both, clamped = pool([d(6).once(), d(6).once()]), pool(2, d(6)).once().clamp(2)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert (both.keep_highest() - both.keep_lowest()).mean() == Rational(35, 18)
        assert (clamped.sum() - clamped.count(2)).mean() == Rational(20, 3)


def test_the_joint_table_of_several_tallies():
    R = pool(4, d(5)).once()
    expected = law((r.count(1), sum(r) - 12, r.count(5)) for r in rolls(4, 5))
    found = joint(R.count(1), R.score(lambda v: v - 3), R.count(5)).pmf()
    assert list(found.items()) == sorted(expected.items())


def test_a_biased_coin_is_made_fair():
    first, second = (Die({"H": p, "T": 1 - p}).once() for _ in range(2))
    fair = first.given(first.ne(second))
    assert fair.pmf() == {"H": S.Half, "T": S.Half}
    assert fair.conditions.subs(p, 0) == S.false


def test_slips_name_their_cause():
    X = d(6).once()
    with pytest.raises(TypeError, match="brackets"):
        X > 2 & X < 6  # noqa: B015
    with pytest.raises(TypeError, match=r"X\.eq\(3\)"):
        P(X > 2, given=X == 3)
    with pytest.raises(DiceError, match="is a label"):
        Die(["a", "b"]) > "a"  # noqa: B015


@pytest.mark.parametrize("faces", [[1, 2, 3, 4], [-2, 0, 0, 3, 4]])
@pytest.mark.parametrize(
    ("rule", "read"),
    [
        (lambda R: R.keep_highest(2), lambda r: sum(sorted(r)[-2:])),
        (lambda R: R.nth_highest(2), lambda r: sorted(r)[-2]),
        (lambda R: R.largest_set(), lambda r: max(Counter(r).values())),
        (lambda R: R.distinct(), lambda r: len(set(r))),
    ],
)
def test_the_covariance_of_a_score_and_a_rule(faces, rule, read):
    R = (pool(3, Die(faces)) + pool(2, d(3))).once()
    rolls = list(product(faces, faces, faces, *[range(1, 4)] * 2))
    scores, results = [sum(v * v - 3 for v in r) for r in rolls], [read(r) for r in rolls]
    both = Rational(sum(a * b for a, b in zip(scores, results, strict=True)), len(rolls))
    expected = both - Rational(sum(scores) * sum(results), len(rolls) ** 2)
    score = R.score(lambda v: v * v - 3)
    assert covariance(score, rule(R)) == covariance(rule(R), score) == expected
