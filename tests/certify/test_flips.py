"""``flip_probability`` against closed forms, and against simulations that only call ``predict``."""

import tracemalloc
from types import SimpleNamespace

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import norm as normal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import rmm
from rmm.features import Linear, Log, Ramps, Rules
from rmm.sets import Ball, Box, Budget, Custom, Ellipsoid

random = np.random.default_rng(0)
X = random.uniform(1, 5, (300, 3))
Y2 = (X[:, 0] * X[:, 1] + X[:, 2] + random.normal(0, 1, 300) > 11).astype(int)
Y3 = np.array(["a", "b", "c"])[Y2 + (X[:, 0] - X[:, 2] > 1)]
ROWS = X[:25]
BARS, OTHER_BARS = random.uniform(0, 0.7, (2, *ROWS.shape))
FACTORS = random.normal(0, 0.3, (len(ROWS), 3, 3))
DRAWS = 4000

# Each set, and how it moves the rows by standard normal numbers z of shape (draws, n, p).
SETS = {
    "radius": (0.4, lambda z: ROWS + 0.4 * z),
    "ball": (Ball(BARS[:, 0], order=3), lambda z: ROWS + BARS[:, :1] * z),
    "diamond": (Ball(0.3, order=1), lambda z: ROWS + 0.3 * z),
    "bars": (BARS, lambda z: ROWS + BARS * z),
    "shared bars": (2 * Box(BARS[:1]), lambda z: ROWS + 2 * BARS[:1] * z),
    "lopsided": (Box(BARS, OTHER_BARS), lambda z: ROWS + np.where(z < 0, BARS, OTHER_BARS) * z),
    "clipped": (Box(1.0, clip=(1, 5)), lambda z: np.clip(ROWS + z, 1, 5)),
    "covariance": (Ellipsoid(FACTORS[0].T @ FACTORS[0]), lambda z: ROWS + z @ FACTORS[0]),
    "covariances": (
        Ellipsoid(FACTORS.mT @ FACTORS),
        lambda z: ROWS + np.einsum("dnk,nkp->dnp", z, FACTORS),
    ),
}
MODELS = {
    "line": (rmm.RMClassifier(threshold=0.3), Y2),
    "rules": (rmm.RMClassifier(features=Rules(12), eps=0.1), Y2),
    "pairs": (rmm.RMClassifier(multi_class="ovo"), Y3),
    "pipeline": (make_pipeline(StandardScaler(), LogisticRegression()), Y3),
}
MORE_MODELS = {
    "ramps": (rmm.RMClassifier(features=[Log([0]), Ramps(4)]), Y3),
    "rules of sums": (rmm.RMClassifier(features=[Linear([[1, 1, 0], [1, 0, -1]]), Rules(8)]), Y3),
    "default rules": (rmm.RMClassifier(features=Rules(), eps=0.1, norm="linf"), Y2),
    "line of sums": (rmm.RMClassifier(features=Linear([[1, 1, 0], [1, 0, -1]])), Y2),
    "rules of logarithms": (rmm.RMClassifier(features=[Log(), Rules(8)], eps=0.1), Y2),
    "wrapped": (FixedThresholdClassifier(LogisticRegression(), threshold=0.8), Y2),
    "rest": (LogisticRegression(), Y3),
    "votes": (SVC(kernel="linear"), Y3),
    "boosting": (HistGradientBoostingClassifier(max_iter=10), Y2),
}


def simulated(model, move, rows=ROWS):
    moved = move(np.random.default_rng(1).standard_normal((DRAWS, *rows.shape)))
    labels = model.predict(moved.reshape(-1, rows.shape[1])).reshape(DRAWS, -1)
    return (labels != model.predict(rows)).mean(axis=0)


def assert_agree(ours, theirs):
    """Two independent estimates, within 4.5 standard errors."""
    mean = (np.asarray(ours) + theirs) / 2
    assert (abs(ours - theirs) <= 4.5 * np.sqrt(2 * mean * (1 - mean) / DRAWS) + 1 / DRAWS).all()


@pytest.mark.parametrize(
    "name", [*MODELS, *(pytest.param(name, marks=pytest.mark.slow) for name in MORE_MODELS)]
)
def test_every_distribution_agrees_with_a_simulation(name):
    model, y = (MODELS | MORE_MODELS)[name]
    model.fit(X, y)
    for eps, move in SETS.values():
        table = rmm.flip_probability(model, ROWS, eps, draws=DRAWS)
        assert list(table) == ["prediction", "flip", "flip_high"]
        assert_array_equal(table.prediction, model.predict(ROWS))
        assert_agree(table.flip, simulated(model, move))
        assert table.flip.max() > 0.02
        assert (table.flip <= table.flip_high).all()


@pytest.mark.parametrize("eps", [BARS, Box(BARS), Box(BARS, BARS), Box(BARS, clip=(None, None))])
def test_a_line_is_exact_far_into_the_tail(eps):
    w, b = np.array([1.0, -2.0, 0.5]), 1.0
    expected = normal.sf(abs(ROWS @ w + b) / np.linalg.norm(0.5 * BARS * w, axis=1))
    for rows in (ROWS, sparse.csr_array(ROWS)):
        table = rmm.flip_probability((w, b), rows, eps, scale=0.5, draws=1)
        assert_allclose(table.flip, expected, rtol=1e-9)
        assert_array_equal(table.flip_high, table.flip)
    assert 0 < expected[expected > 0].min() < 1e-20


def test_an_endless_bar_matters_only_if_the_model_reads_its_column():
    box = Box([[1.0, np.inf]])
    flips = [rmm.flip_probability([1.0, w], [[2.0, 0.0]], box).flip[0] for w in (0, 0.01)]
    assert flips == pytest.approx([normal.sf(2), 1])


def test_a_row_on_the_boundary_flips_half_the_time_unless_it_is_exact():
    assert rmm.flip_probability([1.0], [[0.0], [0.0]], [1.0, 0.0]).flip.tolist() == [0.5, 0]


class Step:
    """It has nothing but ``predict``."""

    def predict(self, X):
        return np.where(np.asarray(X)[:, 0] > 0, "up", "down")


@pytest.mark.parametrize("confidence", [0.8, 0.95])
@pytest.mark.parametrize("model", [Step(), [1.0]], ids=["drawn", "with certificates"])
def test_flip_high_holds_at_its_confidence(model, confidence):
    rows, box = np.linspace(0.01, 3, 3000)[:, None], Box(1.0, clip=(-9, 9))
    table = rmm.flip_probability(model, rows, box, draws=200, confidence=confidence)
    assert (table.flip_high >= normal.sf(rows[:, 0])).mean() >= confidence
    assert table.flip.mean() == pytest.approx(normal.sf(rows).mean(), abs=0.002)
    assert (table.flip_high - table.flip).max() < 0.07


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(list(SETS)), st.floats(0.1, 3))
def test_certificates_save_draws_and_change_no_count(curved_models, seed, kind, scale):
    """Behind ``predict`` alone, a model gets the same draws, and each one is predicted."""
    model, options = curved_models[seed % len(curved_models)], {"draws": 150, "random_state": seed}
    ours, theirs = (
        rmm.flip_probability(judged, ROWS, SETS[kind][0], scale=scale, **options)
        for judged in (model, SimpleNamespace(predict=model.predict))
    )
    assert_array_equal(ours.flip, theirs.flip)
    assert (ours.flip_high <= theirs.flip_high).all()


@pytest.fixture(scope="module")
def curved_models():
    return [
        rmm.RMClassifier(features=features, eps=0.05, norm=norm).fit(X, Y3)
        for features, norm in ((None, "l2"), (Ramps(3), "linf"), (Rules(4), "l2"))
    ]


def test_a_certificate_bounds_what_no_draw_could():
    table = rmm.flip_probability([1.0, 0.0], [[6.0, 0.0]], Box(1.0, 2.0), draws=100)
    assert normal.sf(6) <= table.flip_high[0] <= 4.1 * normal.sf(6)


def test_unknown_cells_count_against_a_row():
    """The label follows a + b, and a is exact but for its gaps, limits and blank bars."""
    train = pd.DataFrame(X[:, :2], columns=["a", "b"]).assign(e_a=0.0, e_b=0.5)
    options = {"errors": {"*": "e_*"}, "norm": "linf", "missing": "range"}
    model = rmm.RMClassifier(**options).fit(train, train.a + train.b > 6)
    a, b = [np.nan, "<2", ">2", 3, 3, np.nan], [5.6, 3.5, 3.5, 3.5, 3.5, np.nan]
    new = pd.DataFrame({"a": a, "b": b, "e_a": [0, 0, 0, np.nan, np.inf, 0], "e_b": 0.5})
    w, worst = model.coef_[0], np.array([[X[:, 0].min(), 5.6], [2, 3.5]])
    expected = [*normal.sf((worst @ w + model.intercept_) * [1, -1] / (0.5 * w[1])), 1, 1, 1, 1]
    assert_allclose(rmm.flip_probability(model, new).flip, expected, rtol=1e-6)
    model.set_params(clip=(-99, 99)).fit(train, train.a + train.b > 6)  # which takes draws
    assert_agree(rmm.flip_probability(model, new, draws=DRAWS).flip, np.array(expected))


@pytest.mark.parametrize("features", [None, Ramps(3)])
def test_categories_and_marked_gaps_stay_as_they_are(features):
    table = np.column_stack([X[:, :2], X[:, 2] > 3])
    table[::7, 1] = np.nan
    options = {"categorical_features": [2], "missing": "indicator", "features": features}
    model = rmm.RMClassifier(**options).fit(table, Y2)
    rows = table[:25]
    theirs = simulated(model, lambda z: rows + z * [0.5, 0.5, 0], rows)
    for eps in (0.5, Ellipsoid(0.25 * np.array([[1, 0, 0.5], [0, 1, 0], [0.5, 0, 1]]))):
        assert_agree(rmm.flip_probability(model, rows, eps, draws=DRAWS).flip, theirs)


def test_a_draw_without_a_logarithm_is_predicted_as_a_tiny_value():
    model = rmm.RMClassifier(features=Log()).fit([[1.0], [100.0]], [0, 1])  # the boundary is 10
    flips = rmm.flip_probability(model, [[0.5], [20.0]], [0.5, 20], draws=DRAWS).flip
    assert_agree(flips, normal.sf([19, 0.5]))
    model = rmm.RMClassifier(features=[Linear([[2.0]]), Log()]).fit([[1.0], [100.0]], [0, 1])
    with pytest.raises(ValueError, match="A drawn error takes a sum"):
        rmm.flip_probability(model, [[20.0]], 20.0)


def test_a_pipeline_sees_its_text_and_its_gaps():
    table = pd.DataFrame({"x": X[:, 0], "kind": pd.Categorical(Y3), "y": X[:, 1]}, X[:, 2])
    table.iloc[::9, 2] = np.nan
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    model = make_pipeline(encoder, HistGradientBoostingClassifier(max_iter=5)).fit(table, Y2)
    rows, bars = table[:25], np.where(table[:25].isna(), np.nan, 0.8)
    many = pd.concat([rows] * DRAWS)
    many[["x", "y"]] += 0.8 * np.random.default_rng(1).standard_normal((len(many), 2))
    theirs = (model.predict(many).reshape(DRAWS, -1) != model.predict(rows)).mean(axis=0)
    ours = rmm.flip_probability(model, rows, bars, draws=DRAWS)
    assert ours.index.equals(rows.index)
    assert_agree(ours.flip.to_numpy(), theirs)
    lazy = rmm.flip_probability(model, dd.from_pandas(rows, 3, sort=False), 0.8, draws=DRAWS)
    pd.testing.assert_frame_equal(lazy.compute(), ours)


@pytest.mark.parametrize("name", ["rules", "pairs", "pipeline"])
def test_a_row_gets_one_answer_whatever_comes_with_it(name):
    model, y = MODELS[name]
    frame = pd.DataFrame(X, columns=list("uvw"), index=np.arange(300) * 2)
    model.fit(frame, y)
    rows, flips = frame[:25], lambda *data: rmm.flip_probability(model, *data, draws=300)
    whole = flips(rows, BARS)
    pd.testing.assert_frame_equal(flips(rows[::-2], BARS[::-2]), whole[::-2])
    pd.testing.assert_frame_equal(flips(dd.from_pandas(rows, 4), BARS).compute(), whole)
    bars = dd.from_pandas(pd.DataFrame(BARS, rows.index, rows.columns), 2)
    pd.testing.assert_frame_equal(flips(dd.from_pandas(rows, 2), bars).compute(), whole)
    other = rmm.flip_probability(model, rows, BARS, draws=300, random_state=1)
    assert not other.flip.equals(whole.flip)


def test_nothing_is_read_from_dask_until_it_is_asked_for():
    reads = []
    rows = da.from_array(ROWS - 3, (7, 3))
    rows = rows.map_blocks(lambda block: reads.append(1) or block, meta=ROWS[:0])
    for model in (Step(), [1.0, 0, 0]):
        reads.clear()
        lazy = rmm.flip_probability(model, rows, Box(BARS, OTHER_BARS))
        assert not reads
        expected = rmm.flip_probability(model, ROWS - 3, Box(BARS, OTHER_BARS))
        assert lazy.compute().to_dict() == expected.to_dict()


def test_memory_does_not_grow_with_the_draws():
    def peak(draws):
        tracemalloc.start()
        rmm.flip_probability([1.0, 1, 1], ROWS[:8] - 3, Box(2.0, 3.0), draws=draws)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(500_000) < 1.5 * peak(100_000) < 60e6


def test_a_terminal_is_shown_the_progress(monkeypatch, capsys):
    monkeypatch.setattr("rmm._certify.chances._PATIENCE", 0)
    rmm.flip_probability(Step(), ROWS, 1.0)
    assert not capsys.readouterr().err
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    rmm.flip_probability(Step(), ROWS, 1.0)
    assert "Drawing errors" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "eps", "options", "message"),
    [
        ([1.0, 1, 1], Budget(BARS, 1), {}, "A Budget set is no distribution"),
        (Step(), Budget(BARS, 0), {}, "A Budget set is no distribution"),
        ([1.0, 1, 1], 1.0, {"draws": 0}, "draws must be a positive"),
        ([1.0, 1, 1], 1.0, {"confidence": 95}, "confidence must be"),
        ([1.0, 1, 1], 1.0, {"random_state": -1}, "random_state must be"),
        ([1.0, 1, 1], BARS[:3], {}, "eps has shape"),
        (Step(), BARS[:3], {}, "eps has shape"),
        (Step(), None, {}, "states no errors of its own"),
        (Step(), np.where(BARS > 0.6, np.inf, 1), {}, "not finite in row"),
        (LinearRegression().fit(X, X[:, 0]), 1.0, {}, "does not predict one class"),
    ],
)
def test_refusals(model, eps, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rmm.flip_probability(model, ROWS, eps, **options)


def test_a_custom_set_is_refused():
    import cvxpy as cp

    with pytest.raises(ValueError, match="A Custom set is no distribution"):
        rmm.robust_report(
            [1.0, 1, 1], X, Y2, Custom(1, norm=cp.norm1, dual_norm=cp.norm_inf), draws=10
        )


@pytest.mark.parametrize("name", ["line", "pairs"])
def test_the_noisy_report_counts_simulated_predictions(name):
    model, y = MODELS[name]
    model.fit(X, y)
    moved = X + 0.6 * np.random.default_rng(1).standard_normal((500, *X.shape))
    pairs = pd.crosstab(np.tile(y, 500), model.predict(moved.reshape(-1, 3))).to_numpy()
    report = rmm.robust_report(model, X, y, 0.3, scale=2, draws=500)
    assert_allclose(report.noisy_recall, pairs.diagonal() / pairs.sum(axis=1), atol=0.01)
    assert_allclose(report.noisy_precision, pairs.diagonal() / pairs.sum(axis=0), atol=0.01)
    lazy = rmm.robust_report(model, da.from_array(X, (70, 3)), y, 0.3, scale=2, draws=500)
    pd.testing.assert_frame_equal(lazy, report)


def test_with_no_errors_to_draw_the_noisy_report_is_the_certified_one():
    table = np.where(np.random.default_rng(2).random(X.shape) < 0.04, np.nan, X)
    model = rmm.RMClassifier(missing="range").fit(table, Y3)
    report = rmm.robust_report(model, table, Y3, 0.0, draws=3)
    assert_allclose(report.noisy_recall, report.certified_recall)
    assert_allclose(report.noisy_precision, report.certified_precision)
    assert (report.noisy_recall < report.recall).any()
