"""No row is judged by a model that saw it or its group, and grouped intervals cover."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import norm as normal
from sklearn import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score, recall_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneGroupOut,
    ShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    TunedThresholdClassifierCV,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline

import rmm
from rmm._certify.intervals import grouped_interval
from rmm.sets import Box, Ellipsoid

random = np.random.default_rng(0)
GROUPS = random.integers(0, 30, 120)
X = random.normal(size=(30, 3))[GROUPS] + random.normal(0, 0.4, (120, 3))
Y = np.where(X[:, 0] + X[:, 1] + random.normal(0, 0.5, 120) > 0, "yes", "no")
BARS = random.uniform(0, 0.3, X.shape)
TABLE = pd.DataFrame(np.c_[X, BARS], np.arange(120) * 3, ["a", "b", "c", "e_a", "e_b", "e_c"])


@pytest.mark.parametrize("groups", [None, GROUPS])
@pytest.mark.parametrize("eps", [BARS, Box(BARS, 2 * BARS), Ellipsoid(BARS[:, None] * np.eye(3))])
def test_it_is_the_loop_that_one_would_write(eps, groups):
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    splits = kind(3, shuffle=True, random_state=0).split(X, Y, groups)
    model, parts = rmm.RMClassifier(), []
    for fold, (train, test) in enumerate(splits):
        fitted = clone(model).fit(X[train], Y[train], eps=eps[train])
        parts.append(rmm.certify(fitted, X[test], 2 * eps[test]).set_index(test).assign(fold=fold))
    ours = rmm.cross_val_certify(model, X, Y, eps, cv=3, groups=groups, scale=2)
    pd.testing.assert_frame_equal(ours, pd.concat(parts).sort_index(), check_index_type=False)
    assert not hasattr(model, "coef_")


def test_a_model_that_states_its_errors_is_trained_with_those():
    model, folds = rmm.RMClassifier(eps=0.3), KFold(3)
    ours = rmm.cross_val_certify(model, sparse.coo_array(X), Y, 0.0, cv=folds)
    scores = cross_val_predict(model, X, Y, cv=folds, method="decision_function")
    assert_allclose(ours.score_low, scores, atol=1e-3)


@pytest.mark.parametrize("groups", ["id", pd.Series(GROUPS, TABLE.index), GROUPS])
def test_the_column_of_groups_is_no_feature(groups):
    model = rmm.RMClassifier(errors={"*": "e_*"}, norm="linf")
    ours = rmm.cross_val_certify(model, TABLE.assign(id=GROUPS), Y, groups=groups, cv=3)
    pd.testing.assert_frame_equal(ours, rmm.cross_val_certify(model, TABLE, Y, groups=GROUPS, cv=3))
    assert ours.index.equals(TABLE.index)
    assert ours.groupby(GROUPS).fold.nunique().max() == 1


SEARCH = rmm.RMClassifierCV(Cs=[0.1, 1], eps_scales=[1], cv=2)
TUNERS = {
    "ours": SEARCH,
    "grid": GridSearchCV(rmm.RMClassifier(), {"C": [0.1, 1]}, cv=2, scoring=rmm.robust_scorer()),
    "threshold": TunedThresholdClassifierCV(rmm.RMClassifier(), cv=0.3, thresholds=5),
    "nested": TunedThresholdClassifierCV(SEARCH, cv=2, thresholds=5),
    "calibrated": CalibratedClassifierCV(rmm.RMClassifier(), cv=2, ensemble=False),
}


@pytest.mark.parametrize("name", TUNERS)
def test_every_fit_inside_a_tuner_has_whole_groups_and_its_own_bars(name, monkeypatch):
    from rmm._estimator import base, trials

    seen, place = [], {value: row for row, value in enumerate(X[:, 0])}
    for module in (base, trials):

        def spy(model, data, scale, prepare=module.prepare):
            seen.append(rows := [place[value] for value in data.X[:, 0]])
            assert_array_equal(data.eps._sizes["eps"], BARS[rows])
            return prepare(model, data, scale)

        monkeypatch.setattr(module, "prepare", spy)
    fold = rmm.cross_val_certify(TUNERS[name], X, Y, BARS, cv=2, groups=GROUPS).fold.to_numpy()
    assert len(seen) > 2
    for rows in seen:
        assert len(set(fold[rows])) == 1
        assert np.isin(GROUPS, GROUPS[rows]).sum() == len(rows)


@pytest.mark.parametrize("name", ["ours", "threshold"])
def test_a_folds_own_labels_have_no_say_in_its_verdicts(name):
    splits = list(KFold(2).split(X))
    shuffled = np.r_[Y[:15][::-1], Y[15:]]
    first, second = (
        rmm.cross_val_certify(TUNERS[name], X, y, BARS, cv=splits, groups=np.arange(120) // 3)
        for y in (Y, shuffled)
    )
    pd.testing.assert_frame_equal(first[:60], second[:60])
    assert not first[60:].equals(second[60:])


def test_the_report_counts_those_verdicts_even_if_a_fold_lacks_a_class():
    y, model = np.where(GROUPS == 4, "rare", Y), LogisticRegression()
    options = {"cv": LeaveOneGroupOut(), "groups": GROUPS % 4}
    verdicts = rmm.cross_val_certify(model, X, y, 0.2, **options)
    assert list(verdicts) == ["prediction", "safe", "multiple", "fold"]
    assert_array_equal(verdicts.prediction, cross_val_predict(model, X, y, **options))
    report = rmm.robust_report(model, X, y, 0.2, draws=50, **options)
    by_class = {"average": None, "zero_division": 0}
    assert_allclose(report.recall, recall_score(y, verdicts.prediction, **by_class))
    assert_allclose(report.precision, precision_score(y, verdicts.prediction, **by_class))
    is_kept = verdicts.safe & (verdicts.prediction == y)
    assert_allclose(report.certified_recall, is_kept.groupby(y).mean())
    assert_allclose(report.noisy_recall, report.recall, atol=0.1)
    assert report.recall_high["rare"] == 1  # one group tells nothing


@pytest.mark.slow
def test_folds_run_in_parallel():
    model = rmm.RMClassifier(errors={"*": "e_*"}, method="socp")
    alone, shared = (rmm.cross_val_certify(model, TABLE, Y, n_jobs=jobs) for jobs in (None, 2))
    pd.testing.assert_frame_equal(alone, shared)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (rmm.RMClassifier(), {"cv": KFold(3), "groups": GROUPS}, "trains on rows of a group"),
        (rmm.RMClassifier(), {"cv": [(range(120), range(120))]}, "trains on a row"),
        (rmm.RMClassifier(), {"cv": ShuffleSplit(2, random_state=0)}, "needs one verdict"),
        (rmm.RMClassifier(), {"groups": GROUPS[1:]}, "groups has shape"),
        (rmm.RMClassifier(), {"groups": GROUPS % 3}, "5 folds need at least 5 groups"),
        (rmm.RMClassifier(), {"groups": np.where(GROUPS, GROUPS, np.nan)}, "group is missing"),
        (rmm.RMClassifier(), {"groups": "id"}, "no pandas table with such a column"),
        (rmm.RMClassifierCV(cv=[([0], [1])]), {}, "lists rows"),
        (CalibratedClassifierCV(FrozenEstimator(LogisticRegression())), {}, "already fitted"),
        (TunedThresholdClassifierCV(LogisticRegression(), cv="prefit"), {}, "already fitted"),
        (make_pipeline(LogisticRegression()), {}, "is a Pipeline"),
        ([1.0, 1.0, 0.0], {}, "fits the model again"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_what_could_leak_is_refused(model, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rmm.cross_val_certify(model, X, Y, 0.1, **options)


def test_a_threshold_that_was_chosen_after_the_fit_is_refused(tmp_path):
    model = rmm.RMClassifier(threshold=0.5).fit(X, Y)
    assert len(rmm.cross_val_certify(model, X, Y, 0.1, cv=2)) == len(X)
    model.set_params(threshold=rmm.choose_threshold(model, X, Y, recall=0.9))
    rmm.save_model(model, tmp_path / "model.json")
    with pytest.raises(ValueError, match="threshold was set after the fit"):
        rmm.robust_report(rmm.load_model(tmp_path / "model.json"), X, Y, 0.1, cv=2)


def test_copies_of_rows_add_nothing_to_a_grouped_interval():
    once = rmm.robust_report([1.0, 1, 0], X, Y, 0.2)
    copies = pd.DataFrame(X.repeat(10, axis=0)).assign(id=np.arange(1200) // 10)
    grouped = rmm.robust_report([1.0, 1, 0], copies, Y.repeat(10), 0.2, groups="id")
    assert_allclose(grouped.drop(columns="rows"), once.drop(columns="rows"), atol=0.015)


def test_groups_come_from_a_dask_frame_unless_it_may_be_reordered():
    table = TABLE[["a", "b", "c"]].assign(id=GROUPS)
    lazy, expected = (
        dd.from_pandas(table, 3),
        rmm.robust_report([1.0, 1, 0], X, Y, 0.2, groups=GROUPS),
    )
    for rows, groups in ((lazy, "id"), (lazy.drop(columns="id"), lazy.id)):
        report = rmm.robust_report([1.0, 1, 0], rows, Y, 0.2, groups=groups)
        pd.testing.assert_frame_equal(report, expected)
    with pytest.raises(ValueError, match="Persist"):
        rmm.robust_report([1.0, 1, 0], lazy.shuffle("id"), Y, 0.2, groups="id")


def patients(random, share, shift, spread, n_groups=100):
    """Visits whose one feature is ±shift, plus a normal number that is mostly the patient's own."""
    groups = np.arange(n_groups).repeat(random.geometric(0.2, n_groups))
    y = (random.random(n_groups) < share)[groups]
    own, visit = random.normal(size=n_groups)[groups], random.normal(size=len(groups))
    return (shift * (2 * y - 1) + np.sqrt(1 - spread**2) * own + spread * visit)[:, None], y, groups


@pytest.mark.slow
@pytest.mark.parametrize(("share", "shift", "spread"), [(0.5, 1, 0.4), (0.15, 1.7, 0.2)])
def test_grouped_intervals_cover_in_500_samples_of_100_groups(share, shift, spread):
    random, truth = np.random.default_rng(1), {}
    shares = np.array([1 - share, share])
    for prefix, recall in (("", normal.cdf(shift)), ("certified_", normal.cdf(shift - 0.3))):
        truth[prefix + "recall"] = recall
        truth[prefix + "precision"] = (
            shares * recall / (shares * recall + (1 - shares) * (1 - recall))
        )
    reports = []
    for _ in range(500):
        rows, y, groups = patients(random, share, shift, spread)
        reports.append(rmm.robust_report([1.0], rows, y, 0.3, groups=groups))
    for name, value in truth.items():
        low, high = (np.array([one[name + end] for one in reports]) for end in ("_low", "_high"))
        assert ((low <= value) & (value <= high)).mean(axis=0).min() >= 0.9
        normal_width = 2 * 1.96 * np.std([one[name] for one in reports], axis=0)
        assert ((high - low).mean(axis=0) < 3 * normal_width).all()


@pytest.mark.parametrize("share", [0.5, 0.95, 0.99])
@pytest.mark.parametrize("correlation", [0.01, 0.5, 0.99])
def test_grouped_intervals_cover_though_groups_differ_widely_in_size(share, correlation):
    """500 samples of 100 groups, side by side."""
    random = np.random.default_rng(0)
    sizes = np.ceil(random.lognormal(1, 1, (100, 500))).astype(int)
    luck = normal.ppf(share) + np.sqrt(correlation) * random.normal(size=sizes.shape)
    hits = random.binomial(sizes, normal.cdf(luck / np.sqrt(1 - correlation))).astype(float)
    low, high = grouped_interval(hits, sizes - hits, 0.95)
    assert ((low <= share) & (share <= high)).mean() >= 0.92


def test_draws_add_the_flips_of_each_folds_model():
    model, splits = rmm.RMClassifier(), list(KFold(3).split(X))
    ours = rmm.cross_val_certify(model, X, Y, BARS, cv=splits, draws=10)
    for train, test in splits:
        fitted = clone(model).fit(X[train], Y[train], eps=BARS[train])
        deviations = np.linalg.norm(BARS[test] * fitted.coef_, axis=1)
        assert_allclose(
            ours.flip[test], normal.sf(abs(fitted.decision_function(X[test])) / deviations)
        )
