"""The mean of a function of an unbounded die, from the die's own moments.

If f(v) = g(v) from some face T on, then E f(X) = E g(X) + Σ P(v) (f(v) - g(v)) over the faces
below T. The moments give E g(X) for a polynomial g, and the generating function G gives it for
g(v) = x**v. A g that differs on even and odd faces has terms in (-1)**v, which need G near -1.
"""

from __future__ import annotations

from typing import Protocol

from sympy import Add, Basic, Dummy, Eq, Expr, Mul, Piecewise, S, Sum, Symbol

from symdice.algebra.evaluation import to_sympy, value_at
from symdice.algebra.inequalities import is_integer_valued
from symdice.algebra.unevaluated import cases, rewritten
from symdice.base.errors import NoClosedForm
from symdice.formulas.dice.cumulants import moments_from
from symdice.formulas.endless.geometric_terms import Shape, geometric_terms
from symdice.formulas.endless.sums import latest
from symdice.formulas.endless.tails import Tail, put
from symdice.formulas.engine.indices import NestedSum
from symdice.formulas.engine.region import INFINITY, Region
from symdice.formulas.engine.sums import Term, sum_over


class Unbounded(Protocol):
    """What is asked of the die."""

    def pmf(self, outcome: Expr, region: Region) -> Expr: ...
    def cumulants(self, order: int, region: Region) -> list[Expr]: ...
    def pgf(self, x: Symbol, region: Region) -> Expr: ...


def _eventually(term: Expr, face: Dummy, region: Region) -> tuple[list[Expr], Expr]:
    """Return some starts, and the form without cases or quotients that a term has past them."""
    tail = Tail(face)
    later = tail.of(term, region)
    if not tail.periods:
        return tail.starts, later
    if set(tail.periods) != {2}:
        raise NoClosedForm
    halves = Tail(half := Dummy("half"))
    even, odd = (
        put(halves.of(put(later, face, 2 * half + rest), region), half, (face - rest) / 2)
        for rest in (0, 1)
    )
    starts = [*tail.starts, *(2 * start for start in halves.starts)]
    return starts, (even + odd) / 2 + (-1) ** face * (even - odd) / 2


def _is_plain(shape: Shape, coefficient: Expr, low: Expr, region: Region) -> bool:
    """Tell whether a term has a mean, and a value at the faces below its start too."""
    ratio, degree, ranges = shape
    if ranges or ratio.has(Sum, Piecewise):
        return False
    if ratio.is_number:
        return bool(ratio.is_Rational and 0 < abs(ratio) <= 1)
    is_whole = all(is_integer_valued(factor.as_base_exp()[1]) for factor in Mul.make_args(ratio))
    has_pole = any(pole.has(*ratio.free_symbols) for pole in region.poles(coefficient))
    return (
        is_whole and not (degree or has_pole) and region.surely(0, low) and region.converges(ratio)
    )


def _slope(term: Expr, x: Dummy, region: Region) -> Expr:
    """Return x d/dx of a term. SymPy would divide a power by its base, which may be 0."""
    if not term.has(x):
        return S.Zero
    if term == x:
        return x
    if term.is_Add:
        return Add(*(_slope(part, x, region) for part in term.args))
    if term.is_Mul:
        first, rest = term.as_two_terms()
        return _slope(first, x, region) * rest + first * _slope(rest, x, region)
    if isinstance(term, Piecewise):
        return cases(*((_slope(value, x, region), when) for value, when in term.args))
    if isinstance(term, Sum):
        return NestedSum(_slope(term.function, x, region), *term.limits)
    if not term.is_Pow:
        raise NoClosedForm
    base, times = term.args
    if base == x:
        return times * term
    less = times - 1 if region.is_nonzero(times) else cases((0, Eq(times, 0)), (times - 1, True))
    return times * base**less * _slope(base, x, region)


def _mean(die: Unbounded, shape: Shape, region: Region) -> Expr:
    """Return the mean of X**degree * ratio**X."""
    if shape.ratio == 1:
        return moments_from(die.cumulants(shape.degree, region))[-1]
    mean = die.pgf(x := Dummy("x"), region)
    for _ in range(shape.degree):
        mean = _slope(mean, x, region)
    return rewritten(put(mean, x, shape.ratio), _added_up)


def _added_up(part: Basic) -> Expr | None:
    return to_sympy(value_at(part, {})) if isinstance(part, Sum) and not part.free_symbols else None


def mean_by_tail(die: Unbounded, low: Expr, function: Term, region: Region) -> Expr:
    """Return the mean of a function that holds its own cases, for faces from ``low`` up."""
    face = Dummy("face")
    term = function(face, region.within(face, low, INFINITY))
    base, exponent = term.as_base_exp()
    if (base == face and exponent.is_Integer) or (base.is_Symbol and exponent == face):
        raise NoClosedForm  # that is the very question which the die would be asked
    starts, later = _eventually(term, face, region)
    terms = geometric_terms(later, face, region)
    if not all(_is_plain(*pair, low, region) for pair in terms.items()):
        raise NoClosedForm

    def correction(v: Expr, inner: Region) -> Expr:
        return die.pmf(v, inner) * (function(v, inner) - put(later, face, v))

    means = [c * _mean(die, shape, region) for shape, c in terms.items()]
    last = latest([low, *starts], region) - 1
    return Add(*means) + (sum_over(correction, low, last, region) if starts else S.Zero)
