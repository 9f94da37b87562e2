"""``rmm demo`` and ``rmm reproduce``."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from . import values
from .output import PICTURES, check_outputs

EXAMPLES = {
    "demo": "  rmm demo --out demo.png",
    "reproduce": "  rmm reproduce figure1 --trials 20\n"
    "  rmm reproduce figure1 --moves learned poison --fraction 0.2 --C 1\n"
    "  rmm reproduce figure2 --n 60 --p 20 --format pdf --out results",
}
_FIGURE_1_ONLY = ("moves", "fraction", "C")


def add_commands(command: Callable[[str, str, str, str], ArgumentParser]) -> None:
    """Declare both commands, through ``command(name, usage, about, module)``."""
    demo = command("demo", "[--out PNG] [--warm]", "fit a small example and draw it", "experiments")
    demo.add_argument("--out", default="rmm-demo.png", metavar="PNG", help="(default: %(default)s)")
    demo.add_argument("--warm", action="store_true", help="compile the solver, and time that")

    reproduce = command(
        "reproduce", "{figure1,figure2} [options]", "redo a figure of the paper", "experiments"
    )
    add = reproduce.add_argument
    add("figure", choices=("figure1", "figure2"), help="generalisation, or gradient descent")
    add("--out", default="results", metavar="DIR", help="the folder (default: %(default)s)")
    add("--trials", type=values.count, metavar="N", help="draws (default: 100; figure2: 5)")
    add("--n", type=values.count, metavar="N", help="rows (default: 100; figure2: 30)")
    add("--p", type=values.count, metavar="P", help="features (default: 40; figure2: 10)")
    add(
        "--moves",
        nargs="+",
        action="extend",
        metavar="MOVE",
        help="figure1's panels, of away, learned, random, toward and poison (default: all)",
    )
    add(
        "--fraction",
        type=values.share,
        metavar="F",
        help="of figure1's rows that move (default: 0.4)",
    )
    add("--C", type=values.positive, metavar="C", help="a soft margin in figure1 (default: hard)")
    formats = [suffix.removeprefix(".") for suffix in PICTURES]
    add("--format", choices=formats, help="of the picture (default: png, at 300 dots an inch)")
    add("--seed", type=values.seed, default=0, metavar="N", help="of the data (default: 0)")


def run(args: Namespace) -> None:
    out = Path(args.out)
    if args.command == "demo":
        check_outputs(args, [], out=PICTURES)
        import_module("rmm._experiments.demo").run(out, warm=args.warm)
        return
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out {out} is a file. Name a folder.")
    names = ("trials", "n", "p", "format", *_FIGURE_1_ONLY)
    options = {name: value for name in names if (value := vars(args)[name]) is not None}
    for name in _FIGURE_1_ONLY:
        if name in options and args.figure != "figure1":
            raise ValueError(f"--{name} is for figure1, not {args.figure}. Leave it out.")
    if args.moves:  # other lists on the command line have commas
        options["moves"] = ",".join(args.moves).split(",")
    figure = import_module(f"rmm._experiments.{args.figure}")
    for path in figure.run(out, seed=args.seed, progress=sys.stderr.isatty(), **options):
        print(f"Wrote {path}")
