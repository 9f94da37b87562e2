"""The command line: subcommands, and the options that several of them have."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from harness.public_data import MissingData

INTERCEPTS = {"no": [False], "yes": [True], "both": [False, True]}


class UsageError(ValueError):
    """The options ask for something that cannot be run."""


def dispatch(
    about: str, package: str, subcommands: Mapping[str, str], argv: Sequence[str] | None
) -> int:
    """Run the subcommand that the first word names, and return the exit status.

    A subcommand is a module of ``package``. Its docstring is its help, ``add_options(parser)`` adds
    its options, and ``main(args)`` runs it and returns True if a check failed. Only the chosen
    module is imported, so Dask need not be installed for the others.
    """
    words = list(sys.argv[1:] if argv is None else argv)
    chooser = argparse.ArgumentParser(
        description=about,
        epilog="\n".join(f"{name:14}{summary}" for name, summary in subcommands.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    chooser.add_argument("subcommand", choices=subcommands, help="each has its own --help")
    name = chooser.parse_args(words[:1]).subcommand
    module = import_module(f"{package}.{name.replace('-', '_')}")
    parser = parser_for(module.__doc__)
    parser.prog += f" {name}"
    module.add_options(parser)
    args = parser.parse_args(words[1:])
    try:
        return 1 if module.main(args) else 0
    except (MissingData, UsageError) as error:
        parser.error(str(error))


@contextmanager
def skip_if_missing(name: str, *, asked_for: bool) -> Iterator[None]:
    """Pass over a row whose data are absent, and say so, unless it was asked for by name."""
    try:
        yield
    except MissingData as error:
        if asked_for:
            raise UsageError(f"{name}: {error}") from error
        print(f"Skipped {name}: {error}", file=sys.stderr)


def parser_for(description: str | None) -> argparse.ArgumentParser:
    """A parser with the options that every benchmark has."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--out", type=Path, default=Path("results"), help="default: results/")
    parser.add_argument("--toy", action="store_true", help="only check that the script works")
    return parser


def add_data_option(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    about = "the folder of public data sets; docs/benchmarks.md lists the files"
    parser.add_argument("--data", type=_folder, required=required, metavar="DIR", help=about)


def add_baseline_option(parser: argparse.ArgumentParser) -> None:
    about = "another checkout of this project, to time in place of every rival"
    parser.add_argument("--baseline", type=_checkout, metavar="DIR", help=about)


def add_intercept_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--intercept``, whose values are keys of ``INTERCEPTS``."""
    parser.add_argument("--intercept", choices=INTERCEPTS, default="both", help="default: both")


def positive(text: str) -> float:
    """An argparse type."""
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"must be a positive number, not {text}")
    return float(text)


def count(text: str) -> int:
    """An argparse type."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def _checkout(text: str) -> Path:
    if not Path(text, "rmm", "__init__.py").is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a checkout: it has no rmm/__init__.py")
    return Path(text).resolve()
