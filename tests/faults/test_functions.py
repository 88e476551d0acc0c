"""Users' functions that involve symbols: the formula or a refusal, and the right roll after subs.

Each function is written once, as a maker that takes the symbol. Given a number in its place, the
same maker yields an ordinary Python function, from which plain enumeration finds the truth.
"""

# ruff: noqa: B008 - defaults are one of the ways in which a symbol reaches a function
import functools
import math
import operator
import pickle
import types
from collections import Counter, defaultdict, namedtuple
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy
import pytest
import sympy
from sympy import Rational, Symbol
from sympy.abc import n, p, s, t

from symdice import (
    Chain,
    DiceError,
    Die,
    NoClosedForm,
    P,
    TooLarge,
    best_play,
    check,
    d,
    fold,
    hits,
    parse,
    pool,
    rolls_until,
    size_limits,
)

TARGETS = (-1, 0, 1, 3, 4, 5, 9)


def average(values):
    values = list(values)
    return Fraction(sum(values), len(values))


def rolls(count, sides):
    return [tuple(sorted(roll)) for roll in product(range(1, sides + 1), repeat=count)]


def in_globals(text, t):
    space = {"t": t}
    exec(text, space)
    return space["f"]


@dataclass(frozen=True, slots=True)
class Target:
    number: object

    def __call__(self, v):
        return v == self.number

    def beats(self, v):
        return v > self.number


def with_a_class(t):
    class Rules:
        target = t

        @property
        def double(self):
            return 2 * t

        def score(self, v):
            return (v == self.target) + 2 * (v == self.double)

    return Rules().score


def with_a_subclass(t):
    class Rules:
        def score(self, v):
            return v == t

    class HouseRules(Rules):
        @functools.cached_property
        def bonus(self):
            return t == 3

        def score(self, v):
            return super().score(v) + self.bonus

    return HouseRules().score


def with_a_module(t):
    rules = types.ModuleType("rules")
    rules.target = t
    return lambda v: v == rules.target


def with_a_cache(t):
    seen = {}

    def f(v):
        if v % 2 not in seen:
            seen[v % 2] = v % 2 == t
        return seen[v % 2]

    return f


def recursive(t):
    @functools.cache
    def f(v):
        return 0 if v <= 0 else (v == t) + f(v - 1)

    return f


def catching(t):
    def f(v):
        try:
            return len(range(v - t))
        except TypeError:
            return -1

    return f


def catching_all(t):
    def f(v):
        with suppress(BaseException):
            return v > t
        return 7

    return f


def matching(t):
    def f(v):
        match t:
            case int():
                return v
        return 0

    return f


WITH_A_FORMULA = {
    "equal": lambda t: lambda v: v == t,
    "unequal, reversed": lambda t: lambda v: t != v,
    "greater": lambda t: lambda v: v if v > t else 0,
    "the symbol alone": lambda t: lambda v: v if t == 3 else 0,
    "its truth": lambda t: lambda v: v if t else 1,
    "its parity": lambda t: lambda v: v if t % 2 == 0 else 0,
    "an expression": lambda t: lambda v, goal=2 * t - 3: v == goal,
    "a half": lambda t: lambda v: v >= t / 2,
    "a SymPy number": lambda t: lambda v: sympy.Integer(v) == t,
    "a square": lambda t: lambda v: v * v == t,
    "max": lambda t: lambda v: max(v, t),
    "abs": lambda t: lambda v: abs(v - t) <= 1,
    "in a tuple": lambda t: lambda v: v in (1, t),
    "keyword default": lambda t: lambda v, *, goal=t: v == goal,
    "global": lambda t: in_globals("f = lambda v: v == t", t),
    "global of a helper": lambda t: in_globals("g = lambda v: v == t\nf = lambda v: 2 * g(v)", t),
    "in a generator": lambda t: in_globals("f = lambda v: sum(u == t for u in range(v))", t),
    "eval": lambda t: in_globals("f = lambda v: eval('v == t')", t),
    "partial": lambda t: functools.partial(operator.eq, t),
    "partial keyword": lambda t: functools.partial(lambda v, goal: v == goal, goal=t),
    "callable object": Target,
    "bound method": lambda t: Target(t).beats,
    "method of a list": lambda t: [t, 2, t].count,
    "class": with_a_class,
    "subclass": with_a_subclass,
    "read-only dict": lambda t: lambda v, c=types.MappingProxyType({0: t}): v == c[0],
    "module": with_a_module,
    "namespace": lambda t: lambda v, c=types.SimpleNamespace(goal=t): v == c.goal,
    "getattr": lambda t: lambda v, c=types.SimpleNamespace(goal=t): v == getattr(c, "GOAL".lower()),
    "named tuple": lambda t: lambda v, c=namedtuple("C", "goal")(t): v == c.goal,
    "nested containers": lambda t: lambda v, c={"a": [(t,)]}: v == c["a"][0][0],
    "defaultdict": lambda t: lambda v, c=defaultdict(lambda: t, {1: 1}): v == c[v],
    "array": lambda t: lambda v, c=numpy.array([t, 2], dtype=object): v == c[v % 2],
    "matrix": lambda t: lambda v, c=sympy.Matrix([t, 2]): bool(v == c[v % 2]),
    "table of targets": lambda t: lambda v, c={1: t, 2: t + 1}: c.get(v, 0) == 4,
    "digits of the face": lambda t: lambda v: len(str(4 * v)) == t,
    "isinstance of the face": lambda t: lambda v: isinstance(v, int) and v == t,
    "a cache of its own": with_a_cache,
    "cached recursion": recursive,
}
PERHAPS_WITHOUT = {
    "set": lambda t: lambda v: v in {t},
    "built set": lambda t: lambda v: v in frozenset([t]),
    "set made before": lambda t: {t, 2}.__contains__,
    "dict": lambda t: lambda v: {t: 1}.get(v, 0),
    "dict made before": lambda t: lambda v, c={t: 5}: c.get(v, 0),
    "size of a set": lambda t: lambda v: len({v, t}),
    "isinstance": lambda t: lambda v: v if isinstance(t, int) else 0,
    "type": lambda t: lambda v: v if type(t) == int else 0,  # noqa: E721
    "class of": lambda t: lambda v: v if t.__class__ == int else 0,  # noqa: E721
    "hasattr": lambda t: lambda v: v if hasattr(t, "bit_length") else 0,
    "is": lambda t: lambda v: v is t,
    "str": lambda t: lambda v: str(v) == str(t),
    "format": lambda t: lambda v: f"{v}" == f"{t}",
    "math": lambda t: lambda v: math.gcd(v, t),
    "SymPy's gcd": lambda t: lambda v: sympy.gcd(v, t),
    "SymPy's Max": lambda t: lambda v: bool(sympy.Max(2, t) == v),
    "NumPy": lambda t: lambda v: v if numpy.isscalar(t) else 0,
    "bits": lambda t: lambda v: v & t,
    "a fraction": lambda t: lambda v: t > 2.5,
    "except": catching,
    "suppress": catching_all,
    "match": matching,
    "a die's mean": lambda t: lambda v, die=d(1) + t: bool(die.mean() == v),
}


@pytest.mark.parametrize("name", [*WITH_A_FORMULA, *PERHAPS_WITHOUT])
def test_a_map_gives_the_formula_or_refuses_and_is_right_after_subs(name):
    make = (WITH_A_FORMULA | PERHAPS_WITHOUT)[name]
    die, formula = d(4).map(make(t)), None
    assert die.free_symbols == {t}
    with suppress(*[NoClosedForm] * (name in PERHAPS_WITHOUT)):
        formula = die.mean()
    for value in TARGETS:
        truth = average(int(make(value)(v)) for v in range(1, 5))
        assert die.subs(t=value).mean() == truth
        assert formula is None or formula.subs(t, value) == truth


@pytest.mark.parametrize("name", [*WITH_A_FORMULA, *PERHAPS_WITHOUT])
def test_the_same_with_symbolic_sides(name):
    make = (WITH_A_FORMULA | PERHAPS_WITHOUT)[name]
    die, formula = d(s).map(make(t)), None
    assert die.free_symbols == {s, t}
    with suppress(NoClosedForm):
        formula = die.mean()
    for sides, value in [(2, 1), (5, 3), (5, 4), (3, 0), (2, 9)]:
        truth = average(int(make(value)(v)) for v in range(1, sides + 1))
        assert die.subs(s=sides, t=value).mean() == truth
        assert die.subs(s=sides).subs(t=value).mean() == truth
        assert die.subs(t=value).subs(s=sides).mean() == truth
        assert formula is None or formula.subs({s: sides, t: value}).doit() == truth


def imports_it(v):
    from sympy.abc import t as target

    return v == target


@pytest.mark.parametrize(
    "f",
    [
        lambda v: v == sympy.abc.t,
        lambda v: v == Symbol("t"),
        lambda v: v == sympy.symbols("t u")[0],
        lambda v: v in frozenset([Symbol("t")]),
        lambda v: v == sympy.S("t"),
        imports_it,
    ],
)
def test_a_symbol_from_the_body(f):
    die = d(6).map(f)
    assert t in die.free_symbols
    assert [die.subs(t=value).mean() for value in (0, 2, 7)] == [0, Rational(1, 6), 0]


@pytest.mark.parametrize(
    "name", ["equal", "in a tuple", "digits of the face", "bound method", "set"]
)
@pytest.mark.parametrize(
    "build",
    [
        lambda faces: d(4).given(faces),
        lambda faces: d(4).isin(faces),
        lambda faces: d(4).reroll(faces),
        lambda faces: d(4).explode(faces, times=2),
        lambda faces: d(4).explode(faces),
        lambda faces: pool(3, d(4)).count(faces),
        lambda faces: pool(2, d(4)).explode(faces, times=1).sum(),
        lambda faces: rolls_until(d(4), faces),
    ],
)
def test_choosing_faces(build, name):
    make = (WITH_A_FORMULA | PERHAPS_WITHOUT)[name]
    die, formula = build(make(t)), None
    with suppress(*[NoClosedForm] * (name in PERHAPS_WITHOUT)):
        formula = die.mean()
    for value in (1, 2):
        truth = build([v for v in range(1, 5) if make(value)(v)]).mean()
        assert die.subs(t=value).mean() == truth
        assert formula is None or formula.subs(t, value) == truth


@pytest.mark.parametrize(
    ("count", "make"),
    [
        (2, lambda t: lambda r: r.count(t)),
        (5, lambda t: lambda r: r.count(t)),
        (3, lambda t: lambda r: sum(r) == t),
        (3, lambda t: lambda r: t in r),
        (3, lambda t: lambda r: max(Counter(r).values()) == t),
    ],
)
def test_rules_on_pools(count, make):
    die = pool(count, d(3)).map(make(t))
    formula = die.mean()
    for value in TARGETS:
        truth = average(map(make(value), rolls(count, 3)))
        assert formula.subs(t, value) == die.subs(t=value).mean() == truth


def test_a_condition_on_a_pool():
    die = pool(2, d(4)).map(sum, given=lambda r: t in r)
    formula = die.mean()
    for value in range(6):
        kept = [sum(r) for r in rolls(2, 4) if value in r]
        assert die.conditions.subs(t, value) == bool(kept)
        if kept:
            assert formula.subs(t, value) == die.subs(t=value).mean() == average(kept)
        else:
            with pytest.raises(DiceError):
                die.subs(t=value)


def test_the_symbols_of_a_pool_in_its_own_rule():
    die = pool(n, d(s)).map(lambda r: r.count(s))
    assert die.subs(n=3, s=6).mean() == die.subs(n=3).subs(s=6).mean() == Rational(1, 2)
    assert die.subs(n=2).mean() == 2 / s
    assert pool(n, d(3)).map(lambda r: len(set(r)) == n).subs(n=2).mean() == Rational(2, 3)
    assert pool(d(2), d(s)).map(lambda r: r.count(s)).subs(s=3).mean() == Rational(1, 2)


def test_check_sees_the_symbol():
    die = d(6).map(lambda v: v == t)
    assert check(die, mean=0).status == "refuted"
    assert check(die, mean=die.mean()).status == "proved"
    assert check(d(6).map(lambda v: v in frozenset([t])), mean=0).status == "refuted"


def test_where_the_function_has_no_value_is_outside_the_conditions():
    powers = d(s).map(lambda v: v**n)
    assert powers.free_symbols == {n, s}
    assert powers.conditions == (n >= 0) & (s >= 1)
    assert (
        powers.mean().subs({n: 2, s: 3}).doit() == powers.subs(n=2, s=3).mean() == Rational(14, 3)
    )
    for die in (d(6).map(lambda v: v // t), d(6).isin(lambda v: v % t == 0)):
        assert [bool(die.conditions.subs(t, value)) for value in (-2, 0, 2)] == [True, False, True]
        mean = die.mean()
        assert all(mean.subs(t, k) == die.subs(t=k).mean() for k in range(-7, 8) if k)
        with pytest.raises(DiceError, match="divides by 0"):
            die.subs(t=0)


@pytest.mark.parametrize(
    "f",
    [
        lambda v: v if isinstance(v, int) and v > 50 else 0,
        lambda v: v if type(v) is int and v > 50 else 0,
        lambda v: v if numpy.isscalar(v) and v > 50 else 0,
        lambda v: v if v > 50 and hasattr(v, "bit_length") else 0,
    ],
)
def test_a_face_is_an_int_however_large(f):
    assert d(s).map(f).subs(s=100).mean() == Rational(151, 4)
    with suppress(NoClosedForm):
        assert d(s).map(f).mean().subs(s, 100) == Rational(151, 4)


def test_a_comparison_that_divides_by_the_face():
    def make(t):
        return lambda v: 3 // v < t + v if v >= t / 2 else 1

    mean = d(4).map(make(t)).mean()
    assert all(mean.subs(t, k).doit() == average(map(make(k), range(1, 5))) for k in range(-4, 9))


def test_a_mean_that_diverges_is_refused():
    with pytest.raises(DiceError):
        d(2).explode().map(lambda v: 3**v).mean()


def test_harmless_symbols():
    table, formula, many = {1: t, 2: 2 * t}, n * (n + 1) / 2, n @ d(2)

    chain = Chain(0, lambda state: None if state else {0: 1 - p, 1: p})

    def looked_up(v):
        try:
            return table[v]
        except KeyError:
            return 0

    for f, mean in [
        (lambda v: hits(v, p), 3 * p / 2),
        (lambda v: hits(1, 1 - p / v), 1 - 3 * p / 4),
        (lambda v: hits(1, sympy.sqrt(p) ** v), (sympy.sqrt(p) + p) / 2),
        (lambda v: hits(int(numpy.sqrt(v)), p) if isinstance(v, int) else 0, p),
        (lambda v: Die({v: p, 0: 1 - p}), 3 * p / 2),
        (lambda v: Die({t: 1, 0: 1}), t / 2),
        (lambda v: table[v], 3 * t / 2),
        (lambda v: chain.steps() if v == 1 else 0, 1 / (2 * p)),
        (lambda v: hits(1, Rational(v, 3) * p), p / 2),
        (lambda v: sympy.diff(n**2, n, v), n + 1),
        (lambda v: Die.from_pgf(n**v + 1, n), Rational(3, 4)),
        (lambda v: hits(1, P(hits(v, p) >= v)), (p + p**2) / 2),
        (looked_up, 3 * t / 2),
        (lambda v: formula.subs(n, v), 2),
        (lambda v: many.subs({n: v}), Rational(9, 4)),
        (lambda v: 1 if many.subs(n=v).mean() > 2 else 0, Rational(1, 2)),
        (lambda v: many if v == 1 else 0, 3 * n / 4),
        (sympy.Lambda(n, n + t), t + Rational(3, 2)),
        (lambda v: sympy.S(2 * v) / 2, Rational(3, 2)),
    ]:
        assert sympy.expand(d(2).map(f).mean() - mean) == 0


def test_a_chance_is_not_compared_as_an_integer():
    die = d(4).map(lambda v: hits(1, p) if v <= 4 * p else 0)
    with pytest.raises(NoClosedForm):
        die.mean()
    assert die.subs(p=0.5).mean() == Rational(1, 4)
    with pytest.raises(DiceError, match="whole number"):
        d(4).map(lambda v: v <= 4 * p).subs(p=0.5)


def test_maps_inside_maps():
    ties = d(s).map(lambda u: d(3).map(lambda v: u == v))
    assert [ties.mean().subs(s, sides) for sides in (2, 6)] == [Rational(1, 3), Rational(1, 6)]
    totals = d(3).map(lambda u: d(3).map(lambda v: u + v == t))
    assert [9 * totals.mean().subs(t, value) for value in range(1, 8)] == [0, 1, 2, 3, 2, 1, 0]
    unlike = d(s).map(lambda u: d(3).map(lambda v: len({u, v})))
    assert unlike.subs(s=3).mean() == Rational(5, 3)


def test_a_waiting_function_is_kept_as_it_was():
    dice = []
    for digit in "12":
        dice.append(d(s).map(lambda v: digit in str(v)))  # noqa: B023
    assert [die.subs(s=12).mean() for die in dice] == [Rational(1, 3), Rational(1, 6)]
    assert (dice[0] + dice[1]).subs(s=12).mean() == Rational(1, 2)


def is_target(v):
    return v in frozenset([t])


def test_a_waiting_function_pickles_with_its_values():
    die = d(s).map(is_target).subs(t=2)
    assert pickle.loads(pickle.dumps(die)).subs(s=4).mean() == Rational(1, 4)


def test_symbols_in_text():
    assert d(s).map(lambda v: parse(f"{v}d(s)")).subs(s=3).mean() == 4


def test_a_symbol_that_cannot_be_followed_is_refused():
    with pytest.raises(DiceError, match="Name the symbol in the function"):
        d(6).map(lambda v, count=operator.methodcaller("count", t): count([v]))


def test_errors_of_the_function_itself_are_raised():
    with pytest.raises(KeyError):
        d(6).map(lambda v: {1: t}[v])
    with pytest.raises(TypeError):
        d(6).map(lambda v, w: t)


def test_a_true_or_false_rule_on_a_pool_is_an_event():
    assert P(pool(2, d(s)).map(lambda r: r[0] == r[1])) == 1 / s


@pytest.mark.parametrize(
    "f", [lambda r: r[0] + r[1] == r[2], lambda r: r[2] - r[0], lambda r: r[0] == r[1] != r[2]]
)
def test_three_symbolic_dice(f):
    formula = pool(3, d(s)).map(f).mean()
    assert all(formula.subs(s, k) == average(map(f, rolls(3, k))) for k in range(1, 8))


@pytest.mark.parametrize("f", [max, len, lambda r: r[0] * r[-2]])
def test_a_finite_exploding_pool(f):
    def chain(faces):
        return faces[: next((i for i, v in enumerate(faces) if v != 3), 2) + 1]

    chains = [chain(faces) for faces in product((1, 2, 3), repeat=3)]
    ways = Counter(f(sorted(a + b)) for a, b in product(chains, repeat=2))
    truth = {v: Fraction(count, ways.total()) for v, count in ways.items()}
    assert pool(2, d(3)).explode(times=2).map(f).pmf() == truth
    assert pool(2, d(6)).explode(times=1).map(max).pmf(6) == Rational(11, 36)


@pytest.mark.parametrize(("sides", "f"), [(10000, d), (2000, lambda v: v @ d(6))])
def test_branches_that_are_too_large_together(sides, f):
    with size_limits(table_bytes=5 * 10**7), pytest.raises(TooLarge):
        d(sides).map(f).pmf()


def test_a_huge_die_is_not_listed_for_arithmetic():
    with size_limits(work=10**9):
        assert d(10**6).map(lambda v: v * v).mean() == Rational((10**6 + 1) * (2 * 10**6 + 1), 6)


HIDDEN = {
    "a key for map": lambda t: d(6).map({t: 100}),
    "a key for score": lambda t: pool(2, d(6)).score({t: 100, 1: 1}),
    "a first state": lambda t: fold(lambda z, _, count: z + count * (z == 4), t, pool(3, d(4))),
    "equal dice": lambda t: d(6).map(lambda v: d(v) == d(t)),
    "an array with it": lambda t: d(6).map(lambda v, a=numpy.array([t, 1]): v in a),
    "an array of faces": lambda t: d(t).map(lambda v: v in numpy.array([1, 2])),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_a_symbol_is_not_lost(name):
    roll, right = HIDDEN[name](t), HIDDEN[name](4).mean()
    assert roll.subs(t=4).mean() == right
    with suppress(NoClosedForm):
        assert roll.mean().subs(t, 4) == right


def test_an_endless_die_against_an_array():
    with suppress(NoClosedForm):
        assert P(d(4).explode().isin(lambda v: v in numpy.array([1, 2]))) == Rational(1, 2)


def test_a_formula_from_text_is_not_compared():
    with pytest.raises(NoClosedForm):
        d(6).map(lambda v: parse("t").mean() == v).mean()


def test_a_choice_does_not_compare_a_symbol():
    def game(target):
        return best_play(0, lambda z: int(z == target) if z else {"a": {1: 1}, "b": {2: 1}})

    assert game(2).value == 1
    with pytest.raises(DiceError, match="compares the symbol t"):
        game(t)


def test_a_symbolic_key_gives_a_formula():
    mean = d(6).map({t: 100}).mean()
    assert [mean.subs(t, v) for v in (4, 7)] == [Rational(39, 2), Rational(7, 2)]


def test_a_chain_does_not_compare_a_symbol():
    with pytest.raises(DiceError, match="compares the symbol t"):
        Chain(0, lambda z: None if z in (t, 5) else {z + 1: p, 0: 1 - p}).steps()
    with pytest.raises(DiceError, match="compares the symbol t"):
        Chain(0, lambda z: None if z == 3 else {z + 1: 1}).total(lambda _, z: int(z == t))


def test_a_chain_may_do_algebra_with_a_symbol():
    coin = (1 + 3 * t) / 4
    chain = Chain(0, lambda z: None if z else {v: coin.coeff(t, v) for v in (0, 1)})
    assert chain.steps().mean() == Rational(4, 3)
