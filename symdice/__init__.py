"""Symbolic dice mathematics: a die is its generating function.

>>> from sympy.abc import n
>>> (n @ d(6)).mean(), P(d(20) + 5 >= 15)
(7*n/2, 11/20)
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from symdice.dice import Die, P, d, hits
from symdice.errors import DiceError, NoClosedForm, NotationError, TooLarge
from symdice.limits import size_limits
from symdice.pools import Pool, pool

__version__ = "0.1.0"

# Imported on first use, so that importing symdice costs little more than importing SymPy.
_LATER = {
    "parse": "notation",
    "asymptotic": "formulas.asymptotics",
    "relabelings": "sicherman",
    "export": "display",
    "plot": "plotting",
    **dict.fromkeys(["check", "explain", "cross_check", "Verdict", "Derivation"], "checking"),
    **dict.fromkeys(["Chain", "rolls_until", "rolls_to_total", "rolls_to_collect"], "games"),
    **dict.fromkeys(["Unit", "battle", "risk"], "games"),
}

__all__ = [
    "Die", "Pool", "d", "hits", "pool", "parse", "P",
    "asymptotic", "relabelings", "export", "plot",
    "check", "explain", "cross_check", "Verdict", "Derivation",
    "Chain", "rolls_until", "rolls_to_total", "rolls_to_collect", "Unit", "battle", "risk",
    "DiceError", "NoClosedForm", "NotationError", "TooLarge", "size_limits",
]  # fmt: skip

if TYPE_CHECKING:
    from symdice.checking import Derivation, Verdict, check, cross_check, explain
    from symdice.display import export
    from symdice.formulas.asymptotics import asymptotic
    from symdice.games import (
        Chain,
        Unit,
        battle,
        risk,
        rolls_to_collect,
        rolls_to_total,
        rolls_until,
    )
    from symdice.notation import parse
    from symdice.plotting import plot
    from symdice.sicherman import relabelings
else:

    def __getattr__(name: str) -> object:
        if name == "games":
            return _import_module("symdice.games")
        if name not in _LATER:
            raise AttributeError(f"module 'symdice' has no attribute {name!r}")
        return globals().setdefault(name, getattr(_import_module(f"symdice.{_LATER[name]}"), name))

    def __dir__() -> list[str]:
        return list(__all__)
