"""How well the logistic model's probabilities match held-out rows, as the uncertainty grows.

python benchmarks/accuracy.py calibration --data DIR
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

from harness.accuracy.studies import STUDIES, Study
from harness.commands import add_data_option
from harness.report import Row, tabulate

# Each task's model, and the multiples of its sets to train with.
TASKS = {"kepler-2": ("additive", (0, 1, 3, 10)), "mnist-2-6": ("linear", (0, 0.1, 0.3, 0.6))}
BINS = 10


def calibration_error(chance: np.ndarray, happened: np.ndarray) -> float:
    """The mean distance between forecast and frequency, over bins of equal size."""
    bins = np.array_split(np.argsort(chance), BINS)
    return sum(abs((chance - happened)[members].sum()) for members in bins) / len(chance)


def held_out(study: Study, model: Any) -> np.ndarray:
    """Each held-out row's probability of the second class, split after split."""
    chances = []
    for train, test in study.splits:
        model.fit(study.X[train], study.y[train], eps=study.sets(train))
        chances.append(model.predict_proba(study.X[test])[:, 1])
    return np.concatenate(chances)


def row_of(study: Study, kind: str, scale: float) -> Row:
    model = study.model(kind).set_params(loss="logistic", eps_scale=scale)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    happened = study.y[study.held_out] == np.unique(study.y)[1]
    wrapped = CalibratedClassifierCV(model, cv=folds, ensemble=False)
    row = {"Data": f"{study.title}, {study.uncertainty}", "eps_scale": f"{scale:g}"}
    for suffix, forecaster in (("", model), (", wrapped", wrapped)):
        chance = held_out(study, forecaster)
        row[f"Error{suffix}"] = f"{100 * calibration_error(chance, happened):.1f}"
        row[f"Log loss{suffix}"] = f"{log_loss(happened, chance):.3f}"
    return row


def rows(args: argparse.Namespace) -> Iterator[Row]:
    for name, (kind, scales) in TASKS.items():
        study = STUDIES[name](args.data)
        assert isinstance(study, Study)
        for scale in scales[1:2] if args.toy else scales:
            yield row_of(study.as_toy() if args.toy else study, kind, scale)


def add_options(parser: argparse.ArgumentParser) -> None:
    add_data_option(parser, required=True)


def main(args: argparse.Namespace) -> None:
    tabulate(args.out, "calibration", rows(args))
