import pickle
from fractions import Fraction as F
from random import Random
from statistics import fmean

import pytest
from sympy import Rational, cancel, sqrt
from sympy.abc import p, q, s, x

from symdice import Chain, DiceError, P, TooLarge, check, d, pool, rolls_until, size_limits
from tests.games import oracle

TWO_DICE = (2 @ d(6)).pmf()


def craps(point):
    if point in ("win", "lose"):
        return None
    if point == "come out":
        first = {7: "win", 11: "win", 2: "lose", 3: "lose", 12: "lose"}
        moves = {}
        for total, chance in TWO_DICE.items():
            moves[first.get(total, total)] = moves.get(first.get(total, total), 0) + chance
        return moves
    return {"win": TWO_DICE[point], "lose": TWO_DICE[7], point: 1 - TWO_DICE[point] - TWO_DICE[7]}


def ruin(start, goal, chance):
    return Chain(start, lambda c: {c + 1: chance, c - 1: 1 - chance} if 0 < c < goal else None)


def test_craps():
    game = Chain("come out", craps)
    assert game.ends() == {"win": F(244, 495), "lose": F(251, 495)}
    assert (game.steps().mean(), game.steps().variance()) == (F(557, 165), F(245672, 27225))
    assert game.steps(given="win").mean() == F(9858, 3355)


def test_gamblers_ruin():
    game, odds = ruin(3, 10, p), (1 - p) / p
    reaches = (1 - odds**3) / (1 - odds**10)
    assert cancel(game.ends()[10] - reaches) == 0
    assert cancel(game.steps().mean() - (3 - 10 * reaches) / (1 - 2 * p)) == 0
    assert game.ends()[10].subs(p, Rational(1, 2)) == F(3, 10)
    assert [game.conditions.subs(p, v) for v in (-1, 0, 1, 2)] == [False, True, True, False]
    assert [game.steps(given=10).conditions.subs(p, v) for v in (0, 1)] == [False, True]
    assert game.steps().subs(p=1).pmf() == {7: 1}


def test_rolls_until_a_six_given_that_all_were_even():
    game = Chain(0, lambda face: None if face else d(6).map(lambda v: 0 if v in (2, 4) else v))
    rolls = game.steps(given=6)
    assert rolls.mean() == F(3, 2)
    assert rolls == rolls_until(d(3), [1, 2])
    assert check(rolls, mean=3).status == "refuted"


def random_step(rng, size, degree, chances=None):
    table = {}
    for state in range(size):
        successors = {rng.randrange(state + 1, size + 2), *rng.sample(range(size + 2), degree)}
        weights = {t: rng.choice(chances or [1, 2, 3]) for t in sorted(successors)}
        total = sum(weights.values()) * Rational(1)
        table[state] = {t: weight / total for t, weight in weights.items()}
    return table


def in_fractions(table, values=()):
    exact = {s: {t: v.subs(values) for t, v in row.items()} for s, row in table.items()}
    return {s: {t: F(v.p, v.q) for t, v in row.items()} for s, row in exact.items()}.get


@pytest.mark.parametrize(
    ("size", "degree", "count"), [(1, 1, 5), (4, 1, 20), (8, 2, 10), (14, 7, 2)]
)
def test_random_chains_agree_with_the_oracle(size, degree, count):
    rng = Random(size)
    for _ in range(count):
        table = random_step(rng, size, degree)
        chain, step = Chain(0, table.get), in_fractions(table)
        ends = oracle.absorbed({0: 1}, step)
        assert chain.after(3) == oracle.after({0: 1}, step, 3)
        assert chain.ends() == {end: sums[0] for end, sums in ends.items()}
        for given in (None, *ends):
            wanted = list(ends) if given is None else [given]
            steps, total = chain.steps(given=given), sum(ends[end][0] for end in wanted)
            mean, variance = oracle.moments(ends[end] for end in wanted)
            assert (steps.mean(), steps.variance()) == (mean, variance)
            assert steps.moment(2) == variance + mean**2
            assert steps.pgf().diff(x).subs(x, 1) == mean
            ended = oracle.after({0: 1}, step, 4)
            assert P(steps <= 4) == sum(ended.get(end, 0) for end in wanted) / total


def test_symbolic_chains_are_right_wherever_their_conditions_hold():
    rng, half, refused = Random(5), Rational(1, 2), 0
    for _ in range(12):
        table = {}
        for state in range(4):
            a = rng.randrange(state + 1, 6)
            b, chance = (
                rng.choice([t for t in range(6) if t != a]),
                rng.choice([p, q, 1 - p, p * q]),
            )
            table[state] = {a: chance, b: 1 - chance}
        chain = Chain(0, table.get)
        given = rng.choice([None, *chain.ends()])
        steps = chain.steps(given=given)
        mean, variance, pgf, third = steps.mean(), steps.variance(), steps.pgf(), steps.pmf(3)
        for a, b in [(0, 0), (0, 1), (1, 0), (1, 1), (0, half), (half, 1), (half / 3, half)]:
            values = {t: Rational(v) for t, v in {p: a, q: b}.items()}
            if not steps.conditions.subs(values):
                refused += 1
                continue
            ends = oracle.absorbed({0: 1}, in_fractions(table, values))
            expected = oracle.moments(v for end, v in ends.items() if given in (None, end))
            assert (mean.subs(values), variance.subs(values)) == expected
            number = steps.subs({t: values[t] for t in steps.free_symbols})
            assert (number.mean(), number.pmf(3)) == (expected[0], third.subs(values))
            assert cancel(pgf.subs(values) - number.pgf()) == 0
    assert 0 < refused < 50


def test_steps_are_a_die_like_any_other():
    steps = Chain(0, lambda s: None if s else {0: 1 - p, 1: p}).steps()
    assert steps.conditions == (p > 0) & (p <= 1)
    assert check(steps, variance="(1-p)/p^2").status == "proved"
    assert check(steps, mean="1/p + p - 1").status == "refuted"
    sixes = pickle.loads(pickle.dumps(steps)).subs(p=F(1, 6))
    assert sixes == rolls_until(d(6), 6) and hash(sixes) == hash(rolls_until(d(6), 6))
    assert pool(2, sixes).keep_highest().mean() == F(96, 11)
    assert (P(sixes > sixes), sixes.quantile(0.5), sixes.pmf(upto=1)) == (F(5, 11), 4, {1: F(1, 6)})
    assert P(sixes > 10**4) == F(5, 6) ** 10**4
    with pytest.raises(DiceError, match="may never end"):
        steps.subs(p=0)
    with pytest.raises(DiceError, match="from 0 to 1"):
        steps.subs(p=2)


@pytest.mark.parametrize("chance", [F(2, 5), F(1, 1000)])
def test_samples_given_an_end_however_rare(chance):
    steps = ruin(1, 4, chance).steps(given=4)
    size = 1000 if chance > 0.1 else 10
    assert fmean(steps.sample(size, seed=1)) == pytest.approx(float(steps.mean()), rel=0.08)


def test_dice_floats_and_roots_as_steps():
    board = Chain(0, lambda square: None if square >= 4 else square + d(2))
    assert board.steps().pmf() == {2: F(1, 4), 3: F(5, 8), 4: F(1, 8)}
    assert Chain(0, {0: {1: 0.1, 2: 0.2, 3: 0.7, 4: 0}}.get).ends() == {
        1: F(1, 10),
        2: F(1, 5),
        3: F(7, 10),
    }
    assert ruin(1, 2, 1 / sqrt(2)).ends()[2] == 1 / sqrt(2)
    sided = Chain(0, lambda done: None if done else d(s).eq(1)).steps()
    assert (sided.mean(), sided.subs(s=6).variance()) == (s, 30)


def test_a_chain_that_starts_at_an_end():
    chain = Chain("home", lambda state: None)
    assert chain.ends() == chain.after(0) == chain.after(10**12) == {"home": 1}
    assert (chain.steps().pmf(), chain.steps().variance(), chain.steps().sample(1)) == (
        {0: 1},
        0,
        [0],
    )


def test_a_chain_that_may_never_end_says_so():
    chain = Chain("a", {"a": {"a": 0.5, "out": 0.25, "trap": 0.25}, "trap": {"trap": 1}}.get)
    for question in (chain.ends, chain.steps):
        with pytest.raises(DiceError, match="may never end.*'trap'"):
            question()
    assert chain.steps(given="out").mean() == 2
    assert chain.after(2) == {"a": F(1, 4), "out": F(3, 8), "trap": F(3, 8)}


def test_endless_states_meet_a_limit_but_have_a_near_future():
    walk = Chain(0, lambda place: {place - 1: 0.5, place + 1: 0.5})
    with size_limits(states=1000), pytest.raises(TooLarge, match=r"limit is 1,000.*after\(r\)"):
        walk.ends()
    assert walk.after(4) == (2 * (4 @ d(2)) - 12).pmf()
    with size_limits(digits=1000), pytest.raises(TooLarge, match="digits"):
        Chain(2, lambda number: {number**2: 1}).ends()
    with pytest.raises(TooLarge):
        ruin(5, 10, 0.5).after(10**9)


def test_long_chains_do_not_recurse():
    game = ruin(1000, 3000, 0.5)
    assert game.ends()[3000] == F(1, 3)
    assert pickle.loads(pickle.dumps(game.steps())).mean() == 1000 * 2000


def test_an_interrupted_chain_can_be_asked_again():
    calls = []

    def step(state):
        calls.append(state)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return craps(state)

    game = Chain("come out", step)
    with pytest.raises(KeyboardInterrupt):
        game.ends()
    assert game.ends()["win"] == F(244, 495)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({1: 0.5, 2: 0.4}, "add up to 9/10"),
        ({1: p, 2: q}, r"add up to p \+ q"),
        ({1: 1.5, 2: -0.5}, "from 0 to 1"),
        ({1: "1/2", 2: 0.5}, "must be a number"),
        ({1: [1]}, "must be a number"),
        ({}, "None at an end"),
        (3, "returned 3"),
        (d(6).explode(), "endless next states"),
    ],
)
def test_bad_steps(options, message):
    with pytest.raises(DiceError, match=message):
        Chain(0, {0: options}.get).ends()


def test_other_slips():
    for slip, message in [
        (lambda: Chain([], craps), "hashable"),
        (lambda: Chain(0, {}), "function"),
        (lambda: ruin(1, 3, 0.5).steps(given=2), r"ends are \[0, 3\]"),
        (lambda: ruin(1, 3, 0.5).after(-1), "at least 0"),
    ]:
        with pytest.raises(DiceError, match=message):
            slip()
