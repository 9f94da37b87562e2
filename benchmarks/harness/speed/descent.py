"""The steps that adversarial training needs to come close to RM: plain, and normalised.

python benchmarks/speed.py descent

Each count is the median over data sets like that of the paper's Figure 2.
"""

from __future__ import annotations

import argparse

import numpy as np

import rmm
from harness.commands import count
from harness.report import tabulate

DISTANCES = (0.1, 0.03, 0.01, 0.001)
PLAIN_STEPS = 1e200  # which only the flow can reach
NORMALISED_STEPS = 10**6


def first_step_within(path: rmm.DescentPath, target: rmm.Solution, distance: float) -> float:
    """The first checkpoint from which the path stays within ``distance``; inf if there is none."""
    stays = np.maximum.accumulate(path.distance_to(target)[::-1])[::-1] <= distance
    return float(path.steps[stays.argmax()]) if stays.any() else np.inf


def steps_needed(seed: int, normalised_steps: int) -> list[list[float]]:
    """For each distance, the plain steps and the normalised ones."""
    X, y, eps, _ = rmm.datasets.make_random_radii(seed=seed)
    solution = rmm.solve_rm(X, y, eps)
    paths = (
        rmm.gradient_flow(X, y, eps, n_steps=PLAIN_STEPS, n_checkpoints=4000),
        rmm.gradient_descent(X, y, eps, n_steps=normalised_steps, normalize=True),
    )
    return [[first_step_within(path, solution, d) for path in paths] for d in DISTANCES]


def in_words(steps: float, most: float) -> str:
    return f"{steps:.0e}" if steps < np.inf else f"> {most:.0e}"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--draws", type=count, default=21, help="data sets (default: 21)")


def main(args: argparse.Namespace) -> None:
    draws, most = (1, 10**4) if args.toy else (args.draws, NORMALISED_STEPS)
    medians = np.median([steps_needed(seed, most) for seed in range(draws)], axis=0)
    rows = [
        {
            "Distance to RM": distance,
            "Plain steps": in_words(plain, PLAIN_STEPS),
            "Normalised steps": in_words(normalised, most),
        }
        for distance, (plain, normalised) in zip(DISTANCES, medians, strict=True)
    ]
    tabulate(args.out, "descent", rows)
