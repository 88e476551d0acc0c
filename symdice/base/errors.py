"""The errors that symdice raises."""

import sys
import warnings
from contextvars import ContextVar

in_shell: ContextVar[bool] = ContextVar("symdice_in_shell", default=False)


def advice(python: str, shell: str) -> str:
    """Word advice for its reader, who is writing Python or else using the command line."""
    return shell if in_shell.get() else python


class DiceError(ValueError):
    """A roll or a question that makes no sense.

    >>> from symdice import d
    >>> d(0)
    Traceback (most recent call last):
    symdice.base.errors.DiceError: The number of sides must be at least 1, not 0.
    """


class NotationError(DiceError):
    """Text that is not dice notation, or that dialects read differently.

    >>> from symdice import parse
    >>> parse("2d")
    Traceback (most recent call last):
    symdice.base.errors.NotationError: The roll ends too soon. The dice need a number of sides,...
    """


class TooLarge(DiceError):
    """The answer exists, but computing it would pass a limit. See ``size_limits``.

    >>> from symdice import d
    >>> d(10**12).pmf()
    Traceback (most recent call last):
    symdice.base.errors.TooLarge: The table, with 1.0e12 outcomes, needs about 2.0e14 bytes, and...
    """

    is_of_total = False  # whether the job would have fitted, but for the work before it


class NoClosedForm(DiceError):
    """No formula is known. The message says which symbol to give a number.

    >>> from sympy.abc import n
    >>> from symdice import d
    >>> (n @ d(6)).median()
    Traceback (most recent call last):
    symdice.base.errors.NoClosedForm: No formula is known for a quantile of n @ d(6). With...
    """


class DiceWarning(UserWarning):
    """Input that is read as documented, but is probably meant otherwise.

    The message gives the other reading, and how to ask for either without a warning.

    >>> import warnings
    >>> warnings.simplefilter("error", DiceWarning)  # refuse such input instead  # doctest: +SKIP
    """


def _callers_inside() -> int:
    """Return how many frames up the user's own code is."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("symdice."):
        level, frame = level + 1, frame.f_back
    return level


def warn(message: str) -> None:
    """Give a ``DiceWarning`` that points at the user's own line."""
    warnings.warn(message, DiceWarning, stacklevel=_callers_inside())
