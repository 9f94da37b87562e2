"""The comparison in brief: a row for each workload, and a column for each rival."""

from __future__ import annotations

from collections.abc import Sequence

from .report import Row, duration, figure, with_machine
from .solvers import CONIC, NATIVE

_CAPTION = (
    "How many times faster rmm's native solver is than each rival. Below 1×, the rival is faster.\n"
    "cvxpy is a hand-written model on its fastest back end. ≥ means that the rival was stopped at "
    "the cap,\nand – that it does not take the problem."
)
_OURS = {solver.name for solver in (NATIVE, *CONIC)}


def speedups(records: Sequence[Row]) -> str:
    """A Markdown table; or nothing, unless both the native solver and a rival ran."""
    base = [record for record in records if record["sweep"] == "base"]
    rivals = dict.fromkeys(_family(record) for record in base if record["solver"] not in _OURS)
    rows = []
    for ours in (record for record in base if record["solver"] == NATIVE.name):
        same = [record for record in base if record["workload"] == ours["workload"]]
        label = f"{ours['workload']} {ours['n']:,} × {ours['p']:,}" + " +b" * ours["intercept"]
        time = duration(ours["seconds"]) if ours["outcome"] == "accurate" else ours["outcome"]
        cells = {name: _cell(ours, [r for r in same if _family(r) == name]) for name in rivals}
        rows.append({"Workload": label, "rmm's time": time, **cells})
    return f"{_CAPTION}\n\n{with_machine(rows)}" if rows and rivals else ""


def _family(record: Row) -> str:
    return record["solver"].partition("/")[0]


def _cell(ours: Row, runs: Sequence[Row]) -> str:
    if not runs or ours["outcome"] != "accurate":
        return "–"
    for outcome, sign in (("accurate", ""), ("capped", "≥ ")):
        if times := [run["seconds"] for run in runs if run["outcome"] == outcome]:
            return f"{sign}{figure(min(times) / ours['seconds'])}×"
    return runs[0]["outcome"]
