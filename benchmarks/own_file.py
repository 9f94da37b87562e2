"""A user's own file as an instance, read as ``rmm fit`` reads it."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from report import positive
from scipy import sparse
from workloads import Instance

from rmm._files import Columns, Dialect, read_dataset
from rmm._validation import check_eps, encode_labels


def add_file_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("your own data, in place of the workloads")
    group.add_argument("--file", type=Path, help="CSV, TSV, LIBSVM or NPZ, with two classes")
    group.add_argument("--label", metavar="COLUMN")
    group.add_argument("--drop", nargs="+", default=(), metavar="COLUMN", help="not features")
    group.add_argument("--drop-bad-rows", action="store_true")
    radii = group.add_mutually_exclusive_group()
    radii.add_argument("--eps", type=float, metavar="R", help="default: the file's own, else 0")
    radii.add_argument("--eps-column", metavar="COLUMN")
    radii.add_argument("--error-suffix", action="append", metavar="SUFFIX")
    group.add_argument("--norm", choices=["l2", "linf", "l1"], help="default: l2")
    group.add_argument("--C", type=positive, help="default: the hard margin")


def read_instance(args: argparse.Namespace) -> Instance | None:
    """None if no file was named; ``ValueError`` or ``OSError`` if it cannot be used."""
    if args.file is None:
        names = ("label", "drop", "drop_bad_rows", "eps", "eps_column", "error_suffix", "norm", "C")
        for name in names:
            if getattr(args, name) or (name == "eps" and args.eps is not None):
                raise ValueError(f"--{name.replace('_', '-')} needs --file")
        return None
    columns = Columns(
        label=args.label,
        drop=args.drop,
        eps=args.eps,
        eps_column=args.eps_column,
        error_suffixes=args.error_suffix or (),
    )
    data = read_dataset(args.file, columns, Dialect(drop_bad_rows=args.drop_bad_rows))
    X, norm = data.X, args.norm or "l2"
    y, _ = encode_labels(data.y, X.shape[0])
    sets = check_eps(0.0 if data.eps is None else data.eps, X.shape, norm)
    if sets.bars is not None and norm == "l1":
        raise ValueError("error bars cannot be judged under --norm l1; choose l2 or linf")
    if sparse.issparse(X):  # rebuilt, for the 32-bit indices that scikit-learn insists on
        X = sparse.csr_array(sparse.csr_matrix((X.data, X.indices, X.indptr), shape=X.shape))
    eps = np.array(sets.radii) if sets.bars is None else np.atleast_2d(sets.bars)
    return Instance(args.file.name, X, y, eps, C=args.C, norm=norm)
