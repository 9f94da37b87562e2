"""The package as users get it: from a wheel, read-only, light to import, true to its docs."""

import doctest
import inspect
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from public_surface import public_objects

import rmm

ROOT = Path(__file__).resolve().parents[1]
SOLVE = "import rmm; print(rmm.solve_rm([[1, 0], [0, -1]], [1, -1], [0.2, 0]).status)"


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_native_solve_loads_nothing_heavy():
    heavy = "cvxpy", "sklearn", "matplotlib", "pandas", "dask", "tqdm"
    loaded = f"import sys; print(*(name for name in {heavy} if name in sys.modules))"
    assert python(f"{SOLVE}; {loaded}") == ["optimal"]
    assert python("import rmm, sys; print('numba' in sys.modules)") == ["False"]


def test_a_sparse_solve_loads_no_optimiser_that_it_does_not_use():
    code = """
import sys, rmm, scipy.sparse
print(rmm.solve_rm(scipy.sparse.csr_array([[1, 0], [0, -1]]), [1, -1], 0.1, C=1).status)
print("scipy.optimize" in sys.modules)
"""
    assert python(code) == ["optimal", "False"]


def test_the_judge_imports_no_solver():
    code = "import rmm, sys; rmm.verify; print(*(m for m in sys.modules if 'rmm.' in m))"
    loaded = python(code)
    assert "rmm._certificate.verdict" in loaded
    assert not [name for name in loaded if "_solvers" in name]


@pytest.mark.slow
def test_the_wheel_works_where_nothing_can_be_written(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("robust_max_margin-*.whl"))).extractall(site)
    assert (site / "rmm" / "py.typed").exists()
    # A file where each cache folder would go stops even root, whom permissions do not.
    for package in site.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    blocked = str(site / "rmm" / "__pycache__")
    env = {**os.environ, "PYTHONPATH": str(site), "HOME": blocked, "XDG_CACHE_HOME": blocked}
    env.pop("NUMBA_CACHE_DIR", None)
    compiled = SOLVE.replace("[0.2, 0]", "[0.2, 0], method='active_set'")
    status, path = python(f"{compiled}; print(rmm.__file__)", env=env, cwd=tmp_path)
    assert (status, Path(path)) == ("optimal", site / "rmm" / "__init__.py")


@pytest.mark.parametrize("name", sorted(set(rmm.__all__) - {"__version__"}))
def test_every_public_name_is_documented(name):
    assert getattr(rmm, name).__doc__


@pytest.mark.parametrize("path", [p for p, value in public_objects() if inspect.isclass(value)])
def test_a_public_class_has_a_public_address_and_a_true_example(path):
    """pytest's own search for examples passes over a class that names another module."""
    cls = dict(public_objects())[path]
    assert f"{cls.__module__}.{cls.__name__}" == path
    results = [
        doctest.DocTestRunner().run(test)
        for test in doctest.DocTestFinder().find(cls, module=False)
    ]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
