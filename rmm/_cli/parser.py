"""The subcommands and their flags. Nothing heavy is imported here."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from typing import Any, NoReturn

from .._version import __version__
from . import experiments, values

_EXAMPLES = {
    "rmm": """\
  rmm demo
  rmm fit stars.csv --label kind --error-suffix _err --out model.json
  rmm predict model.json new.csv > predictions.csv
  rmm evaluate model.json test.csv

exit codes:
  0 done, 2 bad input, 3 no RM classifier exists, 4 the solver failed""",
    "fit": """\
  rmm fit stars.csv --label kind --drop name --eps 0.1 --out model.json
  rmm fit stars.csv --label kind --drop name --error-suffix _err --norm linf \\
      --standardize --cv 5 --out model.json
  rmm fit no-header.csv --label last --eps-column 1 --C inf --out model.json
  rmm fit train.libsvm.gz --eps 0.05 --C 0.1,1,10 --out model.json""",
    "predict": """\
  rmm predict model.json new.csv > predictions.csv
  rmm predict model.json new.csv --copy name --drop-bad-rows""",
    "evaluate": """\
  rmm evaluate model.json test.csv
  rmm evaluate model.json test.csv --at 1,2,3 --curve curve.png
  rmm evaluate model.json test.libsvm --eps 0.1 --norm linf --json""",
    **experiments.EXAMPLES,
}
_NORMS = ("l2", "linf", "l1")


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, where the whole usage would bury it."""
        self.exit(2, f"rmm: error: {message}. See `{self.prog} --help`.\n")


def build_parser() -> ArgumentParser:
    about = "Fit linear classifiers that hold within error bars, and certify their predictions."
    parser = _Parser(prog="rmm", **_page("rmm", about))
    parser.add_argument("--version", action="version", version=f"rmm {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, usage: str, about: str, module: str | None = None) -> ArgumentParser:
        page = _page(name, f"{about[0].upper()}{about[1:]}.")
        own = commands.add_parser(name, help=about, usage=f"rmm {name} {usage}", **page)
        own.set_defaults(module=module or name)
        return own

    fit = command("fit", "FILE [--label COLUMN] [options] --out MODEL", "fit a model to a file")
    _add_input(fit)
    fit.add_argument("--out", required=True, metavar="MODEL", help="the JSON file to write")
    fit.add_argument(
        "--exact-labels", action="store_true", help="each spelling of a label is a class of its own"
    )
    _add_estimator(fit)

    predict = command("predict", "MODEL FILE [options]", "write each row's class and radius as CSV")
    _add_model_and_input(predict)
    _add_list(predict, "--copy", "COLUMNS", "copy these columns, such as a name, to the output")

    evaluate = command("evaluate", "MODEL FILE [options]", "print clean and certified accuracy")
    _add_model_and_input(evaluate)
    evaluate.add_argument(
        "--at",
        type=values.several(values.size),
        default=[1.0],
        metavar="K[,K...]",
        help="certify at these multiples of eps (default: 1)",
    )
    _add_list(evaluate, "--curve", "PATH", "save accuracy against attack size: .csv .png .pdf .svg")

    experiments.add_commands(command)
    return parser


def _page(name: str, description: str) -> dict[str, Any]:
    return {
        "description": description,
        "epilog": f"examples:\n{_EXAMPLES[name]}",
        "formatter_class": RawDescriptionHelpFormatter,
        "allow_abbrev": False,  # or a flag added later could break a script
    }


def _add_list(group: Any, flag: str, metavar: str, about: str, **options: Any) -> None:
    group.add_argument(flag, action="append", default=[], metavar=metavar, help=about, **options)


def _add_model_and_input(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from `rmm fit` or rmm.save_model")
    _add_input(parser, "\nBy default, columns and radii are chosen as they were for `rmm fit`.")
    parser.add_argument("--norm", choices=_NORMS, help="of the attack (default: the model's)")


def _add_input(parser: ArgumentParser, remark: str = "") -> None:
    parser.add_argument("file", metavar="FILE", help="CSV, TSV, LIBSVM or NPZ; - is stdin")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")

    columns = parser.add_argument_group(
        "columns",
        "A COLUMN is a name, a position from 1, first or last. COLUMNS may also be\n"
        f"a list (a,b), a range (2-5) or a pattern ('flux_*').{remark}",
    )
    columns.add_argument("--label", metavar="COLUMN", help="the classes; not for LIBSVM or NPZ")
    _add_list(columns, "--features", "COLUMNS", "use these alone (default: all that are left)")
    _add_list(columns, "--drop", "COLUMNS", "leave these out")

    radii = parser.add_argument_group("radii").add_mutually_exclusive_group()
    radii.add_argument("--eps", type=values.size, metavar="R", help="one radius for all rows")
    radii.add_argument("--eps-column", metavar="COLUMN", help="a radius for each row")
    _add_list(
        radii,
        "--error-suffix",
        "SUFFIX",
        "the error bar of x is the column xSUFFIX; given twice, the larger magnitude",
    )

    add = parser.add_argument_group("reading", "The defaults come from the content.").add_argument
    add("--drop-bad-rows", action="store_true", help="leave out, and count, rows with a bad cell")
    add("--format", choices=("csv", "libsvm", "npz"), help="csv covers any separator")
    add("--separator", type=values.separator, metavar="MARK", help="comma, semicolon, tab, space")
    add("--decimal", type=values.decimal, metavar="MARK", help="point or comma")
    add("--encoding", metavar="NAME", help="such as cp1251 or shift_jis")
    add("--header", type=values.count, metavar="LINE", help="the line that has the names")
    add("--no-header", dest="header", action="store_const", const=0, help="no line has names")


def _add_estimator(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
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
        help="train with K times eps; 0 is the plain SVM (default: 1)",
    )
    add("--norm", choices=_NORMS, default="l2", help="with bars, linf is a box (default: l2)")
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
    add("--scoring", choices=("certified", "accuracy"), help="(default: certified)")
    add("--jobs", type=values.jobs, metavar="N", help="fits at once; -1 is one for each core")

    add = parser.add_argument_group("solver").add_argument
    methods = ("auto", "native", "socp", "fixed_norm", "bisection")
    add("--method", choices=methods, default="auto", help="(default: auto)")
    add("--backend", metavar="NAME", help="clarabel, ecos, scs or another cvxpy solver")
    add("--tol", type=values.positive, default=1e-6, help="the gap to prove (default: 1e-6)")
    add("--max-iter", type=values.count, metavar="N", help="for each solve")
    add("--time-limit", type=values.positive, metavar="SECONDS", help="for each solve")
