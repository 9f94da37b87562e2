"""Damage tables whose truth is known, and check that no row is wrongly called safe.

python benchmarks/proofs.py damage --count 20000 --jobs 2
python benchmarks/proofs.py damage --first 1234 --count 1 --list
"""

from __future__ import annotations

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, groupby

from threadpoolctl import threadpool_limits

from harness.commands import UsageError, count
from harness.proofs.damage.trials import FAULTS, OUTCOMES, TABLES_PER_MODEL, Trial, run_model
from harness.report import markdown, progress

TOY_COUNT = 10


def run(numbers: range, jobs: int) -> Iterator[Trial]:
    """A table's number decides everything about it, and neighbours share a model."""
    batches = [list(batch) for _, batch in groupby(numbers, lambda at: at // TABLES_PER_MODEL)]
    if jobs == 1:
        yield from chain.from_iterable(map(run_model, batches))
        return
    with ProcessPoolExecutor(jobs, initializer=threadpool_limits, initargs=(1,)) as pool:
        yield from chain.from_iterable(pool.map(run_model, batches))


def table(trials: list[Trial]) -> str:
    """All tables, and then those with each damage. A table has several."""
    groups = defaultdict(list)
    for trial in trials:
        for damage in trial.damages:
            groups[damage].append(trial)
    lines = []
    for name, group in [("all", trials), *sorted(groups.items(), key=lambda item: item[0].lower())]:
        counts = Counter(trial.outcome for trial in group)
        lines.append(
            {
                "Damage": name,
                "tables": len(group),
                "safe rows": sum(trial.safe_rows for trial in group),
                **{outcome: counts[outcome] for outcome in OUTCOMES},
            }
        )
    return markdown(lines)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--count", type=count, default=1000, help="how many damaged tables")
    parser.add_argument("--first", type=int, default=0, help="the number of the first")
    parser.add_argument("--jobs", type=count, default=1, help="processes to use")
    parser.add_argument("--list", action="store_true", help="name the rightly refused tables too")


def main(args: argparse.Namespace) -> bool:
    if args.first < 0:
        raise UsageError("--first cannot be negative")
    numbers = range(args.first, args.first + (TOY_COUNT if args.toy else args.count))
    trials = list(progress(run(numbers, args.jobs), total=len(numbers)))
    for trial in trials:
        if trial.outcome in FAULTS or (args.list and trial.outcome == "refused"):
            about = f"{trial.model}; {'; '.join(trial.damages)}"
            print(f"table {trial.number} ({about}): {trial.outcome}: {trial.detail}")
    summary = table(trials)
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "damage.md").write_text(f"{summary}\n", encoding="utf-8")
    print(summary)
    return any(trial.outcome in FAULTS for trial in trials)
