"""cvxpy's advice on how to write a Ball's norm is not the user's concern."""

import numpy as np
import pytest
from support import BACKENDS, certified, overlapping

import rmm


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("backend", [None, *BACKENDS])
@pytest.mark.parametrize("order", [1.3, np.pi, 50])
def test_no_order_gives_a_warning(order, backend):
    (X, y, _), ball = overlapping(30, 3), rmm.sets.Ball(0.1, order)
    solution = certified(X, y, ball, C=1, backend=backend)
    model = rmm.build_problem(X, y, ball, C=1)
    model.solve(backend=backend)
    np.testing.assert_allclose(model.w.value, solution.w, atol=1e-3)
