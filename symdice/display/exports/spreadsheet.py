"""A formula for one cell of Excel or LibreOffice Calc, without LET, LAMBDA or SEQUENCE.

A sum is a SUMPRODUCT over a column of its index's values. A sum inside it runs along the
rows of a matrix, which MMULT adds up to a column again.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import reduce

import sympy
from sympy import Basic, Dummy, Expr, Mul, Rational, S, Sum, Symbol, sift

from symdice.algebra.unevaluated import cases as piecewise
from symdice.algebra.unevaluated import raw
from symdice.base.errors import DiceError, warn
from symdice.base.exact import brief
from symdice.display.exports.writer import ATOM, LOOSE, POWER, PRODUCT, SUM, Code, Writer, times
from symdice.display.text import decimal

_EXACT = 10**15  # Excel reads 15 digits of a number, and drops the rest
_RANGE = 10**307
_LONGEST_FORMULA = 8192  # Excel's limit
_DEEPEST = 64  # functions inside each other, in Excel
_LONGEST_RUN = 30  # cases
_LONGEST_UNROLLED = 100
_LARGEST_TERMS = "1E8"  # with 15 digits, larger terms leave an error above 1e-7
_SHEET = r"(?:\$?(?:\w+|'[^'\n]+')[!.])?"
_CELL = re.compile(_SHEET + r"(?:\$?[A-Za-z]{1,3}\$?[1-9][0-9]*|[^\W\d][\w.]*)")
_RELATIONS = {"==": "=", "!=": "<>"}


class _Magnitude(sympy.Function):
    """An absolute value that SymPy does not take apart into real and imaginary parts."""


class SpreadsheetWriter(Writer):
    language = "a spreadsheet"
    space = ""
    functions = {
        _Magnitude: "ABS",
        sympy.Abs: "ABS",
        sympy.And: "AND",
        sympy.Max: "MAX",
        sympy.Min: "MIN",
        sympy.Mod: "MOD",
        sympy.Not: "NOT",
        sympy.Or: "OR",
        sympy.atan: "ATAN",
        sympy.cos: "COS",
        sympy.exp: "EXP",
        sympy.factorial: "FACT",
        sympy.log: "LN",
        sympy.sin: "SIN",
    }

    def __init__(self, expr: Basic, names: Mapping[str, str]) -> None:
        super().__init__(expr, names)
        self.arrays: list[Symbol] = []  # the index that runs down, then the one that runs across
        self.ends = S.Zero, S.Zero  # of the index that runs down

    def text(self) -> str:
        formula = "=" + self.write(self.expr).text
        if len(guarded := "=" + self._guarded(self.expr).text) <= _LONGEST_FORMULA:
            formula = guarded
        if len(formula) > _LONGEST_FORMULA:
            raise DiceError(
                f"The formula has {len(formula):,} characters, and a cell holds "
                f"{_LONGEST_FORMULA:,}. Give a symbol a number, or export its parts one by one."
            )
        if (depth := _depth(formula)) > _DEEPEST:
            raise DiceError(
                f"The formula nests {depth} functions, and Excel allows {_DEEPEST}. "
                "Give a symbol a number, or export its parts one by one."
            )
        if formula != guarded:
            warn(
                "This formula adds terms of both signs, and the cell has no room to test its "
                "accuracy. For large values it can be wrong: compare it with value_at there."
            )
        return formula

    def _guarded(self, expr: Basic) -> Code:
        """Write #N/A in place of an alternating sum whose terms are too large to cancel."""
        if isinstance(expr, sympy.Piecewise):
            return self.cases([(self._guarded(case), self.write(when)) for case, when in expr.args])
        code = self.write(expr)
        if not isinstance(expr, Expr) or not any(map(_alternates, expr.atoms(Sum))):
            return code
        size = self.write(_without_signs(expr)).within(SUM)
        too_large = Code(f"{size}>{_LARGEST_TERMS}*MAX(1,ABS({code.text}))", LOOSE)
        return self.choice(too_large, self.write(S.NaN), code)

    def name_of(self, symbol: Symbol, names: Mapping[str, str]) -> Code:
        if symbol.name not in names:
            raise DiceError(
                f"The symbol {symbol.name} has no cell. "
                f"Give each symbol one, as in cells={{{symbol.name!r}: 'A1'}}."
            )
        cell = names[symbol.name]
        if not isinstance(cell, str) or not _CELL.fullmatch(cell):
            raise DiceError(
                f"The cell for {symbol.name} must be a reference such as 'A1', '$B$2' or "
                f"'Sheet1!A1', or a defined name, not {brief(cell)}."
            )
        return Code(cell)

    def number(self, number: Rational) -> Code:
        if number.p < 0:
            return self.negative(self.number(-number))
        top, bottom = self.coefficient(number)
        return top if bottom.text == "1" else self.quotient(top, bottom)

    def coefficient(self, number: Rational) -> tuple[Code, Code]:
        if max(number.p, number.q) < _EXACT:
            return Code(str(number.p)), Code(str(number.q))
        if number.p > _RANGE * number.q or number.q > _RANGE * number.p:
            raise DiceError(
                f"{decimal(number)} is outside a spreadsheet's range, 1e-307 to 1e307. "
                "Export it as 'python' or 'latex'."
            )
        return Code(decimal(number, 15).upper()), Code("1")

    def negative(self, code: Code) -> Code:
        # A spreadsheet reads -A1^2 as (-A1)^2.
        return Code("-" + code.within(ATOM if "^" in code.text else PRODUCT), SUM)

    def quotient(self, top: Code, bottom: Code) -> Code:
        return Code(f"{top.within(PRODUCT)}/{bottom.within(POWER)}", PRODUCT)

    def product(self, expr: Expr) -> Code:
        """Move s**-n into its power sum, whose terms then cannot overflow."""
        factors = list(Mul.make_args(expr))
        for factor in factors:
            if isinstance(factor, sympy.harmonic) and len(factor.args) == 2:
                last, order = factor.args
                if order.free_symbols and last**order in factors:
                    j = Dummy("j")
                    share = sympy.Pow(j / last, -order, evaluate=False)
                    rest = [f for f in factors if f not in (factor, last**order)]
                    return self.write(Mul(*rest, Sum(share, (j, 1, last))))
        return super().product(expr)

    def power(self, base: Expr, exponent: Expr) -> Code:
        low, high = self.write(base), self.write(exponent)
        if exponent == S.Half:
            return self.call("SQRT", low)
        code = Code(f"{low.within(ATOM)}^{high.within(ATOM)}", POWER)
        top = self.known(base).as_numer_denom()[0]
        if top.is_zero is False or self.known(exponent).is_zero is False:
            return code
        return self.choice(Code(f"{high.text}=0"), Code("1"), code)  # 0^0 is an error in Excel

    def floor(self, top: Expr, bottom: Expr) -> Code:
        code = self.write(top)
        return self.call("INT", code if bottom == 1 else self.quotient(code, self.write(bottom)))

    def choice(self, condition: Code, then: Code, otherwise: Code) -> Code:
        return self.call("IF", condition, then, otherwise)

    def binomial(self, total: Expr, chosen: Expr) -> Code:
        return self.call("COMBIN", self.write(total), self.write(chosen))

    def last_cases(self, total: Expr, chosen: Expr) -> list[tuple[Expr | Code, Code]]:
        too_many = self.write(sympy.Gt(chosen, total, evaluate=False))  # an error for COMBIN
        return [(S.Zero, too_many), *super().last_cases(total, chosen)]

    def series(self, term: Expr, index: Symbol, first: Expr, last: Expr, adds: bool) -> Code:
        length = last - first + 1
        varying = {*term.free_symbols, *first.free_symbols, *last.free_symbols} & {*self.arrays}
        if not varying:
            return self._down(term, index, first, length, adds)
        if adds and len(self.arrays) == 1:
            return self._across(term, index, first, last)
        if length.is_Integer and length <= _LONGEST_UNROLLED:
            terms = [term.subs(index, first + step) for step in range(length)]
            return self.write((sympy.Add if adds else Mul)(*terms))
        raise DiceError(
            f"A cell cannot hold the {'sum' if adds else 'product'} from {brief(first)} to "
            f"{brief(last)} this deep inside other sums. Give a symbol a number, or use 'python'."
        )

    def _from(self, first: Expr, places: Code) -> Code:
        """Write the values of an index, given their places 1, 2, 3, ..."""
        if first == 1:
            return places
        shift = self.write(first - 1).within(SUM)
        return Code(places.text + "+" * (shift[0] != "-") + shift, SUM)

    def _down(self, term: Expr, index: Symbol, first: Expr, length: Expr, adds: bool) -> Code:
        count, empty = self.write(length), Code("0" if adds else "1")
        places = _places(count)
        outer = self.arrays, self.ends
        self.arrays, self.ends = [index], (first, first + length - 1)
        with self.bound(index, first, self._from(first, places)):
            body = self.write(term)
        self.arrays, self.ends = outer
        if index not in term.free_symbols:
            body = _spread(body, places)
        code = self.call("SUMPRODUCT", body if adds else self.call("PRODUCT", body))
        if length.is_positive:
            return code
        return self.choice(Code(f"{count.text}<1"), empty, code)

    def _across(self, term: Expr, index: Symbol, first: Expr, last: Expr) -> Code:
        # Each mention of the index spells out its range, so take a short one that covers it.
        down = self.arrays[0]
        start, stop = _fixed_bound(first, sympy.Max, down), _fixed_bound(last, sympy.Min, down)
        widest = stop - start + 1
        if widest.is_polynomial(down) and (slope := widest.diff(down)).is_Rational:
            widest = widest.subs(down, self.ends[1] if slope > 0 else self.ends[0])
        places = _places(self.call("MAX", self.write(widest), Code("1")))
        across = self.call("TRANSPOSE", places)
        # The condition has the whole matrix's shape, so the result has it too.
        count = _spread(self.write(last - start + 1), self.names[down])
        inside = Code(f"{across.text}<={count.text}", LOOSE)
        if start != first:
            inside = times([inside, Code(f"{across.text}>{self.write(first - start).text}", LOOSE)])
        self.arrays.append(index)
        with self.bound(index, first, self._from(start, across)):
            matrix = self.choice(inside, self.write(term), Code("0"))
        self.arrays.pop()
        return self.call("MMULT", matrix, Code(f"{places.text}^0"))

    def _one_quotient(self, side: Expr) -> Code:
        """Divide only once, so that a/6 + j/6 cannot fall just short of a whole number."""
        top, bottom = side.as_numer_denom()
        if bottom == 1 or side.is_Rational:
            return self.write(side)
        return self.quotient(self.write(top), self.write(bottom))

    def cases(self, cases: Sequence[tuple[Expr | Code, Code]]) -> Code:
        """Write many cases in runs, since each case of a run nests one IF deeper."""
        if len(cases) <= _LONGEST_RUN + 1:
            return super().cases(cases)
        run, others = cases[:_LONGEST_RUN], cases[_LONGEST_RUN:]
        in_run = Code("+".join(when.within(ATOM) for _, when in run) + ">0", LOOSE)
        chosen = super().cases([*run[:-1], (run[-1][0], self.write(S.true))])
        return self.choice(in_run, chosen, self.cases(others))

    def other(self, expr: Basic) -> Code | None:
        if expr is S.true or expr is S.false:
            return Code(f"{str(expr).upper()}()")
        if expr.is_Relational:
            left, right = (self._one_quotient(side).within(SUM) for side in expr.args)
            return Code(left + _RELATIONS.get(expr.rel_op, expr.rel_op) + right, LOOSE)
        if expr.is_NumberSymbol:
            return Code("PI()" if expr is S.Pi else decimal(expr, 15))
        if isinstance(expr, sympy.atan2):  # a spreadsheet takes x first
            return self.call("ATAN2", *map(self.write, reversed(expr.args)))
        if expr is S.NaN:
            return Code("NA()")
        if isinstance(expr, sympy.And):
            # AND works out all its parts, even a remainder by 0 that another part rules out.
            risky, safe = sift(expr.args, _may_divide_by_zero, binary=True)
            if risky and safe:
                guard, rest = (self.write(sympy.And(*parts)) for parts in (safe, risky))
                return self.choice(guard, rest, self.write(S.false))
        if not expr.free_symbols & {*self.arrays}:
            return None
        # AND, OR, MIN and MAX would reduce a whole array to one value.
        if isinstance(expr, sympy.And):
            return times([self.write(part) for part in expr.args])
        if isinstance(expr, sympy.Or):
            return Code(
                "+".join(self.write(part).within(PRODUCT) for part in expr.args) + ">0", LOOSE
            )
        if isinstance(expr, sympy.Min | sympy.Max):
            sign = "<" if isinstance(expr, sympy.Min) else ">"
            return reduce(
                lambda a, b: self.choice(Code(a.text + sign + b.text), a, b),
                map(self.write, expr.args),
            )
        return None


def _depth(formula: str) -> int:
    """Return how deeply a formula's functions nest."""
    calls: list[bool] = []  # for each open bracket, whether it is a function's
    deepest = 0
    for token in re.findall(r"'[^']*'|\w?\(|\)", formula):
        if token == ")":
            calls.pop()
        elif token.endswith("("):
            calls.append(token != "(")
            deepest = max(deepest, calls.count(True))
    return deepest


def _may_divide_by_zero(expr: Basic) -> bool:
    divisors = [part.args[1] for part in expr.atoms(sympy.Mod)]
    divisors += [power.base for power in expr.atoms(sympy.Pow) if power.exp.is_negative]
    return any(divisor.free_symbols for divisor in divisors)


def _alternates(expr: Expr) -> bool:
    return any(power.base == -1 for power in expr.atoms(sympy.Pow))


def _without_signs(expr: Expr) -> Expr:
    """Return a formula with the terms of its alternating sums all taken as positive."""
    if expr.is_Pow and expr.base == -1:
        return S.One
    if expr.is_number:
        return abs(expr)
    if _alternates(expr):
        if isinstance(expr, Sum):
            return raw(Sum, _without_signs(expr.function), *expr.limits)
        if expr.is_Piecewise:
            return piecewise(*((_without_signs(case), when) for case, when in expr.args))
        if expr.is_Add or expr.is_Mul:
            steady = expr.func(*(part for part in expr.args if not _alternates(part)))
            return expr.func(*map(_without_signs, [steady, *filter(_alternates, expr.args)]))
    return _Magnitude(expr)


def _fixed_bound(limit: Expr, kind: type, index: Symbol) -> Expr:
    """Return an argument of a ``Max`` or ``Min`` that lacks the index, or else the limit."""
    parts = limit.args if limit.func is kind else ()
    return next((part for part in parts if not part.has(index)), limit)


def _places(count: Code) -> Code:
    """Write the column 1, 2, ..., count."""
    return Code(f'ROW(INDIRECT("1:"&{count.within(ATOM)}))')


def _spread(value: Code, array: Code) -> Code:
    """Write a value once for each element of an array."""
    return Code(f"{value.within(SUM)}+0*{array.within(POWER)}", SUM)
