"""Folds, sets and contests, on dice and cards, against the oracle and against icepool."""

import pickle
import random
from fractions import Fraction

import icepool
import pytest
from sympy import Rational
from sympy.abc import a, n, p, s, t

from symdice import (
    DiceError,
    DiceWarning,
    Die,
    P,
    TooLarge,
    d,
    deal,
    fold,
    joint,
    pool,
    rolls_until,
    value_at,
)
from tests.pools import oracle
from tests.pools.oracle import fair
from tests.pools.sources import built, law_of, random_pool


def random_step(seed):
    """Return a rule with a few states, which depends on every argument and on their order."""
    return lambda state, face, *counts: hash((seed, state, face, *counts)) % 5


def folded(step, start, laws, descending=False):
    faces = sorted({v for law in laws for roll in law for v in roll}, reverse=descending)

    def run(*rolls):
        state = start
        for face in faces:
            state = step(state, face, *(roll.count(face) for roll in rolls))
        return state

    return oracle.mapped(run, *laws)


@pytest.mark.parametrize("seed", range(40))
def test_random_folds(seed):
    rng, step, descending = random.Random(seed), random_step(seed), seed % 3 == 0
    texts, laws = zip(*(random_pool(rng) for _ in range(1 + seed % 2)), strict=True)
    die = fold(step, 0, *map(built, texts), descending=descending)
    expected = folded(step, 0, laws, descending)
    assert law_of(pickle.loads(pickle.dumps(die))) == expected, texts
    assert set(die.sample(5, seed=seed)) <= set(expected)


@pytest.mark.parametrize("seed", range(30))
def test_random_contests_and_sets(seed):
    rng = random.Random(seed)
    (ours, our_law), (theirs, their_law) = random_pool(rng), random_pool(rng)
    for text, expected in (
        (f"{ours}.versus({theirs})", oracle.mapped(oracle.versus, our_law, their_law)),
        (f"{ours}.sets()", oracle.mapped(oracle.sets, our_law)),
    ):
        die = built(text)
        assert list(law_of(die).items()) == sorted(
            expected.items(), key=lambda e: (sum(e[0]), e)
        ), text
        assert set(die.sample(5, seed=seed)) <= set(expected)
        assert P(die.eq(max(expected))) == expected[max(expected)]
        if "Die([0, 2])" not in text:
            assert law_of(built(repr(pickle.loads(pickle.dumps(die))))) == expected


@pytest.mark.parametrize("seed", range(6))
def test_larger_pools_agree_with_icepool(seed):
    rng, step = random.Random(seed), random_step(seed)
    sides = [[rng.choice([4, 6, 8]) for _ in range(rng.randint(4, 6))] for _ in range(2)]
    ours, theirs = (
        [pool(map(d, row)) for row in sides],
        [icepool.Pool([*map(icepool.d, row)]) for row in sides],
    )
    copies = {card: rng.randint(1, 5) for card in range(1, 7)}

    class Evaluator(icepool.MultisetEvaluator):
        def initial_state(self, order, *_):
            if order < 0:
                raise icepool.UnsupportedOrder
            return 0

        def next_state(self, state, order, face, *counts):
            is_deal = isinstance(counts[0], tuple)  # its hands come as one argument
            return step(state, face, *(counts[0] if is_deal else counts))

    def same(die, peer):
        return law_of(die) == oracle.law(peer.items())

    assert same(fold(step, 0, *ours), Evaluator().evaluate(*theirs))
    assert same(
        fold(step, 0, *deal(copies, 3, 2)), Evaluator().evaluate(icepool.Deck(copies).deal((3, 2)))
    )
    assert same(ours[0].sets(), theirs[0].all_counts())
    assert same(deal(copies, 5).sets(), icepool.Deck(copies).deal(5).all_counts())
    pairs = min(map(len, sides))  # icepool pairs a smaller first pool with the wrong dice
    wins = theirs[0].highest(pairs).sort_pair(">", theirs[1].highest(pairs)).size()
    assert same(ours[0].versus(ours[1]).marginal(0), wins)


def test_a_step_sees_every_face_in_order():
    faces = fold(
        lambda seen, face, *_: seen + face, "", pool(1, Die(["b", "a"])), deal(["c", "a"], 1)
    )
    assert faces.pmf() == {"bac": 1}
    assert fold(lambda seen, v, _: (*seen, v), (), pool(2, d(3) / 2), descending=True).pmf() == {
        (Rational(3, 2), 1, Rational(1, 2)): 1
    }


def test_symbolic_weights():
    step, coin = random_step(1), Die({1: p, 2: 1 - p})
    die = fold(step, 0, pool(3, coin) + pool(1, d(3)), pool(2, coin))
    weights = {1: Fraction(1, 3), 2: Fraction(2, 3)}
    laws = [
        oracle.joined(oracle.dice(3, weights), oracle.dice(1, fair(3))),
        oracle.dice(2, weights),
    ]
    expected = folded(step, 0, laws)
    assert {v: q.subs(p, Rational(1, 3)) for v, q in die.pmf().items()} == expected
    assert law_of(pickle.loads(pickle.dumps(die)).subs(p=Rational(1, 3))) == expected
    assert law_of(die.subs(p=0)) == {v: q.subs(p, 0) for v, q in die.pmf().items() if q.subs(p, 0)}
    assert die.conditions == coin.conditions


def test_a_fold_waits_for_its_symbols():
    matches = fold(lambda k, face, count: k + count * (face == t), 0, pool(n, d(s)))
    assert matches.free_symbols == {n, s, t}
    assert matches.mean().subs({n: 2, s: 6, t: 3}) == Rational(1, 3)
    assert P((matches >= 1).subs(n=2).subs(s=6, t=3)) == Rational(11, 36)
    best = fold(lambda best, face, count: max(best, (count, face)), (0, 0), pool(n, d(2)))
    assert best.subs(n=2).pmf() == {
        (1, 2): Rational(1, 2),
        (2, 1): Rational(1, 4),
        (2, 2): Rational(1, 4),
    }


def test_tied_pools():
    step, rolls = random_step(2), oracle.dice(3, fair(3))
    R, S = pool(3, d(3)).once(), pool(2, d(3)).once()

    def run(*shown, descending=False):
        state = 0
        for face in sorted(fair(3), reverse=descending):
            state = step(state, face, *(roll.count(face) for roll in shown))
        return state

    one = joint(fold(step, 0, R), fold(step, 0, R, R, descending=True), R.sets(), R.sum())
    assert law_of(one) == oracle.mapped(
        lambda r: (run(r), run(r, r, descending=True), oracle.sets(r), sum(r)), rolls
    )
    two = joint(fold(step, 0, R, S), R.versus(S), S.versus(pool(1, d(3))), R.keep_highest())
    expected = oracle.mapped(
        lambda r, q, new: (run(r, q), oracle.versus(r, q), oracle.versus(q, new), r[-1]),
        *(rolls, oracle.dice(2, fair(3)), oracle.dice(1, fair(3))),
    )
    assert law_of(two) == expected
    assert set(two.sample(10, seed=0)) <= set(expected)
    assert R.versus(R).pmf() == {(0, 3, 0): 1}
    large = [pool(12, d(6)), pool(11, d(6))]
    assert large[0].once().versus(large[1].once()).pmf() == large[0].versus(large[1]).pmf()


FORMULAS = {
    "pool(4, d(s)).sets()": lambda s, **_: oracle.mapped(oracle.sets, oracle.dice(4, fair(s))),
    "(pool(2, d(a)) + pool(1, d(b))).sets()": lambda a, b, **_: oracle.mapped(
        oracle.sets, oracle.joined(oracle.dice(2, fair(a)), oracle.dice(1, fair(b)))
    ),
    "deal({1: a, 2: b, 3: 2}, 3).sets()": lambda a, b, **_: oracle.mapped(
        oracle.sets, oracle.hand({1: a, 2: b, 3: 2}, 3)
    ),
    "pool(3, d(s)).versus(pool(2, d(s)))": lambda s, **_: oracle.mapped(
        oracle.versus, oracle.dice(3, fair(s)), oracle.dice(2, fair(s))
    ),
    "pool(2, d(a)).versus(pool(2, d(b)))": lambda a, b, **_: oracle.mapped(
        oracle.versus, oracle.dice(2, fair(a)), oracle.dice(2, fair(b))
    ),
    "pool(2, d(4)).versus(pool(n, d(3)))": lambda n, **_: oracle.mapped(
        oracle.versus, oracle.dice(2, fair(4)), oracle.dice(n, fair(3))
    ),
}


@pytest.mark.parametrize("text", FORMULAS)
def test_formulas(text):
    die = built(text)
    table, first = die.pmf(), die.marginal(0).mean()
    for point in ((1, 2, 1, 1), (3, 3, 2, 2), (4, 1, 2, 3), (2, 5, 5, 6)):
        at = dict(zip("abns", point, strict=True))

        def value(formula, at=at):
            return value_at(formula, **{v.name: at[v.name] for v in formula.free_symbols})

        expected = FORMULAS[text](**at)
        assert {v: value(q) for v, q in table.items() if value(q)} == expected, at
        assert value(first) == sum(v[0] * q for v, q in expected.items()), at


def test_sets_of_any_number_of_dice():
    pairs = P(pool(n, d(s)).sets().eq((2, 2)))
    assert [pairs.subs({n: size, s: 6}) for size in (3, 4, 5)] == [0, Rational(90, 1296), 0]
    with pytest.warns(DiceWarning, match="largest first"):
        assert P(pool(4, d(6)).sets().isin([(1, 3), (5,), "x"])) == 0


def test_worked_problems():
    assert P(pool(5, d(s)).sets().eq((3, 2))).equals(10 * (s - 1) / s**4)
    assert pool(3, d(s)).spread().mean().equals((s**2 - 1) / (2 * s))
    assert pool(n, d(s)).product().mean().equals(((s + 1) / 2) ** n)
    assert P((pool(n, d(6)).product() % 4).eq(0)).equals(1 - (1 + 2 * n / 3) / 2**n)
    assert pool(3, d(6)).versus(pool(2, d(6))).pmf((2, 0, 0)) == Rational(1445, 3888)


def test_refusals():
    with pytest.raises(TooLarge, match="keeps growing"):
        fold(lambda seen, face, count: (*seen, count), (), pool(30, d(20)))
    for wrong, message in (
        (lambda: fold(max, 0), "needs a pool"),
        (lambda: fold(max, 0, d(6)), "A pool is needed"),
        (lambda: fold(3, 0, pool(1, d(6))), "function"),
        (lambda: fold(lambda state, face: 0, 0, pool(1, d(6))), "one count for each pool"),
        (lambda: pool(2, d(6)).score({"6": 1}), "A face"),
        (lambda: pool([d(3).explode(), d(4)]).map(lambda r: len(set(r))).pmf(), "Bound its"),
        (lambda: pool(2, d(6)).score({1: (1, 0), 2: 5}), "one length"),
        (lambda: pool(2, d(6)).score({1: (1, 0), 2: (1, 0, 0)}), "one length"),
        (lambda: fold(max, [], pool(1, d(6))), "hashable"),
        (lambda: pool(2, d(6)).versus(d(6)), "A pool is needed"),
        (lambda: pool(2, Die(["a", "b"])).versus(pool(1, Die(["a"]))), "not numbers"),
        (lambda: pool(2, d(6)).sets().mean(), "tuples"),
    ):
        with pytest.raises(DiceError, match=message):
            wrong()


def test_a_waiting_fold_may_end_in_any_outcomes():
    def best(so_far, face, count):
        return max(so_far, (count, face))

    waiting = fold(best, (0, 0), pool(n, d(4)))
    assert waiting.marginal(1).subs(n=2).mean() == Rational(25, 8)
    assert P(waiting.isin([(2, 2), (2, 1)]).subs(n=2)) == Rational(1, 8)
    assert waiting.pmf((2, 2)).subs(n, 2) == Rational(1, 16)
    halves = fold(lambda total, face, count: total + count / 2, 0, pool(n, d(6)))
    assert halves.subs(n=3).pmf() == {Rational(3, 2): 1}
    with pytest.raises(DiceError, match="other outcomes"):
        (halves >= 1.25).subs(n=3)
    named = fold(lambda state, face, count: "pair" if count > 1 else state, 0, pool(n, d(6)))
    assert P(named.eq("pair").subs(n=2)) == Rational(1, 6)


def test_a_key_of_a_score_may_name_several_faces():
    for key in (range(4, 6), (4, 5), frozenset({4, 5})):
        assert pool(2, d(6)).score({key: 1, 6: 2}).mean() == Rational(4, 3)
    assert pool(3, Die(["hit", "crit", "miss"])).score({("hit", "crit"): 1}).mean() == 2
    assert pool(2, Die([(1, 0), (0, 1)])).score({(1, 0): 3}).mean() == 3
    assert pool(1, d(6)).score({range(4, 7): 1, 6: 4}).mean() == 1
    assert pool(1, d(6)).score({n: 2, 1: -6}).mean().subs(n, 1) == -1


@pytest.mark.parametrize(
    "text",
    [
        "pool(3, Die(['hit', 'crit', 'miss'])).count('hit')",
        "pool(3, Die(['hit', 'crit', 'miss'])).sets()",
        "pool(3, Die(['hit', 'crit', 'miss'])).score({'hit': 1, 'crit': 2})",
        "pool(2, Die(['hit', 'crit', 'miss'])).explode('crit', times=2).count(['hit', 'crit'])",
        "pool(3, Die(['hit', 'miss'])).once().count('hit')",
        "(pool(2, Die(['hit', 'miss'])) + deal(['crit', 'hit'], 1)).count('hit')",
        "deal({'hit': 2, 'miss': 5}, 2, 3)[1].count('hit')",
    ],
)
def test_statistics_are_written_with_their_labels(text):
    names = {"pool": pool, "deal": deal, "Die": Die}
    roll = eval(text, names)
    assert "'hit'" in repr(roll)
    assert str(roll) == repr(roll)
    assert eval(repr(roll), names).pmf() == roll.pmf()


def test_a_pool_says_that_it_is_no_die():
    with pytest.raises(AttributeError, match=r"sum\(\).pmf"):
        pool(3, d(6)).pmf()


@pytest.mark.parametrize(
    "score",
    [
        lambda t: {t: 0.5},
        lambda t: {t: (2, 1), 1: (0.5, 0)},
        lambda t: lambda v: 0.5 if v >= t else 2,
        lambda t: lambda v: (v >= t, v == 1),
        lambda t: lambda v: (v, t * (v == 1)),
    ],
)
def test_scores_that_are_not_whole_see_their_symbols(score):
    for size, target, sides in ((2, 3, 4), (1, 1, 2), (2, 5, 3)):
        f = score(target)
        points = [f.get(v, 0) if isinstance(f, dict) else f(v) for v in range(1, sides + 1)]
        has_parts = isinstance(points[0], tuple)
        firsts = [v[0] if isinstance(v, tuple) else v for v in points]
        for die in (d(sides), d(s)):
            roll = pool(n, die).score(score(a))
            mean = (roll.marginal(0) if has_parts else roll).mean()
            assert mean.subs({n: size, a: target, s: sides}) == size * Rational(sum(firsts)) / sides


def test_fractions_are_scored_on_exploding_dice():
    assert pool(2, d(6).explode()).score({1: 0.5, 7: 1}).mean() == Rational(2, 9)


def test_a_function_of_an_endless_pool_that_is_rolled_once():
    short = pool(1, rolls_until(d(4), pattern=[1, 1])).once().map(lambda r: sum(r[-2:]) < 6)
    assert P(short) == P(rolls_until(d(4), pattern=[1, 1]) < 6)
