"""``rmm demo`` and ``rmm reproduce``."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from . import values
from .output import PICTURES, check_endings

EXAMPLES = {
    "demo": "  rmm demo --out demo.png",
    "reproduce": "  rmm reproduce figure1 --trials 20\n"
    "  rmm reproduce figure2 --n 60 --p 20 --format pdf --out results",
}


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
    formats = [suffix.removeprefix(".") for suffix in PICTURES]
    add("--format", choices=formats, help="of the picture (default: png, at 300 dots an inch)")
    add("--seed", type=values.seed, default=0, metavar="N", help="of the data (default: 0)")


def run(args: Namespace) -> None:
    out = Path(args.out)
    if args.command == "demo":
        check_endings("--out", [args.out], PICTURES)
        import_module("rmm._experiments.demo").run(out, warm=args.warm)
        return
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out {out} is a file. Name a folder.")
    out.mkdir(parents=True, exist_ok=True)
    options = {
        name: vars(args)[name] for name in ("trials", "n", "p", "format") if vars(args)[name]
    }
    figure = import_module(f"rmm._experiments.{args.figure}")
    for path in figure.run(out, seed=args.seed, progress=sys.stderr.isatty(), **options):
        print(f"Wrote {path}")
