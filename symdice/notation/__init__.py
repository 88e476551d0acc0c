"""Dice notation: text such as ``4d6dl1`` to a ``Die``."""

from symdice.notation.reader import parse

__all__ = ["parse"]
