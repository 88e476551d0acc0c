"""Formulas laid out for a terminal: a line for each case, and breaks where a reader would pause."""

from __future__ import annotations

import re
from typing import Any

from sympy import Basic, Piecewise, S

from symdice.algebra.recursions import Recursion, spelt_out
from symdice.display.text import PlainPrinter, condition_text, plain, printable, with_factorials

_ALIGNED_CASE = 36  # characters; a longer case leaves no room for its condition
_INDENT = "    "
# Where a line may end, the loosest joint first. Nothing else is ever broken.
_JOINTS = [
    r"(?= +(?:if|else|otherwise|for|where)\b)",
    r"(?= (?:and|or|[&|=~≈]) )",
    r"(?<=,)(?= )",
    r"(?= (?:[-+]|[<>!]=?) )",
    r"(?<!\*)(?=\*[^*]|/[^\d])",
    r"(?= )|(?=/)|(?<=\w\()",
]
_ANY_JOINT = re.compile("|".join(f"({joint})" for joint in _JOINTS))


def _joints(text: str) -> list[tuple[int, int]]:
    """List each place for a break with its cost, which grows with every bracket around it."""
    found, depth, seen = [], 0, 0
    for joint in _ANY_JOINT.finditer(text):
        place, kind = joint.start(), joint.lastindex or 0
        passed = text[seen:place]
        depth += sum(map(passed.count, "([{")) - sum(map(passed.count, ")]}"))
        seen = place
        if place and text[place - 1] != " ":
            found.append((place, 4 * depth + kind))
    return found


def broken(text: str, width: int) -> list[str]:
    """Break a formula into lines, outside as many brackets as can be, and never inside a token.

    >>> broken("n*(s + 1)/2 - Sum(j**n, (j, 1, s))/s**n", 34)
    ['n*(s + 1)/2', '    - Sum(j**n, (j, 1, s))/s**n']
    """
    lines, start, indent = [], 0, ""
    joints, ahead = _joints(text) if len(text) > width else [], 0
    while len(indent) + len(text) - start > width and ahead < len(joints):
        room = width - len(indent)
        reach = ahead + 1  # a token that is longer than the line gets a line to itself
        while reach < len(joints) and joints[reach][0] - start <= room:
            reach += 1
        roomy = [i for i in range(ahead, reach) if joints[i][0] - start >= room / 4]
        best = min(roomy or [reach - 1], key=lambda i: (joints[i][1], -i))
        end = joints[best][0]
        lines.append(indent + text[start:end])
        start, ahead, indent = end, best + 1, _INDENT if width > 20 else " "
        while text[start : start + 1] == " ":
            start += 1
    return [*lines, indent + text[start:]]


class _InWords(PlainPrinter):
    """Writes cases inside a formula with "if" and "else". Only ``plain`` can be read back."""

    def _print_Piecewise(self, cases: Piecewise) -> str:
        *branches, (otherwise, last) = cases.args
        if last is not S.true:
            return self._print_Function(cases)
        words = (f"{self._print(value)} if {condition_text(c)} else " for value, c in branches)
        return f"({''.join(words)}{self._print(otherwise)})"


def _in_words(value: Any) -> str:
    return _InWords(full=False).doprint(printable(value))


def case_lines(value: Any) -> list[str]:
    """Write a formula with a line for each case.

    >>> from sympy.abc import n
    >>> case_lines(Piecewise((1 / n, n >= 1), (0, True)))
    ['1/n  if n >= 1', '0    otherwise']
    """
    if isinstance(value, Basic) and value.has(Recursion):
        value, equations = spelt_out(value)
        lines = case_lines(value)
        for place, equation in enumerate(equations):
            lines.append(f"{'and' if place else 'where'} {plain(equation.lhs)} is")
            lines += [f"  {line}" for line in case_lines(equation.rhs)]
        return lines
    if not isinstance(value, Piecewise):
        return [_in_words(value)]
    cases = [_in_words(with_factorials(*case)) for case in value.args]
    column = max((len(case) for case in cases if len(case) <= _ALIGNED_CASE), default=0)
    whens = [f"if {condition_text(c)}" if c is not S.true else "otherwise" for _, c in value.args]
    return [f"{case:{column}}  {when}" for case, when in zip(cases, whens, strict=True)]
