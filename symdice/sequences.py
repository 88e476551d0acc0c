"""An answer as a sequence in one symbol: its recurrence, proved; or a guess from its values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from itertools import islice
from time import thread_time
from typing import Any

from sympy import Add, And, Eq, Expr, Function, Integer, Mul, S, Sum, Symbol, expand, factor
from sympy.logic.boolalg import Boolean

from symdice.asking import questions
from symdice.base import limits
from symdice.base.errors import DiceError, NoClosedForm, TooLarge
from symdice.base.exact import brief, by_name, exact, integer, lacks
from symdice.dice import Die, asked
from symdice.display.tables import Formula, Sheet
from symdice.display.text import plain
from symdice.formulas.engine.region import OutOfSteps, Region, Signal, searching
from symdice.formulas.recurrences.bounded import up_to_a_bound, upper_bounds
from symdice.formulas.recurrences.deriving import least_allowed, of_formula
from symdice.formulas.recurrences.equations import Solution
from symdice.formulas.recurrences.generating_functions import of_powers, of_remainders, of_series
from symdice.formulas.recurrences.guessing import Guesser
from symdice.formulas.recurrences.outlook import Outlook
from symdice.formulas.recurrences.simplifying import simplified
from symdice.kernels.series.rational_functions import series_of
from symdice.mechanics.dice.arithmetic import Remainder
from symdice.mechanics.dice.events import Event
from symdice.recipes.conditions import domain
from symdice.recipes.constants import Constant
from symdice.recipes.recipe import Recipe
from symdice.recipes.selections import Ranges

_A = Function("a")
_MOST_SHOWN = 12  # starting values
_LONGEST_NAME = 100  # characters
_ROUNDS = (24, 48, 96)  # how many values of a function are taken before each search


class _Shown:
    """A result with an equation, which a terminal shows as a = b and Jupyter typesets."""

    def _sheet(self, as_text: bool) -> Sheet:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._sheet(as_text=True).text(unicode=False)

    def _repr_html_(self) -> str:
        return self._sheet(as_text=False).html()


@dataclass(frozen=True, repr=False)
class Recurrence(_Shown):
    """A linear recurrence with its starting values, from ``recurrence`` or ``conjecture``.

    Attributes:
        equation: An ``Eq`` in ``Function("a")``. It gives a(n) for every n after ``initial``.
        initial: The starting values, as far as the last one that the equation does not give.
        conditions: What the other symbols must satisfy.

    >>> from sympy.abc import n
    >>> recurrence(2**n + 1, n).initial
    {0: 2}
    """

    equation: Eq
    initial: dict[Any, Expr]
    conditions: Boolean
    _solution: Solution = field(compare=False)
    _title: str = field(compare=False)
    _letter: str = field(compare=False)

    def terms(self, count: int) -> list[Expr]:
        """Return that many exact values, from the least key of ``initial`` on.

        >>> from sympy.abc import n
        >>> recurrence(2**n + 1, n).terms(4)
        [2, 3, 5, 9]
        """
        count, solution = integer(count, "The number of terms", least=0), self._solution
        if solution.last is not None and count > (most := solution.last - min(self.initial) + 1):
            end = f"{solution.equation.n} = {solution.last}"
            raise DiceError(f"The sequence ends at {end}, so it has {most} terms, not {count}.")
        if solution.everywhere is None:
            is_numeric = self.equation.free_symbols <= {solution.equation.n}
            with nullcontext() if is_numeric else searching():
                return solution.terms(count)
        limits.require("formula_steps", count, "The list of terms")
        n, first = solution.equation.n, solution.origin + min(solution.initial)
        return [solution.everywhere.subs(n, first + i) for i in range(count)]

    def _formulas(self, as_text: bool) -> list[Formula]:
        """List the equation, and only the values that it does not give."""
        solution, letter = self._solution, self._letter
        sides = (side.replace(_A, Function(letter)) for side in self.equation.args)
        equation = self.equation if letter == "a" else Eq(*sides, evaluate=False)
        values = [
            Formula(f"{letter}({solution.origin + n})", v) for n, v in solution.initial.items()
        ]
        if len(values) > _MOST_SHOWN:
            more = Formula("...", f"{len(values) - _MOST_SHOWN} more, in .initial")
            values[_MOST_SHOWN - 2 : -2] = [more]
        shown = f"{plain(equation.lhs)} = {plain(equation.rhs)}" if as_text else equation
        return [Formula("Recurrence", shown, self.conditions), *values]

    def _sheet(self, as_text: bool) -> Sheet:
        return Sheet(self._title, formulas=self._formulas(as_text))


def _free_letter(symbols: Iterable[Symbol]) -> str:
    """Return the name under which a sequence is shown, so that it is never a(a)."""
    taken = {symbol.name for symbol in symbols}
    return next((letter for letter in "afguvw" if letter not in taken), "a")


def _published(
    solution: Solution, title: str, letter: str, conditions: Boolean = S.true
) -> Recurrence:
    (n, lead, weights, constant), origin = solution.equation, solution.origin

    is_product = len(weights) == 1 and constant == 0

    def term(coefficient: Expr, value: Expr) -> Expr:
        if coefficient.is_number:
            return expand(coefficient) * value
        number, parts = factor(coefficient.subs(n, n - origin)).as_coeff_mul()
        sums = (part for part in parts if part.is_Add)
        flips = [part for part in sums if is_product or not part.has(n) or part.coeff(n) == -1]
        flips.sort(key=lambda part: part.has(n))
        if number < 0 and flips:  # 1 - p reads better than -(p - 1)
            number, parts = -number, [-part if part is flips[0] else part for part in parts]
        return Mul(number, *parts, value)

    earlier = (term(weight, _A(n - back)) for back, weight in enumerate(weights, 1))
    equation = Eq(term(lead, _A(n)), Add(*earlier, term(constant, S.One)), evaluate=False)
    first, last = min(solution.initial), max(solution.initial)
    values = enumerate(solution.terms(last - first + 1), first)
    initial = {origin + at if origin else at: value for at, value in values}
    return Recurrence(equation, initial, And(conditions, solution.assumed), solution, title, letter)


def _symbol(n: object) -> Symbol:
    if not isinstance(n, Symbol):
        raise DiceError(f"The variable must be a SymPy symbol, not {brief(n)}.")
    return n


def recurrence(X: Any, n: Symbol) -> Recurrence:
    """Return a proved linear recurrence in n, for a formula or for the mean of a roll.

    The mean of an event is its probability. The recurrence is derived, never fitted to values.

    >>> from sympy.abc import n
    >>> from symdice import d
    >>> ties = recurrence((2 * n @ d(2)).eq(3 * n), n)
    >>> ties.equation, ties.initial
    (Eq(2*n*a(n), (2*n - 1)*a(n - 1)), {0: 1})
    """
    if isinstance(X, Expr) and X.has(Sum) and X.has(S.Infinity):
        raise NoClosedForm("No recurrence can be derived for an endless sum. Try conjecture.")
    subject = X if isinstance(X, Die) else exact(X, "A sequence that is not a roll")
    symbols, name = by_name(subject.free_symbols), _name(subject)
    n = symbols.get(_symbol(n).name, n)
    if n.name not in symbols and isinstance(subject, Die):
        raise DiceError(lacks(n, symbols))
    letter = _free_letter([n, *symbols.values()])
    title = f"Proved: {letter}({n}) is"
    try:
        with searching():
            if not isinstance(subject, Die):
                return _published(simplified(of_formula(subject, n)), f"{title} {name}", letter)
            what = "probability" if isinstance(asked(subject), Event) else "mean"
            others = And(*(c for c in And.make_args(subject.conditions) if not c.has(n)))
            solution = _of_roll(subject, n)
            return _published(solution, f"{title} the {what} of {name}", letter, others)
    except NoClosedForm as refusal:
        cause = f"It has no formula in {n}." if "No formula" in str(refusal) else refusal
        names = " or ".join(sorted(set(symbols) - {n.name}))
        raise NoClosedForm(
            f"No recurrence in {n} can be derived for {name}. {cause} "
            + (f"It may help to give {names} a number. " if names else "")
            + f"conjecture(f, {n}) can guess one from exact values."
        ) from None


def _name(subject: Die | Expr) -> str:
    text = repr(subject) if isinstance(subject, Die) else plain(subject)
    if len(text) <= _LONGEST_NAME:
        return text
    return "this roll" if isinstance(subject, Die) else "this formula"


def _of_roll(X: Die, n: Symbol) -> Solution:
    rows, others = domain(asked(X))
    if about_n := [condition for condition in others if condition.has(n)]:
        raise NoClosedForm(f"It needs {about_n[0]}.")
    if upper_bounds(rows, n):
        return up_to_a_bound(X.mean(), n, rows)
    return simplified(_of_endless_roll(X, n))


def _of_endless_roll(X: Die, n: Symbol) -> Solution:
    recipe = asked(X)
    if isinstance(recipe, Event) and isinstance(recipe.faces, Ranges):
        with suppress(NoClosedForm, Signal):
            return _of_event(recipe, recipe.faces, n)
    with suppress(NoClosedForm, Signal):
        return _of_remainder(recipe, n)
    return of_formula(X.mean(), n, domain(recipe).inequalities)


def _of_remainder(recipe: Recipe, n: Symbol) -> Solution:
    """Go from a total's generating function, since the formula may have cosines."""
    die = recipe.die if isinstance(recipe, Event) and n not in recipe.faces.symbols else recipe
    if not (isinstance(die, Remainder) and isinstance(die.right, Constant)):
        raise NoClosedForm
    rows = domain(recipe).inequalities
    outlook = Outlook(n, Region(row for row in rows if not row.mentions(n)), set())
    least_allowed(outlook, rows)
    if outlook.assumed or not (die.right.value.is_Integer and abs(die.right.value) > 1):
        raise NoClosedForm
    pgf, modulus = _pgf(die.left, outlook.k), abs(int(die.right.value))
    return of_remainders(pgf, modulus, outlook, lambda at: _mean_at(recipe, n, at))


def _of_event(event: Event, faces: Ranges, n: Symbol) -> Solution:
    """Go from the die's generating function, which is quicker and needs no formula in n."""
    rows = domain(event).inequalities
    outlook = Outlook(n, Region(row for row in rows if not row.mentions(n)), set())
    start, die, x = least_allowed(outlook, rows), event.die, outlook.k
    region = Region(rows)
    ranges = faces.apart(region)
    if outlook.assumed or not all(region.surely(low, high + 1) for low, high in ranges):
        raise NoClosedForm
    if n not in die.symbols and die.has_numeric_shape:
        return of_series(die.series(), ranges, event.negated, n, start)
    if any(part.is_infinite for part in die.bounds(region)[:1]) or len(ranges) != 1:
        raise NoClosedForm
    pgf = _pgf(die, x)
    if n in die.symbols:
        return of_powers(pgf, ranges[0], event.negated, outlook, lambda at: _mean_at(event, n, at))
    if not pgf.is_rational_function(x):
        raise NoClosedForm
    return of_series(series_of(pgf, x), ranges, event.negated, n, start)


def _pgf(die: Recipe, x: Symbol) -> Expr:
    """Return a generating function in x, though one of the die's symbols may have that name."""
    own = Symbol("x" + "_" * max((len(symbol.name) for symbol in die.symbols), default=0))
    return questions.pgf(die, own).xreplace({own: x})


def _mean_at(recipe: Recipe, n: Symbol, at: int) -> Expr:
    return questions.mean(recipe.subs({n: Integer(at)}))


@dataclass(frozen=True, repr=False)
class Conjecture(_Shown):
    """What ``conjecture`` guessed. It is falsy if nothing fits.

    Attributes:
        formula: A formula that has all the given values, or ``None``.
        recurrence: A ``Recurrence`` that gives them all, or ``None``.
        tested: The values of n that confirmed the guess without being used to fit it.

    >>> from sympy.abc import n
    >>> conjecture([1, 4, 9, 16, 25, 36], n).tested
    [4, 5, 6]
    """

    formula: Expr | None
    recurrence: Recurrence | None
    tested: list[int]
    _n: Symbol = field(compare=False)
    _given: range = field(compare=False)

    def __bool__(self) -> bool:
        return self.formula is not None or self.recurrence is not None

    def _sheet(self, as_text: bool) -> Sheet:
        n, given = self._n, self._given
        span = f"the {len(given)} values from {n} = {given[0]} to {given[-1]}"
        if not self:
            return Sheet(
                "No guess", notes=[f"No pattern was found in {span}. More values may help."]
            )
        letter = self.recurrence._letter if self.recurrence else _free_letter([n])
        formulas = [Formula(f"{letter}({n})", self.formula)] if self.formula is not None else []
        formulas += self.recurrence._formulas(as_text) if self.recurrence else []
        note = (
            f"This is only a guess, from {span}. "
            f"It held on {len(self.tested)} of them that were not used to fit it."
        )
        return Sheet("A guess", formulas=formulas, notes=[note])


def conjecture(f: Callable[[int], Any] | Iterable[Any], n: Symbol, start: int = 1) -> Conjecture:
    """Guess a formula and a recurrence in n from exact values. A guess is not a proof.

    ``f`` is a function of an integer, or a list of the values from ``start`` on. A value may be
    a roll, which stands for its mean, and may hold other symbols.

    >>> from sympy.abc import n
    >>> conjecture([1, 2, 5, 14, 42, 132, 429, 1430], n).formula
    binomial(2*n, n)/(n + 1)
    """
    n, start = _symbol(n), integer(start, "start")
    if isinstance(f, Die | Expr | Mapping | str | set) or not (
        callable(f) or isinstance(f, Iterable)
    ):
        raise DiceError(
            f"conjecture takes a function of an integer or a list of values, not {brief(f)}. "
            f"For a roll, write lambda m: X.subs({n}=m).mean()."
        )
    if callable(f):
        rounds: Iterable[Sequence[Expr]] = _in_rounds(lambda at: _value(f(at), n, at), start)
    else:
        listed = f if isinstance(f, Sequence) else islice(f, _ROUNDS[-1])
        rounds = [[_value(value, n, at) for at, value in enumerate(listed, start)]]
    for values in rounds:
        if not values:
            raise DiceError("conjecture needs some values.")
        guess = Conjecture(None, None, [], n, range(start, start + len(values)))
        with suppress(OutOfSteps), searching():
            guess = _guessed(values, start, n)
        if guess:
            break
    return guess


def _value(value: object, n: Symbol, at: int) -> Expr:
    found = value.mean() if isinstance(value, Die) else exact(value, f"The value at {n} = {at}")
    if n.name in by_name(found.free_symbols):
        raise DiceError(f"The value at {n} = {at} still holds the symbol {n}: {brief(found)}.")
    return found


def _in_rounds(value: Callable[[int], Expr], start: int) -> Iterator[list[Expr]]:
    """Yield longer and longer lists of values, and stop before one would take too long."""
    values, spent, took, coming = list[Expr](), 0.0, 0.0, 0.0
    budget = limits.current().formula_seconds
    for share, size in zip((0.3, 0.6, 1), _ROUNDS, strict=True):
        known = len(values)
        while len(values) < size and (not values or spent + coming <= share * budget):
            before = thread_time()
            try:
                values.append(value(start + len(values)))
            except TooLarge:
                if not values:
                    raise
                break
            earlier, took = took, thread_time() - before
            spent, coming = spent + took, took * min(took / max(earlier, 1e-3), 10)
        if len(values) > known:
            yield values


def _guessed(values: Sequence[Expr], start: int, n: Symbol) -> Conjecture:
    guesser = Guesser(values, start, n)
    formula, tested = guesser.formula() or (None, [])
    solution = None
    if formula is not None:
        with suppress(NoClosedForm):
            solution = simplified(of_formula(formula, n, start=start))
    if solution is None or solution.origin or solution.assumed is not S.true:
        solution, held = guesser.recurrence() or (None, tested)
        tested = held if formula is None else [at for at in tested if at in held]
    if formula is None and solution and all(value.is_Rational for value in values):
        # The recurrence supplies enough further values to tell a long period.
        formula = (
            Guesser(solution.terms(_ROUNDS[-1] + len(values)), start, n).periodic() or [None]
        )[0]
    letter = _free_letter([n, *(symbol for value in values for symbol in value.free_symbols)])
    found = solution and _published(solution, "A guess, fitted to values", letter)
    return Conjecture(formula, found, tested, n, range(start, start + len(values)))
