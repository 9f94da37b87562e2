"""The speed of rules and of certificates, each as a ratio to a yardstick in the same run.

python benchmarks/models.py --data DIR
"""

from __future__ import annotations

import argparse
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from harness import public_data
from sklearn.ensemble import HistGradientBoostingClassifier

import rmm
from rmm.features import Log, Ramps, Rules
from rmm.sets import Ball, Box

MANY_ROWS = 1_000_000


class Race(NamedTuple):
    work: str
    ours: Callable[[], Any]
    yardstick: str
    theirs: Callable[[], Any]


def seconds(call: Callable[[], Any], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def megabytes(call: Callable[[], Any]) -> float:
    """The most that Python and NumPy hold at once. This call is the warm-up too."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def races_of_rules(folder: Path) -> Iterator[Race]:
    images, rna = public_data.mnist(folder, (2, 6)), public_data.cod_rna(folder)
    rules, trees = rmm.RMClassifier(features=Rules()), HistGradientBoostingClassifier()
    for name, data, box in (
        ("MNIST 2 against 6", images, Box(0.3, clip=(0, 1))),
        ("cod-rna", rna, Box(0.025)),
    ):
        fit = partial(rules.fit, data.X, data.y, eps=box)
        yield Race(f"Fit rules, {name}", fit, "boosting", partial(trees.fit, data.X, data.y))
    test = public_data.cod_rna(folder, "test")
    X = np.resize(test.X, (MANY_ROWS, test.X.shape[1]))
    yield Race(
        "Predict, a million rows", lambda: rules.predict(X), "boosting", lambda: trees.predict(X)
    )
    yield Race(
        "`certify`, the same",
        lambda: rmm.certify(rules, X, box),
        "`predict`",
        lambda: rules.predict(X),
    )
    yield Race(
        f"Fit rules, {len(test.y):,} rows of cod-rna",
        lambda: rules.fit(test.X, test.y, eps=box),
        "a tenth of them",
        lambda: rules.fit(test.X[::10], test.y[::10], eps=box),
    )


def races_of_radii(folder: Path) -> Iterator[Race]:
    quasars, images = public_data.quasars(folder), public_data.mnist(folder, (2, 4, 6), "test")
    bars, clipped = Box(quasars.below), Box(0.1, clip=(0, 1))
    cases: list[tuple[str, Any, dict[str, Any], Any]] = [
        ("ramps", quasars, {"features": [Log(), Ramps(16)]}, bars),
        ("ramps in a ball", quasars, {"features": Ramps(16)}, Ball(0.05)),
        ("rules", quasars, {"features": Rules()}, bars),
        ("clipped boxes", images, {}, clipped),
        ("pairs of classes", images, {"multi_class": "ovo"}, Box(0.1)),
    ]
    for name, data, options, eps in cases:
        model = rmm.RMClassifier(**options).fit(data.X, data.y, eps=eps)
        yield Race(
            f"`certified_radius`, {name}",
            partial(rmm.certified_radius, model, data.X, eps),
            "`robust_accuracy`",
            partial(rmm.robust_accuracy, model, data.X, data.y, eps),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    public_data.add_data_option(parser, required=True)
    parser.add_argument("--only", choices=["rules", "radii"])
    parser.add_argument("--repeats", type=int, default=2, help="the least time counts")
    options = parser.parse_args()
    print("| Work | rmm | Memory | Yardstick | Our time over its |\n|---|--:|--:|---|--:|")
    for name, races in (("rules", races_of_rules), ("radii", races_of_radii)):
        for race in races(options.data) if options.only in (None, name) else ():
            memory = megabytes(race.ours)
            ours, theirs = (seconds(call, options.repeats) for call in (race.ours, race.theirs))
            cells = f"{ours:.3g} s", f"{memory:,.0f} MB", race.yardstick, f"{ours / theirs:.2g}"
            print(f"| {race.work} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
