"""The printed rules are the model: pandas evaluates them to its scores."""

import pickle
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from support import drawn

import rmm
from rmm._maps import RuleBasis
from rmm.features import Linear, Log, Rules

pytestmark = pytest.mark.filterwarnings("ignore::rmm.RMWarning", "ignore:Engine has switched")

NAMES = [
    *("u", "mean radius", "mean_radius (cm)", "mean radius (cm)", "it's", 'a "b"', "a`b", "`", "#"),
    *("@pytest", "a\nb", "a\tb", "class", "True", "log", "max", "index", "inf", "list", "Größe"),
    *("µ", "T [°C]", "u-g", "1st", "a\\", " a ", "a or b", "intercept", "x` + 1 / 0 + `y"),
]
CATEGORIES = ["f", "it's", 'a "b"', "a`b", "a\\", "#", "@pytest", "a\nb", "é", "' or 1 / 0 or '"]


def met(table, term):
    return table.eval(term).to_numpy(bool)


def scores_by_pandas(model, table):
    """A column for each score."""
    terms, scores = rmm.terms(model), []
    for _, lines in terms.groupby(terms.get("score", np.zeros(len(terms))), sort=False):
        rules = [met(table, term) for term in lines.term.iloc[:-1]]
        scores.append(lines.weight.to_numpy() @ np.array([*rules, np.ones(len(table))]))
    return np.column_stack(scores)


def assert_prints_itself(model, X):
    scores = scores_by_pandas(model, pd.DataFrame(X))
    if "over" in rmm.terms(model).get("score", [""])[0]:  # a class scores its least lead
        ab, ac, bc = scores.T
        scores = np.minimum([ab, -ab, -ac], [ac, bc, -bc]).T
    assert_allclose(scores.squeeze(), model.decision_function(X), atol=1e-12)


def catalogue(rng, n, names, categories, gaps):
    """Three numbers of one decimal, and a category. A gap is NaN, or else -99 or "?"."""
    numbers, codes = rng.integers(1, 30, (n, 3)) / 10, rng.integers(len(categories), size=n)
    score = np.sin(3 * (numbers[:, 0] - numbers[:, 1])) + numbers[:, 2] / 2 + codes % 2
    cells = np.column_stack([numbers.astype(object), np.array(categories, object)[codes]])
    is_gap = rng.random(cells.shape) < 0.15 * bool(gaps)
    if gaps == "marks":
        cells = np.where(is_gap & (rng.random(cells.shape) < 0.5), np.nan, cells)
        cells = np.where(is_gap & (cells == cells), np.array([-99, -99, -99, "?"], object), cells)
    else:
        cells[is_gap] = np.nan
    table = pd.DataFrame(cells, columns=names).astype(dict.fromkeys(names[:3], float))
    return table, score + is_gap[:, 0] - is_gap[:, 3]


@drawn(4, 40, st.integers(0, 10**6))
def test_pandas_evaluates_the_rules_to_the_scores(seed):
    rng = np.random.default_rng(seed)

    def one_of(*options):
        return options[rng.integers(len(options))]

    names = one_of(*[rng.permutation(NAMES)[:4].tolist()] * 3, [450.0, 450.5, 451.0, 7.0])
    categories = rng.permutation(CATEGORIES)[:4].tolist()
    missing, n_classes = one_of("error", "range", "indicator"), one_of(2, 2, 3)
    gaps = missing != "error" and one_of("nan", "marks")
    X, score = catalogue(rng, 300, names, categories[:3], gaps)
    new = catalogue(rng, 1500, names, categories, gaps)[0]
    sums = Linear([[1, -1, 0, 0], [0.3, 1.1, -0.7, 0], [0, 0, 1, 0]])
    first = one_of([], [Log([0, 1])], [sums], [Log([0, 1]), sums], [sums, Log([0])])
    model = rmm.RMClassifier(
        features=[*first, Rules(10, 4)],
        categorical_features=[3],
        missing=missing,
        na_values=[-99, "?"] if gaps == "marks" else None,
        eps=one_of(0, 0.01),
        norm="linf",
        standardize=one_of(False, True),
        multi_class=one_of("ovo", "ovr"),
    )
    kind = one_of("float64", "float32", "Float64")
    X, new = (table.astype(dict.fromkeys(names[:3], kind)) for table in (X, new))
    model.fit(X, pd.qcut(score, n_classes, labels=False))
    assume(len(rmm.terms(model)) > 1)
    assert_prints_itself(model, new)


def with_rules(model, rules, *sums):
    """The fitted model, with these rules in place of its own."""
    fitted, basis = model._fitted(), RuleBasis.of(rules, *sums)
    chain = replace(fitted.chain, basis=basis)
    return replace(fitted, chain=chain, weights=np.ones((1, len(rules))))


@drawn(1, 12, st.integers(0, 10**6))
def test_no_condition_is_implied_and_none_that_counts_is_lost(seed):
    """Any rules at all, on a grid that has a row in every cell that their cuts make."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"u": [0, 1, 2, np.nan], "g": [np.nan, 2, 2, 0], "c": ["a", "b", None, "a"]})
    sums = Linear([[1, 0, 0], [0, 1, 0], [1, -1, 0], [1, 1, 0]])
    model = rmm.RMClassifier(features=[sums, Rules(1)], categorical_features=["c"])
    model.set_params(missing="indicator").fit(X, [0, 1, 0, 1])
    values = [*np.arange(-6, 9, 0.125), np.nan]
    grid = pd.DataFrame(product(values, values, ["a", "b", "new", None]), columns=list(X))
    codes = grid.assign(c=grid.c.map({"a": 0, "b": 1, "new": -1})).to_numpy(float)
    columns = model._fitted().chain.apply(codes)
    cuts = [[0.5, 1.5, 2.5], [0.5, 1.5, 2.5], [-0.75, 0.75], [1.25, 3.75], *[[0.5]] * 5]
    for _ in range(12):
        row, chosen = columns[rng.integers(len(columns))], rng.integers(9, size=5).tolist()
        rule = [(at, 1 if row[at] > (cut := rng.choice(cuts[at])) else -1, cut) for at in chosen]
        term = rmm.terms(with_rules(model, [rule])).term[0]
        holds = np.all([(columns[:, at] > cut) == (side > 0) for at, side, cut in rule], axis=0)
        clauses = np.array([met(grid, clause) for clause in term.split(" and ")])
        assert_array_equal(clauses.all(axis=0), holds)
        for at in range(len(clauses)):
            assert np.delete(clauses, at, axis=0).all(axis=0).sum() > holds.sum(), term


def test_directions_are_printed_drawn_and_explained_in_the_callers_columns():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (300, 7)), columns=list("ugrizjk"))
    model = rmm.RMClassifier(features=Rules(1)).fit(X, X.u > 2)
    directions = np.array([[1, -1.2, 0, 0, 0, 0, 0], [0.5] * 7])
    rules = [[(7, 1, 0.5), (2, -1, 2.0)], [(0, 1, 2.0), (1, -1, 1.0), (7, 1, 0.5)], [(8, 1, 9.0)]]
    fitted = with_rules(model, rules, directions)
    assert rmm.terms(fitted).term[:2].tolist() == [
        "u - 1.2 * g > 0.5 and r <= 2",
        "u > 2 and g <= 1",
    ]
    (ax,) = rmm.plotting.plot_effects(fitted, figure=Figure())
    assert ax.get_yticklabels()[2].get_text() == "[sum 1, of 7 columns] > 9"

    # The row meets the first rule alone, and its sum is 3 - 2.4, which is 0.1 above the cut.
    row, bars = pd.DataFrame([[3.0, 2, 1, 1, 1, 1, 1]], columns=X.columns), np.zeros((1, 7))
    bars[0, :2] = 0.05, 0.1
    fitted = replace(fitted, intercepts=np.array([-0.5]))
    table = rmm.explain(fitted, row, bars, norm="linf")[:4]
    assert_allclose(table.contribution, [3 / 5.4 / 2, 2.4 / 5.4 / 2, 1 / 2, 0])
    assert_array_equal(table.at_risk, [0, 1, 0, 0])
    assert_allclose(table.bar_needed, [np.nan, 0.05 / 0.12, np.nan, np.nan], rtol=1e-5)
    needed = rmm.explain(fitted, row, bars, norm="l2").bar_needed["g"]
    assert needed == pytest.approx(np.sqrt(0.1**2 - 0.05**2) / 0.12, rel=1e-5)


def test_a_sum_takes_categories_and_the_logarithms_of_any_numbers():
    X = pd.DataFrame(product([-1, 0, 0.5, 3, np.nan], [-1, 2, np.nan], "ab"), columns=list("ugc"))
    model = rmm.RMClassifier(features=Rules(1), categorical_features=["c"], missing="indicator")
    model.fit(X, X.u > 0)
    directions = np.array([[1, -1.0, 0, 0, 0, 0], [1, 0, 1, 1, -1, 2]])
    rules = [[(at, side, cut)] for at in (6, 7) for side in (1, -1) for cut in (-1.0, 0.5)]
    fitted = with_rules(model, rules, directions, np.array([0, 1]))
    fitted = replace(fitted, weights=2.0 ** np.arange(8)[None])
    with np.errstate(all="ignore"):
        printed = scores_by_pandas(fitted, X)[:, 0]
    assert_allclose(printed, fitted.scores(X.assign(c=X.c == "b").to_numpy(float))[:, 1])


def test_gaps_and_categories_read_as_one_would_write_them():
    X = pd.DataFrame({"chol": [200, 310, 400, np.nan], "sex": ["f", "m", "f", "m"]})
    model = rmm.RMClassifier(features=Rules(1), categorical_features=["sex"], missing="indicator")
    model.set_params(na_values={"chol": [0]}).fit(X, [0, 1, 0, 1])
    expected = {
        "(chol > 300 or chol.isna() or chol == 0) and sex == 'f'": [(0, 1, 300), (1, 1, 0.5)],
        "chol <= 300 and chol != 0": [(0, -1, 300), (0, -1, 350)],
        "chol > 300 and sex == 'm'": [(0, 1, 300), (3, -1, 0.5), (1, -1, 0.5), (2, 1, 0.5)],
        "chol.isna() or chol == 0": [(0, 1, 300), (3, 1, 0.5)],
    }
    assert rmm.terms(with_rules(model, list(expected.values()))).term[:-1].tolist() == [*expected]


@pytest.mark.parametrize("p", [3, 70, pytest.param(700, marks=pytest.mark.slow)])
def test_a_sum_that_ties_with_its_cut_falls_on_the_same_side(p):
    rng = np.random.default_rng(0)
    X, weights = rng.integers(-9, 9, (400, p)) / 10, rng.integers(1, 20, (1, p)) / 10
    model = rmm.RMClassifier(features=[Linear(weights), Rules(1)]).fit(X[:9], np.arange(9) % 2)
    sums = model._fitted().chain.apply(X)[:, 0]
    for cut in sums[:2].tolist() if p > 3 else [0.1, 0.3, 0.42, -0.17]:
        for near in (cut, np.nextafter(cut, -np.inf)):
            term = rmm.terms(with_rules(model, [[(0, 1, near)]])).term[0]
            table = pd.DataFrame(X)
            assert_array_equal(table.eval(term, engine="python"), sums > near)


COLUMNS = {
    "padded text": lambda codes: np.array([" a", " b ", "", "c"])[codes],
    "numbers as text": lambda codes: codes.astype(str),
    "dates": lambda codes: pd.Timestamp("2020-01-01") + pd.to_timedelta(codes, "D"),
    "nullable": lambda codes: pd.array(np.where(codes == 3, None, codes), "Int64"),
    "floats": lambda codes: np.array([0.1, 1, -2, np.nan], np.float32)[codes],
    "booleans": lambda codes: codes % 2 == 0,
    "categorical": lambda codes: pd.Categorical.from_codes(codes - 1, ["x", "y", "z"]),
    "bytes": lambda codes: np.array([b"a", b"b", b"c", b"d"], object)[codes],
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_the_rules_follow_the_types_of_the_frame(column, tmp_path):
    rng = np.random.default_rng(0)
    pixels, codes = rng.integers(256, size=(2, 200), dtype=np.uint8), rng.integers(4, size=200)
    X = pd.DataFrame({"a": pixels[0], "b": pixels[1], "c": column(codes)})
    X["dose"] = np.where(codes == 1, "n.d.", (pixels[0] % 7).astype(str))
    features = [Linear([[1, -1, 0, 0], [0, 0, 0, 1]]), Rules(8)]
    model = rmm.RMClassifier(features=features, categorical_features=["c"], missing="indicator")
    model.set_params(na_values={"dose": "n.d."}).fit(X, (X.a > X.b) ^ (codes % 2 == 0))
    rmm.save_model(model, tmp_path / "model.json")
    assert_prints_itself(rmm.load_model(tmp_path / "model.json"), X)


@pytest.mark.parametrize(
    "labels", [None, [7, 3], pd.MultiIndex.from_tuples([("a", "b"), ("a", "c")])]
)
def test_columns_without_text_for_names(labels):
    X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    y, X = X.prod(axis=1) > 0, X if labels is None else pd.DataFrame(X, columns=labels)
    assert_prints_itself(rmm.RMClassifier(features=Rules(4)).fit(X, y), X)


def test_a_masked_structured_array():
    X = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (200, 2)), columns=["a", "b"])
    model = rmm.RMClassifier(features=Rules(4))
    assert_prints_itself(model.fit(np.ma.array(X.to_records(index=False)), X.a * X.b > 0), X)


def test_a_name_that_pandas_cannot_spell_is_a_string_and_gets_a_warning():
    X = pd.DataFrame({"two\nlines": np.arange(40.0)})
    model = rmm.RMClassifier(features=Rules(1)).fit(X, np.arange(40) > 19)
    with pytest.warns(rmm.RMWarning, match="call your DataFrame table"):
        assert rmm.terms(model).term[0].startswith(r"@table.get('two\nlines') ")


RELEASED = Path(__file__).parents[1] / "fixtures" / "released-0.3"


@pytest.mark.parametrize("name", ["rules", "rules-of-three", "command-clinic"])
def test_the_rules_of_an_older_release_print_alike(name):
    clinic = pd.read_csv(RELEASED / "clinic.csv")
    pickled = pickle.loads((RELEASED / f"{name}.pickle").read_bytes())
    for model in (pickled, rmm.load_model(RELEASED / f"{name}.json")):
        assert_prints_itself(model, clinic)


@pytest.mark.parametrize(("library", "shape"), [(np, (2,)), (np.ma, ())])
def test_rules_are_fitted_on_records_that_pandas_cannot_hold(library, shape):
    X, y = library.zeros(8, [("flux", float), ("other", float, shape)]), [0] * 4 + [1] * 4
    X["flux"] = np.linspace(0.5, 4, 8)
    model = rmm.RMClassifier(C=10, features=Rules()).fit(X, y)
    assert model.predict(X).tolist() == y
    assert rmm.terms(model).term.str.contains("flux").any()
