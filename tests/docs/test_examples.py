"""The code in the manual runs, and the links in it lead somewhere."""

import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import rmm

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


@pytest.fixture
def run(tmp_path, monkeypatch, new_process):
    def run_examples(page):
        names = {}
        for block in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S):
            exec(block, names)
        assert names, "the page has no example"
        return names

    monkeypatch.chdir(tmp_path)
    yield run_examples
    pyplot.close("all")


@pytest.mark.parametrize("page", ["reference/input", "fitting", "modelling", "sets"])
def test_the_examples_of_solving_are_proved(run, page):
    assert run(f"docs/{page}.md")["solution"].status == "optimal"


@pytest.mark.parametrize("page", ["reference/dask", "features", "reference/model-files"])
def test_the_examples_of_estimators_are_proved(run, page):
    assert run(f"docs/{page}.md")["model"].status_ == "optimal"


def test_the_readme_goes_from_a_table_to_verdicts(run, capsys):
    assert run("README.md")["model"].status_ == "optimal"
    printed = capsys.readouterr().out
    assert re.search(r"`mean \w+` (>|<=) \d", printed)
    assert "safe" in printed


def test_getting_started_ends_with_a_model_that_beats_the_constant(run):
    names = run("docs/getting-started.md")
    assert round((names["y_test"] == "benign").mean(), 2) == 0.63
    assert names["clean"] >= names["certified"] > 0.8
    assert 0 < len(names["doubtful"]) < 40


def test_the_tuning_examples_choose_a_robust_model(run):
    names = run("docs/fitting.md")
    assert names["model"].eps_scale_ > 0
    assert names["search"].best_params_["eps_scale"] == 1


def test_the_decisions_examples_find_the_rare_class_and_a_bar_to_shrink(run):
    names = run("docs/decisions.md")
    assert names["report"].certified_f1["member"] > 0.4
    assert (names["y_new"][names["sure_members"].index] == "member").mean() > 0.5
    assert names["why"].bar_needed.min() < 1


def test_the_trade_off_page_draws_both_curves_and_poisons_both_learners(run, capsys):
    assert len(run("docs/trade-off.md")["ax"].lines) == 2
    lines = capsys.readouterr().out.splitlines()
    max_margin, rm = (np.array(re.findall(r"\d\.\d+", line), dtype=float) for line in lines)
    assert max_margin[0] > rm[0] and (rm[1:] > max_margin[1:] + 0.1).all()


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
