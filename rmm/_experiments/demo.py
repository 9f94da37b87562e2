"""RM beside max-margin on handwritten digits: the answers, their proofs, the time, a picture."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .._api.solve import solve_max_margin, solve_rm
from .._api.verify import verify
from .._model.solution import Solution
from .._support.types import Floats
from ..plotting import plot_boundary
from .output import new_figure

_DIGITS = (3, 8)
_LARGEST_RADIUS = 4.0
_BACKENDS = ("CLARABEL", "ECOS", "SCS")
_AGREEMENT = 1e-6
_REPEATS = 5


def run(out: Path) -> None:
    """Print the report, and save the picture as ``out``."""
    out.parent.mkdir(parents=True, exist_ok=True)
    X, y, eps = _load()
    print(
        f"Data: {len(X)} handwritten {_DIGITS[0]}s and {_DIGITS[1]}s from scikit-learn's digits, "
        f"{X.shape[1]} pixels each, valued 0 to 16.\nEach image may be moved within its own l2 "
        f"radius, drawn here at random from 0 to {_LARGEST_RADIUS:g}.\n\n"
        "Warming up. The first run compiles the native solver; later runs load it from a cache.\n",
        flush=True,
    )
    solve = partial(solve_rm, X, y, eps, fit_intercept=True, method="native")
    rm, max_margin = solve(), solve_max_margin(X, y, fit_intercept=True)
    _report_answers(rm, max_margin, X, y, eps)
    _report_times(solve, X, y, eps)
    _draw(rm, max_margin, X, y, eps).savefig(out)
    print(f"\nPicture: {out}")


def _load() -> tuple[Floats, np.ndarray, Floats]:
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    pair = np.isin(y, _DIGITS)
    return X[pair], y[pair], np.random.default_rng(0).uniform(0, _LARGEST_RADIUS, pair.sum())


def _clearances(w: Floats, b: float, X: Floats, y: np.ndarray, eps: Floats | float) -> Floats:
    """Each ball's distance from the boundary; negative if it reaches the wrong side."""
    return _signs(y) * (X @ w + b) / np.linalg.norm(w) - eps


def _signs(y: np.ndarray) -> Floats:
    return np.where(y == max(_DIGITS), 1.0, -1.0)


def _report_answers(
    rm: Solution, max_margin: Solution, X: Floats, y: np.ndarray, eps: Floats
) -> None:
    def column(solution: Solution, solved_eps: Floats | float) -> dict[str, str]:
        robust, plain = (_clearances(solution.w, solution.b, X, y, radii) for radii in (eps, 0.0))
        return {
            "robust margin (to the nearest ball)": f"{robust.min():.4f}",
            "plain margin (to the nearest image)": f"{plain.min():.4f}",
            "images that an attack can flip": str((robust <= 0).sum()),
            "support size": str(len(solution.support)),
            "duality gap": f"{solution.gap:.1e}",
            "rmm.verify, each on its own problem": verify(solution, X, y, solved_eps).status,
        }

    left, right = column(rm, eps), column(max_margin, 0.0)
    print(f"{'':38}{'RM':>10}{'max-margin':>13}")
    for name in left:
        print(f"{name:38}{left[name]:>10}{right[name]:>13}")


def _report_times(solve: Callable[[], Solution], X: Floats, y: np.ndarray, eps: Floats) -> None:
    print(f"\nTime for RM, best of {_REPEATS} after a warm-up:", flush=True)
    native, rm = _timed(solve)
    print(f"{'rmm, native, proof included':38}{1e3 * native:7.2f} ms", flush=True)
    import cvxpy

    for backend in _BACKENDS:
        name = f"hand-written cvxpy, {backend}"
        if backend not in cvxpy.installed_solvers():
            print(f"{name:38}not installed")
            continue
        seconds, answer = _timed(partial(_hand_written, X, y, eps, backend))
        if answer is None:
            print(f"{name:38}failed")
            continue
        w, b = answer
        shortfall = 1 - _clearances(w, b, X, y, eps).min() / rm.margin
        verdict = "same margin" if shortfall <= _AGREEMENT else f"margin {shortfall:.0e} short"
        print(f"{name:38}{1e3 * seconds:7.2f} ms{seconds / native:6.0f}x as long, {verdict}")


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    answer, times = call(), []
    for _ in range(_REPEATS):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times), answer


def _hand_written(
    X: Floats, y: np.ndarray, eps: Floats, backend: str
) -> tuple[Floats, float] | None:
    """Program (6) as a careful cvxpy user writes it: one cone and n linear rows."""
    import cvxpy as cp

    w, b, length = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable()
    constraints = [cp.norm(w) <= length, cp.multiply(_signs(y), X @ w + b) >= 1 + eps * length]
    try:
        cp.Problem(cp.Minimize(length), constraints).solve(solver=backend)
    except cp.SolverError:
        return None
    return None if w.value is None else (w.value, float(b.value))


def _project(rm: Solution, max_margin: Solution, X: Floats) -> tuple[Floats, dict[str, Solution]]:
    """The rows and both classifiers in the plane of the two weight vectors.

    Decision values are unchanged, and a ball becomes a disc of the same radius. So a disc crosses
    a line exactly when its ball crosses that boundary.
    """
    basis, triangle = np.linalg.qr(np.column_stack([rm.w, max_margin.w]))
    basis *= np.sign(np.diag(triangle))
    normals = np.array([rm.w, max_margin.w]) @ basis
    origin = np.linalg.solve(normals, [-rm.b, -max_margin.b])  # where the two boundaries meet
    flat = {
        "RM": replace(rm, w=normals[0], b=0.0),
        "max-margin": replace(max_margin, w=normals[1], b=0.0),
    }
    return X @ basis - origin, flat


def _draw(rm: Solution, max_margin: Solution, X: Floats, y: np.ndarray, eps: Floats) -> Figure:
    points, flat = _project(rm, max_margin, X)
    figure = new_figure(11, 5.4)
    whole, close = figure.subplots(1, 2, width_ratios=[3, 2])
    plot_boundary(flat, points, y, eps, ax=whole).set_title("All images", fontsize="medium")
    plot_boundary(flat, points, y, eps, ax=close)
    close.set_title("Close up: balls cross only the dashed line", fontsize="medium")
    close.set_aspect("equal", adjustable="box")
    half_width = 0.75 * _LARGEST_RADIUS
    close.set(xlim=(-half_width, half_width), ylim=(-1.15 * half_width, 1.15 * half_width))
    close.get_legend().remove()
    for ax in (whole, close):
        ax.set(xlabel="signed distance to the RM boundary", ylabel="")
    figure.suptitle(
        f"Digits {_DIGITS[0]} and {_DIGITS[1]} in the plane of the two weight vectors, where radii "
        "and distances to both boundaries are exact"
    )
    return figure
