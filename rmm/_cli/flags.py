"""The groups of flags that say how to read a file and which model to fit."""

from argparse import ArgumentParser
from typing import Any

from .._files.formats import FORMATS
from .._model.methods import METHODS
from . import values

NORMS = ("l2", "linf", "l1")


def add_list(group: Any, flag: str, metavar: str, about: str) -> None:
    group.add_argument(flag, action="append", default=[], metavar=metavar, help=about)


def add_input(parser: ArgumentParser, remark: str = "") -> None:
    parser.add_argument("file", metavar="FILE", help="a table in any --format; - is stdin")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    _add_columns(parser, remark)
    _add_radii(parser)
    _add_reading(parser)


def _add_columns(parser: ArgumentParser, remark: str) -> None:
    columns = parser.add_argument_group(
        "columns",
        "A COLUMN is a name, a position from 1, first or last. COLUMNS may also be\n"
        f"a list (a,b), a range (2-5) or a pattern ('flux_*').{remark}",
    )
    columns.add_argument("--label", metavar="COLUMN", help="the classes; not for LIBSVM or NPZ")
    add_list(columns, "--features", "COLUMNS", "use these alone (default: all that are left)")
    add_list(columns, "--drop", "COLUMNS", "leave these out")
    add_list(
        columns,
        "--na-values",
        "[COLUMNS=]V[,V...]",
        "values that mean missing; write negative ones as --na-values=-999",
    )


def _add_radii(parser: ArgumentParser) -> None:
    radii = parser.add_argument_group(
        "radii and error bars",
        "Give --eps, or --eps-column, or any mix of the flags for bars. In FEATURE=BAR,\n"
        "a * stands for the same text on both sides, as in '*=e_*'. BAR may also be\n"
        "a percentage of the value, as in kappa=10%, or a constant.",
    )
    radii.add_argument("--eps", type=values.size, metavar="R", help="one radius for all rows")
    radii.add_argument("--eps-column", metavar="COLUMN", help="a radius for each row")
    add_list(radii, "--errors", "FEATURE=BAR", "the error bars")
    add_list(radii, "--errors-below", "FEATURE=BAR", "bars that reach down from the value")
    add_list(radii, "--errors-above", "FEATURE=BAR", "bars that reach up; signs are ignored")
    add_list(radii, "--error-suffix", "SUFFIX", "short for --errors '*=*SUFFIX'")
    radii.add_argument(
        "--clip",
        type=values.clip,
        metavar="LOW,HIGH",
        help="no feature can leave this range; either end may be left empty",
    )


def _add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading", "The defaults come from the content.").add_argument
    add("--drop-bad-rows", action="store_true", help="leave out, and count, rows with a bad cell")
    add("--keep-nines", action="store_true", help="take an outlying -9999 or 99.99 as it stands")
    add("--format", choices=FORMATS, metavar="FORMAT", help=", ".join(FORMATS))
    add("--table", "--sheet", metavar="NAME", help="which of several: a name, or a position from 1")
    add("--separator", type=values.separator, metavar="MARK", help="comma, semicolon, tab, space")
    add("--decimal", type=values.decimal, metavar="MARK", help="point or comma")
    add("--encoding", metavar="NAME", help="such as cp1251 or shift_jis")
    add("--header", type=values.count, metavar="LINE", help="the line that has the names")
    add("--no-header", dest="header", action="store_const", const=0, help="no line has names")
    add("--first-index", type=int, choices=(0, 1), help="of a LIBSVM file's first feature")


def add_estimator(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    add = group.add_argument
    add("--ramps", type=values.count, metavar="N", help="fit a curve of N pieces to each feature")
    add("--knots", choices=("quantile", "balanced"), help="of --ramps; balanced suits a rare class")
    add(
        "--rules",
        type=values.count,
        nargs="?",
        const=True,
        metavar="N",
        help="fit a weighted sum of at most N rules; with several classes, N for each pair",
    )
    add("--depth", type=values.count, metavar="D", help="the most thresholds in one of the --rules")
    add(
        "--max-columns",
        type=values.count,
        metavar="N",
        help="the most columns in a weighted sum that one of the --rules compares; 1 allows no "
        "sums (default: 2 for up to 50 rules, and else any number)",
    )
    add("--seed", type=values.seed, metavar="N", help="of the search for --rules (default: 0)")
    add_list(group, "--categorical", "COLUMNS", "make a 0/1 feature of each of their values")
    add_list(group, "--log", "COLUMNS", "use the logarithms of these features")
    add(
        "--missing",
        choices=("error", "range", "indicator"),
        help="a missing cell lies anywhere in its column's range, or is marked by a 0/1 feature",
    )
    add(
        "--multi-class",
        choices=("auto", "ovr", "ovo"),
        help="each class against the rest, or each pair (auto: pairs, unless exact and linear)",
    )
    add("--loss", choices=("hinge", "squared_hinge", "logistic"), help="(default: hinge)")
    add("--l1-ratio", type=values.share, metavar="R", help="above 0, weights can be exactly zero")
    add_list(group, "--increasing", "COLUMNS", "the second class's score never falls with these")
    add_list(group, "--decreasing", "COLUMNS", "and never rises with these")
    add(
        "--C",
        type=values.several(values.positive),
        metavar="C[,C...]",
        help="the price of margin violations; inf is the hard margin (default: 1)",
    )
    add(
        "--eps-scale",
        type=values.several(values.size),
        metavar="K[,K...]",
        help="train with K times eps; 0 is the plain SVM (default: 1, or 0,0.25,0.5,1,2 if tuning)",
    )
    add("--norm", choices=NORMS, help="linf is a box (default: l2, unless the flags need a box)")
    add("--threshold", type=values.finite, metavar="T", help="the second class's score is above T")
    add("--standardize", action="store_true", help="rescale the features and eps together")
    add("--no-intercept", dest="fit_intercept", action="store_false", help="fix b at 0")
    add(
        "--class-weight",
        type=values.class_weight,
        action="append",
        metavar="WEIGHT",
        help="balanced, or LABEL=NUMBER, once for each label",
    )

    about = "--cv, or a list for --C or --eps-scale, chooses them by cross-validation."
    add = parser.add_argument_group("tuning", about).add_argument
    add("--cv", type=values.folds, metavar="FOLDS", help="stratified folds (5 if not given)")
    scorings = ("certified", "accuracy", "certified_f1", "certified_balanced")
    add("--scoring", choices=scorings, help="(default: certified)")
    add("--groups", metavar="COLUMN", help="keep these rows in one fold; it is not a feature")
    add("--jobs", type=values.jobs, metavar="N", help="fits at once; -1 is one for each core")

    add = parser.add_argument_group("solver").add_argument
    add("--method", choices=METHODS, default="auto", help="(default: auto)")
    add("--backend", metavar="NAME", help="clarabel, ecos, scs or another cvxpy solver")
    add("--tol", type=values.positive, default=1e-6, help="the gap to prove (default: 1e-6)")
    add("--max-iter", type=values.count, metavar="N", help="for each solve")
    add("--time-limit", type=values.positive, metavar="SECONDS", help="for each solve")
