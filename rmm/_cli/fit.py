"""``rmm fit``."""

import sys
from argparse import Namespace
from typing import Any

import numpy as np

from .._io.model_file import attach_recipe, save_model
from .._io.tables import Dataset
from .._io.tables.labels import class_finder, listed
from .._io.tables.text import log
from .._support.errors import InfeasibleError
from .inputs import (
    RADIUS_FLAGS,
    describe_radii,
    describe_rows,
    is_box,
    is_shared,
    read_training_file,
    row_counts,
)
from .output import check_output, print_fields, print_json, shown

_SHARED = ("fit_intercept", "standardize", "method", "backend", "tol")
_LIMITS = ("max_iter", "time_limit")


def run(args: Namespace) -> None:
    check_output(args.out, args.file)
    if not _is_tuned(args) and (args.scoring or args.jobs):
        raise ValueError("--scoring and --jobs belong to tuning. Add --cv 5, or leave them out.")
    data = read_training_file(args)
    if data.eps is None:
        log.warning(f"No {RADIUS_FLAGS} was given: this is the plain SVM.")
    model = _estimator(args, data)
    try:
        model.fit(data.X, data.y, eps=None if is_shared(data.eps) else data.eps)
    except InfeasibleError as error:
        raise InfeasibleError(_explain(error, args, data)) from None
    if names := data.recipe.feature_names:
        model.feature_names_in_ = np.array(names, dtype=object)
    attach_recipe(model, data.recipe)
    save_model(model, args.out)
    summary = _summary(args, data, model)
    if args.json:
        print_json(summary)
    else:
        _print(summary, data)


def _is_tuned(args: Namespace) -> bool:
    return bool(args.cv) or len(args.C or ()) > 1 or len(args.eps_scale or ()) > 1


def _estimator(args: Namespace, data: Dataset) -> Any:
    from .._estimator import RMClassifier, RMClassifierCV  # slow, so only once the file is read

    options = {name: getattr(args, name) for name in (*_SHARED, *_LIMITS)}
    options["norm"] = args.norm or ("linf" if is_box(args) else "l2")
    classes, counts = np.unique(data.y, return_counts=True)
    options["class_weight"] = _class_weight(args.class_weight, classes)
    if data.eps is not None and is_shared(data.eps):
        options["eps"] = data.eps  # a setting, so that it is saved
    if not _is_tuned(args):
        return RMClassifier((args.C or [1.0])[0], eps_scale=(args.eps_scale or [1.0])[0], **options)
    folds = args.cv or 5
    if counts.min() < folds:
        raise ValueError(
            f"{folds} folds need {folds} rows of each class, but "
            f"{classes.tolist()[counts.argmin()]!r} has {counts.min()}. Lower --cv, or do not tune."
        )
    given = {"Cs": args.C, "eps_scales": args.eps_scale, "scoring": args.scoring}
    options |= {name: value for name, value in given.items() if value}
    return RMClassifierCV(cv=folds, n_jobs=args.jobs, progress=sys.stderr.isatty(), **options)


def _class_weight(given: list[Any] | None, classes: np.ndarray) -> Any:
    if not given or set(given) == {"balanced"}:
        return given and "balanced"
    if "balanced" in given:
        raise ValueError("--class-weight takes either balanced or LABEL=NUMBER, not both.")
    find, labels, weights = class_finder(classes), classes.tolist(), {}
    for text, weight in given:
        if (index := find(text)) is None:
            known = listed([repr(label) for label in labels])
            raise ValueError(f"--class-weight names {text!r}, but the classes are {known}.")
        weights[labels[index]] = weight
    return weights


def _explain(error: InfeasibleError, args: Namespace, data: Dataset) -> str:
    """The library's verdict, with the file's lines for rows and flags for keywords."""
    which_class = str(error).partition("No RM classifier exists")[0]
    why = {
        "data": "the classes overlap even without their radii",
        "radii": "the classes are separable, but the radii are too large",
    }.get(error.cause, "the classes overlap, or the radii are too large")
    proof = "Every candidate failed on some fold."
    if not _is_tuned(args):
        rows = np.flatnonzero(data.kept)[error.rows]
        proof = f"The proof is in {listed([data.place(row) for row in rows], 5)}."
    cures = ["Pass a finite --C for a soft margin"]
    cures += [] if args.fit_intercept else ["leave out --no-intercept"]
    cures += [] if error.cause == "data" else ["lower --eps-scale"]
    return f"{which_class}No RM classifier exists: {why}. {proof} {', or '.join(cures)}."


def _summary(args: Namespace, data: Dataset, model: Any) -> dict[str, Any]:
    tuned = _is_tuned(args)
    tuning = None
    if tuned:
        tuning = {"folds": model.cv, "scoring": model.scoring} | {
            name: float(model.cv_results_[f"mean_test_{key}"][model.best_index_])
            for name, key in (("clean_accuracy", "accuracy"), ("certified_accuracy", "certified"))
        }
    return {
        "model": args.out,
        **row_counts(data),
        "features": model.n_features_in_,
        "classes": model.classes_.tolist(),
        "class_counts": np.unique(data.y, return_counts=True)[1].tolist(),
        "norm": model.norm,
        "C": model.C_ if tuned else model.C,
        "eps_scale": model.eps_scale_ if tuned else model.eps_scale,
        "tuning": tuning,
        "status": model.status_.tolist(),
        "gap": model.gap_.tolist(),
        "objective": model.objective_.tolist(),
    }


def _print(summary: dict[str, Any], data: Dataset) -> None:
    classes = zip(summary["classes"], summary["class_counts"], strict=True)
    fields = [
        ("rows", describe_rows(data)),
        ("features", f"{summary['features']:,}"),
        ("classes", listed([f"{shown(label)} ({count:,})" for label, count in classes])),
        ("eps", describe_radii(data)),
        ("settings", "C {C:g}, eps scale {eps_scale:g}, norm {norm}".format(**summary)),
    ]
    if summary["tuning"]:
        scores = "{clean_accuracy:.1%} clean, {certified_accuracy:.1%} certified, in {folds} folds"
        fields.append(("best held-out score", scores.format(**summary["tuning"])))
    statuses = ", ".join(dict.fromkeys(summary["status"]))
    fields.append(("status", f"{statuses} (proved gap {max(summary['gap']):.1e})"))
    print_fields([*fields, ("saved", summary["model"])])
