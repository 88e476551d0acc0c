"""Closed forms: SymPy in, SymPy out."""
