"""Models that are not linear in X, judged by moving the rows."""

from itertools import product

import numpy as np
import pytest

import rmm
from rmm.features import Linear, Log, Ramps, Rules
from rmm.sets import Box

pytestmark = pytest.mark.filterwarnings("ignore::rmm.RMWarning")

random = np.random.default_rng(0)
X, BARS = random.uniform(1, 4, (200, 3)), random.uniform(0, 0.5, (200, 3))
DISTANCE = np.hypot(X[:, 0] - 2.5, X[:, 1] - 2) + 0.2 * X[:, 2]
MAPS = {
    "ramps": Ramps(4),
    "log": Log(),
    "rules": Rules(max_rules=8, max_columns=1),
    "mixed": [Linear([[1, 1, 0], [1, -1, 0], [0, 0, 1]]), Ramps(4)],
}


def fit(maps, k, **options):
    y = np.digitize(DISTANCE, np.quantile(DISTANCE, np.arange(1, k) / k))
    return rmm.RMClassifier(C=10, features=MAPS[maps], **options).fit(X, y), y


@pytest.mark.parametrize(("maps", "k", "norm"), list(product(MAPS, [2, 3], ["linf", "l2"])))
def test_shrinking_a_bar_by_bar_needed_makes_the_row_safe_and_no_less_does(maps, k, norm):
    model, _ = fit(maps, k, norm=norm, threshold=0.1 if k == 2 else 0.0)
    verdicts, cured = rmm.certify(model, X, BARS), 0
    for i in verdicts.index[verdicts.multiple.between(0.5, 1)][:5]:
        row, bars = X[[i]], BARS[[i]]
        table = rmm.explain(model, row, bars)
        if k == 2:
            assert table.contribution.sum() == pytest.approx(model.decision_function(row)[0])
        for j, factor in enumerate(table.bar_needed[:-1]):
            tried = [0.0] if np.isnan(factor) else [factor, factor + 1e-6]
            scales = np.where(np.arange(3) == j, np.c_[tried], 1)
            safe = rmm.certify(model, row[[0] * len(tried)], bars * scales).safe.tolist()
            assert safe == ([False] if np.isnan(factor) else [True, False])
            cured += not np.isnan(factor)
    assert cured
    i = verdicts.safe.idxmax()
    assert (rmm.explain(model, X[[i]], BARS[[i]]).bar_needed[:-1] == 1).all()


@pytest.mark.parametrize("maps", [name for name in MAPS if name != "mixed"])
def test_at_risk_is_what_a_sweep_of_one_column_finds(maps):
    model, _ = fit(maps, 2, norm="linf")
    for row, bars in zip(X[:8], BARS, strict=False):
        table, score = rmm.explain(model, [row], [bars]), model.decision_function([row])[0]
        for j in range(3):
            moved = row + np.outer(np.linspace(-1, 1, 4001), np.eye(3)[j] * bars)
            lost = abs(score) - (np.sign(score) * model.decision_function(moved)).min()
            assert table.at_risk.iloc[j] == pytest.approx(lost, abs=2e-3)


@pytest.mark.parametrize(("maps", "multi_class"), list(product(MAPS, ["ovr", "ovo"])))
def test_no_move_enters_a_class_more_often_than_the_report_allows(maps, multi_class):
    model, y = fit(maps, 4, norm="linf", multi_class=multi_class)
    report = rmm.robust_report(model, X, y, BARS)
    moves = product(np.linspace(-1, 1, 5), repeat=3)
    seen = np.array([model.predict(X + BARS * move) for move in moves])
    for c in range(4):
        F, wrong = ((seen == c).all(axis=0) & (y == c)).sum(), (seen == c).any(axis=0)[y != c].sum()
        assert report.certified_precision[c] <= F / max(F + wrong, 1) + 1e-12
    certified = report.certified_recall @ report.rows / 200
    assert certified == pytest.approx(rmm.robust_accuracy(model, X, y, BARS))
    exact = rmm.robust_report(model, X, y, 0.0)
    if (np.diff(np.sort(model.decision_function(X))[:, -2:]) > 1e-9).all():  # a tie proves nothing
        np.testing.assert_allclose(exact.certified_precision, exact.precision)


def test_a_missing_cell_and_an_endless_bar_are_at_risk_but_have_no_bar_to_shrink():
    model, _ = fit("ramps", 2, norm="linf", missing="range")
    for row, eps in (([np.nan, 2, 2], Box(0.01)), ([2.5, 2, 2], Box([[np.inf, 0.01, 0.01]]))):
        table, verdict = rmm.explain(model, [row], eps), rmm.certify(model, [row], eps).iloc[0]
        assert not verdict.safe
        assert table.at_risk.sum() == pytest.approx(
            table.contribution.sum() * -1 + verdict.score_high
        )
        assert table.bar_needed.isna().all()


def test_a_bar_that_reaches_the_end_of_a_logarithm_spoils_only_its_own_row():
    model, y = fit("log", 2, norm="linf")
    bars = np.vstack([[9.0, 9, 9], BARS[1:]])
    found = rmm.certify(model, X, bars)
    assert not found.safe[0]
    assert np.isinf(found.score_high[0] - found.score_low[0])
    assert found[1:].equals(rmm.certify(model, X, BARS)[1:])
    assert np.isfinite(rmm.choose_threshold(model, X, y, bars, recall=0.9))
