"""Linear constraints: closed forms, refusals, proofs, and every place that takes them."""

import pickle
from dataclasses import replace

import cvxpy as cp
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint
from sklearn.base import clone
from sklearn.model_selection import cross_validate

import rmm
from rmm.features import Ramps
from rmm.sets import Box

AXES = [[1.0, 0.0], [0.0, -1.0]], [1, -1]  # the hard margin asks w₁ ≥ 1 and w₂ ≥ 1
METHODS = [("auto", None), ("interior_point", None)] + [
    (method, backend)
    for method in ("socp", "fixed_norm", "bisection")
    for backend in ("clarabel", "ecos", "scs")
]


def overlapping(n=200, p=4):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    y = np.where(X.sum(axis=1) + rng.normal(size=n) > 0, 1, -1)
    return X * np.arange(1, p + 1) + 3, y


MIXED = [
    LinearConstraint([[1, -1, 0, 0, 0], [0, 0, 1, 1, 1]], [0.5, -1], [0.5, 0]),
    Bounds(-1, 0.6),
]


@pytest.mark.parametrize(("method", "backend"), METHODS)
@pytest.mark.parametrize(
    ("constraint", "w", "multiplier"),
    [
        (LinearConstraint([1, 0], 3), [3, 1], -3),  # w₁ = −λ, since that row no longer binds
        (LinearConstraint([1, 1], 10, 10), [5, 5], -5),  # and here no row binds
        (LinearConstraint([1, -2], 0, 0), [2, 1], -2),
        (LinearConstraint([1, 1], -5, 5), [1, 1], 0),
    ],
)
def test_hard_margins_in_closed_form(constraint, w, multiplier, method, backend):
    solution = rmm.solve_max_margin(*AXES, constraints=constraint, method=method, backend=backend)
    assert solution.status == "optimal"
    assert_allclose(solution.w, w, atol=2e-4)
    assert_allclose(solution.constraint_multipliers, [[multiplier]], atol=2e-3)
    proof = rmm.verify(solution, *AXES, 0)
    assert proof.lower <= np.hypot(*w)
    assert proof.violation <= 1e-9


def test_a_multiplier_is_the_slope_of_the_optimum():
    free = {"fit_intercept": True}

    def solved(bound):
        return rmm.solve_rm(
            *overlapping(), 0.1, C=1, constraints=Bounds(ub=[bound, 9, 9, 9]), **free
        )

    slope = (solved(0.101).objective - solved(0.099).objective) / 0.002
    assert slope < -1
    assert solved(0.1).constraint_multipliers[0][0] == pytest.approx(-slope, rel=1e-2)


def test_zero_is_no_answer_where_the_constraints_forbid_it():
    X, y = overlapping()
    with pytest.warns(rmm.ConstantClassifierWarning):
        assert not rmm.solve_rm(X, y, 50.0, C=1, fit_intercept=True).w.any()
    options = {"C": 1, "fit_intercept": True, "constraints": LinearConstraint([1, 0, 0, 0], 0.2)}
    with pytest.warns(rmm.ConstantClassifierWarning, match="for no training row"):
        assert rmm.solve_rm(X, y, 50.0, **options).w[0] == pytest.approx(0.2)
    with pytest.warns(rmm.InaccurateWarning):
        assert rmm.solve_rm(X, y, 50.0, max_iter=1, **options).w[0] >= 0.2 * (1 - 1e-9)


def test_constraints_that_leave_only_zero_are_named():
    with pytest.warns(rmm.ConstantClassifierWarning, match="The constraints have made"):
        solution = rmm.solve_rm(
            *overlapping(), 0.1, C=1, fit_intercept=True, constraints=Bounds(0, 0)
        )
    assert solution.status == "optimal"


@pytest.mark.parametrize("C", [None, 1])
@pytest.mark.parametrize(
    "more",
    [
        {"constraints": [LinearConstraint([0.3, 0.7], 2), Bounds(-1, 1)]},
        {"constraints": LinearConstraint([[1, 2], [0.1, 0.2]], [1, 0.1001], [1, 0.1001])},
        {"constraints": LinearConstraint([0, 0], 1)},
        {"constraints": LinearConstraint([1, 3], ub=-1), "monotonic_cst": [1, 1]},
        {
            "constraints": LinearConstraint([[0, 0, 1], [0, 0, 3]], [1, -9], [9, 2]),
            "fit_intercept": True,
        },
    ],
)
def test_constraints_that_contradict_each_other(C, more):
    with pytest.raises(rmm.InfeasibleError, match="contradict each other") as raised:
        rmm.solve_rm(*AXES, 0.1, C=C, **more)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.cause, len(error.rows)) == ("constraints", 0)
    assert rmm.verify(error, *AXES, 0.1).status == "infeasible"
    error.constraint_multipliers = tuple(-part for part in error.constraint_multipliers)
    assert rmm.verify(error, *AXES, 0.1).status == "invalid"


def test_rows_that_agree_but_for_rounding_are_no_contradiction():
    rows = LinearConstraint([[1, 0], [0.1, 0]], [3, 0.1 * 3], [3, 0.1 * 3])
    assert_allclose(rmm.solve_max_margin(*AXES, constraints=rows).w, [3, 1], rtol=1e-6)


@pytest.mark.parametrize(("method", "backend"), METHODS)
def test_constraints_that_contradict_the_data(method, backend):
    with pytest.raises(rmm.InfeasibleError, match="row 1 of constraints, with the data") as raised:
        rmm.solve_rm(*AXES, 0, constraints=Bounds(-9, [9, 0.5]), method=method, backend=backend)
    assert (raised.value.cause, raised.value.rows.tolist()) == ("constraints_and_data", [1])
    assert rmm.verify(raised.value, *AXES, 0).status == "infeasible"
    assert rmm.verify(raised.value, [[1, 0], [0, -3]], AXES[1], 0).status == "invalid"


def test_data_that_overlap_are_not_blamed_on_the_constraints():
    X, y = overlapping()
    with pytest.raises(rmm.InfeasibleError, match="not separable") as raised:
        rmm.solve_rm(X, y, 0.1, fit_intercept=True, constraints=MIXED)
    assert raised.value.cause == "data"
    assert rmm.verify(raised.value, X, y, 0.1).status == "infeasible"


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (LinearConstraint([[1, 2, 3, 4]], 0), r"A of shape \(1, 4\), but X has 2 features"),
        (LinearConstraint([[1, 2, 3]], 0), "no intercept to take the last"),
        ([Bounds(0, 1), Bounds([0] * 5, 1)], r"constraints\[1\] has bounds of shape \(5,\)"),
        (LinearConstraint([[1, np.nan]], 0), "has a NaN"),
        (Bounds([0, np.nan], 1), "Row 1 of constraints has a bound that is NaN"),
        (LinearConstraint([[1, 1]], 2, 1), "lb above ub"),
        (Bounds(np.inf, np.inf), "no number meets"),
        ({"type": "ineq"}, "not a dict"),
    ],
)
def test_constraints_that_cannot_be_meant(constraints, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rmm.solve_rm(*AXES, 0.1, constraints=constraints)


def test_a_hard_margins_upper_bound_is_not_that_of_a_multiple_out_of_bounds():
    """The margin is short of 1 by less than plain float64 can see, but by far more than 1e-9."""
    row = np.array([1e9 + 1 - 2e-6, 1e9])
    given = [row, -row], [1, -1], 0.0, [1.0, -1.0], [1.0, 1.0]
    assert rmm.prove(*given, constraints=Bounds(-2, 2)).upper < np.inf
    assert rmm.prove(*given, constraints=Bounds(-1, 1)).upper == np.inf


@pytest.mark.filterwarnings("error")
def test_a_row_of_zeros_beside_an_equality_on_the_intercept_is_ignored():
    X, y = overlapping()
    rows = LinearConstraint(
        [[1, 0, 0, 0, 1], [0, 1, 0, 0, 3], [0] * 5], [0.1, 0.7, -1], [0.1, 0.7, 1]
    )
    assert (
        rmm.solve_rm(X, y, 0.1, C=1, fit_intercept=True, constraints=rows, method="socp").gap
        <= 1e-6
    )


def test_bounds_on_many_features_are_kept_sparse():
    X, y = overlapping(20, 501)
    solution = rmm.solve_rm(X, y, 0.1, C=1, constraints=Bounds(-0.01, 0.01))
    assert (solution.status, solution.method) == ("optimal", "socp")


@pytest.mark.parametrize("backend", ["clarabel", "ecos", "scs"])
def test_a_huge_bound_in_place_of_infinity_changes_nothing(backend):
    X, y = overlapping()
    options = {"C": 1, "method": "socp", "backend": backend}
    huge, infinite = (
        rmm.solve_rm(X, y, 0.1, constraints=Bounds(0.5, most), **options) for most in (1e12, np.inf)
    )
    assert huge.status == "optimal"
    assert huge.objective == pytest.approx(infinite.objective, rel=2e-6)


def test_a_model_takes_none_and_says_where_scipys_constraints_go():
    model = rmm.build_problem(*AXES, 0.0)
    assert model.solve(constraints=None).status == "optimal"
    for given in (Bounds(0, 2), [model.w >= 0, LinearConstraint([1, 1], 0, 3)]):
        with pytest.raises(TypeError, match="Pass SciPy's to build_problem"):
            model.solve(constraints=given)


def test_what_takes_no_constraints_says_so():
    X, y = overlapping()
    with pytest.raises(ValueError, match="Dask, no solver takes constraints"):
        rmm.solve_rm(da.from_array(X), y, 0.1, C=1, constraints=Bounds(0, 1))
    with pytest.raises(ValueError, match=r"'active_set' does not take .* and constraints"):
        rmm.solve_rm(X, y, 0.1, constraints=Bounds(0, 1), method="active_set")
    X[:, 0] = X[:, 0] > 3
    for setting in ({"features": Ramps()}, {"categorical_features": [0]}, {"missing": "indicator"}):
        with pytest.raises(ValueError, match=f"constraints act on .* {next(iter(setting))}"):
            rmm.RMClassifier(constraints=Bounds(0, 1), **setting).fit(X, y)
    with pytest.raises(ValueError, match="Two classes are needed for constraints"):
        rmm.RMClassifier(constraints=Bounds(0, 1)).fit(X, np.arange(len(y)) % 3)


def test_the_judge_rejects_weights_that_miss_a_constraint():
    X, y = overlapping()
    options = {"C": 1, "fit_intercept": True}
    solution = rmm.solve_rm(X, y, 0.1, constraints=MIXED, **options)
    for alpha in (None, solution.alpha):
        assert rmm.prove(X, y, 0.1, solution, alpha, constraints=MIXED, **options)
    nudged = rmm.verify(replace(solution, w=solution.w + 1e-7 * np.eye(4)[0]), X, y, 0.1)
    assert (nudged.status, nudged.violation > 1e-9) == ("invalid", True)
    free = rmm.solve_rm(X, y, 0.1, **options)
    assert rmm.prove(X, y, 0.1, free, constraints=MIXED, **options).status == "invalid"
    assert (
        rmm.verify(replace(solution, constraint_multipliers=()), X, y, 0.1).status == "inaccurate"
    )


@pytest.mark.parametrize("eps", [0, 0.1])
@pytest.mark.parametrize("rows", [MIXED, MIXED[1], LinearConstraint(np.eye(4), 0.5)])
def test_newtons_method_on_many_rows_gives_what_cvxpy_gives(rows, eps):
    X, y = overlapping(3000)
    options = {"C": 0.1, "fit_intercept": rows is MIXED, "constraints": rows}
    X = X if rows is MIXED else X - 3
    native = rmm.solve_rm(X, y, eps, method="newton", **options)
    conic = rmm.solve_rm(sparse.csr_array(X), y, eps, method="socp", **options)
    assert native.status == conic.status == "optimal"
    assert native.objective == pytest.approx(conic.objective, rel=2e-6)


def test_a_solution_keeps_its_own_copy_and_is_saved_with_it(tmp_path):
    X, y = overlapping()
    given = [
        LinearConstraint(sparse.csr_array(MIXED[0].A), MIXED[0].lb, MIXED[0].ub),
        Bounds(-1, 0.6),
    ]
    solution = rmm.solve_rm(X, y, 0.1, C=1, fit_intercept=True, constraints=given)
    given[1].ub = np.array([-0.5])
    rmm.save_model(solution, tmp_path / "m.json")
    for stored in (rmm.load_model(tmp_path / "m.json"), pickle.loads(pickle.dumps(solution))):
        assert rmm.verify(stored, X, y, 0.1) == rmm.verify(solution, X, y, 0.1)
        assert rmm.verify(stored, X, y, 0.1).status == "optimal"


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("kind", [rmm.RMClassifier, rmm.RMClassifierCV])
def test_estimators_meet_them_in_the_callers_units(kind, standardize, tmp_path):
    X, y = overlapping()
    search = {"Cs": [0.1, 1], "eps_scales": [1], "cv": 2} if kind is rmm.RMClassifierCV else {}
    model = kind(eps=0.1, constraints=MIXED, standardize=standardize, **search).fit(X, y)
    rmm.save_model(model, tmp_path / "m.json")
    refitted = clone(rmm.load_model(tmp_path / "m.json")).fit(X, y)
    folds = cross_validate(model, X, y, cv=2, return_estimator=True)["estimator"]
    for fitted in (model, refitted, *folds):
        (w,), (b,) = fitted.coef_, fitted.intercept_
        assert w[0] - w[1] == pytest.approx(0.5, abs=1e-9)
        assert w[2] + w[3] + b == pytest.approx(-1, abs=1e-8)
        assert w.max() <= 0.6 + 1e-9
    assert rmm.verify(model, X, y).status == "optimal"
    assert rmm.verify(pickle.loads(pickle.dumps(model)), X, y).status == "optimal"


@pytest.mark.parametrize("backend", [None, "ecos", "scs"])
def test_a_models_affine_constraints_are_proved(backend):
    X, y = overlapping()
    options = {"C": 1, "fit_intercept": True}
    expected = rmm.solve_rm(X, y, 0.1, constraints=MIXED, **options)
    model = rmm.build_problem(X, y, 0.1, constraints=MIXED[1], **options)
    w, b = model.w, model.b
    added = [w[0] - 0.5 == w[1], cp.sum(w[2:]) + b >= -1, cp.NonNeg(-b - w[2] - w[3])]
    for objective in (None, model.loss + model.penalty):
        solution = model.solve(objective, added, backend=backend)
        assert solution.status == rmm.verify(solution, X, y, 0.1).status == "optimal"
        assert solution.objective == pytest.approx(expected.objective, rel=2e-6)
        assert [len(part) for part in solution.constraint_multipliers] == [4, 1, 1, 1]
        assert_allclose(model.decision_function(X), solution.decision_function(X))


def test_what_cannot_be_proved_is_plainly_unverified(tmp_path):
    X, y = overlapping()
    model = rmm.build_problem(X, y, 0.1, C=1, fit_intercept=True)
    for objective, added in (
        (None, cp.norm(model.w) <= 0.1),
        (None, model.w <= cp.Variable()),
        (2 * model.penalty + model.loss, []),
    ):
        solution = model.solve(objective, added)
        assert (solution.status, solution.gap) == ("unverified", np.inf)
    rmm.save_model(solution, tmp_path / "m.json")
    assert rmm.load_model(tmp_path / "m.json").status == "unverified"


@pytest.mark.parametrize("eps", [0.1, Box(0.3, 0.05), Box(np.full((1, 4), 0.1))], ids=repr)
def test_a_sweep_keeps_each_answer_and_compiles_once(eps, monkeypatch):
    X, y = overlapping()
    options = {"C": 1, "fit_intercept": True, "sample_weight": np.arange(len(y)) % 3}
    model, bound = rmm.build_problem(X, y, eps, **options), cp.Parameter()
    added, sweep, problems, solve = [model.w <= bound], {}, set(), cp.Problem.solve
    monkeypatch.setattr(cp.Problem, "solve", lambda p, **how: problems.add(p) or solve(p, **how))
    for scale, bound.value in ((0, 0.3), (0.5, 0.4), (2, 0.2)):
        model.eps_scale.value = scale
        sweep[scale, float(bound.value)] = model.solve(constraints=added)
    assert [problem.is_dpp() for problem in problems] == [True]
    for (scale, most), solution in sweep.items():
        expected = rmm.solve_rm(X, y, scale * eps, constraints=Bounds(ub=most), **options)
        assert solution.history["algorithm"][0] == "socp"
        assert solution.history["upper"][0] == pytest.approx(expected.objective, rel=1e-5)
        assert rmm.verify(solution, X, y, scale * eps).status == "optimal"
    assert pickle.loads(pickle.dumps(model)).solve().status == "optimal"


def test_a_clipped_box_has_no_scale():
    model = rmm.build_problem(*AXES, Box(0.1, clip=(-1, 1)))
    assert model.eps_scale is None
    assert model.solve().status == "optimal"
