"""Take knowledge out of rows, and find by brute force which classes their truth may then have.

Nothing here looks at a certificate: only ``predict`` is called, on plain numbers.
"""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from harness.proofs.damage.studies import Rows, Study, pick

LOSSES = (
    "blank bar",
    "blank column of bars",
    "gap",
    "limit",
    "unseen category",
    "no category",
    "several losses",
)
_POINTS = 160  # for each row


def lose(study: Study, rows: Rows, loss: str, random: Generator) -> Rows | None:
    """The rows, of which about half know less. None if the study has nothing of that kind."""
    if loss == "several losses":
        return _lose_several(study, rows, random)
    rows, n = rows.copy(), len(rows.values)
    chosen = np.flatnonzero(random.random(n) < 0.5).tolist()
    barred = [at for at, x in enumerate(study.numbers) if x.bar in ("column", "lopsided", "cell")]
    if loss.startswith("blank"):
        if not barred:
            return None
        if loss == "blank column of bars":
            spots = [(row, barred[-1]) for row in range(n)]
        else:
            spots = [(row, pick(random, barred)) for row in chosen]
        for row, at in spots:
            sides = [rows.below, rows.above]
            if study.numbers[at].bar == "lopsided" and random.random() < 0.6:
                sides = [pick(random, sides)]
            for side in sides:
                side[row, at] = np.nan
    elif loss in ("gap", "limit"):
        for row, at in zip(
            chosen, random.integers(len(study.numbers), size=n).tolist(), strict=False
        ):
            if loss == "gap":
                rows.values[row, at] = np.nan
            else:
                rows.limits[row, at] = pick(random, [-1, 1])
            if at in barred and random.random() < 0.5:
                rows.below[row, at] = rows.above[row, at] = np.nan
    elif study.categories:
        for row, at in zip(
            chosen, random.integers(len(study.categories), size=n).tolist(), strict=False
        ):
            rows.categories[row, at] = (
                None if loss == "no category" else study.categories[at].unseen
            )
    else:
        return None
    return rows


def _lose_several(study: Study, rows: Rows, random: Generator) -> Rows:
    """A row may have a blank bar, a new category and a limit or a gap at once."""
    losses = ["blank bar", "unseen category", "limit"]
    if study.settings["missing"] != "error":
        losses += ["gap", "no category"]
    for loss in losses:
        rows = lose(study, rows, loss, random) or rows
    rows.limits[np.isnan(rows.values)] = 0
    return rows


def possible_classes(
    model: Any, study: Study, training: Rows, rows: Rows, random: Generator
) -> list[set[str]]:
    """For each row, the classes of many points at which its truth may lie."""
    n = len(rows.values)
    points = np.concatenate([_points(study, training, rows, row, random) for row in range(n)])
    columns: dict[Any, Any] = {x.label: points[:, at] for at, x in enumerate(study.numbers)}
    for at, category in enumerate(study.categories):
        has_indicator = study.settings["missing"] == "indicator" and any(
            cell is None for cell in training.categories[:, at]
        )
        cells = np.repeat(rows.categories[:, at], _POINTS)
        is_open = [x == category.unseen or (x is None and not has_indicator) for x in cells]
        anything = random.choice(np.array(category.seen, dtype=object), len(cells))
        columns[category.label] = pd.Series(np.where(is_open, anything, cells), dtype=object)
    frame = pd.DataFrame(dict(enumerate(columns.values())))
    predicted = model.predict(frame.set_axis(pd.Index(list(columns)), axis=1))
    return [set(map(class_text, set(row))) for row in predicted.reshape(n, _POINTS).tolist()]


def class_text(label: Any) -> str:
    """One spelling for a class, whether Python or a file gave it."""
    return str(label).lower().removesuffix(".0")


def _points(study: Study, training: Rows, rows: Rows, row: int, random: Generator) -> np.ndarray:
    moves = _moves(len(study.numbers), study.settings["norm"], random)
    values, below, above = rows.values[row], rows.below[row], rows.above[row]
    points = values + moves * np.nan_to_num(np.where(moves < 0, below, above))
    for at, number in enumerate(study.numbers):
        value, known, limit = values[at], training.values[:, at], rows.limits[row, at]
        # A logarithm has no value at zero or below, so the truth is not there.
        low, high = (1e-6 if at in study.logged else -1e6) * number.scale, 1e6 * number.scale
        if limit:
            low, high = (low, value) if limit < 0 else (value, high)
        elif not np.isnan(value):
            if not np.isnan(below[at] + above[at]):
                continue
            low = low if np.isnan(below[at]) else value
            high = high if np.isnan(above[at]) else value
        elif study.settings["missing"] == "range":
            low, high = np.nanmin(known), np.nanmax(known)
        elif np.isnan(known).any():  # under an indicator, the claim is about the row as recorded
            continue
        near = random.uniform(0, 6, _POINTS) * number.scale
        tried = np.where(random.random(_POINTS) < 0.4, random.choice([low, high], _POINTS), near)
        is_moved = np.isnan(points[:, at]) | bool(limit) | (random.random(_POINTS) < 0.8)
        points[is_moved, at] = tried.clip(low, high)[is_moved]
    return points.clip(*study.settings.get("clip", (-np.inf, np.inf)))


def _moves(k: int, norm: str, random: Generator) -> np.ndarray:
    """Points of the unit ball: its centre, axes and diagonals, and others on it and within it."""
    special = np.vstack([np.eye(k), -np.eye(k), list(product([-1, 1], repeat=k))])
    moves = np.vstack([special, special, random.normal(size=(_POINTS - 2 * len(special), k))])
    moves /= np.linalg.norm(moves, {"l1": 1, "l2": 2, "linf": np.inf}[norm], axis=1, keepdims=True)
    moves[-_POINTS // 4 :] *= np.linspace(0, 1, _POINTS // 4)[:, None]
    return moves
