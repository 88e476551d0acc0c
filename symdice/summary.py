"""Gather what can be said of a roll, and let dice and pools show themselves."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from contextvars import copy_context
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from math import lcm
from time import thread_time
from typing import TYPE_CHECKING, Any, TypeVar

from sympy import Expr, Integer, Rational, S, Symbol, Tuple, preorder_traversal

from symdice.asking import questions
from symdice.base import limits
from symdice.base.clock import allowed, watched
from symdice.base.errors import DiceError, NoClosedForm, TooLarge
from symdice.base.exact import brief
from symdice.display import plots, reports
from symdice.display.latex import latex_text
from symdice.display.summaries import Summary, Table
from symdice.display.tables import Formula, Sheet
from symdice.formulas.engine.region import INFINITY, is_infinite
from symdice.kernels.rings.counts import is_numeric
from symdice.kernels.series.rounded import WHOLE, rounded_terms
from symdice.kernels.totals.mixtures import bits
from symdice.mechanics.outcomes.codings import Over
from symdice.mechanics.outcomes.tuples import as_tuples, encoded
from symdice.mechanics.pools.groups import Group
from symdice.notation.writer.rolls import notation
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Roll

if TYPE_CHECKING:
    from matplotlib.axes import Axes

T = TypeVar("T")
_AT_A_GLANCE = {
    "work": 10**9,
    "table_bytes": 10**8,
    "digits": 100_000,
    "multisets": 100_000,
}
_SECONDS_EACH = 4.0
_SECONDS_IN_ALL = 7.0
_SECONDS_FOR_A_PGF = 3.0
_SECONDS_FOR_A_SPARE_PGF = 0.3
_LONG_TABLE = 60  # outcomes; the generating function is then short only as a product
_TAIL = Rational(1, 1000)  # the most mass left over on each open side of a table of numbers
_LONGEST_EXACT_PLOT = 2000  # outcomes
_ROWS_OF_FORMULAS = 21
_ROWS_OF_ENDLESS_FORMULAS = 8
_LONGEST_FORMULA = 1000  # nodes
_LONGEST_PGF = 200  # nodes, where a table says the same
_LONGEST_ROLL = 200  # characters
_MOST_PARTS = 100_000
_MOST_GROUPS = 20


def _tight() -> AbstractContextManager[None]:
    now = limits.current()
    return limits.size_limits(**{k: min(v, getattr(now, k)) for k, v in _AT_A_GLANCE.items()})


class _TooLong(TooLarge):
    """A formula that nobody would read on a screen."""


def _short(formula: Expr, nodes: int) -> Expr:
    if next(islice(preorder_traversal(formula), nodes, None), None) is not None:
        raise _TooLong
    return formula


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_ROLL else text[:_LONGEST_ROLL] + "..."


def roll_text(recipe: Roll, whole: bool = False) -> str:
    """Return a roll's notation, cut to a line or two unless ``whole``."""
    if whole:
        return notation(recipe)
    return _cut(notation(recipe)) if recipe.size <= _MOST_PARTS else "A very long roll"


def _from_chances(chances: dict[int, Expr], below: Expr, above: Expr) -> Table:
    values = [*chances.values(), below, above]
    if not all(value.is_Rational for value in values):
        return Table(chances, 1, below, above)
    total = lcm(*(value.q for value in values))
    *ways, ways_below, ways_above = (value.p * (total // value.q) for value in values)
    return Table(dict(zip(chances, ways, strict=True)), total, ways_below, ways_above)


def table_of(roll: Roll, whole: bool, rounded: bool = False) -> Table | None:
    """Return a roll's table, cut where it is endless; None if its outcomes depend on symbols.

    With ``rounded``, the chances of a long endless table are good only to 24 decimals.
    """
    code, coding = encoded(roll)
    table = None if coding.symbols else _table_of_integers(code, whole, rounded)
    if table is None or isinstance(roll, Recipe):
        return table
    return replace(table, outcome=coding.outcome, is_of_numbers=isinstance(coding, Over))


def _table_of_integers(recipe: Recipe, whole: bool, rounded: bool) -> Table | None:
    with questions.answering(recipe, "the table"):
        if not recipe.symbols and recipe.finite and is_numeric(counts := recipe.table()):
            limits.require_table(len(counts), bits(counts))  # it may be cached from a larger job
            return Table(counts, recipe.ways)
        least, most = low, high = questions.extent(recipe)
    if is_infinite(least) or is_infinite(most):
        if not recipe.has_numeric_shape or (recipe.symbols and is_infinite(least)):
            return None
        if recipe.symbols:
            high = low + _ROWS_OF_ENDLESS_FORMULAS - 1
        else:
            low = questions.quantile(recipe, _TAIL) if is_infinite(least) else least
            high = questions.quantile(recipe, 1 - _TAIL) if is_infinite(most) else most
    elif not recipe.has_numeric_shape and high - low >= _ROWS_OF_FORMULAS:
        return None
    elif recipe.symbols and not whole and high - low >= 3 * _ROWS_OF_FORMULAS:
        raise _TooLong
    below = S.Zero if low == least else questions.chance(recipe, -INFINITY, Integer(low - 1))
    above = S.Zero if high == most else questions.chance(recipe, Integer(high + 1), INFINITY)
    if (
        rounded
        and not recipe.finite
        and high - low > _LONGEST_EXACT_PLOT
        and (below + above).is_Rational
    ):
        with suppress(NoClosedForm):  # not every endless roll has a series
            ways = rounded_terms(recipe.series(), int(low), int(high))
            return Table(ways, WHOLE, int(below * WHOLE), int(above * WHOLE))
    chances = questions.pmf(recipe, int(low), int(high))
    if not whole:
        chances = {outcome: _short(p, _LONGEST_FORMULA) for outcome, p in chances.items()}
    return _from_chances(chances, below, above) if chances else None


class _Asker:
    """Asks questions about one roll, and keeps a note of each that goes unanswered."""

    def __init__(self, whole: bool, seconds: float = _SECONDS_IN_ALL) -> None:
        self.whole = whole
        self.deadline = thread_time() + seconds
        self.notes: list[str] = []

    def _briefly(self, question: Callable[[], T]) -> T:
        # Estimates cannot foresee how long SymPy will take, so there is a deadline as well.
        with _tight(), allowed(min(_SECONDS_EACH, self.deadline - thread_time())):
            return watched(question)
        raise TooLarge

    def ask(self, what: str, method: str, question: Callable[[], T]) -> T | None:
        try:
            # In a copy of the context, no limit can outlast a question that was cut short.
            return question() if self.whole else copy_context().run(self._briefly, question)
        except _TooLong:
            self.notes.append(f"The {what} is too long to show. Ask for it with {method}.")
        except TooLarge as refusal:
            why = refusal if self.whole else f"It is too large to display; {method} tries harder."
            self.notes.append(f"The {what} is left out. {why}")
        except NoClosedForm as refusal:
            self.notes.append(str(refusal))
        except Exception as error:  # whatever is wrong with a roll, its display must not raise
            if self.whole:
                raise
            self.notes.append(f"The {what} is left out. {type(error).__name__}: {_cut(str(error))}")
        return None

    def formula(self, what: str, method: str, question: Callable[[], Expr]) -> Expr | None:
        if self.whole:
            return self.ask(what, method, question)
        return self.ask(what, method, lambda: _short(question(), _LONGEST_FORMULA))

    def conditions(self, recipe: Roll) -> Any:
        def question() -> Any:
            with questions.answering(recipe, "the conditions"):
                return questions.conditions(recipe)

        return self.ask("list of conditions", ".conditions", question)


def _variable(recipe: Roll) -> Symbol:
    taken = {symbol.name for symbol in recipe.symbols}
    names = ("x", "z", "y", "x" + "".join(sorted(taken)))
    return Symbol(next(name for name in names if name not in taken))


def _pgf(recipe: Roll, whole: bool, table: Table | None) -> tuple[Expr | None, list[str]]:
    """Seek the generating function; only a short one if ``table`` already says the same."""
    what, x = "generating function", _variable(recipe)
    if table is not None and table.says_all:
        spare = len(table.ways) > _LONG_TABLE
        asker = _Asker(False, _SECONDS_FOR_A_SPARE_PGF if spare else _SECONDS_FOR_A_PGF)
        pgf = asker.ask(what, "pgf()", lambda: _short(questions.pgf(recipe, x), _LONGEST_PGF))
    else:
        asker = _Asker(whole, _SECONDS_FOR_A_PGF)
        pgf = asker.formula(what, "pgf()", lambda: questions.pgf(recipe, x))
    if pgf is not None and x.name != "x":
        asker.notes.append(f"The generating function is in {x}, since the roll uses x.")
    return pgf, asker.notes


def _without_numbers(roll: Roll, title: str, conditions: Any, asker: _Asker) -> Summary:
    """Labels have only a table. Tuples of numbers have a mean and a variance for each part too."""
    table, notes = None, []
    with suppress(DiceError):
        encoded(roll)  # tuples with endless parts have no table
        table = asker.ask("table", "pmf()", lambda: table_of(roll, asker.whole))

    def of_each_part(question: Callable[[Roll], Expr]) -> Expr | None:
        with suppress(DiceError):
            parts = as_tuples(roll)
            if all(part.is_of_numbers for part in parts.parts):
                return Tuple(*(question(parts.marginal(i)) for i in range(len(parts.parts))))
        return None

    mean = asker.ask("mean", "marginal(i).mean()", lambda: of_each_part(questions.mean))
    variance = asker.ask(
        "variance", "marginal(i).variance()", lambda: of_each_part(questions.variance)
    )
    if table is None and not asker.notes:
        notes = ["There is no table. Ask for one outcome with pmf(k), or for marginal(i)."]
    return Summary(title, conditions, mean, variance, table=table, notes=(*asker.notes, *notes))


def summarize(recipe: Roll, whole: bool = False) -> Summary:
    """Return a roll's main facts, and notes on those that are missing.

    By default this does little work and raises nothing. With ``whole`` it works to the limits in
    force, and raises ``TooLarge`` for a table that passes them.
    """
    asker = _Asker(whole)
    roll = asker.ask("roll's notation", "str()", lambda: roll_text(recipe, whole)) or "A roll"
    conditions = asker.conditions(recipe)
    if conditions is None:  # no formula is shown without its conditions
        return Summary(roll, notes=tuple(asker.notes))
    if recipe.is_an_event:
        chance = asker.formula("probability", "P()", lambda: questions.mean(recipe))
        if chance is None:
            return Summary(roll, conditions, is_event=True, notes=tuple(asker.notes))
        chances = {outcome: p for outcome, p in ((0, 1 - chance), (1, chance)) if p != 0}
        either = _from_chances(chances, S.Zero, S.Zero)
        return Summary(roll, conditions, chance, chance * (1 - chance), None, either, True)
    if not recipe.is_of_numbers:
        return _without_numbers(recipe, roll, conditions, asker)
    if whole and not recipe.symbols:
        try:
            table = table_of(recipe, whole)
        except NoClosedForm as refusal:
            table = None
            asker.notes.append(str(refusal))
    else:
        table = asker.ask("table", "pmf()", lambda: table_of(recipe, whole))
    mean = asker.formula("mean", "mean()", lambda: questions.mean(recipe))
    variance = asker.formula("variance", "variance()", lambda: questions.variance(recipe))
    pgf, pgf_notes = _pgf(recipe, whole, table)
    notes, x = tuple(asker.notes), _variable(recipe).name
    return Summary(roll, conditions, mean, variance, pgf, table, False, notes, tuple(pgf_notes), x)


@lru_cache(maxsize=1)  # Jupyter asks for each format in turn
def _at_a_glance(recipe: Roll, within: limits.Limits) -> Summary:
    return summarize(recipe)


def plot_recipes(
    recipes: Sequence[Roll], kind: str, labels: Sequence[str] | None, ax: Axes | None
) -> Axes:
    """Draw the distributions of rolls without symbols."""
    if not isinstance(kind, str) or kind not in plots.KINDS:
        raise DiceError(f"Plot 'pmf', 'at_least' or 'at_most', not {brief(kind)}.")
    tables = []
    for recipe in recipes:
        if names := sorted(symbol.name for symbol in recipe.symbols):
            raise DiceError(
                f"A plot of a roll needs a number for {' and '.join(names)}: use subs, or --set on "
                f"the command line. For a formula, write plot(X.mean(), ({names[0]}, low, high))."
            )
        table = table_of(recipe, whole=True, rounded=True)
        assert table is not None
        tables.append(table)
    return plots.draw_tables(tables, labels or [roll_text(r) for r in recipes], kind, ax)


class _Shows:
    __slots__ = ()

    def __init_subclass__(cls) -> None:
        # IPython prefers a class's own __repr__ to an inherited _repr_pretty_.
        cls._repr_pretty_ = _Shows._repr_pretty_  # type: ignore[method-assign]

    def _text(self, width: int, unicode: bool) -> str:
        raise NotImplementedError

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Print in full for IPython, but only the repr inside a list or a dict."""
        if len(printer.stack) > 1:
            printer.text(repr(self))
        else:
            encoding = getattr(sys.stdout, "encoding", None) or "ascii"
            printer.text(self._text(printer.max_width, encoding.lower().startswith("utf")))


class ShowsDie(_Shows):
    """The display methods of a die."""

    __slots__ = ()
    _recipe: Any

    def _summary(self, whole: bool = False) -> Summary:
        if whole:
            return summarize(self._recipe, whole=True)
        return _at_a_glance(self._recipe, limits.current())

    def _repr_html_(self) -> str:
        return reports.as_html([self._summary()])

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {reports.latex_lines(self._summary(), full=False)}$"

    def _text(self, width: int, unicode: bool) -> str:
        return reports.as_text([self._summary()], width, unicode)

    def plot(self, kind: str = "pmf", ax: Axes | None = None) -> Axes:
        """Draw the ``"pmf"``, ``"at_least"`` or ``"at_most"`` chances, and return the axes.

        >>> from symdice import d
        >>> axes = (2 @ d(6)).plot("at_least")
        """
        return plot_recipes([self._recipe], kind, None, ax)


class ShowsPool(_Shows):
    """The display methods of a pool."""

    __slots__ = ()
    _groups: tuple[Group, ...]
    _sizes: Any
    _coding: Any
    sum: Callable[..., Any]

    def _sheet(self) -> Sheet:
        asker, sizes = _Asker(whole=False), dict(self._sizes)
        rows: list[tuple[Any, ...]] = [
            (
                roll_text(sizes[group.count]) if group.count in sizes else group.count,
                roll_text(self._coding.decoded(group.die))
                + ", without replacement" * (not group.is_independent)
                + ", exploding into more dice" * (group.adds is not None),
            )
            for group in self._groups[:_MOST_GROUPS]
        ]
        if len(self._groups) > _MOST_GROUPS:
            rows.append(("...", f"and {len(self._groups) - _MOST_GROUPS:,} more groups"))
        formulas = []
        is_numbers = isinstance(self._coding, Over)
        total = asker.ask("total", "sum()", lambda: self.sum()._recipe) if is_numbers else None
        if total is not None and (conditions := asker.conditions(total)) is not None:
            mean = asker.formula("mean total", "sum().mean()", lambda: questions.mean(total))
            formulas = [Formula("Mean total", mean, conditions)] * (mean is not None)
        hint = (
            "For a distribution, read a number off the pool: sum(), keep_highest(), count(6), ..."
        )
        notes = [*asker.notes, hint]
        return Sheet(_cut(repr(self)), ("How many", "Die"), rows, (), formulas, notes, left=[1])

    def _repr_html_(self) -> str:
        return self._sheet().html()

    def _repr_latex_(self) -> str:
        return f"${latex_text(_cut(repr(self)))}$"

    def _text(self, width: int, unicode: bool) -> str:
        return self._sheet().text(width, unicode)
