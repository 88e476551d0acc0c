"""A formula as one Python expression, exact for integers and Fractions."""

from __future__ import annotations

import keyword
import sys
import unicodedata
from collections.abc import Mapping, Sequence

import sympy
from sympy import Basic, Dummy, Expr, Rational, S, Sum, Symbol

from symdice.algebra.recursions import AGAIN, Recursion
from symdice.algebra.unevaluated import substituted
from symdice.base.errors import DiceError
from symdice.base.exact import brief
from symdice.display.exports.writer import ATOM, LOOSE, POWER, PRODUCT, SUM, Code, Writer
from symdice.display.text import digits_of, fresh_index

_LONGEST_LITERAL = 10**sys.int_info.default_max_str_digits
_LONGEST_CHAIN = 100  # Python's compiler recurses once for each + in a row
_IRRATIONAL = (sympy.exp, sympy.log, sympy.sin, sympy.cos, sympy.atan, sympy.atan2)
_RESERVED = {
    *("Fraction", "abs", "float", "int", "max", "min", "range", "sum"),
    *("comb", "factorial", "prod", "sqrt", *(function.__name__ for function in _IRRATIONAL)),
}


def _is_name(name: object) -> bool:
    if not isinstance(name, str) or unicodedata.normalize("NFKC", name) != name:
        return False
    return name.isidentifier() and not keyword.iskeyword(name) and name not in _RESERVED


class PythonWriter(Writer):
    language = "Python"
    space = " "
    function = ""  # the name of the recursion that is being written
    functions = {
        sympy.Abs: "abs",
        sympy.Max: "max",
        sympy.Min: "min",
        **{function: function.__name__ for function in _IRRATIONAL},
    }

    def text(self) -> str:
        text = self.write(self.expr).text
        roots = any(p.exp.is_Rational and p.exp.q > 1 for p in self.expr.atoms(sympy.Pow))
        irrational = roots or self.expr.has(*_IRRATIONAL, sympy.NumberSymbol)
        return f"float({text})" if irrational else text  # never a Fraction that only looks exact

    def name_of(self, symbol: Symbol, names: Mapping[str, str]) -> Code:
        name = names.get(symbol.name, symbol.name)
        if not _is_name(name):
            raise DiceError(
                f"{brief(name)} cannot name a variable in Python text. "
                f"Give another name, as in cells={{{symbol.name!r}: 'value'}}."
            )
        return Code(name)

    def number(self, number: Rational) -> Code:
        # Python refuses longer decimal literals, but reads hexadecimal of any length.
        top, bottom = (
            digits_of(part) if abs(part) < _LONGEST_LITERAL else hex(part)
            for part in (number.p, number.q)
        )
        if number.q > 1:
            return Code(f"Fraction({top}, {bottom})")
        return Code(top, SUM if number.p < 0 else ATOM)

    def total(self, terms: Sequence[Expr]) -> Code:
        if len(terms) <= _LONGEST_CHAIN:
            return super().total(terms)
        return Code(f"sum([{', '.join(self.write(term).text for term in terms)}])")

    def quotient(self, top: Code, bottom: Code) -> Code:
        if top.text.startswith("Fraction(") and top.binding >= POWER:
            return Code(f"{top.text}/{bottom.within(POWER)}", PRODUCT)
        return Code(f"Fraction({top.text})/{bottom.within(POWER)}", PRODUCT)

    def power(self, base: Expr, exponent: Expr) -> Code:
        code = self.write(base)
        if exponent == S.Half:
            return self.call("sqrt", code)
        is_fraction = base.is_Rational and base.q > 1
        if not (is_fraction or self.known(exponent).is_nonnegative):
            code = self.call("Fraction", code)  # an int to a negative power is a float
        return Code(f"{code.within(ATOM)}**{self.write(exponent).within(ATOM)}", POWER)

    def floor(self, top: Expr, bottom: Expr) -> Code:
        parts = self.write(top).within(PRODUCT), self.write(bottom).within(POWER)
        return Code("({}//{})".format(*parts))

    def choice(self, condition: Code, then: Code, otherwise: Code) -> Code:
        return Code(f"{then.within(SUM)} if {condition.text} else {otherwise.text}", LOOSE)

    def _integer(self, expr: Expr) -> Code:
        code = self.write(expr)
        return self.call("int", code) if "Fraction" in code.text else code

    def binomial(self, total: Expr, chosen: Expr) -> Code:
        return self.call("comb", self._integer(total), self._integer(chosen))

    def series(self, term: Expr, index: Symbol, first: Expr, last: Expr, adds: bool) -> Code:
        taken = {code.text for code in self.names.values()}
        free = _is_name(index.name) and index.name not in taken
        name = index.name if free else fresh_index(taken).name
        values = self.call("range", self._integer(first), self._integer(last + 1))
        with self.bound(index, first, Code(name)):
            body = self.write(term).within(SUM)
        return Code(f"{'sum' if adds else 'prod'}({body} for {name} in {values.text})")

    def _recursion(self, expr: Recursion) -> Code:
        """Write a lambda that is handed itself, and that keeps its values in a dict."""
        outer, taken = (self.names, self.function), {code.text for code in self.names.values()}
        own = [Dummy(name) for name in ("f", "known", *map(str, expr.definition.variables))]
        start = ", ".join(self.write(first).text for first in expr.start)
        self.names = dict(self.names)
        for symbol in own:
            name = symbol.name if symbol.name not in taken else fresh_index(taken).name
            self.names[symbol] = Code(name)
            taken.add(name)
        f, known, *variables = (self.names[symbol].text for symbol in own)
        values = dict(zip(expr.definition.variables, own[2:], strict=True))
        self.function, at = f, ", ".join(variables)
        body = self.write(substituted(expr.definition.body, values | expr.settings)).text
        self.names, self.function = outer
        kept = f"{known}[({at})] if ({at}) in {known} else {known}.setdefault(({at}), {body})"
        return Code(f"(lambda {f}: {f}({f}, {start}))(lambda {f}, {at}, {known}={{}}: {kept})")

    def other(self, expr: Basic) -> Code | None:
        if isinstance(expr, Recursion):
            return self._recursion(expr)
        if expr.func == AGAIN and self.function:
            return self.call(self.function, Code(self.function), *map(self.write, expr.args))
        if expr is S.true or expr is S.false:
            return Code(str(expr))
        if expr.is_Relational:
            left, right = (self.write(side).within(SUM) for side in expr.args)
            return Code(f"{left} {expr.rel_op} {right}", LOOSE)
        if isinstance(expr, sympy.And | sympy.Or):
            parts = (
                self.write(part).within(LOOSE if part.is_Relational else SUM) for part in expr.args
            )
            return Code((" and " if isinstance(expr, sympy.And) else " or ").join(parts), LOOSE)
        if isinstance(expr, sympy.Not):
            return Code(f"not {self.write(expr.args[0]).within(SUM)}", LOOSE)
        if isinstance(expr, sympy.Mod):
            return Code("({} % {})".format(*(self.write(a).within(POWER) for a in expr.args)))
        if isinstance(expr, sympy.factorial):
            return self.call("factorial", self._integer(expr.args[0]))
        if isinstance(expr, sympy.bernoulli):
            return self.write(_bernoulli(*expr.args))
        if expr in (S.NaN, S.Infinity, S.NegativeInfinity):
            return Code(f"float('{float(expr)}')")
        return Code(repr(float(expr))) if expr.is_NumberSymbol else None


def _bernoulli(degree: Expr, point: Expr = S.One) -> Expr:
    """Return a Bernoulli polynomial as a sum of the forward differences of point**degree."""
    j, k = Dummy("j"), Dummy("k")
    term = (-1) ** j * sympy.binomial(k, j) * (point + j) ** degree / (k + 1)
    return Sum(term, (j, 0, k), (k, 0, degree))
