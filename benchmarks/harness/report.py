"""Results as tables, in CSV and Markdown, with the machine that they were measured on."""

from __future__ import annotations

import csv
import os
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil
from threadpoolctl import threadpool_info
from tqdm import tqdm

import harness.warm  # noqa: F401
import rmm

Row = Mapping[str, Any]

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_PACKAGES = (
    "numpy",
    "scipy",
    "numba",
    "cvxpy",
    "ecos",
    "scs",
    "clarabel",
    "qoco",
    "scikit-learn",
    "rehline",
)


def progress(items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A bar on stderr, if that is a terminal."""
    return tqdm(items, disable=None, leave=False, **options)


@cache
def machine() -> dict[str, str]:
    """The hardware and the versions, to be stored with every result."""
    cpu = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    facts = {
        "date": datetime.now(UTC).date().isoformat(),
        "cpu": cpu,
        "cores": str(os.cpu_count()),
        "ram": size(psutil.virtual_memory().total),
        "system": f"{platform.system()} {platform.machine()}",
        "blas": ", ".join(sorted({f"{p['internal_api']} {p['version']}" for p in pools})),
        "blas_threads": str(max((pool["num_threads"] for pool in pools), default="")),
        "python": platform.python_version(),
        "rmm": rmm.__version__,
    }
    for package in _PACKAGES:
        try:
            facts[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            facts[package] = "not installed"
    return facts


def figure(value: float) -> str:
    """Three significant digits, never with an exponent above 1."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1e3)} ms"


def size(nbytes: float | None) -> str:
    if nbytes is None:
        return "–"
    return f"{figure(nbytes / 1e9)} GB" if nbytes >= 1e9 else f"{nbytes / 1e6:.1f} MB"


def markdown(rows: Sequence[Row]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "\n".join("| " + " | ".join(map(escaped, line)) + " |" for line in lines)


def write_csv(path: Path, records: Sequence[Row], facts: Row | None = None) -> None:
    """One line for each record, followed by the machine and the versions: by default, these."""
    facts = facts or machine()
    path.parent.mkdir(parents=True, exist_ok=True)
    names = dict.fromkeys(name for record in records for name in record)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [*names, *facts])
        writer.writeheader()
        for record in records:
            writer.writerow({name: _csv_cell(v) for name, v in {**record, **facts}.items()})


class Table:
    """A result that is saved as it grows, so that an interrupted run keeps what it measured.

    ``STEM.md`` has the rows as people read them, and ``STEM.csv`` the figures behind them.
    """

    def __init__(self, folder: Path, stem: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / stem
        self._shown: list[Row] = []
        self._records: list[Row] = []

    def add(self, shown: Row, *records: Row) -> None:
        self.extend([shown], records)

    def extend(self, shown: Sequence[Row], records: Sequence[Row]) -> None:
        self._shown += shown
        self._records += records
        write_csv(self._path.with_suffix(".csv"), self._records)
        self._path.with_suffix(".md").write_text(f"{self}\n", encoding="utf-8")

    def __str__(self) -> str:
        if not self._shown:
            return "Nothing was measured."
        return f"{markdown(self._shown)}\n\n{measured_with(machine())}"


def tabulate(folder: Path, stem: str, rows: Iterable[Row]) -> None:
    """Save the rows as they are made, and then print them."""
    table = Table(folder, stem)
    for row in progress(rows, unit="row"):
        table.add(row, row)
    print(table)


def measured_with(facts: Row) -> str:
    return f"Measured with: {'; '.join(f'{name} {value}' for name, value in facts.items())}."


def escaped(value: Any) -> str:
    """One line that Markdown shows as it is. An underscore inside a word means nothing there."""
    return re.sub(r"([|<*`$~\[\\]|\b_|_\b)", r"\\\1", " ".join(str(value).split()))


def _csv_cell(value: Any) -> Any:
    # A spreadsheet would run a file's name, or a message, that begins like a formula.
    is_formula = isinstance(value, str) and value.startswith(FORMULA_STARTS)
    return f"'{value}" if is_formula else value
