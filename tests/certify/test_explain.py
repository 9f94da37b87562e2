"""``explain`` against ``certify`` on changed bars, and on cells that nothing bounds."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest

import rmm
from rmm._certify import sensitivity
from rmm.features import Linear, Log, Ramps, Rules

random = np.random.default_rng(0)
TABLE = pd.DataFrame(random.uniform(1, 3, (300, 2)), columns=["a", "b"])
TABLE = TABLE.assign(site=random.choice(["north", "south", "east"], 300), a_err=0.05, b_err=0.05)
SCORE = TABLE.a - TABLE.b + 0.7 * (TABLE.site == "north")
MAPS = {
    "line": None,
    "log": Log(),
    "mixed": Linear([[1, 1, 0], [1, -1, 0]]),
    "ramps": Ramps(3),
    "rules": Rules(10),
}


def fitted(maps, classes=2, **options):
    options |= {"errors": {"*": "*_err"}, "categorical_features": ["site"], "multi_class": "ovo"}
    model = rmm.RMClassifier(features=MAPS[maps], **options)
    return model.fit(TABLE, pd.qcut(SCORE, classes, labels=False))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("norm", ["linf", "l2", "l1"])
@pytest.mark.parametrize("maps", ["line", "log", "ramps"])
def test_the_bar_needed_is_where_certify_changes_its_verdict(maps, norm, classes):
    model, rows = fitted(maps, classes, norm="linf"), TABLE.assign(a_err=0.3, b_err=0.2)
    multiple = rmm.certify(model, rows, norm=norm).multiple
    row = rows.loc[[multiple[multiple < 0.95].idxmax()]]
    needed = rmm.explain(model, row, norm=norm).bar_needed
    assert needed.notna().any()
    assert np.isnan(needed["site"])
    for name in "ab":
        factors = [0, 0] if np.isnan(needed[name]) else [needed[name], needed[name] + 1e-5]
        tried = pd.concat([row, row], ignore_index=True)
        tried[f"{name}_err"] *= factors
        assert rmm.certify(model, tried, norm=norm).safe.tolist() == [needed[name] > 0, False]


@pytest.mark.filterwarnings("ignore:.*no values in 'a_err'")
@pytest.mark.parametrize("norm", ["linf", "l2"])
@pytest.mark.parametrize("maps", MAPS)
def test_a_blank_bar_puts_at_least_as_much_at_risk_as_any_bar(maps, norm):
    model, row = fitted(maps, missing="indicator", norm="linf"), TABLE.iloc[[SCORE.argmax()]]
    blank, wide = (rmm.explain(model, row.assign(a_err=bar), norm=norm) for bar in (np.nan, 1.5))
    pd.testing.assert_series_equal(blank.contribution, wide.contribution)
    assert blank.at_risk["a"] >= wide.at_risk["a"] > 0
    assert np.isinf(blank.at_risk["a"]) == (maps in ("line", "mixed"))
    assert blank.at_risk["b"] == pytest.approx(wide.at_risk["b"])
    if np.isinf(blank.at_risk["a"]):
        assert blank.bar_needed.isna().all()


@pytest.mark.filterwarnings("ignore:.*(training|never)")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("missing", ["range", "indicator"])
@pytest.mark.parametrize("maps", ["line", "ramps", "rules"])
def test_a_row_with_no_known_feature_is_never_safe(maps, missing, classes):
    """Training saw such rows, all of one class, so under "indicator" nothing in them can move."""
    table = TABLE.copy()
    table.loc[SCORE > 1.8, ["a", "b", "site"]] = np.nan
    model = fitted(maps, classes, missing=missing, norm="linf")
    model.fit(table, pd.qcut(SCORE, classes, labels=False))
    rows = table[SCORE > 1.8][:3].assign(site=[None, "west", "north"])
    verdicts = rmm.certify(model, rows)
    assert verdicts.multiple[:2].tolist() == [0, 0]
    assert verdicts.safe.iloc[2] or missing == "range"
    assert rmm.robust_accuracy(model, rows[:2], verdicts.prediction[:2]) == 0
    assert rmm.explain(model, rows[:1]).bar_needed.isna().all()


@pytest.mark.parametrize("norm", ["linf", "l2", "l1"])
def test_a_wide_row_is_not_copied_for_each_column(norm):
    w, bars = random.uniform(1, 2, 5000), random.uniform(1, 2, (1, 5000))
    reach = np.linalg.norm(w * bars, {"linf": 1, "l2": 2, "l1": np.inf}[norm], axis=1).item()
    model, row = (w, reach * (1 - 1e-5)), np.zeros((1, 5000))
    with mock.patch.object(sensitivity, "_by_copies", side_effect=AssertionError):
        needed = rmm.explain(model, row, bars, norm=norm).bar_needed.to_numpy()
    column = np.nanargmax(needed)
    tried = np.repeat(bars, 2, axis=0)
    tried[:, column] *= [needed[column], needed[column] + 1e-5]
    assert rmm.certify(model, row.repeat(2, 0), tried, norm=norm).safe.tolist() == [True, False]
