"""A battle's three outcomes in fixed point, with many numbers side by side in one integer.

This is the sweep of ``volleys`` again. Everything that is on its way through a state sits
in lanes of one Python integer, a lane for each number of hits still to be taken, so that one
shift, one multiplication and one addition do what took a loop.
"""

from __future__ import annotations

from symdice.kernels.volleys import Grid, Row, Sweep
from symdice.progress import progress

_ERROR_BITS = 43  # all roundings together stay near 2**-43, or 1e-13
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
    columns = list(zip(range(sweep.width), fire, spared, struck, defender.after, strict=False))
    nothing, win = [0.0] * sweep.width, 0.0
    falling: dict[int, list[int]] = {}
    for i in progress(range(len(attacker.after) - 1), "Solving the battle"):
        volley = attacker.volleys[i]
        miss, hit, shots = volley[0], sum(volley[1:]), packed(volley)
        row = falling.pop(i, None) or [0] * sweep.width
        opening = [mass * one for mass in start[i]] if i in start else nothing
        ahead, joining = 0, [0] * sweep.width
        for j, returned, spares, strikes, after in columns:
            down = row[j]
            if joining[j]:
                ahead += joining[j]
            landing = (down & first) * unit
            weight = (opening[j] + miss * landing + (ahead & first) * unit) / (hit + miss * strikes)
            row[j] = (down >> lane) + int(weight) * returned
            ahead = (ahead >> lane) + int(landing + weight * spares) * shots
            if after != j + 1:
                joining[after] += ahead
                ahead = 0
        win += opening[-1] + ((ahead + joining[-1]) % first + (row[-1] & first)) * unit
        row[-1] >>= lane
        if len(die := attacker.lost[i]) > 1:
            row = [number >> bits & high_halves for number in row]
            row = sweep.rolled(row, [int(chance * one) for chance in die])
        if (below := attacker.after[i]) in falling:
            row = [x + y for x, y in zip(row, falling[below], strict=True)]
        falling[below] = row
    last = len(attacker.after) - 1
    *losses, draw = (
        number % first * unit * unit + mass
        for number, mass in zip(falling[last], start.get(last, nothing), strict=True)
    )
    return win * unit, draw, sum(losses)
