"""Limits on classes, fits that fail, thresholds, and joblib's back ends."""

import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris

import rmm
from rmm.features import Ramps

X, y = load_iris(return_X_y=True)


@pytest.mark.parametrize("kind", [rmm.RMClassifier, rmm.RMClassifierCV])
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_an_identifier_as_y_is_refused(kind):
    rows = np.arange(3000.0)[:, None]
    with pytest.raises(ValueError, match=r"44,850 pairs.*identifier"):
        kind(multi_class="ovo").fit(rows[:300], np.arange(300))
    with pytest.raises(ValueError, match=r"3,000 classes.*identifier"):
        kind().fit(rows, np.arange(3000))


def test_predicting_by_pairs_holds_only_rows_times_classes():
    classes = np.arange(40).repeat(3)
    model = rmm.RMClassifier(100, multi_class="ovo").fit(classes[:, None] * 1.0, classes)
    rows = np.random.default_rng(0).integers(40, size=20_000)
    tracemalloc.start()
    predicted = model.predict(rows[:, None])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(predicted, rows)
    assert peak < 6 * 8 * len(rows) * 40  # all 780 pairs would take 19.5 times rows × classes


@pytest.mark.parametrize("model", [rmm.RMClassifier(), rmm.RMClassifierCV(Cs=[1], cv=2)])
def test_a_fit_that_fails_or_is_interrupted_leaves_the_last_one_whole(model, monkeypatch):
    frame = pd.DataFrame(X, columns=list("abcd"))
    before = model.fit(frame, y).decision_function(frame)
    other = frame.iloc[:, :2].rename(columns=str.upper)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(other.mask(other > 7), y)

    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("rmm._estimator.base.solve_all", interrupt)
        model.fit(other, y > 0)
    assert_array_equal(model.decision_function(frame), before)
    assert rmm.verify(model, frame, y, 0)


@pytest.mark.slow
def test_a_search_runs_under_the_multiprocessing_back_end():
    search = rmm.RMClassifierCV(Cs=[1, 10], cv=3)
    alone = search.fit(X, y).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend="multiprocessing"):
        search.set_params(n_jobs=2).fit(X, y)
    assert_array_equal(search.cv_results_["mean_test_score"], alone)


@pytest.mark.parametrize("features", [None, Ramps(3)])
def test_a_threshold_moves_predictions_and_certificates_and_nothing_else(features, tmp_path):
    model = rmm.RMClassifier(loss="logistic", features=features, norm="linf", eps=0.05)
    model.fit(X, y == 2)
    scores, odds, intercept = model.decision_function(X), model.predict_proba(X), model.intercept_
    worst = model.decision_function(rmm.attack(model, X, np.ones(len(X), bool), 0.05))
    rmm.save_model(model.set_params(threshold=0.7), tmp_path / "model.json")
    assert rmm.verify(model, X, y == 2, 0.05)
    for each in (model, rmm.load_model(tmp_path / "model.json")):
        assert_allclose(each.decision_function(X), scores - 0.7)
        assert_array_equal(each.predict(X), scores > 0.7)
        assert_array_equal(each.predict_proba(X), odds)
        assert each.intercept_ == intercept
        assert rmm.robust_accuracy(each, X, np.ones(len(X), bool)) == np.mean(worst > 0.7)


def test_a_bad_threshold_is_refused():
    with pytest.raises(ValueError, match="threshold needs two classes"):
        rmm.RMClassifier(threshold=1).fit(X, y)
    with pytest.raises(ValueError, match="threshold needs two classes"):
        rmm.RMClassifier().fit(X, y).set_params(threshold=1).predict(X)
    with pytest.raises(ValueError, match="finite"):
        rmm.RMClassifier(threshold=np.nan).fit(X, y == 2)


def test_nothing_is_certified_against_an_error_that_nobody_stated():
    model = rmm.RMClassifier().fit(X, y == 2, eps=0.1)
    for function in (rmm.robust_accuracy, rmm.attack):
        with pytest.raises(TypeError, match="states no errors"):
            function(model, X, y == 2)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
@pytest.mark.parametrize(
    ("n", "share", "settings", "cure"),
    [
        (600, 0.03, {"eps": 0.001}, {"class_weight": "balanced"}),
        (6000, 0.01, {}, {"class_weight": "balanced"}),
        (600, 0.4, {"eps": 30.0}, {"eps_scale": 0}),
        (600, 0.4, {"C": 1e-3, "l1_ratio": 1.0}, {"C": 100}),
        (600, 0.4, {"threshold": 50}, {"threshold": 0}),
    ],
)
def test_a_class_that_is_given_up_is_named_with_a_cure_that_works(loss, n, share, settings, cure):
    rng = np.random.default_rng(0)
    rare = rng.random(n) < share
    rows = rng.normal(size=(n, 2)) + rare[:, None] * (0.3 if share < 0.1 else 1)
    labels, model = np.where(rare, "rare", "common"), rmm.RMClassifier(loss=loss, **settings)
    with pytest.warns(rmm.ConstantClassifierWarning, match="'rare' for no training row") as said:
        model.fit(rows, labels)
    ((name, value),) = cure.items()
    assert len(said) == 1
    assert f"with {name}={value}" in str(said[0].message).replace('"', "")
    assert "rare" in model.set_params(**cure).fit(rows, labels).predict(rows)


def test_an_eps_passed_to_fit_does_not_stand_in_for_a_missing_bar():
    table = pd.DataFrame({"a": X[:, 2], "a_err": 0.3})
    model = rmm.RMClassifier(errors={"a": "a_err"}, missing="indicator", norm="linf")
    unknown = table.assign(a_err=np.nan)
    for eps in (None, 0.001):
        with pytest.warns(rmm.RMWarning, match="no values in 'a_err'"):
            assert not rmm.certify(model.fit(table, y == 2, eps=eps), unknown).safe.any()


def test_a_whole_number_that_labels_a_column_names_it_and_is_no_position():
    table, model = pd.DataFrame(X, columns=[1, 2, 3, 4]), rmm.RMClassifier()
    by_label = model.set_params(errors={3: 0.2}, monotonic_cst={1: 1}).fit(table, y == 2).coef_
    model.set_params(errors={2: 0.2}, monotonic_cst={0: 1}).fit(pd.DataFrame(X), y == 2)
    assert by_label == pytest.approx(model.coef_)
