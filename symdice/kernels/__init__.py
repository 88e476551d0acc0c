"""Algorithms on tables of counts and on rational series, over any coefficient ring."""
