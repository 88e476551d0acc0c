"""A score of a clamped face, so that clamping a pool that is rolled once needs no sorting."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, S

from symdice.formulas.engine.region import INFINITY, Region
from symdice.mechanics.dice.exploding import Score
from symdice.recipes.conditions import PartlyDefined
from symdice.recipes.constants import Constant
from symdice.recipes.functions.tracing import Rule
from symdice.recipes.node import Node, Values, record
from symdice.recipes.recipe import Recipe


@record
class AfterClamp(Rule, PartlyDefined):
    """A score, with its clamp, as a rule on the face that was rolled."""

    score: Score

    def __repr__(self) -> str:
        return "<function>"

    @property
    def undefined(self) -> tuple[tuple[Expr, ...], ...]:  # type: ignore[override]
        excess = self.score.low - self.score.high - 1  # the limits must be in order
        return () if excess.is_number or excess.has(-INFINITY, INFINITY) else ((excess,),)

    def results(self) -> list[Recipe] | None:
        return None if self.score.counted is None else [Constant(S.Zero), Constant(S.One)]

    def subs(self, values: Values) -> AfterClamp:
        return Node.subs(self, values)

    def at(self, faces: Sequence[Expr], region: Region) -> Recipe:
        return Constant(self.score.of(faces[0], region))
