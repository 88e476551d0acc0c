"""``Die``: the public face of a recipe. It checks arguments, builds recipes and delegates."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random
from typing import Any, NoReturn, overload

from sympy import Basic, Expr, Integer, S, Symbol, oo, sqrt
from sympy.logic.boolalg import Boolean

from symdice.asking import any_outcomes, questions
from symdice.asking.equality import fingerprint, same_distribution
from symdice.asking.modes import modes
from symdice.base import limits
from symdice.base.errors import DiceError, NoClosedForm
from symdice.base.exact import brief, by_name, chance, exact, integer, is_value, substitution, whole
from symdice.base.progress import progress
from symdice.choosing import chosen, some
from symdice.mechanics.dice import reweighting
from symdice.mechanics.dice.depth_limit import manageable
from symdice.mechanics.dice.events import Event, complement, junction
from symdice.mechanics.dice.exploding import explode, top_face
from symdice.mechanics.dice.faces import bernoulli_die, uniform
from symdice.mechanics.dice.from_pgf import from_pgf
from symdice.mechanics.dice.totals import ROLL_WORK, repeat
from symdice.mechanics.outcomes import fractions, operations
from symdice.mechanics.outcomes.codings import Over
from symdice.mechanics.outcomes.functions import from_mapping
from symdice.mechanics.outcomes.tuples import Tuples, encoded, has_tuples
from symdice.mechanics.outcomes.waiting import followed_by, part, substituted
from symdice.mechanics.ties.mentions import mentions, ties_of
from symdice.mechanics.ties.slips import Statistics, joined
from symdice.notation.writer.rolls import notation
from symdice.recipes.constants import Constant, constant
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Roll
from symdice.summary import ShowsDie

_X = Symbol("x")
_MOST_PARTS_WRITTEN = 10**6


def _is_operand(value: object) -> bool:
    return isinstance(value, Die | tuple) or is_value(value)


def _operator(
    build: Callable[[Roll, Roll], Roll], swapped: bool = False
) -> Callable[[Die, Any], Die]:
    def method(self: Die, other: Any) -> Die:
        if not _is_operand(other) or (isinstance(other, tuple) and not has_tuples(self._roll)):
            return NotImplemented
        operands = self._roll, roll_of(other)
        return built_from(build(*(operands[::-1] if swapped else operands)), self, other)

    return method


def _both_ways(
    build: Callable[[Roll, Roll], Roll],
) -> tuple[Callable[[Die, Any], Die], Callable[[Die, Any], Die]]:
    return _operator(build), _operator(build, swapped=True)


def _comparison(sign: str) -> Callable[[Die, Any], Die]:
    def method(self: Die, other: Any) -> Die:
        if not (isinstance(other, Die) or is_value(other)):
            self._roll.as_fraction()  # says so, if the outcomes have no order
            return NotImplemented
        return built_from(self._compared(sign, other), self, other)

    return method


def _junction(sign: str) -> Callable[[Die, Any], Die]:
    def method(self: Die, other: Any) -> Die:
        if ties_of(self._roll) and not isinstance(other, Die):
            raise TypeError(
                f"{sign} joins two events, and {brief(other)} is none. Put each comparison in "
                f"brackets, as in (X > 2) {sign} (X < 6), and write X.eq(3) for X == 3."
            )
        if not (isinstance(other, Die) and ties_of(self._roll) and ties_of(other._roll)):
            raise TypeError(
                "Each mention of an ordinary die is a fresh roll, so its events do not combine "
                "with & or |. Roll it once: X = d(6).once(), and then (X > 2) & (X < 6). Or write "
                "X.between(3, 5) or X.isin(faces); for independent events, A * B."
            )
        return die_of(junction(tied_event(self), sign, tied_event(other)))

    return method


def _slip(message: str) -> Callable[..., NoReturn]:
    def method(self: Die, *others: object) -> NoReturn:
        raise TypeError(message)

    return method


class Die(ShowsDie):
    """A roll that ends in one outcome. Every mention of a die is a fresh roll, but see ``once``.

    Give a list of faces, in which a repeated face counts twice, or a dict of weights. A face is a
    number, a label or a tuple.

    >>> Die([1, 2, 2, 3]).pmf()
    {1: 1/4, 2: 1/2, 3: 1/4}
    >>> Die({"hit": 1, "miss": 2}).pmf()
    {'hit': 1/3, 'miss': 2/3}
    """

    __slots__ = ("_roll", "_statistics")
    __array_ufunc__ = None  # NumPy numbers then leave arithmetic with a die to the die
    _roll: Roll  # as it was built, with any ties
    _statistics: Statistics

    def __init__(self, faces: Iterable[Any] | Mapping[Any, Any]) -> None:
        if (
            isinstance(faces, str | bytes)
            or not isinstance(faces, Iterable)
            or isinstance(faces, Die)
        ):
            raise DiceError(
                f"Die takes a list of faces or a dict of weights, not {brief(faces)}. "
                "For a fair die write d(6), and for notation parse('3d6')."
            )
        pairs = faces.items() if isinstance(faces, Mapping) else ((face, 1) for face in some(faces))
        object.__setattr__(self, "_roll", manageable(operations.with_faces(pairs)))
        object.__setattr__(self, "_statistics", ())

    @property
    def _recipe(self) -> Any:
        """The ordinary roll to which questions are put."""
        return operations.untied(self._roll)

    @staticmethod
    def from_pgf(expr: Any, x: Symbol = _X) -> Die:
        """Make a die from a polynomial or rational generating function, divided by its value at 1.

        >>> from sympy.abc import x
        >>> Die.from_pgf(x / (2 - x), x).mean()
        2
        """
        return die_of(from_pgf(expr, x))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("Dice are immutable.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("Dice are immutable.")

    def __reduce__(self) -> tuple[Any, ...]:
        return _wrapped, (self._roll,)

    def __repr__(self) -> str:
        return repr(self._roll) if self._roll.size <= _MOST_PARTS_WRITTEN else "<a very long roll>"

    def __str__(self) -> str:
        return notation(self._roll) if self._roll.size <= _MOST_PARTS_WRITTEN else repr(self)

    def __eq__(self, other: object) -> bool:
        """Tell whether two dice have the same distribution. For the event, use ``eq``."""
        if isinstance(other, Die):
            return same_distribution(self._roll, other._roll)
        if isinstance(other, int) or (isinstance(other, Basic) and other.is_Integer):
            return same_distribution(self._roll, constant(other))
        return False

    def __hash__(self) -> int:
        return hash(fingerprint(self._roll))

    # Changing a roll

    __add__, __radd__ = _both_ways(operations.added)
    __sub__, __rsub__ = _both_ways(lambda a, b: operations.added(a, operations.negated(b)))
    __mul__, __rmul__ = _both_ways(operations.multiplied)
    __floordiv__, __rfloordiv__ = _both_ways(fractions.quotient)
    __mod__, __rmod__ = _both_ways(fractions.remainder)
    __matmul__ = _operator(operations.repeated)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __and__ = __rand__ = _junction("&")
    __or__ = __ror__ = _junction("|")

    __rtruediv__ = _slip(
        "A die cannot follow /. Use // to round down, or X.map(lambda v: Fraction(1, v))."
    )
    __pow__ = __rpow__ = _slip(
        "For one roll squared write X.map(lambda v: v**2); for two rolls, X * X."
    )
    __bool__ = _slip(
        "A die is neither true nor false. For a probability write P(X > 3); for 3 <= X <= 5, "
        "X.between(3, 5); for max(X, Y), pool([X, Y]).keep_highest(); for min, keep_lowest()."
    )

    def __truediv__(self, divisor: Any) -> Die:
        if isinstance(divisor, Die):
            self.__rtruediv__()
        if not is_value(divisor):
            return NotImplemented
        return built_from(operations.divided(self._roll, exact(divisor, "The divisor")), self)

    def __rmatmul__(self, count: Any) -> Die:
        number = Constant(whole(count, "The number of dice", least=0))
        return built_from(operations.repeated(number, self._roll), self)

    def __invert__(self) -> Die:
        if not _is_event(self):
            raise TypeError("~ is for events, as in ~(X > 3). For the negative of a die, write -X.")
        return built_from(complement(self._roll), self)

    def __neg__(self) -> Die:
        return built_from(operations.negated(self._roll), self)

    def __pos__(self) -> Die:
        return self

    def __abs__(self) -> Die:
        return built_from(operations.absolute(self._roll), self)

    def _compared(self, sign: str, other: object) -> Roll:
        right = other._roll if isinstance(other, Die) else other
        return operations.compared(self._roll, sign, right)

    def eq(self, other: Any) -> Die:
        """Return the event that this die equals an outcome or another die.

        >>> P(d(6).eq(d(6))), P(Die(["hit", "miss"]).eq("hit"))
        (1/6, 1/2)
        """
        return built_from(self._compared("=", other), self, other)

    def ne(self, other: Any) -> Die:
        """Return the event that this die differs from an outcome or another die.

        >>> P(d(6).ne(1))
        5/6
        """
        return built_from(self._compared("!=", other), self, other)

    def isin(self, faces: Any = None, *, at_least: Any = None, at_most: Any = None) -> Die:
        """Return the event that one of the chosen faces shows.

        >>> P((2 @ d(6)).isin([7, 11]))
        2/9
        """
        if (event := operations.among_unlisted(self._roll, faces)) is not None:
            return built_from(event, self)
        code, coding = encoded(self._roll)
        return built_from(Event(code, chosen([code], faces, at_least, at_most, coding)), self)

    def between(self, a: Any, b: Any) -> Die:
        """Return the event that the outcome is from a to b, both included.

        >>> P((2 @ d(6)).between(6, 8))
        4/9
        """
        if a is None or b is None:
            raise DiceError("between needs two ends. For one, write X >= a or X <= b.")
        return self.isin(at_least=a, at_most=b)

    def once(self) -> Die:
        """Return a die that is rolled once for the whole question, however often it is mentioned.

        >>> X = d(6).once()
        >>> (X - X).pmf(), P((X > 2) & (X % 2).eq(0))
        ({0: 1}, 1/3)
        """
        return die_of(operations.once(self._roll))

    def marginal(self, i: int) -> Die:
        """Return the die of part i of a die of tuples, counted from 0.

        >>> Die([(1, "a"), (1, "b"), (2, "a")]).marginal(0).pmf()
        {1: 2/3, 2: 1/3}
        """
        return die_of(part(self._roll, integer(i, "The number of a part")))

    def map(self, f: Callable[..., Any] | Mapping[Any, Any]) -> Die:
        """Apply a function to one roll. It returns an outcome, or a die to roll next.

        A function with several parameters receives the parts of a tuple. A dict leaves the faces
        that it lacks as they are.

        >>> d(20).map(lambda v: 2 @ d(6) if v == 20 else d(6) if v > 10 else 0).mean()
        77/40
        """
        function = from_mapping(f) if isinstance(f, Mapping) else require_function(f)
        with limits.metered(keeps_tables=True):
            return built_from(followed_by(self._roll, function), self)

    def given(self, faces: Any = None, *, at_least: Any = None, at_most: Any = None) -> Die:
        """Condition on the chosen faces, or on a tied event. The result is an ordinary die.

        >>> X, Y = d(6).once(), d(6).once()
        >>> d(6).given(at_least=5).mean(), X.given(X + Y >= 11).pmf()
        (11/2, {5: 1/3, 6: 2/3})
        """
        if isinstance(faces, Die) and at_least is None and at_most is None and ties_of(self._roll):
            return die_of(operations.given(self._roll, tied_event(faces)))
        if has_tuples(self._roll):
            tied = operations.once(self._recipe)
            if (event := operations.among_unlisted(tied, faces)) is not None:
                return die_of(operations.given(tied, event))
        code, coding = encoded(self._recipe)
        selection = chosen([code], faces, at_least, at_most, coding)
        return die_of(coding.decoded(reweighting.given(code, selection)))

    def reroll(
        self, faces: Any = None, times: Any = 1, *, at_least: Any = None, at_most: Any = None
    ) -> Die:
        """Reroll the chosen faces up to ``times`` times; with ``oo``, until another shows.

        >>> d(6).reroll(1).mean()
        47/12
        """
        code, coding = encoded(fresh_roll(self))
        selection = chosen([code], faces, at_least, at_most, coding)
        return die_of(coding.decoded(reweighting.reroll(code, selection, times)))

    def explode(
        self,
        faces: Any = None,
        times: Any = oo,
        *,
        at_least: Any = None,
        at_most: Any = None,
        penetrating: bool = False,
    ) -> Die:
        """Roll again and add on the chosen faces, or the top one; ``penetrating`` adds 1 less.

        >>> d(6).explode().mean()
        21/5
        """
        top, bottom = fresh_roll(self).as_fraction()
        coding, default = Over(bottom), faces is None and at_least is None and at_most is None
        selection = top_face(top) if default else chosen([top], faces, at_least, at_most, coding)
        penalty = integer(bottom, "The denominator of a penetrating die") if penetrating else 0
        return die_of(coding.decoded(explode(top, selection, times, penalty)))

    def clamp(self, at_least: Any = None, at_most: Any = None) -> Die:
        """Count an outcome beyond a limit as that limit.

        >>> (d(4) - 2).clamp(at_least=1).pmf()
        {1: 3/4, 2: 1/4}
        """
        return built_from(fractions.clamped(self._roll, at_least, at_most), self)

    def subs(self, *args: Any, **named: Any) -> Die:
        """Rebuild the roll with values for some symbols: ``subs(n=4)`` or ``subs({n: 4})``.

        >>> from sympy.abc import n
        >>> (n @ d(6)).subs(n=4).mean()
        14
        """
        return die_of(substituted(self._roll, substitution(self.free_symbols, args, named)))

    # Asking

    @property
    def free_symbols(self) -> set[Symbol]:
        """The symbols in the roll.

        >>> from sympy.abc import s
        >>> (2 @ d(s)).free_symbols
        {s}
        """
        return set(self._roll.symbols - ties_of(self._roll))

    @property
    def conditions(self) -> Boolean:
        """Where the roll and its formulas hold. Counts, sides and faces are integers besides.

        >>> from sympy.abc import s
        >>> d(s).explode().conditions
        s >= 2
        """
        with questions.answering(self._recipe, "the conditions"):
            # A roll that is made once must make sense even if it cancels, as in X - X.
            made = mentions(self._roll, ties_of(self._roll))
            return questions.conditions(Tuples((self._recipe, *made)) if made else self._recipe)

    @overload
    def pmf(self, k: None = None, *, upto: Any = None, downto: Any = None) -> dict[Any, Expr]: ...
    @overload
    def pmf(self, k: Any) -> Expr: ...
    def pmf(self, k: Any = None, *, upto: Any = None, downto: Any = None) -> Any:
        """Return the chance of outcome k, or the table, which may end at ``upto`` and ``downto``.

        >>> (3 @ d(6)).pmf(10), d(2).explode().pmf(upto=4)
        (1/8, {1: 1/2, 3: 1/4})
        """
        if k is None:
            return any_outcomes.pmf(self._recipe, downto, upto)
        if downto is not None or upto is not None:
            raise DiceError("Ask for one outcome or for a table with upto=, not both.")
        return any_outcomes.point(self._recipe, k)

    def counts(self) -> dict[Any, int]:
        """Return the number of ways to roll each outcome.

        >>> (2 @ d(3)).counts()
        {2: 1, 3: 2, 4: 3, 5: 2, 6: 1}
        """
        return any_outcomes.counts(self._recipe)

    def pgf(self, x: Symbol | Sequence[Symbol] = _X, expand: bool = False) -> Expr:
        """Return the generating function, the mean of x**X, as a product unless expanded.

        A die of tuples takes a variable for each part.

        >>> from sympy.abc import n, p
        >>> hits(n, p).pgf()
        (p*x - p + 1)**n
        """
        return any_outcomes.pgf(self._recipe, x, expand)

    def mean(self) -> Expr:
        """Return the expected value; for an event, its probability.

        >>> from sympy.abc import s
        >>> d(s).mean()
        (s + 1)/2
        """
        return questions.mean(self._recipe)

    def variance(self) -> Expr:
        """Return the mean square distance from the mean.

        >>> d(6).variance()
        35/12
        """
        return questions.variance(self._recipe)

    def std(self) -> Expr:
        """Return the standard deviation, the square root of the variance.

        >>> d(6).std()
        sqrt(105)/6
        """
        return sqrt(self.variance())

    def moment(self, r: int) -> Expr:
        """Return the mean of X**r.

        >>> d(6).moment(2)
        91/6
        """
        return questions.moment(self._recipe, integer(r, "The order of a moment", least=0))

    def quantile(self, q: Any) -> Expr:
        """Return the least outcome t with P(X <= t) >= q.

        >>> (3 @ d(6)).quantile(0.9)
        14
        """
        return any_outcomes.quantile(self._recipe, chance(q, "The level of a quantile"))

    def median(self) -> Expr:
        """Return the least outcome t with P(X <= t) >= 1/2.

        >>> (3 @ d(6)).median()
        10
        """
        return self.quantile(S.Half)

    def modes(self) -> list[Any]:
        """Return the likeliest outcomes.

        >>> (3 @ d(6)).modes()
        [10, 11]
        """
        return modes(self._recipe)

    def cdf(self, t: Any) -> Expr:
        """Return P(X <= t).

        >>> (2 @ d(6)).cdf(4)
        1/6
        """
        return P(self <= (t if t in (oo, -oo) else exact(t, "The threshold")))

    def sample(self, size: int, seed: Any = None) -> list[Any]:
        """Roll ``size`` times, die by die. One seed always gives the same rolls.

        >>> d(6).sample(5, seed=1) == d(6).sample(5, seed=1)
        True
        """
        number, recipe = integer(size, "The size of a sample", least=0), self._recipe
        if recipe.symbols:
            names = sorted(by_name(recipe.symbols))
            raise NoClosedForm(
                f"To roll, give {' and '.join(names)} a number: .subs({names[0]}=...)."
            )
        limits.require("work", number * recipe.dice_rolled * ROLL_WORK, "The sample")
        rng = Random(
            seed if seed is None or isinstance(seed, str | bytes) else integer(seed, "The seed")
        )
        # Each roll has its share of the limit, so a sample of large rolls is refused at once.
        share = max(limits.current().work // max(number, 1), 10**8)
        with limits.metered(), limits.size_limits(work=share):
            return [recipe.roll(rng) for _ in progress(range(number), "rolls")]


def _wrapped(roll: Roll, statistics: Statistics = ()) -> Die:
    die = object.__new__(Die)
    object.__setattr__(die, "_roll", roll)
    object.__setattr__(die, "_statistics", statistics)
    return die


def die_of(roll: Roll, statistics: Statistics = ()) -> Die:
    return _wrapped(manageable(roll), statistics)


def built_from(roll: Roll, *operands: object) -> Die:
    """Return a die, with a warning if its operands are different statistics of one fresh pool."""
    return die_of(roll, joined(getattr(operand, "_statistics", ()) for operand in operands))


def roll_of(value: object) -> Roll:
    """Return a die or a constant as it was built, with any ties, to build on it."""
    if isinstance(value, Die):
        return value._roll
    return Constant(Integer(value)) if type(value) is int else operations.certain(value)


def integers_of(die: Die) -> Recipe:
    """Return a die of integers as it was built, with any ties, to build on it."""
    return whole_numbers(die._roll)


def asked(die: Die) -> Any:
    """Return the ordinary roll that a die comes to, to put a question to it."""
    return die._recipe


def fresh_roll(value: object) -> Roll:
    """Return a roll that is to be made again and again."""
    if ties_of(roll := roll_of(value)):
        raise DiceError(
            f"{brief(value)} is rolled once, so it cannot be rolled again. Reroll, explode or "
            "wait on the ordinary die, and call once() on the result."
        )
    return roll


def recipe_of(value: object) -> Recipe:
    """Return the recipe of an ordinary die of integers, or of a constant."""
    if not isinstance(value, Die):
        return constant(value)
    return whole_numbers(fresh_roll(value))


def whole_numbers(roll: Roll) -> Recipe:
    """Refuse a roll whose outcomes are not integers."""
    numerator, denominator = roll.as_fraction()
    if denominator != 1:
        raise DiceError(f"Whole numbers are needed here, and {brief(roll)} has fractions.")
    return numerator


def _is_event(die: Die) -> bool:
    if die._roll.is_an_event:
        return True
    return isinstance(die._roll, Recipe) and questions.is_event(die._recipe)


def tied_event(event: object) -> Recipe:
    """Return an event on which to condition, or to join with another."""
    if isinstance(event, bool):
        raise TypeError(f"{event} is no event. X == 3 compares distributions: write X.eq(3).")
    if not isinstance(event, Die) or not ties_of(event._roll):
        raise TypeError(
            f"{brief(event)} is not tied to a roll, since each mention of an ordinary die is a "
            "fresh one. Write X = d(6).once(), and then an event such as X > 3."
        )
    if not _is_event(event):
        raise DiceError(f"{brief(event)} is not an event. Compare it, as in X >= 4.")
    return integers_of(event)


def require_function(f: Any) -> Callable[[Any], Any]:
    if not callable(f) or isinstance(f, Basic) and not hasattr(f, "expr"):
        raise DiceError(f"A function is needed, such as lambda v: v + 1, not {brief(f)}.")
    return f


def result_of(f: Callable[[Any], Any], argument: Any) -> Recipe:
    result = f(argument)
    if not (isinstance(result, Die) or is_value(result)):
        raise DiceError(f"The function must return a whole number or a Die, not {brief(result)}.")
    return whole_numbers(roll_of(result))


def d(sides: Any) -> Die:
    """Return a fair die with faces 1 to ``sides``.

    >>> from sympy.abc import s
    >>> d(s).variance()
    (s - 1)*(s + 1)/12
    """
    if isinstance(sides, Die):
        raise DiceError("For a random number of sides write X.map(d).")
    return _wrapped(uniform(sides))


def hits(n: Any, p: Any) -> Die:
    """Return the number of hits among n dice that each hit with chance p.

    >>> (hits(6, 0.2) + hits(3, 0.8)).mean()
    18/5
    """
    return (
        n @ die_of(bernoulli_die(p)) if isinstance(n, Die) else die_of(repeat(n, bernoulli_die(p)))
    )


def P(event: Die, given: Die | None = None) -> Expr:
    """Return the probability of an event, perhaps given another that is tied to it.

    >>> P(d(20) + 5 >= 15)
    11/20
    >>> X, Y = d(6).once(), d(6).once()
    >>> P(X.eq(6), given=X + Y >= 10)
    1/2
    """
    if not isinstance(event, Die):
        raise TypeError(
            f"P takes an event, not {brief(event)}. X == 7 compares distributions: "
            "write P(X.eq(7)), or P(X.ne(7)) for !=."
        )
    if not _is_event(event):
        raise DiceError(
            "P takes an event, a die that is 1 or 0. Compare the roll, as in P(X >= 4)."
        )
    if given is not None:
        event = die_of(operations.given(tied_event(event), tied_event(given)))
    return questions.chance(event._recipe, S.One, S.One)
