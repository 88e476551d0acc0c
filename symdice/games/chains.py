"""A game as states and the chances of moving between them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

from sympy import And, Expr, S, Tuple
from sympy.logic.boolalg import Boolean

from symdice.base.errors import DiceError
from symdice.base.exact import brief, by_name, is_value, whole
from symdice.base.limits import require
from symdice.base.progress import progress
from symdice.dice import Die, die_of
from symdice.formulas.dice.coefficients import every_term
from symdice.formulas.presenting import present
from symdice.games.results import Chances
from symdice.games.states import (
    FreshDice,
    State,
    States,
    exact_chances,
    require_function,
    require_state,
)
from symdice.kernels.markov import chains
from symdice.kernels.markov.chains import Moves, Solver
from symdice.kernels.rings.coefficient_fields import element_as_expr
from symdice.mechanics.outcomes.fractions import numerators
from symdice.mechanics.waits.chain_length import Steps
from symdice.mechanics.waits.gathering import Gathered
from symdice.recipes.functions.calling import require_uncompared
from symdice.recipes.roll import Roll

_BYTES_PER_MOVE = 200
_ENDLESS = (
    "If it has endless states, end it somewhere by returning None, or ask for after(r) with a "
    "number r."
)


class _Map(NamedTuple):
    states: list[Hashable]
    moves: Moves
    assumed: Boolean  # by the dice that the steps returned


class Chain:
    """An absorbing Markov chain: any game whose next move depends only on its state.

    ``step(state)`` returns ``{next state: probability}``, a ``Die`` of next states, or ``None``
    at an end. States are anything hashable.

    >>> from sympy.abc import p
    >>> ruin = Chain(1, lambda coins: {coins + 1: p, coins - 1: 1 - p} if 0 < coins < 3 else None)
    >>> ruin.ends()[3]
    p**2/(p**2 - p + 1)
    """

    def __init__(
        self, start: Hashable, step: Callable[[Any], Mapping[Any, Any] | Die | None]
    ) -> None:
        require_function(step, "step", "a state")
        require_state(start)
        self._start, self._step = start, step
        self._assumed: Boolean = S.true

    def __repr__(self) -> str:
        return f"Chain({brief(self._start)}, {getattr(self._step, '__name__', '...')})"

    def _explore(self, depth: int | None = None) -> _Map:
        """List the states within ``depth`` steps, and the moves from the nearer ones."""
        states = States(self._start, exact_chances, "The chain", _ENDLESS, _BYTES_PER_MOVE)
        moves: list[tuple[tuple[int, Expr], ...]] = []
        distance, farther = 0, 1  # of the state in hand; the first state that is a step farther
        for here, state in enumerate(progress(iter(states.found), "Listing states")):
            if here == farther:
                distance, farther = distance + 1, len(states.found)
            if distance == depth:
                break
            following = self._step(state)
            if following is None:
                moves.append(())
            elif isinstance(following, Die) or (isinstance(following, Mapping) and following):
                targets, chances = states.follow(following, partial(brief, state))
                moves.append(tuple(zip(targets, chances, strict=True)))
            else:
                raise DiceError(
                    f"The step from {brief(state)} returned {brief(following)}. Return a dict of "
                    "next states and their probabilities, a Die, or None at an end."
                )
        by_name(symbol for p in states.formulas for symbol in p.free_symbols)
        asked = ((state,) for state in states.found[: len(moves)])
        require_uncompared(self._step, asked, Tuple(*states.formulas).free_symbols)
        moves += [()] * (len(states.found) - len(moves))
        return _Map(states.found, tuple(moves), And(self._assumed, *states.assumed))

    @cached_property
    def _map(self) -> _Map:
        return self._explore()

    @cached_property
    def _ends(self) -> frozenset[int]:
        """The end states, once it is known that the chain cannot get stuck."""
        states, moves, _ = self._map
        ends = frozenset(i for i, row in enumerate(moves) if not row)
        useful = chains.leading_to(moves, ends)
        if len(useful) < len(states):
            stuck = next(state for i, state in enumerate(states) if i not in useful)
            raise DiceError(
                f"The chain may never end: no end can be reached from the state {brief(stuck)}. "
                "Return None there to count it as an end, or ask for after(r) or steps(given=end)."
            )
        return ends

    @property
    def conditions(self) -> Boolean:
        """Where the formulas of ``ends()`` and ``steps()`` hold.

        >>> from sympy.abc import p
        >>> Chain(0, lambda won: None if won else {1: p, 0: 1 - p}).conditions
        (p <= 1) & (p > 0)
        """
        return self.steps().conditions

    def ends(self) -> dict[Any, Expr]:
        """Return the chance of ending in each state.

        >>> from symdice import d
        >>> dict(Chain(0, lambda total: None if total >= 2 else d(2) + total).ends())
        {2: 3/4, 3: 1/4}
        """
        states, moves, _ = self._map
        solver = Solver(moves, self._ends)
        visits = solver.visits({0: solver.field.one}, everywhere=False)
        ends = {states[end]: element_as_expr(visits[end]) for end in sorted(self._ends)}
        return _shown(ends, moves)

    def after(self, r: Any) -> dict[Any, Expr]:
        """Return the chance of each state after r steps. A chain that has ended stays put.

        For a symbol, each formula holds for every whole number of steps from 0 up.

        >>> from sympy.abc import n
        >>> weather = {"dry": {"dry": 0.75, "wet": 0.25}, "wet": {"dry": 0.5, "wet": 0.5}}
        >>> Chain("dry", weather.get).after(n)["wet"]
        1/3 - 1/(3*4**n)
        """
        steps = whole(r, "The number of steps", least=0)
        if steps.is_Integer:
            states, moves, _ = self.__dict__.get("_map") or self._explore(int(steps))
            found = chains.after(moves, int(steps))
            return _shown({states[i]: element_as_expr(found[i]) for i in sorted(found)}, moves)
        states, moves, _ = self._map
        symbols = {symbol for row in moves for _, p in row for symbol in p.free_symbols}
        taken = by_name([*symbols, *steps.free_symbols])
        what = f"A formula for each of {len(states):,} states"
        require("formula_steps", len(states) ** 2 // 2, what, "A number of steps needs none.")
        laws = progress(chains.series_by_state(moves), "Writing formulas")
        formulas = {state: every_term(law, steps) for state, law in zip(states, laws, strict=True)}
        return _shown(formulas, moves, taken)

    def total(self, reward: Callable[[State, State], Any]) -> Die:
        """Return what is gathered until the end. ``reward(state, next_state)`` is a number or die.

        >>> from symdice import d
        >>> until_a_one = Chain(0, lambda face: None if face == 1 else d(6))
        >>> until_a_one.total(lambda face, next_face: next_face).mean()
        21
        """
        require_function(reward, "reward", "a state", "the next state")
        states, moves, assumed = self._map
        steps = Steps(moves, self._ends, False, assumed)
        dice, places, rolls = FreshDice(), dict[object, int](), list[Roll]()

        def place(state: State, following: State) -> int:
            value = reward(state, following)
            if not (isinstance(value, Die) or is_value(value)):
                raise DiceError(
                    f"The reward from {brief(state)} to {brief(following)} must be a number or "
                    f"a Die, not {brief(value)}."
                )
            key = dice.roll_of(value) if isinstance(value, Die) else (type(value), value)
            if key not in places:
                places[key] = len(rolls)
                rolls.append(dice.roll_of(value))
            return places[key]

        paid = tuple(
            tuple((target, place(state, states[target])) for target, _ in row)
            for state, row in zip(states, moves, strict=True)
        )
        asked = ((states[i], states[target]) for i, row in enumerate(moves) for target, _ in row)
        require_uncompared(reward, asked, (symbol for roll in rolls for symbol in roll.symbols))
        tops, coding = numerators(rolls or [dice.roll_of(0)])
        return die_of(coding.decoded(Gathered(steps, tuple(tops), paid)))

    def steps(self, given: Hashable = None) -> Die:
        """Return the number of steps until the end, or until the end ``given``, if it is that one.

        >>> from symdice import d
        >>> def step(face):  # 0 stands for a 2 or a 4, after which the rolling goes on
        ...     return None if face else d(6).map(lambda v: 0 if v in (2, 4) else v)
        >>> Chain(0, step).steps(given=6).mean()
        3/2
        """
        states, moves, assumed = self._map
        if given is None:
            return die_of(Steps(moves, self._ends, False, assumed))
        ends = [i for i, row in enumerate(moves) if not row]
        wanted = frozenset(i for i in ends if states[i] == given)
        if not wanted:
            some = brief([states[i] for i in ends])
            raise DiceError(f"The chain never ends in {brief(given)}. Its ends are {some}.")
        return die_of(Steps(moves, wanted, True, assumed))


def chain_assuming(start: State, step: Callable[[State], Any], condition: Boolean) -> Chain:
    """Return a chain whose symbols must meet a condition that its chances do not show."""
    chain = Chain(start, step)
    chain._assumed = condition
    return chain


def _shown(found: dict[State, Expr], moves: Moves, taken: Iterable[str] = ()) -> Chances:
    """Sort states that can be sorted; others stay in the order in which they were found."""
    facts = {p for row in moves for _, p in row if not p.is_Rational}
    chances = {state: present(p, taken=taken, facts=facts) for state, p in found.items()}
    try:
        return Chances({state: chances[state] for state in sorted(chances)})
    except (TypeError, ValueError):
        return Chances(chances)
