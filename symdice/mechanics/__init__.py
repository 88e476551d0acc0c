"""The nodes of a recipe. Each mechanic knows its own table, formulas and way to roll."""
