"""A generator over a whole roll, such as ``(v >= 5 for v in r)``, as a function of one item.

Its code is run afresh on one item at a time. That tells what it does on the roll only if no item
leaves a trace for the next, so a generator that could change anything is left to run as it is.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator
from functools import partial
from inspect import GEN_CREATED, getgeneratorstate
from types import BuiltinFunctionType, CellType, FunctionType, GeneratorType
from typing import Any, TypeAlias

from sympy import Expr, Integer, Poly, S

from symdice.base.errors import TooLarge
from symdice.base.exact import exact
from symdice.formulas.engine.region import INFINITY
from symdice.mechanics.dice.faces import Uniform
from symdice.mechanics.ties.mentions import Tally
from symdice.mechanics.whole_rolls.rules import RankedTotal
from symdice.mechanics.whole_rolls.tuples import Faces, SetSizes, Sorted, Walk
from symdice.recipes.constants import Constant, constant
from symdice.recipes.functions.bytecode import reading
from symdice.recipes.functions.calling import rule_for
from symdice.recipes.functions.closures import LIBRARIES, Reach, package
from symdice.recipes.functions.stand_ins import Unknown, Untraceable, is_whole
from symdice.recipes.functions.tracing import Lookup, Rule, Traced, traced
from symdice.recipes.node import Rolled
from symdice.recipes.recipe import Recipe
from symdice.recipes.selections import Predicate, Selection, ranges

Runs: TypeAlias = Callable[[Iterator[Any]], Iterator[Any]]

_HARMLESS_NAMES = frozenset(
    "abs all any bool count divmod get index int len max min pow range sum".split()  # noqa: SIM905
)
_HARMLESS_KINDS = (tuple, list, set, frozenset, dict, Unknown)
_BITS = {Constant(S.Zero), Constant(S.One)}


def _changes_nothing(reach: Reach) -> bool:
    """Tell whether a function, with all that it can get at, only reads."""

    def is_harmless(value: Any) -> bool:
        if type(value) is FunctionType and package(value) not in LIBRARIES:
            read = reading(value.__code__)
            built_in = read.globals - value.__globals__.keys()
            return not read.stores and (built_in | read.attributes) <= _HARMLESS_NAMES
        if type(value) is BuiltinFunctionType:
            return value.__self__ is builtins and value.__name__ in _HARMLESS_NAMES
        return type(value) in _HARMLESS_KINDS

    return all(map(is_harmless, reach.objects.values()))


def comprehension(generator: object) -> Comprehension | None:
    """Return a new generator expression over a whole stand-in, if each item can be taken alone."""
    if type(generator) is not GeneratorType or getgeneratorstate(generator) != GEN_CREATED:
        return None
    code, frame = generator.gi_code, generator.gi_frame
    assert frame is not None  # as it has not started
    known = frame.f_locals
    walk = known.get(".0")  # Python's name for what a generator expression goes through
    if type(walk) is not Walk or not walk.over.is_whole:
        return None
    cells = tuple(
        CellType(known[name]) if name in known else CellType() for name in code.co_freevars
    )
    runs = FunctionType(code, frame.f_globals, None, None, cells)
    reach, readings = Reach(runs), walk.over.readings
    if not reach.symbols.isdisjoint([readings.size, *readings.unknowns.values()]):
        return None
    if not _changes_nothing(reach) or (items := walk.take()) is None:
        return None
    return Comprehension(runs, items, walk.numbered_from)


def _of_item(runs: Runs, join: Callable[[Iterator[Any]], Any], *item: Any) -> Recipe:
    value = join(runs(iter([item if len(item) > 1 else item[0]])))
    if not isinstance(value, int | Integer | Unknown) or not is_whole(exact(value)):
        raise Untraceable
    return constant(value)


def _of_label(score: Callable[[Any], Recipe], labels: tuple[object, ...], code: int) -> Recipe:
    return score(labels[code])


def _some_fail(values: Iterator[Any]) -> bool:
    return not all(values)


class Comprehension:
    """What a generator expression makes of each item of a stand-in."""

    def __init__(self, runs: Runs, items: Sorted, numbered_from: int | None) -> None:
        self.runs, self.items, self.numbered_from = runs, items, numbered_from

    def total(self) -> Any:
        return self._added(sum)

    def any(self) -> bool:
        return bool(self._added(any) >= 1)

    def all(self) -> bool:
        return bool(self._added(_some_fail) < 1)

    def _added(self, join: Callable[[Iterator[Any]], Any]) -> Any:
        """Return the total, over the items, of ``join`` of what the generator yields for each."""
        score, items = partial(_of_item, self.runs, join), self.items
        any_natural = [Uniform(Rolled("most"))]
        if isinstance(items, SetSizes) and self.numbered_from is None:
            return _over_sets(items, _rule(partial(traced, score, any_natural, 1)))
        if not isinstance(items, Faces):
            raise Untraceable
        dice = items.dice()
        if items.labels is not None:
            score = partial(_of_label, score, tuple(items.labels))
        if self.numbered_from is not None:
            rule = _rule(partial(traced, score, dice, 2, ascending=False))
            return _by_ranks(items, rule, self.numbered_from)
        rule = _rule(partial(rule_for, score, dice))
        if (results := rule.results()) is not None and set(results) <= _BITS:
            return items.chosen(_selection(rule))
        return items.readings.of(Tally(((S.One, rule),)))


def _rule(find: Callable[[], Rule]) -> Rule:
    """Return a rule that has a value for every item."""
    try:
        rule = find()
    except TooLarge:
        raise
    except Exception:  # the function must not see it, since a roll may lack the item at fault
        raise Untraceable from None
    parts = [entry for _, entry in rule.entries] if isinstance(rule, Lookup) else [rule]
    if not all(
        isinstance(p, Constant) or (isinstance(p, Traced) and not p.undefined) for p in parts
    ):
        raise Untraceable
    return rule


def _selection(rule: Rule) -> Selection:
    if not isinstance(rule, Lookup) or rule.symbols:
        return Predicate(rule)
    return ranges((S(v), S(v)) for (v,), result in rule.entries if result == Constant(S.One))


def _by_ranks(faces: Faces, rule: Rule, first: int) -> Any:
    """Add up a + b i + c v + e i v over the numbered faces (i, v)."""
    if not isinstance(rule, Traced) or len(rule.branches) != 1 or rule.branches[0][0]:
        raise Untraceable
    (i, v), term = rule.variables, rule.branches[0][1].value  # type: ignore[attr-defined]
    size, region = faces.readings.size, faces.region
    term = term.xreplace({i: size - 1 - i + first if faces.descending else i + first})
    if not term.is_polynomial(i, v) or max((polynomial := Poly(term, i, v)).degree_list()) > 1:
        raise Untraceable
    totals: dict[Expr, Callable[[], Any]] = {
        S.One: faces.length,
        i: lambda: faces.length() * (faces.length() - 1) // 2,
        v: faces.total,
        i * v: lambda: faces.readings.of(RankedTotal(faces.readings.groups)),
    }
    factors = ((polynomial.coeff_monomial(power), total) for power, total in totals.items())
    return sum(Unknown(factor, region) * total() for factor, total in factors if factor != 0)


def _over_sets(sizes: SetSizes, rule: Rule) -> Any:
    """Add up a score that is the same for all sizes from some on."""
    assert isinstance(rule, Traced)
    guards = [guard for guards, _ in rule.branches for guard in guards]
    if rule.symbols or rule.results() is None or not all(map(_is_a_threshold, guards)):
        raise Untraceable
    changes = sorted({1, *(c for guard in guards for c in _crossings(guard) if c > 1)})
    scores = [int(rule.of((size,)).value) for size in changes]  # type: ignore[attr-defined]
    runs = [
        (a, score)
        for a, score, before in zip(changes, scores, [None, *scores], strict=False)
        if score != before
    ]
    ends = [*(S(a - 1) for a, _ in runs[1:]), INFINITY]
    pairs = zip(runs, ends, strict=True)
    return sum(score * sizes.between(S(low), high) for (low, score), high in pairs if score)


def _is_a_threshold(guard: Expr) -> bool:
    return guard.as_coeff_Add()[1].as_coeff_Mul()[1].is_Symbol


def _crossings(guard: Expr) -> tuple[int, int]:
    """Return two integers, one of which is the first at which a threshold changes its verdict."""
    offset, rest = guard.as_coeff_Add()
    root = int(-offset // rest.as_coeff_Mul()[0])
    return root, root + 1
