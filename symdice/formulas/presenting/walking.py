"""Going through an answer part by part, with what is known at each part."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from sympy import Add, And, Basic, Expr, Max, Min, Mod, Mul, Piecewise, S, factorial

from symdice.algebra.inequalities import Inequality, is_integer_valued, nonnegative
from symdice.algebra.unevaluated import cases
from symdice.formulas.engine.region import Region
from symdice.formulas.presenting.finite_sum import Sum


@lru_cache(maxsize=1024)
def _inequalities(relation: Basic) -> list[Inequality] | None:
    if not relation.is_Relational or relation.rel_op == "!=":
        return None
    larger, smaller = relation.args if relation.rel_op == "==" else (relation.gts, relation.lts)
    gap = (larger - smaller).as_content_primitive()[1]
    if not is_integer_valued(gap):
        return None
    if relation.rel_op == "==":
        return [nonnegative(gap), nonnegative(-gap)]
    return [nonnegative(gap if "=" in relation.rel_op else gap - 1)]


def stays_nonnegative(gap: Expr, region: Region) -> bool:
    """Tell whether ``gap >= 0`` throughout. What holds for m and n holds for Min(m, n)."""
    if region.surely(0, gap):
        return True
    extremes = [part for part in gap.as_coefficients_dict() if isinstance(part, Max | Min)]
    return len(extremes) in (1, 2) and all(
        stays_nonnegative(gap.xreplace({extremes[0]: one}), region) for one in extremes[0].args
    )


class Known(NamedTuple):
    """Which symbols are integers, where those lie, and which others are chances."""

    integers: frozenset[Basic]
    region: Region
    chances: frozenset[Basic]
    indices: tuple[Expr, ...] = ()  # of the sums around a part
    taken: frozenset[str] = frozenset()  # names that no index may have

    def is_whole(self, expr: Expr) -> bool:
        return expr.free_symbols <= self.integers and is_integer_valued(expr)

    def surely(self, low: Expr | int, high: Expr | int) -> bool:
        """Tell whether two integers are in this order wherever the part counts."""
        return self.is_whole(gap := S(high) - low) and stays_nonnegative(gap, self.region)

    def is_nonzero(self, expr: Expr) -> bool:
        return expr.free_symbols <= self.integers and self.region.is_nonzero(expr)

    def rows(self, relation: Basic) -> list[Inequality] | None:
        """Return a comparison of integers as inequalities; None for anything else, or for !=."""
        return _inequalities(relation) if relation.free_symbols <= self.integers else None

    def given(self, condition: Basic) -> Known:
        rows = (row for part in And.make_args(condition) for row in self.rows(part) or ())
        return self._replace(region=self.region.given(*rows))

    def inside(self, total: Sum) -> Known:
        """Return what is known of the term of a sum."""
        _, index, first, last = total.outer_level()
        inner = self._replace(integers=self.integers | {index}, indices=(*self.indices, index))
        gaps = filter(inner.is_whole, (index - first, last - index))
        return inner._replace(region=self.region.given(*map(nonnegative, gaps)))


Rule: TypeAlias = Callable[[Expr, Known], Expr | None]


def times(*factors: Expr) -> Expr:
    """Multiply, without SymPy's spreading of a number over a sum."""
    parts = [part for factor in factors for part in Mul.make_args(factor)]
    number = Mul(*(part for part in parts if part.is_Rational))
    rest = Mul(*(part for part in parts if not part.is_Rational))
    if rest.is_Add and number not in (0, 1, -1):
        return Mul(number, rest, evaluate=False)
    return number * rest


def in_parts(expr: Expr, change: Callable[[Expr, Known], Expr], known: Known) -> Expr:
    """Change each term, factor, base or case. A part that stays is not built anew."""
    if isinstance(expr, Sum):
        term, *limits = expr.outer_level()
        new = change(term, known.inside(expr))
        return expr if new == term else Sum(new, limits)
    if isinstance(expr, Piecewise):
        branches = [(change(value, known.given(when)), when) for value, when in expr.args]
        return cases(*branches)
    if expr.is_Pow:
        base = change(expr.base, known)
        return expr if base == expr.base else base**expr.exp
    if not (expr.is_Add or expr.is_Mul):
        return expr
    parts = [change(part, known) for part in expr.args]
    return expr if parts == list(expr.args) else Add(*parts) if expr.is_Add else times(*parts)


def inside_out(expr: Expr, rule: Rule, known: Known) -> Expr:
    """Apply a rule to every part, the innermost first. It returns None to leave a part alone."""
    if expr.is_Atom:
        return expr
    expr = in_parts(expr, lambda part, there: inside_out(part, rule, there), known)
    return expr if (new := rule(expr, known)) is None else new


def outside_in(expr: Expr, rule: Rule, known: Known) -> Expr:
    """Apply a rule to the outermost parts that it changes."""
    if expr.is_Atom:
        return expr
    if (new := rule(expr, known)) is not None:
        return new
    return in_parts(expr, lambda part, there: outside_in(part, rule, there), known)


def in_each_case(expr: Expr, rule: Rule, known: Known) -> Expr:
    """Apply a rule to a whole answer, or to the value of each of its cases."""
    if isinstance(expr, Piecewise):
        return in_parts(expr, lambda part, there: in_each_case(part, rule, there), known)
    return expr if (new := rule(expr, known)) is None else new


def is_defined(expr: Expr, known: Known) -> bool:
    """Tell whether every power and factorial surely has a value."""
    doubtful = []

    def look(part: Expr, there: Known) -> None:
        if part.is_Pow and not (there.surely(0, part.exp) or there.is_nonzero(part.base)):
            doubtful.append(part)
        if isinstance(part, factorial) and not there.surely(0, part.args[0]):
            doubtful.append(part)

    inside_out(expr, look, known)
    doubtful += [rest for rest in expr.atoms(Mod) if rest.args[1].free_symbols]  # SymPy may raise
    return not (doubtful or expr.has(S.NaN, S.ComplexInfinity))
