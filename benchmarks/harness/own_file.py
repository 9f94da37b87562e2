"""A user's own file as an instance, read as ``rmm fit`` reads it."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

from rmm._cli.flags import add_input
from rmm._cli.inputs import read_training_file
from rmm._data.validation import encode_labels
from rmm._model.sets import check_eps

from .report import positive
from .workloads import Instance


def add_file_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "your own data, in place of the workloads",
        "The options of `rmm fit` for columns, radii and reading apply too: --label, --drop,\n"
        "--eps, --eps-column, --error-suffix, --separator and so on. Without radii, eps is 0.",
    )
    group.add_argument("--file", type=Path, help="CSV, TSV, LIBSVM or NPZ, with two classes")
    group.add_argument("--norm", choices=["l2", "linf", "l1"], help="default: l2")
    group.add_argument("--C", type=positive, help="default: the hard margin")


def read_instance(args: argparse.Namespace, others: Sequence[str]) -> Instance | None:
    """The file's problem, or None if there is no file. ``others`` are options for the reader."""
    if args.file is None:
        if stray := [*others, *(f"--{name}" for name in ("norm", "C") if getattr(args, name))]:
            raise ValueError(f"{stray[0]} is unknown, or needs --file")
        return None
    reader = argparse.ArgumentParser(usage="%(prog)s --file FILE [options]")
    add_input(reader)
    data = read_training_file(reader.parse_args([*others, "--", str(args.file)]))
    X, norm = data.X, args.norm or "l2"
    y, _ = encode_labels(data.y, X.shape[0])
    sets = check_eps(0.0 if data.eps is None else data.eps, X.shape, norm)
    if sets.axes.stretches and norm == "l1":
        raise ValueError("error bars cannot be judged under --norm l1; choose l2 or linf")
    if sparse.issparse(X):  # rebuilt, for the 32-bit indices that scikit-learn insists on
        X = sparse.csr_array(sparse.csr_matrix((X.data, X.indices, X.indptr), shape=X.shape))
    eps = sets.axes.widths(sets.norm, X.shape[1]) if sets.axes.stretches else np.array(sets.radii)
    return Instance(args.file.name, X, y, eps, C=args.C, norm=norm)
