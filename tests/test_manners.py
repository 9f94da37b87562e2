"""The library leaves the process as it found it."""

import ast
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import overlapping

import rmm

PACKAGE = Path(rmm.__file__).parent


def test_only_the_command_line_touches_warning_filters():
    changers = {"catch_warnings", "filterwarnings", "simplefilter", "resetwarnings"}
    touching = {
        path.relative_to(PACKAGE).parts[0]
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if getattr(node, "attr", getattr(node, "id", None)) in changers
    }
    assert touching <= {"_cli"}  # a program, which owns its process


def test_searches_in_threads_leave_later_warnings_on():
    X, y, eps = overlapping(60, 3)

    def search(_):
        rmm.RMClassifierCV(Cs=[1], eps_scales=[0, 100], cv=2).fit(X, y, eps=eps)

    search(0)  # the imports that it causes may add filters of their own
    before = list(warnings.filters)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(search, range(6)))
    ours = [[f for f in fs if issubclass(f[2], rmm.RMWarning)] for fs in (before, warnings.filters)]
    assert ours[0] == ours[1]
    with pytest.raises(rmm.InaccurateWarning):  # as the suite's filters ask
        rmm.solve_rm(X, y, eps, C=1, max_iter=1)
