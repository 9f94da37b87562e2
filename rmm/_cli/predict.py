"""``rmm predict``."""

import sys
from argparse import Namespace
from numbers import Real

import numpy as np

from .._certify.accuracy import certified_radius
from .._certify.fitted import FittedModel
from .._certify.flips import flip_probability
from .._certify.inputs import read_inputs
from .._certify.model import read_model
from .._certify.verdict_table import certify
from .._files.text import log
from .._store import load_model
from .._support.text import text_of
from .catalogue import CATALOGUES, Catalogue, chosen_copies
from .flags import NORMS
from .inputs import RADIUS_FLAGS, FileRows
from .new_file import read_new_file, read_to_certify, warn_of_open_rows
from .output import check_outputs, print_json


def run(args: Namespace) -> None:
    check_outputs(args, [args.file, args.model], out=CATALOGUES)
    if args.draws and not args.flip:
        raise ValueError("--draws belongs to --flip. Add that, or leave it out.")
    model = load_model(args.model)
    fitted = read_model(model)
    if args.probabilities and not fitted.has_probabilities:
        raise ValueError("--probabilities needs a model that was fitted with --loss logistic.")
    if args.flip:
        data = read_to_certify(args, model, labelled=False, needs_radii=True)
    else:
        data = read_new_file(args, model, labelled=False)
    copies = chosen_copies(args, data)
    catalogue = Catalogue(data, copies, _results(args, fitted, data))
    if args.out:
        catalogue.write(args.out)
    if args.json:
        print_json({**data.counts, **catalogue.lists(), "copied": catalogue.copied_texts()})
    elif not args.out:
        sys.stdout.writelines(catalogue.csv_lines())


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
    if args.flip:
        warn_of_open_rows([read_inputs(fitted, X, None, sets, None)])
        flips = flip_probability(fitted, X, sets, draws=args.draws or 1000)
        results |= {name: flips[name].to_numpy() for name in ("flip", "flip_high")}
    if verdicts is not None:
        results["safe"] = verdicts["safe"].to_numpy()
    elif args.out:
        log.warning(f"No uncertainty is stated, so 'safe' is left out. Pass {RADIUS_FLAGS}.")
    return results


def _by_class(prefix: str, fitted: FittedModel, values: np.ndarray) -> dict[str, np.ndarray]:
    names = (f"{prefix}_{text_of(label)}" for label in fitted.classes.tolist())
    return dict(zip(names, values.T, strict=True))
