"""The paper's Figure 1: generalisation error against eps, for each way of moving the rows."""

from __future__ import annotations

from contextlib import suppress
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from tqdm import tqdm

from .. import theory
from .._api.solve import solve_max_margin, solve_rm
from .._data.validation import check_count
from .._support.errors import InfeasibleError
from .._support.seed import check_seed
from .._support.types import Floats
from ..datasets import Dataset, generalization_error, make_perturbed
from ..plotting._style import MAX_MARGIN, OTHERS, REFERENCE, RM
from .output import new_figure, write_results

_PAPER_SHAPE = (100, 40)
# At that shape, the last two grids end about where RM stops existing.
_GRIDS = {
    "away": np.linspace(0, 2, 9),
    "random": np.linspace(0, 0.8, 9).round(1),
    "toward": np.linspace(0, 0.5, 11).round(2),
}
_OUTWARD = {"away": 1, "random": 0, "toward": -1}  # the theory's shift, for each unit of eps
_MOVED = np.array([1, 1, 0, 0, 0])  # 40% of the rows
_TITLES = {
    "away": "Moved away from the boundary",
    "random": "Moved in a random direction",
    "toward": "Moved toward the boundary",
}
_CURVES = {
    "rm": ("RM", RM),
    "max_margin": ("max-margin", MAX_MARGIN),
    "undone": ("max-margin, with the moves undone", REFERENCE._replace(marker="x")),
    "class_mean": ("class mean", OTHERS[0]),
}
_BAND = 2  # standard errors
_PILOT_DRAWS = 9  # enough for a median that only sets the range of an axis

Record = dict[str, Any]


def run(
    out: Path,
    *,
    trials: int = 100,
    seed: int = 0,
    n: int = _PAPER_SHAPE[0],
    p: int = _PAPER_SHAPE[1],
    format: str = "png",
    progress: bool = False,
) -> list[Path]:
    """Write the picture and figure1.csv into the folder ``out``, and print the findings."""
    trials = check_count(trials, "trials")
    # Every eps and move sees the same clean draws, so that the curves differ by those alone.
    seeds = check_seed(seed).integers(2**63, size=trials)
    out.mkdir(parents=True, exist_ok=True)
    draw = partial(make_perturbed, n=n, p=p)
    undone = [_error(draw(0.0, seed=trial_seed), 0.0) for trial_seed in seeds]
    settings = _settings(n, p)
    errors = np.array(
        [
            _errors(draw(eps, move=move, seed=trial_seed))
            for (move, eps), trial_seed in tqdm(
                product(settings, seeds), total=len(settings) * trials, disable=not progress
            )
        ]
    ).reshape(len(settings), trials, -1)
    records = [
        _summarise(*setting, np.column_stack([found, undone])) | _theory(*setting, n / p)
        for setting, found in zip(settings, errors, strict=True)
    ]
    written = write_results(out / f"figure1.{format}", partial(_draw, records, n, p), records)
    print(_findings(records))
    return written


def _settings(n: int, p: int) -> list[tuple[str, float]]:
    """Each move and eps. The grids that end where RM does are scaled with the typical margin."""
    scale = float(f"{_typical_margin(n, p) / _typical_margin(*_PAPER_SHAPE):.1g}")
    return [
        (move, float(f"{eps if move == 'away' else scale * eps:.6g}"))
        for move, grid in _GRIDS.items()
        for eps in grid
    ]


def _typical_margin(n: int, p: int) -> float:
    draws = (make_perturbed(0.0, n=n, p=p, seed=seed) for seed in range(_PILOT_DRAWS))
    return float(np.median([solve_max_margin(data.X, data.y).margin for data in draws]))


def _errors(data: Dataset) -> list[float]:
    """The errors of max-margin, of RM and of the class mean, which is the mean of y·x."""
    class_mean = generalization_error(data.y @ data.X, data.w_true)
    return [_error(data, 0.0), _error(data, data.eps), class_mean]


def _error(data: Dataset, eps: Floats | float) -> float:
    """NaN for a classifier that is proved not to exist."""
    try:
        return generalization_error(solve_rm(data.X, data.y, eps), data.w_true)
    except InfeasibleError:
        return np.nan


def _summarise(move: str, eps: float, errors: Floats) -> Record:
    """Compare them all on the trials where RM exists: those are the easier draws."""
    separable, exists = ~np.isnan(errors.T[:2])
    max_margin, rm, class_mean, undone = errors[exists].T
    record: Record = {"move": move, "eps": eps, "trials": len(errors)}
    record |= {"rm_exists": exists.mean(), "max_margin_exists": separable.mean()}
    samples = {
        "rm": rm,
        "max_margin": max_margin,
        "rm_minus_max_margin": rm - max_margin,
        "max_margin_all": errors[separable, 0],
        "undone": undone,
        "class_mean": class_mean,
    }
    for name, sample in samples.items():
        size = len(sample)
        record[f"{name}_error"] = sample.mean() if size else None
        record[f"{name}_se"] = sample.std(ddof=1) / np.sqrt(size) if size > 1 else None
    return record


@cache
def _theory(move: str, eps: float, ratio: float) -> Record:
    """Each error and capacity in the high-dimensional limit; None where there is no classifier."""
    radii, shifts = eps * _MOVED, _OUTWARD[move] * eps * _MOVED
    record: Record = dict.fromkeys(f"{name}_theory" for name in _CURVES)
    # Under a tiny C, every row has the same multiplier, and so w is the class mean.
    problems = (radii, shifts, None), (0, shifts, None), (0, 0, None), (0, shifts, 1e-12)
    for name, (given, moved, Cp) in zip(list(record), problems, strict=True):
        with suppress(ValueError):
            record[name] = theory.limit(ratio, given, shifts=moved, Cp=Cp).error
    record["rm_capacity"] = theory.capacity(radii, shifts=shifts)
    return record | {"max_margin_capacity": theory.capacity(0, shifts=shifts)}


def _draw(records: list[Record], n: int, p: int) -> Figure:
    figure, trials = new_figure(5.2), records[0]["trials"]
    axes = figure.subplots(3, 3, sharex="col", sharey="row", height_ratios=[3.5, 1, 2])
    for move, (top, middle, bottom) in zip(_GRIDS, axes.T, strict=True):
        rows = [record for record in records if record["move"] == move]
        grid = _column(rows, "eps")
        fine = np.linspace(0, grid[-1], 33)
        curves = [_theory(move, eps, n / p) for eps in fine]
        for name, (_, style) in _CURVES.items():
            mean, se = (_column(rows, f"{name}_{part}") for part in ("error", "se"))
            if trials > 1:
                mean[np.isnan(se)] = np.nan  # a lone survivor, with no bar, would look exact
            top.errorbar(grid, mean, _BAND * se, fmt=style.marker, color=style.color, linewidth=0.6)
            top.plot(fine, _column(curves, f"{name}_theory"), style.linestyle, color=style.color)
        for name, style in (("max_margin", MAX_MARGIN), ("rm", RM)):
            middle.plot(
                grid, 100 * _column(rows, f"{name}_exists"), style.marker, color=style.color
            )
            most = _column(curves, f"{name}_capacity").clip(max=1e3 * n / p)
            bottom.plot(fine, most, style.linestyle, color=style.color)
        bottom.fill_between(fine, most, color=RM.color, alpha=0.13, linewidth=0)
        bottom.axhline(n / p, color="black", linewidth=0.5)
        bottom.text(0.08, 0.05, "RM exists", color=RM.color, transform=bottom.transAxes)
        bottom.set(xlabel="ε", yscale="log", ylim=(n / p / 5, n / p * 20))
        bottom.yaxis.set_major_formatter("{x:g}")
        top.set_title(_TITLES[move])
    axes[2, 0].text(0, 1.1 * n / p, f" simulated n/p = {n / p:.3g}", va="bottom")
    axes[0, 0].set_ylabel("generalisation error")
    axes[1, 0].set(ylabel="exists (%)", ylim=(-8, 108))
    axes[2, 0].set_ylabel("rows per feature, n/p")
    figure.align_ylabels()
    handles = [Line2D([], [], label=label, **style._asdict()) for label, style in _CURVES.values()]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(_CURVES))
    figure.suptitle(
        f"40% of rows moved by ε. Lines: the limit as n and p grow. Points: n = {n:,}, p = {p:,}, "
        f"with the mean ± {_BAND} standard errors\n"
        f"over those of {trials:,} trials in which RM exists."
    )
    return figure


def _column(records: list[Record], name: str) -> Floats:
    return np.array([record[name] for record in records], dtype=np.float64)  # None becomes NaN


def _findings(records: list[Record]) -> str:
    lines = [
        f"Generalisation error over {records[0]['trials']} trials, at the largest eps for which RM "
        "exists in half of them:",
        f"{'move':8}{'eps':>6}{'RM exists':>11}{'moves undone':>14}{'class mean':>12}"
        f"{'max-margin':>12}{'RM':>7}   RM against max-margin",
    ]
    for move in _GRIDS:
        row = [r for r in records if r["move"] == move and r["rm_exists"] >= 0.5][-1]
        lines.append(
            f"{move:8}{row['eps']:6g}{row['rm_exists']:11.0%}{row['undone_error']:14.3f}"
            f"{row['class_mean_error']:12.3f}{row['max_margin_error']:12.3f}"
            f"{row['rm_error']:7.3f}   {_verdict(row)}"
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
