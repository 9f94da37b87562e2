"""``rmm threshold``."""

from argparse import Namespace
from typing import Any

from .._certify.counts import counts_of, placement
from .._certify.inputs import read_inputs
from .._certify.model import read_model
from .._certify.threshold import choose_threshold
from .._model.solution import Solution
from .._store import load_model, save_model
from .labels import class_finder
from .new_file import read_to_certify
from .output import check_outputs, print_fields, print_json, shown

_PROVISO = "provided that the model was neither fitted nor tuned on this file"


def run(args: Namespace) -> None:
    check_outputs(args, [args.file], out=())
    model = load_model(args.model)
    own = _own_class(args, model)
    label = model.classes_.tolist()[own]
    data = read_to_certify(args, model, labelled=True, needs_radii=False)
    asked = {"recall": args.recall, "precision": args.precision, "confidence": args.confidence}
    sets = data.sets(args.norm, read_model(model).norm)
    model.threshold = choose_threshold(
        model, data.X, data.y, sets, label=label, norm=args.norm, **asked
    )
    stated = (0.0, "l2") if sets is None else (sets, None)
    fitted, X, y, stated_sets, _ = read_inputs(model, data.X, data.y, *stated)
    placed, truth = placement(fitted, X, stated_sets), fitted.class_indices(y, len(y))
    clean, certified = counts_of(placed.as_recorded(), truth), counts_of(placed, truth)
    save_model(model, args.out)
    kinds = {"clean": clean} if sets is None else {"clean": clean, "certified": certified}
    reached = {
        f"{kind}_{name}": getattr(counts, name)[own]
        for kind, counts in kinds.items()
        for name in ("recall", "precision")
    }
    if args.json:
        proviso = None if args.confidence is None else _PROVISO
        chosen = {"class": label, "threshold": model.threshold, "target": asked, "proviso": proviso}
        print_json({"model": args.out, **data.counts, **chosen, **reached})
        return
    name = "recall" if args.precision is None else "precision"
    target = f"{list(kinds)[-1]} {name} of {asked[name]:.2%} for {shown(label)}"
    if args.confidence is not None:
        target += f" on new rows, with {100 * args.confidence:g}% confidence,\n{'':21}{_PROVISO}"
    print_fields(
        [
            ("rows", data.describe_rows()),
            ("eps", data.describe_uncertainty()),
            ("target", target),
            ("threshold", f"{model.threshold:.6g}"),
            *((key.replace("_", " "), f"{share:.2%}") for key, share in reached.items()),
            ("saved", args.out),
        ]
    )


def _own_class(args: Namespace, model: Any) -> int:
    if isinstance(model, Solution):
        raise ValueError(f"{args.model} holds a Solution, which has no threshold. Use `rmm fit`.")
    if len(labels := model.classes_.tolist()) != 2:
        raise ValueError(
            f"A threshold needs two classes, but {args.model} has {len(labels)}. Fit on a label "
            "that sets one class against the rest."
        )
    own = 1 if args.own_class is None else class_finder(model.classes_)(args.own_class)
    if own is None:
        raise ValueError(f"--class names {args.own_class!r}, but the classes are {labels}.")
    return own
