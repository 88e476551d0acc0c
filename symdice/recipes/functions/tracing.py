"""Users' functions of faces, held as data, so that dice stay immutable and picklable.

A ``Lookup`` holds the result for each face. A ``Traced`` rule holds the branches that the function
took on stand-ins. An ``Opaque`` rule holds the function itself, and waits for numbers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

from sympy import Expr, Integer, Mod, S, Symbol, floor

from symdice.algebra.inequalities import Inequality, nonnegative
from symdice.base.errors import DiceError, NoClosedForm
from symdice.base.exact import brief
from symdice.formulas.engine.region import Region, cases
from symdice.recipes.conditions import (
    PartlyDefined,
    conditions_of,
    domain,
    is_about_a_roll,
    postorder,
)
from symdice.recipes.constants import Constant, argument
from symdice.recipes.functions.closures import Reach
from symdice.recipes.functions.copying import Held, rebuilt
from symdice.recipes.functions.stand_ins import (
    NegativePower,
    StandIns,
    Unknown,
    Untraceable,
    is_whole,
    run,
)
from symdice.recipes.node import NO_SYMBOLS, Node, Rolled, Values, record, written
from symdice.recipes.recipe import Recipe

Function = Callable[..., Recipe]
Shown = tuple[int, ...]
Guards = tuple[Expr, ...]  # they hold where all are >= 0
Branches = tuple[tuple[Guards, Recipe], ...]
MOST_TRACED_FACES = 4
_MOST_CALLS = 400


class Rule(Node):
    """What to roll next, for some faces."""

    def at(self, faces: Sequence[Expr], region: Region) -> Recipe:
        raise NotImplementedError

    def of(self, faces: Shown) -> Recipe:
        """Return ``at`` for numbers."""
        return self.at([Integer(face) for face in faces], Region())

    def __call__(self, *faces: int) -> Recipe:
        return self.of(faces)

    def subs(self, values: Values) -> Rule:
        raise NotImplementedError

    def results(self) -> list[Recipe] | None:
        """Return every possible result, if there are only so many."""
        return None

    @property
    def function(self) -> Function:
        """The rule as a function of integers."""
        return self.__call__


@record
class Lookup(Rule):
    """A result for each roll. Where it depends on a symbol, it is a ``Traced`` without faces."""

    entries: tuple[tuple[Shown, Recipe | Traced], ...]

    @cached_property
    def _index(self) -> dict[Shown, Recipe | Traced]:
        return dict(self.entries)

    @cached_property
    def _distinct(self) -> list[Recipe | Traced]:
        return list({id(entry): entry for _, entry in self.entries}.values())

    def contents(self) -> Iterator[Node | Expr]:
        return iter(self._distinct)

    def __repr__(self) -> str:
        pairs = (
            f"{v[0] if len(v) == 1 else v}: "
            + (entry.body() if isinstance(entry, Traced) else argument(entry))
            for v, entry in self.entries
        )
        return "{" + ", ".join(pairs) + "}.get"

    def at(self, faces: Sequence[Expr], region: Region) -> Recipe:
        if not all(face.is_Integer for face in faces):
            raise NoClosedForm
        entry = self._index.get(tuple(map(int, faces)), _ZERO)
        return entry.at((), region) if isinstance(entry, Traced) else entry

    def of(self, faces: Shown) -> Recipe:
        entry = self._index.get(faces, _ZERO)  # faces that cannot show have no entry
        return entry.of(()) if isinstance(entry, Traced) else entry

    def subs(self, values: Values) -> Lookup:
        new = {
            id(entry): entry.subs(values).settled()
            if isinstance(entry, Traced)
            else entry.subs(values)
            for entry in self._distinct
        }
        return Lookup(tuple((faces, new[id(entry)]) for faces, entry in self.entries))

    def results(self) -> list[Recipe]:
        plain = [entry for entry in self._distinct if not isinstance(entry, Traced)]
        split = (entry for entry in self._distinct if isinstance(entry, Traced))
        return plain + [result for entry in split for _, result in entry.branches]


@record
class Traced(Rule, PartlyDefined):
    """The branches of a function, and the values of its symbols at which it has no result."""

    variables: tuple[Rolled, ...]
    branches: Branches
    undefined: tuple[Guards, ...] = ()

    def bound(self) -> frozenset[Symbol]:
        return frozenset(self.variables)

    def key(self) -> Any:
        # The variables' identities do not matter. Rules inside this one are less deep.
        names = {
            v: Rolled(v.name, dummy_index=-5 * self.depth - i - 1)
            for i, v in enumerate(self.variables)
        }
        return len(names), self._substituted(names), self.undefined

    def _substituted(self, values: Values) -> Branches:
        left = ((_remaining(guards, values), result) for guards, result in self.branches)
        return tuple((guards, result.subs(values)) for guards, result in left if guards is not None)

    def body(self) -> str:
        """Write the branches as a conditional expression."""
        text = argument(self.branches[-1][1])
        for guards, result in reversed(self.branches[:-1]):
            tests = " and ".join(f"{written(guard)} >= 0" for guard in guards)
            text = f"{argument(result, 1)} if {tests} else {text}"
        return text

    def __repr__(self) -> str:
        return f"lambda {', '.join(v.name for v in self.variables)}: {self.body()}"

    def at(self, faces: Sequence[Expr], region: Region) -> Recipe:
        values = dict(zip(self.variables, faces, strict=True))
        for guards, result in self.branches:
            if all(region.le(0, evaluated(guard, values, region)) for guard in guards):
                if isinstance(result, Constant):
                    return Constant(evaluated(result.value, values, region))
                return result.subs(values)
        return _ZERO  # these faces cannot show

    @cached_property
    def compared(self) -> frozenset[Symbol]:
        """The symbols that the branches were told apart by, and so are taken as integers."""
        every = [*(guards for guards, _ in self.branches), *self.undefined]
        return frozenset(s for guards in every for guard in guards for s in guard.free_symbols)

    def subs(self, values: Values) -> Traced:
        for symbol in self.compared & values.keys():
            if values[symbol].is_integer is False:
                raise DiceError(
                    f"The function compares {symbol}, so it must be a whole number, not "
                    f"{brief(values[symbol])}. Write that number in the function itself."
                )
        left = (_remaining(guards, values) for guards in self.undefined)
        undefined = tuple(guards for guards in left if guards is not None)
        if () in undefined:
            given = ", ".join(f"{s} = {brief(v)}" for s, v in values.items() if s in self.compared)
            raise DiceError(f"At {given}, the function divides by 0 or takes a negative power.")
        return Traced(self.variables, self._substituted(values), undefined)

    def settled(self) -> Recipe | Traced:
        """Return the result of a rule without faces if it has just one, and else the rule."""
        results = {result for _, result in self.branches}
        if len(results) != 1:
            return self
        return (
            Traced((), (((), results.pop()),), self.undefined) if self.undefined else results.pop()
        )

    def results(self) -> list[Recipe] | None:
        results = [result for _, result in self.branches]
        return None if any(result.symbols & self.bound() for result in results) else results


def _remaining(guards: Guards, values: Values) -> Guards | None:
    """Substitute, and keep the guards that are still open. ``None`` if one fails."""
    left = []
    for guard in guards:  # in order, since one may keep the next from dividing by 0
        value = guard.xreplace(values)
        if not value.is_Rational:
            left.append(value)
        elif value < 0:
            return None
    return tuple(left)


@record
class Opaque(Rule):
    """A function that could be neither listed nor traced. It answers for numbers only."""

    held: Held
    waits_for: frozenset[Symbol]

    def contents(self) -> Iterator[Node | Expr]:
        return iter(self.waits_for)

    def __repr__(self) -> str:
        return "<function>"

    @property
    def function(self) -> Function:
        return self.held

    @cached_property
    def _on_numbers(self) -> Function:
        reach = Reach(self.function)
        if not reach.involves_symbols:
            return self.function
        return rebuilt(reach, StandIns(Region(), set(), allowed=False))

    def at(self, faces: Sequence[Expr], region: Region) -> Recipe:
        if self.waits_for or not all(face.is_Integer for face in faces):
            raise NoClosedForm
        try:
            result = self._on_numbers(*map(int, faces))
        except Untraceable:
            raise DiceError(_MAKES_A_SYMBOL) from None
        if result.symbols:
            raise DiceError(_MAKES_A_SYMBOL)
        return result

    def subs(self, values: Values) -> Rule:
        left = (s for old in self.waits_for for s in values.get(old, old).free_symbols)
        return Opaque(self.held.subs(values), frozenset(left))


_MAKES_A_SYMBOL = (
    "The function makes a symbol of its own, which the roll knows nothing of. "
    "Make the symbol, or the die that has it, outside the function."
)
_ZERO = Constant(S.Zero)


def opaque(function: Function, met: Iterable[Symbol] = NO_SYMBOLS) -> Opaque:
    """Hold a function until its symbols, those ``met`` in calling it too, are given numbers."""
    held = function if isinstance(function, Held) else Held.of(function)
    return Opaque(held, Reach(function).symbols.union(met))


def evaluated(expr: Expr, values: Values, region: Region) -> Expr:
    """Substitute, and let the region do each division, since it may split a sum into classes."""
    if isinstance(expr, floor | Mod):
        parts = expr.args if isinstance(expr, Mod) else expr.args[0].as_numer_denom()
        top, bottom = (evaluated(part, values, region) for part in parts)
        if not top.is_Integer or not bottom.is_Integer or bottom != 0:
            return region.divmod(top, bottom)[isinstance(expr, Mod)]
    if not expr.has(floor, Mod):
        return expr.xreplace(values)
    return expr.func(*(evaluated(arg, values, region) for arg in expr.args))


def holds_for_rolls(result: Recipe, region: Region) -> bool:
    """Tell whether a recipe makes sense for every face that the region allows in it."""
    if isinstance(result, Constant) and is_whole(result.value):
        return True
    needs = (need for node in postorder(result) for need in conditions_of(node, region))
    return all(isinstance(n, Inequality) and region.implies(n) for n in needs if is_about_a_roll(n))


def branches_of(
    reach: Reach, faces: Callable[[Region], Iterable[Any]], start: Region, met: set[Symbol]
) -> list[tuple[Region, Recipe | Exception]]:
    """Call a function once for each way that its comparisons can go, and note the symbols met."""
    calls = iter(range(_MOST_CALLS))

    def call(region: Region) -> Recipe | Exception:
        if next(calls, None) is None:
            raise Untraceable
        stand_ins = StandIns(region, met, allowed=not reach.unmasks)
        try:
            return run(rebuilt(reach, stand_ins), faces(region), reach, met)
        except Exception as error:  # fatal only if this case can arise
            return error

    return cases(call, start)


def as_rule(
    variables: tuple[Rolled, ...],
    found: Iterable[tuple[Region, Recipe | Exception]],
    start: Region,
    dice: Sequence[Recipe],
) -> Traced:
    """Return the cases of a function that can arise as a rule, if they make one."""
    branches, undefined = [], []
    for part, result in found:
        guards = tuple(row.expr for row in part.inequalities[len(start.inequalities) :])
        if not isinstance(result, Exception):
            branches.append((guards, result))
        elif isinstance(result, ZeroDivisionError | NegativePower) and not any(
            guard.has(Rolled) for guard in guards
        ):
            undefined.append(guards)
        else:
            raise Untraceable
    rule = Traced(variables, tuple(branches), tuple(undefined))
    rolls = [*dice, *(result for _, result in branches)]
    chances = (s for roll in rolls for node in postorder(roll) for s in node.weight_symbols())
    if not branches or not rule.compared.isdisjoint(chances):  # a chance is not an integer
        raise Untraceable
    return rule


def traced(
    function: Function, dice: Sequence[Recipe], size: int, ascending: bool = True
) -> Traced | Opaque:
    """Trace a function of ``size`` faces of these dice; if that fails, keep it opaque."""
    reach, met = Reach(function), set[Symbol]()
    if size > MOST_TRACED_FACES or reach.unmasks:
        return opaque(function)
    names = ["v"] if size == 1 else [f"v{i + 1}" for i in range(size)]
    variables = tuple(map(Rolled, names))
    start = Region(nonnegative(b - a) for a, b in pairwise(variables) if ascending)

    def is_sound(region: Region, result: Recipe | Exception) -> bool:
        """Tell whether a case has a result that makes sense, or else cannot arise."""
        bounds = [die.bounds(region) for die in dice] or [(S.Zero, S.Zero)]
        low, high = bounds[0]
        for least, most in bounds[1:]:
            low, high = region.min(low, least), region.max(high, most)
        for v in variables:
            region = region.within(v, low, high)
        return not region or (isinstance(result, Recipe) and holds_for_rolls(result, region))

    try:
        known = [row for die in dice for row in domain(die).inequalities]
        found = []
        for part, result in branches_of(
            reach, lambda region: [Unknown(v, region) for v in variables], start, met
        ):
            verdicts = cases(partial(is_sound, result=result), part.given(*known))
            is_fine = all(sound for _, sound in verdicts)
            if isinstance(result, Recipe) and not is_fine:
                raise Untraceable
            if isinstance(result, Recipe) or not is_fine:
                found.append((part, result))
        return as_rule(variables, found, start, dice)
    except (DiceError, Untraceable):
        return opaque(function, met - set(variables))
