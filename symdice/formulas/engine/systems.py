"""The inequalities of a region, arranged so that most comparisons need few of them or none."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

from sympy import Dummy, Expr, S

from symdice.algebra.inequalities import Inequality, is_possible, nonnegative

_Terms: TypeAlias = tuple[tuple[Expr, int], ...]


class _Unknowns(NamedTuple):
    symbols: frozenset[Expr]
    index_products: frozenset[Expr]


@lru_cache(maxsize=4096)
def _unknowns(terms: _Terms) -> _Unknowns:
    products = (u for u, _ in terms if (u.is_Mul or u.is_Pow) and u.has(Dummy))
    return _Unknowns(frozenset(s for u, _ in terms for s in u.free_symbols), frozenset(products))


@lru_cache(maxsize=16384)
def at_most(a: Expr | int, b: Expr | int) -> Inequality:
    """Return ``a <= b`` for finite integers. It has no terms if they differ by a number."""
    gap = S(b) - a
    return Inequality((), gap.p // gap.q) if gap.is_Rational else nonnegative(gap)


class System:
    """Some inequalities, and what has been decided from them.

    Leaving some out of the reasoning can only add a needless case. A ``hasty`` system does that
    with products of indices, which are slow to reason about.

    >>> from sympy.abc import a, b
    >>> system = System(hasty=False).given([at_most(1, a), at_most(a, b)])
    >>> system.allows(at_most(b, 1)), system.allows(at_most(b, 0))
    (True, False)
    """

    def __init__(self, hasty: bool) -> None:
        self._hasty = hasty
        self._rows: dict[_Terms, tuple[Inequality, _Unknowns]] = {}
        self._verdicts: dict[Inequality, bool] = {}

    def given(self, inequalities: Iterable[Inequality]) -> System:
        """Add inequalities. Of those that differ only in their constant, the tightest is kept."""
        more = System(self._hasty)
        more._rows = rows = self._rows.copy()
        for row in inequalities:
            if (known := rows.get(row.terms)) is None or row.constant < known[0].constant:
                rows[row.terms] = row, _unknowns(row.terms)
        return more

    @cached_property
    def symbols(self) -> frozenset[Expr]:
        return frozenset(symbol for _, own in self._rows.values() for symbol in own.symbols)

    def _bearing_on(self, terms: _Terms) -> list[Inequality]:
        """Return the inequalities that a chain of shared symbols links to some terms."""
        (linked, products), rows = _unknowns(terms), list(self._rows.values())
        if self._hasty:
            rows = [(row, own) for row, own in rows if own.index_products == products]
        if not linked:
            return [row for row, _ in rows]
        before = None
        while linked != before:
            before = linked
            linked = linked.union(*[own.symbols for _, own in rows if own.symbols & linked])
        return [row for row, own in rows if own.symbols <= linked]

    def __bool__(self) -> bool:
        return is_possible(tuple(self._bearing_on(())))

    def allows(self, inequality: Inequality) -> bool:
        """Return False only if the inequality holds at no point of the system."""
        if not inequality.terms:
            return inequality.constant >= 0
        if (verdict := self._verdicts.get(inequality)) is None:
            opposite = inequality.negated()
            known = self._rows.get(opposite.terms)
            is_denied = known is not None and known[0].constant <= opposite.constant
            verdict = not is_denied and is_possible(
                (*self._bearing_on(inequality.terms), inequality)
            )
            self._verdicts[inequality] = verdict
        return verdict
