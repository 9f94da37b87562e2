"""What a fitted estimator refuses, says and keeps, so that nothing is claimed on lost knowledge."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.class_weight import compute_sample_weight

import rmm
from rmm._cli import main
from rmm.features import Log, Ramps, Rules

X, y = load_iris(return_X_y=True)
TABLE = pd.DataFrame({"a": X[:, 2], "b": X[:, 3], "a_err": 0.1, "b_err": 0.05})
ERRORS = {"*": "*_err"}


def copies(model, folder):
    rmm.save_model(model, folder / "model.json")
    return model, pickle.loads(pickle.dumps(model)), rmm.load_model(folder / "model.json")


def blobs(n_classes, size=6):
    labels = np.arange(n_classes).repeat(size)
    rows = 5 * np.eye(n_classes)[labels] + np.random.default_rng(0).normal(0, 0.1, (len(labels), 1))
    return rows, labels


@pytest.mark.parametrize(
    ("settings", "eps", "n_scores"),
    [
        ({}, None, 4),
        ({}, np.zeros(24), 4),
        ({"eps": 0.1}, None, 6),
        ({"eps": 0.1}, 0, 4),
        ({"eps": 0.1, "eps_scale": 0}, None, 6),
        ({"eps": 0.1, "multi_class": "ovr"}, None, 4),
        ({"errors": {0: "5%"}}, None, 6),
        ({}, np.r_[0.1, np.zeros(23)], 6),
        ({}, rmm.sets.Box(0, 0.1), 6),
    ],
)
def test_stated_uncertainty_means_one_against_one(settings, eps, n_scores, tmp_path):
    model = rmm.RMClassifier(**settings).fit(*blobs(4), eps=eps)
    assert [len(copy.coef_) for copy in copies(model, tmp_path)] == [n_scores] * 3


def test_every_fold_and_scale_of_a_search_has_one_scheme():
    seen = set()

    def scoring(model, rows, labels):
        seen.add(len(model.coef_))
        return model.score(rows, labels)

    search = rmm.RMClassifierCV(Cs=[1], eps_scales=[0, 1], cv=2, scoring=scoring)
    search.fit(*blobs(4), eps=np.r_[0.1, np.zeros(23)])  # one fold trains on exact rows alone
    assert seen == {len(search.coef_)} == {6}


@pytest.mark.slow
def test_beyond_the_limit_on_pairs_the_default_is_one_against_the_rest():
    assert len(rmm.RMClassifier(eps=0.01).fit(*blobs(201, 3)).coef_) == 201


@pytest.mark.parametrize(
    ("limit", "status"),
    [({"time_limit": 1e-9}, "time_limit"), ({"max_iter": 3}, "iteration_limit")],
)
def test_a_search_for_rules_that_is_cut_short_says_so(limit, status, tmp_path):
    rows = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    labels, model = rows.prod(axis=1) > 0, rmm.RMClassifier(features=Rules(), eps=0.01, **limit)
    with pytest.warns(rmm.InaccurateWarning, match=f"rules ended early.*Raise {next(iter(limit))}"):
        model.fit(rows, labels)
    for copy in copies(model, tmp_path):
        assert copy.status_ == status and copy.gap_ > copy.tol
    for copy in copies(model, tmp_path)[:2]:
        assert rmm.verify(copy, rows, labels).status == "inaccurate"


@pytest.mark.parametrize(
    ("rows", "settings", "cure"),
    [
        ([[1, 1], [3, 3]], {"eps": 1.2, "features": Ramps()}, {"eps_scale": 0.75}),
        ([[2, 2], [4, 4]], {"eps": 1.35, "features": Log()}, {"eps_scale": 0.5}),
        ([[1], [3], [np.nan]], {"missing": "range"}, {"missing": "indicator"}),
    ],
)
def test_a_proof_about_enlarged_sets_says_so_with_a_cure(rows, settings, cure):
    labels, model = [0, 1, 1][: len(rows)], rmm.RMClassifier(None, **settings)
    with pytest.raises(rmm.InfeasibleError, match="concerns only those sets") as caught:
        model.fit(rows, labels)
    ((name, value),) = cure.items()
    assert f"found a margin with {name}={value}" in str(caught.value).replace('"', "")
    assert model.set_params(**cure).fit(rows, labels).predict(rows).tolist() == labels


def test_a_proof_about_the_stated_sets_stays_as_strong():
    with pytest.raises(rmm.InfeasibleError, match="No RM classifier exists"):
        rmm.RMClassifier(None, eps=1.5, norm="linf", features=Log()).fit([[2], [4]], [0, 1])


def test_the_intercept_is_named_first_where_it_is_the_cure():
    labels = np.arange(100) % 2
    rows = np.random.default_rng(0).normal(5 + 5 * labels[:, None], 0.5, (100, 2))
    with pytest.warns(rmm.ConstantClassifierWarning, match="with fit_intercept=True"):
        rmm.RMClassifier(eps=0.1, fit_intercept=False).fit(rows, labels)


def test_many_classes_cost_no_trial_fits(monkeypatch):
    monkeypatch.delattr("rmm._estimator.cures.solve_all")
    labels = np.arange(60).repeat(3)
    with pytest.warns(rmm.ConstantClassifierWarning, match=r'\d+ more.*untried.*"ovo"'):
        rmm.RMClassifier().fit(labels[:, None], labels)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, da.from_array])
def test_a_model_that_uses_no_uncertain_column_says_so(container):
    model = rmm.RMClassifier(eps=np.array([[0, 0, 0, 5.0]]), norm="linf")
    with pytest.warns(rmm.RMWarning, match='no column.*loss="logistic".*eps_scale'):
        model.fit(container(X), y == 2)
    assert model.set_params(eps_scale=0).fit(container(X), y == 2).coef_[0, 3]


@pytest.mark.skipif("RMM_TEST_DATA" not in os.environ, reason="needs the public data sets")
def test_the_assays_of_the_liver_study_are_not_dropped_in_silence():
    table = pd.read_csv(Path(os.environ["RMM_TEST_DATA"], "pbc_visits.csv"))
    errors = {"bili": "10%", "ast": "10%", "alk.phos": "8%", "platelet": "7%", "chol": "5%"}
    model = rmm.RMClassifier(
        errors=errors | {"albumin": "4%", "protime": "4%"},
        categorical_features=["sex", "ascites", "hepato", "spiders", "edema"],
        missing="indicator",
    )
    with pytest.warns(rmm.RMWarning, match="uses no column that has an error bar"):
        model.fit(table.drop(columns=["id", "outcome"]), table.outcome)


def test_an_eps_that_fit_replaced_certifies_nothing(tmp_path):
    model = rmm.RMClassifier(eps=0.01).fit(X, y == 2, eps=np.full(X.shape, 0.1))
    for copy in copies(model, tmp_path):
        with pytest.raises(TypeError, match="Pass eps"):
            rmm.certify(copy, X)
        assert rmm.certify(copy.fit(X, y == 2), X).equals(rmm.certify(copy, X, 0.01))


@pytest.mark.parametrize(
    "change",
    [
        {"errors": {"a": "50%"}},
        {"errors": None},
        {"norm": "linf"},
        {"clip": (0, 9)},
        {"na_values": [1.4]},
        {"categorical_features": ["b"]},
        {"missing": "range"},
        {"eps": 1.0},
    ],
)
def test_a_setting_changed_after_the_fit_stops_certificates_only(change, tmp_path):
    model = rmm.RMClassifier(errors=ERRORS).fit(TABLE, y == 2)
    before, (name,) = rmm.certify(model, TABLE), change
    original = {name: getattr(model, name)}
    for copy in copies(model.set_params(**change), tmp_path):
        with pytest.raises(ValueError, match=f"{name} was changed after the fit"):
            rmm.certify(copy, TABLE)
        assert_array_equal(copy.predict(TABLE), before.prediction)
        assert rmm.certify(copy.set_params(**original), TABLE).equals(before)


def test_errors_changed_in_place_are_noticed():
    model = rmm.RMClassifier(errors={"a": 0.1}).fit(TABLE[["a", "b"]], y == 2)
    model.errors["b"] = 0.3
    with pytest.raises(ValueError, match="errors was changed"):
        rmm.robust_accuracy(model, TABLE, y == 2)


def arrays_in(value, seen):
    if isinstance(value, np.ndarray):
        yield value
    elif id(value) not in seen and not isinstance(value, type):
        seen.add(id(value))
        parts = value if isinstance(value, list | tuple | dict) else getattr(value, "__dict__", ())
        for part in parts.values() if isinstance(parts, dict) else parts:
            yield from arrays_in(part, seen)


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({"class_weight": "balanced"}, None),
        ({"loss": "logistic"}, None),
        (
            {"multi_class": "ovr", "loss": "squared_hinge"},
            compute_sample_weight("balanced", y[30:]),
        ),
        ({"features": Ramps(2), "class_weight": {0: 2}}, None),
        ({"features": Rules(3), "norm": "linf"}, None),
    ],
)
def test_a_pickle_holds_nothing_by_row_and_can_be_verified(settings, weights):
    rows, labels, bars = X[30:], y[30:], np.random.default_rng(0).uniform(0, 0.1, (120, 4))
    model = rmm.RMClassifier(**settings).fit(rows, labels, weights, eps=bars)
    restored = pickle.loads(pickle.dumps(model))
    assert 0 < max(array.size for array in arrays_in(restored, set())) < 25
    assert not any(array.size for array in (a.rows for a in restored._proofs.answers.values()))
    for copy in (model, restored):
        assert rmm.verify(copy, rows, labels, bars).status == "optimal"
        assert not rmm.verify(copy, rows, np.roll(labels, 10), bars)


def test_the_training_rows_give_no_confidence(tmp_path, capsys):
    model, asked = rmm.RMClassifier().fit(X, y == 2), {"recall": 0.5, "confidence": 0.9}
    wrappers = [
        FixedThresholdClassifier(clone(model)).fit(X, y == 2),
        GridSearchCV(model, {"C": [1]}, cv=2).fit(X, y == 2),
    ]
    order = np.random.default_rng(0).permutation(len(X))
    for copy in (*copies(model, tmp_path), *wrappers):
        for container in (np.float32, sparse.csr_array, pd.DataFrame, da.from_array):
            with pytest.raises(ValueError, match="training rows"):
                rmm.choose_threshold(copy, container(X[order]), y[order] == 2, **asked)
    assert np.isfinite(rmm.choose_threshold(model, X, y == 2, recall=0.5))
    assert np.isfinite(rmm.choose_threshold(model, X + 0.01, y == 2, **asked))

    csv, parquet, out = (str(tmp_path / name) for name in ("t.csv", "t.parquet", "m.json"))
    TABLE.assign(kind=y // 2).to_csv(csv, index=False)
    TABLE.astype("float32").assign(kind=y // 2).iloc[order].to_parquet(parquet, index=False)
    assert main(["fit", csv, "--label", "kind", "--errors", "*=*_err", "--out", out]) == 0
    assert main(["threshold", out, parquet, "--recall=0.5", "--confidence=0.9", "--out", out])
    assert "leave out --confidence" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_a_fit_that_cannot_fit_is_refused_before_it_allocates():
    code = """if True:
        import resource, tracemalloc
        import numpy as np, pytest, rmm
        from scipy.sparse import csr_array
        resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9,) * 2)
        tall = csr_array((200_000, 5_000)), np.broadcast_to(np.float32(1), (200_000, 5_000))
        settings = {"features": rmm.features.Ramps()}, {"missing": "range"}
        cases = [(X, chosen) for X in tall for chosen in settings]
        cases += [(csr_array((4, 10**9)), {"standardize": flag}) for flag in (False, True)]
        for X, chosen in cases:
            model = rmm.RMClassifier(eps=0.1, norm="linf", **chosen)
            tracemalloc.start()
            with pytest.raises(MemoryError, match="needs about"):
                model.fit(X, np.arange(X.shape[0]) % 2)
            assert tracemalloc.get_traced_memory()[1] < 5e7
            tracemalloc.stop()
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_tags_follow_the_settings():
    def tags(**settings):
        return get_tags(rmm.RMClassifier(**settings))

    assert tags(categorical_features=[0]).input_tags.categorical
    assert tags().classifier_tags.multi_class
    assert tags(monotonic_cst=[0, 0]).classifier_tags.multi_class
    for binary in ({"threshold": 1}, {"monotonic_cst": [1, 0]}, {"monotonic_cst": {"a": -1}}):
        assert not tags(**binary).classifier_tags.multi_class
    assert tags(errors={0: 0.1}).input_tags.sparse
    assert not tags(errors={0: "5%"}).input_tags.sparse


def test_select_from_model_is_refused_for_the_bars_with_a_cure_that_works():
    with pytest.raises(ValueError, match=r"columns of error bars.*as eps"):
        SelectFromModel(rmm.RMClassifier(errors=ERRORS)).fit(TABLE, y == 2)
    features, bars = TABLE[["a", "b"]], TABLE[["a_err", "b_err"]]
    for selector, given in [
        (SelectFromModel(rmm.RMClassifier()), {"eps": bars}),
        (SelectFromModel(rmm.RMClassifier(errors={"a": "2%"})), {}),
    ]:
        assert selector.fit(features, y == 2, **given).transform(features).shape == (150, 1)


def test_the_scorer_lets_a_pipeline_only_select_columns_before_errors():
    model, table = rmm.RMClassifier(errors=ERRORS), TABLE.assign(a_err=X[:, 0] / 50, note="x")
    scoring = {"scoring": rmm.robust_scorer(), "cv": 2, "error_score": "raise"}
    kept = make_column_transformer(("passthrough", list(TABLE)), verbose_feature_names_out=False)
    selecting = make_pipeline(kept, model).set_output(transform="pandas")
    assert_array_equal(
        cross_val_score(selecting, table, y == 2, **scoring),
        cross_val_score(model, table[list(TABLE)], y == 2, **scoring),
    )
    scaling = make_pipeline(StandardScaler(), model).set_output(transform="pandas")
    with pytest.raises(ValueError, match="only select columns"):
        cross_val_score(scaling, TABLE, y == 2, **scoring)


def test_the_scorer_takes_weights_among_several_and_after_pickling():
    scorer, weights = pickle.loads(pickle.dumps(rmm.robust_scorer(0.0))), 1.0 + X[:, 0] ** 4
    scoring = {"ours": scorer, "theirs": "accuracy"}
    search = GridSearchCV(rmm.RMClassifier(), {"C": [1]}, scoring=scoring, refit=False, cv=2)
    results = search.fit(X, y == 1, sample_weight=weights / weights.mean()).cv_results_
    assert results["mean_test_ours"] == pytest.approx(results["mean_test_theirs"])


def test_tuning_a_threshold_by_certified_scores_points_to_choose_threshold():
    tuner = TunedThresholdClassifierCV(rmm.RMClassifier(), scoring=rmm.robust_scorer(0.1))
    with pytest.raises(TypeError, match="choose_threshold"):
        tuner.fit(X, y == 2)
