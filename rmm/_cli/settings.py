"""From the flags of ``rmm fit`` to an estimator."""

import sys
from argparse import Namespace
from typing import Any

import numpy as np

from .._certify.inputs import is_shared
from .._support.text import listed
from .columns import among
from .inputs import FileRows, is_box
from .labels import class_finder
from .training_file import TrainingFile

_ALWAYS = ("fit_intercept", "standardize", "method", "backend", "tol", "max_iter", "time_limit")
IF_GIVEN = ("missing", "multi_class", "loss", "l1_ratio", "threshold")


def is_tuned(args: Namespace) -> bool:
    return bool(args.cv) or len(args.C or ()) > 1 or len(args.eps_scale or ()) > 1


def eps_is_a_setting(data: FileRows) -> bool:
    """If so it goes to the constructor, and is saved with the model."""
    return data.eps is not None and is_shared(data.eps)


def check_flags(args: Namespace) -> None:
    """Refuse, before the file is read, a flag that the others leave no use for."""
    if args.scoring and not is_tuned(args):
        raise ValueError("--scoring belongs to tuning. Add --cv 5, or leave it out.")
    if args.rules and args.ramps:
        raise ValueError("--rules and --ramps are different models. Choose one.")
    for name in ("depth", "max_columns", "seed"):
        if getattr(args, name) is not None and not args.rules:
            flag = name.replace("_", "-")
            raise ValueError(f"--{flag} belongs to --rules. Add that, or leave it out.")
    if args.knots and not args.ramps:
        raise ValueError("--knots belongs to --ramps. Add --ramps 8, or leave it out.")


def build_estimator(args: Namespace, training: TrainingFile) -> Any:
    from .._estimator import RMClassifier, RMClassifierCV  # slow, so only once the file is read

    data = training.rows
    classes, counts = np.unique(data.y, return_counts=True)
    options = {name: getattr(args, name) for name in _ALWAYS}
    options |= {name: value for name in IF_GIVEN if (value := getattr(args, name)) is not None}
    options |= {
        "norm": args.norm or ("linf" if is_box(args) else "l2"),
        "class_weight": _class_weight(args.class_weight, classes),
        "features": _feature_maps(args, data),
        "monotonic_cst": _signs(args, data),
        **training.stated._asdict(),
        "n_jobs": args.jobs,
        "progress": sys.stderr.isatty(),
    }
    if eps_is_a_setting(data):
        options["eps"] = data.eps
    if not is_tuned(args):
        return RMClassifier((args.C or [1.0])[0], eps_scale=(args.eps_scale or [1.0])[0], **options)
    folds = args.cv or 5
    if counts.min() < folds:
        raise ValueError(
            f"{folds} folds need {folds} rows of each class, but "
            f"{classes.tolist()[counts.argmin()]!r} has {counts.min()}. Lower --cv, or do not tune."
        )
    given = {"Cs": args.C, "eps_scales": args.eps_scale, "scoring": args.scoring}
    options |= {name: value for name, value in given.items() if value}
    return RMClassifierCV(cv=folds, **options)


def _feature_maps(args: Namespace, data: FileRows) -> Any:
    from ..features import Log, Ramps, Rules

    maps: list[Any] = [Log(_named(args, data, "log"))] if args.log else []
    if args.ramps:
        maps.append(Ramps(args.ramps, knots=args.knots or "quantile"))
    if args.rules:
        given = {"max_rules": None if args.rules is True else args.rules, "max_depth": args.depth}
        given |= {"max_columns": args.max_columns, "random_state": args.seed}
        maps.append(Rules(**{name: value for name, value in given.items() if value}))
    return maps[0] if len(maps) == 1 else maps or None


def _named(args: Namespace, data: FileRows, flag: str) -> list[int]:
    """The features that a flag names."""
    return among(data.file, data.roles.features, getattr(args, flag), f"--{flag}")


def _signs(args: Namespace, data: FileRows) -> list[int] | None:
    rising, falling = (set(_named(args, data, flag)) for flag in ("increasing", "decreasing"))
    if rising & falling:
        raise ValueError("A feature is both --increasing and --decreasing. Choose one.")
    if not rising | falling:
        return None
    return [(at in rising) - (at in falling) for at in range(data.X.shape[1])]


def _class_weight(given: list[Any] | None, classes: np.ndarray) -> Any:
    if not given or set(given) == {"balanced"}:
        return given and "balanced"
    if "balanced" in given:
        raise ValueError("--class-weight takes either balanced or LABEL=NUMBER, not both.")
    find, labels, weights = class_finder(classes), classes.tolist(), {}
    for text, weight in given:
        if (index := find(text)) is None:
            known = listed(map(repr, labels))
            raise ValueError(f"--class-weight names {text!r}, but the classes are {known}.")
        weights[labels[index]] = weight
    return weights
