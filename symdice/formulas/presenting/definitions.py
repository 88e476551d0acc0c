"""The definitions of recursions, which the other rules see only as atoms."""

from __future__ import annotations

from sympy import Add, Basic, Expr, Max, Min, preorder_traversal

from symdice.algebra.inequalities import nonnegative
from symdice.algebra.recursions import AGAIN, Definition, Recursion
from symdice.algebra.unevaluated import raw, rebuilt, substituted
from symdice.formulas.engine.like_terms import length
from symdice.formulas.engine.region import Region, is_infinite
from symdice.formulas.presenting import case_lists, powers, sums
from symdice.formulas.presenting.finite_sum import adding_up
from symdice.formulas.presenting.walking import Known, inside_out

_LONGEST_BODY = 400


def _mentions(expr: Expr) -> int:
    return sum(part.is_Symbol for part in preorder_traversal(expr))


def _into_extreme(total: Expr) -> Expr:
    """Write m - n + Min(1, i + n - m) as Min(i, m - n + 1), where terms cancel."""
    for term in total.args:
        sign, extreme = term.as_coeff_Mul()
        if isinstance(extreme, Max | Min) and abs(sign) == 1:
            kind = Max if isinstance(extreme, Max) == (sign == 1) else Min
            moved = kind(*(total - term + sign * one for one in extreme.args), evaluate=False)
            if _mentions(moved) < _mentions(total):
                return moved
    return total


def _with_plain_extremes(expr: Basic) -> Basic:
    if not expr.has(Max, Min):
        return expr
    parts = [_with_plain_extremes(part) for part in expr.args]
    if isinstance(expr, Max | Min):
        return expr.func(*parts, evaluate=False)
    expr = rebuilt(expr, parts)
    return _into_extreme(expr) if isinstance(expr, Add) else expr


def _inside(call: Recursion, known: Known) -> Known:
    """Return what is known in a definition. Its variables may be any integers."""
    whole = {name: value for name, value in call.settings.items() if known.is_whole(value)}
    least = {name: known.region.least(value) for name, value in whole.items()}
    rows = (nonnegative(name - low) for name, low in least.items() if not is_infinite(low))
    return Known(frozenset([*call.definition.variables, *whole]), Region(rows), frozenset())


def with_plain_body(call: Expr, known: Known) -> Expr | None:
    """Apply to a definition the rules that keep its cases, and so the way in which it ends."""
    if not isinstance(call, Recursion) or length(call.definition.body) > _LONGEST_BODY:
        return None
    old, inner = call.definition, _inside(call, known)
    body = adding_up(_with_plain_extremes(old.body))
    for rule in (with_plain_body, sums.without_constant_factors, powers.joined_powers):
        body = inside_out(body, rule, inner)
    if not body.has(AGAIN):
        body = case_lists.with_ordered_cases(body, inner)
    new = Definition(old.variables, old.parameters, substituted(_inert(body), {}))
    return raw(type(call), new, *call.args[1:])


def _inert(body: Basic) -> Basic:
    """Undo ``adding_up`` for the calls in a body."""
    if not body.has(Recursion):
        return body
    return raw(Recursion if isinstance(body, Recursion) else type(body), *map(_inert, body.args))
