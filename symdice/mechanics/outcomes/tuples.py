"""Dice of tuples: several rolls side by side, which may share hidden rolls.

The total of n dice with the faces (a, b) is the pair of tallies of one pool of n dice, so its
generating function is G(x, y)**n. A table comes from packing the parts into one integer.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import reduce
from random import Random
from typing import Any

from sympy import Expr, Integer, S, Symbol

from symdice.base.errors import DiceError, NoClosedForm, TooLarge
from symdice.base.exact import brief
from symdice.formulas.engine.region import Region, cases, is_infinite
from symdice.mechanics.dice.arithmetic import multiply
from symdice.mechanics.dice.compounds import compounded
from symdice.mechanics.dice.mapping import Map
from symdice.mechanics.dice.scaling import scale
from symdice.mechanics.dice.totals import add
from symdice.mechanics.outcomes.codings import (
    NO_TUPLE_IS_A_NUMBER,
    WHOLE,
    Coded,
    Coding,
    Labels,
    Outcome,
    Over,
    listed,
    numbered,
)
from symdice.mechanics.pools.groups import group
from symdice.mechanics.ties.binding import untied
from symdice.mechanics.ties.conditioning import conditioned
from symdice.mechanics.ties.mentions import (
    TOTAL,
    Mention,
    Source,
    Tally,
    Tie,
    new_tie,
    once,
    rolled_together,
    tallied,
    ties_of,
)
from symdice.recipes.conditions import domain
from symdice.recipes.constants import Constant
from symdice.recipes.functions.tracing import Lookup, Traced
from symdice.recipes.node import Rolled, record, written
from symdice.recipes.recipe import MOST_OUTCOMES_BY_FORMULA, Recipe
from symdice.recipes.roll import Condition, Roll
from symdice.routes.memo import remembered


@record
class Tuples(Roll):
    """Rolls side by side. Those in ``own`` are made afresh at each mention of the whole."""

    parts: tuple[Roll, ...]
    own: frozenset[Tie] = frozenset()
    event: Recipe | None = None  # on which the whole is conditioned
    spelling: tuple[str | Roll | Expr, ...] = ()  # as it was written, if that was not ``joint``

    is_of_numbers = False

    @property
    def precedence(self) -> int:  # type: ignore[override]
        return 1 if self.spelling else 3

    def __repr__(self) -> str:
        if self.spelling:
            words = (
                w.operand()
                if isinstance(w, Roll)
                else w
                if isinstance(w, str)
                else written(w, tight=True)
                for w in self.spelling
            )
            return " ".join(words)
        given = "" if self.event is None else f".given({self.event!r})"
        return f"joint({', '.join(map(repr, self.parts))}){given}"

    def bound(self) -> frozenset[Symbol]:
        return self.own

    def conditions(self, region: Region) -> Iterable[Condition]:
        return () if self.event is None else self.closed(Constant(S.Zero)).conditions(region)

    @property
    def finite(self) -> bool:
        return self.has_numeric_shape and all(
            self.marginal(i).finite for i in range(len(self.parts))
        )

    def roll(self, rng: Random) -> Outcome:
        if self.event is not None or (self.own and self.finite):
            return packed(self).roll(rng)
        return tuple(rolled_together(self.parts, rng))

    def _table(self) -> dict[Outcome, Any]:
        return packed(self).table()

    def opened(self) -> Tuples:
        """Return the same dice with new names for their own rolls, as each mention needs."""
        names = {tie: new_tie() for tie in self.own}
        parts = tuple(part.subs(names) for part in self.parts)
        return Tuples(parts, frozenset(names.values()), self.event and self.event.subs(names))

    def closed(self, roll: Roll) -> Roll:
        """Return a roll that is built from the parts, as a die of its own."""
        if isinstance(roll, Tuples):
            return Tuples(roll.parts, roll.own | self.own, _both(roll.event, self.event))
        code, coding = encoded(roll)
        if self.event is not None:
            return coding.decoded(conditioned(code, self.event))
        return coding.decoded(untied(code, self.own))

    def marginal(self, place: int) -> Roll:
        if not -len(self.parts) <= place < len(self.parts):
            raise DiceError(
                f"The tuples have {len(self.parts)} parts, numbered from 0, and no part {place}."
            )
        return remembered(self, ("part", place), lambda: self.closed(self.parts[place]))

    def as_fraction(self) -> tuple[Recipe, Expr]:
        raise DiceError(NO_TUPLE_IS_A_NUMBER)


def _both(a: Recipe | None, b: Recipe | None) -> Recipe | None:
    return multiply(a, b) if a and b else a or b


@record
class Packed(Coding):
    """Tuples as the digits of one integer, the first part highest, which keeps their order."""

    digits: tuple[
        tuple[int, int, Coding], ...
    ]  # each part's least code, number of codes and coding

    has_tuples = True

    def outcome(self, code: int) -> Outcome:
        parts = []
        for least, base, coding in reversed(self.digits):
            code, digit = divmod(code, base)
            parts.append(coding.outcome(least + digit))
        return tuple(reversed(parts))

    def outcomes_of(self, codes: Collection[int]) -> Iterable[Outcome]:
        columns, unit = [], 1
        for least, base, coding in reversed(self.digits):
            columns.append(coding.outcomes_of([code // unit % base + least for code in codes]))
            unit *= base
        return zip(*reversed(columns), strict=True) if columns else [()] * len(codes)

    def code(self, outcome: Outcome) -> Expr | None:
        if not isinstance(outcome, tuple) or len(outcome) != len(self.digits):
            return None
        total = S.Zero
        for part, (least, base, coding) in zip(outcome, self.digits, strict=True):
            digit = coding.code(part)
            if digit is not None and digit.free_symbols:
                raise DiceError(
                    f"To choose {brief(outcome)}, give its symbols numbers, or use eq()."
                )
            if digit is None or not digit.is_Integer or not 0 <= digit - least < base:
                return None
            total = total * base + digit - least
        return total


def _extent(code: Recipe) -> tuple[int, int]:
    """Return integers that enclose a recipe, whatever its symbols are."""
    found = cases(code.bounds, domain(code).region())
    low = min(part.least(ends[0]) for part, ends in found)
    high = max(-part.least(-ends[1]) for part, ends in found)
    if not (is_infinite(low) or is_infinite(high)):
        return int(low), int(high)
    if code.has_numeric_shape:
        raise DiceError(
            f"{code!r} has endless outcomes, so these cannot be listed. "
            "Bound it with clamp(), or ask about one outcome."
        )
    names = " and ".join(sorted(symbol.name for symbol in code.shape_symbols))
    raise NoClosedForm(f"The outcomes of {code!r} cannot be listed. First give {names} a number.")


def packed(roll: Tuples) -> Roll:
    """Return a die of tuples as one coded integer."""

    def work() -> Roll:
        total: Recipe = Constant(S.Zero)
        digits = []
        for code, coding in map(encoded, roll.parts):
            low, high = _extent(untied(code))
            digits.append((low, high - low + 1, coding))
            total = add(scale(high - low + 1, total), code, Constant(Integer(-low)))
        return roll.closed(Coded(total, Packed(tuple(digits))))

    return remembered(roll, "packed", work)


def can_be_listed(roll: Roll) -> bool:
    """Tell whether the outcomes are few enough to list, whatever their symbols are."""
    try:
        possible_codes(*encoded(roll))
    except TooLarge:
        raise
    except DiceError:
        return False
    return True


def encoded(roll: Roll) -> tuple[Recipe, Coding]:
    """Return any roll as an integer recipe, and what its integers stand for."""
    if isinstance(roll, Recipe):
        return roll, WHOLE
    if isinstance(roll, Tuples):
        return encoded(packed(roll))
    assert isinstance(roll, Coded)
    return roll.code, roll.coding


def possible_codes(code: Recipe, coding: Coding) -> Iterable[int]:
    """Return the integers that a recipe can show, and perhaps more."""
    if (alone := untied(code)).finite:
        return alone.table()
    if isinstance(coding, Labels):
        return range(len(coding.outcomes))
    low, high = _extent(alone)
    if (codes := coding.codes(low, high))[MOST_OUTCOMES_BY_FORMULA:]:
        raise NoClosedForm(f"The outcomes of {alone!r} are too many to list.")
    return codes


def lookup(values: Mapping[int, Expr]) -> Lookup:
    return Lookup(tuple(((code,), Constant(value)) for code, value in values.items()))


def recoded(code: Recipe, outcomes: Mapping[int, Outcome]) -> Roll:
    """Return the roll of the outcomes that some integers stand for."""
    if not code.symbols and (chances := code.written_chances) is not None:
        return listed((outcome, chances.get(old, 0)) for old, outcome in outcomes.items())
    codes, coding = numbered(outcomes.values())
    new = {old: codes[outcome] for old, outcome in outcomes.items()}
    is_same = all(old == value for old, value in new.items())
    return coding.decoded(code if is_same else Map(code, lookup(new)))


def outcomes_by_code(roll: Roll) -> tuple[Recipe, dict[int, Outcome]]:
    code, coding = encoded(roll)
    return code, {value: coding.outcome(value) for value in possible_codes(code, coding)}


def has_tuples(roll: Roll) -> bool:
    return isinstance(roll, Tuples) or (isinstance(roll, Coded) and roll.coding.has_tuples)


def _columns(outcomes: Mapping[int, Outcome]) -> list[dict[int, Outcome]]:
    widths = {len(v) if isinstance(v, tuple) else None for v in outcomes.values()}
    if len(widths) > 1 or None in widths:
        raise DiceError("Every outcome must be a tuple, and all of one length. Use map() first.")
    return [{code: v[place] for code, v in outcomes.items()} for place in range(widths.pop() or 0)]


def side_by_side(code: Recipe, outcomes: Mapping[int, Outcome]) -> Tuples:
    """Return the tuples that some integers stand for, as parts that share one roll."""
    shared = once(code)
    parts = tuple(recoded(shared, column) for column in _columns(outcomes))
    return Tuples(parts, frozenset([shared.source.tie]))


def as_tuples(roll: Roll) -> Tuples:
    """Return a fresh mention of a die of tuples, as its parts."""
    if not has_tuples(roll):
        raise DiceError(f"{brief(roll)} is not a die of tuples. Make one with joint(X, Y).")
    return roll.opened() if isinstance(roll, Tuples) else side_by_side(*outcomes_by_code(roll))


def marginal(roll: Roll, place: int) -> Roll:
    if isinstance(roll, Tuples):
        return roll.marginal(place)
    code, outcomes = outcomes_by_code(roll) if has_tuples(roll) else (None, {})
    if code is None or not all(
        isinstance(v, tuple) and -len(v) <= place < len(v) for v in outcomes.values()
    ):
        raise DiceError(f"Not every outcome of {brief(roll)} is a tuple with a part {place}.")
    return recoded(code, {value: outcome[place] for value, outcome in outcomes.items()})


def part_by_part(
    operation: Callable[..., Roll], rolls: Sequence[Roll], spelling: tuple[Any, ...]
) -> Tuples:
    """Apply an operation to the first parts of some dice, to the second parts, and so on."""
    opened = [as_tuples(roll) for roll in rolls]
    if len({len(each.parts) for each in opened}) > 1:
        raise DiceError("Tuples combine part by part, so they must be of one length.")
    parts = tuple(map(operation, *(each.parts for each in opened)))
    own = frozenset[Tie]().union(*(each.own for each in opened))
    event = reduce(_both, (each.event for each in opened))
    return Tuples(parts, own, event, () if any(map(ties_of, rolls)) else spelling)


def _as_tallies(roll: Roll) -> tuple[Source, list[Tally]] | None:
    """Return the one pool whose tallies some tuples are, if they cannot be listed instead."""
    if not isinstance(roll, Tuples) or roll.event or ties_of(roll) or not roll.shape_symbols:
        return None
    if can_be_listed(roll):
        return None
    sources, tallies = set[Source](), []
    for part in roll.parts:
        mention, rule = (part.die, part.rule) if isinstance(part, Map) else (part, None)
        if not isinstance(mention, Mention) or mention.tally is None:
            return None
        if rule is not None:
            is_a_score = isinstance(rule, Traced) and all(
                isinstance(result, Constant) for _, result in rule.branches
            )
            if not (is_a_score and mention.source.only_die and mention.tally == TOTAL):
                return None
        sources.add(mention.source)
        tallies.append(mention.tally if rule is None else Tally(((S.One, rule),)))
    source, *others = sources
    is_plain = all(g == group(g.count, g.die) for g in source.groups) and not source.sizes
    return (source, tallies) if is_plain and len(roll.own) == 1 and not others else None


def total_of_tuples(
    count: Recipe, roll: Roll, of_numbers: Callable[[Recipe, Roll], Roll]
) -> Tuples:
    """Return the total of ``count`` rolls of a die of tuples."""
    amount = count.value if isinstance(count, Constant) else count
    spelling = () if ties_of(roll) or ties_of(count) else (amount, "@", roll)
    if isinstance(roll, Tuples) and not roll.own and roll.event is None:  # its parts are apart
        shared = count if isinstance(count, Constant) else once(count)
        own = ties_of(shared) - ties_of(count)
        return Tuples(tuple(of_numbers(shared, part) for part in roll.parts), own, None, spelling)
    if isinstance(count, Constant) and (tallies := _as_tallies(roll)) is not None:
        one, scores = tallies
        source = Source(new_tie(), tuple(group(count.value * g.count, g.die) for g in one.groups))
        parts = tuple(tallied(source, score) for score in scores)
        return Tuples(parts, frozenset([source.tie]), None, spelling)
    code, outcomes = outcomes_by_code(roll)
    if isinstance(count, Constant):
        source = Source(new_tie(), (group(count.value, code),))
    else:
        compounded(count, code)  # refuses a count that can be negative
        size = Rolled("n")
        source = Source(new_tie(), (group(size, code),), ((size, count),))

    def totals(columns: Iterable[Mapping[int, Outcome]]) -> tuple[Roll, ...]:
        return tuple(map(total, columns))

    def total(column: Mapping[int, Outcome]) -> Roll:
        if all(isinstance(part, tuple) for part in column.values()):
            return Tuples(totals(_columns(column)))
        codes, coding = numbered(column.values())
        score = lookup({value: codes[part] for value, part in column.items()})
        return Over(coding.denominator).decoded(tallied(source, Tally(((S.One, score),))))

    return Tuples(totals(_columns(outcomes)), frozenset([source.tie]), None, spelling)
