"""``rmm explain``."""

import math
from argparse import Namespace
from typing import Any

import numpy as np

from .._certify.explanation import Explanation, explanation
from .._certify.model import read_model
from .._store import load_model
from .inputs import FileRows
from .new_file import read_to_certify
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


def run(args: Namespace) -> None:
    check_outputs(args, [args.file, args.model], plot=PICTURES)
    model = load_model(args.model)
    fitted = read_model(model)
    fills = fitted.gaps_are_ranges  # a missing cell is itself an interval
    data = _one_row(args, read_to_certify(args, model, labelled=False, needs_radii=not fills))
    args.table_for_messages, sets = data.features, data.sets(args.norm, fitted.norm)
    found = explanation(fitted, data.X, 0.0 if sets is None else sets, args.norm)
    if found.fitted.header.names is None:  # the library would count the columns from 0
        found.table.index = [*map(data.features.title, range(len(found.values))), "intercept"]
    if args.plot:
        from ..plotting._explanation import draw_explanation

        save_picture(draw_explanation(found, blank_figure().subplots()).figure, *args.plot)
    lines = found.table.rename_axis("column").reset_index().to_dict("records")
    for line in lines:
        if math.isnan(line["bar_needed"]):
            line["bar_needed"] = None
    if args.json:
        verdict = {"prediction": found.prediction, "rival": found.rival, "safe": found.is_safe}
        print_json({"row": args.row, **verdict, "multiple": found.multiple, "columns": lines})
    else:
        _print(found, lines, args.row)


def _one_row(args: Namespace, data: FileRows) -> FileRows:
    if args.row > len(data.kept):
        raise ValueError(f"--row is {args.row}, but {args.file} has {len(data.kept):,} data rows.")
    if not data.kept[args.row - 1]:
        raise ValueError(
            f"Row {args.row} has a bad cell, so it was dropped. Mend it, or choose another --row."
        )
    return data.only(np.arange(len(data.kept)) == args.row - 1)


def _print(found: Explanation, lines: list[dict[str, Any]], row: int) -> None:
    verdict = "yes" if found.is_safe else "no"
    print_fields(
        [
            ("row", f"{row:,}"),
            ("prediction", shown(found.prediction)),
            ("safe", f"{verdict}: it holds up to {found.multiple:.3g} x eps"),
            ("score", f"{found.table.contribution.sum():.4g}, {found.meaning(shown)}"),
        ]
    )
    rows = [["column", "contribution", "at risk", "bar needed"]]
    for line in lines:
        factor = line["bar_needed"]
        needed = "-" if factor is None else f"x {math.floor(factor * 1e4) / 1e4:g}"
        rows.append(
            [shown(line["column"]), f"{line['contribution']:.4g}", f"{line['at_risk']:.4g}", needed]
        )
    print_table(rows)
