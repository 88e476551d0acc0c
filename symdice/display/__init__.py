"""Tables, LaTeX, plots and export of plain values."""
