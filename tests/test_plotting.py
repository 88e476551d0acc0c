import math
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from sympy import Symbol, harmonic
from sympy.abc import n, p, s, t

from symdice import DiceError, Die, d, plot

TWO_DICE = [1, 2, 3, 4, 5, 6, 5, 4, 3, 2, 1]


@pytest.fixture
def ax():
    return Figure().subplots()


def curve(ax, place=0):
    return dict(ax.lines[place].get_xydata())


def test_one_roll_is_drawn_as_bars(ax):
    assert (2 @ d(6)).plot(ax=ax) is ax
    bars = {round(bar.get_center()[0]): bar.get_height() for bar in ax.patches}
    assert bars == {total: ways / 36 for total, ways in enumerate(TWO_DICE, 2)}
    assert ax.get_title() == "2d6"


def test_cumulative_chances(ax):
    (2 @ d(6)).plot("at_least", ax)
    (2 @ d(6)).plot("at_most", ax)
    assert curve(ax, 0) == {t: sum(TWO_DICE[t - 2 :]) / 36 for t in range(2, 13)}
    assert curve(ax, 1) == {t: sum(TWO_DICE[: t - 1]) / 36 for t in range(2, 13)}


def test_an_unbounded_roll_counts_what_is_cut_off(ax):
    d(2).explode().plot("at_least", ax)
    assert curve(ax) == {t: 0.5 ** (t // 2) for t in range(1, 20)}
    assert "0.098% lies beyond" in ax.get_xlabel()


def test_no_line_passes_over_an_impossible_outcome(ax):
    plot(Die([1, 2, 4]), Die([2, 400]), ax=ax)
    assert curve(ax, 0) == {1: 1 / 3, 2: 1 / 3, 3: 0, 4: 1 / 3}
    assert curve(ax, 1) == {2: 0.5, 3: 0, 399: 0, 400: 0.5}


def test_several_rolls_have_a_legend_whose_labels_stay_text(ax):
    plot(d(4), d(6), labels=[r"$\oops$", "_second"], ax=ax)
    ax.figure.draw_without_rendering()
    assert len(ax.get_legend().get_texts()) == 2


def test_a_second_roll_on_the_same_axes_brings_a_legend(ax):
    d(6).plot(ax=d(4).plot(ax=ax))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["d4", "d6"]
    assert ax.get_title() == ""


def test_counts_past_the_range_of_floats(ax):
    (1000 @ d(6)).plot(ax=ax)
    assert sum(curve(ax).values()) == pytest.approx(1)


def test_a_formula_is_evaluated_exactly(ax):
    plot((n @ d(6)).pmf(t).subs(n, 100), (t, 500, 502), ax=ax)  # floats would cancel to noise
    assert curve(ax) == {
        k: pytest.approx(float((100 @ d(6)).pmf(k)), abs=0) for k in range(500, 503)
    }


@pytest.mark.parametrize(
    ("span", "points"),
    [
        ((p, 1, 4), [1, 2, 3, 4]),
        ((p, 0, 1), [k / 100 for k in range(101)]),
        ((p, 0, 2, 0.5), [0, 0.5, 1, 1.5, 2]),
        ((Symbol("p", integer=True), 0, 1), [0, 1]),
    ],
)
def test_points_of_a_range(ax, span, points):
    plot(2 * p, span, ax=ax)
    assert curve(ax) == {point: 2 * point for point in points}


def test_a_pole_leaves_a_gap(ax):
    plot(harmonic(s, -2) / (s - 1), (s, 1, 3), ax=ax)
    assert math.isnan(curve(ax)[1])
    assert curve(ax)[3] == 7


@pytest.mark.parametrize(
    ("things", "options", "message"),
    [
        ((), {}, "Plot dice"),
        ((n,), {}, "Plot dice"),
        ((d(n), (n, 1, 5)), {}, "Plot dice"),
        ((d(n),), {}, "needs a number for n"),
        ((d(6),), {"kind": "cdf"}, "not 'cdf'"),
        ((d(6),), {"labels": ["a", "b"]}, "one label for each"),
        ((d(6) + 10**400,), {}, "cannot be told apart"),
        ((n * s, (n, 1, 5)), {}, "needs a number for s"),
        ((n, (n, 5, 1)), {}, "rising numbers"),
        ((n, (n, 1, 5, 0)), {}, "above 0"),
        ((n, (n, 0, 10**9, 1)), {}, "larger step"),
    ],
)
def test_refusals(things, options, message):
    with pytest.raises(DiceError, match=message):
        plot(*things, **options)


def test_without_matplotlib_the_rest_works_and_plot_says_what_to_install():
    script = (
        "import sys; sys.modules['matplotlib'] = None; from symdice import d; "
        "print(len(d(6)._repr_html_()) > 0); d(6).plot()"
    )
    root = Path(__file__).parent.parent
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=root)
    assert done.stdout == "True\n"
    assert "pip install matplotlib" in done.stderr
