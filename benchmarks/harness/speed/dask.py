"""Solve a Zarr store of 8 GB on two Dask workers that are each capped at 1.5 GB.

Reports passes over the data, time against one plain pass, and peak memory. Boxes take their error
bars from a second store, half as large. Both are written to a temporary folder (see --scratch) and
removed afterwards.

python benchmarks/speed.py dask --rows 2000000 --intercept no
"""

from __future__ import annotations

import argparse
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import psutil
import zarr
from distributed import Client, LocalCluster

import rmm
from harness.commands import INTERCEPTS, add_intercept_option, count
from harness.measuring import PeakMemory, seconds_of
from harness.report import Table, duration, figure, progress, size

WORKER_BYTES = 1.5e9
MOST_PASSES = {"hard": 6, "soft": 30, "boxes": 30}
Vectors = dict[str, tuple[np.ndarray, Any]]


def write_store(path: Path, n: int, p: int, rows: int) -> Vectors:
    """The separable workload, a block at a time; and y and eps for each kind of margin.

    The soft margin gets the same rows, with the overlapping workload's noisy labels and radii.
    """
    rng = np.random.default_rng(0)
    truth = rng.standard_normal(p)
    truth /= np.linalg.norm(truth)
    store = zarr.create_array(path, shape=(n, p), chunks=(rows, p), dtype="f8", compressors=None)
    scores = np.empty(n)
    for start in progress(range(0, n, rows), desc="writing"):
        block = rng.standard_normal((min(rows, n - start), p))
        block += 0.1 * np.outer(np.sign(block @ truth), truth)
        store[start : start + rows], scores[start : start + rows] = block, block @ truth
    return {
        "hard": (np.sign(scores), rng.uniform(0, 0.09, n)),
        "soft": (np.sign(scores + 0.3 * rng.standard_normal(n)), rng.uniform(0, 0.2, n)),
    }


def write_bars(path: Path, n: int, p: int, rows: int) -> None:
    """The error bars of the boxes workload, in float32."""
    rng = np.random.default_rng(1)
    store = zarr.create_array(path, shape=(n, p), chunks=(rows, p), dtype="f4", compressors=None)
    for start in progress(range(0, n, rows), desc="writing bars"):
        store[start : start + rows] = 0.05 * rng.random((min(rows, n - start), p), np.float32)


def opened(path: Path, log: Path, mark: bytes) -> Any:
    return da.from_zarr(path).map_blocks(partial(tally, log=log, mark=mark), meta=np.empty((0, 0)))


def tally(block: np.ndarray, log: Path, mark: bytes) -> np.ndarray:
    """Count reads outside the solver: one byte in a file for each block that is loaded."""
    with log.open("ab") as file:
        file.write(mark)
    return block


def plain_pass(X: Any) -> float:
    """Seconds to compute X·w and bring it to the driver."""
    ones = np.ones(X.shape[1])
    return seconds_of(lambda: X.map_blocks(np.dot, ones, drop_axis=1, dtype=float).compute())


def watch(dask_worker: Any) -> None:
    dask_worker.watched = PeakMemory().__enter__(), psutil.Process().memory_info().rss


def peak_since_watch(dask_worker: Any) -> int:
    peak, before = dask_worker.watched
    peak.__exit__()
    return before + peak.extra


def add_row(
    table: Table, client: Any, X: Any, log: Path, kind: str, vectors: Vectors, intercept: bool
) -> None:
    y, eps = vectors[kind]
    solve = partial(rmm.solve_rm, C=None if kind == "hard" else 1.0, fit_intercept=intercept)
    solve = partial(solve, norm="linf" if kind == "boxes" else "l2")
    head = min(len(y), 20_000)
    solve(X[:head], y[:head], eps[:head])  # compiles, and imports rmm on the workers
    before = plain_pass(X)
    log.write_bytes(b"")
    client.run(watch)
    with PeakMemory() as driver:
        solution = solve(X, y, eps, tol=1e-8)
    passes = max(map(log.read_bytes().count, (b"X", b"E"))) / X.numblocks[0]
    workers = max(client.run(peak_since_watch).values())
    one_pass = (before + plain_pass(X)) / 2
    met = solution.status == "optimal" and passes <= MOST_PASSES[kind] and workers < WORKER_BYTES
    shown = {
        "Problem": f"{kind}{' +b' * intercept}, {size(X.nbytes)}",
        "Gap": f"{solution.gap:.0e}",
        "Passes": f"{figure(passes)} (≤ {MOST_PASSES[kind]})",
        "Time": duration(solution.solve_time),
        "One plain pass": duration(one_pass),
        "Ratio": figure(solution.solve_time / one_pass),
        "Peak of a worker": size(workers),
        "Extra on the driver": size(driver.extra),
        "Result": "met" if met else "missed",
    }
    record = {"margin": kind, "intercept": intercept, "rows": len(y), "status": solution.status}
    record |= {"gap": solution.gap, "passes": passes, "seconds": solution.solve_time}
    record |= {"pass_seconds": one_pass, "worker_bytes": workers, "driver_bytes": driver.extra}
    table.add(shown, record | {"result": shown["Result"]})


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=count, default=10_000_000, help="of 100 columns each")
    parser.add_argument("--scratch", type=Path, help="a folder with room for the store")
    add_intercept_option(parser)


def main(args: argparse.Namespace) -> None:
    shape = (4000, 5, 1000) if args.toy else (args.rows, 100, 50_000)

    table = Table(args.out, "dask")
    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": WORKER_BYTES}
    with (
        tempfile.TemporaryDirectory(dir=args.scratch) as folder,
        LocalCluster(host="127.0.0.1", dashboard_address=None, **workers) as cluster,
        Client(cluster) as client,
    ):
        store, bars, log = (Path(folder) / name for name in ("X.zarr", "bars.zarr", "reads"))
        vectors = write_store(store, *shape)
        write_bars(bars, *shape)
        X, vectors["boxes"] = (
            opened(store, log, b"X"),
            (vectors["soft"][0], opened(bars, log, b"E")),
        )
        for kind, intercept in progress(list(product(vectors, INTERCEPTS[args.intercept]))):
            add_row(table, client, X, log, kind, vectors, intercept)
    print(table)
