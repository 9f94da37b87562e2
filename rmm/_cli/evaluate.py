"""``rmm evaluate``."""

import io
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from .._io.model_file import load_model, recipe_of
from .._io.tables import FileData
from .._io.tables.writing import write_atomically
from .._model.sets import Set
from .._robustness.certify import certified_rows
from .._robustness.model import own_norm
from .inputs import (
    RADIUS_FLAGS,
    classes_of,
    describe_radii,
    describe_rows,
    read_new_file,
    row_counts,
)
from .output import (
    PICTURES,
    check_endings,
    print_fields,
    print_json,
    print_table,
    save_picture,
    shown,
)
from .wording import in_the_files_terms


def run(args: Namespace) -> None:
    check_endings("--curve", args.curve, (".csv", *PICTURES), args.file, args.model)
    model = load_model(args.model)
    data = read_new_file(args, model, classes_of(model))
    if data.eps is None and (recipe_of(model).has_radii or args.at != [1.0]):
        raise ValueError(
            f"There are no radii to certify {args.file} against. Add the columns that the model "
            f"was fitted with, or pass {RADIUS_FLAGS}."
        )
    with in_the_files_terms(data):
        result = _result(args, model, data)
        if args.curve:
            _save_curves(args, model, data)
    if args.json:
        print_json(result)
    else:
        _print(result, data)


def _result(args: Namespace, model: Any, data: FileData) -> dict[str, Any]:
    right = model.predict(data.X) == data.y
    # Even with no radii, a missing cell is something to certify against.
    eps = 0.0 if data.eps is None and getattr(model, "missing", None) == "range" else data.eps
    multiples = [] if eps is None else args.at
    holds = np.empty((len(right), 0))
    if multiples:
        holds = certified_rows(model, data.X, data.y, eps, multiples, args.norm)[0]

    def certified(rows: Any, name: str) -> list[dict[str, float]]:
        shares = holds[rows].mean(axis=0).tolist()
        return [{"multiple": k, name: share} for k, share in zip(multiples, shares, strict=True)]

    by_class = [
        {
            "class": label,
            "rows": int(rows.sum()),
            "clean_recall": float(right[rows].mean()),
            "certified": certified(rows, "recall"),
        }
        for label in classes_of(model).tolist()
        if (rows := data.y == label).any()
    ]
    return {
        **row_counts(data),
        "norm": eps._norm.name if isinstance(eps, Set) else args.norm or own_norm(model),
        "clean_accuracy": float(right.mean()),
        "certified": certified(slice(None), "accuracy"),
        "majority_accuracy": max(own["rows"] for own in by_class) / len(right),
        "by_class": by_class,
    }


def _print(result: dict[str, Any], data: FileData) -> None:
    lines = [
        f"{own['accuracy']:.2%} at {own['multiple']:g} x eps ({result['norm']})"
        if data.eps is not None
        else f"{own['accuracy']:.2%} whatever the missing cells hold"
        for own in result["certified"]
    ]
    print_fields(
        [
            ("rows", describe_rows(data)),
            ("eps", describe_radii(data)),
            ("clean accuracy", f"{result['clean_accuracy']:.2%}"),
            *(("certified accuracy", line) for line in lines or [f"needs {RADIUS_FLAGS}"]),
            ("commonest class", f"{result['majority_accuracy']:.2%}"),
        ]
    )
    several = len(result["certified"]) > 1
    titles = [
        f"certified at {own['multiple']:g}x" if several else "certified recall"
        for own in result["certified"]
    ]
    rows = [["class", "rows", "clean recall", *titles]]
    for own in result["by_class"]:
        recalls = [own["clean_recall"], *(level["recall"] for level in own["certified"])]
        rows.append([shown(own["class"]), f"{own['rows']:,}", *(f"{r:.2%}" for r in recalls)])
    print_table(rows)


def _save_curves(args: Namespace, model: Any, data: FileData) -> None:
    """The table is read off the plot, so the two cannot differ."""
    from matplotlib.figure import Figure

    from ..plotting import plot_certified_accuracy

    figure = Figure(layout="constrained")
    sizes = None if data.eps is None else np.arange(301) * max(3.0, *args.at) / 300
    named = {Path(args.model).stem: model}
    ax = plot_certified_accuracy(
        named, data.X, data.y, data.eps, sizes=sizes, norm=args.norm, ax=figure.subplots()
    )
    for path in args.curve:
        if Path(path).suffix.lower() != ".csv":
            save_picture(figure, path)
            continue
        content = io.BytesIO()
        header = f"{'radius' if data.eps is None else 'multiple'},certified_accuracy"
        points = np.asarray(ax.lines[0].get_xydata())
        np.savetxt(content, points, fmt="%.15g", delimiter=",", header=header, comments="")
        write_atomically(path, content.getvalue())
