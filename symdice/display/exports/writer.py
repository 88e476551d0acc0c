"""What Python text and spreadsheet formulas share: brackets, signs and rewriting."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import sympy
from sympy import Basic, Dummy, Eq, Expr, Mul, Piecewise, Pow, Rational, S, Sum, Symbol

from symdice.algebra.special_numbers import Stirling
from symdice.algebra.unevaluated import base_and_exponent
from symdice.base.errors import DiceError
from symdice.base.exact import brief, exact
from symdice.display.latex import is_divisor
from symdice.display.text import ordered_terms, printable
from symdice.formulas.dice.coefficients import as_sums
from symdice.formulas.dice.roots import OverRoots

LOOSE, SUM, PRODUCT, POWER, ATOM = range(5)
_SHORT_BINOMIAL = 3  # up to this, C(n, k) is shorter as a polynomial than with its cases


class Code(NamedTuple):
    """Text, and how tightly its outermost operator binds."""

    text: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        """Return the text, in brackets unless it binds at least that tightly."""
        return self.text if self.binding >= binding else f"({self.text})"


class Writer(ABC):
    """Writes a SymPy expression in a language that has only elementary functions."""

    language: str
    space: str
    functions: Mapping[type, str]

    def __init__(self, expr: Basic, names: Mapping[str, str]) -> None:
        self.expr = expr
        self.names = {symbol: self.name_of(symbol, names) for symbol in _sorted_symbols(expr)}
        self.signed: dict[Symbol, Expr] = {}  # each index, as its first value plus a count

    @abstractmethod
    def name_of(self, symbol: Symbol, names: Mapping[str, str]) -> Code: ...

    @abstractmethod
    def number(self, number: Rational) -> Code: ...

    @abstractmethod
    def quotient(self, top: Code, bottom: Code) -> Code: ...

    @abstractmethod
    def power(self, base: Expr, exponent: Expr) -> Code: ...

    @abstractmethod
    def floor(self, top: Expr, bottom: Expr) -> Code: ...

    @abstractmethod
    def choice(self, condition: Code, then: Code, otherwise: Code) -> Code: ...

    @abstractmethod
    def binomial(self, total: Expr, chosen: Expr) -> Code: ...

    @abstractmethod
    def series(self, term: Expr, index: Symbol, first: Expr, last: Expr, adds: bool) -> Code: ...

    @abstractmethod
    def other(self, expr: Basic) -> Code | None:
        """Write conditions, and whatever else differs between the languages."""

    def write(self, expr: Basic) -> Code:
        if expr.is_Symbol:
            return self.names[expr] if expr in self.names else self.number(expr.number)
        if expr.is_Rational or expr.is_Float:
            return self.number(exact(expr))
        if expr.is_Add:
            return self.total(ordered_terms(printable(expr)))
        if expr.is_Mul or self._divides(expr):
            return self.product(printable(expr))
        if expr.is_Pow:
            return self.power(*base_and_exponent(expr))
        if isinstance(expr, Piecewise):
            return self.cases([(value, self.write(when)) for value, when in expr.args])
        if isinstance(expr, sympy.floor | sympy.ceiling):
            # One division of integers, so that floating point cannot land just below a whole.
            top, bottom = expr.args[0].as_numer_denom()
            if isinstance(expr, sympy.floor):
                return self.floor(top, bottom)
            return self.negative(self.floor(-top, bottom))
        if isinstance(expr, sympy.binomial):
            return self._binomial(*expr.args)
        if isinstance(expr, Sum | sympy.Product):
            *inner, (index, first, last) = expr.limits
            if not (first.is_infinite or last.is_infinite):
                term = expr.func(expr.function, *inner) if inner else expr.function
                own = Dummy(index.name)  # the same letter may be free elsewhere in the formula
                term = term.subs(index, own) if index in self.names else term
                index = own if index in self.names else index
                return self.series(term, index, first, last, isinstance(expr, Sum))
        if (code := self.other(expr)) is not None:
            return code
        if expr.func in self.functions:
            return self.call(self.functions[expr.func], *map(self.write, expr.args))
        if (simpler := _in_simpler_terms(expr)) is not None:
            return self.write(simpler)
        raise DiceError(
            f"{brief(expr)} cannot be written for {self.language}. "
            "Give its symbols numbers first, or export it as 'latex'."
        )

    def call(self, function: str, *arguments: Code) -> Code:
        return Code(f"{function}({(',' + self.space).join(code.text for code in arguments)})")

    def negative(self, code: Code) -> Code:
        return Code("-" + code.within(PRODUCT), SUM)

    def total(self, terms: Sequence[Expr]) -> Code:
        text = self.write(terms[0]).within(SUM)
        for term in terms[1:]:
            minus = term.as_coeff_Mul()[0].is_negative
            code = self.write(-term if minus else term)
            text += f"{self.space}{'-' if minus else '+'}{self.space}{code.within(PRODUCT)}"
        return Code(text, SUM)

    def _divides(self, factor: Expr) -> bool:
        """Tell whether a power may go below the line. (1 - p)**-k may not: k may be negative."""
        if not is_divisor(factor):
            return False
        base, exponent = map(self.known, factor.args)
        return bool(exponent.is_nonpositive or base.is_zero is False)

    def product(self, expr: Expr) -> Code:
        factors = list(Mul.make_args(expr))
        number = factors.pop(0) if factors[0].is_Rational else S.One
        top, bottom = self.coefficient(abs(number))
        above, below = [top] * (top.text != "1"), [bottom] * (bottom.text != "1")
        for factor in sorted(factors, key=lambda factor: factor.sort_key()):
            if self._divides(factor):
                base, exponent = factor.base, -factor.exp
                below.append(self.write(base) if exponent == 1 else self.power(base, exponent))
            else:
                above.append(self.write(factor))
        code = self.quotient(times(above), times(below)) if below else times(above)
        return self.negative(code) if number.p < 0 else code

    def coefficient(self, number: Rational) -> tuple[Code, Code]:
        return self.number(S(number.p)), self.number(S(number.q))

    def cases(self, cases: Sequence[tuple[Expr | Code, Code]]) -> Code:
        """Write the value of the first case that holds."""
        values = [value if isinstance(value, Code) else self.write(value) for value, _ in cases]
        conditions = [condition for _, condition in cases]
        if conditions[-1] == self.write(S.true):
            code = values.pop()
            conditions.pop()
        else:
            code = self.write(S.NaN)
        for value, condition in zip(reversed(values), reversed(conditions), strict=True):
            code = self.choice(condition, value, code)
        return code

    def _binomial(self, total: Expr, chosen: Expr) -> Code:
        """Write SymPy's binomial, which has a value for negative arguments too."""
        if chosen.is_Integer and 0 <= chosen <= _SHORT_BINOMIAL:
            falling = [self.write(total - step) for step in range(chosen)]
            return self.quotient(times(falling), self.number(sympy.factorial(chosen)))
        cases: list[tuple[Expr | Code, Code]] = []
        if not self.known(chosen).is_nonnegative:
            cases.append((S.Zero, self.write(sympy.Lt(chosen, 0, evaluate=False))))
        if not self.known(total).is_nonnegative:
            mirrored = self.binomial(chosen - total - 1, chosen)
            signed = times([self.write(S.NegativeOne**chosen), mirrored])
            cases.append((signed, self.write(sympy.Lt(total, 0, evaluate=False))))
        return self.cases([*cases, *self.last_cases(total, chosen)])

    def last_cases(self, total: Expr, chosen: Expr) -> list[tuple[Expr | Code, Code]]:
        """Return the cases of a binomial whose arguments are not negative."""
        return [(self.binomial(total, chosen), self.write(S.true))]

    def known(self, expr: Expr) -> Expr:
        """Return ``expr`` in a form whose sign SymPy can tell from the limits of sums."""
        return expr.xreplace(self.signed) if self.signed else expr

    @contextmanager
    def bound(self, index: Symbol, first: Expr, code: Code) -> Iterator[None]:
        """Write ``index``, which counts up from ``first``, as ``code`` for a while."""
        self.names[index] = code
        self.signed[index] = self.known(first) + Dummy(integer=True, nonnegative=True)
        yield
        del self.names[index], self.signed[index]


def times(factors: Sequence[Code]) -> Code:
    """Write a product."""
    if len(factors) <= 1:
        return factors[0] if factors else Code("1")
    return Code("*".join(factor.within(POWER) for factor in factors), PRODUCT)


def _sorted_symbols(expr: Basic) -> list[Symbol]:
    return sorted(expr.free_symbols, key=lambda symbol: symbol.name)


def _in_simpler_terms(expr: Basic) -> Basic | None:
    j = Dummy("j")
    match expr, expr.args:
        case sympy.harmonic(), (last,):
            return Sum(1 / j, (j, 1, last))
        case sympy.harmonic(), (last, order):
            return Sum(Pow(j, -order), (j, 1, last))
        case sympy.fibonacci(), (index,):
            last = abs(index) - 1
            size = Sum(sympy.binomial(last - j, j), (j, 0, sympy.floor(last / 2)))
            return size * Piecewise((1, index >= 0), ((-1) ** last, True))
        case sympy.lucas(), (index,):
            return sympy.fibonacci(index - 1) + sympy.fibonacci(index + 1)
        case Stirling(), (things, groups):
            term = (-1) ** (groups - j) * sympy.binomial(groups, j) * j**things
            onto = Sum(term, (j, 0, groups)) / sympy.factorial(groups)
            return Piecewise((onto, groups >= 0), (0, True))
        case OverRoots(), _:
            return as_sums(expr)
        case sympy.KroneckerDelta(), (one, other):
            return Piecewise((1, Eq(one, other)), (0, True))
        case sympy.sign(), (value,):
            return Piecewise((1, value > 0), (-1, value < 0), (0, True))
        case sympy.Heaviside(), _:
            return expr.rewrite(Piecewise)
        case sympy.frac(), (value,):
            return value - sympy.floor(value)
        case sympy.FallingFactorial(), (top, length):
            return sympy.Product(top - j, (j, 0, length - 1))
        case sympy.RisingFactorial(), (bottom, length):
            return sympy.Product(bottom + j, (j, 0, length - 1))
        case sympy.ITE() | sympy.Xor() | sympy.Implies(), _:
            return expr.to_nnf()
        case sympy.UnevaluatedExpr(), (value,):
            return value
    return None
