"""``rmm predict``."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from .._certify.accuracy import certified_radius
from .._certify.fitted import FittedModel
from .._certify.model import read_model
from .._certify.verdict_table import certify
from .._files.output_table import TYPED_ENDINGS, TypedCells, copied, copied_texts, write_catalogue
from .._files.text import log
from .._files.writing import csv_line, write_atomically
from .._store import load_model
from .._support.text import text_of
from .columns import many_columns
from .flags import NORMS
from .inputs import RADIUS_FLAGS, FileRows
from .new_file import read_new_file
from .output import check_endings, print_json


def run(args: Namespace) -> None:
    if args.out is not None:
        check_endings("--out", [args.out], (".csv", *TYPED_ENDINGS), args.file, args.model)
    model = load_model(args.model)
    fitted = read_model(model)
    if args.probabilities and not fitted.has_probabilities:
        raise ValueError("--probabilities needs a model that was fitted with --loss logistic.")
    data = read_new_file(args, model, labelled=False)
    file, copies = data.file, many_columns(data.file, args.copy, "--copy")
    gaps = (line + 1 for line, following in pairwise(file.lines or ()) if following > line + 1)
    if not copies and (gap := next(gaps, None)):
        log.warning(
            f"Line {gap} of the input is empty, a comment or the rest of a row, so it has no "
            "output row. To match rows up, add a column with --copy."
        )
    results = _results(args, fitted, data)
    columns = {name: _with_gaps(values, data.kept, name) for name, values in results.items()}
    titles = [file.names[column] if file.names else f"column_{column + 1}" for column in copies]
    if len({*titles, *columns}) < len(titles) + len(columns) and (args.out or not args.json):
        names = [*titles, *columns]
        raise ValueError(f"--copy would give the output two columns of one name: {names}.")
    texts = {
        title: copied_texts(file, column) for title, column in zip(titles, copies, strict=True)
    }
    lists = {name: column.tolist() for name, column in columns.items()}
    if args.out and Path(args.out).suffix.lower() in TYPED_ENDINGS:
        typed = {title: copied(file, column) for title, column in zip(titles, copies, strict=True)}
        write_catalogue(args.out, typed | {k: TypedCells(v) for k, v in columns.items()})
    elif args.out:
        write_atomically(args.out, "".join(_csv_lines(texts | lists)).encode())
    if args.json:
        print_json({**data.counts, **lists, "copied": texts})
    elif not args.out:
        sys.stdout.writelines(_csv_lines(texts | lists))


def _csv_lines(table: dict[str, list[Any]]) -> Iterator[str]:
    yield csv_line(table)
    yield from map(csv_line, zip(*table.values(), strict=True))


def _results(args: Namespace, fitted: FittedModel, data: FileRows) -> dict[str, np.ndarray]:
    X, sets, norm = data.X, data.sets(args.norm, fitted.norm), args.norm or fitted.norm
    if norm not in NORMS:
        log.warning(f"certified_radius is in the norm l2, not the model's {norm}. See --norm.")
        norm = "l2"
    results = {
        "prediction": fitted.predictions(X.values),
        "certified_radius": certified_radius(fitted, X, norm=norm),
    }
    verdicts = None if sets is None else certify(fitted, X, sets)
    # With one radius for all rows this column would repeat the last, so it must be asked for.
    is_one_number = isinstance(data.eps, Real) and not (data.schema.clip or data.roles.eps_array)
    if verdicts is not None and (args.eps is not None or not is_one_number):
        results["certified_multiple"] = verdicts["multiple"].to_numpy()
    if args.scores:
        scores = fitted.scores(X.values)
        is_binary = fitted.n_classes == 2
        results |= {"score": scores[:, 1]} if is_binary else _by_class("score", fitted, scores)
    if args.probabilities:
        results |= _by_class("probability", fitted, fitted.probabilities(X.values))
    if verdicts is not None:
        results["safe"] = verdicts["safe"].to_numpy()
    elif args.out:
        log.warning(f"No uncertainty is stated, so 'safe' is left out. Pass {RADIUS_FLAGS}.")
    return results


def _by_class(prefix: str, fitted: FittedModel, values: np.ndarray) -> dict[str, np.ndarray]:
    names = (f"{prefix}_{text_of(label)}" for label in fitted.classes.tolist())
    return dict(zip(names, values.T, strict=True))


def _with_gaps(values: np.ndarray, kept: np.ndarray, name: str) -> np.ma.MaskedArray:
    """A dropped row gets a null, or False for ``safe``, so that output and input line up."""
    spread = np.ma.MaskedArray(np.zeros(len(kept), values.dtype), name != "safe")
    spread[kept] = values
    return spread
