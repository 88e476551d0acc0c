"""True claims, in the forms that derivations arrive at, are proved."""

import pytest
from sympy import Rational
from sympy.abc import a, b, k, n, s

from symdice import Die, check, d, deal, hits, pool
from symdice.checking.search import Search
from tests.checking.claims import FURTHER, UNPROVED, WORKED


def status(row):
    roll, quantity, claim, *where = row
    return check(roll, where=where, seconds=60, **{quantity: claim}).status


@pytest.fixture(autouse=True)
def few_points(monkeypatch):
    """The search has tests of its own, and would take most of the time here."""
    monkeypatch.setattr("symdice.checking.search.FIRST_POINTS", 3)
    monkeypatch.setattr(Search, "try_further", lambda self: None)


@pytest.mark.parametrize("row", WORKED + FURTHER, ids=lambda row: str(row[2]))
def test_a_true_claim_is_proved(row):
    assert status(row) == "proved"


@pytest.mark.parametrize("row", UNPROVED, ids=lambda row: str(row[2]))
def test_one_beyond_the_prover_is_not_refuted(row):
    assert status(row) == "consistent"


def test_a_refutation_shows_the_right_formula():
    verdict = check(pool(2, d(s)).keep_highest(), mean="2(s+1)/3")
    assert verdict.formula.subs(s, 6) == Rational(161, 36)
    assert "Right formula" in repr(verdict)
    assert check(pool(n, d(s)).map(lambda r: len(str(r))), mean="s").formula is None


def test_outcomes_that_are_fractions_or_tied():
    assert check(Die([0.5, 1.5]), pgf="x").status == "refuted"
    roll = pool(n, d(6)).once()
    both = (roll.count(1) > 0) & (roll.count(2) > 0)
    assert check(both, probability="Sum(C(n,j) (5^(n-j) - 4^(n-j)), (j,1,n))/6^n")


def test_a_hand_from_a_deck():
    marked = deal({1: a, 0: b}, n).count(1)
    assert check(marked.eq(k), probability="C(a,k) C(b,n-k)/C(a+b,n)")
    assert check(marked, mean="Sum(j C(a,j) C(b,n-j), (j,0,n))/C(a+b,n)")


def test_a_periodic_formula_goes_by_remainders():
    event = (hits(n, 0.5) % 4).eq(0)
    assert check(event, recurrence="2 f(n) = 4 f(n-1) - 3 f(n-2) + f(n-3)", where="n >= 4")
