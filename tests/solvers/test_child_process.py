"""Large cvxpy solves run in a child process, which obeys limits and takes no one down with it."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from numpy.testing import assert_allclose
from support import separable

import rmm
from rmm._support.budget import Budget
from rmm._support.child import in_child

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs an enforced RLIMIT_AS")


def jobs():
    """Made in here, so that they are sent whole, as a notebook's functions are."""

    def count(budget):
        print("a solver's log", flush=True)
        for _ in range(budget.iterations_left):
            budget.spend()
            yield os.getpid()
        warnings.warn("from afar", rmm.RMWarning, stacklevel=1)
        raise rmm.SolverError("as raised")

    def hang(budget):
        yield os.getpid()
        time.sleep(600)

    def die(budget):
        yield os.getpid()
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    return count, hang, die


COUNT, HANG, DIE = jobs()


def test_items_iterations_warnings_and_errors_come_back():
    budget, pids = Budget(max_iter=3), []
    with pytest.warns(rmm.RMWarning, match="from afar"), pytest.raises(rmm.SolverError, match="as"):
        for pid in in_child(COUNT, budget, ""):
            pids.append(pid)
    assert len(pids) == budget.used == 3
    assert not psutil.pid_exists(pids[0])


def test_a_death_is_a_memory_error():
    with pytest.raises(MemoryError, match=r"process died.*The cure"):
        list(in_child(DIE, Budget(), "The cure."))


@pytest.mark.slow
def test_the_time_limit_ends_a_job_that_ignores_it():
    budget = Budget(time_limit=2)
    assert not any(map(psutil.pid_exists, list(in_child(HANG, budget, ""))))
    assert budget.exhausted == "time_limit"


def test_the_child_ends_with_the_solve_though_a_traceback_is_still_held(monkeypatch):
    workers = []

    def interrupt(*_):
        workers.extend(multiprocessing.active_children())
        raise KeyboardInterrupt

    before = set(multiprocessing.active_children())
    monkeypatch.setattr("rmm._solvers.conic.methods._LARGE", 0)
    monkeypatch.setattr("rmm._solvers.search.Search.offer", interrupt)
    with pytest.raises(KeyboardInterrupt) as held:
        rmm.solve_rm(*separable(40, 3), method="socp")
    (worker,) = set(workers) - before
    assert held.traceback
    assert not psutil.pid_exists(worker.pid)


def test_a_job_runs_here_if_it_cannot_be_sent():
    lock = threading.Lock()
    assert list(in_child(lambda _: iter([lock]), Budget(), "")) == [lock]


def test_a_job_runs_here_in_a_worker_that_may_have_no_children(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert next(in_child(HANG, Budget(), "")) == os.getpid()


def test_a_solve_from_a_thread_with_a_lambda_gives_the_same_answer(monkeypatch):
    data, here = separable(40, 3), os.getpid()
    small = rmm.Backend("clarabel", lambda *_: {} if os.getpid() == here else {"wrong": 1})
    large = rmm.Backend("clarabel", lambda *_: {} if os.getpid() != here else {"wrong": 1})
    expected = rmm.solve_rm(*data, method="bisection", backend=small, tol=1e-5)
    monkeypatch.setattr("rmm._solvers.conic.methods._LARGE", 0)
    with ThreadPoolExecutor() as pool:
        solve = pool.submit(rmm.solve_rm, *data, method="bisection", backend=large, tol=1e-5)
    assert (solve.result().status, solve.result().n_iter) == ("optimal", expected.n_iter)
    assert_allclose(solve.result().w, expected.w)


def run_script(code, folder):
    """As a file with no ``if __name__`` guard."""
    (folder / "script.py").write_text(code)
    return subprocess.Popen([sys.executable, folder / "script.py"], stdout=subprocess.PIPE)


HANGING = """
import os, signal, time
from rmm._support.budget import Budget
from rmm._support.child import in_child
signal.signal(signal.SIGINT, signal.default_int_handler)
def hang(budget):
    yield os.getpid()
    time.sleep(600)
try:
    for pid in in_child(hang, Budget(), ""):
        print(pid, flush=True)
except KeyboardInterrupt:
    os._exit(42)
"""


@posix
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 42), ("SIGKILL", -9)])
def test_no_orphan_is_left(name, code, tmp_path):
    with run_script(HANGING, tmp_path) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.send_signal(getattr(signal, name))
        assert parent.wait(60) == code
    for _ in range(600):
        try:
            if child.status() == psutil.STATUS_ZOMBIE:  # ended, and waiting for init to notice
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.1)
    child.kill()
    pytest.fail("The child outlived its parent.")


# The model is small enough to pass the check beforehand, but Clarabel's factor fills in.
TOO_LARGE = """
import resource, numpy as np, rmm, cvxpy, psutil
from scipy import sparse
rng = np.random.default_rng(0)
X = sparse.random_array((40_000, 40_000), density=2.5e-4, random_state=rng, format="csr")
cap = psutil.Process().memory_info().vms + 800 * 10**6
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
try:
    rmm.solve_rm(X, rng.integers(0, 2, 40_000), 0.001, C=1, norm="linf", method="socp")
except MemoryError as error:
    print(error)
"""


@linux
@pytest.mark.slow
def test_clarabel_out_of_memory_does_not_abort_the_caller(tmp_path):
    with run_script(TOO_LARGE, tmp_path) as script:
        assert b"process died" in script.stdout.read()
    assert script.returncode == 0
