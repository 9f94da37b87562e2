"""A model that knows its table gives what one does whose caller keeps the table by hand."""

import itertools
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from astropy.table import MaskedColumn, Table
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score

import rmm
from rmm import RMClassifier, RMClassifierCV
from rmm.features import Linear, Log, Ramps, Rules
from rmm.sets import Ball, Box, Ellipsoid

N = 120
random = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "flux_err": random.uniform(0, 0.3, N),
        "flux": random.uniform(2, 6, N),
        "site": random.choice(["north", "south", "east"], N),
        "kappa": random.uniform(1, 3, N),
        "age": random.uniform(3, 6, N),
        "age_lo": -random.uniform(0, 0.1, N),
        "age_hi": random.uniform(0, 0.4, N),
    },
    index=np.arange(N)[::-1] * 2,
)
Y = (TABLE.flux - TABLE.kappa + 2 * (TABLE.site == "east") + random.normal(size=N) > 2.7).to_numpy()
GAPPY = TABLE.assign(kappa=TABLE.kappa.mask(random.random(N) < 0.15 + 0.2 * Y))
ERRORS = {"flux": "flux_err", "kappa": "10%", "age": ("age_lo", "age_hi")}
NUMBERS, PLAIN = ["flux", "kappa", "age"], TABLE.drop(columns="site")
BELOW = np.c_[TABLE.flux_err, 0.1 * TABLE.kappa, -TABLE.age_lo]
ABOVE = np.c_[TABLE.flux_err, 0.1 * TABLE.kappa, TABLE.age_hi]
DUMMIES = pd.get_dummies(TABLE.site).to_numpy(float)
COLOUR = pd.DataFrame([[1.0, -1.0], [0.0, 1.0]], ["colour", "k"], ["flux", "kappa"])
MAPS = [
    None,
    Log(),
    Ramps(3),
    Rules(8, 2),
    Linear(COLOUR),
    [Log(["kappa"]), Linear(COLOUR), Ramps(3)],
]


def model_of(**options):
    usual = {"errors": ERRORS, "categorical_features": ["site"], "norm": "linf", "tol": 1e-9}
    return RMClassifier(**usual | options)


def exact(bars, extra):
    return np.pad(bars, ((0, 0), (0, extra)))


def as_astropy(frame):
    return Table.from_pandas(frame)


def as_dask(frame):
    return dd.from_pandas(frame.reset_index(drop=True), npartitions=3)


KINDS = [pl.from_pandas, lambda frame: pa.table(frame.to_dict("series")), as_astropy, as_dask]


def test_errors_are_the_box_that_they_spell():
    model = model_of(categorical_features=None).fit(PLAIN, Y)
    box = Box(BELOW, ABOVE)
    by_hand = RMClassifier(tol=1e-9).fit(TABLE[NUMBERS], Y, eps=box)
    assert_allclose(model.coef_, by_hand.coef_, atol=1e-7)
    assert model.feature_names_in_.tolist() == NUMBERS
    assert_array_equal(model.predict(TABLE), by_hand.predict(TABLE[NUMBERS]))
    assert_array_equal(model.predict(TABLE[NUMBERS[::-1]]), model.predict(PLAIN))
    pd.testing.assert_frame_equal(
        rmm.certify(model, TABLE), rmm.certify(by_hand, TABLE[NUMBERS], box), atol=1e-5
    )
    assert rmm.robust_accuracy(model, TABLE, Y, 0) == model.score(TABLE, Y)
    assert rmm.robust_accuracy(model, TABLE, Y) < model.score(TABLE, Y)
    assert_allclose(rmm.certified_radius(model, TABLE), rmm.certified_radius(model, TABLE, [[1]]))
    given = clone(model).fit(PLAIN, Y, eps=0.0)
    assert_allclose(given.coef_, RMClassifier(tol=1e-9).fit(TABLE[NUMBERS], Y).coef_, atol=1e-6)


@pytest.mark.parametrize("norm", ["l2", "l1", "linf"])
def test_patterns_positions_and_constants_take_their_shape_from_the_norm(norm):
    frame, bars = TABLE[["flux_err", *NUMBERS]], np.c_[BELOW[:, :2], np.full(N, 0.25)]
    by_hand = RMClassifier(norm=norm).fit(TABLE[NUMBERS], Y, eps=bars)
    model = RMClassifier(norm=norm, errors={"*": "*_err", "kap*": "10%", 3: 0.25}).fit(frame, Y)
    assert model.objective_ == pytest.approx(by_hand.objective_, rel=1e-6)
    rows, bars[:, 0] = TABLE[NUMBERS].to_numpy(), 0
    unnamed = RMClassifier(norm=norm, errors={1: "10%", 2: 0.25}).fit(rows, Y)
    assert_allclose(rmm.certify(unnamed, rows).multiple, rmm.certified_radius(unnamed, rows, bars))


@pytest.mark.parametrize("standardize", [False, True])
def test_categories_and_indicators_are_the_columns_that_one_would_make(standardize):
    model = model_of(missing="indicator", standardize=standardize).fit(GAPPY, Y)
    filled = SimpleImputer(strategy="median", add_indicator=True).fit_transform(GAPPY[NUMBERS])
    rows, known = np.c_[filled, DUMMIES], GAPPY[NUMBERS].notna().to_numpy()
    box = Box(exact(BELOW * known, 4), exact(ABOVE * known, 4))
    by_hand = RMClassifier(tol=1e-9, standardize=standardize).fit(rows, Y, eps=box)
    assert model.objective_ == pytest.approx(by_hand.objective_, rel=1e-7)
    found, wanted = rmm.certify(model, GAPPY), rmm.certify(by_hand, rows, box)
    assert_allclose(
        found[["score_low", "score_high"]], wanted[["score_low", "score_high"]], atol=1e-3
    )
    assert {"site == 'east'", "kappa is missing"} < set(rmm.terms(model).term)


@pytest.mark.parametrize(
    "eps", [0.2, Ball(np.linspace(0, 0.3, N), 3), Ellipsoid(0.02 + 0.02 * np.eye(4))]
)
def test_no_set_moves_a_category(eps):
    frame = TABLE[[*NUMBERS, "site"]]
    model = RMClassifier(categorical_features=[3]).fit(frame, Y, eps=eps)
    w = rmm.terms(model).set_index("term").weight[NUMBERS].to_numpy()
    reach = 0.2 * np.linalg.norm(w)
    if isinstance(eps, Ball):
        reach = np.linspace(0, 0.3, N) * np.linalg.norm(w, 1.5)
    elif isinstance(eps, Ellipsoid):
        reach = np.sqrt(w @ (0.02 + 0.02 * np.eye(3)) @ w)
    assert_allclose(
        rmm.certify(model, frame, eps).score_low, model.decision_function(frame) - reach
    )


def test_a_clip_says_nothing_of_categories():
    frame, box = TABLE[["site", *NUMBERS]], Box(0.1, clip=(1, 6))
    model = RMClassifier(categorical_features=["site"], eps=box).fit(frame, Y)
    moved = rmm.attack(model, frame, Y)
    assert moved[NUMBERS].min(axis=None) >= 1
    assert rmm.certify(model, frame).safe.any()
    assert rmm.robust_accuracy(model, frame, Y) == model.score(moved, Y)


@pytest.mark.parametrize("missing", ["range", "indicator"])
@pytest.mark.parametrize("features", MAPS)
def test_every_map_certifies_attacks_explains_and_saves(features, missing, tmp_path):
    table = GAPPY.assign(site=GAPPY.site.mask(np.arange(N) % 17 == 0))
    model = model_of(features=features, missing=missing, tol=1e-6, C=5).fit(table, Y)
    assert rmm.verify(model, table, Y, None).status == "optimal"
    found = rmm.certify(model, table)
    assert 0.2 < found.safe.mean() < 1
    # Every corner of each row's box, and under "range" every end and category of a gap.
    ends = [table.kappa.min(), table.kappa.max()] if missing == "range" else [np.nan] * 2
    sites = ["north", "south", "east"] if missing == "range" else [np.nan]
    for *up, site in itertools.product([0, 1], [0, 1], [0, 1], sites):
        corner = table.assign(site=table.site.fillna(site))
        corner[NUMBERS] += np.where(up, ABOVE, -BELOW)
        scores = model.decision_function(corner.fillna({"kappa": ends[up[1]]}))
        assert ((found.score_low - 1e-9 <= scores) & (scores <= found.score_high + 1e-9)).all()
    moved = rmm.attack(model, table, Y)
    pd.testing.assert_frame_equal(moved.filter(like="_"), table.filter(like="_"))
    assert (moved.site == table.site)[table.site.notna()].all()
    assert moved.isna().equals(table.isna() & (missing == "indicator"))
    assert 0 <= model.score(moved, Y) - rmm.robust_accuracy(model, table, Y) <= 0.05
    for row in (0, 1, int(table.kappa.isna().argmax())):
        why = rmm.explain(model, table.iloc[[row]])
        assert why.index.tolist() == ["flux", "site", "kappa", "age", "intercept"]
        assert why.contribution.sum() == pytest.approx(model.decision_function(table)[row])
        if missing == "indicator":
            assert not why.at_risk[table.columns[table.iloc[row].isna()]].any()
    rmm.save_model(model, tmp_path / "model.json")
    for again in (rmm.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(rmm.certify(again, table), found)
        assert (again.errors, again.categorical_features) == (ERRORS, ["site"])


def test_maps_and_signs_refer_to_the_callers_columns():
    features = [Log([2]), Ramps(knots={3: [3, 4, 6]})]
    model = model_of(features=features, monotonic_cst=[-1, 0, 0, 0], missing="indicator")
    model.set_params(loss="logistic").fit(GAPPY, Y)
    assert "log(kappa)" in set(rmm.terms(model).term)
    brighter = model.decision_function(GAPPY.assign(flux=GAPPY.flux + 1))
    assert (brighter <= model.decision_function(GAPPY) + 1e-9).all()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_gives_the_same(kind):
    wanted, table = model_of().fit(TABLE, Y), kind(TABLE)
    model = model_of().fit(table, Y)
    assert model.objective_ == pytest.approx(wanted.objective_, rel=1e-7)
    assert_allclose(wanted.decision_function(table), wanted.decision_function(TABLE))
    assert_allclose(rmm.certify(wanted, table).multiple, rmm.certify(wanted, TABLE).multiple)
    assert rmm.robust_accuracy(wanted, table, Y) == rmm.robust_accuracy(wanted, TABLE, Y)
    moved = rmm.attack(wanted, table, Y)
    assert type(moved) is type(table)
    assert_allclose(moved["age"], rmm.attack(wanted, TABLE, Y).age)
    gappy = GAPPY.assign(site=GAPPY.site.mask(np.arange(N) < 5))
    wanted = model_of(missing="indicator").fit(gappy, Y)
    assert_allclose(wanted.decision_function(kind(gappy)), wanted.decision_function(gappy))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas, as_dask])
def test_categories_come_from_their_dtype(kind):
    table = TABLE.astype({"site": "category"}).reset_index(drop=True)
    model = model_of(categorical_features="from_dtype").fit(kind(table), Y)
    assert model.objective_ == pytest.approx(model_of().fit(TABLE, Y).objective_, rel=1e-7)


def test_a_new_category_gets_zeros_and_a_warning_but_a_new_spelling_does_not():
    model = model_of().fit(TABLE, Y)
    with pytest.warns(rmm.RMWarning, match="never saw 'west' in column 'site'"):
        scores = model.decision_function(TABLE.assign(site="west"))
    weights = rmm.terms(model).set_index("term").weight
    assert_allclose(scores, TABLE[NUMBERS] @ weights[NUMBERS] + weights["intercept"])
    codes = TABLE.assign(site=DUMMIES.argmax(axis=1) * 5)
    model = model_of().fit(codes, Y)
    for dtype in (float, str, "Int8"):
        assert_array_equal(model.predict(codes.astype({"site": dtype})), model.predict(codes))


def test_categories_that_are_spelt_nearly_alike_get_a_warning():
    with pytest.warns(rmm.RMWarning, match="'site', 'East' and 'east' are two categories"):
        model_of().fit(TABLE.assign(site=TABLE.site.mask(np.arange(N) == 0, "East")), Y)


def test_units_are_converted_in_bars_and_in_later_tables():
    table = as_astropy(TABLE)
    table["flux"].unit = "Jy"
    table["flux_err"] = MaskedColumn(1000 * TABLE.flux_err, unit="mJy")
    model = model_of().fit(table, Y)
    assert model.objective_ == pytest.approx(model_of().fit(TABLE, Y).objective_, rel=1e-7)
    later = as_astropy(TABLE.assign(flux=1000 * TABLE.flux, flux_err=1000 * TABLE.flux_err))
    later["flux"].unit = "mJy"
    assert_allclose(rmm.certify(model, later).multiple, rmm.certify(model, table).multiple)
    assert_allclose(rmm.attack(model, later, Y)["flux"], 1000 * rmm.attack(model, table, Y)["flux"])


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, as_astropy])
def test_searches_need_no_routing(kind):
    table, model = kind(GAPPY), model_of(missing="indicator", tol=1e-6)
    by_hand = [
        rmm.robust_accuracy(clone(model).fit(GAPPY.iloc[a], Y[a]), GAPPY.iloc[b], Y[b])
        for a, b in StratifiedKFold(3).split(Y, Y)
    ]
    scorer = rmm.robust_scorer()
    cut = GAPPY if kind is as_astropy else table  # scikit-learn cannot cut astropy's into folds
    assert_allclose(cross_val_score(model, cut, Y, cv=3, scoring=scorer), by_hand)
    grid = GridSearchCV(model, {"C": [1.0]}, cv=3, scoring=scorer).fit(cut, Y)
    assert grid.best_score_ == pytest.approx(np.mean(by_hand))
    assert rmm.robust_accuracy(grid, table, Y) == rmm.robust_accuracy(model.fit(table, Y), table, Y)
    shared = {key: getattr(model, key) for key in ("errors", "categorical_features", "missing")}
    for scoring in ("certified", scorer, rmm.robust_accuracy):
        search = RMClassifierCV(Cs=[1], eps_scales=[1], cv=3, scoring=scoring, **shared)
        assert search.fit(table, Y).best_score_ == pytest.approx(np.mean(by_hand))


def test_reports_thresholds_and_plots_take_the_bars_from_the_table():
    model, box = model_of().fit(TABLE, Y), Box(*(np.insert(b, 1, 0, 1) for b in (BELOW, ABOVE)))
    pd.testing.assert_frame_equal(
        rmm.robust_report(model, TABLE, Y), rmm.robust_report(model, TABLE, Y, box)
    )
    threshold = rmm.choose_threshold(model, TABLE, Y, recall=0.9)
    assert threshold == pytest.approx(rmm.choose_threshold(model, TABLE, Y, box, recall=0.9))
    ax = rmm.plotting.plot_explanation(model, TABLE.iloc[[0]], ax=Figure().subplots())
    assert f"site = {TABLE.site.iloc[0]}" in [label.get_text() for label in ax.get_yticklabels()]
    ax = rmm.plotting.plot_precision_recall(model, TABLE, Y, ax=Figure().subplots())
    assert len(ax.lines) >= 2
    axes = rmm.plotting.plot_effects(model, TABLE, figure=Figure())
    assert {ax.get_xlabel() for ax in axes} == {"site", *NUMBERS}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"errors": {"flux": "noise"}}, "'flux'.*'noise', which is not a column.*flux_err"),
        ({"errors": {"flax": 0.1}}, "'flax', which is not a column"),
        ({"errors": {"*": "e_*"}}, r"'e_\*' matches no pair"),
        ({"errors": {"z*": "5%"}}, "matches no column"),
        ({"errors": {"site": "10%"}}, "categorical column 'site' is given an error bar"),
        ({"errors": {"flux": "-5%"}}, "'flux' the bar '-5%'"),
        ({"errors": {"flux": -1}}, "zero or above"),
        ({"errors": {"flux": "flux"}}, "its own bar"),
        ({"errors": {"flux": "age", "age": 0.1}}, "'age' a bar, but"),
        ({"errors": {"flux": (1, 2, 3)}}, "3 bars"),
        ({"errors": np.ones(3)}, "must be a dict"),
        ({"eps": 0.1}, "Leave eps at 0"),
        ({"norm": "l1"}, "make a box"),
        ({"categorical_features": None}, "'site'.*categorical_features"),
        ({"categorical_features": "site"}, "must be a list"),
        ({"features": Log(["site"])}, "'site', which is categorical"),
        ({"features": Linear(np.eye(4))}, "'site', which is categorical"),
        ({"monotonic_cst": {"site": 1}}, "'site', which is categorical"),
    ],
)
def test_a_bad_statement_is_refused_by_name(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model_of(**options).fit(TABLE, Y)


def test_a_bad_table_is_refused_by_name():
    model = model_of().fit(TABLE, Y)
    with pytest.raises(ValueError, match=r"lacks the error bars 'age_hi'"):
        rmm.certify(model, TABLE.drop(columns="age_hi"))
    with pytest.raises(ValueError, match=r"lacks the model's features \['age'\]"):
        model.predict(TABLE.drop(columns="age"))
    with pytest.raises(ValueError, match=r"column 'kappa'.*indicator"):
        model.predict(GAPPY)
    with pytest.raises(ValueError, match="'name' has 3,000 categories"):
        names = pd.DataFrame({"name": np.arange(3000).astype(str)})
        RMClassifier(categorical_features=["name"]).fit(names, np.arange(3000) % 2)


@pytest.mark.parametrize("bars", [BELOW, pd.DataFrame(BELOW), Box(BELOW)])
@pytest.mark.parametrize("kind", [RMClassifier, RMClassifierCV])
def test_bars_in_the_place_of_weights_are_recognised(kind, bars):
    with pytest.raises(ValueError, match=r"fit\(X, y, eps=bars\)"):
        kind().fit(TABLE[NUMBERS], Y, bars)
