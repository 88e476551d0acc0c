from sympy import Rational, Symbol
from sympy.abc import n, s

from symdice.display.tables import Formula, Sheet

LABEL = "<b>$5 & $6</b> \\(x\\)"


def test_labels_stay_text_in_html():
    formulas = [Formula(LABEL, Symbol("<i>") + 1, n < s)]
    page = Sheet(LABEL, [LABEL], [[LABEL]], formulas=formulas, notes=[LABEL]).html()
    assert "<b>" not in page
    assert "<i>" not in page
    assert page.count("&lt;b&gt;<span>$</span>5 &amp; <span>$</span>6") == 5
    assert "\\(" not in page
    assert "n &lt; s" in page


def test_a_narrow_terminal_loses_the_bars_and_then_optional_columns():
    rows = [(1, Rational(123456789, 1000000007), "12.35%")]
    sheet = Sheet("", ("Outcome", "Exact", "Chance"), rows, bars=[1], optional=[1])
    assert "█" in sheet.text(60)
    assert "█" not in sheet.text(40)
    assert "123456789/1000000007" in sheet.text(40)
    narrow = sheet.text(30)
    assert "123456789" not in narrow
    assert "Exact." in narrow
    assert max(map(len, narrow.splitlines())) <= 30


def test_ascii_text_and_control_characters():
    sheet = Sheet(
        "Würfel\x1b", rows=[["骰子"]], bars=[1], formulas=[Formula("Mean", Rational(1, 3))]
    )
    assert sheet.text(80, unicode=False).isascii()
    assert sheet.text(80).startswith("Würfel\\x1b")


def test_wide_characters_line_up():
    assert Sheet(rows=[["骰子", 1], ["die", 2]]).text(80) == "骰子  1\n die  2"


def test_bars_of_tiny_numbers_keep_their_proportions():
    tiny = Rational(1, 6**6000)
    lines = Sheet(rows=[[1], [2], [3]], bars=[2 * tiny, tiny, None]).text(80, False).splitlines()
    assert [line.count("#") for line in lines] == [24, 12, 0]


def test_an_equals_sign_goes_only_before_an_exact_decimal():
    values = [Rational(7, 2), Rational(1, 1024), Rational(1, 3), 7]
    text = Sheet(formulas=[Formula("M", value) for value in values]).text(80)
    assert text == "M  7/2 = 3.5\nM  1/1024 ≈ 0.000976563\nM  1/3 ≈ 0.333333\nM  7"
