"""The paper's Figure 1: generalisation error against eps, for each way of moving the rows."""

from __future__ import annotations

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from .._api.solve import solve_rm
from .._data.validation import check_count
from .._support.errors import InfeasibleError
from .._support.seed import check_seed
from .._support.types import Floats
from ..datasets import Dataset, generalization_error, make_perturbed
from .output import new_figure, write_results

# The last two grids end about where RM stops existing.
_GRIDS = {
    "away": np.linspace(0, 2, 9),
    "random": np.linspace(0, 0.8, 9).round(1),
    "toward": np.linspace(0, 0.5, 11).round(2),
}
_TITLES = {
    "away": "Moved away from the true boundary",
    "random": "Moved in a random direction",
    "toward": "Moved toward the true boundary",
}
_CURVES = (
    ("rm", "RM", "black", "o-"),
    ("max_margin", "max-margin, same trials", "tab:red", "s--"),
    ("max_margin_all", "max-margin, all separable trials", "0.6", ":"),
)
_BAND = 2  # standard errors

Record = dict[str, Any]


def run(out: Path, *, trials: int = 100, seed: int = 0, progress: bool = False) -> list[Path]:
    """Write figure1.png and figure1.csv into the folder ``out``, and print the findings."""
    trials = check_count(trials, "trials")
    # Every eps and move sees the same clean draws, so that the curves differ by those alone.
    seeds = check_seed(seed).integers(2**63, size=trials)
    out.mkdir(parents=True, exist_ok=True)
    settings = [(move, float(eps)) for move, grid in _GRIDS.items() for eps in grid]
    errors = np.array(
        [
            _errors(make_perturbed(eps, move=move, seed=trial_seed))
            for (move, eps), trial_seed in tqdm(
                product(settings, seeds), total=len(settings) * trials, disable=not progress
            )
        ]
    ).reshape(len(settings), trials, 2)
    records = [_summarise(*setting, e) for setting, e in zip(settings, errors, strict=True)]
    written = write_results(out, "figure1", _draw(records), records)
    print(_findings(records))
    return written


def _errors(data: Dataset) -> list[float]:
    """The errors of max-margin and of RM; NaN for one that is proved not to exist."""
    errors = []
    for eps in (0.0, data.eps):
        try:
            errors.append(generalization_error(solve_rm(data.X, data.y, eps), data.w_true))
        except InfeasibleError:
            errors.append(np.nan)
    return errors


def _summarise(move: str, eps: float, errors: Floats) -> Record:
    """Compare the two on the trials where both exist: those are the easier draws."""
    separable, exists = ~np.isnan(errors.T)
    max_margin, rm = errors[exists].T
    record: Record = {"move": move, "eps": eps, "trials": len(errors)}
    record |= {"rm_exists": exists.mean(), "max_margin_exists": separable.mean()}
    samples = {
        "rm": rm,
        "max_margin": max_margin,
        "rm_minus_max_margin": rm - max_margin,
        "max_margin_all": errors[separable, 0],
    }
    for name, sample in samples.items():
        size = len(sample)
        record[f"{name}_error"] = sample.mean() if size else None
        record[f"{name}_se"] = sample.std(ddof=1) / np.sqrt(size) if size > 1 else None
    return record


def _draw(records: list[Record]) -> Figure:
    figure = new_figure(11, 5.2)
    axes = figure.subplots(2, 3, sharex="col", sharey="row", height_ratios=[3, 1])
    for (move, grid), (top, bottom) in zip(_GRIDS.items(), axes.T, strict=True):
        rows = [record for record in records if record["move"] == move]
        for name, label, color, style in _CURVES:
            mean, se = (_column(rows, f"{name}_{part}") for part in ("error", "se"))
            if records[0]["trials"] > 1:
                mean[np.isnan(se)] = np.nan  # a lone survivor, with no band, would look exact
            top.plot(grid, mean, style, color=color, markersize=3, label=label)
            if name != "max_margin_all":
                band = mean - _BAND * se, mean + _BAND * se
                top.fill_between(grid, *band, color=color, alpha=0.15, linewidth=0)
        bottom.plot(grid, 100 * _column(rows, "rm_exists"), "o-", color="black", markersize=3)
        bottom.plot(grid, 100 * _column(rows, "max_margin_exists"), ":", color="0.6")
        top.set_title(_TITLES[move], fontsize="medium")
        bottom.set(xlabel="ε", ylim=(-8, 108))
    axes[0, 0].set_ylabel("generalisation error")
    axes[0, 0].legend(fontsize="small", loc="upper left")
    axes[1, 0].set_ylabel("exists (% of trials)")
    figure.suptitle(
        f"n = 100, p = 40, 40% of rows moved by ε; mean ± {_BAND} standard errors over those of "
        f"{records[0]['trials']} trials in which RM exists",
        fontsize="medium",
    )
    return figure


def _column(records: list[Record], name: str) -> Floats:
    return np.array([record[name] for record in records], dtype=np.float64)  # None becomes NaN


def _findings(records: list[Record]) -> str:
    lines = [
        f"Generalisation error over {records[0]['trials']} trials, at the largest eps for which RM "
        "exists in half of them:",
        f"{'move':8}{'eps':>5}{'RM exists':>11}{'max-margin':>12}{'RM':>8}   RM's error is",
    ]
    for move in _GRIDS:
        row = [r for r in records if r["move"] == move and r["rm_exists"] >= 0.5][-1]
        lines.append(
            f"{move:8}{row['eps']:5g}{row['rm_exists']:11.0%}{row['max_margin_error']:12.3f}"
            f"{row['rm_error']:8.3f}   {_verdict(row)}"
        )
    return "\n".join(lines)


def _verdict(record: Record) -> str:
    difference, se = record["rm_minus_max_margin_error"], record["rm_minus_max_margin_se"]
    if se is None:
        return "not comparable on one trial"
    figures = f"({difference:+.3f} +/- {_BAND * se:.3f})"
    if abs(difference) <= _BAND * se:
        return f"not clearly different {figures}"
    return f"lower, as the paper claims {figures}" if difference < 0 else f"higher {figures}"
