"""Random rolls, each a Python expression that the oracle, icepool and symdice can all build."""

import ast
import math
import re
from fractions import Fraction

import sympy

import symdice
from tests import oracle, peer

CHANCES = [Fraction(0), Fraction(1), Fraction(1, 3), Fraction(1, 2), Fraction(3, 5)]
VALUES = {
    **dict.fromkeys("nm", [0, 1, 1, 2, 2, 3, 4]),  # counts
    **dict.fromkeys("sa", [1, 2, 3, 4, 5, 6]),  # sides
    "t": range(-1, 8),  # a threshold
    "j": range(5),  # how many are kept or dropped
    "c": range(-3, 5),  # an offset
    "b": range(-2, 4),  # a multiplier
    **dict.fromkeys("pq", CHANCES),
}
SYMBOLS = {name: sympy.Symbol(name) for name in [*VALUES, "k", "x"]}
_FUNCTIONS = [
    "lambda v: v * v",
    "lambda v: max(v, 2)",
    "lambda v: 3 - v // 2",
    "lambda v: v % 2 == 0",
    "lambda v: d(3) if v % 2 else v",
    "lambda v: v + d(2) if v > 2 else -d(2)",
]
_RULES = [
    "lambda r: max(r, default=0) - min(r, default=0)",
    "lambda r: sum(i * v for i, v in enumerate(r))",
    "lambda r: d(2) if len(set(r)) < len(r) else 0",
    "sum, given=lambda r: sum(r) % 2 == 0",
    "lambda r: sum(r[:1]), given=lambda r: len(set(r)) == len(r)",
]


def _from_quotient(top, bottom):
    x = SYMBOLS["x"]
    top, bottom = (sum(c * x**i for i, c in enumerate(part)) for part in (top, bottom))
    return symdice.Die.from_pgf(top / bottom, x)


def _build(text, library, **names):
    spelling = {name: getattr(library, name, None) for name in ("d", "Die", "hits", "pool", "P")}
    return eval(text, {**spelling, "F": Fraction, **names})  # only ever text from this file


def with_oracle(text, **values):
    return _build(text, oracle, oo=math.inf, quotient=oracle.Die.from_quotient, **values)


def with_icepool(text):
    return _build(text, peer, oo=math.inf)


def with_symdice(text, **values):
    return _build(text, symdice, oo=sympy.oo, quotient=_from_quotient, **(SYMBOLS | values))


def symbols_in(text):
    return sorted(set(re.findall(r"\b[a-z]\b", text)) & set(VALUES))


def parts_of(text):
    """Return the smaller rolls inside a roll, the shortest first."""
    kinds = ast.BinOp | ast.Call | ast.Compare | ast.UnaryOp
    found = {ast.unparse(node) for node in ast.walk(ast.parse(text)) if isinstance(node, kinds)}
    return sorted(found, key=lambda part: (len(part), part))[:-1]


def random_roll(rng, symbolic=False):
    """Return a roll. A few make no sense, on purpose."""
    while True:
        maker = _Maker(rng, 0.45 * symbolic, unbounded=rng.random() < 0.2)
        text = maker.die(rng.choice([1, 1, 1, 2, 2] if symbolic else [1, 2, 2, 3, 3]))
        if bool(symbols_in(text)) != symbolic:
            continue
        if symbolic or maker.unbounded or rng.random() < 0.2 or not _is_constant(text):
            return ast.unparse(ast.parse(text))


def _is_constant(text):
    try:
        return len(with_oracle(text).chances) == 1
    except (oracle.Invalid, oracle.TooBig):
        return False


class _Maker:
    def __init__(self, rng, symbols, unbounded):
        self.rng, self.symbols, self.unbounded = rng, symbols, unbounded

    def one_of(self, *makers):
        return self.rng.choice(makers)()

    def number(self, names, low, high):
        if self.rng.random() >= self.symbols:
            return f"({self.rng.randint(low, high)})"
        shape = self.rng.choice(["{}"] * 12 + ["({} + 1)", "({} - 1)", "(2 * {})"])
        return shape.format(self.rng.choice(names))

    def count(self):
        return self.number("nnnm", self.rng.choice([0, 1, 2, 2, 2]), 4)

    def kept(self):
        return self.number("j", self.rng.choice([0, 1, 1]), 3)

    def threshold(self):
        return self.number("t", self.rng.choice([-1, 1, 2]), 6)

    def chance(self):
        if self.rng.random() < self.symbols:
            return self.rng.choice(["p", "p", "p", "q", "(1 - p)", "p / 2", "p * q"])
        return self.rng.choice(["F(1, 3)", "F(2, 5)", "F(1, 6)", "0.5", "0.25", "0", "1"])

    def faces(self):
        return self.one_of(
            self.threshold,
            lambda: f"[{self.threshold()}, {self.threshold()}]",
            lambda: f"at_least={self.threshold()}",
            lambda: f"at_least={self.threshold()}",
            lambda: f"at_most={self.threshold()}",
            lambda: f"at_most={self.threshold()}",
            lambda: f"at_least={self.number('t', 0, 3)}, at_most={self.rng.randint(2, 6)}",
            lambda: self.rng.choice(["lambda v: v % 2 == 1", "range(2, 5)", "{1, 2}"]),
        )

    def leaf(self):
        rng, chance, face = self.rng, self.chance(), self.number("c", -2, 3)
        if self.unbounded and rng.random() < 0.5:
            return self.one_of(
                *[lambda: f"d({self.number('sssa', 2, 6)}).explode()"] * 4,
                lambda: f"quotient([0, 1 - {chance} / F(2)], [1, -{chance} / F(2)])",
                lambda: rng.choice(["quotient([1, 0, 3], [6, -1, -1])", "quotient([2], [3, -1])"]),
            )
        weights = {rng.randint(-3, 6): rng.randint(i > 0, 4) for i in range(rng.randint(2, 4))}
        return self.one_of(
            *[lambda: f"d({self.number('sssa', rng.choice([1, 2, 3]), rng.choice([4, 6, 8]))})"]
            * 7,
            lambda: f"Die([{face}, *{[rng.randint(-2, 5) for _ in range(rng.randint(0, 4))]}])",
            lambda: f"Die({weights})",
            lambda: f"Die({{{face}: 1 - {chance}, {face} + {rng.randint(1, 3)}: {chance}}})",
            lambda: f"Die({{1: {chance}, 2: 1, 4: {self.chance()}}})",
            lambda: f"hits({self.count()}, {chance})",
            lambda: f"hits({self.count()}, {chance})",
        )

    def pool(self, depth):
        def equal():
            return f"pool({self.count()}, {self.die(depth)})"

        text = self.one_of(
            *[equal] * 4,
            lambda: f"pool([{', '.join(self.die(depth) for _ in range(self.rng.randint(1, 3)))}])",
            lambda: f"({equal()} + pool({self.number('m', 1, 2)}, {self.leaf()}))",
        )
        bounded = "explode()" not in text and "quotient" not in text
        return text + ".explode()" * (self.unbounded and bounded and self.rng.random() < 0.7)

    def die(self, depth):
        rng = self.rng
        if depth <= 0:
            return self.leaf()

        def inner():
            return self.die(depth - rng.choice([1, 1, 2]))

        def pool():
            return self.pool(depth - rng.choice([1, 2]))

        def operand():
            return self.one_of(inner, lambda: self.number("c", -3, 8))

        def either_way(operator, other):
            return "({} {} {})".format(*[inner(), operator, other][:: rng.choice([1, 1, -1])])

        def times():
            endless = ["oo"] * 3 * self.unbounded
            return rng.choice([self.number("j", 0, 3), "1", "2", *endless])

        keeps = ["keep_highest", "keep_lowest", "drop_lowest", "drop_highest"]
        return self.one_of(
            *[lambda: either_way(rng.choice("++-"), operand())] * 3,
            lambda: either_way("*", self.one_of(inner, lambda: self.number("b", -3, 3))),
            lambda: f"({inner()} {rng.choice(['//', '%'])} {self.number('a', 1, 5)})",
            lambda: self.one_of(
                lambda: either_way(rng.choice(["//", "%"]), operand()),
                lambda: f"(-{inner()})",
                lambda: f"abs({inner()} - {operand()})",
            ),
            *[lambda: either_way(rng.choice(["<", "<=", ">", ">="]), operand())] * 2,
            lambda: self.one_of(
                lambda: f"{inner()}.{rng.choice(['eq', 'ne'])}({operand()})",
                lambda: f"{inner()}.isin({self.faces()})",
                lambda: f"{inner()}.between({self.threshold()}, {self.number('c', 2, 8)})",
            ),
            *[lambda: f"({self.count()} @ {inner()})"] * 2,
            lambda: f"({self.die(depth - 2)} @ {inner()})",
            lambda: f"{inner()}.map({rng.choice(_FUNCTIONS)})",
            lambda: f"{inner()}.given({self.faces()})",
            lambda: f"{inner()}.reroll({self.faces()}{rng.choice(['', ', times=oo'])})",
            lambda: f"{inner()}.reroll({self.faces()}, times={times()})",
            lambda: f"{inner()}.explode({rng.choice(['', self.faces() + ','])} times={times()})",
            *[lambda: f"{pool()}.{rng.choice(keeps)}({rng.choice(['', self.kept()])})"] * 4,
            lambda: self.one_of(
                lambda: f"{pool()}.drop(lowest={self.kept()}, highest={self.kept()})",
                lambda: f"{pool()}.nth_highest({self.number('j', 1, 2)})",
            ),
            lambda: f"{pool()}.count({self.faces()})",
            lambda: (
                f"{pool()}.{rng.choice(['sum', 'largest_set', 'longest_straight', 'distinct'])}()"
            ),
            lambda: f"{pool()}.{rng.choice(['distinct()', f'map({rng.choice(_RULES)})'])}",
        )
