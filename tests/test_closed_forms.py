"""The manual's table of closed forms is true, and each of its formulas agrees with brute force."""

import re
from fractions import Fraction
from pathlib import Path

import pytest
from sympy import S, Sum

from symdice import NoClosedForm
from symdice.algebra.recursions import Recursion
from tests.soak.evaluating import evaluate
from tests.soak.recipes import SYMBOLS, with_oracle, with_symdice

PAGE = (Path(__file__).parent.parent / "docs" / "closed-forms.md").read_text()
ROWS = re.findall(r"^\| `(.+?)` \| (.+) \|$", PAGE, re.MULTILINE)
QUESTIONS = ["X.mean()", "X.variance()", "X.pgf()", "X.pmf(t)", "P(X >= t)"]
POINTS = [
    {"n": 3, "m": 2, "s": 4, "a": 3, "j": 2, "p": Fraction(1, 3), "q": Fraction(3, 5), "t": 3},
    {"n": 2, "m": 1, "s": 3, "a": 2, "j": 1, "p": Fraction(1), "q": Fraction(0), "t": 1},
]
X = Fraction(-1, 2)


def answer(question, die):
    try:
        return with_symdice(question, X=die)
    except NoClosedForm:
        return None


def kind(formula):
    if formula is None:
        return "None"
    return "Recursion" if formula.has(Recursion) else "Sum" if formula.has(Sum) else "Closed"


def test_the_table_was_found():
    assert len(ROWS) >= 20


@pytest.mark.parametrize(("roll", "kinds"), ROWS, ids=[roll for roll, _ in ROWS])
def test_row(roll, kinds):
    die = with_symdice(roll)
    formulas = [answer(question, die) for question in QUESTIONS]
    found = [kind(formula) for formula in formulas]
    assert found == kinds.split(" | ")
    for point in POINTS:
        truth = with_oracle(roll, **point)
        at = {SYMBOLS[name]: S(value) for name, value in (point | {"x": X}).items()}
        for question, formula in zip(QUESTIONS, formulas, strict=True):
            if formula is not None:
                asked = question.replace("pgf()", "expected(z.__pow__)")
                expected = with_oracle(asked, X=truth, z=X, **point)
                assert abs(evaluate(formula, at) - S(expected)) <= S(truth.lost) * 10**5, question
