"""Formulas for a user's function of a whole roll, where the rolls are too many to call it on.

The function is run on a stand-in for the sorted faces, or for the sizes of their sets. That answers
each thing it is asked with a built-in statistic of the pool, so the function becomes a rule on a
few tied statistics. Only formulas come from here: tables and samples call the function itself.
"""
