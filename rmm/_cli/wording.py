"""Restate the library's messages, which name keywords and count from 0, for the command line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._support.errors import InfeasibleError

_PHRASES = {
    r"max_iter(?= or|,|\.)": "--max-iter",
    r"time_limit(?= or|,|\.)": "--time-limit",
    r": see cv_results_\['max_gap'\]": "",
    r"(?<=positive )class_weight": "--class-weight",
    r'\(class_weight="balanced", or sample_weight\)': "(--class-weight balanced)",
    r"([Ss])hrink eps": lambda match: f"{'L' if match[1] == 'S' else 'l'}ower --eps-scale",
    r"Raise C,? or lower l1_ratio": "Raise --C, or lower --l1-ratio",
    r"(?<=may overlap, )pass C": "pass a finite --C",
    r"For the hard margin, pass None": "For the hard margin, pass --C inf",
    r"\b(loss|l1_ratio)='?([\w.-]+)'? (needs a soft margin). .* out\.": lambda match: (
        f"{_flag(match[1])} {match[2]} {match[3]}. Pass a finite --C, or leave out "
        f"{_flag(match[1])}."
    ),
    r"^monotonic_cst needs two classes, but y": "--increasing and --decreasing need two classes, "
    "but the file",
    r"monotonic_cst": "--increasing and --decreasing",
    r"\b(method|norm|loss)='(\w+)'": r"--\1 \2",
    r"Leave (backend|norm) out": r"Leave out --\1",
    r"With C, use 'auto', 'native' or 'socp'": "Pass --C inf, or leave out --method",
    r"Use 'auto' or 'socp'": "Leave out --method",
    r"Centre and scale it .* does, or drop": "Pass --standardize, or --drop",
    r"Centre and scale the .* or tol": "Pass --standardize, another --method or a larger --tol",
    r'multi_class="ovo"': "--multi-class ovo",
    r'(?<=with | and )(class_weight|C|eps_scale|threshold)s?=["[]?([\w.+]*\w)[]"]?': (
        lambda match: f"{_flag(match[1])} {match[2]}"
    ),
    r"features=rmm.features.Rules\(\)": "--rules",
    r'^missing="range" needs boxes.*': "--missing range needs boxes or ramps, because a missing "
    "cell is an interval. Pass --norm linf, or --ramps 8.",
    r"^X is ": "The value is ",
    r"^The set reaches ": "Within eps, the value reaches ",
    r"Leave that column out of Log, .* Ramps": "Fit without --log on that column, or add --ramps 8",
    r"Pass a set from rmm.sets as eps": "Pass --norm to choose one that it can",
}
_CELL = re.compile(r"in row (\d+), column (\d+)")


def with_flags(message: str) -> str:
    for phrase, replacement in _PHRASES.items():
        message = re.sub(phrase, replacement, message)  # type: ignore[call-overload]
    return message


@contextmanager
def in_the_files_terms(data: Any) -> Iterator[None]:
    """Around calls that hand a ``FileData``'s rows to the library."""

    def cell(match: re.Match[str]) -> str:
        return f"in {data.place(int(match[1]))}, {data.recipe.title(int(match[2]))}"

    try:
        yield
    except InfeasibleError:
        raise
    except ValueError as error:
        # A fold of a search counts its own rows, and says so in a note.
        in_fold = hasattr(error, "__notes__")
        message = _CELL.sub("in a fold" if in_fold else cell, with_flags(str(error)))
        raise ValueError(message) from None


def _flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")
