"""Formulas that are defined by a finite recursion: the last resort, where no sum will do."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from sympy import Basic, Dummy, Expr, Function, Piecewise, S, Sum
from sympy.core.function import AppliedUndef

from symdice.algebra.inequalities import Inequality
from symdice.algebra.recursions import AGAIN, defined
from symdice.algebra.unevaluated import cases, raw, rewritten
from symdice.base.errors import NoClosedForm
from symdice.formulas.engine.explicit import in_place
from symdice.formulas.engine.region import Region

Again: TypeAlias = Callable[..., Expr]
Body: TypeAlias = Callable[[Again, Sequence[Expr], Region], Expr]


class _Call(Function):
    """A call of a function that is still being defined. Its first argument says which."""


def recursion(start: Mapping[str, Expr | int], body: Body, region: Region) -> Expr:
    """Return f(*start), where f(*variables) is ``body(f, variables, region)``.

    ``start`` names the variables, which are integers. The body must come to an end whatever
    integers they are, so it tests for its last case with an inequality.

    >>> from sympy.abc import n
    >>> def stairs(f, variables, region):
    ...     (m,) = variables
    ...     return f(m - 1) + f(m - 2) if region.le(2, m) else S.One
    >>> recursion({"m": n}, stairs, Region().explicit())
    Recursion(f(n), Eq(f(m), Piecewise((f(m - 2) + f(m - 1), m >= 2), (1, True))))
    """
    name, variables = Dummy("name"), [Dummy(letter) for letter in start]
    inner = region.given()
    inner.indices = ()  # no enclosing sum can be reshaped from in here
    value = in_place(lambda part: body(lambda *at: _Call(name, *at), variables, part), inner)
    if value.has(AppliedUndef) or any(call.args[0] != name for call in value.atoms(_Call)):
        raise NoClosedForm  # a definition would hide that function from whoever defines it

    if not value.has(_Call) and not value.has(*variables):
        return value
    needed = _needed(value, variables)

    def own(node: Basic) -> Basic | None:
        return raw(AGAIN, *(node.args[1 + i] for i in needed)) if isinstance(node, _Call) else None

    firsts = list(start.values())
    kept, at = [variables[i] for i in needed], [S(firsts[i]) for i in needed]
    return defined(kept, rewritten(value, own), at)


def if_else(test: Inequality, value: Expr, otherwise: Expr) -> Expr:
    """Return a value with a main case that comes first, as a body is best read."""
    others = otherwise.args if otherwise.is_Piecewise else [(otherwise, S.true)]
    return cases((value, test.relation()), *others)


def named(value: Expr, variable: Expr) -> Expr:
    """Return a long function of a variable as a call, so that it is written out only once."""
    is_long = value.has(variable) and value.has(Piecewise, Sum)
    return defined([variable], value, [variable]) if is_long else value


def _needed(value: Expr, variables: Sequence[Dummy]) -> list[int]:
    """Return the places of the variables on which the function depends."""
    calls = value.atoms(_Call)
    seen = [rewritten(value, lambda node: Dummy() if node in calls else None)]
    places: list[int] = []
    for part in seen:  # grows by what the calls pass for each variable that is found
        for place, variable in enumerate(variables):
            if place not in places and part.has(variable):
                places.append(place)
                seen += [call.args[1 + place] for call in calls]
    return sorted(places)
