"""Held-out accuracy, and how often predictions flip, if the error bars are Gaussian errors.

python benchmarks/accuracy.py noise --data DIR

The data, the splits and the models are those of held-out. Each row gets 1,000 draws.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import rmm
from harness.accuracy.studies import STUDIES, Study
from harness.commands import add_data_option
from harness.report import Row, tabulate

NAMES = "kepler-2", "quasars"  # each has two classes, so a flip turns wrong to right, or back
MODELS = "Rules", "Rules, trained without the bars", "Boosting"


def fitted(study: Study, name: str, train: np.ndarray) -> Any:
    X, y = study.X[train], study.y[train]
    if name != "Boosting":
        return study.model("rules").fit(X, y, eps=study.sets(train) if name == "Rules" else 0.0)
    matrix = np.eye(X.shape[1]) if study.mix is None else study.mix
    mix = FunctionTransformer(lambda rows: rows @ matrix.T)
    return make_pipeline(mix, HistGradientBoostingClassifier(random_state=0)).fit(X, y)


def held_out(study: Study, name: str) -> Iterator[pd.DataFrame]:
    for train, test in study.splits:
        judged = fitted(study, name, train), study.X[test], study.sets(test)
        flips = rmm.flip_probability(*judged)
        safe = False if name == "Boosting" else rmm.certify(*judged).safe
        yield flips.assign(right=flips.prediction == study.y[test], safe=safe)


def row_of(study: Study, name: str) -> Row:
    rows = pd.concat(held_out(study, name))
    shares = {
        "Clean": rows.right.mean(),
        "Noisy": np.where(rows.right, 1 - rows.flip, rows.flip).mean(),
        "Flips": rows.flip.mean(),
        "Flips of safe rows": rows.flip[rows.safe].mean(),
        "Of the worst safe row": rows.flip[rows.safe].max(),
    }
    shown = {key: "–" if np.isnan(share) else f"{100 * share:.1f}" for key, share in shares.items()}
    return {"Data": study.title, "Model": name, **shown}


def rows(args: argparse.Namespace) -> Iterator[Row]:
    for study in (STUDIES[name](args.data) for name in NAMES):
        assert isinstance(study, Study)
        yield from (row_of(study.as_toy() if args.toy else study, name) for name in MODELS)


def add_options(parser: argparse.ArgumentParser) -> None:
    add_data_option(parser, required=True)


def main(args: argparse.Namespace) -> None:
    tabulate(args.out, "noise", rows(args))
