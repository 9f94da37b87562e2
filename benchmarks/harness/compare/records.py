"""The comparison's records, one a run: as compare.csv holds them, and as they are read back."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from harness.report import FORMULA_STARTS, Row, machine

NOT_RUN = ("declined", "skipped", "not installed")
UNTIMED = (*NOT_RUN, "failed")  # the outcomes that have no time


def _optional(text: str) -> float | None:
    return float(text) if text else None


def _text(cell: str) -> str:
    """Without the quote that kept a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


_NEEDED: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("workload", "sweep", "solver", "outcome", "claim", "message"), _text),
    **dict.fromkeys(("n", "p"), int),
    **dict.fromkeys(("seconds", "error"), _optional),
    "intercept": lambda cell: cell.lower() == "true",
}


def read_records(path: Path) -> list[Row]:
    """The runs of an earlier comparison, each with the machine that it was measured on."""
    cure = "Name the compare.csv that a run of compare.py wrote."
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, restval=""))
    if absent := [name for name in _NEEDED if rows and name not in rows[0]]:
        raise ValueError(f"{path} has no column {absent[0]!r}. {cure}")
    records = []
    for number, row in enumerate(rows, 1):
        try:
            record = row | {name: read(row[name]) for name, read in _NEEDED.items()}
            record["seconds"] = None if record["outcome"] in UNTIMED else float(row["seconds"])
            record["distance"] = _optional(row.get("distance", ""))
            records.append(record | {"seed": int(row.get("seed", 0))})
        except ValueError as error:
            raise ValueError(f"{path}, row {number}: {error}. {cure}") from None
    if not any(record["sweep"] == "base" for record in records):
        raise ValueError(f"{path} holds no runs. {cure}")
    return list(records)


def machine_of(records: Sequence[Row]) -> Row:
    """Where these were measured: here, unless they were read from a file."""
    return {name: records[0][name] for name in machine() if name in records[0]} or machine()


def grouped(records: Iterable[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for record in records:
        groups.setdefault(key(record), []).append(record)
    return groups


def family_of(record: Row) -> str:
    """The solver without its back end: ``socp`` for ``socp/scs``."""
    return record["solver"].partition("/")[0]


def label_of(record: Row) -> str:
    shape = f"{record['workload']} {record['n']:,} × {record['p']:,}"
    return f"{shape} +b" if record["intercept"] else shape
