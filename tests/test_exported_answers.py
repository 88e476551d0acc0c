"""Exported formulas of real rolls give what rolling out the same numbers gives."""

import math
from fractions import Fraction
from itertools import product

import pytest
from sympy.abc import k, n, p, s, t

from symdice import d, export, hits, pool

QUESTIONS = [
    ((n @ d(s)).eq(t), "mean"),
    (n @ d(s) >= t, "mean"),
    (hits(n, p).eq(t), "mean"),
    (hits(n, p) + hits(k, 0.8) >= t, "mean"),
    (pool(n, d(s)).drop_lowest(), "variance"),
    (pool(n, d(s)).drop_lowest(k), "mean"),
    (pool(n, d(s)).keep_highest(k), "mean"),
    (d(s).explode() >= t, "mean"),
    (d(s) > d(k), "mean"),
    (n @ d(6) % 5, "mean"),
]
VALUES = {"n": [0, 1, 3], "s": [1, 4], "k": [0, 1, 4], "t": [-1, 0, 3], "p": [0, Fraction(1, 5), 1]}


def points(roll):
    names = sorted(symbol.name for symbol in roll.free_symbols)
    for values in product(*(VALUES[name] for name in names)):
        point = dict(zip(names, values, strict=True))
        if roll.conditions.subs(point):
            yield point


@pytest.mark.parametrize(("roll", "question"), QUESTIONS, ids=range(len(QUESTIONS)))
def test_python_text(roll, question):
    text = export(getattr(roll, question)(), "python")
    for point in points(roll):
        value = eval(text, {"Fraction": Fraction, "comb": math.comb, **point})
        assert value == getattr(roll.subs(point), question)(), point


@pytest.mark.parametrize("roll", [n @ d(6) % 4, hits(n, p) % 3], ids=str)
def test_formulas_with_cosines_give_floats(roll):
    text = export(roll.mean(), "python")
    for point in points(roll):
        value = eval(text, {"Fraction": Fraction, **vars(math), **point})
        assert isinstance(value, float)
        assert value == pytest.approx(float(roll.subs(point).mean()), abs=1e-12)
