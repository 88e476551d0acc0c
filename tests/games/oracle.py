"""Battles and chains solved the plain way, with fractions. Nothing here imports symdice."""

from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache
from itertools import product
from typing import NamedTuple


class Ship(NamedTuple):
    """One ship. Its dice are tuples of the chances of 0, 1, 2... hits."""

    kind: int
    hit_points: int
    attack: tuple
    barrage: tuple = (1,)
    target: bool = False


def total(dice):
    chances = {0: Fraction(1)}
    for die in dice:
        before, chances = chances, defaultdict(Fraction)
        for (a, p), (b, q) in product(before.items(), enumerate(die)):
            if q:
                chances[a + b] += p * q
    return chances


class Fight:
    """A memoised recursion over fleets, which are tuples of ships in casualty order."""

    def __init__(self, attacker, defender, sustain="first"):
        self.sustain = sustain
        self.volley = cache(lambda fleet: total(ship.attack for ship in fleet))
        self.damaged, self.outcomes = cache(self.damaged), cache(self.outcomes)
        self.number, self.fleets = {}, []
        self.opening = defaultdict(Fraction)
        barrages = [total(ship.barrage for ship in fleet).items() for fleet in (attacker, defender)]
        a, b = self.numbered(tuple(attacker)), self.numbered(tuple(defender))
        for (dealt, p), (taken, q) in product(*barrages):
            self.opening[self.damaged(a, taken, True), self.damaged(b, dealt, True)] += p * q

    def numbered(self, fleet):
        """Fleets go by number, so that no time is spent hashing their fractions."""
        if fleet not in self.number:
            self.number[fleet] = len(self.fleets)
            self.fleets.append((fleet, self.volley(fleet)))
        return self.number[fleet]

    def damaged(self, number, hits, barrage=False):
        ships = list(self.fleets[number][0])
        for _ in range(hits):
            exposed = [i for i, ship in enumerate(ships) if ship.target or not barrage]
            if not exposed:
                break
            if self.sustain == "in_order":
                exposed = [i for i in exposed if ships[i].kind == ships[exposed[0]].kind]
            if spare := [i for i in exposed if ships[i].hit_points > 1]:
                ship = ships[spare[0]]
                ships[spare[0]] = ship._replace(hit_points=ship.hit_points - 1)
            else:
                del ships[exposed[0]]
        return self.numbered(tuple(ships))

    def step(self, state):
        (first, dealing), (second, taking) = (self.fleets[number] for number in state)
        if not first or not second:
            return None
        moves = defaultdict(Fraction)
        for (dealt, p), (taken, q) in product(dealing.items(), taking.items()):
            moves[self.damaged(state[0], taken), self.damaged(state[1], dealt)] += p * q
        return moves

    def outcomes(self, state):
        """Return the chances of a win, a draw and a loss."""
        moves = self.step(state)
        if moves is None:
            a, b = (bool(self.fleets[number][0]) for number in state)
            return a, not a and not b, b
        leave = 1 - moves.pop(state, 0)
        if not leave:
            return 0, 0, 0
        return tuple(x / leave for x in self.mixed(moves))

    def mixed(self, chances):
        return tuple(sum(p * self.outcomes(s)[k] for s, p in chances.items()) for k in range(3))

    def counted(self, chances, kinds):
        """Turn the chances of states into those of the numbers of ships of each kind."""
        result = defaultdict(Fraction)
        for state, p in chances.items():
            counts = [Counter(ship.kind for ship in self.fleets[number][0]) for number in state]
            key = tuple(tuple(c[k] for k in range(n)) for c, n in zip(counts, kinds, strict=True))
            result[key] += p
        return dict(result)


def after(start, step, steps):
    """Return the chance of each state after some steps, from a distribution."""
    for _ in range(steps):
        before, start = start, defaultdict(Fraction)
        for state, p in before.items():
            for successor, q in (step(state) or {state: 1}).items():
                start[successor] += p * q
    return {state: p for state, p in start.items() if p}


def solved(matrix, columns):
    """Solve linear equations by Gauss-Jordan elimination."""
    rows = [[Fraction(x) for x in (*a, *b)] for a, b in zip(matrix, columns, strict=True)]
    for k in range(len(rows)):
        pivot = next(i for i in range(k, len(rows)) if rows[i][k])
        rows[k], rows[pivot] = rows[pivot], rows[k]
        rows[k] = [x / rows[k][k] for x in rows[k]]
        for i, row in enumerate(rows):
            if i != k and row[k]:
                rows[i] = [x - row[k] * y for x, y in zip(row, rows[k], strict=True)]
    return [row[len(rows) :] for row in rows]


def absorbed(start, step):
    """Return, for each end, its chance P and the sums E[T; end] and E[T**2; end] of the steps T."""
    moves, waiting = {}, list(start)
    while waiting:
        if (state := waiting.pop()) not in moves:
            moves[state] = {s: p for s, p in (step(state) or {}).items() if p}
            waiting += moves[state]
    states, ends = list(moves), [state for state in moves if not moves[state]]
    matrix = [[(s == t) - moves[s].get(t, 0) for t in states] for s in states]

    def onward(values):
        at = dict(zip(states, values, strict=True))
        return [
            [sum(p * at[t][k] for t, p in moves[s].items()) for k in range(len(ends))]
            for s in states
        ]

    chance = solved(matrix, [[s == end for end in ends] for s in states])
    first = solved(matrix, onward(chance))
    extra = [
        [x + 2 * y for x, y in zip(a, b, strict=True)] for a, b in zip(chance, first, strict=True)
    ]
    second = solved(matrix, onward(extra))
    return {
        end: tuple(
            sum(p * values[states.index(s)][k] for s, p in start.items())
            for values in (chance, first, second)
        )
        for k, end in enumerate(ends)
    }


def moments(ends):
    """Return the mean and variance of the steps, given one of these results of ``absorbed``."""
    chance, first, second = map(sum, zip(*ends, strict=True))
    return first / chance, second / chance - (first / chance) ** 2
