"""``rmm demo`` and ``rmm reproduce``."""

import sys
from argparse import Namespace
from importlib import import_module
from pathlib import Path

from .output import PICTURES, check_output


def run(args: Namespace) -> None:
    out = Path(args.out)
    if args.command == "demo":
        check_output(args.out)
        if out.suffix.lower() not in PICTURES:
            raise ValueError(f"--out {args.out}: the name must end in {', '.join(PICTURES)}.")
        import_module("rmm._experiments.demo").run(out)
        return
    if args.trials is not None and args.figure != "figure1":
        raise ValueError("--trials belongs to figure1. Figure 2 is one draw, chosen by --seed.")
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out {out} is a file. Name a folder.")
    out.mkdir(parents=True, exist_ok=True)
    options = {} if args.trials is None else {"trials": args.trials}
    figure = import_module(f"rmm._experiments.{args.figure}")
    for path in figure.run(out, seed=args.seed, progress=sys.stderr.isatty(), **options):
        print(f"Wrote {path}")
