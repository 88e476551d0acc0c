"""A rule on unbounded dice that sees only their sets: how many dice share each face.

Let a(x) = Σ A_i x**i / i!, where A_i is the rule's step for a set of i dice. All the faces give
W(x) = Π_v (1 + a(p(v) x)). If the steps commute, the logarithm of that has the power sums
P_k = Σ_v p(v)**k for coefficients, which is where the endless sum goes. Newton's identities then
give W back. With m dice left, and sets of k dice in all so far in one term of the logarithm,

    f(m, 0, z) = Σ_i i/m C(m, i) f(m - i, i, A_i z),
    f(m, k, z) = P_k f(m, 0, z) - Σ_i C(m, i) f(m - i, k + i, A_i z),

over 1 <= i <= m. There is one m, k and i for each kind of dice.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from sympy import Add, Dummy, Expr, Mul, S, binomial

from symdice.algebra.inequalities import nonnegative
from symdice.formulas.endless.high_faces import Step, Values
from symdice.formulas.engine.explicit import in_place
from symdice.formulas.engine.indices import NestedSum
from symdice.formulas.engine.recursions import Again, if_else, recursion
from symdice.formulas.engine.region import INFINITY, Region
from symdice.formulas.engine.sums import Term, sum_over


def _power_sum(weights: Sequence[Term], powers: Values, first: Expr, region: Region) -> Expr:
    def term(face: Expr, inner: Region) -> Expr:
        chances = (in_place(partial(weight, face), inner) for weight in weights)
        return Mul(*(p**k for p, k in zip(chances, powers, strict=True)))

    region = region.given(*map(nonnegative, [*powers, Add(*powers) - 1]))
    return in_place(partial(sum_over, term, first, INFINITY), region)


def over_sets(
    step: Step,
    sizes: Values,
    weights: Sequence[Term | None],
    first: Expr,
    end: Callable[[Values, Region], Expr],
    left: Values,
    state: Values,
    region: Region,
) -> Expr:
    """Return the mean of ``end``, times the chance that the dice left show faces from ``first`` on.

    A kind of dice that cannot has no weight.
    """
    kinds = {place: weight for place, weight in enumerate(weights) if weight is not None}

    def of_all_kinds(values: Values) -> list[Expr]:
        known = dict(zip(kinds, values, strict=True))
        return [known.get(place, S.Zero) for place in range(len(sizes))]

    def body(again: Again, variables: Values, inner: Region) -> Expr:
        number = len(kinds)
        dice, joined, now = (
            variables[:number],
            variables[number : 2 * number],
            variables[2 * number :],
        )
        counts = [Dummy("i") for _ in kinds]
        before = [size - m for size, m in zip(sizes, of_all_kinds(dice), strict=True)]
        moved = step.after(now, first, of_all_kinds(counts), before)

        def one_more_set(factor: Expr, so_far: Values) -> Expr:
            fewer, more = zip(
                *((m - i, k + i) for m, k, i in zip(dice, so_far, counts, strict=True)), strict=True
            )
            term = factor * Mul(*map(binomial, dice, counts)) * again(*fewer, *more, *moved)
            if number == 1:
                return NestedSum(term, (counts[0], S.One, dice[0]))
            term = if_else(nonnegative(Add(*counts) - 1), term, S.Zero)
            return NestedSum(term, *((i, S.Zero, m) for i, m in zip(counts, dice, strict=True)))

        none = [S.Zero] * number
        closed = _power_sum(list(kinds.values()), joined, first, inner) * again(*dice, *none, *now)
        opened = one_more_set(Add(*counts) / Add(*dice), none)
        return if_else(
            nonnegative(Add(*joined) - 1),
            closed - one_more_set(S.One, joined),
            if_else(nonnegative(Add(*dice) - 1), opened, end(now, inner)),
        )

    marks = {place: place + 1 if len(kinds) > 1 else "" for place in kinds}
    start = {f"m{mark}": left[place] for place, mark in marks.items()}
    start |= {f"k{mark}": S.Zero for mark in marks.values()}
    start |= {f"z{place + 1 if len(state) > 1 else ''}": part for place, part in enumerate(state)}
    value = recursion(start, body, region)
    others = [number for place, number in enumerate(left) if place not in kinds]
    return if_else(nonnegative(Add(*others) - 1), S.Zero, value) if others else value
