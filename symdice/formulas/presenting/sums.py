"""Sums and products that have a name, and sums whose limits can do the work of a case inside."""

from __future__ import annotations

from itertools import permutations

from sympy import (
    Add,
    And,
    Eq,
    Expr,
    Max,
    Min,
    Mod,
    Mul,
    Piecewise,
    S,
    binomial,
    expand,
    factorial,
    ff,
    floor,
)

from symdice.algebra.inequalities import Inequality
from symdice.algebra.special_numbers import Stirling
from symdice.algebra.unevaluated import cases
from symdice.formulas.engine.like_terms import length
from symdice.formulas.presenting.finite_sum import Sum
from symdice.formulas.presenting.walking import Known, inside_out, is_defined, times

_MOST_PARTED = 3  # sums that one may become


def stirling_number(total: Expr, known: Known) -> Expr | None:
    """Recognise the sum of (-1)**(k - j) C(k, j) j**n, which counts the maps of n things onto k.

    That is k! S(n, k), with a Stirling number of the second kind.
    """
    if not isinstance(total, Sum):
        return None
    term, j, first, k = total.outer_level()
    outside, inside = term.as_independent(j, as_Add=False)
    powers = dict(factor.as_base_exp() for factor in Mul.make_args(inside))
    if powers.keys() != {S.NegativeOne, binomial(k, j), j} or powers[binomial(k, j)] != 1:
        return None
    n, turns = powers[j], powers[S.NegativeOne]
    shift = turns.subs(j, 0)
    if n.has(j) or turns - shift not in (j, -j) or not known.is_whole(shift):
        return None
    if not (first in (0, 1) and known.surely(first, n) and known.surely(0, k)):
        return None
    parity = Add(*(c % 2 * unit for unit, c in expand(shift - k).as_coefficients_dict().items()))
    count = 1 if n == k else Stirling(n, k)
    return outside * (-1) ** parity * factorial(k) * count


def falling_factorial(part: Expr, known: Known) -> Expr | None:
    """Write C(s, n) n!, the ways to draw n of s things in order, as s (s - 1) ... (s - n + 1)."""
    if isinstance(part, Sum):
        return part  # there the binomial guards the other factors
    powers = dict(factor.as_base_exp() for factor in Mul.make_args(part))
    for base, exponent in powers.items():
        if not (isinstance(base, binomial) and exponent.is_positive):
            continue
        order = factorial(base.args[1])
        if powers.get(order) == exponent and all(known.surely(0, count) for count in base.args):
            others = (f for f in part.args if f.as_base_exp()[0] not in (base, order))
            return times(ff(*base.args) ** exponent, *others)
    return None


def without_minus(total: Expr, _: Known) -> Expr | None:
    """Take a minus sign out of a sum, where it may cancel another."""
    if not isinstance(total, Sum):
        return None
    term, *limits = total.outer_level()
    is_negative = term.is_Mul and term.as_coeff_Mul()[0].is_negative
    return -Sum(times(S.NegativeOne, term), limits) if is_negative else None


def _limit(row: Inequality, index: Expr, known: Known) -> tuple[bool, Expr] | None:
    """Solve an inequality for an index. Return whether it limits it from above, and the limit."""
    rest, moving = row.expr.as_independent(index, as_Add=True)
    if (slope := expand(moving / index)).has(index):
        return None
    if known.surely(slope, -1):
        return True, rest if slope == -1 else floor(rest / -slope)
    if known.surely(1, slope):
        return False, -rest if slope == 1 else -floor(rest / slope)
    return None


def _ends_by_itself(term: Expr, index: Expr, first: Expr, last: Expr) -> bool:
    """Tell whether a term is 0, and has no pole, at every index outside the limits."""
    factors = [factor for factor in Mul.make_args(term) if factor.has(index)]
    is_tame = all(isinstance(f, binomial) or (f.is_Pow and f.base == -1) for f in factors)
    return is_tame and first == 0 and binomial(last, index) in factors


def _term_by_term(total: Sum, known: Known) -> Expr | None:
    """Part a sum whose term adds up parts with cases, if each can then have limits of its own."""
    term, *limits = total.outer_level()
    factors = Mul.make_args(term)
    brackets = [factor for factor in factors if factor.has(Piecewise)]
    if len(brackets) != 1 or not brackets[0].is_Add or len(brackets[0].args) > _MOST_PARTED:
        return None
    fixed = [f for f in factors if not f.has(limits[0], Piecewise) and is_defined(f, known)]
    others, parts = [factor for factor in factors if factor not in (*brackets, *fixed)], []
    for summand in brackets[0].args:
        part = Sum(times(summand, *others), limits)
        parts.append(within_limits(part, known) or part)
        if any(inner.has(Piecewise) for inner in parts[-1].atoms(Sum)):
            return None
    return times(*fixed, Add(*parts))


def _only_term(total: Sum, when: Eq, known: Known) -> Expr | None:
    """Return the term of a sum at which an equation such as t = 2*j holds, if there is one."""
    _, index, first, last = total.outer_level()
    rest, moving = (when.lhs - when.rhs).as_independent(index, as_Add=True)
    slope = moving / index
    if known.indices or not (slope.is_Integer and slope != 0 and known.is_whole(rest)):
        return None
    top, step = (rest, -slope) if slope < 0 else (-rest, slope)
    place = top if step == 1 else floor(top / step)
    is_met = And(step * first <= top, top <= step * last, step == 1 or Eq(Mod(top, step), 0))
    if not (known.is_whole(first) and known.is_whole(last)):
        return None
    term = _term_at(total, place, known.given(is_met))
    return None if term is None else cases((term, is_met), (0, True))


def within_limits(total: Expr, known: Known) -> Expr | None:
    """Narrow a sum to the range in which its term is not 0, and count a constant term."""
    if not isinstance(total, Sum):
        return None
    term, index, first, last = total.outer_level()
    if not term.has(index):
        return times(term, last - first + 1) if known.surely(first - 1, last) else None
    guarded = [factor for factor in Mul.make_args(term) if isinstance(factor, Piecewise)]
    if not guarded and term.has(Piecewise):
        return _term_by_term(total, known)
    if len(guarded) != 1 or guarded[0].args[1:] != ((S.Zero, S.true),):
        return None
    value, when = guarded[0].args[0]
    term = times(value, *(factor for factor in Mul.make_args(term) if factor is not guarded[0]))
    if isinstance(when, Eq):
        return _only_term(Sum(term, (index, first, last)), when, known)
    is_finite = _ends_by_itself(term, index, first, last) and known.surely(0, last)
    lows, highs = [first], list[Expr]()
    for relation in And.make_args(when):
        limits = [_limit(row, index, known) for row in known.inside(total).rows(relation) or ()]
        if len(limits) != 1 or limits[0] is None:
            return None
        is_upper, end = limits[0]
        (highs if is_upper else lows).append(end)
    if is_finite and len(highs) == len(lows) == 1:
        return Sum(term, (index, first, highs[0]))
    highs.append(last)
    # A reader may take a sum with reversed limits for a negative one, as SymPy does.
    doubts = [(a - 1, b) for a in lows for b in highs if not known.surely(a - 1, b)]
    is_ordered = And(*(a <= b for a, b in doubts))
    if doubts and known.indices and len(lows) == 1 and known.surely(first - 1, last):
        is_ordered = when.subs(index, first)  # a case that the outer sum's limits can carry in turn
    elif doubts and (known.indices or len(doubts) > _MOST_PARTED):
        return None
    known = known.given(is_ordered)
    low = next((a for a in lows if all(known.surely(b, a) for b in lows)), Max(*lows))
    high = next((a for a in highs if all(known.surely(a, b) for b in highs)), Min(*highs))
    narrowed = Sum(term, (index, low, high))
    narrowed = within_limits(narrowed, known) or narrowed
    return cases((narrowed, is_ordered), (0, True)) if doubts else narrowed


def _term_at(total: Sum, place: Expr, known: Known) -> Expr | None:
    """Return one term of a sum, if it has a value even where no factor of 0 shields it."""
    term, index, _, _ = total.outer_level()
    if term.has(Piecewise):  # SymPy would work out the cases that do not apply
        return None
    try:
        found = inside_out(term.subs(index, place), written_out, known)
    except ZeroDivisionError:  # a remainder by 0
        return None
    return found if is_defined(found, known) else None


def written_out(total: Expr, known: Known) -> Expr | None:
    """Write a sum of one or two terms without its sign."""
    if not isinstance(total, Sum):
        return None
    term, index, first, last = total.outer_level()
    for top in (0, 1) if first == 0 and not known.indices else ():
        if binomial(top, index) in Mul.make_args(term):  # it makes the later terms 0
            terms = [_term_at(total, S(i), known) for i in range(top + 1)]
            if None not in terms:
                return Add(*(cases((t, last >= i), (0, True)) for i, t in enumerate(terms)))
    for count in (0, 1, 2):
        if known.surely(first + count - 1, last) and known.surely(last, first + count - 1):
            terms = [_term_at(total, first + i, known) for i in range(count)]
            if None not in terms and length(Add(*terms)) <= 1.5 * length(total):
                return Add(*terms)
    return None


def _scaled_sum(term: Expr) -> tuple[Expr, Sum] | None:
    """Read a term as a factor times one sum."""
    totals = [factor for factor in Mul.make_args(term) if isinstance(factor, Sum)]
    others = (factor for factor in Mul.make_args(term) if factor not in totals)
    return (times(*others), totals[0]) if len(totals) == 1 else None


def _continued(term: Expr, neighbour: Expr, known: Known) -> Expr | None:
    """Return two terms as one sum, if the neighbour is what comes just before the other's sum."""
    if (read := _scaled_sum(term)) is None:
        return None
    scale, total = read
    summand, index, first, last = total.outer_level()
    if not known.surely(first - 1, last):
        return None
    if (before := _scaled_sum(neighbour)) is not None:
        *head, start, end = before[1].outer_level()
        is_next = before[0] == scale and head == [summand, index] and end + 1 == first
        if not (is_next and known.surely(start - 1, end)):
            return None
    elif first == 1 and (one := _term_at(total, S.Zero, known)) and times(scale, one) == neighbour:
        start = S.Zero
    else:
        return None
    return times(scale, Sum(summand, (index, start, last)))


def joined_ranges(part: Expr, known: Known) -> Expr | None:
    """Let a sum take in the term for 0, or a sum of the same term that ends where it starts."""
    if not (part.is_Add and len(part.args) <= 2 * _MOST_PARTED and part.has(Sum)):
        return None
    for term, neighbour in permutations(part.args, 2):
        if (joined := _continued(term, neighbour, known)) is not None:
            return Add(joined, *(other for other in part.args if other not in (term, neighbour)))
    return None


def with_plain_signs(part: Expr, _: Known) -> Expr | None:
    """Write minus a sum of (-1)**(j + 1) times something as a sum of (-1)**j times it."""
    if (read := _scaled_sum(part)) is None or not read[0].could_extract_minus_sign():
        return None
    term, index, *limits = read[1].outer_level()
    sign, factors = (-1) ** (index + 1), Mul.make_args(term)
    if sign not in factors:
        return None
    turned = times(*((-1) ** index if factor == sign else factor for factor in factors))
    return times(S.NegativeOne, read[0], Sum(turned, (index, *limits)))


def without_constant_factors(total: Expr, known: Known) -> Expr | None:
    """Take the factors that do not change out of a sum, but for a pole that a binomial shields."""
    if not isinstance(total, Sum):
        return None
    term, index, *limits = total.outer_level()
    factors = Mul.make_args(term)
    powers = (f for f in factors if f.is_Pow and not (f.has(index) or f.exp.is_positive))
    fixed = [power for power in powers if is_defined(power, known)]
    if not fixed or len(fixed) == len(factors) or term.has(Piecewise):
        return None
    return times(*fixed, Sum(times(*(f for f in factors if f not in fixed)), (index, *limits)))


def by_indices(part: Expr, known: Known) -> Expr | None:
    """Write C(k - i*s + i*t - i, j) as C(k - i*(s - t + 1), j), with each index named once."""
    if not (isinstance(part, binomial) and part.args[0].is_Add):
        return None
    rest, groups = part.args[0], []
    for index in reversed(known.indices):
        rest, moving = rest.as_independent(index, as_Add=True)
        if moving.is_Add and not (slope := Add(*(term / index for term in moving.args))).has(index):
            is_taken_away = known.surely(slope, 0)
            moving = (
                -index * Add(*(-term for term in slope.args)) if is_taken_away else index * slope
            )
        groups.append(moving)
    top = Add(rest, *groups)
    return None if top == part.args[0] else binomial(top, part.args[1])


def whole_choice(part: Expr, known: Known) -> Expr | None:
    """Write C(n, n) as 1."""
    is_whole = isinstance(part, binomial) and part.args[0] == part.args[1]
    return S.One if is_whole and known.surely(0, part.args[0]) else None


def telescoped(total: Expr, known: Known) -> Expr | None:
    """Write the sum of c*(F(j) - F(j - 1)) as c times F at its ends."""
    if not isinstance(total, Sum):
        return None
    term, index, first, last = total.outer_level()
    scale, step = term.as_independent(index, as_Add=False)
    if not (step.is_Add and len(step.args) == 2 and known.surely(first - 1, last)):
        return None
    for now, before in permutations(step.args):
        if not now.has(Piecewise, Sum) and now.subs(index, index - 1) == -before:
            ends = times(scale, now.subs(index, last) - now.subs(index, first - 1))
            return ends if is_defined(ends, known) else None
    return None
