"""Showing, case by case, that an integer expression with cases, minima and maxima is always 0."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from sympy import And, Basic, Expr, Max, Min, Mod, Or, Piecewise, expand, floor
from sympy.logic.boolalg import BooleanFunction

from symdice.algebra.inequalities import nonnegative
from symdice.algebra.summands import line
from symdice.algebra.unevaluated import rebuilt
from symdice.formulas.engine.region import Region, Split


class _Case:
    """A region, and what the parts of an expression have come to in it."""

    def __init__(self, region: Region, faces: Sequence[Expr], known: dict[Basic, Basic]) -> None:
        self.region, self.faces, self.known = region, faces, known

    def is_natural(self, gap: Expr) -> bool:
        """Decide ``gap >= 0``, where a face may be multiplied by a number of dice."""
        region, gap = self.region, expand(gap)
        for face in self.faces if not gap.is_number else ():
            found = line(gap, face)
            if found is not None and not found[1].is_number and region.surely(0, face):
                sign = 1 if region.le(1, found[1]) else -1 if region.le(found[1], -1) else 0
                above = face - 1 if region.surely(1, face) else face
                region = region.given(nonnegative(expand(sign * (found[1] - sign) * above)))
                gap = gap if sign else found[0]
        return region.le(0, gap)

    def of(self, part: Basic) -> Expr:
        """Return a value without its cases, or a condition as true or false."""
        if part.args and part not in self.known:
            self.known[part] = self._decided(part)
        return self.known.get(part, part)

    def _decided(self, part: Basic) -> Basic:
        if isinstance(part, Piecewise):
            return self.of(next(value for value, when in part.args if self.of(when)))
        if isinstance(part, And | Or):
            return (all if isinstance(part, And) else any)(map(self.of, part.args))
        parts = [self.of(argument) for argument in part.args]
        if part.is_Relational:
            verdicts, gap = [part.func(sign, 0) for sign in (1, 0, -1)], parts[0] - parts[1]
            if verdicts[0] != verdicts[1] and self.is_natural(gap - 1):
                return verdicts[0]
            return verdicts[1 if verdicts[1] == verdicts[2] or self.is_natural(gap) else 2]
        if isinstance(part, Min | Max):
            sign = 1 if isinstance(part, Max) else -1
            return reduce(lambda a, b: a if self.is_natural(sign * (a - b)) else b, parts)
        is_evaluated = isinstance(part, Mod | floor | BooleanFunction)
        return part.func(*parts) if is_evaluated else rebuilt(part, parts)


def is_always_zero(gap: Expr, faces: Sequence[Expr], region: Region) -> bool:
    """Tell whether a value is surely 0 throughout a region. It may multiply the ``faces``.

    >>> from sympy.abc import a, b
    >>> is_always_zero(Max(a, b) + Min(a, b) - a - b, [], Region())
    True
    >>> is_always_zero(Max(a, b) - a, [], Region())
    False
    """
    pending = [_Case(region, faces, {})]
    while pending:
        case = pending.pop()
        try:
            if not all(case.is_natural(sign * case.of(gap)) for sign in (1, -1)):
                return False
        except Split as split:
            sides = split.inequality, split.inequality.negated()
            pending += [_Case(case.region.given(side), faces, dict(case.known)) for side in sides]
    return True
