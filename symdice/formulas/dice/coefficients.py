"""The coefficient of x**t in a rational function, as a formula in t.

By partial fractions, each factor of the denominator gives its own term. One that divides some
1 - c*x**L gives a power of c, by the remainder of t. A quadratic with real roots gives Fibonacci
numbers or radicals. Any other gives one sum of binomials if that will do, and else a sum over its
roots. No formula divides by a symbolic quantity that may be 0.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from math import lcm, prod
from typing import NamedTuple

from sympy import (
    Add,
    And,
    Dummy,
    Eq,
    Expr,
    Max,
    Min,
    Mod,
    Mul,
    Ne,
    Piecewise,
    Pow,
    S,
    Sum,
    Symbol,
    binomial,
    cancel,
    count_ops,
    floor,
)

from symdice.base.errors import NoClosedForm
from symdice.base.exact import brief
from symdice.base.limits import require
from symdice.formulas.dice import roots
from symdice.formulas.dice.periodic import by_remainder, by_remainder_without_cases
from symdice.kernels.rings import polynomials as polys
from symdice.kernels.rings.polynomials import ONE, Polynomial, Scalar, X, expression, scalar
from symdice.kernels.series import recurrences
from symdice.kernels.series.rational_functions import series_of
from symdice.kernels.series.recurrences import Block, advance, blocks
from symdice.kernels.series.series import Series

_LONGEST_CYCLE = 60
_MOST_INDICES = 3
_MOST_CASES = 4
_MOST_ROOTS = 200
_SHORT = 200  # operations in a formula
_LAPS = Dummy("j", integer=True)


class _Loop(NamedTuple):
    """A factor of the denominator that divides (1 - rate * x**step)**power."""

    factor: Polynomial
    rate: Scalar
    step: int
    power: int


def coefficient(expr: Expr, x: Symbol, t: Expr) -> tuple[int, Expr]:
    """Return a start, and the coefficient of x**t in ``expr`` for each integer t from there on.

    >>> from sympy.abc import p, t, x
    >>> coefficient(p * x / (1 - (1 - p) * x), x, t)
    (1, p*(1 - p)**(t - 1))
    >>> coefficient((x + x**2 + x**3) / (4 - x**4), x, t)
    (1, Piecewise((0, Eq(Mod(t, 4), 0)), (1/(4*4**floor(t/4)), True)))
    """
    return _term(*series_of(expr, x).upward(), t)


def every_term(series: Series, t: Expr) -> Expr:
    """Return term t of a series that has none before term 0, as a formula for every t >= 0.

    Where symbolic rates may be equal, the usual formula comes first, as a case of its own.

    >>> from sympy.abc import t, x
    >>> every_term(series_of(1 + x / (2 - x), x), t)
    2**(-t)
    >>> every_term(series_of(x / (2 - x), x), t)
    Piecewise((0, Eq(t, 0)), (2**(-t), True))
    """
    start, formula = _term(*series.upward(), t, by_cases=True)
    require("formula_steps", start, f"A formula in {brief(t)}")
    early = series.coefficients(0, start - 1)
    while start > 0 and _holds_at(formula, t, start - 1, early.get(start - 1, S.Zero)):
        start -= 1
    listed = [k for k in early if k < start]
    zeros = [(S.Zero, t < start if start > 1 else Eq(t, 0))] if formula != 0 else []
    cases = [(early[k], Eq(t, k)) for k in listed] + (zeros if len(listed) < start else [])
    return Piecewise(*cases, *(formula.args if formula.is_Piecewise else [(formula, True)]))


def _holds_at(formula: Expr, t: Expr, k: int, value: Expr) -> bool:
    """Tell whether a short formula is right at an early term too, and has no pole there."""
    if not t.is_Symbol or (formula.free_symbols - {t} and count_ops(formula) > _SHORT):
        return False
    at = {t: S(k)}
    powers = (part for part in formula.atoms(Pow) if part.base.free_symbols and part.exp.has(t))
    ends = (last for part in formula.atoms(Sum) for _, _, last in part.limits)
    if any(part.exp.xreplace(at).is_negative for part in powers):
        return False
    if any(last.xreplace(at) < -1 for last in ends):
        return False
    found = formula.xreplace(at)
    cases = [case.expr for case in found.args] if found.is_Piecewise else [found]
    return all(cancel(case.doit().expand() - value) == 0 for case in cases)


def _term(
    offset: int, top: Polynomial, bottom: Polynomial, t: Expr, by_cases: bool = False
) -> tuple[int, Expr]:
    require("formula_steps", bottom.degree(), f"A formula in {brief(t)}")
    least = max(0, top.degree() - bottom.degree() + 1)
    if not bottom.degree():
        return offset + least, S.Zero
    found = blocks(bottom)
    loops, others = _classify(found)
    known = polys.poles(top) | polys.poles(bottom)
    # Starting later takes away a division by a symbolic rate, which may be 0.
    tries = bottom.degree() + 1 if isinstance(bottom, polys.Parametric) else 1
    usual: list[tuple[int, Expr, set[Expr]]] = []
    for skipped in range(least, least + tries if loops or len(others) > 1 else least):
        start, rest = offset + skipped, advance(top, bottom, skipped)
        shares = [_share(rest, bottom, loop.factor) for loop in loops]
        tables = [_laps(share, loop, 0) for share, loop in zip(shares, loops, strict=True)]
        more = [_share(rest, bottom, _whole(block)) for block in others]
        parts = [*more, *(value for table in tables for value in table)]
        poles = set().union(*map(polys.poles, parts)) - known
        poles = {pole for pole in poles if not by_cases or _may_vanish(pole)}
        if poles and (others or not by_cases or (usual and len(poles) >= len(usual[-1][2]))):
            continue
        closed = [_closed(*pair, t, start) for pair in zip(shares, loops, strict=True)]
        if not poles:
            terms = [_of_blocks(a, [b], t, start) for a, b in zip(more, others, strict=True)]
            return max([start, *(k for k, _ in terms)]), Add(*closed, *(f for _, f in terms))
        usual.append((start, Add(*closed), poles))
    # Partial fractions would divide by a difference of rates, such as p - q.
    if not usual:
        return _with_limit_apart(top, bottom, found, t, offset)
    later, closed_form, poles = usual[-1]
    if (zero := _where_zero(poles)) is None:
        start, formula = _with_limit_apart(top, bottom, found, t, offset)
    else:  # there the series has a symbol fewer, and partial fractions of its own
        special = Series(offset, *(_at(poly, zero) for poly in (top, bottom)))
        start, formula = _term(*special.upward(), t, by_cases)
    apart = And(*(Ne(pole, 0) for pole in poles))
    rest_of_cases = formula.args if formula.is_Piecewise else [(formula, True)]
    return max(start, later), Piecewise((closed_form, apart), *rest_of_cases)


def _where_zero(poles: set[Expr]) -> dict[Expr, Expr] | None:
    """Solve for a symbol, if there is one pole and it is linear."""
    pole, *more = poles
    symbols = sorted(pole.free_symbols, key=str)
    if more or not symbols or not all(pole.diff(s).is_Rational for s in symbols):
        return None
    symbol = symbols[-1]
    return {symbol: (symbol - pole / pole.diff(symbol)).expand()}


def _at(poly: Polynomial, values: dict[Expr, Expr]) -> Polynomial:
    return polys.polynomial([scalar(expression(c).xreplace(values)) for c in poly.coeffs()])


def _with_limit_apart(
    top: Polynomial, bottom: Polynomial, found: Sequence[Block], t: Expr, offset: int
) -> tuple[int, Expr]:
    """Take out the constant that running totals tend to, which saves a sum."""
    others = [block for block in found if _whole(block) != ONE - X]
    if 0 < len(others) < len(found) and top.degree() < bottom.degree():
        limit = _share(top, bottom, ONE - X)
        if polys.poles(limit) <= polys.poles(top) | polys.poles(bottom):
            rest = (top - limit * (bottom / (ONE - X))) / (ONE - X)
            start, formula = _of_blocks(rest, others, t, offset)
            return start, expression(limit[0]) + formula
    return _of_blocks(top, found, t, offset)


def _from_further_back(top: Polynomial, bottom: Polynomial) -> tuple[int, Polynomial]:
    """Return k and a numerator of one term, if one gives the same terms k places later."""
    if isinstance(bottom, polys.Parametric) and top.degree() < bottom.degree():
        earlier, known = top, polys.poles(top) | polys.poles(bottom)
        for k in range(bottom.degree() + 2):
            if len(_terms(earlier)) == 1 and polys.poles(earlier) <= known:
                return k, earlier
            earlier = earlier * X % bottom
    return 0, top


def _in_one_sum(top: Polynomial, bottom: Polynomial, t: Expr) -> Expr | None:
    """Return term t >= 0 of top/(1 - a*x - a*b*x**2), if it is a later term of 1/bottom over a.

    Every summand of that later term has the factor a, so the division leaves no pole.
    """
    if not (isinstance(bottom, polys.Parametric) and top.degree() < bottom.degree() == 2):
        return None
    known, j = polys.poles(top) | polys.poles(bottom), Dummy("j")
    if not bottom[1] or not polys.poles(b := bottom[2] / bottom[1]) <= known:
        return None
    a, earlier = -bottom[1] / bottom[0], top
    for later in (t + k for k in range(1, 5)):
        earlier = earlier * X % bottom
        if earlier.degree() == 0 and polys.poles(scale := earlier[0] * a / bottom[0]) <= known:
            term = binomial(later - j, j) * roots.raised(a, later - j - 1) * roots.raised(b, j)
            return Sum(expression(scale) * term, (j, 0, _quotient(later, 2)))
    return None


def _may_vanish(pole: Expr) -> bool:
    poly = pole.as_poly()
    return not (poly.is_univariate and poly.gen.is_Symbol) or poly.count_roots() > 0


def _of_blocks(top: Polynomial, found: Sequence[Block], t: Expr, offset: int) -> tuple[int, Expr]:
    """Return a start and a formula for x**offset * top over some blocks, taken as a whole."""
    bottom = prod(map(_whole, found), start=ONE)
    skipped = max(0, top.degree() - bottom.degree() + 1)
    start, (base, step, power) = offset + skipped, found[0]
    if len(found) == 1 and roots.has_two_real_roots(base) and step <= _MOST_CASES:
        terms, laps = advance(top, bottom, skipped).coeffs(), _quotient(t - start, step)
        each = [polys.polynomial(terms[r::step]) for r in range(step)]
        forms = [roots.with_two_roots(part, base, power, laps) for part in each]
        cases = [(form, Eq(Mod(t, step), (start + r) % step)) for r, form in enumerate(forms[:-1])]
        return start, Piecewise(*cases, (forms[-1], True))
    # With symbols, the roots of a repeated factor would need a division by the discriminant.
    repeated = any(block.power > 1 for block in found)
    awkward = repeated and (len(found) > 1 or isinstance(bottom, polys.Parametric))
    if awkward or bottom.degree() > _MOST_ROOTS:
        return _summed(top, found, t, offset)
    if len(_terms(bottom)) == 3 and sum(len(_terms(block.base)) - 1 for block in found) > 2:
        found = [Block(bottom, 1, 1)]  # multiplied out, it needs only one sum
    with suppress(NoClosedForm):
        back, earlier = _from_further_back(top, bottom)
        if len(_terms(earlier)) > 1 and (single := _in_one_sum(top, bottom, t - offset)):
            return offset, single
        first, formula = _summed(earlier, found, t, offset - back)
        first = max(first, offset)
        sums = formula.atoms(Sum)
        is_plain = len(sums) <= 2 and all(len(part.limits) == 1 for part in sums)
        if is_plain or all(block.base.degree() <= 2 for block in found):
            return first, formula
    simple = polys.inflate(base, step) if repeated else bottom
    return start, roots.over_roots(advance(top, bottom, skipped), simple, power, t - start)


def as_sums(total: roots.OverRoots) -> Expr | None:
    """Return a sum over roots as sums of binomials, for a language that has no roots."""
    if (parts := total.as_series()) is None:
        return None if (written := total.doit()) == total else written
    top, bottom, t = parts
    with suppress(NoClosedForm):
        start, formula = _summed(top, blocks(bottom), t, 0)
        early = enumerate(recurrences.terms(top, bottom, start))
        return Piecewise(*((expression(value), Eq(t, k)) for k, value in early), (formula, True))
    return None


def _whole(block: Block) -> Polynomial:
    return polys.inflate(block.base, block.step) ** block.power


def _share(top: Polynomial, bottom: Polynomial, factor: Polynomial) -> Polynomial:
    """Return the numerator over ``factor`` in the partial fractions of top/bottom."""
    return top * polys.inverse(bottom / factor, factor) % factor


def _as_loop(block: Block) -> _Loop | None:
    remainder = ONE
    for k in range(1, _LONGEST_CYCLE + 1):
        remainder = remainder * X % block.base
        if remainder.degree() == 0:
            return _Loop(_whole(block), 1 / remainder[0], k * block.step, block.power)
        if polys.bits(remainder) > 100 * _LONGEST_CYCLE:
            break
    return None


def _joined(a: _Loop, b: _Loop) -> _Loop | None:
    for step in (lcm(a.step, b.step), 2 * lcm(a.step, b.step)):
        if (rate := a.rate ** (step // a.step)) == b.rate ** (step // b.step):
            return _Loop(a.factor * b.factor, rate, step, max(a.power, b.power))
    return None


def _classify(found: Sequence[Block]) -> tuple[list[_Loop], list[Block]]:
    """Pick out the factors that divide some c - x**L, and join those that share one."""
    loops: list[_Loop] = []
    others = []
    for block in found:
        if (new := _as_loop(block)) is None:
            others.append(block)
            continue
        for i, old in enumerate(loops):
            if (joined := _joined(old, new)) is not None:
                loops[i] = joined
                break
        else:
            loops.append(new)
    return loops, others


def _laps(share: Polynomial, loop: _Loop, delay: int) -> list[Scalar]:
    """Return E such that term j*step + r of x**delay * share/factor is E[r] * rate**j."""
    bottom = polys.inflate(ONE - X * loop.rate, loop.step) ** loop.power
    table, j = [scalar(0)] * loop.step, scalar(_LAPS)
    for i, value in enumerate((share * (bottom / loop.factor)).coeffs(), delay):
        if value:
            lap, r = divmod(i, loop.step)
            value = value / loop.rate**lap if lap >= 0 else value * loop.rate**-lap
            for k in range(1, loop.power):  # binomial(j - lap + power - 1, power - 1)
                value = value * (j - lap + k) / k
            table[r] = table[r] + value
    return table


def _closed(share: Polynomial, loop: _Loop, t: Expr, start: int) -> Expr:
    """Return the coefficient of x**t in x**start * share/factor."""
    origins = [0, 1, start] if abs(start) <= 4 * loop.step + 20 else [start]
    known, forms = set().union(*map(polys.poles, _laps(share, loop, 0))), []
    for origin in dict.fromkeys(origins):
        table = _laps(share, loop, start - origin)
        if isinstance(loop.rate, polys.Parametric) and (
            origin > start or not all(polys.poles(value) <= known for value in table)
        ):
            continue  # it would divide by the rate
        laps = floor((t - origin) / loop.step) if loop.step > 1 else t - origin
        form = by_remainder(table, t - origin, roots.raised(loop.rate, _LAPS))
        forms.append(form.xreplace({_LAPS: laps}))
    return min(forms, key=count_ops)


def _terms(poly: Polynomial) -> list[tuple[int, Scalar]]:
    return [(i, c) for i, c in enumerate(poly.coeffs()) if c]


def _summed(top: Polynomial, found: Sequence[Block], t: Expr, offset: int) -> tuple[int, Expr]:
    """Expand each 1/(1 - a*x**i - b*x**k - ...)**power by the multinomial theorem.

    Each term has an index, and t fixes one of them.
    """
    moves: list[tuple[int, int, Scalar]] = []  # block, distance and weight
    for b, (base, step, power) in enumerate(found):
        *_, before, last = base.coeffs()
        if before:  # a geometric run of terms, as in the wait for a run, collapses to its ends
            cofactor = ONE - X * (last / before)
            shorter = len(_terms(base * cofactor)) < len(_terms(base))
            if shorter and polys.poles(cofactor) <= polys.poles(base):
                base, top = base * cofactor, top * polys.inflate(cofactor, step) ** power
        moves += [(b, i * step, -c) for i, c in _terms(base)[1:]]
    if len(moves) - 1 > _MOST_INDICES:
        raise NoClosedForm(
            f"These chances follow a recurrence with {len(moves)} terms, which has no short "
            f"formula. Give {', '.join(sorted(map(str, t.free_symbols)))} a number."
        )
    zeros = polys.valuation(top)
    top, offset = top.right_shift(zeros), offset + zeros
    moves.sort(key=lambda move: len({i // move[1] for i, _ in _terms(top)}) + 2 * (move[1] > 1))
    fixed, indices = moves[0][1], [Dummy(name) for name in "jik"[: len(moves) - 1]]
    values, sums = top.coeffs() + [0] * fixed, []
    for first in sorted({i - i % fixed for i, _ in _terms(top)}):
        start = offset + first
        ranges = [(k, move[1]) for k, move in zip(indices, moves[1:], strict=True)]
        rest = t - start - Add(*(k * distance for k, distance in ranges))
        factors = [by_remainder_without_cases(values[first : first + fixed], rest)]
        if len(indices) > 1:  # SymPy cannot evaluate a Sum whose limits depend on each other
            factors.append(Min(1, Max(0, rest + 1)))
            rest = Max(0, rest)
        used = [S(block.power - 1) for block in found]
        for k, (b, _, weight) in zip([_quotient(rest, fixed), *indices], moves, strict=True):
            factors += [roots.raised(weight, k), binomial(used[b] + k, k) if used[b] != 0 else 1]
            used[b] += k
        limits = [(k, 0, _quotient(t - start, distance)) for k, distance in ranges]
        sums.append(Sum(Mul(*factors), *limits) if limits else Mul(*factors))
    return start, Add(*sums)


def _quotient(t: Expr, divisor: int) -> Expr:
    return floor(t / divisor) if divisor > 1 else t
