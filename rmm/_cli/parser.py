"""The subcommands and their flags. Nothing heavy is imported here."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from typing import Any, NoReturn

from .._version import __version__
from . import experiments, values
from .flags import NORMS, add_estimator, add_input, add_list

_EXAMPLES = {
    "rmm": """\
  rmm demo
  rmm fit stars.csv --label kind --error-suffix _err --out model.json
  rmm predict model.json new.csv > predictions.csv
  rmm evaluate model.json test.csv
  rmm explain model.json new.csv --row 7

exit codes:
  0 done, 2 bad input, 3 no RM classifier exists, 4 the solver failed""",
    "fit": """\
  rmm fit stars.csv --label kind --drop name --eps 0.1 --out model.json
  rmm fit stars.csv --label kind --drop name --error-suffix _err --norm linf \\
      --standardize --cv 5 --out model.json
  rmm fit stars.fits --label kind --drop name --errors '*=e_*' --norm linf \\
      --ramps 8 --missing range --effects effects.png --out model.json
  rmm fit patients.csv --label outcome --categorical sex --errors kappa=10% \\
      --norm linf --missing indicator --rules 10 --out model.json
  rmm fit no-header.csv --label last --eps-column 1 --C inf --out model.json
  rmm fit train.libsvm.gz --eps 0.05 --C 0.1,1,10 --out model.json""",
    "predict": """\
  rmm predict model.json new.csv > predictions.csv
  rmm predict model.json new.csv --copy name --scores --drop-bad-rows
  rmm predict model.json new.csv --flip --scale 2
  rmm predict model.json new.fits --copy source_id,ra,dec --out catalogue.fits""",
    "evaluate": """\
  rmm evaluate model.json test.csv
  rmm evaluate model.json test.csv --at 1,2,3 --curve curve.png
  rmm evaluate model.json visits.csv --cv 5 --groups id --draws 1000 --out verdicts.csv
  rmm evaluate model.json test.libsvm --eps 0.1 --norm linf --json""",
    "threshold": """\
  rmm threshold model.json held-out.csv --recall 0.9 --confidence 0.95 --out strict.json
  rmm threshold model.json held-out.csv --precision 0.8 --class member --out pure.json""",
    "explain": """\
  rmm explain model.json new.csv --row 7 --plot row7.png""",
    **experiments.EXAMPLES,
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, where the whole usage would bury it."""
        self.exit(2, f"rmm: error: {message}. See `{self.prog} --help`.\n")


def build_parser() -> ArgumentParser:
    about = "Fit classifiers that hold within error bars, and certify their predictions."
    parser = _Parser(prog="rmm", **_page("rmm", about))
    parser.add_argument("--version", action="version", version=f"rmm {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, usage: str, about: str, module: str | None = None) -> ArgumentParser:
        page = _page(name, f"{about[0].upper()}{about[1:]}.")
        own = commands.add_parser(name, help=about, usage=f"rmm {name} {usage}", **page)
        # Once a table is read, the library's messages count its rows and columns.
        own.set_defaults(module=module or name, table_for_messages=None, groups=None)
        return own

    fit = command("fit", "FILE [--label COLUMN] [options] --out MODEL", "fit a model to a file")
    add_input(fit)
    fit.add_argument("--out", required=True, metavar="MODEL", help="the JSON file to write")
    fit.add_argument(
        "--exact-labels", action="store_true", help="each spelling of a label is a class of its own"
    )
    add_list(fit, "--effects", "PATH", "plot what each feature does: .png .pdf .svg")
    add_estimator(fit)

    predict = command(
        "predict", "MODEL FILE [options]", "write each row's class and verdict as CSV"
    )
    _add_model_and_input(predict)
    _add_catalogue(predict)
    predict.add_argument(
        "--flip", action="store_true", help="add the chance that Gaussian errors change the class"
    )
    predict.add_argument(
        "--draws", type=values.count, metavar="N", help="of --flip, for each row (default: 1000)"
    )
    predict.add_argument("--scores", action="store_true", help="add the model's scores")
    predict.add_argument(
        "--probabilities", action="store_true", help="add each class's; needs --loss logistic"
    )

    evaluate = command("evaluate", "MODEL FILE [options]", "print accuracy, recall and precision")
    _add_model_and_input(evaluate)
    evaluate.add_argument(
        "--at",
        type=values.several(values.size),
        default=[1.0],
        metavar="K[,K...]",
        help="certify at these multiples of eps (default: 1)",
    )
    add_list(evaluate, "--curve", "PATH", "save accuracy against attack size: .csv .png .pdf .svg")
    _add_catalogue(evaluate)
    add = evaluate.add_argument
    add("--draws", type=values.count, metavar="N", help="also draw N Gaussian errors for each row")
    add("--cv", type=values.folds, metavar="FOLDS", help="judge each row by a refit without it")
    add("--groups", metavar="COLUMN", help="rows that belong together, as one patient's visits do")
    add("--jobs", type=values.jobs, metavar="N", help="folds at once; -1 is one for each core")

    usage = "MODEL FILE (--recall R | --precision P) [options] --out MODEL"
    _add_targets(command("threshold", usage, "set the threshold that reaches a target"))

    explain = command("explain", "MODEL FILE --row N [options]", "say why a row is safe, or is not")
    _add_model_and_input(explain)
    explain.add_argument(
        "--row", type=values.count, required=True, metavar="N", help="data rows count from 1"
    )
    add_list(explain, "--plot", "PATH", "draw the table: .png .pdf .svg")

    experiments.add_commands(command)
    return parser


def _add_catalogue(parser: ArgumentParser) -> None:
    add_list(parser, "--copy", "COLUMNS", "copy these columns, such as a name, to the output")
    about = "write each row's verdict: .csv .parquet .fits .ecsv .vot"
    parser.add_argument("--out", metavar="PATH", help=about)


def _add_targets(parser: ArgumentParser) -> None:
    _add_model_and_input(parser)
    parser.add_argument("--out", required=True, metavar="MODEL", help="the JSON file to write")
    group = parser.add_argument_group("target", "It is the certified one if there are radii.")
    either = group.add_mutually_exclusive_group(required=True).add_argument
    either("--recall", type=values.share, metavar="R", help="find this share of the class")
    either("--precision", type=values.share, metavar="P", help="be right this often in naming it")
    group.add_argument(
        "--confidence",
        type=values.share,
        metavar="Q",
        help="meet it on new rows with this probability, if the model was neither fitted nor "
        "tuned on FILE",
    )
    group.add_argument("--class", dest="own_class", metavar="LABEL", help="(default: the second)")


def _page(name: str, description: str) -> dict[str, Any]:
    return {
        "description": description,
        "epilog": f"examples:\n{_EXAMPLES[name]}",
        "formatter_class": RawDescriptionHelpFormatter,
        "allow_abbrev": False,  # or a flag added later could break a script
    }


def _add_model_and_input(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from `rmm fit` or rmm.save_model")
    add_input(parser, "\nBy default, columns and radii are chosen as they were for `rmm fit`.")
    parser.add_argument("--norm", choices=NORMS, help="of the attack (default: the model's)")
    parser.add_argument(
        "--scale",
        type=values.size,
        default=1.0,
        metavar="K",
        help="multiply the bars: 2 is 2 sigma",
    )
