"""A held function of a pool's faces, as an ordinary recipe that has formulas."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from sympy import Expr, S

from symdice.base.errors import NoClosedForm, TooLarge
from symdice.formulas.engine.region import Region
from symdice.mechanics.pools.pool_maps import PoolMap
from symdice.mechanics.ties.binding import untied
from symdice.mechanics.ties.conditioning import Conditioned
from symdice.mechanics.ties.mentions import Applied, Mention, Source, new_tie
from symdice.mechanics.whole_rolls.tracing import of_faces
from symdice.mechanics.whole_rolls.trees import reader, tied_tree
from symdice.recipes.conditions import positive
from symdice.recipes.functions.tracing import Opaque, Rule
from symdice.recipes.recipe import Recipe
from symdice.recipes.roll import Condition
from symdice.routes.memo import UNANSWERED, remembered


def _source(node: PoolMap) -> Source:
    return remembered(node, "source", lambda: Source(new_tie(), node.groups))


def _tied(node: PoolMap, rule: Rule | None, region: Region) -> Recipe:
    if rule is not None and not isinstance(rule, Opaque):  # the other function is the held one
        return Mention(_source(node), Applied(rule), PoolMap(node.groups, rule, None))
    if (trace := of_faces(rule, node.groups)) is None:
        raise NoClosedForm
    return tied_tree(trace, reader(_source(node)), region)


def is_traced(node: PoolMap) -> bool:
    """Tell whether the function is held, and has been followed through all its cases."""
    with suppress(TooLarge):
        return of_faces(node.rule, node.groups) is not None
    return False


def unconditioned(node: PoolMap, region: Region) -> Recipe:
    """Return the function of every roll, whether ``given`` accepts it or not."""
    return untied(_tied(node, node.rule, region), frozenset([_source(node).tie]))


def in_statistics(node: PoolMap, region: Region) -> Recipe:
    """Return an equal roll, in one case of the symbols."""
    if node.condition is None:
        return unconditioned(node, region)
    return Conditioned(_tied(node, node.rule, region), _tied(node, node.condition, region))


def conditions(node: PoolMap, region: Region) -> Iterator[Condition]:
    """Yield what the functions need of the symbols, as far as they can be traced."""
    for rule in (node.rule, node.condition):
        if (trace := of_faces(rule, node.groups)) is not None:
            yield from trace.conditions(region)
    if of_faces(node.condition, node.groups) is not None:
        with suppress(*UNANSWERED):
            yield from positive(partial(_accepted, node), node.shape_symbols, region)


def _accepted(node: PoolMap, region: Region) -> Expr:
    return untied(_tied(node, node.condition, region)).pmf(S.One, region)
