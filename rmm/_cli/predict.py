"""``rmm predict``."""

import csv
import sys
from argparse import Namespace
from itertools import pairwise
from typing import Any

import numpy as np

from .._io.model_file import load_model
from .._io.tables.text import log
from .._io.tables.writing import inert
from .._robustness import certified_radius
from .._robustness.model import read_model
from .inputs import read_new_file, row_counts
from .output import print_json


def run(args: Namespace) -> None:
    model = load_model(args.model)
    data, linear = read_new_file(args, model, None), read_model(model)
    gaps = (line + 1 for line, following in pairwise(data.lines or ()) if following > line + 1)
    if not data.copied and (gap := next(gaps, None)):
        log.warning(
            f"Line {gap} of the input begins no row, so it has no output row. To match rows up, "
            "add a column with --copy."
        )
    results = {
        "prediction": linear.classes[linear.scores(data.X).argmax(axis=1)],
        "certified_radius": certified_radius(model, data.X, norm=args.norm),
    }
    # With one radius for all rows this column would repeat the last, so it must be asked for.
    is_one_number = data.eps is None or (np.ndim(data.eps) == 0 and not data.recipe.has_radii)
    if args.eps is not None or not is_one_number:
        results["certified_multiple"] = certified_radius(model, data.X, data.eps, norm=args.norm)
    columns = {name: _with_gaps(values, data.kept) for name, values in results.items()}
    if args.json:
        print_json({**row_counts(data), **columns, "copied": dict(data.copied)})
        return
    names, cells = zip(*data.copied, *columns.items(), strict=True)
    if len(set(names)) < len(names):
        raise ValueError(f"--copy would give the output two columns of one name: {list(names)}.")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(inert, names))
    writer.writerows(map(_cell, row) for row in zip(*cells, strict=True))


def _with_gaps(values: np.ndarray, kept: np.ndarray) -> list[Any]:
    """None for each dropped row, so that the output lines up with the input."""
    spread = np.full(len(kept), None, dtype=object)
    spread[kept] = values.tolist()
    return spread.tolist()


def _cell(value: Any) -> Any:
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    return inert(value) if isinstance(value, str) else value
