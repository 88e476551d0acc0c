"""A linear recurrence, and the starting values that make it fix a sequence."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import NamedTuple

from sympy import Expr, Mul, Poly, S, Symbol, expand, expand_power_exp, preorder_traversal
from sympy.logic.boolalg import Boolean

from symdice.algebra.summands import line
from symdice.base.clock import tick
from symdice.base.limits import require, require_table
from symdice.base.progress import progress
from symdice.kernels.rings.lowest_terms import reduced_sum
from symdice.kernels.rings.polynomials import Scalar, expression, scalar

_BYTES_PER_OPERATION = 500  # of a SymPy expression


class Equation(NamedTuple):
    """``lead * a(n) = weights[0] * a(n - 1) + weights[1] * a(n - 2) + ... + constant``.

    Each part is a polynomial in n, and ``lead`` is written in factors.
    """

    n: Symbol
    lead: Expr
    weights: tuple[Expr, ...]
    constant: Expr = S.Zero

    def singular(self) -> set[int]:
        """Return each n at which the equation says nothing of a(n)."""
        lines = (line(factor.as_base_exp()[0], self.n) for factor in Mul.make_args(self.lead))
        roots = (-found[0] / found[1] for found in lines if found and found[1])
        return {int(root) for root in roots if root.is_Integer}

    def stepper(self) -> Callable[[int, Sequence[Scalar]], Scalar]:
        """Return the function that gives a(n), from n and the list of the values before it."""

        def polynomial(part: Expr) -> Callable[[int], Scalar]:
            fixed, moving = part.as_independent(self.n, as_Add=False)
            scale = _scalar(fixed)
            factors = [  # kept apart, since SymPy is slow to multiply them out
                ([_scalar(c) for c in reversed(Poly(base, self.n).all_coeffs())], int(times))
                for base, times in (factor.as_base_exp() for factor in Mul.make_args(moving))
            ]
            return lambda n: (
                scale
                * prod(
                    sum(c * n**i for i, c in enumerate(base)) ** times for base, times in factors
                )
            )

        lead, constant = polynomial(self.lead), polynomial(self.constant)
        weights = [(back, polynomial(c)) for back, c in enumerate(self.weights, 1) if c != 0]

        def step(n: int, before: Sequence[Scalar]) -> Scalar:
            terms = [c(n) * before[-back] for back, c in weights]
            return reduced_sum([*terms, constant(n)]) / lead(n)

        return step


def _scalar(value: Expr) -> Scalar:
    return scalar(expand_power_exp(value) if not value.is_Atom else value)


class Solution(NamedTuple):
    """A sequence: ``initial`` where that has a value, and elsewhere what the equation gives.

    Both count n from ``origin``. They are right wherever ``assumed`` holds. If that puts a
    bound on n, then ``everywhere`` is a formula without one. A sequence may end at ``last``.
    """

    equation: Equation
    initial: Mapping[int, Expr]
    origin: Expr = S.Zero
    assumed: Boolean = S.true
    everywhere: Expr | None = None
    last: int | None = None

    def terms(self, count: int) -> list[Expr]:
        """Return that many values, from the first."""
        require_table(count, 0, "The list of terms")
        step, order, first = self.equation.stepper(), len(self.equation.weights), min(self.initial)
        found, before, size = [], deque[Scalar](maxlen=order), 0
        for n in progress(range(first, first + count), "Unrolling"):
            before.append(_scalar(self.initial[n]) if n in self.initial else step(n, before))
            value = self.initial[n] if n in self.initial else expression(before[-1])
            if value.is_Rational:
                size += (value.p.bit_length() + value.q.bit_length()) // 8
            else:
                size += _BYTES_PER_OPERATION * sum(1 for _ in preorder_traversal(value))
                value = expand(value) if value.is_number else value
            require("table_bytes", size, f"The list of terms, as far as {n},")
            found.append(value)
        return found


def starting_values(
    equation: Equation, value: Callable[[int], Expr], start: int, proved_from: int
) -> dict[int, Expr]:
    """Return the values that an equation, known to hold from ``proved_from`` on, does not give.

    They are the first few, those where the leading coefficient is 0, and those before
    ``proved_from`` where the equation turns out false.
    """
    require("formula_steps", proved_from - start, "Finding the starting values")
    step, order, singular = equation.stepper(), len(equation.weights), equation.singular()
    initial, before = {}, list[Scalar]()
    for n in range(start, max(proved_from, start + order)):
        tick()
        exact = value(n)
        if n < start + order or n in singular or _differ(step(n, before), _scalar(exact)):
            initial[n] = exact
        before.append(_scalar(exact))
    return initial | {n: value(n) for n in sorted(singular) if n >= start + len(before)}


def _differ(a: Scalar, b: Scalar) -> bool:
    return bool(a - b) and expand(expression(a - b)) != 0
