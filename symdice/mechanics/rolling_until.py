"""The number of rolls of one die until a run, a total, or a full set of its faces."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from operator import add, mul
from random import Random
from typing import Any

from sympy import Add, Dummy, Expr, Integer, S, Symbol, expand, harmonic

from symdice.errors import DiceError, NoClosedForm
from symdice.exact import whole
from symdice.formulas import waiting
from symdice.formulas.coefficients import coefficient
from symdice.formulas.cumulants import cumulants_from
from symdice.formulas.piecewise import where
from symdice.formulas.ranges import by_cdf
from symdice.formulas.region import INFINITY, Outside, Region, is_infinite
from symdice.formulas.sums import sum_over
from symdice.formulas.tidy import tidy
from symdice.kernels import waits
from symdice.kernels.fields import Element, as_expr, in_pairs
from symdice.kernels.polynomials import require_degree, scalar
from symdice.kernels.series import Series
from symdice.limits import require, require_bits
from symdice.mechanics.domains import is_impossible, not_negative, positive, whole_from
from symdice.mechanics.parts import Values, record, written
from symdice.mechanics.recipe import Bounds, Chances, Need, Recipe, first_answer
from symdice.mechanics.selections import Selection
from symdice.mechanics.totals import repeat
from symdice.mechanics.waiting import Span, Stepped, Wait

_MOST_FACES_WRITTEN_OUT = 20


@record
class Run(Wait):
    """Rolls until the chosen faces have shown ``length`` times in a row."""

    die: Recipe
    faces: Selection
    length: Expr

    def __repr__(self) -> str:
        length = "" if self.length == 1 else f", in_a_row={written(self.length)}"
        return f"rolls_until({self.die!r}, {self.faces!r}{length})"

    def _subs(self, values: Values) -> Recipe:
        return run(self.die.subs(values), self.faces.subs(values), self.length.xreplace(values))

    def needs(self, region: Region) -> Iterator[Need]:
        yield from whole_from(self.length, 1)
        yield from positive(partial(self.faces.chance, self.die), self.shape_symbols, region)

    def _success(self, region: Region) -> Expr:
        chance = tidy(self.faces.chance(self.die, region), region)
        if chance == 0:
            raise Outside
        return chance

    def roll(self, rng: Random) -> int:
        streak, length, turns = 0, int(self.length), self.turns()
        while streak < length:
            turn = next(turns)
            streak = streak + 1 if self.die.roll(rng) in self.faces else 0
        return turn

    def bounds(self, region: Region) -> Bounds:
        certain = self.concrete and self._success(region) == 1
        return self.length, self.length if certain else INFINITY

    def _series(self) -> Series:
        return waits.run_series(self.faces.rolled_chance(self.die), int(self.length))

    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        chance = self._success(region)
        if low == high:
            return waiting.run_exactly(chance, self.length, low, region)
        return by_cdf(
            lambda t, part: 1 - waiting.run_above(chance, self.length, t, part), low, high, region
        )

    def cumulants(self, order: int, region: Region) -> list[Expr]:
        return waiting.run_cumulants(self._success(region), self.length, order, region)

    def pgf(self, x: Symbol, region: Region) -> Expr:
        if self.concrete and not self.symbols:
            return first_answer(
                lambda: self.series().as_expr(x),
                lambda: waiting.run_pgf(self._success(region), self.length, x, region),
            )
        return waiting.run_pgf(self._success(region), self.length, x, region)

    def repeated_chance(self, count: Expr, low: Expr, high: Expr, region: Region) -> Expr:
        """Several waits for one success each are one wait for several successes."""
        if self.length != 1:
            raise NoClosedForm
        return waiting.successes_chance(self._success(region), count, low, high, region)


def run(die: Recipe, faces: Selection, length: object) -> Recipe:
    recipe = Run(die, faces, whole(length, "in_a_row", least=1))
    if is_impossible(partial(faces.chance, die), die):
        raise DiceError(f"The rolling would never end: {die!r} never shows {faces!r}.")
    return recipe


@record
class ToTotal(Stepped):
    """Rolls until their total is ``target`` or more."""

    die: Recipe
    target: Expr

    def __repr__(self) -> str:
        return f"rolls_to_total({self.die!r}, {written(self.target)})"

    def _subs(self, values: Values) -> Recipe:
        return to_total(self.die.subs(values), self.target.xreplace(values))

    def needs(self, region: Region) -> Iterator[Need]:
        yield from whole_from(self.target)
        if not self.die.concrete:
            yield from where(lambda part: part.le(0, self.die.bounds(part)[0]), region)
        if self.die.concrete and self._ends(region)[0] < 0:
            yield not_negative(tidy(self.die.cumulants(1, region)[0], region), strictly=True)
        else:
            rises = partial(self.die.chance, S.One, INFINITY)
            yield from positive(rises, self.shape_symbols, region)

    def _ends(self, region: Region) -> Bounds:
        """Return the die's bounds, made tight where that matters and a table can tell."""
        low, high = self.die.bounds(region)
        if self.die.concrete and not self.die.tight and low <= 0:
            return Recipe.bounds(self.die, region)
        return low, high

    def roll(self, rng: Random) -> int:
        total, turn, target, turns = 0, 0, int(self.target), self.turns()
        while total < target:
            total, turn = total + self.die.roll(rng), next(turns)
        return turn

    def bounds(self, region: Region) -> Bounds:
        if region.le(self.target, 0):
            return S.Zero, S.Zero
        low, high = self._ends(region)
        if not self.concrete:
            return S.One, self.target if region.le(1, low) else INFINITY
        fewest = S.One if is_infinite(high) else region.ceiling(self.target, high)
        return fewest, region.ceiling(self.target, low) if low > 0 else INFINITY

    def _faces(self) -> Chances:
        """Return the chances of the faces that can leave the total short."""
        low, high = self._ends(Region())
        if low < 0:
            if not self.die.finite:
                raise NoClosedForm
            return self.die.window(int(low), int(high))
        return self.die.window(int(low), int(self.target) - 1)

    def _survival(self, last: int) -> list[Element]:
        if self.target <= 0:
            return [0]
        return waits.below_target(self._faces(), int(self.target), last)

    def _series(self) -> Series:
        """Count the rolls that are not 0, and wait for each of them."""
        faces = dict(self._faces())
        if min(faces, default=0) < 0:
            raise NoClosedForm(_FALLING)
        moves = 1 - faces.pop(0, S.Zero)
        target = int(self.target)
        short = waits.below_target({v: p / moves for v, p in faces.items()}, target, target)
        rolls = {n: as_expr(short[n - 1] - short[n]) for n in range(1, len(short))}
        return Series.finite(rolls).compose(waits.geometric(moves))

    def _visits(self, faces: Chances, order: int) -> list[Series]:
        """Return the series whose term k - 1 is the mean of C(T + r - 1, r) for the target k."""
        if min(faces, default=0) < 0:
            raise NoClosedForm(_FALLING)
        ones, renewals = Series.finite({1: S.One}).geometric(), Series.finite(faces).geometric()
        return [ones * renewals**r for r in range(1, order + 1)]

    def rolled_moments(self, order: int) -> list[Expr]:
        if self.target <= 0:
            return [S.One, *[S.Zero] * order]
        series = self._visits(self._faces(), order)
        rising = [terms.coefficient(int(self.target) - 1) for terms in series]
        return waiting.moments_from_binomial(rising, rising=True)

    def _sides(self, region: Region) -> Expr | None:
        """Return s, if the die is d(s)."""
        faces = self.die.fair(region)
        return faces[1] if faces is not None and faces[0] == 1 else None

    def _coin(self, region: Region) -> tuple[Expr, Expr] | None:
        """If the die shows 0 or one other face, return the chance of that and how many it takes."""
        listed = {0: S.Zero, **(self.die.listed or {})} if self.die.concrete else {}
        if len(listed) != 2 or (face := max(listed)) <= 0:
            return None
        return listed[face], region.ceiling(self.target, Integer(face))

    def _moments(self, order: int, region: Region) -> list[Expr]:
        orders = range(1, order + 1)
        if region.le(self.target, 0):
            return [S.One, *[S.Zero] * order]
        if (sides := self._sides(region)) is not None:
            found = [waiting.total_binomial_moment(sides, self.target, r, region) for r in orders]
            return waiting.moments_from_binomial(found)
        if (coin := self._coin(region)) is not None:
            return waiting.successes_moments(*coin, order, region)
        if not self.die.concrete:
            return super()._moments(order, region)
        low, high = self._ends(region)
        if low < 0:
            if high > 1 or order > 2:
                raise NoClosedForm(_FALLING)
            # The total stops right on the target, so Wald's identities give these two.
            mean, variance = self.die.cumulants(2, region)
            wait = self.target / mean
            return [S.One, wait, wait**2 + wait * variance / mean**2][: order + 1]
        z, last = Dummy("z"), self.target - 1
        rising = []
        for r in orders:
            visits = Series.finite({1: S.One}).geometric() * self.die.series().geometric() ** r
            start, formula = coefficient(visits.as_expr(z), z, last)
            early = next((t for t in range(start) if region.le(last, t)), None)
            rising.append(formula if early is None else visits.coefficient(early))
        return waiting.moments_from_binomial(rising, rising=True)

    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        if region.le(self.target, 0):
            return S.One if region.between(low, S.Zero, high) else S.Zero
        if (coin := self._coin(region)) is not None:
            return waiting.successes_chance(*coin, low, high, region)
        if self.concrete and not (low.is_Number and high.is_Number):
            return super()._chance(low, high, region)
        if not region.le(0, self._ends(region)[0]):
            raise NoClosedForm(_FALLING)

        def within(rolls: Expr, part: Region) -> Expr:
            if part.le(rolls, 0):
                return S.Zero
            return 1 - repeat(rolls, self.die).chance(-INFINITY, self.target - 1, part)

        return by_cdf(within, low, high, region)

    def pgf(self, x: Symbol, region: Region) -> Expr:
        if region.le(self.target, 0):
            return S.One
        if (coin := self._coin(region)) is not None:
            return waiting.run_pgf(coin[0], S.One, x, region) ** coin[1]
        if self.concrete:
            return super().pgf(x, region)
        if (sides := self._sides(region)) is not None:
            return waiting.total_pgf(sides, self.target, x, region)
        if not region.le(1, self._ends(region)[0]):
            raise NoClosedForm

        def term(rolls: Expr, part: Region) -> Expr:
            return x**rolls * self.chance(rolls + 1, INFINITY, part)

        return 1 - (1 - x) * sum_over(term, S.Zero, self.target - 1, region)


_FALLING = (
    "With negative faces the generating function is not rational, "
    "but pmf(k), P(...), quantile(q) and sample() work for a numeric target."
)


def to_total(die: Recipe, target: object) -> Recipe:
    recipe = ToTotal(die, whole(target, "The target"))
    if recipe.target.is_Integer and recipe.target <= 0:
        return recipe
    if is_impossible(partial(die.chance, S.One, INFINITY), die):
        raise DiceError(f"The rolling would never end: {die!r} never shows more than 0.")
    if not die.symbols and recipe._ends(Region())[0] < 0:
        mean = die.cumulants(1, Region())[0]
        if mean <= 0:
            fault = "may never end" if mean < 0 else "takes infinitely many rolls on average"
            raise DiceError(f"Rolling to a total {fault}: {die!r} has the mean {written(mean)}.")
    return recipe


@record
class Collect(Stepped):
    """Rolls until every face has shown."""

    die: Recipe

    def __repr__(self) -> str:
        return f"rolls_to_collect({self.die!r})"

    def _subs(self, values: Values) -> Recipe:
        return collect(self.die.subs(values))

    def needs(self, region: Region) -> Iterator[Need]:
        if self.die.concrete:  # a face without a chance would no longer be waited for
            for chance in self.die.outcomes(region).values():
                yield from positive(lambda _, p=chance: p, frozenset(), region)  # type: ignore[misc]

    def _equal_faces(self, region: Region) -> Expr | None:
        """Return the number of faces, if they are equally likely."""
        if (faces := self.die.fair(region)) is not None:
            return faces[1]
        chances = self.die.outcomes(region) if self.die.concrete else {}
        return Integer(len(chances)) if len(set(chances.values())) == 1 else None

    def _faces(self, region: Region) -> Expr:
        if (faces := self._equal_faces(region)) is not None:
            return faces
        if not self.die.concrete:
            raise NoClosedForm
        return Integer(len(self.die.table()))

    @cached_property
    def _size(self) -> int:
        return int(self._faces(Region()))

    def roll(self, rng: Random) -> int:
        seen, turns = set[int](), self.turns()
        while len(seen) < self._size:
            turn = next(turns)
            seen.add(self.die.roll(rng))
        return turn

    def bounds(self, region: Region) -> Bounds:
        if not self.concrete:
            return S.One, INFINITY
        return Integer(self._size), S.One if self._size == 1 else INFINITY

    @cached_property
    def _subsets(self) -> list[tuple[int, Expr]]:
        """The signed number of sets of faces with each total chance."""
        if self.symbols or not all(type(ways) is int for ways in self.die.table().values()):
            weights = [expand(chance) for chance in self.die.outcomes(Region()).values()]
            return [(sign, chance) for chance, sign in waits.signed_subsets(weights).items()]
        require("work", 250 * self._size**2, "Listing the chances of all sets of faces")
        signs = waits.signed_subsets(self.die.table().values())
        return [(sign, Integer(ways) / self.die.ways) for ways, sign in signs.items()]

    def _mixed(self, term: Callable[[Any], Any]) -> Expr:
        """Return a mean over T, given the same mean over a geometric wait for each chance."""
        if all(chance.is_Rational for _, chance in self._subsets):
            return as_expr(in_pairs(add, (sign * term(scalar(p)) for sign, p in self._subsets)))
        return Add(*(sign * term(chance) for sign, chance in self._subsets))

    def _within(self, spans: Sequence[Span]) -> list[Expr]:
        last = max(first if end is None else end for first, end in spans)
        size = last * max(p.q.bit_length() if p.is_Rational else 1 for _, p in self._subsets)
        require_bits(size)
        require("work", len(spans) * len(self._subsets) * (3000 + 10 * size), "Those probabilities")

        def between(first: int, end: int | None, p: Any) -> Any:
            return (1 - p) ** max(first, 0) - (0 if end is None else (1 - p) ** end)

        return [self._mixed(partial(between, *span)) for span in spans]

    def _series(self) -> Series:
        if (faces := self._equal_faces(Region())) is not None:
            require_degree(int(faces), int(faces) * int(faces).bit_length())
            return in_pairs(mul, (waits.geometric(missing / faces) for missing in range(1, faces + 1)))
        require("work", 300 * len(self._subsets) ** 3, "The generating function")
        return in_pairs(add, (waits.geometric(p).scaled(sign) for sign, p in self._subsets))

    def rolled_moments(self, order: int) -> list[Expr]:
        if self._equal_faces(Region()) is not None:
            return super().rolled_moments(order)
        rising = [self._mixed(lambda p, r=r: p**-r) for r in range(1, order + 1)]  # type: ignore[misc]
        return waiting.moments_from_binomial(rising, rising=True)

    def cumulants(self, order: int, region: Region) -> list[Expr]:
        if (faces := self._equal_faces(region)) is not None:
            power_sum = waits.harmonic_number if faces.is_Integer else harmonic
            return waiting.collect_cumulants(faces, order, power_sum)
        if not self.concrete:
            raise NoClosedForm
        return cumulants_from(self.rolled_moments(order))

    def _formula(self, term: Callable[[Expr], Expr], region: Region) -> Expr:
        faces = self._equal_faces(region)
        if faces is not None and not (self.concrete and faces <= _MOST_FACES_WRITTEN_OUT):
            return waiting.over_missing_faces(term, faces)
        if not self.concrete:
            raise NoClosedForm
        return Add(*(sign * term(chance) for sign, chance in self._subsets))

    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        def missed(p: Expr, rolls: Expr) -> Expr:
            return region.power(1 - p, rolls) if p.is_Rational else (1 - p) ** rolls

        def within(rolls: Expr, part: Region) -> Expr:
            if part.lt(rolls, self._faces(part)):
                return S.Zero
            return 1 - self._formula(lambda p: missed(p, rolls), part)

        if low != high:
            return by_cdf(within, low, high, region)
        if region.lt(low, self._faces(region)):
            return S.Zero
        return self._formula(lambda p: p * missed(p, low - 1), region)

    def pgf(self, x: Symbol, region: Region) -> Expr:
        def formula() -> Expr:
            return self._formula(lambda p: waiting.run_pgf(p, S.One, x, region), region)

        if self.concrete and self._equal_faces(region) is not None:
            return first_answer(lambda: self.series().as_expr(x), formula)
        return formula()


def collect(die: Recipe) -> Recipe:
    if die.concrete and not die.finite:
        raise DiceError(f"The rolling would never end: {die!r} has endless faces to collect.")
    return Collect(die)
