"""Which features matter most to a fitted model."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._certify.effects import effects
from .._certify.fitted import OneVsOneModel
from .._certify.model import read_model
from .._certify.terms import terms
from .output import print_table, save_picture, shown
from .training_file import TrainingFile

_PANELS_IN_A_ROW = 4  # as ``plot_effects`` lays them out
_LISTED = 3 * _PANELS_IN_A_ROW


def what_it_learned(
    model: Any, data: TrainingFile, pictures: Sequence[str], *, has_rules: bool
) -> dict[str, list[dict[str, Any]]]:
    """The rules as "terms", or else the largest "effects" that are not zero. Saves the pictures."""
    if has_rules:
        fitted = read_model(model)
        if not (names := fitted.header.names):
            names = tuple(map(data.table.title, range(fitted.chain.n_features)))
        fitted = replace(fitted, header=replace(fitted.header, names=names))
        _save_pictures(fitted, data, None, pictures)
        table = terms(fitted).astype(object)
        return {"terms": table.where(table.notna(), None).to_dict("records")}
    largest = [
        {"feature": _in_file(effect.name, data), "effect": effect.importance}
        for effect in effects(read_model(model), data.table, _LISTED)
        if effect.importance > 0
    ]
    _save_pictures(model, data, len(largest) or 1, pictures)
    return {"effects": largest}


def print_learned(learned: dict[str, list[dict[str, Any]]], model: Any) -> None:
    if lines := learned.get("effects"):
        print_table([list(lines[0]), *(list(map(_cell, line.values())) for line in lines)])
    if lines := learned.get("terms"):
        titles = [title for title in lines[0] if title != "term"]
        rows = [titles, *([_cell(line[title]) for title in titles] for line in lines)]
        # The rules come last, where a long one does not widen every line.
        print_table(rows, endings=["term", *(line["term"] for line in lines)])
        if (fitted := read_model(model)).n_classes > 2:
            each = "pair of classes" if isinstance(fitted, OneVsOneModel) else "class"
            count = len(lines) - len(fitted.intercepts)
            print(f"\n--rules bounds the list of each {each}. There are {count:,} rules in all.")


def _cell(value: Any) -> str:
    return f"{value: #.3g}" if isinstance(value, float) else "" if value is None else shown(value)


def _save_pictures(model: Any, data: TrainingFile, count: int | None, paths: Sequence[str]) -> None:
    """``count`` is the number of panels, or None for rules, which share one."""
    if not paths:
        return
    from matplotlib.figure import Figure

    from ..plotting import plot_effects

    figure = Figure(layout="constrained")
    axes = plot_effects(model, data.table, max_features=count or _LISTED, figure=figure)
    if count is None:
        labels = [label.get_text() for label in axes[0].get_yticklabels()]
        lines = max((label.count("\n") for label in labels), default=0)
        figure.set_size_inches(9, 1.5 + (0.35 + 0.15 * lines) * len(labels))
    else:
        rows, columns = -(-len(axes) // _PANELS_IN_A_ROW), min(len(axes), _PANELS_IN_A_ROW)
        figure.set_size_inches(max(1 + 2.6 * columns, 5), 0.9 + 2.1 * rows)
    for ax in axes:
        ax.set_xlabel(_in_file(ax.get_xlabel(), data))
    for path in paths:
        save_picture(figure, path)


def _in_file(text: str, data: TrainingFile) -> str:
    """The library counts features that have no names from 0, and among themselves."""
    if data.table.names:
        return text
    return re.sub(r"\bfeature (\d+)", lambda match: data.table.title(int(match[1])), text)
