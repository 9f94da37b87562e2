"""The paper's Figure 1: generalisation error against eps, for each way of moving the rows."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import stdtrit
from tqdm import tqdm

from .. import theory
from .._api.solve import solve_max_margin, solve_rm
from .._data.validation import check_choice
from .._support.errors import InfeasibleError, SolverError
from .._support.seed import check_seed
from .._support.types import Floats
from ..datasets import MOVES, Dataset, generalization_error, make_perturbed, poisoned
from ..plotting._style import MAX_MARGIN, OTHERS, REFERENCE, RM
from .output import new_figure, write_results


class _Move(NamedTuple):
    title: str
    grid: Floats  # of eps, at the paper's shape
    ends_rm: bool  # whether RM ceases to exist as eps grows, so that the grid follows the margin
    outward: int | None  # the theory's shift for each unit of eps; None if it has no such move


_MOVES = {
    "away": _Move("Away from the\ntrue boundary", np.linspace(0, 2, 9), False, 1),
    "learned": _Move("Away from the\nlearned boundary", np.linspace(0, 2, 9), False, None),
    "random": _Move("In a random\ndirection", np.linspace(0, 0.8, 9), True, 0),
    "toward": _Move("Toward the\ntrue boundary", np.linspace(0, 0.5, 11), True, -1),
    "poison": _Move("Poisoned against\neach learner", np.linspace(0, 0.5, 6), True, None),
}
_CURVES = {
    "rm": ("RM", RM),
    "max_margin": ("max-margin", MAX_MARGIN),
    "undone": ("moves undone", REFERENCE._replace(marker="x")),
    "dropped": ("moved rows dropped", OTHERS[1]._replace(linestyle=":")),
    "class_mean": ("class mean", OTHERS[0]),
}
_PAPER_SHAPE = (100, 40)
_BAND = 2  # standard errors
_PILOT_DRAWS = 9  # enough for a median that only sets the range of an axis

Record = dict[str, Any]  # a line of figure1.csv, in which NaN is a figure that does not exist


class _Design(NamedTuple):
    """What all the panels share."""

    n: int
    p: int
    fraction: float
    C: float | None

    @property
    def shares(self) -> Floats:
        """1 for each row that moves, and 0 for each other."""
        return (np.arange(self.n) < round(self.fraction * self.n)).astype(float)

    def draw(self, eps: float, move: str, seed: int) -> Dataset:
        return make_perturbed(eps, n=self.n, p=self.p, fraction=self.fraction, move=move, seed=seed)

    def error(self, data: Dataset, robust: bool = False) -> float:
        """NaN for a classifier that is proved not to exist."""
        try:
            model = solve_rm(data.X, data.y, data.eps * robust, C=self.C)
        except InfeasibleError:
            return np.nan
        return generalization_error(model, data.w_true)


def run(
    out: Path,
    *,
    trials: int = 100,
    seed: int = 0,
    n: int = _PAPER_SHAPE[0],
    p: int = _PAPER_SHAPE[1],
    moves: Sequence[str] = MOVES,
    fraction: float = 0.4,
    C: float | None = None,
    format: str = "png",
    progress: bool = False,
) -> list[Path]:
    """Write the picture and figure1.csv into the folder ``out``, and print the findings."""
    design = _Design(n, p, fraction, C if C is None or np.isfinite(C) else None)
    settings = _settings(n, p, [check_choice(move, "moves", MOVES) for move in moves])
    # Every eps and move sees the same clean draws, so that the curves differ by those alone.
    seeds = check_seed(seed).integers(2**63, size=trials)
    out.mkdir(parents=True, exist_ok=True)
    errors = np.array(
        [_trial(design, settings, trial_seed) for trial_seed in tqdm(seeds, disable=not progress)]
    )
    table = pd.DataFrame(
        _summarise(move, eps, errors[:, at]) | _theory(design, move, eps)
        for at, (move, eps) in enumerate(settings)
    )
    written = write_results(out / f"figure1.{format}", partial(_draw, table, design), table)
    print(_findings(table))
    return written


def _settings(n: int, p: int, moves: list[str]) -> list[tuple[str, float]]:
    """Each move and eps."""
    scale = float(f"{_typical_margin(n, p) / _typical_margin(*_PAPER_SHAPE):.1g}")
    return [
        (move, float(f"{scale * eps if _MOVES[move].ends_rm else eps:.6g}"))
        for move in dict.fromkeys(moves)
        for eps in _MOVES[move].grid
    ]


def _typical_margin(n: int, p: int) -> float:
    draws = (make_perturbed(0.0, n=n, p=p, seed=seed) for seed in range(_PILOT_DRAWS))
    return float(np.median([solve_max_margin(data.X, data.y).margin for data in draws]))


def _trial(design: _Design, settings: list[tuple[str, float]], seed: int) -> list[list[float]]:
    """For each setting, the errors in the order of ``_CURVES``."""
    clean, is_moved = design.draw(0, "away", seed), design.draw(1, "away", seed).eps > 0
    rest = Dataset(clean.X[~is_moved], clean.y[~is_moved], clean.eps[~is_moved], clean.w_true)
    baselines = design.error(clean), design.error(rest) if len(rest.y) else np.nan
    errors = []
    for move, eps in settings:
        if move == "poison":
            suspect = clean._replace(eps=np.where(is_moved, eps, 0.0))
            learners = [_poisoned_error(design, suspect, robust, seed) for robust in (True, False)]
            class_mean = np.nan  # no attack is aimed at it
        else:
            data = design.draw(eps, move, seed)
            learners = [design.error(data, robust) for robust in (True, False)]
            class_mean = generalization_error(data.y @ data.X, data.w_true)
        errors.append([*learners, *baselines, class_mean])
    return errors


def _poisoned_error(design: _Design, data: Dataset, robust: bool, seed: int) -> float:
    """Both learners' adversaries aim at the same test rows, which are no part of the score."""
    try:
        data = poisoned(data, np.random.default_rng([seed, 1]), robust=robust, C=design.C)
    except InfeasibleError:
        return np.nan
    return design.error(data, robust)


def _summarise(move: str, eps: float, errors: Floats) -> Record:
    """Compare them all on the trials where RM exists: those are the easier draws."""
    exists, separable = ~np.isnan(errors.T[:2])
    record: Record = {"move": move, "eps": eps, "trials": len(errors)}
    record |= {"rm_exists": exists.mean(), "max_margin_exists": separable.mean()}
    samples = dict(pd.DataFrame(errors[exists], columns=list(_CURVES)).items())
    samples["rm_minus_max_margin"] = samples["rm"] - samples["max_margin"]
    samples["max_margin_all"] = pd.Series(errors[separable, 1])
    for name, sample in samples.items():
        record |= {f"{name}_error": sample.mean(), f"{name}_se": sample.sem()}
    return record


def _theory(design: _Design, move: str, eps: float) -> Record:
    """Each error and capacity in the high-dimensional limit; NaN where there is none to give."""
    errors, capacities = dict.fromkeys(_CURVES, np.nan), {"rm": np.nan, "max_margin": np.nan}
    errors["undone"] = _limit(design)
    errors["dropped"] = _limit(design._replace(n=int((design.shares == 0).sum())))
    if (outward := _MOVES[move].outward) is not None:
        shift = outward * eps
        for name, radius in (("rm", eps), ("max_margin", 0)):
            errors[name] = _limit(design, radius, shift)
            most = theory.capacity(radius * design.shares, shifts=shift * design.shares)
            capacities[name] = np.inf if design.C else most
        # Under a tiny C, every row has the same multiplier, and so w is the class mean.
        errors["class_mean"] = _limit(design._replace(C=1e-12 / design.p), 0, shift)
    elif move == "learned" and design.C is None:  # RM is then max-margin on the clean rows
        errors["rm"], capacities = errors["undone"], dict.fromkeys(capacities, np.inf)
    record = {f"{name}_theory": error for name, error in errors.items()}
    return record | {f"{name}_capacity": most for name, most in capacities.items()}


@cache
def _limit(design: _Design, radius: float = 0, shift: float = 0) -> float:
    n, p, shares, Cp = design.n, design.p, design.shares, design.C and design.C * design.p
    try:
        return theory.limit(n / p, radius * shares, shifts=shift * shares, Cp=Cp).error
    except (ValueError, SolverError):
        return np.nan


def _draw(table: pd.DataFrame, design: _Design) -> Figure:
    moves = table.groupby("move", sort=False)
    heights = [4, 0.9, 1.5] if design.C is None else [4]  # a soft margin always exists
    figure = new_figure(1.3 + 0.55 * sum(heights))
    axes = figure.subplots(
        len(heights), len(moves), sharex="col", sharey="row", height_ratios=heights, squeeze=False
    )
    for (move, points), column in zip(moves, axes.T, strict=True):
        fine = np.linspace(0, points.eps.max(), 33)
        lines = pd.DataFrame({"eps": eps} | _theory(design, move, eps) for eps in fine)
        _draw_errors(column[0], points, lines)
        if design.C is None:
            _draw_existence(column[1], column[2], points, lines, design.n / design.p)
        column[0].set_title(_MOVES[move].title)
        column[-1].set_xlabel("ε")
        column[-1].xaxis.set_major_formatter("{x:g}")
    labels = "generalisation error", "exists\n(%)", "n/p, in\nthe limit"
    for ax, label in zip(axes[:, 0], labels, strict=False):
        ax.set_ylabel(label)
    figure.align_ylabels()
    handles = [Line2D([], [], label=label, **style._asdict()) for label, style in _CURVES.values()]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(_CURVES))
    trials = f"{table.trials[0]:,} trials"
    margin = f"C = {design.C:g}" if design.C else "hard margin"
    figure.suptitle(
        f"n = {design.n:,}, p = {design.p:,}, {margin}. "
        f"{100 * design.fraction:g}% of the rows move by ε. Lines: the limit as n and p grow, "
        f"where known.\nPoints: the mean ± {_BAND} standard errors over "
        f"{trials if design.C else f'those of {trials} in which RM exists'}."
    )
    return figure


def _draw_errors(ax: Axes, points: pd.DataFrame, lines: pd.DataFrame) -> None:
    for name, (_, style) in reversed(_CURVES.items()):  # so that RM is drawn on top
        mean, band = points[f"{name}_error"], _BAND * points[f"{name}_se"]
        mean = mean.mask(band.isna() & (points.trials > 1))  # a lone survivor would look exact
        ax.errorbar(points.eps, mean, band, fmt=style.marker, color=style.color, linewidth=0.6)
        ax.plot(lines.eps, lines[f"{name}_theory"], style.linestyle, color=style.color, lw=0.9)


def _draw_existence(
    shares: Axes, phases: Axes, points: pd.DataFrame, lines: pd.DataFrame, ratio: float
) -> None:
    """The share of trials that have a classifier, and the n/p up to which the limit has one."""
    for name, style in (("max_margin", MAX_MARGIN), ("rm", RM)):
        shares.plot(points.eps, 100 * points[f"{name}_exists"], style.marker, color=style.color)
        most = lines[f"{name}_capacity"].clip(upper=1e3 * ratio)
        phases.plot(lines.eps, most, style.linestyle, color=style.color)
    shares.set_ylim(-12, 112)
    phases.fill_between(lines.eps, most, color=RM.color, alpha=0.13, linewidth=0)
    phases.axhline(ratio, color="black", linewidth=0.5)
    note, style = ("not known", REFERENCE) if most.isna().all() else ("RM exists", RM)
    phases.text(0.08, 0.07, note, color=style.color, transform=phases.transAxes)
    phases.set(yscale="log", ylim=(ratio / 5, ratio * 20))
    phases.set_yticks([ratio, 10 * ratio], [f"{ratio:.3g}", f"{10 * ratio:.3g}"])
    phases.minorticks_off()


def _findings(table: pd.DataFrame) -> str:
    names = list(reversed(_CURVES))
    lines = [
        f"Generalisation error over {table.trials[0]} trials, at the largest eps for which RM "
        "exists in half of them:",
        f"{'move':8}{'eps':>6}{'RM exists':>11}{'class mean':>12}{'dropped':>9}{'undone':>8}"
        f"{'max-margin':>12}{'RM':>7}   RM against max-margin",
    ]
    largest = {row["move"]: row for row in table[table.rm_exists >= 0.5].to_dict("records")}
    for move, row in largest.items():
        errors = (row[f"{name}_error"] for name in names)
        cells = "".join(
            ("-" if np.isnan(error) else f"{error:.3f}").rjust(width)
            for error, width in zip(errors, (12, 9, 8, 12, 7), strict=True)
        )
        lines.append(f"{move:8}{row['eps']:6g}{row['rm_exists']:11.0%}{cells}   {_verdict(row)}")
    return "\n".join(lines)


def _verdict(record: Record) -> str:
    difference, se = record["rm_minus_max_margin_error"], record["rm_minus_max_margin_se"]
    if np.isnan(se):
        return "not comparable on one trial"
    band = se * stdtrit(round(record["trials"] * record["rm_exists"]) - 1, 0.975)  # Student's t
    figures = f"({difference:+.3f} +/- {band:.3f})"
    if abs(difference) <= max(band, 1e-6):  # equal radii give one direction, but for rounding
        return f"not clearly different {figures}"
    return f"lower, as the paper claims {figures}" if difference < 0 else f"higher {figures}"
