"""Exact values as plain text, however many digits they have."""

from __future__ import annotations

from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_UP, Context, Decimal, Inexact
from fractions import Fraction
from itertools import chain, count, permutations
from typing import Any

from sympy import (
    ZZ,
    Add,
    And,
    Basic,
    Dummy,
    Eq,
    Expr,
    Float,
    Ge,
    Gt,
    Integer,
    Le,
    Lt,
    Mod,
    Mul,
    Ne,
    Or,
    Pow,
    Rational,
    S,
    Sum,
    Symbol,
    bernoulli,
    binomial,
    ceiling,
    factorial,
    ff,
    floor,
    harmonic,
)
from sympy.core.function import AppliedUndef
from sympy.printing.str import StrPrinter

from symdice.algebra.recursions import Recursion, spelt_out

LONGEST = 60  # digits shown whole, unless all are asked for
_ENDS = 6  # digits kept at each end of a longer number
_SAFE_BITS = 2000  # under 640 digits, the lowest that Python's limit can be set
_SORTED_TERMS = 200  # SymPy's term order is quadratic when terms share no factors


def digits_of(number: int) -> str:
    """Return ``str(number)``, whatever Python's limit on digits is."""
    if number.bit_length() <= _SAFE_BITS:
        return str(number)
    fast = ZZ(number)
    return str(Decimal(number) if isinstance(fast, int) else fast)


def ends_of(number: int) -> tuple[str, str, int] | None:
    """Return the first digits, last digits and length of a number too long to read."""
    if abs(number) < 10**LONGEST:
        return None
    text = digits_of(abs(number))
    return "-" * (number < 0) + text[:_ENDS], text[-_ENDS:], len(text)


def as_sympy(value: Any) -> Any:
    """Return Python's numbers as SymPy's, and anything else as it is."""
    if isinstance(value, int | Fraction) and not isinstance(value, bool):
        return Rational(value.numerator, value.denominator)
    return Float(value) if isinstance(value, float) else value


class LongBase(Dummy):
    """Stands for a huge number under an exponent, which SymPy would sort by its ``str``."""

    number: Rational


def printable(value: Any) -> Any:
    """Return ``value`` in a form that SymPy can sort without meeting the limit on digits."""
    value = as_sympy(value)
    if not isinstance(value, Basic) or value.is_Atom:
        return value
    swaps = {}
    for power in value.atoms(Pow):
        base = power.base
        if base.is_Rational and max(abs(base.p), base.q).bit_length() > _SAFE_BITS:
            stand_in = LongBase("")
            stand_in.number = base
            swaps[power] = Pow(stand_in, power.exp, evaluate=False)
    return value.xreplace(swaps) if swaps else value


def is_sum(factor: Basic) -> bool:
    """Tell whether a factor is typeset with a summation sign."""
    return isinstance(factor, Sum) or (isinstance(factor, harmonic) and len(factor.args) == 2)


def fresh_index(taken: set[str]) -> Symbol:
    """Return a summation index whose name is not taken."""
    names = chain("jikm", (f"j{number}" for number in count(1)))
    return Symbol(next(name for name in names if name not in taken))


def _degree_in_x(term: Expr) -> tuple[int, Expr]:
    """Sort numeric powers of the generating variable first, then symbolic ones."""
    for factor in term.args if term.is_Mul else (term,):
        base, exponent = factor.as_base_exp()
        if base.is_Symbol and base.name == "x":
            return (0, exponent) if exponent.is_Rational else (1, Integer(0))
    return 0, Integer(0)


def _steps_back(term: Expr) -> tuple[int, Expr]:
    """Sort the terms of a recurrence: a(n - 1), a(n - 2) and so on, and then the rest."""
    for value in term.atoms(AppliedUndef):
        return 0, -sum(argument.as_coeff_Add()[0] for argument in value.args)
    return 2 if term.is_number else 1, Integer(0)


def _rate(term: Expr) -> Expr:
    """Return the number by which a term grows at each step: 5/6 for 2*(5/6)**n."""
    rate = S.One
    for factor in Mul.make_args(term):
        if factor.is_Pow and factor.base.is_Rational:
            slope, unit = factor.exp.as_coeff_Add()[1].as_coeff_Mul()
            if unit.is_Symbol and slope.is_Integer and abs(slope) < 10:
                rate *= abs(factor.base) ** slope
    return rate


def _is_linear(term: Expr) -> bool:
    """Tell whether a term has no power or function, but for roundings."""
    if term.is_Add or term.is_Mul:
        return all(map(_is_linear, term.args))
    return isinstance(term, Symbol | Rational | floor | ceiling | Mod)


def ordered_terms(total: Add) -> list[Expr]:
    """Order terms as on paper: by rising powers of x, sums last, and no minus sign first.

    >>> from sympy.abc import j, n, s, t
    >>> ordered_terms(t - 1 - j * s), ordered_terms(1 - 2 * (S(5) / 6) ** n + (S(2) / 3) ** n)
    ([t, -j*s, -1], [1, -2*(5/6)**n, (2/3)**n])
    """
    if all(len(term.atoms(AppliedUndef)) <= 1 for term in total.args) and total.has(AppliedUndef):
        terms = sorted(total.args, key=_steps_back)
        is_turned = len(terms) == 2 and terms[0].could_extract_minus_sign()
        return terms[::-1] if is_turned and not terms[1].could_extract_minus_sign() else terms
    # To order numbers SymPy works them out, which for a long sum can take minutes.
    is_costly = any(part.is_number for part in total.atoms(Sum, bernoulli))
    if len(total.args) <= _SORTED_TERMS and not is_costly:
        terms = total.as_ordered_terms()
    else:
        terms = sorted(total.args, key=lambda term: term.sort_key(), reverse=True)
    minus = {term for term in terms if term.could_extract_minus_sign()}
    rates = {term: _rate(term) for term in terms}
    if all(map(_is_linear, terms)):  # what is added, what is taken away, and then the number
        terms.sort(key=lambda term: (term.is_number, term in minus))
    elif len(set(rates.values())) > 1:  # the largest power first, but for 1 + 2**n + 3**n
        is_power_sum = len(terms) > 2 and not minus and min(rates.values()) >= 1
        terms.sort(key=rates.__getitem__, reverse=not is_power_sum)
    elif terms[0] in minus and terms[-1] not in minus:
        terms.reverse()
    terms.sort(key=lambda term: any(map(is_sum, term.args if term.is_Mul else (term,))))
    terms.sort(key=_degree_in_x)
    first = next((term for term in terms if term not in minus), terms[0])
    if len(terms) == 2 or _degree_in_x(first) == _degree_in_x(terms[0]):
        terms.remove(first)
        terms.insert(0, first)
    return terms


def is_divisor(factor: Expr) -> bool:
    """Tell whether a power belongs below the line, as s**-n and 2**(1 - n) do."""
    if not factor.is_Pow or factor.base == -1:
        return False
    exponent = factor.exp
    if factor.base.is_Integer and factor.base > 1 and not exponent.is_number:
        exponent = exponent.as_coeff_Add()[1]
    return all(term.as_coeff_Mul()[0].is_negative for term in Add.make_args(exponent))


def with_factorials(value: Expr, condition: Basic) -> Expr:
    """Write a falling factorial as s!/(s - n)!, if the condition of its case says that n <= s."""
    bounds = (part for part in And.make_args(condition) if isinstance(part, Ge | Le | Gt | Lt))
    facts = {part.gts - part.lts - (0 if "=" in part.rel_op else 1) for part in bounds}
    swaps = {}
    for falling in value.atoms(ff):
        top, length = falling.args
        if top - length in facts:
            swaps[falling] = factorial(top, evaluate=False) / factorial(top - length)
    return value.xreplace(swaps)


def _as_range(lower: Any, upper: Any) -> tuple[Any, ...] | None:
    """Write t <= n and n + t >= 0 as -n <= t <= n, if the one bound has its symbol alone."""
    for bound, middle in ((upper, upper.lts), (lower, lower.gts)):
        other = lower if bound is upper else upper
        gap = other.gts - other.lts
        rest = gap - middle if bound is upper else gap + middle
        if middle.is_Symbol and not rest.has(middle):
            signs = ["<=" if "=" in part.rel_op else "<" for part in (lower, upper)]
            low, high = (-rest, upper.gts) if bound is upper else (lower.lts, rest)
            if all(side.is_polynomial() and len(Add.make_args(side)) <= 2 for side in (low, high)):
                return low, signs[0], middle, signs[1], high
    return None


def chained(condition: Basic) -> list[tuple[Any, ...]]:
    """Split a conjunction into its parts, joining two bounds on one thing: 0 <= p <= 1.

    A part is a 1-tuple, or (low, sign, middle, sign, high).
    """
    parts = sorted(And.make_args(condition), key=lambda part: part.sort_key())
    bounds = [p for p in parts if p.is_Relational and p.rel_op not in ("==", "!=")]
    chains: list[tuple[Any, ...]] = []
    for lower, upper in permutations(bounds, 2):
        if lower in parts and upper in parts and lower.gts == upper.lts and not lower.gts.is_number:
            first, second = ("<=" if "=" in part.rel_op else "<" for part in (lower, upper))
            chains.append((lower.lts, first, lower.gts, second, upper.gts))
            parts = [part for part in parts if part not in (lower, upper)]
    left = [bound for bound in bounds if bound in parts]
    if len(left) == 2 and (link := _as_range(*left) or _as_range(*reversed(left))):
        return [*((part,) for part in parts if part not in left), *chains, link]
    return [*((part,) for part in parts), *chains]


def condition_text(condition: Basic) -> str:
    """Write a condition in words and chains.

    >>> from sympy.abc import n, p
    >>> condition_text((p <= 1) & (n >= 1) & (p >= 0))
    'n >= 1 and 0 <= p <= 1'
    """
    if isinstance(condition, Or):
        return " or ".join(
            f"({condition_text(part)})" if isinstance(part, And) else condition_text(part)
            for part in sorted(condition.args, key=lambda part: part.sort_key())
        )

    def word(part: Any) -> str:
        if isinstance(part, Eq | Ne):
            return f"{plain(part.lhs)} {part.rel_op.replace('==', '=')} {plain(part.rhs)}"
        return f"({condition_text(part)})" if isinstance(part, Or) else plain(part)

    return " and ".join(" ".join(map(word, link)) for link in chained(condition))


class PlainPrinter(StrPrinter):
    """SymPy's ``str``, with long numbers and a reader's order of terms."""

    def __init__(self, full: bool) -> None:
        super().__init__()
        self.full = full
        self.taken: set[str] = set()

    def doprint(self, expr: Any) -> str:
        self.taken = {s.name for s in expr.atoms(Symbol)} if isinstance(expr, Basic) else set()
        return super().doprint(expr)

    def _as_ordered_terms(self, expr: Add, order: str | None = None) -> list[Expr]:
        return ordered_terms(expr)

    def _print_int(self, number: int) -> str:
        ends = None if self.full else ends_of(number)
        return "{}...{}[{} digits]".format(*ends) if ends else digits_of(number)

    def _print_bool(self, truth: bool) -> str:
        return str(truth)

    def _print_Rational(self, number: Rational) -> str:
        top = self._print_int(number.p)
        return top if number.q == 1 else f"{top}/{self._print_int(number.q)}"

    _print_Integer = _print_Rational

    def _print_Mul(self, product: Expr) -> str:
        """Write s**(-n - 1) below the line, where SymPy puts only s**-n."""
        number, *others = product.args
        if number.is_Rational and number < 0 and number != -1 and any(map(is_divisor, others)):
            return "-" + self._print_Mul(Mul._from_args([-number, *others]))
        factors = [
            Pow(f.base, Mul(-1, -f.exp, evaluate=False), evaluate=False)
            if is_divisor(f) and f.exp.is_Add
            else f
            for f in product.args
        ]
        text: str = super()._print_Mul(Mul._from_args(factors))
        return "-" + text[3:] if text.startswith("-1*") else text  # as in a step left unworked

    def _print_Pow(self, power: Pow, rational: bool = False) -> str:
        if is_divisor(power) and power.exp != -1 and (power.exp.is_Integer or power.free_symbols):
            return "1/" + super()._print_Pow(Pow(power.base, -power.exp, evaluate=False))
        return super()._print_Pow(power, rational)

    def _print_harmonic(self, total: harmonic) -> str:
        """Write a power sum as a sum, unless the text is for a program."""
        if self.full or not is_sum(total):
            return self._print_Function(total)
        index = fresh_index(self.taken)
        return self._print(Sum(index ** -total.args[1], (index, 1, total.args[0])))

    def _print_Stirling(self, number: Expr) -> str:
        """For a program, write the sum that defines it: ``sympify`` does not know the name."""
        if not self.full:
            return self._print_Function(number)
        (n, k), j = number.args, fresh_index(self.taken)
        onto = Sum((-1) ** (k - j) * binomial(k, j) * j**n, (j, 0, k))
        return f"({self._print(onto / factorial(k))})"

    def _print_Dummy(self, symbol: Symbol) -> str:
        return symbol.name

    def _print_LongBase(self, base: LongBase) -> str:
        text = self._print(base.number)
        return text if base.number.is_Integer and base.number.p > 0 else f"({text})"


def plain(expr: Any, full: bool = False) -> str:
    """Write a number, formula or condition as text. Long numbers are cut unless ``full``.

    >>> from sympy.abc import p, x
    >>> plain((p * x + 1 - p) ** 6)
    '(1 - p + p*x)**6'
    >>> plain(Rational(1, 6**6000))
    '1/808...376[4669 digits]'
    """
    if not full and isinstance(expr, Basic) and expr.has(Recursion):
        value, equations = spelt_out(expr)
        where = (" = ".join(map(plain, equation.args)) for equation in equations)
        return f"{plain(value)} where {' and '.join(where)}"
    return PlainPrinter(full).doprint(printable(expr))


def _quotient(top: int, bottom: int, context: Context) -> Decimal:
    """Divide to the context's precision, reading only the leading bits of huge numbers."""
    kept = _SAFE_BITS + 4 * context.prec
    cut_top, cut_bottom = (max(0, part.bit_length() - kept) for part in (top, bottom))
    if not cut_top and not cut_bottom:
        return context.divide(top, bottom)
    wide = Context(context.prec + 30, Emin=MIN_EMIN, Emax=MAX_EMAX)
    scale = wide.power(2, cut_top - cut_bottom)
    context.flags[Inexact] = True
    return context.multiply(wide.divide(top >> cut_top, bottom >> cut_bottom), scale)


def decimal(number: Any, digits: int = 6) -> str:
    """Write a real number to that many significant digits. Only zero is written as 0.

    Trailing zeros are dropped only from an exact decimal, so "1" is never a rounded value.

    >>> decimal(Rational(15869, 1296)), decimal(Rational(7, 2)), decimal(Rational(1, 6**6000))
    ('12.2446', '3.5', '1.23736e-4669')
    """
    context = Context(digits, ROUND_HALF_UP, MIN_EMIN, MAX_EMAX)
    if isinstance(number, float):
        number = Fraction(repr(number))
    number = as_sympy(number)
    if not number.is_Rational and number.has(Sum, Recursion):
        number = number.doit()  # SymPy's numerical summation can be wrong
    if number.is_Integer and abs(number.p) < 10**15:
        return str(number.p)
    if number.is_Rational:
        rounded = _quotient(number.p, number.q, context)
    else:
        value = number.evalf(digits + 15, maxn=1000)
        if not value.is_Float:
            return plain(value)
        rounded = context.create_decimal(str(value))
        context.flags[Inexact] |= not number.is_Float
    if not context.flags[Inexact]:
        rounded = context.normalize(rounded)
    positional = -5 < rounded.adjusted() < digits
    return f"{rounded:f}" if positional else f"{rounded:e}".replace("e+", "e")


def percent(chance: Any) -> str:
    """Write a probability as a percentage. Only 0 and 1 are written as 0% and 100%.

    >>> [percent(Rational(k, 6**9)) for k in (0, 1, 6**8, 6**9 - 1, 6**9)]
    ['0%', '9.9e-6%', '16.67%', '>99.99%', '100%']
    """
    chance = as_sympy(chance)
    if not chance.is_Rational:
        chance = Rational(chance.evalf(30))
    top, bottom = 100 * chance.p, chance.q
    if top in (0, 100 * bottom):
        return f"{top // bottom}%"
    if 100 * abs(top) < bottom:
        small = _quotient(top, bottom, Context(2, ROUND_HALF_UP, MIN_EMIN, MAX_EMAX))
        return f"{small:f}%" if small.adjusted() > -4 else f"{small:.1e}%"
    hundredths = (200 * top + bottom) // (2 * bottom)
    if hundredths == 10_000 and top < 100 * bottom:
        return ">99.99%"
    return f"{Decimal(f'{hundredths}e-2')}%"
