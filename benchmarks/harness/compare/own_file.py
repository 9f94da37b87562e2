"""A user's own file as an instance, read as ``rmm fit`` reads it."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import rmm
from harness.commands import positive
from harness.public_data import Data
from harness.workloads import Instance


def add_file_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "your own data, in place of the workloads",
        "The options of `rmm fit` for columns, radii and reading apply too: --label, --drop,\n"
        "--eps, --eps-column, --error-suffix, --separator and so on. Without radii, eps is 0.",
    )
    group.add_argument("--file", type=Path, help="a table that rmm fit reads, with two classes")
    group.add_argument("--norm", choices=["l2", "linf", "l1"], help="default: l2")
    group.add_argument("--C", type=positive, help="default: the hard margin")


def read_instance(args: argparse.Namespace, others: Sequence[str]) -> Instance | None:
    """The file's problem, or None if there is no file. ``others`` are options for the reader."""
    if args.file is None:
        if stray := [*others, *(f"--{name}" for name in ("norm", "C") if getattr(args, name))]:
            raise ValueError(f"{stray[0]} is unknown, or needs --file")
        return None
    X, labels, eps = _read_as_rmm_fit(args.file, others)
    if (classes := len(np.unique(labels))) != 2:
        raise ValueError(f"the comparison needs two classes, but {args.file} has {classes}")
    y, norm = Data(X, labels).signs, args.norm or "l2"
    eps = _widths(0.0 if eps is None else eps, X.shape)
    if eps.ndim == 2 and norm == "l1":
        raise ValueError("error bars cannot be judged under --norm l1; choose l2 or linf")
    if sparse.issparse(X):  # rebuilt, for the 32-bit indices that scikit-learn insists on
        X = sparse.csr_array(sparse.csr_matrix((X.data, X.indices, X.indptr), shape=X.shape))
    return Instance(args.file.name, X, y, eps, C=args.C, norm=norm)


def _read_as_rmm_fit(path: Path, flags: Sequence[str]) -> tuple[Any, np.ndarray, Any]:
    """X, the labels, and eps or None. rmm has no public reader of files, so this is private."""
    from rmm._cli.flags import add_input
    from rmm._cli.training_file import read_training_file

    reader = argparse.ArgumentParser(usage="%(prog)s --file FILE [options]")
    add_input(reader)
    reader.set_defaults(categorical=[], missing=None, exact_labels=False, norm=None, command="fit")
    reader.set_defaults(groups=None)
    rows = read_training_file(reader.parse_args([*flags, "--", str(path)])).rows
    eps = rows.X.below if rows.eps is None else rows.eps
    is_box = rows.X.above is not None or rows.schema.clip
    return rows.X.values, np.asarray(rows.y), rows.sets(None, "linf") if is_box else eps


def _widths(eps: Any, shape: tuple[int, int]) -> np.ndarray:
    """A radius for each row, (n,), or error bars, (1, p) or (n, p)."""
    if isinstance(eps, rmm.sets.Box):
        raise ValueError("asymmetric or clipped boxes cannot be judged; use symmetric error bars")
    n, p = shape
    eps = np.asarray(eps, dtype=np.float64)
    if eps.size == 1 or eps.shape in ((n,), (n, 1)):
        return np.broadcast_to(eps.ravel(), n).copy()
    if eps.shape not in ((1, p), (n, p)):
        raise ValueError(f"eps has shape {eps.shape}; it must be ({n},), (1, {p}) or ({n}, {p})")
    return eps
