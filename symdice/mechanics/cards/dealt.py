"""A rule on a pool that holds cards."""

from __future__ import annotations

from sympy import Add, Expr, S

from symdice.base.errors import NoClosedForm
from symdice.formulas.dice.hypergeometric import hands, hypergeometric_chance
from symdice.formulas.engine.ranges import by_cdf, by_lookup, expected_value
from symdice.formulas.engine.region import Region
from symdice.formulas.engine.sums import Term
from symdice.kernels.rings.counts import Counts, tally
from symdice.mechanics.cards.decks import Hand, hand_chances
from symdice.mechanics.folds.sets import Sets
from symdice.mechanics.pools.groups import Group, PoolRule, WrappedRule, sources
from symdice.mechanics.pools.keeping import Keep
from symdice.mechanics.pools.patterns import Distinct
from symdice.recipes.constants import is_between
from symdice.recipes.node import record
from symdice.recipes.recipe import Bounds
from symdice.routes.numeric import Chances
from symdice.routes.symbolic import explicit, fallback, formula, recursive


@record
class Dealt(WrappedRule):
    """A pool rule on cards. They are not independent, so only its face-by-face form carries over.

    In that form a deck has C(copies, c) ways to show c of a card. The formulas are hypergeometric.
    """

    rule: PoolRule  # whose groups may be hands

    def bounds(self, region: Region) -> Bounds:
        """Dice with the same faces can show all that the cards can."""
        return self.rule.on([Group(g.count, g.shown) for g in self.rule.groups]).bounds(region)

    def _table(self) -> Counts:
        pool = sources(self.rule.groups)
        return tally(self.rule.steps(descending=True).table([pool], descending=True).items())

    def _hand(self) -> Hand:
        """Return the pool's one hand, for a formula."""
        hand, *others = self.rule.groups
        if others or not isinstance(hand, Hand):
            raise NoClosedForm
        return hand

    @formula("chance")
    def _by_rank(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        """The card of rank r from the lowest is at most t when r or more cards are."""
        rule, hand = self.rule, self._hand()
        if not (isinstance(rule, Keep) and rule.kept.is_one_die) or region.le(hand.count, 0):
            return None
        _, place = rule.ranks(hand.count, region)

        def at_most(t: Expr, inner: Region) -> Expr:
            deck, size = hand.shown_copies(inner), hand.count
            fit = [copies for v, copies in deck.items() if inner.le(v, t)]
            if len(fit) in (0, len(deck)):
                return S.One if fit else S.Zero
            cards, above = hand.die.cards, size - place
            if above.is_Integer:
                return hypergeometric_chance(cards, cards - Add(*fit), size, S.Zero, above, inner)
            return 1 - hypergeometric_chance(cards, Add(*fit), size, S.Zero, place - 1, inner)

        return by_cdf(at_most, low, high, region)

    @formula("cumulants")
    def _by_absent_cards(self, order: int, region: Region) -> list[Expr] | None:
        """The mean number of different cards is the sum of each one's chance to be dealt."""
        hand = self._hand()
        if order > 1 or not isinstance(self.rule, Distinct):
            return None
        deck, cards = hand.shown_copies(region), hand.die.cards
        if not all(v.is_Integer for v in deck):
            return None
        absent = Add(*(hands(cards - copies, hand.count) for copies in deck.values()))
        return [len(deck) - absent / hands(cards, hand.count)]

    @formula("outcomes")
    def _by_cards(self, region: Region) -> Chances:
        if self.rule.on([]).symbols or not self.rule.number.is_Integer:
            raise NoClosedForm
        return hand_chances(self._hand(), self.rule.steps(descending=False), region)

    @recursive("expect")
    def _card_by_card(self, function: Term, region: Region) -> Expr:
        return self.rule.face_by_face(function, region)

    @recursive("chance")
    def _chance_card_by_card(self, low: Expr, high: Expr, region: Region) -> Expr:
        return self.rule.face_by_face(is_between(low, high), region)

    @explicit("chance")
    def _of_so_many_cards(self, low: Expr, high: Expr, region: Region) -> Expr | None:
        if not isinstance(self.rule, Sets):
            return None
        return self.rule.with_counts_fixed(Dealt, low, high, region)

    @explicit("expect")
    def _over_counts(self, function: Term, region: Region) -> Expr:
        return self.rule.over_face_counts(function, region)

    @explicit("chance")
    def _chance_by_counts(self, low: Expr, high: Expr, region: Region) -> Expr:
        return self._over_counts(is_between(low, high), region)

    @fallback("chance")
    def _looked_up(self, low: Expr, high: Expr, region: Region) -> Expr:
        return by_lookup(self._by_cards(region), low, high, region)

    @fallback("expect")
    def _over_outcomes(self, function: Term, region: Region) -> Expr:
        return expected_value(self.outcomes(region), function, region)
