"""Decks, several hands, and pools whose faces are not integers."""

import pickle
import random
from fractions import Fraction
from math import comb

import pytest
from sympy import Rational, symbols

from symdice import DiceError, Die, P, check, covariance, d, deal, fold, joint, pool, value_at
from tests.pools import oracle
from tests.pools.oracle import NUMBER_RULES
from tests.pools.sources import built, law_of, random_weights

K, N, a, b, k, m, n = symbols("K N a b k m n")
CARDS = [(rank, suit) for rank in range(2, 15) for suit in "SHDC"]


@pytest.mark.parametrize("seed", range(25))
def test_statistics_of_several_hands(seed):
    rng = random.Random(seed)
    copies = {5: 2, 6: 2} | random_weights(rng)
    sizes = rng.choice([(2, 2), (1, 3), (1, 1, 1), (2, 0, 1)])
    asked = [
        (rng.randrange(len(sizes)), rng.choice(list(NUMBER_RULES)))
        for _ in range(rng.randint(1, 3))
    ]
    hands = deal(copies, *sizes)
    parts = [built(f"hand.{rule}", hand=hands[i]) for i, rule in asked]
    die = joint(*parts, *([hands[0].versus(hands[-1])] if seed % 2 else []))

    def values(dealt):
        found = tuple(NUMBER_RULES[rule](dealt[i]) for i, rule in asked)
        return (*found, oracle.versus(dealt[0], dealt[-1])) if seed % 2 else found

    expected = oracle.mapped(values, oracle.hands(copies, *sizes))
    assert law_of(pickle.loads(pickle.dumps(die))) == expected, (copies, sizes, asked)
    assert set(die.sample(5, seed=seed)) <= set(expected)


def test_one_rule_on_two_hands():
    copies = {1: 2, 2: 1, 3: 2}
    (mine, yours), law = deal(copies, 2, 2), oracle.hands(copies, 2, 2)
    assert law_of(mine.versus(yours)) == oracle.mapped(lambda h: oracle.versus(*h), law)
    shared = fold(lambda k, card, ours, theirs: k + min(ours, theirs), 0, mine, yours)
    assert law_of(shared) == oracle.mapped(lambda h: len(set(h[0]) & set(h[1])), law)
    assert law_of((mine + yours).sets()) == oracle.mapped(lambda h: oracle.sets(h[0] + h[1]), law)
    against = fold(lambda k, v, *n: k + (n == (1, 1, 1)), 0, mine, yours, pool(1, d(3)))
    assert law_of(against) == oracle.mapped(
        lambda h, r: int(h[0].count(r[0]) == h[1].count(r[0]) == 1),
        law,
        oracle.dice(1, oracle.fair(3)),
    )


def test_bridge_and_poker():
    aces = [hand.count(lambda card: card[0] == 14) for hand in deal(CARDS, 13, 13, 13, 13)]
    assert P(aces[0].eq(1) & aces[1].eq(1) & aces[2].eq(1) & aces[3].eq(1)) == Rational(
        13**4, comb(52, 4)
    )
    assert P(deal(dict.fromkeys("23456789TJQKA", 4), 5).sets().eq((3, 2))) == Rational(6, 4165)
    assert deal({"land": 24, "spell": 36}, 7).count("land").pmf(3) == Rational(30107, 97527)


def test_formulas_for_tied_hands():
    mine, yours = deal({"x": a, "y": b, "z": 1}, m, n)
    one = deal({"x": a, "y": b, "z": 1}, m).once()
    questions = [
        (
            covariance(mine.count("x"), yours.count("x")),
            lambda h: h[0].count("x"),
            lambda h: h[1].count("x"),
        ),
        (
            covariance(one.count("x"), one.count("y")),
            lambda h: h[0].count("x"),
            lambda h: h[0].count("y"),
        ),
    ]
    both = P((mine.count("x") > 0) & (yours.count("x") > 0))
    for point in ((0, 0, 1, 0), (1, 0, 1, 1), (2, 3, 2, 3), (3, 1, 0, 2), (3, 2, 3, 1)):
        at = dict(zip("abmn", point, strict=True))
        law = oracle.hands({"x": at["a"], "y": at["b"], "z": 1}, at["m"], at["n"])

        def mean(f, law=law):
            return oracle.mean(oracle.mapped(f, law))

        def value(formula, at=at):
            return value_at(formula, **{v.name: at[v.name] for v in formula.free_symbols})

        for formula, f, g in questions:
            assert value(formula) == mean(lambda h: f(h) * g(h)) - mean(f) * mean(g)  # noqa: B023
        assert value(both) == mean(lambda h: "x" in h[0] and "x" in h[1])


def test_hypergeometric_claims():
    marked = deal({"marked": K, "other": N - K}, n).count("marked")
    assert check(marked, mean="n*K/N").status == "proved"
    assert check(marked, variance="n*K/N*(1 - K/N)").status == "refuted"
    assert marked.pmf(k).subs({N: 10, K: 4, n: 3, k: 2}) == Rational(3, 10)
    assert not marked.conditions.subs({N: 3, K: 1, n: 4})


def test_labels():
    hand, rolls = (
        deal({"a": 2, "b": 1}, 2) + pool(1, Die(["c", "b"])),
        oracle.joined(oracle.hand({"a": 2, "b": 1}, 2), oracle.dice(1, {"b": 1, "c": 1})),
    )
    assert law_of(hand.map("".join)) == oracle.mapped("".join, rolls)
    assert law_of(hand.count("b")) == oracle.mapped(lambda r: r.count("b"), rolls)
    assert law_of(hand.sets()) == oracle.mapped(oracle.sets, rolls)
    assert law_of(hand.score({"a": 0.5, "c": 2})) == oracle.mapped(
        lambda r: Fraction(r.count("a"), 2) + 2 * r.count("c"), rolls
    )
    assert law_of(hand.score({"a": (1, 0), "b": (1, 2)})) == oracle.mapped(
        lambda r: (3 - r.count("c"), 2 * r.count("b")), rolls
    )
    assert built(repr(hand)).map("".join) == hand.map("".join)
    crits = pool(2, Die(["miss", "hit", "crit"])).explode("crit")
    assert crits.count(["hit", "crit"]).mean() == 2
    assert built(repr(crits), oo=float("inf")).count("hit").mean() == 1


@pytest.mark.parametrize(
    "rule", ["sum()", "keep_highest(2)", "spread()", "product()", "count(at_least=2)"]
)
def test_fractions(rule):
    half, third = Fraction(1, 2), Fraction(7, 3)
    rolls = oracle.joined(oracle.dice(2, {half: 1, 2: 2}), oracle.hand({1: 1, third: 2}, 2))
    dice = pool(2, Die({half: 1, 2: 2})) + deal({1: 1, third: 2}, 2)
    found = law_of(built(f"dice.{rule}", dice=dice))
    assert found == oracle.mapped(NUMBER_RULES[rule], rolls)


def test_tuples_add_up():
    faces = Die([(1, 0), (0, 1), (1, 1)])
    assert pool(3, faces).sum().pmf() == (3 @ faces).pmf()


def test_refusals():
    for wrong, message in (
        (lambda: deal([1, 2], 3), "3 cards cannot be dealt from a deck of 2"),
        (lambda: deal([1, 2, 3], 2, 2), "4 cards cannot"),
        (lambda: deal([1, 2, 3], n, 2)[1].subs(n=2), "4 cards cannot"),
        (lambda: deal([1, 2], d(3)), "3 cards cannot"),
        (lambda: deal([1, 2], d(n)), "must be known to fit"),
        (lambda: deal({1: n}, 3).subs(n=2), "3 cards cannot"),
        (lambda: deal([], 0), "at least one card"),
        (lambda: deal("abc", 1), "A deck is"),
        (lambda: deal({1: 0.5}, 1), "copies"),
        (lambda: deal([1, 2], -1), "number of cards"),
        (lambda: deal([1, 2], 1).explode(), "cannot explode"),
        (lambda: deal(["a", "b"], 1).sum(), "not numbers"),
        (lambda: deal(["a", "b"], 1).keep_highest(), "not numbers"),
    ):
        with pytest.raises(DiceError, match=message):
            wrong()


def test_conditions_are_false_and_not_nan_where_the_deck_is_too_small():
    m, j = symbols("m j")
    mine, yours = deal([1, 2, 2], (m, 2 * j))
    conditions = mine.sum().given(yours.count(2) > 0).conditions
    assert [conditions.subs({j: size, m: 0}) for size in range(4)] == [False, True, False, False]
