"""``rmm evaluate``."""

import io
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from .._certify.counts import count_by_class
from .._certify.fitted import FittedModel
from .._certify.model import read_model
from .._certify.report import figures
from .._files.writing import write_atomically
from .._store import load_model
from .inputs import RADIUS_FLAGS, FileRows
from .new_file import read_to_certify
from .output import (
    PICTURES,
    check_endings,
    print_fields,
    print_json,
    print_table,
    save_picture,
    shown,
)

_CONFIDENCE = 0.95
_CELLS = (
    *("{recall:.2%}", "{precision:.2%}"),
    *("{recall_low:.1%}-{recall_high:.1%}", "{precision_low:.1%}-{precision_high:.1%}"),
)


def run(args: Namespace) -> None:
    check_endings("--curve", args.curve, (".csv", *PICTURES), args.file, args.model)
    model = load_model(args.model)
    data = read_to_certify(args, model, labelled=True, needs_radii=args.at != [1.0])
    fitted = read_model(model)
    result = _result(args, fitted, data)
    if args.curve:
        _save_curves(args, fitted, data)
    if args.json:
        print_json(result)
    else:
        _print(result, data)


def _result(args: Namespace, fitted: FittedModel, data: FileRows) -> dict[str, Any]:
    sets = data.sets(args.norm, fitted.norm)
    # Even with no radii, a missing cell is something to certify against.
    eps = 0.0 if sets is None and fitted.gaps_are_ranges else sets
    classes, clean, _ = count_by_class(fitted, data.X, data.y, 0.0, "l2")
    certified = [
        (k, count_by_class(fitted, data.X, data.y, eps, args.norm, scale=k).certified)
        for k in ([] if eps is None else args.at)
    ]
    n, seen = len(data.y), [(c, label) for c, label in enumerate(classes.tolist()) if clean.rows[c]]
    by_class = [
        {
            "class": label,
            "rows": int(clean.rows[c]),
            "clean_recall": clean.recall[c],
            "certified": [{"multiple": k, "recall": own.recall[c]} for k, own in certified],
        }
        for c, label in seen
    ]
    levels = [(k, figures(own, _CONFIDENCE)) for k, own in [(None, clean), *certified]]
    return {
        **data.counts,
        "norm": (args.norm or fitted.norm) if sets is None else sets._norm.name,
        "clean_accuracy": clean.hits.sum() / n,
        "certified": [{"multiple": k, "accuracy": own.hits.sum() / n} for k, own in certified],
        "majority_accuracy": clean.rows.max() / n,
        "by_class": by_class,
        "report": [
            {"class": label, "multiple": k} | {name: column[c] for name, column in own.items()}
            for c, label in seen
            for k, own in levels
        ],
    }


def _print(result: dict[str, Any], data: FileRows) -> None:
    lines = [
        f"{own['accuracy']:.2%} at {own['multiple']:g} x eps ({result['norm']})"
        if data.is_uncertain
        else f"{own['accuracy']:.2%} whatever the missing cells hold"
        for own in result["certified"]
    ]
    print_fields(
        [
            ("rows", data.describe_rows()),
            ("eps", data.describe_uncertainty()),
            ("clean accuracy", f"{result['clean_accuracy']:.2%}"),
            *(("certified accuracy", line) for line in lines or [f"needs {RADIUS_FLAGS}"]),
            ("commonest class", f"{result['majority_accuracy']:.2%}"),
        ]
    )
    print_table(_class_table(result))


def _class_table(result: dict[str, Any]) -> list[list[str]]:
    """Two lines of titles. The columns of release 0.2 come first, where scripts expect them."""
    multiples = [own["multiple"] for own in result["certified"]]
    if len(multiples) > 1:
        kinds = ["clean", *(f"at {k:g}x" for k in multiples)]
        recalls = [f"certified {kind}" for kind in kinds[1:]]
    else:
        kinds = ["clean", *("certified" for _ in multiples)]
        recalls = [f"{kind} recall" for kind in kinds[1:]]
    added = ("precision", f"recall {_CONFIDENCE:.0%}", f"precision {_CONFIDENCE:.0%}")
    titles = ["class", "rows", "clean recall", *recalls]
    rows = [[""] * len(titles) + kinds * 3, titles + [title for title in added for _ in kinds]]
    for own in result["by_class"]:
        levels = [line for line in result["report"] if line["class"] == own["class"]]
        rows.append([shown(own["class"]), f"{own['rows']:,}"])
        for cell in _CELLS:
            rows[-1] += map(cell.format_map, levels)
    return rows


def _save_curves(args: Namespace, fitted: FittedModel, data: FileRows) -> None:
    """The table is read off the plot, so the two cannot differ."""
    from matplotlib.figure import Figure

    from ..plotting import plot_certified_accuracy

    figure = Figure(layout="constrained")
    sets = data.sets(args.norm, fitted.norm)
    sizes = None if sets is None else np.arange(301) * max(3.0, *args.at) / 300
    named = {Path(args.model).stem: fitted}
    ax = plot_certified_accuracy(
        named, data.X, data.y, sets, sizes=sizes, norm=args.norm, ax=figure.subplots()
    )
    for path in args.curve:
        if Path(path).suffix.lower() != ".csv":
            save_picture(figure, path)
            continue
        content = io.BytesIO()
        header = f"{'radius' if sets is None else 'multiple'},certified_accuracy"
        points = np.asarray(ax.lines[0].get_xydata())
        np.savetxt(content, points, fmt="%.15g", delimiter=",", header=header, comments="")
        write_atomically(path, content.getvalue())
