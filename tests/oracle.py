"""Dice by brute force, with symdice's spelling and none of its code.

Every roll is enumerated in Fractions. An unbounded die is followed until what is left is
negligible, so each chance here is a lower bound, and ``lost`` is how much they miss in all.
"""

import operator
from collections import defaultdict
from fractions import Fraction
from itertools import groupby, product
from math import inf, lcm

NEGLIGIBLE = Fraction(1, 10**9)
MOST_PAIRS = 30_000
MOST_EXPLOSIONS = 70


class Invalid(Exception):
    """The roll makes no sense."""


class TooBig(Exception):
    """Brute force cannot decide this in a moment."""


def exact(number):
    return Fraction(str(number))


def natural(number, least=0):
    if number < least:
        raise Invalid(f"{number} is below {least}")
    return number


def chooser(faces=None, at_least=-inf, at_most=inf):
    """Return a predicate for a choice of faces."""
    if faces is None:
        return lambda face: at_least <= face <= at_most
    if callable(faces):
        return faces
    return lambda face: face in ([faces] if isinstance(faces, int) else faces)


def tally(pairs):
    chances = defaultdict(Fraction)
    for outcome, chance in pairs:
        if chance:
            chances[outcome] += chance
    return dict(sorted(chances.items()))


def _ways(chances):
    """Return whole numbers over one denominator, which multiply far faster than Fractions."""
    rolls = lcm(*(chance.denominator for chance in chances.values()))
    return [
        (outcome, p.numerator * (rolls // p.denominator)) for outcome, p in chances.items()
    ], rolls


def both(a, b, combine, prune=True):
    """Enumerate two independent rolls."""
    if len(a) * len(b) > MOST_PAIRS:
        raise TooBig
    (a, i), (b, j), ways = _ways(a), _ways(b), defaultdict(int)
    for (u, p), (v, q) in product(a, b):
        ways[combine(u, v)] += p * q
    is_whole = sum(ways.values()) == i * j
    least = 0 if is_whole or not prune else i * j * NEGLIGIBLE // 100
    return {
        outcome: Fraction(ways[outcome], i * j) for outcome in sorted(ways) if ways[outcome] > least
    }


def conditioned(chances, holds):
    lost = 1 - sum(chances.values())
    kept = {outcome: chance for outcome, chance in chances.items() if holds(outcome)}
    if not kept:
        raise TooBig if lost else Invalid("an impossible condition")
    at_most = sum(kept.values()) + lost
    return {outcome: chance / at_most for outcome, chance in kept.items()}


def _binary(op):
    return lambda a, b: a.combine(b, op)


def _reflected(op):
    return lambda a, b: a.combine(b, lambda u, v: op(v, u))


class Operators:
    """Arithmetic and events, in terms of ``combine`` and ``map``."""

    __add__, __radd__ = _binary(operator.add), _reflected(operator.add)
    __sub__, __rsub__ = _binary(operator.sub), _reflected(operator.sub)
    __mul__, __rmul__ = _binary(operator.mul), _reflected(operator.mul)
    __floordiv__, __rfloordiv__ = _binary(operator.floordiv), _reflected(operator.floordiv)
    __mod__, __rmod__ = _binary(operator.mod), _reflected(operator.mod)
    __lt__, __le__, eq = _binary(operator.lt), _binary(operator.le), _binary(operator.eq)
    __gt__, __ge__, ne = _binary(operator.gt), _binary(operator.ge), _binary(operator.ne)

    def __neg__(self):
        return self.map(operator.neg)

    def __abs__(self):
        return self.map(abs)

    def isin(self, faces=None, **bounds):
        return self.map(chooser(faces, **bounds))

    def between(self, low, high):
        return self.isin(at_least=low, at_most=high)


class Die(Operators):
    def __init__(self, faces):
        pairs = faces.items() if isinstance(faces, dict) else [(face, 1) for face in faces]
        weights = tally((face, natural(exact(weight))) for face, weight in pairs)
        if not weights:
            raise Invalid("no faces")
        total = sum(weights.values())
        self.chances = {face: weight / total for face, weight in weights.items()}

    @staticmethod
    def of(value):
        """Wrap a number, or chances that may fall short of 1."""
        if isinstance(value, Die):
            return value
        die = Die.__new__(Die)
        die.chances = value if isinstance(value, dict) else {int(value): Fraction(1)}
        if not die.chances:
            raise TooBig
        return die

    @staticmethod
    def from_quotient(top, bottom):
        """Expand top(x)/bottom(x), given as coefficients, which is 1 at x = 1."""
        values, top, bottom = [], [*map(exact, top)], [*map(exact, bottom)]
        for t in range(MOST_EXPLOSIONS):
            known = sum(c * values[t - i] for i, c in enumerate(bottom[: t + 1]) if i)
            values.append(((top[t] if t < len(top) else 0) - known) / bottom[0])
            if 1 - sum(values) < NEGLIGIBLE:
                return Die.of(tally(enumerate(values)))
        raise TooBig

    @property
    def lost(self):
        return 1 - sum(self.chances.values())

    def combine(self, other, op):
        try:
            return Die.of(both(self.chances, Die.of(other).chances, lambda u, v: int(op(u, v))))
        except ZeroDivisionError:
            raise Invalid("division by zero") from None

    def map(self, f):
        following = [(Die.of(f(face)).chances, p) for face, p in self.chances.items()]
        if sum(len(chances) for chances, _ in following) > MOST_PAIRS:
            raise TooBig
        return Die.of(tally((v, p * q) for chances, p in following for v, q in chances.items()))

    def __matmul__(self, other):
        natural(min(self.chances))
        if max(self.chances) > MOST_EXPLOSIONS:
            raise TooBig
        totals = [Die.of(0)]
        for _ in range(max(self.chances)):
            totals.append(totals[-1] + other)
            if len(totals[-1].chances) * len(totals) > MOST_PAIRS:
                raise TooBig
        return self.map(totals.__getitem__)

    def __rmatmul__(self, count):
        return Die.of(count) @ self

    def given(self, faces=None, **bounds):
        return Die.of(conditioned(self.chances, chooser(faces, **bounds)))

    def reroll(self, faces=None, times=1, **bounds):
        again = chooser(faces, **bounds)
        if times == inf:
            return self.given(lambda face: not again(face))
        die = self
        for _ in range(natural(times)):
            die = self.map(lambda face, next_roll=die: next_roll if again(face) else face)
        return die

    def top(self):
        if self.lost:
            raise TooBig
        return max(self.chances)

    def explode(self, faces=None, times=inf, **bounds):
        again = chooser(self.top() if faces is None and not bounds else faces, **bounds)
        if times == inf and all(map(again, self.chances)):
            raise TooBig if self.lost else Invalid("it never stops")
        stops = {face: p for face, p in self.chances.items() if not again(face)}
        goes_on = {face: p for face, p in self.chances.items() if again(face)}
        rolling, done = {0: Fraction(1)}, []
        for rolled in range(MOST_EXPLOSIONS):
            last = rolled == natural(times)
            done += both(
                rolling, self.chances if last else stops, operator.add, prune=False
            ).items()
            rolling = {} if last else both(rolling, goes_on, operator.add, prune=False)
            if sum(rolling.values()) <= (NEGLIGIBLE if times == inf else 0):
                return Die.of(tally(done))
        raise TooBig

    def pmf(self, k=None):
        return self.chances if k is None else self.chances.get(k, Fraction(0))

    def expected(self, f):
        return sum(f(face) * chance for face, chance in self.chances.items())

    def moment(self, r):
        return self.expected(lambda face: face**r)

    def mean(self):
        return self.moment(1)

    def variance(self):
        return self.moment(2) - self.mean() ** 2

    def quantile(self, q):
        reached = 0
        for face, chance in self.chances.items():
            if (reached := reached + chance) >= q:
                return face
        raise TooBig


def d(sides):
    return Die(range(1, sides + 1))


def hits(count, chance):
    return count @ Die({0: 1 - exact(chance), 1: chance})


def P(event):
    return event.pmf(1)


def _longest(groups):
    return max((len(list(group)) for _, group in groups), default=0)


class Pool:
    """Each die is a table from the tuple of faces that it adds to the pool to their chance."""

    def __init__(self, dice, unrolled=()):
        self.dice, self.unrolled = dice, list(unrolled)

    def __add__(self, other):
        return Pool(self.dice + other.dice, self.unrolled + other.unrolled)

    def explode(self):
        if any(len(chances) == 1 for chances in self.unrolled):
            raise Invalid("it would never stop, though there are none of it")
        dice = []
        for chances in self.dice:
            die = Die.of({faces[0]: chance for faces, chance in chances.items()})
            top = die.top()
            if (again := die.chances[top]) == 1:
                raise Invalid("it never stops")
            if again**MOST_EXPLOSIONS > NEGLIGIBLE:
                raise TooBig
            chains = [k for k in range(MOST_EXPLOSIONS) if again**k > NEGLIGIBLE]
            ends = [(face, p) for face, p in die.chances.items() if face != top]
            dice.append({(face, *[top] * k): p * again**k for k in chains for face, p in ends})
        return Pool(dice)

    def map(self, f, given=None):
        rolls = {(): Fraction(1)}
        for die in self.dice:
            rolls = both(rolls, die, lambda a, b: tuple(sorted(a + b)))
        return Die.of(rolls if given is None else conditioned(rolls, given)).map(f)

    def sum(self):
        return self.map(sum)

    def keep_highest(self, k=1):
        natural(k)
        return self.map(lambda faces: sum(faces[::-1][:k]))

    def keep_lowest(self, k=1):
        natural(k)
        return self.map(lambda faces: sum(faces[:k]))

    def drop(self, lowest=0, highest=0):
        natural(min(lowest, highest))
        return self.map(lambda faces: sum(faces[lowest:][::-1][highest:]))

    def drop_lowest(self, k=1):
        return self.drop(lowest=k)

    def drop_highest(self, k=1):
        return self.drop(highest=k)

    def nth_highest(self, j):
        natural(len(self.dice), natural(j, 1))
        return self.map(lambda faces: faces[-j])

    def count(self, faces=None, **bounds):
        chosen = chooser(faces, **bounds)
        return self.map(lambda roll: sum(bool(chosen(face)) for face in roll))

    def largest_set(self):
        return self.map(lambda faces: _longest(groupby(faces)))

    def longest_straight(self):
        return self.map(lambda faces: _longest(groupby(enumerate(sorted(set(faces))), _gap)))

    def distinct(self):
        return self.map(lambda faces: len(set(faces)))


def _gap(numbered):
    return numbered[1] - numbered[0]


def _alone(die):
    return {(face,): chance for face, chance in die.chances.items()}


def pool(count_or_dice, die=None):
    dice = count_or_dice if die is None else [die] * natural(count_or_dice)
    kinds = dice if die is None else [die]
    return Pool([_alone(one) for one in dice], [_alone(one) for one in kinds if not dice])
