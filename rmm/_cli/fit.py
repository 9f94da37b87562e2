"""``rmm fit``."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from .._data.stated_columns import errors_of
from .._files import FileData
from .._files.text import log
from .._store import attach_recipe, recipe_of, save_model
from .._support.errors import InfeasibleError
from .._support.text import listed
from .effects import print_learned, what_it_learned
from .inputs import (
    RADIUS_FLAGS,
    describe_radii,
    describe_rows,
    named_rows,
    read_training_file,
    row_counts,
)
from .output import PICTURES, check_endings, check_output, print_fields, print_json, shown
from .settings import IF_GIVEN, build_estimator, check_flags, eps_is_a_setting, is_tuned
from .wording import in_the_files_terms


def run(args: Namespace) -> None:
    check_output(args.out, args.file)
    check_endings("--effects", args.effects, PICTURES, args.file)
    check_flags(args)
    data = read_training_file(args)
    if data.eps is None and args.missing != "range":
        log.warning(f"No {RADIUS_FLAGS} was given, so values are exact, as in a plain SVM.")
    model, X = build_estimator(args, data), named_rows(data)
    try:
        with in_the_files_terms(data):
            model.fit(X, data.y, eps=None if eps_is_a_setting(data) else data.eps)
    except InfeasibleError as error:
        raise InfeasibleError(_explain(error, args, data)) from None
    if not is_tuned(args):  # these say only how it ran
        model.set_params(n_jobs=None, progress=False)
    if names := data.recipe.feature_names:  # a sparse X could not carry them
        model.feature_names_in_ = np.array(names, dtype=object)
    attach_recipe(model, replace(data.recipe, categories=recipe_of(model).categories))
    model.errors = errors_of(data.recipe)
    save_model(model, args.out)
    learned = what_it_learned(model, data.X, data.recipe, args.effects, has_rules=bool(args.rules))
    summary = _summary(args, data, model) | learned
    if args.json:
        print_json(summary)
    else:
        _print(summary, data, args)
        print_learned(learned)


def _explain(error: InfeasibleError, args: Namespace, data: FileData) -> str:
    """The library's verdict, with the file's lines for rows and flags for keywords."""
    which_class = str(error).partition("No RM classifier exists")[0]
    why = {
        "data": "the classes overlap even without their radii",
        "radii": "the classes are separable, but the radii are too large",
    }.get(error.cause, "the classes overlap, or the radii are too large")
    if args.increasing or args.decreasing:
        why += ", given the signs of the features"
    proof = "Every candidate failed on some fold."
    if not is_tuned(args):
        proof = f"The proof is in {listed([data.place(row) for row in error.rows], 5)}."
    cures = ["Pass a finite --C for a soft margin"]
    if not args.fit_intercept:
        cures.append("leave out --no-intercept")
    if args.increasing or args.decreasing:
        cures.append("leave out --increasing and --decreasing")
    if error.cause != "data":
        cures.append("lower --eps-scale")
    return f"{which_class}No RM classifier exists: {why}. {proof} {', or '.join(cures)}."


def _summary(args: Namespace, data: FileData, model: Any) -> dict[str, Any]:
    tuned = is_tuned(args)
    tuning = None
    if tuned:
        tuning = {"folds": model.cv, "scoring": model.scoring, "score": model.best_score_}
        tuning |= {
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


def _print(summary: dict[str, Any], data: FileData, args: Namespace) -> None:
    classes = zip(summary["classes"], summary["class_counts"], strict=True)
    settings = ["C {C:g}, eps scale {eps_scale:g}, norm {norm}".format(**summary)]
    for name in ("ramps", "knots", "rules", "depth", *IF_GIVEN):
        if (value := getattr(args, name)) is not None:
            settings.append(name if value is True else f"{name.replace('_', ' ')} {value}")
    fields = [
        ("rows", describe_rows(data)),
        ("features", f"{summary['features']:,}"),
        ("classes", listed([f"{shown(label)} ({count:,})" for label, count in classes])),
        ("eps", describe_radii(data)),
        ("settings", ", ".join(settings)),
    ]
    if summary["tuning"]:
        scores = "{clean_accuracy:.1%} clean, {certified_accuracy:.1%} certified, in {folds} folds"
        if args.scoring not in (None, "certified", "accuracy"):
            scores = "{scoring} {score:.3f}, as a mean over classes; " + scores
        fields.append(("best held-out score", scores.format(**summary["tuning"])))
    statuses = ", ".join(dict.fromkeys(summary["status"]))
    fields.append(("status", f"{statuses} (proved gap {max(summary['gap']):.1e})"))
    print_fields([*fields, ("saved", summary["model"])])
