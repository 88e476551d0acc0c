"""Exact values as LaTeX that both MathJax and a paper accept."""

from __future__ import annotations

import re
from typing import Any

from sympy import (
    Add,
    And,
    Basic,
    Expr,
    Mod,
    Mul,
    Or,
    Piecewise,
    Pow,
    Product,
    Rational,
    S,
    Sum,
    Symbol,
    bernoulli,
    binomial,
    factorial,
    ff,
    harmonic,
)
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter, greek_letters_set

from symdice.algebra.recursions import Recursion, spelt_out
from symdice.display.text import (
    LongBase,
    chained,
    digits_of,
    ends_of,
    fresh_index,
    is_divisor,
    is_sum,
    ordered_terms,
    printable,
    with_factorials,
)

# MathJax reads no commands inside \text, so these are set in math mode, between runs of text.
_SPECIAL = {
    **{char: "\\" + char for char in "#$%&_{}"},
    **{char: "{" + char + "}" for char in "<>|"},
    "\\": r"\backslash ",
    "^": r"\hat{\ }",
    "~": r"{\sim}",
}
_RUNS = re.compile("([" + re.escape("".join(_SPECIAL)) + "])")
_NAME = re.compile(r"([A-Za-z]+)(?:_?([0-9]+)|_([A-Za-z0-9]+))?")
_WIDE = 60  # signs
_GREEK = greek_letters_set - {"omicron"}


def latex_text(label: str) -> str:
    r"""Write a label for math mode, so that nothing in it is read as a command.

    >>> print(latex_text("50% off"))
    \text{50}\%\text{ off}
    """
    label = "".join(char if char.isprintable() else " " for char in label)
    return "".join(_SPECIAL.get(run, rf"\text{{{run}}}") for run in _RUNS.split(label) if run)


def _letters(name: str) -> str:
    if name in _GREEK:
        return "\\" + name
    return name if len(name) == 1 or name.isdigit() else rf"\mathit{{{name}}}"


def _width(tex: str) -> int:
    """Count the signs that take room in a line: not commands, limits or the later rows of cases."""
    tex = re.sub(r"\\\\.*?\\end\{cases\}|\\begin\{cases\}", "", tex)
    tex = re.sub(r"\\(max|min|sum)", r" \1", tex)
    return len(re.sub(r"\\[a-z]+|[_^]\{[^{}]*\}|[{}\s]", "", tex))


def _raised(tex: str, exp: str | None) -> str:
    return tex if exp is None else rf"\left({tex}\right)^{{{exp}}}"


class _Printer(LatexPrinter):
    def __init__(self, full: bool, expr: Any) -> None:
        super().__init__()
        self.full, self.within_cases = full, False
        symbols = expr.atoms(Symbol) if isinstance(expr, Basic) else ()
        self.bound = {i for total in expr.atoms(Sum) for i in total.variables} if symbols else set()
        self.index = fresh_index({symbol.name for symbol in symbols})

    def _as_ordered_terms(self, expr: Add, order: str | None = None) -> list[Expr]:
        return ordered_terms(expr)

    def _needs_add_brackets(self, term: Expr) -> bool:
        return term.is_Add or term.is_Piecewise or isinstance(term, Mod)

    def _print_int(self, number: int) -> str:
        ends = None if self.full else ends_of(number)
        if ends is None:
            return digits_of(number)
        return r"\underbrace{{{}\ldots{}}}_{{{}\text{{ digits}}}}".format(*ends)

    def _print_Rational(self, number: Rational) -> str:
        if number.q == 1:
            return self._print_int(number.p)
        top, bottom = self._print_int(abs(number.p)), self._print_int(number.q)
        return "- " * (number.p < 0) + rf"\frac{{{top}}}{{{bottom}}}"

    def _print_LongBase(self, base: LongBase) -> str:
        return rf"\left({self._print(base.number)}\right)"

    def _print_str(self, label: str) -> str:
        return latex_text(label)

    def _print_Symbol(self, symbol: Symbol, style: str = "plain") -> str:
        parts = _NAME.fullmatch(symbol.name)
        if parts is None:
            return "{" + latex_text(symbol.name) + "}"
        subscript = parts[2] or parts[3]
        return _letters(parts[1]) + (f"_{{{_letters(subscript)}}}" if subscript else "")

    _print_Dummy = _print_Symbol

    def _print_harmonic(self, expr: harmonic, exp: str | None = None) -> str:
        if is_sum(expr):
            last, order = expr.args
            tex = self._print(Sum(Pow(self.index, -order), (self.index, 1, last)))
            return _raised(tex, exp)
        return f"H_{{{self._print(expr.args[0])}}}" + (f"^{{{exp}}}" if exp else "")

    def _print_FallingFactorial(self, product: Expr, exp: str | None = None) -> str:
        """Use Knuth's bars, since SymPy's (s)_n is also read as rising."""
        start, count = map(self._print, product.args)
        is_bare = product.args[0].is_Symbol or product.args[0].is_Integer and start[0] != "-"
        start = f"{{{start}}}" if is_bare else rf"\left({start}\right)"
        bar = "underline" if isinstance(product, ff) else "overline"
        tex = rf"{start}^{{\{bar}{{{count}}}}}"
        return _raised(tex, exp)

    _print_RisingFactorial = _print_FallingFactorial

    def _print_catalan(self, number: Expr, exp: str | None = None) -> str:
        """Bracket a power, since C_n^k is also a binomial coefficient."""
        return _raised(f"C_{{{self._print(number.args[0])}}}", exp)

    def _print_gamma(self, number: Expr, exp: str | None = None) -> str:
        return _raised(super()._print_gamma(number), exp)

    def _print_subfactorial(self, number: Expr, exp: str | None = None) -> str:
        """Bracket it always, since s !n looks like s! n."""
        tex = rf"\left({super()._print_subfactorial(number)}\right)"
        return tex if exp is None else f"{tex}^{{{exp}}}"

    def _print_Sum(self, expr: Sum | Product) -> str:
        sign = r"\sum" if isinstance(expr, Sum) else r"\prod"
        signs = "".join(
            sign + "_{{{}={}}}^{{{}}} ".format(*map(self._print, limit))
            for limit in reversed(expr.limits)
        )
        term = self._print(expr.function)
        bracket = expr.function.is_Add or term.startswith("-") or isinstance(expr.function, Mod)
        if isinstance(expr, Product) and expr.function.is_Mul:
            bracket = True  # its last factor could be taken to stand outside
        return signs + (rf"\left({term}\right)" if bracket else term)

    _print_Product = _print_Sum

    def _print_Pow(self, expr: Pow) -> str:
        if is_divisor(expr):
            return self._print_Mul(expr)
        if isinstance(expr.base, Sum | Product | Mod | AppliedUndef) or expr.base.is_Piecewise:
            return rf"\left({self._print(expr.base)}\right)^{{{self._print(expr.exp)}}}"
        return super()._print_Pow(expr)

    def _product(self, factors: list[Expr], alone: bool = True) -> str:
        tex = ""
        for place, factor in enumerate(factors, 1):
            part = self._print(factor)
            loose = factor.is_Add or isinstance(factor, Mod) or part.startswith("-")
            is_open = is_sum(factor) or isinstance(factor, Piecewise | Product)
            reaches_on = is_open and place < len(factors)
            reaches_on = reaches_on or (factor.is_Piecewise and self.within_cases)
            if reaches_on or (loose and not (alone and len(factors) == 1)):
                part = rf"\left({part}\right)"
            if tex:
                is_call = isinstance(factors[place - 2], bernoulli) and part.startswith(r"\left(")
                is_word = factors[place - 2] in self.bound and isinstance(
                    factor, AppliedUndef
                )  # if
                tex += (
                    r" \cdot "
                    if is_call or is_word or re.match(r"\d|\\frac|\\underbrace", part)
                    else " "
                )
            tex += part
        return tex or "1"

    def _place(self, factor: Expr) -> tuple[int, Any]:
        """Order factors as in (-1)**j C(n, j) s j (n - 1) p**j 2**n, where j is an index."""
        base = factor.base if factor.is_Pow else factor
        if base == -1 or factor.is_number:
            rank = 0
        elif isinstance(base, binomial | factorial):
            rank = 1
        elif is_sum(base) or isinstance(factor, AppliedUndef):
            rank = 7
        elif factor.is_Pow and not factor.exp.is_number:
            rank = 6 if base.is_Rational else 5
        elif base.is_Symbol:
            rank = 3 if factor in self.bound else 2
        else:
            rank = 4
        return rank, factor.sort_key()

    def _print_Mul(self, expr: Expr) -> str:
        """Write one fraction, with s**-n below the line and any sums after it."""
        factors = list(Mul.make_args(expr))
        number = factors.pop(0) if factors[0].is_Rational else S.One
        above = [S(abs(number.p))] * (abs(number.p) != 1)
        below = [S(number.q)] * (number.q != 1)
        after: list[Expr] = []
        has_chances = any(map(_is_power_of_fraction, factors))
        for factor in sorted(factors, key=self._place):
            if not is_divisor(factor):
                (after if _is_tall(factor) else above).append(factor)
            elif has_chances and factor.base.is_Integer and not factor.exp.is_number:
                after.insert(0, Pow(1 / factor.base, -factor.exp, evaluate=False))
            else:
                base, exponent = factor.base, -factor.exp
                below.append(base if exponent == 1 else Pow(base, exponent, evaluate=False))
        sign = "- " * (number.p < 0)
        if not below:
            return sign + self._product(above + after, alone=False)
        tex = rf"{sign}\frac{{{self._product(above)}}}{{{self._product(below)}}}"
        return f"{tex} {self._product(after, alone=False)}" if after else tex

    def _print_Add(self, total: Add, order: str | None = None) -> str:
        """Write a polynomial in x over one denominator, as in (x + ... + x**6)/6."""
        terms = [term.as_coeff_Mul() for term in total.args]
        if len(terms) > 1 and all(c.is_Rational and _is_power_of_x(rest) for c, rest in terms):
            bottom = max(c.q for c, _ in terms)
            if bottom > 1 and all(bottom % c.q == 0 for c, _ in terms):
                top = Add(*(c * bottom * rest for c, rest in terms))
                return rf"\frac{{{self._print(top)}}}{{{self._print(bottom)}}}"
        return super()._print_Add(total, order)

    def _print_Piecewise(self, cases: Piecewise) -> str:
        """Beside a wide case the conditions would be off the page, so then they have no column."""
        outer, self.within_cases = self.within_cases, True
        values = [self._print(with_factorials(*case)) for case in cases.args]
        self.within_cases = outer
        wide = [not self.full and _width(value) > _WIDE for value in values]
        rows = []
        for value, is_wide, (_, when) in zip(values, wide, cases.args, strict=True):
            gap = r"\\ \qquad" if is_wide else r"\quad" if any(wide) else "&"
            words = r"\text{otherwise}" if when is S.true else rf"\text{{if }} {self._print(when)}"
            rows.append(rf"\displaystyle {value} {gap} {words}")
        return r"\begin{cases} " + r" \\[1ex] ".join(rows) + r" \end{cases}"

    def _clause(self, part: Any) -> str:
        if isinstance(part, str):
            return part.replace("<=", r"\leq")
        tex = self._print(part)
        if isinstance(part, And | Or):
            return rf"\left({tex}\right)"
        return "{-}" + tex[1:] if tex.startswith("-") else tex  # after "and" it is no difference

    def _print_And(self, condition: And) -> str:
        links = (" ".join(map(self._clause, link)) for link in chained(condition))
        return r" \text{ and } ".join(links)

    def _print_Or(self, condition: Or) -> str:
        parts = sorted(condition.args, key=lambda part: part.sort_key())
        return r" \text{ or } ".join(map(self._clause, parts))


def _is_tall(factor: Expr) -> bool:
    """Tell whether a factor holds a sum, cases or a fraction, which are cramped above a line."""
    is_share = factor.is_Pow and factor.base.is_Add and not factor.exp.is_number
    is_share = is_share and any(map(is_divisor, factor.base.atoms(Pow)))  # (1 - 1/s)**k
    is_stacked = factor.has(Piecewise) or _is_power_of_fraction(factor) or is_share
    return is_stacked or any(map(is_sum, factor.atoms(Sum, harmonic)))


def _is_power_of_fraction(factor: Expr) -> bool:
    return bool(factor.is_Pow and factor.base.is_Rational and factor.base.q > 1)


def _is_power_of_x(factor: Expr) -> bool:
    base, exponent = factor.as_base_exp()
    return factor == 1 or (base.is_Symbol and base.name == "x" and exponent.is_positive is True)


def latex(expr: Any, full: bool = False) -> str:
    r"""Write a number, formula or condition as LaTeX. Long numbers are cut unless ``full``.

    >>> from sympy.abc import n, s
    >>> print(latex(n * (s + 1) / 2 - harmonic(s, -n) / s**n))
    \frac{n \left(s + 1\right)}{2} - \frac{1}{s^{n}} \sum_{j=1}^{s} j^{n}
    """
    if isinstance(expr, Basic) and expr.has(Recursion):
        value, equations = spelt_out(expr)
        rows = [latex(value, full)]
        for place, equation in enumerate(equations):
            rows.append(rf"\text{{{'and' if place else 'where'} }} {latex(equation, full)}")
        return r"\begin{aligned} &" + r" \\[1ex] &".join(rows) + r" \end{aligned}"
    expr = printable(expr)
    return _Printer(full, expr).doprint(expr)
