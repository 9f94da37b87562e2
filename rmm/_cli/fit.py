"""``rmm fit``."""

from argparse import Namespace
from typing import Any

import numpy as np

from .._files.text import log
from .._store import save_model
from .._support.text import listed
from .effects import print_learned, what_it_learned
from .inputs import RADIUS_FLAGS, FileRows
from .output import PICTURES, check_outputs, print_fields, print_json, shown
from .settings import IF_GIVEN, build_estimator, check_flags, eps_is_a_setting, is_tuned
from .training_file import TrainingFile, read_training_file


def run(args: Namespace) -> None:
    check_outputs(args, [args.file], out=(), effects=PICTURES)
    check_flags(args)
    training = read_training_file(args)
    data = training.rows
    if not data.is_uncertain and args.missing != "range":
        log.warning(f"No {RADIUS_FLAGS} was given, so values are exact, as in a plain SVM.")
    model = fit_model(args, training)
    save_model(model, args.out)
    learned = what_it_learned(model, training, args.effects, has_rules=bool(args.rules))
    summary = _summary(args, data, model) | learned
    if args.json:
        print_json(summary)
    else:
        _print(summary, data, args)
        print_learned(learned, model)


def fit_model(args: Namespace, training: TrainingFile) -> Any:
    model, data = build_estimator(args, training), training.rows
    grouped = {"groups": data.groups} if is_tuned(args) else {}
    model.fit(training.table, data.y, eps=None if eps_is_a_setting(data) else data.eps, **grouped)
    if not is_tuned(args):  # these say only how it ran
        model.set_params(n_jobs=None, progress=False)
    model._file_layout = training.layout
    return model


def _summary(args: Namespace, data: FileRows, model: Any) -> dict[str, Any]:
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
        **data.counts,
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


def _print(summary: dict[str, Any], data: FileRows, args: Namespace) -> None:
    classes = zip(summary["classes"], summary["class_counts"], strict=True)
    settings = ["C {C:g}, eps scale {eps_scale:g}, norm {norm}".format(**summary)]
    for name in ("ramps", "knots", "rules", "depth", "max_columns", "seed", *IF_GIVEN):
        if (value := getattr(args, name)) is not None:
            settings.append(name if value is True else f"{name.replace('_', ' ')} {value}")
    fields = [
        ("rows", data.describe_rows()),
        ("features", f"{summary['features']:,}"),
        ("classes", listed([f"{shown(label)} ({count:,})" for label, count in classes])),
        ("eps", data.describe_uncertainty()),
        ("settings", ", ".join(settings)),
    ]
    if summary["tuning"]:
        scores = "{clean_accuracy:.1%} clean, {certified_accuracy:.1%} certified, in {folds} folds"
        scores += " of whole groups" * bool(args.groups)
        if args.scoring not in (None, "certified", "accuracy"):
            scores = "{scoring} {score:.3f}, as a mean over classes; " + scores
        fields.append(("best held-out score", scores.format(**summary["tuning"])))
    statuses = ", ".join(dict.fromkeys(summary["status"]))
    fields.append(("status", f"{statuses} (proved gap {max(summary['gap']):.1e})"))
    print_fields([*fields, ("saved", summary["model"])])
