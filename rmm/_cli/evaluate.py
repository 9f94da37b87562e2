"""``rmm evaluate``."""

import io
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from .._io.model_file import load_model, recipe_of
from .._io.tables import Dataset
from .._io.tables.writing import write_atomically
from .._robustness import accuracy_curve
from .._robustness.model import read_model
from .inputs import describe_radii, describe_rows, read_new_file, row_counts
from .output import PICTURES, check_output, print_fields, print_json

_CURVE_FORMATS = (".csv", *PICTURES)


def run(args: Namespace) -> None:
    for path in args.curve:
        check_output(path, args.file, args.model)
        if Path(path).suffix.lower() not in _CURVE_FORMATS:
            raise ValueError(f"--curve {path}: the name must end in {', '.join(_CURVE_FORMATS)}.")
    model = load_model(args.model)
    linear = read_model(model)
    data = read_new_file(args, model, linear.classes)
    if data.eps is None and (recipe_of(model).has_radii or args.at != [1.0]):
        raise ValueError(
            f"There are no radii to certify {args.file} against. Add the columns that the model "
            "was fitted with, or pass --eps, --eps-column or --error-suffix."
        )
    predicted = linear.classes[linear.scores(data.X).argmax(axis=1)]
    clean = float(np.mean(predicted == data.y))
    majority = float(np.unique(data.y, return_counts=True)[1].max() / len(data.y))
    certified = []
    if data.eps is not None:
        shares = accuracy_curve(model, data.X, data.y, data.eps, args.at, norm=args.norm)
        certified = list(zip(args.at, shares.tolist(), strict=True))
    if args.curve:
        _save_curves(args, model, data)
    if args.json:
        print_json(
            {
                **row_counts(data),
                "norm": (args.norm or linear.norm),
                "clean_accuracy": clean,
                "certified": [{"multiple": k, "accuracy": share} for k, share in certified],
                "majority_accuracy": majority,
            }
        )
        return
    lines = [f"{share:.2%} at {k:g} x eps ({(args.norm or linear.norm)})" for k, share in certified]
    lines = lines or ["needs --eps, --eps-column or --error-suffix"]
    print_fields(
        [
            ("rows", describe_rows(data)),
            ("eps", describe_radii(data)),
            ("clean accuracy", f"{clean:.2%}"),
            *(("certified accuracy", line) for line in lines),
            ("commonest class", f"{majority:.2%}"),
        ]
    )


def _save_curves(args: Namespace, model: Any, data: Dataset) -> None:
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
        content, kind = io.BytesIO(), Path(path).suffix.lower()[1:]
        if kind == "csv":
            header = f"{'radius' if data.eps is None else 'multiple'},certified_accuracy"
            points = np.asarray(ax.lines[0].get_xydata())
            np.savetxt(content, points, fmt="%.15g", delimiter=",", header=header, comments="")
        else:
            figure.savefig(content, format=kind, dpi=150)
        write_atomically(path, content.getvalue())
