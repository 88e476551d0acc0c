"""Chosen faces: ranges of them, or a predicate."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from operator import add

from sympy import Add, Expr, Integer, S, ceiling, floor

from symdice.algebra.inequalities import is_integer_valued
from symdice.algebra.reals import Real, as_real, is_declared_real
from symdice.base.errors import NoClosedForm
from symdice.base.exact import exact, plus, whole
from symdice.formulas.engine.region import INFINITY, Region, as_python, is_infinite
from symdice.kernels.series.series import Series
from symdice.recipes.constants import Constant
from symdice.recipes.functions.tracing import Opaque, Rule
from symdice.recipes.node import Node, builds, record, written
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.series_maps import image_series
from symdice.routes.numeric import fraction

_MOST_RANGES_ONE_BY_ONE = 8
_MOST_LISTED = 30


class Selection(Node):
    def __contains__(self, face: object) -> bool:
        """Tell whether a concrete selection has a face, given as an int."""
        return self.has(Integer(face), Region())

    def has(self, face: Expr, region: Region) -> bool:
        raise NotImplementedError

    def hull(self, region: Region) -> Bounds:
        """Return limits that enclose the chosen faces."""
        return -INFINITY, INFINITY

    @property
    def single(self) -> Expr | None:
        """The one chosen face, if there is just one."""
        return None

    def chance(
        self, die: Recipe, region: Region, low: Expr = -INFINITY, high: Expr = INFINITY
    ) -> Expr:
        """Return the chance that a die shows a chosen face from ``low`` to ``high``."""
        if self.has_numeric_shape and low.is_Number and high.is_Number and die.has_numeric_shape:
            if not die.finite:
                return Selection.rolled_chance(self, die, low, high)
            if die.small_table is not None:
                return Add(
                    *(p for v, p in die.small_table.items() if v in self and low <= v <= high)
                )

        def counts(face: Expr, inner: Region) -> Expr:
            return S.One if inner.between(low, face, high) and self.has(face, inner) else S.Zero

        return die.expect(counts, region)

    def rolled_chance(self, die: Recipe, low: Expr = -INFINITY, high: Expr = INFINITY) -> Expr:
        """Return ``chance`` by the numeric route."""
        ends = [None if is_infinite(end) else int(end) for end in (low, high)]
        if not die.finite:
            return self.part_of(die.series()).between(*ends).total()
        chosen = (ways for v, ways in die.table().items() if v in self and low <= v <= high)
        return fraction(sum(chosen), die.ways)

    def part_of(self, series: Series) -> Series:
        """Return the chosen terms of a series."""
        return image_series(series, lambda v, region: Constant(v) if self.has(v, region) else None)


@record
class Ranges(Selection):
    ranges: tuple[Bounds, ...]  # ascending and apart, when they are all numbers
    is_strict: bool = False  # whether an end is 1 past a symbolic threshold, as from > or <

    def key(self) -> tuple[Bounds, ...]:
        return self.ranges

    def __repr__(self) -> str:
        """Write the arguments that choose these faces."""
        if self.single is not None:
            return written(self.single)
        if len(self.ranges) == 1:
            ends = zip(("at_least", "at_most"), self.ranges[0], strict=True)
            return (
                ", ".join(f"{k}={written(v)}" for k, v in ends if not is_infinite(v))
                or "at_most=oo"
            )
        faces = (
            [written(low)]
            if low == high
            else [f"*range({written(low)}, {written(high + 1)})"]
            if not (high - low).is_Integer or high - low > _MOST_LISTED
            else [written(low + i) for i in range(high - low + 1)]
            for low, high in self.ranges
        )
        return f"[{', '.join(word for words in faces for word in words)}]"

    @cached_property
    def _ends(self) -> tuple[Sequence[float], Sequence[float]]:
        return [as_python(a) for a, _ in self.ranges], [as_python(b) for _, b in self.ranges]

    def __contains__(self, face: object) -> bool:
        lows, highs = self._ends
        assert isinstance(face, int)
        i = bisect_right(lows, face)
        return i > 0 and face <= highs[i - 1]

    def has(self, face: Expr, region: Region) -> bool:
        if face.is_Integer and self.has_numeric_shape:
            return face.p in self
        return any(region.between(low, face, high) for low, high in self.ranges)

    def hull(self, region: Region) -> Bounds:
        if not self.ranges:
            return S.One, S.Zero
        lows, highs = zip(*self.ranges, strict=True)
        return reduce(region.min, lows), reduce(region.max, highs)

    @property
    def single(self) -> Expr | None:
        (low, high), *others = self.ranges or [(0, 1)]
        return low if low == high and not others else None

    def apart(self, region: Region) -> Sequence[Bounds]:
        """Return ranges that do not overlap."""
        if self.has_numeric_shape or len(self.ranges) == 1:
            return self.ranges
        found: list[Bounds] = []
        for low, high in self.ranges:
            if region.le(low, high):
                for other in list(found):
                    if region.le(low, other[1]) and region.le(other[0], high):
                        found.remove(other)
                        low, high = region.min(low, other[0]), region.max(high, other[1])
                found.append((low, high))
        return found

    def chance(
        self, die: Recipe, region: Region, low: Expr = -INFINITY, high: Expr = INFINITY
    ) -> Expr:
        if not self.ranges:
            require_known_integers(die)
        many = len(self.ranges) > _MOST_RANGES_ONE_BY_ONE
        if many and self.has_numeric_shape and die.finite and low.is_Number and high.is_Number:
            return Selection.rolled_chance(self, die, low, high)
        parts = ((region.max(a, low), region.min(b, high)) for a, b in self.apart(region))
        return plus(*(die.chance(a, b, region) for a, b in parts))

    def rolled_chance(self, die: Recipe, low: Expr = -INFINITY, high: Expr = INFINITY) -> Expr:
        if not self.ranges:
            require_known_integers(die)
        if len(self.ranges) > _MOST_RANGES_ONE_BY_ONE and die.finite:
            return super().rolled_chance(die, low, high)
        parts = [(max(a, low, key=as_python), min(b, high, key=as_python)) for a, b in self.ranges]
        if (-INFINITY, INFINITY) in parts:
            return S.One
        return plus(*(die.rolled_chance(a, b) for a, b in parts if as_python(a) <= as_python(b)))

    def part_of(self, series: Series) -> Series:
        ends = ([None if is_infinite(end) else int(end) for end in pair] for pair in self.ranges)
        return reduce(add, (series.between(*pair) for pair in ends), Series.finite({}))


@record
class Predicate(Selection):
    rule: Rule  # to the constant 1 or 0

    def __repr__(self) -> str:
        return repr(self.rule)

    def has(self, face: Expr, region: Region) -> bool:
        return self.rule.at([face], region) == Constant(S.One)


def has_uncalled_function(die: Recipe) -> bool:
    """Tell whether a die holds a function that could be neither listed nor traced."""
    seen, pending = set[int](), list[Node | Expr]([] if die.plainly_finite else [die])
    while pending:
        if isinstance(node := pending.pop(), Opaque):
            return True
        is_traced = isinstance(node, Recipe) and node.gives_integers
        if isinstance(node, Node) and not is_traced and id(node) not in seen:
            seen.add(id(node))
            pending += node.contents()
    return False


def require_known_integers(die: Recipe) -> None:
    """Refuse to say that a die never shows a fraction, if an uncalled function may give one."""
    if has_uncalled_function(die):
        raise NoClosedForm


def ranges(pairs: Iterable[Bounds], is_strict: bool = False) -> Ranges:
    given = list(dict.fromkeys(pairs))
    if not all(end.is_Number for pair in given for end in pair):
        return Ranges(tuple(given), is_strict)
    joined: list[Bounds] = []
    for low, high in sorted(given, key=lambda pair: as_python(pair[0])):
        if as_python(low) > as_python(high) or low is INFINITY or high is S.NegativeInfinity:
            continue
        if joined and as_python(low) <= as_python(joined[-1][1]) + 1:
            joined[-1] = joined[-1][0], max(high, joined[-1][1], key=as_python)
        else:
            joined.append((low, high))
    return Ranges(tuple(joined))


@builds(Ranges)
def _whole_ranges(pairs: Iterable[Bounds], is_strict: bool) -> Ranges:
    def end(bound: Expr, inwards_is_up: bool) -> Expr:
        if bound.has(Real):  # a symbol has turned out to be a chance
            return rounded(bound, up=inwards_is_up != is_strict)
        return bound if is_infinite(bound) else whole(bound, "A face or threshold")

    return ranges(((end(low, True), end(high, False)) for low, high in pairs), is_strict)


def rounded(value: object, up: bool) -> Expr:
    """Return the nearest integer on one side of a threshold, which may be infinite."""
    if (
        value is INFINITY
        or value is S.NegativeInfinity
        or (isinstance(value, float) and abs(value) == float("inf"))
    ):
        return S(value)
    number = exact(value, "A threshold")
    number = as_real(number, filter(is_declared_real, number.free_symbols))
    return number if is_integer_valued(number) else ceiling(number) if up else floor(number)


def between(low: object, high: object) -> Ranges:
    return ranges([(rounded(low, up=True), rounded(high, up=False))])
