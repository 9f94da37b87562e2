"""The speed of rules, certificates and descent, each as a ratio to a yardstick in the same run.

python benchmarks/speed.py models --data DIR
python benchmarks/speed.py models --data DIR --baseline CHECKOUT

With --baseline no yardstick runs, and the exit status is 1 if a row takes over a fifth longer.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

import rmm
from harness import public_data
from harness.commands import add_baseline_option, add_data_option, count
from harness.measuring import seconds_of, traced_bytes
from harness.public_data import Data
from harness.race import MOST_OVER_BASELINE
from harness.report import Table, duration, figure, progress, size
from harness.worker import check_imported_from, children_import_from
from rmm.features import Log, Ramps, Rules
from rmm.sets import Ball, Box

MANY_ROWS = 1_000_000
MANY_STEPS = 50_000
TOY_SIZE = 1000  # rows or steps


class Race(NamedTuple):
    work: str
    ours: Callable[[], Any]
    yardstick: str
    theirs: Callable[[], Any]


def shortened(data: Data, toy: bool) -> Data:
    """All the rows, or for a toy run a few that are spread through the table."""
    rows = slice(None, None, len(data.y) // TOY_SIZE if toy else 1)
    return Data(data.X[rows], data.y[rows], None if data.below is None else data.below[rows])


def without_sums() -> Rules:
    """Rules on single columns, which are all that release 0.3 has."""
    return Rules(max_columns=1) if hasattr(Rules, "max_columns") else Rules()


def races_of_rules(folder: Path | None, toy: bool) -> Iterator[Race]:
    images = shortened(public_data.mnist(folder, (2, 6)), toy)
    rna = shortened(public_data.cod_rna(folder), toy)
    rules, trees = rmm.RMClassifier(features=without_sums()), HistGradientBoostingClassifier()
    for name, data, box in (
        ("MNIST 2 against 6", images, Box(0.3, clip=(0, 1))),
        ("cod-rna", rna, Box(0.025)),
    ):
        fit = partial(rules.fit, data.X, data.y, eps=box)
        yield Race(f"Fit rules, {name}", fit, "boosting", partial(trees.fit, data.X, data.y))
    test = shortened(public_data.cod_rna(folder, "test"), toy)
    X = np.resize(test.X, (TOY_SIZE if toy else MANY_ROWS, test.X.shape[1]))
    yield Race(
        f"Predict, {len(X):,} rows", lambda: rules.predict(X), "boosting", lambda: trees.predict(X)
    )
    yield Race(
        "certify, the same",
        lambda: rmm.certify(rules, X, box),
        "predict",
        lambda: rules.predict(X),
    )
    yield Race(
        f"Fit rules, {len(test.y):,} rows of cod-rna",
        lambda: rules.fit(test.X, test.y, eps=box),
        "a tenth of them",
        lambda: rules.fit(test.X[::10], test.y[::10], eps=box),
    )


def races_of_directions(folder: Path | None, toy: bool) -> Iterator[Race]:
    """The default rules. They are new, so no baseline is a match for them."""
    quasars = shortened(public_data.quasars(folder), toy)
    X, y, bars = quasars.X, quasars.y, quasars.below
    for name, norm in (("boxes", "linf"), ("ellipsoids", "l2")):
        models = [
            rmm.RMClassifier(features=rules, norm=norm) for rules in (Rules(), without_sums())
        ]
        ours, plain = (partial(model.fit, X, y, eps=bars) for model in models)
        yield Race(f"Fit rules with sums, quasars in {name}", ours, "max_columns=1", plain)


def races_of_radii(folder: Path | None, toy: bool) -> Iterator[Race]:
    quasars = shortened(public_data.quasars(folder), toy)
    images = shortened(public_data.mnist(folder, (2, 4, 6), "test"), toy)
    bars, clipped = Box(quasars.below), Box(0.1, clip=(0, 1))
    cases: list[tuple[str, Any, dict[str, Any], Any]] = [
        ("ramps", quasars, {"features": [Log(), Ramps(16)]}, bars),
        ("ramps in a ball", quasars, {"features": Ramps(16)}, Ball(0.05)),
        ("rules", quasars, {"features": without_sums()}, bars),
        ("clipped boxes", images, {"multi_class": "ovr"}, clipped),
        ("pairs of classes", images, {"multi_class": "ovo"}, Box(0.1)),
    ]
    for name, data, options, eps in cases:
        model = rmm.RMClassifier(**options).fit(data.X, data.y, eps=eps)
        yield Race(
            f"certified_radius, {name}",
            partial(rmm.certified_radius, model, data.X, eps),
            "robust_accuracy",
            partial(rmm.robust_accuracy, model, data.X, data.y, eps),
        )


def numpy_descent(X: np.ndarray, y: np.ndarray, eps: np.ndarray, step: float, n_steps: int) -> Any:
    """The paper's iteration (10) on the logistic loss, as a careful NumPy user writes it."""
    rows, w = y[:, None] * X, np.zeros(X.shape[1])
    for _ in range(n_steps):
        length = np.sqrt(w @ w)
        slopes = 1 / (1 + np.exp(rows @ w - eps * length))
        w = w + step * (slopes @ rows - (slopes @ eps / length * w if length else 0))
    return w


def races_of_descent(folder: Path | None, toy: bool) -> Iterator[Race]:
    """At the size of the paper's Figure 2."""
    X, y, eps, _ = rmm.datasets.make_random_radii(seed=0)
    n_steps = TOY_SIZE if toy else MANY_STEPS
    descend = partial(rmm.gradient_descent, X, y, eps, n_steps=n_steps)
    by_hand = partial(numpy_descent, X, y, eps, descend().step_size, n_steps)
    yield Race(f"gradient_descent, {n_steps:,} steps", descend, "a NumPy loop", by_hand)
    flow = partial(rmm.gradient_flow, X, y, eps, n_steps=10**13, n_literal=2 * n_steps)
    yield Race("gradient_flow, 1e13 steps", flow, "those steps of descent", descend)


GROUPS = {
    "rules": races_of_rules,
    "directions": races_of_directions,
    "radii": races_of_radii,
    "descent": races_of_descent,
}


def chosen_races(args: argparse.Namespace) -> Iterator[Race]:
    """One at a time, since a race may use the model that the one before it fitted."""
    for name in args.only:
        if name != "directions" or args.baseline is None:
            yield from GROUPS[name](args.data, args.toy)


def time_ours(race: Race, repeats: int) -> tuple[float, int]:
    """Seconds and bytes."""
    peak = traced_bytes(race.ours)
    return seconds_of(race.ours, repeats), peak


def time_baseline(args: argparse.Namespace) -> dict[str, float]:
    """The seconds of each race. It runs in a process that imports the baseline's rmm."""
    check_imported_from(args.baseline)
    return {race.work: time_ours(race, args.repeats)[0] for race in chosen_races(args)}


def add_options(parser: argparse.ArgumentParser) -> None:
    add_data_option(parser)
    add_baseline_option(parser)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--repeats", type=count, default=2, help="the least time counts")


def main(args: argparse.Namespace) -> bool:
    baseline = {}
    if args.baseline is not None:
        with (
            children_import_from(args.baseline),
            ProcessPoolExecutor(1, get_context("spawn")) as process,
        ):
            baseline = process.submit(time_baseline, args).result()
    table, ratios = Table(args.out, "models"), []
    for race in progress(chosen_races(args), unit="row"):
        ours, peak = time_ours(race, args.repeats)
        theirs = baseline[race.work] if baseline else seconds_of(race.theirs, args.repeats)
        ratios.append(ours / theirs)
        shown = {
            "Work": race.work,
            "rmm": duration(ours),
            "Memory": size(peak),
            "Yardstick": "baseline" if baseline else race.yardstick,
            "Our time over its": figure(ratios[-1]),
        }
        record = {"work": race.work, "seconds": ours, "peak_bytes": peak}
        table.add(shown, record | {"yardstick": shown["Yardstick"], "yardstick_seconds": theirs})
    print(table)
    return bool(baseline) and max(ratios) > MOST_OVER_BASELINE
