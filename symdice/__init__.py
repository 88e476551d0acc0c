"""Symbolic dice mathematics: a die is its generating function."""

__version__ = "0.1.0"
