"""Guessing a recurrence or a formula from exact values. Nothing here is a proof.

A recurrence with unknown polynomial coefficients is a linear system, with a row for each value.
The first rows fix the unknowns, and the guess stands only if it then predicts all the other
values, which must be a good share of them. Ranks modulo a prime discard most forms quickly.
A formula is the solution of a recurrence of a kind that can be solved.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, groupby, product
from math import ceil, comb, log
from typing import NamedTuple

from sympy import Eq, Expr, Mod, Mul, Piecewise, S, Symbol, factor, harmonic

from symdice.base.clock import tick
from symdice.formulas.engine.region import Region
from symdice.formulas.recurrences.deriving import equation_of
from symdice.formulas.recurrences.equations import Solution, starting_values
from symdice.formulas.recurrences.outlook import Outlook
from symdice.formulas.recurrences.solving import has_value, solved
from symdice.kernels.rings.rational_fields import (
    PRIME,
    UNIT,
    N,
    Poly,
    Ratio,
    cleared,
    has_common_root,
    independent_rows,
    moved,
    relations,
)

_LEAST_TESTED = 3
_LUCK = 0.001  # the chance that is allowed of passing the tests by accident
_MOST_FOR_LUCK = 12
_SIDES_OF_A_COIN = (-1, 0, 1, 2)
_FOR_A_COIN = 7  # tests of a constant that a coin might show by luck
_LONGEST_PERIOD = 12
_MOST_UNKNOWNS = 100
_MOST_REPEATS = 30  # of one value of a rational function, whose degree is at least that
_MOST_FOR_HARMONIC = 6  # the degree of the polynomials around it


class Form(NamedTuple):
    """The order of a recurrence, the degree of its coefficients, and that of its constant term.

    Without a constant term, the last is -1.
    """

    order: int
    degree: int
    constant: int

    @property
    def unknowns(self) -> int:
        """The number of coefficients to find."""
        return (self.order + 1) * (self.degree + 1) + self.constant + 1

    @property
    def is_solvable(self) -> bool:
        """Whether it may give a rational function, a product or a sum of powers."""
        return self.order <= 1 or self.degree == 0

    def has_multiples_of(self, other: Form) -> bool:
        """Tell whether it has room for n times an equation of the other form."""
        has_constant = other.constant < 0 or self.constant > other.constant
        return self.order >= other.order and self.degree > other.degree and has_constant


class Fit(NamedTuple):
    """``constant + weights[0] a(n) + weights[1] a(n - 1) + ... = 0``, from ``first`` on."""

    weights: list[Poly]
    constant: Poly
    first: int
    tested: list[int]


def _tests_needed(values: Sequence[Expr]) -> int:
    """Return how many values a guess must predict. Values that often repeat are easy to hit."""
    pairs = comb(len(values), 2)
    equal = sum(comb(times, 2) for times in Counter(values).values())
    by_luck = ceil(log(_LUCK) / log(equal / pairs)) if 0 < equal < pairs else 0
    if len(set(values)) == 1 and values[0] in _SIDES_OF_A_COIN:
        by_luck = _FOR_A_COIN
    return max(_LEAST_TESTED, len(values) // 4, min(by_luck, _MOST_FOR_LUCK))


def _polynomials(rows: list[list[Poly]], sizes: list[int]) -> list[Poly]:
    """Solve a linear system for the coefficients of polynomials with that many terms each."""
    columns = ({i: row[place] for i, row in enumerate(rows)} for place in range(sum(sizes)))
    relation = next(relations(columns))
    return [
        sum((relation.get(end - size + j, 0) * N**j for j in range(size)), 0 * UNIT)
        for size, end in zip(sizes, accumulate(sizes), strict=True)
    ]


def _per_step(power: Expr, period: int) -> Expr:
    """Write 36**(n/2) as 6**n."""
    if not (power.base.is_Rational and power.base > 0 and power.exp.free_symbols):
        return power
    root = power.base ** (S.One / period)
    shift, steps = (period * power.exp).as_coeff_Add()
    return root**shift * root**steps if root.is_Rational else power


def _with_joined_powers(formula: Expr) -> Expr:
    """Write (1 - p)**n/(1 - p) as one power, which has a value at p = 1."""
    powers: dict[Expr, Expr] = {}
    for base, exponent in (part.as_base_exp() for part in Mul.make_args(formula)):
        if base.is_number:
            continue
        powers[base] = powers.get(base, S.Zero) + exponent
    numbers = (part for part in Mul.make_args(formula) if part.as_base_exp()[0].is_number)
    joined = Mul(*numbers, *(base**exponent for base, exponent in powers.items()))
    return joined if len(Mul.make_args(joined)) < len(Mul.make_args(formula)) else formula


class Guesser:
    """Looks for patterns in the values of a sequence from ``start`` on."""

    def __init__(self, values: Sequence[Expr], start: int, n: Symbol) -> None:
        self.values, self.start, self.n = values, start, n
        self._outlook = Outlook(n, Region(), set())
        self.field = self._outlook.field
        self._ratios = [self.field.read(value) for value in values]
        self._residues = [ratio.residue() for ratio in self._ratios]
        self._needed = _tests_needed(values)
        self._exceptions = len(values) // 6  # the first few may break the rule, as n = 0 often does
        self._hopeless: dict[Form, bool] = {}
        self._met: set[Form] = set()  # those that have a solution; its multiples say nothing new

    def fits(self, wanted: Callable[[Form], bool]) -> Iterator[Fit]:
        """Yield the recurrences that stand their tests, those with the fewest unknowns first."""
        room, forms = min(len(self.values) - self._needed + 1, _MOST_UNKNOWNS), []
        for order, degree in product(range(room), repeat=2):
            constants = range(-1, room) if order == 0 or degree == 0 and order < 3 else (-1, degree)
            forms += [Form(order, degree, constant) for constant in constants]
        forms = [form for form in forms if form.unknowns + form.order <= room]
        if max(Counter(self.values).values()) > _MOST_REPEATS:
            forms = [form for form in forms if form.order > 0 or max(form[1:]) == 0]
        for form in sorted(forms, key=lambda form: (form.unknowns + form.order, form)):
            if wanted(form) and (fit := self._fit(form)):
                yield fit

    def _rows(self, form: Form) -> list[list[int]]:
        """Return the linear system, modulo a prime."""
        rows = []
        for i in range(form.order, len(self.values)):
            powers = [(self.start + i) ** j % PRIME for j in range(max(form[1:]) + 1)]
            earlier = (self._residues[i - back] for back in range(form.order + 1))
            row = [a * power for a in earlier for power in powers[: form.degree + 1]]
            rows.append(row + powers[: form.constant + 1])
        return rows

    def _is_hopeless(self, form: Form) -> bool:
        """Tell whether even higher degrees fit nothing. That rules out many forms at once."""
        room = min(len(self.values) - self._exceptions - form.order, _MOST_UNKNOWNS)
        if form.constant > form.degree or form.order == 0:
            wider = form._replace(constant=form.constant + room - form.unknowns)
        else:
            degree = room // (form.order + 2) - 1
            wider = Form(form.order, degree, degree)
        if wider.degree < form.degree or wider.constant < form.constant:
            return False
        if wider not in self._hopeless:
            rank = len(independent_rows(self._rows(wider)[self._exceptions :]))
            self._hopeless[wider] = rank == wider.unknowns
        return self._hopeless[wider]

    def _fit(self, form: Form) -> Fit | None:
        tick()
        if any(map(form.has_multiples_of, self._met)) or self._is_hopeless(form):
            return None
        table = self._rows(form)
        most = min(self._exceptions, len(table) - form.unknowns + 1 - self._needed)

        def has_solution(skipped: int) -> bool:
            return len(independent_rows(table[skipped:])) < form.unknowns

        if not has_solution(most):
            return None
        self._met.add(form)
        skipped = bisect_left(range(most), True, key=has_solution)
        used = independent_rows(table[skipped:])
        if len(used) < form.unknowns - 1:
            return None
        if has_common_root(table[skipped:], form.degree + 1, form.order + 1):
            return None  # a common factor only excuses the values at its roots
        return self._exactly(form, form.order + skipped, used)

    def _exactly(self, form: Form, first: int, used: list[int]) -> Fit | None:
        rows = []
        for row in used:
            at, earlier = self.start + first + row, self._earlier(first + row, form.order)
            entries = [a * at**j for a in earlier[1:] for j in range(form.degree + 1)]
            rows.append(entries + [earlier[0] * at**j for j in range(form.constant + 1)])
        sizes = [form.degree + 1] * (form.order + 1) + [form.constant + 1]
        *weights, constant = _polynomials(rows, sizes)
        tested = []
        for i in range(first, len(self.values)):
            here = [moved(c, n=UNIT * (self.start + i)) for c in (constant, *weights)]
            if sum(c * a for c, a in zip(here, self._earlier(i, form.order), strict=True)):
                return None
            if here[1] and i > first + max(used, default=-1):  # the value was truly predicted
                tested.append(self.start + i)
        if len(tested) < self._needed or self._is_a_lucky_run(tested):
            return None
        return Fit(weights, constant, self.start + first, tested)

    def _is_a_lucky_run(self, tested: list[int]) -> bool:
        """Tell whether the tests are only the last run of a few values that come and go."""
        runs = [value for value, _ in groupby(self.values)]
        is_one_run = len({self.values[at - self.start] for at in tested}) == 1
        return is_one_run and len(set(runs)) <= 3 < len(runs)

    def _earlier(self, i: int, order: int) -> list[Poly]:
        """Return 1 and the values from place i back, all times their common denominator."""
        ratios = [Ratio(UNIT), *(self._ratios[i - back] for back in range(order + 1))]
        return cleared(ratios)[1]

    def recurrence(
        self, wanted: Callable[[Form], bool] = bool, is_complete: bool = False
    ) -> tuple[Solution, list[int]] | None:
        """Return a recurrence that gives all the values, and the n that tested it.

        It must give the later values too, unless the sequence ``is_complete``.
        """
        known, end = dict(enumerate(self.values, self.start)), self.start + len(self.values)
        for fit in self.fits(wanted):
            weights = [moved(c, n=N + len(fit.weights) - 1) for c in reversed(fit.weights)]
            constant = moved(fit.constant, n=N + len(fit.weights) - 1)
            equation = equation_of(weights, constant, self._outlook)
            if is_complete or max(equation.singular(), default=self.start) < end:
                initial = starting_values(
                    equation, lambda at: known.get(at, S.NaN), self.start, end
                )
                return Solution(equation, initial), fit.tested
        return None

    def formula(self) -> tuple[Expr, list[int]] | None:
        """Return a formula for all the values, and the n that tested it."""
        return self._single() or self._harmonic() or self.periodic()

    def _harmonic(self) -> tuple[Expr, list[int]] | None:
        """Try a polynomial times the harmonic number, plus another, over a common denominator."""
        if not 0 <= self.start <= _MOST_UNKNOWNS:
            return None
        n, known = self.n, dict(enumerate(self.values, self.start))
        terms = {at: (self.field.read(harmonic(at)), self._ratios[at - self.start]) for at in known}
        for degree in range(min((len(known) - self._needed + 1) // 3, _MOST_FOR_HARMONIC + 1)):
            tick()
            size = degree + 1
            rows = [
                [part * at**j for part in (1, h.residue(), a.residue()) for j in range(size)]
                for at, (h, a) in terms.items()
            ]
            if len(used := independent_rows(rows)) != 3 * size - 1:
                continue
            whole = {
                self.start + i: cleared([Ratio(UNIT), *terms[self.start + i]])[1] for i in used
            }
            exact = [[c * at**j for c in row for j in range(size)] for at, row in whole.items()]
            rest, share, below = _polynomials(exact, [size] * 3)
            if not (share and below):
                return None
            rest, share = (self.field.expr(Ratio.of(-part, below)) for part in (rest, share))
            formula = share * harmonic(n) + rest
            tested = list(known)[max(used) + 1 :]
            if len(tested) >= self._needed and all(
                has_value(formula, n, at, value) for at, value in known.items()
            ):
                return formula, tested
        return None

    def _single(self) -> tuple[Expr, list[int]] | None:
        known = dict(enumerate(self.values, self.start))
        for fit in self.fits(lambda form: form.is_solvable):
            formula = solved(fit.weights, fit.constant, fit.first, known, self.field)
            if formula is None:
                continue
            formula = _with_joined_powers(formula)
            wrong = [at for at, value in known.items() if not has_value(formula, self.n, at, value)]
            if all(at < fit.first for at in wrong):
                edges = [(known[at], Eq(self.n, at)) for at in wrong]
                return Piecewise(*edges, (formula, True)), fit.tested
        return None

    def periodic(self) -> tuple[Expr, list[int]] | None:
        """Return a formula with a case for each residue of n, and the n that tested it."""
        n = self.n
        for period in range(2, min(_LONGEST_PERIOD, len(self.values) // (_LEAST_TESTED + 1)) + 1):
            cases, tested = [], []
            for residue in range(period):
                skipped = (residue - self.start) % period
                start = (self.start + skipped) // period
                if not (found := Guesser(self.values[skipped::period], start, n)._single()):
                    break
                case = found[0].subs(n, S(n - residue) / period)
                case = case.replace(lambda part: part.is_Pow, partial(_per_step, period=period))
                case = factor(case) if case.is_rational_function(n) else case
                cases.append((case, residue == period - 1 or Eq(Mod(n, period), residue)))
                tested += [period * at + residue for at in found[1]]
            if len(cases) == period and len(tested) >= self._needed:
                return Piecewise(*cases), sorted(tested)
        return None
