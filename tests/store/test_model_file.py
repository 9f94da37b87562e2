"""save_model and load_model."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved_models import assert_same, assert_saved_again_whole, reloaded
from sklearn import model_selection
from sklearn.base import clone

import rmm

FIXTURES = Path(__file__).parents[1] / "fixtures"
Y = np.arange(12) % 2
X = np.random.default_rng(0).normal(size=(12, 3)) + 5 * Y[:, None]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize(
    "labels",
    [
        np.array([-1, 1], dtype=np.int8),
        np.array([2**63, 2**63 + 1], dtype=np.uint64),
        np.array([0.0, 1.0], dtype=np.float32),
        np.array([False, True]),
        np.array(["1", "inf"]),
        np.array(["=é", "星\n"], dtype=object),
        np.array([b"a", b"\xff"]),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(path, labels):
    solution = rmm.solve_rm(X, labels[Y], 0.1, fit_intercept=True)
    assert_same(reloaded(solution, path), solution)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"C": np.inf, "eps": 0.1, "time_limit": np.inf},
        {"C": None, "eps": np.array([[0.1, 0.2, 0]]), "norm": "linf", "standardize": True},
        {"eps": [[0.1, 0.2, 0]], "class_weight": {0: 2, 1: 0.5}},
        {"eps": np.full(12, 0.1), "class_weight": "balanced", "fit_intercept": False},
    ],
)
def test_classifier_round_trip(path, settings):
    model = rmm.RMClassifier(**settings).fit(pd.DataFrame(X, columns=["a", "é", "1"]), Y)
    assert_same(reloaded(model, path), model)


@pytest.mark.parametrize(
    "cv",
    [
        2,
        model_selection.StratifiedKFold(2, shuffle=True, random_state=1),
        model_selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=1, random_state=1),
        model_selection.PredefinedSplit(np.arange(12) // 6),
        [([0, 1, 2, 3, 4, 5, 6], [7, 8, 9])],
    ],
)
def test_search_round_trip(path, cv):
    search = rmm.RMClassifierCV(Cs=(1, np.inf), eps_scales=[0, 100], eps=0.1, cv=cv)
    search.fit(X, np.array(["a", "b"])[Y])
    assert np.isnan(search.cv_results_["mean_test_score"]).any()
    loaded = reloaded(search, path)
    assert_same(loaded, search)
    assert_array_equal(clone(loaded).fit(X, Y).coef_, search.coef_)


def test_code_is_replaced_with_a_warning(path):
    splits = model_selection.StratifiedKFold(3).split(X, Y)
    search = rmm.RMClassifierCV(Cs=[1], eps_scales=[0], cv=splits).fit(X, Y)
    search.backend = rmm.Backend("SCS")
    with pytest.warns(rmm.RMWarning, match="holds no code") as caught:
        loaded = reloaded(search, path)
    assert (loaded.cv, loaded.backend, len(caught)) == (3, "SCS", 2)


def test_a_loaded_solution_can_be_verified(path):
    bars = np.random.default_rng(1).uniform(0, 0.3, X.shape)
    solution = rmm.solve_rm(X, Y, bars, C=1, fit_intercept=True, sample_weight=np.arange(12))
    loaded = reloaded(solution, path)
    assert_same(loaded, solution)
    assert rmm.verify(loaded, X, Y, bars).status == "optimal"


@pytest.mark.parametrize("name", ["classifier", "search", "solution"])
def test_format_1_opens_whole(path, name):
    """These files stand for those that users hold: never write them again."""
    source = FIXTURES / f"format1-{name}.json"
    assert_saved_again_whole(rmm.load_model(source), source, path.parent)


def test_format_1_means_what_it_meant():
    model = rmm.load_model(FIXTURES / "format1-classifier.json")
    assert (model.C, model.class_weight, model.eps.tolist()) == (np.inf, {3: 2, 7: 1}, [[1, 0.5]])
    assert model.predict([[1.9, 9], [2.1, -9]]).tolist() == [3, 7]
    assert_allclose(rmm.certified_radius(model, [[5, 0]]), [3], rtol=1e-6)
    solution = rmm.load_model(FIXTURES / "format1-solution.json")
    assert rmm.verify(solution, [[1, 0], [0, -1]], [True, False], [[0.2, 0.1], [0, 0.3]])


def test_a_refit_forgets_the_training_files_columns(path):
    model = rmm.load_model(FIXTURES / "format1-search.json")
    rmm.save_model(pickle.loads(pickle.dumps(model)), path)
    assert json.loads(path.read_text())["file_layout"]["label"] == "kind"
    rmm.save_model(model.fit(X, Y), path)
    assert json.loads(path.read_text())["columns"] is None


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:300], "damaged: it is cut short"),
        (lambda text: "", "damaged: it is empty"),
        (lambda text: "a,b\n1,2\n", "not a model file"),
        (lambda text: "[" * 10**5, "not a model file"),
        (lambda text: text.replace('version": 1', 'version": 5'), "version 5.* Upgrade"),
        (lambda text: text.replace('"intercepts": [', '"intercepts": [1, '), "field intercepts"),
        (lambda text: text.replace('"intercepts": [-', '"intercepts": ['), "checksum"),
        (lambda text: text.replace("1e-06", "NaN"), "NaN is not JSON"),
        (lambda text: text.replace('"linf"', '"l7"'), "norm must be one of"),
        (lambda text: text.replace("[3, 7]", "[3, 7.5]"), "field classes"),
    ],
)
def test_damaged_files(path, spoil, message):
    path.write_text(spoil((FIXTURES / "format1-classifier.json").read_text()))
    with pytest.raises(ValueError, match=message):
        rmm.load_model(path)


@pytest.mark.parametrize("name", ["search", "solution"])
def test_a_missing_or_spoiled_field_of_format_1_is_refused(path, name):
    """Settings that only a refit reads are left to that refit."""
    whole = json.loads((FIXTURES / f"format1-{name}.json").read_text())
    sections = [value for key, value in whole.items() if isinstance(value, dict)]
    for section in [whole, *sections]:
        keys = set(section) - {"format", "written_by"}
        if name == "search" and section is whole["settings"]:
            keys = {"eps", "norm"}
        for key in sorted(keys):
            value = section.pop(key)
            for spoiled in ({}, {key: [{"x": None}]}):
                section.update(spoiled)
                path.write_text(json.dumps(whole))
                with pytest.raises(ValueError, match="is damaged: ") as caught:
                    rmm.load_model(path)
                assert spoiled or "dtype" in (key, *section) or key in str(caught.value)
            section[key] = value


def test_a_pickle_is_refused(path):
    path.write_bytes(pickle.dumps({"w": 1}))
    with pytest.raises(ValueError, match="a pickle"):
        rmm.load_model(path)


def test_only_fitted_models_are_saved(path):
    with pytest.raises(ValueError, match="not fitted"):
        rmm.save_model(rmm.RMClassifier(), path)
    with pytest.raises(TypeError, match="not a dict"):
        rmm.save_model({}, path)
    assert not path.exists()


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def fail(descriptor):
        raise OSError("disk full")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        rmm.save_model(rmm.load_model(FIXTURES / "format1-solution.json"), path)
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_keeps_a_link_and_the_files_mode(path):
    path.touch(0o600)
    link = path.with_name("latest.json")
    link.symlink_to(path)
    rmm.save_model(rmm.load_model(FIXTURES / "format1-solution.json"), link)
    assert link.is_symlink()
    assert (path.stat().st_mode & 0o777, rmm.load_model(path).status) == (0o600, "optimal")
