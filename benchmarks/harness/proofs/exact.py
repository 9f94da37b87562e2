"""Check every claim of many seeded solves on badly scaled data, in 100-digit arithmetic.

python benchmarks/proofs.py exact --count 20000 --jobs 2 --record proofs.jsonl
python benchmarks/proofs.py exact --first 1234 --count 1 --singular 0 --list
python benchmarks/proofs.py exact --count 0 --constrained 400
"""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from threadpoolctl import threadpool_limits

from harness.claims import Result, put_to_test
from harness.commands import UsageError, count
from harness.random_problems import CONSTRAINED_FROM, SINGULAR_FROM, draw
from harness.report import markdown, progress

Row = tuple[int, frozenset[str], Result]
TOY_COUNT = 10
_OUTCOMES = ("optimal", "infeasible", "inaccurate", "no answer")


def run_one(seed: int) -> Row:
    drawn = draw(seed)
    backend = drawn.backend if drawn.backend and find_spec(drawn.backend) else None
    result = put_to_test(drawn.task, drawn.sparse, method=drawn.method, backend=backend)
    if result.claim and result.claim.cause == "constraints" and "contradiction" not in drawn.traits:
        result.faults.append("the planted classifier meets the constraints")
    return seed, drawn.traits, result._replace(claim=None)


def run(seeds: Sequence[int], jobs: int) -> Iterator[Row]:
    if jobs == 1:
        yield from map(run_one, seeds)
        return
    with ProcessPoolExecutor(jobs, initializer=threadpool_limits, initargs=(1,)) as pool:
        yield from pool.map(run_one, seeds, chunksize=20)


def resume(seeds: Sequence[int], jobs: int, record: Path) -> Iterator[Row]:
    """The rows that the file holds, and then the others, each added to it as it comes."""
    lines = record.read_text().split("\n")[:-1] if record.exists() else []  # whole lines only
    wanted = set(seeds)
    done = {seed: rest for seed, *rest in map(json.loads, lines) if seed in wanted}
    for seed, (traits, outcome, faults) in done.items():
        yield seed, frozenset(traits), Result(outcome, faults)
    with record.open("a", buffering=1, newline="\n") as file:
        file.truncate(sum(len(line) + 1 for line in lines))
        for seed, traits, result in run([seed for seed in seeds if seed not in done], jobs):
            print(json.dumps([seed, sorted(traits), result.outcome, result.faults]), file=file)
            yield seed, traits, result


def table(rows: list[Row]) -> str:
    """All problems, those with and without a huge offset, and the latter by trait.

    The further problems with singular covariances or constraints are counted apart, at the end.
    """
    singular = [row for row in rows if SINGULAR_FROM <= row[0] < CONSTRAINED_FROM]
    constrained = [row for row in rows if row[0] >= CONSTRAINED_FROM]
    rows = [row for row in rows if row[0] < SINGULAR_FROM]
    mild = [row for row in rows if "huge offset" not in row[1]]
    groups = {"all": rows, "a huge offset": [row for row in rows if "huge offset" in row[1]]}
    groups["no huge offset"] = mild
    for trait in sorted({trait for row in mild for trait in row[1]}):
        groups[f"… and {trait}"] = [row for row in mild if trait in row[1]]
    groups["singular covariances"] = singular
    groups["… with no huge offset"] = [row for row in singular if "huge offset" not in row[1]]
    groups["linear constraints"] = constrained
    groups["… without a huge offset"] = [row for row in constrained if "huge offset" not in row[1]]
    lines = []
    for name, group in groups.items():
        results = [result for _, _, result in group]
        counts = Counter(result.outcome for result in results)
        unproved = sum(not result.proved for result in results) / max(1, len(results))
        lines.append(
            {
                "Problems": name,
                "count": len(results),
                **{outcome: counts[outcome] for outcome in _OUTCOMES},
                "unproved": f"{unproved:.2%}",
                "refuted": sum(bool(result.faults) for result in results),
            }
        )
    return markdown(lines)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--count", type=int, default=1000, help="how many problems")
    parser.add_argument(
        "--singular",
        type=int,
        help="how many further problems with singular covariances (default: a tenth of --count)",
    )
    parser.add_argument(
        "--constrained", type=int, default=0, help="how many further ones with linear constraints"
    )
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=count, default=1, help="processes to use")
    parser.add_argument("--list", action="store_true", help="name the unproved seeds too")
    parser.add_argument("--record", type=Path, help="a file of results to resume from and add to")


def main(args: argparse.Namespace) -> bool:
    regular, first = TOY_COUNT if args.toy else args.count, args.first
    singular = regular // 10 if args.singular is None else args.singular
    if (
        min(regular, singular, args.constrained, first) < 0
        or regular + singular + args.constrained < 1
    ):
        raise UsageError("ask for at least one problem, and give no negative number")
    seeds = [first + k for k in range(regular)]
    seeds += [SINGULAR_FROM + first + k for k in range(singular)]
    seeds += [CONSTRAINED_FROM + first + k for k in range(args.constrained)]
    results = resume(seeds, args.jobs, args.record) if args.record else run(seeds, args.jobs)
    rows = list(progress(results, total=len(seeds)))
    for seed, traits, result in rows:
        if result.faults or (args.list and not result.proved):
            faults = "".join(f"; refuted: {fault}" for fault in result.faults)
            print(f"seed {seed} ({', '.join(sorted(traits))}): {result.outcome}{faults}")
    summary = table(rows)
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "exact.md").write_text(f"{summary}\n", encoding="utf-8")
    print(summary)
    return any(result.faults for _, _, result in rows)
