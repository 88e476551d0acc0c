"""Turning a user's function into a rule, by the first of three ways that is sure to be right.

1. Where the faces can be listed, call it on each. Its symbols, if any, are replaced by stand-ins,
   so that a comparison with one is noticed, and followed both ways.
2. Trace it, with stand-ins for the faces too.
3. Hold it until ``subs`` has put numbers in place of its symbols.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

from sympy import Add, Expr, Mod, Mul, Pow, Symbol, floor

from symdice.base.errors import DiceError, NoClosedForm, TooLarge
from symdice.base.limits import metered, paced, require, require_table, spend
from symdice.base.progress import progress
from symdice.formulas.engine.region import OutOfSteps, Region, Split, searching
from symdice.kernels.rings.counts import Counts, Ways, tally
from symdice.kernels.totals.mixtures import mixture
from symdice.recipes.constants import Constant
from symdice.recipes.functions.closures import Reach, symbols_of
from symdice.recipes.functions.copying import rebuilt
from symdice.recipes.functions.stand_ins import StandIns, Untraceable, run
from symdice.recipes.functions.tracing import (
    Function,
    Lookup,
    Opaque,
    Rule,
    Shown,
    Traced,
    as_rule,
    branches_of,
    opaque,
    traced,
)
from symdice.recipes.recipe import Recipe

CALL_WORK = 10_000  # units of work to call a user's function and keep its result
_CASE_WORK = 2_000_000  # to follow one case of a comparison with a symbol
_BYTES_PER_FACE, _BYTES_PER_RESULT = 300, 800
_MOST_FACES_BEFORE_TRACING = 200_000
_CALLING = "Calling the function on every face"
_OPERATIONS: dict[type, Callable[[int, int], int]] = {
    Add: operator.add,
    Mul: operator.mul,
    Pow: pow,
    Mod: operator.mod,
    floor: operator.floordiv,
}


class Calls:
    """A user's function, to be called on numeric faces. Every such call is made here."""

    def __init__(self, function: Function, dice: Sequence[Recipe]) -> None:
        self.function, self.dice, self.reach = function, dice, Reach(function)
        self.met: set[Symbol] = set()
        self._watched: Function | None = None

    def ready(self, by_cases: bool) -> Callable[..., Recipe | Traced]:
        """Return what to call. Without ``by_cases``, comparing a symbol raises ``Split``."""
        if not self.reach.involves_symbols:
            return self.function
        return self._by_cases if by_cases else self._undivided

    def _undivided(self, *faces: int) -> Recipe:
        if self._watched is None:
            stand_ins = StandIns(Region(), self.met, allowed=not self.reach.unmasks)
            self._watched = rebuilt(self.reach, stand_ins)
        try:
            return run(self._watched, faces, self.reach, self.met)
        except (TypeError, AttributeError):
            self.function(*faces)  # raises too, unless the stand-ins are to blame
            raise Untraceable from None

    def _by_cases(self, *faces: int) -> Recipe | Traced:
        start = Region()
        found = branches_of(self.reach, lambda _: faces, start, self.met)
        spend("work", len(found) * _CASE_WORK, _CALLING)
        if len(found) == 1 and isinstance(found[0][1], Exception):
            return self._undivided(*faces)  # the error has nothing to do with a comparison
        return as_rule((), found, start, self.dice).settled()

    def listed(self, rolls: Sequence[Shown], by_cases: bool) -> Lookup:
        """Call the function on every roll, keeping one copy of each result."""
        call, entries = self.ready(by_cases), []
        results: dict[Recipe | Traced, Recipe | Traced] = {}
        spend("work", len(rolls) * CALL_WORK, _CALLING)
        spend("table_bytes", len(rolls) * _BYTES_PER_FACE, _CALLING)
        for faces in paced(progress(rolls, "faces"), len(rolls), _CALLING):
            result = call(*faces)
            entries.append((faces, results.setdefault(result, result)))
            if len(entries) % 10_000 == 0:
                require("table_bytes", len(results) * _BYTES_PER_RESULT, _CALLING)
        return Lookup(tuple(entries))

    def held(self) -> Opaque:
        """Return the function as a rule that waits for numbers."""
        return opaque(self.function, self.met)


def rule_for(function: Function, dice: Sequence[Recipe]) -> Rule:
    """Return a function of one face of any of these dice as a rule."""
    with metered(keeps_tables=True):
        if not all(die.finite for die in dice):
            return traced(function, dice, 1)
        try:
            return _listed(function, dice)
        except TooLarge:
            # Tracing is quick, unless the function has a long loop or a map of its own.
            with suppress(OutOfSteps), searching():
                if (rule := _arithmetic(function, dice)) is not None:
                    return rule
            raise


def _listed(function: Function, dice: Sequence[Recipe]) -> Rule:
    faces = sorted({face for die in dice for face in die.table()})
    if len(faces) > _MOST_FACES_BEFORE_TRACING and (rule := _arithmetic(function, dice)):
        return rule
    calls, rolls = Calls(function, dice), [(face,) for face in faces]
    try:
        try:
            return calls.listed(rolls, by_cases=False)
        except Split:
            # Tracing gives the shorter formula, but for a quotient by a symbol, as in v // t.
            rule = _arithmetic(function, dice)
            if rule is None or (rule.undefined and rule.results() is None):
                return calls.listed(rolls, by_cases=True)
            return rule
    except Untraceable:
        return calls.held()


def _arithmetic(function: Function, dice: Sequence[Recipe]) -> Traced | None:
    rule = traced(function, dice, 1)
    return rule if isinstance(rule, Traced) else None


class _SomeStandIns(StandIns):
    """Stand-ins for some of the symbols only."""

    def __init__(self, symbols: frozenset[Symbol]) -> None:
        super().__init__(Region(), set())
        self.symbols = symbols

    def of(self, value: Any) -> Any:
        return super().of(value) if symbols_of(value) & self.symbols else value


def require_uncompared(
    function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], used: Iterable[Symbol]
) -> None:
    """Refuse a game's function if it compared a symbol, which then left no trace in its results.

    Such a function is called as it is, for speed, so ``state == t`` is False without a word. Only
    if it holds a symbol that was never ``used`` are the ``calls`` made again, with a stand-in.
    """
    reach = Reach(function)
    if not (reach.decides and (unused := reach.symbols.difference(used))):
        return
    try:
        watched = rebuilt(reach, _SomeStandIns(unused))
        for arguments in calls:
            watched(*arguments)
    except Split as split:
        name = min(symbol.name for symbol in split.inequality.expr.free_symbols)
        raise DiceError(
            f"The function compares the symbol {name}, and a game's states and moves cannot "
            f"depend on one. Give {name} a number."
        ) from None
    except (Untraceable, Exception):  # noqa: S110
        pass  # it does algebra with the symbol, which a stand-in cannot follow


def mixed_table(branches: Sequence[tuple[Ways, Recipe]]) -> Counts:
    """Return the table of choosing a roll by its ways, and then rolling it."""
    numbers = [(r.value, ways) for ways, r in branches if isinstance(r, Constant)]
    if len(numbers) == len(branches) and all(value.is_Integer for value, _ in numbers):
        return tally((int(value), ways) for value, ways in numbers)
    return mixture((ways, result.table()) for ways, result in branches)


def table_after(counts: Counts, rule: Rule) -> Counts:
    """Return the table of rolling a die, and then what a rule gives for its face."""
    if isinstance(rule, Traced):
        with suppress(NoClosedForm):
            return _table_of_numbers(counts, rule)
    if not isinstance(rule, Lookup):
        require("work", len(counts) * 20 * CALL_WORK, "The table")
    return mixed_table([(ways, rule.of((v,))) for v, ways in counts.items()])


def _table_of_numbers(counts: Counts, rule: Traced) -> Counts:
    """Apply a rule whose results are numbers to Python integers, for speed."""
    branches = []
    for guards, result in rule.branches:
        if not isinstance(result, Constant):
            raise NoClosedForm
        branches.append(([*map(_on_integers, guards)], _on_integers(result.value)))

    def outcome(v: int) -> int:
        return next((f(v) for tests, f in branches if all(test(v) >= 0 for test in tests)), 0)

    spend("work", len(counts) * CALL_WORK, "The table")
    ends = (outcome(v).bit_length() for v in (next(iter(counts)), next(reversed(counts))))
    require_table(len(counts), max(ends))
    return tally((outcome(v), ways) for v, ways in progress(counts.items(), "faces"))


def _on_integers(expr: Expr) -> Callable[[int], int]:
    """Return an expression in one face as a Python function."""
    if expr.is_Integer:
        return lambda _: expr.p
    if expr.is_Symbol:
        return lambda v: v
    if expr.func not in _OPERATIONS:
        raise NoClosedForm
    operation = _OPERATIONS[expr.func]
    operands = expr.args[0].as_numer_denom() if isinstance(expr, floor) else expr.args

    def joined(f: Callable[[int], int], g: Callable[[int], int]) -> Callable[[int], int]:
        return lambda v: operation(f(v), g(v))

    return reduce(joined, map(_on_integers, operands))
