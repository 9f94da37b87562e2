"""The pages on the paper name real tests, and give the figures that the theory does."""

import re
from pathlib import Path

from rmm import theory

ROOT = Path(__file__).parents[2]


def test_every_test_that_the_map_names_exists():
    page = (ROOT / "docs/reference/paper-map.md").read_text(encoding="utf-8")
    named = re.findall(r"`(test_\w+\.py)::(\w+)`", page)
    assert len(named) > 15
    for file, name in named:
        assert f"def {name}(" in next((ROOT / "tests").rglob(file)).read_text(encoding="utf-8"), (
            name
        )


def test_rm_starts_to_win_at_the_shifts_that_the_table_gives():
    def wins(ratio, radius, share):
        radii, shifts = ([size] * 2 + [0] * 3 for size in (radius, share * radius))
        if ratio >= theory.capacity(radii, shifts=shifts):
            return None
        rm, plain = (theory.limit(ratio, each, shifts=shifts).error for each in (radii, 0))
        return rm < plain

    page = (ROOT / "docs/theory.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| ([\d.]+) \| (.*) \|$", page, re.MULTILINE)
    assert len(rows) == 4
    for ratio, cells in rows:
        for radius, cell in zip((0.1, 0.5, 1), cells.split(" | "), strict=True):
            below, above = (wins(float(ratio), radius, float(cell[:4]) + d) for d in (-0.01, 0.01))
            assert (below, above) == (None if cell.endswith("*") else False, True)
