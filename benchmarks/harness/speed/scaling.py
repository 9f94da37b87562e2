"""Cases in which rmm must keep in proportion to its job. Each is a ratio of two of its own calls.

python benchmarks/speed.py scaling --data DIR
python benchmarks/speed.py scaling --only explain classes

The exit status is 1 if a ratio is above its limit.
"""

from __future__ import annotations

import argparse
import math
import pickle
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rmm
from harness import public_data, workloads
from harness.commands import add_data_option, skip_if_missing
from harness.measuring import seconds_of, traced_bytes
from harness.report import Table, duration, figure, progress, size
from harness.speed.growth import MOST_GROWTH
from rmm.features import Ramps, Rules
from rmm.sets import Box

ONCE_FROM = 3.0  # seconds; a quicker call is repeated, since it may have loaded a kernel


class Ratio(NamedTuple):
    work: str
    ours: float
    yardstick: str
    theirs: float
    most: float
    show: Callable[[float], str] = duration


def seconds(call: Callable[[], Any]) -> float:
    first = seconds_of(call)
    return first if first > ONCE_FROM else min(first, seconds_of(call, repeats=2))


def warm_start(folder: Path | None, toy: bool) -> Iterator[Ratio]:
    images, rows = public_data.mnist(folder, (3, 8)), slice(100 if toy else 3000)
    X, y = images.X[rows], images.y[rows]
    solve = partial(rmm.solve_rm, X, y, C=1, norm="linf", fit_intercept=True)
    start = solve(eps=0.0)
    for eps in (0.0034, 0.02):
        cold = seconds(partial(solve, eps=eps))
        warm = seconds(partial(solve, eps=eps, warm_start=start))
        yield Ratio(f"MNIST 3 against 8, from eps = 0 to {eps}", warm, "no warm start", cold, 1.3)


def path(folder: Path | None, toy: bool) -> Iterator[Ratio]:
    def against_separate_solves(name: str, X: Any, y: Any, eps: Any, **options: Any) -> Ratio:
        def separately() -> list[rmm.Solution]:
            return [rmm.solve_rm(X, y, scale * eps, **options) for scale in np.linspace(0, 1, 30)]

        ours = seconds(partial(rmm.solve_path, X, y, eps, 30, **options))
        work = f"solve_path, 30 multiples, {name}"
        return Ratio(work, ours, "30 separate solves", seconds(separately), 0.7)

    images, rows = public_data.mnist(folder, (3, 8)), slice(100 if toy else 3000)
    for make in (workloads.overlapping, workloads.separable):
        data = make(*((200, 5) if toy else (20_000, 100)))
        yield against_separate_solves(make.__name__, data.X, data.y, data.eps, C=data.C)
    options = {"C": 1, "norm": "linf", "fit_intercept": True}
    yield against_separate_solves("MNIST", images.X[rows], images.y[rows], 0.1, **options)


def time_limit(folder: Path | None, toy: bool) -> Iterator[Ratio]:
    data = workloads.boxes(*((200, 5) if toy else (20_000, 300)))

    def fit(radius: float, limit: float | None) -> None:
        with warnings.catch_warnings(action="ignore", category=rmm.InaccurateWarning):
            model = rmm.RMClassifier(features=Ramps(16), time_limit=limit)
            model.fit(data.X, data.y, eps=Box(radius))

    for radius in (0.05, 0.075):  # a long solve, and one that is about as long as the mapping
        whole, cut = (seconds(partial(fit, radius, limit)) for limit in (None, 0.1))
        work = f"16 ramps, 20,000 × 300, Box({radius}), time_limit=0.1"
        yield Ratio(work, cut, "no limit", whole, 0.5)


def sparse_text(folder: Path | None, toy: bool) -> Iterator[Ratio]:
    for counts, eps, l1_ratio, C in (
        (False, 0.0, 0.5, 1e4),
        (False, 0.01, 0.5, 1e5),
        (True, 0.01, 1.0, 1e4),
    ):
        text, rows = public_data.sms(folder, counts=counts), slice(50 if toy else None)
        options: dict[str, Any] = {"C": C, "loss": "squared_hinge", "l1_ratio": l1_ratio}
        solve = partial(rmm.solve_rm, text.X[rows], text.y[rows], eps, fit_intercept=True)
        ours, socp = (seconds(partial(solve, method=m, **options)) for m in ("auto", "socp"))
        work = f"SMS {'counts' if counts else 'TF-IDF'}, eps = {eps}, l1_ratio = {l1_ratio}"
        yield Ratio(f"{work}, squared hinge, C = {C:g}", ours, "socp", socp, 1.5)


def explain(folder: Path | None, toy: bool) -> Iterator[Ratio]:
    def explained(p: int) -> float:
        """The row is so nearly safe that a shorter bar on any one column would do."""
        w, bars = np.random.default_rng(0).uniform(0.5, 1.5, (2, p))
        model = w, w @ bars - (w * bars).min() / 2
        return seconds(partial(rmm.explain, model, np.zeros((1, p)), bars[None], norm="linf"))

    few, many = (explained(p) for p in ((10, 100) if toy else (1000, 10_000)))
    yield Ratio("explain, a borderline row of 10,000 columns", many, "1,000 columns", few, 15)


def _clusters(n_classes: int, n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    rng, y = np.random.default_rng(0), np.arange(n) % n_classes
    return rng.normal(size=(n_classes, p))[y] + rng.normal(size=(n, p)), y


def classes(folder: Path | None, toy: bool) -> Iterator[Ratio]:
    def times(n_classes: int) -> list[float]:
        X, y = _clusters(n_classes, 100 if toy else 3000, 50)
        model = rmm.RMClassifier(multi_class="ovr", norm="linf").fit(X, y, eps=0.05)
        calls = partial(rmm.certify, model, X, 0.2), partial(rmm.attack, model, X, y, 0.2)
        return [seconds(call) for call in calls]

    few, many = (times(k) for k in ((3, 6) if toy else (30, 300)))
    for name, ours, theirs in zip(("certify", "attack"), many, few, strict=True):
        yield Ratio(f'{name}, linear, "ovr", 300 classes', ours, "30 classes", theirs, 20)


def _kilobytes(n_bytes: float) -> str:
    return f"{figure(n_bytes / 1000)} kB"


def rules_memory(folder: Path | None, toy: bool) -> Iterator[Ratio]:
    def bytes_a_pair(n_classes: int) -> float:
        """Of the model. The peak of a small fit is the search's, which all pairs share."""
        X, y = _clusters(n_classes, 40 * n_classes, 5)
        model = rmm.RMClassifier(features=Rules(10, 3)).fit(X, y, eps=Box(0.05))
        return len(pickle.dumps(model)) / math.comb(n_classes, 2)

    few, many = (bytes_a_pair(k) for k in ((3, 4) if toy else (6, 24)))
    yield Ratio(
        "Memory of Rules for each pair of 24 classes", many, "6 classes", few, 1.5, _kilobytes
    )


def flips(folder: Path | None, toy: bool) -> Iterator[Ratio]:
    """The catalogue has fewer than 100,000 quasars, so some come twice."""
    quasars, (n, draws) = public_data.quasars(folder), (200, 10) if toy else (100_000, 1000)
    assert quasars.below is not None
    seen = slice(None, None, 200 if toy else 2)
    model = rmm.RMClassifier(features=Rules(), norm="linf")
    model.fit(quasars.X[seen], quasars.y[seen], eps=quasars.below[seen])
    X, bars = (np.resize(table, (n, table.shape[1])) for table in (quasars.X, quasars.below))
    whole = partial(rmm.flip_probability, model, X, bars, draws=draws)
    fewer_rows = partial(rmm.flip_probability, model, X[::10], bars[::10], draws=draws)
    fewer_rows()  # which compiles the certificates
    work, ours = "flip_probability, rules, 100,000 quasars", seconds(whole)
    predicts = seconds(lambda: [model.predict(X).size for _ in range(draws)])
    yield Ratio(work, ours, "1,000 calls of predict", predicts, 0.5)
    peak = traced_bytes(whole)
    for name, call in (("rows", fewer_rows), ("draws", partial(whole, draws=draws // 10))):
        yardstick = f"a tenth of the {name}"
        yield Ratio(work, ours, yardstick, seconds(call), MOST_GROWTH)
        yield Ratio("Its memory", peak, yardstick, traced_bytes(call), MOST_GROWTH, size)


CASES = {
    case.__name__.replace("_", "-"): case
    for case in (warm_start, path, time_limit, sparse_text, explain, classes, rules_memory, flips)
}


def add_options(parser: argparse.ArgumentParser) -> None:
    add_data_option(parser)
    parser.add_argument("--only", nargs="+", choices=CASES)


def main(args: argparse.Namespace) -> bool:
    table, missed = Table(args.out, "scaling"), False
    for name in progress(args.only or CASES, unit="case"):
        with skip_if_missing(name, asked_for=bool(args.only)):
            for row in CASES[name](args.data, args.toy):
                shown = {
                    "Work": row.work,
                    "rmm": row.show(row.ours),
                    "Yardstick": f"{row.yardstick}: {row.show(row.theirs)}",
                    "Ratio": figure(row.ours / row.theirs),
                    "At most": row.most,
                }
                table.add(shown, {key: getattr(row, key) for key in Ratio._fields[:-1]})
                missed |= row.ours > row.most * row.theirs
    print(table)
    return missed and not args.toy
