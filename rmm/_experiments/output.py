"""How the experiments write their pictures and numbers."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> Figure:
    """A figure outside pyplot: it needs no display, and leaves no global state."""
    return Figure(figsize=(width, height), dpi=100, layout="constrained")


def write_results(
    out: Path, name: str, figure: Figure, records: Sequence[Mapping[str, Any]]
) -> list[Path]:
    """Write ``name.png`` and ``name.csv`` into ``out``. None becomes an empty cell."""
    picture, table = out / f"{name}.png", out / f"{name}.csv"
    figure.savefig(picture)
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(records[0]))
        writer.writeheader()
        writer.writerows(records)
    return [picture, table]
