"""Sets and straights among any number of equal fair dice, and sets among a few of any kind."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from typing import TypeVar

from sympy import Add, Expr, Mul, S, binomial, expand, factorial, floor
from sympy.utilities.iterables import multiset_partitions

from symdice.base.errors import NoClosedForm
from symdice.formulas.counting.classes import MOST_CLASSES
from symdice.formulas.engine.region import Region
from symdice.formulas.engine.sums import explicit_sum, sum_over

T = TypeVar("T")


def sets_at_most(number: Expr, sides: Expr, most: int, region: Region) -> Expr:
    """Return the chance that no face shows more than ``most`` >= 1 times.

    Choose the k_i faces that show i times. The dice then lie in n! / Π (i!)**k_i ways.
    """
    if most > MOST_CLASSES:
        raise NoClosedForm

    def ways(times: int, dice: Expr, faces: Expr, outer: Region) -> Expr:
        if times == 1:
            return binomial(faces, dice)

        def term(k: Expr, inner: Region) -> Expr:
            rest = ways(times - 1, expand(dice - times * k), faces - k, inner)
            return binomial(faces, k) * rest / factorial(times) ** k

        return explicit_sum(term, [S.Zero], [faces, floor(dice / times)], outer)

    return factorial(number) * ways(most, number, sides, region) * region.power(1 / sides, number)


def sets_by_coincidences(
    dice: Sequence[T], all_equal: Callable[[tuple[T, ...]], Expr]
) -> dict[tuple[int, ...], Expr]:
    """Return the chance of each tuple of sizes of sets, from the chances that some dice are equal.

    Split the dice into blocks. The chance that the dice of each block are equal is a product, but
    lets two blocks be equal too. Möbius inversion over the set partitions removes that: joining k
    blocks into one has the factor (-1)**(k - 1) (k - 1)!.

    >>> sets_by_coincidences("abc", lambda dice: S(6) ** (1 - len(dice)))
    {(3,): 1/36, (2, 1): 5/12, (1, 1, 1): 5/9}
    """
    factors: dict[tuple[int, ...], Counter[tuple[tuple[T, ...], ...]]] = {}
    for joined in multiset_partitions(len(dice)):
        blocks = tuple(tuple(dice[i] for i in block) for block in joined if len(block) > 1)
        for splits in product(*(list(multiset_partitions(block)) for block in joined)):
            sets = tuple(sorted((len(part) for split in splits for part in split), reverse=True))
            sign = (-1) ** (len(sets) - len(joined))
            factor = sign * prod(int(factorial(len(split) - 1)) for split in splits)
            factors.setdefault(sets, Counter())[blocks] += factor
    return {
        sets: Add(*(factor * Mul(*map(all_equal, blocks)) for blocks, factor in terms.items()))
        for sets, terms in factors.items()
    }


def straights_at_most(number: Expr, sides: Expr, most: Expr, region: Region) -> Expr:
    """Return the chance that no more than ``most`` >= 0 consecutive faces show.

    The faces that are missing part the k that show into sides - k + 1 runs. Inclusion and
    exclusion counts the sets whose runs are all short, and the rolls that show all of a set.
    """

    def showing(k: Expr, outer: Region) -> Expr:
        def too_long(j: Expr, _: Region) -> Expr:
            return (
                (-1) ** j * binomial(sides - k + 1, j) * binomial(sides - j * (most + 1), sides - k)
            )

        def onto(i: Expr, inner: Region) -> Expr:
            return (-1) ** (k - i) * binomial(k, i) * inner.power(i, number)

        sets = explicit_sum(too_long, [S.Zero], [floor(k / (most + 1))], outer)
        return sets * sum_over(onto, S.Zero, k, outer)

    return sum_over(showing, S.Zero, sides, region) * region.power(1 / sides, number)
