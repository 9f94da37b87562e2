"""The comparison's summary: every solver that was asked for, with its times or with the reason."""

from __future__ import annotations

import re
import statistics
from collections.abc import Sequence
from pathlib import Path

from harness.compare.records import label_of, machine_of
from harness.report import Row, escaped, figure, measured_with, write_csv
from harness.report import markdown as markdown_table

_CAPTION = (
    "Milliseconds to a relative error of 1e-6: the median over the seeds, then the least and the "
    "most. A dash means that the solver does not take the problem."
)
_LATEX = {
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "×": r"$\times$", "–": "--", "ℓ": r"$\ell$", "∞": r"$\infty$", "≥": r"$\geq$", "−": "$-$",
    **{character: f"\\{character}" for character in "#$%&_{}"},
}  # fmt: skip


class Summary:
    """A row for each solver, and a column for each workload at its base size."""

    def __init__(self, records: Sequence[Row]) -> None:
        self._machine = machine_of(records)
        self._runs: dict[str, dict[str, list[Row]]] = {}
        for record in records:
            if record["sweep"] == "base":
                by_workload = self._runs.setdefault(record["solver"], {})
                by_workload.setdefault(label_of(record), []).append(record)
        self._workloads = {
            label: runs[0] for own in self._runs.values() for label, runs in own.items()
        }
        reasons = (_reason(runs) for own in self._runs.values() for runs in own.values())
        self._notes = {text: k for k, text in enumerate(dict.fromkeys(filter(None, reasons)), 1)}

    def write(self, folder: Path) -> list[str]:
        figures = [
            {"solver": solver, "workload": label, **_figures(runs)}
            for solver, own in self._runs.items()
            for label, runs in own.items()
        ]
        write_csv(folder / "summary.csv", figures, self._machine)
        (folder / "summary.md").write_text(f"{self}\n", encoding="utf-8")
        (folder / "summary.tex").write_text(self.latex(), encoding="utf-8")
        return ["summary.csv", "summary.md", "summary.tex"]

    def __str__(self) -> str:
        rows = []
        for solver, cells in self._cells().items():
            shown = (
                f"{time} {spread}" + (f" (note {k})" if k else "") for time, spread, k in cells
            )
            rows.append({"Solver": solver, **dict(zip(self._workloads, shown, strict=True))})
        notes = "\n".join(f"{k}. {escaped(text)}" for text, k in self._notes.items())
        parts = _CAPTION, markdown_table(rows), notes, measured_with(self._machine)
        return "\n\n".join(filter(None, parts))

    def latex(self) -> str:
        """A float to ``\\input``, which needs the packages booktabs and adjustbox."""
        names = [record["workload"] for record in self._workloads.values()]
        shapes = [
            label.removeprefix(name) for label, name in zip(self._workloads, names, strict=True)
        ]
        head = [map(_latex, ["Solver", *names]), map(_latex, ["", *shapes])]
        body = [
            [_latex(solver), *(_latex_cell(*cell) for cell in cells)]
            for solver, cells in self._cells().items()
        ]
        lines = [
            r"% \usepackage{booktabs,adjustbox}",
            r"\begin{table*}\centering",
            rf"\caption{{{_latex(_CAPTION)}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{l{'r' * len(names)}}}\toprule",
            *(" & ".join(row) + r" \\" for row in head),
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in body),
            r"\bottomrule\end{tabular}\end{adjustbox}",
            r"\par\smallskip\raggedright\scriptsize",
            *(f"$^{{{k}}}$~{_latex(text)}" for text, k in self._notes.items()),
            rf"\par {_latex(measured_with(self._machine))}",
            r"\end{table*}",
        ]
        return "\n".join(lines) + "\n"

    def _cells(self) -> dict[str, list[tuple[str, str, int | None]]]:
        """For each solver and workload: its time or outcome, its spread, and its note's number."""
        return {
            solver: [self._cell(own.get(label, [])) for label in self._workloads]
            for solver, own in self._runs.items()
        }

    def _cell(self, runs: Sequence[Row]) -> tuple[str, str, int | None]:
        if not runs:
            return "not run", "", None
        note, outcome = self._notes.get(_reason(runs)), runs[0]["outcome"]
        if not (times := _times(runs)):
            return "–" if outcome == "declined" else outcome, "", note
        middle, least, most = (figure(1e3 * seconds) for seconds in _spread(times))
        return middle, f"({least}–{most})" if len(times) > 1 else "", note


def _times(runs: Sequence[Row]) -> list[float]:
    return [run["seconds"] for run in runs if run["outcome"] == "accurate"]


def _spread(times: Sequence[float]) -> tuple[float, float, float]:
    return statistics.median(times), min(times), max(times)


def _figures(runs: Sequence[Row]) -> Row:
    times, names = _times(runs), ("median_seconds", "least_seconds", "most_seconds")
    seconds = dict(zip(names, _spread(times) if times else [None] * 3, strict=True))
    return {"seeds": len(runs), "accurate": len(times), **seconds, "reason": _reason(runs)}


def _reason(runs: Sequence[Row]) -> str:
    """Why some of these runs have no time to show; nothing if all have one."""
    missed = [run for run in runs if run["outcome"] != "accurate"]
    reasons = " ".join(dict.fromkeys(map(_why, missed)))
    if 0 < len(missed) < len(runs):
        return f"Leaves out {len(missed)} of {len(runs)} seeds. {reasons}"
    return reasons


def _why(run: Row) -> str:
    if run["outcome"] == "capped":
        return f"Stopped at the cap of {run['seconds']:g} s."
    if run["outcome"] == "inaccurate":
        return "Its answer was not within 1e-6 of the optimum."
    text = " ".join(run["message"].split()) or f"Its status was {run['claim']}"
    return f"{text.removesuffix('.')}."


def _latex(text: str) -> str:
    return re.sub(".", lambda found: _LATEX.get(found[0], found[0]), " ".join(text.split()))


def _latex_cell(time: str, spread: str, note: int | None) -> str:
    small = rf" {{\scriptsize {_latex(spread)}}}" if spread else ""
    return _latex(time) + small + (f"$^{{{note}}}$" if note else "")
