"""Rules: certified rightly, proved optimal, printed exactly, and working with every option."""

import json
import pickle
from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import Bounds, LinearConstraint, milp
from sklearn.utils.estimator_checks import check_estimator
from support import drawn

import rmm
from rmm._maps.rule_search.thresholds import choose_cuts
from rmm.features import Linear, Log, Ramps, Rules
from rmm.sets import Box


def wavy(n, p=2, seed=0, classes=2):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(1, 3, (n, p)), columns=list("abcdef")[:p])
    score = np.sin(3 * X.a) * (X.b - 2) + 0.3 * (X.iloc[:, -1] - 2) + 0.05 * rng.normal(size=n)
    return X, np.argsort(np.argsort(score.to_numpy())) * classes // n


def fit(X, y, eps=None, rules=None, **options):
    return rmm.RMClassifier(features=rules or Rules(30), **options).fit(X, y, eps=eps)


def parsed(model):
    """Each printed rule as its conditions and its weight; and the intercept."""
    table = rmm.terms(model)
    rules = [[each.split() for each in text.split(" and ")] for text in table.term[:-1]]
    rules = [[(name, op, float(cut)) for name, op, cut in rule] for rule in rules]
    return rules, table.weight[:-1].to_numpy(), table.weight.iloc[-1]


def by_hand(table, X):
    rules = table[table.term != "intercept"]
    met = np.array([X.eval(text) for text in rules.term]).reshape(len(rules), len(X))
    return rules.weight.to_numpy() @ met + table.weight.iloc[-1], met.sum(axis=1)


@pytest.mark.parametrize("first", [[], [Log()]])
def test_the_printed_rules_applied_by_hand_are_the_model(first):
    X, y = wavy(600, 3)
    X *= [1e-9, 1, 1e6]
    model = fit(X, y, Box(0.01 * X), [*first, Rules(12, 3, max_columns=1)], threshold=0.25)
    table, new = rmm.terms(model), wavy(2000, 3, seed=1)[0] * [1e-9, 1, 1e6]
    assert list(table) == ["term", "weight", "rows"]
    assert_allclose(by_hand(table, new)[0], model.decision_function(new), atol=1e-12)
    assert_array_equal(table.rows, [*by_hand(table, X)[1], 600])
    rules, weights, _ = parsed(model)
    assert 3 < len(rules) <= 12
    assert max(map(len, rules)) <= 3
    assert all(cut == float(f"{cut:.4g}") for rule in rules for _, _, cut in rule)
    shares = table.rows[:-1].to_numpy(float) / 600
    assert (np.diff(abs(weights) * np.sqrt(shares * (1 - shares))) <= 1e-12).all()


def test_terms_name_scores_units_and_formulas():
    from astropy.table import Table

    X, y = wavy(300, classes=3)
    model = fit(Table.from_pandas(X, units={"a": "km"}), y, rules=Rules(4, max_columns=1))
    table = rmm.terms(model)
    assert table.score.unique().tolist() == ["0 over 1", "0 over 2", "1 over 2"]
    assert (table.units == "a: km").equals(table.term.str.contains("a [<>]"))
    assert (
        by_hand(table[table.score == "0 over 2"], X[y != 1])[1][0]
        == table.rows[table.score == "0 over 2"].iloc[0]
    )
    mixed = fit(X, y == 0, rules=[Log(["a"]), Linear([[1, -1], [-0.5, 2]]), Rules(5)])
    assert_allclose(by_hand(rmm.terms(mixed), X)[0], mixed.decision_function(X), atol=1e-12)


def test_terms_of_linear_and_additive_models():
    X, y = wavy(200, 3)
    linear = rmm.RMClassifier().fit(X, y)
    table = rmm.terms(linear).set_index("term").weight
    assert_array_equal(table[[*X, "intercept"]], [*linear.coef_[0], *linear.intercept_])
    assert abs(table[:-1]).is_monotonic_decreasing
    additive = rmm.RMClassifier(features=Ramps()).fit(X, y)
    line = pd.DataFrame({"a": 2.0, "b": 2.0, "c": np.linspace(1, 3, 5001)})
    spread = np.ptp(additive.decision_function(line))
    assert rmm.terms(additive).set_index("term").weight["c"] == pytest.approx(spread, rel=1e-2)


@pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")
@drawn(
    4, 25, st.integers(0, 10**6), st.integers(2, 3), st.sampled_from(["ovo", "ovr"]), st.booleans()
)
def test_certificates_against_every_cell_of_the_grid_of_cuts(seed, classes, multi, gaps):
    """A point in each cell that the cuts make is an exact search."""
    rng = np.random.default_rng(seed)
    X, y = wavy(300, seed=seed, classes=classes)
    options = {"multi_class": multi, "missing": "range" if gaps else "error"}
    model = fit(X.to_numpy(), y, Box(0.02), Rules(8, 3, max_columns=1), **options)
    new, truth = wavy(40, seed=seed + 1, classes=classes)
    below, above = rng.choice([0, 0.02, 0.2, np.inf], (2, 40, 2), p=[0.2, 0.4, 0.35, 0.05])
    box, missing = Box(below, above, clip=(None, 3)), gaps & (rng.random((40, 2)) < 0.1)
    low = np.where(missing, X.min(), np.maximum(new - below, 0))
    high = np.where(missing, X.max(), np.minimum(new + above, 3))
    new, basis = np.where(missing, np.nan, new), model._fitted().chain.basis
    robust = []
    for ends, label in zip(np.dstack([low, high]), truth, strict=True):
        cuts = [basis.cuts[basis.columns == j] for j in range(2)]
        stops = [np.r_[cuts[j], ends[j]].clip(*ends[j]) for j in range(2)]
        robust.append((model.predict(np.array(list(product(*stops)))) == label).all())
    radii = rmm.certified_radius(model, new, box)
    certified = (radii > 1) & (model.predict(new) == truth)
    attacked = rmm.attack(model, new, truth, box)
    assert not (certified & ~np.array(robust)).any()
    assert certified.mean() == rmm.robust_accuracy(model, new, truth, box)
    assert ((attacked <= high) & ((attacked >= low) | (below == np.inf))).all()
    if classes == 2:
        assert_array_equal(model.predict(attacked) == truth, robust)
    for row in np.flatnonzero((radii > 0) & (radii < np.inf))[:5]:
        said = model.predict(new[[row]])
        for factor in (1 - 1e-8, 1 + 1e-8):
            share = rmm.robust_accuracy(model, new[[row]], said, factor * radii[row] * box[row])
            assert share == (factor < 1)


def least_by_integer_program(rules, weights, low, high):
    """A binary for each threshold, in order along its column, and one for each rule."""
    cuts = sorted({(name, cut) for rule in rules for name, _, cut in rule})
    size, rows, limits = len(cuts) + len(rules), [], []
    unit = np.eye(size)
    for k in range(len(cuts) - 1):
        if cuts[k][0] == cuts[k + 1][0]:
            rows.append(unit[k + 1] - unit[k]), limits.append(0)
    for r, rule in enumerate(rules):
        parts = [(unit[cuts.index((name, cut))], op == ">") for name, op, cut in rule]
        literals = [(z, 0) if above else (-z, 1) for z, above in parts]
        for z, constant in literals:
            rows.append(unit[len(cuts) + r] - z), limits.append(constant)
        rows.append(sum(z for z, _ in literals) - unit[len(cuts) + r])
        limits.append(len(rule) - 1 - sum(constant for _, constant in literals))
    lower = [low[name] > cut for name, cut in cuts] + [0] * len(rules)
    upper = [high[name] > cut for name, cut in cuts] + [1] * len(rules)
    return milp(
        np.r_[np.zeros(len(cuts)), weights],
        constraints=LinearConstraint(np.array(rows), ub=limits),
        integrality=np.ones(size),
        bounds=Bounds(np.array(lower, float), np.array(upper, float)),
        options={"mip_rel_gap": 0},
    ).fun


def test_certificates_and_attacks_against_an_integer_program():
    X, y = wavy(1500, 5)
    model = fit(X, y, Box(0.08), Rules(40, 4, max_columns=1))
    (rules, weights, intercept), (new, truth) = parsed(model), wavy(120, 5, seed=1)
    least = np.array(
        [
            least_by_integer_program(rules, sign * weights, x - 0.08, x + 0.08) + sign * intercept
            for (_, x), sign in zip(new.iterrows(), 2 * truth - 1, strict=True)
        ]
    )
    certified = (rmm.certified_radius(model, new, Box(0.08)) > 1) & (model.predict(new) == truth)
    assert not (certified & (least <= 0)).any()
    assert 0.5 < certified.mean() >= np.mean(least > 0) - 0.03
    assert_array_equal(model.predict(rmm.attack(model, new, truth, Box(0.08))) == truth, least > 0)


@pytest.mark.parametrize(
    ("loss", "l1_ratio", "fit_intercept"),
    [("hinge", 0, True), ("hinge", 1, True), ("squared_hinge", 0.5, False), ("logistic", 0, True)],
)
def test_the_objective_is_the_documented_one_and_is_least(loss, l1_ratio, fit_intercept):
    X, y = wavy(300)
    weights, C = np.random.default_rng(0).uniform(0.5, 2, 300), 3.0
    options = {"loss": loss, "l1_ratio": l1_ratio, "fit_intercept": fit_intercept}
    model = rmm.RMClassifier(C, features=Rules(10, max_columns=1), class_weight={1: 2}, **options)
    model.fit(X, y, weights, Box(0.03))
    rules, sign = parsed(model)[0], 2 * y - 1

    def meets(rule, slack):
        tests = [X[j] - slack > c if op == ">" else X[j] + slack <= c for j, op, c in rule]
        return np.all(tests, axis=0)

    inside, touch = (np.array([meets(r, s) for r in rules], float).T for s in (0.03, -0.03))
    u, b = cp.Variable(len(rules)), cp.Variable() if fit_intercept else 0
    margins = cp.multiply(sign, (inside + touch) / 2 @ u + b) - (touch - inside) / 2 @ cp.abs(u)
    losses = {"hinge": cp.pos(1 - margins), "logistic": cp.logistic(-margins)}
    losses["squared_hinge"] = cp.square(losses["hinge"])
    (answer,) = model._proofs.answers.values()
    w = 2 * len(answer.w) ** (1 / 3) * u
    penalty = (1 - l1_ratio) / 2 * cp.sum_squares(w) + l1_ratio * cp.norm1(w) + 3 * C * cp.norm1(u)
    least = cp.Problem(cp.Minimize(penalty + C * (weights * (1 + y)) @ losses[loss])).solve(
        "CLARABEL"
    )
    assert model.objective_[0] == pytest.approx(least, rel=1e-5)
    assert model.status_ == "optimal"
    assert rmm.verify(model, X, y, Box(0.03))
    assert not rmm.verify(model, X, y, Box(0.2))


@pytest.mark.slow
def test_the_rules_depend_on_the_seed_and_not_on_the_order_of_rows():
    X, y = wavy(500, 4)
    first, order = rmm.terms(fit(X, y, 0.02)), np.random.default_rng(0).permutation(500)
    pd.testing.assert_frame_equal(first, rmm.terms(fit(X, y, 0.02)), check_exact=True)
    assert set(first.term) == set(rmm.terms(fit(X.iloc[order], y[order], 0.02)).term)
    assert set(first.term) != set(rmm.terms(fit(X, y, 0.02, Rules(30, random_state=1))).term)


@pytest.mark.parametrize("n", [300, 3000])
@pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")
def test_on_noise_the_model_stays_near_the_constant(n):
    rng = np.random.default_rng(0)
    model = fit(rng.normal(size=(n, 10)), rng.random(n) < 0.3, rules=Rules())
    assert model.predict(rng.normal(size=(5000, 10))).mean() < 0.1


def test_monotone_columns_move_the_score_one_way():
    X, y = wavy(800, 3)
    model = fit(X, y, Box(0.01), Rules(30, max_columns=1), monotonic_cst={"b": -1, "c": 1})
    rules, weights, _ = parsed(model)
    slopes = {
        (name, np.sign(weight) * (1 if op == ">" else -1))
        for rule, weight in zip(rules, weights, strict=True)
        for name, op, _ in rule
    }
    assert slopes == {("a", 1), ("a", -1), ("b", -1), ("c", 1)}


def test_a_saved_or_pickled_model_is_the_same(tmp_path):
    X, y = wavy(400, classes=4)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.02)
    search = rmm.RMClassifierCV(Cs=[1], eps_scales=[0, 1], cv=2, features=Rules(6), missing="range")
    search.fit(X, y, eps=Box(0.01))
    rmm.save_model(search, path := tmp_path / "model.json")
    for model in (rmm.load_model(path), pickle.loads(pickle.dumps(search))):
        assert_array_equal(model.decision_function(X), search.decision_function(X))
        pd.testing.assert_frame_equal(rmm.terms(model), rmm.terms(search), check_exact=True)
    content = json.loads(path.read_text())
    content["maps"]["stages"][0]["sides"]["values"][0] *= -1
    path.write_text(json.dumps(content))
    with pytest.raises(ValueError, match="is damaged"):
        rmm.load_model(path)


def test_a_model_with_no_rule_says_why_and_still_works(tmp_path):
    X, y = wavy(100)
    with pytest.warns(rmm.ConstantClassifierWarning, match="no rule was found"):
        model = fit(X, y, Box(5.0))
    rmm.save_model(model, tmp_path / "model.json")
    model = rmm.load_model(tmp_path / "model.json")
    assert rmm.terms(model).term.tolist() == ["intercept"]
    assert len(set(model.predict(rmm.attack(model, X, y, 1)))) == 1
    assert len(set(rmm.certified_radius(model, X))) == 1


def test_dask_gives_what_memory_gives():
    import dask.array as da

    X, y = wavy(300, classes=3)
    model, lazy = fit(X.to_numpy(), y, Box(0.02)), da.from_array(X.to_numpy(), chunks=70)
    assert_array_equal(model.predict(lazy).compute(), model.predict(X.to_numpy()))
    assert_array_equal(*(rmm.certified_radius(model, rows, 0.1) for rows in (lazy, X.to_numpy())))
    assert_array_equal(*(rmm.attack(model, rows, y, 0.1) for rows in (lazy, X.to_numpy())))


def test_progress_is_shown_and_jobs_change_nothing(capsys):
    X, y = wavy(200, classes=3)
    fit(X, y == 0, progress=True)
    assert "Finding rules" in capsys.readouterr().err
    # A new process would choose another algorithm, which may round a weight to zero.
    alone, shared = (fit(X, y, method="interior_point", n_jobs=jobs) for jobs in (None, 2))
    pd.testing.assert_frame_equal(rmm.terms(alone), rmm.terms(shared))


def test_what_rules_cannot_take_is_refused_by_name():
    X, y = wavy(50)
    for C in (None, np.inf):
        with pytest.raises(ValueError, match="Rules needs a finite C"):
            fit(X, y, C=C)
    with pytest.raises(ValueError, match="Rules must be the last"):
        fit(X, y, rules=[Rules(), Ramps()])
    with pytest.raises(ValueError, match="max_rules is 1,000,000, and the limit is 10,000"):
        fit(X, y, rules=Rules().set_params(max_rules=10**6))
    with pytest.raises(ValueError, match="max_depth"):
        Rules(max_depth=0)


@pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.slow
def test_scikit_learns_checks():
    check_estimator(rmm.RMClassifier(features=Rules(20)))


@pytest.mark.slow
def test_float32_and_float64_copies_of_a_table_meet_the_same_rules():
    X, y = wavy(2000)
    X = (10 * X).round(1)
    for rows in (X, X.astype(np.float32)):
        model = fit(rows, y)
        assert_array_equal(model.predict(X), model.predict(X.astype(np.float32)))


def test_a_model_grows_with_its_pairs_of_classes_and_no_faster(tmp_path):
    def bytes_a_pair(k):
        y = np.repeat(np.arange(k), 12)
        X = y[:, None] + np.random.default_rng(0).uniform(0, 0.5, (len(y), 1))
        model = rmm.RMClassifier(features=Rules(4, 1)).fit(X, y)
        rmm.save_model(model, tmp_path / "model.json")
        loaded = rmm.load_model(tmp_path / "model.json")
        assert_array_equal(loaded.decision_function(X), model.decision_function(X))
        return np.array([len(pickle.dumps(m)) for m in (model, loaded)]) / (k * (k - 1) / 2)

    assert (bytes_a_pair(16) < 1.2 * bytes_a_pair(6)).all()


@pytest.mark.parametrize(
    "features, multi_class", [(Rules(), "ovo"), (Rules(), "ovr"), (Ramps(100), "ovo")]
)
def test_a_model_that_may_not_fit_is_refused_before_any_solve(features, multi_class, monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(3000, 5)), np.arange(3000) % 200
    monkeypatch.setattr("rmm._support.memory.available_bytes", lambda: 10**8)
    monkeypatch.setattr("rmm._estimator.fitting._solve", None)
    with pytest.raises(MemoryError, match=r"Holding .* scores needs about"):
        rmm.RMClassifier(features=features, multi_class=multi_class).fit(X, y)


def test_no_cut_lies_where_a_set_ends():
    """A set that ends on a cut is not certified, and with round data a short decimal is an end."""
    X = np.random.default_rng(0).integers(0, 256, (3000, 1)) / 255
    region = rmm.sets.Box(0.3, clip=(0, 1))._region(X)
    (cuts,) = choose_cuts(X, region.bounds, np.arange(3000) % 2, slice(None))
    assert np.isfinite(cuts).sum() > 20
    assert abs(np.unique(region.bounds)[:, None] - cuts).min() > 1e-9
