"""The literal iteration (10), Lemma 3 and Theorem 1."""

import _thread
import signal
import threading
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

import rmm

X, Y, _, _ = rmm.datasets.make_perturbed(0, n=30, p=10, seed=0)
EPS = np.linspace(0, 0.1, 30)
OWN_LOGISTIC = rmm.Loss(lambda u: np.logaddexp(0, -u), lambda u: -expit(-u), smoothness=0.25)


def lemma_3_bound(X, eps, beta):
    return 2 / beta / (np.linalg.svd(X, compute_uv=False)[0] + np.linalg.norm(eps)) ** 2


@pytest.fixture(scope="module", params=range(4))
def draw(request):
    X, y, eps, _ = rmm.datasets.make_random_radii(seed=request.param)
    return X, y, eps, rmm.gradient_flow(X, y, eps, n_steps=1e100, n_checkpoints=101)


@pytest.mark.parametrize("loss", ["logistic", "exponential"])
@pytest.mark.parametrize("norm", ["l2", "linf", "l1"])
@pytest.mark.parametrize("shape", [(), (30,), (1, 10), (30, 10)])
def test_compiled_steps_are_equation_10(loss, norm, shape):
    eps = np.random.default_rng(0).uniform(0, 0.05, shape)
    path = rmm.gradient_descent(X, Y, eps, n_steps=25, loss=loss, norm=norm)
    w = np.zeros(10)
    for found, value in zip(path.weights, path.losses, strict=True):
        w = w - path.step_size * rmm.robust_gradient(w, X, Y, eps, loss=loss, norm=norm)
        np.testing.assert_allclose(found, w, atol=1e-13)
        assert value == pytest.approx(rmm.robust_loss(w, X, Y, eps, loss=loss, norm=norm))
    assert path.steps.tolist() == list(range(1, 26))


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        {"X": sparse.csc_matrix(X)},
        {"X": np.asfortranarray(X)},
        {"y": np.where(Y > 0, "yes", "no")},
        {"loss": OWN_LOGISTIC},
    ],
)
def test_other_forms_of_the_problem_take_the_same_path(change, normalize):
    w0 = np.ones(10)
    problem = {"X": X, "y": Y, "eps": EPS, "n_steps": 300, "w0": w0, "normalize": normalize}
    expected = rmm.gradient_descent(**problem).weights
    np.testing.assert_allclose(rmm.gradient_descent(**problem | change).weights, expected, 1e-9)
    assert (w0 == 1).all()


@pytest.mark.parametrize("shape", [(30, 10), (10, 30), (1, 1), (320, 310)])
def test_default_step_obeys_lemma_3(shape):
    X, y, _, _ = rmm.datasets.make_perturbed(0, n=shape[0], p=shape[1], seed=1)
    eps = np.full(len(X), 0.01)
    step = rmm.gradient_descent(X, y, eps, n_steps=1).step_size
    assert step == pytest.approx(lemma_3_bound(X, eps, beta=0.25) / 5)
    assert step < lemma_3_bound(X, eps, beta=1)


def test_only_a_step_beyond_the_bound_warns():
    bound = lemma_3_bound(X, EPS, beta=0.25)
    rmm.gradient_descent(X, Y, EPS, n_steps=50, step_size=0.999 * bound)
    with pytest.warns(rmm.RMWarning, match="Lemma 3's bound") as caught:
        rmm.gradient_descent(X, Y, EPS, n_steps=50, step_size=1.001 * bound)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(("loss", "symptom"), [("exponential", "not finite"), ("logistic", "rose")])
def test_divergence_is_an_error(loss, symptom):
    noisy = Y * np.resize([1, 1, -1], 30)
    with pytest.warns(rmm.RMWarning), pytest.raises(rmm.SolverError, match=f"diverged.*{symptom}"):
        rmm.gradient_descent(X[:, :3], noisy, 0, n_steps=1000, loss=loss, step_size=50)


def test_radii_that_make_zero_optimal_warn():
    rmm.gradient_descent([[1.0], [-1.0]], [1, -1], 0.99, n_steps=10)
    with pytest.warns(rmm.ConstantClassifierWarning, match="least at w = 0"):
        rmm.gradient_descent([[1.0], [-1.0]], [1, -1], 1.01, n_steps=10)


def test_lemma_3_norm_grows_without_bound(draw):
    X, y, eps, path = draw
    lengths = np.linalg.norm(path.weights, axis=1)
    assert (np.diff(lengths) > 0).all()
    # Eq. (24): each decade adds log(10) ‖w_RM‖, for ever.
    gain = np.log(10) * rmm.solve_rm(X, y, eps).objective
    assert lengths[-1] - lengths[-2] == pytest.approx(gain, rel=0.01)


def test_lemma_3_gradient_vanishes(draw):
    *problem, path = draw
    sizes = np.array([np.linalg.norm(rmm.robust_gradient(w, *problem)) for w in path.weights])
    # As 1/t, by eq. (24): so the sum in eq. (27) is finite only with its terms squared.
    rate = rmm.solve_rm(*problem).objective / path.step_size
    np.testing.assert_allclose((sizes * path.steps)[50:], rate, rtol=0.05)


def test_lemma_3_every_margin_grows_without_bound(draw):
    X, y, eps, path = draw
    margins = y * (path.weights @ X.T) - np.outer(np.linalg.norm(path.weights, axis=1), eps)
    assert (margins.min(axis=1) > np.log(path.steps) - 15).all()


def test_slopes_tend_to_the_multipliers_of_equation_20(draw):
    X, y, eps, path = draw
    w, rm = path.weights[-1], rmm.solve_rm(X, y, eps)
    # Eq. (22) with its exponent negated; zero off the support.
    limits = path.step_size * path.steps[-1] * np.exp(eps * np.linalg.norm(w) - y * (X @ w))
    np.testing.assert_allclose(limits, rm.alpha, atol=0.03 * rm.alpha.max())


def test_theorem_1_direction_nears_rm_and_not_max_margin(draw):
    X, y, eps, path = draw
    rm, max_margin = rmm.solve_rm(X, y, eps), rmm.solve_max_margin(X, y)
    apart = np.linalg.norm(rm.w * rm.margin - max_margin.w * max_margin.margin)
    to_rm = path.distance_to(rm)
    assert to_rm[-1] < to_rm[13] < to_rm[4]
    assert to_rm[-1] < apart / 10
    assert path.distance_to(max_margin)[-1] == pytest.approx(apart, rel=0.1)


@pytest.mark.parametrize("loss", ["logistic", "exponential"])
def test_theorem_1_by_literal_steps_alone(loss):
    path = rmm.gradient_descent([[1, 0], [0, -1]], [1, -1], [0.2, 0], n_steps=1e6, loss=loss)
    assert path.distance_to([4 / 3, 1])[-1] < 0.02  # RM, in closed form
    assert path.distance_to([1, 1])[-1] > 0.12  # max-margin


@pytest.mark.parametrize("loss", ["logistic", "exponential"])
def test_normalised_steps_beat_1e13_plain_ones(draw, loss):
    *problem, plain = draw
    path = rmm.gradient_descent(*problem, n_steps=3e5, loss=loss, normalize=True)
    rm = rmm.solve_rm(*problem)
    assert path.distance_to(rm)[-1] < plain.distance_to(rm)[13]


def test_an_own_loss_that_underflows_cannot_be_normalised():
    with pytest.raises(rmm.SolverError, match="cannot be normalised"):
        rmm.gradient_descent([[1.0]], [1], 0, n_steps=1000, loss=OWN_LOGISTIC, normalize=True)


def test_checkpoints_are_log_spaced_and_memory_is_bounded(capsys):
    path = rmm.gradient_descent(X, Y, EPS, n_steps=1e4, n_checkpoints=5, progress=True)
    assert path.steps.tolist() == [1, 10, 100, 1000, 10_000]
    assert "100%" in capsys.readouterr().err
    tracemalloc.start()
    path = rmm.gradient_descent(X, Y, EPS, n_steps=500_003)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert path.steps[-1] == 500_003
    assert peak < 1e6  # every iterate would be 40 MB
    assert capsys.readouterr().err == ""


@pytest.fixture
def ctrl_c():
    """Python's usual handler. A run that was started in the background inherits "ignore"."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


def test_ctrl_c_stops_a_run_of_days(ctrl_c):
    rmm.gradient_descent(X, Y, EPS, n_steps=1)  # compile first
    timer = threading.Timer(0.3, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        rmm.gradient_descent(X, Y, EPS, n_steps=1e12, n_checkpoints=1)
    timer.join()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"n_steps": 0}, ValueError, "n_steps"),
        ({"n_steps": 2.5}, ValueError, "whole number"),
        ({"n_steps": 1e30}, ValueError, "gradient_flow"),
        ({"step_size": -1}, ValueError, "step_size"),
        ({"step_size": np.inf}, ValueError, "step_size is inf"),
        ({"w0": [1, 2]}, ValueError, "w0 has shape"),
        ({"normalize": "yes"}, TypeError, "normalize"),
        ({"n_steps": 1e15, "n_checkpoints": 1e14}, MemoryError, "n_checkpoints"),
        ({"loss": rmm.Loss(OWN_LOGISTIC.value, OWN_LOGISTIC.derivative)}, ValueError, "no default"),
        ({"X": X * 1e200}, ValueError, "extreme in scale"),
        ({"X": X * 0, "eps": 0}, ValueError, "all zero"),
        ({"eps": -1}, ValueError, "negative"),
    ],
)
def test_bad_input_is_named(change, error, message):
    with pytest.raises(error, match=message):
        rmm.gradient_descent(**{"X": X, "y": Y, "eps": EPS, "n_steps": 5} | change)


def test_dask_is_refused_with_a_cure():
    array = pytest.importorskip("dask.array")
    with pytest.raises(TypeError, match=r"X\.compute"):
        rmm.gradient_descent(array.from_array(X), Y, EPS, n_steps=5)
