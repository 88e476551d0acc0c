"""A battle's three outcomes in fixed point, with many numbers side by side in one integer.

This is the sweep of ``volleys`` again. Everything that is on its way through a state sits
in lanes of one Python integer, a lane for each number of hits still to be taken, so that one
shift, one multiplication and one addition do what took a loop.
"""

from __future__ import annotations

from math import trunc
from operator import add, sub

from symdice.kernels.volleys import Grid, Row, Sweep
from symdice.progress import progress

_ERROR_BITS = 43  # all roundings together stay near 2**-43, or 1e-13
_MOST_MISSING = 5e-13
_LEAST_DIVISOR = 2.0**-6  # smaller ones would magnify the roundings


def outcomes(sweep: Sweep, start: Grid) -> tuple[float, float, float] | None:
    """Return the chances of a win, a draw and a loss, or None if fixed point will not do.

    All ways in ``sweep`` and ``start`` are probabilities, as floats.
    """
    attacker, defender = sweep.attacker, sweep.defender
    spared = [volley[0] for volley in defender.volleys[:-1]]
    struck = [sum(volley[1:]) for volley in defender.volleys[:-1]]
    if not struck or len(attacker.after) == 1:
        return None
    if 1 - max(spared) * max(volley[0] for volley in attacker.volleys[:-1]) < _LEAST_DIVISOR:
        return None
    lanes = max(map(len, defender.volleys))
    bits = _ERROR_BITS + (len(attacker.after) * sweep.width * lanes // 2).bit_length()
    one, unit = 2.0**bits, 2.0**-bits
    lane = 2 * bits + 1  # wide enough for a product of two probabilities
    first = (1 << lane) - 1  # also the modulus that adds all lanes up
    high_halves = sum(((2 << bits) - 1) << (lane * k) for k in range(lanes))

    known: dict[int, int] = {}  # states that differ only in damage share one list

    def packed(volley: Row) -> int:
        if id(volley) not in known:
            number = 0
            for chance in volley[:0:-1]:
                number = number << lane | int(chance * one)
            known[id(volley)] = number
        return known[id(volley)]

    fire = [packed(volley) for volley in defender.volleys]
    jumps = [after if after != j + 1 else 0 for j, after in enumerate(defender.after)]
    nothing, win = [0.0] * sweep.width, 0.0
    falling: dict[int, list[int]] = {}
    volley = None
    for i in progress(range(len(attacker.after) - 1), "Solving the battle"):
        if attacker.volleys[i] is not volley:
            volley = attacker.volleys[i]
            miss, hit, shots = volley[0], sum(volley[1:]), packed(volley)
            repeats = [unit / (hit + miss * strikes) for strikes in struck]
        row = falling.pop(i, None) or [0] * sweep.width
        ahead, joining, fallen = 0, [0] * sweep.width, []
        if i in start:
            joining = [int(mass * one) << bits for mass in start[i]]
        for down, joins, repeat, returned, spares, jump in zip(
            row, joining, repeats, fire, spared, jumps, strict=False
        ):
            if joins:
                ahead += joins
            landing = float(down & first)
            weight = (miss * landing + float(ahead & first)) * repeat
            fallen.append((down >> lane) + trunc(weight) * returned)
            ahead = (ahead >> lane) + trunc(landing * unit + weight * spares) * shots
            if jump:
                joining[jump] += ahead
                ahead = 0
        win += (ahead + joining[-1]) % first + (row[-1] & first)
        row = [*fallen, row[-1] >> lane]
        if len(die := attacker.lost[i]) == 2:  # most ships: move only the share that hits
            share = int(die[1] * one)
            moving = [(number >> bits & high_halves) * share for number in row]
            row = list(map(add, map(sub, row, moving), sweep.hit_once(moving)))
        elif len(die) > 2:
            row = [number >> bits & high_halves for number in row]
            row = sweep.rolled(row, [int(chance * one) for chance in die])
        if (below := attacker.after[i]) in falling:
            row = list(map(add, row, falling[below]))
        falling[below] = row
    last = len(attacker.after) - 1
    *losses, draw = (
        number % first * unit * unit + mass
        for number, mass in zip(falling[last], start.get(last, nothing), strict=True)
    )
    found = win * unit * unit, draw, sum(losses)
    # Every rounding is downward, so what is missing from the total bounds each error.
    return found if abs(1 - sum(found)) < _MOST_MISSING else None
