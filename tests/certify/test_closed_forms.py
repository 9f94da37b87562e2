"""On linear models, every figure equals its closed form."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression

import rmm
from rmm.sets import Box, Ellipsoid

DUALS = {"l2": 2, "linf": 1, "l1": np.inf}
cases = given(st.integers(0, 10**6), st.sampled_from(list(DUALS)), st.integers(2, 4))


def draw(seed, k, n=40, p=4):
    random = np.random.default_rng(seed)
    model = LogisticRegression()
    model.classes_, rows = np.array(list("abcd")[:k]), 1 if k == 2 else k
    model.coef_, model.intercept_ = random.normal(size=(rows, p)), random.normal(size=rows)
    W, b = model.coef_, model.intercept_
    if k == 2:
        W, b = np.vstack([0 * W, W]), np.r_[0, b]
    X, bars = random.normal(size=(n, p)), random.uniform(0, 0.6, (n, p))
    y = model.classes_[(X @ W.T + b + random.normal(size=(n, k))).argmax(axis=1)]
    return model, W, b, X, y, bars


def leads_and_reaches(W, b, X, bars, norm):
    """Both of shape (n, k, k): of the first class over the second."""
    steps = W[:, None] - W[None]
    reach = np.linalg.norm(bars[:, None, None] * steps, DUALS[norm], axis=-1)
    return np.einsum("np,jkp->njk", X, steps) + b[:, None] - b[None], reach


@settings(max_examples=25)
@cases
def test_certify(seed, norm, k):
    model, W, b, X, _, bars = draw(seed, k)
    found = rmm.certify(model, pd.DataFrame(X, index=np.arange(40)[::-1]), bars, norm=norm)
    lead, reach = leads_and_reaches(W, b, X, bars, norm)
    own = (X @ W.T + b).argmax(axis=1)
    with np.errstate(invalid="ignore"):
        multiple = np.nanmin((lead / reach)[np.arange(40), own], axis=1)
    assert found.index.tolist() == list(range(40))[::-1]
    assert found.prediction.tolist() == model.predict(X).tolist()
    assert found.safe.tolist() == (multiple > 1).tolist()
    np.testing.assert_allclose(found.multiple, multiple)
    assert ("score_low" in found) == (k == 2)
    if k == 2:
        np.testing.assert_allclose(found.score_low, (lead - reach)[:, 1, 0])
        np.testing.assert_allclose(found.score_high, (lead + reach)[:, 1, 0])
    sparse = rmm.certify(model, csr_array(X), bars, norm=norm)
    pd.testing.assert_frame_equal(sparse, found.reset_index(drop=True))


@settings(max_examples=25)
@cases
def test_report(seed, norm, k):
    model, W, b, X, y, bars = draw(seed, k)
    report = rmm.robust_report(model, X, y, bars, norm=norm, confidence=0.9)
    lead, reach = leads_and_reaches(W, b, X, bars, norm)
    beats = lead > reach
    assert report.index.tolist() == model.classes_.tolist()
    for c, (label, line) in enumerate(report.iterrows()):
        own, put = y == label, model.predict(X) == label
        stays, may_enter = beats[:, c].sum(axis=1) == k - 1, ~beats[:, :, c].any(axis=1)
        assert line["rows"] == own.sum()
        for prefix, kept, entered in (("", put, put), ("certified_", stays, may_enter)):
            F, wrong = int((own & kept).sum()), int((~own & entered).sum())
            assert line[f"{prefix}f1"] == pytest.approx(2 * F / max(own.sum() + F + wrong, 1))
            for name, n in (("recall", int(own.sum())), ("precision", F + wrong)):
                expected = (F / n, *binomtest(F, n).proportion_ci(0.9)) if n else (0, 0, 1)
                found = [line[prefix + name + end] for end in ("", "_low", "_high")]
                np.testing.assert_allclose(found, expected, atol=1e-9)


@settings(max_examples=60)
@cases
def test_explain(seed, norm, k):
    model, W, b, X, _, bars = draw(seed, k, n=1)
    bars, q = 3 * bars, DUALS[norm]
    table = rmm.explain(model, X, bars, norm=norm)
    scores = W @ X[0] + b
    own, *rivals = np.argsort(-scores)
    first, second = (1, 0) if k == 2 else (own, rivals[0])
    expected = np.r_[(W[first] - W[second]) * X[0], b[first] - b[second]]
    assert table.index.tolist() == [0, 1, 2, 3, "intercept"]
    np.testing.assert_allclose(table.contribution, expected)
    np.testing.assert_allclose(table.at_risk, np.r_[abs(W[own] - W[rivals[0]]) * bars[0], 0])
    for j in range(4):
        factors = [1.0]
        for rival in rivals:
            lead, costs = scores[own] - scores[rival], abs(W[own] - W[rival]) * bars[0]
            rest = np.linalg.norm(np.delete(costs, j), q)
            left = np.nan if rest >= lead else lead if q > 2 else (lead**q - rest**q) ** (1 / q)
            factors.append(left / costs[j])
        np.testing.assert_allclose(table.bar_needed.iloc[j], np.min(factors), rtol=1e-6)


def test_a_lopsided_clipped_box_counts_only_the_side_that_hurts():
    box = Box([[3.0, 9.0]], [[9.0, 0.5]], clip=(0, 10))
    table = rmm.explain(([1.0, -1.0], 0.0), [[2.5, 1.0]], box)
    assert table.at_risk.tolist() == [2.5, 0.5, 0]
    np.testing.assert_allclose(table.bar_needed, [1 / 3, np.nan, np.nan], rtol=1e-6)
    found = rmm.certify([1.0, -1.0], [[2.5, 1.0]], box).iloc[0]
    assert (found.prediction, found.safe) == (1, False)
    assert -1.5 - 1e-11 < found.score_low < -1.5
    assert 10 < found.score_high < 10 + 1e-11


@pytest.mark.parametrize(
    ("eps", "needed"),
    [
        (2.0, np.nan),
        (Ellipsoid([[4.0, 0.5], [0.5, 0.25]]), np.nan),
        (Ellipsoid([[4.0, 0.0], [0.0, 0.25]]), 0.5),
        (Box(2.0), 0.5),
    ],
)
def test_only_a_set_with_a_bar_for_each_column_has_a_bar_needed(eps, needed):
    table = rmm.explain([1.0, 0.0], [[1.0, 5.0]], eps)
    np.testing.assert_allclose(table.at_risk, [2, 0, 0])
    np.testing.assert_allclose(table.bar_needed.iloc[0], needed, rtol=1e-6)


def test_a_wide_sparse_row_is_explained():
    row = csr_array(([1.0], ([0], [7])), shape=(1, 200_000))
    table = rmm.explain(np.ones(200_000), row, 0.1, norm="linf")
    assert table.contribution.sum() == 1
    assert table.bar_needed.isna().all()


def test_bad_input_is_named():
    model, _, _, X, y, _ = draw(0, 2)
    with pytest.raises(ValueError, match="takes one row, but X has 40"):
        rmm.explain(model, X, 0.1)
    with pytest.raises(ValueError, match="X is a Series"):
        rmm.explain(model, pd.Series(X[0]), 0.1)
    with pytest.raises(ValueError, match="confidence must be above 0 and below 1"):
        rmm.robust_report(model, X, y, 0.1, confidence=95)
    with pytest.raises(ValueError, match="y is 'z' in row 0"):
        rmm.robust_report(model, X, ["z", *y[1:]], 0.1)
    for call in (rmm.certify, rmm.explain, lambda *given: rmm.robust_report(*given, y[:1])):
        with pytest.raises(ValueError, match="states no errors"):
            call(model, X[:1])
