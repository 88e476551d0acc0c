"""Random rolls agree with brute force, whether symbols get their numbers first or last."""

import shutil
from collections import Counter
from fractions import Fraction

import pytest
from sympy import S

from symdice import DiceWarning, NoClosedForm, Verdict, check, export
from symdice.kernels.rings.polynomials import expression, scalar
from tests.soak import comparison, evaluating, oracle
from tests.soak.comparison import Disagreement, comparison_of
from tests.soak.evaluating import evaluate
from tests.soak.recipes import SYMBOLS, with_oracle, with_symdice
from tests.soak.trials import spreadsheet_disagreements, trial


def tally_of(recipes, symbolic):
    trials = [trial(number, symbolic=symbolic, seconds=0.6) for number in range(recipes)]
    assert [done.disagreement for done in trials if done.disagreement] == []
    return sum((done.tally for done in trials), Counter())


def compare(text):
    return comparison_of(text, thorough=True).run()


@pytest.fixture
def by_doit_alone(monkeypatch):
    monkeypatch.setattr(comparison, "WAYS", ["f.subs(at).doit()"])
    monkeypatch.setattr(comparison, "CLAIMS", {})
    monkeypatch.setattr(comparison, "OF_INTEGERS", ["X.mean()", "X.pgf()", "X.pmf(k)", "P(X >= k)"])


def test_numeric_rolls():
    tally = tally_of(250, symbolic=False)
    assert tally["recipes finite"] >= 160 and tally["recipes that icepool confirms"] >= 5
    assert tally["recipes unbounded"] >= 15 and tally["senseless rolls asked"] >= 10
    assert tally["questions refused"] < tally["questions asked"] / 20


def test_symbolic_rolls():
    tally = tally_of(30, symbolic=True)
    assert tally["formulas answered"] >= 15 and tally["values answered"] >= 60
    assert tally["truths proved"] >= 2 and tally["near misses refuted"] >= 2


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
        "(lambda R: joint(R.drop(2, 1), R.sum(), R.count(4) > 1))(pool(3, Die([2, 4, 4])).once())",
        "(lambda R: joint(R.product(), R.sum(), R.sum() > 0))(pool(2, d(4) - 3).once())",
        "(lambda A: pool([A, d(4)]).map(lambda r: len(set(r))) + A)(d(3).once())",
        "(2 @ (lambda A: A + A)(d(s).once()).map(lambda v: v in {0, 2}))",
        "(lambda R: R.map(max) - R.map(min))(pool(2, d(3)).once())",
        "hits(m, p * q).map(lambda v: d(3) if v % 2 else v)",
        "Die({n: 1, n + 1: 2, n + 3: 0}).explode(times=1)",
        "(lambda A, B: A + B < A + B)(d(a).explode().once(), d(s).once())",
    ],
)
def test_rolls_that_once_disagreed(by_doit_alone, text):
    tally = compare(text).tally
    assert tally["rolls answered"] or tally["senseless rolls answered"]


@pytest.mark.parametrize(
    "text",
    [
        "pool(4, hits(n, 1 - p)).keep_lowest()",
        "pool([Die([-2, 2, 1]), hits(n, p)]).distinct()",
        "(pool(2, Die({-1: 3, -2: 1})) + pool(m, Die([0, 3]))).count(at_most=5)",
    ],
)
def test_sympy_evaluates_nested_sums_rightly(by_doit_alone, text):
    assert compare(text).tally["formulas answered"] >= 3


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


@pytest.mark.parametrize(
    "question",
    [
        "fold(lambda z, v, i: z + v * i, 0, pool(2, pool(0, d(s)).once().drop_highest(3))).mean()",
        "fold(lambda z, v, i: z + (v,) * i, (), pool(n, d(3))) + Die([(1, 0), (0, 1)])",
    ],
)
def test_what_waits_for_numbers_says_so(question):
    with pytest.raises(NoClosedForm, match="number"):
        with_symdice(question)


def test_a_hand_cannot_take_more_cards_of_a_kind_than_there_are():
    X = with_symdice("(lambda R, H: R.drop(j, 2) + H.nth_highest(j))(*deal([1, 2, 2, 5, 3], 2, j))")
    formula = X.variance()
    for size in (1, 2, 3):
        assert formula.subs(SYMBOLS["j"], size) == X.subs(j=size).variance()


def test_a_tied_keep_that_makes_no_difference():
    event = "(lambda A: (A * 0 + d(2) > 1) & (A > 0))(pool(2, d(s)).keep_lowest().once())"
    assert with_symdice(f"P({event})") == S.Half


def test_a_cell_without_room_to_test_its_accuracy_warns():
    chance = with_symdice("pool(n, d(s)).drop_lowest().pmf(k)")
    with pytest.warns(DiceWarning, match="no room"):
        export(chance, "spreadsheet", {"n": "A1", "s": "B1", "k": "C1"})


def test_factors_too_large_for_flint_to_sort():
    weight = ((2**70 * SYMBOLS["p"] + 1) * (2**71 * SYMBOLS["p"] + 3)).expand()
    assert expression(scalar(weight)).expand() == weight


def test_the_sets_of_no_dice():
    assert with_symdice("pool(0, n @ d(3).explode()).sets().pmf(())") == 1


def test_a_contest_with_an_empty_pool_can_be_checked():
    event = with_symdice("pool(0, d(6)).versus(pool(3, d(s))).marginal(1) >= t")
    assert check(event, probability=event.mean()).status == "proved"


def test_a_sum_over_roots_can_be_checked():
    event = with_symdice("rolls_until(d(2), pattern=[1, 2, 1]).eq(t)")
    assert check(event, probability=event.mean(), seconds=0.5).status != "refuted"


@pytest.mark.parametrize("die", ["d(s)", "d(4).explode()"])
@pytest.mark.parametrize(
    "question", ["X.pmf(0.5)", "P(X.eq(0.5))", "P((X + 1).between(1.2, 1.8))", "(2 * X).pmf(1)"]
)
def test_a_function_is_not_presumed_to_give_integers(die, question):
    with pytest.raises(NoClosedForm):
        with_symdice(question, X=with_symdice(f"{die}.map(lambda v: v / 2)"))
    assert with_symdice(question, X=with_symdice(f"{die}.map(lambda v: v // 2)")) == 0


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


@pytest.mark.parametrize("way", ["value_at", "python"])
def test_a_wrong_way_to_a_number_is_caught(monkeypatch, way):
    monkeypatch.setattr(evaluating, way, lambda formula, at: evaluate(formula, at) + 1e-6)
    with pytest.raises(Disagreement, match=way):
        compare("n @ d(6)")


@pytest.mark.parametrize("status", ["proved", "refuted"])
def test_a_wrong_verdict_is_caught(monkeypatch, status):
    verdict = Verdict(status, "as ever", points=({"n": 1},))
    monkeypatch.setattr(comparison, "check", lambda *args, **named: verdict)
    with pytest.raises(Disagreement, match=f"is {status}"):
        compare("n @ d(6)")


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_only_a_wrong_cell_is_caught():
    cells = compare("hits(2, p)").cells
    row, _, expected, slack = cells[0]
    wrong = row, "planted", expected + Fraction(1, 10**6), slack
    assert [line.split()[0] for line in spreadsheet_disagreements([*cells, wrong])] == ["planted"]
