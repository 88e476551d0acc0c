"""Forms for readers. ``present`` is the one way in, and takes only finished answers.

Nothing that derives a formula imports this folder, so a nicer form can never change a
derivation. Every step keeps the value wherever the roll's conditions hold, and adds no pole.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from sympy import Basic, Expr, preorder_traversal

from symdice.algebra.reals import unmarked
from symdice.base.clock import allowed, seconds_left
from symdice.base.errors import NoClosedForm
from symdice.formulas.engine.region import OutOfSteps, Region
from symdice.formulas.presenting import (
    case_lists,
    chances,
    definitions,
    fewer_cases,
    floors,
    powers,
    sums,
)
from symdice.formulas.presenting.conjugates import with_conjugates
from symdice.formulas.presenting.finite_sum import adding_up
from symdice.formulas.presenting.lattices import on_a_lattice
from symdice.formulas.presenting.plain_indices import with_plain_indices
from symdice.formulas.presenting.positive_terms import linear_forms, with_positive_terms
from symdice.formulas.presenting.rounding import with_exact_floors
from symdice.formulas.presenting.walking import (
    Known,
    Rule,
    in_each_case,
    inside_out,
    outside_in,
)

_MOST_PARTS = 1500  # of an answer that anyone would read


def _as_on_paper(answer: Expr, known: Known) -> Expr:
    """Apply each rule in turn. Those that may bring in cases come first, and their order last."""
    answer = inside_out(answer, case_lists.without_floors_in_conditions, known)
    answer = inside_out(answer, sums.stirling_number, known)
    answer = outside_in(answer, sums.falling_factorial, known)
    answer = case_lists.with_cases_outside(answer, known)
    rule: Rule
    with_long_sums = answer
    for rule in (sums.joined_ranges, sums.within_limits, sums.telescoped, sums.written_out):
        answer = inside_out(answer, rule, known)
    if answer != with_long_sums:
        answer = with_plain_indices(inside_out(answer, sums.whole_choice, known), known.taken)
        answer = case_lists.with_cases_outside(answer, known, merge=False)
        answer = in_each_case(answer, case_lists.with_cases_outside, known)  # if the list is long
    answer = fewer_cases.with_joined_limits(fewer_cases.with_plain_edges(answer, known), known)
    answer = outside_in(answer, floors.combined_floors, known)
    for rule in (
        definitions.with_plain_body,
        sums.by_indices,
        sums.without_constant_factors,
        powers.with_plain_base,
        powers.without_inner_quotient,
        powers.as_rates,
        powers.over_one_denominator,
        powers.as_chances,
        powers.by_factors,
        powers.joined_powers,
        powers.with_plain_exponent,
        sums.without_minus,
        sums.with_plain_signs,
        sums.joined_ranges,
        powers.as_shares,
        powers.as_sum_of_shares,
        powers.with_one_exponent,
    ):
        answer = inside_out(answer, rule, known)
    for rule in (
        powers.with_whole_powers,
        powers.with_common_factor,
        chances.in_p_and_its_complement,
        chances.by_independent_parts,
        chances.without_leading_minus,
    ):
        answer = in_each_case(answer, rule, known)
    answer = on_a_lattice(case_lists.with_ordered_cases(answer, known), known)
    return floors.with_plain_quotients(in_each_case(answer, chances.with_positive_factors, known))


def present(
    answer: Expr,
    region: Region | None = None,
    taken: Iterable[str] = (),
    facts: Iterable[Basic] = (),
    as_written: bool = False,
    integers: Iterable[Basic] = (),
) -> Expr:
    """Return a finished answer in the form in which it is handed out.

    ``region`` is what is known of its integer symbols. ``taken`` are the names of the question's
    symbols, which no summation index may have. ``facts`` are its other conditions, or
    expressions that are not negative, such as the chances of a chain's moves. A step of a
    derivation is kept ``as_written``: it looks the same, and only evaluates more reliably.
    Only the symbols among ``integers`` are taken to be whole.

    >>> from sympy import Dummy, Sum
    >>> from sympy.abc import n
    >>> index = Dummy()
    >>> present(Sum(index**n, (index, 1, n)), taken=["j"])
    Sum(i**n, (i, 1, n))
    """
    if answer.is_Atom:
        return answer
    answer, taken = adding_up(answer), frozenset(taken)
    if not as_written:
        answer = with_plain_indices(answer, taken)
    if not as_written and isinstance(answer, Expr):
        region, facts = Region(region.inequalities if region is not None else ()), list(facts)
        # If a rule gives up or takes too long, the answer stays as it is.
        if next(islice(preorder_traversal(answer), _MOST_PARTS, None), None) is None:
            with allowed(seconds_left() / 4), suppress(NoClosedForm, OutOfSteps):
                forms = linear_forms(facts, region.symbols)
                odds = frozenset(p for p in answer.free_symbols if {p, 1 - p} <= forms)
                whole = frozenset(symbol for symbol in integers if symbol.is_integer is not False)
                answer = _as_on_paper(answer, Known(whole, region, odds, taken=taken))
        with allowed(seconds_left() / 2):
            answer = with_positive_terms(answer, region, facts)
    # These come last, since any other rewriting would undo them.
    return with_conjugates(with_exact_floors(unmarked(answer)))
