"""The code in the manual prints what the manual shows, and the links in it lead somewhere."""

import re
import shlex
import shutil
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import rmm
from rmm._cli import main

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
DECIMAL = re.compile(r"(-?\d+\.\d+(?:e[-+]\d+)?)")


def agrees(printed, shown):
    """Whether the texts differ only in spacing, and by 1 in the last or third decimal place."""
    if shown.endswith("...\n"):  # only the first lines are shown
        shown = shown.removesuffix("...\n")
        printed = "\n".join(printed.splitlines()[: shown.count("\n")])
    ours, theirs = (DECIMAL.split(" ".join(text.split())) for text in (printed, shown))
    return ours[::2] == theirs[::2] and all(
        abs(a - b) <= Decimal(10) ** max(-3, min(a.as_tuple().exponent, b.as_tuple().exponent))
        for a, b in zip(map(Decimal, ours[1::2]), map(Decimal, theirs[1::2]), strict=True)
    )


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, new_process):
    """Run a page. A `text` block shows what the code before it prints, or its last command."""

    def run_examples(page):
        names = {}
        blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)
        assert blocks, "the page has no example"
        for (language, code), (next_language, shown) in pairwise([*blocks, ("", "")]):
            if language == "python":
                exec(code, names)
                printed = capsys.readouterr().out
            elif (language, next_language) == ("sh", "text"):
                for command in code.replace("\\\n", "").splitlines():
                    assert main(shlex.split(command, comments=True)[1:]) == 0
                    printed = capsys.readouterr().out
            else:
                continue
            expected = shown if next_language == "text" else ""
            assert agrees(printed, expected), f"{page}\n{code}\nprints\n{printed}"
        return names

    monkeypatch.chdir(tmp_path)
    Path("tests/fixtures").mkdir(parents=True)
    shutil.copy(ROOT / "tests/fixtures/catalogue.csv", "tests/fixtures")
    yield run_examples
    pyplot.close("all")


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("optimal   0.126 -0.0\n3 rows\n", True),
        ("optimal 0.127 0.0\n3 rows\n", False),
        ("optimal -0.125 0.0\n3 rows\n", False),
        ("invalid 0.125 0.0\n3 rows\n", False),
        ("optimal 0.125 0.0\n4 rows\n", False),
        ("optimal 0.125 0.0\n", False),
    ],
)
def test_only_last_digits_may_differ(printed, expected):
    assert agrees(printed, "optimal 0.125 0.0\n3 rows\n") == expected


@pytest.mark.parametrize(
    "page",
    [
        "../README",
        "start-from-the-paper",
        pytest.param("getting-started", marks=pytest.mark.slow),
        "tables",
        "decisions",
        "command-line",
        "random-errors",
        "out-of-fold",
        "fitting",
        "modelling",
        "solvers",
        "theory",
        "adversarial-training",
        "trade-off",
        "reference/estimators",
    ],
)
def test_the_examples_print_what_is_shown(run, page):
    run(f"docs/{page}.md")


@pytest.mark.parametrize("page", ["reference/input", "sets"])
def test_the_examples_of_solving_are_proved(run, page):
    assert run(f"docs/{page}.md")["solution"].status == "optimal"


@pytest.mark.parametrize("page", ["reference/dask", "features", "reference/model-files"])
def test_the_examples_of_estimators_are_proved(run, page):
    assert run(f"docs/{page}.md")["model"].status_ == "optimal"


def test_the_contributors_set_works_as_a_custom_one_does(run):
    discs, custom = run("CONTRIBUTING.md")["Discs"](0.2), 2 * run("docs/sets.md")["discs"]
    X = np.random.default_rng(0).normal(size=(30, 4))
    y = X.sum(axis=1) > 0
    ours, theirs = (rmm.solve_rm(X, y, each, C=1) for each in (discs, custom))
    assert ours.objective == pytest.approx(theirs.objective, rel=2e-6)
    assert rmm.verify(ours, X, y, discs)
    np.testing.assert_allclose(
        rmm.certified_radius(ours, X, 2 * discs), rmm.certified_radius(ours, X, 2 * custom)
    )
    survives = ours.predict(rmm.attack(ours, X, y, discs)) == y
    assert rmm.robust_accuracy(ours, X, y, discs) == survives.mean()
    search = rmm.RMClassifierCV(Cs=[1], eps_scales=[1], cv=2, standardize=True)
    assert search.fit(X, y, eps=discs).status_ == "optimal"
    assert rmm.plotting.plot_boundary({"RM": ours.w[:2]}, X[:, :2], y, discs).has_data()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w\- ]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{path}#{anchor}"
