"""A fold with a symbol in its pools or in its step.

The function itself waits for numbers. Its formulas come from a trace of its step, by the first of
these that applies:

- a step that adds so much for each die is a total of scores;
- one that adds any amount for each face has its mean and variance by linearity;
- a few dice are summed over one by one;
- any other is a recursion over the faces.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import Any, NoReturn, cast

from sympy import Add, Expr, Mul, S, Sum, Symbol, Tuple

from symdice.base.errors import DiceError, NoClosedForm
from symdice.base.ratios import with_ratios
from symdice.formulas.counting.classes import OfCounts, over_kinds
from symdice.formulas.counting.sweeps import Sweep, over_faces
from symdice.formulas.engine.region import INFINITY, Region, Split
from symdice.formulas.engine.sums import Term, sum_over
from symdice.kernels.pools.evaluator import hashable
from symdice.mechanics.dice.mapping import joint_mean, sorted_mean
from symdice.mechanics.dice.totals import add
from symdice.mechanics.folds.folds import with_numbers, written_fold
from symdice.mechanics.folds.operands import Whole, read_off, wholes
from symdice.mechanics.folds.several import OnPools
from symdice.mechanics.folds.traced_steps import MOST_MOVES, TracedStep, traced_step
from symdice.mechanics.outcomes.codings import WHOLE, Coding, Labels
from symdice.mechanics.outcomes.waiting import OfOutcome, Waiting, as_integer
from symdice.mechanics.pools.groups import Group, face_bounds, stocks
from symdice.mechanics.pools.listing import few_dice
from symdice.mechanics.ties.binding import rolls_once
from symdice.mechanics.ties.mentions import Tally, ties_of
from symdice.recipes.constants import Constant, indicator, is_between
from symdice.recipes.functions.calling import Calls
from symdice.recipes.functions.stand_ins import Untraceable
from symdice.recipes.functions.tracing import Opaque
from symdice.recipes.node import Values, builds, record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition, Roll
from symdice.routes.symbolic import formula


@record
class _Swept(OnPools):
    """A traced fold with an integer result, as a statistic of pools that are rolled once."""

    step: TracedStep
    descending: bool

    def written(self, pools: Sequence[str]) -> str:
        return written_fold(pools, self.descending)

    def steps(self, descending: bool) -> NoReturn:
        raise NoClosedForm  # a table is for the user's own function to give

    def bounds(self, region: Region) -> Bounds:
        return -INFINITY, INFINITY

    def sweep(self, descending: bool) -> Sweep:
        if descending != self.descending:
            raise NoClosedForm
        return self.step.sweep()._replace(result=lambda z, r: as_integer(self.step.outcome(z, r)))


@record
class WaitingFold(Waiting):
    """A fold that cannot run until some symbols have numbers."""

    function: Opaque
    operands: tuple[Recipe, ...]
    descending: bool
    step: TracedStep | None

    def __repr__(self) -> str:
        return written_fold([repr(operand) for operand in self.operands], self.descending)

    def conditions(self, region: Region) -> Iterator[Condition]:
        for pool in wholes(self.operands) or ():
            yield from pool.conditions(region)

    def with_values(self, values: Values) -> Roll:
        operands = tuple(operand.subs(values) for operand in self.operands)
        function = cast(Opaque, self.function.subs(values))
        step = self.step and self.step.with_values(values)
        return _waiting(function, operands, self.descending, step)

    @property
    def gives_integers(self) -> bool:
        return self.step is not None and self.step.gives_integers

    def in_statistics(self, region: Region) -> Recipe:
        """Return a fold on pools that are rolled once as one more statistic of them."""
        pools, step = wholes(self.operands), self.step
        if pools is None or step is None or not step.gives_integers or self._is_on_fresh_pools:
            raise NoClosedForm
        if any(pool.sizes for pool in pools) and not step.skips_absent_faces:
            raise NoClosedForm
        return read_off(_Swept(((),) * len(pools), step, self.descending), self.operands)

    @property
    def _is_on_fresh_pools(self) -> bool:
        return all(isinstance(operand, Whole) for operand in self.operands)

    @cached_property
    def _traced(self) -> tuple[TracedStep, list[Whole]]:
        pools = wholes(self.operands)
        if self.step is None or pools is None or not self._is_on_fresh_pools:
            raise NoClosedForm
        if not self.step.symbols.isdisjoint(self.census.weight_symbols):
            raise NoClosedForm  # the trace took a chance for an integer
        return self.step, pools

    @cached_property
    def _as_a_total(self) -> Recipe:
        step, pools = self._traced
        scores = [Tally(((S.One, score),)) for score in step.scores()]
        totals = (score.over(p.groups, p.sizes) for score, p in zip(scores, pools, strict=True))
        return add(*totals, Constant(step.start[0]))

    def bounds(self, region: Region) -> Bounds:
        if self.step is not None and all(isinstance(shape, bool) for shape in self.step.shapes):
            return S.Zero, S.One
        try:
            return self._as_a_total.bounds(region)
        except NoClosedForm:
            return super().bounds(region)

    def _over_sizes(
        self, mean: Callable[[list[list[Group]], Region], Expr], region: Region
    ) -> Expr:
        """Roll any random numbers of dice first."""
        step, pools = self._traced
        sizes = dict(size for pool in pools for size in pool.sizes)
        if sizes and not step.skips_absent_faces:
            raise NoClosedForm  # the step is also called for the faces of dice that were not rolled

        def given(numbers: list[Expr], inner: Region) -> Expr:
            if not all(inner.le(0, number) for number in numbers):
                return S.Zero
            values: dict[Symbol, Expr] = dict(zip(sizes, numbers, strict=True))
            fixed = ([g.subs(values) for g in pool.groups] for pool in pools)
            return mean([[g for g in pool if g.count != 0] for pool in fixed], inner)

        return joint_mean(list(sizes.values()), given, region)

    def over_outcomes(self, function: OfOutcome, region: Region) -> Expr:
        step, _ = self._traced

        def after_dice(faces: list[Expr], inner: Region) -> Expr:
            state, left = step.first, faces[::-1] if self.descending else faces
            while left:
                count = len([face for face in left if inner.eq(face, left[0])])
                state, left = step.after(state, left[0], [S(count)], inner), left[count:]
            return function(step.outcome(state, inner), inner)

        def mean(pools: list[list[Group]], inner: Region) -> Expr:
            if inner.recurs:
                each = [stocks(pool, inner) for pool in pools]
                return over_faces(each, step.sweep(), self.descending, function, inner)
            if len(pools) > 1 or not step.skips_absent_faces:
                raise NoClosedForm
            return sorted_mean(few_dice(pools[0]), after_dice, inner)

        return self._over_sizes(mean, region)

    @formula("cumulants")
    def _cumulants_of_the_total(self, order: int, region: Region) -> list[Expr]:
        return self._as_a_total.cumulants(order, region)

    @formula("cumulants")
    def _by_linearity(self, order: int, region: Region) -> list[Expr] | None:
        step, _ = self._traced
        if step.gains is None or order > 2:
            return None
        moments = (partial(_moment_of_gains, step, r) for r in range(1, order + 1))
        mean, *squares = (self._over_sizes(moment, region) for moment in moments)
        if not region.is_explicit and Tuple(mean, *squares).has(Sum):
            return None  # sums that did not close read better as they were written
        return [step.start[0] + mean, *(square - mean**2 for square in squares)]

    @formula("pgf")
    def _pgf_of_the_total(self, x: Symbol, region: Region) -> Expr:
        return self._as_a_total.pgf(x, region)

    @formula("chance")
    def _chance_of_the_total(self, low: Expr, high: Expr, region: Region) -> Expr:
        return self._as_a_total.chance(low, high, region)

    @formula("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        if low != high:
            return self._expect(is_between(low, high), region)

        def is_that(state: Any, inner: Region) -> Expr:
            return indicator(isinstance(state, Expr | bool) and inner.eq(as_integer(state), low))

        return self.over_outcomes(is_that, region)

    @formula("expect")
    def _expect(self, function: Term, region: Region) -> Expr:
        if not self.gives_integers:
            raise NoClosedForm
        return self.over_outcomes(lambda state, r: function(as_integer(state), r), region)


@rolls_once.register
def _(node: WaitingFold, child: Roll) -> bool:
    return True


def _moment_of_gains(
    step: TracedStep, order: int, pools: Sequence[Sequence[Group]], region: Region
) -> Expr:
    """Return the mean of what the faces add, or of its square: a sum over faces, or their pairs.

    The counts of one face are binomial, or hypergeometric, and those of two are trinomial.
    """
    groups = list(chain(*pools))
    if not step.skips_absent_faces:  # then each face that is summed over must be one that can show
        faces = {g.shown.fair(region) if g.is_independent else None for g in groups}
        if len(faces) > 1 or None in faces:
            raise NoClosedForm
        if region.le(Add(*(g.count for g in groups)), 0):
            return S.Zero

    def mean_product(faces: list[Expr], power: int, outer: Region) -> Expr:
        def over(g: Group, term: OfCounts, inner: Region) -> Expr:
            stock = g.stock(inner)
            weights = [stock.weight(face, inner) for face in faces]
            rest = (S.One if stock.deck is None else stock.deck) - Add(*weights)
            return g.over_counts([rest, *weights], term, inner)

        def term(counts: list[list[Expr]], inner: Region) -> Expr:
            rows = iter(counts)
            totals = [[Add(*c) for c in zip(*(next(rows) for _ in p), strict=True)] for p in pools]
            gains = (
                step.after([S.Zero], face, [t[place] if t else S.Zero for t in totals], inner)[0]
                for place, face in enumerate(faces, 1)
            )
            return Mul(*gains) ** power

        return over_kinds(groups, over, term, outer)

    low, high = face_bounds(groups, region)

    def from_face(u: Expr, outer: Region) -> Expr:
        alone = mean_product([u], order, outer)
        if order == 1:
            return alone
        return alone + 2 * sum_over(lambda v, r: mean_product([u, v], 1, r), u + 1, high, outer)

    return sum_over(from_face, low, high, region)


def _is_symbolic(operands: Sequence[Recipe]) -> bool:
    return any(operand.shape_symbols - ties_of(operand) for operand in operands)


@builds(WaitingFold)
def _waiting(
    function: Opaque, operands: tuple[Recipe, ...], descending: bool, step: TracedStep | None
) -> Roll:
    if function.waits_for or _is_symbolic(operands):
        return WaitingFold(function, operands, descending, step)
    try:
        return Calls(function.function, ()).ready(by_cases=False)(*operands)  # type: ignore[return-value]
    except (Split, Untraceable):
        raise DiceError(
            "The step makes a symbol of its own. Make it outside the function."
        ) from None


def _on_listed(
    step: Callable[..., Any], faces: Sequence[tuple[int, Any]], state: Any, code: Any, *counts: Any
) -> Any:
    """Call a step with the face itself, where its code is an unknown."""
    *others, (_, last) = faces
    face = next((face for known, face in others if code <= known), last)
    return step(state, with_ratios(face), *counts)


def _listed_faces(operands: Sequence[Recipe], coding: Coding) -> list[tuple[int, Any]]:
    """Return each face that the pools can show, after its code; none if they cannot be listed."""
    if isinstance(coding, Labels):
        return list(enumerate(coding.outcomes))
    tables = [g.shown.small_table for pool in wholes(operands) or () for g in pool.groups]
    if coding.symbols or None in tables:
        return []
    codes = sorted({int(code) for table in tables for code in table or ()})
    return [(code, coding.outcome(code)) for code in codes] if len(codes) <= MOST_MOVES else []


def folded(
    step: Callable[..., Any],
    start: Any,
    operands: Sequence[Recipe],
    coding: Coding,
    descending: bool,
) -> Roll:
    """Return the roll of the last state of a rule. The pools' faces are in that coding."""
    function: Callable[..., Any] = partial(with_numbers, step, hashable(start), descending, coding)
    calls = Calls(function, ())
    if not _is_symbolic(operands):
        try:
            return calls.ready(by_cases=False)(*operands)  # type: ignore[return-value]
        except (Split, Untraceable):  # the step looks at a symbol
            pass
    traced = traced_step(step, start, len(operands)) if coding == WHOLE else None
    if traced is None and (faces := _listed_faces(operands, coding)):
        traced = traced_step(partial(_on_listed, step, faces), start, len(operands))
    return _waiting(calls.held(), tuple(operands), descending, traced)
