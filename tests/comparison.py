"""Put the same questions about one roll to symdice and to the oracle."""

import re
from collections import Counter
from contextlib import contextmanager
from fractions import Fraction
from random import Random

from sympy import Add, Expr, Piecewise, Rational, S, Sum, true

from symdice import DiceError, Die, NoClosedForm, TooLarge
from tests import oracle
from tests.recipes import (
    SYMBOLS,
    VALUES,
    parts_of,
    symbols_in,
    with_icepool,
    with_oracle,
    with_symdice,
)

MOST_LOST = Fraction(1, 10**6)
POINTS = 5


class Disagreement(AssertionError):
    """Its text is an expression to run, and what is wrong with it."""


def _truth(text, values):
    """Return the oracle's die, or None for a roll that makes no sense."""
    try:
        die = with_oracle(text, **values)
    except oracle.Invalid:
        return None
    if not isinstance(die, oracle.Die) or die.lost > MOST_LOST or len(die.chances) > 2000:
        raise oracle.TooBig
    return die


def _may_be_unbounded(text):
    return "quotient" in text or "explode()" in text or ("explode" in text and "oo" in text)


def _agrees(value, truth, slack):
    if not isinstance(value, Expr) or not value.is_number:
        return False
    if value.is_Rational:
        return abs(Fraction(value.p, value.q) - truth) <= slack
    gap = abs((value - S(truth)).n(40))  # cosines and square roots
    return bool(gap.is_Number and gap.is_finite and gap <= slack + Rational(1, 10**30))


def evaluate(e, values):
    """Put numbers into a formula and add up its sums term by term, which ``doit`` does slowly."""
    if isinstance(e, Piecewise):
        return next((evaluate(v, values) for v, where in e.args if evaluate(where, values)), S.NaN)
    if isinstance(e, Sum):
        *inner, (index, *ends) = e.limits
        term = Sum(e.function, *inner) if inner else e.function
        low, high = (evaluate(end, values) for end in ends)
        sign, indices = (1, range(low, high + 1)) if low <= high else (-1, range(high + 1, low))
        return sign * Add(*(evaluate(term, values | {index: S(i)}) for i in indices))
    return e.func(*(evaluate(arg, values) for arg in e.args)) if e.args else values.get(e, e)


def _slack(question, truth):
    """Bound what the oracle's cut-off misses. Its tails are geometric, so they end soon after."""
    power = 3 if "moment" in question else 2 if "variance" in question else int("mean" in question)
    return truth.lost * (20 * max(map(abs, truth.chances)) + 100) ** power


class Comparison:
    """The questions about one roll. ``tally`` counts how each ended."""

    def __init__(self, text, doit=False):
        self.doit = doit
        self.text, self.rng, self.tally = text, Random(text), Counter()
        self.names = symbols_in(text)
        self.may_refuse = bool(self.names) or _may_be_unbounded(text)
        self.refused = []

    def run(self):
        try:
            self._symbolic() if self.names else self._numeric()
        except oracle.TooBig:
            self.tally["too big for the oracle"] += 1
        return self

    def fail(self, question, problem):
        raise Disagreement(f"X = {self.text}; {question}  # {problem}"[:900])

    @contextmanager
    def asking(self, question):
        self.question = question
        try:
            yield
        except (Disagreement, oracle.TooBig):
            raise
        except Exception as error:
            if not (self.may_refuse and isinstance(error, NoClosedForm | TooLarge)):
                self.fail(question, f"raises {type(error).__name__}: {error}")
            self.tally["refused"] += 1
            self.refused.append(question)
        else:
            self.tally["answered"] += 1

    def expect(self, question, value, expected, slack=0):
        if not _agrees(value, expected, slack):
            self.fail(question, f"is {value}, not {float(expected) if slack else expected}")

    def expect_nonsense(self, question, build):
        with self.asking(question):
            try:
                found = build().pmf(0), build().mean()
            except DiceError:
                self.tally["nonsense"] += 1
            else:
                self.fail(question, f"makes no sense, but has the mean {found[1]}")

    def expect_table(self, question, die, truth):
        if not truth.lost:
            with self.asking(f"{question}.pmf()"):
                table = die.pmf()
                if list(table) != list(truth.chances) or {type(t) for t in table} != {int}:
                    self.fail(f"{question}.pmf()", f"has {list(table)}, not {list(truth.chances)}")
                for t, chance in table.items():
                    self.expect(f"{question}.pmf()[{t}]", chance, truth.pmf(t))
            return
        low, high = truth.quantile(Fraction(1, 10)), truth.quantile(Fraction(9, 10))
        for t in {low - 1, low, high, high + 1}:
            with self.asking(f"{question}.pmf({t})"):
                self.expect(f"{question}.pmf({t})", die.pmf(t), truth.pmf(t), truth.lost)
        # A table needs both ends where a function hides the lowest outcome, or there may be none.
        if truth.pmf(min(truth.chances)) > 1000 * MOST_LOST and ".map(" not in self.text:
            with self.asking(f"{question}.pmf(upto={high})"):
                table = die.pmf(upto=high)
                for t in {*table, *(t for t in truth.chances if t <= high)}:
                    where = f"{question}.pmf(upto={high})[{t}]"
                    self.expect(where, table.get(t, S.Zero), truth.pmf(t), truth.lost)

    def target(self, truth):
        """Choose an outcome, often at or just past an end."""
        faces = [face for face, chance in truth.chances.items() if chance > Fraction(1, 10**4)]
        near = self.rng.choice([faces[0], faces[-1], self.rng.choice(faces)] if faces else [0])
        return near + self.rng.choice([0, 0, 0, 1, -1, 3, -3])

    def _numeric(self):
        if (truth := _truth(self.text, {})) is None:
            return self.expect_nonsense("X.mean()", lambda: with_symdice(self.text))
        X = None
        with self.asking("X"):
            X = with_symdice(self.text)
        if X is None:
            return None
        # These come before the table, so that each mechanic's own rule answers.
        questions = ["X.mean()", "X.variance()", "X.moment(3)"]
        questions += [
            q.format(self.target(truth)) for q in ("X.pmf({})", "P(X >= {})", "P(X < {})")
        ]
        for question in questions:
            with self.asking(question):
                expected = with_oracle(question, X=truth)
                self.expect(
                    question, with_symdice(question, X=X), expected, _slack(question, truth)
                )
        z = Fraction(-1) if truth.lost else Fraction(-2, 3)
        for form in ("X.pgf()", "X.pgf(expand=True)"):
            with self.asking(form):
                value = with_symdice(form, X=X).xreplace({SYMBOLS["x"]: S(z)}).doit()
                self.expect(f"{form}.subs(x, {z})", value, truth.expected(z.__pow__), truth.lost)
        for level, end, beyond in ((0, min, "P(X < {})"), (1, max, "P(X > {})")):
            with self.asking(question := f"X.quantile({level})"):
                found, seen = X.quantile(level), end(truth.chances)
                # The oracle's cut-off can hide the true end, but then some chance lies beyond.
                hidden = truth.lost and end(found, seen) == found != seen
                if not (hidden and with_symdice(beyond.format(seen), X=X) != 0):
                    self.expect(question, found, seen)
        exactly = oracle.P(truth <= self.rng.choice(list(truth.chances)))
        for q in {Fraction(1, 2), Fraction(9, 10), Fraction(1, 7) if truth.lost else exactly}:
            with self.asking(f"X.quantile({q!r})"):
                if not truth.quantile(q - truth.lost) <= X.quantile(q) <= truth.quantile(q):
                    self.fail(f"X.quantile({q!r})", f"is {X.quantile(q)}, not {truth.quantile(q)}")
        self.expect_table("X", X, truth)
        with self.asking("X.sample(8, seed=1)"):
            if not set(rolls := X.sample(8, seed=1)) <= set(truth.chances) or len(rolls) != 8:
                self.fail("X.sample(8, seed=1)", f"is {rolls}")
        if not _may_be_unbounded(self.text):
            with self.asking("X.counts()"):
                counts = X.counts()
                total = sum(counts.values())
                if {t: Fraction(ways, total) for t, ways in counts.items()} != truth.chances:
                    self.fail("X.counts()", "is out of proportion")
            if with_icepool(self.text).pmf() != truth.chances:
                self.fail("X.pmf()", "icepool and the oracle differ")
            self.tally["icepool agrees"] += 1
        self.tally["unbounded" if truth.lost else "finite"] += 1
        return None

    def _points(self):
        """Yield values for the symbols, the edges first, with the oracle's die."""
        points = [dict.fromkeys(self.names, Fraction(1))]
        points += [{v: self.rng.choice(VALUES[v]) for v in self.names} for _ in range(3 * POINTS)]
        points[1] |= {v: Fraction(0) for v in self.names if v in "pq"}
        points[0] |= {v: 1 for v in self.names if v not in "pq"}
        # symdice keeps the top face that it chose; the oracle's moves if that face is lost.
        if re.search(r"\b[pq]\b.*explode\((\)|times)", self.text):
            points = [at for at in points if all(0 < at.get(v, 0.5) < 1 for v in "pq")]
        for point in map(dict, dict.fromkeys(tuple(point.items()) for point in points)):
            try:
                yield point, _truth(self.text, point)
            except oracle.TooBig:
                continue

    def _symbolic(self):
        try:
            X = with_symdice(self.text)
            conditions = X.conditions
        except Exception as error:
            # A roll that only makes sense with a chance of 0 or 1 may be turned down.
            sound = (t and all(0 < at.get(v, 0.5) < 1 for v in "pq") for at, t in self._points())
            if not isinstance(error, DiceError) or (any(sound) and "top face" not in str(error)):
                with self.asking("X.conditions"):
                    raise
            return
        cases = []
        for point, truth in self._points():
            at = {SYMBOLS[v]: S(value) for v, value in point.items()}
            used = {symbol: value for symbol, value in at.items() if symbol in X.free_symbols}
            with self.asking(f"X.conditions.subs({at})"):
                holds = conditions.subs(at) == true
            if not holds:
                self.tally["outside the conditions, though sound"] += truth is not None
            elif truth is None and "given=<function>" in repr(X):
                # What such a function accepts shows only once the symbols have numbers.
                self.expect_nonsense(f"X.subs({used})", lambda used=used: X.subs(used))
            elif truth is None:
                self.fail(f"X.conditions.subs({at})", f"{conditions} holds, but X makes no sense")
            else:
                cases.append((point, at, truth))
                with self.asking(f"X.subs({used})"):
                    self.expect_table(f"X.subs({used})", X.subs(used), truth)
            if len(cases) == POINTS:
                break
        self.refused.clear()
        for question in (
            "X.mean()",
            "X.variance()",
            "X.pgf()",
            "X.pmf(k)",
            "P(X >= k)",
            "P(X <= 2)",
        ):
            if cases:
                self.tally["formulas asked"] += 1
                with self.asking(question):
                    self._formula(question, with_symdice(question, X=X), cases)
                    self.tally["formulas"] += 1

    def _formula(self, question, formula, cases):
        for point, at, truth in cases:
            z = Fraction(-1) if truth.lost else Fraction(-2, 3)
            for k in {self.target(truth) for _ in range(3 if "k" in question else 1)}:
                if "pgf" in question:
                    here, expected = at | {SYMBOLS["x"]: S(z)}, truth.expected(z.__pow__)
                else:
                    here = at | {SYMBOLS["k"]: S(k)} if "k" in question else at
                    expected = with_oracle(question, X=truth, k=k, **point)
                self.question, slack = f"{question}.subs({here})", _slack(question, truth)
                self.expect(self.question, evaluate(formula, here), expected, slack)
                if self.doit:
                    self.question += ".doit()"
                    self.expect(self.question, formula.subs(here).doit(), expected, slack)


def _is_a_die(text):
    try:
        return isinstance(with_symdice(text), Die)
    except Exception:  # a piece of a lambda, or a roll that makes no sense
        return False


def compare(text, doit=False):
    """Return the finished comparison, or raise the disagreement of the smallest part with one."""
    try:
        return Comparison(text, doit).run()
    except Disagreement:
        for part in filter(_is_a_die, parts_of(text)):
            Comparison(part, doit).run()
        raise
