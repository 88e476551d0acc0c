"""Powers of numbers as chances: 1 - 2 (5/6)**n + (2/3)**n, and (5/6)**(k - 1)/6.

Powers are joined only where no base can be 0 under a negative exponent.
"""

from __future__ import annotations

from itertools import combinations, permutations

from sympy import Add, Expr, Mod, Mul, Rational, S, Symbol, ceiling, floor, multiplicity

from symdice.formulas.presenting.finite_sum import Sum
from symdice.formulas.presenting.walking import Known, times

_LARGEST_MULTIPLE = 50


def _is_exponential(factor: Expr) -> bool:
    return bool(
        factor.is_Pow and factor.base.is_Rational and factor.base > 0 and factor.free_symbols
    )


def _base_and_exponent(factor: Expr) -> tuple[Expr, Expr]:
    """Unlike SymPy's ``as_base_exp``, leave a fraction the right way up."""
    return (factor.base, factor.exp) if factor.is_Pow else (factor, S.One)


def _has_both_signs(total: Expr) -> bool:
    return len({term.as_coeff_Mul()[0].is_negative for term in total.args}) == 2


def _one_base_each(product: Expr) -> Expr:
    """Join the powers of numbers that have the same exponent: 4**n/6**n is (2/3)**n."""
    bases: dict[Expr, Expr] = {}
    others = []
    for factor in Mul.make_args(product):
        multiple, unit = factor.exp.as_coeff_Mul() if _is_exponential(factor) else (S.Half, S.One)
        if multiple.is_Integer and abs(multiple) <= _LARGEST_MULTIPLE:
            bases[unit] = bases.get(unit, S.One) * factor.base**multiple
        else:
            others.append(factor)
    return times(*others, *(base**unit for unit, base in bases.items()))


def _spread(product: Expr) -> Expr | None:
    """Divide each term of an alternating sum of powers by the power below it."""
    totals = [factor for factor in product.args if factor.is_Add]
    below = [f for f in product.args if _is_exponential(f) and f.exp.as_coeff_Mul()[0] < 0]
    if len(totals) != 1 or len(below) != 1 or not _has_both_signs(totals[0]):
        return None
    scale = [factor for factor in product.args if factor is not totals[0]]
    terms, unit = totals[0].args, below[0].exp.as_coeff_Mul()[1]
    powers = [f for term in terms for f in Mul.make_args(term) if f.is_Pow and f.exp.has(unit)]
    if not powers or not all(map(_is_exponential, powers)):
        return None
    if not all(factor.is_Rational or factor is below[0] for factor in scale):
        return None
    return Add(*(_one_base_each(times(term, *scale)) for term in terms))


def as_rates(part: Expr, _: Known) -> Expr | None:
    """Write an inclusion and exclusion term by term. A lone (2**n - 1)/4**n stays."""
    terms = Add.make_args(part)
    spread = [_spread(term) if term.is_Mul else None for term in terms]
    if all(new is None for new in spread):
        return None
    total = Add(*(old if new is None else new for old, new in zip(terms, spread, strict=True)))
    return total if len(terms) > 1 or len(total.args) > 2 else None


def _with_failures(factors: list[Expr]) -> Expr | None:
    """Write (a/b)**n (c/a)**k, which hides its chances, as (a/b)**(n - k) (c/b)**k."""
    for main in filter(_is_exponential, factors):
        failing = main.base
        if not (1 < failing.p < failing.q) or main.exp.could_extract_minus_sign():
            continue
        others = [factor for factor in factors if factor is not main]
        for place, other in enumerate(others):
            if other.is_Rational and other.q % failing.p == 0:
                count = S(multiplicity(failing.p, other.q))
                others[place] = other * failing**count
            elif _is_exponential(other):
                odds, count = other.base, other.exp
                if count.could_extract_minus_sign():
                    odds, count = 1 / odds, -count
                is_one_face = odds.p == 1 and odds.q % failing.p == 0 and count != main.exp
                if odds.q == 1 or not (is_one_face or odds * failing == 1 - failing):
                    continue
                others[place] = (odds * failing) ** count
            else:
                continue
            return times(*others, failing ** (main.exp - count))
    return None


def as_chances(part: Expr, _: Known) -> Expr | None:
    """Give each power in a product the number of trials that it stands for."""
    if not part.is_Mul or not any(map(_is_exponential, part.args)):
        return None
    totals = [factor for factor in part.args if isinstance(factor, Sum)]
    if len(totals) == 1:
        term, *limits = totals[0].outer_level()
        powers = list(filter(_is_exponential, part.args))
        inner = [f for f in Mul.make_args(term) if not f.is_Rational]
        if (joined := _with_failures([*powers, *inner])) is not None:
            rest = (f for f in part.args if f not in powers and f is not totals[0])
            return times(*rest, Sum(term.as_coeff_Mul()[0] * joined, limits))
    return _with_failures(list(part.args))


def as_shares(part: Expr, known: Known) -> Expr | None:
    """Write (s - 1)**(k - 1)/s**k as (1 - 1/s)**(k - 1)/s."""
    powers = [f for f in part.args if f.is_Pow and not f.exp.is_number] if part.is_Mul else []
    for some, every in permutations(powers, 2):
        missing, spare = every.base - some.base, some.exp + every.exp
        is_shifted = some.exp.is_Add or every.exp.is_Add
        if not (is_shifted and every.base.is_Symbol and missing.is_Integer and spare.is_Integer):
            continue
        if missing > 0 and known.surely(1, every.base) and known.surely(0, some.exp):
            others = (factor for factor in part.args if factor not in (some, every))
            return times(*others, every.base**spare, (1 - missing / every.base) ** some.exp)
    return None


def _as_share(term: Expr, every: Expr) -> Expr | None:
    """Return c*(s - 2)**n times ``every``, such as s**(1 - n), as c*s*(1 - 2/s)**n."""
    for some in (factor for factor in Mul.make_args(term) if factor.is_Pow):
        missing, spare = every.base - some.base, some.exp + every.exp
        if missing.is_Integer and missing > 0 and spare.is_Integer:
            others = (factor for factor in Mul.make_args(term) if factor is not some)
            return times(*others, every.base**spare, (1 - missing / every.base) ** some.exp)
    return None


def as_sum_of_shares(part: Expr, known: Known) -> Expr | None:
    """Write ((s - 2)**n - 2*(s - 1)**n)/s**n as (1 - 2/s)**n - 2*(1 - 1/s)**n."""
    for total, every in permutations(part.args, 2) if part.is_Mul else ():
        if total.is_Add and every.is_Pow and every.base.is_Symbol and not every.exp.is_number:
            shares = [_as_share(term, every) for term in total.args]
            if None not in shares and known.surely(1, every.base) and known.is_whole(every.exp):
                others = [factor for factor in part.args if factor not in (total, every)]
                return Add(*(times(share, *others) for share in shares))
    return None


def joined_powers(part: Expr, known: Known) -> Expr | None:
    """Write p*p**j, 6**i*6**j and (x**2)**j as one power each."""
    if part.is_Pow and part.base.is_Pow:
        (base, inner), outer = part.base.args, part.exp
        if not (known.is_whole(inner) and known.is_whole(outer)):
            return None
        is_plain = known.surely(0, inner) and (inner.is_Integer or known.surely(0, outer))
        return base ** (inner * outer) if is_plain or known.is_nonzero(base) else None
    powers = [factor for factor in part.args if not factor.is_Rational] if part.is_Mul else []
    for one, other in combinations(powers, 2):
        (base, first), (second_base, second) = map(_base_and_exponent, (one, other))
        if base.is_Rational and base > 0 and base * second_base == 1:
            second_base, second = base, -second
        if base != second_base:
            continue
        is_safe = known.is_nonzero(base) and (base.is_Rational or not part.has(floor))
        if is_safe or (known.surely(0, first) and known.surely(0, second)):
            others = (factor for factor in part.args if factor not in (one, other))
            product = times(base ** (first + second), *others)
            return joined_powers(product, known) or product
    return None


def by_factors(part: Expr, known: Known) -> Expr | None:
    """Write (p*q)**j q**k as p**j q**(j + k), so that each chance has one power."""
    powers = [f for f in part.args if f.is_Pow and not f.exp.is_number] if part.is_Mul else []
    for power, other in permutations(powers, 2):
        base, exponent = power.args
        is_shared = base.is_Mul and other.base in base.args and base.is_polynomial()
        if is_shared and not other.base.is_number and known.surely(0, exponent):
            others = (factor for factor in part.args if factor is not power)
            return times(*others, *(factor**exponent for factor in base.args))
    return None


def with_plain_base(part: Expr, _: Known) -> Expr | None:
    """Write (-(1 - s)/s)**k as (1 - 1/s)**k."""
    if not (part.is_Pow and part.base.is_Mul and part.base.could_extract_minus_sign()):
        return None
    top, bottom = part.base.as_numer_denom()
    is_share = bottom.is_Symbol and (top - bottom).is_Integer
    return (1 + (top - bottom) / bottom) ** part.exp if is_share else None


def without_inner_quotient(part: Expr, known: Known) -> Expr | None:
    """Write k**n*(a/k + b) as k**(n - 1)*(a + b*k)."""
    for power, total in permutations(part.args, 2) if part.is_Mul else ():
        if power.is_Pow and power.base.is_Symbol and not power.exp.is_number and total.is_Add:
            base = power.base
            if any(1 / base in Mul.make_args(t) for t in total.args) and known.is_nonzero(base):
                others = (factor for factor in part.args if factor not in (power, total))
                cleared = Add(*(term * base for term in total.args))
                return times(*others, base ** (power.exp - 1), cleared)
    return None


def with_one_exponent(part: Expr, _: Known) -> Expr | None:
    """Give all of (5/6)**(n - 1) - 5*(2/3)**(n - 1) + 20/2**n the exponent that some have."""
    terms = [term.as_coeff_Mul() for term in part.args] if part.is_Add else []
    if len(terms) < 3 or not all(_is_exponential(power) for _, power in terms):
        return None
    read = [
        (c, 1 / power.base, -power.exp) if power.base > 1 else (c, power.base, power.exp)
        for c, power in terms
    ]
    exponents = {exponent for *_, exponent in read}
    common = next((e for e in exponents if exponents == {e, e + 1} and e.is_Add), None)
    if common is None:
        return None
    return Add(*(c * rate ** (exponent - common) * rate**common for c, rate, exponent in read))


def with_common_factor(part: Expr, _: Known) -> Expr | None:
    """Write a*b - a*b*c as a*b*(1 - c), if a*b is long enough to be worth saying once."""
    if not (part.is_Add and len(part.args) == 2):
        return None
    for whole, other in permutations(part.args):
        factors, more = (set(Mul.make_args(t.as_coeff_Mul()[1])) for t in (whole, other))
        if factors < more and any(f.is_Add for f in factors) and whole.as_coeff_Mul()[0] > 0:
            share = other.as_coeff_Mul()[0] / whole.as_coeff_Mul()[0]
            if abs(share) == 1:
                return times(whole, 1 + times(share, *(more - factors)))
    return None


def with_plain_exponent(part: Expr, _: Known) -> Expr | None:
    """Write 2**(2*n) as 4**n. Other dice are better known by their own sides, as in 6**(2*n)."""
    if not (part.is_Pow and part.base == 2):
        return None
    multiple, unit = part.exp.as_coeff_Mul()
    return 4 ** (part.exp / 2) if multiple in (2, -2) and unit.is_Symbol else None


def with_whole_powers(part: Expr, _: Known) -> Expr | None:
    """Write 1/(6*6**k) with one power of 6."""
    if not part.is_Mul:
        return None
    number = part.as_coeff_Mul()[0]
    powers = [f for f in part.args if _is_exponential(f) and f.base.is_Integer]
    if len(powers) != 1 or not number.is_Rational:
        return None
    base, exponent = powers[0].args
    is_below = exponent.could_extract_minus_sign()
    whole = number.q if is_below else abs(number.p)
    count = multiplicity(base.p, whole)
    if count == 0 or base**count != whole:
        return None
    count = -count if is_below else count
    others = (factor for factor in part.args if factor is not powers[0])
    return times(*others, base**-count, base ** (exponent + count))


def _is_polynomial(total: Expr) -> bool:
    def is_plain(factor: Expr) -> bool:
        base, exponent = factor.as_base_exp()
        is_unknown = isinstance(base, Symbol | floor | ceiling | Mod)
        return factor.is_Rational or (is_unknown and exponent.is_Integer)

    return all(is_plain(factor) for term in total.args for factor in Mul.make_args(term))


def _shows_chances(total: Expr, exponent: Expr) -> bool:
    """Tell whether a bracket is better as it is, as (1/5 + 4*x/5)**n and (1 + x/2)**n are."""
    numbers = [term.as_coeff_Mul()[0] for term in total.args]
    if sum(numbers) == 1 and min(numbers) > 0:  # a die; only n fair ones are counted in ways
        return len(set(numbers)) > 1 or (exponent.is_number and exponent != 1)
    return S.One in total.args and not exponent.is_number


def over_one_denominator(part: Expr, _: Known) -> Expr | None:
    """Clear the fractions inside a bracket: (x/2 + x**2/2)**n is (x + x**2)**n/2**n."""
    if not (part.is_Mul or part.is_Pow):
        return None
    factors = []
    for factor in Mul.make_args(part):
        base, exponent = _base_and_exponent(factor)
        below = base.primitive()[0].q if base.is_Add and _is_polynomial(base) else 1
        is_short = not exponent.is_number or (exponent.is_Integer and abs(exponent) <= 6)
        if below > 1 and is_short and not _shows_chances(base, exponent):
            factors += [Add(*(below * term for term in base.args)) ** exponent]
            factors += [Rational(below) ** -exponent]
        else:
            factors.append(factor)
    return None if factors == list(Mul.make_args(part)) else times(*factors)
