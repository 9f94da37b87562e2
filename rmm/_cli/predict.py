"""``rmm predict``."""

import csv
import io
import sys
from argparse import Namespace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from .._certify.accuracy import certified_radius
from .._certify.inputs import read_rows
from .._certify.model import read_model
from .._certify.verdict_table import certify
from .._data.typed import TypedCells
from .._files import FileData
from .._files.catalogue import TYPED_ENDINGS, write_catalogue
from .._files.text import log
from .._files.writing import inert, write_atomically
from .._model.sets import Set
from .._store import load_model
from .._support.text import text_of
from .flags import NORMS
from .inputs import RADIUS_FLAGS, classes_of, read_new_file, row_counts
from .output import check_endings, print_json
from .wording import in_the_files_terms


def run(args: Namespace) -> None:
    if args.out is not None:
        check_endings("--out", [args.out], (".csv", *TYPED_ENDINGS), args.file, args.model)
    model = load_model(args.model)
    if args.probabilities and not read_model(model).has_probabilities:
        raise ValueError("--probabilities needs a model that was fitted with --loss logistic.")
    data = read_new_file(args, model, None)
    gaps = (line + 1 for line, following in pairwise(data.lines or ()) if following > line + 1)
    if not data.copied and (gap := next(gaps, None)):
        log.warning(
            f"Line {gap} of the input is empty, a comment or the rest of a row, so it has no "
            "output row. To match rows up, add a column with --copy."
        )
    with in_the_files_terms(data):
        results = _results(args, model, data)
        if args.out and data.eps is not None:
            results["safe"] = certify(model, data.X, data.eps, norm=args.norm)["safe"].to_numpy()
        elif args.out:
            log.warning(f"No uncertainty is stated, so 'safe' is left out. Pass {RADIUS_FLAGS}.")
    columns = {name: _with_gaps(values, data.kept, name) for name, values in results.items()}
    names = [*(name for name, _ in data.copied), *columns]
    if len(set(names)) < len(names) and (args.out or not args.json):
        raise ValueError(f"--copy would give the output two columns of one name: {names}.")
    lists = {name: column.tolist() for name, column in columns.items()}
    if args.out and Path(args.out).suffix.lower() in TYPED_ENDINGS:
        typed = {name: read() for name, read in data.typed.items()}
        write_catalogue(args.out, typed | {k: TypedCells(v) for k, v in columns.items()})
    elif args.out:
        _write_csv(text := io.StringIO(), dict(data.copied) | lists)
        write_atomically(args.out, text.getvalue().encode())
    if args.json:
        print_json({**row_counts(data), **lists, "copied": dict(data.copied)})
    elif not args.out:
        _write_csv(sys.stdout, dict(data.copied) | lists)


def _write_csv(stream: Any, table: dict[str, list[Any]]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(inert, table))
    writer.writerows(map(_cell, row) for row in zip(*table.values(), strict=True))


def _results(args: Namespace, model: Any, data: FileData) -> dict[str, np.ndarray]:
    fitted = read_model(model)
    X, norm = data.X, args.norm or fitted.norm
    if norm not in NORMS:
        log.warning(f"certified_radius is in the norm l2, not the model's {norm}. See --norm.")
        norm = "l2"
    results = {
        "prediction": model.predict(X),
        "certified_radius": certified_radius(fitted, X, norm=norm),
    }
    # With one radius for all rows this column would repeat the last, so it must be asked for.
    is_one_number = data.eps is None or (
        not isinstance(data.eps, Set) and np.ndim(data.eps) == 0 and not data.recipe.has_radii
    )
    if args.eps is not None or not is_one_number:
        results["certified_multiple"] = certified_radius(fitted, X, data.eps, norm=args.norm)
    if args.scores:
        scores = model.decision_function(X)
        results |= {"score": scores} if scores.ndim == 1 else _by_class("score", model, scores)
    if args.probabilities:
        results |= _by_class("probability", model, fitted.probabilities(read_rows(fitted, X)))
    return results


def _by_class(prefix: str, model: Any, values: np.ndarray) -> dict[str, np.ndarray]:
    names = (f"{prefix}_{text_of(label)}" for label in classes_of(model).tolist())
    return dict(zip(names, values.T, strict=True))


def _with_gaps(values: np.ndarray, kept: np.ndarray, name: str) -> np.ma.MaskedArray:
    """A null for each dropped row, so that the output lines up with the input. It is not safe."""
    spread = np.ma.MaskedArray(np.zeros(len(kept), values.dtype), name != "safe")
    spread[kept] = values
    return spread


def _cell(value: Any) -> Any:
    return inert(text_of(value)) if isinstance(value, str | bytes) else value
