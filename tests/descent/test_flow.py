"""The integrated flow against literal descent and closed forms."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import rmm

X, Y, EPS, _ = rmm.datasets.make_perturbed(0.3, n=30, p=10, seed=0)


@pytest.mark.parametrize("loss", ["logistic", "exponential"])
@pytest.mark.parametrize(("n", "p"), [(30, 10), (8, 25)])
def test_flow_matches_literal_descent(loss, n, p):
    *problem, _ = rmm.datasets.make_perturbed(0.3, n=n, p=p, seed=0)
    options = {"n_steps": 1e6, "loss": loss, "w0": np.linspace(-0.1, 0.1, p)}
    flow, literal = (
        rmm.gradient_flow(*problem, **options),
        rmm.gradient_descent(*problem, **options),
    )
    assert flow.steps.tolist() == literal.steps.tolist()
    assert flow.integrated.tolist() == (flow.steps > 100_000).tolist()
    np.testing.assert_allclose(flow.weights, literal.weights, atol=1e-5 * np.ptp(literal.weights))
    np.testing.assert_allclose(flow.losses, literal.losses, rtol=1e-4)


@pytest.mark.parametrize("n_steps", [1e13, 1e200])
def test_flow_matches_its_closed_form(n_steps):
    # With one row, u = (1 - eps) w obeys du/dt = η (1 - eps)² exp(-u).
    path = rmm.gradient_flow([[1.0]], [1], 0.5, n_steps=n_steps, loss="exponential")
    assert path.steps[-1] == n_steps
    assert path.weights[-1, 0] == pytest.approx(2 * np.log(path.step_size * n_steps / 4), rel=1e-8)


def test_flow_settles_at_logistic_regression_on_overlapping_classes():
    noisy = Y * np.resize([1, 1, -1], 30)
    expected = LogisticRegression(C=1e12, fit_intercept=False, tol=1e-12).fit(X[:, :3], noisy)
    path = rmm.gradient_flow(X[:, :3], noisy, 0, n_steps=1e13)
    np.testing.assert_allclose(path.weights[-1], expected.coef_[0], atol=1e-6)


@pytest.mark.parametrize("scale", [1e-8, 1e9])
def test_flow_is_the_same_at_any_scale(scale):
    expected = rmm.gradient_flow(X, Y, EPS, n_steps=1e13).weights
    found = rmm.gradient_flow(X * scale, Y, EPS * scale, n_steps=1e13).weights
    np.testing.assert_allclose(found * scale, expected, atol=1e-6)


@pytest.mark.parametrize("n", [30, 5])
def test_sparse_rows_give_the_same_flow(n):
    rest, options = (Y[:n], EPS[:n]), {"n_steps": 1e9, "n_literal": 100}
    found = rmm.gradient_flow(sparse.csr_array(X[:n]), *rest, **options).weights
    np.testing.assert_allclose(found, rmm.gradient_flow(X[:n], *rest, **options).weights, atol=1e-6)


def test_a_short_flow_is_literal_descent():
    flow = rmm.gradient_flow(X, Y, EPS, n_steps=500)
    assert not flow.integrated.any()
    np.testing.assert_array_equal(
        flow.weights, rmm.gradient_descent(X, Y, EPS, n_steps=500).weights
    )


def test_one_checkpoint_is_the_last_step(capsys):
    path = rmm.gradient_flow(X, Y, EPS, n_steps=1e13, n_checkpoints=1, progress=True)
    assert path.steps.tolist() == [10**13]
    np.testing.assert_allclose(
        path.weights, rmm.gradient_flow(X, Y, EPS, n_steps=1e13).weights[-1:]
    )
    assert "flow: 100%" in capsys.readouterr().err


def test_a_kink_that_stalls_the_integrator_is_an_error():
    hinge = rmm.Loss(lambda u: np.maximum(0, 1 - u), lambda u: -1.0 * (u < 1))
    options = {"n_steps": 1e13, "n_literal": 10, "loss": hinge, "step_size": 1e-3}
    with pytest.raises(rmm.SolverError, match="stalled"):
        rmm.gradient_flow([[1.0], [0.5]], [1, -1], 0, **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"norm": "linf"}, "ℓ2 radii only"),
        ({"eps": np.linspace(0, 0.1, 10)[None]}, "ℓ2 radii only"),
        ({"eps": 5}, "least at w = 0"),
        ({"n_steps": 1e250}, "at most 1e"),
        ({"n_literal": 0}, "n_literal"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        rmm.gradient_flow(**{"X": X, "y": Y, "eps": EPS, "n_steps": 1e9} | change)
