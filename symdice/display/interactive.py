"""Showing SymPy's objects in a notebook or a shell as symdice's tables show them."""

from __future__ import annotations

import shutil
from inspect import signature
from typing import Any

import sympy
from sympy import Expr, MatrixBase, MatrixExpr
from sympy.logic.boolalg import Boolean

from symdice.display.latex import latex
from symdice.display.layout import broken, case_lines
from symdice.display.text import condition_text, plain

_BRACKETS: dict[type, tuple[str, str]] = {list: ("[", "]"), tuple: ("(", ")"), dict: ("{", "}")}


def _is_formula(value: Any) -> bool:
    return isinstance(value, Expr | Boolean) and not isinstance(value, MatrixBase | MatrixExpr)


def _holds_formula(value: Any, depth: int = 3) -> bool:
    if type(value) not in _BRACKETS or not depth:
        return _is_formula(value)
    parts = value.values() if isinstance(value, dict) else value
    return any(_holds_formula(part, depth - 1) for part in parts)


def _line(value: Any, depth: int = 3) -> str:
    """Write formulas, also inside lists, tuples and dicts. All else keeps its ``repr``."""
    if _is_formula(value):
        return plain(value) if isinstance(value, Expr) else condition_text(value)
    if not _holds_formula(value, depth):
        return repr(value)
    if isinstance(value, dict):
        parts = [f"{key!r}: {_line(part, depth - 1)}" for key, part in value.items()]
    else:
        parts = [_line(part, depth - 1) for part in value]
    opening, closing = _BRACKETS[type(value)]
    comma = "," if isinstance(value, tuple) and len(value) == 1 else ""
    return opening + ", ".join(parts) + comma + closing


def _typeset(value: Any, mode: str = "plain", **_: Any) -> str:
    tex = latex(value)
    if mode == "plain":
        return tex
    return f"${tex}$" if mode == "inline" else rf"\begin{{{mode}}}{tex}\end{{{mode}}}"


def init_printing(pretty_print: bool = True, **settings: Any) -> None:
    """Make this notebook or shell show SymPy's answers as symdice's tables show them.

    Power sums are sums, polynomials in x rise, and terms stand as one writes them. A notebook
    typesets formulas. A terminal gives each case a line, and breaks long lines between terms.
    ``str`` and ``print`` stay as they are.

    It takes the keywords of ``sympy.init_printing``. With ``order``, or a setting of one of
    SymPy's printers such as ``mul_symbol``, those printers are used, since ours have no settings.

    >>> init_printing()  # doctest: +SKIP
    >>> pool(n, d(s)).keep_lowest().mean()  # doctest: +SKIP
    Sum(j**n, (j, 1, s))/s**n
    """

    def laid_out(value: Any, **given: Any) -> str:
        if isinstance(value, MatrixBase):
            return str(sympy.pretty(value, **given))
        lines = case_lines(value) if isinstance(value, Expr) else [_line(value)]
        if settings.get("wrap_line") is False or not _holds_formula(value):
            return "\n".join(lines)
        width = settings.get("num_columns") or shutil.get_terminal_size().columns
        return "\n".join(part for line in lines for part in broken(line, width))

    ours: dict[str, Any] = {}
    is_plain = settings.keys() <= signature(sympy.init_printing).parameters.keys()
    if is_plain and settings.get("order") is None:
        ours = {"pretty_printer": laid_out, "latex_printer": _typeset}
        ours["str_printer"] = lambda value, **_: _line(value)
        if pretty_print:
            ours["use_latex"] = "mathjax"  # SymPy's default also tries to draw each as a picture
    chosen = {name: value for name, value in settings.items() if value is not None}
    sympy.init_printing(pretty_print, **(ours | chosen))
