"""The examples of docs/tables.md run, and give a useful model."""

import re
from pathlib import Path


def test_the_examples_certify_most_rows():
    page, names = (Path(__file__).parents[2] / "docs" / "tables.md").read_text("utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(block, names)
    assert names["model"].status_ == "optimal"
    assert names["scores"].mean() > max(names["y"].mean(), 1 - names["y"].mean())
