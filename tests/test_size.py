"""Large rolls are answered cheaply or refused, and never left in a broken state."""

import pickle
import sys
from concurrent.futures import ProcessPoolExecutor
from math import comb
from operator import methodcaller

import pytest
from sympy import Rational
from sympy.abc import n, s

from symdice import Chain, DiceError, P, TooLarge, d, hits, parse, pool, size_limits


@pytest.mark.parametrize(
    "ask",
    [
        (10**9 @ d(6)).pmf,
        d(10**12).pmf,
        (d(10**6) * d(10**6)).pmf,
        hits(10**8, 0.3).counts,
        pool(10**6, d(6)).keep_highest(10**5).pmf,
        lambda: pool(100, d(100)).map(sum).pmf(),
        lambda: d(6).explode().pmf(upto=10**12),
        lambda: d(6).sample(10**12),
        lambda: parse("(" * 1000 + "d6" + ")" * 1000),
        lambda: parse("+".join(["d6"] * 10**6)),
        lambda: Chain(0, lambda k: {k + 1: 0.5, -1: 0.5} if k >= 0 else None).ends(),
    ],
)
def test_too_large_says_how_to_go_ahead(ask):
    with pytest.raises(TooLarge, match=r"needs about .* limit is .*size_limits\("):
        ask()


def test_a_limit_changes_for_one_block():
    with size_limits(multisets=10), pytest.raises(TooLarge):
        pool(5, d(6)).map(sum)
    assert pool(5, d(6)).map(sum) == 5 @ d(6)
    with pytest.raises(DiceError, match="multisets"), size_limits(multiset=10):
        pass


def test_cheap_questions_need_no_table():
    many, sides = 10**9, 10**9
    with size_limits(table_bytes=10**5):
        assert (many @ d(6)).variance() == Rational(35, 12) * many
        assert (d(10**6) * d(10**6)).mean() == Rational(10**6 + 1, 2) ** 2
        assert P(d(10**12) > 10**11) == Rational(9, 10)
        assert (5000 @ d(6)).pmf(5003) == Rational(comb(5002, 3), 6**5000)
        assert d(10**12).pmf(upto=2) == dict.fromkeys([1, 2], Rational(1, 10**12))
        assert (d(10**12) % 3).pmf()[1] == Rational(10**12 // 3 + 1, 10**12)
        four = pool(4, d(sides)).drop_lowest()
        assert four.mean() == pool(4, d(s)).drop_lowest().mean().subs(s, sides)


def test_a_long_sum_does_not_recurse():
    total = sum([d(2)] * 20000)
    assert total.mean() == 30000 and total.pmf(20001) == Rational(20000, 2**20000)
    assert str(total) == "20000d2"
    assert hash(pickle.loads(pickle.dumps(total))) == hash(20000 @ d(2))


def test_a_long_loop_does_not_recurse():
    walk = d(2)
    for _ in range(1200):
        walk = abs(walk - d(2)) % 2
    assert pickle.loads(pickle.dumps(walk)).pmf() == {0: Rational(1, 2), 1: Rational(1, 2)}


def interrupted(work, calls):
    """Run some work with a Ctrl-C at its nth call in the package. Tell whether it came."""

    def count(frame, event, argument):
        nonlocal calls
        if event == "call" and "symdice" in frame.f_globals.get("__name__", ""):
            calls -= not frame.f_code.co_flags & 0x20  # Python drops errors in closing generators
            if calls == 0:
                raise KeyboardInterrupt

    before = sys.getprofile()
    sys.setprofile(count)
    try:
        work()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(before)
    return False


@pytest.mark.parametrize(
    ("build", "question"),
    [
        (lambda: pool(9, d(6) + d(3)).keep_highest(4) - 3 @ d(8), methodcaller("pmf")),
        (lambda: pool(2, d(6).explode()).keep_highest(), methodcaller("variance")),
        (lambda: pool(n, d(s)).drop_lowest(), methodcaller("mean")),
    ],
)
def test_an_interrupted_die_stays_usable(build, question):
    expected, stops = question(build()), 0
    for calls in (1, 3, 10, 30, 60, 100, 300):
        die = build()
        stops += interrupted(lambda die=die: question(die), calls)
        assert question(die) == expected
    assert stops >= 4


def test_no_answer_depends_on_what_was_asked_before():
    questions = [methodcaller(name) for name in ("mean", "pgf", "counts", "variance", "pmf")]

    def build():
        return pool(4, d(6).reroll(1)).drop_lowest() + 2 @ d(4)

    die = build()
    for question in questions:
        question(die)
    assert [question(die) for question in questions] == [ask(build()) for ask in questions]


def test_dice_cross_a_process_pool():
    dice = [3 @ d(6), pool(n, d(s)).drop_lowest(), d(6).explode(), d(6).map(lambda v: v * v)]
    with ProcessPoolExecutor(1) as worker:
        assert list(worker.map(methodcaller("mean"), dice)) == [die.mean() for die in dice]
        assert worker.submit(d, 8).result() == d(8)
