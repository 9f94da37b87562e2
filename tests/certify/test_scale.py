"""``scale=k`` gives what bars k times as large would give, wherever sets are used."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import rmm
from rmm._cli import main


@pytest.fixture(scope="module")
def stars():
    """A model that finds its own bars, a table, its labels, and the table with doubled bars."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(80, 2)), columns=["a", "b"])
    y = (table.a + table.b + random.normal(0, 0.3, 80) > 0).astype(int)
    table[["a_err", "b_err"]] = random.uniform(0, 0.25, (80, 2))
    model = rmm.RMClassifier(errors={"*": "*_err"}, norm="linf").fit(table, y)
    return model, table, y, table * [1, 1, 2, 2]


def curves(ax):
    return np.concatenate([line.get_xydata() for line in ax.lines])


def drawn(plot):
    return lambda *data, **scale: curves(plot(*data, ax=Figure().subplots(), **scale))


USES = {
    "certify": lambda model, X, y, **scale: rmm.certify(model, X, **scale),
    "robust_accuracy": rmm.robust_accuracy,
    "robust_report": rmm.robust_report,
    "attack": lambda *data, **scale: rmm.attack(*data, **scale)[["a", "b"]],
    "explain": lambda model, X, y, **scale: rmm.explain(model, X[:1], **scale),
    "choose_threshold": lambda *data, **scale: rmm.choose_threshold(*data, recall=0.9, **scale),
    "robust_scorer": lambda *data, **scale: rmm.robust_scorer(**scale)(*data),
    "f1": lambda *data, **scale: rmm.robust_scorer(metric="certified_f1", **scale)(*data),
    "plot_precision_recall": drawn(rmm.plotting.plot_precision_recall),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_scale_doubles_the_models_own_bars(stars, use):
    model, table, y, doubled = stars
    np.testing.assert_array_equal(use(model, table, y, scale=2), use(model, doubled, y))
    assert not np.array_equal(use(model, table, y, scale=2), use(model, table, y))


def test_scale_multiplies_a_given_eps_also_on_dask():
    import dask.dataframe as dd

    X = pd.DataFrame({"x": [3.0, -0.5, 1.5]})
    assert rmm.certified_radius([1.0], X, 0.5, scale=2) == pytest.approx([3, 0.5, 1.5])
    lazy = rmm.certify([1.0], dd.from_pandas(X, 2), 1.0, scale=2)
    assert lazy.safe.compute().tolist() == [True, False, False]


@pytest.mark.parametrize("scale", [-1, np.nan, np.inf, "2", [1, 2], None])
def test_a_bad_scale_is_refused(scale):
    with pytest.raises((TypeError, ValueError), match="scale must be"):
        rmm.certify([1.0], [[1.0]], 1.0, scale=scale)


def test_a_bare_number_in_place_of_bars_suggests_scale(stars):
    model, table, *_ = stars
    with pytest.warns(rmm.RMWarning, match="eps=2 replaces .* pass scale=2"):
        rmm.certify(model, table, 2)


def test_the_flag(stars, tmp_path, capsys):
    model, table, y, doubled = stars
    rmm.save_model(model, tmp_path / "model.json")
    table.assign(y=y).to_csv(tmp_path / "stars.csv", index=False)
    files = [str(tmp_path / "model.json"), str(tmp_path / "stars.csv")]
    assert main(["predict", *files, "--scale", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["safe"] == rmm.certify(model, doubled).safe.tolist()
    assert main(["evaluate", *files, "--label", "y", "--eps", "2"]) == 0
    assert "pass --scale 2" in capsys.readouterr().err
