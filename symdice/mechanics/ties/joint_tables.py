"""The numeric route for a tied roll: the joint table of its statistics, then what follows.

Statistics that add over the dice are packed into one integer for each face, so their joint table
is one power of a polynomial. The lowest and the highest die restrict the faces, and are told
apart by differences. Any other statistic needs a pass over the faces.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import combinations_with_replacement, product, repeat
from math import prod
from typing import Any, TypeAlias

from sympy import Expr, Integer, Rational

from symdice.base.errors import NoClosedForm
from symdice.base.limits import spend
from symdice.formulas.engine.region import Region
from symdice.kernels.pools.steps import side_by_side
from symdice.kernels.rings.counts import Counts, Groups, Ways, is_numeric, tally
from symdice.kernels.totals import mixtures, totals
from symdice.kernels.totals.classes import shares, total_by_classes
from symdice.mechanics.pools.groups import Group, sources
from symdice.mechanics.pools.keeping import Keep
from symdice.mechanics.pools.listing import every_roll, is_listable
from symdice.mechanics.ties.columns import Result, as_result
from symdice.mechanics.ties.hands import Deal, Together, rows_of_hands
from symdice.mechanics.ties.mentions import Mention, Source, Tally
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Roll

Rows: TypeAlias = dict[tuple[Result, ...], Ways]

Alike: TypeAlias = Callable[[Mention], Mapping[int, int]]

_WHAT = "The joint table"
_LONGEST_WEIGHT = 200_000  # bytes
_ROW_WORK = 1000
_READING_WORK = 100_000


def extreme_of(mention: Mention) -> str | None:
    """Return "lowest" or "highest" if the statistic is that one die."""
    rule = mention.reading
    if not (isinstance(rule, Keep) and rule.kept.is_one_die and rule.amounts == (1,)):
        return None
    return "lowest" if rule.kept.dropped(Integer(2)) == (0, 1) else "highest"


def joint_rows(source: Source, statistics: Sequence[Mention], alike: Alike) -> Rows:
    """Return the ways to roll each tuple of values of some statistics.

    Where that saves work, a value is listed under the one that ``alike`` gives for it.
    """
    if not statistics:  # an earlier roll has settled them all
        return {(): 1}
    if isinstance(source, Deal | Together):
        return rows_of_hands(source, statistics)
    if (die := source.only_die) is not None:
        return _of_one_die(die, statistics)
    if not source.sizes:
        if (rows := _by_classes(source.groups, statistics, alike)) is not None:
            return rows
        return _of_groups(source.groups, statistics, alike)
    names, numbering = [name for name, _ in source.sizes], dict[tuple[Result, ...], int]()

    def branch(sizes: Sequence[tuple[int, Ways]]) -> tuple[Ways, Counts]:
        values = {name: Integer(size) for name, (size, _) in zip(names, sizes, strict=True)}
        rows = _of_groups([g.subs(values) for g in source.groups], statistics)
        counts = tally((numbering.setdefault(row, len(numbering)), w) for row, w in rows.items())
        return prod(ways for _, ways in sizes), counts

    every_size = product(*(_finite(count).items() for _, count in source.sizes))
    counts = mixtures.mixture(map(branch, every_size))
    return {row: counts[number] for row, number in numbering.items()}


def rows_of_tallies(parts: Sequence[Roll]) -> Rows | None:
    """Return the ascending rows of some tallies of one pool, if they have a quick way."""
    tallies = [part for part in parts if isinstance(part, Mention) and part.tally]
    if len(set(tallies)) < len(parts) or len({m.source for m in tallies}) != 1:
        return None
    source = tallies[0].source
    if isinstance(source, Deal) or any(m.symbols != {source.tie} for m in tallies):
        return None
    rows = _by_classes(source.groups, tallies, lambda _: {})
    return rows and {row: rows[row] for row in sorted(rows)}


def _finite(die: Recipe) -> Counts:
    if not die.finite:
        raise NoClosedForm
    return die.table()


def _of_one_die(die: Recipe, statistics: Sequence[Mention]) -> Rows:
    if len(statistics) == 1 and statistics[0].alone == die:
        return {(v,): ways for v, ways in _finite(die).items()}
    return _read([((v,), ways) for v, ways in _finite(die).items()], statistics)


def _read(rolls: Iterable[tuple[Sequence[int], Ways]], statistics: Sequence[Mention]) -> Rows:
    rows: Rows = {}
    for faces, ways in rolls:
        spend("work", _READING_WORK * len(statistics), _WHAT)
        row = tuple(as_result(statistic.shown(faces, Region())) for statistic in statistics)
        rows[row] = rows.get(row, 0) + ways
    return rows


def _of_groups(
    groups: Sequence[Group], statistics: Sequence[Mention], alike: Alike = lambda _: {}
) -> Rows:
    groups = [g for g in groups if g.count != 0]
    if not is_listable(groups):
        raise NoClosedForm
    has_steps = all(hasattr(m.reading, "steps") for m in statistics)
    if not (groups and has_steps and all(g.adds is None for g in groups)):
        return _read(every_roll(groups), statistics)
    readings = [m.tally or m.reading.on(groups) for m in statistics]
    if not all(g.is_independent for g in groups):
        return _by_faces(sources(groups), readings)
    dice = [(g.die.table(), g.count.p) for g in groups]
    if not all(m.tally or extreme_of(m) for m in statistics):
        rule = next(m for m in statistics if not m.tally)
        return _in_the_weights(dice, readings, partial(alike, rule)) or _by_faces([dice], readings)
    tallies, ends = [m.tally for m in statistics if m.tally], [extreme_of(m) for m in statistics]
    packing, rows = _Packing(dice, tallies), Rows()
    for lowest, highest, counts in _by_extremes(dice, packing, "lowest" in ends, "highest" in ends):
        spend("work", len(counts) * len(statistics) * _ROW_WORK, _WHAT)
        sums, shown = iter(packing.columns(counts)), {"lowest": lowest, "highest": highest}
        columns = [[shown[end]] * len(counts) if end else next(sums) for end in ends]
        rows.update(zip(zip(*columns, strict=True), counts.values(), strict=True))
    return rows


def _by_classes(
    groups: Sequence[Group], statistics: Sequence[Mention], alike: Alike
) -> Rows | None:
    """Return the rows for tallies of many equal dice, if sharing them among classes is quicker."""
    if len(groups) != 1 or len(statistics) < 3 or not all(m.tally for m in statistics):
        return None
    (g,) = groups
    if g.symbols or g.adds is not None or not (g.is_independent and g.die.finite):
        return None
    dice = [(g.die.table(), g.count.p)]
    alone = {m: _Packing(dice, [m.reading]) for m in statistics}
    wide = max(statistics, key=lambda m: alone[m].digits[0][1])
    narrow = [m for m in statistics if m is not wide]
    keys, classes = _Packing(dice, [m.reading for m in narrow]), dict[int, Counts]()
    for face, ways in g.die.table().items():
        table, score = classes.setdefault(keys.packed[face], {}), alone[wide].packed[face]
        table[score] = table.get(score, 0) + ways
    if not is_numeric(g.die.table()) or shares(len(classes), g.count.p) > prod(
        base for _, base, _ in keys.digits
    ):
        return None
    same = {m: alike(m) for m in statistics}
    numbers: dict[tuple[int, ...], int] = {}

    def merged(key: int) -> int:
        values = (same[m].get(v, v) for m, (v,) in zip(narrow, keys.columns([key]), strict=True))
        return numbers.setdefault(tuple(values), len(numbers))

    tables, rows = total_by_classes(classes, g.count.p, merged), Rows()
    place, least = statistics.index(wide), alone[wide].digits[0][2]
    for others, number in numbers.items():
        spend("work", len(tables[number]) * _ROW_WORK, _WHAT)
        table = {total + least: ways for total, ways in tables[number].items()}
        if same[wide]:
            table = tally((same[wide].get(total, total), ways) for total, ways in table.items())
        columns: list[Iterable[int]] = [repeat(value) for value in others]
        columns.insert(place, table)
        rows.update(zip(zip(*columns, strict=False), table.values(), strict=True))
    return rows


def _in_the_weights(
    dice: Groups, readings: Sequence[Any], same: Callable[[], Mapping[int, int]]
) -> Rows | None:
    """Carry the tallies in the weights of the faces, so that the other rules need no more states.

    A face that adds v has its weight times B**v, for a B above every count. The ways to each result
    are then the digits, in base B, of the table of the tallies.
    """
    rules = [reading for reading in readings if not isinstance(reading, Tally)]
    packing = _Packing(dice, [reading for reading in readings if isinstance(reading, Tally)])
    if not all(is_numeric(table) for table, _ in dice):
        return None
    width = sum(n * sum(table.values()).bit_length() for table, n in dice) // 8 + 1  # in bytes
    size = width * prod(base for _, base, _ in packing.digits)
    if size > _LONGEST_WEIGHT:
        return None
    marked = [
        ({v: w << 8 * width * packing.packed[v] for v, w in table.items()}, n) for table, n in dice
    ]
    if len(rules) == 1 and hasattr(rules[0], "kernel"):
        coarse = getattr(rules[0], "coarse_kernel", None)
        found = coarse(marked, same()) if coarse else rules[0].kernel(marked)
        results: Rows = {(v,): ways for v, ways in found.items()}
    else:
        results = _by_faces([marked], rules)
    if not _is_whole(results.values(), marked):
        return None
    rows = Rows()
    for result, ways in results.items():
        spend("work", size // width * _ROW_WORK, _WHAT)
        digits = int(ways).to_bytes(size, "little")
        every = (int.from_bytes(digits[i : i + width], "little") for i in range(0, size, width))
        counts = {v: count for v, count in enumerate(every) if count}
        sums, values = iter(packing.columns(counts)), iter(result)
        columns = [
            next(sums) if isinstance(r, Tally) else [next(values)] * len(counts) for r in readings
        ]
        rows.update(zip(zip(*columns, strict=True), counts.values(), strict=True))
    return rows


def mean_of_product(source: Source, first: Mention, second: Mention) -> Expr | None:
    """Return the mean of a tally times another rule, without their joint table.

    A face that adds v has its weight times 1 + v B. For each result of the rule, digit 0 in base B
    then counts its rolls, and digit 1 adds up their tallies.
    """
    groups = source.groups
    summed, other = (first, second) if first.tally else (second, first)
    if not (summed.tally and hasattr(other.reading, "kernel") and is_listable(groups)):
        return None
    if not all(g.is_independent and g.adds is None and g.count != 0 for g in groups):
        return None
    dice = [(g.die.table(), g.count.p) for g in groups]
    packing = _Packing(dice, [summed.tally])
    ((_, span, least),) = packing.digits
    rolls = prod(sum(table.values()) ** n for table, n in dice)
    if not isinstance(rolls, int):
        return None
    base = rolls * span + 1
    marked = [({v: w * (1 + packing.packed[v] * base) for v, w in t.items()}, n) for t, n in dice]
    results = other.reading.on(groups).kernel(marked)
    if not _is_whole(results.values(), marked):
        return None
    sums = ((v, ways // base % base + least * (ways % base)) for v, ways in results.items())
    return Rational(sum(v * total for v, total in sums), rolls)


def _is_whole(ways: Iterable[Ways], dice: Groups) -> bool:
    """Tell that a kernel has not cancelled a common factor, and the digits with it."""
    return bool(sum(ways) == prod(sum(table.values()) ** n for table, n in dice))


def _by_faces(pool: Sequence[Any], readings: Sequence[Any]) -> Rows:
    """Go through the faces once, with the tuple of the statistics' own states as the state."""
    descending = all(getattr(reading, "descending", True) for reading in readings)
    together = side_by_side([reading.steps(descending) for reading in readings])
    return together.table([pool], descending)


class _Packing:
    """Several sums as the digits of one integer, each in a base that it cannot overflow."""

    def __init__(self, dice: Groups, tallies: Sequence[Tally]) -> None:
        faces, size = {v for table, _ in dice for v in table}, sum(n for _, n in dice)
        self.packed, self.digits, unit = dict.fromkeys(faces, 0), [], 1
        for each in tallies:
            scores = {v: int(each.value(Integer(v), Region())) for v in faces}
            least = min(scores.values())
            base = size * (max(scores.values()) - least) + 1
            for v in faces:
                self.packed[v] += unit * (scores[v] - least)
            self.digits.append((unit, base, size * least))
            unit *= base

    def total(self, dice: Groups, low: int, high: int) -> Counts:
        """Return the table of the packed sums, over the rolls with every face in that range."""
        within = [
            (tally((self.packed[v], ways) for v, ways in table.items() if low <= v <= high), n)
            for table, n in dice
        ]
        return totals.total(within) if all(table for table, _ in within) else {}

    def columns(self, counts: Collection[int]) -> list[list[int]]:
        return [[v // unit % base + least for v in counts] for unit, base, least in self.digits]


def _by_extremes(
    dice: Groups, packing: _Packing, lowest: bool, highest: bool
) -> Iterable[tuple[int, int, Counts]]:
    """Yield the table for each lowest and highest face, as far as those are asked for.

    The lowest is a when all dice are from a up, and not all are above a. Likewise the highest.
    """
    faces = sorted(packing.packed)
    tables: dict[tuple[int, int], Counts] = {}
    for a, b in combinations_with_replacement(range(len(faces)), 2):
        if (lowest or a == 0) and (highest or b == len(faces) - 1):
            spend("work", _READING_WORK, _WHAT)
            tables[a, b] = packing.total(dice, faces[a], faces[b])
    for (a, b), counts in tables.items():
        inner = {(a + 1, b): -1 if lowest else 0, (a, b - 1): -1 if highest else 0}
        inner[a + 1, b - 1] = 1 if lowest and highest else 0
        less = [
            (v, sign * w)
            for ends, sign in inner.items()
            if sign
            for v, w in tables.get(ends, {}).items()
        ]
        yield faces[a], faces[b], tally([*counts.items(), *less]) if less else counts
