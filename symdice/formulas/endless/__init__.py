"""Sums over all the outcomes of an unbounded die, turned into finite ones."""
