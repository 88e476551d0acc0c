from sympy.abc import p

from symdice import Chain, Unit, battle, hits, risk
from symdice.games.twilight import cruiser, dreadnought, fighter, war_sun


def test_a_battle_shows_decimals_beside_fractions():
    result = battle({cruiser: 1}, {fighter: 1})
    assert "0.615385 8/13" in " ".join(str(result).split())
    assert "8/13" in result._repr_html_()
    assert "Undecided" not in str(result)
    assert "Undecided" in str(battle({cruiser: 1}, {fighter: 1}, rounds=1))


def test_showing_a_result_computes_nothing_more():
    for result in (battle({cruiser: 2}, {fighter: 3}), risk(5, 5)):
        assert str(result) and repr(result) and result._repr_html_()
        assert not {"survivors", "rounds"} & vars(result).keys()


def test_huge_fractions_and_formulas_are_cut():
    result = battle({fighter: 20, war_sun: 2}, {dreadnought: 8, cruiser: 6})
    assert result.win.q.bit_length() > 4300 * 3.33
    for shown in (result, result.survivors):
        assert max(map(len, str(shown).splitlines())) < 120
        assert "digits]" in repr(shown) and "digits]" in shown._repr_html_()
    formula = battle({Unit("drone", hits(1, p)): 4}, {dreadnought: 3})
    assert "a long formula in p" in str(formula)
    assert len(repr(formula)) < 200


def test_labels_stay_text():
    result = battle({Unit("<b>$x$</b>", hits(1, p)): 1}, {cruiser: 1})
    ends = Chain(0, {0: {"<script>": 0.5, 10**5000: 0.5}}.get).ends()
    for html in (result._repr_html_(), result.survivors._repr_html_(), ends._repr_html_()):
        assert "<b>" not in html and "<script>" not in html and "&lt;" in html
    assert repr(ends) == "{'<script>': 1/2, about 1.0e5000: 1/2}"


def test_long_tables_say_that_they_are_cut():
    after = Chain(0, lambda place: {place - 1: 0.5, place + 1: 0.5}).after(100)
    assert "40 likeliest of 101" in str(after)
    assert len(after) == 101
