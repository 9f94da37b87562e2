"""RM beside max-margin on handwritten digits: the answers, their proofs, the time, a picture."""

import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from .._api.solve import solve_max_margin, solve_rm
from .._api.verify import verify
from .._model.solution import Solution
from .._support.types import Floats
from .demo_picture import draw
from .output import write_picture

_DIGITS = (3, 8)
_LARGEST_RADIUS = 4.0
_BACKENDS = ("CLARABEL", "ECOS", "SCS")
_AGREEMENT = 1e-6
_REPEATS = 5


def run(out: Path, warm: bool = False) -> None:
    """Print the report, and save the picture as ``out``. Only a ``warm`` run compiles anything."""
    out.parent.mkdir(parents=True, exist_ok=True)
    X, y, eps = _load()
    print(
        f"Data: {len(X)} handwritten {_DIGITS[0]}s and {_DIGITS[1]}s from scikit-learn's digits, "
        f"{X.shape[1]} pixels each, valued 0 to 16.\nEach image may be moved within its own l2 "
        f"radius, drawn here at random from 0 to {_LARGEST_RADIUS:g}.\n",
        flush=True,
    )
    rm = solve_rm(X, y, eps, fit_intercept=True)
    max_margin = solve_max_margin(X, y, fit_intercept=True)
    _report_answers(rm, max_margin, X, y, eps)
    _report_times(X, y, eps, warm)
    write_picture(out, partial(draw, {"RM": rm, "max-margin": max_margin}, X, y, eps))
    print(f"\nPicture: {out}")


def _load() -> tuple[Floats, np.ndarray, Floats]:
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


def _report_times(X: Floats, y: np.ndarray, eps: Floats, warm: bool) -> None:
    print(f"\nTime for RM, best of {_REPEATS} after an untimed call:", flush=True)
    state, method = ("warm", "active_set") if warm else ("not warm", "interior_point")
    native, rm = _timed(partial(solve_rm, X, y, eps, fit_intercept=True, method=method))
    print(f"{f'rmm, {state}, proof included':38}{1e3 * native:7.2f} ms", flush=True)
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
        print(f"{name:38}{1e3 * seconds:7.2f} ms{seconds / native:6.1f}x as long, {verdict}")
    if not warm:
        print(
            "Nothing was compiled, as in any short script. A longer job moves on to faster, "
            "compiled code:\n`rmm demo --warm` times that."
        )


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    answer = call()
    return min(timeit.repeat(call, repeat=_REPEATS, number=1)), answer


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
