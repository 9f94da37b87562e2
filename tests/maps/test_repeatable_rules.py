"""A seed gives the same rules, whichever BLAS and processor do the sums."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import rmm
from rmm._maps.rule_search.kernels import sweep
from rmm.features import Rules


def rules_found():
    """Enough rules and rows that BLAS splits its products, and weights that do not add exactly."""
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(3000, 6))
    y = np.sin(9 * X[:, 0]) * np.cos(7 * X[:, 1]) + X[:, 2] - X[:, 3] > 0.1 * rng.normal(size=3000)
    model = rmm.RMClassifier(features=Rules(60), eps=0.005, norm="linf")
    return sorted(rmm.terms(model.fit(X, y, sample_weight=rng.uniform(0.5, 2, 3000))).term)


def test_with_another_number_of_threads():
    with threadpool_limits(1):
        on_one = rules_found()
    with threadpool_limits(2):
        assert rules_found() == on_one
    assert len(on_one) == 61


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernels named are x86's")
def test_with_the_code_of_an_older_processor(tmp_path):
    script = f"import runpy; print(runpy.run_path({__file__!r})['rules_found']())"
    older = os.environ | {"OPENBLAS_CORETYPE": "Nehalem", "NUMBA_CACHE_DIR": str(tmp_path)}
    older |= {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    printed = subprocess.check_output([sys.executable, "-c", script], env=older, text=True)
    assert printed.strip() == str(rules_found())


def test_sweeps_invert_a_matrix_and_then_what_is_left_of_it():
    factor = np.random.default_rng(0).normal(size=(7, 12))
    matrix, left = factor @ factor.T, np.ix_(*[[0, 1, 2, 4, 5, 6]] * 2)
    swept, inverse = matrix.copy(), np.linalg.inv(matrix)
    sweep(swept, np.arange(7))
    np.testing.assert_allclose(np.tril(swept), -np.tril(inverse))
    np.testing.assert_allclose(sweep(swept, np.array([3])), inverse[3] / inverse[3, 3])
    np.testing.assert_allclose(np.tril(swept[left]), -np.tril(np.linalg.inv(matrix[left])))
