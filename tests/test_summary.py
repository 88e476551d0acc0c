import csv
import json
import re
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from itertools import product

import pytest
from IPython.core.formatters import DisplayFormatter
from IPython.lib.pretty import pretty
from sympy import Rational, Symbol, sqrt
from sympy.abc import b, k, n, p, s, x

from symdice import Die, TooLarge, d, hits, pool, size_limits, summary
from symdice.base import limits
from symdice.dice import recipe_of
from symdice.display.reports import as_csv, as_json, as_latex, as_text
from symdice.summary import summarize

STAT = pool(4, d(6)).drop_lowest()
STAT_WAYS = Counter(sum(roll) - min(roll) for roll in product(range(1, 7), repeat=4))


def whole(*dice):
    return [summarize(recipe_of(die), whole=True) for die in dice]


def rows(text):
    """Return the cells of each row of a text table, by outcome."""
    lines = (line.split() for line in text.splitlines() if re.match(r" +-?\d+  ", line))
    return {int(cells[0]): cells[1:] for cells in lines}


def share(cell):
    return pytest.approx(float(cell.rstrip("%")) / 100, abs=0.00005001)


def test_text_has_exact_chances_percentages_and_tails():
    text = as_text(whole(STAT), 80)
    assert rows(text).keys() == STAT_WAYS.keys()
    for outcome, (exact, percent, tail, *_) in rows(text).items():
        assert Fraction(exact) == Fraction(STAT_WAYS[outcome], 1296)
        assert share(percent) == STAT_WAYS[outcome] / 1296
        assert share(tail) == sum(w for t, w in STAT_WAYS.items() if t >= outcome) / 1296
    assert "15869/1296 ≈ 12.2446" in text
    assert "13612487/1679616" in text


@pytest.mark.parametrize("width", [30, 50, 80])
def test_text_fits_a_narrow_ascii_terminal(width):
    text = as_text(whole(20 @ d(6)), width, unicode=False)
    assert text.isascii()
    assert max(map(len, text.splitlines()[2:30])) <= width


def test_a_long_table_is_thinned_but_keeps_its_ends_peak_and_tails():
    text = as_text(whole(Die([*range(1, 1001), *[333] * 1000])), 200)
    shown = rows(text)
    assert {1, 333, 1000} < shown.keys()
    assert f"Shortened to {len(shown)} of 1,000 outcomes" in text
    assert len(shown) < 40
    assert share(shown[500][2]) == 501 / 2000


def test_rolls_side_by_side():
    text = as_text(whole(d(4), 2 @ d(2), d(2).explode()), 120)
    assert rows(text)[1] == ["25.00%", "100%", "0%", "100%", "50.00%", "100%"]
    assert rows(text)[3] == ["25.00%", "50.00%", "50.00%", "75.00%", "25.00%", "50.00%"]
    assert "mass left over" in text


def test_an_event_shows_its_probability():
    assert as_text(whole(d(20) + 5 >= 15), 80).endswith("\n\nProbability  11/20 (55.00%)")
    record = json.loads(as_json(whole(d(20) + 5 >= 15)))
    assert (record["probability"], record["pmf"]) == ("11/20", {"0": "9/20", "1": "11/20"})


def test_formulas_have_their_conditions_and_cases():
    assert re.search(r"Mean +n\*p  for n >= 0 and 0 <= p <= 1", as_text(whole(hits(n, p)), 80))
    assert re.search(r"\n +0 +otherwise", as_text(whole(d(20) + b >= 15), 80))
    assert r"0 \leq p \leq 1" in hits(n, p)._repr_html_()


def test_a_roll_that_uses_x_gets_another_variable():
    assert "z" in {symbol.name for symbol in whole(hits(n, x))[0].pgf.free_symbols}
    assert "is in z" in hits(n, x)._repr_html_()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_cut_table_accounts_for_all_the_mass(sign):
    record = json.loads(as_json(whole(sign * d(2).explode())))
    assert record["pmf"] == {str(sign * (2 * j - 1)): f"1/{2**j}" for j in range(1, 11)}
    assert record["left_over"]["above" if sign > 0 else "below"] == "1/1024"


def test_a_two_sided_table_is_cut_on_both_sides():
    _, *table = csv.reader(as_csv(whole(d(6).explode() - d(6).explode())).splitlines())
    assert (table[0][0][0], table[-1][0][0]) == ("<", ">")
    assert sum(Fraction(row[1]) for row in table) == 1
    assert ["0", "1/7", "0.142857142857143"] in table


def test_machine_formats_are_whole():
    summaries = whole(pool(6000, d(6)).keep_highest())
    bottom = str(Decimal(6**6000))
    assert json.loads(as_json(summaries))["pmf"]["1"] == f"1/{bottom}"
    assert f"1,1/{bottom},1.2373646" in as_csv(summaries)
    assert rf"\frac{{1}}{{{bottom}}}" in as_latex(summaries)
    assert len(as_csv(whole(100 @ d(6))).splitlines()) == 502
    with pytest.raises(TooLarge):
        whole(10**9 @ d(6))


def test_several_rolls_in_machine_formats():
    assert [record["mean"] for record in json.loads(as_json(whole(d(2), d(3))))] == ["3/2", "2"]
    lines = as_csv(whole(d(1), d(1) + 1)).splitlines()
    assert lines[0] == "roll,outcome,probability,decimal"
    assert [line.split(",")[1:] for line in lines[1:]] == [["1", "1", "1"], ["2", "1", "1"]]


def test_symbol_names_stay_text():
    die = Symbol(r"=A1<b>$\end") @ d(1)
    for record in csv.DictReader(as_csv(whole(die, -d(6))).splitlines()):
        assert not any(cell.startswith(("=", "-")) for cell in record.values())
    assert "<b>" not in die._repr_html_()
    assert die._repr_latex_().count(r"\end") == 1


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: STAT, "15869/1296"),
        (lambda: 10**9 @ d(6), "3500000000"),
        (lambda: d(10**6) * d(10**6), "table is left out"),
        (lambda: pool(10**9, d(6)).drop_lowest(), "mean is left out"),
        (lambda: pool(6000, d(6)).keep_highest(), "digits]"),
        (lambda: d(6) + 10**5000, "[5001 digits]"),
        (lambda: d(6).explode(), "mass left over"),
        (lambda: hits(1, p).explode(), "mass left over"),
        (lambda: hits(1000, p), "too long to show"),
        (lambda: pool(n, d(s)).map(lambda r: len(str(r))), "No formula is known"),
        (lambda: Die({0: 1, 1: sqrt(2)}), "58.58%"),
        (lambda: 10**9 @ d(6) >= 3 * 10**9, "probability is left out"),
        (lambda: pool(k, d(6)) + pool(d(4), d(8)), "Mean total"),
        (lambda: pool([]), "Mean total"),
    ],
)
def test_jupyter_shows_any_roll(make, expected):
    shown, _ = DisplayFormatter().format(make())
    assert {"text/plain", "text/html", "text/latex"} == shown.keys()
    assert expected in " ".join(shown["text/plain"].split())
    assert expected in shown["text/html"]
    assert max(map(len, shown.values())) < 20_000


def test_display_stops_work_that_no_estimate_foresaw(monkeypatch):
    def endless(recipe):
        with size_limits(states=1):
            while True:
                Rational(1, 2)

    monkeypatch.setattr(summary, "_SECONDS_EACH", 0.3)
    monkeypatch.setattr(summary.questions, "variance", endless)
    found = summarize(recipe_of(d(6)))
    assert found.variance is None
    assert any("variance is left out" in note for note in found.notes)
    assert limits.current() == limits.DEFAULTS


def test_display_reports_an_error_and_goes_on(monkeypatch):
    monkeypatch.setattr(summary.questions, "mean", lambda recipe: 1 // 0)
    found = summarize(recipe_of(d(6)))
    assert found.variance == Rational(35, 12)
    assert "ZeroDivisionError" in found.notes[0]


def test_dice_inside_a_list_print_briefly():
    assert pretty([d(6), pool(2, d(8))]) == "[d(6), pool(2, d(8))]"
