"""Tables, LaTeX, plots and export of plain values."""

from symdice.display.exporting import export

__all__ = ["export"]
