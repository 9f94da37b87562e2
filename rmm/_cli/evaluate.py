"""``rmm evaluate``."""

import io
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._certify.chances import Chances, chances
from .._certify.counts import Placement, counts_of, placement
from .._certify.fitted import FittedModel, winners
from .._certify.folds import Folds
from .._certify.model import read_model
from .._certify.noise import Draws
from .._certify.report import figures
from .._certify.verdicts import certified_multiples
from .._files.writing import write_atomically
from .._store import load_model
from .._support.types import Floats, Indices, Matrix
from .catalogue import CATALOGUES, Catalogue, chosen_copies
from .folds import folds_of
from .inputs import RADIUS_FLAGS, FileRows
from .new_file import read_to_certify, warn_of_open_rows
from .output import (
    PICTURES,
    blank_figure,
    check_outputs,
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
_UNDER_NOISE = (
    ("noisy accuracy", "{accuracy:.2%} under Gaussian errors, with eps as one standard deviation"),
    (
        "chance of a flip",
        "{flip:.2%} on average, and up to {most_flips_if_safe:.1%} for a safe row",
    ),
)


class _Scores(NamedTuple):
    predicted: Indices
    score: Floats  # of the second of two classes


def run(args: Namespace) -> None:
    _check_flags(args)
    model = load_model(args.model)
    needs_radii = args.at != [1.0] or bool(args.draws)
    data = read_to_certify(args, model, labelled=True, needs_radii=needs_radii)
    fitted, copies = read_model(model), chosen_copies(args, data) if args.out else []
    folds, noisy = folds_of(args, model, data), None
    if args.draws:
        warn_of_open_rows(folds.parts)
        noisy = folds.gather(partial(chances, draws=Draws.of(args.draws, _CONFIDENCE)))
    scores = folds.gather(_scores).score if len(folds.classes) == 2 else None
    result = _result(args, fitted, data, folds, scores)
    if noisy is not None:
        result["noisy"] = _under_noise(args, folds, noisy)
    if args.out:
        columns = _verdicts(args, folds, scores, noisy, certifies=bool(result["certified"]))
        if (groups := data.roles.groups) is not None and data.file.key(groups) not in columns:
            copies = list(dict.fromkeys([*copies, groups]))
        Catalogue(data, copies, columns).write(args.out)
    if args.curve:
        _save_curves(args, fitted, data)
    if args.json:
        print_json(result)
    else:
        _print(result, data)


def _check_flags(args: Namespace) -> None:
    check_outputs(args, [args.file, args.model], curve=(".csv", *PICTURES), out=CATALOGUES)
    if args.copy and not args.out:
        raise ValueError("--copy belongs to --out. Add that, or leave it out.")
    if args.jobs and not args.cv:
        raise ValueError("--jobs belongs to --cv. Add that, or leave it out.")
    if args.cv and args.curve:
        raise ValueError("--curve is that of one model, so it cannot go with --cv. Use --at 1,2,3.")


def _scores(fitted: FittedModel, X: Matrix, _: Any) -> _Scores:
    scores = fitted.scores(X)
    return _Scores(winners(scores), scores[:, 1])


def _result(
    args: Namespace, fitted: FittedModel, data: FileRows, folds: Folds, scores: Floats | None
) -> dict[str, Any]:
    from sklearn.metrics import roc_auc_score

    truth, labels, n = folds.truth, folds.classes.tolist(), len(folds.truth)
    levels: list[tuple[Any, Placement]] = [(k, folds.gather(placement, k)) for k in args.at]
    recorded = levels[0][1].as_recorded()
    # Even with no radii, a missing cell is something to certify against.
    levels = levels if data.is_uncertain or fitted.gaps_are_ranges else []
    clean, certified = counts_of(recorded, truth), [(k, counts_of(at, truth)) for k, at in levels]
    seen = [(c, label) for c, label in enumerate(labels) if clean.rows[c]]
    by_class = [
        {
            "class": label,
            "rows": int(clean.rows[c]),
            "clean_recall": clean.recall[c],
            "certified": [{"multiple": k, "recall": counts.recall[c]} for k, counts in certified],
        }
        for c, label in seen
    ]
    reports = [
        (k, figures(placed, truth, folds.groups, _CONFIDENCE))
        for k, placed in [(None, recorded), *levels]
    ]
    confusion = np.zeros((len(labels), len(labels)), np.int64)
    np.add.at(confusion, (truth, recorded.predicted), 1)
    sets = data.sets(args.norm, fitted.norm)
    return {
        **data.counts,
        "folds": len(folds.parts) if args.cv else None,
        "groups": None if folds.groups is None else int(folds.groups.max() + 1),
        "norm": (args.norm or fitted.norm) if sets is None else sets._norm.name,
        "clean_accuracy": clean.hits.sum() / n,
        "certified": [
            {"multiple": k, "accuracy": counts.hits.sum() / n} for k, counts in certified
        ],
        "majority_accuracy": clean.rows.max() / n,
        "roc_auc": None if scores is None or len(seen) < 2 else float(roc_auc_score(truth, scores)),
        "classes": labels,
        "confusion_matrix": confusion.tolist(),
        "by_class": by_class,
        "report": [
            {"class": label, "multiple": k} | {name: column[c] for name, column in report.items()}
            for c, label in seen
            for k, report in reports
        ],
    }


def _under_noise(args: Namespace, folds: Folds, noisy: Chances) -> dict[str, Any]:
    counts, is_safe = counts_of(noisy, folds.truth), folds.gather(placement).surely.any(axis=1)
    return {
        "draws": args.draws,
        "accuracy": counts.hits.sum() / len(is_safe),
        "flip": noisy.flip.mean(),
        "most_flips_if_safe": noisy.flip[is_safe].max(initial=0),
        "by_class": [
            {"class": label, "recall": counts.recall[c], "precision": counts.precision[c]}
            for c, label in enumerate(folds.classes.tolist())
            if counts.rows[c]
        ],
    }


def _verdicts(
    args: Namespace, folds: Folds, scores: Floats | None, noisy: Chances | None, certifies: bool
) -> dict[str, np.ndarray]:
    """The columns of --out, under the names that ``rmm predict`` gives them."""
    predicted, multiple = folds.gather(certified_multiples)
    columns = {
        "label": folds.classes[folds.truth],
        "prediction": folds.classes[predicted],
        "certified_multiple": multiple if certifies else None,
        "score": scores,
        "flip": noisy and noisy.flip,
        "flip_high": noisy and noisy.flip_high,
        "fold": folds.fold if args.cv else None,
        "safe": multiple > 1 if certifies else None,
    }
    return {name: values for name, values in columns.items() if values is not None}


def _print(result: dict[str, Any], data: FileRows) -> None:
    lines = [
        f"{level['accuracy']:.2%} at {level['multiple']:g} x eps ({result['norm']})"
        if data.is_uncertain
        else f"{level['accuracy']:.2%} whatever the missing cells hold"
        for level in result["certified"]
    ]
    groups, folds, area, noisy = map(result.get, ("groups", "folds", "roc_auc", "noisy"))
    fields = [
        ("rows", data.describe_rows() + (f" in {groups:,} groups" if groups else "")),
        ("folds", folds and f"{folds}, each judged by a model that was fitted on the others"),
        ("eps", data.describe_uncertainty()),
        ("clean accuracy", f"{result['clean_accuracy']:.2%}"),
        *(("certified accuracy", line) for line in lines or [f"needs {RADIUS_FLAGS}"]),
        ("commonest class", f"{result['majority_accuracy']:.2%}"),
        ("ROC area", None if area is None else f"{area:.4f}"),
        *((name, text.format_map(noisy)) for name, text in _UNDER_NOISE if noisy),
    ]
    print_fields((name, text) for name, text in fields if text)
    labels = list(map(shown, result["classes"]))
    counts = ([f"{count:,}" for count in line] for line in result["confusion_matrix"])
    matrix = ([f"true {label}", *line] for label, line in zip(labels, counts, strict=True))
    print_table([["predicted", *labels], *matrix])
    if noisy:
        shares = (
            [shown(line["class"]), f"{line['recall']:.2%}", f"{line['precision']:.2%}"]
            for line in noisy["by_class"]
        )
        print_table([["class", "noisy recall", "noisy precision"], *shares])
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
    from ..plotting import plot_certified_accuracy

    figure = blank_figure()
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
