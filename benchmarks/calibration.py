"""How well the logistic model's probabilities match held-out rows, as the training sets grow.

    python benchmarks/calibration.py --data DIR

Prints a Markdown table for two of the two-class tasks of accuracy.py.
"""

from __future__ import annotations

import argparse
from typing import Any

import numpy as np
from harness.accuracy.studies import STUDIES, Study
from harness.public_data import add_data_option
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

# Each task's model, and the multiples of its sets to train with.
TASKS = {"kepler-2": ("additive", (0, 1, 3, 10)), "mnist-2-6": ("linear", (0, 0.1, 0.3, 0.6))}
BINS = 10


def calibration_error(chance: np.ndarray, happened: np.ndarray) -> float:
    """The mean distance between forecast and frequency, over bins of equal size."""
    bins = np.array_split(np.argsort(chance), BINS)
    return sum(abs((chance - happened)[rows].sum()) for rows in bins) / len(chance)


def held_out(study: Study, model: Any) -> np.ndarray:
    """Each held-out row's probability of the second class, split after split."""
    chances = []
    for train, test in study.splits:
        model.fit(study.X[train], study.y[train], eps=study.box(train))
        chances.append(model.predict_proba(study.X[test])[:, 1])
    return np.concatenate(chances)


def line(study: Study, kind: str, scale: float) -> str:
    model = study.model(kind).set_params(loss="logistic", eps_scale=scale)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    happened = study.y[study.held_out] == np.unique(study.y)[1]
    cells = [f"{study.title}, {study.uncertainty}", f"{scale:g}"]
    for each in (model, CalibratedClassifierCV(model, cv=folds, ensemble=False)):
        chance = held_out(study, each)
        cells.append(f"{100 * calibration_error(chance, happened):.1f}")
        cells.append(f"{log_loss(happened, chance):.3f}")
    return f"| {' | '.join(cells)} |"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_option(parser, required=True)
    folder = parser.parse_args(arguments).data
    print("| Data | `eps_scale` | Error | Log loss | Error, wrapped | Log loss, wrapped |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, (kind, scales) in TASKS.items():
        study = STUDIES[name](folder)
        assert isinstance(study, Study)
        for scale in scales:
            print(line(study, kind, scale), flush=True)


if __name__ == "__main__":
    main()
