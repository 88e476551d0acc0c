"""Time the battle solver: ``python -m tests.benchmarks.battles`` prints a Markdown table.

Each solve runs cold in a fresh process, with imports excluded. Times are CPU times, the best
of a few runs, and the answers of the routes that are compared must agree.
"""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from time import process_time

from sympy import Rational, Symbol

from symdice import Unit, battle, hits, risk
from symdice.games.fleets import read_fleet
from symdice.games.twilight import dreadnought, war_sun
from tests.games import oracle
from tests.games.fleets import FIFTEEN, TWENTY_FIVE

RUNS = 5


def timed(solve):
    start = process_time()
    answer = solve()
    return answer, process_time() - start


def outcomes(result):
    return result.win, result.draw, result.loss


def by_symdice(fleets, exact):
    attacker, defender = map(read_fleet, fleets)
    return timed(lambda: outcomes(battle(attacker, defender, exact=exact)))


def by_recursion(fleets):
    def chances(die):
        return (1,) if die is None else tuple(Fraction(p.p, p.q) for p in die.pmf().values())

    def ships(text):
        return [
            oracle.Ship(i, u.hit_points, chances(u.attack), chances(u.barrage), u.barrage_target)
            for i, (u, count) in enumerate(read_fleet(text).items())
            for _ in range(count)
        ]

    def solve():
        fight = oracle.Fight(attacker, defender)
        return fight.mixed(fight.opening)

    attacker, defender = map(ships, fleets)
    return timed(solve)


def symbolic():
    fleet = {Unit("fighter", hits(1, Symbol("p"))): 6, war_sun: 1}
    return timed(lambda: outcomes(battle(fleet, {dreadnought: 4})))


def armies(size):
    return timed(lambda: outcomes(risk(size, size)))


def measured(case, *arguments):
    answer, seconds = case(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return answer, seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def row(name, case, *arguments, runs=RUNS):
    results = []
    for _ in range(runs):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            results.append(fresh.submit(measured, case, *arguments).result())
    answer, seconds, mebibytes = min(results, key=lambda result: result[1])
    return answer, seconds, f"| {name} | {seconds:.3g} s | {mebibytes:.0f} MiB |"


def main():
    print("| Battle | Time | Peak memory | Compared |\n|---|---|---|---|")
    plain, slow, text = row(
        "15 ships, memoised `Fraction` recursion", by_recursion, FIFTEEN, runs=1
    )
    print(text, "|")
    exact, fast, text = row("15 ships, exact", by_symdice, FIFTEEN, True)
    assert exact == plain
    print(text, f"{slow / fast:.0f} times as fast, and equal |")
    exact, slow, text = row("25 ships, exact", by_symdice, TWENTY_FIVE, True)
    print(text, "|")
    floats, fast, text = row("25 ships, `exact=False`", by_symdice, TWENTY_FIVE, False)
    error = max(abs(a.p / a.q - b) for a, b in zip(exact, floats, strict=True))
    assert error < 1e-12
    print(text, f"{slow / fast:.0f} times as fast, and within {error:.0e} |")
    formulas, _, text = row(
        "6 fighters at p and a war sun against 4 dreadnoughts", symbolic, runs=2
    )
    numbers, _ = by_symdice(("6 fighters, war sun", "4 dreadnoughts"), True)
    assert tuple(formula.subs("p", Rational(1, 5)) for formula in formulas) == numbers
    print(text, "equal to the numeric battle at p = 1/5 |")
    print(row("`risk(100, 100)`", armies, 100, runs=2)[2], "|")


if __name__ == "__main__":
    main()
