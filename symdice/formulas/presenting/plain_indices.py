"""Ordinary names for the indices of a result's sums."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import count

from sympy import Basic, Expr, Symbol

from symdice.formulas.engine.indices import with_parts
from symdice.formulas.presenting.finite_sum import Sum


def with_plain_indices(expr: Expr, taken: Iterable[str]) -> Expr:
    """Give each summation index an ordinary name that neither the roll nor an outer sum uses."""

    def rewritten(part: Basic, names: Mapping[Basic, Symbol], used: set[str]) -> Basic:
        if not part.args:
            return names.get(part, part)
        if not isinstance(part, Sum):
            return with_parts(part, [rewritten(inner, names, used) for inner in part.args])
        term, index, *ends = part.outer_level()
        letters = (letter + (str(i) if i else "") for i in count() for letter in "jimlru")
        name = Symbol(next(letter for letter in letters if letter not in used))
        term = rewritten(term, {**names, index: name}, used | {name.name})
        return Sum(term, (name, *(rewritten(end, names, used) for end in ends)))

    if not expr.has(Sum):
        return expr
    return rewritten(expr, {}, {*taken, *(s.name for s in expr.free_symbols)})
