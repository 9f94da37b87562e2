"""The limits on memory that are really in force, and where compiled code is cached."""

import os
import shutil
import subprocess
import sys

import psutil
import pytest

from rmm._support import memory

MB = 10**6


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """Write a made-up tree of cgroups, and have it read in place of the system's."""
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


def test_a_limit_on_the_job_above_the_step(cgroups):
    cgroups(
        {
            "own": "0::/slurm/job/step",
            "slurm/job/step/memory.max": "max",
            "slurm/job/memory.max": 100 * MB,
            "slurm/job/memory.current": 70 * MB,
            "slurm/job/memory.stat": f"anon 1\nactive_file {5 * MB}\ninactive_file {15 * MB}",
            "slurm/memory.max": 900 * MB,
        }
    )
    assert memory.available_bytes() == 50 * MB
    with pytest.raises(MemoryError, match=r"A job needs about 0\.20 GB"):
        memory.require_memory(200 * MB, "A job", "")


def test_cgroups_of_version_1_in_a_container(cgroups):
    cgroups(
        {
            "own": "5:cpu:/other\n4:memory:/docker/hidden",
            "memory/memory.limit_in_bytes": 100 * MB,
            "memory/memory.usage_in_bytes": 70 * MB,
            "memory/memory.stat": f"inactive_file 1\ntotal_inactive_file {10 * MB}",
        }
    )
    assert memory.available_bytes() == 40 * MB


def test_without_cgroups_it_is_what_the_system_has_free(cgroups, monkeypatch):
    free = psutil.virtual_memory()._replace(available=7 * MB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: free)
    assert memory.available_bytes() == 7 * MB


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="needs enforced limits")
@pytest.mark.parametrize(("limit", "used"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_a_ulimit(limit, used):
    code = f"""
import resource, psutil
from rmm._support.memory import available_bytes
cap = psutil.Process().memory_info().{used} + 10**8
resource.setrlimit(resource.{limit}, (cap, cap))
print(available_bytes())
"""
    assert 90 * MB < float(python(code)) <= 101 * MB


KERNELS = """
import numpy as np
from rmm._support.jit import kernel

@kernel
def bump(a):
    a[0] += 1

@kernel
def bump_twice(a):
    bump(a)
    bump(a)

a = np.zeros(1)
bump_twice(a)
print("total", a[0])
"""


def run_kernels(folder, **variables):
    """numba's log of its cache, once the kernels in this folder have given the right answer."""
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"NUMBA_DEBUG_CACHE": "1", **variables}
    log = python(f"import sys; sys.path.append({str(folder)!r}); import kernels", env=env)
    assert log.endswith("total 2.0\n")
    return log


def test_deleting_the_cache_cures_a_damaged_one(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    assert "data saved" in run_kernels(tmp_path)
    assert "data loaded" in run_kernels(tmp_path)
    for path in (tmp_path / "__pycache__").glob("*.nbc"):
        path.write_bytes(b"damaged")
    shutil.rmtree(tmp_path / "__pycache__")
    assert "data saved" in run_kernels(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="the user's cache is not found from HOME")
def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in a folder's place stops even root, whom permissions do not
    log = run_kernels(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert "data saved" not in log
