"""A recipe as text."""

from symdice.mechanics.recipe import Recipe


def notation(recipe: Recipe) -> str:
    """Return the Python form of a recipe."""
    return repr(recipe)
