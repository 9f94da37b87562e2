import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression

import rmm

N, P = 90, 3
BARS = np.random.default_rng(0).uniform(0.05, 0.6, (N, P))
EPS = {"scalar": 0.4, "row": BARS[:, 0], "column": BARS[:, :1], "feature": BARS[:1], "cell": BARS}
ROW_CHUNKS = (40, 0, 1, 49)

binary_and_multiclass = pytest.mark.parametrize("k", [2, 3])


def blobs(k):
    return make_blobs(N, P, centers=k, center_box=(-3, 3), random_state=1)


def unknown(array):
    """The same Dask array, having forgotten how long its chunks are."""
    return array.map_blocks(np.asarray, chunks=((np.nan,) * array.numblocks[0], *array.chunks[1:]))


def chunked(values, rows, known=True):
    if np.ndim(values) == 0:
        return values
    array = da.from_array(values, chunks=(rows, 2)[: values.ndim])
    return array if known else unknown(array)


class Source:
    """X on Dask, counting how often its last block is read."""

    def __init__(self, X, known=True):
        self.passes = 0
        array = da.from_array(X, chunks=(ROW_CHUNKS, -1))
        array = array.map_blocks(self._read, meta=X[:0], name=f"source-{id(self)}")
        self.X = array if known else unknown(array)

    def _read(self, block):
        self.passes += len(block) == ROW_CHUNKS[-1]
        return block


@pytest.mark.parametrize("shape", EPS)
@pytest.mark.parametrize("eps_form", ["memory", "known", "unknown"])
@pytest.mark.parametrize("known", [True, False])
def test_any_chunking_gives_the_in_memory_certificates(known, eps_form, shape):
    X, y = blobs(3)
    model, eps = LogisticRegression().fit(X, y), EPS[shape]
    lazy_X, lazy_y = chunked(X, ROW_CHUNKS, known), chunked(y, 17, known)
    lazy_eps = eps if eps_form == "memory" else chunked(eps, 25, eps_form == "known")

    radii = rmm.certified_radius(model, lazy_X, lazy_eps, norm="linf")
    attacked = rmm.attack(model, lazy_X, lazy_y, lazy_eps, norm="linf")
    np.testing.assert_allclose(radii.compute(), rmm.certified_radius(model, X, eps, norm="linf"))
    np.testing.assert_allclose(attacked.compute(), rmm.attack(model, X, y, eps, norm="linf"))
    expected = rmm.robust_accuracy(model, X, y, eps)
    assert rmm.robust_accuracy(model, lazy_X, lazy_y, lazy_eps) == expected
    assert rmm.robust_accuracy(model, X, lazy_y, lazy_eps) == expected


@binary_and_multiclass
@pytest.mark.parametrize("known", [True, False])
def test_prediction_is_lazy_and_each_score_reads_x_once(k, known):
    X, y = blobs(k)
    y, eps, source = np.array(["b", "c", "a"])[y], EPS["row"], Source(X, known)
    model = rmm.RMClassifier().fit(X, y)
    lazy_y, lazy_eps, weights = chunked(y, 17), chunked(eps, 25, known), chunked(BARS[:, 1], 30)
    scores, labels = model.decision_function(source.X), model.predict(source.X)
    radii = rmm.certified_radius(model, source.X, lazy_eps)
    assert source.passes == 0

    assert model.score(source.X, lazy_y, weights) == model.score(X, y, BARS[:, 1])
    assert source.passes == 1
    found = rmm.robust_accuracy(model, source.X, lazy_y, lazy_eps, sample_weight=weights)
    assert found == rmm.robust_accuracy(model, X, y, eps, sample_weight=BARS[:, 1])
    assert source.passes == 2

    scores, labels, radii = dask.compute(scores, labels, radii)
    np.testing.assert_allclose(scores, model.decision_function(X))
    np.testing.assert_array_equal(labels, model.predict(X))
    np.testing.assert_allclose(radii, rmm.certified_radius(model, X, eps))


@binary_and_multiclass
@pytest.mark.parametrize("known", [True, False])
def test_fit_gives_the_in_memory_model(k, known):
    X, y = blobs(k)
    eps, weights = EPS["row"] / 2, BARS[:, 1]
    ours, theirs = (rmm.RMClassifier(class_weight="balanced", tol=1e-9) for _ in range(2))
    ours.fit(
        chunked(X, ROW_CHUNKS, known), chunked(y, 17, known), chunked(weights, 30), chunked(eps, 25)
    )
    theirs.fit(X, y, weights, eps)
    np.testing.assert_allclose(ours.objective_, theirs.objective_, rtol=2e-9)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


@pytest.mark.parametrize(
    ("k", "options", "make"),
    [
        (2, {}, lambda bars: bars[:, 0]),
        (2, {"C": None}, lambda bars: 0),
        (3, {"norm": "linf"}, lambda bars: bars),
        (3, {"norm": "linf", "multi_class": "ovo", "loss": "logistic"}, lambda bars: bars),
        (2, {"fit_intercept": False}, lambda bars: rmm.sets.Box(bars, 0.1, clip=(-9, 900))),
        (2, {"eps_scale": 0.5, "l1_ratio": 0.5}, lambda bars: rmm.sets.Box(bars / 2, bars)),
        (2, {"eps_scale": 0, "norm": "linf"}, lambda bars: bars),
    ],
)
def test_standardize_gives_the_in_memory_model(k, options, make):
    X, y = blobs(k)
    X, weights = (
        np.c_[X[:, 0] * 30 + 500, X[:, 1], np.full(N, 0.1)],
        BARS[:, 1] * (BARS[:, 2] > 0.1),
    )
    X[:, 1] += 9 * y * ("C" in options)
    lazy, lazy_eps = chunked(X, ROW_CHUNKS, known=k == 2), make(chunked(BARS, 25, known=k == 2))
    ours, theirs = (rmm.RMClassifier(standardize=True, tol=1e-10, **options) for _ in range(2))
    ours.fit(lazy, chunked(y, 17), weights, lazy_eps)
    theirs.fit(X, y, weights, make(BARS))
    np.testing.assert_allclose(ours.objective_, theirs.objective_, rtol=1e-9)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert rmm.verify(ours, X, y, make(BARS))
    assert rmm.verify(theirs, lazy, y, lazy_eps)


@pytest.mark.parametrize(
    ("value", "message"),
    [(np.nan, "NaN in row 77, column 1"), (1e200, "Column 1 of X is too large")],
)
def test_standardize_names_a_bad_value(value, message):
    X, y = blobs(2)
    X[77, 1] = value
    with pytest.raises(ValueError, match=message):
        rmm.RMClassifier(standardize=True).fit(chunked(X, 25), y)


@pytest.mark.parametrize("known", [True, False])
def test_fit_reads_x_no_more_than_the_solver_does(known):
    X, y = blobs(2)
    for_fit, for_solver = Source(X, known), Source(X, known)
    rmm.RMClassifier().fit(for_fit.X, chunked(y, 17), eps=chunked(EPS["row"], 25))
    rmm.solve_rm(for_solver.X, y, EPS["row"], C=1, fit_intercept=True)
    assert for_fit.passes == for_solver.passes > 0


def test_a_dask_data_frame_keeps_its_feature_names():
    X, y = blobs(2)
    frame = pd.DataFrame(X, columns=list("abc")).assign(
        label=np.array(["no", "yes"])[y], r=EPS["row"]
    )
    lazy, features = dd.from_pandas(frame, npartitions=4), list("abc")
    model = rmm.RMClassifier().fit(lazy[features], lazy["label"], eps=lazy["r"])
    assert model.feature_names_in_.tolist() == features
    assert (
        model.predict(lazy[features]).compute().tolist() == model.predict(frame[features]).tolist()
    )
    for eps in ("r", ["r", "r", "r"]):
        found = rmm.robust_accuracy(model, lazy[features], lazy["label"], lazy[eps])
        assert found == rmm.robust_accuracy(model, frame[features], frame["label"], frame[eps])
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(lazy[features[::-1]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", ["Int64", "category", "string"])
def test_pandas_labels_and_a_lazy_scalar_eps_are_read(dtype):
    X, y = blobs(2)
    labels = pd.Series(y).astype(dtype)
    lazy_y, lazy_eps = dd.from_pandas(labels, 3), dd.from_pandas(pd.Series([0.1, 0.3]), 2).max()
    model = rmm.RMClassifier().fit(chunked(X, 40), lazy_y, eps=lazy_eps)
    found = rmm.robust_accuracy(model, chunked(X, 40), lazy_y, lazy_eps)
    assert found == rmm.robust_accuracy(rmm.RMClassifier(eps=0.3).fit(X, labels), X, labels, 0.3)


@pytest.mark.parametrize(
    ("model", "eps", "message"),
    [
        (rmm.RMClassifier(C=None, standardize=True), 0.1, "standardize=True.*hard margin"),
        (rmm.RMClassifierCV(), 0.1, "Search on a sample in memory"),
        (rmm.RMClassifier(), chunked(BARS, 25), "a bar per cell"),
        (rmm.RMClassifier(C=None, norm="linf"), 0.1, "boxes under the hard margin"),
        (rmm.RMClassifier(norm="l1"), 0.1, "ℓ1 sets"),
        (rmm.RMClassifier(method="socp"), 0.1, "cvxpy needs X in memory"),
    ],
)
def test_what_cannot_work_is_refused_before_x_is_read(model, eps, message):
    X, y = blobs(2)
    source = Source(X, known=False)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(source.X, y, eps=eps)
    assert source.passes == 0


@pytest.mark.parametrize("function", [rmm.robust_accuracy, rmm.attack])
@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("X", lambda X: np.where(X[77, 1] == X, np.nan, X), "X is NaN in row 77"),
        ("eps", lambda eps: np.where(eps == eps[77], -1, eps), "from row 75: .* in row 2"),
        ("eps", lambda eps: eps[1:], r"eps has shape \(89,\)"),
        ("eps", lambda eps: eps[None, :2], r"\(1, 2\), but X has 3 features"),
        ("y", lambda y: y[1:], r"y has shape \(89,\)"),
    ],
)
def test_bad_blocks_are_named(function, name, spoil, message):
    X, y = blobs(2)
    inputs = {"X": X, "y": y, "eps": EPS["row"]}
    inputs[name] = spoil(inputs[name])
    lazy = {key: chunked(values, 25) for key, values in inputs.items()}
    with pytest.raises(ValueError, match=message):
        dask.compute(function(LogisticRegression().fit(X, y), **lazy))
