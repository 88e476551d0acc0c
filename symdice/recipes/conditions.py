"""Where a recipe makes sense: the conditions on its symbols."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

from sympy import (
    Add,
    And,
    Eq,
    Expr,
    Gt,
    Intersection,
    Interval,
    Mod,
    Mul,
    S,
    Symbol,
    binomial,
    expand,
    factor,
    solveset,
    together,
)
from sympy.logic.boolalg import Boolean

from symdice.algebra.inequalities import Inequality, is_integer_valued, nonnegative
from symdice.algebra.reals import Real, unmarked
from symdice.base.errors import DiceError, NoClosedForm
from symdice.base.limits import cheaply, current, within
from symdice.formulas.engine.explicit import in_place
from symdice.formulas.engine.like_terms import collect_terms, length
from symdice.formulas.engine.piecewise import essential, where
from symdice.formulas.engine.region import Region, cases, searching
from symdice.recipes.node import Node, Rolled
from symdice.recipes.recipe import Roll
from symdice.recipes.roll import Condition
from symdice.routes.memo import UNANSWERED, remembered

_FEW_STEPS = 2000


class Domain(NamedTuple):
    inequalities: tuple[Inequality, ...]  # on the symbols that stand for integers
    others: tuple[Boolean, ...]

    def region(self) -> Region:
        return Region(self.inequalities)

    def condition(self) -> Boolean:
        rows = (row.relation() for row in essential(self.inequalities, Region()))
        return And(*map(unmarked, rows), *_solved(map(unmarked, self.others)))


def _solved(conditions: Iterable[Boolean]) -> Iterator[Boolean]:
    """Turn several polynomial conditions on one symbol into its interval, where that is plain."""
    about: dict[Symbol | None, list[Boolean]] = {}
    for condition in conditions:
        symbols = condition.free_symbols
        simple = len(symbols) == 1 and condition.is_Relational
        simple = simple and all(
            side.is_polynomial() and length(side) < 30 for side in condition.args
        )
        about.setdefault(next(iter(symbols)) if simple else None, []).append(condition)
    for symbol, group in about.items():
        allowed = None
        if symbol is not None and len(group) > 2:
            allowed = Intersection(*(solveset(c, symbol, S.Reals) for c in group))
        if isinstance(allowed, Interval) and allowed.start.is_Rational and allowed.end.is_Rational:
            yield symbol > allowed.start if allowed.left_open else symbol >= allowed.start
            yield symbol < allowed.end if allowed.right_open else symbol <= allowed.end
        else:
            yield from group


def whole_from(value: Expr, least: int | None = None) -> Iterator[Condition]:
    """Yield the needs that make a parameter an integer from ``least`` up."""
    if not is_integer_valued(value):
        yield Eq(Mod(value, 1), 0)
    if least is not None and not value.is_Integer:
        yield nonnegative(value - least)


def not_negative(value: Expr, strictly: bool = False) -> Boolean:
    """Return ``value >= 0`` or ``value > 0`` for a real value, written without minus signs."""
    minus = Add(*(-term for term in Add.make_args(value) if term.could_extract_minus_sign()))
    plus = value + minus
    if plus.is_number:
        return minus < plus if strictly else minus <= plus
    return plus > minus if strictly else plus >= minus


def _briefly() -> AbstractContextManager[None]:
    return within(current()._replace(formula_steps=min(current().formula_steps, _FEW_STEPS)))


def positive(
    chance: Callable[[Region], Expr], whole: frozenset[Symbol], region: Region
) -> list[Condition]:
    """Return the needs that keep a chance above 0. The symbols in ``whole`` are integers."""

    def test(part: Region) -> bool | Boolean:
        value = collect_terms(chance(part), part)
        if value.is_Rational:
            return bool(value > 0)
        top, bottom = together(value).as_numer_denom()
        if isinstance(bottom, binomial) and part.surely(0, bottom.args[0]):
            value = top  # the number of hands is 0 where another need fails, and would give nan
        for piece in Mul.make_args(factor(top) if top.is_polynomial() else top):
            if piece == 0:
                return False
            base, exponent = piece.as_base_exp()
            if part.is_nonzero(base) or base.is_number:
                continue
            if not (base.free_symbols <= whole and is_integer_valued(base)):
                return not_negative(value, strictly=True)
            if part.eq(base, 0) and part.le(1, exponent):
                return False
        return True

    with suppress(*UNANSWERED), _briefly():
        return where(test, Region(region.inequalities))
    for recurs in (False, True):  # the chance has too many cases to go through, or no closed form
        with suppress(NoClosedForm):
            value = in_place(chance, region.explicit(recurs=recurs))
            return [S(value > 0) if value.is_Rational else Gt(value, 0, evaluate=False)]
    return where(test, region)


def postorder(recipe: Roll) -> Iterator[Roll]:
    """Yield each part of a recipe that has symbols once, after those inside it."""
    seen, pending = set[int](), [(recipe, False)]
    while pending:
        node, ready = pending.pop()
        if ready:
            yield node
        elif id(node) not in seen and node.symbols:
            seen.add(id(node))
            pending += [(node, True), *((child, False) for child in reversed([*node.children()]))]


class PartlyDefined(Node):
    """A piece of a roll that has no value at some values of its symbols, as a function may."""

    undefined: tuple[tuple[Expr, ...], ...]  # where all the expressions of one tuple are >= 0


def conditions_of(roll: Roll, region: Region) -> Iterator[Condition]:
    """Yield what a mechanic, and the functions that it holds, ask of their symbols."""
    gaps, pending = dict[tuple[Expr, ...], None](), list(roll.contents())
    while pending:
        piece = pending.pop()
        if isinstance(piece, PartlyDefined):
            gaps.update(dict.fromkeys(piece.undefined))
        if isinstance(piece, Node) and not isinstance(piece, Roll):
            pending += piece.contents()
    if gaps:
        yield from where(
            lambda part: not any(all(part.le(0, side) for side in gap) for gap in gaps), region
        )
    yield from roll.conditions(region)


def is_about_a_roll(need: Condition) -> bool:
    return bool((need.expr if isinstance(need, Inequality) else need).atoms(Rolled))


def _whole_for_every_roll(value: Expr) -> Iterator[Boolean]:
    """Yield conditions on chances that make a value an integer, whatever faces are in it."""
    for term in Add.make_args(expand(value)):
        scale, rest = term.as_independent(*value.atoms(Rolled), as_Add=False)
        yield from (Eq(Mod(part, 1), 0) for part in (scale, *rest.atoms(Real)) if part.has(Real))


def gathered(needs: Iterable[Condition], into: Domain) -> Domain:
    rows, others = dict.fromkeys(into.inequalities), dict.fromkeys(into.others)
    for need in needs:
        if not is_about_a_roll(need):  # such needs were proved when the function was traced
            (rows if isinstance(need, Inequality) else others)[need] = None
        elif isinstance(need, Eq) and need.has(Real):  # but with a chance taken for an integer
            others |= dict.fromkeys(_whole_for_every_roll(need.lhs.args[0]))
    return Domain(tuple(rows), tuple(others))


def domain(recipe: Roll) -> Domain:
    """Return the conditions of a recipe."""

    def work() -> Domain:
        found = Domain((), ())
        for node in postorder(recipe):
            found = gathered(conditions_of(node, found.region()), found)
            if S.false in found.others or not found.region():
                names = ", ".join(sorted(s.name for s in recipe.symbols if not s.is_Dummy))
                raise DiceError(f"No value of {names} makes sense of {node!r}.")
        return found

    return remembered(recipe, "domain", work)


def is_impossible(chance: Callable[[Region], Expr], *dice: Roll) -> bool:
    """Tell whether a chance is 0 for every value of the symbols, if that is quick to find."""

    def require_zero(part: Region) -> None:
        if collect_terms(chance(part), part) != 0:
            raise NoClosedForm  # one such case settles it

    try:
        with searching(), cheaply():
            region = Region(row for die in dice for row in domain(die).inequalities)
            with _briefly():
                cases(require_zero, region)
        return True
    except UNANSWERED:
        return False
