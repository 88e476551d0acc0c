"""Every way in which people get a number out of a formula."""

import math
from fractions import Fraction
from functools import cache

from sympy import Add, Expr, Piecewise, Rational, S, Sum

from symdice import export, value_at
from symdice.algebra.recursions import AGAIN, Recursion

FLOAT_ERROR = 1e-9


def evaluate(e, values):
    """Put numbers into a formula and add up its sums term by term, without symdice's help."""
    if isinstance(e, Piecewise):
        return next((evaluate(v, values) for v, where in e.args if evaluate(where, values)), S.NaN)
    if isinstance(e, Sum):
        return _added_up(e.function, e.limits, values)
    if isinstance(e, Recursion):
        return _followed(e.definition, [evaluate(arg, values) for arg in e.args[1:]])
    if e.is_Mul and e.has(AGAIN) and any(_is_zero(arg, values) for arg in e.args):
        return S.Zero  # a branch that cannot happen
    if e.func == AGAIN:
        return values[AGAIN](*(evaluate(arg, values) for arg in e.args))
    return e.func(*(evaluate(arg, values) for arg in e.args)) if e.args else values.get(e, e)


def _is_zero(factor, values):
    return not factor.has(AGAIN) and evaluate(factor, values) == 0


def _followed(definition, arguments):
    names, size = (*definition.variables, *definition.parameters), len(definition.variables)

    pending, latest = [arguments[:size]], []

    @cache
    def function(*at):
        latest[:] = at
        values = dict(zip(names, (*at, *arguments[size:]), strict=True))
        return evaluate(definition.body, values | {AGAIN: function})

    while pending:
        try:
            value = function(*pending[-1])
            pending.pop()
        except RecursionError:  # go on from the deepest call, with an empty stack
            if latest == pending[-1]:
                raise
            pending.append(list(latest))
    return value


def _added_up(term, limits, values):
    """Build no inner Sum, since SymPy would move the cases of its term about."""
    if not limits:
        return evaluate(term, values)
    *inner, (index, *ends) = limits
    low, high = (evaluate(end, values) for end in ends)
    sign, indices = (1, range(low, high + 1)) if low <= high else (-1, range(high + 1, low))
    return sign * Add(*(_added_up(term, inner, values | {index: S(i)}) for i in indices))


def floats(at):
    """Write the chances as floats. Counts stay integers."""
    return {s: float(v) if s.name in "pqx" else v for s, v in at.items()}


def python(formula, at):
    values = {s.name: v.p if v.is_Integer else Fraction(v.p, v.q) for s, v in at.items()}
    return eval(export(formula, "python"), {**vars(math), "Fraction": Fraction, **values})


# Each way is an expression in the formula f and the point, so that a failure can be shown as it is.
WAYS = [
    "evaluate(f, at)",
    "f.subs(at).doit()",
    "f.subs(at).n()",
    "float(f.subs(at))",
    "f.n(subs=at)",
    "f.subs(floats(at)).doit()",
    "f.subs(floats(at)).n()",
    "float(f.subs(floats(at)))",
    "f.n(subs=floats(at))",
    "value_at(f, at)",
    "value_at(f, floats(at))",
    "python(f, at)",
]


def value_by(way, formula, at):
    names = {"evaluate": evaluate, "value_at": value_at, "floats": floats, "python": python}
    return eval(way, {**names, "f": formula, "at": at})


def agrees(value, truth, slack=0, exactly=True):
    """Say whether a value is the truth: exactly, but for the slack, or else as floats are."""
    if isinstance(value, int | Fraction | float):
        value = S(value)
    if not isinstance(value, Expr) or not value.is_number:
        return False
    if not exactly or isinstance(truth, float):
        slack += FLOAT_ERROR * max(abs(truth), 1)
    if value.is_Rational:
        return abs(Fraction(value.p, value.q) - truth) <= slack
    gap = abs((value - S(truth)).n(40))  # cosines and square roots
    return bool(gap.is_Number and gap.is_finite and gap <= slack + Rational(1, 10**30))


def spreadsheet_row(formula, at, row):
    """Return a row of cells: the values of the symbols, and then the formula."""
    cells = {s.name: f"{chr(ord('A') + i)}{row}" for i, s in enumerate(at)}
    return [*at.values(), export(formula, "spreadsheet", cells)]
