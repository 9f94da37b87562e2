"""How the experiments write their pictures and numbers."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

PAGE_WIDTH = 7.0  # inches: both columns of a journal's page, so that no text need be scaled

_PRINT = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 2.5,
    "legend.frameon": False,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # TrueType: many publishers refuse matplotlib's default, Type 3
}


def new_figure(height: float) -> Figure:
    """A figure outside pyplot: it needs no display, and leaves no global state."""
    return Figure(figsize=(PAGE_WIDTH, height), layout="constrained")


def write_picture(path: Path, draw: Callable[[], Figure]) -> None:
    """Draw in the style for print, and save in the format that the name ends in."""
    with rc_context(_PRINT):  # type: ignore[arg-type]
        draw().savefig(path)


def write_results(picture: Path, draw: Callable[[], Figure], table: pd.DataFrame) -> list[Path]:
    """Write the picture, and its numbers as CSV beside it."""
    write_picture(picture, draw)
    table.to_csv(numbers := picture.with_suffix(".csv"), index=False)
    return [picture, numbers]
