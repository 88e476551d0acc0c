"""Trading a derived recurrence for one that reads better, with proof.

The shortest recurrence of a sum of powers has long polynomial coefficients, though a longer one
has constant ones. That of a sequence that ends up constant is a(n) = a(n - 1), with all that
matters in the starting values. In both cases a candidate is found from values, and is kept only
if it follows from the derived recurrence.
"""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Dummy, count_ops, degree

from symdice.formulas.recurrences.equations import Equation, Solution, starting_values
from symdice.formulas.recurrences.guessing import Form, Guesser
from symdice.kernels.rings.rational_fields import N, Poly, Ratio, RationalField, cleared, relations

_VALUES = 64
_UNREADABLE = 50  # operations in an equation; a list of values is better than that
_HIGHEST = 4  # degree of a factor of a(n) that is better than such a list
_FEW = 4  # starting values


def simplified(solution: Solution) -> Solution:
    """Return the same sequence, under a plainer recurrence if one can be proved."""
    old, initial = solution.equation, solution.initial
    parts = (old.lead, old.constant, *old.weights, *initial.values())
    ends_constant = old == Equation(old.n, 1, (1,), 0) and len(initial) > _FEW
    is_long = len(old.weights) > 1 and old.lead.has(old.n)
    has_parameters = solution.origin or any(part.free_symbols - {old.n} for part in parts)
    if has_parameters or not (ends_constant or is_long):
        return solution
    start, last = min(initial), max(initial)
    values = solution.terms(last - start + 2 * _VALUES)
    if not ends_constant and values[-1] == values[-2] and count_ops(old.weights) > _UNREADABLE:
        last = max([last, *(at for at, value in enumerate(values, start) if value != values[-1])])
        values = solution.terms(last - start + 2 * _VALUES)
    if ends_constant:
        first = sorted(initial)[1] - 1
        stretch = values[first - start : min(last + 2 * _FEW, first + _VALUES) - start]
        found = Guesser(stretch, first, old.n).recurrence()
    else:
        found = Guesser(values[last - start :][:_VALUES], last, old.n).recurrence(_is_constant)
    if found is None or (ends_constant and degree(found[0].equation.lead, old.n) > _HIGHEST):
        return solution
    new, end = found[0].equation, start + len(values)
    checked = last + len(new.weights) + 1
    if max([checked + _enough_zeros(new, old, last), *new.singular()]) >= end:
        return solution
    fewer = starting_values(new, lambda at: values[at - start], start, end)
    if any(at >= checked for at in fewer):
        return solution
    return solution._replace(equation=new, initial=fewer)


def _is_constant(form: Form) -> bool:
    return form.degree == 0 and form.constant <= 0


def _enough_zeros(new: Equation, old: Equation, last: int) -> int:
    """Return how many times the new equation must hold in a row, after ``last``, to hold for ever.

    The old equation holds after ``last``. By it, the error b(n) of the new one is a combination of
    1, a(n), a(n - 1) and so on, and so is each b(n + i). That gives b a recurrence of its own, and
    b stays 0 once that recurrence has no singular point left and only zeros to work on.
    """
    field = RationalField(old.n, Dummy())
    lead = field.read(old.lead)
    after = [(field.read(part) / lead).moved(n=N + 1) for part in (old.constant, *old.weights)]
    zero = Ratio.of(0)

    def shifted(vector: list[Ratio]) -> list[Ratio]:  # of 1, a(n), a(n - 1), ...
        constant, latest, *others = (entry.moved(n=N + 1) for entry in vector)
        return [a + latest * b for a, b in zip([constant, *others, zero], after, strict=True)]

    error = [zero] * len(after)  # by Horner's rule, with a(n) as the equation's earliest term
    for back, weight in enumerate((-new.lead, *new.weights)):
        error = shifted(error)
        error[1] += field.read(weight).moved(n=N + back)
    error[0] += field.read(new.constant).moved(n=N + len(new.weights))
    scales = []

    def vectors(vector: list[Ratio]) -> Iterator[dict[int, Poly]]:
        while True:
            scale, entries = cleared(vector)
            scales.append(scale)
            yield dict(enumerate(entries))
            vector = shifted(vector)

    relation = next(relations(vectors(error)))
    order = max(relation)
    own = Equation(old.n, field.expr(Ratio(relation[order] * scales[order])), ())
    return max([last, *own.singular()]) - last + order + 1
