"""A game with choices, read from the user's functions into tables."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from itertools import compress
from typing import Any

from sympy import Expr, Tuple

from symdice.base.errors import DiceError, NoClosedForm
from symdice.base.exact import brief, exact, is_value
from symdice.base.progress import progress
from symdice.dice import Die
from symdice.games.states import State, States, bad_total, exact_chances
from symdice.kernels.markov.decisions import Choice, Game
from symdice.kernels.markov.policies import MAXIMIZER, MINIMIZER, NOBODY
from symdice.kernels.rings.coefficient_fields import Element
from symdice.kernels.rings.polynomials import scalar
from symdice.recipes.functions.calling import require_uncompared

_BYTES_PER_MOVE = 30
_ENDLESS = "If it has endless states, end it somewhere by returning a payoff."
_NEARLY = 1e-9  # of 1, for the total of probabilities in floats


class Listing:
    """Every state that any way of playing can reach, with its choices.

    The numbers in ``game`` are floats unless it is exact. Then they are FLINT's fractions, or
    SymPy expressions where they are not rational; those are also in ``irrational``.
    """

    def __init__(
        self,
        start: Hashable,
        moves: Callable[[State], Any],
        reward: Callable[[State, Any], Any] | None,
        minimizes: Callable[[State], object],
        is_exact: bool,
    ) -> None:
        self.is_exact, self.irrational = is_exact, set[Expr]()
        self.states = States(start, self._chances, "The game", _ENDLESS, _BYTES_PER_MOVE)
        self.names: list[tuple[Any, ...]] = []  # of each state's choices; an end has none
        self.dice: dict[tuple[int, Any], Die] = {}  # the gains that are dice, by state and choice
        self.avoided: set[int] = set()  # states that have no value, and that no choice leads to
        self._reward, self._numbers = reward, dict[tuple[type, Any], Element]()
        self._zero = self._number(0, "")
        choices: list[tuple[Choice, ...]] = []
        players, shared = [], dict[tuple[Any, ...], tuple[Any, ...]]()
        for here, state in enumerate(progress(iter(self.states.found), "Listing states")):
            options = moves(state)
            if isinstance(options, Mapping) and options:
                names = tuple(options)
                choices.append(self._choices(here, state, options))
            elif isinstance(options, Die) or is_value(options):
                names = ()
                choices.append((self._payoff(here, state, options),))
            else:
                found = "no choices" if isinstance(options, Mapping) else brief(options)
                raise DiceError(
                    f"At the state {brief(state)}, moves returned {found}. Return a dict of "
                    "choices, or at an end the payoff: a number or a Die."
                )
            self.names.append(shared.setdefault(names, names))
            players.append(
                NOBODY if len(names) < 2 else MINIMIZER if minimizes(state) else MAXIMIZER
            )
        self.game = Game(choices, players)
        used, states = Tuple(*self.irrational).free_symbols, self.states.found
        for function in (moves, minimizes):
            require_uncompared(function, ((state,) for state in states), used)
        if reward is not None:
            offered = zip(states, self.names, strict=True)
            require_uncompared(reward, ((at, name) for at, row in offered for name in row), used)

    def allow_stopping(self, states: set[int], player: int) -> None:
        """Let a player end the game in some states."""
        choices, players = list(self.game.choices), list(self.game.players)
        for state in states:
            choices[state], players[state] = (*choices[state], (self._zero, (), ())), player
            self.names[state] += ("stop",)
        self.game = Game(choices, players)

    def avoid(self, states: set[int]) -> None:
        """Take away every choice that may lead to some states. The others must keep a choice."""
        choices, players = list(self.game.choices), list(self.game.players)
        for state, row in enumerate(choices):
            safe = [state not in states and states.isdisjoint(targets) for _, targets, _ in row]
            choices[state] = tuple(compress(row, safe)) or ((self._zero, (), ()),)
            self.names[state] = tuple(compress(self.names[state], safe))
            if len(choices[state]) == 1:
                players[state] = NOBODY
        self.game, self.avoided = Game(choices, players), states

    def _payoff(self, here: int, state: State, payoff: Any) -> Choice:
        return self._gain(payoff, (here, None), lambda: f"The payoff at {brief(state)}"), (), ()

    def _choices(self, here: int, state: State, options: Mapping[Any, Any]) -> tuple[Choice, ...]:
        def where() -> str:
            return f"{brief(state)} by the choice {brief(name)}"

        def what() -> str:
            return f"The reward for leaving {where()}"

        choices: list[Choice] = []
        for name, following in options.items():
            if not isinstance(following, dict | Die | Mapping):
                raise DiceError(
                    f"At the state {brief(state)}, the choice {brief(name)} leads to "
                    f"{brief(following)}. Give a dict of next states and their probabilities, "
                    "or a Die of states. For one next state, write {state: 1}."
                )
            targets, chances = self.states.follow(following, where)
            gain = self._zero
            if self._reward is not None:
                gain = self._gain(self._reward(state, name), (here, name), what)
            choices.append((gain, targets, chances))
        return tuple(choices)

    def _gain(self, gain: Any, place: tuple[int, Any], what: Callable[[], str]) -> Element:
        if isinstance(gain, Die):
            self.dice[place] = gain
            self.states.assume(gain)
            try:
                gain = gain.mean()
            except DiceError as error:
                raise type(error)(f"{what()} needs a mean. {error}") from None
        elif type(gain) is not int and not is_value(gain):
            raise DiceError(f"{what()} must be a number or a Die, not {brief(gain)}.")
        if (key := (type(gain), gain)) not in self._numbers:
            self._numbers[key] = self._number(gain, what())
        return self._numbers[key]

    def _number(self, value: Any, what: str) -> Element:
        if not self.is_exact:
            return _as_float(value, what)
        number = exact(value, what)
        if number.is_Rational:
            return scalar(number)
        self.irrational.add(number)
        return number

    def _chances(self, where: str, weights: tuple[Any, ...]) -> list[Element]:
        what = f"A probability of leaving {where}"
        if self.is_exact:
            return [self._number(p, what) for p in exact_chances(where, weights)]
        chances = [_as_float(weight, what) for weight in weights]
        if min(chances, default=0) < -_NEARLY:
            raise DiceError(f"{what} must be from 0 to 1, not {min(chances)}.")
        chances = [max(p, 0.0) for p in chances]
        if abs((total := math.fsum(chances)) - 1) > _NEARLY:
            raise bad_total(where, total)
        return [p / total for p in chances]


def _as_float(value: Any, what: str) -> float:
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    number = value if getattr(value, "is_Float", False) else exact(value, what)
    if number.free_symbols:
        names = " and ".join(sorted(map(str, number.free_symbols)))
        raise NoClosedForm(f"{what} is {brief(value)}. With exact=False, give {names} a number.")
    if not (number.is_real and math.isfinite(number)):
        raise DiceError(f"{what} is {brief(value)}, which no float can hold.")
    return float(number)
