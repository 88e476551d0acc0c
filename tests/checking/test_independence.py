"""The numeric route, by which ``check`` rolls out the dice, shares no formula with the other."""

import sys
from contextlib import suppress
from pathlib import Path

from sympy import Rational, S

import symdice
from symdice import NoClosedForm, P, check
from symdice.asking import rolled_out
from symdice.dice import asked
from symdice.recipes.recipe import Recipe
from symdice.routes import numeric, symbolic
from tests.recorded.questions import NAMES, ROLLS

FORMULAS = Path(symdice.__file__).parent / "formulas"
# Comparing and dividing integers, which is all that a region does without symbols.
ARITHMETIC = {FORMULAS / "engine" / name for name in ("region.py", "systems.py")}
SORTING = (str(FORMULAS / "dice" / "orderings.py"), "ascending")
POINT = {"n": 2, "m": 2, "s": 4, "a": 2, "k": 2, "p": Rational(1, 3), "q": Rational(1, 4)}
MORE_ROLLS = """
d(4).explode().given(at_least=a)
d(s).explode().reroll(1, times=oo)
(lambda R: R.sum() * R.count(1))(pool(n, d(s)).once())
(lambda X: X.given(X + d(2) > 2))(d(s).once())
(n @ d(6)) / n
pool(n, d(s)).spread()
pool(n, d(s)).product()
deal({1: a, 2: 3}, n).sum()
deal({1: a, 2: 3}, n).keep_highest()
Die.from_pgf(x / (2 - x), x) + a
d(s).explode(at_least=a)
rolls_until(d(s), pattern=[1, a, 1])
rolls_until(d(s), when=lambda u, v: v < u)
first_pattern(d(s), [1, 1], [2, 1])
rolls_to_collect(d(s), [1, 2], times=k)
rolls_to_repeat(d(s))
ruin(a, 4 * s, p).rounds
""".strip().splitlines()


def built(text):
    return eval(text, NAMES)


def with_numbers(die):
    return die.subs({symbol: POINT[symbol.name] for symbol in die.free_symbols})


def mechanics(base=Recipe):
    yield base
    for subclass in base.__subclasses__():
        if subclass.__module__.startswith("symdice"):
            yield from mechanics(subclass)


def formulas():
    """Return each mechanic with the name of each formula that it defines."""
    every = ((cls, name) for cls in mechanics() for name in vars(cls))
    return sorted({(c, n) for c, n in every if hasattr(vars(c)[n], "answers")}, key=str)


def test_no_mechanic_chooses_a_route():
    methods = {name: value for name, value in vars(Recipe).items() if callable(value)}
    asking = {name for name, f in methods.items() if f.__module__.startswith("symdice.routes")}
    assert {"chance", "series", "cumulants"} <= asking
    for mechanic in set(mechanics()) - {Recipe}:
        assert (asking | {"table", "small_table", "ways"}).isdisjoint(vars(mechanic)), mechanic


def test_rolling_out_runs_no_formula():
    marked = {vars(cls)[name].__code__ for cls, name in formulas()}
    used = set()

    def watch(frame, event, _):
        file = frame.f_code.co_filename
        if (file, frame.f_code.co_qualname.partition(".")[0]) == SORTING:
            return
        if event == "call" and (
            frame.f_code in marked
            or file == symbolic.__file__
            or (file.startswith(str(FORMULAS)) and Path(file) not in ARITHMETIC)
        ):
            used.add((text, frame.f_code.co_qualname))

    for text in ROLLS + MORE_ROLLS:
        roll = asked(with_numbers(built(text)))
        sys.setprofile(watch)
        try:
            with suppress(NoClosedForm):
                rolled_out.variance(roll)
            with suppress(NoClosedForm):
                numeric.rolled_chance(roll.as_fraction()[0], S(2), S(3))
        finally:
            sys.setprofile(None)
    assert used == set()


QUESTIONS = {
    "mean": lambda X: (X, X.mean()),
    "probability": lambda X: (X >= 2, P(X >= 2)),
    "pgf": lambda X: (X, X.pgf()),
}


def doubled(answer):
    if isinstance(answer, dict):
        return {outcome: 2 * chance for outcome, chance in answer.items()}
    return answer and ([2 * part for part in answer] if isinstance(answer, list) else 2 * answer)


def test_a_planted_bug_is_never_proved(monkeypatch):
    """Double each formula in turn, find an answer that this spoils, and check that answer."""
    users, asking = {}, None

    def spy(key, formula):
        def noted(*arguments):
            if (answer := formula(*arguments)) is not None:
                users.setdefault(key, []).append(asking)
            return answer

        noted.answers = formula.answers
        return noted

    with monkeypatch.context() as patch:
        for cls, name in formulas():
            patch.setattr(cls, name, spy((cls, name), vars(cls)[name]))
        for text in ROLLS + MORE_ROLLS:
            for quantity, ask in QUESTIONS.items():
                asking = text, quantity
                with suppress(NoClosedForm):
                    ask(built(text))

    spoilt = set()
    for (cls, name), questions in users.items():
        formula = vars(cls)[name]

        def wrong(*arguments, formula=formula):
            return doubled(formula(*arguments))

        wrong.answers = formula.answers
        for text, quantity in list(dict.fromkeys(questions))[:3]:
            right = QUESTIONS[quantity](built(text))[1]
            with monkeypatch.context() as patch, suppress(symdice.DiceError):
                patch.setattr(cls, name, wrong)
                roll, claim = QUESTIONS[quantity](built(text))
                point = {
                    symbol: POINT.get(symbol.name, S.Half)
                    for symbol in (claim - right).free_symbols
                }
                if (claim - right).subs(point).doit() != 0:
                    assert check(roll, **{quantity: claim}).status != "proved", (cls, name, text)
                    spoilt.add((cls, name))
                    break
    assert len(spoilt) >= 80
