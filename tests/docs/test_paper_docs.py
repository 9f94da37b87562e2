"""The pages on the paper name real tests, and their examples run."""

import re
from pathlib import Path

from matplotlib import pyplot

ROOT = Path(__file__).parents[2]


def test_every_test_that_the_map_names_exists():
    page = (ROOT / "docs/paper.md").read_text(encoding="utf-8")
    named = re.findall(r"`(test_\w+\.py)::(\w+)`", page)
    assert len(named) > 15
    for file, name in named:
        assert f"def {name}(" in next((ROOT / "tests").rglob(file)).read_text(encoding="utf-8"), (
            name
        )


def test_adversarial_training_examples_run():
    page = (ROOT / "docs/adversarial-training.md").read_text(encoding="utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    pyplot.close(names["ax"].figure)
    assert names["path"].steps[-1] == 1000
