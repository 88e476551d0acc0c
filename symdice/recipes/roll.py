"""A roll with outcomes of any kind: it has a table, one random roll, and conditions."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from random import Random
from typing import TYPE_CHECKING, Any, TypeAlias

from sympy import Expr
from sympy.logic.boolalg import Boolean

from symdice.algebra.inequalities import Inequality
from symdice.formulas.engine.region import Region
from symdice.kernels.rings.counts import Ways
from symdice.recipes.node import Node
from symdice.routes import numeric
from symdice.routes.memo import remembered

if TYPE_CHECKING:
    from symdice.recipes.recipe import Recipe

Condition: TypeAlias = Inequality | Boolean


class Roll(Node):
    """How to roll one outcome. Every mention of a roll is a fresh one."""

    levels = 1
    precedence = 3  # of its repr: 0 a comparison, 1 a sum, 2 a product, 3 a call

    # Hooks

    def roll(self, rng: Random) -> Any:
        """Roll the dice one by one. There are no symbols left."""
        raise NotImplementedError

    def _table(self) -> dict[Any, Ways]:
        """Return the ways to roll each outcome, for a finite roll."""
        raise NotImplementedError

    def conditions(self, region: Region) -> Iterable[Condition]:
        """Yield what this mechanic asks of its symbols, given what its dice ask."""
        return ()

    @property
    def endless(self) -> bool:
        """Whether this mechanic can make bounded dice unbounded."""
        return False

    @property
    def may_roll_forever(self) -> bool:
        """Whether ``roll`` has no longest way to go, as when it is redone until a face shows."""
        return self.endless

    @property
    def written_chances(self) -> dict[Any, Expr] | None:
        """The probabilities as the user wrote them, if they are to be kept so."""
        return None

    @property
    def is_an_event(self) -> bool:
        """Whether it was built as a statement, which shows 1 if it is true and else 0."""
        return False

    @property
    def gives_integers(self) -> bool:
        """Whether a function that it holds, and has yet to call, is known to give integers."""
        return False

    @property
    def is_of_numbers(self) -> bool:
        """Whether the outcomes are numbers, and not labels or tuples."""
        return True

    def as_fraction(self) -> tuple[Recipe, Expr]:
        """Return a roll of numbers as a roll of integers and what that is divided by."""
        raise NotImplementedError

    # Asking

    def table(self) -> dict[Any, Ways]:
        return numeric.table(self)

    @property
    def ways(self) -> Ways:
        return numeric.ways(self)

    @property
    def small_table(self) -> dict[Any, Expr] | None:
        return numeric.small_table(self)

    def draw(self, rng: Random) -> Any:
        """Draw an outcome straight from the table."""
        outcomes, running = remembered(
            self, "running", lambda: (list(self.table()), list(accumulate(self.table().values())))
        )
        return outcomes[bisect_right(running, rng.randrange(running[-1]))]

    @cached_property
    def dice_rolled(self) -> int:
        return max(1, sum(item.dice_rolled for item in self.contents() if isinstance(item, Node)))

    @cached_property
    def plainly_finite(self) -> bool:
        """Whether no mechanic in the roll is endless."""
        return not self.endless and all(child.plainly_finite for child in self.children())

    @cached_property
    def finite(self) -> bool:
        """Whether the roll has a numeric shape and finitely many outcomes, and so a table."""
        return self.has_numeric_shape and all(child.finite for child in self.children())

    def children(self) -> Iterator[Roll]:
        """Yield the rolls directly inside this one."""
        pending = list(self.contents())[::-1]
        while pending:
            item = pending.pop()
            if isinstance(item, Roll):
                yield item
            elif isinstance(item, Node):
                pending.extend(list(item.contents())[::-1])

    def operand(self, precedence: int = 3) -> str:
        """Return the repr, bracketed if it binds less tightly than that."""
        return repr(self) if self.precedence >= precedence else f"({self!r})"
