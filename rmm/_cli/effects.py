"""Which features matter most to a fitted model."""

import re
from dataclasses import replace
from typing import Any

from .._certify.effects import effects
from .._certify.fitted import FittedModel, OneVsOneModel
from .._certify.model import read_model
from .._certify.terms import terms
from .output import blank_figure, print_table, save_picture, shown
from .training_file import TrainingFile

_LISTED = 12  # effects, or rules in a picture


def what_it_learned(
    model: Any, data: TrainingFile, pictures: list[str], *, has_rules: bool
) -> dict[str, list[dict[str, Any]]]:
    """The rules as "terms", or else the largest "effects" that are not zero. Saves the pictures."""
    fitted = read_model(model)
    if has_rules:
        if not (names := fitted.header.names):
            names = tuple(map(data.table.title, range(fitted.chain.n_features)))
        fitted = replace(fitted, header=replace(fitted.header, names=names))
        _save_pictures(fitted, data, _LISTED, pictures)
        table = terms(fitted).astype(object)
        return {"terms": table.where(table.notna(), None).to_dict("records")}
    largest = [
        {"feature": _in_file(effect.name, data), "effect": effect.importance}
        for effect in effects(fitted, data.table, _LISTED)
        if effect.importance > 0
    ]
    _save_pictures(fitted, data, len(largest) or 1, pictures)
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


def _save_pictures(fitted: FittedModel, data: TrainingFile, most: int, paths: list[str]) -> None:
    if paths:
        from ..plotting._effects import draw_effects

        for ax in draw_effects(fitted, data.table, most, blank_figure):
            ax.set_xlabel(_in_file(ax.get_xlabel(), data))
        save_picture(ax.figure, *paths)


def _in_file(text: str, data: TrainingFile) -> str:
    """The library counts features that have no names from 0, and among themselves."""
    if data.table.names:
        return text
    return re.sub(r"\bfeature (\d+)", lambda match: data.table.title(int(match[1])), text)
