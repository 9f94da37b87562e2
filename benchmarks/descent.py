"""Adversarial training at the size of the paper's Figure 2 (30 rows, 10 features).

Usage: python benchmarks/descent.py [--toy]
"""

from __future__ import annotations

import argparse
import os
import platform
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

import rmm

FLOW_STEPS = 10**13


def best_time(call: Callable[[], Any]) -> float:
    """Seconds for the whole call: the best of three, after an untimed warm-up."""
    times = []
    for _ in range(4):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times[1:])


def numpy_descent(X: np.ndarray, y: np.ndarray, eps: np.ndarray, size: float, n_steps: int) -> Any:
    """Iteration (10) on the logistic loss, as a careful NumPy user writes it."""
    rows, w = y[:, None] * X, np.zeros(X.shape[1])
    for _ in range(n_steps):
        length = np.sqrt(w @ w)
        slopes = 1 / (1 + np.exp(rows @ w - eps * length))
        w = w + size * (slopes @ rows - (slopes @ eps / length * w if length else 0))
    return w


def report_steps(n_steps: int) -> None:
    X, y, eps, _ = rmm.datasets.make_random_radii(seed=0)
    descend = partial(rmm.gradient_descent, X, y, eps)
    few = n_steps // 20
    path = descend(n_steps=few)
    by_hand = partial(numpy_descent, X, y, eps, path.step_size, few)
    rival = best_time(by_hand) / few
    print("\nOne literal step")
    print(f"  {'NumPy loop':22}{1e6 * rival:8.2f} us", end="")
    print(
        f"   weights within {np.abs(by_hand() - path.weights[-1]).max():.0e} of the compiled loop's"
    )
    variants: dict[str, dict[str, Any]] = {
        "logistic": {},
        "exponential": {"loss": "exponential"},
        "logistic, normalised": {"normalize": True},
    }
    for name, options in variants.items():
        step = best_time(partial(descend, n_steps=n_steps, **options)) / n_steps
        print(f"  {name:22}{1e6 * step:8.2f} us   {rival / step:.0f}x the NumPy loop's speed")


def report_flow(n_steps: int) -> None:
    X, y, eps, _ = rmm.datasets.make_random_radii(seed=0)
    flow = partial(rmm.gradient_flow, X, y, eps, n_literal=n_steps // 100)
    seconds = best_time(partial(flow, n_steps=FLOW_STEPS))
    literal = rmm.gradient_descent(X, y, eps, n_steps=n_steps).weights[-1]
    distance = flow(n_steps=n_steps).distance_to(literal)[-1]
    print(f"\nThe flow, after {n_steps // 100:.0e} literal steps")
    print(f"  to step {FLOW_STEPS:.0e}: {seconds:.2f} s")
    print(f"  at step {n_steps:.0e}: {distance:.0e} from the direction of literal descent")


def first_step_within(path: rmm.DescentPath, target: rmm.Solution, distance: float) -> float:
    """The first checkpoint from which the path stays within ``distance``; inf if there is none."""
    stays = np.maximum.accumulate(path.distance_to(target)[::-1])[::-1] <= distance
    return float(path.steps[stays.argmax()]) if stays.any() else np.inf


def report_normalised(n_steps: int, draws: int) -> None:
    distances = (0.1, 0.03, 0.01, 0.001)
    counts = []
    for seed in range(draws):
        X, y, eps, _ = rmm.datasets.make_random_radii(seed=seed)
        rm = rmm.solve_rm(X, y, eps)
        paths = (
            rmm.gradient_flow(X, y, eps, n_steps=1e200, n_checkpoints=4000),
            rmm.gradient_descent(X, y, eps, n_steps=n_steps, normalize=True),
        )
        counts.append([[first_step_within(path, rm, d) for path in paths] for d in distances])
    print(f"\nSteps to stay within a distance of RM: the median of {draws} draws")
    print(f"  {'distance':>8}{'plain':>12}{'normalised':>12}")
    for distance, medians in zip(distances, np.median(counts, axis=0), strict=True):
        cells = (
            f"{count:.0e}" if count < np.inf else f"> {cap:.0e}"
            for count, cap in zip(medians, (1e200, n_steps), strict=True)
        )
        print(f"  {distance:8g}" + "".join(f"{cell:>12}" for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toy", action="store_true", help="a quick check, not a measurement")
    toy = parser.parse_args().toy
    n_steps = 10**4 if toy else 10**6
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    report_steps(n_steps)
    report_flow(10 * n_steps)
    report_normalised(n_steps, draws=1 if toy else 21)


if __name__ == "__main__":
    main()
