"""The paper's Figure 2: gradient descent nears RM, and not max-margin, over 10¹³ steps."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from tqdm import tqdm

from .._api.solve import solve_max_margin, solve_rm
from .._descent.flow import gradient_flow
from .._descent.path import DescentPath
from .._model.hyperplane import direction
from .._support.types import Floats
from ..datasets import make_random_radii
from ..plotting._style import MAX_MARGIN, REFERENCE, RM, SHADE
from .output import new_figure, write_results

_STEPS = 10**13
_LITERAL_STEPS = 10**6
_CHECKPOINTS = 131  # ten a decade, so that every power of ten is one
_REPORTED_STEPS = (10**2, 10**4, _LITERAL_STEPS, 10**9, _STEPS)
_LATE_STEPS = 10**9  # the rate is asymptotic, so its line is fitted from here on
_ROUNDING = 1e-12  # directions this close are the same, as in one dimension
_MOST_LABELLED = 8  # seeds; the labels of more would not fit beside the axes
_LABEL_HEIGHT = 0.05  # as a share of the axes


class _Draw(NamedTuple):
    seed: int
    path: DescentPath
    to_rm: Floats
    to_max_margin: Floats
    apart: float


def run(
    out: Path,
    *,
    trials: int = 5,
    seed: int = 0,
    n: int = 30,
    p: int = 10,
    format: str = "png",
    progress: bool = False,
) -> list[Path]:
    """Write the picture and figure2.csv into the folder ``out``, and print the findings."""
    seeds = range(seed, seed + trials)
    out.mkdir(parents=True, exist_ok=True)
    draws = [_descend(n, p, own) for own in tqdm(seeds, disable=not progress)]
    table = pd.concat(map(_table, draws))
    written = write_results(out / f"figure2.{format}", partial(_draw, draws, n, p), table)
    print(_findings(draws))
    return written


def _descend(n: int, p: int, seed: int) -> _Draw:
    X, y, eps, _ = make_random_radii(n=n, p=p, seed=seed)
    rm, max_margin = solve_rm(X, y, eps), solve_max_margin(X, y)
    apart = float(np.linalg.norm(direction(rm.w) - direction(max_margin.w)))
    path = gradient_flow(
        X, y, eps, n_steps=_STEPS, n_literal=_LITERAL_STEPS, n_checkpoints=_CHECKPOINTS
    )
    return _Draw(seed, path, path.distance_to(rm), path.distance_to(max_margin), apart)


def _table(draw: _Draw) -> pd.DataFrame:
    columns = {
        "step": draw.path.steps,
        "part": np.where(draw.path.integrated, "integrated", "literal"),
        "distance_to_rm": draw.to_rm,
        "distance_to_max_margin": draw.to_max_margin,
        "loss": draw.path.losses,
        "weight_norm": np.linalg.norm(draw.path.weights, axis=1),
        "seed": draw.seed,
    }
    return pd.DataFrame(columns)


def _draw(draws: list[_Draw], n: int, p: int) -> Figure:
    figure = new_figure(3.0)
    distances, rate = figure.subplots(1, 2, sharex=True)
    for draw in draws:
        steps = draw.path.steps.astype(float)
        (to_rm,) = distances.plot(steps, draw.to_rm, color=RM.color)
        (to_max_margin,) = distances.plot(steps, draw.to_max_margin, "--", color=MAX_MARGIN.color)
        inverse = 1 / np.where(draw.to_rm > _ROUNDING, draw.to_rm, np.nan)
        rate.plot(steps, inverse, color=RM.color)
        late = steps >= _LATE_STEPS
        straight = np.polyval(np.polyfit(np.log(steps[late]), inverse[late], 1), np.log(steps))
        (fit,) = rate.plot(steps, straight, ":", color=REFERENCE.color, scaley=False)
    for ax in (distances, rate):
        shade = ax.axvspan(_LITERAL_STEPS, _STEPS, color=SHADE, zorder=0)
        ax.set(xscale="log", xlabel="steps, t", xlim=(1, _STEPS))
    if any((draw.to_rm > _ROUNDING).any() for draw in draws):
        distances.set_yscale("log")
    rate.set_ylim(bottom=0)
    if len(draws) <= _MOST_LABELLED:
        _label_by_seed(distances, [draw.seed for draw in draws for _ in ("RM", "max-margin")])
        _label_by_seed(rate, [draw.seed for draw in draws])
    distances.set(title="Distance from the direction of descent", ylabel="distance")
    rate.set(title="A straight line is a rate of 1 / log t", ylabel="1 / distance to RM")
    labels = ["to RM", "to max-margin", "line fitted from $t = 10^9$ on", "integrated steps"]
    figure.legend([to_rm, to_max_margin, fit, shade], labels, loc="outside lower center", ncols=4)
    first, last = draws[0].seed, draws[-1].seed
    seeds = f"seed {first}" if first == last else f"a curve for each seed from {first} to {last}"
    figure.suptitle(f"Adversarial training with the logistic loss: n = {n:,}, p = {p:,}, {seeds}")
    return figure


def _label_by_seed(ax: Axes, seeds: list[int]) -> None:
    """Write each curve's seed beyond its end, and higher up if the one below is in the way."""
    curves = [line for line in ax.lines if line.get_linestyle() != ":"]
    ends = [np.asarray(curve.get_ydata())[-1] for curve in curves]
    ax.set_ylim(ax.get_ylim())  # settles the limits, on which the heights depend
    to_axes, height = ax.transData + ax.transAxes.inverted(), -np.inf
    for at in np.argsort(ends):
        if ends[at] > _ROUNDING:
            height = max(to_axes.transform((_STEPS, ends[at]))[1], height + _LABEL_HEIGHT)
            style = {"color": curves[at].get_color(), "size": 7, "va": "center"}
            ax.text(1.01, height, f"seed {seeds[at]}", transform=ax.transAxes, **style)


def _findings(draws: list[_Draw]) -> str:
    header = "".join(f"{steps:8.0e}" for steps in _REPORTED_STEPS)
    lines = [
        "Distance to RM after so many steps; then from the last step, and from RM, to max-margin.",
        f"{'seed':>4}{header}{'last step':>12}{'RM':>8}",
    ]
    for draw in draws:
        reported = draw.to_rm[np.isin(draw.path.steps, _REPORTED_STEPS)]
        cells = "".join(f"{distance:8.4f}" for distance in reported)
        lines.append(f"{draw.seed:4}{cells}{draw.to_max_margin[-1]:12.4f}{draw.apart:8.4f}")
    return "\n".join([*lines, "In the paper's own draw, RM and max-margin are 0.2192 apart."])
