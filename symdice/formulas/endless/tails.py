"""What the term of an endless sum comes to once its index is large.

A comparison with a polynomial in the index changes only so often, so past some start each case is
settled. A quotient of the index is then all that is left, and that repeats with its divisor.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from sympy import (
    Abs,
    Add,
    And,
    Basic,
    Dummy,
    Expr,
    Ge,
    Le,
    Max,
    Min,
    Mod,
    Or,
    Piecewise,
    S,
    Sum,
    cancel,
    ceiling,
    expand,
    floor,
    together,
)
from sympy.core.relational import Relational

from symdice.algebra.inequalities import is_integer_valued
from symdice.algebra.summands import coefficients, line
from symdice.algebra.unevaluated import outermost, rebuilt, rewritten
from symdice.base.errors import NoClosedForm
from symdice.formulas.engine.indices import NestedSum
from symdice.formulas.engine.region import Region, Split

Closing: TypeAlias = Callable[[Expr, Dummy, Expr, Expr, Region], Expr]
"""From the term, index and limits of a sum to an equal value whose sums have other limits."""


def put(term: Expr, index: Expr, value: Expr) -> Expr:
    """Substitute, and leave every sum and every open case where it is."""

    def rule(part: Basic) -> Basic | None:
        if part == index or not part.has(index):
            return value if part == index else part
        if not isinstance(part, Piecewise):
            return None
        return Piecewise(*(rewritten(case, rule).args for case in part.args), evaluate=False)

    return rewritten(term, rule)


@contextmanager
def binding(index: Expr) -> Iterator[None]:
    """Refuse a case that turns on the index of a finished sum, where nothing can take it up."""
    try:
        yield
    except Split as split:
        if split.inequality.mentions(index):
            raise NoClosedForm from None
        raise


@dataclass
class Tail:
    """Finds the form that a term has from all the ``starts`` on.

    >>> from sympy.abc import t
    >>> tail = Tail(v := Dummy("v"))
    >>> tail.of(Max(v, t) + Mod(v, 3), Region()), tail.starts, tail.periods
    (_v + Mod(_v, 3), [t], [3])
    """

    index: Dummy
    close: Closing | None = None  # for an inner sum that grows with the index
    starts: list[Expr] = field(default_factory=list)
    periods: list[Expr] = field(default_factory=list)  # of the quotients that are left

    def of(self, term: Basic, region: Region) -> Expr:
        if term.is_Atom or not term.has(self.index):
            return term
        region.spend()
        if isinstance(term, Piecewise):
            return self._of_cases(term.args, region)
        if isinstance(term, Sum):
            return self._of_sum(term, region)
        parts = [self.of(part, region) for part in term.args]
        if isinstance(term, And | Or):
            return term.func(*parts)
        if isinstance(term, Relational):
            return self._of_comparison(type(term), parts[0] - parts[1], region)
        if isinstance(term, Min | Max | Abs):
            return self._of_extreme(term.func, parts, region)
        if isinstance(term, floor | ceiling | Mod):
            return self._of_quotient(term.func, parts, region)
        return rebuilt(term, parts)

    def _of_cases(self, cases: Iterable[tuple[Expr, Basic]], region: Region) -> Expr:
        branches = list[tuple[Expr, Basic]]()
        for value, condition in cases:
            when = self.of(condition, region)
            if when not in (S.false, *(earlier for _, earlier in branches)):
                branches.append((self.of(value, region), when))
            if when is S.true:
                break
        while len(branches) > 1 and branches[-2][0] == branches[-1][0]:
            del branches[-2]
        return Piecewise(*branches, evaluate=False) if len(branches) > 1 else branches[0][0]

    def _of_sum(self, total: Sum, region: Region) -> Expr:
        term, index, *limits = outermost(total)
        first, last = (self.of(limit, region) for limit in limits)
        if first.has(self.index) or last.has(self.index):
            if not (width := expand(last - first)).has(self.index):
                term, first, last = put(term, index, first + index), S.Zero, width
            elif self.close is not None:
                return self.of(self.close(term, index, first, last, region), region)
        inner = replace(self, starts=[])
        with binding(index):
            term = inner.of(term, region.within(index, first, last))
        for start in inner.starts:  # the latest start that any of its terms needs
            if (found := line(start, index)) is None or not found[1].is_Rational:
                raise NoClosedForm
            self.starts.append(expand(found[0] + found[1] * (last if found[1] > 0 else first)))
        if any(start.has(self.index) for start in self.starts):
            raise NoClosedForm
        return term if term == 0 else NestedSum(term, (index, first, last))

    def _of_comparison(self, relation: type[Relational], gap: Expr, region: Region) -> Basic:
        if gap.has(Piecewise):
            raise NoClosedForm  # SymPy cannot hold cases inside a condition
        powers = [expand(c) for c in coefficients(gap, self.index) or ()]
        if not powers or not all(map(is_integer_valued, powers)):
            return relation(gap, 0, evaluate=False)
        while len(powers) > 1 and region.eq(powers[-1], 0):
            powers.pop()
        if len(powers) == 1:
            return relation(powers[0], 0, evaluate=powers[0].is_Integer)
        sign = 1 if region.le(1, powers[-1]) else -1
        verdict = relation(sign, 0)
        # The gap must reach 1 in its final direction, unless 0 already gives the same verdict.
        short = (0 if relation(0, 0) == verdict else 1) - sign * powers[0]
        if len(powers) == 2 and sign * powers[1] == 1:
            self.starts.append(short)
        elif len(powers) == 2 and powers[1].is_Integer and not short.has(Dummy):
            self.starts.append(ceiling(short / abs(powers[1])))
        else:  # from here on, the terms with the index add up to at least the index
            self.starts += [short, Add(1, *map(Abs, powers[1:-1]))]
        return verdict

    def _of_extreme(self, kind: type, parts: list[Expr], region: Region) -> Expr:
        if kind is Abs:
            kind, parts = Max, [parts[0], -parts[0]]
        if not any(part.has(self.index) for part in parts):
            return kind(*parts, evaluate=False)
        best, *others = parts
        for other in others:
            wins = self._of_comparison(Ge if kind is Max else Le, best - other, region)
            best = self._of_cases([(best, wins), (other, S.true)], region)
        return best

    def _of_quotient(self, kind: type, parts: list[Expr], region: Region) -> Expr:
        top, *divisor = parts
        above, below = parts if divisor else together(top).as_numer_denom()
        is_falling = below.has(self.index) and not above.has(self.index) and kind is not ceiling
        if is_falling and all(self.of(below > end, region) is S.true for end in (above, -above)):
            quotient = S.Zero if region.le(0, above) else S.NegativeOne
            return above - quotient * below if divisor else quotient
        if (found := line(top, self.index)) is None or any(d.has(self.index) for d in divisor):
            return kind(*parts, evaluate=False)
        offset, rate = found[0], cancel(found[1] / divisor[0] if divisor else found[1])
        if not is_integer_valued(rate):
            self.periods.append(rate.as_numer_denom()[1])
            return kind(*parts, evaluate=False)
        top, bottom = (offset, *divisor) if divisor else together(offset).as_numer_denom()
        is_small = kind is not ceiling and region.surely(0, top) and region.surely(top + 1, bottom)
        if divisor:
            return top if is_small else Mod(top, bottom)
        return rate * self.index + (0 if is_small else kind(offset))
