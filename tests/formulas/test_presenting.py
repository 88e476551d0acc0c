"""Answers read as in a textbook, and each rewriting keeps the value, at the edges too."""

from itertools import product

import pytest
from sympy import Max, Piecewise, Rational, S, Sum, ceiling, floor, limit, oo, sympify
from sympy.abc import n, p, q, s, t

from symdice import (
    Chain,
    Die,
    P,
    asymptotic,
    check,
    d,
    hits,
    pool,
    recurrence,
    rolls_until,
    value_at,
)
from symdice.base.clock import allowed, tick
from symdice.display.text import plain
from symdice.formulas import presenting
from tests.recorded.questions import NAMES
from tests.soak.evaluating import WAYS, agrees, value_by

WALK = "Chain({}, lambda c: {{c + 1: p, c - 1: 1 - p}} if 0 < c < {} else None).ends()[{}]"
BOTH = "(lambda R: P((R.count(1) > 0) & (R.count(2) > 0)))(pool(n, d(6)).once())"
SINGLES = "fold(lambda z, v, c: z + (c == 1), 0, pool(n, d(s))).variance()"
FORMS = {
    "(n @ d(3)).pgf()": "(x**3 + x**2 + x)**n/3**n",
    "(n @ d(s)).pmf(t)": "Piecewise((Sum((-1)**j*binomial(n, j)*binomial(t - j*s - 1, n - 1), "
    "(j, 0, floor((t - n)/s)))/s**n, (n >= 1) & (n <= t)), (1, Eq(n, 0) & Eq(t, 0)), (0, True))",
    "(2 @ d(6)).pmf(t)": "Piecewise(((t - 1)/36, (t >= 2) & (t <= 7)), "
    "((13 - t)/36, (t >= 8) & (t <= 12)), (0, True))",
    "P(pool(n, d(s)).distinct().eq(n))": "Piecewise((FallingFactorial(s, n)/s**n, n <= s), "
    "(0, True))",
    "P(pool(n, d(s)).distinct().eq(s))": "Stirling(n, s)*factorial(s)/s**n",
    "P(pool(n, d(3)).distinct().eq(3))": "Piecewise((-3*(2/3)**n + 1 + 3/3**n, n >= 1), (0, True))",
    "pool(n, d(s)).distinct().mean()": "-s*(1 - 1/s)**n + s",
    "rolls_until(d(6), 6).pmf(k)": "Piecewise(((5/6)**(k - 1)/6, k >= 1), (0, True))",
    "rolls_until(d(8), [1, 2, 3]).pmf(k)": "Piecewise((3*(5/8)**(k - 1)/8, k >= 1), (0, True))",
    "(d(s) // 2).mean()": "floor(s**2/4)/s",
    "(d(s) // 3).mean()": "floor(s*(s - 1)/6)/s",
    "((n @ d(6)) % 3).variance()": "Piecewise((2/3, n >= 1), (0, True))",
    "(hits(n, p) + hits(m, q)).variance()": "m*q*(1 - q) + n*p*(1 - p)",
    "P(hits(4, p) >= 1)": "1 - (1 - p)**4",
    WALK.format(12, 24, 24): "p**12/(p**12 + (1 - p)**12)",
    WALK.format(5, 10, 0): "(1 - p)**5/(p**5 + (1 - p)**5)",
    "ruin(2, 4, p).rounds.mean()": "2/(p**2 + (1 - p)**2)",
    "P(hits(n, 0.5).eq(hits(n, 0.5)))": "binomial(2*n, n)/4**n",
    "(n @ Die([-1, 1])).pmf(t)": "Piecewise((binomial(n, (n + t)/2)/2**n, "
    "(n >= t) & (n + t >= 0) & Eq(Mod(n + t, 2), 0)), (0, True))",
    "rolls_until(hits(1, p), pattern=[1, 1]).pmf(t)": "Piecewise((Sum(p**(j + 2)*"
    "(1 - p)**(t - j - 2)*binomial(t - j - 2, j), (j, 0, floor(t/2) - 1)), t >= 2), (0, True))",
    BOTH: "(2/3)**n - 2*(5/6)**n + 1",
    "P(pool(n, d(s)).largest_set().eq(n))": "Piecewise((s**(1 - n), n >= 2), (1, True))",
    "P(rolls_to_collect(d(s)) <= t)": "Piecewise((Sum((-1)**j*(1 - j/s)**t*binomial(s, j), "
    "(j, 0, s)), s <= t), (0, True))",
    "pool(n, d(s)).distinct().variance()": "-s**2*(1 - 1/s)**(2*n) + s*(1 - 2/s)**n*(s - 1) "
    "+ s*(1 - 1/s)**n",
    "(d(s) * d(a)).pgf()": "Sum(x**(i*j), (i, 1, a), (j, 1, s))/(a*s)",
    "pool(2, d(s)).product().pgf()": "Sum(x**(i*j), (i, 1, s), (j, 1, s))/s**2",
    "P(deal({1: 4, 0: 48}, n).count(1) >= t)": "Piecewise((Sum(binomial(4, j)*binomial(48, n - j), "
    "(j, t, Min(4, n)))/binomial(52, n), (n >= t) & (t >= 1) & (t <= 4)), (1, t <= 0), (0, True))",
}
# With those above, at least one for each branch of each rule.
REWRITTEN = [
    "P(3 @ d(6) >= t)",
    "(d(s) - d(a)).pmf(t)",
    "(d(6) // d(2)).pmf(t)",
    "P(3 * d(s) >= t)",
    "(n @ Die({-1: 1 - p, 1: p})).pmf(t)",
    "(3 * hits(n, p) + 1).pmf(t)",
    "(1 - 2 * hits(n, p)).pmf(t)",
    "P(rolls_until(hits(1, p), pattern=[1, 1]) > t)",
    "P(d(s) * d(a) >= t)",
    "P(d(s) % 3 >= t)",
    "(d(s) // 3).variance()",
    "(3 * d(s)).pgf()",
    "P(pool(n + 1, d(s)).keep_highest(2) >= t)",
    "pool(3, d(s)).keep_highest(k).pmf(t)",
    "pool(n, d(s)).distinct().eq(n).variance()",
    "rolls_until(hits(1, p), pattern=[1, 0]).pmf(t)",
    "ruin(2, 4, p).rounds.variance()",
    "(d(s) // 2).variance()",
    "P((n @ d(s)) % 2 >= t)",
    "P(hits(2, p) + d(4) >= t)",
    "P(d(6).explode(times=k) >= t)",
    "d(6).reroll(at_most=a, times=oo).pgf()",
    "P(pool(n, d(8)).count(at_least=6) >= t)",
    "pool(n, d(s)).distinct().pmf(t)",
    "P(pool(n, d(s)).distinct() >= t)",
    "pool(n, d(3)).distinct().pgf()",
    "pool(n, d(3)).explode().count(at_least=1).pmf(t)",
    "P(pool(n, d(3)).explode().count(at_least=2) >= t)",
    "rolls_until(d(s), 1).pmf(t)",
    WALK.format(2, 5, 0),
    SINGLES,
    "(lambda R: P(R.count(1).eq(a) & R.count(2).eq(k)))(pool(n, d(6)).once())",
    "d(s).reroll(at_most=a).pmf(t)",
    "d(s).explode(at_least=k + 2).pmf(t)",
    "pool(n, d(s)).keep_highest(2).pmf(t)",
    "pool(n, d(s)).nth_highest(2).pmf(t)",
    "pool(n, d(s)).keep_lowest(2).pmf(t)",
    "P(pool(n + 2, d(s)).map(lambda r: r[-1] == r[-2]))",
    "(n @ (d(s) * d(s))).pmf(k)",
    "fold(lambda z, v, c: z + v*(c >= 2), 0, pool(n, Die({1: p, 2: 1, 3: 1 - p}))).pmf(k)",
    "P(rolls_to_total(d(2), a) >= t)",
    "rolls_to_total(d(2), a).pmf(t)",
    "rolls_to_collect(d(4)).pmf(t)",
    "P(d(s).reroll(1, times=k) >= t)",
    "rolls_until(d(s), when=lambda u, v: u == v).pmf(t)",
    "pool(n, rolls_until(hits(1, p), 1)).keep_lowest().pmf(t)",
    "(n @ Die({0: 1, 1: 2, 3: 1})).pmf(t)",
    "pool(n, d(s)).versus(pool(m, d(s))).marginal(0).mean()",
]
EDGES = {
    "p": [0, S.Half, 1],
    "q": [0, S(1) / 3],
    "x": [S(2) / 3, 1],
    "n": [0, 1, 2, 4],
    "m": [0, 2],
}
EDGES |= {
    "s": [1, 2, 3, 4],
    "a": [0, 1, 3],
    "k": [0, 1, 2],
    "t": [-1, 0, 1, 2, 3, 4, 7, 12, 13, 19],
}
# The formula says nothing outside the roll's conditions.
NARROWER = [
    ("d(a)", "a", [1, 2, 3]),
    ("keep_", "n", [1, 2, 4]),
    ("nth_highest(2)", "n", [2, 3, 4]),
    ("versus", "n", [1, 2, 4]),
    ("versus", "m", [1, 2]),
    ("keep_lowest", "p", [S.Half, 1]),
]


def ask(question):
    return eval(question, dict(NAMES))


def points(question, formula):
    """List the edge values of the symbols."""
    symbols = sorted(formula.free_symbols, key=str)
    edges = EDGES | {name: values for part, name, values in NARROWER if part in question}
    every = list(product(*(edges[symbol.name] for symbol in symbols)))
    return [dict(zip(symbols, map(S, values), strict=True)) for values in every]


@pytest.mark.parametrize("question", FORMS)
def test_the_form_is_the_textbooks(question):
    assert str(ask(question)) == FORMS[question]


@pytest.mark.parametrize("question", [*FORMS, *REWRITTEN])
def test_a_rewriting_keeps_the_value(question, monkeypatch):
    formula = ask(question)
    monkeypatch.setattr(presenting, "_as_on_paper", lambda answer, _: answer)
    derived = ask(question)
    assert formula != derived
    cases = points(question, derived)
    for at in cases:
        assert value_at(formula, at) == value_at(derived, at), at
    at = cases[len(cases) * 3 // 4]
    for way in WAYS:
        assert agrees(value_by(way, formula, at), value_at(derived, at), exactly=False), (way, at)


def test_the_values_are_those_of_the_rolls():
    for sides, dice in product(range(1, 5), range(5)):
        rolls = list(product(range(sides), repeat=dice))
        formula = pool(n, d(s)).distinct().pmf(t).subs({n: dice, s: sides})
        for kinds in range(-1, 6):
            ways = sum(len(set(roll)) == kinds for roll in rolls)
            assert formula.subs(t, kinds) == Rational(ways, len(rolls))


@pytest.mark.parametrize("pattern", ["HT", "HH", "HHT", "HTT", "HTH", "HHHT"])
def test_the_chance_that_a_loaded_coin_avoids_a_pattern(pattern):
    avoided = P(rolls_until(Die({"H": p, "T": 1 - p}), pattern=pattern) > n)
    assert all(len(total.limits) == 1 for total in avoided.atoms(Sum)) and not avoided.has(Max)
    for count, chance in product(range(9), (S(1) / 3, S.Half, S.One)):
        tosses = map("".join, product("HT", repeat=count))
        heads = (toss.count("H") for toss in tosses if pattern not in toss)
        truth = sum(chance**h * (1 - chance) ** (count - h) for h in heads)
        assert value_at(avoided, n=count, p=chance) == truth


def test_text_for_a_program_needs_only_sympys_names():
    text = plain(P(pool(n, d(s)).distinct().eq(s)), full=True)
    assert sympify(text).subs({n: 4, s: 3}).doit() == Rational(36, 81)


def test_a_birthday_problem_needs_no_large_factorial():
    clash = P(pool(n, d(s)).largest_set() >= 2)
    assert float(clash.subs({n: 23, s: 365})) == pytest.approx(0.5072972343)
    assert clash.subs({n: 2, s: 2**128}) == Rational(1, 2**128)
    assert value_at(clash, n=23, s=365.0) == pytest.approx(0.5072972343)


def test_stirling_numbers_take_floats():
    every_face = P(pool(n, d(s)).distinct().eq(s))
    at = {n: 4.0, s: 3.0}
    assert float(every_face.subs(at)) == pytest.approx(36 / 81)
    assert float(every_face.n(subs=at)) == pytest.approx(36 / 81)


def test_a_limit_sees_through_a_stirling_number():
    assert limit(pool(n, d(6)).distinct().pmf(t).subs(t, 6), n, oo) == 1


def test_no_case_stays_in_a_sum_whose_limits_can_carry_it():
    chance = P(pool(n, d(s)).explode().count(at_least=3) >= t)
    assert chance.has(Sum) and not any(total.has(Piecewise) for total in chance.atoms(Sum))


@pytest.mark.parametrize("faces", [1, t])
def test_a_total_of_rerolled_dice_is_a_double_sum_without_cases(faces):
    total = n @ d(6).reroll(at_most=faces)
    chance = total.pmf(s)
    assert len(chance.args[0].expr.atoms(Sum)) <= 2 and not chance.args[0].expr.has(Piecewise)
    for dice, target, most in product(range(4), range(-1, 20), (0, 1, 5)):
        rolled = total.subs({n: dice, t: most} if faces == t else {n: dice})
        assert value_at(chance, n=dice, s=target, t=most) == rolled.pmf(target)


def test_cases_inside_a_difference_become_limits():
    chance = d(s).explode(at_least=n).pmf(t)
    assert len(chance.args) == 3 and not any(value.has(Piecewise) for value, _ in chance.args)


def test_the_best_two_dice_need_no_sum():
    formula = pool(n, d(s)).keep_highest(2).pmf(t)
    assert not formula.has(Sum)
    for count, sides in product((1, 2, 4), (1, 2, 3)):
        totals = [sum(sorted(r)[-2:]) for r in product(range(1, sides + 1), repeat=count)]
        for total in range(-1, 9):
            truth = Rational(totals.count(total), len(totals))
            assert formula.subs({n: count, s: sides, t: total}) == truth


def test_a_definition_is_tidied_too():
    assert "Min(i, m - n + 1)" in plain(P(pool(n, d(s)).map(lambda r: r[-1] == r[-2])))


def test_a_formula_for_two_counts_gives_way_to_its_value():
    assert ask(SINGLES).args[1:] == ((0, True),)


def test_no_alternative_of_a_condition_is_needless():
    value, when = ask("pool(n, d(s)).count(at_least=a).pmf(t)").args[1]
    assert value == 1 and len(when.args) == 2


@pytest.mark.parametrize("pattern", ["HH", "TT"])
def test_avoiding_a_pair_takes_one_sum(pattern):
    assert len(P(rolls_until(Die({"H": p, "T": 1 - p}), pattern=pattern) > n).atoms(Sum)) == 1


def test_an_answer_is_kept_if_rewriting_it_takes_too_long(monkeypatch):
    def endless(answer, known):
        while True:
            tick()

    monkeypatch.setattr(presenting, "_as_on_paper", endless)
    found = []
    with allowed(0.6):
        found.append(presenting.present(n + 1))
    assert found == [n + 1]


def test_rounding_up_is_a_ceiling():
    chance = P(3 * d(s) >= t)
    assert chance.has(ceiling) and not chance.has(floor)


def test_a_chance_in_a_condition_is_not_taken_for_an_integer():
    switch = Chain(0, lambda c: {0: 1 - p, 1: p} if c == 0 else {0: q, 1: 1 - q})
    assert switch.after(n)[1].subs({n: 1, p: S(1) / 4, q: S(1) / 3}) == S(1) / 4
    assert P(hits(1, p) >= p).subs(p, S(1) / 3) == S(1) / 3


def test_other_tools_read_the_new_forms():
    halved = d(n) // 2
    assert recurrence(halved.mean(), n).terms(9)[-4:] == recurrence(halved, n).terms(9)[-4:]
    assert check(halved, mean="(floor(n/2) * floor((n+1)/2))/n").status == "proved"
    assert asymptotic(P(pool(3, d(s)).largest_set() >= 2), s, terms=1) == 3 / s
    clash = P(pool(n, d(s)).largest_set() >= 2)
    assert (asymptotic(clash, s, terms=1) - n * (n - 1) / (2 * s)).expand() == 0


def test_an_edge_of_a_long_list_has_no_cases_within_a_formula():
    chance = pool(n, d(6)).keep_highest(2).pmf(t)
    values = [value for value, _ in chance.args]
    assert all(isinstance(value, Piecewise) or not value.has(Piecewise) for value in values)
    assert [6 * value_at(chance, n=1, t=target) for target in range(8)] == [0, 1, 1, 1, 1, 1, 1, 0]


def test_a_remainder_by_a_symbol_has_no_period():
    beats = Die.from_pgf((1 + 3 * q**2) / (6 - q - q**2), q) >= d(s * s).explode()
    assert value_at(beats.pmf(t), s=2, t=0) == beats.subs(s=2).pmf(0)


def test_a_sum_takes_in_no_term_with_a_remainder_by_0():
    remainder = (2 * t) % Die.from_pgf(3 * q / (4 - q), q)
    near = sum(Rational(3, 4**face) * (6 % face) for face in range(1, 30))
    assert abs(value_at(remainder.mean(), t=3) - near) < 1e-15
