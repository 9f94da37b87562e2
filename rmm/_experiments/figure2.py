"""The paper's Figure 2: gradient descent nears RM, and not max-margin, over 10¹³ steps."""

from pathlib import Path

import numpy as np

from .._api.solve import solve_max_margin, solve_rm
from .._descent import gradient_flow
from .._model.hyperplane import direction
from ..datasets import make_random_radii
from ..plotting import plot_convergence
from .output import new_figure, write_results

_STEPS = 10**13
_LITERAL_STEPS = 10**6


def run(out: Path, *, seed: int = 0, progress: bool = False) -> list[Path]:
    """Write figure2.png and figure2.csv into the folder ``out``, and print the findings."""
    X, y, eps, _ = make_random_radii(seed=seed)
    out.mkdir(parents=True, exist_ok=True)
    rm, max_margin = solve_rm(X, y, eps), solve_max_margin(X, y)
    apart = float(np.linalg.norm(direction(rm.w) - direction(max_margin.w)))
    # Ten checkpoints a decade, so that every power of ten is one.
    path = gradient_flow(
        X, y, eps, n_steps=_STEPS, n_literal=_LITERAL_STEPS, n_checkpoints=131, progress=progress
    )
    to_rm, to_max_margin = path.distance_to(rm), path.distance_to(max_margin)

    figure = new_figure(7, 4.2)
    ax = figure.subplots()
    ax.axhline(apart, color="0.4", linestyle=":", label=f"RM to max-margin: {apart:.4f}")
    plot_convergence(path, {"descent to RM": rm, "descent to max-margin": max_margin}, ax=ax)
    ax.set_title(f"Adversarial training, logistic loss: n = 30, p = 10, seed {seed}")
    records = [
        {
            "step": step,
            "part": "integrated" if path.integrated[k] else "literal",
            "distance_to_rm": to_rm[k],
            "distance_to_max_margin": to_max_margin[k],
            "loss": path.losses[k],
            "weight_norm": np.linalg.norm(path.weights[k]),
        }
        for k, step in enumerate(path.steps)
    ]
    written = write_results(out, "figure2", figure, records)

    print(f"RM and max-margin are {apart:.4f} apart in this draw; in the paper's own, 0.2192.")
    print(f"{'steps':>7}{'to RM':>9}{'to max-margin':>15}")
    for k in np.flatnonzero(np.isin(path.steps, [10**2, 10**4, _LITERAL_STEPS, 10**9, _STEPS])):
        print(f"{path.steps[k]:7.0e}{to_rm[k]:9.4f}{to_max_margin[k]:15.4f}   {records[k]['part']}")
    return written
