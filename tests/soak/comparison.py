"""Put the same questions about one roll to symdice and to the oracle.

A comparison asks only a few of the questions, chosen by the text of the roll, unless it is
``thorough``. Many rolls with one question each find more faults than a few with all of them.
"""

import re
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager
from fractions import Fraction
from random import Random

from sympy import Eq, Piecewise, Rational, S, true

from symdice import DiceError, DiceWarning, Die, NoClosedForm, TooLarge, check
from symdice.algebra.recursions import Recursion
from tests.soak import oracle
from tests.soak.evaluating import WAYS, agrees, spreadsheet_row, value_by
from tests.soak.recipes import (
    MOST_LOST,
    ORACLE_STEPS,
    SYMBOLS,
    VALUES,
    may_be_unbounded,
    parts_of,
    symbols_in,
    truth_of,
    with_icepool,
    with_oracle,
    with_symdice,
)

POINTS = 3
CHECK_SECONDS = 0.25
ROW = 987654321  # stands for the row of the spreadsheet, until that is known

# The questions for each kind of outcome. k is an outcome, or near one.
OF_NUMBERS = ["X.mean()", "X.variance()", "P(X >= k)", "P(X < k)", "P(X <= 2)"]
OF_INTEGERS = [*OF_NUMBERS, "X.mean()", "X.pmf(k)", "X.pgf()"]
OF_TIED_TRIPLES = [
    "covariance(X.marginal(0), X.marginal(1))",
    "covariance(X.marginal(0), X.marginal(1), given=X.marginal(2))",
    "correlation(X.marginal(0), X.marginal(1))",
    "P(X.marginal(0) >= k, given=X.marginal(2))",
]
# What `check` is given, to judge the answer to a question.
CLAIMS = {
    "X.mean()": ("X", "mean"),
    "X.variance()": ("X", "variance"),
    "X.pgf()": ("X", "pgf"),
    "X.pmf(k)": ("X.eq(k)", "probability"),
    "P(X >= k)": ("X >= k", "probability"),
    "P(X <= 2)": ("X <= 2", "probability"),
}
# Refusals that come as a plain DiceError.
_NEEDS_NUMBERS = ["before map()", "is a tuple with a part", "before building on it"]
_NEEDS_A_BOUND = ["endless outcomes", "A fold needs a last face"]
_NOT_IN_ICEPOOL = re.compile(r"once|joint|R, H|'|/|0\.5:|pool\(d|\(1, 0\)|: \(v // 2|F\(2, 3")


class Disagreement(AssertionError):
    """Its text is an expression to run, and what is wrong with it."""


def _slack(question, truth):
    """Bound what the oracle's cut-off misses. Its tails are geometric, so they end soon after."""
    power = 3 if "moment" in question else 2 if "variance" in question else int("mean" in question)
    if not (power and truth.lost):
        return truth.lost
    return truth.lost * (20 * max(map(abs, truth.ways)) + 100) ** power


def _is_the_recipes_own(error):
    """Tell whether a lambda divided by 0 itself, which raises as it would anywhere in Python."""
    if not isinstance(error, ZeroDivisionError):
        return False
    return traceback.extract_tb(error.__traceback__)[-1].filename == "<recipe>"


def _as_outcome(value):
    """Return an outcome of symdice's as the oracle has it. Whole ones must be Python's own."""
    if isinstance(value, tuple):
        return tuple(map(_as_outcome, value))
    if isinstance(value, Rational) and value.q > 1:
        return Fraction(value.p, value.q)
    return value if type(value) in (int, str) else repr(type(value))


class Comparison:
    """The questions about one roll. ``tally`` counts how each ended."""

    def __init__(self, text, thorough=False):
        self.text, self.thorough = text, thorough
        self.rng, self.tally = Random(text), Counter()
        self.is_bounded = not may_be_unbounded(text)
        self.may_refuse = bool(symbols_in(text)) or not self.is_bounded
        self.question = "X"
        self.refused = []  # the kind of each refusal, and its question
        self.cells = []  # rows for a spreadsheet, each with its question, right value and slack

    def run(self):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", DiceWarning)  # no random roll has a slip
                self.ask()
        except oracle.TooBig:
            self.tally["recipes too big for the oracle"] += 1
        except Disagreement as disagreement:
            if not _is_the_recipes_own(disagreement.__context__):
                raise
            self.tally["recipes whose function divides by the number 0"] += 1
        return self

    def some(self, choices, number=1):
        if self.thorough:
            return [choice for i, choice in enumerate(choices) if choice not in choices[:i]]
        return self.rng.sample(choices, min(number, len(choices)))

    def sometimes(self, share):
        return self.thorough or self.rng.random() < share

    def truth(self, **point):
        if self.thorough:
            return truth_of(self.text, 10 * ORACLE_STEPS, **point)
        return truth_of(self.text, **point)

    def fail(self, question, problem):
        raise Disagreement(f"X = {self.text}; {question}  # {problem}"[:1200])

    def is_a_refusal(self, error, group):
        """A finite, numeric roll must be answered. Only a few errors excuse the others."""
        if isinstance(error, NoClosedForm | TooLarge):
            return self.may_refuse
        if isinstance(error, DiceWarning):
            return group == "exports"
        excuses = _NEEDS_NUMBERS + ([] if self.is_bounded else _NEEDS_A_BOUND)
        is_excused = self.may_refuse and any(words in str(error) for words in excuses)
        return isinstance(error, DiceError) and (group == "exports" or is_excused)

    @contextmanager
    def asking(self, question, group="questions", kind=None):
        self.question = question
        self.tally[f"{group} asked"] += 1
        try:
            yield
        except (Disagreement, oracle.TooBig):
            raise
        except Exception as error:
            if not self.is_a_refusal(error, group):
                self.fail(self.question, f"raises {type(error).__name__}: {error}")
            if "formula_seconds" in str(error):
                self.tally[f"{group} timed out"] += 1
            else:
                self.tally[f"{group} refused"] += 1
                self.refused.append((f"{type(error).__name__}: {kind or group}", question))
        else:
            self.tally[f"{group} answered"] += 1

    def expect(self, question, value, expected, slack=0, exactly=True):
        if not agrees(value, expected, slack, exactly):
            self.fail(question, f"is {value}, not {float(expected) if slack else expected}")

    def expect_nonsense(self, question, build):
        with self.asking(question, "senseless rolls"):
            try:
                die = build()
                found = die.pmf(0), die.mean()
            except DiceError:
                return
            self.fail(question, f"makes no sense, but has the mean {found[1]}")

    def expect_table(self, question, die, truth):
        if not truth.lost:
            with self.asking(f"{question}.pmf()", "tables"):
                table = {_as_outcome(t): chance for t, chance in die.pmf().items()}
                is_ordered = not isinstance(min(truth.ways), str | tuple)
                if list(table if is_ordered else sorted(table)) != list(truth.ways):
                    self.fail(f"{question}.pmf()", f"has {list(table)}, not {list(truth.ways)}")
                for t, chance in table.items():
                    self.expect(f"{question}.pmf()[{t!r}]", chance, truth.pmf(t))
            return
        low, high = truth.quantile(Fraction(1, 10)), truth.quantile(Fraction(9, 10))
        are_whole = all(type(t) is int for t in truth.ways)
        for t in self.some([low, high, *([low - 1, high + 1] if are_whole else [])]):
            with self.asking(f"{question}.pmf({t!r})", "tables"):
                self.expect(f"{question}.pmf({t!r})", die.pmf(t), truth.pmf(t), truth.lost)
        # A table needs both ends where a function hides the lowest outcome, or there may be none.
        has_a_start = truth.pmf(min(truth.ways)) > 1000 * MOST_LOST and ".map(" not in self.text
        if are_whole and has_a_start and self.sometimes(0.3):
            with self.asking(f"{question}.pmf(upto={high})", "tables"):
                table = die.pmf(upto=high)
                for t in {*table, *(t for t in truth.ways if t <= high)}:
                    where = f"{question}.pmf(upto={high})[{t}]"
                    self.expect(where, table.get(t, S.Zero), truth.pmf(t), truth.lost)

    def questions(self, truths):
        faces = [face for truth in truths for face in truth.ways]
        if re.match(r"\(lambda [\w, ]+: joint\(", self.text) and isinstance(faces[0], tuple):
            return [] if any(truth.lost for truth in truths) else OF_TIED_TRIPLES
        if isinstance(faces[0], str | tuple):
            return [f"P(X.eq({self.rng.choice(faces)!r}))".replace("Fraction", "F")]
        may_be_fractions = re.search(r"\) / \w|0\.5:|F\(2, 3", self.text)
        return OF_NUMBERS if may_be_fractions or any(v % 1 for v in faces) else OF_INTEGERS

    def right_answer(self, question, truth):
        """Return values for the question's own symbols, and its answer there, or else None."""
        if "pgf" in question:
            z = Fraction(-1) if truth.lost else Fraction(-2, 3)
            return {"x": z}, truth.expected(z.__pow__)
        own = {"k": self.target(truth)} if re.search(r"\bk\b", question) else {}
        try:
            return own, with_oracle(
                question, X=truth.once() if "marg" in question else truth, **own
            )
        except oracle.Invalid:
            return own, None

    def target(self, truth):
        """Choose a whole number, often at or just past an end."""
        faces = [face for face, ways in truth.ways.items() if ways * 10**4 > truth.total]
        near = self.rng.choice([faces[0], faces[-1], self.rng.choice(faces)] if faces else [0])
        near = near[0] if isinstance(near, tuple) else near
        return int(near) + self.rng.choice([0, 0, 0, 1, -1, 3, -3])

    def expect_verdict(self, question, X, claim, never, **own):
        event, quantity = CLAIMS[question]
        verdict = None
        with self.asking(f"check({event}, {quantity}={claim})  # {own}", "verdicts"):
            try:
                roll = with_symdice(event, X=X, **own)
                verdict = check(roll, **{quantity: claim}, seconds=CHECK_SECONDS)
            except DiceError as error:
                if not re.search("time allowed|No values|no point", str(error)):
                    raise
                return None
            if verdict.status == never:
                self.fail(self.question, f"is {never}: {verdict.reason}")
            self.tally[f"{'near misses' if never == 'proved' else 'truths'} {verdict.status}"] += 1
        return verdict


class Numeric(Comparison):
    def ask(self):
        if (truth := self.truth()) is None:
            return self.expect_nonsense("X.mean()", lambda: with_symdice(self.text))
        X = None
        with self.asking("X", "rolls"):
            X = with_symdice(self.text)
        if X is None:
            return None
        questions = self.questions([truth])
        if questions is OF_INTEGERS:
            questions = [*questions, "X.moment(3)", "X.pgf(expand=True)"]
        # This comes before the table, so that each mechanic's own rule answers.
        for question in self.some(questions):
            self.answer(question, X, truth)
        if "X.mean()" in questions and self.sometimes(0.15):
            self.quantiles(X, truth)
        self.expect_table("X", X, truth)
        if self.sometimes(0.2):
            self.samples(X, truth)
        if self.is_bounded and self.sometimes(0.1):
            self.counts(X, truth)
        self.tally[f"recipes {'unbounded' if truth.lost else 'finite'}"] += 1
        return None

    def answer(self, question, X, truth):
        own, expected = self.right_answer(question, truth)
        if expected is None:
            return
        with self.asking(f"{question}  # {own}", kind=question):
            value = with_symdice(question, X=X, **own)
            if "x" in own:
                value = value.xreplace({SYMBOLS["x"]: S(own["x"])}).doit()
            self.expect(self.question, value, expected, _slack(question, truth))
        if question in CLAIMS and "x" not in own and not truth.lost and self.sometimes(0.03):
            self.expect_verdict(question, X, expected, "refuted", **own)
            self.expect_verdict(question, X, expected + Fraction(1, 10**15), "proved", **own)

    def quantiles(self, X, truth):
        for level, end, beyond in self.some([(0, min, "P(X < k)"), (1, max, "P(X > k)")]):
            with self.asking(question := f"X.quantile({level})", kind="X.quantile(q)"):
                found, seen = X.quantile(level), end(truth.ways)
                # The oracle's cut-off can hide the true end, but then some chance lies beyond.
                hidden = truth.lost and end(found, seen) == found != seen
                if not (hidden and with_symdice(beyond, X=X, k=seen) != 0):
                    self.expect(question, found, seen)
        exactly = with_oracle("P(X <= k)", X=truth, k=self.rng.choice(list(truth.ways)))
        levels = [Fraction(1, 2), Fraction(9, 10), Fraction(1, 7) if truth.lost else exactly]
        for q in self.some(levels):
            with self.asking(question := f"X.quantile({q!r})", kind="X.quantile(q)"):
                if not truth.quantile(q - truth.lost) <= X.quantile(q) <= truth.quantile(q):
                    self.fail(question, f"is {X.quantile(q)}, not {truth.quantile(q)}")

    def samples(self, X, truth):
        with self.asking(question := "X.sample(8, seed=1)", kind=question):
            rolls = [_as_outcome(roll) for roll in X.sample(8, seed=1)]
            if not set(rolls) <= set(truth.ways) or len(rolls) != 8:
                self.fail(question, f"is {rolls}")

    def counts(self, X, truth):
        with self.asking("X.counts()"):
            total = sum((counts := X.counts()).values())
            if {_as_outcome(t): Fraction(w, total) for t, w in counts.items()} != truth.chances:
                self.fail("X.counts()", "is out of proportion")
        if not _NOT_IN_ICEPOOL.search(self.text):
            if with_icepool(self.text).pmf() != truth.chances:
                self.fail("X.pmf()", "icepool and the oracle differ")
            self.tally["recipes that icepool confirms"] += 1


class Symbolic(Comparison):
    def points(self):
        """Yield values for the symbols, an edge first, with the oracle's die."""
        names = symbols_in(self.text)
        points = [{v: self.rng.choice(VALUES[v]) for v in names} for _ in range(4 * POINTS)]
        edges = [
            {v: Fraction(1) if v in "pq" else 1 for v in names},
            points.pop() | {v: Fraction(0) for v in names if v in "pq"},
        ]
        points = self.some(edges) + points
        # symdice keeps the faces that it chose; the oracle's change if one loses its chance.
        if re.search(r"\b[pq]\b.*explode\((\)|times)|collect", self.text):
            points = [at for at in points if all(0 < at.get(v, 0.5) < 1 for v in "pq")]
        for point in map(dict, dict.fromkeys(tuple(point.items()) for point in points)):
            try:
                yield point, self.truth(**point)
            except oracle.TooBig:
                self.tally["points too big for the oracle"] += 1
                if self.tally["points too big for the oracle"] > POINTS:
                    return

    def ask(self):
        try:
            X = with_symdice(self.text)
            conditions = X.conditions
        except Exception as error:
            # A roll may be turned down if it only makes sense with a chance of 0 or 1, or as a wait
            # for nothing.
            is_excused = re.search("top face|never end", str(error))
            sound = (t and all(0 < at.get(v, 0.5) < 1 for v in "pq") for at, t in self.points())
            if not isinstance(error, DiceError) or (not is_excused and any(sound)):
                with self.asking("X.conditions", "rolls"):
                    raise
            return
        if not (cases := self.cases(X, conditions)):
            self.tally["recipes without a sound point"] += 1
            return
        questions = self.questions([truth for _, truth in cases])
        for question in self.some(questions):
            answers = [(at, t, *self.right_answer(question, t)) for at, t in cases]
            if answers := [answer for answer in answers if answer[-1] is not None]:
                self.formula(question, X, answers)
        for at, truth in self.some(cases):
            used = {symbol: value for symbol, value in at.items() if symbol in X.free_symbols}
            with self.asking(f"X.subs({used})", "rolls"):
                self.expect_table(f"X.subs({used})", X.subs(used), truth)

    def cases(self, X, conditions):
        """Return points within the conditions, each with the oracle's die. It must have one."""
        found = []
        for point, truth in self.points():
            at = {SYMBOLS[v]: S(value) for v, value in point.items()}
            used = {symbol: value for symbol, value in at.items() if symbol in X.free_symbols}
            if conditions.subs(at) != true:
                self.tally["points outside the conditions, though sound"] += truth is not None
            elif truth is not None:
                found.append((at, truth))
            elif "<function>" in repr(X):
                # What such a function needs shows only once the symbols have numbers.
                self.expect_nonsense(f"X.subs({used})", lambda used=used: X.subs(used))
            else:
                self.fail(f"X.conditions.subs({at})", f"{conditions} holds, but X makes no sense")
            if len(found) == POINTS:
                break
        return found

    def formula(self, question, X, answers):
        f = None
        with self.asking(question, "formulas", kind=re.sub(r"eq\(.*", "eq(...))", question)):
            f = with_symdice(question, X=X)
        if f is None:
            return
        self.tally["formulas that hold a recursion"] += S(f).has(Recursion)
        for at, truth, own, expected in answers:
            at, slack = at | {SYMBOLS[v]: S(own[v]) for v in own}, _slack(question, truth)
            for way in self.some(WAYS, 2):
                where = f"f = {question}; at = {at}; {way}"
                with self.asking(where, "exports" if "python" in way else "values"):
                    exactly = not re.search(r"float|\.n\(|python", way)
                    self.expect(where, value_by(way, f, at), expected, slack, exactly)
        with self.asking(where := f"f = {question}; at = {at}; spreadsheet", "exports"):
            row = spreadsheet_row(f, at, ROW)
            self.cells.append((row, f"X = {self.text}; {where}", expected, slack))
        if question in CLAIMS and self.sometimes(0.25):
            verdict = self.expect_verdict(question, X, f, "refuted")
            if verdict is not None and verdict.points:
                self.expect_verdict(question, X, self.near_miss(f, verdict.points), "proved")

    def near_miss(self, formula, points):
        """Spoil a formula slightly: everywhere, or only at one value that is in the domain."""
        values = [(v, value) for point in points for v, value in point.items() if v in SYMBOLS]
        if not values or self.rng.random() < 0.3:
            return formula + Rational(1, 10**9)
        name, value = self.rng.choice(values)
        return formula + Piecewise((Rational(1, 1000), Eq(SYMBOLS[name], value)), (0, True))


def comparison_of(text, thorough=False):
    return (Symbolic if symbols_in(text) else Numeric)(text, thorough)


def _is_a_die(text):
    try:
        return isinstance(with_symdice(text), Die)
    except Exception:  # a piece of a lambda, or a roll that makes no sense
        return False


def compare_parts(text):
    """Raise the disagreement of the smallest part of a roll that has one."""
    for part in filter(_is_a_die, parts_of(text)):
        comparison_of(part, thorough=True).run()
