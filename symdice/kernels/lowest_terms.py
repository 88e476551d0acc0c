"""Counts as probabilities in lowest terms."""

from __future__ import annotations

from sympy import Expr, Rational

from symdice.kernels.counts import Counts, is_numeric
from symdice.kernels.weights import as_expr, collapsed


def ratio(ways: int, total: int) -> Rational:
    """Return ``ways / total`` in lowest terms."""
    return Rational(ways, total)


def probabilities(counts: Counts) -> dict[int, Expr]:
    """Return each count over the sum of all."""
    total = sum(counts.values())
    if is_numeric(counts):
        return {outcome: ratio(ways, total) for outcome, ways in counts.items()}
    whole = collapsed(total)
    return {outcome: as_expr(ways) / whole for outcome, ways in counts.items()}
