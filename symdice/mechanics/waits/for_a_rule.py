"""The number of rolls until a user's rule holds of the last few."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise, product
from random import Random

from sympy import Add, Dummy, Expr, Integer, Mul, S, Symbol

from symdice.algebra.inequalities import nonnegative
from symdice.base.errors import DiceError, NoClosedForm, TooLarge
from symdice.base.limits import metered, require
from symdice.formulas.dice.cumulants import cumulants_from
from symdice.formulas.engine.like_terms import collect_terms
from symdice.formulas.engine.ranges import by_cdf
from symdice.formulas.engine.recursions import Again, recursion
from symdice.formulas.engine.region import INFINITY, Outside, Region, Split, cases
from symdice.formulas.waits import sequences
from symdice.formulas.waits.sequences import Ranks, by_first_showing
from symdice.kernels.markov.automata import Weight, as_moves, explored, watching_last_rolls
from symdice.kernels.markov.chains import Moves
from symdice.kernels.rings.weights import collapsed, ways_as_expr
from symdice.mechanics.dice.mapping import joint_mean
from symdice.mechanics.outcomes.codings import Coding
from symdice.mechanics.outcomes.functions import faces_to_try
from symdice.mechanics.waits.chain_length import Steps, Walked, steps_to_an_end
from symdice.mechanics.waits.wait import written_die
from symdice.recipes.conditions import is_impossible, positive
from symdice.recipes.constants import Constant, indicator
from symdice.recipes.functions.calling import CALL_WORK, Calls
from symdice.recipes.functions.stand_ins import Untraceable
from symdice.recipes.functions.tracing import Function, Opaque, Rule, Shown, Traced, traced
from symdice.recipes.node import builds, record
from symdice.recipes.recipe import Bounds, Recipe
from symdice.recipes.roll import Condition
from symdice.routes.memo import if_cheap
from symdice.routes.symbolic import fallback, recursive

_YES = Constant(S.One)
_MOST_SUMMED_OVER = 4  # rolls
_CALLING = "Calling the rule on all that the last rolls can be"


@record
class UntilRule(Walked):
    """Rolls until a rule holds of the last ``length`` of them, oldest first.

    For listed faces this is a chain whose state is the last length - 1 rolls, with states of the
    same future merged. With symbolic sides there is a formula if the rule sees only which rolls
    are equal, or whether one roll is above the one before, or is as likely to hold after any rolls.
    """

    die: Recipe
    rule: Rule  # to the constant 1 or 0
    length: int
    coding: Coding

    def __repr__(self) -> str:
        return f"rolls_until({written_die(self.die, self.coding)}, when=<function>)"

    def conditions(self, region: Region) -> Iterator[Condition]:
        """If the rule can hold of the first rolls, it can of any later ones, and some day will."""
        if not isinstance(self.rule, Opaque):
            yield from positive(self._holds_at_once, self.shape_symbols, region)

    def _holds(self, faces: Sequence[Expr], region: Region) -> bool:
        return self.rule.at(faces, region) == _YES

    def _holds_next(self, seen: Sequence[Expr], region: Region, power: int = 1) -> Expr:
        """Return the mean, over earlier rolls, of a power of the chance that the next ends it."""
        if len(seen) < self.length - 1:
            return self.die.expect(lambda v, r: self._holds_next([*seen, v], r, power), region)
        return self.die.expect(lambda v, r: indicator(self._holds([*seen, v], r)), region) ** power

    def _holds_at_once(self, region: Region) -> Expr:
        if (chances := self.die.small_table) is None:
            return self._holds_next([], region)
        rolls = product(map(Integer, chances), repeat=self.length)
        passing = (faces for faces in rolls if self._holds(faces, region))
        return Add(*(Mul(*(chances[v.p] for v in faces)) for faces in passing))

    def roll(self, rng: Random) -> int:
        last: tuple[int, ...] = ()
        turns = self.turns()
        while True:
            turn, last = next(turns), (*last, self.die.roll(rng))[-self.length :]
            if turn >= self.length and self.rule.of(last) == _YES:
                return turn

    def bounds(self, region: Region) -> Bounds:
        if self.has_numeric_shape and self.die.finite:
            return self._steps().bounds(region)
        return Integer(self.length), INFINITY

    def _watching(
        self, weights: Mapping[int, Weight], holds: Callable[[Shown], bool], total: Weight = 1
    ) -> Moves:
        require("work", len(weights) ** self.length * CALL_WORK, _CALLING)
        return as_moves(watching_last_rolls(weights, self.length, holds), total)

    def _moves(self) -> Moves:
        if not self.die.finite:
            raise NoClosedForm
        ways = {v: w if type(w) is int else ways_as_expr(w) for v, w in self.die.table().items()}
        moves = self._watching(ways, lambda v: self.rule.of(v) == _YES, collapsed(self.die.ways))
        if all(moves):
            raise self.never_ends()
        return moves

    def never_ends(self) -> DiceError:
        return DiceError(
            f"The rolling would never end: the rule holds of no {self.length} rolls of "
            f"{written_die(self.die, self.coding)}."
        )

    def _by_order(self, region: Region) -> dict[Ranks, bool] | None:
        """Return the rule for each way that the rolls can compare, if nothing else matters."""
        if not isinstance(self.rule, Traced) or self.die.fair(region) is None:
            return None

        def verdicts(ranks: Ranks) -> set[bool]:
            faces = [Dummy() for _ in set(ranks)]
            rising = Region(nonnegative(b - a - 1) for a, b in pairwise(faces))
            found = cases(lambda part: self._holds([faces[i] for i in ranks], part), rising)
            return {verdict for _, verdict in found}

        def work() -> dict[Ranks, bool] | None:
            found = {ranks: verdicts(ranks) for ranks in sequences.orderings(self.length)}
            is_settled = all(len(verdict) == 1 for verdict in found.values())
            return {ranks: v.pop() for ranks, v in found.items()} if is_settled else None

        return if_cheap(self, "by order", work)

    def _sides(self, region: Region) -> Expr:
        faces = self.die.fair(region)
        assert faces is not None
        return faces[1]

    def _monotone(self, region: Region) -> tuple[Expr, int] | None:
        """If the rolls go on while they keep one direction, return the sides and the sign."""
        holds = self._by_order(region) if self.length == 2 else None
        if holds is None or holds[0, 1] == holds[1, 0]:
            return None
        return self._sides(region), 1 if holds[0, 0] else -1

    def _small_chain(self, region: Region) -> Steps:
        """Return a chain with the same number of steps, whose chances may hold any symbol."""
        moves = self._by_equalities(region) or self._by_faces(region) or self._memoryless(region)
        if all(moves):
            raise Outside
        return steps_to_an_end(moves)

    def _by_faces(self, region: Region) -> Moves | None:
        try:
            chances = self.die.outcomes(region)
        except NoClosedForm:
            return None
        return self._watching(chances, lambda faces: self._holds([*map(Integer, faces)], region))

    def _by_equalities(self, region: Region) -> Moves | None:
        holds = self._by_order(region)
        if holds is None or any(holds[by_first_showing(r)] != holds[r] for r in holds):
            return None
        sides = self._sides(region)
        sides = next((S(few) for few in range(1, self.length) if region.le(sides, few)), sides)
        step = sequences.equalities_step(sides, self.length, holds.__getitem__)
        nothing_seen: Ranks | None = ()
        return as_moves(explored(nothing_seen, step)[1])

    def _memoryless(self, region: Region) -> Moves:
        """If the chance of ending next has no variance over the earlier rolls, it is constant."""
        chance = collect_terms(self._holds_at_once(region), region)
        if collect_terms(self._holds_next([], region, 2) - chance**2, region) != 0:
            raise NoClosedForm
        last = [(self.length, chance), (self.length - 1, 1 - chance)]
        first = (((i + 1, S.One),) for i in range(self.length - 1))
        return (*first, tuple(move for move in last if move[1] != 0), ())

    @fallback("cumulants")
    def _cumulants(self, order: int, region: Region) -> list[Expr]:
        if monotone := self._monotone(region):
            return cumulants_from(sequences.monotone_moments(*monotone, order))
        return self._small_chain(region).cumulants(order, region)

    @fallback("pgf")
    def _pgf(self, x: Symbol, region: Region) -> Expr:
        if monotone := self._monotone(region):
            return sequences.monotone_pgf(*monotone, x)
        return self._small_chain(region).pgf(x, region)

    @fallback("chance")
    def _chance(self, low: Expr, high: Expr, region: Region) -> Expr:
        if not (monotone := self._monotone(region)):
            return self._small_chain(region).chance(low, high, region)

        def within(n: Expr, part: Region) -> Expr:
            return S.Zero if part.lt(n, 0) else 1 - sequences.monotone_above(*monotone, n)

        return by_cdf(within, low, high, region)

    @recursive("chance")
    def _roll_by_roll(self, low: Expr, high: Expr, region: Region) -> Expr:
        """Let f(m, u, ...) be the chance of m more rolls without an end, after those last rolls."""

        def body(again: Again, variables: Sequence[Expr], outer: Region) -> Expr:
            left, *seen = variables

            def goes_on(face: Expr, inner: Region) -> Expr:
                last = [*seen, face]
                return S.Zero if self._holds(last, inner) else again(left - 1, *last[1:])

            return self.die.expect(goes_on, outer) if outer.le(1, left) else S.One

        def within(rolls: Expr, outer: Region) -> Expr:
            def lasts(first: list[Expr], inner: Region) -> Expr:
                start = {f"u{i + 1}": face for i, face in enumerate(first)}
                return recursion({"m": rolls - len(first), **start}, body, inner)

            return 1 - joint_mean([self.die] * (self.length - 1), lasts, outer)

        return by_cdf(within, low, high, region)

    @fallback("chance")
    def _by_summing(self, low: Expr, high: Expr, region: Region) -> Expr:
        """For any rule, the first few chances are sums over the rolls."""

        def ended(rolls: Expr, seen: list[Expr], part: Region) -> Expr:
            if len(seen) >= self.length and self._holds(seen[-self.length :], part):
                return S.One
            if len(seen) == rolls:
                return S.Zero
            return self.die.expect(lambda v, inner: ended(rolls, [*seen, v], inner), part)

        def within(rolls: Expr, part: Region) -> Expr:
            if not rolls.is_Integer or rolls > max(_MOST_SUMMED_OVER, self.length - 1):
                raise NoClosedForm
            return S.Zero if rolls < self.length else ended(rolls, [], part)

        return by_cdf(within, low, high, region)


def rule_of_rolls(function: Function, die: Recipe, length: int, coding: Coding) -> Rule:
    """Return a function of some rolls in a row as a rule: listed if it can be, and else traced."""
    tried = faces_to_try(die, coding)
    with metered(keeps_tables=True):
        if not tried.finite:
            return traced(function, [tried], length, ascending=False)
        try:
            require("work", len(tried.table()) ** length * CALL_WORK, _CALLING)
            require("states", len(tried.table()) ** (length - 1), _CALLING)
        except TooLarge:
            if isinstance(rule := traced(function, [tried], length, ascending=False), Opaque):
                raise
            return rule
        calls, rolls = Calls(function, [tried]), list(product(tried.table(), repeat=length))
        try:
            try:
                return calls.listed(rolls, by_cases=False)
            except Split:
                rule = traced(function, [tried], length, ascending=False)
                is_whole = isinstance(rule, Traced) and not rule.undefined
                return rule if is_whole else calls.listed(rolls, by_cases=True)
        except Untraceable:
            return calls.held()


@builds(UntilRule)
def until_rule(die: Recipe, rule: Rule, length: int, coding: Coding) -> Recipe:
    if isinstance(rule, Opaque) and die.finite and not rule.symbols:
        rule = rule_of_rolls(rule.function, die, length, coding)
    recipe = UntilRule(die, rule, length, coding)
    if recipe.has_numeric_shape and die.finite:
        if_cheap(recipe, "has an end", recipe._steps)
    elif is_impossible(recipe._holds_at_once, die):
        raise recipe.never_ends()
    return recipe
