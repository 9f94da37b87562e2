"""The comparison in brief: a row for each workload, and a column for each rival."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from harness.compare.records import family_of, label_of, machine_of
from harness.compare.yardsticks import YARDSTICKS
from harness.report import Row, duration, figure, markdown, measured_with
from harness.solvers import CONIC, NATIVE, OWN

_CAPTION = (
    "How many times faster rmm's native solver is than each rival, by median times. Below 1×, the "
    "rival is faster.\ncvxpy is a hand-written model on its fastest back end. ≥ means that the "
    "rival was stopped at the cap,\nand – that it does not take the problem."
)
_OURS = {solver.name for solver in (NATIVE, *OWN, *CONIC, *YARDSTICKS)}


def speedups(records: Sequence[Row]) -> str:
    """A Markdown table; or nothing, unless both the native solver and a rival ran."""
    base = [record for record in records if record["sweep"] == "base"]
    rivals = dict.fromkeys(family_of(record) for record in base if record["solver"] not in _OURS)
    rows = []
    for label in dict.fromkeys(label_of(r) for r in base if r["solver"] == NATIVE.name):
        same = [r for r in base if label_of(r) == label]
        outcome, time = _best([r for r in same if r["solver"] == NATIVE.name])
        row = {
            "Workload": label,
            "rmm's time": duration(time) if outcome == "accurate" else outcome,
        }
        for name in rivals:
            theirs = [r for r in same if family_of(r) == name and r["outcome"] != "declined"]
            row[name] = _cell(time, *_best(theirs)) if theirs and outcome == "accurate" else "–"
        rows.append(row)
    if not rows or not rivals:
        return ""
    return f"{_CAPTION}\n\n{markdown(rows)}\n\n{measured_with(machine_of(records))}"


def _best(runs: Sequence[Row]) -> tuple[str, float]:
    """The outcome, and the median over the seeds of the fastest run that had it."""
    for outcome in ("accurate", "capped"):
        slowest_first = sorted(
            (run for run in runs if run["outcome"] == outcome), key=lambda run: -run["seconds"]
        )
        if by_seed := {run.get("seed"): run["seconds"] for run in slowest_first}:
            return outcome, statistics.median(by_seed.values())
    return runs[0]["outcome"], math.inf


def _cell(ours: float, outcome: str, theirs: float) -> str:
    if theirs == math.inf:
        return outcome
    return f"{'≥ ' if outcome == 'capped' else ''}{figure(theirs / ours)}×"
